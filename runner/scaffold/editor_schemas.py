"""A project's copies of the schemas, which give editors their help with no network."""

import json
import os
from pathlib import Path

from runner.core.bundled import bundled_root
from runner.formats.atomic import write_atomic

SCHEMA_LINE = "# yaml-language-server: $schema=../schemas/agent.schema.json\n"
TEST_SCHEMA_LINE = "# yaml-language-server: $schema=../schemas/test.schema.json\n"


def current_schemas() -> dict[str, str]:
    """The text of each bundled schema, by its path in a project."""
    paths = sorted((bundled_root() / "schemas").glob("*.json"))
    return {f"schemas/{path.name}": path.read_text(encoding="utf-8") for path in paths}


def conflicting_files(root: Path) -> list[Path]:
    """Other people's files that stand where our copies would go."""
    if os.path.lexists(root / "schemas") and not os.path.isdir(root / "schemas"):
        return [root / "schemas"]
    return [
        root / name
        for name, text in current_schemas().items()
        if os.path.lexists(root / name) and (found := _read(root / name)) != json.loads(text) and not _is_ours(found)
    ]


def outdated_schemas(root: Path) -> list[Path]:
    """Our copies that differ from this version's. Schemas refer to each other, so a gap in the set counts too."""
    # In agentrun's own repository these are the originals, even when another version is running.
    if os.path.exists(root / "runner" / "core" / "bundled.py"):
        return []
    current = {root / name: text for name, text in current_schemas().items()}
    ours = {path: found for path in current if not os.path.islink(path) and _is_ours(found := _read(path))}
    # Compared as data, because git and editors change line endings and layout.
    changed = [path for path, found in ours.items() if found != json.loads(current[path])]
    return sorted(changed + [path for path in current if ours and not os.path.lexists(path)])


def refresh_schemas(root: Path) -> list[Path]:
    """Bring the outdated copies up to date, each in one step, and return them."""
    current, outdated = current_schemas(), outdated_schemas(root)
    for path in outdated:
        write_atomic(path, current[path.relative_to(root).as_posix()].encode())
    return outdated


def _read(path: Path) -> object:
    try:
        return json.loads(path.read_bytes()) if path.is_file() else None
    except (OSError, ValueError, RecursionError):
        return None


def _is_ours(schema: object) -> bool:
    return isinstance(schema, dict) and str(schema.get("$comment")).startswith("agentrun")
