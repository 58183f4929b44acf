"""Follow an agency's events: who is at work, and what each seat has spent."""

from dataclasses import dataclass

from runner.core.events import Event
from runner.core.messages import Json
from runner.core.text import count

_MAX_NAMES = 4
_ENDINGS = {"completed": "finished", "waiting": "is waiting for approval", "aborted": "was stopped"}


@dataclass(eq=False, repr=False)
class _Call:
    """A seat or other agent that is at work."""

    name: str
    parent: str
    label: str
    # The call that handed it its task, unless the agency itself did.
    above: "_Call | None"
    handed_tokens: int = 0
    handed_cost: float = 0


@dataclass(eq=False, repr=False)
class _Spend:
    """What one seat has used, over all its calls."""

    calls: int = 0
    tokens: int = 0
    cost: float | None = 0
    status: str = ""

    def add(self, other: "_Spend") -> None:
        self.calls, self.tokens, self.status = self.calls + other.calls, self.tokens + other.tokens, other.status
        self.cost = None if self.cost is None or other.cost is None else self.cost + other.cost

    def __str__(self) -> str:
        # Rounding must not make a paid call look free.
        price = "" if self.cost is None else ", under $0.0001" if 0 < self.cost < 0.0001 else f", ${self.cost:.4f}"
        return f"{self.tokens:,} tokens{price if self.tokens else ''}"


class _Loop:
    """The items of a seat with `forEach`, which share one line."""

    items: int = 0
    running: int = 0
    done: int = 0
    waiting: int = 0
    unfinished: int = 0
    is_told: bool = False

    def follow(self, event: Event) -> None:
        status = event.data.get("status")
        self.items = event.data["items"]
        self.running += -1 if status else 1
        self.done += status == "completed"
        self.waiting += status == "waiting"
        self.unfinished += status not in (None, "completed", "waiting")
        self.is_told = False

    def __str__(self) -> str:
        others = ((self.waiting, "waiting for approval"), (self.unfinished, "not finished"))
        return ", ".join(
            [f"{self.done:,} of {count(self.items, 'item')} done", *(f"{n:,} {words}" for n, words in others if n)]
        )


class Seats:
    def __init__(self) -> None:
        self._loops: dict[str, _Loop] = {}
        self._calls: list[_Call] = []
        self._spent: dict[str, _Spend] = {}
        # Who asked, by the id of each request that is still open.
        self.asking: dict[str, str] = {}

    @property
    def at_work(self) -> bool:
        return bool(self._calls)

    def follow(self, event: Event) -> list[str]:
        """Gives a line about each seat that has just finished."""
        line, data = self._follow_call(event), event.data
        if "loop" in data:
            if event.type.startswith("agent-") and data["agent"] == data["loop"]:
                self._loops.setdefault(data["loop"], _Loop()).follow(event)
            return []
        # A loop may end before its last item. It is over when none of them runs, and the team has moved on.
        has_moved_on = event.type in ("agent-start", "agent-end", "final-output")
        over = {name: loop for name, loop in self._loops.items() if has_moved_on and not (loop.running or loop.is_told)}
        for loop in over.values():
            loop.is_told = True
        return [*(f"{name}: {loop}" for name, loop in over.items()), *filter(None, [line])]

    def _follow_call(self, event: Event) -> str | None:
        data = event.data
        if event.type == "approval-requested":
            self.asking[data["id"]] = data["agent"]
        elif event.type == "approval-decided":
            self.asking.pop(data["id"], None)
        elif event.type == "agent-skipped":
            return f"{data['agent']} was skipped. {data['reason']}"
        elif event.type == "agent-start" and "parent" in data:
            above = next((call for call in reversed(self._calls) if call.name == data["parent"]), None)
            label = f"{above.label}/{data['agent']}" if above else data["agent"]
            self._calls.append(_Call(data["agent"], data["parent"], label, above))
            self._spent.setdefault(label, _Spend())
        elif event.type == "agent-end" and "parent" in data:
            for index, call in enumerate(self._calls):
                if (call.name, call.parent) == (data["agent"], data["parent"]):
                    return self._finish(self._calls.pop(index), data)
        return None

    def _finish(self, call: _Call, data: Json) -> str:
        tokens, cost = data["usage"]["totalTokens"], data["usage"].get("costUSD")
        if call.above:
            call.above.handed_tokens += tokens
            call.above.handed_cost += cost or 0
        # The event counts those it handed work to as well, and they have lines of their own.
        own_cost = None if cost is None else max(round(cost - call.handed_cost, 10), 0)
        own = _Spend(1, max(tokens - call.handed_tokens, 0), own_cost, data["status"])
        self._spent[call.label].add(own)
        ending = _ENDINGS.get(own.status, f"ended as {own.status}")
        return f"{call.label} {ending} after {data['durationMs'] / 1000:.1f} s" + (f": {own}" if own.tokens else "")

    def now(self) -> list[str]:
        """At most four lines, however large the team."""
        held = {call.above for call in self._calls}
        groups: dict[str, list[str]] = {"Working": [], "Waiting": [], "Done": [], "Did not finish": []}
        for call in self._calls:
            waits = call in held or call.name in self.asking.values()
            loop = self._loops.get(call.name)
            groups["Waiting" if waits else "Working"].append(f"{call.label} ({loop})" if loop else call.label)
        busy = {call.label for call in self._calls}
        for label, spend in self._spent.items():
            if label not in busy:
                groups[{"completed": "Done", "waiting": "Waiting"}.get(spend.status, "Did not finish")].append(label)
        return [f"{title}: {_some(list(dict.fromkeys(labels)))}" for title, labels in groups.items() if labels]

    def bill(self, total: Json) -> list[str]:
        """A line for each seat, and one for the whole run."""
        if not self._spent:
            return []
        rows = [
            (
                label,
                str(spend)
                + (f", {count(spend.calls, 'call')}" if spend.calls > 1 else "")
                + (f" ({spend.status})" if spend.status not in ("completed", "") else ""),
            )
            for label, spend in self._spent.items()
            if spend.tokens or spend.status != "completed" or not any(n.startswith(f"{label}/") for n in self._spent)
        ]
        rows.append(("In all", str(_Spend(0, total["totalTokens"], total.get("costUSD")))))
        width = max(len(label) for label, _ in rows)
        return [f"{label:{width}}  {spent}" for label, spent in rows]


def _some(labels: list[str]) -> str:
    more = len(labels) - _MAX_NAMES
    return ", ".join(labels[:_MAX_NAMES]) + (f" and {more} more" if more > 0 else "")
