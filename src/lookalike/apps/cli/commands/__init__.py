"""The subcommands, each registered in `app.COMMANDS`.

A subcommand imports the library inside its function, so that `--help` does not load Polars.
"""
