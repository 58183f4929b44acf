"""Files exported from AgentOS, which wrap an agent's settings and blank out its secrets."""

import re
from collections import abc
from collections.abc import Iterator

from runner.definitions.problems import DefinitionError, Fix, Problem
from runner.definitions.schema.reader import Reader
from runner.definitions.schema.validation import validate
from runner.definitions.shape import Shape
from runner.definitions.yaml.nodes import Mapping, Node, Scalar, Sequence, as_text

_SCHEMA = "export.schema.json"
_OF_AN_AGENCY = ("agents", "strategy", "adaptive", "maxRounds")
_REDACTED = re.compile(r"<<REDACTED>>|%3C%3CREDACTED%3E%3E")


def is_export(node: Mapping) -> bool:
    return "exportedAt" in node.entries or {"type", "config"} <= node.entries.keys()


def settings_in(export: Mapping, env: abc.Mapping[str, str], problems: list[Problem]) -> Mapping:
    """The agent's own settings. Raises DefinitionError when there are none."""
    key, config = export.entries.get("config", (None, None))
    envelope = Mapping(export.place, export.inline, dict(export.entries))
    if key and isinstance(config, Mapping):
        # It is read later, as an agent.
        envelope.entries["config"] = key, Mapping(config.place, config.inline)
    of_agency = {name: envelope.entries.pop(name) for name in _OF_AN_AGENCY if name in envelope.entries}
    validate(Reader(Shape.of_file(_SCHEMA), problems).read(envelope), _SCHEMA, problems)
    if not isinstance(config, Mapping):
        raise DefinitionError([])
    settings = Mapping(config.place, config.inline, config.entries | of_agency)
    _, metadata = export.entries.get("metadata", (None, None))
    if isinstance(metadata, Mapping) and "description" in metadata.entries:
        settings.entries.setdefault("description", metadata.entries["description"])
    if as_text(export).get("type") == "agency" and "agents" not in settings.entries:
        problems.append(Problem(export.entries["type"][1].place, "An agency's export needs 'agents'."))
    _drop_provider_keys(settings, env, "")
    for name, (_, value) in list(settings.entries.items()):
        if found := list(_placeholders(value, f"/{name}" if name in of_agency else f"/config/{name}")):
            problems += found
            del settings.entries[name]
    return settings


def _drop_provider_keys(settings: Mapping, env: abc.Mapping[str, str], provider: str) -> None:
    """Removes redacted provider keys, the seats' too, so that they come from the environment instead."""
    written = as_text(settings)
    named = re.match(r"[\w-]+(?=[:/])", str(written.get("model", "")))
    provider = str(written.get("provider") or (named[0] if named else provider))
    for name in ("apiKey", "baseUrl") if env.get(f"{provider.upper()}_BASE_URL") else ("apiKey",):
        if _REDACTED.search(str(written.get(name))):
            del settings.entries[name]
    for group in ("agents", "modelPool"):
        _, inner = settings.entries.get(group, (None, None))
        for _, one in inner.entries.values() if isinstance(inner, Mapping) else ():
            if isinstance(one, Mapping):
                _drop_provider_keys(one, env, provider)


def _placeholders(node: Node, pointer: str) -> Iterator[Problem]:
    if isinstance(node, Scalar):
        if match := _REDACTED.search(node.text):
            place = node.find(match[0])
            message = f"The export left out the secret at {pointer}."
            shape = Shape.of_file("agent.schema.json").under(pointer.rpartition("/")[2])
            if shape and shape.get("x-forModel"):
                yield Problem(place, message, "Write the text again, without a secret.")
            else:
                hint = "Put it in the file .env, as  MY_SECRET=...  and name it here."
                yield Problem(place, message, hint, Fix.replacing(place, "${MY_SECRET}", certain=False))
    elif isinstance(node, Sequence):
        for index, item in enumerate(node.items):
            yield from _placeholders(item, f"{pointer}/{index}")
    elif "<<instance>>" in node.entries or node.entries.keys() == {"prebuilt"}:
        message = f"The export left out {pointer}, because it was a part of a program."
        yield Problem(node.place, message, "Write its settings here, or remove it.")
    else:
        for name, (_, value) in node.entries.items():
            yield from _placeholders(value, f"{pointer}/{name.replace('~', '~0').replace('/', '~1')}")
