"""A renamed agent leaves no table behind."""

import asyncio

from runner.store.agent_rename import _COLUMNS, rename_agent
from runner.store.mails import Mail, Mails
from runner.store.sqlite import SqliteDatabase

NOT_RENAMED_BY_COLUMN = {
    ("trail", "agent"): "The audit trail keeps the name of the time.",
    ("conversation_sums", "agent"): "Triggers move the sums with the conversations.",
    ("trigger_folders", "agent"): "By the old name, the folder's watcher finds the files that were taken.",
    ("invites", "agents"): "A list, which `rename_agent` rewrites.",
    ("memory_keys", "agent_id"): "The `id` in the agent's file.",
}


def test_every_column_that_names_an_agent_follows_a_rename():
    store = SqliteDatabase(None)
    query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    columns = {tuple(row) for row in asyncio.run(store.query(query))}
    store.close()
    renamed = {(table, column) for table, column, _ in _COLUMNS}
    assert renamed <= columns
    assert {one for one in columns if "agent" in one[1]} - renamed == NOT_RENAMED_BY_COLUMN.keys()


def test_staff_can_still_reply_to_a_mail_that_came_before_a_rename(tmp_path):
    store, mail = SqliteDatabase(tmp_path), Mail("r", "thread", "ann", "vouched", "ann@example.com", "<1>", "Hi", [], 0)
    asyncio.run(Mails(store, "a.yaml email").add(mail))
    asyncio.run(rename_agent(store, "a.yaml", "b.yaml"))
    assert asyncio.run(Mails(store, "b.yaml email").last_in("thread")) == mail
