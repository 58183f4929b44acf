"""Routes that list the agents as models."""

from runner.core.messages import Json
from runner.server.endpoints import RouteCall, Routes

routes = Routes()


def _model(name: str) -> Json:
    return {"id": name, "object": "model", "created": 0, "owned_by": "agentrun"}


@routes.add("GET", "/v1/models", "chat")
async def models(call: RouteCall) -> Json:
    return {"object": "list", "data": [_model(name) for name in sorted(await call.agents())]}


@routes.add("GET", "/v1/models/{agent}", "chat")
async def model(call: RouteCall) -> Json:
    return _model((await call.agent()).path.stem)
