"""The HTTP server, which listens on the loopback address only."""

import errno
import os
import re
import socket
import sys
import threading
import webbrowser
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import uvicorn

from lookalike.apps.web.app import create_app
from lookalike.apps.web.security import Credentials, generate_token
from lookalike.apps.web.workspace import Workspace
from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import EventSink, get_sink, install_sink, log_info
from lookalike.profiler import Profiler

HOST = "127.0.0.1"
TOKEN_VARIABLE = "LOOKALIKE_TOKEN"


def bind_socket(port: int) -> socket.socket:
    """Return a socket that listens on `port`; 0 selects a free port."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else "may not be used"
        expected = "another port, or to 0 for a free one"
        raise ParameterError(f"Port {port} {cause}", parameter="port", expected=expected) from error
    # asyncio sets this only on sockets that it creates. Without it, a small response takes 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_server(
    profiler: Profiler, model_name: str | None, listener: socket.socket, opens_browser: bool
) -> None:
    """Serve requests on `listener` until the process is interrupted, then delete all uploads.

    `model_name` is None if `profiler` has all the ready models.
    """
    credentials = Credentials(_read_token())
    _warm_up_profiler(profiler)
    with TemporaryDirectory(prefix="lookalike-", ignore_cleanup_errors=True) as directory:
        workspace = Workspace(Path(directory), profiler, model_name)

        class Server(uvicorn.Server):
            async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
                workspace.runner.cancel_jobs()
                await super().shutdown(sockets)

        config = uvicorn.Config(
            create_app(workspace, credentials),
            log_level="warning",
            access_log=False,  # It would contain tokens, file names and author ids.
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=10,
        )
        url = f"http://{HOST}:{listener.getsockname()[1]}/?token="
        log_info(f"The page is at {url}{credentials.token} (Ctrl-C stops it).")
        if opens_browser and _has_display():
            launch_url = f"{url}{credentials.launch_token}"
            threading.Thread(target=webbrowser.open, args=[launch_url], daemon=True).start()
        else:
            credentials.launch_token = None
        try:
            Server(config).run([listener])
        finally:
            workspace.runner.cancel_jobs()


def _read_token() -> str:
    """Return the token in the environment variable `TOKEN_VARIABLE`, or else a random one."""
    token = os.environ.get(TOKEN_VARIABLE) or generate_token()
    if not re.fullmatch(r"[A-Za-z0-9_.~-]{16,}", token):
        raise LookalikeError(f"{TOKEN_VARIABLE} needs at least 16 letters, digits or _.~- signs.")
    return token


def _has_display() -> bool:
    """Return whether to start a browser. Without a display, it would take over the terminal."""
    variables = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, variables))


def _warm_up_profiler(profiler: Profiler) -> None:
    """Predict once, to load lazy resources and to fail at startup if one is missing."""
    console = get_sink()

    class WarningSink(EventSink):
        format_parameter = staticmethod(console.format_parameter)

        def log_message(self, message: str, is_warning: bool) -> None:
            if is_warning:
                console.log_message(message, is_warning)

    text = "A few plain words, which the model reads before anybody is waiting for it."
    with install_sink(WarningSink()):
        profiler.predict(pl.DataFrame({"author": ["first"], "text": [text]}))
