"""Retrieve published files and verify their checksums."""

import hashlib
import shutil
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

from lookalike.core.errors import LookalikeError

_PACKAGE_SCHEME = "package:"
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Download:
    """A published file.

    Attributes:
        url: An HTTP URL, or `package:NAME/PATH` for a data file of an installed Python package.
        checksum: `sha256:HEX`, or `git:HEX` for the git blob id.
    """

    url: str
    checksum: str

    @property
    def name(self) -> str:
        """The file name."""
        return unquote(self.url.rpartition("/")[2])

    @property
    def package(self) -> str | None:
        """The Python package that contains the file; None for an HTTP URL."""
        root = self.url.partition("/")[0]
        return root.removeprefix(_PACKAGE_SCHEME) if root.startswith(_PACKAGE_SCHEME) else None

    def save_file(self, directory: Path) -> None:
        """Write the file into `directory`; raise LookalikeError if it is unavailable or altered."""
        path = directory / self.name
        try:
            if self.package:  # Locates the package without importing it.
                root = Path(getattr(find_spec(self.package), "origin", None) or "").parent
                shutil.copyfile(root / self.url.partition("/")[2], path)
            else:
                import pooch

                pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)(self.url, str(path), None)
        except OSError as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"returned HTTP status {status}" if status else "could not be reached"
            raise LookalikeError(f"{self.url} {cause}") from error
        data = path.read_bytes()
        blob_id = hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()
        if self.checksum not in (f"sha256:{hashlib.sha256(data).hexdigest()}", f"git:{blob_id}"):
            raise LookalikeError(f"{self.url} does not match its published checksum")
