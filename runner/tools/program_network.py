"""The variables that give a program which we start the proxy and the authorities that we use ourselves."""

import hashlib
import sys
from collections.abc import Mapping
from contextlib import suppress

from runner.core.network_variables import CERTIFICATE_FILE_VARIABLES, PROXY_VARIABLES
from runner.formats.atomic import write_atomic
from runner.formats.cache_folder import cache_root
from runner.net.certificates import as_pem, named_paths, system_bundle
from runner.net.proxies import proxy_variable

# Node.js and uv, which start most MCP servers, pass the system's store over unless told.
_SYSTEM_STORE = {"NODE_USE_SYSTEM_CA": "1", "UV_SYSTEM_CERTS": "true"}
_THIS_COMPUTER = ("localhost", "127.0.0.1", "::1")


def with_network(own: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    """A program's `own` variables, which win in either case, over those of the network that `env` describes."""
    inherited, taken = _SYSTEM_STORE | _proxy_variables(env) | _certificate_variables(env), set(map(str.upper, own))
    return {name: value for name, value in inherited.items() if name.upper() not in taken} | dict(own)


def _proxy_variables(env: Mapping[str, str]) -> dict[str, str]:
    found = {name: value for name in PROXY_VARIABLES if (value := proxy_variable(env, name))}
    exceptions = found.pop("NO_PROXY", "")
    if not found:
        return {}
    found = {name: value if "://" in value else f"http://{value}" for name, value in found.items()}
    if found.get("ALL_PROXY", "").startswith("http"):
        found = dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), found["ALL_PROXY"]) | found
    is_socks = any(value.startswith("socks") for name, value in found.items() if name != "ALL_PROXY")
    # Most programs take * only when it stands alone.
    found["NO_PROXY"] = "*" if exceptions == "*" else ",".join(filter(None, (exceptions, *_THIS_COMPUTER)))
    # Programs differ in which case they read. Node.js reads neither unless told, and has no SOCKS.
    lower_case = {name.lower(): value for name, value in found.items()}
    return found | ({} if sys.platform == "win32" else lower_case) | ({} if is_socks else {"NODE_USE_ENV_PROXY": "1"})


def _certificate_variables(env: Mapping[str, str]) -> dict[str, str]:
    """To most programs a named file replaces the system's authorities, so they get one file that holds both."""
    named = {name: env[name] for name in ("AWS_CA_BUNDLE", "SSL_CERT_DIR") if env.get(name)}
    if not (paths := [path for name, path in named_paths(env) if name.startswith(CERTIFICATE_FILE_VARIABLES)]):
        return named
    bundle, texts = paths[0], []
    for path in dict.fromkeys([system_bundle(), *paths]):
        with suppress(OSError):
            texts.append(as_pem(path))
    content = "".join(texts).encode()
    joined = cache_root(env) / "certificates" / f"{hashlib.sha256(content).hexdigest()[:16]}.pem"
    with suppress(OSError):
        # Others may be able to write to the cache.
        if not (joined.exists() and joined.read_bytes() == content):
            joined.parent.mkdir(parents=True, exist_ok=True)
            write_atomic(joined, content)
        bundle = str(joined)
    return named | dict.fromkeys(CERTIFICATE_FILE_VARIABLES, bundle)
