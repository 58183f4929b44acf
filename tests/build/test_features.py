"""The table of features, against the schema."""

from collections import Counter

from runner.build.features import BASE_SETTINGS, FEATURES, all_features
from runner.definitions.shape import Shape
from runner.plugin.feature import Feature


def test_each_setting_in_the_schema_has_exactly_one_owner():
    owned = Counter([*BASE_SETTINGS, *(name for entry in FEATURES.values() for name in entry.settings)])
    assert owned == Counter(Shape.of_file("agent.schema.json").properties.keys())


def test_each_row_names_a_feature():
    assert [type(feature) for feature in all_features()] == [Feature] * len(FEATURES)


def test_a_setting_that_nothing_owns_is_refused(project, provider, monkeypatch):
    monkeypatch.setattr("runner.build.checker.OWNED_SETTINGS", frozenset(BASE_SETTINGS))
    outcome = project.run(project.agent("controls: {maxTotalTokens: 5}"), "Hi")
    assert outcome.code == 2 and "agents/a.yaml:1:1" in outcome.err and "cannot act on 'controls'" in outcome.err
    assert not provider.requests
