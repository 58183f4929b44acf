"""Settings about documents, citations and discovery that could not work."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from runner.core.passages import Embedder
from runner.core.text import listing, nearest
from runner.definitions.files import path_from
from runner.definitions.loader import Definition
from runner.definitions.path_suggestions import nearest_path, suggest
from runner.definitions.problems import Problem, warning
from runner.definitions.setting import Setting
from runner.definitions.source import short_path
from runner.knowledge.sources import DocumentSource, files_in
from runner.models.connect import ModelPlans
from runner.models.settings import MissingCredentials, SettingError
from runner.plugin.feature import CheckContext
from runner.plugin.node import Node
from runner.safety.guardrails.entries import Entry, entries_of

GUARD = "grounding-guard"
_OFF = ("false", "no", "off", "0", "disabled")
_WORDS_ALONE = "To search by words alone, write  embeddingModel: none"
_URL = re.compile(r"https?://", re.IGNORECASE)
_SITE = re.compile(r"www\.|[\w.-]+\.(?:com|org|net|io|co\.uk)(?:/|$)", re.IGNORECASE)
_NO_HOST = re.compile(r"https?://(?:[/?#]|$)", re.IGNORECASE)
_WILDCARD = re.compile(r"[*?\[]")


def _documents(definition: Definition) -> list[tuple[Setting, Setting | None]]:
    """Each entry, and the setting in it that says where it is."""
    listed = definition.written.get("rag", "documents")
    entries = (listed.value if isinstance(listed.value, list) else [listed]) if listed else []
    return [
        (one, one if isinstance(one.value, str) else one.entries.get("path", one.entries.get("url"))) for one in entries
    ]


def _source(entry: Setting, where: Setting) -> DocumentSource:
    location = where.value.strip() if _URL.match(where.value.strip()) else str(path_from(where.place, where.value))
    named = [part for part in Path(where.value).parts if not _WILDCARD.search(part)]
    settings = entry.plain() if entry.entries else {}
    return DocumentSource(
        location, settings.get("collection") or (Path(named[-1]).stem if named else ""), settings.get("loader")
    )


def sources_of(definition: Definition) -> list[DocumentSource]:
    return [_source(entry, where) for entry, where in _documents(definition) if where]


def guard_entry(definition: Definition) -> Entry | None:
    return next((entry for entry in entries_of(definition) if entry.id == GUARD), None)


def _embedder(definition: Definition, models: ModelPlans) -> Embedder | None:
    name = definition.options.get("rag", {}).get("vectorStore", {}).get("embeddingModel", "local")
    if name.lower() == "none" or definition.files.is_replay:
        return None
    from runner.models.embeddings import embedder_for

    return embedder_for(name, models.main.settings, definition.env)


def embedder_of(node: Node) -> Embedder | None:
    assert node.models is not None
    return _embedder(node.definition, node.models)


def document_problems(context: CheckContext) -> Iterator[Problem]:
    definition, models = context.node.definition, context.node.models
    for entry, where in _documents(definition):
        if (
            len(entry.entries.keys() & {"path", "url"}) != 1
            and not isinstance(entry.value, str)
            and not entry.has_errors
        ):
            yield Problem(entry.place, "A document has either 'path' or 'url'.")
        elif where and not where.unresolved:
            yield from _source_problems(definition, entry, where)
    yield from _access_problems(definition)
    yield from _citation_problems(context.chain)
    if not (setting := definition.written.get("rag", "vectorStore", "embeddingModel")):
        return
    try:
        if models and not setting.unresolved:
            _embedder(definition, models)
    except SettingError as error:
        if setting.value.strip().lower() in _OFF:
            message = f"'{setting.value}' is not the name of an embedding model."
            yield Problem(setting.place, message, _WORDS_ALONE)
        elif not isinstance(error, MissingCredentials):
            yield Problem(setting.place, error.message, f"{error.hint}\n{_WORDS_ALONE}".strip())
        elif context.to_run:
            yield Problem(setting.place, error.message, error.hint)
    if (floor := definition.written.get("rag", "minScore")) and setting.value.lower() == "none":
        yield warning(floor.key_place, "'minScore' has no effect without an embedding model.")


def _source_problems(definition: Definition, entry: Setting, where: Setting) -> Iterator[Problem]:
    source = _source(entry, where)
    if _URL.match(source.location) and not _NO_HOST.match(source.location):
        return
    if "url" in entry.entries or source.is_url:
        yield Problem(where.place, "This is not a web address.", "It should look like  https://shop.example/help")
    elif not where.value.strip():
        # It would stand for the agent's own folder, with whatever is kept there.
        yield Problem(where.place, "This names no document.", "Name a file or a folder, as in  help/")
    elif Path(source.location).parent == Path(source.location):
        yield Problem(where.place, "This names the whole disk.", "Name a folder beside the agent's file, as in  help/")
    elif not (files := files_in(source)):
        # So that adding a document mends the agent at once.
        kind = definition.files.kind(Path(source.location))
        if kind or _WILDCARD.search(where.value):
            yield Problem(
                where.place,
                f"There are no documents in {short_path(Path(source.location))}.",
                "Put at least one there.",
            )
            return
        message = f"There is no file or folder {short_path(Path(source.location))}."
        if hint := _typo_hint(where.value.strip()):
            yield Problem(where.place, message, hint)
            return
        close = nearest_path(where.place, where.value, definition.files)
        close = close or nearest_path(where.place, f"../{where.value}", definition.files)
        hint = "A path starts from the folder of the file in which it is written."
        yield suggest(where, message, close, hint)
    elif not source.loader:
        from runner.formats.documents.registry import FORMAT_LABELS, loader_for

        if not any(loader_for(file.name) for file in files):
            message = f"Nothing at {short_path(Path(source.location))} can be searched."
            yield warning(where.place, message, f"Only {FORMAT_LABELS} files are read. Save a copy as one of those.")


def _typo_hint(path: str) -> str:
    """What was probably meant by a path that leads nowhere."""
    if _SITE.match(path):
        return f"If it is a web address, write  https://{path}"
    if re.search(r"(?:\.\w+|/)\s*[,;]", path):
        paths = filter(None, re.split(r"\s*[,;]\s*", path))
        return f"To name several, write  documents: [{', '.join(paths)}]"
    if path.startswith("-") and not path.startswith("- "):
        return "In a list, put a space after each dash."
    if path.startswith("/"):
        return "With / in front, a path starts from the top of the disk, not from this file's folder."
    return ""


def _access_problems(definition: Definition) -> Iterator[Problem]:
    access = definition.written.get("rag", "agentAccess")
    collections = list(dict.fromkeys(source.collection for source in sources_of(definition))) if access else []
    for name, seat in access.entries.items() if access else ():
        if name not in definition.seats:
            close = nearest(name, definition.seats)
            yield Problem(
                seat.key_place, f"There is no seat called '{name}'.", f"Did you mean '{close[0]}'?" if close else ""
            )
        for item in seat.entries["collections"].value if "collections" in seat.entries else ():
            if item.value not in collections:
                yield Problem(
                    item.place,
                    f"There is no collection called '{item.value}'.",
                    f"There are {listing(collections or ['none'])}.",
                )


def _citation_problems(chain: Sequence[Definition]) -> Iterator[Problem]:
    definition = chain[-1]
    settings, guard = definition.options.get("verifyCitations"), guard_entry(definition)
    written = definition.written.nearest("verifyCitations")
    if guard and guard.on != "output":
        yield Problem(guard.written.place, f"{GUARD} checks an answer, so it belongs under 'output'.")
    retrieves = isinstance(settings, dict) and "retrieve" in settings
    has_documents = any("rag" in one.options for one in (*chain, *definition.seats.values()))
    if (settings or guard) and not retrieves and not has_documents:
        place = guard.written.place if guard else written.key_place
        yield Problem(place, "There is nothing to check the answer against.", "Add  rag: {documents: [help/]}")
    if not isinstance(settings, dict):
        return
    if "model" in settings and not settings["judge"]:
        yield Problem(written.entries["model"].key_place, "'model' is for the judge.", "Add  judge: true")
    if settings["unverifiableThreshold"] > settings["supportThreshold"]:
        yield Problem(written.key_place, "'unverifiableThreshold' cannot be above 'supportThreshold'.")
    for name in sorted(written.entries.keys() & {"retrieve", "embedFn"}):
        from runner.tools.python import function_problems

        yield from function_problems(written.entries[name], definition.files)
