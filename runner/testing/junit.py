"""Results in the XML that CI services read."""

import re
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree

from runner.testing.case_runner import Outcome

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def as_junit(groups: Mapping[str, Sequence[Outcome]]) -> bytes:
    root = ElementTree.Element("testsuites")
    for name, outcomes in groups.items():
        errors = sum(one.status == "error" for one in outcomes)
        failures = sum(one.status != "passed" for one in outcomes) - errors
        counts = {"tests": str(len(outcomes)), "failures": str(failures), "errors": str(errors)}
        suite = ElementTree.SubElement(root, "testsuite", counts, name=name)
        for one in outcomes:
            case = ElementTree.SubElement(suite, "testcase", name=one.name, classname=name, time=f"{one.seconds:.3f}")
            if one.problems:
                tag = "error" if one.status == "error" else "failure"
                detail = ElementTree.SubElement(
                    case, tag, type=one.status, message=one.problems[0].to_json()["message"]
                )
                detail.text = "\n\n".join(map(str, one.problems))
    ElementTree.indent(root)
    return _NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode")).encode()
