import asyncio
import os
from pathlib import Path

import pytest

from runner.core.events import ignore
from runner.models.local import engine, served
from runner.models.local.cache import Cache
from runner.models.local.sources import Source
from tests.models.local.hub import Hub
from tests.models.local.tiny import checkpoint


@pytest.fixture(autouse=True)
def fresh_process(network_log, monkeypatch):
    """Each test starts as a new process would: nothing loaded, and nothing said yet."""
    monkeypatch.setenv("AGENTRUN_THREADS", "1")
    monkeypatch.setattr(served, "_said", set())
    monkeypatch.setattr(engine, "_engines", {})
    yield
    for one in engine._engines.values():
        one.unload()


@pytest.fixture
def hub(monkeypatch):
    hub = Hub()
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    yield hub
    hub.close()


@pytest.fixture
def models(network_log):
    return Path(os.environ["AGENTRUN_CACHE"]) / "models"


@pytest.fixture(scope="session")
def gguf_bytes(tmp_path_factory):
    hub = Hub()
    hub.repos["acme/tiny"] = checkpoint()
    cache = Cache({"HF_ENDPOINT": hub.url, "AGENTRUN_CACHE": str(tmp_path_factory.mktemp("converted"))})
    try:
        return asyncio.run(cache.obtain(Source("acme/tiny"), ignore))[1].read_bytes()
    finally:
        hub.close()


@pytest.fixture
def gguf_file(tmp_path, gguf_bytes):
    path = tmp_path / "my model.gguf"
    path.write_bytes(gguf_bytes)
    return path
