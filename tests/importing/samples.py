"""Sources in each format, and ways to import them and to talk to the result."""

import base64
import io
import json
import zipfile

from PIL import Image, PngImagePlugin

KEY = "sk-ant-" + "a1B2" * 8
SUBAGENT = """\
---
name: fern-doctor
description: Diagnoses sick ferns.
tools: Read, Bash
model: sonnet
maxTurns: 7
color: green
---

You diagnose ferns from their fronds.
"""
CREW_AGENTS = """\
botanist:
  role: >
    {plant-name} expert
  goal: Find what it needs.
  backstory: You grew up in a greenhouse.
  tools: [search_tool]
  verbose: true
writer:
  role: Label writer
  goal: Be brief.
  backstory: You write labels.
idler:
  role: Idler
"""
CREW_TASKS = """\
study:
  description: Study {plant-name} for {user} in {current_year}.
  expected_output: 'JSON such as {"light": "low"}'
  agent: botanist
draft:
  description: Draft a label.
  expected_output: One line.
  agent: writer
polish:
  description: Polish the label.
  expected_output: One line.
  agent: writer
  output_file: label.md
"""
DOCKER_AGENT = """\
version: "2"
agents:
  root:
    model: main
    description: Runs the nursery.
    instruction: You run a nursery.
    sub_agents: [grower]
    max_iterations: 9
    toolsets:
      - type: shell
      - type: mcp
        command: npx
        args: [nursery-server, hidden-argument]
        env: {NURSERY: hidden-value}
  grower:
    model: openai/gpt-5.6-terra
    description: Knows how to grow things.
    instruction: You grow ferns.
    add_date: true
    sub_agents: [root]
  idler:
    instruction: You wait.
models:
  main: {provider: google, model: gemini-3.7-flash, max_tokens: 900, top_p: 0.5}
"""


def card(version=2, **fields):
    data = {"name": "Moss", "description": "{{char}} keeps a greenhouse.", "first_mes": "Mind the pots."} | fields
    return data if version == 1 else {"spec": f"chara_card_v{version}", "spec_version": f"{version}.0", "data": data}


def as_json(value):
    return json.dumps(value).encode()


def png(zip=False, **cards):
    info, file = PngImagePlugin.PngInfo(), io.BytesIO()
    for keyword, one in cards.items():
        info.add_text(keyword, one if isinstance(one, str) else base64.b64encode(as_json(one)).decode(), zip=zip)
    Image.new("RGB", (2, 2), "green").save(file, "PNG", pnginfo=info)
    return file.getvalue()


def charx(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def save(project, files):
    """Writes files beside the project, and returns the path of the first."""
    return next(iter([project.write(f"../source/{name}", content) for name, content in files.items()]))


def contents(project):
    return {path: path.is_file() and path.read_bytes() for path in project.root.rglob("*")}


def imported(project, *args):
    outcome = project.run("import", *args, "--json")
    assert outcome.code == 0, outcome.err
    checked = project.run("validate")
    assert checked.code == 0, checked.out + checked.err
    return outcome.json


def left_out(result):
    return "\n".join(one["what"] for one in result["leftOut"])


def ask(project, result, message="Hi", *options):
    """The request that the imported agent sends last, for an answer that it gives."""
    project.write(".env", f"OPENAI_API_KEY=test\nOPENAI_BASE_URL={project.provider.url}\n")
    outcome = project.run(result["agent"], message, "--model", "openai:test", *options)
    assert (outcome.code, outcome.out) == (0, "Hello.\n"), outcome.err
    return project.provider.last


def refusal(project, *args):
    before = contents(project)
    outcome = project.run("import", *args)
    assert (outcome.code, outcome.out) == (2, ""), outcome.err
    assert contents(project) == before
    return outcome.err
