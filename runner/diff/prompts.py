"""Changes in what the model is told: traits, hard limits and text."""

import datetime
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from runner.definitions.problems import DefinitionError
from runner.definitions.prompts.prompt import Prompt
from runner.definitions.prompts.traits import MIDDLE, directions_for
from runner.definitions.souls.soul import Soul
from runner.definitions.templates import TextTemplate
from runner.diff.renames import renames
from runner.diff.sentences import list_change, text_change
from runner.plugin.changes import Change, quote
from runner.plugin.snapshot import AgentSnapshot

# What these settings do is compared here, wherever it is written.
KEYS = (("instructions",), ("personality",), ("traitScale",), ("promptTemplate",), ("soul", "content"))
_SCALES = {"bands": "five bands", "fine": "steps of 0.1"}
_ANY_DAY = datetime.date(2000, 1, 1)


class _Text(NamedTuple):
    written: str = ""
    file: str = ""
    # With its variables filled in.
    sent: str = ""


def prompt_changes(old: AgentSnapshot | None, new: AgentSnapshot) -> Iterator[Change]:
    was, now = old.definition.prompt if old else Prompt({}, Soul()), new.definition.prompt
    soul_files = tuple(_soul_file(one) for one in (new, old) if one)
    for limit in was.soul.hard_limits:
        if limit not in now.soul.hard_limits:
            yield Change("power", f"A hard limit is removed or reworded: {quote(limit)}", files=soul_files)
    if old and was.trait_scale != now.trait_scale:
        text = f"Its traits are now worded in {_SCALES[now.trait_scale]}, not in {_SCALES[was.trait_scale]}."
        change = list_change("trait", text, *(directions_for(one.traits, one.trait_scale) for one in (was, now)))
        yield change._replace(causes=(("traitScale",),), files=soul_files, is_whole=True)
    for trait in now.traits | was.traits:
        before, after = was.traits.get(trait, MIDDLE), now.traits.get(trait, MIDDLE)
        directions = [_directions_on(trait, one) for one in (was, now)]
        # On the fine scale, the middle says something only if it is written down.
        if before != after or (directions[0] != directions[1] and was.trait_scale == now.trait_scale):
            effect = (
                "The model is told the same as before."
                if directions[0] == directions[1]
                else "What it is told changes:"
            )
            levels = f"goes from {before:g} to {after:g}"
            if before == after:
                levels = f"is now set to {after:g}" if trait in now.traits else "is no longer set"
            text = f"{trait.capitalize()} {levels}. {effect}"
            change = list_change("trait", text, *directions)
            yield change._replace(causes=(("personality", trait),), files=soul_files, is_whole=True)
    old_texts, new_texts = _texts(old) if old else {}, _texts(new)
    pages = ({name: page.body for name, page in one.soul.wiki.pages.items()} for one in (was, now))
    for name, earlier in renames(*pages).items():
        old_texts[_page_label(name)] = old_texts.pop(_page_label(earlier))
        yield Change("prompt", f"Renamed wiki page: {quote(earlier)} is now {quote(name)}")
    for label in new_texts | old_texts:
        first, second = old_texts.get(label, _Text()), new_texts.get(label, _Text())
        if first.written != second.written:
            yield text_change("prompt", label, first.written, second.written)._replace(files=(second.file, first.file))
        elif first.sent != second.sent:
            yield text_change("prompt", label, first.sent, second.sent)._replace(causes=(("vars",), ("name",)))


def _directions_on(trait: str, prompt: Prompt) -> list[str]:
    return directions_for({trait: prompt.traits[trait]} if trait in prompt.traits else {}, prompt.trait_scale)


def _soul_file(agent: AgentSnapshot) -> str:
    body = agent.definition.prompt.soul.body
    return agent.name_of(body.find("").source.path) if body else agent.file_of(("soul",))


def _page_label(name: str) -> str:
    return f"The wiki page {quote(name)}"


def _texts(agent: AgentSnapshot) -> dict[str, _Text]:
    prompt, soul_file = agent.definition.prompt, _soul_file(agent)
    soul, values = prompt.soul, prompt.values({}, "(the user)", _ANY_DAY)

    def template(text: TextTemplate | None, written: object = None) -> _Text:
        if text is None:
            return _Text(written if isinstance(written, str) else "")
        source, sent = written if isinstance(written, str) and "${" in written else text.text, ""
        if not text.literal and not re.search(r"\{%[-+ ]*raw", source):
            source = re.sub(r"\{#.*?#\}\n?", "", source, flags=re.DOTALL)
        with suppress(DefinitionError):
            sent = text.render(values)
        return _Text(source.strip(), agent.name_of(text.find("").source.path), sent.strip())

    inline = agent.written.get("soul")
    moods = soul.allowed_moods and f"Its moods are {', '.join(soul.allowed_moods)}."
    texts = {
        "Its name": _Text(soul.name if not prompt.options.get("name") else "", soul_file),
        "Instructions": template(prompt.instructions, agent.written.get("instructions")),
        "The soul's text": template(soul.body, inline.get("content") if isinstance(inline, dict) else None),
        "Its character": _Text(Prompt({}, Soul(character=soul.character)).parts({})["character"], soul_file),
        "Hard limits": _Text("\n\n".join(soul.hard_limits), soul_file),
        "Its moods": _Text(moods or "", soul_file),
        "Its usual mood": _Text(soul.default_mood if soul.default_mood != "neutral" else "", soul_file),
        "The id that its memories are filed under": _Text(soul.agent_id, soul_file),
        "The prompt's layout": template(prompt.layout, None if prompt.layout else agent.written.get("promptTemplate")),
        "The wiki's index": _Text(soul.wiki.preface, soul_file),
    }
    sources = {source.text.strip(): path for path, source in agent.definition.files.sources.items()}
    for name, text in soul.companions.items():
        texts[f"The soul's {quote(name)}"] = _Text(text, agent.name_of(sources[text]) if text in sources else "")
    for name, page in soul.wiki.pages.items():
        text = page.body if page.summary.removesuffix("...") in page.body else f"{page.summary}\n\n{page.body}"
        texts[_page_label(name)] = _Text(text, agent.name_of(page.path))
    return texts
