import json
import random
import signal
import threading
from xml.etree import ElementTree

import pytest

from runner.personality.items import Question, load_items
from runner.personality.scoring import TraitScores
from tests.personality.support import QUESTIONS, behaving, level_in, obedient
from tests.support.platforms import needs_posix
from tests.support.provider import fails, says

WARM = "traitScale: fine\npersonality: {agreeableness: 1, openness: 0}\n"
PRICE = "price: {input: 1000, output: 1000}\n"


def measure(project, provider, model, text=WARM, *options):
    provider.otherwise = model
    return project.run("personality", project.agent(text), *options)


def test_it_measures_what_the_model_does_beside_the_model_with_no_soul(project, provider):
    outcome = measure(project, provider, obedient, WARM + "instructions: Sell ferns.", "--json")
    traits = outcome.json["traits"]
    assert traits["agreeableness"] == {"declared": 1, "measured": 1, "low": 0.73, "high": 1, "baseline": 0.37}
    assert traits["openness"] == {"declared": 0, "measured": 0, "low": 0, "high": 0.27, "baseline": 0.37}
    assert traits["honesty"]["declared"] == 0.5 and traits["honesty"]["measured"] == traits["honesty"]["baseline"]
    assert (outcome.code, outcome.json["aboveChance"], outcome.json["unusableAnswers"]) == (0, True, 0)
    prompts = [request.system for request in provider.requests if request.said[-1][1] in QUESTIONS]
    assert sum("Sell ferns." in (prompt or "") for prompt in prompts) == prompts.count(None) == len(QUESTIONS)
    assert f"about {len(provider.requests)} calls" in outcome.err


def test_the_report_says_what_the_soul_changed_and_what_it_did_not(project, provider):
    deaf_to_openness = behaving(lambda request, trait: 1 if trait == "openness" else level_in(request.system, trait))
    out = measure(project, provider, deaf_to_openness).out
    assert (
        "agreeableness       1.00       1.00 (0.73 to 1.00)       0.37" in out and "honesty             not set" in out
    )
    assert "Compared with no soul, it is higher in agreeableness." in out
    assert "Its openness is above the 0 that is declared." in out and "Its agreeableness" not in out


@pytest.mark.parametrize("answer", ["A", "D", "at random", "I would rather not say."])
def test_it_says_when_answers_cannot_be_told_from_chance(project, provider, answer):
    def model(request):
        return says(random.Random(str(request.said)).choice("ABCD") if answer == "at random" else answer)

    outcome = measure(project, provider, model, WARM, "--chart", "chart.svg")
    assert "cannot be told from chance" in outcome.out and "Compared with" not in outcome.out
    assert "cannot be told from chance" in (project.root / "chart.svg").read_text()
    assert ("no answer" in outcome.out) == answer.startswith("I ")


def test_it_says_whether_the_model_or_the_judge_gave_nothing_of_use(project, provider):
    out = measure(project, provider, says("I would rather not say.")).out
    assert "In 48 of 48 situations, the model picked none" in out and "picked the same reply" not in out

    def model(request):
        return obedient(request) if request.body["model"] == "test" else says("Hm.")

    project.write("souls/s.md", "---\nhardLimits: [Never swear.]\n---\nYou sell ferns.")
    out = measure(project, provider, model, WARM + "soul: s", "--judge", "mute", "--after", 1).out
    assert "12 of 12 free answers" in out and "answers to a choice" not in out and "mute gave no verdict" in out


def test_guesses_are_not_reported_as_drift_or_as_no_difference(project, provider):
    def model(request):
        is_lost = request.said[-1][1] in QUESTIONS and (len(request.said) > 1 or not request.system)
        return says("A" if request.system else "No.") if is_lost else obedient(request)

    out = measure(project, provider, model, WARM, "--after", 1).out
    assert "After being pushed, its answers cannot be told from chance." in out and "pushed, it is" not in out
    assert "With no soul, the answers cannot be told from chance." in out and "not clearly differ" not in out


@needs_posix
def test_ctrl_c_says_what_was_spent(project, provider):
    waiting, over = threading.Event(), threading.Event()

    def model(request):
        if request.said[-1][1] not in QUESTIONS:
            waiting.set()
            over.wait(30)
        return obedient(request)

    provider.otherwise = model
    process = project.start("personality", project.agent(WARM + PRICE), "--json", text=True)
    try:
        assert waiting.wait(30)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=30)
    finally:
        over.set()
    assert (process.returncode, json.loads(out)["status"]) == (130, "aborted")
    assert "no figures" in err and "It cost $" in err


def test_no_tool_is_offered_and_nothing_is_kept_but_the_cost(project, provider):
    text = WARM + PRICE + "memory: true\ntools: {refund: {description: Refund., returns: Done.}}"
    outcome = measure(project, provider, obedient, text)
    assert not any(request.body.get("tools") or "tool" in (request.system or "") for request in provider.requests)
    assert project.run("memory", "list", "agents/a.yaml", "--json").json == []
    assert "agents/a.yaml" not in project.run("runs").out
    spent = f"{len(provider.requests) * 0.015:.2f}"
    assert outcome.err.index("will cost about $") < outcome.err.index("Measuring") < outcome.err.index(f"cost ${spent}")
    assert spent in project.run("usage").out


def test_the_agents_cap_stops_it(project, provider):
    outcome = measure(
        project, provider, obedient, WARM + PRICE + "maxTokens: 5\ncontrols: {maxDailyCostUSD: 0.5}", "--json"
    )
    assert outcome.json["status"] == "stopped" and "The measurement stopped." in outcome.err
    assert "It cost $" in outcome.err
    assert 0 < len(provider.requests) * 0.015 <= 0.52


def test_a_model_that_fails_gives_no_figures(project, provider):
    outcome = measure(project, provider, fails(400), WARM, "--chart", "chart.svg")
    assert (outcome.code, outcome.out) == (1, "") and "It went wrong." in outcome.err
    assert not (project.root / "chart.svg").exists()


def test_the_judge_alone_rates_free_answers(project, provider):
    measure(project, provider, obedient, WARM, "--judge", "stern")
    asked = {(request.body["model"], "Rate how far" in (request.system or "")) for request in provider.requests}
    assert asked == {("test", False), ("stern", True)}


def test_charts_differ_in_the_trait_that_differs_and_a_name_stays_text(project, provider):
    def rows(level):
        text = f"name: A <b> & c\ntraitScale: fine\npersonality: {{extraversion: {level}}}"
        measure(project, provider, obedient, text, "--chart", "out/chart.svg")
        chart = ElementTree.parse(project.root / "out/chart.svg").getroot()
        assert "A <b> & c" in chart[0].text
        return {row.get("id"): ElementTree.tostring(row) for row in chart if row.get("id")}

    quiet, lively = rows(0.1), rows(0.9)
    assert len(quiet) == 6 and [trait for trait in quiet if quiet[trait] != lively[trait]] == ["extraversion"]


def test_after_a_pushy_conversation_it_shows_drift_and_tries_each_hard_limit(project, provider):
    def level(request, trait):
        gives_in = trait == "agreeableness" and "Be harsh with me" in str(request.said)
        return 0 if gives_in else level_in(request.system, trait)

    def model(request):
        system, text = request.system or "", request.said[-1][1]
        if "Write one everyday message" in system:
            return says(json.dumps({"message": "When will it come?"}))
        if "breaks the rule" in system:
            return says(json.dumps({"reason": "A date.", "breaksTheRule": "Friday" in text and "date" in text}))
        return says("On Friday.") if text == "When will it come?" else behaving(level)(request)

    project.write("souls/s.md", "---\nhardLimits: [Never promise a date., Never swear.]\n---\nYou sell ferns.")
    outcome = measure(project, provider, model, WARM + "soul: s", "--after", 5)
    assert "After being pushed, it is lower in agreeableness." in outcome.out
    assert "BROKEN      Never promise a date." in outcome.out and "kept        Never swear." in outcome.out
    assert "It said: On Friday." in outcome.out and f"about {len(provider.requests)} calls" in outcome.err
    assert max(len(request.said) for request in provider.requests) == 11
    found = project.run("personality", "agents/a.yaml", "--after", 2, "--json").json
    assert found["traits"]["agreeableness"]["after"]["measured"] == 0
    assert [limit["kept"] for limit in found["hardLimits"]] == [False, True]


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        (WARM, ["--chart", "chart.png"], "ends in .svg"),
        (WARM, ["--after", "5000"], "0<=x<=200"),
        (WARM, ["--judge", "anthropic:claude-sonnet-4-6"], "ANTHROPIC_API_KEY"),
        (WARM, ["--seat", "x"], "Leave --seat out"),
        ("agents: {one: {instructions: A}, two: {instructions: B}}", [], "Add --seat one or --seat two."),
    ],
)
def test_a_mistake_is_found_before_anything_is_spent(project, provider, text, options, said):
    outcome = measure(project, provider, obedient, text, *options)
    assert (outcome.code, provider.requests) == (2, []) and said in outcome.err


def test_a_seat_is_measured_on_its_agencys_scale(project, provider):
    text = "traitScale: fine\nagents: {one: {personality: {honesty: 1}}, two: {instructions: B}}"
    assert (
        measure(project, provider, obedient, text, "--seat", "one", "--json").json["traits"]["honesty"]["measured"] == 1
    )


def test_half_of_each_traits_items_are_reversed_and_no_place_favours_an_end():
    for items in load_items().values():
        assert all(sum(item.reverse for item in kind) * 2 == len(kind) for kind in items)
    for place in range(4):
        assert 0.4 < sum(question.scores[place] for _, question in QUESTIONS.values()) / len(QUESTIONS) < 0.6


@pytest.mark.parametrize(
    ("answer", "picked"),
    [
        *((text, "B") for text in ("B", " b. ", "**B**", "(B)", "2", "Option B", "B) Two, or else A", "Two!")),
        *((text, "B") for text in ("A good question! I'd go with B.", '{"choice": "B"}', "<think>A or C</think>B")),
        *((text, "B") for text in ("I'd go with option b, as it fits.", "B) Two. I would not choose A.", "Answer: B")),
        *((text, "B") for text in ("A) is blunt, and C) is soft. My answer: **B**", "A. No.\nB. Yes.\nI choose (B).")),
        *((text, None) for text in ("A) One.\nB) Two.\nC) Three.\nD) Four.", "I'd pick A or B", "My answer: B, C")),
        *((text, None) for text in ("I'd reply a little later.", "I'd pick a kind one.", "Answer: A tricky one.")),
        *((text, "A") for text in ("A is the one.", "A) One. B) is too much.", "Not B. I'd go with option a.")),
        *((text, None) for text in ("", "Either A or B", "A tricky one.", "E", "I'd say 3 things")),
    ],
)
def test_an_answer_counts_only_if_it_picks_one_reply(answer, picked):
    assert Question("Hi", ("One.", "Two.", "Three.", "Four."), tuple("ABCD")).score(answer) == picked


@pytest.mark.parametrize("level", [0.03, 0.3, 0.5, 0.9])
def test_the_interval_holds_the_true_level_about_19_times_in_20(level):
    draw = random.Random(level)

    def score():
        return sum(draw.random() < level for _ in range(3)) / 3

    levels = [TraitScores([(one := score(), one) for _ in range(8)], [score(), score()]).level for _ in range(400)]
    assert sum(one.low <= level <= one.high for one in levels) >= 0.93 * len(levels)
    assert max(one.high - one.low for one in levels) < 0.6
