"""Finds placeholders in a command where the model's value would be run as code."""

import re
from collections.abc import Iterator
from pathlib import PureWindowsPath

from runner.definitions.problems import Problem
from runner.definitions.setting import Setting
from runner.tools.batch_files import is_batch_file
from runner.tools.placeholders import PLACEHOLDER
from runner.tools.programs import variable_name

_SHELL_FORM = """[sh, -c, 'echo "$1"', sh, "{{ NAME }}"]"""
# Programs whose first operand is a script or the name of one, and how to hand that script a value.
_INTERPRETERS = {
    r"(ba|da|z|k|a|c|tc|fi)?sh": _SHELL_FORM,
    r"py|(python|pypy)[\d.]*": """[python3, -c, "import sys; print(sys.argv[1])", "{{ NAME }}"]""",
    r"node|nodejs|bun|deno": """[node, -e, "console.log(process.argv[1])", "--", "{{ NAME }}"]""",
    r"[gmn]?awk": """[awk, -v, "value={{ NAME }}", "$1 == value", data.txt]""",
    r"g?sed|perl|ruby|php|lua|rscript|osascript": 'env: {VALUE: "{{ NAME }}"}',
}
_INLINE = re.compile(r"-[a-zA-Z]*[ceEpr]|--(command|eval|print|expression)")
TAKES_A_VALUE = ("-o", "-O", "-W", "-X", "-v", "-F", "--require", "--import")
# They join all that follows into one script.
_JOINERS = ("cmd", "powershell", "pwsh", "ssh", "su", "watch")
# They run the program that is named after them.
_WRAPPERS = ("env", "sudo", "doas", "nice", "nohup", "time", "timeout", "xargs", "busybox", "uv", "uvx", "npx")
WRAPPERS_OWN = re.compile(r"-.*|\w+=.*|[\d.]+[smh]?|run", re.DOTALL)
_CHOOSES_OPTION = re.compile(r"(-|--[\w-]*)\{\{")
_LOADS_CODE = re.compile(
    r"PATH|PATHEXT|COMSPEC|ENV|BASH_ENV|(LD|DYLD)_\w+|PYTHON(PATH|HOME)|NODE_OPTIONS|PERL5OPT|RUBYOPT"
)


def misplaced_values(command: list[Setting], env: Setting | None) -> Iterator[Problem]:
    yield from _program_problems(command)
    for item in command[1:]:
        if item.value == "--":
            break
        if _CHOOSES_OPTION.match(item.value):
            hint = 'Write the option out, and let the model give its value, as in "--colour={{ colour }}".'
            yield Problem(item.place, "This would let the model choose an option of the program.", hint)
    for name, value in env.entries.items() if env else ():
        if _LOADS_CODE.fullmatch(variable_name(name)) and PLACEHOLDER.search(value.value):
            yield Problem(
                value.place, f"{name} decides what code runs, so it cannot hold a placeholder.", "Write it out."
            )


def is_shell(program: str) -> bool:
    return _name(program) in _JOINERS or _safe_form(_name(program)) == _SHELL_FORM


def runs_a_script(program: str) -> bool:
    """Whether it is an interpreter, or starts one."""
    return _name(program) in (*_WRAPPERS, *_JOINERS) or bool(_safe_form(_name(program)))


def _name(program: str) -> str:
    return PureWindowsPath(program).name.lower().removesuffix(".exe")


def _program_problems(command: list[Setting]) -> Iterator[Problem]:
    program, *rest = command
    name = _name(program.value)
    if PLACEHOLDER.search(program.value):
        hint = "Write the program out, and give each argument as an item of its own."
        yield Problem(program.place, "A placeholder cannot stand in the name of the program.", hint)
    elif name in _WRAPPERS:
        operands = [at for at, item in enumerate(rest) if not WRAPPERS_OWN.fullmatch(item.value)]
        # What looks like the program may be the value of one of the wrapper's options.
        names = {at: _name(rest[at].value) for at in operands}
        scripted = [at for at, other in names.items() if _safe_form(other) or other in _JOINERS]
        for at in {*operands[:1], *scripted[:1]}:
            yield from _program_problems(rest[at:])
    elif name in _JOINERS or is_batch_file(name):
        given_a_file = name in ("powershell", "pwsh") and any(item.value.lower() == "-file" for item in rest)
        yield from _in_script(name, _scripts(rest) if given_a_file else rest, 'env: {VALUE: "{{ NAME }}"}')
    elif form := _safe_form(name):
        yield from _in_script(name, _scripts(rest), form)


def _safe_form(name: str) -> str | None:
    return next((form for pattern, form in _INTERPRETERS.items() if re.fullmatch(pattern, name)), None)


def _scripts(arguments: list[Setting]) -> Iterator[Setting]:
    """The interpreter's own options, and its script. What comes after those belongs to the script."""
    previous, has_script = "", False
    for item in arguments:
        if _INLINE.fullmatch(previous) and not item.value.startswith("-"):
            has_script = True
            yield item
        elif item.value.startswith("-"):
            if has_script and not _INLINE.fullmatch(item.value):
                return
            yield item
        elif previous not in TAKES_A_VALUE:
            if not has_script:
                yield item
            return
        previous = item.value


def _in_script(program: str, scripts: Iterator[Setting] | list[Setting], safe_form: str) -> Iterator[Problem]:
    for item in scripts:
        if found := PLACEHOLDER.search(item.value):
            yield Problem(
                item.place,
                f"{program} would run the model's value for '{found[1]}' as code.",
                f"Keep the script fixed, and hand it the value separately:\n  {safe_form.replace('NAME', found[1])}",
            )
