"""What `validate` and `diff` say of `when`, `forEach` and `onError`."""

import pytest

from tests.diff.test_diff import commit, git

TEAM = """
agents:
  sort:
    instructions: Sort.
    output:
      kind: {enum: [refund, other]}
      who: {type: object, properties: {email: {type: string}}}
      orders: {type: array, items: {type: object, properties: {total: {type: number}}}}
  note: {instructions: Note., dependsOn: [sort]}
  look-up: {instructions: Look., dependsOn: [sort]}
  aside: {instructions: Aside.}
  last:
    dependsOn: [note, look-up]
"""


def said(project, text):
    outcome = project.run("validate", project.agent(text))
    return outcome.code, outcome.out + outcome.err


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("when: sort.knid == 'refund'", "Did you mean 'kind'?"),
        ("when: srot.kind == 'refund'", "Did you mean 'sort'?"),
        ("when: kind == 'refund'", "Did you mean 'sort.kind'?"),
        ("when: sort.kind == refund", "Text needs quotes"),
        ("when: sort.kind != other", 'when: sort.kind != "other"'),
        ("when: sort.output.kind == 'refund'", "when: sort.kind == 'refund'"),
        ("forEach: sort.result.orders", "forEach: sort.orders"),
        ("forEach: order in sort.orders", "forEach: sort.orders"),
        ("when: sort.who.emial", "'sort.who' has no field called 'emial'"),
        ("when: sort.orders[0].totl > 1", "Did you mean 'total'?"),
        ("when: sort.orders.length > 1", "sort.orders | length"),
        ("when: sort.kind == 'refnud'", "'sort.kind' can never be 'refnud'. It is refund or other."),
        ("when: sort.kind in ['other', 'spam']", "can never be 'spam'"),
        ("when: sort.kind = 'refund'", "sort.kind == 'refund'"),
        ("when: \"{{ sort.kind }} == 'refund'\"", "sort.kind == 'refund'"),
        ("when: {{ sort.kind == 'refund' }}", "needs no {{ }}"),
        ("when: aside", "dependsOn: [note, look-up, aside]"),
        ("when: note.kind", "The seat 'note' has no 'output'"),
        ("when: look-up.kind", "Rename it to look_up"),
        ("when: look_up", "Rename it to look_up"),
        ("text: '{{ look_up }}'", "Rename it to look_up"),
        ("instructions: Use {{ look_up }}.", "Rename 'look-up' to look_up"),
        ("instructions: Use {{ a_b }}.\n    vars: {a-b: 1}", "Rename 'a-b' to a_b"),
        ("when: row.a_b\n    vars: {row: {a-b: 1}}", 'row["a-b"]'),
        ("when: item.total > 1", "this seat has no 'forEach'"),
        ("when: event.kind", "this file has no 'triggers'"),
        ("forEach: sort.kind", "'forEach' needs a list, and sort.kind is text."),
        ("forEach: ''", "This is empty."),
        ("file: other.yaml", "write 'extends'"),
        ("instructions: |\n      One.\n      {{ sort.knid }}", "a.yaml:15:15"),
        ("forEach: note", "The seat 'note' has no 'output'"),
        ("forEach: sort.order", "Did you mean 'orders'?"),
        ("forEach: {{ sort.orders }}", "needs no {{ }}"),
        ("forEach: sort.orders\n    when: item.totl > 1", "Did you mean 'total'?"),
        ("forEach: sort.orders\n    instructions: Pay {{ item.totl }}.", "Did you mean 'total'?"),
        ("forEach: [1, 2]\n    controls: {maxItems: 1}", "has 2 items, and the limit is 1."),
        ("forEach: rows\n    vars: {rows: 3}", "needs a list, and rows is a number"),
        ("forEach: [1]\n    vars: {item: 3}", "would hide the item"),
        ("when: sort\n    vars: {sort: 3}", "both a seat and a variable"),
        ("instructions: Use {{ aside }}.", "does not depend on it"),
        ("instructions: Use {{ message }}.\n    guardrails: {input: [pii-redaction]}", "cannot redact"),
        ("when: true\n  item: {text: I}", "A seat cannot be called 'item'"),
        ("when: true\nstrategy: parallel", "cannot work with the strategy parallel"),
        ("onError: continue\nadaptive: true", "cannot work with 'adaptive'"),
        ("text: L\nwhen: sort.kind == 'refund'", "Put it on a seat under 'agents'"),
        ("text: L\nwhen: 0 9 * * *", "schedule: {cron:"),
        ("text: L\ntools: {t: {description: T., returns: 1, when: x > 1}}", "write 'askWhen'"),
        ("text: L\nschedule: {cron: '0 9 * * *', message: Go, when: x > 1}", "put 'when' on a seat"),
    ],
)
def test_a_mistake_is_named(project, lines, words):
    code, text = said(project, f"{TEAM}    {lines}")
    assert code == 2 and words in text and "Did you mean 'look-up'" not in text, text


@pytest.mark.parametrize(
    "lines",
    [
        "when: sort.kind == 'Refund' and sort.who.email.endswith('.nl') and 'x' in note.lower()",
        "when: sort.orders | length > 0 and today.weekday() < 5 and user and message",
        "forEach: sort.orders | selectattr('total', 'gt', 5)\n    when: item['total'] < 9",
        "instructions: '{% for one in sort.orders %}{{ one.total }} {{ loop.index }}{% endfor %}'",
        "instructions: '{{ sort }} {{ item }}'\n    vars: {sort: A, item: B}",
    ],
)
def test_what_is_right_passes(project, lines):
    outcome = project.run("validate", "--strict", project.agent(f"{TEAM}    {lines}"))
    assert outcome.code == 0, outcome.out + outcome.err


def test_braces_around_the_whole_are_a_warning_that_fix_mends(project):
    code, text = said(project, TEAM + '    forEach: "{{ sort.orders }}"')
    assert code == 0 and "needs no {{ }}" in text
    project.run("validate", "--fix", "agents/a.yaml")
    assert "    forEach: sort.orders\n" in (project.root / "agents/a.yaml").read_text()


def test_in_a_sequence_only_earlier_seats_can_be_used(project):
    assert "Move 'b' above 'a'" in said(project, "agents:\n  a: {when: b, text: A}\n  b: {text: B}")[1]


def test_the_prompt_shows_what_only_a_run_can_fill_in_as_written(project):
    agent = project.agent(TEAM + "    instructions: It is {{ sort.kind }}.")
    assert "It is {{ sort.kind }}." in project.run("prompt", agent).out


def test_diff_puts_conditions_and_loops_into_words(project):
    git("init", "-q")
    project.agent(TEAM + "    when: sort.kind == 'refund'")
    commit(project, {})
    project.agent(TEAM + "    when: sort.kind == 'other'\n    forEach: sort.orders\n    onError: continue")
    out = " ".join(project.run("diff").out.replace('"', "").split())
    assert "It now runs only when sort.kind == 'other'. Before, it ran only when sort.kind == 'refund'." in out
    assert "It now runs once for each item of sort.orders. Before, it ran once." in out
    assert "It now lets the run go on if it fails. Before, it stopped the run." in out


def test_delivery_to_a_missing_channel_says_both_ways_out(project):
    code, words = said(project, "instructions: Hi.\ntriggers: {new: {folder: ../in/, deliverTo: {slack: C1}}}")
    assert code and "Add it there" in words and "take out 'deliverTo'" in words
