"""CommonMark with tables, strikethrough and bare addresses, within a bound on time."""

import re
import time
import unicodedata

from markdown_it import MarkdownIt
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline.state_inline import Scanned, StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType

from runner.formats.markdown_parser import thread_safe

MAX_DEPTH = 40
_MAX_SECONDS = 1.0
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


class TooComplex(Exception):
    """The text takes too long to parse, or is nested too deeply."""


def tokens_of(text: str) -> list[Token]:
    return _PARSER.parse(text, {"deadline": time.thread_time() + _MAX_SECONDS})


def _check_bounds(state: StateBlock | StateInline, *_: object) -> bool:
    """A rule that matches nothing. It stands first, so the parser passes it at every step."""
    if state.level > MAX_DEPTH or time.thread_time() > state.env["deadline"]:
        raise TooComplex
    return False


def _line_break(state: StateInline, silent: bool) -> bool:
    """The one tag that is read, since a table's cell has no other way to begin a line."""
    if not (found := _BREAK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("hardbreak", "br", 0)
    state.pos = found.end()
    return True


class _CjkState(StateInline):
    """CommonMark wants a space outside of **「this」**, which Chinese, Japanese and Korean do not write."""

    def scanDelims(self, start: int, canSplitWord: bool) -> Scanned:
        found = super().scanDelims(start, canSplitWord)
        end = start + found.length
        before, after = self.src[start - 1 : start], self.src[end : min(end + 1, self.posMax)]
        is_cjk = any(unicodedata.east_asian_width(one) in ("W", "F") for one in before + after)
        if canSplitWord and is_cjk and before.strip() and after.strip():
            return Scanned(True, True, found.length)
        return found


class _CjkInline(ParserInline):
    def parse(self, src: str, md: MarkdownIt, env: EnvType, tokens: list[Token]) -> list[Token]:
        state = _CjkState(src, md, env, tokens)
        self.tokenize(state)
        for rule in self.ruler2.getRules(""):
            rule(state)
        return state.tokens


class _Parser(MarkdownIt):
    def __init__(self) -> None:
        # Past its own limit on nesting the library drops text, so ours comes first.
        super().__init__("js-default", {"linkify": True, "maxNesting": MAX_DEPTH + 10})
        self.inline = _CjkInline()
        # It would take a file's name, such as notes.md, for a site. The inline rule needs the scheme.
        self.core.ruler.disable("linkify")
        self.block.ruler.before("table", "bounds", _check_bounds)
        self.inline.ruler.before("text", "bounds", _check_bounds)
        self.inline.ruler.before("autolink", "line_break", _line_break)

    def validateLink(self, url: str) -> bool:
        """The tree decides, and keeps the words of a link that it refuses."""
        return True


_PARSER = thread_safe(_Parser())
