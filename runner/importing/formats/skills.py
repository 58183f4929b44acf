"""A workspace's skills."""

from runner.importing.conversion import Conversion
from runner.importing.sources import Entry


def add_skills(folder: Entry, conversion: Conversion) -> None:
    for skill in folder.children():
        conversion.leave_out(f"{folder.name}/{skill.name}", "agentrun cannot read skills.")
