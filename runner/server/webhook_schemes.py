"""How each kind of sender proves that a request is theirs, and what identifies a delivery."""

import base64
import hashlib
import hmac
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from runner.frontend_settings.triggers import standard_key

# The names are in lower case.
Headers = Mapping[str, str]
_TOLERANCE_SECONDS = 300
# Longer than any of the vendors goes on retrying.
_ID_SECONDS = 30 * 24 * 3600
# Without an id, the same body is a retry if it comes soon, and else something that has happened again.
_RETRY_SECONDS = 300


class Scheme(NamedTuple):
    # Takes the secret, the headers and the raw body. Says why the request is refused, or None.
    refusal: Callable[[str, Headers, bytes], str | None]
    # Takes the headers, the raw body and the event. Gives each id with the seconds for which it is remembered.
    ids: Callable[[Headers, bytes, Any], dict[str, float]]


def _mismatch(header: str, given: Iterable[str], expected: Iterable[bytes]) -> str | None:
    if not (sent := [one.strip().encode("latin-1", "replace") for one in given if one.strip()]):
        return f"It has no {header} that can be read."
    is_right = any(hmac.compare_digest(one, right) for right in expected for one in sent)
    return None if is_right else f"Its {header} does not fit the secret."


def _stale(timestamp: str) -> str | None:
    is_number = timestamp.isdecimal() and len(timestamp) < 20
    if is_number and abs(time.time() - int(timestamp)) <= _TOLERANCE_SECONDS:
        return None
    return f"It was signed more than {_TOLERANCE_SECONDS // 60} minutes from this computer's time."


def _bearer(secret: str, headers: Headers, body: bytes) -> str | None:
    kind, _, token = headers.get("authorization", "").partition(" ")
    return _mismatch("Authorization: Bearer", [token] if kind.lower() == "bearer" else [], [secret.encode()])


def _github(secret: str, headers: Headers, body: bytes) -> str | None:
    expected = b"sha256=" + hmac.digest(secret.encode(), body, "sha256").hex().encode()
    return _mismatch("X-Hub-Signature-256", [headers.get("x-hub-signature-256", "")], [expected])


def _shopify(secret: str, headers: Headers, body: bytes) -> str | None:
    expected = base64.b64encode(hmac.digest(secret.encode(), body, "sha256"))
    return _mismatch("X-Shopify-Hmac-Sha256", [headers.get("x-shopify-hmac-sha256", "")], [expected])


def _stripe(secret: str, headers: Headers, body: bytes) -> str | None:
    parts = [part.strip().partition("=") for part in headers.get("stripe-signature", "").split(",")]
    timestamp = next((value for name, _, value in parts if name == "t"), "")
    expected = hmac.digest(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hex().encode()
    given = (value for name, _, value in parts if name == "v1")
    return _mismatch("Stripe-Signature", given, [expected]) or _stale(timestamp)


def _standard_header(headers: Headers, name: str) -> str:
    return headers.get(f"webhook-{name}") or headers.get(f"svix-{name}", "")


def standard_signature(key: bytes, identifier: str, timestamp: str, body: bytes) -> bytes:
    return b"v1," + base64.b64encode(hmac.digest(key, f"{identifier}.{timestamp}.".encode("latin-1") + body, "sha256"))


def standard_refusal(keys: Iterable[bytes], headers: Headers, body: bytes) -> str | None:
    identifier, timestamp, signatures = (_standard_header(headers, name) for name in ("id", "timestamp", "signature"))
    if not identifier:
        return "It has no webhook-id."
    expected = [standard_signature(key, identifier, timestamp, body) for key in keys]
    return _mismatch("webhook-signature", signatures.split(), expected) or _stale(timestamp)


def _standard(secret: str, headers: Headers, body: bytes) -> str | None:
    # Some senders hand out a plain secret, and sign with its own bytes.
    keys = [standard_key(secret), b"" if secret.startswith("whsec_") else secret.encode()]
    return standard_refusal(filter(None, keys), headers, body)


def _body_id(body: bytes) -> str:
    return f"body {hashlib.sha256(body).hexdigest()}"


def _bearer_ids(headers: Headers, body: bytes, event: Any) -> dict[str, float]:
    names = ("idempotency-key", "x-idempotency-key", "webhook-id")
    if identifier := next(filter(None, map(headers.get, names)), None):
        return {f"id {identifier}": _ID_SECONDS}
    return {_body_id(body): _RETRY_SECONDS} if body.strip() else {}


def _unsigned_ids(*names: str) -> Callable[[Headers, bytes, Any], dict[str, float]]:
    """Only the body is signed, so whoever has seen a request could send it again under a new id."""

    def ids(headers: Headers, body: bytes, event: Any) -> dict[str, float]:
        # Shopify gives one event id to all the topics of one action.
        topic = headers.get("x-shopify-topic", "")
        given = [f"{name} {topic} {headers[name]}" for name in names if headers.get(name)]
        return dict.fromkeys([*given, _body_id(body)], _ID_SECONDS)

    return ids


def _stripe_ids(headers: Headers, body: bytes, event: Any) -> dict[str, float]:
    return {f"id {event['id']}" if isinstance(event, dict) and event.get("id") else _body_id(body): _ID_SECONDS}


SCHEMES = {
    "bearer": Scheme(_bearer, _bearer_ids),
    "github": Scheme(_github, _unsigned_ids("x-github-delivery")),
    "shopify": Scheme(_shopify, _unsigned_ids("x-shopify-webhook-id", "x-shopify-event-id")),
    "stripe": Scheme(_stripe, _stripe_ids),
    "standard": Scheme(_standard, lambda headers, body, event: {f"id {_standard_header(headers, 'id')}": _ID_SECONDS}),
}
