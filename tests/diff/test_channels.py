"""`agentrun diff` on who can reach an agent."""

import os

import pytest

from tests.diff.test_diff import edit, git, texts


def telegram(more=""):
    return f"channels: {{telegram: {{token: '${{BOT_TOKEN}}', {more}}}}}"


def website(more="", sites="https://shop.example"):
    return f"channels: {{website: {{sites: {sites}, {more}}}}}"


BOTH = "channels: {telegram: {token: '${BOT_TOKEN}'}, discord: {token: '${OTHER_TOKEN}', allow: [1]}}"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("", telegram(), "telegram"),
        (telegram(), BOTH, "discord"),
        (telegram("allow: [1]"), telegram("allow: '${PEOPLE}'"), "More people"),
        (telegram(), telegram("allow: 1"), "More people"),
        (telegram("allow: [1]"), telegram("allow: [1, 2]"), "More people"),
        (telegram("allow: [1]"), telegram("allow: everyone"), "More people"),
        (telegram("approvers: [1]"), telegram("approvers: [2]"), "More people"),
        (telegram("messagesPerMinute: 5"), telegram("messagesPerMinute: 50"), "loosened"),
        (telegram(), telegram("apiUrl: 'https://proxy.example'"), "proxy.example"),
        (telegram("allow: [1, 2]"), telegram("allow: 1"), None),
        (telegram("allow: Everyone"), telegram("allow: [1]"), None),
        (telegram("allow: [1], approvers: [1]"), telegram(), None),
        (telegram("approvers: [1, 2]"), telegram("approvers: [2]"), None),
        (telegram(), telegram("messagesPerMinute: 5"), None),
        (BOTH, telegram(), None),
        (BOTH, "", None),
        ("", website(), 'Anyone who visits "https://shop.example"'),
        (website(), website(sites="[https://shop.example, https://b.example]"), "b.example"),
        (website(), website("secret: '${SITE_SECRET}'"), "which customer"),
        (website(), website("visitorsPerAddress: 50"), "loosened"),
        (website(), website("maxMessageLength: 5000"), "loosened"),
        (website(), website("words: {notice: Hello}"), "are told"),
        (website(), website("greeting: Hi, color: '#fff', suggestions: [Hours], words: {title: Fern}"), None),
        (website(sites="[https://shop.example, https://b.example]"), website(), None),
        (website(), "", None),
    ],
)
def test_only_a_wider_reach_is_a_new_power(project, monkeypatch, old, new, words):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git("init", "-q")
    changes = edit(project, old, new)
    assert changes and (words in texts(changes["power"]) if words else "power" not in changes), changes
