"""A docker-agent (cagent) file. An agent with sub-agents becomes a team that it manages."""

import re
from typing import Any

from runner.core.messages import Json
from runner.importing.conversion import MAX_SEATS, NO_POWERS, Conversion, seat_names
from runner.importing.fields import Fields, read_yaml
from runner.importing.models import Models
from runner.importing.sources import Entry, SourceError

_NO_DOCUMENTS = "Name the documents under 'rag' yourself."
_NAME_ONLY = "Of a fallback, only the model is carried over."
_NO_FILES = "An import reads no file that the source points to."
_REASONS = {
    "hooks": "An import adds nothing that runs a command.",
    "permissions": "The agent has no tools to allow or deny.",
    "providers": "An import sends no key or message to an address that the source gives.",
    "rag": _NO_DOCUMENTS,
    "mcps": NO_POWERS,
    "add_prompt_files": _NO_FILES,
    "instruction_file": _NO_FILES,
    "skills": "They are not in this file.",
    "welcome_message": "An agent does not speak first.",
}
_SIMILAR = {
    "filesystem": "the builtin tools readFile, listFiles and writeFile",
    "fetch": "the builtin tool fetchPage",
    "shell": "a 'command' tool",
    "script": "a 'command' tool",
    "api": "an 'http' tool",
    "openapi": "an 'openapi' tool",
    "mcp": "an 'mcp' tool",
    "memory": "'memory: true'",
    "think": "'thinking: true'",
}


def is_docker_agent(values: Any) -> bool:
    agents = values.get("agents") if isinstance(values, dict) else None
    if not isinstance(agents, dict):
        return False
    keys = {key for agent in agents.values() if isinstance(agent, dict) for key in agent}
    is_ours = bool(keys & {"instructions", "soul"})
    return bool(keys & {"instruction", "instruction_file", "toolsets", "sub_agents"}) or (
        "root" in agents and not is_ours
    )


def convert(entry: Entry, model: str) -> Conversion:
    file = Fields(read_yaml(entry.source()), str(entry))
    is_generic = entry.path.stem.lower() in ("agent", "agents", "cagent", "docker-agent")
    conversion = Conversion("a docker-agent file", entry.parent.name if is_generic else entry.path.stem)
    team = _Team(file, conversion, Models(conversion, model))
    conversion.agent = team.settings()
    file.take("version")
    conversion.leave_out_rest(file, reasons=_REASONS)
    return conversion


class _Team:
    def __init__(self, file: Fields, conversion: Conversion, models: Models) -> None:
        self._conversion, self._models = conversion, models
        self._agents, self._named_models = file.group("agents").groups(), file.group("models")
        credits = file.group("metadata")
        self._credits = {key: credits.text(key) for key in ("author", "license", "version") if key in credits}
        conversion.leave_out_rest(credits, "the metadata")
        self._seats = seat_names(self._agents)
        self._seated: list[str] = []
        self._used_models: set[str] = set()

    def settings(self) -> Json:
        root = self._agent("root" if "root" in self._agents else next(iter(self._agents)), ())
        for name in self._agents:
            if name not in self._seated:
                self._conversion.leave_out(f"The agent {name}", "No other agent hands work to it.")
        for name in self._named_models.rest():
            if name not in self._used_models:
                self._conversion.leave_out(f"The model {name}", "No agent uses it.")
        return root

    def _agent(self, name: str, above: tuple[str, ...]) -> Json:
        self._seated.append(name)
        if len(self._seated) > MAX_SEATS:
            raise SourceError(f"This team has more than the limit of {MAX_SEATS} seats.")
        agent, conversion = self._agents[name].copy(), self._conversion
        description = agent.text("description")
        instruction = agent.text("instruction") or description
        settings: Json = {"description": description} if description else {}
        if instruction:
            folder = f"team/{self._seats[name]}" if above else ""
            settings["soul"] = conversion.add_soul(folder, instruction, {} if above else {"metadata": self._credits})
        elif not above and "sub_agents" not in agent:
            raise SourceError(f"{agent.where} has no 'instruction'.")
        if "${" in instruction:
            conversion.leave_out(f"Filling in ${{...}} in the instruction of {name}", "It stays as text.")
        if agent.take("add_date"):
            settings["instructions"] = "Today is {{ today }}."
        settings |= self._model_settings(agent, name)
        for toolset in agent.items("toolsets"):
            self._leave_out_toolset(Fields(toolset, f"{agent.where}: a toolset"), name)
        if seats := self._members(agent, (*above, name)):
            settings |= {"strategy": "hierarchical", "agents": seats}
            if "transfer_" in instruction:
                conversion.note(f"The soul of {name} speaks of a transfer tool. Here, each is called delegate_to_NAME.")
        conversion.leave_out_rest(agent, name, _REASONS)
        return settings

    def _members(self, agent: Fields, chain: tuple[str, ...]) -> Json:
        seats, handoffs = {}, agent.names("handoffs")
        for other in dict.fromkeys([*agent.names("sub_agents"), *handoffs]):
            link = f"Handing work from {chain[-1]} to {other}"
            if other in chain:
                self._conversion.leave_out(link, "Work cannot go round in a circle.")
            elif other in self._agents:
                seats[self._seats[other]] = self._agent(other, chain)
                if other in handoffs:
                    self._conversion.note(f"{chain[-1]} hands {other} a task, and not the whole conversation.")
            elif "/" in other:
                self._conversion.leave_out(link, "It is kept elsewhere, and nothing is downloaded.")
            else:
                raise SourceError(f"{agent.where} hands work to '{other}', and the file has no such agent.")
        return seats

    def _model_settings(self, agent: Fields, name: str) -> Json:
        first, *others = agent.names("model") or [""]
        for other in others:
            self._conversion.leave_out(
                f"The model {other} of {name}", "Models cannot take turns, so the first is used."
            )
        model, details = self._model(first)
        fallback, output = agent.group("fallback"), agent.group("structured_output")
        backups: list[str] = []
        for written in fallback.names("models"):
            backup, unused = self._model(written)
            backups += backup.values()
            self._conversion.leave_out_rest(unused, f"the fallback {written}", dict.fromkeys(unused.rest(), _NAME_ONLY))
        wanted = {
            "temperature": details.take("temperature"),
            "maxTokens": details.take("max_tokens"),
            "thinking": _thinking(details.take("thinking_budget")),
            "fallbackProviders": backups or None,
            "maxSteps": agent.take("max_iterations") or None,
            "output": output.take("schema"),
        }
        for fields, of in (
            (details, f"the model {first}"),
            (fallback, f"{name}'s fallback"),
            (output, f"{name}'s output"),
        ):
            self._conversion.leave_out_rest(fields, of)
        return self._models.settings(model, wanted, name)

    def _model(self, written: str) -> tuple[Json, Fields]:
        """The `model` setting, and the rest of its entry under `models`."""
        self._used_models.add(written)
        entry = self._named_models.copy().take(written)
        if not isinstance(entry, dict):
            return self._models.model("" if written == "auto" else str(entry or written)), Fields({}, written)
        details = Fields(entry, f"The model {written}")
        full_name = f"{details.text('provider')}/{details.text('model')}"
        if any([details.take("base_url"), details.take("token_key")]):
            self._conversion.leave_out(f"The model {full_name}, with its address or key", _REASONS["providers"])
            return {}, details
        return self._models.model(full_name), details

    def _leave_out_toolset(self, toolset: Fields, agent: str) -> None:
        kind = toolset.text("type")
        # Arguments, headers and the rest of an address may hold a key.
        host = re.match(r"\w+://(?:[^/]*@)?([\w.-]+)", toolset.group("remote").text("url"))
        which = toolset.text("ref") or toolset.text("command").partition(" ")[0] or (host[1] if host else "")
        why = f"An import grants no tools. The nearest here is {_SIMILAR[kind]}." if kind in _SIMILAR else NO_POWERS
        self._conversion.leave_out(f"The toolset {kind}{f' ({which})' * bool(which)} of {agent}", why)


def _thinking(budget: Any) -> Any:
    if type(budget) is int:
        # -1 leaves it to the model.
        return {"budgetTokens": budget} if budget > 0 else budget < 0
    return (
        {"none": False, "minimal": "low", "adaptive": True}.get(budget, budget) if isinstance(budget, str) else budget
    )
