"""The Feature for `skills`."""

from runner.definitions.loader import Definition
from runner.definitions.prompts.prompt import SKILL_TOOL
from runner.plugin.builder import Builder
from runner.plugin.feature import Feature
from runner.plugin.node import Chain
from runner.plugin.tool_declaration import Offered
from runner.skills.checks import skill_problems
from runner.skills.tool import declaration, skill_tool
from runner.tools.toolbox import built_in_tool


def _tool_names(definition: Definition) -> list[str]:
    return [SKILL_TOOL]


def _tools(builder: Builder, chain: Chain, so_far: Offered) -> Offered:
    definition = chain[-1].definition
    skills = definition.prompt.skills
    # A safety setting may name the tool while the folder is empty.
    builder.known_tools.add(SKILL_TOOL)
    return built_in_tool(builder, chain, declaration(definition), so_far, lambda: skill_tool(skills)) if skills else []


FEATURE = Feature(check=skill_problems, tool_names=_tool_names, tools=_tools)
