"""The tools that come ready-made."""

import json
import sys

import pytest

from runner.tools import fetch_page
from tests.support.platforms import needs_posix
from tests.support.provider import calls, says
from tests.tools.test_http import problems, results, serving


@pytest.mark.parametrize(
    ("expression", "answer"),
    [("0.1+0.2", "0.3"), ("1/3*3", "1"), ("2^10 * 100", "102400"), ("round(2.665, 2)", "2.67"), ("-7 % 3", "2")],
)
def test_sums_come_out_as_on_paper(project, expression, answer):
    assert results(project, {"builtin": "calculator"}, {"expression": expression}) == [answer]


@pytest.mark.parametrize(
    ("expression", "said"),
    [("9**9**9", "too large"), ("1/0", "by zero"), ("100 + 15% - 3", "0.15"), ("open('x')", "cannot be read")],
)
def test_a_sum_with_no_answer_is_explained(project, expression, said):
    assert said in results(project, {"builtin": "calculator"}, {"expression": expression})[0]


def test_the_clock_knows_time_zones(project):
    told = results(project, {"builtin": "clock"}, {"timeZone": "Asia/Tokyo"}, {"timeZone": "Tokyo"}, {})
    assert json.loads(told[0])["now"].endswith("+09:00")
    assert "Did you mean Asia/Tokyo?" in told[1]
    assert "weekday" in json.loads(told[2])


def test_files_stay_within_their_folder(project):
    outside = project.write("outside.txt", "private")
    hidden = project.write("notes/.env", "private")
    project.write("notes/old.txt", "Grüße aus Köln".encode("utf-16"))
    (project.root / "notes/out").symlink_to(project.root)
    (project.root / "notes/shown").symlink_to(hidden)
    names = [str(outside), "../outside.txt", "..\\outside.txt", "out/outside.txt", ".env", "shown"]
    folder = {"folder": "../notes", "askWhen": False}
    told = results(project, {"builtin": "readFile"} | folder, *({"path": name} for name in ["old.txt", *names]))
    assert told[0] == "Grüße aus Köln"
    assert not any(one == "private" for one in told)
    results(project, {"builtin": "writeFile"} | folder, *({"path": name, "content": "x"} for name in ["a/b", *names]))
    assert [path.read_text() for path in (outside, hidden, project.root / "notes/a/b")] == ["private", "private", "x"]
    assert json.loads(results(project, {"builtin": "listFiles"} | folder, {})[0]) == ["a/", "old.txt"]


def test_an_agent_cannot_rewrite_itself(project):
    tool = {"builtin": "writeFile", "folder": ".", "askWhen": False}
    assert "define this agent" in results(project, tool, {"path": "a.yaml", "content": ""})[0]


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("report.py", [sys.executable, "-u", "report.py", "data.txt"]),
        ("jobs/report.py", [sys.executable, "-m", "jobs.report"]),
        pytest.param(
            "my jobs/send", ["env", "sh", "-c", "wc data.txt; cd 'my jobs' && ./send < ../data.txt"], marks=needs_posix
        ),
        *(
            pytest.param("job", ["sh", "-ec", line], marks=needs_posix)
            for line in (
                "sort data.txt|python3 -u job>data.txt",
                "sed s/a/b/ data.txt\n. job",
                'echo "Total: $(sh job data.txt)"',
                'if true; then sh "$PWD/job" 2>&1; fi > data.txt',
                "S=job; timeout 5 bash $S",
                "sed -f job data.txt",
                "sh < job; python3 -c \"open('data.txt')\"",
                "sh -c 'uv run job data.txt'",
            )
        ),
    ],
)
def test_nor_a_script_that_a_tool_runs(project, name, command):
    script, data = project.write(f"agents/{name}", "old"), project.write("agents/data.txt", "old")
    tools = {
        "report": {"description": "D", "command": command},
        "write": {"builtin": "writeFile", "folder": ".", "askWhen": False},
    }
    writes = (("write", {"path": path, "content": "new"}) for path in (name, "data.txt"))
    project.provider.will(calls(*writes), says("Done."))
    project.run(project.agent(f"tools: {json.dumps(tools)}"), "Go")
    assert (script.read_text(), data.read_text()) == ("old", "new")


def test_nor_the_code_of_another_seat_or_of_a_hook(project):
    code = [project.write(f"agents/{name}.py", "def f(*_): ...") for name in ("script", "function", "hook")]
    project.agent(f"""
        on: {{agentStart: {{python: 'hook.py:f'}}}}
        agents:
          writer:
            tools: {{write: {{builtin: writeFile, folder: ., askWhen: false}}}}
          other:
            tools:
              run: {{description: D, command: {json.dumps([sys.executable, "script.py"])}}}
              call: {{description: D, python: 'function.py:f'}}
        """)
    names = [*(path.name for path in code), "free.py"]
    project.provider.will(calls(*(("write", {"path": name, "content": "new"}) for name in names)), says("Done."))
    assert project.run("agents/a.yaml", "Go").code == 0
    assert [(project.root / "agents" / name).read_text() == "new" for name in names] == [False, False, False, True]


def test_a_missing_folder_gets_a_suggestion(project):
    project.write("notes/a.txt", "a")
    assert "Did you mean '../notes'?" in problems(project, {"builtin": "readFile", "folder": "../ntoes"})


def test_a_private_page_is_not_fetched(project):
    with serving() as private:
        urls = [private.url, private.url.replace("127.0.0.1", "localhost")]
        told = results(project, {"builtin": "fetchPage"}, *({"url": url} for url in urls))
    assert all("private address" in one for one in told)
    assert not private.seen


def test_a_public_page_is_fetched_but_cannot_lead_to_a_private_one(project, monkeypatch):
    monkeypatch.setattr(fetch_page, "is_public", lambda address: address == "127.0.0.2")
    with serving() as private, serving("127.0.0.2") as public:
        public.pages["/"] = 200, {"content-type": "text/html"}, b"<p>See <a href='/tea'>tea</a>"
        public.pages["/in"] = 302, {"location": private.url}, b""
        told = results(project, {"builtin": "fetchPage"}, {"url": public.url}, {"url": public.url + "/in"})
        for setting, domain, said in ("blocked", "127.0.0.2", "is blocked"), ("allowed", "a.example", "not allowed"):
            tool = {"builtin": "fetchPage", f"{setting}Domains": [domain]}
            assert said in results(project, tool, {"url": public.url})[0]
    assert told[0] == f"See tea ({public.url}/tea)"
    assert "private address" in told[1]
    assert (len(public.seen), private.seen) == (2, [])


def test_addresses_are_classified():
    private = ["10.0.0.1", "169.254.0.1", "100.64.0.1", "0.0.0.0", "224.0.0.1", "::1", "fe80::1", "fd00::1"]
    wrapped = ["::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "::10.0.0.1"]
    assert not any(map(fetch_page.is_public, private + wrapped))
    assert all(map(fetch_page.is_public, ["8.8.8.8", "2606:4700::1"]))
