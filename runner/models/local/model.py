"""A model that is downloaded and loaded when it is first called."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from runner.core.events import Emit
from runner.core.model import Reply, Request
from runner.models.local.errors import LocalModelError, no_engine
from runner.models.local.sources import source_named
from runner.models.name_resolution import Choice
from runner.models.retry import RetryModel
from runner.models.settings import Settings


class LocalModel:
    def __init__(self, choice: Choice, settings: Settings, env: Mapping[str, str]) -> None:
        self._choice, self._settings, self._env = choice, settings, env
        # What was asked for. A reply names the model that answered, which for the default is known only later.
        path = Path(choice.model)
        self.id = f"local:{path.name}" if path.is_absolute() else choice.id

    async def call(self, request: Request, emit: Emit) -> Reply:
        from runner.models.local.cache import Cache
        from runner.models.local.runtimes import CHAT_RUNTIME, RuntimeMissing
        from runner.models.local.served import ServedModel, say_once
        from runner.models.local.threads import thread_count

        try:
            # Whatever can be found wrong without a download is found first.
            wanted = source_named(self._choice.model) if self._choice.model else None
            threads = thread_count(self._env)
            await CHAT_RUNTIME.obtain(self._env, emit)
            source, path = await Cache(self._env).obtain(wanted, emit)
        except RuntimeMissing as why:
            return Reply.failed(self.id, no_engine(str(why)).failure)
        except LocalModelError as problem:
            return Reply.failed(self.id, problem.failure)
        served = ServedModel(source, path, self._settings, threads)
        if wanted is None:
            say_once(self._trial_notice(served.id), emit)
        reply = await RetryModel(served, self._settings.retry.attempts).call(request, emit)
        return replace(reply, usage=replace(reply.usage, cost_usd=0))

    def _trial_notice(self, model: str) -> str:
        # A key is picked up by itself only when nothing asks for the local model.
        asked_for = self._choice.reason is None or self._env.get("AGENTRUN_MODEL", "").strip()
        also = " and name its model in place of 'local'" if asked_for else ""
        return (
            f"{model} is a small trial model that makes things up. For a better one, put a provider's key, such as "
            f"OPENAI_API_KEY or ANTHROPIC_API_KEY, in .env{also}."
        )
