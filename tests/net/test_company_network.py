"""Every kind of connection, through real proxies, to TLS servers with an authority of their own."""

import asyncio
import datetime
import json
import os
import socket
import ssl
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import runner
from runner.models.local.hub import open_repository
from runner.net import certificates
from runner.tools import fetch_page
from tests.channels.discord_stand_in import Discord
from tests.channels.slack_stand_in import Slack
from tests.channels.stand_in import ANN, NOTES
from tests.channels.telegram_stand_in import Telegram
from tests.channels.test_platforms import answer_to, connected, settings
from tests.models.local.hub import Hub
from tests.models.test_embeddings import embeds
from tests.support.company_network import PASSWORD, WRITTEN_PASSWORD, closed_port
from tests.support.provider import calls, claude_says, fails, says
from tests.support.serving import eventually
from tests.tools.test_http import http, results, serving
from tests.tools.test_mcp import SERVER

TRUST = "SSL_CERT_FILE=company.pem"


def model_at(project, url, more=""):
    project.write("agents/a.yaml", f"model: openai-compatible:test\nbaseUrl: {url}\nretry: {{attempts: 1}}\n{more}")
    return "agents/a.yaml"


def ask(project, url, *env):
    project.write(".env", "\n".join(env))
    return project.run(model_at(project, url), "Hi")


@pytest.fixture
def company_dns(monkeypatch):
    """This computer can look the company's names up too. page.corp.test passes for a public site."""
    look_up = socket.getaddrinfo

    def with_company_names(host, *args, **options):
        name = host.decode() if isinstance(host, bytes) else host
        known = "127.0.0.2" if name == "page.corp.test" else "127.0.0.1" if name.endswith(".corp.test") else name
        return look_up(known, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", with_company_names)
    monkeypatch.setattr(fetch_page, "is_public", lambda address: address == "127.0.0.2")


@pytest.mark.parametrize("password", [False, True])
@pytest.mark.parametrize(
    ("name", "scheme"),
    [("HTTPS_PROXY", "http"), ("https_proxy", "https"), ("ALL_PROXY", "socks5"), ("all_proxy", "socks5h")],
)
def test_a_model_is_reached_through_each_kind_of_proxy(project, provider, company, name, scheme, password):
    outcome = ask(project, company.secure(provider.url), f"{name}={company.proxy(scheme, password=password)}", TRUST)
    assert (outcome.out, company.hosts) == ("Hello.\n", {"api.corp.test"}), outcome.err
    assert "proxy-authorization" not in provider.last.headers and name not in os.environ


def test_plain_http_has_its_own_proxy(project, provider, company):
    url, proxy = provider.url.replace("127.0.0.1", "api.corp.test"), company.proxy(password=True)
    assert ask(project, url, f"HTTP_PROXY={proxy.removeprefix('http://')}", f"HTTPS_PROXY={closed_port()}").code == 0
    assert "wants a name and a password" in ask(project, url, f"HTTP_PROXY={proxy.rpartition('@')[2]}").err


def test_this_computer_and_exceptions_pass_the_proxy_by(project, provider, company, company_dns):
    dead = f"ALL_PROXY=socks5://{closed_port()}"
    assert ask(project, provider.url, dead).code == 0
    assert ask(project, company.secure(provider.url), dead, TRUST, "NO_PROXY=a.example, .corp.test").code == 0
    assert "does not answer" in ask(project, company.secure(provider.url), dead, TRUST, "NO_PROXY=orp.test").err


def test_a_site_that_cannot_be_reached_directly_brings_up_the_proxy(project, company_dns):
    said = ask(project, f"https://{closed_port().replace('127.0.0.1', 'api.corp.test')}").err
    assert "internet connection" in said and "HTTPS_PROXY=its-address" in said
    assert "PROXY" not in ask(project, f"https://{closed_port()}").err


def test_the_process_wins_over_the_file_in_either_case(project, provider, company, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", company.proxy())
    url = company.secure(provider.url)
    assert ask(project, url, f"https_proxy={closed_port()}", TRUST).code == 0
    model = runner.Model("openai-compatible:test", baseUrl=url, env={"SSL_CERT_FILE": "company.pem"})
    assert model.complete("Hi").text == "Hello."


def test_an_edit_of_the_file_takes_effect_in_a_running_program(project, provider, company):
    project.write(".env", f"HTTPS_PROXY={closed_port()}")
    agent = runner.load(model_at(project, company.secure(provider.url)))
    assert "does not answer" in agent.generate("Hi").error.message
    project.write(".env", f"HTTPS_PROXY={company.proxy()}\n{TRUST}")
    assert agent.generate("Hi").text == "Hello."


@pytest.mark.parametrize("form", ["pem", "der", "utf-16", "another variable"])
def test_the_authority_may_come_in_any_usual_form(project, provider, company, monkeypatch, form):
    pem = company.authority.cert_pem.bytes().decode()
    content = {"der": ssl.PEM_cert_to_DER_cert(pem), "utf-16": pem.encode("utf-16")}.get(form, pem.encode())
    project.write("it/root.cer", content)
    project.write(".env", f"{'REQUESTS_CA_BUNDLE' if ' ' in form else 'SSL_CERT_FILE'}=it/root.cer")
    model_at(project, company.secure(provider.url, "127.0.0.1"))
    monkeypatch.chdir("agents")
    assert project.run("a.yaml", "Hi").out == "Hello.\n"


@pytest.mark.skipif(sys.platform == "darwin", reason="the keychain has no stand-in")
def test_the_systems_store_is_trusted_with_or_without_a_named_file(project, provider, company, monkeypatch):
    import trustme

    paths = ssl.get_default_verify_paths()._replace(openssl_cafile=str(project.root / "company.pem"))
    if sys.platform == "win32":
        stored = ssl.PEM_cert_to_DER_cert(company.authority.cert_pem.bytes().decode())
        monkeypatch.setattr(ssl, "enum_certificates", lambda store: [(stored, "x509_asn", True)])
    else:
        monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    monkeypatch.setattr(certificates, "_context", certificates._context.__wrapped__)
    project.write("other.pem", trustme.CA().cert_pem.bytes())
    url = company.secure(provider.url, "127.0.0.1")
    assert ask(project, url).code == ask(project, url, "SSL_CERT_FILE=other.pem").code == 0


def test_a_certificate_in_the_env_file_counts_in_any_case_and_beside_the_computers(
    project, provider, company, monkeypatch
):
    import trustme

    url = company.secure(provider.url)
    assert ask(project, url, f"Https_Proxy={company.proxy()}", TRUST.lower()).code == 0
    monkeypatch.setenv("SSL_CERT_FILE", str(project.write("other.pem", trustme.CA().cert_pem.bytes())))
    assert ask(project, company.secure(provider.url, "127.0.0.1"), TRUST).code == 0


def test_each_fault_of_a_certificate_is_named_and_not_tried_again(project, provider, company):
    proxy, url = f"HTTPS_PROXY={company.proxy()}", company.secure(provider.url)
    project.write(".env", proxy)
    project.write("agents/a.yaml", f"model: openai-compatible:test\nbaseUrl: {url}")
    outcome = project.run("agents/a.yaml", "Hi")
    assert outcome.code == 1 and "does not know the authority" in outcome.err and "SSL_CERT_FILE=" in outcome.err
    assert len(company.asked) == 1
    assert "SSL_CERT_FILE does not name a file" in ask(project, url, proxy, "SSL_CERT_FILE=nowhere.pem").err
    assert "is not a certificate" in ask(project, url, proxy, "SSL_CERT_FILE=agents/a.yaml").err
    assert "for another name" in ask(project, company.secure(provider.url, name="b.corp.test"), proxy, TRUST).err
    old = company.secure(provider.url, not_after=datetime.datetime(2001, 1, 1))
    assert "out of date" in ask(project, old, proxy, TRUST).err
    assert not provider.requests


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_each_fault_of_a_proxy_is_named(project, provider, company, monkeypatch, scheme):
    url, guarded = company.secure(provider.url), company.proxy(scheme, password=True)
    company.blocked.add("games.corp.test")
    for proxy, address, said in [
        (f"{scheme}://ann:{WRITTEN_PASSWORD}@{closed_port()}", url, "(from ALL_PROXY) does not answer"),
        (guarded.replace("ann:", "bob:"), url, "did not accept the name and password"),
        (f"{scheme}://{guarded.rpartition('@')[2]}", url, "wants a name and a password"),
        (guarded, "https://games.corp.test", "does not allow that site"),
        (guarded, "https://elsewhere.test", "could not reach it"),
        (guarded.replace(WRITTEN_PASSWORD, PASSWORD), url, "is not a proxy's address"),
        (guarded.replace(scheme, "socks4"), url, "is not a proxy's address"),
    ]:
        outcome = ask(project, address, f"ALL_PROXY={proxy}", TRUST)
        assert outcome.code == 1 and said in outcome.err and "s3cret" not in outcome.err
    monkeypatch.setattr("runner.net.client.CONNECT_SECONDS", 0.5)
    silent = company.silent().replace("127.0.0.1", "https://api.corp.test")
    assert "could not reach it" in ask(project, silent, f"ALL_PROXY={guarded}").err
    assert "does not answer. Check its" in ask(project, url, f"ALL_PROXY={scheme}://{company.silent()}").err


def test_a_slow_answer_outlasts_the_time_for_connecting(project, provider, company, monkeypatch):
    monkeypatch.setattr("runner.net.client.CONNECT_SECONDS", 2)
    provider.will(lambda request: time.sleep(2.1) or says("Hello."))
    url = provider.url.replace("127.0.0.1", "api.corp.test")
    assert ask(project, url, f"ALL_PROXY={company.proxy('socks5')}").out == "Hello.\n"


@pytest.fixture
def behind_proxy(request, project, company):
    proxy = company.proxy(getattr(request, "param", "socks5"), password=True)
    return project.write(".env", f"ALL_PROXY={proxy}\n{TRUST}\n")


@pytest.fixture
def mcp_url():
    with subprocess.Popen([*SERVER, "http"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}/mcp"
        server.kill()


def test_all_that_an_agent_reaches(project, provider, second_provider, company, behind_proxy, mcp_url):
    with serving() as site:
        site.pages["/care.txt"] = 200, {"content-type": "text/plain"}, b"Ferns like shade."
        site.pages["/decide"] = 200, {}, b'{"approved": true}'
        second_provider.otherwise = embeds
        at = {name: company.secure(site.url, f"{name}.corp.test") for name in ("shop", "docs", "hook", "otel", "boss")}
        agent = {
            "providers": {"own": {"baseUrl": company.secure(second_provider.url, "vectors.corp.test")}},
            "rag": {"documents": [f"{at['docs']}/care.txt"], "vectorStore": {"embeddingModel": "own:small"}},
            "tools": {
                "order": http(at["shop"]) | {"askWhen": True},
                "crm": {"mcp": {"url": company.secure(mcp_url, "crm.corp.test"), "headers": {"x-key": "k"}}},
            },
            "hitl": {"handler": {"webhook": f"{at['boss']}/decide"}},
            "on": {"agentEnd": {"webhook": at["hook"]}},
            "observability": {"otel": {"endpoint": at["otel"]}},
        }
        provider.will(calls(("order", {}), ("echo", {})), says("Done."))
        text = "\n".join(f"{key}: {json.dumps(value)}" for key, value in agent.items())
        outcome = project.run(project.agent(text), "Do ferns like shade?")
        assert outcome.code == 0, outcome.err
        eventually(lambda: {seen.headers["host"].split(".")[0] for seen in site.seen} == at.keys())
    assert [text for role, text in provider.last.said if role == "tool"] == ['{"ok": true}', "echo {}"]
    assert "Ferns like shade." in provider.last.said[0][1] and second_provider.requests


def test_tools_name_the_cause_too(project, company, mcp_url):
    project.write(".env", f"HTTPS_PROXY={company.proxy()}")
    url = company.secure(mcp_url)
    assert "does not know the authority" in results(project, http(url), {})[0]
    outcome = project.run(project.agent(f"tools: {{crm: {{mcp: {{url: '{url}'}}}}}}"), "Hi")
    assert outcome.code == 1 and "'crm' could not be reached. Its certificate is not trusted" in outcome.err


def test_the_model_hub_and_the_storage_behind_it(project, company):
    async def download(env):
        async with open_repository("a/b", env) as repository:
            return (await repository.describe("model.gguf")).size

    with closing(Hub()) as hub:
        hub.repos["a/b"] = {"model.gguf": b"12345"}
        hub.storage_url = company.secure(hub.storage_url, "storage.corp.test")
        env = {"HF_ENDPOINT": hub.url, "ALL_PROXY": company.proxy("socks5"), "SSL_CERT_FILE": "company.pem"}
        assert (asyncio.run(download(env)), company.hosts) == (5, {"storage.corp.test"})


def test_an_aws_role_is_assumed_through_the_proxy(project, provider, company, behind_proxy, monkeypatch):
    # A role is not assumed for a model on this computer, where the stand-in is.
    monkeypatch.setattr("runner.models.clouds.auth.is_loopback", lambda url: False)
    role = "<AccessKeyId>ASIAROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>"
    role = f"<Credentials>{role}<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>"
    with serving() as sts:
        sts.pages["/"] = 200, {}, f"<R><AssumeRoleResult>{role}</AssumeRoleResult></R>".encode()
        config = f"""
            [profile own]
            aws_access_key_id = AKIAOWN
            aws_secret_access_key = own
            [profile work]
            source_profile = own
            role_arn = arn:aws:iam::123456789012:role/agent
            endpoint_url = {company.secure(sts.url, "sts.corp.test")}
        """
        files = f"AWS_CONFIG_FILE={project.write('aws', config)}\nAWS_SHARED_CREDENTIALS_FILE={project.root}/none"
        project.write(".env", f"{behind_proxy.read_text()}{files}\nAWS_PROFILE=work\nAWS_REGION=eu-west-1")
        provider.will(fails(400))
        outcome = project.run(project.agent(model="bedrock:amazon.nova-pro-v1:0"), "Hi")
    assert provider.requests, outcome.err
    assert "Credential=ASIAROLE/" in provider.last.headers["authorization"]


def test_a_google_token_is_fetched_through_the_proxy(project, provider, company, behind_proxy):
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 1024)
    key = key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption()).decode()
    with serving() as tokens:
        tokens.pages["/"] = 200, {}, b'{"access_token": "from-google", "expires_in": 3600}'
        account = {"type": "service_account", "client_email": "a@example.com", "private_key": key}
        file = project.write("key.json", json.dumps(account | {"token_uri": company.secure(tokens.url)}))
        where = "GOOGLE_CLOUD_PROJECT=p\nGOOGLE_CLOUD_LOCATION=global"
        project.write(".env", f"{behind_proxy.read_text()}GOOGLE_APPLICATION_CREDENTIALS={file}\n{where}")
        provider.will(claude_says("Hello."))
        outcome = project.run(project.agent(model="vertex:claude-sonnet-5-5"), "Hi")
    assert outcome.code == 0, outcome.err
    assert provider.last.headers["authorization"] == "Bearer from-google"


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_a_page_is_fetched_by_its_checked_address_and_no_private_one_is(project, company, company_dns, scheme):
    project.write(".env", f"ALL_PROXY={company.proxy(scheme)}\n{TRUST}")
    with serving() as site:
        public, private = (company.secure(site.url, f"{name}.corp.test") for name in ("page", "payroll"))
        impostor = company.secure(site.url, "page.corp.test", name="other.corp.test")
        site.pages["/in"] = 302, {"location": f"{private}/secret"}, b""
        urls = [public, f"{public}/in", f"{private}/secret", f"{site.url}/secret", f"{impostor}/secret"]
        page, *refused, untrusted = results(project, {"builtin": "fetchPage"}, *({"url": url} for url in urls))
    assert page == '{"ok": true}' and all("private address" in one for one in refused)
    assert "for another name" in untrusted
    assert company.hosts == {"127.0.0.2"} and {seen.path for seen in site.seen} == {"/", "/in"}


def test_a_program_gets_the_proxy_and_the_authority(project, company):
    project.write(".env", f"HTTPS_PROXY={company.proxy(password=True)}\n{TRUST}")
    with serving() as site:
        script = f"import urllib.request as r; print(r.urlopen('{company.secure(site.url)}').read().decode())"
        tool = {"description": "Ask.", "command": [sys.executable, "-c", script], "readOnly": True}
        assert results(project, tool, {}) == ['{"ok": true}']
    server = {"mcp": {"command": SERVER, "env": {"NO_PROXY": "mine.test"}}, "readOnly": True}
    env = json.loads(results(project, server, {}, name="about")[0])["env"]
    assert env["HTTPS_PROXY"].startswith("http://ann:") and "s3cret" not in env["HTTPS_PROXY"]
    assert (env["NO_PROXY"], env.get("no_proxy"), env["NODE_USE_ENV_PROXY"]) == ("mine.test", None, "1")
    # The public authorities are there too, since a named file replaces a program's own.
    assert Path(env["NODE_EXTRA_CA_CERTS"]).read_text().count("BEGIN CERTIFICATE") > 50
    Path(env["NODE_EXTRA_CA_CERTS"]).write_text("Someone else's")
    results(project, server, {}, name="about")
    assert Path(env["NODE_EXTRA_CA_CERTS"]).read_text().count("BEGIN CERTIFICATE") > 50


@pytest.mark.parametrize("behind_proxy", ["http", "socks5"], indirect=True)
def test_every_channel_and_its_websocket(project, provider, company, serve, behind_proxy):
    with closing(Slack()) as slack, closing(Telegram()) as telegram, closing(Discord()) as discord:
        channels, platforms = {}, (slack, telegram, discord)
        for one in platforms:
            one.socket_url = company.secure(one.socket_url, f"{one.kind}-socket.corp.test")
            one.url = company.secure(one.url, f"{one.kind}.corp.test")
            channels |= settings(one)
        project.agent(f"channels: {json.dumps(channels)}")
        connected(serve, 3)
        for one in platforms:
            assert answer_to(one, ANN, "Hi", has="notes").text == "Hello."
            assert NOTES.decode() in provider.last.said[-1][1]
    assert {"slack-socket.corp.test", "discord-socket.corp.test"} < company.hosts
