"""Layers that ask for approval: before a tool runs, before a seat works, or before the answer is given."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from runner.core.approvals import FIXED, NOT_APPROVED, NOT_REPEATED
from runner.core.descriptions import IN_DOUBT
from runner.core.messages import Json, Message, ToolCall, ToolResult, ToolSpec
from runner.core.model import Failure
from runner.core.principal import USER_VARIABLES
from runner.core.results import Result
from runner.core.secrets import redact_json
from runner.engine.delegation import SKIPPED
from runner.engine.halt import Halt, UnknownOutcome, finish_write
from runner.engine.layers import Layer, Next
from runner.engine.run import Run
from runner.engine.tool import DeferredCall, Tool
from runner.formats.json_schema import schema_errors, with_declared_defaults
from runner.safety.broker import ApprovalBroker, call_details
from runner.safety.conditions import Condition

if TYPE_CHECKING:
    from runner.safety.totals import CallCounter


def real_spec(tool: Tool) -> ToolSpec:
    """The tool as approvers and totals know it: with its fixed parameters, which are marked."""
    if not (tool.fixed and tool.fixed.parameters.get("properties")):
        return tool.spec
    fields = dict(tool.fixed.parameters["properties"])
    fields |= {name: fields[name] | {FIXED: True} for name in tool.fixed.names if isinstance(fields[name], dict)}
    return replace(tool.spec, parameters=tool.fixed.parameters | {"properties": fields})


class ToolApproval(Layer):
    """Asks before a call when its tool's rule says so. `counter_for` takes a tool's name and the parameters to sum.

    In a trial, a person is asked about each of `trial_writes`, and is told who would decide outside it.
    """

    def __init__(
        self,
        broker: ApprovalBroker,
        tools: Sequence[Tool],
        ask_when: Mapping[str, bool | Condition],
        variables: Mapping[str, Any],
        counter_for: "Callable[[str, Sequence[str]], CallCounter]",
        trial_writes: Collection[str] = (),
    ) -> None:
        self._trial_writes = trial_writes
        self._broker, self._ask_when, self._variables, self._counter_for = broker, ask_when, variables, counter_for
        self._specs = {tool.spec.name: real_spec(tool) for tool in tools}
        self._fixed = {tool.spec.name: tool.fixed for tool in tools if tool.fixed}

    def _as_model_sees(self, call: ToolCall) -> ToolCall:
        return replace(call, args=fixed.without(call.args)) if (fixed := self._fixed.get(call.name)) else call

    async def tool(self, run: Run, call: ToolCall, proceed: Next[ToolCall, ToolResult]) -> ToolResult:
        if call.name not in self._specs:
            # A way to hand work on, which has approvals of its own.
            return await proceed(run, call)
        if fixed := self._fixed.get(call.name):
            call = replace(call, args=fixed.complete(run, call.args))
        rule, is_trial = self._ask_when[call.name], call.name in self._trial_writes
        if rule is False and not is_trial:
            return await self._at_most_once(run, call, proceed, None)
        spec, edited, approval = self._specs[call.name], False, None
        own = spec.parameters.get("properties", {})
        # A variable wins over an argument of its name that the tool does not have, so a model cannot move a threshold.
        known = {**run.user_variables, **self._variables, **run.variables, "user": run.user}
        given = {name: value for name, value in call.args.items() if name in own or name not in USER_VARIABLES}
        values, taken = given | {name: known[name] for name in known if name not in own}, {*own, *known}
        daily = [] if isinstance(rule, bool) else rule.daily_names(taken)
        counter = self._counter_for(call.name, [] if isinstance(rule, bool) else rule.summed(taken))
        tally = await counter.add(run, call)
        readings = ({"total": sums, "calls": tally["calls"]} for sums in (tally["total"], tally["positive"]))
        if isinstance(rule, bool):
            asks = rule
        else:
            asks = any(rule.holds(values | {n: one[n] for n in daily}, on_error=True) for one in readings)
        if asks or is_trial:
            about = f"{spec.description} {counter.describe(tally)}".strip() if daily else spec.description
            approval, approved = await self._ask(run, call, about, by_rule=asks)
            if isinstance(approved, ToolResult):
                await counter.correct(run, tally, call, None)
                return approved
            if edited := approved.args != call.args:
                await counter.correct(run, tally, call, approved.args)
                run.state.set_arguments(call.id, self._as_model_sees(approved).args)
            call = approved
        result = await self._at_most_once(run, call, proceed, approval)
        if not edited or isinstance(result, DeferredCall):
            return result
        # The model must not tell anyone that what it asked for is what happened.
        call = self._as_model_sees(call)
        if result.is_error:
            return replace(
                result, value=f"The approver changed the arguments to {json.dumps(call.args)}. {result.text}"
            )
        return replace(result, value={"approverChangedArgumentsTo": call.args, "result": result.value})

    async def _ask(
        self, run: Run, call: ToolCall, description: str, *, by_rule: bool
    ) -> tuple[str, ToolCall | ToolResult]:
        """The id of the request, and the call as it may run, or else what the model is told."""
        parameters, fixed = self._specs[call.name].parameters, self._fixed.get(call.name)
        broker, details = self._broker, call_details(call, parameters)
        if call.name in self._trial_writes:
            broker, details = broker.by_hand(), details | {"outsideTrial": broker.decider if by_rule else "run"}
        decided = await broker.decide(run, "tool", call.name, description, details)
        if not decided["approved"]:
            return decided["id"], ToolResult.error(call, f"{NOT_APPROVED} {decided['reason']}".strip())
        args = decided["modifications"].get("toolArgs", call.args)
        # The approver was shown a secret in its hidden form, and hands that back.
        shown = (call.args, redact_json(call.args, run.secrets))
        changes_fixed = fixed and all(fixed.differ(one, args) for one in shown)
        args = fixed.complete(run, args) if fixed else args
        if changes_fixed:
            refusal = "Not run: the approver changed a value that the agent's file fixes."
        elif problems := schema_errors(args, parameters):
            refusal = f"Not run: the approver's changes are wrong. {'; '.join(problems)}."
            refusal = fixed.hide(run, refusal) if fixed else refusal
        else:
            call = replace(call, args=with_declared_defaults(args, parameters))
            if not (reason := self._broker.veto(run, call.name, self._as_model_sees(call).args)):
                return decided["id"], call
            refusal = f"Not run. {reason}"
        return decided["id"], await self._record(decided["id"], ToolResult.error(call, refusal))

    async def _at_most_once(
        self, run: Run, call: ToolCall, proceed: Next[ToolCall, ToolResult], approval: str | None
    ) -> ToolResult:
        """Carries the call out, and records what came of it under the id of the `approval` that allowed it."""
        noted = replace(run, if_interrupted=lambda: self._broker.if_interrupted(run, call))
        approvals, own = self._broker.approvals, self._as_model_sees(call)
        while True:
            try:
                if not approval:
                    return await proceed(noted, own)
                # This is what stays if the process dies.
                await approvals.set_outcome(approval, "unknown")
                return await finish_write(self._record(approval, await proceed(noted, own)))
            except Halt as halt:
                # The tool is another agent, which now waits for an approval of its own.
                if approval and halt.status == "waiting":
                    await approvals.set_outcome(approval, None)
                raise
            except UnknownOutcome:
                if approval:
                    await approvals.set_outcome(approval, "unknown", "It was interrupted.")
                decided = await self._broker.decide_on_repeating(run, call)
                if not decided["approved"]:
                    return ToolResult.error(call, f"{NOT_REPEATED} {decided['reason']}".strip())
                approval = decided["id"]

    async def _record(self, approval: str, result: ToolResult) -> ToolResult:
        approvals = self._broker.approvals
        if isinstance(result, DeferredCall):
            await approvals.set_outcome(approval, "unknown", "It was handed to the program that asked.")
        elif result.is_error:
            await approvals.set_outcome(approval, "unknown" if IN_DOUBT in result.text else "failed", result.text)
        else:
            await approvals.set_outcome(approval, "done")
        return result


class AnswerApproval(Layer):
    def __init__(self, broker: ApprovalBroker, output: Json | None) -> None:
        self._broker, self._output = broker, output

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        with run.withhold_text() as quiet:
            result = await proceed(quiet, messages)
            last = result.messages[-1]
            unsaid = result.messages[:-1] if last.role == "assistant" and not last.tool_calls else result.messages
            withheld = replace(result, text="", parsed=None, messages=unsaid)
            run.state.messages, run.state.text = list(unsaid), []
            if result.status != "completed":
                return withheld
            details = {"output": result.text} | await _files_to_review(run)
            decided = await self._broker.decide(run, "output", "the answer", "", details)
        text = str(decided["modifications"].get("output", result.text))
        refusal = (
            self._broker.veto(run, "return", text)
            if decided["approved"]
            else f"The answer was not approved. {decided['reason']}"
        )
        # Later seats must not get the data of an answer that a person has changed.
        parsed = result.parsed if text == result.text else None
        if not refusal and self._output and text != result.text:
            from runner.models.structured import read_answer

            parsed, problems = read_answer(text, self._output)
            refusal = f"The edited answer does not fit 'output': {'; '.join(problems)}." if problems else None
            text = json.dumps(parsed, ensure_ascii=False)
        if decided["approved"]:
            await self._broker.approvals.set_outcome(decided["id"], "failed" if refusal else "done", refusal or "")
        if refusal:
            return replace(withheld, status="blocked", error=Failure("rejected", refusal.strip()))
        run.release_text(text)
        said = last if text == result.text else Message("assistant", text)
        return replace(result, text=text, parsed=parsed, usage=run.state.usage, messages=(*unsaid, said))


async def _files_to_review(run: Run) -> Json:
    """The names of the files that go out with the first agent's answer."""
    made = await run.files.of_run(run.id, run.withheld_paths) if run.files and not run.parent else []
    return {"files": sorted(one["name"] for one in made)} if made else {}


class AgentApproval(Layer):
    def __init__(self, broker: ApprovalBroker) -> None:
        self._broker = broker

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        *earlier, task = messages
        decided = await self._broker.decide(run, "agent", run.agent, "", {"input": task.text})
        text = "\n\n".join(filter(None, [task.text, str(decided["modifications"].get("instructions", ""))]))
        refusal = (
            self._broker.veto(run, f"agent:{run.agent}", text)
            if decided["approved"]
            else f"It was not approved. {decided['reason']}"
        )
        if refusal:
            return run.result("blocked", "endTurn", Failure(SKIPPED, refusal.strip()))
        return await proceed(run, [*earlier, replace(task, text=text)])
