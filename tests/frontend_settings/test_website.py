"""What loading, and `doctor`, say of `channels.website`."""

import pytest

from runner.frontend_settings.website import origin_of

SITE = "channels: {website: {sites: https://shop.example}}\n"
CAP = "controls: {maxDailyCostUSD: 20}\n"
LOCAL = "model: ollama:llama3.2\n"


def validate(project, text):
    project.write("agents/a.yaml", text)
    outcome = project.run("validate", "agents/a.yaml")
    return outcome.code, " ".join((outcome.out + outcome.err).split())


@pytest.mark.parametrize(
    "paid",
    [
        "model: openai:gpt-4o\n",
        LOCAL + "price: {input: 1, output: 1}\n",
        LOCAL + "fallbacks: [openai:gpt-4o]\n",
        LOCAL + "guardrails: {output: [{rule: Be kind., model: openai:gpt-4o}]}\n",
        LOCAL + "tools: {ask: {description: Ask., agent: b.yaml}}\n",
        LOCAL + "memory: {embedding: openai:text-embedding-3-small}\n",
    ],
)
def test_any_paid_model_needs_a_daily_cap(project, monkeypatch, paid):
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    project.write("agents/b.yaml", "model: openai:gpt-4o\n")
    code, said = validate(project, SITE + paid)
    assert code and "needs a daily cap" in said and "controls: {maxDailyCostUSD: 20" in said
    assert "needs a daily cap" not in validate(project, SITE + paid + CAP)[1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SITE + "model: openai:gpt-4o\ncontrols: {maxDailyCostPerUserUSD: 1}", "under 'controls': maxDailyCostUSD"),
        (SITE + "model: openai:gpt-4o\ncontrols: {maxDailyCostUSD: 1, onLimitReached: warn}", "more than warn"),
        (SITE + "model: openai-compatible:x\nbaseUrl: https://models.example/v1", "price: {input: 0, output: 0}"),
        (SITE + LOCAL + "history: false", "does not keep"),
        (LOCAL + "channels: {website: {sites: shop.example}}", "like this: https://shop.example"),
        (LOCAL + "channels: {website: {sites: https://shop.example/help}}", "Write https://shop.example"),
        (LOCAL + "channels: {website: {sites: ['*']}}", "one by one"),
        (LOCAL + "channels: {website: {greeting: Hi}}", "sites"),
        (LOCAL + "channels: {website: {sites: https://a.example, color: green}}", "hex code"),
        (LOCAL + "channels: {website: {sites: https://a.example, colour: '#fff'}}", "'color'"),
        (LOCAL + "channels: {website: {sites: https://a.example, secret: short}}", "characters or more"),
        (LOCAL + "channels: {website: {sites: https://a.example, words: {notice: ' '}}}", "cannot be blank"),
        (
            LOCAL + "channels: {website: {sites: https://a.example, maxMessageLength: 3, suggestions: [Hours?]}}",
            "longer",
        ),
    ],
)
def test_a_mistake_is_named(project, text, words):
    code, said = validate(project, text)
    assert code and words in said, said


def test_a_free_model_needs_no_cap_and_doctor_names_the_sites(project):
    assert validate(project, SITE + LOCAL)[0] == 0
    outcome = project.run("doctor", project.agent(SITE))
    assert "Pages of https://shop.example may show it" in " ".join((outcome.out + outcome.err).split())


def test_a_site_is_compared_as_a_browser_names_it():
    sites = [
        "HTTPS://Shop.Example:443/",
        "http://localhost:3000",
        "https://bücher.example",
        "http://[::1]:80",
        "https://a@b",
        "https://a:b",
    ]
    origins = [
        "https://shop.example",
        "http://localhost:3000",
        "https://xn--bcher-kva.example",
        "http://[::1]",
        None,
        None,
    ]
    assert list(map(origin_of, sites)) == origins
