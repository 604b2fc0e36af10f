"""Display and installation of Click's tab completion script for the user's shell."""

import subprocess
from pathlib import Path

import click
import shellingham
from click.shell_completion import get_completion_class

from lookalike.core.errors import LookalikeError

_PROGRAM_NAME, _REQUEST_VARIABLE = "lookalike", "_LOOKALIKE_COMPLETE"
# By shell, the script's path under the home directory.
_SCRIPT_PATHS = {
    "bash": ".bash_completions/lookalike.sh",
    "zsh": ".zfunc/_lookalike",
    "fish": ".config/fish/completions/lookalike.fish",
    "powershell": ".lookalike-completion.ps1",
    "pwsh": ".lookalike-completion.ps1",
}


def detect_shell() -> str:
    """Return the key of `_SCRIPT_PATHS` for the shell that started this process."""
    try:
        shell = shellingham.detect_shell()[0]
    except shellingham.ShellDetectionFailure:
        shell = "unknown"
    if shell not in _SCRIPT_PATHS:
        raise LookalikeError(
            f"Completion needs bash, zsh, fish or PowerShell. The shell is {shell}."
        )
    return shell


def build_script(app: click.Command, shell: str) -> str:
    """Return the script that registers the completion of `app` in `shell`."""
    completion_class = get_completion_class("powershell" if shell == "pwsh" else shell)
    assert completion_class
    return completion_class(app, {}, _PROGRAM_NAME, _REQUEST_VARIABLE).source()


def install_script(app: click.Command, shell: str) -> Path:
    """Save the script, make the shell's startup file load it, and return the script's path."""
    path = Path.home() / _SCRIPT_PATHS[shell]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(build_script(app, shell), encoding="utf-8")
    if shell == "fish":  # It loads every script in that directory.
        return path
    startup_path, line = _find_startup_entry(shell)
    startup_path.parent.mkdir(parents=True, exist_ok=True)
    with startup_path.open("a+b") as file:
        file.seek(0)
        if line.encode() not in file.read():
            file.write(f"\n{line}\n".encode())
    return path


def _find_startup_entry(shell: str) -> tuple[Path, str]:
    """Return the startup file of `shell`, and the line that loads the script."""
    if shell == "zsh":
        return Path.home() / ".zshrc", "fpath+=~/.zfunc; autoload -Uz compinit; compinit"
    if shell == "bash":
        return Path.home() / ".bashrc", f"source ~/{_SCRIPT_PATHS[shell]}"
    profile = subprocess.check_output([shell, "-NoProfile", "-Command", "$PROFILE"], text=True)
    return Path(profile.strip()), f". ~/{_SCRIPT_PATHS[shell]}"
