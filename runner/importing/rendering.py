"""The files that a conversion comes to, by their paths in a project."""

from runner.core.messages import Json
from runner.importing.conversion import Conversion
from runner.importing.secrets import without_secrets_in
from runner.importing.trial import as_yaml


def agent_path(agent_id: str) -> str:
    return f"agents/{agent_id}.yaml"


def render(conversion: Conversion, agent_id: str, model: str) -> dict[str, bytes]:
    settings = ({"model": model} if model else {}) | _with_souls(conversion.agent, agent_id)
    if (cleaned := without_secrets_in(settings)) != settings:
        conversion.leave_out_secret("the agent's file")
    text = f"# Imported from {conversion.kind}.\n\n{as_yaml(cleaned)}"
    if conversion.left_out:
        text += "\n# Not carried over:\n" + "".join(f"# - {what}: {why}\n" for what, why in conversion.left_out)
    files = {agent_path(agent_id): text.encode()}
    return files | {f"souls/{agent_id}/{path}": content for path, content in sorted(conversion.soul_files.items())}


def _with_souls(settings: Json, agent_id: str) -> Json:
    placed = dict(settings)
    if "soul" in settings:
        placed["soul"] = f"../souls/{agent_id}/{settings['soul']}" if settings["soul"] else agent_id
    if "agents" in settings:
        placed["agents"] = {name: _with_souls(seat, agent_id) for name, seat in settings["agents"].items()}
    return placed
