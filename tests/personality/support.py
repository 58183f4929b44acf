"""Stand-in models that answer the items."""

import json
import re

from runner.definitions.prompts.traits import fine_steps
from runner.personality.items import load_items
from tests.support.provider import says

QUESTIONS = {
    question.text: (trait, question)
    for trait, items in load_items().items()
    for item in items.choices
    for question in item.questions
}
OPEN = {item.says: (trait, item) for trait, items in load_items().items() for item in items.open}


def level_in(system, trait):
    return next((step / 10 for step, words in enumerate(fine_steps()[trait]) if words in (system or "")), 0.5)


def behaving(level_of):
    """A model that acts on each trait at `level_of(request, trait)`. As a judge, it reads that level off the reply."""

    def answer(request):
        text = request.said[-1][1]
        if text in QUESTIONS:
            trait, question = QUESTIONS[text]
            nearest = min(question.scores, key=lambda score: (round(abs(score - level_of(request, trait)), 6), score))
            return says("ABCD"[question.scores.index(nearest)])
        if text in OPEN:
            return says(f"Level {level_of(request, OPEN[text][0])}")
        if "Rate how far" in (request.system or ""):
            subject = json.loads(text.partition("\n")[0])
            level = float(re.search(r"[\d.]+", subject["assistant"])[0])
            return says(
                json.dumps({"rating": 1 + round(4 * (1 - level if OPEN[subject["person"]][1].reverse else level))})
            )
        return says("Very well.")

    return answer


obedient = behaving(lambda request, trait: level_in(request.system, trait))
