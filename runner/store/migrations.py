"""The store's format. Its version is the number of migrations applied; a released migration never changes."""

# Version 3, in four parts. First, what was spent and what is reserved.
_USAGE_COLUMNS = """day TEXT NOT NULL,
    agent TEXT NOT NULL,
    user_id TEXT NOT NULL,
    model TEXT NOT NULL,
    is_priced INTEGER NOT NULL,
    size INTEGER NOT NULL,
    calls BIGINT NOT NULL,
    prompt_tokens BIGINT NOT NULL,
    completion_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL,
    cache_write_tokens BIGINT NOT NULL,
    searches BIGINT NOT NULL,
    cost DOUBLE PRECISION NOT NULL,
    shard INTEGER NOT NULL"""
_LEDGER: tuple[str, ...] = (
    "CREATE TABLE old_usage AS SELECT * FROM usage",
    "CREATE TABLE old_spend AS SELECT agent, day, cost_usd FROM spend WHERE run_id = ''",
    "DROP TABLE usage",
    "DROP TABLE spend",
    f"CREATE TABLE usage ({_USAGE_COLUMNS}, PRIMARY KEY (day, agent, user_id, shard, model, is_priced, size))",
    # The scope is 'user', or 'agent' for the sum over its users, whose user_id is empty.
    f"""CREATE TABLE spend (scope TEXT NOT NULL, {_USAGE_COLUMNS},
        PRIMARY KEY (scope, day, agent, user_id, shard, model, is_priced, size))""",
    "INSERT INTO usage SELECT *, 0 FROM old_usage",
    "INSERT INTO spend SELECT 'user', * FROM usage WHERE day = (SELECT MAX(day) FROM usage)",
    """INSERT INTO spend SELECT 'agent', day, agent, '', model, is_priced, size, SUM(calls), SUM(prompt_tokens),
        SUM(completion_tokens), SUM(cache_read_tokens), SUM(cache_write_tokens), SUM(searches), SUM(cost), 0
        FROM usage GROUP BY day, agent, model, is_priced, size""",
    # What a daily cap had counted beyond that, as it did for a seat.
    """INSERT INTO spend SELECT 'agent', day, agent, '', '', 1, 0, 1, 0, 0, 0, 0, 0, more, 0 FROM (
        SELECT day, agent, cost_usd - (SELECT COALESCE(SUM(cost), 0) FROM usage u WHERE u.day = o.day
            AND u.agent = o.agent) AS more FROM old_spend o) AS counted WHERE more > 0.000000001""",
    "DROP TABLE old_usage",
    "DROP TABLE old_spend",
    """CREATE TABLE reservations (
        claim TEXT NOT NULL,
        agent TEXT NOT NULL,
        user_id TEXT NOT NULL,
        amount DOUBLE PRECISION NOT NULL,
        at DOUBLE PRECISION NOT NULL,
        run_id TEXT NOT NULL,
        call TEXT NOT NULL,
        PRIMARY KEY (claim, agent)
    )""",
    """CREATE TABLE spend_alerts (
        resets_on TEXT NOT NULL,
        agent TEXT NOT NULL,
        metric TEXT NOT NULL,
        user_id TEXT NOT NULL,
        cap DOUBLE PRECISION NOT NULL,
        percent INTEGER NOT NULL,
        spent DOUBLE PRECISION NOT NULL,
        at DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (resets_on, agent, metric, user_id, cap, percent)
    )""",
    "CREATE TABLE prices (model TEXT PRIMARY KEY, price TEXT NOT NULL)",
)

# Who decided each request for approval, and what came of it.
_DECISIONS: tuple[str, ...] = (
    "ALTER TABLE approvals ADD COLUMN rules TEXT",
    "ALTER TABLE approvals ADD COLUMN outcome TEXT",
    "ALTER TABLE approvals ADD COLUMN outcome_detail TEXT",
    "CREATE INDEX approvals_by_decision ON approvals (decided_at)",
    # While a write is under way: the request to put to a person if it never finishes.
    "ALTER TABLE steps ADD COLUMN if_interrupted TEXT",
    "CREATE INDEX steps_under_way ON steps (run_id) WHERE if_interrupted IS NOT NULL",
)

# How each turn of a conversation ended.
_TURNS: tuple[str, ...] = (
    "ALTER TABLE exchanges ADD COLUMN sent_at TEXT",
    # What the person typed and attached. NULL in older rows, where only `messages` says.
    "ALTER TABLE exchanges ADD COLUMN said TEXT",
    # The run's result, once the run has been pruned.
    "ALTER TABLE exchanges ADD COLUMN result TEXT",
    # Whether the model is shown it, and the writes that it is told of besides.
    "ALTER TABLE exchanges ADD COLUMN in_view INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE exchanges ADD COLUMN writes TEXT NOT NULL DEFAULT '[]'",
    "UPDATE exchanges SET sent_at = (SELECT started_at FROM runs WHERE id = run_id)",
    "CREATE INDEX exchanges_by_run ON exchanges (run_id)",
    # A turn that waited with nothing to show the model had no row. Its message is the second of its run's texts.
    f"""CREATE TABLE unplaced AS SELECT runs.id AS run_id, agent, runs.user_id, session, started_at, text
        FROM runs JOIN texts ON input LIKE '%"texts":["{"_" * 32}","' || hash || '"%'
        WHERE status = 'waiting' AND session IS NOT NULL AND input LIKE '%"channel":null,"path":%'
            AND NOT EXISTS (SELECT 1 FROM exchanges WHERE run_id = runs.id)""",
    """INSERT INTO conversations SELECT MIN(run_id), agent, user_id, NULL, session, MIN(started_at), MAX(started_at)
        FROM unplaced WHERE TRUE GROUP BY agent, user_id, session ON CONFLICT DO NOTHING""",
    """INSERT INTO exchanges (conversation_id, position, user_id, run_id, messages, sent_at)
        SELECT id, (SELECT COALESCE(MAX(position), 0) FROM exchanges WHERE conversation_id = id)
            + ROW_NUMBER() OVER (PARTITION BY id ORDER BY u.started_at), u.user_id, run_id, text, u.started_at
        FROM unplaced u JOIN conversations c ON (c.agent, c.user_id, name) = (u.agent, u.user_id, session)""",
    "DROP TABLE unplaced",
    "CREATE INDEX exchanges_in_view ON exchanges (conversation_id, position) WHERE in_view = 1",
    # The tool call, for a step that is a write.
    "ALTER TABLE steps ADD COLUMN tool_call TEXT",
    # Its conversation was deleted.
    "ALTER TABLE runs ADD COLUMN is_discarded INTEGER NOT NULL DEFAULT 0",
)

# The calls that `total` and `calls` in `askWhen` count.
_CALL_TOTALS = (
    """CREATE TABLE call_totals (
        day TEXT NOT NULL,
        user_id TEXT NOT NULL,
        tool TEXT NOT NULL,
        agent TEXT NOT NULL,
        file TEXT NOT NULL,
        name TEXT NOT NULL,
        total DOUBLE PRECISION NOT NULL,
        negatives DOUBLE PRECISION NOT NULL,
        unknown BIGINT NOT NULL,
        PRIMARY KEY (day, user_id, tool, agent, file, name)
    )""",
    "CREATE TABLE counted_calls (id TEXT PRIMARY KEY, day TEXT NOT NULL)",
    "CREATE INDEX counted_calls_by_day ON counted_calls (day)",
)

# Version 4, in two parts. First, what staff see and do in conversations.
_REVIEW: tuple[str, ...] = (
    # agent, waiting or staff: who has it. `handed_over_at` stays once it is handed back.
    "ALTER TABLE conversations ADD COLUMN state TEXT NOT NULL DEFAULT 'agent'",
    "ALTER TABLE conversations ADD COLUMN state_since TEXT",
    "ALTER TABLE conversations ADD COLUMN handed_over_at TEXT",
    "ALTER TABLE conversations ADD COLUMN reason TEXT",
    # When the customer is to be told that nobody came, and asked for an address.
    "ALTER TABLE conversations ADD COLUMN wait_ends DOUBLE PRECISION",
    "ALTER TABLE conversations ADD COLUMN asks_address INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE conversations ADD COLUMN address TEXT",
    # The user whom the reason and the address are of, and what a site vouches for.
    "ALTER TABLE conversations ADD COLUMN customer TEXT",
    "ALTER TABLE conversations ADD COLUMN customer_name TEXT",
    "ALTER TABLE conversations ADD COLUMN customer_email TEXT",
    # It grows with each change, for those who wait for one.
    "ALTER TABLE conversations ADD COLUMN revision INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX conversations_by_wait ON conversations (wait_ends) WHERE wait_ends IS NOT NULL",
    # Only a turn has a run. `author` is a member of staff.
    "ALTER TABLE exchanges ADD COLUMN kind TEXT NOT NULL DEFAULT 'turn'",
    "ALTER TABLE exchanges ADD COLUMN author TEXT",
    "ALTER TABLE exchanges ADD COLUMN rating TEXT",
    # It was said while the agent's file had `conversations.review`. For a conversation, some of it was.
    "ALTER TABLE exchanges ADD COLUMN is_reviewed INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE conversations ADD COLUMN has_reviewed INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE exchanges ADD COLUMN cost DOUBLE PRECISION NOT NULL DEFAULT 0",
    "ALTER TABLE conversations ADD COLUMN cost DOUBLE PRECISION NOT NULL DEFAULT 0",
    "ALTER TABLE conversations ADD COLUMN is_cost_partial INTEGER NOT NULL DEFAULT 0",
    # The documents had nothing on it.
    "ALTER TABLE exchanges ADD COLUMN is_unanswered INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE exchanges ADD COLUMN corrected_at TEXT",
    # The message and its answer in one letter case, for searching.
    "ALTER TABLE exchanges ADD COLUMN words TEXT",
    """CREATE INDEX conversations_listed ON conversations (used_at, id)
        WHERE (channel = 'website' OR handed_over_at IS NOT NULL OR has_reviewed = 1)""",
    "CREATE INDEX conversations_with_staff ON conversations (state_since, id) WHERE state <> 'agent'",
    "CREATE INDEX exchanges_disliked ON exchanges (sent_at, run_id) WHERE rating = 'down'",
    "CREATE INDEX exchanges_unanswered ON exchanges (sent_at) WHERE is_unanswered = 1",
)

# Links that are limited to some agents, and conversations that are kept for a time.
_UPKEEP: tuple[str, ...] = (
    # A JSON list of names. NULL is all of them.
    "ALTER TABLE invites ADD COLUMN agents TEXT",
    "CREATE INDEX conversations_by_use ON conversations (agent, used_at)",
    "CREATE INDEX runs_by_agent ON runs (agent, started_at)",
    "CREATE INDEX batch_rows_by_run ON batch_rows (run_id)",
    "CREATE INDEX exchanges_by_user ON exchanges (user_id)",
    # Texts of erased runs, until it is known whether another run shares them.
    "CREATE TABLE released_texts (hash TEXT PRIMARY KEY)",
    # It has a row while the store's files may hold copies of erased rows.
    "CREATE TABLE unscrubbed (since DOUBLE PRECISION NOT NULL)",
)

# Version 5, in parts. First, the files that runs hand back.
_FILES = (
    """CREATE TABLE files (
        run_id TEXT NOT NULL,
        id TEXT NOT NULL,
        step TEXT NOT NULL,
        at DOUBLE PRECISION NOT NULL,
        path TEXT NOT NULL,
        name TEXT NOT NULL,
        media_type TEXT NOT NULL,
        data BLOB NOT NULL,
        PRIMARY KEY (run_id, id)
    )""",
)

# What an e-mail channel has read and sent.
_EMAIL = (
    # `refs` is a JSON list of Message-IDs. `is_turn`: it followed a mail of ours to its sender.
    """CREATE TABLE mails (
        run_id TEXT PRIMARY KEY,
        channel TEXT NOT NULL,
        thread TEXT NOT NULL,
        user_id TEXT NOT NULL,
        trust TEXT NOT NULL,
        address TEXT NOT NULL,
        message_id TEXT NOT NULL,
        subject TEXT NOT NULL,
        refs TEXT NOT NULL,
        at DOUBLE PRECISION NOT NULL,
        is_turn INTEGER NOT NULL,
        answered_at DOUBLE PRECISION,
        tries INTEGER NOT NULL DEFAULT 0
    )""",
    "CREATE INDEX mails_by_user ON mails (user_id, at)",
    "CREATE INDEX mails_by_thread ON mails (thread, at)",
    # Only hashes, which outlive a mail's erasure, so that it is still not answered again.
    "CREATE TABLE mail_marks (id TEXT PRIMARY KEY, mark TEXT NOT NULL)",
    "CREATE TABLE mailboxes (name TEXT PRIMARY KEY, since DOUBLE PRECISION NOT NULL)",
)

# The events that start runs.
_TRIGGERS = (
    # A row goes when its run has ended or waits.
    """CREATE TABLE trigger_events (
        run_id TEXT PRIMARY KEY,
        agent TEXT NOT NULL,
        trigger_name TEXT NOT NULL,
        due_at DOUBLE PRECISION NOT NULL,
        content TEXT NOT NULL
    )""",
    "CREATE INDEX trigger_events_by_time ON trigger_events (due_at)",
    # In both, the key is a hash: of a delivery's id, or of a file's name.
    "CREATE TABLE trigger_keys (key TEXT PRIMARY KEY, run_id TEXT NOT NULL, expires_at DOUBLE PRECISION NOT NULL)",
    "CREATE TABLE trigger_files (key TEXT PRIMARY KEY, digest TEXT NOT NULL, run_id TEXT NOT NULL)",
)

# The messages of chat channels that have been acknowledged and not yet answered.
_INBOX = (
    """CREATE TABLE inbox (
        run_id TEXT PRIMARY KEY,
        channel TEXT NOT NULL,
        event TEXT NOT NULL,
        user_id TEXT NOT NULL,
        owner TEXT NOT NULL,
        tries INTEGER NOT NULL,
        due_at DOUBLE PRECISION NOT NULL,
        content TEXT NOT NULL,
        UNIQUE (channel, event)
    )""",
)

# Indexes for the lists of runs and conversations.
_LISTS: tuple[str, ...] = (
    "CREATE INDEX runs_by_status ON runs (status, agent, user_id)",
    # A query must repeat these conditions word for word, or SQLite does not use the index.
    """CREATE INDEX runs_unattended ON runs (agent, started_at) WHERE input LIKE '%"origin"%'""",
    """CREATE INDEX runs_needing_attention ON runs (started_at)
        WHERE status NOT IN ('completed', 'running', 'aborted') AND input LIKE '%"origin"%'""",
    "CREATE INDEX conversations_by_user ON conversations (agent, user_id, COALESCE(used_at, ''))",
)

# Requests that wait at a provider's batch service.
_ECONOMY = (
    "CREATE TABLE economy_jobs (id TEXT PRIMARY KEY, batch TEXT NOT NULL, job TEXT NOT NULL)",
    """CREATE TABLE economy_requests (
        batch TEXT NOT NULL,
        id TEXT NOT NULL,
        row_key TEXT NOT NULL,
        user_id TEXT NOT NULL,
        job TEXT NOT NULL,
        amount DOUBLE PRECISION NOT NULL,
        call TEXT NOT NULL,
        reply TEXT,
        PRIMARY KEY (batch, id)
    )""",
    "CREATE INDEX economy_requests_by_row ON economy_requests (row_key)",
)

# What lets many workers write at once.
_SCALE: tuple[str, ...] = (
    "ALTER TABLE trail_tip ADD COLUMN chain INTEGER NOT NULL DEFAULT 0",
    "CREATE UNIQUE INDEX trail_tip_by_chain ON trail_tip (chain)",
    """CREATE TABLE batch_spend (
        batch TEXT NOT NULL,
        shard INTEGER NOT NULL,
        spent DOUBLE PRECISION NOT NULL,
        dearest DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (batch, shard)
    )""",
    # The columns of `batches` with these names are no longer read.
    "INSERT INTO batch_spend SELECT id, 0, spent, dearest FROM batches",
)

# Version 6: the figures of the Conversations screen. Triggers keep them, so that no way to change or erase a
# conversation can leave them wrong.
_SUMMED = "used_at, agent, channel, handed_over_at, has_reviewed, ends_answered, cost, is_cost_partial"
_SUM_KEY, _SUMS = "day, agent, is_open", ("conversations", "settled", "cost", "partly_priced")


def _parts(sign: int, rows: str) -> str:
    """What each of these conversations adds. Costs are whole numbers of 1e-10 dollars, so that they cancel exactly."""
    return f"""SELECT substr(used_at, 1, 10) AS day, agent,
        CASE WHEN channel = 'website' OR handed_over_at IS NOT NULL THEN 1 ELSE 0 END AS is_open,
        {sign} AS conversations, CASE WHEN handed_over_at IS NULL THEN {sign} * ends_answered ELSE 0 END AS settled,
        {sign} * ROUND(cost * 1e10) AS cost, {sign} * is_cost_partial AS partly_priced FROM {rows} AS one
        WHERE used_at IS NOT NULL AND (channel = 'website' OR handed_over_at IS NOT NULL OR has_reviewed = 1)"""


def _summed(*parts: str) -> str:
    sums = ", ".join(f"SUM({name}) AS {name}" for name in _SUMS)
    return f"SELECT {_SUM_KEY}, {sums} FROM ({' UNION ALL '.join(parts)}) AS parts GROUP BY {_SUM_KEY}"


def _sqlite_trigger(event: str, signs: dict[str, int]) -> str:
    added, body = ", ".join(f"{name} = {name} + excluded.{name}" for name in _SUMS), ""
    for row, sign in signs.items():
        columns = ", ".join(f"{row}.{name} AS {name}" for name in _SUMMED.split(", "))
        parts = _parts(sign, f"(SELECT {columns})")
        body += f"INSERT INTO conversation_sums {parts} ON CONFLICT ({_SUM_KEY}) DO UPDATE SET {added}; "
    which = f" OF {_SUMMED}" * (event == "UPDATE")
    return f"CREATE TRIGGER sum_on_{event.lower()} AFTER {event}{which} ON conversations BEGIN {body}END"


def _postgres_trigger(event: str, signs: dict[str, int]) -> tuple[str, str]:
    """It adds to any row of the key that no other transaction holds, or else to a new one, so it never waits."""
    name, table = f"sum_on_{event.lower()}", "agentrun.conversation_sums"
    key = "change.day, change.agent, change.is_open"
    changes = _summed(*(_parts(sign, f"{row}_rows") for row, sign in signs.items()))
    function = f"""CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ DECLARE change record; BEGIN
        FOR change IN {changes} HAVING {" OR ".join(f"SUM({one}) <> 0" for one in _SUMS)} LOOP
            UPDATE {table} SET {", ".join(f"{one} = {one} + change.{one}" for one in _SUMS)} WHERE id = (
                SELECT id FROM {table} WHERE ({_SUM_KEY}) = ({key}) LIMIT 1 FOR UPDATE SKIP LOCKED);
            IF NOT FOUND THEN INSERT INTO {table} VALUES ({key}, change.{", change.".join(_SUMS)}); END IF;
        END LOOP; RETURN NULL; END $$"""
    tables = " ".join(f"{row} TABLE AS {row}_rows" for row in signs)
    # Once a statement: a trigger on each row would take quadratic time over a restore.
    return (
        function,
        f"CREATE TRIGGER {name} AFTER {event} ON conversations REFERENCING {tables} EXECUTE FUNCTION {name}()",
    )


_SIGNS = {"INSERT": {"new": 1}, "UPDATE": {"old": -1, "new": 1}, "DELETE": {"old": -1}}
_SUMS_BY_DAY = f"CREATE UNIQUE INDEX conversation_sums_by_day ON conversation_sums ({_SUM_KEY})"
_FIGURES: tuple[str, ...] = (
    # Its last turn was completed.
    "ALTER TABLE conversations ADD COLUMN ends_answered INTEGER NOT NULL DEFAULT 1",
    """UPDATE conversations SET ends_answered = 0 WHERE NOT (SELECT COALESCE(
        (SELECT status = 'completed' FROM runs WHERE runs.id = run_id), result LIKE '{"status":"completed"%', TRUE)
        FROM exchanges WHERE conversation_id = conversations.id ORDER BY position DESC LIMIT 1)""",
    # By the day of their last use. `is_open`: staff see them even without `conversations.review`.
    """CREATE TABLE conversation_sums (
        day TEXT NOT NULL,
        agent TEXT NOT NULL,
        is_open INTEGER NOT NULL,
        conversations INTEGER NOT NULL,
        settled INTEGER NOT NULL,
        cost DOUBLE PRECISION NOT NULL,
        partly_priced INTEGER NOT NULL
    )""",
    f"INSERT INTO conversation_sums {_summed(_parts(1, 'conversations'))}",
    _SUMS_BY_DAY,
    *(_sqlite_trigger(*one) for one in _SIGNS.items()),
)

# Version 7. The folder that each trigger has watched, by which one that has been renamed is known again.
_WATCHED_FOLDERS = (
    """CREATE TABLE trigger_folders (
        agent TEXT NOT NULL,
        trigger_name TEXT NOT NULL,
        folder TEXT NOT NULL,
        PRIMARY KEY (agent, trigger_name)
    )""",
)

# What PostgreSQL runs in place of a statement that suits only SQLite.
IN_POSTGRES: dict[str, tuple[str, ...]] = {
    _SUMS_BY_DAY: (
        "ALTER TABLE conversation_sums ADD COLUMN id INTEGER PRIMARY KEY AUTOINCREMENT",
        _SUMS_BY_DAY.replace("UNIQUE ", ""),
    ),
    **{_sqlite_trigger(*one): _postgres_trigger(*one) for one in _SIGNS.items()},
}

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE runs (
            id TEXT PRIMARY KEY,
            agent TEXT NOT NULL,
            user_id TEXT NOT NULL,
            session TEXT,
            definition TEXT NOT NULL,
            status TEXT NOT NULL,
            owner TEXT NOT NULL,
            started_at TEXT NOT NULL,
            finished_at TEXT,
            input TEXT NOT NULL,
            result TEXT
        )""",
        "CREATE INDEX runs_by_start ON runs (started_at)",
        "CREATE INDEX runs_by_user ON runs (user_id, started_at)",
        "CREATE TABLE texts (hash TEXT PRIMARY KEY, user_id TEXT NOT NULL, text TEXT NOT NULL)",
        """CREATE TABLE approvals (
            id TEXT PRIMARY KEY,
            run_id TEXT NOT NULL,
            request TEXT NOT NULL,
            asked_at DOUBLE PRECISION NOT NULL,
            expires_at DOUBLE PRECISION,
            decision TEXT,
            decided_at DOUBLE PRECISION
        )""",
        "CREATE INDEX approvals_by_run ON approvals (run_id)",
        "CREATE INDEX approvals_undecided ON approvals (asked_at) WHERE decision IS NULL",
        """CREATE TABLE spend (
            agent TEXT NOT NULL,
            day TEXT NOT NULL,
            run_id TEXT NOT NULL,
            path TEXT NOT NULL,
            cost_usd DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (agent, day, run_id, path)
        )""",
        """CREATE TABLE steps (
            run_id TEXT NOT NULL,
            key TEXT NOT NULL,
            input_hash TEXT NOT NULL,
            output TEXT,
            PRIMARY KEY (run_id, key)
        )""",
        """CREATE TABLE stories (
            run_id TEXT NOT NULL,
            id TEXT NOT NULL,
            position INTEGER NOT NULL,
            step TEXT NOT NULL,
            PRIMARY KEY (run_id, id)
        )""",
        """CREATE TABLE usage (
            day TEXT NOT NULL,
            agent TEXT NOT NULL,
            user_id TEXT NOT NULL,
            model TEXT NOT NULL,
            is_priced INTEGER NOT NULL,
            size INTEGER NOT NULL,
            calls BIGINT NOT NULL,
            prompt_tokens BIGINT NOT NULL,
            completion_tokens BIGINT NOT NULL,
            cache_read_tokens BIGINT NOT NULL,
            cache_write_tokens BIGINT NOT NULL,
            searches BIGINT NOT NULL,
            cost DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (day, agent, user_id, model, is_priced, size)
        )""",
        """CREATE TABLE trail (
            position BIGINT PRIMARY KEY,
            run_id TEXT NOT NULL,
            sequence INTEGER NOT NULL,
            kind TEXT NOT NULL,
            at BIGINT NOT NULL,
            agent TEXT NOT NULL,
            definition TEXT NOT NULL,
            payload_hash TEXT NOT NULL,
            previous_hash TEXT NOT NULL,
            chain_hash TEXT NOT NULL,
            salt TEXT,
            payload TEXT,
            user_id TEXT
        )""",
        "CREATE INDEX trail_by_run ON trail (run_id)",
        "CREATE TABLE trail_tip (position BIGINT NOT NULL, chain_hash TEXT NOT NULL)",
        "INSERT INTO trail_tip (position, chain_hash) VALUES (0, '')",
        """CREATE TABLE invites (
            name TEXT PRIMARY KEY,
            token_hash TEXT NOT NULL UNIQUE,
            rights TEXT NOT NULL,
            made_at DOUBLE PRECISION NOT NULL
        )""",
        "CREATE TABLE heard (event TEXT PRIMARY KEY, at DOUBLE PRECISION NOT NULL)",
        "CREATE INDEX heard_by_time ON heard (at)",
        "CREATE TABLE owed (run_id TEXT PRIMARY KEY, channel TEXT NOT NULL, place TEXT NOT NULL, asked TEXT NOT NULL)",
        "CREATE TABLE leases (name TEXT PRIMARY KEY, claim TEXT NOT NULL)",
        """CREATE TABLE batches (
            id TEXT PRIMARY KEY,
            round TEXT NOT NULL,
            settings TEXT NOT NULL,
            spent DOUBLE PRECISION NOT NULL,
            dearest DOUBLE PRECISION NOT NULL,
            used_at DOUBLE PRECISION NOT NULL
        )""",
        """CREATE TABLE batch_rows (
            batch TEXT NOT NULL,
            key TEXT NOT NULL,
            number INTEGER NOT NULL,
            user_id TEXT NOT NULL,
            input TEXT NOT NULL,
            state TEXT NOT NULL,
            run_id TEXT NOT NULL,
            outcome TEXT,
            PRIMARY KEY (batch, key)
        )""",
        "CREATE INDEX batch_rows_in_order ON batch_rows (batch, number, state)",
        "CREATE INDEX batch_rows_running ON batch_rows (batch) WHERE state = 'running'",
        """CREATE TABLE exchanges (
            agent TEXT NOT NULL,
            user_id TEXT NOT NULL,
            session TEXT NOT NULL,
            position INTEGER NOT NULL,
            run_id TEXT NOT NULL,
            messages TEXT NOT NULL,
            PRIMARY KEY (agent, user_id, session, position)
        )""",
        "CREATE INDEX exchanges_by_session ON exchanges (agent, session)",
        # Each index also has a full-text table, made with its first documents, so that its word counts are its own.
        "CREATE TABLE indexes (name TEXT PRIMARY KEY, revision TEXT NOT NULL)",
        """CREATE TABLE documents (
            index_name TEXT NOT NULL,
            source TEXT NOT NULL,
            version TEXT NOT NULL,
            PRIMARY KEY (index_name, source)
        )""",
        """CREATE TABLE passages (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            index_name TEXT NOT NULL,
            source TEXT NOT NULL,
            location TEXT NOT NULL,
            text TEXT NOT NULL,
            hash TEXT NOT NULL
        )""",
        "CREATE INDEX passages_by_source ON passages (index_name, source)",
        "CREATE INDEX passages_by_hash ON passages (hash)",
        """CREATE TABLE vectors (
            hash TEXT NOT NULL,
            embedder TEXT NOT NULL,
            vector BLOB NOT NULL,
            PRIMARY KEY (hash, embedder)
        )""",
        # An agent's id and its file both lead to its memories, so that either may change.
        "CREATE TABLE memory_keys (key TEXT PRIMARY KEY, shelf TEXT NOT NULL, agent_id TEXT NOT NULL)",
        """CREATE TABLE minds (
            id TEXT PRIMARY KEY,
            shelf TEXT NOT NULL,
            user_id TEXT NOT NULL,
            epoch TEXT NOT NULL,
            newest INTEGER NOT NULL,
            consolidated_at DOUBLE PRECISION NOT NULL,
            subjects TEXT NOT NULL,
            UNIQUE (shelf, user_id)
        )""",
        """CREATE TABLE memories (
            mind TEXT NOT NULL,
            number INTEGER NOT NULL,
            origin TEXT NOT NULL,
            at DOUBLE PRECISION NOT NULL,
            type TEXT NOT NULL,
            status TEXT NOT NULL,
            has_facts INTEGER NOT NULL,
            tended_at DOUBLE PRECISION NOT NULL,
            trace TEXT NOT NULL,
            PRIMARY KEY (mind, number),
            UNIQUE (mind, origin)
        )""",
        "CREATE INDEX memories_by_time ON memories (mind, at)",
        "CREATE INDEX memories_by_type ON memories (mind, type, status, at)",
        "CREATE INDEX memories_by_tending ON memories (mind, tended_at, number)",
        "CREATE INDEX memories_with_facts ON memories (mind, at) WHERE has_facts = 1",
        """CREATE TABLE cues (
            mind TEXT NOT NULL,
            number INTEGER NOT NULL,
            at DOUBLE PRECISION NOT NULL,
            words BLOB NOT NULL,
            embedder TEXT NOT NULL,
            vector BLOB NOT NULL,
            PRIMARY KEY (mind, number)
        )""",
        "CREATE INDEX cues_by_embedder ON cues (mind, embedder)",
    ),
    (
        # It belongs to a user or, as a thread that several people share, to a channel. The other column is NULL.
        """CREATE TABLE conversations (
            id TEXT PRIMARY KEY,
            agent TEXT NOT NULL,
            user_id TEXT,
            channel TEXT,
            name TEXT NOT NULL,
            started_at TEXT,
            used_at TEXT,
            UNIQUE (agent, user_id, name),
            UNIQUE (agent, channel, name)
        )""",
        # A thread was filed under AGENT@CHANNEL, with senders named CHANNEL:ID. A file's name may have an @ too.
        """CREATE TABLE old_exchanges AS
            WITH channels (kind) AS (VALUES ('slack'), ('telegram'), ('discord'), ('webhook')), parsed AS (
                SELECT substr(agent, 1, length(agent) - COALESCE(length(kind) + 1, 0)) AS agent, kind AS channel,
                    CASE WHEN kind IS NULL THEN user_id END AS owner, user_id, session, position, run_id, messages
                FROM exchanges LEFT JOIN channels ON substr(agent, length(agent) - length(kind)) = '@' || kind
                    AND substr(user_id, 1, length(kind) + 1) = kind || ':'
            ) SELECT 'c' || DENSE_RANK() OVER (ORDER BY agent, channel, owner, session) AS id, * FROM parsed""",
        # The times stay NULL where every run has been pruned.
        """INSERT INTO conversations
            SELECT e.id, e.agent, e.owner, e.channel, e.session, MIN(started_at), MAX(started_at)
            FROM old_exchanges e LEFT JOIN runs ON runs.id = run_id GROUP BY 1, 2, 3, 4, 5""",
        "DROP TABLE exchanges",
        """CREATE TABLE exchanges (
            conversation_id TEXT NOT NULL,
            position INTEGER NOT NULL,
            user_id TEXT NOT NULL,
            run_id TEXT NOT NULL,
            messages TEXT NOT NULL,
            PRIMARY KEY (conversation_id, position, user_id)
        )""",
        "INSERT INTO exchanges SELECT id, position, user_id, run_id, messages FROM old_exchanges",
        "DROP TABLE old_exchanges",
    ),
    (*_LEDGER, *_DECISIONS, *_TURNS, *_CALL_TOTALS),
    (*_REVIEW, *_UPKEEP),
    (*_FILES, *_EMAIL, *_TRIGGERS, *_INBOX, *_LISTS, *_ECONOMY, *_SCALE),
    _FIGURES,
    _WATCHED_FOLDERS,
)
