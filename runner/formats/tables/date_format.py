"""Shows a serial number, which counts days, as the date or time that a format code asks for."""

import datetime
import math
import re
from functools import lru_cache

from runner.formats.tables.format_codes import ISO_DATE, ISO_DATE_TIME, Section, Token, sections_of

_EPOCH, _EPOCH_1904 = datetime.datetime(1899, 12, 30), datetime.datetime(1904, 1, 1)
# The months, and the days from Monday. A bar marks where the short form ends, if not after three letters.
_NAMES = {
    "en": "January February March April May June July August September October November December"
    " Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "de": "Januar Februar März April Mai Juni Juli August September Oktober November Dezember"
    " Mo|ntag Di|enstag Mi|ttwoch Do|nnerstag Fr|eitag Sa|mstag So|nntag",
    "es": "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre"
    " lunes martes miércoles jueves viernes sábado domingo",
    "fr": "janv|ier févr|ier mars| avril mai juin| juil|let août| sept|embre octobre novembre décembre"
    " lundi mardi mercredi jeudi vendredi samedi dimanche",
    "it": "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre"
    " lunedì martedì mercoledì giovedì venerdì sabato domenica",
    "nl": "januari februari maart april mei juni juli augustus september oktober november december"
    " ma|andag di|nsdag wo|ensdag do|nderdag vr|ijdag za|terdag zo|ndag",
    "pt": "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro"
    " segunda-feira terça-feira quarta-feira quinta-feira sexta-feira sábado domingo",
}
# By the last byte of Windows' number for a locale.
_LANGUAGES = {"07": "de", "0a": "es", "0c": "fr", "10": "it", "13": "nl", "16": "pt"}
_NOON = ("am/pm", "a/p", "上午/下午")
_SECONDS_IN = {"h": 3600, "m": 60, "s": 1}


def serial_of(text: str, is_1904: bool = False) -> float:
    """The serial number of a date, a time or both in ISO 8601."""
    start = _EPOCH_1904 if is_1904 else _EPOCH
    if not re.match(r"\d{4}-", text):
        text = f"{start.date()}T{text.removeprefix('T')}"
    serial = (datetime.datetime.fromisoformat(text).replace(tzinfo=None) - start) / datetime.timedelta(days=1)
    return serial - 1 if 2 <= serial < 61 and not is_1904 else serial


def format_date(serial: float, section: Section, is_1904: bool) -> str | None:
    """None if there is no such date."""
    tokens, places, language = _plan(section)
    has_day = any(token.code[:1] in ("y", "m", "d", "e") for token in tokens)
    if abs(serial) > 3_000_000:
        return None
    seconds, fraction = divmod(math.floor((serial if has_day else abs(serial)) * 86400 * 10**places + 0.5), 10**places)
    # Excel counts a 29 February 1900, which never was.
    start = _EPOCH_1904 if is_1904 else _EPOCH + datetime.timedelta(days=1 <= serial < 60)
    try:
        moment = start + datetime.timedelta(seconds=seconds)
    except OverflowError:
        return None
    hour = (moment.hour % 12 or 12) if any(token.code in _NOON for token in tokens) else moment.hour
    numbers = {"m": moment.month, "d": moment.day, "h": hour, "n": moment.minute, "s": moment.second}
    decimals, pieces = iter(f"{fraction:0{places}}"), ["-" if serial < 0 and not has_day else ""]
    for code, text in tokens:
        letter = code[:1]
        if code in _NOON:
            text = text.split("/")[moment.hour >= 12]
        elif letter == "[":
            text = f"{seconds // _SECONDS_IN[code[1]]:0{len(code) - 2}}"
        elif letter in ("m", "d") and len(code) > 2:
            name = _NAMES[language].split()[moment.month - 1 if letter == "m" else 12 + moment.weekday()]
            short, name = name.split("|")[0] if "|" in name else name[:3], name.replace("|", "")
            text = short if len(code) == 3 else name[0] if code == "mmmmm" else name
        elif letter in numbers:
            text = f"{numbers[letter]:0{min(len(code), 2)}}"
        elif letter in ("y", "e"):
            text = f"{moment.year % 100:02}" if code in ("y", "yy") else f"{moment.year:04}"
        elif code == "0":
            text = next(decimals, "0")
        pieces.append(text)
    return "".join(pieces)


@lru_cache(maxsize=1024)
def _plan(section: Section) -> tuple[list[Token], int, str]:
    """The tokens, with n for minutes; the decimals of a second; and the language of names."""
    locale, tokens = section.locale, section.tokens
    is_number = bool(re.fullmatch("[0-9a-f]+", locale))
    calendar = locale[-6:-4].lstrip("0") if is_number else locale.partition(",")[2][-2:].lstrip("0")
    has_time = any(token.code[:1] == "h" for token in tokens)
    if locale in ("f400", "x-systime"):
        tokens = sections_of("hh:mm:ss")[0].tokens
    elif (
        locale in ("f800", "x-sysdate")
        or calendar not in ("", "1", "2", "80")
        or any(token.code[:1] in ("g", "b") for token in tokens)
    ):
        # The viewer's own form of date, or a year of another calendar.
        tokens = sections_of(ISO_DATE_TIME if has_time else ISO_DATE)[0].tokens
    planned = [Token("d" * len(code), text) if code.startswith("aaa") else Token(code, text) for code, text in tokens]
    parts = [at for at, token in enumerate(planned) if token.code.lstrip("[")[:1] in tuple("ymdhs")]
    letters = ["", *(planned[at].code.lstrip("[")[0] for at in parts), ""]
    for before, at, after in zip(letters, parts, letters[2:], strict=False):
        if planned[at].code in ("m", "mm") and (before == "h" or after == "s"):
            planned[at] = Token("n" * len(planned[at].code), "")
    language = _LANGUAGES.get(locale[-2:], "en") if is_number else locale[:2]
    return planned, min(sum(token.code == "0" for token in planned), 3), language if language in _NAMES else "en"
