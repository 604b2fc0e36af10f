"""Reading files as blocks of bytes: decompression, size limits and text decoding."""

import codecs
import lzma
import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import Any

from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import ProgressCallback, format_parameter, ignore_progress, log_warning
from lookalike.io import limits
from lookalike.io.rows import CHUNK_BYTES

COMPRESSION_SUFFIXES = (".gz", ".zst", ".bz2", ".xz")
_READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252", "mac_roman"]
_ENCODING_SAMPLE_BYTES = 4_000_000


def get_content_suffix(path: Path) -> str:
    """Return the lowercase suffix before any compression suffix: `.csv` for `a.CSV.gz`."""
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in COMPRESSION_SUFFIXES else suffix


def get_content_stem(path: Path) -> str:
    """Return the file name without its format and compression suffixes: `a` for `a.csv.gz`."""
    return Path(path.stem).stem if path.suffix.lower() in COMPRESSION_SUFFIXES else path.stem


@contextmanager
def translate_read_errors(location: object, *parse_errors: type[BaseException]) -> Iterator[None]:
    """Reraise operating system errors and a library's `parse_errors` as LookalikeError."""
    try:
        yield
    except LookalikeError:
        raise
    except BaseException as error:
        # Each Rust extension defines its own PanicException class.
        is_panic = type(error).__name__ == "PanicException"
        if not is_panic and not isinstance(error, (*_READ_ERRORS, *parse_errors)):
            raise
        if isinstance(error, OSError) and error.strerror:
            raise LookalikeError(
                f"Could not read {location}: {error.strerror}. Check the name and the permissions."
            ) from error
        raise LookalikeError(
            f"{location} is damaged or truncated. Download or export it again."
        ) from error


def iter_file_blocks(
    path: Path, advance: ProgressCallback = ignore_progress, block_bytes: int = CHUNK_BYTES
) -> Generator[bytes, None, None]:
    """Yield the content of a file, decompressed if its magic number shows compression."""
    with translate_read_errors(path), path.open("rb") as file:
        stream, parse_errors = _open_decompressor(file)
        offset = decompressed_bytes = 0
        with translate_read_errors(path, *parse_errors):
            # `read` allocates the requested size, which takes longer than reading a small file.
            if (
                stream is file
                and block_bytes == CHUNK_BYTES
                and (file_bytes := path.stat().st_size)
            ):
                block_bytes = min(block_bytes, file_bytes)
            while block := stream.read(block_bytes):
                decompressed_bytes += len(block)
                advance(file.tell() - offset)
                offset = file.tell()
                check_compression_ratio(path, offset, decompressed_bytes)
                yield block


def read_head(path: Path, byte_count: int = 16_384) -> bytes:
    """Return about the first `byte_count` bytes of a file's decompressed content."""
    with closing(iter_file_blocks(path, block_bytes=byte_count)) as blocks:
        return next(blocks, b"")


def iter_range_blocks(path: Path, byte_ranges: Iterable[range]) -> Generator[bytes, None, None]:
    """Yield `byte_ranges` of an uncompressed file. No block spans two ranges."""
    with translate_read_errors(path), path.open("rb") as file:
        for byte_range in byte_ranges:
            file.seek(byte_range.start)
            while remaining_bytes := byte_range.stop - file.tell():
                if not (block := file.read(min(remaining_bytes, CHUNK_BYTES))):
                    raise EOFError
                yield block


def check_compression_ratio(location: object, compressed_bytes: int, content_bytes: int) -> None:
    """Raise LookalikeError if the sizes indicate a decompression bomb."""
    max_ratio = limits.MAX_COMPRESSION_RATIO
    if content_bytes > max(limits.MAX_DOCUMENT_BYTES, compressed_bytes * max_ratio):
        raise LookalikeError(
            f"{location} decompresses to more than the limit of {max_ratio:,} times its size, "
            "which no real text does. Check that this is the right file."
        )


def _open_decompressor(file: BufferedReader) -> tuple[Any, tuple[type[Exception], ...]]:
    """Return a stream of the decompressed content, and the exceptions it raises on corruption."""
    magic = file.peek(10)
    if magic.startswith(b"\x1f\x8b"):
        import gzip

        return gzip.open(file), ()
    if magic.startswith(b"BZh") and magic[4:10] == b"1AY&SY":
        import bz2

        return bz2.open(file), ()
    if magic.startswith(b"\xfd7zXZ"):
        return lzma.open(file), ()
    if magic.startswith(b"\x28\xb5\x2f\xfd") or magic[1:4] == b"\x2a\x4d\x18":
        import zstandard

        # Reddit dumps need a 2 GiB window.
        decompressor = zstandard.ZstdDecompressor(max_window_size=2**31)
        return _ZstandardReader(file, decompressor), (zstandard.ZstdError,)
    return file, ()


class _ZstandardReader:
    """A Zstandard stream that warns about truncation, which the library's reader ignores."""

    def __init__(self, file: BufferedReader, decompressor: Any) -> None:
        self._file, self._decompressor = file, decompressor
        self._frame: Any = None
        self._unused_data = b""

    def read(self, size: int) -> bytes:
        """Return about `size` bytes. Small reads bound the output of each decompression call."""
        blocks, byte_count = [], 0
        while byte_count < size and (data := self._unused_data or self._file.read(2048)):
            self._frame = self._frame or self._decompressor.decompressobj()
            blocks.append(self._frame.decompress(data))
            byte_count += len(blocks[-1])
            self._unused_data = self._frame.unused_data
            if self._frame.eof:
                self._frame = None
        if not byte_count and self._frame:
            log_warning(f"{self._file.name} is truncated. Only its start could be read.")
        return b"".join(blocks)


def join_blocks(
    blocks: Iterable[bytes], location: object, max_bytes: int = limits.MAX_FILE_BYTES
) -> bytes:
    """Concatenate `blocks`, raising LookalikeError as soon as they exceed `max_bytes`."""
    buffered, byte_count = [], 0
    for block in blocks:
        byte_count += len(block)
        if byte_count > max_bytes:
            raise limits.make_size_error(location, "the content", max_bytes)
        buffered.append(block)
    return b"".join(buffered)


def read_file_bytes(path: Path, advance: ProgressCallback = ignore_progress) -> bytes:
    """Return the raw bytes of a file of at most MAX_FILE_BYTES."""
    with translate_read_errors(path), path.open("rb", buffering=0) as file:
        size = path.stat().st_size
        if size > limits.MAX_FILE_BYTES:
            raise limits.make_size_error(path, "the file", limits.MAX_FILE_BYTES)
        advance(size)
        return file.read()


def detect_encoding(data: bytes, location: object, encoding: str | None) -> str:
    """Return the codec name of `encoding`, or if that is None, of the one detected in `data`."""
    if encoding:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise ParameterError(
                f"{encoding!r} is not an encoding",
                parameter="encoding",
                value=encoding,
                expected="a name such as utf-8, utf-16 or cp1252",
            ) from None
        return codecs.lookup(encoding).name
    # The library ranks other encodings above valid UTF-8 that has many symbols, such as emoji.
    # UTF-16 without a BOM is valid UTF-8 too, but has a NUL in every ASCII character.
    with suppress(UnicodeDecodeError):
        if data.decode().count("\0") <= len(data) / 20:
            return "utf-8"
    import charset_normalizer

    # Nearly any bytes are valid UTF-16, but real text in it has NULs in its spaces.
    encodings = [name for name in _ENCODINGS if name != "utf_16_le" or 0 in data]
    best_match = charset_normalizer.from_bytes(
        data, cp_isolation=encodings, threshold=1.0, preemptive_behaviour=False
    ).best()
    if best_match is None:
        raise _make_encoding_error(
            f"{location} is not text in UTF-8, UTF-16, Windows-1252 or Mac Roman"
        )
    return codecs.lookup(best_match.encoding).name


def _make_encoding_error(cause: str) -> ParameterError:
    """Return an error that tells the user how to fix an encoding problem."""
    hint = f"Save it as UTF-8, or name its encoding with {format_parameter('encoding')}."
    return ParameterError(f"{cause}. {hint}", parameter="encoding")


def decode_sample(head: bytes) -> str:
    """Return the start of a file as text for format detection, where only ASCII has to be right."""
    # Without its NUL bytes, the ASCII in UTF-16 matches the same patterns as UTF-8.
    return head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \r\n").decode(errors="replace")


def is_unicode_file(path: Path) -> bool:
    """Return whether the start of a file is valid UTF-8 or UTF-16."""
    try:
        with closing(iter_file_blocks(path)) as blocks:
            return transcode_to_utf8(blocks, path, None)[1].startswith("utf")
    except LookalikeError:
        return False


@contextmanager
def translate_decoding_errors(location: object, encoding: str) -> Iterator[None]:
    """Reraise UnicodeError as a ParameterError that names `location` and `encoding`."""
    try:
        yield
    except UnicodeError:
        raise _make_encoding_error(f"{location} has bytes that are not {encoding}") from None


def decode_text(data: bytes, location: object, encoding: str | None) -> tuple[str, str]:
    """Return the text of a file without its BOM, and its encoding (detected if None)."""
    encoding = detect_encoding(data, location, encoding)
    with translate_decoding_errors(location, encoding):
        return data.decode(encoding).removeprefix("\ufeff"), encoding


def transcode_to_utf8(
    blocks: Iterator[bytes], location: object, encoding: str | None
) -> tuple[Iterator[bytes], str]:
    """Return `blocks` in UTF-8 without a BOM, and their original encoding (detected if None).

    Blocks that are UTF-8 already are not validated; their parser does that.
    """
    first_block = next(blocks, b"")
    sample = first_block[:_ENCODING_SAMPLE_BYTES]
    if len(sample) < len(first_block):
        # End the sample at a line end, including the second byte of a UTF-16 line end.
        end = max(sample.rfind(b"\n"), sample.rfind(b"\r")) + 1 or len(sample)
        sample = first_block[: end + (end % 2 and first_block[end] == 0)]
    encoding = detect_encoding(sample, location, encoding)
    if encoding != "utf-8":
        blocks = _transcode_blocks(chain([first_block], blocks), location, encoding)
        first_block = next(blocks)
    return chain([first_block.removeprefix(codecs.BOM_UTF8)], blocks), encoding


def _transcode_blocks(blocks: Iterator[bytes], location: object, encoding: str) -> Iterator[bytes]:
    """Yield one UTF-8 block for each block in `encoding`."""
    decoder = codecs.getincrementaldecoder(encoding)()
    with translate_decoding_errors(location, encoding):
        for block in blocks:
            yield decoder.decode(block).encode()
        decoder.decode(b"", final=True)
