"""An agent's files as they are written, with changes that are not saved yet."""

from pathlib import Path
from typing import Any

from runner.definitions import exports
from runner.definitions.environment import environment_of
from runner.definitions.files import Files, name_from, path_from
from runner.definitions.problems import DefinitionError
from runner.definitions.project import root_above
from runner.definitions.setting import Setting
from runner.definitions.souls.companions import find_soul
from runner.definitions.source import Place, Source
from runner.definitions.yaml.nodes import Scalar
from runner.definitions.yaml.scalars import number_in
from runner.definitions.yaml.writer import plain
from runner.plugin.overrides import Overrides
from runner.server.studio.disk import DraftFiles, version_of, why_read_only
from runner.server.studio.draft_changes import SOUL_TEXT, Changes, Conflicted, SoulEdit
from runner.server.studio.draft_checker import AGENT_ENDINGS, SOUL_ENDINGS, DraftChecker, Findings
from runner.server.studio.merge import Merger, is_same
from runner.server.studio.renamed_tests import renamed_tests
from runner.server.studio.secret_masks import SecretMasker
from runner.server.studio.soul_text import SoulText, trait_in
from runner.server.studio.yaml_editor import ABSENT, CannotEdit, KeyPath, edited, renamed, tree_of, value_at
from runner.store.drafts import mask_salt
from runner.store.location import state_folder

_INLINE: KeyPath = ("soul", "content")


class Draft:
    def __init__(self, path: Path, overrides: Overrides) -> None:
        self.path, self.overrides, self.root = path, overrides, root_above(path.parent)
        environment = environment_of(self.root)
        self.masker = SecretMasker(mask_salt(state_folder(self.root, environment.values)))
        # The changes that were applied, as changes to the files as they are now. None if they were that already.
        self.rebased: Changes | None = None
        # Each file is read once, so that what is compared for a conflict is what was edited.
        self.saved: dict[Path, str] = {}
        self._edited: dict[Path, str] = {}
        self._known: set[Path] | None = None
        self._read_layers()
        self.masker.add_secrets(environment.secrets)
        self.as_saved = self.examine()
        self._known = {*self.as_saved.files.sources, *self.saved}
        self.shown_values = self.masker.mask(self.values or {})
        self.bases_to_show()  # The masker learns their masks, which an edit may bring back.

    def name_of(self, path: Path) -> str:
        return name_from(self.root, path)

    def text_of(self, path: Path) -> str | None:
        if path not in self.saved:
            try:
                self.saved[path] = DraftFiles(self.root, {}, self._known).read(path).text
            except DefinitionError:
                return None
        return self._edited.get(path, self.saved[path])

    @property
    def changed(self) -> dict[Path, str]:
        return {path: text for path, text in self._edited.items() if text != self.saved[path]}

    @property
    def versions(self) -> dict[str, str]:
        return {self.name_of(path): version_of(text) for path, text in self.saved.items()}

    def _read_layers(self) -> None:
        """Read its own values, its bases' (the nearest first), and find the soul."""
        tree = tree_of(self.text_of(self.path) or "")
        self.is_export = bool(tree and exports.is_export(tree))
        self.values: dict[str, Any] | None = None if self.is_export else plain(tree)
        self.layers: dict[Path, dict[str, Any]] = {}
        path, values = self.path, self.values
        while values is not None and path not in self.layers:
            self.layers[path] = values
            if isinstance(base := values.get("extends"), str):
                path = path_from(Place.of_file(path), self._filled(base))
                values = plain(tree_of(self.text_of(path) or ""))
        self.soul_file = self._find_soul()

    def _filled(self, text: str) -> str:
        if "${" not in text:
            return text
        environment = environment_of(self.root)
        return environment.expand(Scalar(Place.of_file(self.path), text), for_model=False)[0]

    def _find_soul(self) -> Path | None:
        for path, values in self.layers.items():
            soul = values.get("soul", {})
            if isinstance(soul, dict) and not soul.keys() & {"path", "content"}:
                continue
            name = soul.get("path") if isinstance(soul, dict) else soul
            if name is None:
                return None
            node = Scalar(Place.of_file(path), str(name))
            try:
                found = find_soul(Setting(self._filled(node.text), node), self.root, Files())
            except DefinitionError:
                return None
            return found if found.suffix.lower() in SOUL_ENDINGS and self.text_of(found) is not None else None
        return None

    def bases_to_show(self) -> list[dict[str, Any]]:
        bases = list(self.layers.items())[1:]
        return [{"file": self.name_of(path), "values": self.masker.mask(values)} for path, values in bases]

    @property
    def soul(self) -> SoulText:
        inline = next((one for values in self.layers.values() if isinstance(one := value_at(values, _INLINE), str)), "")
        return SoulText(Source(self.path, (self.text_of(self.soul_file) or "") if self.soul_file else inline))

    @property
    def why_soul_is_read_only(self) -> str:
        if self.soul_file is None:
            return "" if isinstance(value_at(self.values, _INLINE), str) else "it is not in this file"
        return why_read_only(self.soul_file, self.root, SOUL_ENDINGS)

    @property
    def why_read_only(self) -> str:
        if self.values is None:
            return "it is an export from another program" if self.is_export else "it cannot be read as it stands"
        return why_read_only(self.path, self.root, AGENT_ENDINGS)

    def apply(self, changes: Changes) -> None:
        """Merges the changes with the files, in memory. Raises CannotEdit, or Conflicted with every conflict."""
        merger, merged = Merger(changes.choices), changes
        levels = {trait: number_in(str(self.level_of(trait))) for trait in changes.traits}
        traits = {
            trait: merger.merge(("personality", trait), changes.base_traits.get(trait, now), changes.traits[trait], now)
            for trait, now in levels.items()
        }
        if changes.values is not None:
            merged = self._merge_settings(changes, merger)
        self._set([(setting, self.masker.unmask(value, setting)) for setting, value in changes.settings])
        if in_tests := changes.extras.get("renamed"):
            self._edited |= renamed_tests(self.root, self.path, in_tests, self.text_of)
        soul = self._merge_soul(changes.soul, merger) if changes.soul else None
        if merger.conflicts:
            raise Conflicted(merger.conflicts)
        traits = {trait: level for trait, level in traits.items() if level != number_in(str(self.level_of(trait)))}
        for trait, level in traits.items():
            self._set_trait(trait, level)
        is_current = is_same(merged.base, changes.base) and soul == changes.soul
        if not is_current or any(changes.base_traits.get(trait, now) != now for trait, now in levels.items()):
            self.rebased = merged._replace(soul=soul, traits=traits, base_traits=levels)

    def _merge_settings(self, changes: Changes, merger: Merger) -> Changes:
        if self.values is None:
            name = self.name_of(self.path)
            raise CannotEdit((), f"{name} cannot be read as it stands. Your changes are kept until it is mended.")
        values, renames = merger.merge_settings(changes.base, changes.values, self.shown_values, changes.renames)
        if not merger.conflicts and not is_same(values, self.shown_values):
            text = self.saved[self.path]
            for rename in renames:
                text = renamed(text, *rename)
            self._edited[self.path] = text
            self._set([((), self.masker.unmask(values, ()))])
        return changes._replace(base=self.shown_values, values=values, renames=renames)

    def _merge_soul(self, edit: SoulEdit, merger: Merger) -> SoulEdit | None:
        if not self.soul_file or edit.file != self.name_of(self.soul_file):
            raise CannotEdit(SOUL_TEXT, f"This text is for {edit.file}, which is no longer this agent's soul.")
        if why := self.why_soul_is_read_only:
            raise CannotEdit(SOUL_TEXT, f"{edit.file} cannot be changed here: {why}.")
        theirs = self.masker.mask_text(self.soul.body, SOUL_TEXT)
        text = merger.merge(SOUL_TEXT, theirs if edit.base is None else edit.base, edit.text, theirs)
        if not merger.conflicts:
            self._edited[self.soul_file] = self.soul.with_body(self.masker.unmask(text, SOUL_TEXT))
        return None if text == theirs else SoulEdit(edit.file, text, theirs)

    def _set(self, settings: list[tuple[KeyPath, Any]]) -> None:
        if settings and (why := self.why_read_only):
            raise CannotEdit((), f"{self.name_of(self.path)} cannot be changed here: {why}.")
        if settings:
            self._edited[self.path] = edited(self.text_of(self.path) or "", settings)
            self._read_layers()

    def _in_personality(self, trait: str) -> Any:
        for values in self.layers.values():
            if place := trait_in(values, "personality", trait):
                return value_at(values, place)
            if not isinstance(values.get("personality", {}), dict):
                break
        return ABSENT

    def level_of(self, trait: str) -> Any:
        return self.soul.level_of(trait) if (level := self._in_personality(trait)) is ABSENT else level

    @property
    def trait_scale(self) -> str:
        written = [*(values.get("traitScale") for values in self.layers.values()), self.soul.trait_scale]
        return next((scale.lower() for scale in written if isinstance(scale, str)), "bands")

    def place_in_soul(self, trait: str) -> KeyPath | None:
        """Where the trait is saved, if that is in the soul."""
        is_free = self._in_personality(trait) is ABSENT and not self.why_soul_is_read_only
        return self.soul.place_of(trait) if is_free else None

    def _set_trait(self, trait: str, level: float) -> None:
        if not (place := self.place_in_soul(trait)):
            self._set([(trait_in(self.values, "personality", trait) or ("personality", trait), level)])
        elif self.soul_file:
            self._edited[self.soul_file] = self.soul.with_level(place, level)
        else:
            self._set([(_INLINE, self.soul.with_level(place, level))])

    @property
    def checker(self) -> DraftChecker:
        return DraftChecker(self.root, self.path, self.overrides, self.masker, self.saved, self.changed, self._known)

    def files(self) -> Files:
        return self.checker.files()

    def examine(self) -> Findings:
        return self.checker.examine()
