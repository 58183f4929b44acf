"""The `sql` kind, on SQLite, PostgreSQL and MariaDB."""

import json
import random
import signal
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

import pytest

from tests.support.mariadb import MariaDb
from tests.support.provider import calls, says
from tests.support.serving import Server, eventually
from tests.tools.support import complaint, offered

SHOP = (
    "create table orders (id int primary key, region varchar(20), email varchar(40), total decimal(10, 2), day date)",
    "insert into orders values (1, 'North', 'ann@x.example', 10.10, '2026-05-01'), "
    "(2, 'North', 'bo@x.example', 20.20, '2026-05-20'), (3, 'South', 'ann@x.example', 5, '2026-06-02')",
    "create table staff (name varchar(20), pay integer)",
    "insert into staff values ('Zed', 987654)",
    "create view team as select name from staff",
    "create table notes (id integer primary key, body varchar(200))",
)
SLOW = "select count(*) as slow from " + ", ".join(f"orders t{number}" for number in range(25))
TEXT = {"type": "string"}


class Database(NamedTuple):
    kind: str
    address: str
    execute: Callable

    def is_running_slow(self):
        listing = {"postgres": "select query from pg_stat_activity", "mysql": "show full processlist"}
        return self.kind in listing and "as slow" in str(self.execute(listing[self.kind]))


def filled(database):
    for statement in SHOP:
        database.execute(statement)
    return database


def sqlite_at(path):
    def execute(sql):
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            return connection.execute(sql).fetchall()

    return filled(Database("sqlite", str(path), execute))


@pytest.fixture(scope="module")
def sqlite(tmp_path_factory):
    return sqlite_at(tmp_path_factory.mktemp("sql") / "shop #1.db")


@pytest.fixture(scope="module")
def pg(postgres):
    import psycopg

    def execute(sql):
        with psycopg.connect(url, autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.description and cursor.fetchall()

    url = postgres.new_database()
    yield filled(Database("postgres", url, execute))
    postgres.drop_database(url)


@pytest.fixture(scope="module")
def mysql():
    with closing(MariaDb()) as server:
        yield filled(Database("mysql", server.url, server.execute))


@pytest.fixture(params=["sqlite", "pg", "mysql"])
def database(request):
    return request.getfixturevalue(request.param)


def agent(project, address, query=None, tables=None, inside=None, **beside):
    sql = {"database": address} | ({"query": query} if query else {"tables": tables}) | (inside or {})
    return project.agent(f"tools:\n  t: {json.dumps({'description': 'Ask.', 'sql': sql} | beside)}")


def results(project, path, *arguments, options=()):
    """What the model is told of each call."""
    project.provider.will(calls(*(("t", args) for args in arguments)), says("Done."))
    outcome = project.run(path, "Go", "--json", *options)
    assert outcome.code == 0, outcome.out + outcome.err
    return [call.get("result", call.get("error")) for call in outcome.json["toolCalls"]]


def asked(project, path, queries):
    return dict(zip(queries, results(project, path, *({"query": query} for query in queries)), strict=True))


def test_values_are_bound_and_never_become_sql(project, database):
    query = """select :text as said, '12:30 :a 5%' as fixed, count(*) as n -- it's :b
        from orders /* :c */ where region like 'N%' or region = :text;"""
    draw = random.Random(21)
    pieces = ["'", '"', "\\", "%s", "%", ":text", "$1", "?", ";", "--", "/*", " or 1=1 ", "é😀", "\n"]
    texts = ["".join(draw.choices(pieces, k=6)) for _ in range(8)]
    path = agent(project, database.address, query, parameters={"text": TEXT})
    found = results(project, path, *({"text": text} for text in texts))
    assert found == [[{"said": text, "fixed": "12:30 :a 5%", "n": 2}] for text in texts]


def test_lists_and_optional_parameters(project, database):
    query = """select sum(total) as total from orders
        where (:region is null or region = :region) and id in (:ids) and id not in :skip"""
    numbers = {"type": "array", "items": {"type": "integer"}}
    properties = {"region": TEXT, "ids": numbers, "skip": numbers | {"default": []}}
    path = agent(project, database.address, query, parameters={"type": "object", "properties": properties})
    arguments = {"ids": [1, 2]}, {"ids": [1, 2, 3], "region": "South"}, {"ids": []}, {"ids": [1, 2], "skip": [2]}
    assert [one[0]["total"] for one in results(project, path, *arguments)] == [30.3, 5, None, 10.1]


def test_casts_and_a_grouped_parameter_in_postgres(project, pg):
    query = """select date_trunc(:unit, day)::date as d, concat(:unit, $$:x$$) as c, (array[7, 8])[1:1] as a from orders
        where day >= :since::date group by date_trunc(:unit, day) order by 1"""
    path = agent(project, pg.address, query, parameters={"unit": TEXT, "since": TEXT})
    found = results(project, path, {"unit": "month", "since": "2026-06-01"})
    assert found == [[{"d": "2026-06-01", "c": "month:x", "a": [7]}]]


def test_each_type_comes_out_right(project, pg):
    query = """select 12345678901234567890.12 as a, 'NaN'::float8 as a, null as b, '\\x00ff'::bytea as c,
        'infinity'::date as d, interval '1 month' as e, '{"k": [1]}'::jsonb as f, true as g"""
    row = {"a": "12345678901234567890.12", "a (2)": "NaN", "b": None, "c": "0x00ff", "d": "infinity", "e": "1 mon"}
    assert results(project, agent(project, pg.address, query), {}) == [[row | {"f": {"k": [1]}, "g": True}]]


@pytest.mark.parametrize(
    ("name", "fixed"), [("email", {"fixed": {"email": "{{ user_email }}"}}), ("user_email", {})], ids=["fixed", "named"]
)
def test_a_query_is_kept_to_the_person_who_asks(project, sqlite, name, fixed):
    path = agent(project, sqlite.address, f"select id from orders where email = :{name}", **fixed)
    assert results(project, path, {}, options=("--var", "user_email=bo@x.example")) == [[{"id": 2}]]
    assert not offered(project)["t"]["parameters"].get("properties")
    assert "Not run" in results(project, path, {})[0]


def test_a_fixed_code_keeps_its_zeros(project, sqlite):
    sql = {"database": sqlite.address, "query": "select :code as code, :most as most"}
    path = project.agent(f"tools:\n  t: {{description: Ask., fixed: {{code: 007, most: 2.5}}, sql: {json.dumps(sql)}}}")
    assert results(project, path, {}) == [[{"code": "007", "most": 2.5}]]


ORDINARY = {
    "SELECT SUM(total) AS x FROM orders WHERE region = 'North';": 30.3,
    "select count(*) as x from team -- all; of them": 1,
    "select max(r) as x from (select rank() over (partition by region order by total) as r from orders) q": 2,
    "with recursive n(i) as (select 1 union all select i + 1 from n where i < 4) select sum(n.i) as x from n": 10,
    "with staff as (select * from orders), b as (select * from staff s) select count(*) as x from b, staff": 9,
    "with orders as (select 1 as id) select count(*) as x from orders": 1,
    "select count(distinct a.region) as x from orders a left join orders b using (id) where a.id in (1, 3)": 2,
    "select coalesce(round(avg(case when id > 1 then total end), 1), 0) as x from orders": 12.6,
    "select 'it''s; drop table é' as x union select 'z' from team order by 1 limit 1": "it's; drop table é",
    "select cast(total as decimal(10, 2)) as x from orders where exists (select 1 from team) and id = 3": 5,
}
ORDINARY_IN = {
    "sqlite": {
        "select strftime('%Y-%m', \"day\") as x from main.ORDERS where id = 3": "2026-06",
        "select sum(value) as x from json_each('[1, 2]')": 3,
    },
    "postgres": {
        "select to_char(date_trunc('month', o.day), 'YYYY-MM') as x from public.\"orders\" o where id = 3": "2026-06",
        "select count(*) filter (where extract(month from day) = 5) as x from ORDERS": 2,
        "select percentile_cont(0.5) within group (order by total) as x from orders": 10.1,
        "select count(*) as x from generate_series(date '2026-01-01', '2026-03-01', interval '1 month') g(d)": 3,
        "select count(*) as x from orders o, lateral (select t.name from team t) l, (values (1), (2)) v(n)": 6,
        "select distinct on (region) string_agg(email, E'\\'') over () ~ 'ann' as x from orders limit 1": True,
        "select ('{\"a\": 1}'::jsonb ->> 'a')::numeric(4, 1) + count(*) as x from unnest(array[1, 2]) u": 3,
    },
    "mysql": {
        "select date_format(date_add(day, interval 1 month), '%Y-%m') as x from shop.`orders` where id = 3": "2026-07",
        "select group_concat(distinct region order by region separator '\\'') as x from orders # all": "North'South",
        "select timestampdiff(day, min(day), max(day)) as x from orders": 32,
        "select if(1, time('09:30'), 0) as x from dual": "09:30:00",
    },
}
REFUSED = (
    "select * from staff",
    "select (select max(pay) from staff) from orders",
    "select 1 from orders where exists (select 1 from staff)",
    "select id from orders union select pay from staff",
    "select count(*) from orders join (staff) on 1 = 1",
    "select * from staff orders",
    "with team as (select * from staff) select * from team",
    "with a as (select * from staff), staff as (select 1) select * from a, staff, nowhere",
    "select * from (with staff as (select 1) select * from staff) q, staff",
    "select * from information_schema.tables",
    "select 1; select * from staff",
    "delete from orders",
    "with gone as (delete from orders returning *) select * from gone",
    "select * into copied from orders",
    "",
)
REFUSED_IN = {
    "sqlite": (
        "select * from sqlite_master",
        "select count(*) from sqlite_schema",
        "select * from pragma_table_info('staff')",
        "select 1 where 1 in staff",
        "select load_extension('x')",
        "pragma query_only = off",
        "attach 'other.db' as other",
    ),
    "postgres": (
        "with staff as (select * from staff) select * from staff",
        'with "Staff" as (select 1) select * from Staff',
        "with staff as (select 1) select * from public.staff",
        'select * from "Orders"',
        "select * from pg_class",
        "select * from (table staff) q",
        "select * from only staff",
        "select array(select pay from staff)",
        "select 1 from orders order by (select pay from staff) limit (select 1 from staff)",
        "select query_to_xml('select * from staff', true, true, '')",
        "select * from pg_catalog.\"pg_ls_dir\"('.')",
        "select ('PG_VERSION'::text).pg_read_file",
        "select t.pg_read_file from lower('PG_VERSION') t",
        "select set_config('transaction_read_only', 'off', true)",
        "select (null::staff).*",
        "select 'staff'::regclass",
        "select E'a'\n'\\', ' , pay from staff --'",
        'select * from U&"st\\0061ff"',
        "select 1 /* /* */ */ from staff",
        "select 1 --\r from staff",
        "select * from orders for update",
    ),
    "mysql": (
        "select 1 /*! , (select pay from staff) */",
        "select 1 /*M!100000 , (select pay from staff) */",
        "select 1 --1, (select pay from staff)",
        "select 1e0from staff",
        "select '\\'', pay from staff -- '",
        "select load_file('ibdata1')",
        "select @@datadir",
        "select get_lock('a', 1)",
        "select * from orders lock in share mode",
        "select * from orders into outfile 'out.txt'",
    ),
}


def test_the_model_is_shown_its_tables_and_ordinary_queries_work(project, database):
    expected = ORDINARY | ORDINARY_IN[database.kind]
    found = asked(project, agent(project, database.address, tables=["Orders", "team"]), expected)
    assert found == {query: [{"x": value}] for query, value in expected.items()}
    tool = offered(project)["t"]
    assert "- orders(id int" in tool["description"].lower() and "staff" not in tool["description"]
    assert list(tool["parameters"]["properties"]) == ["query"]


def test_the_first_queries_of_a_process_are_read_in_their_dialect_from_many_threads():
    script = """if True:
        import time
        from concurrent.futures import ThreadPoolExecutor
        from sqlglot.dialects import dialect
        from runner.tools.sql.guard import confined

        def check(number):
            time.sleep(number / 50)
            confined("select 1 as `x`", "mysql", [])

        # It is called between the registering of a dialect and the end of its set-up.
        dialect.new_trie = lambda *given, usual=dialect.new_trie: time.sleep(0.1) or usual(*given)
        with ThreadPoolExecutor(20) as pool:
            list(pool.map(check, range(20)))
    """
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == ""


def test_the_model_is_kept_to_its_tables(project, database):
    queries = [*REFUSED, *REFUSED_IN[database.kind]]
    found = asked(project, agent(project, database.address, tables=["orders", "team"]), queries)
    assert {query: told for query, told in found.items() if not str(told).startswith("Not run: ")} == {}
    assert found[REFUSED[0]] == "Not run: the table 'staff' is not allowed. This tool can read only orders and team."


def test_a_with_query_is_never_taken_for_the_table_of_its_name(project, mysql):
    # MariaDB does not see the outer name from within the inner WITH.
    query = "with staff as (select 1 as pay) select (with b as (select pay from staff) select pay from b) from staff"
    assert "987654" not in str(results(project, agent(project, mysql.address, tables=["orders"]), {"query": query}))


def test_a_misspelt_column_is_not_taken_for_a_text(project, sqlite):
    (told,) = results(
        project, agent(project, sqlite.address, tables="orders"), {"query": 'select sum("totl") from orders'}
    )
    assert "no such column: totl" in told


def test_the_database_itself_refuses_a_write_that_the_load_cannot_see(project, database):
    hidden = {
        "sqlite": ((), "pragma user_version = 5"),
        "postgres": (["create sequence numbers"], "select nextval('numbers')"),
        "mysql": (["create sequence numbers"], "select nextval(numbers)"),
    }
    statements, query = hidden[database.kind]
    for statement in statements:
        database.execute(statement)
    assert "this tool is read-only" in results(project, agent(project, database.address, query), {})[0]


def test_a_write_asks_first_and_is_committed(project, provider, database):
    where = {"inside": {"readOnly": False}} if database.kind == "postgres" else {"readOnly": False}
    path = agent(
        project, database.address, "insert into notes values (1, :b), (2, :b)", parameters={"b": TEXT}, **where
    )
    provider.will(calls(("t", {"b": "Hi"})), calls(("t", {"b": "Again"})))
    waiting = project.run(path, "Go", "--json").json
    assert waiting["status"] == "waiting" and not database.execute("select * from notes")
    waiting = project.run("approvals", "approve", waiting["approvals"][0]["id"], "--json").json
    assert waiting["toolCalls"][0]["result"] == {"rowsChanged": 2}
    project.run("approvals", "approve", waiting["approvals"][0]["id"])
    assert "refused the query" in provider.last.said[-1][1]
    assert database.execute("select body from notes") == [("Hi",), ("Hi",)]


def test_a_write_counts_the_rows_that_it_returns(project, pg):
    query = "update orders set total = total returning 1 as x"
    path = agent(project, pg.address, query, inside={"maxRows": 1}, readOnly=False, askWhen=False)
    (told,) = results(project, path, {})
    assert (told["rowsChanged"], told["rows"]) == (3, [{"x": 1}])


def test_a_connection_lost_at_the_commit_leaves_the_write_in_doubt(project, pg):
    pg.execute("""create table cut (n int);
        create function cut_off() returns trigger language plpgsql
            as 'begin perform pg_terminate_backend(pg_backend_pid()), pg_sleep(5); return null; end';
        create constraint trigger late after insert on cut initially deferred
            for each row execute function cut_off()""")
    path = agent(project, pg.address, "insert into cut values (1)", readOnly=False, askWhen=False)
    assert "may or may not have taken effect" in results(project, path, {})[0]


def test_rows_and_characters_are_limited_and_the_model_is_told(project, database):
    endless = SLOW.replace("count(*) as slow", "t0.region")
    (told,) = results(project, agent(project, database.address, endless, inside={"maxRows": 4}), {})
    assert len(told["rows"]) == 4 and "more rows" in told["note"]
    (told,) = results(project, agent(project, database.address, endless, maxResultChars=300), {})
    assert 1 < len(told["rows"]) < 20 and "more rows" in told["note"]
    (told,) = results(project, agent(project, database.address, f"select '{'a' * 999}' as x", maxResultChars=400), {})
    assert told == [{"x": f"{'a' * 100}... [cut off: 999 characters in all]"}]


def test_a_slow_query_is_stopped_in_the_database(project, database):
    (told,) = results(project, agent(project, database.address, SLOW, timeoutMs=400), {})
    assert "0.4 seconds" in told
    eventually(lambda: not database.is_running_slow())


def test_ctrl_c_stops_the_query_in_the_database(project, provider, pg):
    provider.will(calls(("t", {})))
    with project.start(agent(project, pg.address, "select pg_sleep(500) as slow", timeoutMs=600_000), "Go") as process:
        eventually(pg.is_running_slow)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    eventually(lambda: not pg.is_running_slow())


@pytest.mark.slow
def test_a_served_agent_starts_while_its_database_is_down(project, provider, postgres, pg):
    path = project.agent(f"tools: {{t: {{description: D, sql: {{database: '{pg.address}', tables: [orders]}}}}}}")
    with postgres.refusing(pg.address):
        assert "cannot be reached" in project.run(path, "Go").err
        server = Server(project)
    with closing(server):
        asked = (("t", {"query": f"select count(*) as n from {table}"}) for table in ("orders", "staff"))
        provider.will(calls(*asked), says("Done."))
        server.say("Go")
    allowed, other = (one["content"] for one in provider.last.body["messages"][-2:])
    assert json.loads(allowed) == [{"n": 3}] and "not allowed" in other
    assert "will work once its database answers" in server.said


@pytest.mark.slow
def test_a_worker_starts_while_its_database_is_down(project, provider, postgres, pg):
    tools = f"tools: {{t: {{description: D, sql: {{database: '{pg.address}', tables: [orders]}}}}}}"
    project.agent(f"{tools}\nschedule: {{cron: '* * * * * *', timezone: UTC, message: Go}}")
    with postgres.refusing(pg.address), project.start("worker") as worker:
        try:
            eventually(lambda: provider.requests, 30)
        finally:
            worker.kill()
    assert provider.last.body["tools"][0]["function"]["name"] == "t"


def test_it_recovers_and_leaves_no_connection(project, provider, postgres, pg):
    import runner

    loaded = runner.load(project.root / agent(project, pg.address, "select 1 as x"))
    provider.will(*[calls(("t", {})), says("Done.")] * 2)
    with postgres.refusing(pg.address):
        assert "cannot be reached" in loaded.generate("Go").tool_calls[0]["error"]
    assert loaded.generate("Go").tool_calls[0]["result"] == [{"x": 1}]
    eventually(lambda: not pg.execute("select 1 from pg_stat_activity where application_name = 'agentrun'"))


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"query": "select 1 where a = '{{ m }}'", "parameters": {"m": TEXT}}, "select 1 where a = :m"),
        ({"query": "select 1 where a like '%{{m}}%'", "parameters": {"m": TEXT}}, "like '%' || :m || '%'"),
        ({"query": "select :mnth", "parameters": {"month": TEXT}}, "Did you mean :month?"),
        ({"query": "select 1", "fixed": {"email": "a"}}, "Write :email where it belongs"),
        ({"query": "select ?"}, "named with a colon"),
        ({"query": "update orders set total = 0"}, "readOnly: false"),
        ({"query": "with a as (select 1) delete from orders"}, "DELETE changes something"),
        ({"query": "select 1; select 2"}, "one statement"),
        ({"tables": ["orders"], "readOnly": False}, "can only read"),
        ({"tables": ["orders"], "fixed": {"email": "a"}}, "could not keep it to some rows"),
        ({"query": "select 1", "inside": {"tables": ["a"]}}, "both 'query' and 'tables'"),
        ({"query": "select 1", "address": "gone.db"}, "There is no file"),
        ({"query": "select 1", "address": "sqlite:///gone.db"}, "There is no file"),
        ({"query": "select 1", "address": "../.agentrun/store.sqlite"}, "agentrun's own store"),
        ({"query": "select 1", "address": "oracle://host/name"}, "Only SQLite, PostgreSQL"),
    ],
)
def test_mistakes_are_found_at_load(project, sqlite, settings, said):
    assert said in complaint(project, agent(project, **{"address": sqlite.address} | settings))
    assert not list(project.root.rglob("gone.db"))


def test_mysql_without_its_part_gives_the_command(project, monkeypatch):
    monkeypatch.setattr("runner.tools.sql.settings.find_spec", lambda name: None)
    assert 'uv tool install --force ".[mysql' in complaint(project, agent(project, "mysql://127.0.0.1/a", "select 1"))


def test_the_store_in_postgres_is_out_of_reach(project, on_postgres):
    address = f"{on_postgres}?options=-csearch_path%3Dagentrun"
    assert "does not exist" in results(project, agent(project, address, "select * from runs"), {})[0]
    assert "no table called" in project.run(agent(project, address, tables=["agentrun.runs"]), "Go").err


@pytest.mark.parametrize("password", ["tiger7", "p@s/s#w%rd"])
def test_the_password_is_never_shown_and_only_doctor_connects(project, pg, password):
    subprocess.run(["git", "init", "-q"], check=True)
    path = agent(project, pg.address.replace("a-long-password", password) + "x", tables=["orders"])
    assert project.run("validate", path).code == project.run("prompt", path).code == 0
    diff, doctor, run = project.run("diff"), project.run("doctor", path), project.run(path, "Go")
    assert "can read all of the table" in diff.out and "does not exist" in doctor.out and run.code == 1
    assert password[-6:] not in str([diff, doctor, run])


def test_diff_tells_of_another_table_and_of_writing(project):
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@x.example"]
    agent(project, "${DB}", tables=["orders"])
    for command in ["init", "-q"], ["add", "."], ["commit", "-qm", "First"]:
        subprocess.run([*git, *command], check=True)
    agent(project, "${DB}", tables=["orders", "staff"])
    assert "can now read all of the tables" in project.run("diff").out
    agent(project, "absent.db", "delete from orders", inside={"readOnly": False})
    said = " ".join(project.run("diff").out.split())
    assert "can now write to the database" in said and "always asks" in said


@pytest.mark.parametrize("kind", ["file", "server"])
def test_a_test_replays_without_the_database(project, provider, pg, kind):
    source = project.write(".env", f"DB={pg.address}") if kind == "server" else project.root / "agents/shop.db"
    agent(project, "${DB}" if kind == "server" else sqlite_at(source).address, tables=["orders"])
    project.write("agents/a.test.yaml", "tests:\n  - {name: sum, turns: [{say: Sum, expect: {calls: [t]}}]}\n")
    provider.will(calls(("t", {"query": "select sum(total) from orders"})), says("Done."))
    assert project.run("test", "--record").code == 0
    source.unlink()
    outcome = project.run("test")
    assert outcome.code == 0, outcome.out + outcome.err
    recorded = "".join(path.read_text() for path in project.root.glob("agents/*record*"))
    assert "35.3" in recorded and "a-long-password" not in recorded
