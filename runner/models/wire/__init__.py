"""One adapter for each wire protocol. Adapters translate, and do no input or output."""

from importlib import import_module
from typing import cast

from runner.models.routes import Route
from runner.models.wire.adapter import Adapter


def adapter_for(route: Route) -> Adapter:
    """The module that is named after the route's protocol, imported on first use."""
    return cast(Adapter, import_module(f"{__name__}.{route.protocol}"))
