"""The journal of one run."""

from collections.abc import Awaitable, Callable, Collection

from runner.core.journal import Entry
from runner.core.secrets import redact
from runner.store.database import Database, Statement

_PUT_STEP = """INSERT INTO steps (run_id, key, input_hash, output) VALUES (?, ?, ?, ?)
    ON CONFLICT (run_id, key) DO UPDATE SET input_hash = excluded.input_hash, output = excluded.output"""


async def _no_rows() -> list[Statement]:
    return []


class StoredJournal:
    """A run's journal in the store. Values in `secrets` are redacted in everything that it writes."""

    def __init__(self, database: Database, run_id: str, secrets: Collection[str]) -> None:
        self._database, self._id, self._secrets = database, run_id, secrets
        self.earlier: dict[str, Entry] = {}
        # Other rows that are waiting, which go into the same transaction as a step.
        self.rows_due: Callable[[], Awaitable[list[Statement]]] = _no_rows

    async def reopen(self) -> None:
        """Read what earlier attempts did, so that it is not done again."""
        rows = await self._database.query("SELECT key, input_hash, output FROM steps WHERE run_id = ?", (self._id,))
        self.earlier = {key: Entry(input_hash, output) for key, input_hash, output in rows}

    @property
    def has_used_a_tool(self) -> bool:
        return any(key.rpartition("/")[2].startswith("tool#") for key in self.earlier)

    def entry(self, key: str) -> Entry | None:
        return self.earlier.get(key)

    async def start(self, key: str, input_hash: str) -> bool:
        # An entry may be replaced only by a different call, and only once its own outcome is known.
        sql = f"{_PUT_STEP} WHERE steps.output IS NOT NULL AND steps.input_hash <> excluded.input_hash"
        step = (sql, (self._id, key, input_hash, None))
        return bool(await self._database.write(*await self.rows_due(), step, durable=True))

    async def finish(self, key: str, input_hash: str, output: str) -> None:
        step = (_PUT_STEP, (self._id, key, input_hash, redact(output, self._secrets)))
        await self._database.write(*await self.rows_due(), step)
