"""`agentrun login` and `logout`, and sign-ins in `validate`, `doctor` and `diff`."""

import json
import os
import socket
import subprocess
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.diff.test_diff import edit, git, texts
from tests.support.oauth_server import USERNAME


@pytest.mark.parametrize("grant", ["browser", "public"])
def test_the_browser_signs_in_with_pkce(desk, oauth, grant):
    desk.write(grant)
    assert "Nobody has signed in" in desk.ask()
    done = desk.login(grant)
    assert oauth.authorize_url in done.err and done.out.startswith("look: Signed in to 127.0.0.1")
    assert oauth.authorize_requests[0]["code_challenge_method"] == "S256"
    assert USERNAME in desk.ask() and oauth.grants == {"authorization_code": 1}


def test_an_answer_with_another_state_is_ignored(desk, oauth, monkeypatch):
    statuses = []

    def browser(address):
        back = oauth.approve(address)
        statuses.append(oauth.browse(back.replace("state=", "state=x").replace("code=", "code=x")).status_code)
        oauth.browse(back)

    monkeypatch.setattr("webbrowser.open", browser)
    assert "ignored" in desk.login().err
    assert statuses == [400] and len(oauth.token_requests) == 1


@pytest.mark.parametrize("more", [{}, {"redirectUrl": "https://shop.example/done"}])
def test_the_last_address_can_be_pasted(desk, oauth, project, more):
    oauth.redirect_urls = list(more.values())
    process = project.start("login", desk.write("browser", **more), "--no-browser", stdin=subprocess.PIPE)
    address = next(line for line in process.stderr if line.startswith(b"http")).decode().strip()
    process.stdin.write(f"oops\n {oauth.approve(address)} \r\n".encode())
    process.stdin.flush()
    # Standard input stays open, as a terminal's does.
    assert process.wait(30) == 0
    process.communicate()
    assert USERNAME in desk.ask()


def test_a_refusal_or_a_busy_port_is_explained(desk, oauth, project):
    oauth.denies = True
    done = project.run("login", desk.write("browser"))
    assert (done.code, "access_denied" in done.err, desk.files) == (1, True, [])
    with socket.create_server(("127.0.0.1", 0)) as busy:
        done = project.run("login", desk.write("browser", redirectUrl=f"http://localhost:{busy.getsockname()[1]}/"))
    assert (done.code, "change 'redirectUrl'" in done.err) == (1, True)


@pytest.mark.parametrize(
    ("page", "asked"),
    [
        ("https://accounts.google.com/o/oauth2/v2/auth?prompt=none", {"access_type": "offline", "prompt": "none"}),
        ("https://login.microsoftonline.com/common/oauth2/v2.0/authorize", {"scope": "read offline_access"}),
    ],
)
def test_known_vendors_are_asked_for_offline_access(desk, project, page, asked):
    agent = desk.write("browser", authorizeUrl=page, redirectUrl="https://shop.example/done")
    done = project.run("login", agent, "--no-browser")
    address = next(line for line in done.err.splitlines() if line.startswith("https://"))
    assert dict(parse_qsl(urlsplit(address).query)).items() >= asked.items()
    assert (done.code, "No address was pasted" in done.err) == (1, True)


def test_a_sign_in_that_cannot_be_renewed_says_so(desk, oauth, project):
    oauth.edit_reply = lambda reply: reply | {"refresh_token": None}
    assert "lasts only 60 minutes" in desk.login().out
    assert "note    Sign-in for look" in project.run("doctor").out


def test_each_sign_in_at_any_depth_or_the_named_one(desk, oauth, project):
    project.agent(f"tools: {json.dumps({'deep': desk.tool('browser', scopes='deep')})}", "agents/helper.yaml")
    seat = {"tools": {"one": desk.tool("browser"), "same": desk.tool("browser"), "help": {"agent": "helper.yaml"}}}
    team = project.agent(f"agents: {json.dumps({'first': seat})}")
    assert project.run("login", team, "deep").code == 0 and len(desk.files) == 1
    assert project.run("login", team).code == 0
    assert [one["scope"] for one in oauth.authorize_requests] == ["deep", "read", "deep"]
    assert "Choose one, same or deep" in project.run("login", team, "nope").err
    assert project.run("logout", team, "one").code == 0 and len(desk.files) == 1


def test_logout_removes_an_agents_tokens_even_after_an_edit(desk, project):
    desk.login()
    desk.login(scopes="more")
    project.run("login", project.agent(f"tools: {json.dumps({'look': desk.tool()})}", "agents/b.yaml"))
    assert project.run("logout", "agents/a.yaml").out.startswith("Signed out of 127.0.0.1")
    assert len(desk.files) == 1 and "agentrun login" in desk.ask()
    project.run("logout")
    assert desk.files == [] and project.run("logout").out == "No sign-in was stored.\n"


def test_login_needs_a_sign_in_and_its_variables(desk, oauth, project):
    assert "nothing to sign in to" in project.run("login", project.agent("name: A")).err
    done = project.run("login", desk.write(clientSecret="${DESK_SECRET}"))
    assert (done.code, "DESK_SECRET is not set" in done.err, oauth.token_requests) == (2, True, [])


def test_doctor_tries_each(desk, project):
    tools = {"app": desk.tool(), "person": desk.tool("browser"), "bad": desk.tool(clientSecret="wrong", scopes="x")}
    checks = project.run("doctor", project.agent(f"tools: {json.dumps(tools)}"), "--json").json["checks"]
    app, person, bad = (one for one in checks if one["kind"] == "signIn")
    assert [one["status"] for one in (app, person, bad)] == ["ok", "failed", "failed"]
    assert "agentrun login agents/a.yaml" in person["message"] and "clientSecret" in bad["message"]


TOOL = "tools: {t: {description: T., http: {url: 'https://desk.example/t', signIn: %s}}}\n"
APP = "tokenUrl: 'https://id.example/token', clientId: app"
SECRET = APP + ", clientSecret: '${DESK_SECRET}'"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TOOL % "true", "Only an MCP server"),
        (TOOL % "{clientId: app}", "needs 'tokenUrl'"),
        (TOOL % f"{{{APP}}}", "nothing to prove"),
        (TOOL % f"{{{APP}, username: ann}}", "'username' needs 'password'"),
        (TOOL % f"{{{APP}, authorizeUrl: 'https://id.example/a', password: x}}", "no effect"),
        (TOOL % f"{{{SECRET}, redirectUrl: 'http://localhost:1/'}}", "only for a sign-in with a browser"),
        (TOOL % f"{{{SECRET}, params: {{scope: a}}}}", "Use 'scopes'"),
        (TOOL % f"{{{SECRET}, header: 'X-Key: Bearer'}}", "not the name of a header"),
        (TOOL % f"{{{SECRET}, grantType: password}}", "follows from the other settings"),
        (TOOL % f"{{{SECRET}}}, headers: {{authorization: x}}", "sends the header"),
        (TOOL % f"{{{SECRET}}}".replace("https", "http"), "'tokenUrl' starts with http://"),
        (TOOL % f"{{{SECRET}}}".replace("https://", ""), "not a web address"),
        (TOOL.replace("https", "http") % f"{{{SECRET}}}", "go to http://desk.example unencrypted"),
    ],
    ids=range(13),
)
def test_validate_explains(project, text, words):
    done = project.run("validate", project.agent(text))
    assert done.code == 2 and words in done.out + done.err


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("false", f"{{{SECRET}, scopes: a}}", 'as the app "app", and asks for the scope "a"'),
        ("false", f"{{{SECRET}}}", '"DESK_SECRET" now goes to "https://id.example"'),
        (f"{{{SECRET}, scopes: a}}", f"{{{SECRET}, scopes: [a, b]}}", 'wider access: it adds the scope "b"'),
        (f"{{{SECRET}, scopes: a}}", f"{{{SECRET}}}", "no longer names its scopes"),
        (f"{{{SECRET}}}", f"{{{SECRET}, username: boss, password: '${{BOSS_PASSWORD}}'}}", 'as the user "boss"'),
        (f"{{{SECRET}, scopes: a b}}", f"{{{SECRET}, scopes: [b]}}", None),
    ],
    ids=range(6),
)
def test_diff_reports_more_access(project, monkeypatch, old, new, words):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git("init", "-q")
    powers = texts(edit(project, TOOL % old, TOOL % new).get("power", []))
    assert words in powers if words else not powers


def test_logging_out_by_name_where_nothing_signs_in(project):
    outcome = project.run("logout", project.agent(), "shop")
    assert outcome.code == 2 and "No tool or channel called 'shop'" in outcome.err
