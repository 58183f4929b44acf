"""Where OTLP goes: to the collector that the file names, or else to the one in the standard variables."""

from collections.abc import Mapping
from typing import Literal, NamedTuple
from urllib.parse import unquote

from runner.definitions.loader import Definition
from runner.definitions.options import Otel

Signal = Literal["traces", "logs"]


class Collector(NamedTuple):
    url: str
    headers: Mapping[str, str]
    resource: Mapping[str, str]


def collector_for(signal: Signal, definition: Definition) -> Collector | None:
    group, env = definition.options.get("observability", {}).get("otel"), definition.env
    otel: Otel = group if isinstance(group, dict) else {}
    own, shared = f"OTEL_EXPORTER_OTLP_{signal.upper()}_", "OTEL_EXPORTER_OTLP_"
    from_variables = env.get(f"{own}ENDPOINT") or _for_signal(env.get(f"{shared}ENDPOINT", ""), signal)
    url = _for_signal(otel.get("endpoint", ""), signal) or from_variables
    # The variables' key is for the variables' collector.
    headers = _pairs(env.get(f"{own}HEADERS") or env.get(f"{shared}HEADERS", "")) if url == from_variables else {}
    headers |= {name.lower(): value for name, value in otel.get("headers", {}).items()}
    resource = {"service.name": "agentrun"} | _pairs(env.get("OTEL_RESOURCE_ATTRIBUTES", ""), lower=False)
    resource["service.name"] = otel.get("serviceName") or env.get("OTEL_SERVICE_NAME") or resource["service.name"]
    return Collector(url, headers | {"content-type": "application/x-protobuf"}, resource) if url else None


def _for_signal(endpoint: str, signal: Signal) -> str:
    address, mark, query = endpoint.strip().partition("?")
    return address and f"{address.rstrip('/').removesuffix('/v1/traces')}/v1/{signal}{mark}{query}"


def _pairs(text: str, *, lower: bool = True) -> dict[str, str]:
    pairs = (pair.split("=", 1) for pair in text.split(",") if "=" in pair)
    return {(name.lower() if lower else name).strip(): unquote(value.strip()) for name, value in pairs}
