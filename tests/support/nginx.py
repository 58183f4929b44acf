"""A real nginx on loopback, in front of `agentrun serve`. A test module imports the fixture `behind_nginx`."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.project import CHECKOUT
from tests.support.serving import eventually

_TEMP_PATHS = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))


def documented_location():
    """The block that the docs give, for /agents and a server at 127.0.0.1:8000."""
    return re.search(r"```nginx\n(.*?)```", (CHECKOUT / "docs/hosting/server.md").read_text("utf-8"), re.S)[1]


def reserve_port():
    """Bound but not listening, so that the port goes only to a program that asks for it by number."""
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    return reservation


class Nginx:
    def __init__(self, locations):
        if sys.platform != "linux":
            pytest.skip("nginx is tried only on Linux")
        if not (program := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("nginx is not installed")
        self._folder = Path(tempfile.mkdtemp(prefix="agentrun-nginx-"))
        with reserve_port() as reservation:
            address = reservation.getsockname()
            self.origin = "http://{}:{}".format(*address)
            # As root it would hand its folders to a user who cannot reach them.
            user = "user root;" * (os.geteuid() == 0)
            (self._folder / "nginx.conf").write_text(
                f"{user} daemon off; master_process off; pid pid; events {{}}\n"
                f"http {{ access_log off; {_TEMP_PATHS} server {{ listen 127.0.0.1:{address[1]};\n{locations}\n}} }}"
            )
            self._process = subprocess.Popen([program, "-p", self._folder, "-c", "nginx.conf", "-e", "stderr"])
            eventually(lambda: (self._folder / "pid").exists() or self._process.poll() is not None)
        assert self._process.poll() is None, "nginx did not start"

    def close(self):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)


@pytest.fixture
def behind_nginx(serve):
    """`behind_nginx("--edit")` gives a server whose `url` leads through nginx, under /agents, as the docs set it up.

    `locations` replaces that set-up. `server.direct` is the address that bypasses nginx.
    """
    proxies = []

    def start(*args, locations=None, path="/agents", **options):
        with reserve_port() as reservation:
            direct = "{}:{}".format(*reservation.getsockname())
            proxies.append(Nginx((locations or documented_location()).replace("127.0.0.1:8000", direct)))
            server = serve("--port", direct.partition(":")[2], "--url", proxies[-1].origin + path, *args, **options)
        server.direct = f"http://{direct}"
        return server

    yield start
    for proxy in proxies:
        proxy.close()
