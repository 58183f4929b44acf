"""Runs: what each began with, who is working on it, and how it ended."""

import datetime
import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, NotRequired, TypedDict

from runner.core.messages import Json, Message
from runner.core.origin import Origin
from runner.core.principal import Principal
from runner.core.results import AgentIdentity, Result
from runner.core.secrets import mask_args, redact
from runner.core.serialization import encode
from runner.store.database import Database, Statement
from runner.store.journal import writes_of
from runner.store.leases import is_live
from runner.store.processes import NOBODY
from runner.store.texts import REFERENCE_START, NewTexts, erase_released, references_in, texts_at, with_files

_SELECT = "SELECT id, agent, user_id, session, definition, started_at, input, status, owner, result FROM runs"
PARTS_OF_A_RUN = ("steps", "approvals", "stories", "owed", "files")
# Not steps, but they are kept among them, and so go when they do.
_MASKS_KEY, _STOP_KEY = "masks", "stop"
_WITH_ARGUMENTS = (
    ("approvals", "request", "run_id"),
    ("approvals", "decision", "run_id"),
    ("steps", "tool_call", "run_id"),
    ("steps", "if_interrupted", "run_id"),
    ("runs", "result", "id"),
)
UNFINISHED = "('running', 'waiting')"
# Word for word as in the indexes runs_unattended and runs_needing_attention.
_MAY_HAVE_ORIGIN = """input LIKE '%"origin"%'"""
# The kind of error of a scheduled or triggered run that never began.
NOT_STARTED = "notStarted"


class RunInput(TypedDict):
    """All that is needed to run it again."""

    # The start of the message, for lists.
    message: str
    vars: Json
    continues: list[int]
    model: str | None
    anonymous: bool
    channel: str | None
    path: str
    programsTools: list[str]
    # The hashes of the long parts, which runs share. `Runs.begin` adds them.
    texts: NotRequired[list[str]]
    # Those of the files in them. The run's exchange refers to the same rows, for as long as the run is kept.
    files: NotRequired[list[str]]
    # The message is stored as the input guardrails leave it.
    masked: NotRequired[bool]
    # Staff can take its conversation over, wherever the run is carried on.
    hasStaff: NotRequired[bool]
    # Who was vouched for when it began.
    userVariables: NotRequired[dict[str, str]]
    origin: NotRequired[Origin]


class RunRecord(NamedTuple):
    id: str
    agent: str
    user: str
    session: str | None
    definition: AgentIdentity
    started_at: datetime.datetime
    input: RunInput
    status: str = "running"
    owner: str = ""
    result: Json | None = None
    is_being_worked_on: bool = False

    @property
    def principal(self) -> Principal:
        return Principal.from_stored(self.user, self.input["anonymous"], self.input["channel"])

    @property
    def shown_status(self) -> str:
        return "interrupted" if self.status == "running" and not self.is_being_worked_on else self.status


async def result_so_far(database: Database, run: RunRecord) -> Json:
    """Its result or, while it is running or interrupted, the writes that it has made."""
    if run.status != "running":
        return run.result or {}
    return {"status": run.shown_status, "text": "", "runId": run.id, "writes": await writes_of(database, run.id)}


def disown(run_id: str, owner: str) -> Statement:
    """What lets other processes carry on a run that this one had to leave unfinished."""
    return "UPDATE runs SET owner = ? WHERE id = ? AND owner = ? AND status = 'running'", (NOBODY, run_id, owner)


def _message_key(run_id: str) -> str:
    return hashlib.sha256(f"message of {run_id}".encode()).hexdigest()[:32]


class Runs:
    def __init__(self, database: Database, secrets: Collection[str] = ()) -> None:
        self._database, self._secrets = database, secrets

    async def begin(
        self, run: RunRecord, texts: Sequence[str], senders: Sequence[str] = (), along: Sequence[Statement] = ()
    ) -> None:
        """Store a new run and its texts: its files, its message and the earlier exchanges, which `senders` wrote."""
        rows, owners = NewTexts(), [*[run.user] * len(texts), *senders][-len(texts) :]
        # A masked message is not shared, so that `withhold_message` can replace it.
        own_keys = {1: _message_key(run.id)} if run.input.get("masked") else {}
        hashes = [
            rows.add(user, redact(text, self._secrets), own_keys.get(at))
            for at, (user, text) in enumerate(zip(owners, texts, strict=True))
        ]
        hashes[2:] = rows.folded(run.user, hashes[2:])
        if rows.files:
            run = run._replace(input=run.input | {"files": rows.files})
        await self._database.write(*rows.statements(), self._insert(run, hashes), *along)

    def _insert(self, run: RunRecord, hashes: list[str]) -> Statement:
        sql = """INSERT INTO runs (id, agent, user_id, session, definition, started_at, input, status, owner)
            VALUES (?, ?, ?, ?, ?, ?, ?, 'running', ?)"""
        given, started = redact(encode(run.input | {"texts": hashes}), self._secrets), run.started_at.isoformat()
        return sql, (run.id, run.agent, run.user, run.session, encode(run.definition), started, given, run.owner)

    async def fail(self, run: RunRecord, result: Result, at_start: Sequence[Statement]) -> Json:
        """Store a run that could not begin, or give the reason to one that broke off. Returns the stored result."""
        assert result.error
        found = next(iter(await self.find(run.id)), None)
        if not found:
            await self.end(result, run.owner, [self._insert(run, []), *at_start])
            return result.to_json()
        whole = found.result or result.to_json()
        if found.shown_status == "interrupted" or (found.status == "failed" and "error" not in whole):
            whole |= {"status": "failed", "error": {"kind": "error", "message": result.error.message}}
            sql = "UPDATE runs SET status = 'failed', result = ? WHERE id = ? AND owner = ?"
            await self._database.write((sql, (encode(whole), run.id, found.owner)))
        return whole

    async def withhold_message(self, run_id: str, instead: Message) -> list[Statement]:
        """What replaces the message of a run that a judge has blocked."""
        (run,) = await self._select("WHERE id = ?", run_id)
        # In a batch, the message is a variable too.
        given = run.input | {"message": instead.text, "vars": {}}
        sent = await self._database.query("SELECT text FROM texts WHERE hash = ?", (_message_key(run_id),))
        files = [key for (text,) in sent for key in references_in(text)]
        unshared = """DELETE FROM texts WHERE hash = ?
            AND NOT EXISTS (SELECT 1 FROM runs WHERE user_id = ? AND id <> ? AND input LIKE ?)"""
        if files:
            # Each is listed once for the message, and again if the history has it too.
            given["files"] = run.input["files"][len(files) :]
        return [
            *((unshared, (key, run.user, run_id, f"%{key}%")) for key in files if key not in given["files"]),
            ("UPDATE texts SET text = ? WHERE hash = ?", (encode([instead]), _message_key(run_id))),
            ("UPDATE runs SET input = ? WHERE id = ?", (encode(given), run_id)),
        ]

    def note_masks(self, run_id: str, masked_args: Mapping[str, str]) -> Statement:
        """What keeps the masks of a run that can go on, for `drop_originals_if_withdrawn`."""
        sql = """INSERT INTO steps (run_id, key, input_hash, output) VALUES (?, ?, '', ?)
            ON CONFLICT (run_id, key) DO UPDATE SET output = excluded.output"""
        return sql, (run_id, _MASKS_KEY, redact(encode(masked_args), self._secrets))

    async def drop_originals_if_withdrawn(self, run_id: str) -> None:
        sql = """SELECT output FROM steps JOIN runs ON runs.id = run_id WHERE run_id = ? AND key = ?
            AND (status = 'blocked' OR (is_discarded = 1 AND status <> 'running'))"""
        for (masked_args,) in await self._database.query(sql, (run_id, _MASKS_KEY)):
            await self.drop_originals(run_id, json.loads(masked_args))

    async def drop_originals(self, run_id: str, masked_args: Mapping[str, str]) -> None:
        """Remove what guardrails stopped from a run that has ended for good, and so needs no replies to replay."""
        statements: list[Statement] = [("DELETE FROM steps WHERE run_id = ? AND tool_call IS NULL", (run_id,))]
        for table, column, of_run in _WITH_ARGUMENTS:
            update = f"UPDATE {table} SET {column} = ? WHERE {of_run} = ? AND {column} = ?"
            for (text,) in await self._database.query(f"SELECT {column} FROM {table} WHERE {of_run} = ?", (run_id,)):
                if text and (masked := encode(mask_args(json.loads(text), masked_args))) != text:
                    statements.append((update, (masked, run_id, text)))
        await self._database.write(*statements)
        await self._database.scrub(quickly=True)

    async def is_discarded(self, run_id: str) -> bool:
        """Whether its conversation has been deleted."""
        return bool(await self._database.query("SELECT 1 FROM runs WHERE id = ? AND is_discarded = 1", (run_id,)))

    async def request_stop(self, run_id: str) -> None:
        """It names the run's present owner, so that it does not stop whoever carries the run on later."""
        sql = """INSERT INTO steps (run_id, key, input_hash, output) SELECT id, ?, owner, 'null' FROM runs
            WHERE id = ? AND status = 'running'
            ON CONFLICT (run_id, key) DO UPDATE SET input_hash = excluded.input_hash"""
        await self._database.write((sql, (_STOP_KEY, run_id)))

    async def reasons_to_stop(self, run_id: str) -> tuple[bool, bool]:
        """Whether its conversation has been deleted, and whether a person has asked for it to stop."""
        sql = """SELECT is_discarded, EXISTS (SELECT 1 FROM steps WHERE run_id = id AND key = ? AND input_hash = owner)
            FROM runs WHERE id = ?"""
        is_discarded, is_stopped = next(iter(await self._database.query(sql, (_STOP_KEY, run_id))), (0, 0))
        return bool(is_discarded), bool(is_stopped)

    async def has_begun(self, run_id: str) -> bool:
        """A turn counts though its run has been pruned, and so does a message that went to staff."""
        sql = "SELECT 1 FROM runs WHERE id = ? UNION ALL SELECT 1 FROM exchanges WHERE run_id = ?"
        return bool(await self._database.query(sql, (run_id, run_id)))

    async def unfinished_in(self, agent: str, user: str, session: str) -> list[RunRecord]:
        rest = f"WHERE status IN {UNFINISHED} AND agent = ? AND user_id = ? AND session = ?"
        return await self._select(rest, agent, user, session)

    async def texts_of(self, run: RunRecord) -> list[str]:
        """The run's texts, less those of anyone who has been forgotten since."""
        return await texts_at(self._database, run.input["texts"])

    async def claim(self, run: RunRecord, owner: str) -> bool:
        """Take a run over. Of several processes that saw it in the same state, one succeeds."""
        sql = "UPDATE runs SET status = 'running', owner = ? WHERE id = ? AND owner = ? AND status = ?"
        return bool(await self._database.write((sql, (owner, run.id, run.owner, run.status))))

    async def end(self, result: Result, owner: str, along: Sequence[Statement] = ()) -> None:
        """Store the result, unless `owner` stalled for so long that another process took the run over."""
        sql = "UPDATE runs SET status = ?, finished_at = ?, result = ? WHERE id = ? AND owner = ?"
        now = datetime.datetime.now().astimezone().isoformat()
        whole = result.to_json()
        if result.provenance_trail:
            # The trail has the events.
            whole["provenanceTrail"] = {name: one for name, one in result.provenance_trail.items() if name != "events"}
        await self._database.write(
            *along, (sql, (result.status, now, redact(encode(whole), self._secrets), result.run_id, owner))
        )

    async def find(self, id_start: str) -> list[RunRecord]:
        return await self._select("WHERE id >= ? AND id < ? LIMIT 2", id_start, f"{id_start}~")

    async def newest(self, limit: int) -> list[RunRecord]:
        """The newest `limit` runs, and every unfinished one, however old."""
        ids = f"""SELECT id FROM runs WHERE status IN {UNFINISHED}
            UNION ALL SELECT id FROM (SELECT id FROM runs ORDER BY started_at DESC LIMIT ?) AS recent"""
        return await self._select(f"WHERE id IN ({ids}) ORDER BY started_at DESC", limit)

    async def latest(self, limit: int, user: str | None) -> list[RunRecord]:
        """A user's newest runs or, with None, everyone's."""
        whose, named = ("", ()) if user is None else ("WHERE user_id = ?", (user,))
        return await self._select(f"{whose} ORDER BY started_at DESC LIMIT ?", *named, limit)

    async def last_of_schedule(self, agent: str, key: str) -> RunRecord | None:
        # A trigger's event is in the input too, and could hold the same text.
        rest = f"WHERE agent = ? AND {_MAY_HAVE_ORIGIN} AND input LIKE ? ORDER BY started_at DESC LIMIT 20"
        found = await self._select(rest, agent, f'%"{key}"%')
        return next((run for run in found if "origin" in run.input and run.input["origin"].get("key") == key), None)

    async def needing_attention(self, since: datetime.datetime, limit: int) -> list[RunRecord]:
        """The newest scheduled and triggered runs that wait, or ended without a whole answer."""
        rest = f"""WHERE started_at > ? AND status NOT IN ('completed', 'running', 'aborted') AND {_MAY_HAVE_ORIGIN}
            ORDER BY started_at DESC LIMIT ?"""
        return [run for run in await self._select(rest, since.isoformat(), limit) if "origin" in run.input]

    async def prune(self, before: datetime.datetime, *, keep_audited: bool = False) -> int:
        """Delete old finished runs, and return how many. Conversations stay, and take over the results."""
        old = f"SELECT id FROM runs WHERE started_at < ? AND status NOT IN {UNFINISHED}"
        cutoff = [before.isoformat()]
        if keep_audited:
            old, cutoff = f"{old} AND COALESCE(result, '') NOT LIKE ?", [*cutoff, '%"tipHash"%']
        await self._hand_files_over(old, cutoff)
        # One that has ended since then still holds the files of its exchange.
        old += " AND NOT EXISTS (SELECT 1 FROM exchanges WHERE run_id = runs.id AND messages LIKE ?)"
        cutoff = [*cutoff, f"%{REFERENCE_START}%"]
        results = "UPDATE exchanges SET result = (SELECT runs.result FROM runs WHERE id = run_id)"
        removed = await self._database.write(
            (f"{results} WHERE run_id IN ({old})", cutoff),
            *((f"DELETE FROM {table} WHERE run_id IN ({old})", cutoff) for table in PARTS_OF_A_RUN),
            # A conversation that stays needs the headers of its mails.
            (f"DELETE FROM mails WHERE run_id IN ({old}) AND run_id NOT IN (SELECT run_id FROM exchanges)", cutoff),
            (f"DELETE FROM runs WHERE id IN ({old})", cutoff),
        )
        # A run that begins from now on takes its own off this list.
        await self._database.write(
            ("INSERT INTO released_texts SELECT hash FROM texts WHERE TRUE ON CONFLICT DO NOTHING", ())
        )
        await erase_released(self._database)
        return removed

    async def _hand_files_over(self, run_ids: str, parameters: Sequence[str]) -> None:
        """Put the files of the runs that a query selects into their exchanges, which outlast them."""
        sql = f"SELECT run_id, messages FROM exchanges WHERE run_id IN ({run_ids}) AND messages LIKE ?"
        update = "UPDATE exchanges SET messages = ? WHERE run_id = ? AND messages = ?"
        for run_id, messages in await self._database.query(sql, (*parameters, f"%{REFERENCE_START}%")):
            await self._database.write((update, (await with_files(self._database, messages), run_id, messages)))

    async def _select(self, rest: str, *parameters: str | int) -> list[RunRecord]:
        rows = await self._database.query(f"{_SELECT} {rest}", parameters)
        return [
            RunRecord(
                run_id, agent, user, session, json.loads(version), datetime.datetime.fromisoformat(started),
                json.loads(given), status, owner, result and json.loads(result),
                status == "running" and await is_live(self._database, owner),
            )
            for run_id, agent, user, session, version, started, given, status, owner, result in rows
        ]  # fmt: skip
