"""A text file that is longer than a message may be, and within the limit for attachments, on every way in."""

import base64
import json
from contextlib import ExitStack, closing

import pytest

from runner.channels.email.content import message_in
from tests.channels import stand_in
from tests.channels.discord_stand_in import Discord
from tests.channels.slack_stand_in import Slack
from tests.channels.telegram_stand_in import Telegram
from tests.channels.test_platforms import connected, settings
from tests.channels.test_webhook import SECRET, post, texts
from tests.support.mail import mail
from tests.support.serving import eventually

pytestmark = pytest.mark.slow
NOTES = b"Ferns like shade, and roses do not.\n" * 291_700 + b"The end."
ROOMY = "contextWindow: 9000000"


def was_read(provider):
    text = provider.requests.pop().said[-1][1]
    return len(text) > 10_500_000 and "The end." in text[-100:]


def test_the_openai_routes_and_the_webhook_take_it_or_name_their_limit(project, provider, serve):
    project.agent(f"channels: {{webhook: {{secret: {SECRET}, allow: ann}}}}\n{ROOMY}")
    data = base64.b64encode(NOTES).decode()
    file = {"filename": "notes.txt", "file_data": f"data:text/plain;base64,{data}"}
    bodies = {
        "chat/completions": {"messages": [{"role": "user", "content": [{"type": "file", "file": file}]}]},
        "responses": {"input": [{"role": "user", "content": [{"type": "input_file", **file}]}]},
    }
    server = serve("--max-body", "15")
    for route, body in bodies.items():
        response = server.request("POST", f"/v1/{route}", json=body | {"model": "a"})
        assert response.json()["agentrun"]["status"] == "completed" and was_read(provider)
        refused = server.request("POST", f"/v1/{route}", json=body | {"model": "a", "user": "x" * 2**21})
        assert refused.status_code == 413 and "15 MB" in refused.text
    assert texts(post(server, sender="ann", attachments=[{"name": "notes.txt", "base64": data}])) == ["Hello."]
    assert was_read(provider)


def test_a_mail_has_it_as_a_file():
    sent = mail()
    sent.add_attachment(NOTES, "text", "plain", filename="notes.txt")
    assert [file.text for file in message_in(sent.as_bytes(), vision=None).quoted] == [NOTES.decode()]


def test_chat_apps_take_it(project, provider, serve, monkeypatch):
    monkeypatch.setattr(stand_in, "NOTES", NOTES)
    with ExitStack() as stack:
        platforms = [stack.enter_context(closing(kind())) for kind in (Slack, Telegram, Discord)]
        project.agent(f"channels: {json.dumps({k: v for one in platforms for k, v in settings(one).items()})}\n{ROOMY}")
        connected(serve, 3)
        for platform in platforms:
            platform.write(stand_in.ANN, "Read this", has="notes")
            assert eventually(lambda one=platform: one.texts(one.private(stand_in.ANN))) == ["Hello."]
            assert was_read(provider)
