"""A few seeds of the simulation, and proof that it can fail. `python -m tests.simulation` runs thousands."""

import itertools
import os
import subprocess
import sys

import pytest

from tests.simulation.guards import GUARDS
from tests.simulation.scenario import STRATEGIES
from tests.simulation.simulate import simulate
from tests.support.platforms import IS_WINDOWS
from tests.support.project import CHECKOUT

_SEEDS_TO_NOTICE = 60
# Where few scenarios need a guard, one that does is tried first, to save the search.
_KNOWN_SEEDS = {"late-decision": [134], "write-ahead": [94], "broken-tries": [11], "count-once": [17]}
pytestmark = pytest.mark.skipif(IS_WINDOWS, reason="a killed process leaves its store open, so it cannot be removed")


@pytest.mark.parametrize("seed", range(len(STRATEGIES)), ids=STRATEGIES)
def test_every_invariant_holds(seed):
    outcome = simulate(seed)
    assert not outcome.violations, f"To see it:  python -m tests.simulation --seed {seed}"
    assert outcome.counts["model call"]


@pytest.mark.slow
def test_a_seed_gives_the_same_trace_in_any_process():
    seed = next(seed for seed in range(100) if {"write", "resume", "decision yes"} <= simulate(seed).counts.keys())
    command = [sys.executable, "-m", "tests.simulation", "--seed", str(seed)]
    printed = subprocess.check_output(command, cwd=CHECKOUT, env=os.environ | {"PYTHONHASHSEED": "1"}, text=True)
    assert printed.endswith("\n".join(simulate(seed).trace) + "\n")


@pytest.mark.slow
@pytest.mark.parametrize("name", GUARDS)
def test_it_fails_without_a_guard(name):
    guard = GUARDS[name]
    with guard.removed():
        seeds = itertools.chain(_KNOWN_SEEDS.get(name, ()), itertools.islice(guard.seeds(), _SEEDS_TO_NOTICE))
        violations = (one for seed in seeds for one in simulate(seed).violations)
        assert any(one.startswith(guard.protects) for one in violations)
