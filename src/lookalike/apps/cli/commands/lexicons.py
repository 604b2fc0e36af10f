"""The subcommand `lookalike lexicons`."""

from typing import Annotated

import click

from lookalike.apps.cli.options import AsJson
from lookalike.apps.cli.output import print_json, print_text
from lookalike.apps.cli.parameters import Argument, build_command
from lookalike.core.events import log_info


def list_lexicons(as_json: AsJson = False) -> None:
    """Show each lexicon: whether it is installed, whom to cite, its terms, and how to get it."""
    from lookalike.features.lexicons.store import describe_lexicons, get_store_directory

    descriptions = describe_lexicons()
    if as_json:
        print_json({"folder": str(get_store_directory()), "lexicons": descriptions})
        return
    for name, description in descriptions.items():
        lines = [f"{name} ({description['language']}): {description['status']}"]
        lines += [
            f"  {key}: {description[key]}"
            for key in ("checksum", "citation", "terms", "source")
            if description[key]
        ]
        mirror = " (from a third party's mirror)" if description["mirror"] else ""
        lines.append(f"  get: {description['command']}{mirror}")
        print_text("\n".join(lines))
    log_info(f"Lexicons are kept in {get_store_directory()}. LOOKALIKE_HOME moves them.")


def run_fetch(
    names: Annotated[
        list[str] | None,
        Argument(metavar="NAME", help="By default, every missing one that can be fetched."),
    ] = None,
) -> None:
    """Download lexicons and check them against pinned checksums. Each has its own terms of use."""
    from lookalike.features.lexicons import installation

    installation.fetch_lexicons(names or ())


def run_add(
    name: Annotated[str, Argument(metavar="NAME", help="As `lexicons list` gives it.")],
    path: Annotated[str, Argument(metavar="PATH", help="A file, directory, zip or tar.")],
) -> None:
    """Install a lexicon from local files, replacing any installed version."""
    from lookalike.features.lexicons import installation

    installation.add_lexicon(name, path)


lexicons_group = click.Group(
    "lexicons",
    [
        build_command("list", list_lexicons),
        build_command("fetch", run_fetch),
        build_command("add", run_add),
    ],
    help="List, download or add the word lists that the papers' methods need.",
)
