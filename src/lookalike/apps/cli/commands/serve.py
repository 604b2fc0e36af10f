"""The subcommand `serve`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from lookalike.apps.cli.options import IncludeNonPersonal, Model
from lookalike.apps.cli.parameters import Option
from lookalike.core.errors import LookalikeError


def run_serve(
    model: Model = None,
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="The port to listen on; 0 for a free one.")
    ] = 8015,
    no_browser: Annotated[
        bool, Option("--no-browser", help="Print the address, and do not open it.")
    ] = False,
    include_non_personal: IncludeNonPersonal = False,
) -> None:
    """Train, predict and analyze in your browser.

    The web interface accepts connections from this machine only, and needs the token in the
    address that it prints. Uploads, models and results are deleted when it stops.
    """
    if not all(map(find_spec, ("fastapi", "python_multipart", "uvicorn"))):
        raise LookalikeError(
            "The web interface needs the extra `web`. In the repository, run: pip install '.[web]'"
        )
    from lookalike.apps.web import server
    from lookalike.profiler import open_model

    with server.bind_socket(port) as listener:
        profiler = open_model(model).with_non_personal(include_non_personal)
        server.run_server(profiler, Path(model).name if model else None, listener, not no_browser)
