"""An agent or an agency as a Mermaid flowchart."""

import re
from itertools import pairwise

from runner.core.text import count, shorten
from runner.definitions.seats import strategy_of
from runner.plugin.node import Node


def flowchart(root: Node) -> str:
    chart = _Chart()
    task, answer = chart.box("Task", shape="([])"), chart.box("Answer", shape="([])")
    if root.seats:
        chart.team(root, task, answer)
    else:
        chart.path(task, chart.member(root.definition.name, root), answer)
    return "\n".join(["flowchart TD", *chart.lines])


def _text(*lines: str) -> str:
    """Whatever could be read as Mermaid, Markdown or HTML is written as a character code."""
    plain = (" ".join(line.split()) for line in lines if line.strip())
    escaped = (re.sub(r"[^\w .,'?!/-]|(?<![^\W_])_|_(?![^\W_])", lambda m: f"#{ord(m[0])};", line) for line in plain)
    return '"' + "<br>".join(escaped) + '"'


class _Chart:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._ids, self._depth = 0, 1

    def box(self, *lines: str, shape: str = "[]") -> str:
        name, half = self._id(), len(shape) // 2
        self._add(f"{name}{shape[:half]}{_text(*lines)}{shape[half:]}")
        return name

    def link(self, start: str, end: str, label: str = "", arrow: str = "-->") -> None:
        self._add(f"{start} {arrow}{f'|{_text(label)}|' if label else ''} {end}")

    def path(self, *stops: str) -> None:
        for start, end in pairwise(stops):
            self.link(start, end)

    def member(self, name: str, node: Node) -> str:
        if not node.seats:
            box = self.box(name, shorten(node.definition.options.get("description", ""), 80))
            self._tools(box, node)
            return box
        group = self._id()
        self._add(f"subgraph {group} [{_text(name)}]")
        self._depth += 1
        self.team(node, self.box("Task", shape="([])"), self.box("Answer", shape="([])"))
        self._depth -= 1
        self._add("end")
        return group

    def team(self, node: Node, task: str, answer: str) -> None:
        options = node.definition.options
        strategy = strategy_of(options, {name: seat.options for name, seat in node.definition.seats.items()})
        boxes = {name: self.member(name, seat) for name, seat in node.seats.items()}
        seats = list(boxes.values())
        if options.get("adaptive"):
            choice = self.box("manager", "may choose another strategy", shape="{{}}")
            self.link(task, choice)
            task = choice
        if strategy == "sequential":
            self.path(task, *seats, answer)
        elif strategy == "debate":
            self.path(task, *seats, self.box("judge", shape="{{}}"), answer)
            if options["maxRounds"] > 1:
                self.link(seats[-1], seats[0], count(options["maxRounds"], "round"), "-.->")
        elif strategy == "review-loop":
            self.link(task, seats[0])
            self.link(seats[0], seats[1], "draft")
            if options["maxRounds"] > 1:
                self.link(seats[1], seats[0], "feedback", "-.->")
            self.link(seats[1], answer, f"the draft, once approved or after {count(options['maxRounds'], 'round')}")
        elif strategy == "hierarchical":
            self._managed(node, seats, task, answer)
        elif strategy == "graph":
            self._dependent(node, boxes, task, answer)
        else:
            for seat in seats:
                self.link(task, seat)
            self._gather(node, seats, answer, combines=options.get("chair") is not False)

    def _managed(self, node: Node, seats: list[str], task: str, answer: str) -> None:
        manager = self.box("manager", shape="{{}}")
        self.path(task, manager, answer)
        for seat in seats:
            self.link(manager, seat, arrow="<-->")
        emergent = node.definition.options.get("emergent")
        if isinstance(emergent, dict) and emergent.get("enabled"):
            self.link(manager, self.box("new specialists"), "as needed", "<-.->")
        self._tools(manager, node)

    def _dependent(self, node: Node, boxes: dict[str, str], task: str, answer: str) -> None:
        ends = dict(boxes)
        for name, seat in node.definition.seats.items():
            needs = dict.fromkeys(seat.options.get("dependsOn", ()))
            for start in [boxes[other] for other in needs] or [task]:
                self.link(start, boxes[name])
            for other in needs:
                ends.pop(other, None)
        has_lead = bool(node.definition.options.keys() & {"instructions", "soul", "output"})
        self._gather(node, list(ends.values()), answer, combines=len(ends) > 1 and has_lead)

    def _gather(self, node: Node, seats: list[str], answer: str, *, combines: bool) -> None:
        target = answer
        if combines:
            target = self.member("chair", node.chair) if node.chair else self.box("combiner", shape="{{}}")
            self.link(target, answer)
        for seat in seats:
            self.link(seat, target)

    def _tools(self, owner: str, node: Node) -> None:
        for name in node.definition.tools:
            delegate = node.delegates.get(name)
            self.link(owner, self.member(name, delegate) if delegate else self.box(name, shape="[[]]"), arrow="-.-")

    def _id(self) -> str:
        """A new node id. A seat's name will not do: it may be a Mermaid keyword, or recur in another agency."""
        self._ids += 1
        return f"n{self._ids}"

    def _add(self, line: str) -> None:
        self.lines.append("  " * self._depth + line)
