"""Serving an application on a socket."""

import socket

import uvicorn
from fastapi import FastAPI

_GRACE_S = 5


async def serve(app: FastAPI, listener: socket.socket) -> None:
    """While it serves, uvicorn takes the signals, and passes them on once requests have ended."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=_GRACE_S,
    )
    await uvicorn.Server(config).serve([listener])
