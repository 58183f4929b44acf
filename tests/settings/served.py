"""One server process for all the changes that need one. It follows edits, so each writes its agent there."""

import os
from pathlib import Path

import pytest

from tests.support.guard.loopback_only import LOG_VARIABLE
from tests.support.project import Project
from tests.support.serving import Server

SLOW = (pytest.mark.slow,)
IDLE = "model: openai-compatible:test\nbaseUrl: http://127.0.0.1:9/v1\n"


def start(folder, closing):
    project, network_log = Project(folder, None), Path(os.environ[LOG_VARIABLE])
    project.write("agents/a.yaml", IDLE)
    server = Server(project, "--rate", "10000", "--trust-proxy")

    def close():
        server.close()
        assert "Traceback" not in server.said, server.said
        assert not network_log.read_text(), "the server reached beyond loopback"

    closing.callback(close)
    return server


def serve(world, settings, files=None):
    """The server, with these settings as its agent `a`."""
    server = world.shared(start)
    for name, content in (files or {}).items():
        server.project.write(name, content)
    # An invalid file would leave the last one served.
    replace(server, (world.project.root / world.agent(settings)).read_text("utf-8"))
    outcome = server.project.run("validate", server.project.root / "agents/a.yaml")
    assert outcome.code == 0, outcome.err
    return server


def replace(server, text):
    """In one step, since the server may look at any moment."""
    server.project.write("next", text).replace(server.project.root / "agents/a.yaml")
