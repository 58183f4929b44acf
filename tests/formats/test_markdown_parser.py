"""Parsers that threads share have nothing left to set up."""

from markdown_it.ruler import Ruler

from runner.channels import styled_text
from runner.formats.writers import docx
from runner.server.markdown import parser


def test_a_shared_parser_has_listed_its_rules_before_its_first_text():
    for shared in (styled_text._PARSER, docx._PARSER, parser._PARSER):
        rulers = [one for part in (shared.core, shared.block, shared.inline) for one in vars(part).values()]
        assert [one.__cache__ is not None for one in rulers if isinstance(one, Ruler)] == [True] * 4
