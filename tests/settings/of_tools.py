"""`tools`: what the model is offered, what a call does, and what the model is told of it."""

import io
import json
import sys
from pathlib import Path

import openpyxl

from tests.settings.cases import ABSENT, Change
from tests.settings.requests import AMPLE, PAUSE, TOO_SOON, answering, at, calling, offered, result, with_files
from tests.support.provider import Answer, claude_says, fails
from tests.tools.test_http import serving

MCP_SERVER = [sys.executable, str(Path(__file__).parents[1] / "tools" / "mcp_server.py")]


def tool(key, before, after, watch, sees, beside, **more):
    return Change(f"tools.t.{key}", before, after, watch, sees, {"tools": {"t": beside}} | more)


def shown(path, answer=None):
    """A part of the first tool in the request."""

    def watch(world, settings):
        world.provider.otherwise = answer or world.provider.otherwise
        world.ask(settings)
        return at(world.provider.last.body, f"tools.0.{path}")

    return watch


def told(name="t", /, **args):
    def watch(world, settings):
        world.ask(settings)
        return world.provider.last.said[-1][1]

    return calling(name, args, watch)


def told_in_json(path, name="t", /, **args):
    return lambda world, settings: at(json.loads(told(name, **args)(world, settings)), path)


def shop_gets(part, name="t"):
    """SHOP_URL stands for a server that takes any method and any body."""

    def watch(world, settings):
        with serving() as shop:
            for file, path in {"api.json": "/orders", "new.json": "/v2/orders"}.items():
                paths = {path: {"get": {"operationId": "orders"}}}
                api = {"openapi": "3.0.3", "servers": [{"url": shop.url}], "paths": paths}
                world.project.write(f"agents/{file}", json.dumps(api))
            told(name)(world, json.loads(json.dumps(settings).replace("SHOP_URL", shop.url)))
        (seen,) = shop.seen
        return getattr(seen, part, None) or seen.headers[part]

    return watch


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, total in sheets.items():
        sheet = book.create_sheet(name)
        sheet.append(["Name", "Total"])
        sheet.append(["Ann", total])
    book.save(file)
    return file.getvalue()


def table(key, before, after, sees, name="Ann", **beside):
    def totals(world, settings):
        world.project.write("agents/old.csv", "Name,Friend,Total\nAnn,Bo,1\nBo,Ann,2\nCy Ray,Di,3\nCy Ray,Ed,4\n")
        world.project.write("agents/new.csv", "Name,Total\nAnn,9\n")
        world.project.write("agents/book.xlsx", workbook(May=5, June=6))
        text = told(name=name)(world, settings)
        if text.startswith("No row matches"):
            return []
        rows = json.loads(text)
        return [" ".join(row.values()) for row in (rows["rows"] if isinstance(rows, dict) else rows)]

    settings = {
        "description": "Find.",
        "parameters": {"name": {"type": "string"}},
        "table": {"path": "old.csv"} | beside,
    }
    return tool(f"table.{key}", before, after, totals, sees, settings)


def mcp_over_http(request):
    """Its one tool is named after the path and the X-Team header that it was asked with."""
    if "id" not in (request.body or {}):
        return fails(202 if request.body else 405, "")
    name = request.path.rpartition("/")[2] + request.headers.get("x-team", "")
    about = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "", "version": ""}}
    results = {"initialize": about, "tools/list": {"tools": [{"name": name, "inputSchema": {"type": "object"}}]}}
    found = results.get(request.body["method"])
    reply = {"result": found} if found else {"error": {"code": -32601, "message": "Method not found"}}
    return fails(200, {"jsonrpc": "2.0", "id": request.body["id"]} | reply)


def who_gets_the_task(world, settings):
    for name in ("ann", "bo"):
        world.agent({"instructions": name}, f"agents/{name}.yaml")
    told(task="Go")(world, settings)
    return world.provider.requests[1].system


def server_tool(key, before, after, field, builtin="webSearch"):
    watch, model = shown(field, claude_says("Hello.")), {"model": "anthropic:claude-sonnet-5-5", "apiKey": "k"}
    return tool(key, before, after, watch, (before, after), {"builtin": builtin}, **model)


def first_line(world, settings):
    return told()(world, settings).splitlines()[0]


def exit_and_warning(world, settings):
    outcome = world.project.run(world.agent(settings), "Hi")
    return outcome.code, "has nothing that carries it out" in outcome.err


def adds_up(world, settings):
    return told(expression="2 + 3")(world, settings) == "5"


def python(code):
    return [sys.executable, "-S", "-c", code]


FIXED = {"description": "Look.", "returns": "found"}
READS = {"description": "Look.", "readOnly": True}
GET = {"description": "Look.", "http": {"url": "SHOP_URL/a"}, "askWhen": False}
POST = GET | {"http": {"url": "SHOP_URL/a", "method": "POST"}}
API = {"openapi": {"path": "api.json"}}
MCP = {"mcp": {"command": MCP_SERVER}, "readOnly": True}
REMOTE = {"mcp": {"url": "OTHER_URL/shop"}}
TEAMS = ({"X-Team": "a"}, {"X-Team": "b"})
SHOPS = ({"SHOP": "north"}, {"SHOP": "south"})
FUNCTIONS = {"agents/f.py": "def one():\n    return 'first'\ndef two():\n    return 'second'\n"}
NOTES = {"old/a.txt": "Old.", "new/a.txt": "New."}
TWO_PATHS = {"/a": {"get": {"operationId": "a"}}, "/b": {"get": {"operationId": "b"}}}
TWO_OPERATIONS = {"agents/api.json": {"openapi": "3.0.3", "servers": [{"url": "OTHER_URL"}], "paths": TWO_PATHS}}
SLOW = Answer([PAUSE, b"found"], headers={"content-type": "text/plain"})
STATUS = calling("t", {"amount": 80}, result("status"))
AMOUNT = {"parameters": {"amount": {"type": "number"}}}
REMOTE_TOOLS = answering([mcp_over_http], offered, "other")

CHANGES = [
    Change("tools.0.name", "a", "b", offered, (["a"], ["b"]), {"tools": [FIXED]}),
    tool("description", "Look.", "Find.", shown("function.description"), ("Look.", "Find."), FIXED),
    tool(
        "parameters",
        {"a": {"type": "string"}},
        {"b": {"type": "string"}},
        shown("function.parameters.required"),
        (["a"], ["b"]),
        FIXED,
    ),
    tool("returns", "open", "shut", told(), ("open", "shut"), FIXED),
    tool("http.url", "SHOP_URL/a", "SHOP_URL/b", shop_gets("path"), ("/a", "/b"), GET),
    tool("http.method", "GET", "PATCH", shop_gets("method"), ("GET", "PATCH"), GET),
    tool("http.headers", *TEAMS, shop_gets("x-team"), ("a", "b"), GET),
    tool("http.query", ABSENT, {"q": "fern"}, shop_gets("path"), ("/a", "/a?q=fern"), GET),
    tool("http.json", [1], [2], shop_gets("body"), ("[1]", "[2]"), POST),
    tool("http.form", {"q": "fern"}, {"q": "ivy"}, shop_gets("body"), ("q=fern", "q=ivy"), POST),
    table("path", "old.csv", "new.csv", (["Ann Bo 1"], ["Ann 9"])),
    table("sheet", "May", "June", (["Ann 5"], ["Ann 6"]), path="book.xlsx"),
    table("match", ABSENT, {"name": "Friend"}, (["Ann Bo 1"], ["Bo Ann 2"])),
    table("columns", ABSENT, ["Total"], (["Ann Bo 1"], ["1"])),
    table("contains", False, True, ([], ["Cy Ray Di 3", "Cy Ray Ed 4"]), name="Ray"),
    table("maxRows", 1, 2, (["Cy Ray Di 3"], ["Cy Ray Di 3", "Cy Ray Ed 4"]), name="Cy Ray"),
    tool("command", python("print(1 + 1)"), python("print(1 + 2)"), first_line, ("2", "3"), READS),
    tool(
        "env",
        *SHOPS,
        first_line,
        ("north", "south"),
        READS | {"command": python("import os; print(os.environ['SHOP'])")},
    ),
    tool("python", "f.py:one", "f.py:two", with_files(FUNCTIONS, told()), ("first", "second"), READS),
    tool("mcp.command", MCP_SERVER, python("pass"), result("status"), ("completed", "failed"), MCP),
    tool("mcp.env", *SHOPS, told_in_json("env.SHOP", "about"), ("north", "south"), MCP),
    tool("mcp.allow", ["echo"], ["about"], offered, (["echo"], ["about"]), MCP),
    tool("mcp.url", "OTHER_URL/shop", "OTHER_URL/bank", REMOTE_TOOLS, (["shop"], ["bank"]), REMOTE),
    tool("mcp.headers", *TEAMS, REMOTE_TOOLS, (["shopa"], ["shopb"]), REMOTE),
    tool("openapi.path", "api.json", "new.json", shop_gets("path", "orders"), ("/orders", "/v2/orders"), API),
    tool("openapi.baseUrl", ABSENT, "SHOP_URL/eu", shop_gets("path", "orders"), ("/orders", "/eu/orders"), API),
    tool("openapi.headers", *TEAMS, shop_gets("x-team", "orders"), ("a", "b"), API),
    tool("openapi.allow", ABSENT, ["b"], with_files(TWO_OPERATIONS, offered), (["a", "b"], ["b"]), API),
    tool("agent", "ann.yaml", "bo.yaml", who_gets_the_task, ("ann", "bo"), {}),
    tool("builtin", "calculator", "clock", adds_up, (True, False), {}),
    tool(
        "folder", "../old", "../new", with_files(NOTES, told(path="a.txt")), ("Old.", "New."), {"builtin": "readFile"}
    ),
    server_tool("maxUses", 1, 3, "max_uses"),
    server_tool("allowedDomains", ["a.example"], ["b.example"], "allowed_domains"),
    server_tool("blockedDomains", ["a.example"], ["b.example"], "blocked_domains"),
    server_tool("model", "claude-opus-5-5", "claude-sonnet-5-5", "model", "advisor"),
    # The call is handed over either way. Saying so is what ends the warning.
    tool(
        "handledByCaller",
        False,
        True,
        calling("t", {}, exit_and_warning),
        ((5, True), (5, False)),
        {"description": "Ship."},
    ),
    tool("readOnly", False, True, STATUS, ("waiting", "completed"), READS | AMOUNT | {"command": python("print(1)")}),
    tool("askWhen", "amount > 50", "amount > 100", STATUS, ("waiting", "completed"), FIXED | AMOUNT),
    tool(
        "timeoutMs",
        AMPLE,
        TOO_SOON,
        answering([SLOW], told(), "other"),
        ("found", "Error: It did not finish in 0.03 seconds."),
        GET | {"http": "OTHER_URL"},
    ),
    tool(
        "fixed",
        {"customer": "ann"},
        {"customer": "bo"},
        shop_gets("path"),
        ("/orders/ann", "/orders/bo"),
        {"description": "List.", "http": "SHOP_URL/orders/{{ customer }}"},
    ),
    tool("maxResultChars", 100, 200, first_line, ("x" * 100, "x" * 200), FIXED | {"returns": "x" * 500}),
]
