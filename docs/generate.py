"""Write what is generated from the schemas: the typed view of an agent's settings, and docs/reference/.

Run it after changing a schema or the table of features:  uv run python docs/generate.py
"""

import textwrap
from collections.abc import Iterator
from keyword import iskeyword
from pathlib import Path
from typing import NamedTuple

from runner.build.features import BASE_SETTINGS, FEATURES
from runner.core.text import listing
from runner.definitions.schema.validation import KIND_NAMES, as_yaml
from runner.definitions.shape import Shape

CHECKOUT = Path(__file__).resolve().parents[1]
_PYTHON_TYPES = {"string": "str", "number": "float", "integer": "int", "boolean": "bool"}
_AT_RUN_TIME = """else:
    # Only a type checker needs them, and making them would slow every start.
    def __getattr__(name: str) -> type:
        if not name[0].isupper():
            raise AttributeError(name)
        return dict
"""
_NOTICE = "<!-- Generated from schemas/ by docs/generate.py. -->"
_NOTATION = """A dot means "indented under": `retry.attempts` is `attempts` under `retry`.
NAME stands for a name that you choose."""
# Each page's title, and then its guides. A feature that is not listed gets a page under its own name.
_SUBJECTS = {
    "agent": ("The agent and its prompt", "guide/agents.md", "guide/souls.md"),
    "models": ("Models", "guide/models.md", "guide/answers.md"),
    "tools": ("Tools", "guide/tools.md", "guide/tables.md", "guide/web-tools.md", "guide/programs.md"),
    "parameters": ("Parameters", "guide/tools.md"),
    "safety": ("Approvals, guardrails and limits", "guide/safety.md", "guide/guardrails.md"),
    "answers": ("Fixed forms and second opinions", "guide/answers.md"),
    "documents": ("Documents", "guide/documents.md"),
    "memory": ("Memory and moods", "guide/memory.md"),
    "teams": ("Teams", "guide/agencies.md", "guide/workflows.md"),
    "channels": ("Channels", "hosting/channels.md", "hosting/email.md", "hosting/website.md", "hosting/webhook.md"),
    "schedule": ("Schedules", "hosting/schedules.md"),
    "conversations": ("Conversations", "hosting/conversations.md"),
    "voice": ("Voice", "hosting/voice.md"),
    "avatar": ("The agent's face", "hosting/page.md"),
    "audit": ("Hooks, logs and the audit trail", "hosting/audit.md", "hosting/monitoring.md"),
    "souls": ("The top of a SOUL.md", "guide/souls.md"),
    "tests": ("Test files", "guide/testing.md"),
    "skills": ("Skills", "guide/skills.md"),
    "handover": ("Handover", "hosting/handover.md"),
    "triggers": ("Triggers", "hosting/triggers.md"),
}
# A setting goes on the page of the feature that owns it, except where a reader would look elsewhere.
_PAGE_OF_FEATURE = {"knowledge": "documents", "agencies": "teams", "plainSeats": "teams"}
_PAGE_OF_SETTING = {
    "security": "safety",
    "permissions": "safety",
    "discovery": "tools",
    "modelPool": "teams",
    "from": "teams",
}

Settings = dict[tuple[str, ...], Shape]


class Page(NamedTuple):
    """One page of the reference."""

    title: str
    guides: list[str]
    intro: str
    settings: Settings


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
        if shape.get("x-opaque"):
            return "dict[str, Any]"
        if not shape.properties:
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


def reference() -> dict[str, str]:
    """The text of each page of docs/reference/, by its file's name."""
    pages = _pages()
    return {"README.md": _index(pages)} | {f"{name}.md": _page_text(page) for name, page in pages.items()}


def _pages() -> dict[str, Page]:
    agent, soul, tests = (Shape.of_file(f"{name}.schema.json") for name in ("agent", "soul", "test"))
    field = Shape({"$ref": "#/$defs/field"}, "agent.schema.json")
    intros = {
        "parameters": "What can stand under the name of a tool's parameter.",
        "souls": soul.get("description"),
        "tests": tests.get("description"),
    }
    settings: dict[str, Settings] = {name: {} for name in _SUBJECTS} | {
        "parameters": {(name,): shape for name, shape in field.properties.items()},
        "souls": dict(soul.settings_inside()),
        "tests": dict(tests.settings_inside()),
    }
    for path, shape in agent.settings_inside():
        settings.setdefault(_page_of(path[0]), {})[path] = shape
    pages = {}
    for name, found in settings.items():
        title, *guides = _SUBJECTS.get(name, (name.capitalize(), "README.md"))
        pages[name] = Page(title, guides, intros.get(name, "These settings go in an agent's file."), found)
    return pages


def _page_of(setting: str) -> str:
    """The page for a top-level setting of an agent's file."""
    if setting in _PAGE_OF_SETTING:
        return _PAGE_OF_SETTING[setting]
    for name, feature in FEATURES.items():
        if setting in feature.settings:
            return _PAGE_OF_FEATURE.get(name, name)
    # The base settings list the agent's own first, and the model's from `model` on.
    return "models" if setting in BASE_SETTINGS[BASE_SETTINGS.index("model") :] else "agent"


def _index(pages: dict[str, Page]) -> str:
    lines = [f"# Every setting\n\n{_NOTICE}\n", "| Page | Settings |", "|---|---|"]
    for name, page in pages.items():
        top_level = ", ".join(f"`{path[0]}`" for path in page.settings if len(path) == 1)
        lines.append(f"| [{page.title}]({name}.md) | {top_level} |")
    return "\n".join([*lines, ""])


def _page_text(page: Page) -> str:
    guides = listing([f"[{_title_of(guide)}](../{guide})" for guide in page.guides], "and")
    intro = f"{page.intro}\nFor explanations, read {guides}. [Every setting](README.md) lists the other subjects."
    table = ["| Setting | Takes | What it does | Example |", "|---|---|---|---|", *_rows(page.settings)]
    return "\n\n".join([f"# {page.title}", _NOTICE, intro, _NOTATION, "\n".join(table)]) + "\n"


def _title_of(guide: str) -> str:
    lines = (CHECKOUT / "docs" / guide).read_text(encoding="utf-8").splitlines()
    return next(line.removeprefix("# ") for line in lines if line.startswith("# "))


def _rows(settings: Settings) -> Iterator[str]:
    for path, shape in settings.items():
        takes = ", or ".join(KIND_NAMES[kind] for kind in shape.types) or "anything"
        if "enum" in shape.schema:
            takes = listing([f"`{as_yaml(word)}`" for word in shape.get("enum")], "or")
        if "minimum" in shape.schema and "maximum" in shape.schema:
            takes += f" from {shape.get('minimum')} to {shape.get('maximum')}"
        default = f" Default: `{as_yaml(shape.get('default'))}`." if shape.get("default", {}) != {} else ""
        example = f"{path[-1]}: {as_yaml(shape.get('examples')[0])}"
        cells = [f"`{'.'.join(path)}`", takes, shape.get("description") + default, f"`{example}`"]
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def generated() -> dict[str, str]:
    """The text of every generated file, by its path in the checkout."""
    pages = {f"docs/reference/{name}": text for name, text in reference().items()}
    return {"runner/definitions/options.py": typed_view(), **pages}


if __name__ == "__main__":
    files = generated()
    for old_page in CHECKOUT.glob("docs/reference/*.md"):
        old_page.unlink()
    for name, text in files.items():
        (CHECKOUT / name).write_text(text, encoding="utf-8", newline="\n")
