"""Tells an address or a town from other things that people move to, and two homes from two names for one."""

import re
import unicodedata
from functools import cache
from importlib import resources
from typing import Literal, NamedTuple

from runner.memory.facts.values import are_different

_CLEARLY_STREET = (
    "street|st|road|rd|avenue|ave|av|lane|ln|boulevard|blvd|bd|rue|impasse|allée|chemin|quai|calle|avenida|paseo|plaza"
    "|carrer|viale|piazza|corso|rua|travessa|ulica|ulicy|ulicę|улица|улице|улицу|проспект|проспекте|caddesi|sokak|jalan"
)
# Without a house number these also end the names of products.
_MAYBE_STREET = "drive|dr|way|close|court|ct|place|pl|square|sq|terrace|crescent|gardens|grove|row|hill|park|via|route"
_STREET_ENDING = "stra(?:ß|ss)e|str|weg|platz|allee|gasse|damm|ufer|straat|laan|gracht|plein|gatan|vägen"
_STREET = re.compile(rf"\b(?:{_CLEARLY_STREET})\b|(?:{_STREET_ENDING})\b", re.I)
_STREET_WORD = re.compile(rf"\b(?:{_CLEARLY_STREET}|{_MAYBE_STREET})\b|(?:{_STREET_ENDING})\b", re.I)
_SMALL_WORDS = (
    "de|del|della|di|da|do|dos|das|du|des|la|le|les|el|los|van|der|den|am|an|in|im|à|a|en|em|of|the|on|upon|nº"
)
_NOT_A_NAME = re.compile(rf"(?:{_SMALL_WORDS}|flat|apt|apartment|unit|número|bis|[dl]['’][A-ZÉ].*)")
_IN_LOWER_CASE = re.compile(
    rf"\d\w* (?:\w+ ){{1,2}}(?:{_CLEARLY_STREET}|{_MAYBE_STREET})|\w+(?:{_STREET_ENDING}) \d\w*"
    rf"|\d\w* (?:{_CLEARLY_STREET}) (?:(?:{_SMALL_WORDS}) )*\w+|(?:{_CLEARLY_STREET}|via) (?:\w+ ){{1,3}}\d\w*"
)
_TOWN_ENDING = re.compile(
    r"\w{2}(?:ton|ham|bury|ford|ville|burgh?|borough|field|chester|mouth|bridge|wich|dorf|heim|hausen|stadt)$"
)
_NOT_A_HOME = re.compile(
    r"\b(?:zoom|teams|slack|skype|discord|excel|word|outlook|gmail|google|microsoft|notion|jira|github|windows|linux"
    r"|mac|android|iphone|whatsapp|signal|telegram|twitter|instagram|facebook|youtube|tiktok|netflix|minecraft|proton"
    r"|norton|plan|tier|premium|pro|basic|plus|enterprise|room|floor|desk|hotel|hilton|airbnb|raum|büro|salle|sala)\b"
    r"|\b(?:in|en|em) (?:19|20)\d\d\b|['’]s$|[的吗嗎]|酒店|ホテル",
    re.I,
)
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]")
_UNSPACED_PARTS = re.compile(
    r"(?:[省市都府県시]? ?)(?:\w{1,12}[省市区區县縣镇町村路街道巷弄号號室楼樓目番구동로길]|[\d -])*+"
)
_UNSPACED_STREET = re.compile(r"[路街道巷弄号號로길\d]")
_PART_BREAK = re.compile(r",\s*|\s(?:in|à|en|em|a)\s")
_MAX_CHARACTERS, _MAX_WORDS = 120, 9

# How sure it is that a value is a place: a street or a well-known name, a likely one, or just some name.
Kind = Literal["certain", "likely", "name"]


class Known(NamedTuple):
    country: str
    level: Literal["country", "region", "town"]
    name: str


@cache
def _gazetteer() -> dict[str, Known]:
    known: dict[str, Known] = {}
    for line in resources.files(__package__).joinpath("places.txt").read_text(encoding="utf-8").splitlines()[1:]:
        country, regions, towns = (part.strip() for part in line.split("|"))
        for level, places in zip(("country", "region", "town"), (country, regions, towns), strict=True):
            for place in filter(None, places.split(", ")):
                known |= {_key(name): Known(country, level, place) for name in place.split("/")}  # type: ignore[arg-type]
    return known


def _key(name: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name.casefold())).strip()


def is_well_known(name: str) -> bool:
    return _key(name) in _gazetteer()


def _opening_name(value: str) -> str:
    """In a script without spaces, the well-known place that an address starts with."""
    return next((value[:end] for end in range(min(len(value), 6), 1, -1) if is_well_known(value[:end])), "")


def kind_of(value: str) -> Kind | None:
    """None if it is no place, or has more in it than a place."""
    if not value or len(value) > _MAX_CHARACTERS or _NOT_A_HOME.search(value):
        return None
    if _UNSPACED.search(value):
        name = _opening_name(value)
        is_address = _UNSPACED_PARTS.fullmatch(value, len(name)) and (name or re.search("[市区區县路街町]", value))
        return "certain" if is_address else None
    parts = _PART_BREAK.split(value)
    if not all(is_well_known(part) or _IN_LOWER_CASE.fullmatch(part) or _is_names(part) for part in parts):
        return None
    # "We moved to reading" is no move.
    is_town = is_well_known(parts[0]) and (len(parts[0]) > 2 or parts[0].isupper())
    if _street_in(value) or (is_town and not parts[0].islower()) or (len(parts) > 1 and _known_in(value)):
        return "certain"
    if (is_town and parts[0] not in ("reading", "nice", "bath", "essen", "tours")) or _TOWN_ENDING.search(parts[0]):
        return "likely"
    return "name" if any(map(str.isupper, value)) else None


def _is_names(part: str) -> bool:
    words = part.split()
    is_name = (w[0].isupper() or w[0].isdigit() or _NOT_A_NAME.fullmatch(w) or _STREET_WORD.fullmatch(w) for w in words)
    return 0 < len(words) <= _MAX_WORDS and all(is_name)


def _street_in(value: str) -> str:
    if _UNSPACED.search(value):
        rest = value[len(_opening_name(value)) :].lstrip("省市都府県시 ")
        return rest if _UNSPACED_STREET.search(rest) else ""
    parts = _PART_BREAK.split(value)
    for part in parts:
        has_name = re.search(r"[^\W\d]{2}", _STREET_WORD.sub("", part)) or re.search(r"\d(?:st|nd|rd|th)", part)
        if has_name and (_STREET.search(part) or (_STREET_WORD.search(part) and re.search(r"\d", part))):
            return " ".join([part, *filter(str.isdigit, parts)])
    return parts[0] if re.match(r"\d{1,4}[A-Za-z]? [A-Z]", value) and len(parts) > 1 else ""


def _known_in(value: str) -> list[Known]:
    names = [_opening_name(value)] if _UNSPACED.search(value) else _PART_BREAK.split(value)
    return [place for name in names if (place := _gazetteer().get(_key(re.sub(r"\S*\d\S*", "", name))))]


def is_elsewhere(old: str, new: str, *, said_to_be_new: bool) -> bool:
    """Whether nobody's home can be both. A street may well be in the town, and a town in the country."""
    streets, (before, after) = [_street_in(old), _street_in(new)], map(_known_in, (old, new))
    towns = [{place.name for place in known if place.level == "town"} for known in (before, after)]
    if all(towns) and towns[0].isdisjoint(towns[1]):
        return True
    if all(streets):
        return are_different(*(_STREET_WORD.sub(" ", street) for street in streets))
    if not said_to_be_new or (streets[1] and len(_PART_BREAK.split(new)) == 1 and not after):
        return False
    if before and after:
        is_other_region = {before[0].level, after[0].level} == {"region"} and before[0] != after[0]
        return is_other_region or {one.country for one in before}.isdisjoint(one.country for one in after)
    if before and before[0].level != "town" and not streets[0]:
        return False
    return are_different(old, new)


def is_within(value: str, place: str) -> bool:
    """Whether an address names that place."""
    known = _known_in(place)
    return bool(known and not _street_in(place) and known[0] in _known_in(value))
