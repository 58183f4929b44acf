"""Write what is generated from the schemas: the typed view of an agent's settings, and the reference page.

Run it after changing a schema:  uv run python docs/generate.py
"""

import textwrap
from collections.abc import Iterator
from keyword import iskeyword
from pathlib import Path

from runner.core.text import listing
from runner.definitions.schema.shape import Shape
from runner.definitions.schema.validation import KIND_NAMES, as_yaml

CHECKOUT = Path(__file__).resolve().parents[1]
_PYTHON_TYPES = {"string": "str", "number": "float", "integer": "int", "boolean": "bool"}
_AT_RUN_TIME = """else:
    # Only a type checker needs them, and making them would slow every start.
    def __getattr__(name: str) -> type:
        if not name[0].isupper():
            raise AttributeError(name)
        return dict
"""
_REFERENCE_INTRO = """# Every setting

<!-- Generated from schemas/ by docs/generate.py. -->

A dot means "indented under": `retry.attempts` is `attempts` under `retry`.
NAME stands for a name that you choose.
"""


def typed_view() -> str:
    classes: dict[str, str] = {}

    def annotation(shape: Shape) -> str:
        if "enum" in shape.schema and shape.types == ("string",):
            return "Literal[" + ", ".join(f'"{word}"' for word in shape.get("enum")) + "]"
        return " | ".join(of_kind(shape, kind) for kind in shape.types) or "Any"

    def of_kind(shape: Shape, kind: str) -> str:
        if kind == "array":
            return f"list[{annotation(shape.items)}]"
        if kind != "object":
            return _PYTHON_TYPES[kind]
        if shape.get("x-opaque") or not shape.properties:
            return f"dict[str, {annotation(shape.others)}]"
        title = shape.get("title")
        if title not in classes:
            classes[title] = ""
            fields = {name: annotation(one) for name, one in shape.properties.items() if not one.get("x-sameAs")}
            lines = "".join(f"    {name}: {kind}\n" for name, kind in fields.items() if not iskeyword(name))
            base, prelude = "TypedDict", ""
            if awkward := ", ".join(f'"{name}": {kind}' for name, kind in fields.items() if iskeyword(name)):
                base = f"_{title}Keywords"
                prelude = f'{base} = TypedDict("{base}", {{{awkward}}}, total=False)\n\n'
            classes[title] = f"{prelude}class {title}({base}, total=False):\n{lines}"
        return str(title)

    annotation(Shape.of_file("agent.schema.json"))
    body = "\n".join(classes.values())
    imports = ", ".join(name for name in ("Any", "Literal", "TypedDict") if name in body)
    header = '"""An agent\'s settings as types. Generated from schemas/ by docs/generate.py."""\n\n'
    top = f"{header}from __future__ import annotations\n\nfrom typing import TYPE_CHECKING, {imports}\n\n# fmt: off\n"
    return f"{top}if TYPE_CHECKING:\n{textwrap.indent(body, '    ')}{_AT_RUN_TIME}"


def reference() -> str:
    agent, soul, tests = (Shape.of_file(f"{name}.schema.json") for name in ("agent", "soul", "test"))
    field = Shape({"$ref": "#/$defs/field"}, "agent.schema.json")
    sections = [
        ("An agent's file", agent.get("description"), agent.settings_inside()),
        (
            "A parameter",
            "What can stand under the name of a parameter.",
            (((n,), s) for n, s in field.properties.items()),
        ),
        ("The top of a SOUL.md", soul.get("description"), soul.settings_inside()),
        ("A test file", tests.get("description"), tests.settings_inside()),
    ]
    lines = [_REFERENCE_INTRO]
    for heading, description, settings in sections:
        lines += [
            f"## {heading}\n\n{description}\n",
            "| Setting | Takes | What it does | Example |",
            "|---|---|---|---|",
        ]
        lines += [*_rows(settings), ""]
    return "\n".join(lines)


def _rows(settings: Iterator[tuple[tuple[str, ...], Shape]]) -> Iterator[str]:
    for path, shape in settings:
        takes = ", or ".join(KIND_NAMES[kind] for kind in shape.types) or "anything"
        if "enum" in shape.schema:
            takes = listing([f"`{as_yaml(word)}`" for word in shape.get("enum")], "or")
        if "minimum" in shape.schema and "maximum" in shape.schema:
            takes += f" from {shape.get('minimum')} to {shape.get('maximum')}"
        default = f" Default: `{as_yaml(shape.get('default'))}`." if shape.get("default", {}) != {} else ""
        example = f"{path[-1]}: {as_yaml(shape.get('examples')[0])}"
        cells = [f"`{'.'.join(path)}`", takes, shape.get("description") + default, f"`{example}`"]
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


GENERATED = {"runner/definitions/options.py": typed_view, "docs/reference/README.md": reference}

if __name__ == "__main__":
    for name, generate in GENERATED.items():
        (CHECKOUT / name).write_text(generate(), encoding="utf-8", newline="\n")
