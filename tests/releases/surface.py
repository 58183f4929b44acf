"""Describe the public surface as plain data, from the outside. A release keeps that in its `surface.json`."""

import inspect
import json
import re
from unittest import mock

import click
from click.testing import CliRunner
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import runner
from runner.cli import cli
from tests.releases.keeping import HERE
from tests.support.provider import calls, fails

SCHEMAS = HERE.parents[1] / "schemas"
# A server does not list its routes, so these are the ones that a capture asks about.
ROUTES = [
    "GET /",
    "GET /healthz",
    "GET /page/index.html",
    "GET /api/me",
    "GET /api/agents",
    "GET /api/agents/{agent}/avatar/{part}",
    "GET /api/agents/{agent}/sessions",
    "GET /api/agents/{agent}/sessions/{session}",
    "DELETE /api/agents/{agent}/sessions/{session}",
    "POST /api/agents/{agent}/sessions/{session}/messages",
    "WEBSOCKET /api/agents/{agent}/sessions/{session}/voice",
    "GET /api/approvals",
    "POST /api/approvals/{id}",
    "GET /api/runs",
    "GET /api/runs/{id}",
    "GET /api/usage",
    "GET /api/studio/schemas",
    "GET /api/studio/agents",
    "GET /api/studio/agents/{agent}",
    "GET /api/studio/agents/{agent}/stamp",
    "POST /api/studio/agents/{agent}/check",
    "POST /api/studio/agents/{agent}/save",
    "GET /v1/models",
    "GET /v1/models/{agent}",
    "POST /v1/responses",
    "POST /v1/chat/completions",
    "POST /channels/{agent}/webhook",
]


def python(project):
    """Every public name, and every attribute of what the API returns, with the signatures of those that are called."""
    found = {}
    for module in (runner, runner.catalog):
        for name in module.__all__:
            # These two are handed out, and what they are made from is private.
            is_called = callable(value := getattr(module, name)) and name not in ("Agent", "Session")
            found[f"{module.__name__}.{name}"] = _signature(value) if is_called else {}
    for label, value in _samples(project).items():
        for name in dir(value):
            if name in ("__iter__", "__aiter__", "__add__") or not name.startswith("_"):
                # A class method, such as `from_json`, is the private way to make one.
                is_maker = isinstance(inspect.getattr_static(value, name), classmethod)
                if is_maker or (isinstance(value, Exception) and hasattr(Exception, name)):
                    continue
                member = getattr(value, name)
                found[f"{label}.{name}"] = _signature(member) if callable(member) and name[0] != "_" else {}
    return found


def _samples(project):
    """What is not in `__all__` goes by its part in the API, since its class may have any name."""
    provider, agent = project.provider, runner.load(project.agent())
    model = runner.Model("openai-compatible:test", baseUrl=provider.url)
    stream, model_stream = agent.stream("Hello."), model.stream("Hello.")
    events, _ = list(stream), list(model_stream)
    provider.will(calls(("look", {})), fails(400), fails(400))
    reply = model.complete("Hello.", tools=[{"name": "look"}])
    try:
        runner.load(project.agent("temprature: 1", "broken/a.yaml"))
    except runner.DefinitionError as raised:
        error = raised
    return {
        "Agent": agent,
        "Session": agent.session(),
        "Model": model,
        "Result": stream.result,
        "Result.usage": stream.result.usage,
        "Result.error": agent.generate("Hello.").error,
        "Event": events[0],
        "DefinitionError": error,
        "problem": error.problems[0],
        "Agent.stream()": stream,
        "Model.stream()": model_stream,
        "reply": reply,
        "reply.usage": reply.usage,
        "reply.tool_calls[]": reply.tool_calls[0],
        "reply.error": model.complete("Hello.").error,
        "catalog entry": runner.catalog.models()[0],
    }


def _signature(function):
    found = {"positional": [], "keywords": [], "required": [], "defaults": {}}
    for name, one in inspect.signature(function).parameters.items():
        if one.kind is one.VAR_KEYWORD:
            found["otherKeywords"] = True
        elif one.kind is not one.VAR_POSITIONAL:
            if one.kind is not one.KEYWORD_ONLY:
                found["positional"].append(name)
            if one.kind is not one.POSITIONAL_ONLY:
                found["keywords"].append(name)
            if one.default is one.empty:
                found["required"].append(name)
            else:
                found["defaults"][name] = repr(one.default)
    return _filled(found) | {"async": inspect.iscoroutinefunction(function)}


def _filled(facts):
    return {name: value for name, value in facts.items() if value not in ([], {}, None)}


def commands():
    """Every command, with its arguments, and every spelling of every flag."""
    listing = CliRunner().invoke(cli, ["--help"]).stdout.partition("\nCommands")[2]
    waiting, found = [[], ["FILE.yaml"], *([name] for name in re.findall(r"^  (\w[\w-]*)", listing, re.M))], {}
    for words in waiting:
        context, label = _context_of(words), " ".join(["agentrun", *words])
        parameters = context.command.get_params(context)
        arguments = [one for one in parameters if isinstance(one, click.Argument)]
        spelling = {one: max(one.opts, key=len) for one in parameters} | {one: _shown(one) for one in arguments}
        required = [spelling[one] for one in parameters if one.required]
        found[label] = _filled({"positional": [spelling[one] for one in arguments], "required": required})
        for one in parameters:
            for name in [spelling[one]] if one in arguments else sorted(one.opts + one.secondary_opts):
                found[f"{label} {name}"] = _parameter(one)
        if words and isinstance(context.command, click.Group):
            waiting += [[*words, name] for name in context.command.list_commands(context)]
    return dict(sorted(found.items()))


def _shown(argument):
    return argument.human_readable_name.strip("[].")


def _context_of(words):
    """That of whichever command these words lead to."""
    with mock.patch.object(click.Context, "get_help", autospec=True, return_value="") as get_help:
        outcome = CliRunner().invoke(cli, [*words, "--help"])
    assert get_help.called, outcome.output
    return get_help.call_args.args[0]


def _parameter(one):
    is_flag = getattr(one, "is_flag", False)
    facts = {
        "values": 0 if is_flag else one.nargs,
        "repeats": one.multiple or None,
        "spellings": sorted(one.opts) if len(one.opts) > 1 else None,
        "enum": list(getattr(one.type, "choices", ())),
        "default": one.default if not is_flag and isinstance(one.default, str | int | float) else None,
    }
    return _filled(facts)


def routes(server, names):
    """How each route treats each kind of caller. The server has the agent `a`, and was started with --edit."""
    tokens = {"nobody": "", **{right: server.invite(right, right) for right in ("chat", "approve", "edit")}}
    tokens["owner"] = server.token
    unknown = server.request("GET", "/api/no-such-route").json()

    def verdict(name, token):
        method, path = name.format(agent="a", session="s", id="none", part="neutral").split()
        if method == "WEBSOCKET":
            return _socket_verdict(server.url.replace("http", "ws", 1) + path, token)
        response = server.request(method, path, token, json={} if method == "POST" else None)
        status, is_json = response.status_code, "json" in response.headers.get("content-type", "")
        if status == 405 or (status == 404 and (not is_json or response.json() == unknown)):
            return "no such route"
        return status if status in (401, 403) or status >= 429 else "let in"

    return {name: {caller: verdict(name, token) for caller, token in tokens.items()} for name in names}


def _socket_verdict(url, token):
    try:
        with connect(url) as socket:
            socket.send(json.dumps({"token": token}))
            first = json.loads(socket.recv(20))
    except InvalidStatus:
        return "no such route"
    return {"invalid_api_key": 401, "permission_denied": 403}.get(first.get("code"), "let in")


def settings(only=None):
    """Every key path in the schemas. `*` is a name of the writer's choice, and `[]` an item of a list.

    A part that is used in several places is followed to the end in the nearest, and elsewhere for one step.
    With `only`, just those paths are followed.
    """
    files = {path.name: json.loads(path.read_text(encoding="utf-8")) for path in sorted(SCHEMAS.glob("*.json"))}

    def forms(file, node, always=True):
        """The node, and all that it refers to or branches into."""
        if not isinstance(node, dict):
            return
        yield file, node, always
        if "$ref" in node:
            other, _, pointer = node["$ref"].partition("#")
            target = files[other or file]
            for part in pointer.split("/")[1:]:
                target = target[part]
            yield from forms(other or file, target, always)
        for branch in node.get("allOf", ()):
            yield from forms(file, branch, always)
        for branch in (*node.get("anyOf", ()), *node.get("oneOf", ()), node.get("then"), node.get("else")):
            yield from forms(file, branch, False)

    waiting, seen = [(name.partition(".")[0], [(name, schema)]) for name, schema in files.items()], set()
    found = {}
    for path, nodes in waiting:
        every = [form for file, node in nodes for form in forms(file, node)]
        facts, children = {"type": [], "enum": [], "required": []}, {}
        for file, node, always in every:
            facts["type"] += [node["type"]] if isinstance(node.get("type"), str) else node.get("type", [])
            facts["enum"] += [node["const"]] if "const" in node else node.get("enum", [])
            facts["required"] += node.get("required", []) if always else []
            steps = [(f".{key}", child) for key, child in node.get("properties", {}).items()]
            steps += [(".(pattern)", child) for child in node.get("patternProperties", {}).values()]
            for step, child in (*steps, (".*", node.get("additionalProperties")), ("[]", node.get("items"))):
                if child not in (None, False):
                    children.setdefault(step, []).append((file, child))
        found[path] = _filled({name: list(dict.fromkeys(values)) for name, values in facts.items()})
        found[path] |= next(({"default": node["default"]} for _, node, _ in every if "default" in node), {})
        is_new = any(id(node) not in seen for _, node in nodes)
        seen.update(id(node) for _, node in nodes)
        waiting += [
            (path + step, below) for step, below in children.items() if (path + step in only if only else is_new)
        ]
    return dict(sorted(found.items()))


def breaks(released, now):
    """What a user of `released` would find broken. What is only added breaks nothing."""
    found = [f"{name} is gone" for name in released if name not in now]
    for name, old in released.items():
        if (new := now.get(name)) is not None:
            found += [
                f"{name}: {fact} was {old.get(fact)}, and is {new.get(fact)}"
                for fact in sorted({*old, "required"})
                if not _holds(fact, old, new)
            ]
    return found


def _holds(fact, old, new):
    before, after = old.get(fact, []), new.get(fact, [])
    match fact:
        case "positional":
            return after[: len(before)] == before
        case "required":
            return set(after) <= set(before)
        case "keywords" | "spellings" | "enum" | "type":
            return all(one in after for one in before)
        case "defaults":
            return before.items() <= dict(after).items()
        case "otherKeywords":
            # They may be spelt out instead. The tests call with each.
            return True
    return before == after
