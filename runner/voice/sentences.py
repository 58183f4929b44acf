"""From Markdown, as it streams, to sentences that can be read aloud."""

import re
import unicodedata
from functools import cache

from markdown_it import MarkdownIt

from runner.formats.markdown_parser import thread_safe
from runner.formats.sentences import STREAMED_TEXT

# Without a full stop for this long, a space will do: the time and memory that speaking takes grow steeply.
_MAX_LENGTH = 400
_FENCE = re.compile(r"[\s>]*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}(?!.*`)|~{3,})")
_LIST_ITEM = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s")
_LINE_MARKS = re.compile(r"^[\s>]*(?:#{1,6}\s|[-*+•]\s+(?:\[[ xX]\]\s)?)?")
_LINK_DEFINITION = re.compile(r"\s*\[[^\]^]+\]:\s+\S+(\s+\".*\")?\s*$")
_ADDRESS = re.compile(r"\b(?:https?://(?:[^\s/@]*@)?(?:www\.)?|www\.)([\w-]+(?:\.[\w-]+)*)\S*?(?=[.,;:!?)]*(?:\s|$))")
_CITATION = re.compile(r"\s*\[\^?\d+(?:,\s*\d+)*\]")
_SYMBOLS = re.compile(r"[*_`~^#\\{}\[\]\ufe0f\u200d]|[-=]{2,}>?|[-=]>|[←-⇿]")


class SentenceStream:
    def __init__(self) -> None:
        # The part of the present line that has not been given out.
        self._rest, self._is_mid_line = "", False
        self._fence, self._is_in_list = "", False

    def add(self, text: str) -> list[str]:
        """Takes the next piece of text, and returns the sentences that it completes."""
        *lines, self._rest = (self._rest + text).split("\n")
        pieces = []
        for line in lines:
            if self._is_mid_line or self._is_prose(line):
                whole, rest = _split(line)
                pieces += [*whole, rest]
            self._is_mid_line = False
        if self._is_mid_line or not (self._fence or _FENCE.match(self._rest) or self._is_indented_code(self._rest)):
            whole, rest = _split(self._rest)
            if whole:
                self._is_mid_line = self._is_mid_line or self._is_prose(self._rest)
                pieces, self._rest = pieces + whole, rest
        return [said for piece in pieces if (said := _speakable(piece))]

    def finish(self) -> list[str]:
        last = self.add("\n")
        self._fence, self._is_in_list = "", False
        return last

    def _is_prose(self, line: str) -> bool:
        fence = _FENCE.match(line)
        if self._fence:
            self._fence = "" if fence and fence[1].startswith(self._fence) else self._fence
            return False
        if fence:
            self._fence = fence[1]
            return False
        if self._is_indented_code(line):
            return False
        self._is_in_list = bool(_LIST_ITEM.match(line)) or (self._is_in_list and not line[:1].strip())
        return not _LINK_DEFINITION.match(line)

    def _is_indented_code(self, line: str) -> bool:
        return line.startswith(("    ", "\t")) and not self._is_in_list


def sentences_in(text: str) -> list[str]:
    sentences = SentenceStream()
    return sentences.add(text) + sentences.finish()


def _split(line: str) -> tuple[list[str], str]:
    """The whole sentences of a line, and what is left."""
    whole, start = [], 0
    while length := _first_length(line[start : start + _MAX_LENGTH]):
        whole.append(line[start : start + length])
        start += length
    return whole, line[start:]


def _first_length(text: str) -> int:
    for end in STREAMED_TEXT.ends(text):
        before = text[: end.end()]
        is_open = before.count("`") % 2 or before.count("[") > before.count("]")
        if not is_open:
            return end.end()
    return 0 if len(text) < _MAX_LENGTH else text.rfind(" ") + 1 or _MAX_LENGTH


@cache
def _parser() -> MarkdownIt:
    return thread_safe(MarkdownIt("commonmark").enable("strikethrough"))


def _speakable(piece: str) -> str:
    words = []
    for token in _parser().parseInline(_LINE_MARKS.sub("", piece))[0].children or ():
        if token.type == "code_inline":
            words.append(re.sub(r"[^\w\s.,'%$€£@-]|(?<!\w)-+(?!\d)", " ", _ADDRESS.sub(r"\1", token.content)))
        else:
            words.append(" " if token.type == "html_inline" else token.content)
    text = _SYMBOLS.sub(" ", _CITATION.sub("", _ADDRESS.sub(r"\1", "".join(words))))
    text = ", ".join(filter(None, (cell.strip() for cell in text.split("|"))))
    # Pictures would be read out by their names.
    text = "".join(c for c in text if c in "°\t" or unicodedata.category(c) not in ("So", "Sk", "Cc", "Cs"))
    return re.sub(r" (?=[.,!?](?: |$))", "", " ".join(text.split())) if any(map(str.isalnum, text)) else ""
