"""LibreOffice, which makes real files and shows what a person sees in them."""

import os
import shutil
import subprocess

import pytest


def convert(files, to, folder):
    """Converts `files` in one start of LibreOffice. `to` is an ending, or `ending:filter:options`."""
    if not (program := shutil.which("soffice")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("LibreOffice is not installed.")
    # Two copies that share a profile hand their work to each other, so each process of tests has its own.
    profile = (folder.parent / f"libreoffice-{os.getpid()}").as_uri()
    command = [program, "--headless", f"-env:UserInstallation={profile}", "--convert-to", to, "--outdir", folder]
    subprocess.run([*command, *files], check=True, capture_output=True, timeout=180)
    return [folder / f"{file.stem}.{to.partition(':')[0]}" for file in files]
