"""`output`, attachments and the model's window."""

import base64
import json

import pytest

import runner
from tests.support.provider import calls, fails, says

OUTPUT = "output:\n  topic: {type: string, enum: [plants, pots]}\n  urgent: {type: boolean, default: no}\n"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


@pytest.mark.parametrize(
    "reply",
    ['{"topic": "pots"}', 'Sure:\n```json\n{"topic": "pots"}\n```', 'Using {x} and [1], it is {"topic": "pots"}. Bye'],
)
def test_a_model_without_native_output_is_asked_in_the_message(project, provider, reply):
    provider.will(says(reply))
    outcome = project.run(project.agent(OUTPUT + "instructions: Sort."), "Hi")
    assert (outcome.code, json.loads(outcome.out)) == (0, {"topic": "pots", "urgent": False})
    assert provider.last.system == "Sort." and '"plants"' in provider.last.said[0][1]
    assert "response_format" not in provider.last.body


def test_a_model_with_native_output_is_given_the_schema_and_still_checked(project, provider):
    provider.otherwise = says('{"topic": "cars"}')
    outcome = project.run(project.agent(OUTPUT, model="openai:gpt-4o"), "Hi", "--json")
    assert (outcome.code, outcome.json["error"]["kind"], "parsed" in outcome.json) == (1, "invalidOutput", False)
    assert provider.requests[0].body["response_format"]["json_schema"]["schema"]["required"] == ["topic"]
    assert provider.requests[0].said == [("user", "Hi")]


def test_a_repair_names_the_problem_runs_no_tool_again_and_leaves_no_trace(project, provider):
    agent = project.agent(OUTPUT + "tools: {look: {description: Look., returns: 1}}")
    provider.will(calls(("look", {})), says('{"topic": "cars"}'), says('{"topic": "pots"}'), says('{"topic": "pots"}'))
    events = project.run(agent, "Hi", "--events", "--session", "s").lines
    assert "'cars' is not one of" in provider.last.said[-1][1]
    assert [event["text"] for event in events if event["type"] == "text"] == ['{"topic": "pots", "urgent": false}']
    result = events[-1]
    assert (result["parsed"]["topic"], len(result["toolCalls"]), result["usage"]["totalTokens"]) == ("pots", 1, 45)
    project.run(agent, "More", "--session", "s")
    assert "cars" not in str(provider.last.said)


@pytest.mark.parametrize(
    ("setting", "requests"),
    [("", 2), ("controls: {maxValidationRetries: 0}", 1), ("controls: {maxValidationRetries: 3}", 4)],
)
@pytest.mark.parametrize("reply", ["No.", '{"a": {"topic": "pots"}, "b": '])
def test_an_answer_that_never_fits_is_a_failure_with_nothing_printed(project, provider, setting, requests, reply):
    provider.otherwise = says(reply)
    outcome = project.run(project.agent(OUTPUT + setting), "Hi")
    assert (outcome.code, outcome.out, len(provider.requests)) == (1, "", requests)


def test_output_may_be_a_whole_schema(project, provider):
    provider.will(says("[1, 2]"))
    assert project.run(project.agent("output: {type: array, items: {type: integer}}"), "Hi", "--json").json[
        "parsed"
    ] == [1, 2]


def test_an_image_goes_by_its_real_type_and_stays_in_the_session(project, provider):
    project.write("photo.jpg", PNG)
    project.write("note.txt", "Grüße aus Köln, schöne Grüße\r\nZwei".encode("utf-8-sig"))
    agent = project.agent()
    assert project.run(agent, "Look", "--attach", "photo.jpg", "--attach", "note.txt", "--session", "s").code == 0
    project.run(agent, "More", "--session", "s")
    first = json.dumps(provider.last.said[0], ensure_ascii=False)
    assert f"data:image/png;base64,{base64.b64encode(PNG).decode()}" in first and "schöne Grüße\\nZwei" in first
    project.run(project.agent("capabilities: {vision: no}"), "More", "--session", "s")
    assert "photo.jpg was attached, and you cannot see it" in provider.last.said[0][1]


@pytest.mark.parametrize(
    ("content", "setting", "said"),
    [
        (None, "", "No such file"),
        (b"PK\x03\x04 a document", "", "not of a kind that can be read"),
        ("£5".encode("cp1252"), "", "UTF-8"),
        (PNG + bytes(20 * 2**20), "", "limit of 20 MB"),
        (PNG, "capabilities: {vision: false}", "cannot look at images"),
    ],
    ids=["missing", "other", "Windows-1252", "large", "blind"],
)
def test_what_cannot_be_attached_stops_the_run(project, provider, content, setting, said):
    if content:
        project.write("file", content)
    outcome = project.run(project.agent(setting), "Look", "--attach", "file")
    assert (outcome.code, provider.requests) == (2, []) and said in outcome.err


def test_a_file_needs_no_message(project, provider):
    photo, note, agent = project.write("photo.png", PNG), project.write("note.txt", "Water daily."), project.agent()
    assert project.run(agent, "--attach", photo).out == "Hello.\n"
    assert base64.b64encode(PNG).decode() in str(provider.last.said)
    assert project.run(agent, "--attach", note).out == "Hello.\n" and "Water daily." in provider.last.said[0][1]
    assert runner.load(agent).generate("", attach=[photo]).text == "Hello."


def test_old_exchanges_make_way_when_the_window_is_full(project, provider):
    agent = project.agent("contextWindow: 400")
    outcomes = [project.run(agent, str(n) * 400, "--session", "s") for n in range(4)]
    assert [text[0] for role, text in provider.last.said if role == "user"] == ["1", "2", "3"][
        -len(provider.last.said) // 2 :
    ]
    assert len(provider.last.said) < 7 and "is not shown" in outcomes[-1].err
    too_long = project.run(agent, "x" * 2000)
    assert too_long.code == 1 and "holds 400" in too_long.err


def test_a_soul_that_cannot_fit_the_model_is_an_error(project):
    project.write("souls/a.md", "word " * 7000)
    outcome = project.run("validate", project.agent("soul: a\ncontextWindow: 8192"))
    assert outcome.code == 2 and "a.yaml:1:1: error: The prompt comes to about 8,750 tokens" in outcome.err


@pytest.mark.parametrize(
    ("kind", "good"), [("date", "2027-01-31"), ("date-time", "2027-01-31T09:00:00Z"), ("email", "a@b.c")]
)
def test_a_format_is_checked(project, provider, kind, good):
    provider.will(says('{"a": "soon"}'), says(json.dumps({"a": good})))
    assert project.run(project.agent(f"output: {{a: {{type: string, format: {kind}}}}}"), "Hi", "--json").json[
        "parsed"
    ] == {"a": good}


def test_a_fallback_that_cannot_see_is_passed_over(project, provider):
    project.write("photo.png", PNG)
    provider.will(fails(503))
    agent = project.agent(
        "retry: {attempts: 1}\nfallbackProviders: [{model: blind, capabilities: {vision: no}}, sighted]"
    )
    assert project.run(agent, "Look", "--attach", "photo.png", "--json").json["model"] == "openai-compatible:sighted"
