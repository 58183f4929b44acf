"""A program that imports the modules it is given, and then forks a Python process for each request. See forking.py."""

import fcntl
import gc
import importlib
import json
import os
import runpy
import socket
import sys
import termios


def serve(channel):
    """It returns only in a new process, with what that is to run."""
    while True:
        request, streams, *_ = socket.recv_fds(channel, 2**20, 3)
        if not request:
            os._exit(0)
        # The process in between ends at once, so that the test's process adopts the new one.
        if (between := os.fork()) == 0:
            if pid := os.fork():
                channel.send(str(pid).encode())
                os._exit(0)
            channel.close()
            return json.loads(request), streams
        os.waitpid(between, 0)
        channel.send(b"adopted")
        for stream in streams:
            os.close(stream)


def run(request, streams):
    for number, (name, stream) in enumerate(zip(("stdin", "stdout", "stderr"), streams, strict=True)):
        os.dup2(stream, number)
        os.close(stream)
        old, buffering = getattr(sys, name), 1 if name == "stderr" else -1
        new = open(number, old.mode, buffering, old.encoding, old.errors, "\n", closefd=False)  # noqa: SIM115
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)
    if request["new_session"]:
        os.setsid()
        if os.isatty(0):
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    option, program, *arguments = request["arguments"]
    sys.argv = [option, *arguments]
    if option == "-m":
        sys.path[0] = os.getcwd()
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = ""
        exec(program, {"__name__": "__main__"})


if __name__ == "__main__":
    # As `runner.cli.main` does, which here comes after the imports.
    sys.modules["httpx._main"] = None
    gc.disable()
    for module in sys.argv[2:]:
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    run(*serve(socket.socket(fileno=int(sys.argv[1]))))
