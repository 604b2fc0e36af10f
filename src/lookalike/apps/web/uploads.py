"""The limits on uploads, and the storage of uploaded files under safe names."""

import os
import re
import shutil
from collections.abc import AsyncIterator, Iterable, Sequence
from pathlib import Path

from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request

from lookalike.core.errors import LookalikeError

MAX_UPLOAD_BYTES, MAX_FILE_COUNT, MAX_AUTHOR_COUNT = 500_000_000, 50_000, 500_000
TOO_LARGE_MESSAGE = (
    f"The web interface accepts up to {MAX_UPLOAD_BYTES // 1_000_000} MB. Zip the files, or use"
    " the command line, which has no limit."
)
TOO_MANY_FILES_MESSAGE = f"The web interface accepts up to {MAX_FILE_COUNT:,} files. Zip them."
# On Windows, a colon separates the drive.
_FILE_NAME_PATTERN = re.compile(rf"(?!\.+$)[^/\\\x00-\x1f{':' * (os.name == 'nt')}]+")


class TooLargeError(LookalikeError):
    """A request exceeds the limit on bytes or authors."""


def validate_byte_count(byte_count: int) -> None:
    """Raise TooLargeError if `byte_count` exceeds `MAX_UPLOAD_BYTES`."""
    if byte_count > MAX_UPLOAD_BYTES:
        raise TooLargeError(TOO_LARGE_MESSAGE)


def validate_author_count(author_count: int) -> None:
    """Raise TooLargeError if `author_count` exceeds `MAX_AUTHOR_COUNT`."""
    if author_count > MAX_AUTHOR_COUNT:
        raise TooLargeError(
            f"The web interface accepts up to {MAX_AUTHOR_COUNT:,} authors. Split the data, or use"
            " the command line, which has no limit."
        )


def validate_file_names(names: Iterable[str]) -> None:
    """Raise LookalikeError unless each of `names` is a single, ordinary path component."""
    if not all(_FILE_NAME_PATTERN.fullmatch(name) and len(name.encode()) <= 255 for name in names):
        raise LookalikeError("The file name must be a plain name, with no directory. Rename it.")


def limit_request(request: Request) -> Request:
    """Return `request` with a body that raises TooLargeError, whatever its Content-Length says."""
    validate_byte_count(int(request.headers.get("content-length", 0)))
    byte_count = 0

    async def receive_message() -> dict:
        nonlocal byte_count
        message = await request.receive()
        byte_count += len(message.get("body", b""))
        validate_byte_count(byte_count)
        return dict(message)

    return Request(request.scope, receive_message)


async def read_form(request: Request) -> AsyncIterator[FormData]:
    """Yield the request's form, whose files are open until the response is sent."""
    limits = {"max_files": MAX_FILE_COUNT, "max_fields": 20_000, "max_part_size": MAX_UPLOAD_BYTES}
    async with limit_request(request).form(**limits) as form:
        yield form


def list_files(form: FormData, name: str) -> list[UploadFile]:
    """Return the files that were chosen in the field `name`."""
    return [each for each in form.getlist(name) if isinstance(each, UploadFile) and each.filename]


def save_files(files: Sequence[UploadFile], directory: Path) -> list[Path]:
    """Write `files` to their relative paths under `directory`, and return the absolute paths."""
    paths = []
    for file in files:
        validate_file_names(parts := str(file.filename).split("/"))
        paths.append(path := directory.joinpath(*parts))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as output:
                shutil.copyfileobj(file.file, output)
        except FileExistsError:
            raise LookalikeError(f"Two files are named {file.filename}. Rename one.") from None
    return paths
