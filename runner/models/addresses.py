"""Web addresses of model servers."""

from urllib.parse import urlsplit

from runner.models.settings import SettingError


def check_url(url: str, source: str) -> None:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        sound = False
    if not sound or any(character.isspace() for character in url):
        raise SettingError(
            "baseUrl", f"{source} is not a web address.", "It should look like  https://models.example.com/v1"
        )
