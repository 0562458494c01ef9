"""Serving an application on a socket."""

import asyncio
import socket
import struct
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

STALLED_S = 30.0

_GRACE_S = 5


class _Connection(H11Protocol):
    """One that is cut off if its reader stalls. A mere close would wait for that reader."""

    _cut_off: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        transport.set_write_buffer_limits(0)  # so that any unsent byte counts as a stall

    def pause_writing(self) -> None:
        super().pause_writing()
        self._cut_off = self.loop.call_later(STALLED_S, self._reset)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._cut_off:
            self._cut_off.cancel()

    def _reset(self) -> None:
        with suppress(OSError):  # it may have ended meanwhile
            plain = self.transport.get_extra_info("socket")
            plain.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.transport.abort()


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, stopping: Callable[[], object]) -> None:
        super().__init__(config)
        self._stopping = stopping

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping()
        await super().shutdown(sockets)


async def serve(
    app: FastAPI, listener: socket.socket, stopping: Callable[[], object] = lambda: None
) -> None:
    """While it serves, uvicorn takes the signals, and passes them on once requests have ended."""
    config = uvicorn.Config(
        app,
        http=_Connection,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=_GRACE_S,
    )
    await _Server(config, stopping).serve([listener])
