"""Recognise secrets, and keep their values out of what is shown or stored."""

import base64
import json
import re
import threading
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from runner.core.patterns import lazy_pattern

_SECRET_WORDS = frozenset(
    {"token", "secret", "password", "passwd", "credential", "credentials", "authorization", "cookie", "apikey"}
)
_KINDS_OF_KEY = frozenset({"api", "private", "secret", "access", "auth"})
_WORD = lazy_pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Shorter values are stand-ins such as "none", and hiding them would garble ordinary text.
_MIN_SECRET_LENGTH = 8
HIDDEN = "[hidden]"
# Where records have a call's arguments: as asked for, as an approver edited them, and as another agent's task.
_ARGUMENT_KEYS = ("args", "toolArgs", "approverChangedArgumentsTo", "input")
_PASSWORD_IN_URL = lazy_pattern(r"://([^\s/:@]{0,200}):([^\s/@{}]{1,500})@")
_LOOSE_CREDENTIALS = lazy_pattern(r"(?:\w+://)?+([^:]*):(.+)@")
# In a database's address, a password may be pasted as it is, with @, / or # in it.
DATABASE_PASSWORD = re.compile(r"((?:postgres|postgresql|mysql|mariadb)(?:\+\w+)?://[^\s/:]{0,200}:)([^\s{}]{1,500})@")
_NAMED_VALUE = lazy_pattern(r"(?:[?&]|(?<![\w-])--)([\w-]{1,60})(?:=|,? )([^\s&#{}\"',\]]++)(?!\{)")
# Chat services end a webhook's address with its key.
_WEBHOOK_KEY = lazy_pattern(r"\bwebhook: [\"']?https?://[^\s\"'?]{1,500}/([\w-]{24,})")
# For each owner. A call that began before a renewal may still be answered with an older token in it.
_ISSUED_KEPT = 12
_issued: dict[Hashable, list[str]] = {}
_all_issued: frozenset[str] = frozenset()
_issued_lock = threading.Lock()


def add_issued_secrets(owner: Hashable, secrets: Iterable[str]) -> None:
    """Has `redact` hide these too, throughout the process. They were issued at run time, so no definition has them."""
    global _all_issued
    with _issued_lock:
        current = list(filter(None, secrets))
        earlier = [one for one in _issued.get(owner, ()) if one not in current]
        _issued[owner] = [*current, *earlier][:_ISSUED_KEPT]
        if not _all_issued.issuperset(current):
            _all_issued = frozenset().union(*_issued.values())


def is_secret_name(name: str) -> bool:
    words = [word.lower() for word in _WORD.findall(name)]
    if not words:
        return False
    if words[-1] == "key":
        # SHOP_KEY in the environment is a secret; a setting called sortKey is not.
        return name.isupper() or (len(words) > 1 and words[-2] in _KINDS_OF_KEY)
    return words[-1] in _SECRET_WORDS


def redact(text: str, secrets: Iterable[str | None]) -> str:
    spellings = _spellings(frozenset(secrets) | _all_issued if _all_issued else frozenset(secrets))
    for spelling in spellings:
        text = text.replace(spelling, HIDDEN)
    # A long message may have been shortened in the middle of one.
    for spelling in spellings if "..." in text else ():
        for length in range(len(spelling), _MIN_SECRET_LENGTH - 1, -1) if spelling[:_MIN_SECRET_LENGTH] in text else ():
            text = text.replace(f"{spelling[:length]}...", f"{HIDDEN}...")
    return text


def redact_json(value: Any, secrets: Collection[str]) -> Any:
    """Redacts every string in a JSON value, keys included."""
    if not (secrets or _all_issued):
        return value
    if isinstance(value, dict):
        return {redact_json(name, secrets): redact_json(item, secrets) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact_json(item, secrets) for item in value]
    return redact(value, secrets) if isinstance(value, str) else value


def mask_args(value: Any, masks: Mapping[str, str], *, is_args: bool = False) -> Any:
    """A JSON value in which `masks` replace the texts and numbers among a call's arguments."""
    if not masks:
        return value
    if isinstance(value, dict):
        return {key: mask_args(item, masks, is_args=is_args or key in _ARGUMENT_KEYS) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [mask_args(item, masks, is_args=is_args) for item in value]
    return masks.get(str(value), value) if is_args else value


def secrets_within(text: str) -> Iterator[str]:
    """Finds each password or key inside an address, or after an option such as --token."""
    found = _WEBHOOK_KEY.findall(text)
    for name, value in _NAMED_VALUE.findall(text):
        # A short `key` is more likely the name of a column.
        found += [value] * (is_secret_name(name) or (name in ("key", "sig") and len(value) >= 20))
    for user, password in _PASSWORD_IN_URL.findall(text):
        # Hiding a stand-in, as in postgres:postgres, would garble ordinary text.
        if password not in (user, "password"):
            found += [password, base64.b64encode(unquote(f"{user}:{password}").encode(errors="replace")).decode()]
    found += [password for _, password in DATABASE_PASSWORD.findall(text) if {"@", "/"} & set(password)]
    for value in found:
        yield from (value, unquote(value))


def credentials_in(address: str) -> tuple[str, str] | None:
    """The user name and password in an address that may lack its http://, or have a character left unescaped."""
    return (found[1], found[2]) if (found := _LOOSE_CREDENTIALS.match(address)) else None


class StreamRedactor:
    """Redacts streamed text. An ending that could be the start of a secret is buffered until the next piece."""

    def __init__(self, secrets: Collection[str]) -> None:
        self._secrets, self.held = frozenset(secrets), ""
        self._first_letters = frozenset(spelling[0] for spelling in _spellings(self._secrets))

    def add(self, piece: str) -> str:
        if not (self.held or _all_issued) and self._first_letters.isdisjoint(piece):
            return piece
        text = self.held + piece
        cut = len(text)
        for spelling in _spellings(self._secrets):
            at = text.find(spelling[0], max(len(text) - len(spelling) + 1, 0), cut)
            while at >= 0 and not spelling.startswith(text[at:]):
                at = text.find(spelling[0], at + 1, cut)
            cut = cut if at < 0 else at
        # The cut must not fall inside a whole secret.
        if cut < len(text) and redact(text[:cut], self._secrets) + text[cut:] != redact(text, self._secrets):
            cut = 0
        self.held = text[cut:]
        return redact(text[:cut], self._secrets)

    def rest(self) -> str:
        held, self.held = self.held, ""
        return held and redact(held, self._secrets)


@lru_cache(maxsize=256)
def _spellings(secrets: frozenset[str | None]) -> list[str]:
    """Each secret as it is, JSON-escaped and URL-encoded. Longest first, since one may contain another."""
    found = set()
    for secret in secrets:
        if secret and len(secret) >= _MIN_SECRET_LENGTH:
            found |= {secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
            # Some services' JSON escapes a slash.
            found.add(json.dumps(secret)[1:-1].replace("/", "\\/"))
            found |= {way(secret, safe="", errors="replace") for way in (quote, quote_plus)}
    return sorted(found, key=len, reverse=True)
