"""Waiting for work that a cancellation must not cut short."""

import asyncio
from typing import Any


async def wait_until_done(future: asyncio.Future[Any]) -> asyncio.CancelledError | None:
    """Goes on waiting if the caller is cancelled, and returns the first cancellation for the caller to pass on."""
    first = None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as cancellation:
            first = first or cancellation
    return first
