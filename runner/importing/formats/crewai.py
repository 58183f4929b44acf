"""CrewAI's agents.yaml and tasks.yaml. Each agent becomes a soul, and each task a seat."""

import ast
import re
from typing import Any

from runner.core.messages import Json
from runner.core.text import listing
from runner.definitions.templates import escape
from runner.importing.conversion import NO_POWERS, Conversion, paragraphs, seat_names, section
from runner.importing.fields import Fields, read_yaml
from runner.importing.formats.crew_code import CrewCode, Member, name_in, read_crew_code
from runner.importing.models import Models
from runner.importing.sources import Entry, SourceError

AGENTS, TASKS = ("agents.yaml", "agents.yml"), ("tasks.yaml", "tasks.yml")
_PLACEHOLDER = re.compile(r"(?<![{$])\{([A-Za-z_][A-Za-z0-9_-]{0,60})\}")
_DOUBLED = re.compile(r"\{\{\w{1,60}\}\}")
# Names that mean something else in a template.
_RESERVED = re.compile(r"vars|user|name|today|self|loop|true|false|none|not|range|dict|namespace", re.IGNORECASE)
_IN_CODE = "It is set in Python, which is not run."
_REASONS = {
    "tools": NO_POWERS,
    "mcps": NO_POWERS,
    "allow_code_execution": NO_POWERS,
    "output_file": "An import grants no writing of files. The answer is printed.",
    "allow_delegation": "Each seat does its own task.",
    "human_input": "To be asked before a seat works, use hitl.approvals.beforeAgent.",
    "memory": "To have it remember, add  memory: true",
    "async_execution": "Seats work at the same time whenever they do not depend on each other.",
    "process": "The tasks run in their order, with no manager.",
}


def convert(entry: Entry, model: str) -> Conversion:
    """`entry` is one of the two files, or their folder."""
    folder = entry if entry.kind == "folder" else entry.parent
    agents, tasks = _read(folder, AGENTS, "agents"), _read(folder, TASKS, "tasks")
    conversion = Conversion("a CrewAI crew", (folder.parent if folder.name.lower() == "config" else folder).name)
    if code := read_crew_code(folder):
        agents, tasks = _with_code(code, agents, tasks, conversion)
    else:
        conversion.leave_out(
            "Whatever the crew's Python adds", "No crew.py could be read, so tasks run in the file's order."
        )
    conversion.agent = _Crew(conversion, Models(conversion, model), agents, tasks).settings()
    return conversion


def _read(folder: Entry, names: tuple[str, ...], what: str) -> Json:
    if (entry := folder.child(*names)) is None:
        raise SourceError(
            f"{folder} has no {names[0]}.", "A CrewAI crew needs agents.yaml and tasks.yaml side by side."
        )
    values = read_yaml(entry.source())
    if not (isinstance(values, dict) and values and all(isinstance(one, dict) for one in values.values())):
        raise SourceError(f"{entry} is not a file of CrewAI {what}, where each has a name with its settings under it.")
    return values


def _with_code(code: CrewCode, agents: Json, tasks: Json, conversion: Conversion) -> tuple[Json, Json]:
    """Both files as CrewAI would use them: by the names of their methods, with the plain values that those give."""

    def merged(members: dict[str, Member], written: Json) -> Json:
        return {name: written.get(one.key, {}) | plain_arguments(name, one) for name, one in members.items()}

    def plain_arguments(name: str, member: Member) -> Json:
        values: Json = {}
        for key, node in member.arguments.items():
            if key == "agent" and name_in(node) in code.agents:
                values[key] = name_in(node)
            elif key == "context" and isinstance(node, ast.List) and {*map(name_in, node.elts)} <= code.tasks.keys():
                values[key] = [name_in(one) for one in node.elts]
            elif isinstance(node, ast.Constant) and isinstance(node.value, str | int | float | None):
                values[key] = node.value
            elif not (isinstance(node, ast.List) and not node.elts):
                conversion.leave_out(f"'{key}' of {name}", _REASONS.get(key, _IN_CODE))
        return values

    for crew in code.crews.values():
        for key, node in crew.arguments.items():
            is_off = isinstance(node, ast.Constant) and not node.value
            if not is_off and name_in(node) not in ("agents", "tasks", "sequential"):
                conversion.leave_out(f"'{key}' of the crew", _REASONS.get(key, _IN_CODE))
    for method in code.others:
        conversion.leave_out(f"The method {method}", _IN_CODE)
    used = {name: one for name, one in merged(code.tasks, tasks).items() if one.get("description")}
    for name in sorted(code.tasks.keys() - used.keys()):
        conversion.leave_out(f"The task {name}", _IN_CODE)
    for key in tasks if used else ():
        if all(key != one.key for one in code.tasks.values()):
            conversion.leave_out(f"The task {key}", "The crew's Python does not use it.")
    renamed = {one.key for one in code.agents.values()} - {str(one.get("agent")) for one in tasks.values()}
    kept = {key: one for key, one in agents.items() if key not in renamed}
    return kept | merged(code.agents, agents), used or tasks


class _Crew:
    def __init__(self, conversion: Conversion, models: Models, agents: Json, tasks: Json) -> None:
        self._conversion, self._models, self._agents, self._tasks = conversion, models, agents, tasks
        self._seats, self._folders = seat_names(tasks), seat_names(agents)
        self._members: dict[str, Json] = {}
        self._vars: dict[str, str] = {}

    def settings(self) -> Json:
        seats = {self._seats[name]: self._seat(name) for name in self._tasks}
        for name in self._agents:
            if name not in self._members:
                self._conversion.leave_out(f"The agent {name}", "No task names it.")
        if self._vars:
            example = next(iter(self._vars))
            self._conversion.note(
                f"The message gives {listing(self._vars)}, unless you use 'vars' or --var {example}=..."
            )
        top = {"vars": self._vars} if self._vars else {}
        if len(seats) == 1:
            return top | next(iter(seats.values()))
        needed = {name for seat in seats.values() for name in seat.get("dependsOn", ())}
        if len(ends := [name for name in seats if name not in needed]) > 1:
            self._conversion.note(f"No task builds on {listing(ends)}, so the answer gives their work side by side.")
        return top | {"strategy": "graph", "agents": seats}

    def _seat(self, name: str) -> Json:
        task = self._fields(self._tasks[name], f"The task {name}")
        if not (description := task.text("description")):
            raise SourceError(f"The task {name} has no 'description', which CrewAI's tasks.yaml must give.")
        agent = task.text("agent") or (next(iter(self._agents)) if len(self._agents) == 1 else "")
        if not agent:
            self._conversion.note(f"The task {name} names no agent, so its seat has no soul.")
        seat = dict(self._member(agent, name)) if agent else {}
        # With no context given, CrewAI passes on the work of every earlier task.
        earlier = list(self._tasks)[: list(self._tasks).index(name)]
        context = task.names("context") if "context" in task else earlier
        for other in context:
            if other not in earlier:
                raise SourceError(f"The task {name} has '{other}' in its context, and no task before it has that name.")
        if context:
            seat["dependsOn"] = [self._seats[other] for other in context]
        in_markdown = "Write it in Markdown." if task.take("markdown") else ""
        expected = section("What to deliver", paragraphs(task.text("expected_output"), in_markdown))
        seat["instructions"] = self._template(paragraphs(description, expected)) + "\n"
        self._conversion.leave_out_rest(task, name, _REASONS)
        return seat

    def _member(self, name: str, task: str) -> Json:
        if name not in self._agents:
            raise SourceError(f"The task {task} is for the agent '{name}', and agents.yaml has none of that name.")
        if name not in self._members:
            agent = self._fields(self._agents[name], f"The agent {name}")
            if not (role := agent.text("role")):
                raise SourceError(f"The agent {name} has no 'role', which CrewAI's agents.yaml must give.")
            body = paragraphs(f"Your role: {role}", agent.text("backstory"), section("Your goal", agent.text("goal")))
            template, is_template = self._template(body), bool(_PLACEHOLDER.search(body))
            folder = f"team/{self._folders[name]}"
            soul = self._conversion.add_soul(folder, template if is_template else body, {"template": is_template})
            model = self._models.model(agent.text("llm"))
            self._members[name] = {"soul": soul} | self._models.settings(
                model, {"maxSteps": agent.take("max_iter")}, name
            )
            self._conversion.leave_out_rest(agent, name, _REASONS)
        return self._members[name]

    @staticmethod
    def _fields(values: dict[str, Any], where: str) -> Fields:
        # What is switched off loses nothing by being left out.
        return Fields({key: value for key, value in values.items() if value is not False}, where)

    def _template(self, text: str) -> str:
        """Text in which {topic} is a variable, and every other brace is text."""
        for doubled in _DOUBLED.findall(text):
            self._conversion.leave_out(f"The placeholder {doubled}", "In double braces, it stays as text.")
        pieces = _PLACEHOLDER.split(text)
        return "".join(self._variable(piece) if n % 2 else escape(piece) for n, piece in enumerate(pieces))

    def _variable(self, written: str) -> str:
        # The project that CrewAI's own starter makes fills this in from the clock.
        if written == "current_year":
            return "{{ today.year }}"
        name = written.replace("-", "_") + "_value" * bool(_RESERVED.fullmatch(written))
        self._vars[name] = f"(the {re.sub('[-_]+', ' ', written).strip()} that the message gives)"
        return f"{{{{ {name} }}}}"
