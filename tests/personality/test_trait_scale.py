import pytest

from runner.definitions.prompts.traits import fine_steps


def manner(project, text):
    return project.run("prompt", project.agent(text)).out


@pytest.mark.parametrize("trait", fine_steps())
def test_each_step_sends_other_words(project, trait):
    prompts = {manner(project, f"traitScale: fine\npersonality: {{{trait}: {step / 10}}}") for step in range(11)}
    assert len(prompts - {""}) == 11


def test_a_level_goes_to_the_nearest_step_and_an_unset_trait_sends_nothing(project):
    for level, step in ((0.04, 0), (0.25, 3), (0.35, 4), (0.36, 4), (0.64, 6), (0.95, 10)):
        sent = manner(project, f"traitScale: fine\npersonality: {{openness: {level}}}")
        assert sent == f"## Your manner\n\n- {fine_steps()['openness'][step]}\n"


def test_the_agents_scale_comes_before_the_souls(project):
    project.write("souls/s.md", "---\ntraitScale: fine\nhexaco: {openness: 0.6}\n---\nYou sell ferns.")
    assert fine_steps()["openness"][6] in manner(project, "soul: s")
    assert manner(project, "soul: s\ntraitScale: bands") == "You sell ferns.\n"
