"""Saves a specialist as an agent file, for a person to review and make a seat."""

import os
from pathlib import Path

from runner.core.events import owner_notice
from runner.definitions.loader import Definition
from runner.definitions.source import short_path
from runner.definitions.templates import escape
from runner.engine.run import Run


async def save_specialist(agency: Definition, run: Run, role: str, instructions: str) -> None:
    folder = agency.root / "agents" / "specialists"
    if agency.options["emergent"]["tier"] == "agent":
        folder /= agency.path.stem
    path = folder / f"{role}.yaml"

    async def write() -> str:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(_as_yaml(role, instructions))
        except OSError as error:
            return f"{role} was not saved as {short_path(path)}: {error.strerror}."
        line = f"{role}: {Path(os.path.relpath(path, agency.path.parent)).as_posix()}"
        return f"{role} is saved as {short_path(path)}. Read it, and to make it a seat add this under 'agents':  {line}"

    run.emit(owner_notice(await run.step("keep", write, given=(role, instructions), decode=str)))


def _as_yaml(role: str, instructions: str) -> str:
    """An agent file. Placeholders are escaped and invisible characters removed, so it does what it appears to."""
    lines = ("".join(c if c.isprintable() else " " for c in line) for line in instructions.splitlines())
    text = escape("\n".join(lines).strip()).replace("${", "$${")
    block = "".join(f"  {line}".rstrip() + "\n" for line in text.split("\n"))
    return f'# A model wrote this. Read it before you use it.\nname: "{role}"\ninstructions: |-\n{block}'
