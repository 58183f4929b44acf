"""How long the local models take to hear and to speak. It downloads them, and needs the voice extra."""

import asyncio
import io
import os
import re
import statistics
import time
from difflib import SequenceMatcher

from runner.core.events import ignore
from runner.voice.local import LocalListener, LocalSpeaker
from runner.voice.recordings import read_aloud
from runner.voice.sound import STT_SAMPLE_RATE, decode

QUESTION = "What time does the shop open on Saturday?"
LETTER = """Good morning, I am calling about the cake that I ordered last week. It was meant for my daughter's birthday.
The party has been moved because her grandfather is in hospital. Could you keep the order until the end of the month?
We would also like to change the filling from lemon to chocolate. One of the guests cannot eat nuts of any kind.
Please tell me whether your kitchen can promise that. My husband will collect it on his way home from work.
He usually leaves the office rather late, so I need to know when you close. Is there anywhere to park near the shop?
Last time he had to walk all the way from the station in the rain. I paid half of the price when I placed the order.
The rest can go on the same card, if you still have the number. Thank you very much, and I hope to hear from you."""


async def timed(work):
    seconds = []
    for _ in range(3):
        began = time.perf_counter()
        await work()
        seconds.append(time.perf_counter() - began)
    return f"{statistics.median(seconds):.1f} s"


async def main():
    speaker = LocalSpeaker("en_US-ljspeech-medium", os.environ)
    question, letter = [
        decode(io.BytesIO((await read_aloud(text, speaker, ignore)).wav()), STT_SAMPLE_RATE, 600)
        for text in (QUESTION, LETTER)
    ]
    print(f"Speaking {question.seconds:.1f} s:", await timed(lambda: speaker.say(QUESTION, ignore)))
    for size, language in (("tiny", "en"), ("base", None), ("base", "en")):
        listener = LocalListener(size, language, os.environ)
        await listener.prepare(ignore)
        took = await timed(lambda listener=listener: listener.transcribe(question, ignore))
        print(f"Hearing it with {size}, language {language}:", took)
    began = time.perf_counter()
    said, heard = (re.findall(r"\w+", text.lower()) for text in (LETTER, await listener.transcribe(letter, ignore)))
    right = sum(block.size for block in SequenceMatcher(None, said, heard, autojunk=False).get_matching_blocks())
    print(f"Hearing {letter.seconds:.0f} s: {time.perf_counter() - began:.1f} s, {right} of {len(said)} words right")


if __name__ == "__main__":
    asyncio.run(main())
