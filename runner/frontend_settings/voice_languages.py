"""Which languages the local models hear and speak. In data/voices.json, the first of each kind is its default."""

import re
from functools import cache

from runner.models.providers import read_data

_WHISPER_LANGUAGES = (
    "af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht hu hy id "
    "is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru sa sd si "
    "sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo zh"
)
# Where the models use an older code than people's computers do.
_KNOWN_AS = {"nb": "no", "fil": "tl", "jv": "jw"}


def is_language_code(text: str) -> bool:
    return bool(re.fullmatch(r"[a-z]{2,3}([-_][a-z0-9]{2,8})*", text, re.IGNORECASE | re.ASCII))


def language_of(code: str) -> str:
    """Of a code such as pt-BR, or of a local voice's name."""
    language = re.split("[-_]", code.lower())[0]
    return _KNOWN_AS.get(language, language)


def is_whisper_language(language: str) -> bool:
    return language in _WHISPER_LANGUAGES.split()


@cache
def local_voices() -> list[str]:
    return [f"{locale}-{name}" for locale, names in read_data("voices.json").items() for name in names]


def voices_for(code: str) -> list[str]:
    """Those of the code's own country come first."""
    countries = re.split("[-_]", code.upper())[1:]
    voices = [name for name in local_voices() if language_of(name) == language_of(code)]
    return sorted(voices, key=lambda name: re.split("[-_]", name)[1] not in countries)
