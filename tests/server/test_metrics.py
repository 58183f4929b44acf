import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.handover.support import ASKS
from tests.server.test_auth import PAY
from tests.support.provider import calls, fails, says
from tests.support.serving import eventually

TOKEN = "only-for-the-metrics"


def figures(server):
    response = server.request("GET", "/metrics", TOKEN, headers={"host": "a-name-of-the-monitor:8000"})
    samples = [one for family in text_string_to_metric_families(response.text) for one in family.samples]
    return {(one.name.removeprefix("agentrun_"), *one.labels.values()): one.value for one in samples}


def test_runs_spend_and_what_waits_are_counted_for_each_agent(project, provider, serve):
    project.agent(f"{PAY}\nhandover: {{when: They ask.}}\nprice: {{input: 1000, output: 2000}}")
    project.agent(name="agents/idle.yaml")
    server = serve(env={"AGENTRUN_METRICS_TOKEN": TOKEN})
    ann = server.invite("ann", "chat,approve,edit,review")
    provider.will(ASKS, fails(400), calls(("pay", {"sum": 1})), says(go_on := threading.Event(), "Late."))
    for session in "123":
        server.say("Hello", ann, session)
    with ThreadPoolExecutor() as pool:
        pool.submit(server.say, "Slowly")
        eventually(lambda: figures(server)["runs_in_progress", "a"] == 1)
        go_on.set()
    seen = figures(server)
    assert [seen["runs_total", "a", status] for status in ("completed", "failed", "waiting")] == [2, 1, 1]
    assert seen["run_duration_seconds_bucket", "a", "+Inf"] == 4 and seen["run_duration_seconds_sum", "a"] > 0
    assert [seen["tokens_total", "a", kind] for kind in ("prompt", "completion")] == [30, 15]
    assert seen["cost_usd_total", "a"] == pytest.approx(0.06)
    assert seen["handovers_waiting", "a"] == 1
    assert (seen["approvals_waiting", "a"], seen["runs_in_progress", "a"]) == (1, 0)
    assert {value for key, value in seen.items() if key[1] != "a"} == {0}
    (waiting,) = server.request("GET", "/api/conversations").json()["conversations"]
    server.request("POST", f"/api/conversations/{waiting['id']}/messages", json={"text": "Sam here."})
    assert figures(server)["handovers_waiting", "a"] == 0
    server.say("One more thing", ann, "1")
    assert figures(server)["handovers_waiting", "a"] == 1

    tries = [("/metrics", ""), ("/metrics", "wrong"), ("/metrics", ann), ("/api/me", TOKEN), ("/v1/models", TOKEN)]
    assert [server.request("GET", *one).status_code for one in tries] == [401, 401, 403, 401, 401]
    text = server.request("GET", "/metrics").text
    assert "agentrun_runs_total" in text and '"ann"' not in text
    if promtool := shutil.which("promtool"):
        subprocess.run([promtool, "check", "metrics"], input=text, text=True, check=True)


def test_a_weak_token_for_metrics_is_refused(project, monkeypatch):
    project.agent()
    monkeypatch.setenv("AGENTRUN_TOKEN", TOKEN)
    for token in ("short", TOKEN):
        monkeypatch.setenv("AGENTRUN_METRICS_TOKEN", token)
        assert "must differ from AGENTRUN_TOKEN" in project.run("serve").err
