"""Run the command as `python -m lookalike`."""

from lookalike.apps.cli.main import run

if __name__ == "__main__":
    run()
