"""Watchers that ask an agent once, and the means to set the scene for one."""

from tests.support.provider import calls, says

# Long enough for a limit of TOO_SOON milliseconds to run out first.
PAUSE, TOO_SOON, AMPLE = 0.3, 30, 60_000
# The stand-in reports 10 tokens read and 5 written, which makes a call cost one dollar.
DOLLAR_A_CALL = {"price": {"input": 0, "output": 200_000}}
LOOK = {"tools": {"look": {"description": "Look.", "returns": "found"}}}


def at(value, path):
    """What stands at a path with dots, or None."""
    for step in path.split("."):
        if value is not None:
            value = value[int(step)] if step.isdigit() else value.get(step)
    return value


def result(*paths, message="Hi"):
    def watch(world, settings):
        whole = world.ask(settings, message)
        return at(whole, paths[0]) if len(paths) == 1 else tuple(at(whole, path) for path in paths)

    return watch


def prompt(world, settings):
    world.ask(settings)
    return world.provider.last.system


def models_asked(world, settings):
    world.ask(settings)
    return [request.body["model"] for request in world.provider.requests]


def offered(world, settings):
    world.ask(settings)
    return [tool["function"]["name"] for tool in world.provider.requests[0].body.get("tools", ())]


def with_files(files, watch):
    def watch_with_files(world, settings):
        for name, content in files.items():
            world.project.write(name, world.as_yaml(content) if isinstance(content, dict) else content)
        return watch(world, settings)

    return watch_with_files


def answering(answers, watch, server="provider"):
    """The server gives these answers in turn, and then repeats the last."""

    def watch_answers(world, settings):
        getattr(world, server).will(*answers)
        getattr(world, server).otherwise = answers[-1]
        return watch(world, settings)

    return watch_answers


def calling(name, args, watch):
    return answering([calls((name, args)), says("Done.")], watch)


def endless(request):
    return calls(("look", {"n": len(request.said)}))


def outcome_and_calls(world, settings):
    whole = world.ask(settings)
    return at(whole, "error.kind") or whole["status"], len(world.provider.requests)
