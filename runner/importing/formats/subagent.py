"""A Markdown sub-agent with front matter, as Claude Code, OpenCode, Gemini CLI and Copilot keep them."""

import json
import re

from runner.definitions.problems import DefinitionError
from runner.definitions.souls import front_matter
from runner.definitions.source import Source
from runner.importing.conversion import NO_POWERS, Conversion
from runner.importing.fields import Fields, read_yaml
from runner.importing.models import Models
from runner.importing.sources import Entry, SourceError
from runner.scaffold.names import one_line

_STEPS = ("maxTurns", "max_turns", "steps", "maxSteps")
_APPROVALS = "Approvals are agentrun's own, and an import does not loosen them."
_REASONS = {
    "mcpServers": NO_POWERS,
    "mcp-servers": NO_POWERS,
    "hooks": "An import adds nothing that runs a command.",
    "permissionMode": _APPROVALS,
    "permission": _APPROVALS,
    "disallowedTools": "The agent has no tools to take away.",
    "skills": "They are not in this file.",
    "memory": "To have it remember, add  memory: true",
}
_KEYS = "|".join(("name", "tools", "model", "color", "effort", "temperature", "mode", *_STEPS, *_REASONS))
_BARE_DESCRIPTION = re.compile(rf"^description: +([^\s\"'|>\[{{].*?)(?=^(?:{_KEYS}):|\Z)", re.MULTILINE | re.DOTALL)


def convert(entry: Entry, model: str) -> Conversion:
    markdown = front_matter.split(entry.source())
    fields = _settings(markdown.settings, entry) if markdown.settings else Fields({}, str(entry))
    if not markdown.body:
        raise SourceError(f"{entry} has no instructions below its settings.")
    name = one_line(fields.text("name")) or entry.path.stem.removesuffix(".agent")
    conversion = Conversion("a Markdown sub-agent", name)
    if description := fields.text("description"):
        conversion.agent["description"] = description
    conversion.agent["soul"] = conversion.add_soul("", markdown.body, {"name": name})

    models, (written, *others) = Models(conversion, model), fields.names("model") or [""]
    for other in others:
        conversion.leave_out(f"The model {other}", "Only the first of a list is used.")
    wanted = {key: fields.take(key) for key in ("temperature", "effort")}
    wanted["maxSteps"] = next((fields.take(key) for key in _STEPS if key in fields), None)
    conversion.agent |= models.settings(models.model("" if written == "inherit" else written), wanted, name)

    if "tools" not in fields:
        conversion.leave_out("The tools of the program that ran it", NO_POWERS)
    elif isinstance(switches := fields.copy().take("tools"), dict):
        fields.take("tools")
        conversion.leave_out(f"The tools {', '.join(key for key in switches if switches[key]) or 'it had'}", NO_POWERS)
    elif tools := fields.names("tools"):
        conversion.leave_out(f"The tools {', '.join(tools)}", NO_POWERS)
    conversion.leave_out_rest(fields, reasons=_REASONS)
    return conversion


def _settings(source: Source, entry: Entry) -> Fields:
    try:
        return Fields(read_yaml(source), str(entry))
    except DefinitionError:
        # Claude Code writes, and reads, descriptions with bare colons in them, which YAML forbids.
        def quote(match: re.Match[str]) -> str:
            return f"description: {json.dumps(match[1].strip())}" + "\n" * match[1].count("\n")

        return Fields(read_yaml(Source(source.path, _BARE_DESCRIPTION.sub(quote, source.text, count=1))), str(entry))
