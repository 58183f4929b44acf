"""A soul's wiki: the Markdown pages that people keep in its `memory` folder."""

import os
import re
from collections.abc import Iterator
from dataclasses import field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from runner.core.patterns import lazy_pattern
from runner.core.records import record
from runner.core.text import shorten
from runner.definitions.files import Files
from runner.definitions.problems import DefinitionError, Problem, collect_into, warning
from runner.definitions.souls import front_matter
from runner.definitions.source import Place, Source

TOOL = "read_memory_page"
MAX_PAGES = 1000
_MAX_LISTED = 100
_MAX_DEPTH = 8
_SUMMARY = lazy_pattern(r"""^summary *: *["']?([^>|\s].*?)["']? *$""", re.MULTILINE | re.IGNORECASE)


class Page(NamedTuple):
    path: Path
    summary: str
    body: str


@record
class Wiki:
    # By id, which is the path within the folder without `.md`.
    pages: dict[str, Page] = field(default_factory=dict)
    # What people wrote in index.md, below its title.
    preface: str = ""

    @property
    def index(self) -> str:
        lines = [f"- {name}: {page.summary}" for name, page in islice(self.pages.items(), _MAX_LISTED)]
        if len(self.pages) > _MAX_LISTED:
            lines.append(f"- and {len(self.pages) - _MAX_LISTED:,} more")
        listed = "\n".join([f"Open any of these pages with {TOOL}.", *lines]) if lines else ""
        return f"{self.preface}\n\n{listed}".strip()


def read_wiki(soul_folder: Path, files: Files, problems: list[Problem]) -> Wiki:
    folders = [soul_folder / name for name in files.names_in(soul_folder) if name.lower() == "memory"]
    pages: dict[str, Page] = {}
    for folder in folders:
        paths = list(islice(_markdown_in(folder, files, problems, _MAX_DEPTH), MAX_PAGES + 1))
        if len(paths) > MAX_PAGES:
            message = f"This wiki has more than the limit of {MAX_PAGES:,} pages."
            raise DefinitionError([Problem(Place.of_file(folder), message, "Move some to rag.documents.")])
        for path in paths:
            with collect_into(problems):
                pages[path.relative_to(folder).as_posix()[:-3]] = _page(files.read(path))
    prefaces = [pages.pop(name).body for name in list(pages) if name.lower() == "index"]
    preface = re.sub(r"\A# .*", "", "".join(prefaces)).strip()
    return Wiki({name: page for name, page in sorted(pages.items()) if page.body}, preface)


def _markdown_in(path: Path, files: Files, problems: list[Problem], depth: int) -> Iterator[Path]:
    kind = files.kind(path)
    if os.path.islink(path) or depth < 0:
        why = f"it is more than {_MAX_DEPTH} folders deep" if depth < 0 else "it is a link"
        problems.append(warning(Place.of_file(path), f"This is left out of the wiki: {why}."))
    elif kind == "folder":
        for name in files.names_in(path):
            yield from _markdown_in(path / name, files, problems, depth - 1)
    elif kind == "file" and path.suffix.lower() == ".md":
        yield path
    elif _is_document(path):
        hint = "Save it as a .md file, or name it under rag.documents."
        problems.append(warning(Place.of_file(path), "This is left out of the wiki, which reads Markdown.", hint))


def _is_document(path: Path) -> bool:
    from runner.formats.documents.registry import FORMATS

    return path.suffix.lower() in (".markdown", *(one.endings[0] for one in FORMATS.values()))


def _page(source: Source) -> Page:
    markdown = front_matter.split(source)
    written = _SUMMARY.search(markdown.settings.text) if markdown.settings else None
    lines = [line for line in markdown.body.splitlines() if line.strip()]
    first = next((line for line in lines if not line.startswith("#")), "".join(lines[:1]))
    return Page(source.path, shorten(written[1] if written else first, 120), markdown.body)
