"""Takes passwords and keys out of imported text, which is about to be kept in git and sent to a model."""

import re
from typing import Any

from runner.definitions.problems import ISSUED_KEY

REMOVED = "SECRET-REMOVED"
_UNMISTAKABLE = (
    ISSUED_KEY,
    re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*(?:-(?!----)[^-]*)*(?:-----END [A-Z ]{0,40}-----)?"),
    re.compile(r"(?<![\w-])eyJ[\w-]{10,}+\.[\w-]{10,}+\.[\w-]{10,}"),
    # A Telegram bot's token.
    re.compile(r"(?<!\d)\d{8,10}:AA[\w-]{30,}"),
)
_AFTER_A_LABEL = (
    re.compile(r"(://[^\s/:@]{0,200}:)(?![$<{])[^\s/@]{1,200}(?=@)"),
    re.compile(r"(hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)[\w/-]{20,}"),
    # With a letter and a digit, since a character's "Secret: unrequited love" is none.
    re.compile(
        r"""((?:(?:password|passwd|passphrase|secret|token|(?:api|access|private)[ _-]?key|_key|_pass)[*"'`]{0,3}"""
        r"""(?: ?[:=]| is )|\bBearer |--(?:token|password|api-key) )[*"'` \t]{0,8})"""
        r"(?=[\w+/=.~@!#%^-]{0,200}\d)(?=[\w+/=.~@!#%^-]{0,200}[a-z])[\w+/=.~@!#%^-]{7,}+(?![(\[])",
        re.IGNORECASE | re.ASCII,
    ),
)


def without_secrets(text: str) -> str:
    for pattern in _UNMISTAKABLE:
        text = pattern.sub(REMOVED, text)
    for pattern in _AFTER_A_LABEL:
        text = pattern.sub(rf"\1{REMOVED}", text)
    return text


def without_secrets_in(value: Any) -> Any:
    if isinstance(value, dict):
        return {without_secrets(key): without_secrets_in(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_secrets_in(item) for item in value]
    return without_secrets(value) if isinstance(value, str) else value
