"""Fills in a character card's macros, such as {{char}}."""

import re

from runner.core.text import shorten
from runner.importing.conversion import Conversion

_NAME = re.compile(r"\{\{\s*(char|user)\s*\}\}|<(char|bot|user)>", re.IGNORECASE)
_MACRO = re.compile(r"\{\{([^{}]{1,5000})\}\}")
_SENTENCE_START = re.compile(r"(?:\A|\n|[.!?] )[ *\"]*\Z")


def fill(text: str, name: str, conversion: Conversion) -> str:
    def person(match: re.Match[str]) -> str:
        if (match[1] or match[2]).lower() != "user":
            return name
        return "The user" if _SENTENCE_START.search(text[max(0, match.start() - 8) : match.start()]) else "the user"

    def macro(match: re.Match[str]) -> str:
        word, _, rest = match[1].strip().partition(":")
        word, shown = word.strip().lower(), f"The macro {shorten(match[0], 60)}"
        # {{original}} stands for the chat app's own prompt.
        if word.startswith("//") or word in ("comment", "hidden_key", "original", "trim"):
            return ""
        if word == "newline":
            return "\n"
        if word == "reverse":
            return rest[::-1]
        if word in ("random", "pick") and rest:
            conversion.leave_out(shown, "Nothing is chosen by chance, so its first choice stands.")
            choices = rest[1:].split("::") if "::" in rest else re.split(r"(?<!\\),", rest.removeprefix(":"))
            return choices[0].replace("\\,", ",").strip()
        conversion.leave_out(shown, "It is not filled in, and stays as text.")
        return match[0]

    return _MACRO.sub(macro, _NAME.sub(person, text)).strip()
