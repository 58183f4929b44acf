import random
import re
import runpy

import pytest
from jsonschema import Draft202012Validator

from runner.build.features import FEATURES, FeatureEntry
from runner.definitions.shape import SCHEMA_FILES, Shape, schema_file, validator_for
from tests.support.project import CHECKOUT

generated = runpy.run_path(str(CHECKOUT / "docs/generate.py"))["generated"]
GENERATED = generated()
REFERENCE = CHECKOUT / "docs/reference"


def settings_on(text):
    return re.findall(r"^\| `(.+?)` \|", text, re.MULTILINE)


def settings_of(schema):
    return sorted({".".join(path) for path, _ in Shape.of_file(schema).settings_inside()})


@pytest.mark.parametrize("name", GENERATED)
def test_what_is_generated_from_the_schemas_is_current(name):
    assert (CHECKOUT / name).exists(), "run docs/generate.py"
    assert (CHECKOUT / name).read_text(encoding="utf-8") == GENERATED[name], "run docs/generate.py"


def test_no_page_of_the_reference_is_left_over():
    pages = {page.relative_to(CHECKOUT).as_posix() for page in REFERENCE.rglob("*.md")}
    assert pages - GENERATED.keys() == set(), "run docs/generate.py"


def test_every_setting_is_on_exactly_one_page_and_the_index_lists_every_page():
    pages = {page.name: settings_on(page.read_text(encoding="utf-8")) for page in REFERENCE.glob("*.md")}
    index = (REFERENCE / "README.md").read_text(encoding="utf-8")

    assert pages.pop("README.md") == []
    assert sorted(re.findall(r"\]\((.+?)\)", index)) == sorted(pages)
    assert [name for name, settings in pages.items() if not settings] == []
    assert sorted(pages.pop("souls.md")) == settings_of("soul.schema.json")
    assert sorted(pages.pop("tests.md")) == settings_of("test.schema.json")
    assert pages.pop("parameters.md") == list(schema_file("agent.schema.json")["$defs"]["field"]["properties"])
    assert sorted(name for settings in pages.values() for name in settings) == settings_of("agent.schema.json")


def test_a_new_feature_gets_a_page_with_no_edit_of_the_generator(monkeypatch):
    colour = Shape({"type": "string", "description": "The paint.", "examples": ["red"]}, "agent.schema.json")
    monkeypatch.setitem(Shape.of_file("agent.schema.json").properties, "colour", colour)
    monkeypatch.setitem(FEATURES, "paint", FeatureEntry("paint.feature", ("colour",)))

    files = generated()

    assert settings_on(files["docs/reference/paint.md"]) == ["colour"]
    assert "| [Paint](paint.md) | `colour` |" in files["docs/reference/README.md"]


@pytest.mark.parametrize("name", SCHEMA_FILES)
def test_every_setting_has_a_description_and_an_example(name):
    Draft202012Validator.check_schema(schema_file(name))
    settings = dict(Shape.of_file(name).settings_inside())
    assert settings
    assert [path for path, shape in settings.items() if not (shape.get("description") and shape.get("examples"))] == []


@pytest.mark.parametrize("name", SCHEMA_FILES)
def test_the_quick_check_never_passes_what_jsonschema_refuses(name):
    rng, root, validator = random.Random(name), Shape.of_file(name), validator_for({"$ref": name})
    odd = [None, True, 0, 1, -1, 0.5, 10**9, "", "object", [], ["a"], [{}], {}, {"type": "object"}, {"zebra": 1}]

    def some_value(shape, depth):
        if rng.random() < 0.15 or depth > 5:
            return rng.choice(odd)
        shape = Shape({"$ref": "#/$defs/field"}, name) if shape.get("x-opaque") and "else" in shape.schema else shape
        if shape.properties:
            names = rng.sample(list(shape.properties), min(2, len(shape.properties))) + shape.get("required", [])
            return {key: some_value(shape.properties[key], depth + 1) for key in names}
        if isinstance(shape.get("additionalProperties"), dict):
            return {"any": some_value(shape.others, depth + 1)}
        return rng.choice(shape.get("examples", odd))

    values = [some_value(root, 0) for _ in range(1500)]
    assert [value for value in values if root.quick_verdict(value) and not validator.is_valid(value)] == []
    assert name == "export.schema.json" or sum(bool(root.quick_verdict(value)) for value in values) > 300
