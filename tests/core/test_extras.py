"""The advice for adding an optional part."""

import sys
import tomllib

import pytest

from runner.core.extras import EXTRAS, how_to_install
from tests.support.project import CHECKOUT


@pytest.mark.parametrize(
    ("installed", "named"),
    [([], "telegram"), (["slack_sdk", "piper_tts"], "telegram,slack,voice"), (["python_telegram_bot"], "telegram")],
)
def test_adding_a_part_keeps_those_that_are_installed(installed, named, tmp_path, monkeypatch):
    for package in installed:
        (tmp_path / f"{package}-1.0.dist-info").mkdir()

    with monkeypatch.context() as patch:
        patch.setattr(sys, "path", [str(tmp_path)])
        advice = how_to_install("telegram")

    assert advice.endswith(f'uv tool install --force ".[{named}]"')


def test_every_extra_is_known_by_one_of_its_packages():
    declared = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["optional-dependencies"]

    assert declared.keys() == EXTRAS.keys()
    assert all(any(line.startswith(EXTRAS[name]) for line in lines) for name, lines in declared.items())
