"""What the file says is what happens: every key of every schema has a change that shows, in a module of this folder."""

import importlib
import pkgutil

import pytest

import tests.settings
from runner.definitions.shape import SCHEMA_FILES, Shape

MODULES = [one.name for one in pkgutil.iter_modules(tests.settings.__path__) if one.name.startswith("of_")]
CHANGES = [change for name in MODULES for change in importlib.import_module(f"tests.settings.{name}").CHANGES]


@pytest.mark.parametrize(
    "change", [pytest.param(one, id=f"{one.schema}:{one.key}", marks=one.marks) for one in CHANGES]
)
def test_changing_it_changes_what_happens(change, new_world):
    assert change.sees[0] != change.sees[1]
    assert (
        tuple(change.watch(new_world(), change.settings(value)) for value in (change.before, change.after))
        == change.sees
    )


def test_no_setting_is_left_out():
    names = [file.partition(".")[0] for file in SCHEMA_FILES]
    settings = {(name, path) for name in names for path, _ in Shape.of_file(f"{name}.schema.json").settings_inside()}
    covered = {setting for change in CHANGES for setting in change.covers}
    assert sorted(f"{name}:{'.'.join(path)}" for name, path in settings - covered) == []
