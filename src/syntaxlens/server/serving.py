"""Listening on a port."""

import errno
import socket

import uvicorn
from starlette.types import ASGIApp

from syntaxlens.errors import SyntaxlensError, warn


def listen(host: str, port: int) -> socket.socket:
    """Take the port or, if it is busy, say so and take a free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) != errno.EADDRINUSE or port == 0:
            problem = f"cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}"
            raise SyntaxlensError(f"{problem}; check --host and --port") from error
        listener = listen(host, 0)
        warn(f"port {port} is busy, so the explorer uses port {listener.getsockname()[1]}")
    # Without this, an answer's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    """Where a browser on this machine finds the server."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def make_server(app: ASGIApp) -> uvicorn.Server:
    """Start it with `.run([listener])`; it stops at Ctrl-C, or when `.should_exit` is set."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        ws="none",
        lifespan="off",
        # h11 bounds a request's head. Below the bound, the guard refuses with a clearer message.
        http="h11",
        h11_max_incomplete_event_size=1 << 20,
        timeout_graceful_shutdown=2,
    )
    return uvicorn.Server(config)
