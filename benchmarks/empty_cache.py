"""The command as it first runs after installing: `python -m benchmarks.empty_cache ARGUMENT...`."""

import sys
import tempfile
from pathlib import Path

from lookalike.apps.cli.main import main
from lookalike.core import cache

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        cache.iter_cache_directories = lambda: iter([Path(directory)])
        sys.exit(main())
