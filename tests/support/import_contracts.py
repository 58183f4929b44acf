"""A kind of contract that import-linter lacks. pyproject.toml names it."""

import sys

from importlinter import Contract, ContractCheck, fields, output


class StandardLibraryOnly(Contract):
    package = fields.StringField()

    def check(self, graph, verbose):
        inside = {self.package, *graph.find_descendants(self.package)}
        found = [
            f"{module} -> {imported}"
            for module in sorted(inside)
            for imported in sorted(graph.find_modules_directly_imported_by(module) - inside)
            if imported not in sys.stdlib_module_names
        ]
        return ContractCheck(kept=not found, metadata={"imports": found})

    def render_broken_contract(self, check):
        for line in check.metadata["imports"]:
            output.print_error(line)
