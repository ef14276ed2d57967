"""Closes connections whose client has stopped, where no request is running to notice it."""

import asyncio
from typing import ClassVar

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from nearfit.api.call import HAS_ARRIVED
from nearfit.settings import Settings

LOOKS = 10


class WatchedConnection(HttpToolsProtocol):
    """uvicorn times only the pause between a reply and the next request's first byte.

    A head that never comes whole, and a reply that is never read, would stay for ever.
    """

    timeout_seconds: ClassVar[float] = Settings.model_fields["client_timeout_seconds"].default

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._idle_looks = self._unsent = 0
        self._look_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def on_body(self, body: bytes) -> None:
        self._idle_looks = 0  # A client that was refused early reads that once it has sent all.
        super().on_body(body)

    def on_message_complete(self) -> None:
        self.scope[HAS_ARRIVED] = True  # type: ignore[literal-required]
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._idle_looks = 0
        super().on_response_complete()

    def resume_writing(self) -> None:
        self._idle_looks = 0
        super().resume_writing()

    def _look_later(self) -> None:
        self._watch = self.loop.call_later(self.timeout_seconds / LOOKS, self._look)

    def _look(self) -> None:
        before, self._unsent = self._unsent, self.transport.get_write_buffer_size()
        is_between = self.cycle is None or self.cycle.response_complete
        is_kept_alive = self.timeout_keep_alive_task and self.cycle.scope is self.scope
        awaits_head = is_between and not is_kept_alive
        is_stuck = self._unsent == before if self._unsent else awaits_head
        self._idle_looks = self._idle_looks + 1 if is_stuck else 0
        if self._idle_looks >= LOOKS:
            self.transport.abort()
        else:
            self._look_later()
