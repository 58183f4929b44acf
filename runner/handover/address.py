"""Finds, in what a customer writes, a way to reach them."""

import re
import unicodedata

_MAX_SEARCHED = 2000
_EMAIL = re.compile(r"(?<![\w.+'-])\w[\w.+'-]{0,63}@(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}\b")
# Among other words, only a leading + tells a phone number from an order's.
_PHONE = re.compile(r"(?<!\w)\+\d[\d ()./-]{5,24}\d|\A\(?\d[\d ()./-]{5,24}\d(?=\.?\Z)")
_DATE = re.compile(r"\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]\d{4}")


def address_in(text: str) -> str | None:
    """The first email address or, without one, phone number."""
    text = unicodedata.normalize("NFKC", text[:_MAX_SEARCHED]).strip()
    if email := _EMAIL.search(text):
        return email[0]
    phone = _PHONE.search(text)
    return phone[0] if phone and 7 <= sum(map(str.isdigit, phone[0])) <= 15 and not _DATE.fullmatch(phone[0]) else None
