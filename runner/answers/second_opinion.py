"""`consensus`: other models get each request too, and the verdict follows the answer."""

import asyncio
import random
from collections.abc import Sequence
from dataclasses import replace

from runner.core.events import Event, ignore
from runner.core.messages import Message
from runner.core.model import PricedModel, Reply, Request
from runner.core.results import Result
from runner.engine.layers import Layer, Next
from runner.engine.model_call import call_model
from runner.engine.run import Run
from runner.models.consensus import Opinions, Panel, verdict


class _Verdict:
    """The second opinions of one turn."""

    def __init__(self, run: Run, panel: Panel) -> None:
        self._run, self._panel = run, panel
        self.rounds: list[tuple[Reply, Opinions]] = []

    def cancel(self) -> None:
        for _, opinions in self.rounds:
            opinions.cancel()

    async def finish(self, result: Result) -> Result:
        if not self.rounds or result.status in ("failed", "blocked"):
            return result
        others = await asyncio.gather(*(opinions.collect(self._panel.wait_seconds) for _, opinions in self.rounds))
        found = verdict(list(zip((reply for reply, _ in self.rounds), others, strict=True)), self._panel.threshold)
        self._run.emit(Event("consensus", found))
        return replace(result, consensus=found)


class SecondOpinion(Layer):
    def __init__(self, panel: Panel) -> None:
        self._panel = panel

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        if self not in run.notes:
            draw = await run.step("sample", lambda: asyncio.sleep(0, random.random()), given=None, decode=float)
            run.notes[self] = _Verdict(run, self._panel) if draw < self._panel.sample_rate else None
            run.finalizers.extend(filter(None, [run.notes[self]]))
        return await proceed(run, messages)

    async def model(self, run: Run, request: Request, proceed: Next[Request, Reply]) -> Reply:
        pending: _Verdict | None = run.notes[self]
        if pending is None:
            return await proceed(run, request)
        opinions = Opinions(self._panel, [_ask(run.branch("opinion"), model, request) for model in self._panel.models])
        reply = None
        try:
            reply = await proceed(run, request)
            return reply
        finally:
            if reply is None or reply.error:
                opinions.cancel()
            else:
                pending.rounds.append((reply, opinions))


async def _ask(run: Run, model: PricedModel, request: Request) -> Reply:
    return await call_model(run, model, request, ignore, background=True)
