"""The sentence splitter, and the rules by which each part of the product uses it."""

import re
import sys
from collections.abc import Iterator
from functools import cached_property


class SentenceSplitter:
    """Cuts text after each match of the regular expression `end`, except inside a match of `unless`."""

    def __init__(self, end: str, unless: str = "(?!)") -> None:
        self._expression = f"(?P<unless>{unless})|{end}"

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self._expression)

    def ends(self, text: str, start: int = 0, stop: int = sys.maxsize) -> Iterator[re.Match[str]]:
        return (found for found in self._pattern.finditer(text, start, stop) if found["unless"] is None)

    def split(self, text: str) -> list[str]:
        """Pieces that add up to `text`, so they keep their spaces and may be blank."""
        cuts = [found.end() for found in self.ends(text)]
        return [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


PLAIN = SentenceSplitter(r"[.!?](?:\s|$)")

# Any likely place to cut a passage. Indexes store the result: raise documents.splitter.VERSION with any change.
PASSAGES = SentenceSplitter(r"""[.!?…]["'”’»)\]]{0,2}\s|[。！？।؟۔][」』”）]?""")

# A semicolon or a line break ends a statement too. Memories store the facts that are found in these.
STATEMENTS = SentenceSplitter(
    r"[.!?](?!\S)|[。！？][.!?。！？]*|[\n;；]", unless=r"\b(?:St|Dr|Mr|Mrs|Ms|No|Nr|Apt|Mt|Str)\."
)

# A line break alone ends nothing, so that wrapping a paragraph anew changes no sentence.
WRAPPED_TEXT = SentenceSplitter(
    r"(?<=[^\d\s][.!?])\s+|(?<=\d[.!?])\s*\n|(?<=[。！？])|\n\s*\n|\n(?=\s*(?:[-*#|>]|\d+[.)]|\{%))"
)

# For Markdown as it streams: the end of what has arrived ends nothing, nor does the number of a list's item.
STREAMED_TEXT = SentenceSplitter(
    r"""[.!?…؟।]["'”’)*_]*\s|[。！？]""",
    unless=r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|Nr|vs|approx|ca|bzw|[A-Z]|\w\.\w)|^[\s>#*]*\d+)\.\s",
)

_SPACE_AFTER = r"""["'”’»)]*\s+"""
_CAPITALS = "".join(filter(str.isupper, map(chr, range(0x530))))  # Latin, Greek and Cyrillic.
# Knows German ordinals, and that "9 p.m." ends a sentence before a capital. benchmarks/citations.py measures it.
CLAIMS = SentenceSplitter(
    rf"[.!?؟।]{_SPACE_AFTER}|[。！？][”’」』）]*",
    unless=r"\b(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sra?|Mme|Nr|vs|ca|bzw|ggf|inkl|incl|approx|z|v|n|\w\.\w"
    r"|(?:am|im|vom|zum|des|den|dem|der|das|die|bis|und) \d{1,2})"
    rf"\.(?!(?<=\.m\.){_SPACE_AFTER}[{_CAPITALS}]){_SPACE_AFTER}",
)
