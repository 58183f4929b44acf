"""What a CrewAI project's crew.py adds to its YAML files. It is parsed, and never run."""

import ast
import warnings
from dataclasses import dataclass, field

from runner.importing.sources import Entry


@dataclass
class Member:
    """A method marked @agent, @task or @crew."""

    # Its key in the YAML file.
    key: str
    # The arguments of its Agent(), Task() or Crew(), apart from `config`.
    arguments: dict[str, ast.expr] = field(default_factory=dict)


@dataclass
class CrewCode:
    # By the method's name, in the order written, which is the order in which tasks run.
    agents: dict[str, Member] = field(default_factory=dict)
    tasks: dict[str, Member] = field(default_factory=dict)
    crews: dict[str, Member] = field(default_factory=dict)
    # The other methods, such as those marked @before_kickoff.
    others: list[str] = field(default_factory=list)


def read_crew_code(config: Entry) -> CrewCode | None:
    """From the one file in or beside the folder of the YAML files that defines a crew, if it is valid Python."""
    nearby = [*config.children(), *(config.parent.children() if config.name.lower() == "config" else ())]
    files = [one for one in nearby if one.kind == "file" and one.suffix == ".py" and "crew" in one.name.lower()]
    crews = [data for one in files if b"@CrewBase" in (data := one.read())]
    if len(crews) != 1:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(crews[0])
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    code = CrewCode()
    kinds = {"agent": code.agents, "task": code.tasks, "crew": code.crews}
    for method in (one for owner in module.body if isinstance(owner, ast.ClassDef) for one in owner.body):
        if isinstance(method, ast.FunctionDef):
            if mark := next((one for one in map(name_in, method.decorator_list) if one in kinds), None):
                kinds[mark][method.name] = _member(method, mark.title())
            else:
                code.others.append(method.name)
    return code


def _member(method: ast.FunctionDef, maker: str) -> Member:
    member = Member(method.name)
    for node in ast.walk(method):
        if isinstance(node, ast.Subscript) and name_in(node.value).endswith("s_config"):
            member.key = str(node.slice.value) if isinstance(node.slice, ast.Constant) else member.key
        elif isinstance(node, ast.Call) and name_in(node.func).endswith(maker) and not member.arguments:
            member.arguments = {one.arg: one.value for one in node.keywords if one.arg and one.arg != "config"}
    return member


def name_in(node: ast.expr) -> str:
    """The last name in `self.writer()`, `Process.sequential` or `writer`."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
