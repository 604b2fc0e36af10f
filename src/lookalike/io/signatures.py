"""Recognition of binary files that no reader supports, so that the error names their type."""

import codecs
import re

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import LookalikeError

_SIGNATURES = {
    rb"%PDF-": "a PDF",
    rb"\{\\rtf": "in rich text format",
    rb"SQLite format|.{8}DUCK[\0-\x7f]\0\0": "a database",
    rb"7z\xbc\xaf": "a 7z archive",
    rb"Rar!\x1a": "a RAR archive",
    rb"\x89PNG": "a PNG image",
    rb"\xff\xd8\xff": "a JPEG image",
    rb"GIF8[79]a": "a GIF image",
    rb"RIFF.{4}WEBP|II\*\0|MM\0\*|BM.{4}\0{4}|.{4}ftyp(hei[cx]|mif1|avif)": "an image",
    rb"RIFF.{4}(WAVE|AVI )|.{4}ftyp|ID3[\2-\4]|OggS\0|fLaC\0|\x1aE\xdf\xa3": "audio or video",
    rb".{1,2}\xa2(eroots|gversion)": "a CAR archive, such as a Bluesky repository",
    rb"RD[XA][23]\n|X\n\0\0\0[\2\3]": "an R data file",
    rb"\x80[\2\3][c}\]]|\x80[\4\5]\x95": "a Python pickle",
    rb"ARROW1\0|FEA1\0": "an Arrow (Feather) file",
    rb"\x93NUMPY": "a NumPy array",
    rb"\xd0\xcf\x11\xe0": "an office document, not a workbook",
    rb"Obj\x01": "an Avro file",
    rb"ORC[\0-\x1f]": "an ORC file",
    rb"\0{12}\xc2\xea\x81\x60": "a SAS data file",
    rb"\x04\x22\x4d\x18": "compressed with LZ4",
    rb"version https://git-lfs": "a Git LFS pointer, not the file that it points to",
    rb"\x89HDF": "an HDF5 file",
    rb"\x7fELF|MZ\x90\0": "a program",
}
_SIGNATURE_PATTERN = defer_pattern(
    b"|".join(b"(?P<type%d>%s)" % entry for entry in enumerate(_SIGNATURES)), re.DOTALL
)
_CONTROL_BYTES = bytes([*range(1, 9), *range(14, 26), *range(28, 32)])
_MAX_CONTROL_PROPORTION = 0.05
_NON_TEXT_CHARACTER = defer_pattern("[\0-\x08\x0e-\x19\ue000-\uf8ff\ufffd]")


def reject_binary_file(head: bytes, location: object, encoding: str | None) -> None:
    """Raise LookalikeError if `head`, the start of a file in `encoding`, is not text."""
    if match := _SIGNATURE_PATTERN.match(head):
        description = list(_SIGNATURES.values())[int(str(match.lastgroup).removeprefix("type"))]
    elif not encoding and _is_binary(head):
        description = "a binary file, not text"
    else:
        return
    raise LookalikeError(f"{location} is {description}. Give the texts as CSV, JSON or plain text.")


def _is_binary(head: bytes) -> bool:
    """Return whether `head` has more control characters than text has, also if it is UTF-16."""
    max_count = max(_MAX_CONTROL_PROPORTION * len(head), 2)
    if len(head) - len(head.translate(None, _CONTROL_BYTES)) <= max_count:
        return False
    text = head.decode("utf-16" if head.startswith(codecs.BOM_UTF16_BE) else "utf-16-le", "replace")
    return len(_NON_TEXT_CHARACTER.findall(text)) > max_count / 4
