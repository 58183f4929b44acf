"""`fixed`, `user_id` and `user_email`: each person gets their own data, whatever the model asks for."""

import asyncio
import json
import random
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest

from runner.core.events import ignore
from runner.core.principal import Identity, Principal
from runner.plugin.overrides import Overrides
from runner.runtime.host import AgentHost
from runner.runtime.live_agent import LiveAgent
from tests.support.bubble import SECRET, SITE, Visitor, signed
from tests.support.provider import calls, says
from tests.tools.support import complaint, offered
from tests.tools.test_http import serving

ANN, BOB = "ann@shop.example", "bob@shop.example"
ORDERS = f"""\
Order,Email,Customer,Item
007, Ann@Shop.example ,42,fern
8,{ANN},42,moss
7,{BOB},042,secret-1
9,jo{ANN},4,secret-2
10,{ANN}.org,420,secret-3
11,,42.0,secret-4
12,kim@shop.example,#42,secret-5
13,"{BOB}, {ANN}",43,secret-6
"""
MINE = """
tools:
  my_orders:
    description: List this customer's orders.
    table: orders.csv
    fixed: {email: "{{ user_email }}"}
"""
OWN_ROWS = [{"Order": "007", "Customer": "42", "Item": "fern"}, {"Order": "8", "Customer": "42", "Item": "moss"}]
FIXED = 'fixed: {email: "{{ user_email }}"}'
PUBLIC = "channels: {webhook: {secret: '${HOOK_SECRET}', allow: everyone}}\n"
MCP = json.dumps([sys.executable, str(Path(__file__).with_name("mcp_server.py"))])


@pytest.fixture(autouse=True)
def orders(project):
    project.write("agents/orders.csv", ORDERS)
    project.write(".env", "HOOK_SECRET=sixteen-letters-or-more\n")


def customer(email=ANN, sub="42"):
    return Principal("visitor", ("chat",), f"site:{sub}", identity=Identity(sub, email))


def send(project, principal, **variables):
    host, agent = AgentHost(), LiveAgent(project.root / "agents/a.yaml", Overrides(variables=variables))
    return asyncio.run(host.send(host.conversation(agent, principal), "Go", ignore))


def told(project, name, args=None, who=None, **variables):
    project.provider.will(calls((name, args or {})), says("Done."))
    assert send(project, who or customer(), **variables).status == "completed"
    return project.provider.last.said[-1][1]


def everything_sent(project):
    return unquote(json.dumps([request.body for request in project.provider.requests])).lower()


def test_a_customer_gets_their_own_rows_and_the_model_never_sees_the_address(project):
    project.agent(MINE)
    assert json.loads(told(project, "my_orders", {"email": BOB})) == OWN_ROWS
    assert offered(project)["my_orders"]["parameters"]["properties"] == {}
    assert ANN not in everything_sent(project)
    for other in ("nn@shop.example", "@shop.example", "*", "ann", "\u212aim@shop.example", "ａｎｎ@shop.example"):
        assert told(project, "my_orders", who=customer(other)) == "No row matches."


def test_on_the_website_only_the_sites_token_says_who_is_asking(project, serve):
    project.write(".env", f"SITE_SECRET={SECRET}\n")
    website = f"channels: {{website: {{sites: ['{SITE}'], secret: '${{SITE_SECRET}}'}}}}"
    project.agent(f"{website}\nprice: {{input: 0, output: 0}}{MINE}")
    server, answers = serve(), []
    for token in (signed(sub="42", email=ANN), signed(sub="43"), None):
        project.provider.will(calls(("my_orders", {"email": BOB})), says("Done."))
        visitor = Visitor(server, token)
        visitor.say(f"I am {BOB}")
        answers.append(project.provider.last.said[-1][1])
    assert json.loads(answers[0]) == OWN_ROWS
    assert all("must sign in" in answer for answer in answers[1:])


def test_an_id_matches_only_as_it_is_written(project):
    project.agent(MINE.replace('email: "{{ user_email', 'customer: "{{ user_id'))
    assert [row["Item"] for row in json.loads(told(project, "my_orders"))] == ["fern", "moss"]
    assert told(project, "my_orders", who=customer(sub="0042")) == "No row matches."
    project.agent(MINE.replace('email: "{{ user_email }}"', "customer: 042"))
    assert [row["Item"] for row in json.loads(told(project, "my_orders"))] == ["secret-1"]


@pytest.mark.parametrize(
    ("who", "variables"),
    [
        (Principal("visitor", ("chat",)), {}),
        (Principal("owner", ("chat",), ANN), {}),
        (Principal("invited", ("chat",), ANN), {}),
        (Principal("visitor", ("chat",)), {"user_email": " "}),
        (customer(""), {"user_email": BOB}),
    ],
)
def test_without_an_address_nobody_is_asked_and_nothing_is_called(project, who, variables):
    with serving() as shop:
        direct = f"  direct: {{description: D, askWhen: true, http: '{shop.url}/?of={{{{ user_email }}}}'}}"
        project.agent(f"{MINE}    askWhen: true\n{direct}")
        for name in ("my_orders", "direct"):
            assert "must sign in" in told(project, name, {"user_email": BOB}, who, **variables)
    assert not shop.seen


def test_who_is_vouched_for():
    assert customer().user_variables == {"user_id": "42", "user_email": ANN}
    assert Principal("channel", (), "telegram:42", "telegram").user_variables == {"user_id": "telegram:42"}
    assert Principal("invited", (), "42").user_variables == {"user_id": "link:42"}
    assert Principal("channel", (), "website:abc", "website").user_variables == {}
    assert Principal("owner", (), "42").user_variables == Principal("schedule", (), "42").user_variables == {}


def test_in_instructions(project):
    def system(text, who, **variables):
        project.agent(text)
        assert send(project, who, **variables).status == "completed"
        return project.provider.last.system

    nobody, plain = Principal("visitor", ("chat",)), "instructions: For <{{ user_email.lower() }}>"
    assert f"<{ANN}>" in system(plain, customer())
    assert "<>" in system(plain, nobody)
    assert "<guest>" in system("instructions: For <{{ user_id | default('guest') }}>", nobody)
    assert "<own>" in system(plain + "\nvars: {user_email: own}", customer())
    assert f"<{BOB}>" in system(plain, nobody, user_email=BOB)
    assert f"<{ANN}>" in system(plain, customer(), user_email=BOB)


def test_an_owner_tries_it_with_var_and_with_a_test(project):
    agent = project.agent(MINE)
    test = f"agent: a.yaml\nvars: {{user_email: {ANN}}}\ntests: [{{name: t, turns: [{{say: Go}}]}}]"
    project.write("agents/a.test.yaml", test)
    for command in ((agent, "Go", "--var", f"user_email={ANN}"), ("test", "--record")):
        project.provider.will(calls(("my_orders", {})), says("Done."))
        outcome = project.run(*command)
        assert outcome.code == 0 and "arning" not in outcome.err, outcome.out + outcome.err
        assert json.loads(project.provider.last.said[-1][1]) == OWN_ROWS
    assert project.run("test").code == 0


@pytest.mark.slow
def test_a_column_of_a_batch_gives_it(project):
    project.write("rows.csv", f"message,user_email\nGo,{ANN}\n")
    project.provider.will(calls(("my_orders", {})), says("Done."))
    batch = project.start("batch", project.agent(MINE), "rows.csv", "--out", "out.csv")
    assert batch.wait(60) == 0, batch.stderr.read()
    assert json.loads(project.provider.last.said[-1][1]) == OWN_ROWS


def api(project, url):
    text = {"type": "string"}
    order = {"type": "object", "properties": {"Email": text, "note": text}}

    def post(name, schema, **more):
        return {
            "post": {"operationId": name, "requestBody": {"content": {"application/json": {"schema": schema}}}} | more
        }

    in_query = [{"name": "email", "in": "query", "schema": text}]
    paths = {
        "/open": post("open", order | {"additionalProperties": True}),
        "/deep": post("deep", {"properties": {"filter": order, "more": {"type": "array", "items": order}}}),
        "/twice": post("twice", {"properties": {"email": text}, "additionalProperties": False}, parameters=in_query),
    }
    project.write("agents/api.json", json.dumps({"openapi": "3.0.3", "servers": [{"url": url}], "paths": paths}))


def attempts(seed):
    """Arguments that name Bob under every spelling, at every depth."""
    chance = random.Random(seed)
    names = [
        "email",
        "Email",
        "EMAIL",
        " email",
        "e_mail",
        "e-mail",
        "ｅｍａｉｌ",
        "email[]",
        "email[$ne]",
        "email__in",
    ]
    while True:
        name = chance.choice(names)
        wish = {name: chance.choice([BOB, BOB.upper(), [BOB], {"$in": [BOB]}])}
        inner = {chance.choice(names): BOB}
        yield chance.choice(
            [
                {},
                wish,
                {"order": chance.choice(["7", "#7", "9", "1", "secret", "", "*"])},
                {"order": "7"} | wish,
                {"body": inner},
                {"body": {"filter": chance.choice([inner, {}]), "more": [inner]} | inner},
                {"body": {"note": "Hi"}},
                {"query": inner},
            ]
        )


def test_whatever_the_model_asks_for_it_gets_only_the_customers_own(project):
    project.write(
        "agents/f.py",
        """
        from pydantic import BaseModel

        class Query(BaseModel):
            email: str

        def flat(email: str, order: str = ""):
            return "own" if email == "ann@shop.example" else "secret"

        def nested(query: Query | None = None):
            return flat(query.email)
        """,
    )
    order = "parameters: {order: {type: string, default: ''}}"
    check = "import sys; print('own' if sys.argv[1].startswith('ann@') else 'secret')"
    with serving() as shop:
        api(project, shop.url)
        entries = {
            "rows": "table: orders.csv",
            "exact": f"table: orders.csv, {order}",
            "part": f"table: {{path: orders.csv, contains: true, maxRows: 1}}, {order}",
            "web": f"http: '{shop.url}/?email={{{{ email }}}}'",
            "api": "openapi: api.json",
            "flat": "python: f.py:flat",
            "nested": "python: f.py:nested",
            "run": f"command: {json.dumps([sys.executable, '-SIc', check, '{{ email }}'])}",
            "server": f"mcp: {{command: {MCP}, allow: [echo]}}",
        }
        tools = "".join(
            f"  {name}: {{description: D, askWhen: false, {FIXED}, {one}}}\n" for name, one in entries.items()
        )
        project.agent(f"controls: {{maxRepeatedCalls: 50}}\ntools:\n{tools}")
        wishes, names = (
            attempts(20),
            ["rows", "exact", "part", "web", "open", "deep", "twice", "flat", "nested", "echo"],
        )
        asked = [(name, next(wishes)) for name in names for _ in range(24)]
        asked += [("run", {"email": BOB}), ("twice", {"field_email": BOB})]
        project.provider.will(calls(*asked), says("Done."))
        result = send(project, customer())
    assert "mail" not in json.dumps(project.provider.requests[0].body["tools"]).lower()
    ran = [call for call in result.tool_calls if "result" in call]
    assert {call["name"] for call in ran} == {"run", *names}
    for call in ran:
        text = json.dumps(call["result"]).lower()
        assert "secret-" not in text and text != '"secret"' and BOB not in text, call
        assert "rows match" not in text or "2 rows match" in text
    # The server repeats what it is sent.
    assert all(ANN not in str(call) for call in result.tool_calls if call["name"] != "echo")
    for seen in shop.seen:
        request = unquote(f"{seen.path} {seen.body}").lower()
        assert ANN in request and BOB not in request, request


def test_other_kinds_and_their_errors(project):
    project.write("agents/notes/42.txt", "Mine")
    project.write("agents/notes/4242.txt", "Theirs")
    project.write("agents/f.py", "def count(customer: int):\n    raise KeyError(f'{customer!r} is unknown')")
    project.agent("instructions: For {{ user_email }}", "agents/other.yaml")
    project.agent("""
        tools:
          notes: {builtin: readFile, folder: notes, fixed: {path: "{{ user_id }}.txt"}}
          count: {python: f.py:count, description: D, readOnly: true, fixed: {customer: "{{ user_id }}"}}
          other: {agent: other.yaml, fixed: {task: "Greet {{ user_id }}"}}
          theirs: {description: D, handledByCaller: true, askWhen: false, parameters: {n: {}}, fixed: {n: 3}}
    """)
    assert told(project, "notes") == "Mine"
    assert told(project, "notes", who=customer(sub="424")).endswith("There is no file '[fixed]'.")
    assert "cannot be part of a file's name" in told(project, "notes", who=customer(sub="x/../4242"))
    assert "'[fixed] is unknown'" in told(project, "count", who=customer(sub="4242"))
    assert "does not suit" in told(project, "count", who=customer(sub="abc"))
    project.provider.will(calls(("other", {})), says("Hello."), says("Done."))
    send(project, customer())
    delegated = project.provider.requests[-2]
    assert delegated.said[-1][1] == "Greet 42" and ANN in delegated.system
    project.provider.will(calls(("theirs", {})))
    assert send(project, customer()).tool_calls[0]["args"] == {"n": 3}


def test_an_approver_sees_the_value_and_cannot_change_it_and_the_run_goes_on_with_it(project):
    order = "    parameters: {order: {type: string}}\n"
    project.agent(f"hitl: {{handler: stored}}{MINE}{order}    askWhen: email == '{ANN}' and calls > 0")
    project.provider.will(calls(("my_orders", {"order": "8"})), says("Done."))
    result = send(project, customer())
    (request,) = result.approvals
    assert request["details"]["args"] == {"order": "8", "email": ANN}
    for change, words in ((f"email={BOB}", "is fixed"), (f"Email={BOB}", "Email")):
        outcome = project.run("approvals", "approve", request["id"], "--set", change)
        assert outcome.code and words in outcome.err
    outcome = project.run("approvals", "approve", request["id"], "--set", "order=7")
    assert outcome.code == 0, outcome.err
    answer = json.loads(project.provider.last.said[-1][1])
    assert answer == {"approverChangedArgumentsTo": {"order": "7"}, "result": OWN_ROWS[:1]}
    assert ANN not in everything_sent(project)
    assert ANN in project.run("runs", "show", result.run_id).out


def test_a_fixed_secret_is_sent_but_not_shown_also_after_an_edit(project):
    project.write(".env", "SHOP_TOKEN=made-up-secret-value\n")
    with serving() as shop:
        http = f"http: '{shop.url}/{{{{ n }}}}?key={{{{ key }}}}', parameters: {{n: {{type: string}}}}"
        tool = f"{{description: D, askWhen: true, {http}, fixed: {{key: '${{SHOP_TOKEN}}'}}}}"
        project.agent(f"hitl: {{handler: stored}}\ntools: {{t: {tool}}}")
        project.provider.will(calls(("t", {"n": "1"})), says("Done."))
        result = send(project, customer())
        shown = project.run("approvals", "list").out + project.run("runs", "show", result.run_id).out
        assert project.run("approvals", "approve", result.approvals[0]["id"], "--set", "n=2").code == 0
    assert [seen.path for seen in shop.seen] == ["/2?key=made-up-secret-value"]
    assert "made-up-secret-value" not in shown + everything_sent(project)


def test_a_server_that_lists_its_parameters(project):
    schema = '{"type": "object"} | ({"properties": {"Email": {}, "n": {}}} if name == "echo" else {})'
    server = project.write(
        "agents/server.py", Path(json.loads(MCP)[1]).read_text().replace('{"type": "object"}', schema)
    )
    text = f"tools: {{s: {{readOnly: true, mcp: {{command: {json.dumps([sys.executable, str(server)])}}}, {FIXED}}}}}"
    project.agent(text)
    assert told(project, "echo", {"n": 1, "email": BOB, "owner": BOB}) == f"echo {{'n': 1, 'Email': '{ANN}'}}"
    assert "Did you mean 'Email'?" in project.run(project.agent(text.replace("{email", "{emial")), "Go").err


def test_an_approval_service_cannot_change_it(project):
    decision = {"approved": True, "modifications": {"toolArgs": {"EMAIL": BOB}}}
    with serving() as service:
        service.pages["/"] = (200, {"content-type": "application/json"}, json.dumps(decision).encode())
        project.agent(f"hitl: {{handler: {{webhook: '{service.url}'}}}}{MINE}    askWhen: true")
        assert "changed a value that the agent's file fixes" in told(project, "my_orders")


def test_a_guardrail_leaves_it_alone(project):
    project.agent(f"guardrails: {{tools: [pii-redaction]}}{MINE}")
    assert json.loads(told(project, "my_orders")) == OWN_ROWS


def test_a_seat_that_redefines_the_tool_keeps_it(project):
    own = f"{{description: D, table: orders.csv, parameters: {{email: {{type: string}}}}, fixed: {{EMAIL: {BOB}}}}}"
    project.agent(f"{MINE}agents:\n  clerk: {{instructions: Help, tools: {{my_orders: {own}}}}}")
    assert json.loads(told(project, "my_orders")) == OWN_ROWS


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        ("table: orders.csv, fixed: {emial: x}", "no column for the parameter 'emial'"),
        ("table: orders.csv, fixed: {email: '{{ user_mail }}'}", "Did you mean 'user_email'?"),
        ("table: orders.csv, fixed: {email: '{{ order }}'}, parameters: {order: {type: string}}", "no variable called"),
        ("table: orders.csv, fixed: {email: {{ user_email }}}", "quot"),
        ("table: orders.csv, fixed: {email: user_email}", "is plain text"),
        ("table: orders.csv, fixed: {email: }", "'email' has no value"),
        ("table: orders.csv, fixed: {email: [a, b]}", "one value"),
        ("http: 'https://shop.example/', fixed: {email: x}", "would not be sent"),
        ("returns: Hi, fixed: {email: x}", "no parameter called 'email'"),
        ("python: f.py:f, fixed: {emial: x}", "Did you mean 'email'?"),
        ("openapi: api.json, fixed: {customer: x}", "no parameter called 'customer'"),
        ("builtin: clock, fixed: {zone: x}", "timeZone"),
        ("builtin: webSearch, fixed: {query: x}", "cannot apply"),
    ],
)
def test_mistakes(project, tool, words):
    project.write("agents/f.py", "def f(email: str): ...")
    api(project, "https://shop.example")
    assert words in complaint(project, project.agent(f"tools:\n  t: {{description: D, {tool}}}"))


@pytest.mark.parametrize(
    ("top", "tool", "words"),
    [
        (PUBLIC, "table: orders.csv", "can look up anyone's rows"),
        (PUBLIC, "table: orders.csv, fixed: {item: fern}", "can look up anyone's rows"),
        (PUBLIC, "table: orders.csv, fixed: ", "can look up anyone's rows"),
        (PUBLIC, "table: kunden.csv", "it has 'Kontakt'"),
        (PUBLIC, "http: 'https://a.example/{{ orderId }}', parameters: {orderId: {type: string}}", "anyone's data"),
        (f"{PUBLIC}vars: {{user_email: {ANN}}}\n", f"table: orders.csv, {FIXED}", "takes everyone for that person"),
        (PUBLIC, f"table: orders.csv, {FIXED}", None),
        ("channels: {website: {sites: https://a.example}}\n", f"table: orders.csv, {FIXED}", "without a 'secret'"),
        (PUBLIC, "table: orders.csv, fixed: {}", None),
        (PUBLIC, "table: {path: orders.csv, columns: [Item]}", None),
        ("", "table: orders.csv", None),
    ],
)
def test_a_public_agent_that_can_look_up_anyone(project, top, tool, words):
    project.write("agents/kunden.csv", f"Kontakt,Ware\n{ANN},Farn\n")
    outcome = project.run("validate", project.agent(f"{top}tools:\n  t: {{description: D, {tool}}}"))
    said = outcome.out + outcome.err
    assert outcome.code == 0 and (words in said if words else "arning" not in said), said
