"""The operations in an OpenAPI 3 or Swagger 2 file."""

import contextlib
import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from runner.core.messages import Json
from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.source import Source
from runner.tools.openapi_schemas import SchemaResolver, UnusableOperation
from runner.tools.request_parts import HEADER_NAME, STEERING_HEADERS

FORM = "application/x-www-form-urlencoded"
_METHODS = ("get", "head", "post", "put", "patch", "delete", "options")
_OUR_HEADERS = (*STEERING_HEADERS, "accept", "content-type", "authorization", "cookie", "idempotency-key")
_SEPARATORS = {
    "form": ",",
    "spaceDelimited": " ",
    "pipeDelimited": "|",
    "csv": ",",
    "ssv": " ",
    "tsv": "\t",
    "pipes": "|",
}


class Argument(NamedTuple):
    # One of path, query, header, field (of the body) and body (all of it).
    goes_in: str
    sent_as: str
    schema: Json
    required: bool
    # What joins the items of a list. With none, its name is repeated.
    separator: str = ""
    is_deep: bool = False


class Inputs(NamedTuple):
    arguments: dict[str, Argument]
    media_type: str
    needs_body: bool


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    written: Json
    # What all the operations at its path share.
    shared: Json
    document: Json

    @property
    def id(self) -> str:
        return str(self.written.get("operationId") or self.name)

    @property
    def name(self) -> str:
        name = re.sub(r"[^A-Za-z0-9_-]+", "_", str(self.written.get("operationId") or self.method.lower() + self.path))
        return re.sub(r"^(?![A-Za-z])", "_", name.strip("_"))[:64]

    @property
    def description(self) -> str:
        said = [text.strip() for key in ("summary", "description") if isinstance(text := self.written.get(key), str)]
        return "\n".join(dict.fromkeys(said))[:1000] or f"{self.method} {self.path}"

    @property
    def server(self) -> str:
        """The base URL, or empty if the file does not say."""
        document = self.document
        with contextlib.suppress(LookupError, TypeError, AttributeError):
            if "swagger" in document:
                schemes = document.get("schemes") or ["https"]
                scheme = "https" if "https" in schemes else schemes[0]
                return f"{scheme}://{document['host']}{document.get('basePath', '')}"
            server = (self.written.get("servers") or self.shared.get("servers") or document["servers"])[0]
            return re.sub(r"\{([^{}]*)\}", lambda match: str(server["variables"][match[1]]["default"]), server["url"])
        return ""

    def inputs(self, headers_given: Collection[str]) -> Inputs:
        """What the operation takes, apart from the headers given. Raises UnusableOperation."""
        try:
            return self._inputs({name.lower() for name in headers_given})
        except (LookupError, TypeError, AttributeError, RecursionError):
            raise UnusableOperation("a part of it is not written as OpenAPI describes") from None

    def _inputs(self, given: set[str]) -> Inputs:
        schemas = SchemaResolver(self.document)
        listed = map(schemas.resolve, [*(self.shared.get("parameters") or []), *(self.written.get("parameters") or [])])
        found, body = [], schemas.resolve(self.written.get("requestBody") or {})
        media_type = ""
        for (where, name), one in {(one["in"], str(one["name"])): one for one in listed}.items():
            if where == "body":
                body = {"required": one.get("required"), "content": {"application/json": one}}
            elif where == "cookie" or one.get("type") == "file":
                if one.get("required") and not (where == "cookie" and "cookie" in given):
                    raise UnusableOperation(f"it needs a cookie or a file, '{name}'")
            elif where != "header" or (name.lower() not in (*_OUR_HEADERS, *given) and HEADER_NAME.fullmatch(name)):
                found.append(self._parameter(where, name, one, schemas))
                media_type = FORM if where == "formData" else media_type
        if content := body.get("content"):
            usable = sorted((kind for kind in content if re.search(r"[/+]json\b", kind) or kind == FORM), key=len)
            if not usable:
                raise UnusableOperation(f"it sends {next(iter(content))}, and only JSON and forms can be sent")
            media_type = usable[0]
            schema = schemas.inline((content[media_type] or {}).get("schema", {}))
            if schema.get("additionalProperties") is False and "properties" in schema:
                needed = schema.get("required", [])
                found += [Argument("field", name, one, name in needed) for name, one in schema["properties"].items()]
            else:
                schema = schema | {"type": "object"} if media_type == FORM else schema
                found.append(Argument("body", "body", schema, bool(body.get("required"))))
        in_path = {one.sent_as for one in found if one.goes_in == "path"}
        found += [
            Argument("path", name, {"type": "string"}, True)
            for name in dict.fromkeys(re.findall(r"\{([^{}]*)\}", self.path))
            if name not in in_path
        ]
        arguments: dict[str, Argument] = {}
        for argument in found:
            name = re.sub(r"[^A-Za-z0-9_-]+", "_", argument.sent_as)[:50] or "value"
            while name in arguments:
                name = f"{argument.goes_in}_{name}"
            arguments[name] = argument
        return Inputs(arguments, media_type, bool(body.get("required")))

    def _parameter(self, where: str, name: str, written: Json, schemas: SchemaResolver) -> Argument:
        is_swagger = "swagger" in self.document
        schema = schemas.inline(written if is_swagger else written.get("schema", {"type": "string"}))
        if isinstance(written.get("description"), str):
            schema["description"] = written["description"]
        style = written.get("collectionFormat", "csv") if is_swagger else written.get("style", "form")
        if style in ("matrix", "label"):
            raise UnusableOperation(f"its parameter '{name}' is in the {style} style")
        repeats = style == "multi" or (not is_swagger and written.get("explode", style == "form"))
        separator = "" if repeats and where in ("query", "formData") else _SEPARATORS.get(style, ",")
        goes_in = {"path": "path", "query": "query", "header": "header", "formData": "field"}[where]
        required = where == "path" or bool(written.get("required"))
        return Argument(goes_in, name, schema, required, separator, style == "deepObject")


@lru_cache(maxsize=16)
def operations_in(source: Source) -> list[Operation]:
    """Every operation in the file. Raises DefinitionError if it is not OpenAPI."""
    document = _parsed(source)
    if not (isinstance(document, dict) and document.keys() & {"openapi", "swagger"}):
        hint = "One starts with a line such as  openapi: 3.1.0  and lists its operations under 'paths'."
        raise DefinitionError([Problem(source.place_of_line(1), "This is not an OpenAPI file.", hint)])
    found = []
    paths = document.get("paths")
    for path, item in paths.items() if isinstance(paths, dict) else ():
        # Anything else is an extension, and joined to the server's address it could name another host.
        if not str(path).startswith("/"):
            continue
        try:
            shared = SchemaResolver(document).resolve(item or {})
        except UnusableOperation as reason:
            line = source.text.count("\n", 0, max(0, source.text.find(path))) + 1
            raise DefinitionError([Problem(source.place_of_line(line), f"{path} cannot be read: {reason}.")]) from None
        found += [
            Operation(method.upper(), path, shared[method], shared, document)
            for method in _METHODS
            if isinstance(shared.get(method), dict)
        ]
    return found


def _parsed(source: Source) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(source.text)
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return YAML(typ="safe", pure=True).load(source.text)
    except (YAMLError, ValueError, TypeError, RecursionError, AssertionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = source.place_of_line(mark.line + 1 if mark else 1)
        hint = "Get a fresh copy from whoever runs the service, or correct this line."
        raise DefinitionError([Problem(place, "This cannot be read as YAML or JSON.", hint)]) from None
