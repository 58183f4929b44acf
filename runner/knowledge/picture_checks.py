"""The load-time checks of pictures among the documents, and of `rag.readImages`."""

from collections.abc import Iterator

from runner.definitions.problems import Problem, warning
from runner.formats.documents import ocr
from runner.formats.documents.registry import loader_for
from runner.knowledge.settings import document_entries, source_of
from runner.knowledge.sources import files_in
from runner.plugin.feature import CheckContext


def picture_problems(context: CheckContext) -> Iterator[Problem]:
    node = context.node
    setting = node.definition.written.get("rag", "readImages")
    if not (setting and node.definition.options["rag"].get("readImages")):
        yield from _unread_pictures(context)
    elif node.models and ((plan := node.models.main).info.vision is False or plan.protocol == "local"):
        other = "Text recognition on this computer then reads them." if ocr.is_installed() else ocr.how_to_get()
        hint = f"Choose another model, or take this line out. {other}"
        yield Problem(setting.key_place, f"{plan.choice.id} cannot look at pictures.", hint)


def _unread_pictures(context: CheckContext) -> Iterator[Problem]:
    for entry, where in document_entries(context.node.definition):
        if not where or where.unresolved or entry.has_errors or loader_for(where.value) != "image":
            continue
        if files_in(source_of(entry, where)) and not ocr.is_installed():
            hint = f"To have the agent's model read it, add  readImages: true  under rag. {ocr.how_to_get()}"
            yield warning(where.place, "This is a picture, and nothing here reads its text.", hint)
