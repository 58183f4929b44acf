"""What a person typed, as one line of text, as a file name and as a YAML value."""

import re
import unicodedata

from runner.definitions.yaml.nodes import quoted
from runner.definitions.yaml.scalars import untyped

_LONGEST_ID = 40
# Windows keeps these for devices, whatever the extension.
_RESERVED = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


def one_line(text: str) -> str:
    """The text on one line, without the characters that a YAML file cannot hold."""
    usable = (" " if unicodedata.category(c) in ("Cc", "Cs") or c in "\ufeff\ufffe\uffff" else c for c in text)
    return " ".join("".join(usable).split())


def file_id(name: str) -> str:
    """A name as a file name: letters and digits of any script, joined by hyphens, so it names no other folder."""
    letters = unicodedata.normalize("NFC", name.lower())
    words = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in letters).split()
    # An emoji leaves marks behind that have no letter to sit on.
    joined = "-".join(word for word in words if any(map(str.isalnum, word)))[:_LONGEST_ID].rstrip("-")
    return f"{joined}-agent" if _RESERVED.fullmatch(joined) else joined or "agent"


def yaml_value(text: str) -> str:
    """A text as YAML. Unquoted where every reader takes it as text, because people copy the style that they see."""
    is_plain = re.fullmatch(r"[^\W\d_](?:[\w ./-]|:(?=\w))*", text) and type(untyped(text)) is str
    return text if is_plain and text.lower() != "null" else quoted(text)


def is_portable(path: str) -> bool:
    """Whether every system can hold this relative path, and none of its parts is hidden or leads upwards."""
    return all(
        re.fullmatch(r'[^.<>:"\\|?*][^<>:"\\|?*]*(?<![. ])', part)
        and part == one_line(part)
        and len(part.encode()) <= 200
        and not _RESERVED.fullmatch(part.lower().partition(".")[0])
        for part in path.split("/")
    )
