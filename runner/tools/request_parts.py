"""Checks the address and headers of a tool's request, and fills in their placeholders safely."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from runner.definitions.problems import Problem
from runner.definitions.setting import Setting, is_known
from runner.engine.tool import ToolError
from runner.tools.placeholders import PLACEHOLDER, as_text, fill, fill_json, is_absent, place_of

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# These decide where a request goes, what it does, or where it ends.
STEERING_HEADERS = ("host", "content-length", "transfer-encoding", "x-forwarded-host", "x-http-method-override")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]")

# Its content type, and itself.
Body = tuple[str, bytes]


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return (
            parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and " " not in parts.netloc
        )
    except ValueError:
        return False


def address_problems(setting: Setting) -> Iterator[Problem]:
    url = setting.value.strip()
    origin = re.match(r"([^/?#]*//)?[^/?#]*", url)
    if not is_known(setting):
        return
    if origin and (found := PLACEHOLDER.search(origin[0])):
        hint = "Write the site out, or take it from the environment, as in ${SHOP_URL}. Put placeholders after a /."
        yield Problem(place_of(setting, found[0]), "A placeholder cannot choose which site is called.", hint)
    elif not is_web_address(url) or _CONTROL.search(url):
        hint = "It starts with https:// or http://, like https://shop.example/orders"
        yield Problem(setting.place, "This is not a web address.", hint)
    elif found := PLACEHOLDER.search(url.partition("#")[2]):
        yield Problem(place_of(setting, found[0]), "What follows a # is never sent.", "For a real #, write %23.")
    else:
        for pair in url.partition("?")[2].split("&"):
            if found := PLACEHOLDER.search(pair.partition("=")[0]):
                message = "After the ?, a placeholder can stand for a value, but not for a name."
                yield Problem(place_of(setting, found[0]), message, f"Give it a name, as in ?q={found[0]}")


def header_problems(group: Setting) -> Iterator[Problem]:
    for name, header in group.entries.get("headers", Setting({}, group.node)).entries.items():
        if not HEADER_NAME.fullmatch(name):
            yield Problem(header.key_place, f"'{name}' cannot be the name of a header.", "Use letters, digits and -.")
        elif name.lower() in ("content-length", "transfer-encoding"):
            yield Problem(header.key_place, f"{name} is worked out for each request.", "Remove it.")
        elif name.lower() in STEERING_HEADERS and "{{" in header.value:
            yield Problem(header.place, f"A placeholder cannot choose the {name} header.", "Write its value out.")
        elif _CONTROL.search(header.value.strip()):
            yield Problem(header.place, "A header's value cannot have a line break in it.", "Write it on one line.")


def percent_encoded(text: str) -> str:
    return quote(text, safe="", errors="replace")


def fill_address(url: str, values: Mapping[str, Any]) -> str:
    path, _, query = url.strip().partition("#")[0].partition("?")
    segments = []
    for segment in path.split("/"):
        segments.append(fill(segment, values, percent_encoded))
        # No encoding keeps these from meaning another address.
        if (found := PLACEHOLDER.search(segment)) and unquote(segments[-1]) in ("", ".", ".."):
            raise ToolError(f"'{found[1]}' cannot be empty, '.' or '..'. Nothing was sent.")
    pairs = [
        fill(pair, values, percent_encoded)
        for pair in query.split("&")
        if not is_absent(pair.partition("=")[2], values)
    ]
    return "/".join(segments) + (f"?{'&'.join(pairs)}" if any(pairs) else "")


def as_form(pairs: list[tuple[str, Any]]) -> str:
    """Encodes pairs as a query or form. A list of plain values repeats its name; what is nested reads a[0][b]=1."""
    flat = (pair for name, value in pairs for pair in flattened(name, value))
    return "&".join(f"{percent_encoded(name)}={percent_encoded(as_text(value))}" for name, value in flat)


def flattened(name: str, value: Any, *, is_nested: bool = False) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from flattened(f"{name}[{key}]", item, is_nested=True)
    elif isinstance(value, list):
        is_numbered = (is_nested and not name.endswith("[]")) or any(isinstance(one, dict | list) for one in value)
        for position, item in enumerate(value):
            yield from flattened(
                f"{name.removesuffix('[]')}[{position}]" if is_numbered else name, item, is_nested=True
            )
    elif value is not None:
        yield name, value


def fill_pairs(fields: Mapping[str, Any], values: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """For a query or a form. Only the file can nest fields: an argument that is a group is one value, as JSON."""
    written = (pair for name, value in fields.items() for pair in flattened(name, value))
    filled = ((name, fill_json(value, values)) for name, value in written)
    spread = ((name, item) for name, value in filled for item in (value if isinstance(value, list) else [value]))
    return [(name, as_text(item)) for name, item in spread if item is not None]


def with_query(url: str, pairs: list[tuple[str, Any]]) -> str:
    query = as_form(pairs)
    return f"{url}{'&' if '?' in url else '?'}{query}" if query else url


def header_value(text: str) -> str:
    if _CONTROL.search(text):
        raise ToolError("A value that goes into a header cannot have a line break or a control character in it.")
    return text


def fill_headers(headers: Mapping[str, str], values: Mapping[str, Any]) -> dict[str, str]:
    # In a cookie, a semicolon would start another one.
    return {
        name.lower(): fill(text.strip(), values, percent_encoded if name.lower() == "cookie" else header_value)
        for name, text in headers.items()
        if not is_absent(text, values)
    }
