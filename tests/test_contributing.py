"""Each worked example in CONTRIBUTING.md is applied to a copy of the project, and its tests pass there.

The comment above a block says where it goes: `in PATH` at the end, `in PATH after LINE`, or `in the schema at KEYS`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from functools import reduce
from operator import getitem

import pytest

from tests.support.project import CHECKOUT

BLOCK = re.compile(r"<!-- not run: in (?:the schema at (\S+)|(\S+)(?: after (.+?))?) -->\n```\w+\n((?s:.*?))```")
TESTS = "maxToolCalls or appendLine or test_folder or test_subtitles or schema"
FILES = ("settings", "tools/test_kinds.py", "channels/test_folder.py", "formats/test_subtitles.py", "frontend_settings")


def apply(root, keys, name, after, code):
    path = root / (name or "schemas/agent.schema.json")
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    if keys:
        schema = json.loads(text)
        reduce(getitem, keys.split("."), schema).update(json.loads(f"{{{code.rstrip().removesuffix(',')}}}"))
        text = json.dumps(schema)
    elif after:
        (line,) = re.finditer(rf"^( *){re.escape(after)}\n", text, re.MULTILINE)
        text = text[: line.end()] + textwrap.indent(code, line[1]) + text[line.end() :]
    else:
        text += code
    path.write_text(text, encoding="utf-8")


@pytest.mark.slow
def test_the_worked_examples_work(tmp_path):
    for name in ("runner", "schemas", "tests"):
        shutil.copytree(CHECKOUT / name, tmp_path / name)
    shutil.copy(CHECKOUT / "pyproject.toml", tmp_path)
    page = (CHECKOUT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    blocks = BLOCK.findall(page)
    assert len(blocks) == page.count("```") / 2
    for block in blocks:
        apply(tmp_path, *block)
    command = [sys.executable, "-m", "pytest", "-v", "-k", TESTS, *(f"tests/{name}" for name in FILES)]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(re.search(f"{name}.* PASSED", done.stdout) for name in TESTS.split(" or "))
