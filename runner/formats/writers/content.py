"""What the writers share."""

import json
import re
from typing import Any

from runner.core.errors import AgentrunError

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class UnwritableContent(AgentrunError):
    """The file cannot be made. The message tells the model what to do instead."""


def xml_text(text: str) -> str:
    """Without the characters that XML cannot hold. Those that part words become spaces."""
    return NOT_XML.sub(lambda found: " " * found[0].isspace(), text)


def cell_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
