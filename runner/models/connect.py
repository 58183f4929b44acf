"""From settings to a model that can be called."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from runner.core.events import Emit
from runner.core.model import Failure, Model, PricedModel, Reply, Request
from runner.models.argument_coercion import CoercingModel
from runner.models.catalog import ModelInfo, describe
from runner.models.name_resolution import Choice, choose, switch_model, with_process_default
from runner.models.pricing import CostModel
from runner.models.providers import Provider
from runner.models.retry import RetryModel
from runner.models.routes import Route, protocol_for, route_to
from runner.models.settings import SettingError, Settings

if TYPE_CHECKING:
    from runner.models.consensus import Panel

# In `customModelParams`, these replace the limit that we ask for.
_OUTPUT_CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


class Plan(NamedTuple):
    """A model that has been picked. Making one loads no HTTP client and needs no key."""

    choice: Choice
    settings: Settings
    protocol: str
    info: ModelInfo
    env: Mapping[str, str]

    @property
    def is_absent(self) -> bool:
        return self.protocol == NO_MODEL.protocol

    def route(self) -> Route | None:
        """Where its requests go, or None for a local model. Raises SettingError."""
        if self.is_absent:
            return None
        if self.protocol != "local":
            return route_to(self.choice, self.settings, self.env)
        for setting, value in (
            ("apiKey", self.settings.api_key),
            ("baseUrl", self.settings.base_url),
            ("headers", self.settings.headers),
        ):
            if value:
                message = f"A local model runs inside agentrun, so {setting} would have no effect."
                raise SettingError(
                    setting, message, "Remove it. For a server of your own, write  model: openai-compatible:NAME"
                )
        return None

    def with_model(self, model: str) -> "Plan":
        settings = replace(self.settings, model=model, provider=self.choice.provider.name)
        return self._replace(choice=replace(self.choice, model=model), settings=settings)

    def switched_to(self, name: str) -> "Plan":
        """Another model, of any provider, with those of these settings that still apply. Raises SettingError."""
        return plan(switch_model(self.settings, name, self.env), self.env)

    def connect(self, *, look_up_prices: bool) -> PricedModel:
        """The callable model. Nothing is contacted or loaded until its first call. Raises SettingError."""
        if self.is_absent:
            return self.unconnected()
        model: Model
        if route := self.route():
            from runner.models.http_model import HttpModel

            model = RetryModel(HttpModel(route), self.settings.retry.attempts)
            if not self.info.tools:
                from runner.models.json_tools import JsonTools

                model = JsonTools(model)
        else:
            from runner.models.local.model import LocalModel

            model = LocalModel(self.choice, self.settings, self.env)
        return CostModel(
            CoercingModel(model), self.choice.provider, self.info, self._output_cap, look_up=look_up_prices
        )

    def unconnected(self, why: str = "") -> PricedModel:
        """A model that has a name and prices but cannot be called. Without `why`, it is for a replay."""
        return CostModel(
            _Unconnected(self.choice.id, why), self.choice.provider, self.info, self._output_cap, look_up=True
        )

    def _output_cap(self) -> int:
        from runner.models.reasoning import output_cap

        written = (value for name, value in self.settings.custom_params.items() if name in _OUTPUT_CAPS)
        return max([output_cap(self.info, self.settings, self.protocol), *(n for n in written if isinstance(n, int))])


# The plan of an agent that calls no model. Its id is empty, and it is free.
NO_MODEL = Plan(
    Choice(Provider("", "none"), ""), Settings(), "none", ModelInfo("", "", price={"input": 0, "output": 0}), {}
)


class _Unconnected(NamedTuple):
    id: str
    why: str

    async def call(self, request: Request, emit: Emit) -> Reply:
        why = self.why or (
            f"{self.id} is not called in a replay."
            if self.id
            else "No seat of this team has a model. In a test, name one with 'judgeModel'."
        )
        return Reply.failed(self.id, Failure("invalidRequest", why))


def plan(settings: Settings, env: Mapping[str, str]) -> Plan:
    """Pick the model that the settings name, and work out its protocol and limits. Raises SettingError."""
    choice = choose(settings, env)
    settings = with_process_default(choice, settings)
    protocol = protocol_for(choice, settings, env)
    return Plan(choice, settings, protocol, describe(choice.provider, choice.model, settings, protocol), env)


class ModelPlans(NamedTuple):
    main: Plan
    fallbacks: list[Plan]
    # For consensus.
    others: list[Plan]
    # Judges that have a model of their own, by the place of the setting that names it.
    side: dict[Hashable, Plan]

    def connect(self, *, look_up_prices: bool) -> PricedModel:
        chain = [one.connect(look_up_prices=look_up_prices) for one in (self.main, *self.fallbacks)]
        if not self.fallbacks:
            return chain[0]
        from runner.models.failover import FallbackModel

        return FallbackModel(chain)

    def panel(self, options: Mapping[str, Any], *, connected: bool = True) -> "Panel | None":
        if not self.others:
            return None
        from runner.models.consensus import Panel

        consensus = options["consensus"]
        models = [one.connect(look_up_prices=True) if connected else one.unconnected() for one in self.others]
        return Panel(models, consensus["sampleRate"], consensus["threshold"], consensus["waitMs"] / 1000)
