"""The Click application and its registry of subcommands."""

from importlib import import_module

import click

from lookalike import __version__
from lookalike.apps.cli.parameters import build_command

# By name, the `module.attribute` in the package `commands` of a function or a Click group.
COMMANDS = {
    "predict": "profiling.run_predict",
    "explain": "profiling.run_explain",
    "audience": "audience.run_audience",
    "train": "training.run_train",
    "evaluate": "training.run_evaluate",
    "score": "training.run_score",
    "analyze": "analyze.run_analyze",
    "features": "preprocessing.run_features",
    "inspect": "preprocessing.run_inspect",
    "models": "models.run_models",
    "serve": "serve.run_serve",
    "lexicons": "lexicons.lexicons_group",
}


class _LazyGroup(click.Group):
    """A group that imports and builds only the `COMMANDS` that are used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the command names, in the order of the help."""
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Return the command `cmd_name`, or None if there is none."""
        if cmd_name not in COMMANDS:
            # Click suggests a similar name among these.
            self.commands = {name: click.Command(name) for name in COMMANDS}
            return None
        module, attribute = COMMANDS[cmd_name].split(".")
        command = getattr(import_module(f"{__package__}.commands.{module}"), attribute)
        return command if isinstance(command, click.Group) else build_command(cmd_name, command)


def _handle_completion_flag(context: click.Context, flag: click.Parameter, is_set: bool) -> None:
    """Install or print the completion script and exit, if `flag` was given."""
    if not is_set or context.resilient_parsing:
        return
    from lookalike.apps.cli import completion

    shell = completion.detect_shell()
    if flag.name == "show_completion":
        click.echo(completion.build_script(context.command, shell))
    else:
        path = completion.install_script(context.command, shell)
        click.echo(f"Installed {shell} completion in {path}. It takes effect in a new terminal.")
    context.exit()


def _build_completion_flag(flag: str, help_text: str) -> click.Option:
    """Return an option that `_handle_completion_flag` processes."""
    return click.Option(
        [flag], is_flag=True, expose_value=False, callback=_handle_completion_flag, help=help_text
    )


@click.version_option(__version__, message="%(prog)s %(version)s", help="Show the version.")
@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    params=[
        _build_completion_flag("--install-completion", "Install completion for the current shell."),
        _build_completion_flag("--show-completion", "Print the current shell's completion script."),
    ],
)
def app() -> None:
    """Estimate who wrote a body of text, and how far each prediction can be trusted."""
