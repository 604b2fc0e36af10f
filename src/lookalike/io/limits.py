"""Input size limits, far above real use, and the errors for exceeding them."""

from lookalike.core.errors import LookalikeError

MAX_DOCUMENT_BYTES = 100_000_000
MAX_FILE_BYTES = 1_000_000_000  # of a file or archive member that cannot be parsed as a stream
MAX_JSON_DEPTH = 1_000  # The parsers impose both depths.
MAX_XML_DEPTH = 2_048
MAX_SHEET_CELLS = 50_000_000
MAX_COMPRESSION_RATIO = 1_000  # applies once the decompressed size exceeds MAX_DOCUMENT_BYTES


def make_size_error(location: object, subject: str, max_bytes: int) -> LookalikeError:
    """Return the error for a subject, such as "the file", that is larger than max_bytes."""
    return LookalikeError(
        f"{location}: {subject} is larger than the limit of {max_bytes // 1_000_000:,} MB. "
        "Check that this is the right file, or split it."
    )


def make_depth_error(location: object, max_depth: int) -> LookalikeError:
    """Return the error for JSON or XML that is nested deeper than max_depth."""
    return LookalikeError(
        f"{location}: the data is nested deeper than the limit of about {max_depth:,} levels. "
        "Check that this is the right file."
    )
