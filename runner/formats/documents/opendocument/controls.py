"""What the check boxes, lists and boxes of an OpenDocument form show."""

from xml.etree.ElementTree import Element

from runner.formats.documents.office.fields import check_box
from runner.formats.documents.office.xml_tree import integer, is_true


def control_text(control: Element | None) -> str:
    if control is None or control.tag in ("form:hidden", "form:password"):
        return ""
    if control.tag in ("form:checkbox", "form:radio"):
        is_checked = control.get("current-state") == "checked" or is_true(control.get("current-selected"))
        return f"{check_box(is_checked)} {control.get('label', '')}".strip()
    chosen = [one.get("label", "") for one in control.findall("form:option") if is_true(one.get("current-selected"))]
    return ", ".join(chosen) or control.get("current-value") or control.get("label") or control.get("value", "")


def fieldmark_text(mark: Element) -> str:
    """A form field that came from Word."""
    settings = [(one.get("name"), one.get("value", "")) for one in mark]
    if mark.get("type", "").endswith("FORMCHECKBOX"):
        return check_box(is_true(dict(settings).get("Checkbox_Checked")))
    choices = [text for name, text in settings if name == "Dropdown_ListEntry"]
    chosen = integer(dict(settings).get("Dropdown_Selected"))
    return "".join(choices[chosen : chosen + 1])
