"""From bytes to text, in whatever encoding they are."""

import contextlib


def decoded(data: bytes, charset: str | None = None) -> str | None:
    """The bytes as text, in a guessed encoding if `charset` or UTF-8 does not fit. None if they are not text."""
    with contextlib.suppress(UnicodeError, LookupError):
        if "\0" not in (text := data.decode(charset or "utf-8")):
            return text.removeprefix("\ufeff")
    best = next(iter(likely_encodings(data)), None)
    return None if best is None or "\0" in (text := data.decode(best, "replace")) else text.removeprefix("\ufeff")


def likely_encodings(data: bytes) -> list[str]:
    """The encoding that fits the bytes best, then any that fit at least half as well. Empty if they are not text."""
    from chardet import EncodingEra, detect_all

    # Those of old Macs, DOS and mainframes would win too often on short texts.
    guesses = detect_all(
        data, ignore_threshold=True, encoding_era=EncodingEra.MODERN_WEB, prefer_superset=True, max_bytes=len(data) + 1
    )
    return [one["encoding"] for one in guesses if one["encoding"] and 2 * one["confidence"] >= guesses[0]["confidence"]]
