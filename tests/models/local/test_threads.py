"""How many threads a local model gets."""

from runner.models.local import threads


def test_a_server_keeps_a_core_free_of_search_unless_the_number_is_given(monkeypatch):
    monkeypatch.setattr(threads, "_is_core_kept", False)
    cores = threads.thread_count({})
    assert threads.thread_count({}, is_background=True) == cores
    threads.leave_a_core_free()
    assert threads.thread_count({}, is_background=True) == max(cores - 1, 1)
    assert threads.thread_count({}) == cores
    assert threads.thread_count({"AGENTRUN_THREADS": "3"}, is_background=True) == 3
