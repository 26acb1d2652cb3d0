"""Discard the requests and responses that Gradio retains for each session."""

import asyncio
import os
import sys
import traceback
from collections.abc import Callable
from contextvars import Context
from typing import Any

import gradio as gr

from sketchknitter_space.memory import release_free_memory

RESPONSE_TTL_SECONDS = 120.0  # until a response that the client has not fetched is dropped
_WORKER_EXIT_SECONDS = 0.5  # for a worker thread to return from a job that raised


class StatelessBlocks(gr.Blocks):
    """A Blocks app of JSON endpoints that retains no request data after a response or an error."""

    def __init__(self, **options: Any) -> None:
        # Gradio would keep a record of the last 10,000 requests, and aggregate them with pandas after each one.
        os.environ.setdefault("GRADIO_ANALYTICS_MAX_EVENTS", "1")
        os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(sys.maxsize))
        super().__init__(**options)
        self._timers: dict[str, asyncio.TimerHandle] = {}

    async def process_api(self, *arguments: Any, **options: Any) -> dict[str, Any]:
        session = options.get("session_hash") or ""
        self.state_holder.session_data.pop(session, None)
        self.state_holder.time_last_used.pop(session, None)
        try:
            return await super().process_api(*arguments, **options)
        except Exception as error:
            # Traceback frames reference the request until garbage collection. Running frames cannot be cleared yet.
            _call_later(_WORKER_EXIT_SECONDS, traceback.clear_frames, error.__traceback__)
            raise
        finally:
            self._clear_request(options.get("event_id") or "")
            self._schedule_expiry(session)
            release_free_memory()

    async def preprocess_data(self, block_fn: Any, inputs: list[Any], *_: Any, **__: Any) -> list[Any]:
        """Return `inputs`, which are plain JSON. The base method scans every point for files and keeps a copy."""
        return list(inputs)

    async def postprocess_data(self, block_fn: Any, predictions: Any, *_: Any, **__: Any) -> list[Any]:
        """Return `predictions` as the only output, skipping the same scan and copy."""
        return [predictions]

    def _clear_request(self, event_id: str) -> None:
        """Clear the event's payload, which the queue's loops reference until the next request."""
        event = self._queue.event_ids_to_events.get(event_id)
        if event and event.data:
            event.data.data.clear()
            event.request._body, event.request._json = b"", None

    def _schedule_expiry(self, session: str) -> None:
        if timer := self._timers.get(session):
            timer.cancel()
        self._timers[session] = _call_later(RESPONSE_TTL_SECONDS, self._expire_session, session)

    def _expire_session(self, session: str) -> None:
        """Drop the queued messages of `session`, or reschedule if it has a pending event."""
        del self._timers[session]
        queue = self._queue
        if any(event.session_hash == session for event in queue.event_ids_to_events.values()):
            self._schedule_expiry(session)
        else:
            queue.pending_messages_per_session.pop(session, None)
            queue.pending_event_ids_session.pop(session, None)


def _call_later(delay_seconds: float, callback: Callable[[Any], None], argument: Any) -> asyncio.TimerHandle:
    """Schedule `callback(argument)` in an empty context, because the current context references the request."""
    return asyncio.get_running_loop().call_later(delay_seconds, callback, argument, context=Context())
