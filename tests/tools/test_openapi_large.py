"""Large API descriptions: their size, their cache, their names, and how many tools the model is shown."""

import hashlib
import json
import os
import random
import subprocess
import zlib
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from runner.formats.yaml_data import parse_yaml
from runner.tools import openapi_cache, openapi_file
from tests.support.platforms import needs_posix
from tests.support.provider import calls, says
from tests.tools.test_http import problems, results, serving
from tests.tools.test_openapi import API

FILLER = "Words that make the file large. " * 36_000


@pytest.fixture
def shop():
    with serving() as server:
        yield server


def describe(project, url, paths, name="api.json", **more):
    """As JSON, which is YAML too."""
    api = {"openapi": "3.0.3", "servers": [{"url": url}], "paths": paths} | more
    return project.write(f"agents/{name}", json.dumps(api))


def large(project, url, path="/old", method="get"):
    return describe(
        project, url, {path: {method: {"operationId": "act", "summary": "Act."}}}, info={"description": FILLER}
    )


def many(number):
    fields = [{"name": f"field{n}", "in": "query", "description": "What to look for. " * 8} for n in range(5)]
    paths = {f"/t{n}": {"get": {"operationId": f"listThing{n}", "parameters": fields}} for n in range(number)}
    return paths | {f"/{one}": {"get": {"summary": f"Find a {one}."}} for one in ("parcel", "flight")}


def names_in(request):
    return [one["function"]["name"] for one in request.body["tools"]]


def cached():
    return list(Path(os.environ["AGENTRUN_CACHE"], "openapi").glob("v*"))


def as_a_new_process():
    openapi_file._operations.cache_clear()


def act(project):
    as_a_new_process()
    results(project, {"openapi": "api.json"}, {}, name="act")


def test_a_large_file_is_parsed_once_and_an_edit_is_never_hidden(project, shop, monkeypatch):
    path = large(project, shop.url)
    before = path.stat()
    act(project)
    with monkeypatch.context() as patch:
        patch.delattr(openapi_file, "_parsed")
        act(project)
    large(project, shop.url, "/new")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    act(project)
    assert [one.path for one in shop.seen] == ["/old", "/old", "/new"]
    stored = b"".join(one.read_bytes() for one in project.root.glob(".agentrun/**/*") if one.is_file())
    assert b"api.json" in stored and b"make the file large" not in stored


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: b"", lambda data: zlib.compress(b"[1, 2]")])
def test_a_damaged_cache_is_harmless(project, shop, damage):
    large(project, shop.url)
    act(project)
    (entry,) = cached()
    entry.write_bytes(damage(whole := entry.read_bytes()))
    act(project)
    assert len(shop.seen) == 2 and entry.read_bytes() == whole


def test_a_cache_that_cannot_be_written_is_harmless(project, shop, monkeypatch):
    monkeypatch.setenv("AGENTRUN_CACHE", str(large(project, shop.url)))
    act(project)
    assert len(shop.seen) == 1


@needs_posix
def test_a_cache_that_others_can_write_to_is_not_used(tmp_path):
    cache = openapi_cache.OperationCache(tmp_path)
    cache.put("a", [])
    tmp_path.chmod(0o777)
    cache.put("b", [])
    assert cache.get("a") is None and not list(tmp_path.glob("v*-b"))


def test_the_cache_has_a_new_version_whenever_a_file_is_read_differently(tmp_path):
    cache = openapi_cache.OperationCache(tmp_path)
    cache.put("a", operations := list(openapi_file.operations_in(parse_yaml(API))))
    assert cache.get("a") == operations
    assert (openapi_cache.VERSION, hashlib.sha256(json.dumps(operations).encode()).hexdigest()[:8]) == (1, "cb5301bd")


@pytest.mark.parametrize(("is_cached", "path"), [(True, "/old"), (False, "/new")])
def test_a_waiting_run_goes_on_with_the_description_that_it_began_with(project, provider, shop, is_cached, path):
    large(project, shop.url, method="post")
    provider.will(calls(("act", {})), says("Done."))
    waiting = project.run(project.agent("tools: {t: {openapi: api.json}}"), "Go", "--json")
    large(project, shop.url, "/new", "post")
    as_a_new_process()
    if not is_cached:
        cached()[0].unlink()
    assert project.run("approvals", "approve", json.loads(waiting.out)["approvals"][0]["id"]).code == 0
    large(project, shop.url, method="post")
    results(project, {"openapi": "api.json", "askWhen": False}, {}, name="act")
    assert [one.path for one in shop.seen] == [path, "/old"]


def test_a_file_over_the_limit_is_refused(project):
    os.truncate(project.write("agents/api.json", "{}"), 32_000_000)
    assert "has 32,000,000 bytes, and the limit is 30 MB" in problems(project, {"openapi": "api.json"})


def test_large_yaml_with_sorted_keys_is_not_taken_for_an_agent(project):
    project.write("agents/api.yaml", f"components:\n  x-a: {FILLER}\nopenapi: 3.0.0\npaths: {{/a: {{get: {{}}}}}}")
    project.agent("tools: {t: {openapi: {path: api.yaml, baseUrl: 'http://127.0.0.1:9'}}}")
    assert project.run("validate", "agents").code == 0


@pytest.mark.parametrize("has_c_parser", [True, False])
def test_yaml_is_read_by_version_1_2(monkeypatch, has_c_parser):
    if not has_c_parser:
        monkeypatch.delattr("yaml.CSafeLoader", raising=False)
    text = "a: &a {b: [no, 'true', true, ~, 1e3, -07, 0x1F, 1.5, 1:30, !!str 5]}\nc: {<<: *a, d: *a}\ne: |\n  f\n"
    assert parse_yaml(text) == YAML(typ="safe", pure=True).load(text)
    assert parse_yaml("200: 2024-01-01\nx: 1\nx: =\x9d") == {"200": "2024-01-01", "x": "="}


@pytest.mark.parametrize("seed", range(3))
def test_a_tangle_of_references_stays_small(project, provider, shop, seed):
    pick = random.Random(seed)

    def reference():
        return {"$ref": f"#/components/schemas/S{pick.randrange(40)}"}

    def fields():
        return {f"f{n}": {"anyOf": [reference(), reference()]} for n in range(6)}

    schemas = {f"S{n}": {"properties": fields() | {"name": {"type": "string"}}} for n in range(40)}
    post = {"operationId": "act", "requestBody": {"content": {"application/json": {"schema": reference()}}}}
    describe(project, shop.url, {"/a": {"post": post}}, components={"schemas": schemas})
    args = {"name": "a", "f0": {"f1": {"f2": {"f3": {"name": "b"}}}}}
    results(project, {"openapi": "api.json", "askWhen": False}, args, name="act")
    assert json.loads(shop.seen[0].body) == args and len(json.dumps(provider.last.body)) < 20_000


@pytest.mark.parametrize(
    ("number", "settings"),
    [
        (600, ""),
        (30, "contextWindow: 8000"),
        (600, "discovery: true\nrag: {documents: [a.md], vectorStore: {embeddingModel: none}}"),
    ],
)
def test_tools_that_do_not_fit_are_discovered(project, provider, shop, number, settings):
    describe(project, shop.url, many(number))
    project.write("agents/a.md", "Hello.")
    searches = [calls(("discover_capabilities", {"query": query})) for query in ("list thing", "a flight")]
    provider.will(*searches, calls(("get_flight", {})), says("Done."))
    outcome = project.run(project.agent(f"{settings}\ntools: {{t: {{openapi: api.json}}}}"), "Where is my parcel?")
    assert (outcome.code, [one.path for one in shop.seen]) == (0, ["/flight"])
    first, _, third, _ = map(names_in, provider.requests)
    assert first == ["get_parcel", "discover_capabilities"] and "get_flight" in third
    assert max(len(json.dumps(one.body)) for one in provider.requests) < (45_000 if number == 600 else 16_000)


def test_a_tool_that_is_too_large_for_the_model_is_shown_in_short(project, provider, shop):
    fields = [{"name": f"f{n}", "in": "query", "description": "Long. " * 200} for n in range(40)]
    describe(project, shop.url, {"/parcel": {"get": {"parameters": fields}}})
    assert project.run(project.agent("contextWindow: 8000\ntools: {t: {openapi: api.json}}"), "My parcel").code == 0
    assert len(provider.last.body["tools"][0]["function"]["parameters"]["properties"]) == 40


@pytest.mark.parametrize(("setting", "severity"), [("", "note"), ("discovery: false", "warning")])
def test_the_load_says_that_there_are_too_many(project, setting, severity):
    describe(project, "http://127.0.0.1:9", many(127))
    outcome = project.run("validate", project.agent(f"{setting}\ntools: {{t: {{openapi: api.json}}}}"))
    said = outcome.out + outcome.err
    assert f"{severity}: This agent has 129 tools, and many models accept at most 128" in said and "'allow'" in said


def offered(project, provider, tools):
    outcome = project.run(project.agent(f"tools: {json.dumps(tools)}"), "Hi")
    assert outcome.code == 0, outcome.err
    return {one["function"]["description"]: one["function"]["name"] for one in provider.last.body["tools"]}


def test_names_that_become_one_are_told_apart_whatever_their_order(project, provider):
    ids, seen = ["get.item", "get/item", "get_item", "x" * 70 + "a", "x" * 70 + "b", "查询", "删除"], []
    paths = [(f"/{n}", {"get": {"operationId": one, "summary": one}}) for n, one in enumerate(ids)]
    for order in (paths, paths[::-1]):
        describe(project, "http://127.0.0.1:9", dict(order))
        seen.append(offered(project, provider, {"t": {"openapi": "api.json", "prefix": "p"}}))
    names = seen[0]
    assert names == seen[1] and len(set(names.values())) == len(ids) and max(map(len, names.values())) == 64
    assert names["get_item"] == "p_get_item"
    for allow, name in (("get.item", "p_get_item"), (names["get.item"], names["get.item"])):
        tool = {"openapi": {"path": "api.json", "prefix": "p_", "allow": [allow]}}
        assert offered(project, provider, {"t": tool}) == {"get.item": name}


def test_a_clash_names_prefix_and_safety_settings_use_the_prefixed_name(project, provider):
    describe(project, "http://127.0.0.1:9", {"/a": {"get": {"operationId": "search"}}})
    clash = project.run(project.agent("tools: {a: {openapi: api.json}, b: {openapi: api.json}}"), "Hi")
    assert clash.code == 2 and "prefix: b" in clash.err
    tools = "tools: {a: {openapi: api.json, prefix: a}, b: {openapi: api.json, prefix: b}}\n"
    unprefixed = project.run(project.agent(tools + "permissions: {requireApproval: [search]}"), "Hi")
    assert unprefixed.code == 2 and "Did you mean 'a_search' or 'b_search'?" in unprefixed.err
    provider.will(calls(("b_search", {})))
    assert project.run(project.agent(tools + "permissions: {requireApproval: [b_search]}"), "Hi").code == 4


@pytest.mark.parametrize(
    ("tool", "said"),
    [
        ({"openapi": "api.json", "prefix": "my shop"}, "starts with 'my shop'"),
        ({"openapi": {"path": "api.json", "prefix": "a"}, "prefix": "b"}, "two different prefixes"),
        ({"returns": "a", "prefix": "b"}, "'prefix' has no effect"),
    ],
)
def test_a_prefix_that_cannot_work_is_refused(project, tool, said):
    describe(project, "http://127.0.0.1:9", {"/a": {"get": {}}})
    assert said in problems(project, tool)


def test_a_recording_outlives_a_release_that_shows_an_api_differently(project, provider):
    version = {"name": "v", "in": "query", "required": True, "schema": {"enum": ["1"]}}
    paths = {"/a": {"get": {"operationId": "act", "parameters": [version]}}}
    describe(project, "http://127.0.0.1:9", paths)
    project.agent("tools: {t: {openapi: api.json, prefix: p}}")
    case = "{name: a, tools: {p_act: {returns: ok}}, turns: [{say: Go, expect: {calls: [p_act]}}]}"
    project.write("agents/a.test.yaml", f"agent: a.yaml\ntests: [{case}]")
    provider.will(calls(("p_act", {"v": "1"})), says("Done."))
    assert project.run("test", "--record").code == project.run("test").code == 0
    (recording,) = (
        one for one in project.root.glob("agents/**/*") if one.is_file() and "toolsets: 1" in one.read_text()
    )
    recording.write_text(recording.read_text().replace('"required": []', '"required": ["v"]'))
    assert project.run("test").code == 1
    recording.write_text(recording.read_text().replace("  toolsets: 1\n", ""))
    assert project.run("test").code == 0
    describe(project, "http://127.0.0.1:9", paths | {"/b": {"get": {}}})
    assert project.run("test").code == 1


def test_diff_reports_an_edit_to_a_large_file_by_the_prefixed_name(project):
    large(project, "https://shop.example")
    project.agent("tools: {t: {openapi: api.json, prefix: p}}")
    for command in ("init", "add .", "-c user.name=a -c user.email=a@b.example -c commit.gpgsign=false commit -m a"):
        subprocess.run(["git", *command.split()], cwd=project.root, check=True, capture_output=True)
    large(project, "https://shop.example", method="delete")
    said = project.run("diff").out
    assert 'The tool "p_act" of "t" can now send "DELETE"' in said and "Changed API description" in said
