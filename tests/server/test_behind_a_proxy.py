"""The server under a path, through a real nginx."""

import threading

import httpx
import pytest

from runner.server.base_path import BasePath
from tests.releases.keeping import WEBHOOK_SECRET, post_to_webhook
from tests.server.test_avatars import RED, png
from tests.server.test_page import button, reply, say
from tests.support import browser, nginx
from tests.support.provider import says
from tests.support.serving import client_of

expect = pytest.importorskip("playwright.sync_api").expect
chromium, visit, behind_nginx = browser.chromium, browser.visit, nginx.behind_nginx
# With nginx's defaults for all else: its own Host, HTTP/1.0 and buffering.
STRIPPING = """location /agents { proxy_pass http://127.0.0.1:8000/;
    location ~ /voice$ { rewrite ^/agents(.*) $1 break; proxy_pass http://127.0.0.1:8000; proxy_http_version 1.1;
        proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade; } }"""
OPEN_SOCKET = """async () => {
    const { token, urlOf } = await import(document.querySelector("script").src.replace("main", "api"));
    const socket = new WebSocket(urlOf("/api/agents/clerk/sessions/s/voice").replace("http", "ws"));
    socket.onopen = () => socket.send(JSON.stringify({ token: token() }));
    return new Promise((done) => (socket.onmessage = socket.onclose = ({ data }) => done(data ?? "")));
}"""


@pytest.mark.slow
@pytest.mark.parametrize(("locations", "path"), [(None, "/agents"), (STRIPPING, "/agents/")], ids=["kept", "stripped"])
def test_everything_works_under_a_path(project, provider, behind_nginx, visit, locations, path):
    project.write("agents/red.png", png(RED))
    project.write(".env", f"WEBHOOK_SECRET={WEBHOOK_SECRET}")
    channels = "{webhook: {secret: '${WEBHOOK_SECRET}', allow: [ann]}, website: {sites: ['https://shop.example']}}"
    project.agent(f"avatar: red.png\nchannels: {channels}", "agents/clerk.yaml")
    server = behind_nginx("--edit", locations=locations, path=path)
    page, asked = visit(server, refusals=[401]), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{server.url}?token={server.token}")
    provider.will(says("The start", go_on := threading.Event(), " and the end"))
    say(page, "A question")
    expect(reply(page)).to_contain_text("The start")
    go_on.set()
    expect(reply(page)).to_contain_text("and the end")
    expect(page.locator("header .avatar img")).to_be_visible()
    # Only the socket's own handler knows that.
    assert "no_voice" in page.evaluate(OPEN_SOCKET)
    page.get_by_role("link", name="Studio").click()
    expect(page.get_by_role("button", name="Save")).to_be_visible()
    assert "agentrun.token/agents" in page.evaluate("Object.keys(localStorage)")
    page.goto(f"{server.url}/channels/clerk/website")
    page.locator("agentrun-chat button:visible").click()
    page.get_by_role("textbox").fill("From the bubble")
    page.keyboard.press("Enter")
    expect(page.get_by_role("log")).to_contain_text("Hello.")
    page.goto(server.url)
    button(page, "Sign out").click()
    expect(page.get_by_label("Link or token")).to_be_visible()
    assert [url for url in asked if not url.startswith((server.url, "blob:"))] == []

    with client_of(server) as client:
        chunks = client.chat.completions.create(
            model="clerk", messages=[{"role": "user", "content": "Hi"}], stream=True
        )
        assert "".join(one.choices[0].delta.content or "" for one in chunks if one.choices) == "Hello."
    assert "Hello." in post_to_webhook(server, "e1", sender="ann", text="Hi")[0]["text"]
    assert server.request("GET", "/metrics").status_code == httpx.get(f"{server.direct}/healthz").status_code == 200
    assert server.request("GET", "/api/me", headers={"origin": "https://other.example"}).status_code == 403
    assert (project.root / ".agentrun/server-address").read_text() == server.url


@pytest.mark.parametrize("prefix", ["/api", "/page", "/chat", "/a/b", "/über uns"])
def test_a_path_may_have_the_name_of_a_route(prefix):
    routes = ["/", "/api/me", "/page/main.js", "/chat/completions"]
    base = BasePath(str(httpx.URL(f"https://example.com{prefix}")))
    for route in routes:
        assert {base.removed_from(start + route, routes.__contains__) for start in ("", "/", prefix)} == {route}


def test_an_address_with_a_query_is_refused(project):
    project.agent()
    assert "Leave out ? and #" in project.run("serve", "--url", "https://example.com/agents/?token=1").err
