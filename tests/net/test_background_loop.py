"""Event loops on threads of their own."""

import asyncio
import os
import subprocess
import sys

import pytest

from runner.net.background_loop import BackgroundLoop

FORKS = """
import asyncio, os
from runner.api.streams import wait_for
wait_for(asyncio.sleep(0))
if os.fork():
    os.wait()
else:
    import signal
    signal.alarm(20)
    print(wait_for(asyncio.sleep(0, "answered")))
"""


def test_work_on_one_loop_may_block_on_another():
    outer, inner = BackgroundLoop("outer"), BackgroundLoop("inner")

    async def blocking():
        return inner.submit(asyncio.sleep(0, "done")).result(20)

    assert outer.submit(blocking()).result(20) == "done"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_blocking_call_works_in_a_forked_child():
    assert subprocess.run([sys.executable, "-c", FORKS], capture_output=True, text=True).stdout == "answered\n"
