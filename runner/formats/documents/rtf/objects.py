"""The pictures, shapes, equations and form fields of an RTF file."""

from collections.abc import Callable
from functools import partial
from xml.etree.ElementTree import Element, SubElement

from runner.formats.documents.office.blocks import Block, Paragraph, description_blocks, figure_blocks
from runner.formats.documents.office.equations import omml_text
from runner.formats.documents.office.fields import FormField
from runner.formats.documents.office.tables import TWIPS_PER_INCH
from runner.formats.documents.rtf.fonts import Fonts
from runner.formats.documents.rtf.syntax import Binary, Group

# As the result of a form field, it means that the default stands.
_NO_RESULT = 25


def picture_blocks(picture: Group, fonts: Fonts) -> list[Block]:
    words = picture.words()
    width, height = (
        words.get(size, 0) * words.get(scale, 100) / 100 / TWIPS_PER_INCH
        for size, scale in (("picwgoal", "picscalex"), ("pichgoal", "picscaley"))
    )
    figure = figure_blocks(partial(_picture_bytes, picture), (width, height) if width and height else None)
    return [*description_blocks(_properties(picture, fonts).get("wzDescription", "")), *figure]


def _picture_bytes(picture: Group) -> bytes:
    return b"".join(one.data for one in picture.items if isinstance(one, Binary)) or bytes.fromhex(picture.text())


def shape_blocks(shape: Group, fonts: Fonts, read_text: Callable[[Group], list[Block]]) -> list[Block]:
    blocks: list[Block] = []
    for group in (shape, *shape.groups("shpinst")):
        properties = _properties(group, fonts)
        if properties.get("fHidden") == "1":
            return []
        blocks += description_blocks(properties.get("wzDescription", ""))
        blocks += [Paragraph(art)] if (art := properties.get("gtextUNICODE")) else []
        for part in group.groups():
            if part.name == "shptxt":
                blocks += read_text(part)
            elif part.name in ("shp", "shpgrp"):
                blocks += shape_blocks(part, fonts, read_text)
            elif part.name == "sp":
                blocks += [block for one in part.descendants("pict") for block in picture_blocks(one, fonts)]
    return blocks


def _properties(owner: Group, fonts: Fonts) -> dict[str, str]:
    pairs = (pair for group in (owner, *owner.groups("picprop")) for pair in group.groups("sp"))
    return {
        name.text().strip(): fonts.text(text).strip()
        for pair in pairs
        for name, text in zip(pair.groups("sn"), pair.groups("sv"), strict=False)
    }


def form_field(field: Group, fonts: Fonts) -> FormField:
    for form in (one for code in field.groups("fldinst") for one in code.descendants("formfield")):
        words = {name: number for group in (form, *form.groups()) for name, number in group.words().items()}
        result = words.get("ffdefres", 0) if words.get("ffres", _NO_RESULT) == _NO_RESULT else words["ffres"]
        return FormField(bool(result), [fonts.text(one) for one in form.descendants("ffl")], result)
    return FormField()


def equation_text(equation: Group, fonts: Fonts) -> str:
    """RTF spells Word's equations with a group for each element, so they are read as that XML."""

    def build(group: Group, parent: Element) -> None:
        if group.name == "mmathPict":
            return
        is_element = group.name.startswith("m") and group.name != "mr"
        element = SubElement(parent, f"m:{group.name[1:]}") if is_element else parent
        if parent.tag.endswith("Pr"):
            element.set("val", fonts.text(group).strip())
            return
        font = group.words().get("f", fonts.default)
        for item in group.items:
            if isinstance(item, Group):
                build(item, element)
            elif isinstance(item, str | bytes):
                SubElement(element, "m:t").text = item if isinstance(item, str) else fonts.decode(item, font)

    build(equation, root := Element("m:oMath"))
    return omml_text(root)
