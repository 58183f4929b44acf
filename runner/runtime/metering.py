"""Paid calls outside any run, such as speech and the embeddings of `agentrun search`."""

import datetime
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from runner.core.events import ignore
from runner.core.principal import Principal
from runner.definitions.loader import Definition
from runner.engine.metering import charged_to
from runner.engine.run import Run
from runner.models.connect import Plan
from runner.runtime.run_log import ledger_for
from runner.safety.spend_caps import SpendCaps
from runner.store.journal import StoredJournal
from runner.store.location import open_store


@contextmanager
def metering(definition: Definition, plans: Iterable[Plan], principal: Principal) -> Iterator[Run]:
    """Puts the calls within it under the agent's caps, and in the ledger. `plans` may have prices that a cap needs."""
    store, user = open_store(definition.root, definition.env), principal.stored_user
    run = Run("", StoredJournal(store, "", ()), ignore, datetime.datetime.now(), user)
    run.ledger, run.may_see_spend = ledger_for(definition, store, user), principal.may_see_spend
    with charged_to(run := SpendCaps(definition, plans).bind(run)):
        yield run
