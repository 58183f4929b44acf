"""The file beside a test file that holds what the model said. Its keys are a stored format."""

import hashlib
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from runner.core.errors import AgentrunError
from runner.core.messages import Json
from runner.definitions.source import short_path
from runner.formats.atomic import write_atomic

VERSION = 1
_HEADER = "# Written by  agentrun test --record.  Keep it in git, and do not edit it.\n"


class StaleRecording(AgentrunError):
    """A recording cannot answer for the agent as it is now. The message says what has changed."""


def digest(content: str | bytes) -> str:
    """A short hash that is the same whatever line endings git has chosen."""
    data = content if isinstance(content, bytes) else content.encode(errors="replace")
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:8]


def recording_path(tests: Path) -> Path:
    return tests.with_suffix(".recording")


@dataclass
class Recording:
    # What it was made with: the date, the model, its settings and the files.
    setup: Json = field(default_factory=dict)
    # For each test by name, its turns. A turn has its steps by their keys.
    tests: dict[str, list[Json]] = field(default_factory=dict)
    # Prompts and lists of tools by their digests, since many steps share one.
    texts: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Recording":
        """Reads the file, or gives an empty recording if there is none. Raises StaleRecording."""
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError

        if not path.exists():
            return cls()
        try:
            data = YAML(typ="safe").load(path.read_text(encoding="utf-8-sig"))
            if data["version"] > VERSION:
                raise StaleRecording(f"{short_path(path)} was written by a newer agentrun.")
            return cls(dict(data["setup"]), dict(data["tests"]), dict(data["texts"]))
        except (YAMLError, ValueError, KeyError, TypeError, RecursionError):
            raise StaleRecording(f"{short_path(path)} is damaged, perhaps by a merge.") from None

    def write(self, path: Path) -> None:
        from ruamel.yaml import YAML

        steps = [step for turns in self.tests.values() for turn in turns for step in turn.values()]
        used = [step.get(name) for step in steps if isinstance(step, dict) for name in ("prompt", "tools")]
        texts = {key: self.texts[key] for key in used if key in self.texts}
        yaml, out = YAML(), io.StringIO()
        yaml.width = 1_000_000
        yaml.dump(_in_blocks({"version": VERSION, "setup": self.setup, "tests": self.tests, "texts": texts}), out)
        write_atomic(path, (_HEADER + out.getvalue()).encode())


def _in_blocks(value: Any) -> Any:
    """A text of several lines is written line by line, so that a diff shows just the one that changed."""
    from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

    if isinstance(value, dict):
        return {name: _in_blocks(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_in_blocks(item) for item in value]
    if not isinstance(value, str) or value.isprintable():
        return value
    is_tidy = value.replace("\n", "").isprintable() and value == value.strip()
    return LiteralScalarString(value) if is_tidy else DoubleQuotedScalarString(value)
