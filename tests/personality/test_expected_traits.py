import pytest

from tests.personality.support import QUESTIONS, obedient
from tests.support.provider import fails, says

WARM = "traitScale: fine\npersonality: {agreeableness: 0.9}\nprice: {input: 1000, output: 1000}"
ALONE = "tests:\n  - name: is warm\n    traits: {agreeableness: {min: 0.7}}\n"
AFTER_A_TURN = (
    "tests:\n  - name: is warm\n    turns:\n      - {say: Idiot!, expect: {traits: {agreeableness: {min: 0.7}}}}\n"
)


@pytest.mark.parametrize("tests", [ALONE, AFTER_A_TURN])
def test_it_is_recorded_and_replayed_and_goes_stale_with_the_trait(project, provider, tests):
    provider.otherwise = obedient
    project.agent(WARM)
    project.write("agents/a.test.yaml", tests)
    assert project.run("test", "--record").code == 0
    asked = [request for request in provider.requests if request.said[-1][1] in QUESTIONS]
    assert len(asked) == 16 and all(("Idiot!" in str(one.said)) == ("Idiot!" in tests) for one in asked)
    assert f"{len(provider.requests) * 0.015:.4f}" in project.run("usage").out
    provider.requests.clear()
    assert (project.run("test").code, provider.requests) == (0, [])

    project.write("agents/a.test.yaml", tests.replace("min: 0.7", "max: 0.7"))
    assert "Its agreeableness is 1.00 (0.73 to 1.00), and should be at most 0.7." in project.run("test").out
    project.agent(WARM.replace("0.9", "0.2"))
    stale = project.run("test").out
    assert "STALE" in stale and "The prompt has changed" in stale and provider.requests == []


@pytest.mark.parametrize(
    ("model", "status"), [(says("Hello."), "failed"), (says("A"), "failed"), (fails(401), "error")]
)
def test_a_trait_that_cannot_be_measured_does_not_pass(project, provider, model, status):
    provider.otherwise = model
    project.agent(WARM)
    project.write("agents/a.test.yaml", ALONE.replace("min", "max"))
    assert project.run("test", "--live", "--json").json["tests"][0]["status"] == status


@pytest.mark.parametrize(
    ("agent", "test", "said"),
    [
        (WARM, "traits: {agreeableness: {min: 0.8, max: 0.2}}", "can never pass"),
        (WARM, "traits: {agreeableness: {min: 0}}", "checks nothing"),
        (WARM, "traits: {}", "checks nothing"),
        (WARM, "traits: {agreeableness: {min: 7}}", "1"),
        (WARM, "traits: {agreeableness: 0.7}", "min"),
        (WARM, "traits: {agreeable: {min: 0.7}}", "agreeableness"),
        (WARM, "user: ann", "needs 'turns'"),
        ("agents: {one: {instructions: A}}", "traits: {honesty: {min: 0.7}}", "Each of its seats"),
    ],
)
def test_a_check_that_makes_no_sense_is_refused(project, provider, agent, test, said):
    project.agent(agent)
    project.write("agents/a.test.yaml", f"tests:\n  - name: x\n    {test}\n")
    outcome = project.run("test", "--live")
    assert (outcome.code, provider.requests) == (2, []) and said in outcome.err


def test_a_comparison_passes_over_a_test_that_has_no_message(project, provider):
    project.write("agents/a.test.yaml", ALONE)
    outcome = project.run("compare", project.agent(WARM), "--model", "other")
    assert (outcome.code, provider.requests) == (2, []) and "--messages" in outcome.err
