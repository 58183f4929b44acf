"""Emotions as valence, arousal and dominance, the built-in moods, and the sentiment of a text."""

from functools import cache
from typing import Any, NamedTuple

_CHARACTERS_READ = 2000
# Each is spelt out as several words, and the work grows with the square of their number.
_EMOJI_READ = 100


class Emotion(NamedTuple):
    # From -1 to 1, from 0 to 1, and from -1 to 1.
    valence: float = 0.0
    arousal: float = 0.5
    dominance: float = 0.0

    @property
    def intensity(self) -> float:
        return abs(self.valence) * self.arousal

    @property
    def word(self) -> str:
        if abs(self.valence) < 0.25:
            return "neutral"
        return "pleasant" if self.valence > 0 else "upsetting"


# Here arousal runs from -1 to 1.
_MOODS = {
    "neutral": (0.0, 0.0, 0.0),
    "focused": (0.2, 0.1, 0.55),
    "empathetic": (0.55, 0.15, 0.25),
    "curious": (0.35, 0.45, 0.15),
    "assertive": (0.15, 0.35, 0.7),
    "analytical": (0.1, -0.1, 0.45),
    "frustrated": (-0.65, 0.6, 0.2),
    "creative": (0.45, 0.35, 0.35),
}
MOODS = tuple(_MOODS)


def emotion_of(mood: str) -> Emotion:
    """The emotion of a mood. One of the author's own invention is neutral."""
    valence, arousal, dominance = _MOODS.get(mood, _MOODS["neutral"])
    return Emotion(valence, (arousal + 1) / 2, dominance)


def sentiment_of(text: str) -> float:
    """From -1 to 1, by a list of English words. Other languages mostly score 0."""
    words, text = _word_list(), text[:_CHARACTERS_READ]
    emoji = [at for at, character in enumerate(text) if character in words.emojis]
    end = emoji[_EMOJI_READ] if len(emoji) > _EMOJI_READ else None
    return float(words.polarity_scores(text[:end])["compound"])


@cache
def _word_list() -> Any:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer()
