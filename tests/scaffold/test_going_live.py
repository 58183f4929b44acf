"""`agentrun new --deploy`, and the support starter's set-up for a website."""

import json
import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from runner.cli.commands import serve
from runner.scaffold import deployment
from tests.scaffold.test_new import contents, empty  # noqa: F401
from tests.support.provider import calls, says

FILES = {".dockerignore", "Dockerfile", "agentrun.service", "compose.yaml"}
SOURCE = "git+https://git.example/team/agentrun@0123abc"


def test_in_a_project_it_adds_only_these_files_and_overwrites_nothing(project):
    project.agent()
    project.write("docker-compose.yml", "mine")
    project.write("Dockerfile", "mine")
    before = contents(project.root)
    made = project.run("new", "--deploy")
    after = contents(project.root)
    assert made.code == 0 and "docker-compose.yml is already there" in made.err
    assert after.keys() - before.keys() == {".dockerignore", "agentrun.service"} and before.items() <= after.items()
    assert project.run("new", "--deploy").out.startswith("Nothing was added") and contents(project.root) == after


@pytest.mark.parametrize("source", [SOURCE, None])
def test_a_new_project_installs_from_an_address_and_serves_with_options_that_exist(empty, monkeypatch, source):  # noqa: F811
    monkeypatch.setattr(deployment, "installed_from", lambda: source)
    made = empty.run("new", "--deploy")
    texts = {name: Path(name).read_text() for name in FILES}
    assert made.code == 0 and Path("agents/assistant.yaml").exists()
    assert empty.run("validate", "--strict").code == 0
    for name in ("Dockerfile", "agentrun.service"):
        assert (source or "FILL-IN") in texts[name] and (f"FILL IN in {name}" in made.out) == (not source)
        assert all("@" in line for line in texts[name].splitlines() if "pip install" in line)
    assert not any(re.search("__[A-Z_]+__", text) for text in texts.values())
    service = YAML(typ="safe").load(texts["compose.yaml"])["services"]["agentrun"]
    assert "ports" not in service
    in_image = json.loads(texts["Dockerfile"].rpartition("\nCMD ")[2])
    in_unit = re.findall(r"--[\w-]+", texts["agentrun.service"].partition("ExecStart=")[2].splitlines()[0])
    # Not `make_context`: click would keep its help option, which has no -h, for the rest of the process.
    hosts = []
    monkeypatch.setattr(serve.command, "callback", lambda host, **_: hosts.append(host))
    for words in (in_image[2:], [re.sub(r"\$\{.*", "a.example", word) for word in service["command"][2:]]):
        empty.run("serve", *words)
    assert hosts == ["0.0.0.0", "0.0.0.0"]
    assert "-h, --help" in empty.run("serve", "-h").out
    assert set(in_unit) <= {name for option in serve.command.params for name in option.opts}


def test_the_support_starter_answers_from_its_documents_and_its_test_passes(empty):  # noqa: F811
    empty.run("new", "--starter", "support")
    empty.provider.will(says("Monday to Saturday."))
    assert empty.run("test", "--record").code == 0
    assert "from 9 to 6" in json.dumps(empty.provider.last.body)
    assert empty.run("test").code == 0


def test_the_support_starter_does_not_take_over_a_folder_of_documents(empty):  # noqa: F811
    empty.write("documents/support/salaries.md", "Private")
    assert "is already there" in empty.run("new", "--starter", "support").err


def test_the_support_starter_goes_live_once_its_set_up_is_uncommented(empty, monkeypatch):  # noqa: F811
    empty.run("new", "--starter", "support")
    agent = Path("agents/support.yaml")
    above, line, rest = agent.read_text().partition("as far as the empty line.\n")
    block, _, below = rest.partition("\n\n")
    agent.write_text(f"{above}{line}{re.sub(r'(?m)^# ', '', block)}\n\n{below}")
    empty.write(".env", f"SITE_SECRET={'s3cret-' * 6}\n")
    assert {"channels", "handover", "conversations", "controls", "tools"} <= YAML(typ="safe").load(agent).keys()
    with monkeypatch.context() as patch:
        patch.delenv("OLLAMA_BASE_URL")
        patch.setenv("OPENAI_API_KEY", "made-up")
        checked = empty.run("validate", "--strict")
    assert checked.code == 0, checked.out + checked.err
    agent.write_text(f"{agent.read_text()}price: {{input: 0, output: 0}}\n")
    empty.provider.will(calls(("my_orders", {})), says("On its way."))
    assert empty.run(agent, "Where is my order?", "--var", "user_email=ann@example.com").code == 0
    assert [row["Order"] for row in json.loads(empty.provider.last.said[-1][1])] == ["1001"]
