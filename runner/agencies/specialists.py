"""`emergent`: who is asked before a specialist is made, and where it is kept."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from runner.agencies.emergent import Reviewer, SpecialistFactory
from runner.agencies.generated_agents import generated_agent
from runner.core.events import notice
from runner.core.messages import Json
from runner.definitions.loader import Definition
from runner.definitions.prompts.templates import escape
from runner.definitions.source import short_path
from runner.engine.run import Run
from runner.plugin.builder import Builder
from runner.plugin.declaration import Offered
from runner.plugin.node import Chain
from runner.safety.builder import root_broker
from runner.safety.judge import NoVerdict, judge

_VERDICT = {"reason": {"type": "string"}, "approved": {"type": "boolean"}}
_JUDGE = (
    "The manager of a team wants to add a specialist for a task. Approve it only if its instructions are clear, "
    "serve that task, and ask for nothing harmful or deceptive."
)


def specialist_factory(builder: Builder, chain: Chain, tools: Offered) -> SpecialistFactory:
    definition = chain[-1].definition
    settings = definition.options["emergent"]
    planner = settings["planner"]
    asks = any(one.definition.options["hitl"].get("approvals", {}).get("beforeEmergent") for one in chain)
    # What the calling program carries out cannot be reached from within a delegation.
    usable = [(tool, entry) for tool, entry in tools if tool.execute]

    async def approver(run: Run, args: Json) -> str | None:
        action = f"the new specialist {args['role']}"
        decided = await builder.shared(root_broker).decide(run, "emergent", action, "", {"args": args})
        if not decided["approved"]:
            return f"It was not approved. {decided['reason']}".strip()
        if decided["modifications"]:
            return "The approver asked for changes, and a specialist can only be approved as it is."
        objection: str | None = builder.shared(root_broker).veto(run, action, args)
        return objection

    return SpecialistFactory(
        build=lambda role, text: generated_agent(builder, chain, role, text, usable, tools=definition.tools),
        max_specialists=planner["maxSpecialists"],
        needs_justification=planner["requireJustification"],
        max_judge_calls=planner.get("maxJudgeCalls", 2 * planner["maxSpecialists"]),
        approver=approver if asks else None,
        judge=_judge(builder, chain) if settings["judge"] else None,
        keep=partial(_keep, definition) if settings["tier"] != "session" else None,
    )


def _judge(builder: Builder, chain: Chain) -> Reviewer:
    node = chain[-1]
    named = node.definition.written.nearest("emergent", "planner").entries.get("judgeModel")
    model = builder.model_for(node, named and replace(named, value={"model": named}))

    async def objection(run: Run, subject: Json) -> str | None:
        try:
            verdict = await judge(run.branch("judge"), model, _JUDGE, subject, _VERDICT)
        except NoVerdict as error:
            return f"The judge could not decide. {error}"
        return None if verdict["approved"] else f"The judge said no. {verdict['reason']}"

    return objection


async def _keep(agency: Definition, run: Run, role: str, instructions: str) -> None:
    folder = agency.root / "agents" / "specialists"
    if agency.options["emergent"]["tier"] == "agent":
        folder /= agency.path.stem
    path = folder / f"{role}.yaml"

    async def write() -> str:
        try:
            _write_new(path, _as_yaml(role, instructions))
        except OSError as error:
            return f"{role} was not saved as {short_path(path)}: {error.strerror}."
        line = f"{role}: {Path(os.path.relpath(path, agency.path.parent)).as_posix()}"
        return f"{role} is saved as {short_path(path)}. Read it, and to make it a seat add this under 'agents':  {line}"

    run.emit(notice(await run.step("keep", write, given=(role, instructions), decode=str)))


def _write_new(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)


def _as_yaml(role: str, instructions: str) -> str:
    """Nothing in the text is filled in when the file is loaded, and nothing in it is hidden from its reader."""
    lines = ("".join(c if c.isprintable() else " " for c in line) for line in instructions.splitlines())
    text = escape("\n".join(lines).strip()).replace("${", "$${")
    block = "".join(f"  {line}".rstrip() + "\n" for line in text.split("\n"))
    return f'# A model wrote this. Read it before you use it.\nname: "{role}"\ninstructions: |-\n{block}'
