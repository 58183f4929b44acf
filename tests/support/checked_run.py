"""Run an agent once, and check every request that it sent."""


def checked_run(project, provider, check, agent, options):
    earlier = len(provider.requests)
    outcome = project.run(agent, "Go", *(options if "--events" in options else ("--json", *options)))
    assert provider.requests[earlier:], outcome.err
    for request in provider.requests[earlier:]:
        check(request.body)
    return outcome
