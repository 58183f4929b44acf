"""Warnings about a soul that depend on the agent: what it costs on its model, and who can get at its notes."""

import re
from collections.abc import Iterator
from pathlib import Path

from runner.core.messages import estimate_tokens
from runner.core.usage import Usage
from runner.definitions.files import path_from
from runner.definitions.loader import Definition
from runner.definitions.problems import Problem, warning
from runner.definitions.source import Place
from runner.models.connect import ModelPlans

_MANY_TOKENS = 5000
_DAILY_NOTE = re.compile(r"\d{4}-\d\d-\d\d")
_EXPOSED = "Others can reach this agent, and every user can draw out what is in"


def long_soul(definition: Definition, models: ModelPlans | None) -> Iterator[Problem]:
    soul = definition.prompt.soul
    front_matter = [*map(str, soul.character.values()), *soul.hard_limits]
    text = "".join([soul.body.text if soul.body else "", *soul.companions.values(), *front_matter, soul.wiki.index])
    # By bytes, since a Chinese character takes about as many tokens as three Latin letters.
    tokens = estimate_tokens(len(text.encode(errors="replace")))
    if tokens <= _MANY_TOKENS:
        return
    whole = "This soul and its companion files have" if soul.companions else "This soul has"
    message = f"{whole} {len(text):,} characters. All of it is sent with every message, {_cost(tokens, models)}."
    hint = "Move what is needed only now and then to a skill, or to a page in the soul's memory folder."
    yield warning(definition.written.nearest("soul").key_place, message, hint)


def _cost(tokens: int, models: ModelPlans | None) -> str:
    from runner.models.pricing import cost_of

    words = f"which costs about {round(tokens, -2):,} tokens each time"
    dollars = models and cost_of(models.main.choice.provider, models.main.info, Usage(prompt_tokens=tokens))
    return (
        f"{words}, or ${dollars * 1000:,.2f} for 1,000 messages before any discount for caching" if dollars else words
    )


def exposed_notes(definition: Definition) -> Iterator[Problem]:
    """For an agent that others can reach. In an OpenClaw workspace, these files hold one person's private notes."""
    soul = definition.prompt.soul
    hint = "Take out anything private. To keep the rest without this warning, move it to"
    if soul.companions.get("MEMORY.md"):
        also = "For a separate memory of each user, write  memory: true"
        yield warning(Place.of_file(soul.notes["MEMORY.md"]), f"{_EXPOSED} this file.", f"{hint} SOUL.md.\n{also}")
    if daily := [page.path for name, page in soul.wiki.pages.items() if _DAILY_NOTE.match(name)]:
        message = f"{_EXPOSED} the daily notes in this folder."
        yield warning(Place.of_file(daily[0]), message, f"{hint} pages that are named for their subject.")
    if (user := soul.notes.get("USER.md")) and any(map(user.is_relative_to, _readable(definition))):
        message = f"{_EXPOSED} this file, through the agent's documents or its tool for reading files."
        yield warning(Place.of_file(user), message, "Move it out of their folder.")


def _readable(definition: Definition) -> Iterator[Path]:
    """The files and folders that its documents and tools name."""
    written = definition.written
    documents = written.get("rag", "documents")
    tools = [tool for tool in written.entries_at("tools").values() if tool.nearest("builtin").value == "readFile"]
    for setting in (*(documents.walk() if documents else ()), *(tool.nearest("folder") for tool in tools)):
        if isinstance(setting.value, str):
            yield path_from(setting.place, setting.value.partition("*")[0])
