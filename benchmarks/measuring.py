"""What benchmarks share: a model on loopback, the CPU time of a command, and a table of ratios."""

import os
import resource
import statistics
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
# Names the file in which run_all.py gathers the rows.
ROWS_VARIABLE = "BENCHMARK_ROWS"
# Read now, since some benchmarks clear their environment.
_ROWS_FILE = os.environ.get(ROWS_VARIABLE)
ROW_HEADINGS = f"{'figure ':>8}{'target ':>10}  {'':8}measure"


def stop_at_fallback(event: Any) -> None:
    """Receives a search's events. Figures from a search that lacks a model must not pass for the model's."""
    if event.type == "notice" and ("for now" in event.data["message"] or "keywords alone" in event.data["message"]):
        sys.exit(event.data["message"])


def data_lines(name: str) -> list[str]:
    """The lines of a file in data/, without its comments."""
    return [
        line for line in (HERE / "data" / name).read_text(encoding="utf-8").splitlines() if not line.startswith("#")
    ]


@contextmanager
def loopback_model() -> Iterator[str]:
    """Yields its base URL. It has a process of its own, so that its work is never counted."""
    with subprocess.Popen([sys.executable, HERE / "loopback_model.py"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def served_in_a_thread(handler: type[QuietHandler]) -> Iterator[str]:
    """Yields its base URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def environment(model_url: str, scratch: Path) -> dict[str, str]:
    """Nothing is inherited that could name a real provider or turn bytecode caches off."""
    return {name: os.environ[name] for name in ("PATH", "HOME", "LANG") if name in os.environ} | {
        "OPENAI_API_KEY": "benchmark",
        "OPENAI_BASE_URL": model_url,
        "AGENTRUN_HOME": str(scratch / "state"),
        "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
    }


def install_peer(requirement: str, folder: Path) -> Path:
    """In an environment of its own, which needs uv. Returns its Python."""
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, folder], check=True)
    subprocess.run(
        ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", folder, requirement], check=True
    )
    return folder / "bin" / "python"


def cpu_seconds(command: Sequence[str | Path], *, cwd: Path, env: Mapping[str, str], prints: str) -> float:
    """User and system time, of the command and every process it waits for. A wrong answer is not timed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode or done.stdout.strip() != prints:
        sys.exit(f"{command[0]} did not give the expected answer:\n{done.stdout}{done.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def interleaved(measures: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """Taking turns spreads the machine's noise evenly. One more round comes first, to warm the caches."""
    samples: dict[str, list[float]] = {name: [] for name in measures}
    for turn in range(rounds + 1):
        for name in list(measures)[:: -1 if turn % 2 else 1]:
            samples[name].append(measures[name]())
    return {name: seconds[1:] for name, seconds in samples.items()}


def print_ratios(samples: Mapping[str, Sequence[float]], baseline: str) -> dict[str, float]:
    """Returns the ratio of each median to the baseline's."""
    medians = {name: statistics.median(seconds) for name, seconds in samples.items()}
    ratios = {name: median / medians[baseline] for name, median in medians.items()}
    print(f"{'':20}{'median ms':>10}{'least':>8}{'most':>8}{'ratio':>8}")
    for name, seconds in samples.items():
        spread = f"{min(seconds) * 1000:8.0f}{max(seconds) * 1000:8.0f}"
        print(f"{name:20}{medians[name] * 1000:10.0f}{spread}{ratios[name]:8.2f}")
    return ratios


def print_row(measure: str, figure: float, target: float, *, unit: str = "", scaled: str = "") -> bool:
    """Prints a row of run_all.py's table, and returns whether the figure is at most the target.

    `scaled` says how a quick form differs from the full one.
    """
    met = figure <= target
    digits = 0 if unit else 2
    figures = f"{figure:.{digits}f} {unit}".rjust(8) + f"{target:g} {unit}".rjust(10)
    row = f"{figures}  {'met' if met else 'MISSED':8}{measure}" + (f" ({scaled})" if scaled else "")
    print(ROW_HEADINGS, row, sep="\n", flush=True)
    if _ROWS_FILE:
        with open(_ROWS_FILE, "a", encoding="utf-8") as rows:
            print(row, file=rows)
    return met
