"""Google's access tokens, through google-auth."""

import json
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from runner.models.clouds.auth import CloudAuth, RequestAuth

_FILE_VARIABLE = "GOOGLE_APPLICATION_CREDENTIALS"
_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


class GoogleAuth(CloudAuth):
    cloud, extra = "Google Cloud", "google"
    _credentials: Any = None

    def _authenticate(self, url: str, headers: dict[str, str], content: bytes) -> RequestAuth | None:
        file = self.variable(_FILE_VARIABLE)
        if not (file or self.may_search):
            return None
        if self._credentials is None:
            found = self._from_file(Path(os.path.expanduser(file))) if file else self._search()
            payer = self.variable("GOOGLE_CLOUD_QUOTA_PROJECT")
            self._credentials = found.with_quota_project(payer) if payer else found
        if not self._credentials.valid:
            self._credentials.refresh(self._transport)
        auth_headers: dict[str, str] = {}
        self._credentials.apply(auth_headers)
        return RequestAuth(auth_headers, _FILE_VARIABLE if file else "your Google sign-in", (self._credentials.token,))

    def _transport(
        self,
        url: str,
        method: str = "GET",
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
        **_: Any,
    ) -> "_Response":
        """google-auth's transport interface. Its own transports need other HTTP libraries."""
        from google.auth.exceptions import TransportError

        try:
            response = self.send(method, url, headers, body, timeout)
        except ConnectionError as error:
            raise TransportError(str(error)) from error
        return _Response(response.status_code, response.headers, response.content)

    def _from_file(self, path: Path) -> Any:
        import google.auth
        from google.oauth2 import credentials, service_account

        try:
            info = json.loads(path.read_bytes())
            kind = info["type"]
        except OSError:
            # The value is not shown, because people paste the key itself in place of the file's name.
            self.refuse(f"{_FILE_VARIABLE} does not name a file that can be read. Give the key file's full path.")
        except (ValueError, TypeError, KeyError):
            self.refuse(f"The file in {_FILE_VARIABLE} is not a Google key file. Download the key again, as JSON.")
        if kind == "service_account":
            return service_account.Credentials.from_service_account_info(info, scopes=_SCOPES)
        if kind == "authorized_user":
            return credentials.Credentials.from_authorized_user_info(info)
        if not self.may_search:
            self.refuse(
                f"The file in {_FILE_VARIABLE} fetches its credentials from elsewhere, which is not done for a "
                "server on this computer. Use a service account's key file, or write apiKey."
            )
        with warnings.catch_warnings(action="ignore"):
            return google.auth.load_credentials_from_dict(info, scopes=_SCOPES, request=self._transport)[0]

    def _search(self) -> Any:
        import google.auth
        from google.auth.exceptions import DefaultCredentialsError

        try:
            with warnings.catch_warnings(action="ignore"):
                return google.auth.default(scopes=_SCOPES, request=self._transport)[0]
        except DefaultCredentialsError:
            self.refuse(
                f"No Google credentials were found. Add the line  {_FILE_VARIABLE}=path-to-your-key-file  to the "
                "file .env in your project's folder, or run  gcloud auth application-default login"
            )

    def _is_transient(self, error: Exception) -> bool:
        from google.auth.exceptions import TransportError

        return isinstance(error, TransportError) or bool(getattr(error, "retryable", False))


class _Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    data: bytes
