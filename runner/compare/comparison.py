"""Comparison, which gives each message to both sides in turn."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from runner.compare.inputs import Rows, Test
from runner.compare.player import Player, is_capped
from runner.compare.report import Answer, Dialogue, Report, SideInfo, Turn
from runner.compare.side import Side
from runner.core.events import Emit
from runner.core.messages import Json
from runner.core.secrets import redact
from runner.core.serialization import encode
from runner.definitions.problems import DefinitionError, Problem, collect_into, in_order
from runner.definitions.setting import Setting
from runner.plugin.node import Node
from runner.testing.suite import Case, as_list, is_decision
from runner.workers.batch_settings import without_unused

# They take a model to judge, which would cost more than the answers.
_JUDGED = ("rule", "traits")
Shown = Callable[[Dialogue, Turn], None]


class Comparison:
    """One side answers at a time, so that neither slows the other. `report` is whole whenever `run` ends."""

    def __init__(self, sides: Sequence[Side], asked: Sequence[Test] | Rows) -> None:
        """Checks both sides before anything is spent. Raises DefinitionError."""
        self._sides, self._asked = sides, asked
        given = [asked.variables] if isinstance(asked, Rows) else [test.variables for test in asked]
        problems: list[Problem] = []
        warnings: list[Problem] = []
        self._agents: list[Node] = []
        for side in sides:
            side.prepare_for([] if isinstance(asked, Rows) else [test.case for test in asked], given[0])
            with collect_into(problems):
                checked = [side.check(one) for one in {encode(one): one for one in given}.values()]
                self._agents.append(checked[0].root)
                warnings += checked[0].warnings
        if problems:
            raise DefinitionError(problems)
        columns = asked.settings["variables"] if isinstance(asked, Rows) else ()
        # A variable that may stay unset is no news either.
        self.warnings = in_order(one for one in without_unused(warnings, columns) if not one.variable)
        self._secrets = {one for agent in self._agents for node in agent.walk() for one in node.definition.secrets}
        self.report = Report([_info(side, agent) for side, agent in zip(sides, self._agents, strict=True)])

    async def run(self, emit: Emit, show: Shown) -> None:
        """`show` is given each turn once both sides have taken it."""
        if isinstance(self._asked, Rows):
            await self._run_rows(self._asked, emit, show)
            return
        for test in self._asked:
            if not self.report.cut_short:
                await self._run_test(test, emit, show)

    async def _run_rows(self, rows: Rows, emit: Emit, show: Shown) -> None:
        no_test = Case(Setting({}, self._agents[0].definition.written.node))
        players = self._players(no_test, rows.variables, emit)
        for number, cells in enumerate(rows.cells, 1):
            if not self.report.cut_short:
                turn = Turn("say", redact(rows.message(cells), self._secrets))
                take = partial(Player.answer_row, rows=rows, cells=cells)
                await self._take(players, take, Dialogue(f"Message {number}"), turn, show)

    async def _run_test(self, test: Test, emit: Emit, show: Shown) -> None:
        turns, players = test.case.turns, self._players(test.case, test.variables, emit)
        conversation = Dialogue(test.case.name, len(turns))
        for turn, following in zip(turns, [*turns[1:], None], strict=True):
            if not self.report.cut_short:
                take = partial(Player.play, turn=turn, is_decided_next=is_decision(following))
                await self._take(players, take, conversation, self._turn_of(turn.plain()), show)

    def _turn_of(self, settings: Json) -> Turn:
        if "event" in settings:
            settings = settings | {"say": f"(An event) {encode(settings['event'])}"}
        action = next(name for name in ("say", "approve", "reject") if name in settings)
        text = "whatever is waiting" if settings[action] is True else str(settings[action])
        text += f" with {encode(settings['with'])}" if "with" in settings else ""
        not_checked = tuple(name for name in _JUDGED if name in settings.get("expect", {}))
        attached = tuple(as_list(settings.get("attach", [])))
        return Turn(action, redact(text, self._secrets), not_checked, attached, bool(settings.get("newConversation")))

    def _players(self, case: Case, variables: Json, emit: Emit) -> list[Player | DefinitionError]:
        players: list[Player | DefinitionError] = []
        for side, agent in zip(self._sides, self._agents, strict=True):
            try:
                players.append(Player(side, agent, case, variables, emit))
            except DefinitionError as error:
                # Once something has been paid for, a side that will not start loses only this test.
                if not self.report.conversations:
                    raise
                players.append(error)
        return players

    async def _take(
        self,
        players: Sequence[Player | DefinitionError],
        take: Callable[[Player], Awaitable[Answer]],
        conversation: Dialogue,
        turn: Turn,
        show: Shown,
    ) -> None:
        if not conversation.turns:
            self.report.conversations.append(conversation)
        conversation.turns.append(turn)
        for player in players:
            if isinstance(player, DefinitionError):
                error = {"kind": player.kind, "message": redact(player.message, self._secrets)}
                turn.answers.append(Answer("failed", error=error, problems=("This turn could not be taken.",)))
                continue
            turn.answers.append(await take(player))
            if player.was_interrupted:
                self.report.cut_short = "aborted"
                break
            if is_capped(turn.answers[-1]):
                self.report.cut_short = "stopped"
        show(conversation, turn)


def _info(side: Side, agent: Node) -> SideInfo:
    assert agent.models is not None
    return SideInfo(side.name, agent.models.main.choice.id, side.copy.revision.commit if side.copy else None)
