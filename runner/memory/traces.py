"""Trace: one memory, with how it decays and is reinforced."""

import datetime
import math
from dataclasses import dataclass, field
from typing import Self

from runner.core.messages import Json
from runner.core.serialization import stored_as
from runner.memory.emotions import Emotion
from runner.store.memories import Status

HOUR = 3600.0
DAY = 24 * HOUR
# The unit of stability. An ordinary remark lasts 2.7 of these, and so stays active for about five months.
MONTH = 30 * DAY
_LONGEST_STABILITY = 1200 * MONTH


@stored_as(
    v1="text at origin type source status number confidence emotion strength stability accessed_at recalls "
    "review_interval entities is_correction facts outdated replaced_by gist made_from drift tended_at "
    "source_decayed_at"
)
@dataclass
class Trace:
    """One memory. Times are in seconds."""

    text: str
    at: float
    # What made it, such as a run. A scope keeps one trace for each.
    origin: str = ""
    type: str = "episodic"
    source: str = "user_statement"
    status: Status = "active"
    number: int = 0
    confidence: float = 0.8
    emotion: Emotion = field(default_factory=Emotion)
    strength: float = 0.5
    stability: float = MONTH
    accessed_at: float = 0.0
    recalls: int = 0
    review_interval: float = MONTH
    entities: list[str] = field(default_factory=list)
    is_correction: bool = False
    # What it states and is still true: for each subject, the value (empty if one has ended) and its words.
    facts: dict[str, list[str]] = field(default_factory=dict)
    # Words of `text` that a newer memory contradicts, and the number of that memory.
    outdated: list[str] = field(default_factory=list)
    replaced_by: int | None = None
    # The short form of an old memory. `text` stays as it was said.
    gist: str | None = None
    # For a summary, the memories that it is made from.
    made_from: list[int] = field(default_factory=list)
    drift: float = 0.0
    tended_at: float = 0.0
    source_decayed_at: float = 0.0

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        trace = cls(**stored)
        trace.emotion = Emotion(*trace.emotion)
        return trace

    @property
    def current_text(self) -> str:
        text = self.text
        for words in self.outdated if self.status != "retired" else ():
            text = text.replace(words, "[since changed]")
        return text

    @property
    def when(self) -> datetime.datetime:
        return datetime.datetime.fromtimestamp(self.at, datetime.UTC)

    def strength_at(self, now: float) -> float:
        return self.strength * math.exp(-max(0.0, now - self.accessed_at) / max(self.stability, 1))

    def reinforce(self, now: float) -> None:
        effort = max(0.1, 1 - self.strength_at(now))
        growth = (1.5 + 2 * effort) * (1 + 0.3 * self.emotion.intensity) / (1 + 0.1 * self.recalls)
        # However often it has been recalled, one more time never weakens it.
        self.stability = min(self.stability * max(1.0, growth), _LONGEST_STABILITY)
        self.strength = min(1.0, self.strength + 0.1)
        self.review_interval = min(self.review_interval * 2, _LONGEST_STABILITY)
        self.recalls, self.accessed_at = self.recalls + 1, now
        self.status = "active" if self.status == "faded" else self.status
