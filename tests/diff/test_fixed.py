"""What `diff` says of `fixed`."""

import os

import pytest

from tests.diff.test_diff import edit, git, texts

TOOL = "tools: {mine: {description: D, table: orders.csv, fixed: {email: '{{ user_email }}'}}}\n"
FREE = "tools: {mine: {description: D, table: orders.csv}}\n"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (TOOL, FREE, "A fixed value is freed or changed"),
        (TOOL, TOOL.replace("{{ user_email }}", "bob@shop.example"), "A fixed value is freed or changed"),
        (TOOL, TOOL + "vars: {user_email: bob@shop.example}\n", "'vars' sets"),
        (TOOL, TOOL.replace("orders.csv", "{path: orders.csv, match: {email: Seller}}"), "another column"),
        (TOOL, FREE.replace("mine", "all"), "without its fixed"),
        (FREE, TOOL, None),
        (TOOL, TOOL.replace("mine", "own"), None),
    ],
)
def test_only_a_looser_one_is_a_new_power(project, monkeypatch, old, new, words):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git("init", "-q")
    project.write("agents/orders.csv", "Email,Seller\nann@shop.example,bob@shop.example\n")
    powers = texts(edit(project, old, new).get("power", []))
    assert words in powers if words else not powers
