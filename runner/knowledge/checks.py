"""The load-time checks of `rag` and `verifyCitations`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from runner.core.text import listing, nearest
from runner.definitions.files import Files
from runner.definitions.loader import Definition
from runner.definitions.path_suggestions import RELATIVE_PATH_HINT, nearest_path, suggest
from runner.definitions.problems import Problem, warning
from runner.definitions.setting import Setting
from runner.definitions.source import short_path
from runner.knowledge.settings import GUARD, LOCATORS, URL, document_entries, guard_entry, source_of, sources_of
from runner.knowledge.sources import WILDCARD, files_in
from runner.models.settings import MissingCredentials, SettingError
from runner.plugin.feature import CheckContext
from runner.safety.checks import uncounted_spend

_OFF = ("false", "no", "off", "0", "disabled")
_WORDS_ALONE = "To search by words alone, write  embeddingModel: none"
_SITE = re.compile(r"www\.|[\w.-]+\.(?:com|org|net|io|co\.uk)(?:/|$)", re.IGNORECASE)
_NO_HOST = re.compile(r"https?://(?:[/?#]|$)", re.IGNORECASE)


def document_problems(context: CheckContext) -> Iterator[Problem]:
    definition = context.node.definition
    for entry, where in document_entries(definition):
        is_located = isinstance(entry.value, str) or len(entry.entries.keys() & set(LOCATORS)) == 1
        if not is_located and not entry.has_errors:
            yield Problem(entry.place, "A document has either 'path' or 'url', or 'site' for a whole website.")
        elif entry.entries.keys() & {"site", "include", "maxPages"}:
            from runner.knowledge.web.checks import site_problems

            yield from () if entry.has_errors else site_problems(entry)
        elif where and not where.unresolved:
            yield from _source_problems(definition, entry, where)
    yield from _access_problems(definition)
    yield from _citation_problems(context.chain)
    if setting := definition.written.get("rag", "vectorStore", "embeddingModel"):
        from runner.plugin.model_warnings import retirement_warnings

        yield from retirement_warnings(context.node, setting)
        yield from _embedding_problems(context, setting)


def _embedding_problems(context: CheckContext, setting: Setting) -> Iterator[Problem]:
    try:
        if context.node.models and not setting.unresolved and (embedder := context.node.embedder()):
            yield from uncounted_spend(context.chain, setting, embedder.has_price)
    except SettingError as error:
        if setting.value.strip().lower() in _OFF:
            yield Problem(setting.place, f"'{setting.value}' is not the name of an embedding model.", _WORDS_ALONE)
        elif not isinstance(error, MissingCredentials):
            yield Problem(setting.place, error.message, f"{error.hint}\n{_WORDS_ALONE}".strip())
        elif context.to_run:
            yield Problem(setting.place, error.message, error.hint)
    if (floor := context.node.definition.written.get("rag", "minScore")) and setting.value.lower() == "none":
        yield warning(floor.key_place, "'minScore' has no effect without an embedding model.")


def _source_problems(definition: Definition, entry: Setting, where: Setting) -> Iterator[Problem]:
    source = source_of(entry, where)
    path = Path(source.location)
    if URL.match(source.location) and not _NO_HOST.match(source.location):
        return
    if "url" in entry.entries or source.is_url:
        yield Problem(where.place, "This is not a web address.", "It should look like  https://shop.example/help")
    elif not where.value.strip():
        # It would stand for the agent's own folder, with whatever is kept there.
        yield Problem(where.place, "This names no document.", "Name a file or a folder, as in  help/")
    elif path.parent == path:
        yield Problem(where.place, "This names the whole disk.", "Name a folder beside the agent's file, as in  help/")
    elif not (files := files_in(source)):
        # So that adding a document mends the agent at once.
        if definition.files.kind(path) or WILDCARD.search(where.value):
            yield Problem(where.place, f"There are no documents in {short_path(path)}.", "Put at least one there.")
        else:
            yield _missing_source(where, f"There is no file or folder {short_path(path)}.", definition.files)
    elif not source.loader:
        from runner.formats.documents.registry import FORMAT_LABELS, loader_for

        if not any(loader_for(file.name) for file in files):
            message = f"Nothing at {short_path(path)} can be searched."
            yield warning(where.place, message, f"Only {FORMAT_LABELS} files are read. Save a copy as one of those.")


def _missing_source(where: Setting, message: str, files: Files) -> Problem:
    if hint := _typo_hint(where.value.strip()):
        return Problem(where.place, message, hint)
    close = nearest_path(where.place, where.value, files) or nearest_path(where.place, f"../{where.value}", files)
    return suggest(where, message, close, RELATIVE_PATH_HINT)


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
    if not (access := definition.written.get("rag", "agentAccess")):
        return
    collections = list(dict.fromkeys(source.collection for source in sources_of(definition)))
    for name, seat in access.entries.items():
        if name not in definition.seats:
            hint = f"Did you mean '{close[0]}'?" if (close := nearest(name, definition.seats)) else ""
            yield Problem(seat.key_place, f"There is no seat called '{name}'.", hint)
        for item in seat.entries["collections"].value if "collections" in seat.entries else ():
            if item.value not in collections:
                hint = f"There are {listing(collections or ['none'])}."
                yield Problem(item.place, f"There is no collection called '{item.value}'.", hint)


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
