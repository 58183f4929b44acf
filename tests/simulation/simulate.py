"""Run one seed."""

import contextlib
import json
import os
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from click.testing import CliRunner

from runner.cli import cli
from tests.simulation import invariants
from tests.simulation.fakes import faked
from tests.simulation.loop import Stuck
from tests.simulation.people import People
from tests.simulation.scenario import Scenario
from tests.simulation.world import World

_RAM_DISK = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


class Outcome(NamedTuple):
    seed: int
    violations: list[str]
    trace: list[str]
    counts: Counter[str]


def _usage_by_command(root):
    with contextlib.chdir(root):
        printed = CliRunner().invoke(cli, ["usage", "--json"], catch_exceptions=False).stdout
    return json.loads(printed)["total"].get("costUSD", 0)


def simulate(seed):
    with tempfile.TemporaryDirectory(prefix="simulation-", dir=_RAM_DISK, ignore_cleanup_errors=True) as folder:
        (Path(folder) / "agents").mkdir()
        world = World(Scenario(seed), Path(folder).resolve())
        world.note(f"strategy {world.scenario.strategy}")
        with faked(world):
            try:
                rows = world.loop.run_until_complete(People(world).live())
                invariants.check_total(world, rows, "agentrun usage", _usage_by_command(world.root))
            except Stuck:
                world.fail("nothing waits for ever", "a request was never answered")
            except Exception as error:
                world.on_exception(error)
            outcome = Outcome(seed, list(world.violations), list(world.trace), world.counts.copy())
            world.close()
    return outcome
