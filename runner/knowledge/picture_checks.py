"""The load-time check of `rag.readImages`."""

from collections.abc import Iterator

from runner.definitions.problems import Problem
from runner.plugin.feature import CheckContext


def picture_problems(context: CheckContext) -> Iterator[Problem]:
    node = context.node
    setting = node.definition.written.get("rag", "readImages")
    if not (setting and node.models and node.definition.options["rag"].get("readImages")):
        return
    if (plan := node.models.main).info.vision is False or plan.protocol == "local":
        from runner.formats.documents import ocr

        other = "Text recognition on this computer then reads them." if ocr.is_installed() else ocr.how_to_get()
        hint = f"Choose another model, or take this line out. {other}"
        yield Problem(setting.key_place, f"{plan.choice.id} cannot look at pictures.", hint)
