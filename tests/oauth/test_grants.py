"""Getting and using tokens, from services with all their habits."""

import json
import os
import sys
import zipfile

import pytest

from tests.support.bubble import SITE, Visitor
from tests.support.oauth_server import CLIENT_ID, CLIENT_SECRET, PASSWORD, USERNAME, OAuthServer
from tests.support.serving import eventually

LOGIN = "agentrun login agents/a.yaml"


@pytest.mark.parametrize(("grant", "used"), [("client", "client_credentials"), ("password", "password")])
def test_one_grant_serves_every_call_and_run(desk, oauth, grant, used):
    desk.write(grant, scopes="read, write")
    desk.calls_at_once = 4
    assert USERNAME in desk.ask() and USERNAME in desk.ask()
    assert oauth.grants == {used: 1} and len(oauth.api_requests) == 8
    assert oauth.token_requests[0]["scope"] == "read write"


@pytest.mark.parametrize("way", ["basic", "post", "unescaped"])
def test_the_way_to_send_the_secret_is_found_and_remembered(desk, oauth, way):
    oauth.auth_methods, oauth.clients[CLIENT_ID] = {way}, (secret := "a+b/c=%41 &secret")
    desk.login(clientSecret=secret)
    desk.expire()
    oauth.token_requests.clear()
    assert USERNAME in desk.ask()
    assert [one["grant_type"] for one in oauth.token_requests] == ["refresh_token"]


@pytest.mark.parametrize(
    ("expires_in", "lapses"), [("3600", True), (3599.5, True), (None, False), (0, False), ("soon", False)]
)
def test_any_lifetime_in_json_or_a_form(desk, oauth, expires_in, lapses):
    oauth.answers_with_form = isinstance(expires_in, str)
    oauth.edit_reply = lambda reply: {"access_token": reply["access_token"], "expires_in": expires_in}
    desk.write()
    assert USERNAME in desk.ask()
    assert bool(json.loads(desk.files[0].read_text())["expires_at"]) == lapses
    oauth.revoke()
    assert USERNAME in desk.ask() and oauth.grants == {"client_credentials": 2}


@pytest.mark.parametrize(
    ("grant", "wrong", "words"),
    [
        ("client", {"clientSecret": "wrong"}, "Check 'clientId' and 'clientSecret'"),
        ("password", {"password": "not-the-password"}, "Check 'username' and 'password'"),
        ("client", {"scopes": ["admin"]}, "Check 'scopes'"),
    ],
)
def test_a_refusal_names_the_setting_though_an_older_token_is_stored(desk, oauth, grant, wrong, words):
    oauth.scopes = ["read"]
    desk.write(grant)
    desk.ask()
    done = desk.project.run(desk.write(grant, **wrong), "Hi")
    assert done.err.count(words) == 1 and len(oauth.api_requests) == 1


def test_a_refused_password_is_not_tried_over_and_over(desk, oauth, serve):
    desk.write("password", password="not-the-password")
    server = serve()
    for _ in range(3):
        server.say("Hi")
    assert len(oauth.token_requests) == 1


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((401, {"error": "invalid_client", "error_description": "'abc' is wrong"}), "'[hidden]' is wrong"),
        ((200, {"error": "incorrect_client_credentials"}), "Check 'clientId' and 'clientSecret'"),
        ((200, "<html>Welcome</html>"), "with no token. Check 'tokenUrl'"),
        ((200, {"access_token": "two\nlines"}), "cannot be sent"),
        ((200, "[" * 300_000), "with no token"),
        ((307, {}), "redirects"),
        ((503, "Down"), "Try again later"),
    ],
    ids=range(7),
)
def test_a_bad_reply_is_explained(desk, oauth, reply, words):
    oauth.failures = [reply] * 2
    done = desk.project.run("login", desk.write(clientSecret="abc"))
    assert (done.code, words in done.err, desk.files) == (1, True, [])


def test_no_token_or_secret_is_anywhere_but_in_its_own_private_file(desk, oauth, project):
    project.write(".env", f"DESK_SECRET={CLIENT_SECRET}\nDESK_PASSWORD={PASSWORD}\n")
    agent = desk.write("password", clientSecret="${DESK_SECRET}", password="${DESK_PASSWORD}", rest="provenance: true")
    project.write(
        "agents/a.test.yaml", "agent: a.yaml\ntests: [{name: t, turns: [{say: Hi, expect: {calls: [look]}}]}]"
    )
    shown = [project.run(agent, "Hi", "--events", "--session", "s"), project.run("test", "--record")]
    assert "Bearer [hidden]" in shown[0].out and shown[1].code == 0
    oauth.lifetime = -1
    oauth.revoke()
    shown += [project.run(agent, "Hi", "--json"), project.run("doctor"), project.run("backup", "b.zip")]
    assert "Not valid: Bearer [hidden]" in shown[2].out
    with zipfile.ZipFile(project.root / "b.zip") as backup:
        kept = [backup.read(name) for name in backup.namelist()]
    others = {path for path in project.root.rglob("*") if path.is_file()} - {*desk.files, project.root / ".env"}
    seen = b"".join([*kept, *(path.read_bytes() for path in others), repr([shown, project.provider.requests]).encode()])
    assert [one for one in (*oauth.issued, CLIENT_SECRET, PASSWORD) if one.encode() in seen] == []
    assert PASSWORD not in desk.files[0].read_text() and CLIENT_SECRET not in desk.files[0].read_text()
    assert (project.root / ".agentrun/.gitignore").exists()
    if sys.platform != "win32":
        assert [os.stat(path).st_mode & 0o777 for path in (desk.files[0], desk.files[0].parent)] == [0o600, 0o700]
    project.run("logout")
    oauth.reset()
    assert project.run("test").code == 0 and oauth.token_requests == []


def test_after_an_edit_the_token_goes_nowhere(desk, oauth):
    desk.login()
    with OAuthServer() as other:
        edits = [{"url": other.api_url}, {"tokenUrl": other.token_url}, {"clientId": "b"}, {"scopes": ["read", "all"]}]
        for edit in edits:
            desk.write("browser", **edit)
            assert LOGIN in desk.ask()
        assert other.api_requests == other.token_requests == oauth.api_requests == []
    desk.write("browser", url=f"{oauth.api_url}/orders")
    assert USERNAME in desk.ask()


def test_a_visitor_is_not_told_the_command_but_the_log_is(desk, project, serve):
    desk.write("browser", rest=f"channels: {{website: {{sites: ['{SITE}']}}}}")
    server = serve()
    told = json.dumps(Visitor(server).say("Hi")) + repr(project.provider.requests)
    assert "not available" in told and "agentrun login" not in told
    eventually(lambda: LOGIN in server.said)
    server.say("Hi", server.invite("eve", "chat,edit"))
    assert "agentrun login" in project.provider.last.said[-1][1]
    assert project.run("login", "agents/a.yaml").code == 0
    assert USERNAME in json.dumps(Visitor(server).say("Hi"))
    project.run("logout")
    assert USERNAME not in json.dumps(Visitor(server).say("Hi"))


def test_it_trusts_the_company_authority_and_uses_its_proxy(desk, oauth, project, company):
    agent = desk.write(tokenUrl=company.secure(oauth.token_url))
    project.write(".env", f"HTTPS_PROXY={company.proxy()}\n")
    assert "certificate" in project.run("login", agent).err and oauth.token_requests == []
    project.write(".env", f"HTTPS_PROXY={company.proxy()}\nSSL_CERT_FILE=company.pem\n")
    assert project.run("login", agent).code == 0
