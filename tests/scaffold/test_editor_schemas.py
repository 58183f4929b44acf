"""What the real yaml-language-server, which editors run, makes of a new project."""

import json
import queue
import shutil
import subprocess
import threading

import pytest

from runner.scaffold.starters import starters
from tests.support.project import CHECKOUT, COMMAND

pytestmark = [
    pytest.mark.slow,
    pytest.mark.downloads,
    pytest.mark.skipif(not shutil.which("npm"), reason="npm is not on PATH"),
]

SERVER = "yaml-language-server@1.25.0"
# With its catalogues off, all that the server knows comes from the project's own files.
SETTINGS = {"yaml": {"schemaStore": {"enable": False}, "kubernetesCRDStore": {"enable": False}}}
CURSOR = "‸"
TOOL = "tools:\n  find:\n    parameters:\n      order:\n        "


class Editor:
    """The editor's side of the Language Server Protocol."""

    def __init__(self, process, root):
        self.root, self._process = root, process
        self._messages, self._count = queue.Queue(), 0
        threading.Thread(target=self._listen, daemon=True).start()
        self._request("initialize", rootUri=root.as_uri(), capabilities={"workspace": {"configuration": True}})
        self._send(method="initialized", params={})

    def underlined(self, text):
        return [problem["message"] for problem in self._open(text)[1]]

    def offered(self, text):
        return {item["label"] for item in self._at_cursor("completion", text)["items"]}

    def hover(self, text):
        return self._at_cursor("hover", text)["contents"]["value"].replace("\\", "")

    def _at_cursor(self, question, text):
        above = text.partition(CURSOR)[0].split("\n")
        uri, _ = self._open(text.replace(CURSOR, ""))
        position = {"line": len(above) - 1, "character": len(above[-1])}
        return self._request(f"textDocument/{question}", textDocument={"uri": uri}, position=position)

    def _open(self, text):
        self._count += 1
        uri = (self.root / f"agents/open-{self._count}.yaml").as_uri()
        document = {"uri": uri, "languageId": "yaml", "version": 1, "text": text}
        self._send(method="textDocument/didOpen", params={"textDocument": document})
        published = self._until(lambda m: m.get("method", "").endswith("Diagnostics") and m["params"]["uri"] == uri)
        return uri, published["params"]["diagnostics"]

    def _request(self, method, **params):
        self._count += 1
        self._send(id=self._count, method=method, params=params)
        return self._until(lambda message: "method" not in message and message["id"] == self._count)["result"]

    def _until(self, is_wanted):
        while not is_wanted(message := self._messages.get(timeout=60)):
            if message.get("method") == "workspace/configuration":
                self._send(
                    id=message["id"], result=[SETTINGS.get(i["section"], {}) for i in message["params"]["items"]]
                )
            elif "method" in message and "id" in message:
                self._send(id=message["id"], result=None)
        return message

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def _listen(self):
        stream = self._process.stdout
        while header := stream.readline():
            stream.readline()
            self._messages.put(json.loads(stream.read(int(header.partition(b":")[2]))))


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    tools, root = tmp_path_factory.mktemp("server"), tmp_path_factory.mktemp("editing") / "my agents"
    install = [shutil.which("npm"), "install", "--prefix", tools, "--no-audit", "--no-fund", "--ignore-scripts", SERVER]
    subprocess.run(install, cwd=tools, check=True)
    for starter in starters():
        subprocess.run([*COMMAND, "new", root, "--starter", starter], stdin=subprocess.DEVNULL, check=True)
    command = ["node", tools / "node_modules/yaml-language-server/bin/yaml-language-server", "--stdio"]
    with subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Editor(process, root)
        finally:
            process.kill()


@pytest.fixture
def start(editor):
    """A new agent's file, to which a test adds lines."""
    return (editor.root / "agents/assistant.yaml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("", {"model", "personality", "tools", "temperature"}),
        ("personality:\n  ", {"honesty", "openness", "agreeableness"}),
        ("tools:\n  find:\n    ", {"description", "parameters", "returns"}),
        (TOOL, {"type", "description", "default", "enum"}),
        (TOOL + "type: ", {"string", "number", "boolean"}),
    ],
)
def test_completion(editor, start, typed, expected):
    assert expected <= editor.offered(f"{start}{typed}{CURSOR}\n")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("temp‸erature: 0.3", "How much the wording varies"),
        ("person‸ality:\n  honesty: 0.9", "Six traits"),
        ("personality:\n  hon‸esty: 0.9", "High is candid"),
        ("tools:\n  find:\n    param‸eters: {}", "What the model must fill in"),
        (TOOL + "ty‸pe: string", "The kind of value"),
    ],
)
def test_hover_text(editor, start, typed, expected):
    assert expected in editor.hover(f"{start}{typed}\n")


def test_no_starter_or_example_is_underlined(editor):
    made = list(editor.root.glob("agents/*.yaml"))
    assert len(made) == 2 * len(starters()), "each has an agent and its tests"
    for path in [*made, *CHECKOUT.glob("agents/*.yaml")]:
        assert editor.underlined(path.read_text(encoding="utf-8")) == [], path.name


@pytest.mark.parametrize(
    "typed",
    [
        TOOL + "type: string",
        "tools:\n  find:\n    parameters: {type: object, properties: {order: {type: string}}}",
        "tools:\n  - name: find\n    returns: 3",
    ],
)
def test_no_way_of_writing_a_tool_is_underlined(editor, start, typed):
    assert editor.underlined(f"{start}{typed}\n") == []


@pytest.mark.parametrize("typed", ["modle: local", "personality: {honesty: 9}", TOOL + "type: text"])
def test_a_mistake_is_underlined(editor, start, typed):
    assert editor.underlined(f"{start}{typed}\n")


@pytest.mark.parametrize("typed", ["history: no", "temperature: ${WARMTH:-0.3}", "name: 007"])
def test_the_documented_false_alarms(editor, start, project, typed):
    assert editor.underlined(f"{start}{typed}\n")
    assert project.run("validate", "--strict", project.agent(typed)).code == 0
