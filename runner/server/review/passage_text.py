"""The Markdown file of corrected answers: a heading for each question, with its answer below."""

import re
import unicodedata

from markdown_it import MarkdownIt

from runner.core.errors import InputError
from runner.formats.documents.markdown import markdown_sections

_INTRODUCTION = (
    "<!-- Each heading is a question. The agent is given the answer below it ahead of other documents. -->\n"
)
_MARKS = re.compile(r"[\\`*_\[\]#|~]")
# What would begin or end a section, swallow those that follow, or give their links another address.
_STRUCTURE = re.compile(r"^([ \t]*)(?=#|```|~~~|[=-]+[ \t]*$|\[[^\]]*\]:)", re.MULTILINE)
_HTML = re.compile(r"<(?=[A-Za-z/!?])|&(?=#?\w+;)")


def printable(text: str) -> str:
    lines = ("".join(c for c in line.expandtabs(4) if unicodedata.category(c) != "Cc") for line in text.splitlines())
    return "\n".join(line.rstrip() for line in lines).replace("\ufeff", "").strip()


def question_key(question: str) -> str:
    """The same for two questions that differ only in letter case, spaces and the marks of a sentence."""
    words = re.sub(r"[.,!?¿¡…。，！？'’\"]", "", unicodedata.normalize("NFKC", question).casefold())
    return " ".join(words.split()) or question


def with_passage(text: str, question: str, answer: str) -> tuple[str, bool]:
    """The file with this answer in it, and whether that took the place of an earlier one. Raises InputError."""
    heading = _HTML.sub(r"\\\g<0>", _MARKS.sub(r"\\\g<0>", question))
    body = _HTML.sub(r"\\\g<0>", _STRUCTURE.sub(r"\1\\", answer))
    section, lines = f"## {heading}\n\n{body}\n", text.split("\n")
    if span := _span_of(text, question):
        after = "\n".join(lines[span[1] :])
        text = "".join(f"{line}\n" for line in lines[: span[0]]) + section + f"\n{after}" * bool(after)
    else:
        text = (text if text.strip() else _INTRODUCTION).rstrip("\n") + f"\n\n{section}"
    # A block of code or a comment that someone left open would hide it.
    if not _span_of(text, question) or markdown_sections(f"{text}\n## End\n\nEnd")[-1].location[-3:] != "End":
        raise InputError("a heading at its end would not be read as one. Close any ``` or <!-- in it")
    return text, span is not None


def _span_of(text: str, question: str) -> tuple[int, int] | None:
    """The first line of the question's section, and the line after its last."""
    blocks, start = MarkdownIt().parse(text), None
    for at, block in enumerate(blocks):
        if block.type != "heading_open" or block.level or not block.map or block.tag > "h2":
            continue
        if start is not None:
            return start, block.map[0]
        title = "".join(part.content for part in blocks[at + 1].children or [])
        if block.tag == "h2" and question_key(title) == question_key(question):
            start = block.map[0]
    return None if start is None else (start, text.count("\n") + 1)
