import random
import runpy

import pytest
from jsonschema import Draft202012Validator

from runner.definitions.schema.shape import SCHEMA_FILES, Shape, schema_file, validator_for
from tests.support.project import CHECKOUT

GENERATED = runpy.run_path(str(CHECKOUT / "docs/generate.py"))["GENERATED"]


@pytest.mark.parametrize("name", GENERATED)
def test_what_is_generated_from_the_schemas_is_current(name):
    assert (CHECKOUT / name).read_text(encoding="utf-8") == GENERATED[name](), "run docs/generate.py"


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
