"""`sentiment` and its presets: notice how the person feels, and let that change the agent's mood."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from runner.core.events import Event
from runner.core.messages import Message, exchanges
from runner.core.results import Result
from runner.engine.layers import Layer, Next
from runner.engine.run import Run
from runner.memory.emotions import MOODS, sentiment_of
from runner.memory.layers import AskModel

# In the order in which they are tried, each with what the model is told.
PRESETS = {
    "error_recovery": "Something went wrong in the last exchange. Own it briefly, and put it right.",
    "frustration_recovery": "The person is frustrated. Acknowledge that, and get straight to a remedy.",
    "confusion_clarification": "The person is confused. Explain it again in simpler words.",
    "satisfaction_reinforcement": "The person is pleased. Keep to what has been working.",
    "engagement_boost": "The person seems to be losing interest. Offer something concrete, or ask one good question.",
}
_STRONG = 0.4
_CONFUSED = re.compile(
    r"\b(?:confus\w+|unclear|(?:don['’]t|do not|can['’]t) (?:understand|follow|get it)|what do you mean|no sense"
    r"|i['’]?m lost)\b",
    re.IGNORECASE,
)
_CORRECTED = re.compile(
    r"\b(?:(?:that|this)(?:['’]s| is) (?:wrong|incorrect|not right)|you made a mistake)\b", re.IGNORECASE
)


@dataclass(eq=False)
class MoodLayer(Layer):
    default: str
    allowed: Sequence[str]
    presets: Sequence[str]
    ask: AskModel

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        at = max(at for at, message in enumerate(messages) if message.role == "user")
        choices, text = list(self.allowed or MOODS), messages[at].text
        saved = next((message.mood for message in reversed(messages) if message.mood), self.default)
        # The soul may have been edited since that was saved.
        mood = saved if saved in choices else self.default
        sentiment = sentiment_of(text)
        preset = self._preset(messages, sentiment) if messages[-1].role == "user" else None
        if preset and choices != [mood]:
            task = f"Choose the mood in which an assistant should go on. {PRESETS[preset]}"
            subject = {"moodSoFar": mood, "personSaid": text[:2000]}
            chosen = await self.ask(run.branch("mood"), task, subject, {"mood": {"type": "string", "enum": choices}})
            mood = chosen["mood"] if chosen else mood
        run.emit(Event("mood", {"mood": mood, "sentiment": sentiment, "preset": preset}))
        seems = f"The person seems {'pleased' if sentiment > 0 else 'unhappy'}." if abs(sentiment) >= _STRONG else ""
        feels = f"Your mood is now {mood.replace('_', ' ')}." if mood != self.default else ""
        note = " ".join(filter(None, [PRESETS[preset] if preset else seems, feels]))
        run.state.context[self] = note and f"({note})"
        return await proceed(run, (*messages[:at], replace(messages[at], mood=mood), *messages[at + 1 :]))

    def _preset(self, messages: Sequence[Message], sentiment: float) -> str | None:
        recent, text = exchanges(messages)[-3:], messages[-1].text
        results = [result for exchange in recent[-2:-1] for message in exchange for result in message.tool_results]
        is_confused = bool(_CONFUSED.search(text))
        applies = {
            "error_recovery": bool(_CORRECTED.search(text)) or any(result.is_error for result in results),
            "frustration_recovery": sentiment <= -_STRONG and not is_confused,
            "confusion_clarification": is_confused,
            "satisfaction_reinforcement": sentiment >= _STRONG,
            "engagement_boost": len(recent) == 3 and all(len(exchange[0].text) <= 12 for exchange in recent),
        }
        return next((name for name in PRESETS if name in self.presets and applies[name]), None)
