"""pii-redaction: personal data and keys. A checksum or a numbering plan keeps order numbers from being taken for it."""

import ipaddress
import re
import string
import sys
from collections.abc import Callable, Iterator, Sequence

from runner.definitions.problems import ISSUED_KEY
from runner.safety.guardrails.findings import Finding, fold

_LETTER = "A-Za-zÀ-ÖØ-öø-ɏͰ-ӿ"
_MAILBOX = rf"[{_LETTER}0-9_.+%'-]"
_EMAIL = re.compile(rf"(?<!{_MAILBOX})'*+({_MAILBOX}++@(?:[{_LETTER}0-9-]{{1,63}}+\.){{1,8}}[{_LETTER}]{{2,24}})")
# Inside a lookahead, so that a number just before a card does not hide it.
_CARD = re.compile(r"(?<![0-9A-Za-z])(?=(\d{13,19}+|\d{4}(?:[\s.-]{1,3}+\d{1,6}+){2,4})(?![0-9]))")
_DECIMALS = re.compile(r"(?<!\d)\d{1,3}\.$")
_ISSUED_CARD = re.compile(r"4\d{12}|3[47]\d{13}|3[0689]\d{12}|(?:2[2-7]|5\d)\d{14}|(?:35|[46]\d)\d{14}(?:\d{3})?")
_IBAN = re.compile(r"(?<![0-9A-Za-z])(?=([A-Za-z]{2} ?[0-9]{2}(?:[\s.-]{0,2}+[0-9A-Za-z]){11,30}))")
_IBAN_LENGTHS = {
    country: length
    for length, countries in {
        15: "NO",
        16: "BE",
        18: "DK FI FK FO GL NL SD",
        19: "MK SI",
        20: "AT BA EE KZ LT LU MN XK",
        21: "CH HR LI LV",
        22: "BG BH CR DE GB GE IE ME RS VA",
        23: "AE GI IL IQ OM SO TL",
        24: "AD CZ ES MD PK RO SA SE SK TN VG",
        25: "LY PT ST",
        26: "IS TR",
        27: "BI DJ FR GR IT MC MR SM",
        28: "AL AZ BY CY DO GT HU LB NI PL SV",
        29: "BR EG PS QA UA",
        30: "JO KW MU YE",
        31: "MT SC",
        32: "LC",
        33: "RU",
    }.items()
    for country in countries.split()
}
_SSN = re.compile(r"(?<![0-9A-Za-z])(?<!\d-)(?!000|666|9)\d{3}([- ]?)(?!00)\d\d\1(?!0000)\d{4}(?![0-9A-Za-z]|-\d)")
_IPV4 = re.compile(r"(?<![0-9A-Za-z])(?<!\d\.)\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)")
_IPV6 = re.compile(r"(?<![0-9A-Za-z])[0-9A-Fa-f]{4}(?::[0-9A-Fa-f]{0,4}){1,6}:[0-9A-Fa-f]{1,4}(?![0-9A-Za-z])")
_NATIONAL_PHONE = re.compile(r"(?<![0-9A-Za-z+])(?<!\d[ ./-])\(?0[1-9](?:[ ()./-]{0,2}+\d){7,10}+")
_NATIONAL_REGIONS = ("GB", "FR", "DE", "ES", "IT", "NL", "AU", "IN", "JP")
_DATE = re.compile(r"\d\d?([./-])\d\d?\1(?:19|20)\d\d(?!\d)")
_TOKEN = re.compile(r"[\w-]{20,}", re.ASCII)

# What stands just before a number says what kind it is.
_SAYS_PHONE = re.compile(r"(?i)(?:phone|\btel|mobile|\bcell|\bcall|\bfax|whatsapp|\btext me)[^\d\n]{0,20}$")
_SAYS_SSN = re.compile(r"(?i)(?:\bssn|social.security)[^\d\n]{0,20}$")
_SAYS_REFERENCE = re.compile(
    r"(?i)(?:\b(?:order|invoice|ticket|tracking|ref|reference|sku|isbn)(?:[ _](?:number|no|id|is)){0,2}[ .:#]{0,3}"
    r"|[$€£] ?)$"
)
_SAYS_VERSION = re.compile(r"(?i)\b(?:version|release|section|firmware):? $")


def personal_data(text: str) -> list[Finding]:
    return _find(text, (_emails, _keys, _ibans, _cards, _social_security, _addresses, _phones))


def cards_and_social_security(text: str) -> list[Finding]:
    return _find(text, (_cards, _social_security))


def _find(text: str, finders: Sequence[Callable[[str], Iterator[Finding]]]) -> list[Finding]:
    folded = fold(text, keep_case=True)
    findings, rest = [], folded.text
    for finder in finders:
        found = list(finder(rest))
        findings += found
        # Blanked, or the end of a card number and the date after it might pass for a phone number.
        characters = list(rest) if found else []
        for start, end, *_ in found:
            characters[start:end] = "*" * (end - start)
        rest = "".join(characters) or rest
    return folded.in_original(findings)


def _follows(cue: re.Pattern[str], text: str, at: int) -> bool:
    return cue.search(text, max(0, at - 40), at) is not None


def _emails(text: str) -> Iterator[Finding]:
    for match in _EMAIL.finditer(text):
        yield Finding(*match.span(1), "an email address", "[EMAIL]")


def _keys(text: str) -> Iterator[Finding]:
    for token in _TOKEN.finditer(text):
        # The pattern looks ahead for a capital or a digit, which is quadratic over a long tail that has none.
        head = len(token[0].rstrip(string.ascii_lowercase + "_-"))
        if match := ISSUED_KEY.search(token[0], 0, head + 20):
            yield Finding(token.start() + match.start(), token.end(), "a secret key", "[KEY]")


def _cards(text: str) -> Iterator[Finding]:
    for match in _CARD.finditer(text):
        if match[1].isdigit() and _follows(_DECIMALS, text, match.start()):
            continue
        digits, end = "", 0
        for group in re.finditer(r"\d+", match[1]):
            digits += "".join(str(int(digit)) for digit in group[0])
            if _ISSUED_CARD.fullmatch(digits) and _passes_luhn(digits):
                end = group.end()
            if len(group[0]) < 4:
                break
        if end:
            yield Finding(match.start(), match.start() + end, "a card number", "[CARD]")


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) * (1 + at % 2), 10)) for at, digit in enumerate(reversed(digits))) % 10 == 0


def _ibans(text: str) -> Iterator[Finding]:
    for match in _IBAN.finditer(text):
        length = _IBAN_LENGTHS.get(match[1][:2].upper(), 0)
        places = [at for at in range(*match.span(1)) if text[at].isalnum()][:length]
        if length and len(places) == length:
            number = "".join(str(int(text[at], 36)) for at in places[4:] + places[:4])
            if int(number) % 97 == 1:
                yield Finding(match.start(), places[-1] + 1, "a bank account number", "[IBAN]")


def _social_security(text: str) -> Iterator[Finding]:
    for match in _SSN.finditer(text):
        at = match.start()
        if _follows(_SAYS_SSN, text, at) or (match[1] and not _follows(_SAYS_REFERENCE, text, at)):
            yield Finding(*match.span(), "a social security number", "[SSN]")


def _addresses(text: str) -> Iterator[Finding]:
    for match in (*_IPV4.finditer(text), *_IPV6.finditer(text)):
        try:
            ipaddress.ip_address(match[0])
        except ValueError:
            continue
        if not _follows(_SAYS_VERSION, text, match.start()):
            yield Finding(*match.span(), "an IP address", "[IP]")


def _phones(text: str) -> Iterator[Finding]:
    for start, end in _dialable(text):
        number = text[start:end]
        looks_like_one = not (number.isdigit() or _DATE.match(number) or _follows(_SAYS_REFERENCE, text, start))
        if "+" in number or looks_like_one or _follows(_SAYS_PHONE, text, start):
            yield Finding(start, end, "a phone number", "[PHONE]")


def _dialable(text: str) -> Iterator[tuple[int, int]]:
    if sum(map(str.isdigit, text)) < 7:
        return
    import phonenumbers

    # By default the matcher gives up after so many near misses, and what follows would pass unchecked.
    for found in phonenumbers.PhoneNumberMatcher(text, "US", max_tries=sys.maxsize):
        yield found.start, found.end
    for match in _NATIONAL_PHONE.finditer(text):
        if text[match.end() : match.end() + 1].isdigit():
            continue
        if any(phonenumbers.is_valid_number(phonenumbers.parse(match[0], region)) for region in _NATIONAL_REGIONS):
            yield match.span()
