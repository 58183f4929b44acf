"""The files that a conversion comes to, by their paths in a project."""

from runner.core.messages import Json
from runner.importing.conversion import Conversion
from runner.importing.records import FOLDER
from runner.importing.secrets import without_secrets_in
from runner.importing.trial import as_yaml


def agent_path(agent_id: str) -> str:
    return f"agents/{agent_id}.yaml"


def render(conversion: Conversion, agent_id: str, model: str) -> dict[str, bytes]:
    settings = ({"model": model} if model else {}) | _with_souls(conversion.agent, agent_id)
    # In the project's own skills folder, every agent that names that folder would gain them.
    skills = f"{FOLDER}/{agent_id}/skills"
    if conversion.skill_files:
        settings["skills"] = [f"../{skills}/"]
    if (cleaned := without_secrets_in(settings)) != settings:
        conversion.leave_out_secret("the agent's file")
    text = f"# Imported from {conversion.kind}.\n\n{as_yaml(cleaned)}"
    if conversion.left_out:
        # Without the reasons, since some depend on the date and would later show as a change.
        text += "\n# Not carried over:\n" + "".join(f"# - {one.what}\n" for one in conversion.left_out)
    files = {agent_path(agent_id): text.encode()}
    for folder, contents in ((f"souls/{agent_id}", conversion.soul_files), (skills, conversion.skill_files)):
        files |= {f"{folder}/{path}": content for path, content in sorted(contents.items())}
    return files


def _with_souls(settings: Json, agent_id: str) -> Json:
    placed = dict(settings)
    if "soul" in settings:
        placed["soul"] = f"../souls/{agent_id}/{settings['soul']}" if settings["soul"] else agent_id
    if "agents" in settings:
        placed["agents"] = {name: _with_souls(seat, agent_id) for name, seat in settings["agents"].items()}
    return placed
