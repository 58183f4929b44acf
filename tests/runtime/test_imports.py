"""What the runtime leaves unloaded."""

import subprocess
import sys


def test_a_plain_one_shot_imports_nothing_for_approvals_staff_or_batches(project):
    command = [sys.executable, "-X", "importtime", "-m", "runner", project.agent(), "Hi"]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    imported = {line.rpartition(" runner.")[2] for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "store.runs" in imported
    unused = {f"store.{name}" for name in ("approvals", "economy", "handovers", "review", "spend")}
    assert not imported & {*unused, "runtime.with_staff", "runtime.review_notes"}
