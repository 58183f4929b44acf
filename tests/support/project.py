"""A user's folder, and the command line that works in it."""

import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.support import forking

CHECKOUT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-m", "runner"]


def shared_data(name):
    """Other people's data, which is kept beside the checkout and may be absent."""
    return CHECKOUT.parent / "shared" / name


def shared_folders(name, pattern="*"):
    """Parameters for a test over shared data: one for each folder, or a single skip."""
    folders = sorted(path for path in shared_data(name).glob(pattern) if path.is_dir())
    skip = pytest.param(None, marks=pytest.mark.skip(reason=f"../shared/{name} is absent"))
    return [pytest.param(path, id=path.relative_to(shared_data(name)).as_posix()) for path in folders] or [skip]


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


class Project:
    def __init__(self, root, provider):
        self.root, self.provider = root, provider
        (root / "agents").mkdir(parents=True)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return path

    def agent(self, text="", name="agents/a.yaml", model="openai-compatible:test"):
        """Write an agent that talks to the stand-in provider. `text` starts at line 1."""
        text = textwrap.dedent(text).strip("\n")
        self.write(name, f"{text}\nmodel: {model}\nbaseUrl: {self.provider.url}\n")
        return name

    def run(self, *args, input=None):
        """The command line, in this process. A fault in the product fails the test with its traceback."""
        from runner.cli import cli

        result = CliRunner().invoke(cli, [str(arg) for arg in args], input=input, catch_exceptions=False)
        return Outcome(result.exit_code, result.stdout, result.stderr)

    def start(self, *args, **options):
        """The command line, as a process of its own."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        preload = ("runner.workers.queues",) if args[0] in ("batch", "worker") else ()
        return forking.popen([*COMMAND, *map(str, args)], preload, cwd=self.root, **streams | options)
