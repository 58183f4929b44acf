"""`python -m tests.simulation`: run many seeds on all cores, or show what happens in one."""

import argparse
import gc
import itertools
import multiprocessing
import os
import sys
import time
from collections import Counter
from contextlib import nullcontext
from functools import partial

from tests.simulation.guards import GUARDS
from tests.simulation.scenario import Scenario
from tests.simulation.simulate import simulate


def _run(guard, seed):
    with GUARDS[guard].removed() if guard else nullcontext():
        return simulate(seed)


def _show(guard, seed):
    scenario, outcome = Scenario(seed), _run(guard, seed)
    for name, text in scenario.files(scenario.versions[0]).items():
        print(f"# {name}\n{text}")
    print(*outcome.trace, sep="\n")
    return bool(outcome.violations)


def _sweep(guard, seeds, jobs):
    began, counts, done, failed = time.monotonic(), Counter(), 0, 0
    gc.set_threshold(50_000)
    with multiprocessing.Pool(jobs) as pool:
        for outcome in pool.imap(partial(_run, guard), seeds):
            counts, done = counts + outcome.counts, done + 1
            if outcome.violations:
                failed += 1
                print(f"Seed {outcome.seed} failed. {outcome.violations[0].splitlines()[0]}", flush=True)
                if guard:
                    break
    print(*(f"{count:9,} {kind}" for kind, count in sorted(counts.items())), sep="\n")
    print(f"{failed} of {done:,} seeds failed, in {time.monotonic() - began:.0f} seconds.")
    if failed:
        print(f"To see one:  python -m tests.simulation --seed N{f' --without {guard}' if guard else ''}")
    return bool(failed)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("--seeds", type=int, default=200, help="how many to run (200)")
    parser.add_argument("--first", type=int, default=0, help="the seed to start from (0)")
    parser.add_argument("--jobs", type=int, help="how many at once (one for each core)")
    parser.add_argument("--seed", type=int, help="run only this one, and print its files and its trace")
    parser.add_argument("--without", choices=GUARDS, help="take a guard out, and stop at the first seed that fails")
    options = parser.parse_args()
    # Such as AGENTRUN_DATABASE_URL, which would lead to a real store.
    for name in [name for name in os.environ if name.startswith("AGENTRUN_")]:
        del os.environ[name]
    if options.seed is not None:
        return _show(options.without, options.seed)
    seeds = GUARDS[options.without].seeds(options.first) if options.without else itertools.count(options.first)
    return _sweep(options.without, itertools.islice(seeds, options.seeds), options.jobs)


if __name__ == "__main__":
    sys.exit(main())
