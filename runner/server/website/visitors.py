"""Who is behind a request from the bubble: an unknown visitor, or a customer whom the site vouches for."""

import hashlib
import math
import re
import warnings
from typing import NamedTuple

from runner.core.messages import Json
from runner.core.principal import Identity, Principal
from runner.frontend_settings.website import WEBSITE
from runner.server.auth import HttpError
from runner.server.endpoints import field, invalid

_MAX_CLOCK_SKEW_SECONDS = 30
_MAX_CLAIM_LENGTH = 254


class Visitor(NamedTuple):
    principal: Principal
    # The name of their conversation. It is made from who they are, so no key leads to someone else's.
    conversation: str
    # When the site's word for them ends.
    expires_at: float = math.inf


class BadToken(HttpError):
    def __init__(self, why: str) -> None:
        super().__init__(401, "invalid_token", f"The token in data-token was refused: {why}")


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def random_id(body: Json, name: str) -> str:
    value: str = field(body, name, str)
    if not re.fullmatch(r"[0-9a-f]{32}", value):
        raise invalid(f"'{name}' must be 32 random characters from 0-9 and a-f.")
    return value


def visitor_in(body: Json, agent: str, secret: str | None) -> Visitor:
    """`visitor` is a random key that the browser keeps. Only its hash is stored, since it opens the conversation."""
    key, token = random_id(body, "visitor"), field(body, "token", str, "")
    identity, expires_at = _vouched(token, secret) if token and secret else (None, math.inf)
    user = f"{WEBSITE}:customer-{identity.id}" if identity else f"{WEBSITE}:visitor-{digest(key)[:24]}"
    principal = Principal("channel", ("chat",), user, WEBSITE, identity=identity)
    return Visitor(principal, digest(agent, user, key)[:32], expires_at)


def _vouched(token: str, secret: str) -> tuple[Identity, float]:
    import jwt

    try:
        with warnings.catch_warnings(action="ignore"):  # Of a short secret, which loading has warned of.
            claims = jwt.decode(
                token,
                secret,
                algorithms=["HS256"],
                leeway=_MAX_CLOCK_SKEW_SECONDS,
                # Many sites number their customers.
                options={"require": ["exp", "sub"], "verify_sub": False},
            )
        expires_at = float(claims["exp"]) + _MAX_CLOCK_SKEW_SECONDS
    except jwt.ExpiredSignatureError:
        raise BadToken("it has run out.") from None
    except jwt.MissingRequiredClaimError as error:
        raise BadToken(f"it has no '{error.claim}'.") from None
    except jwt.InvalidSignatureError:
        raise BadToken("it was signed with another secret.") from None
    except jwt.ImmatureSignatureError:
        raise BadToken("it is dated in the future. Check the site's clock.") from None
    except jwt.InvalidAudienceError:
        raise BadToken("it has an 'aud', so it was made for something else.") from None
    except (jwt.PyJWTError, TypeError, OverflowError):
        raise BadToken("it is not a JWT that is signed with HS256.") from None
    identity = Identity(*(_claim(claims, name) for name in ("sub", "email", "name")))
    if not identity.id:
        raise BadToken("its 'sub' is empty.")
    return identity, expires_at


def _claim(claims: Json, name: str) -> str:
    value = claims.get(name)
    text = "" if value is None else str(value) if type(value) is int else value
    if not isinstance(text, str) or len(text) > _MAX_CLAIM_LENGTH or re.search(r"[\0-\x1f\ud800-\udfff]", text):
        raise BadToken(f"its '{name}' must be one line of up to {_MAX_CLAIM_LENGTH} characters.")
    return text if text.strip() else ""
