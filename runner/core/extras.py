"""The optional parts of agentrun, and how a person adds one."""

import re


def how_to_install(extra: str) -> str:
    """The command that adds an extra. It names those that are installed too, or it would remove them."""
    from importlib.metadata import distributions

    is_installed: dict[str, bool] = {}
    for line in (line for own in distributions(name="agentrun-yaml") for line in own.requires or ()):
        if match := re.match(r"""([\w.-]+).*extra == ['"]([\w.-]+)""", line):
            is_installed[match[2]] = is_installed.get(match[2], True) and any(distributions(name=match[1]))
    kept = sorted(name for name in is_installed if is_installed[name] and name != extra)
    command = f'uv tool install --force ".[{",".join([extra, *kept])}]"'
    return f"In the folder that you installed agentrun from, run  {command}"
