"""Sign in to a cloud when there is no key."""

import asyncio
import threading
from abc import ABC, abstractmethod
from typing import NamedTuple, NoReturn

from runner.core.extras import how_to_install
from runner.core.model import Failure
from runner.core.secrets import is_secret_name, redact
from runner.core.text import shorten
from runner.models.failures import ProviderFailed
from runner.models.routes import Route
from runner.models.settings import SettingError
from runner.net.urls import is_loopback


class RequestAuth(NamedTuple):
    """The headers that authenticate one request."""

    headers: dict[str, str]
    # Where the credentials came from, for the message that says they were refused.
    source: str
    # A refusal may quote these.
    secrets: tuple[str | None, ...]


class CloudAuth(ABC):
    """Holds one model's credentials. The SDKs block and are slow to import, so they run only on a worker thread."""

    cloud: str
    extra: str

    def __init__(self, route: Route) -> None:
        self.route = route
        # A search ends at the cloud's metadata address, which a server on this machine is no reason to ask.
        self.may_search = not is_loopback(route.base_url)
        self._lock = threading.Lock()

    async def authenticate(self, url: str, headers: dict[str, str], content: bytes) -> RequestAuth | None:
        """Sign a request. None for a server on this machine when no credentials were given. Raises ProviderFailed."""
        return await asyncio.to_thread(self._authenticate_or_fail, url, headers, content)

    @abstractmethod
    def _authenticate(self, url: str, headers: dict[str, str], content: bytes) -> RequestAuth | None: ...

    @abstractmethod
    def _is_transient(self, error: Exception) -> bool:
        """Whether the trouble lies with the network rather than with the credentials."""

    def _authenticate_or_fail(self, url: str, headers: dict[str, str], content: bytes) -> RequestAuth | None:
        try:
            with self._lock:
                return self._authenticate(url, headers, content)
        except ProviderFailed:
            raise
        except SettingError as error:
            self.refuse(str(error))
        except ImportError:
            how = how_to_install(self.extra)
            self.refuse(f"Signing in to {self.cloud} needs a part of agentrun that is not installed. {how}")
        except Exception as error:
            # The SDKs let through whatever their files, helper programs and servers raise.
            secrets = [value for name, value in self.route.env.items() if is_secret_name(name)]
            said = " ".join(redact(str(error.args[0] if len(error.args) == 2 else error), secrets).split())
            message = f"Could not sign in to {self.cloud}: {shorten(said or type(error).__name__, 400)}"
            raise ProviderFailed(Failure("network" if self._is_transient(error) else "auth", message)) from None

    def variable(self, name: str) -> str:
        return self.route.env.get(name, "").strip()

    def refuse(self, message: str) -> NoReturn:
        raise ProviderFailed(Failure("auth", message)) from None
