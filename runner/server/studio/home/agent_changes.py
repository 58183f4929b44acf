"""The changes that make, copy, rename and delete an agent."""

from collections.abc import Collection
from pathlib import Path

from runner.core.errors import InputError
from runner.core.messages import Json
from runner.core.text import listing
from runner.definitions.agent_file import is_test_file
from runner.scaffold.names import file_id
from runner.scaffold.plan import plan
from runner.scaffold.starters import Starter
from runner.server.studio.home.change import Change, settings_in
from runner.server.studio.home.deletion import delete
from runner.server.studio.home.references import References
from runner.server.studio.home.soul_files import SoulFiles, copy_soul, is_taken, set_name, souls_in
from runner.server.studio.yaml_editor import ABSENT, KeyPath, value_at

# A copy with these would answer the same messages, and do the same work, a second time.
_STARTED_BY = ("channels", "schedule", "triggers")
_NOT_KEPT = {
    ("channels", "website"): "Your website needs the new code for the chat bubble, and visitors start afresh.",
    ("channels", "webhook"): "The address of its webhook changes with the name.",
    ("channels", "email"): "A reply to an earlier mail starts a new conversation.",
    ("triggers",): "If a trigger has a webhook, its address changes with the name.",
}


def from_starter(root: Path, starter: Starter, name: str) -> Change:
    planned = plan(root, starter, name, "")
    files: dict[Path, bytes | None] = {path: text.encode() for path, text in planned.files.items()}
    return Change(root, f"Add the agent {name}", planned.agent.stem, files)


def _settings_of(path: Path) -> Json:
    if (settings := settings_in(path)) is None:
        raise InputError(f"{path.name} cannot be read, and must be put right first.")
    return settings


def _new_path(path: Path, name: str, others: Collection[str]) -> Path:
    new_id = file_id(name)
    if new_id in map(str.lower, others) or any(path.parent.glob(f"{new_id}.test.*")):
        raise InputError(f"There is already an agent called {new_id}. Choose another name.")
    if (new := path.with_stem(new_id)).exists():
        raise InputError(f"There is already a file called {new.name}. Choose another name.")
    return new


def _tests_of(references: References, path: Path) -> list[Path]:
    named = {one.file for one in references.to(path) if one.setting == ("agent",)}
    beside = {file for file in references.files if file.parent == path.parent and file.stem == f"{path.stem}.test"}
    return sorted(filter(is_test_file, named | beside))


def _soul_of(root: Path, references: References, path: Path) -> tuple[SoulFiles, KeyPath] | None:
    """The agent's own soul, if it is one of the project's, and the setting that names it."""
    own = [one for one in references.all if one.file == path and one.is_soul and one.setting[0] == "soul"]
    return next(((soul, one.setting) for one in own for soul in souls_in(root) if one.target in soul[1:]), None)


def copied(root: Path, path: Path, name: str, others: Collection[str]) -> Change:
    new, settings, references = _new_path(path, name, others), _settings_of(path), References(root)
    change = Change(root, f"Copy the agent {path.stem} as {name}", new.stem)
    change.copy(path, new)
    if (own := _soul_of(root, references, path)) and not is_taken(root / "souls", new.stem):
        change.edit(new, [(own[1], copy_soul(change, own[0], name))])
        change.notes.append("It gets its own copy of the soul.")
        has_name = "name" not in settings and "extends" not in settings
    else:
        change.notes += ["The two share one soul."] * ("soul" in settings)
        has_name = False
    if not has_name:
        change.edit(new, [(("name",), _literal(name))])
    if left_out := [key for key in _STARTED_BY if key in settings]:
        change.edit(new, [((key,), ABSENT) for key in left_out])
        change.notes.append(f"Left out, so that nothing is done twice: its {listing(left_out)}.")
    for test in _tests_of(references, path):
        if test.parent == path.parent and test.stem == f"{path.stem}.test":
            change.copy(test, copy := test.with_stem(f"{new.stem}.test"))
            change.edit(copy, [(("agent",), new.name)])
            change.notes.append("Its tests are copied, and must be recorded for it.")
    change.notes += ["The two answer from the same documents."] * ("rag" in settings)
    change.notes.append("It starts with no conversations.")
    return change


def renamed(root: Path, path: Path, name: str, others: Collection[str], *, in_chat: bool) -> Change:
    """With `in_chat`, the name that it goes by changes too, which the model is told."""
    new = path if file_id(name) == path.stem.lower() else _new_path(path, name, others)
    change, references = Change(root, f"Rename the agent {path.stem} to {name}", new.stem), References(root)
    settings, tests = _settings_of(path), _tests_of(references, path)
    moves = {path: new} if new != path else {}
    if in_chat:
        moves |= _set_chat_name(change, references, path, name)
        if any(test.with_suffix(".recording").exists() for test in tests):
            change.notes.append("Since the model is told the new name, its tests must be recorded again.")
    references.redirect(change, moves)
    if new != path:
        for test in (one for one in tests if one.stem == f"{path.stem}.test"):
            for old in filter(Path.exists, (test, test.with_suffix(".recording"))):
                moves[old] = old.with_stem(f"{new.stem}.test")
                if moves[old].exists():
                    raise InputError(f"There is already a file called {moves[old].name}. Choose another name.")
        change.notes.append("Its conversations, memories, spending and personal links stay with it.")
        change.notes.append("Changes to it that nobody has saved yet do not follow it.")
        change.notes.append(f"Bookmarks, and programs that ask for “{path.stem}”, need the new name, {new.stem}.")
        change.notes += [note for setting, note in _NOT_KEPT.items() if value_at(settings, setting) is not ABSENT]
    for old, to in moves.items():
        change.move(old, to)
    return change


def _set_chat_name(change: Change, references: References, path: Path, name: str) -> dict[Path, Path]:
    """Sets it where it is written now, unless that would rename another agent. Gives the soul's move, if any."""
    own, settings = _soul_of(change.root, references, path), _settings_of(path)
    is_alone = own and {one.file for one in references.to(own[0].path)} == {path}
    if not own or not is_alone or "name" in settings or "extends" in settings:
        change.edit(path, [(("name",), _literal(name))])
        return {}
    soul = own[0]
    set_name(change, soul.main, name)
    change.notes.append("Its soul takes the new name too.")
    is_movable = soul.id == path.stem and not is_taken(change.root / "souls", change.id)
    return {soul.path: soul.path_for(change.id)} if is_movable else {}


def _literal(name: str) -> str:
    return name.replace("${", "$${")


def deleted(root: Path, path: Path) -> Change:
    change, references = Change(root, f"Delete the agent {path.stem}"), References(root)
    tests = _tests_of(references, path)
    recordings = filter(Path.exists, (test.with_suffix(".recording") for test in tests))
    change.notes.append(f"{'Its tests go with it. ' * bool(tests)}Its soul, documents and past conversations stay.")
    delete(change, references, [path, *tests, *recordings])
    return change
