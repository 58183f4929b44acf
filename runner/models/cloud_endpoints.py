"""The address of a cloud's models. Working it out loads no SDK and signs in nowhere."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from runner.models.providers import Provider
from runner.models.settings import MissingCredentials

_AWS_REGION = r"[a-z]{2,4}(?:-[a-z]+)+-\d+"
_GOOGLE_LOCATION = r"[a-z]+(?:-[a-z]+\d+)?"
# Anyone can rent a name under amazonaws.com or openai.azure.com, so the ending alone proves nothing.
_OWN_HOSTS = {
    "aws": rf"(?:vpce-[a-z0-9-]+\.)?bedrock-runtime(?:-fips)?\.({_AWS_REGION})\.(?:vpce\.)?amazonaws\.com",
    "google": rf"(?:(?:{_GOOGLE_LOCATION}-)?aiplatform|aiplatform\.[a-z]+\.rep)\.googleapis\.com",
}


def signs_in(provider: Provider) -> bool:
    """Whether it can do without a key."""
    return provider.cloud in _OWN_HOSTS


def own_host(provider: Provider, url: str) -> re.Match[str] | None:
    parts, pattern = urlsplit(url), _OWN_HOSTS.get(provider.cloud or "")
    return re.fullmatch(pattern, parts.netloc.lower()) if pattern and parts.scheme == "https" else None


def address(provider: Provider, env: Mapping[str, str], given: str) -> str:
    """The cloud's base URL. `given` is the baseUrl or the provider's address variable, and may be empty."""
    if provider.cloud == "aws":
        return given or f"https://bedrock-runtime.{aws_region(provider, env)}.amazonaws.com"
    if provider.cloud == "google":
        return _vertex(provider, env, given.rstrip("/"))
    if not given:
        raise _missing(provider, "AZURE_OPENAI_ENDPOINT", "https://your-resource.openai.azure.com")
    if env.get("OPENAI_API_VERSION", "").strip():
        _variable(provider, env, "OPENAI_API_VERSION", r"[\w.-]+", "2024-10-21")
    return given


def aws_region(provider: Provider, env: Mapping[str, str], url: str = "") -> str:
    if host := own_host(provider, url):
        return host[1]
    name = next((name for name in ("AWS_REGION", "AWS_DEFAULT_REGION") if env.get(name, "").strip()), "AWS_REGION")
    return _variable(provider, env, name, _AWS_REGION, "us-east-1")


def _vertex(provider: Provider, env: Mapping[str, str], given: str) -> str:
    if "/projects/" in urlsplit(given).path:
        return given
    # Older projects have a domain and a colon before their name.
    project = _variable(provider, env, "GOOGLE_CLOUD_PROJECT", r"[a-z0-9][a-z0-9.:-]*", "my-project-123")
    location = _variable(provider, env, "GOOGLE_CLOUD_LOCATION", _GOOGLE_LOCATION, "global")
    if location in ("us", "eu"):
        host = f"aiplatform.{location}.rep"
    else:
        host = "aiplatform" if location == "global" else f"{location}-aiplatform"
    root = given or f"https://{host}.googleapis.com"
    version = "" if re.search(r"/v1(beta1)?$", urlsplit(root).path) else "/v1"
    return f"{root}{version}/projects/{project}/locations/{location}"


def _variable(provider: Provider, env: Mapping[str, str], name: str, pattern: str, example: str) -> str:
    """A required variable. It becomes a part of an address, so it must match `pattern`."""
    value = env.get(name, "").strip()
    if not value:
        raise _missing(provider, name, example)
    if not re.fullmatch(pattern, value, re.ASCII):
        hint = f"In the file .env in your project's folder, it should look like  {name}={example}"
        raise MissingCredentials("model", f"{provider.name} cannot use the value of {name}.", hint)
    return value


def _missing(provider: Provider, name: str, example: str) -> MissingCredentials:
    hint = f"Add a line such as  {name}={example}  to the file .env in your project's folder."
    return MissingCredentials("model", f"{provider.name} needs {name}, which is not set.", hint)
