"""The packages that pyproject.toml leaves out where they have no wheel, and what a person can do about it."""

import sys
from typing import NamedTuple

from runner.core.extras import how_to_install

_WINDOWS_ON_ARM, _INTEL_MAC = ("win32", "ARM64"), ("darwin", "x86_64")
# Every part has wheels for it.
_ESTABLISHED_PYTHON = (3, 13)
# Windows on Arm emulates x64. From 3.12 on, an emulated Python reports ARM64, and the markers would leave as much out.
_EMULATED_PYTHON = "cpython-3.11-windows-x86_64-none"


class System(NamedTuple):
    platform: str
    machine: str
    python: tuple[int, int]


def this_system() -> System:
    import platform

    return System(sys.platform, platform.machine(), sys.version_info[:2])


def is_left_out(package: str, system: System) -> bool:
    computer, python = system[:2], system.python
    on_arm, on_intel_mac = computer == _WINDOWS_ON_ARM, computer == _INTEL_MAC
    return {
        "dbos": on_arm,
        "psycopg": on_arm,
        "xllamacpp": on_arm or on_intel_mac,
        "onnxruntime": python >= (3, 15) or on_intel_mac or (on_arm and python < (3, 12)),
        "rapidocr": python >= (3, 15) or on_arm or on_intel_mac,
        "faster-whisper": python >= (3, 15) or on_arm or (on_intel_mac and python >= (3, 14)),
    }[package]


def why_missing(package: str, extra: str = "") -> str:
    """Why a package is absent and how to get it, as the end of a sentence: "Batches need a part that ..."."""
    system = this_system()
    if not is_left_out(package, system):
        return f"is not installed. {how_to_install(extra)}"
    if not is_left_out(package, system._replace(python=_ESTABLISHED_PYTHON)):
        ours, other = (".".join(map(str, python)) for python in (system.python, _ESTABLISHED_PYTHON))
        return f"is not made for Python {ours} on this computer. {how_to_install(extra, other)}"
    if system[:2] == _WINDOWS_ON_ARM:
        command = how_to_install(extra, _EMULATED_PYTHON)
        return f"is not made for Windows on Arm, which can run the Intel version instead. {command}"
    return "is not made for Macs with an Intel processor."
