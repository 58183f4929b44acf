"""Character cards, versions 1 to 3."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from runner.core.text import count, shorten
from runner.definitions.souls.wiki import MAX_PAGES
from runner.definitions.templates import escape
from runner.importing.conversion import Conversion, paragraphs, section, unique, with_front_matter
from runner.importing.fields import Fields
from runner.importing.formats import card_macros
from runner.importing.formats.card_files import MAX_PICTURE_BYTES, CardFile, read_card
from runner.importing.sources import Entry, SourceError
from runner.scaffold.names import file_id, one_line

_SPECS = ("chara_card_v2", "chara_card_v3")
# What cards called their fields before version 1.
_OLDER_NAMES = {
    "char_name": "name",
    "char_persona": "description",
    "char_greeting": "first_mes",
    "world_scenario": "scenario",
    "example_dialogue": "mes_example",
}
_CREDITS = ("creator", "character_version", "tags", "source", "creation_date", "modification_date")
_NO_GREETING = "An agent does not speak first."
_REASONS = {"alternate_greetings": _NO_GREETING, "group_only_greetings": _NO_GREETING}
_DECORATOR = re.compile(r"^@@+(\w+).*\n?", re.MULTILINE)
_NOT_MATCHED = "Entries are found by keyword search, not by the card's rules."

Fill = Callable[[str], str]


def convert(entry: Entry, model: str) -> Conversion:
    file = read_card(entry)
    card = _fields(file.card, entry)
    if not (name := one_line(card.text("name"))):
        raise SourceError(f"The card in {entry} has no name.")
    conversion = Conversion("a character card", name)
    fill = partial(card_macros.fill, name=one_line(card.text("nickname")) or name, conversion=conversion)

    if greeting := fill(card.text("first_mes")):
        conversion.leave_out("Showing the first message", f"{_NO_GREETING} The model is told that it opened with it.")
    body = paragraphs(
        fill(card.text("description")),
        section("Personality", fill(card.text("personality"))),
        section("Scenario", fill(card.text("scenario"))),
        section("Background", _lorebook(card.group("character_book"), fill, conversion)),
        section("How you opened the conversation", greeting),
    )
    dialogues = re.split(r"<START>", card.text("mes_example"), flags=re.IGNORECASE)
    if examples := "\n\n---\n\n".join(filter(None, map(fill, dialogues))):
        conversion.add_file("examples/dialogue.md", examples + "\n")

    extensions = card.group("extensions")
    reminder = extensions.take("depth_prompt")
    later = paragraphs(
        fill(card.text("post_history_instructions")),
        fill(Fields(reminder, card.where).text("prompt")) if isinstance(reminder, dict) else "",
    )
    if later:
        conversion.note("What the card puts among or after the messages is in 'instructions', which come before them.")
    instructions = paragraphs(fill(card.text("system_prompt")), later)
    if not (body or examples or instructions or conversion.soul_files):
        raise SourceError(f"The card in {entry} has a name and nothing else.")

    _creator_notes(card, conversion)
    credits = {key: ", ".join(card.names(key)) for key in _CREDITS}
    settings = {"name": name, "avatar": _portrait(file, card, conversion)}
    settings["metadata"] = {key: value for key, value in credits.items() if value}
    opening = f"You are {name}. Stay in character, and write only your own part of the conversation."
    conversion.agent = {"soul": conversion.add_soul("", paragraphs(opening, body), settings)}
    if instructions:
        conversion.agent["instructions"] = escape(instructions) + "\n"
    conversion.leave_out_rest(card, reasons=_REASONS)
    conversion.leave_out_rest(extensions, "the card's extensions")
    return conversion


def _fields(card: Any, entry: Entry) -> Fields:
    if isinstance(card, dict):
        if card.get("spec") in _SPECS:
            # Fields beside `data` are copies of it for older programs.
            if not isinstance(card.get("data"), dict):
                raise SourceError(f"The card in {entry} is damaged: its 'data' is missing.")
            return Fields(card["data"], str(entry))
        if "spec" in card:
            spec = shorten(one_line(str(card["spec"])), 40)
            raise SourceError(f"{entry} is in the format '{spec}'. Only character cards up to V3 can be imported.")
        if card.keys() & {"first_mes", "mes_example", "char_persona"} or card.keys() >= {"personality", "scenario"}:
            older = {new: card[old] for old, new in _OLDER_NAMES.items() if old in card}
            given = {key: value for key, value in card.items() if value and key not in _OLDER_NAMES}
            return Fields(older | given, str(entry))
    raise SourceError(f"{entry} is JSON, but it is not a character card.")


def _creator_notes(card: Fields, conversion: Conversion) -> None:
    """The specification keeps them out of the prompt, and wants them shown."""
    translated = card.group("creator_notes_multilingual")
    notes = [card.text("creator_notes"), *(translated.text(language) for language in list(translated.rest()))]
    if text := paragraphs(*dict.fromkeys(notes)):
        conversion.add_file("README.md", text + "\n")
        conversion.note(f"Its creator's notes are in the soul's README.md: {shorten(text, 300)}")


def _portrait(file: CardFile, card: Fields, conversion: Conversion) -> Any:
    for asset in (Fields(one, f"{card.where}: an asset") for one in card.items("assets")):
        kind, uri = asset.text("type"), asset.text("uri")
        if uri != "ccdefault:" and (kind, uri) != ("icon", file.uri):
            why = "Only a main picture that is inside the file is kept. Nothing is downloaded."
            conversion.leave_out(f"The {kind or 'asset'} '{asset.text('name')}'", why)
    if len(file.picture) > MAX_PICTURE_BYTES:
        conversion.leave_out("The picture", f"It is over the limit of {MAX_PICTURE_BYTES // 2**20} MB.")
    elif file.picture:
        conversion.add_file(f"portrait.{file.ending}", file.picture)
        return {"sourceUrl": f"portrait.{file.ending}"}
    return None


def _lorebook(book: Fields, fill: Fill, conversion: Conversion) -> str:
    """Adds a wiki page for each entry that has keywords, and returns the entries that always apply."""
    listed = book.take("entries") or []
    listed = list(listed.values()) if isinstance(listed, dict) else listed
    if not isinstance(listed, list) or not all(isinstance(one, dict) for one in listed):
        raise SourceError(f"{book.where}: 'entries' must be a list of entries, and it is not.")
    if len(listed) > MAX_PAGES:
        raise SourceError(f"{book.where} has {len(listed):,} entries, and the limit is {MAX_PAGES:,}.")
    always: list[str] = []
    pages: list[str] = []
    for values in sorted(listed, key=lambda one: order if type(order := one.get("insertion_order")) is int else 0):
        entry = Fields(values, f"{book.where}: an entry")
        keys, content, names = entry.names("keys"), entry.text("content"), [entry.text("name"), entry.text("comment")]
        title = shorten(one_line(next(filter(None, [*names, *keys, content]), "")), 60)
        decorators, content = set(_DECORATOR.findall(content)), fill(_DECORATOR.sub("", content))
        is_constant = entry.take("constant") is True or "activate" in decorators
        if entry.take("enabled") is False or ("dont_activate" in decorators and "activate" not in decorators):
            conversion.leave_out(f"The lorebook entry '{title}'", "It is switched off.")
        elif content and is_constant:
            always.append(content)
        elif content and not keys:
            conversion.leave_out(f"The lorebook entry '{title}'", "It has no keywords, so it never applied.")
        elif content:
            pages.append(unique(file_id(title), [*pages, "index"]))
            about = fill(", ".join(keys))
            page = with_front_matter({"summary": shorten(about, 120)}, paragraphs(f"# {about}", content))
            conversion.add_file(f"memory/{pages[-1]}.md", page)
        for decorator in sorted(decorators - {"activate", "dont_activate"}):
            conversion.leave_out(f"@@{decorator} in the lorebook", _NOT_MATCHED)
        for key in entry.rest():
            if key not in ("id", "insertion_order") and values[key] is not False:
                conversion.leave_out(f"'{key}' of lorebook entries", _NOT_MATCHED)
    conversion.leave_out_rest(book, "the lorebook")
    if pages:
        conversion.note(f"The lorebook became a wiki of {count(len(pages), 'page')}, which the agent can look up.")
    return paragraphs(*always)
