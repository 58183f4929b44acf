"""A response that only one other site may read, and whose refusals it may read too."""

from collections.abc import Awaitable, Callable

from starlette.responses import JSONResponse, Response
from starlette.types import Message, Receive, Scope, Send

from runner.server.auth import HttpError
from runner.server.openai_compat.errors import error_object


class CrossOriginResponse(Response):
    """`origin` is None for a site that is not allowed. The work is done here, since a stream can fail as it begins."""

    def __init__(
        self,
        origin: str | None,
        respond: Callable[[], Awaitable[Response]],
        refusal_for: Callable[[Exception], HttpError],
    ) -> None:
        super().__init__()
        self._respond, self._refusal_for = respond, refusal_for
        self._added = [(b"vary", b"origin")]
        if origin:
            self._added += [
                (b"access-control-allow-origin", origin.encode()),
                (b"access-control-expose-headers", b"retry-after"),
            ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                message["headers"], has_begun = [*message["headers"], *self._added], True
            await send(message)

        try:
            await (await self._respond())(scope, receive, send_with_headers)
        except Exception as error:
            refusal = self._refusal_for(error)
            if refusal.status >= 500 or refusal.code == "too_many_runs":
                refusal = HttpError(refusal.status, refusal.code, "Try again in a moment.", refusal.headers)
            if not has_begun:
                answer = JSONResponse(error_object(refusal), refusal.status, refusal.headers)
                await answer(scope, receive, send_with_headers)


def preflight(asked_for: str) -> Response:
    """The bubble needs none, but a site's monitoring may add headers to every request of its pages."""
    allowed = {"access-control-allow-methods": "POST", "access-control-allow-headers": asked_for}
    return Response(status_code=204, headers=allowed | {"access-control-max-age": "7200"})
