"""Source code, licenses and logs, which no corpus provides.

Code and licenses are sampled from the running interpreter's installed packages, and logs are
generated. Each text becomes an author, as one document, as paragraphs or as lines.
"""

import re
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from input_checks.corpora import Sample
from lookalike.text.tokenized_corpus import TokenizedCorpus

_TEXT_COUNT = 1_200
_MIN_CHARACTER_COUNT, _MAX_CHARACTER_COUNT = 400, 20_000
_CODE_SUFFIXES = (".py", ".py", ".py", ".pyi", ".pyx", ".h", ".hpp", ".c", ".js", ".css", ".json")
_LICENSE_NAME = re.compile(r"(?i)(licen[cs]e|copying)[^.]*(\.txt|\.md|\.rst)?")
_SEPARATORS = ("\0", "\n\n", "\n")

_LOG_PREFIXES = (
    "{date} {time},{number} {level} {name}.{name}: ",
    "{date}T{time}Z [{level}] ",
    "{date} {time} {level} ",
    "{month} {day} {time} {name} {name}[{number}]: ",
    "[{time}] [{name}-{day}/{level}]: ",
    "[{number}.{number}] {name}: ",
    "{level}:{name}:",
    'time="{date} {time}" level={level} id={hex} msg=',
    "{date} {time} ",
)
_LOG_MESSAGES = (
    '{ip} - - [{day}/{month}/2021:{time} +0000] "GET {path} HTTP/1.1" 200 {number}',
    "POST {path} status=500 duration={number}ms",
    "Connection from {ip} port {number} closed",
    "Failed to open {path}: no such file or directory",
    "Starting {name} service on port {number}",
    "Request {hex} completed in {number} ms",
    "{name} {day} processed {number} records",
    "User {name}{day} logged in from {ip}",
    "Timeout while waiting for {name}, retrying ({day}/30)",
    "at org.{name}.{name}.run({name}.java:{number})",
    "installed {name} {day}.{day}.{number}",
    "epoch {day} step {number} loss=0.{number}",
    "Could not connect to {name}: connection refused",
    '{{"event": "{name}", "id": "{hex}", "size": {number}}}',
    "{name} {name} {name}",
)
_LOG_NAMES = "app api auth cache client core daemon db http job kernel main net pool queue server"
_LOG_NAMES += " session scheduler storage sync task worker started stopped error update config"


def build_machine_samples() -> list[Sample]:
    """Return samples of the kinds `code`, `legal` and `log`."""
    rng = np.random.default_rng(0)
    by_suffix, licenses = defaultdict(list), []
    for root in sorted({sysconfig.get_path(name) for name in ("stdlib", "purelib")}):
        for path in sorted(Path(root).rglob("*")):
            if path.is_file() and path.stat().st_size > _MIN_CHARACTER_COUNT:
                is_license = _LICENSE_NAME.fullmatch(path.name)
                (licenses if is_license else by_suffix[path.suffix]).append(path)
    suffixes = [suffix for suffix in _CODE_SUFFIXES if by_suffix[suffix]]
    sources = [rng.choice(by_suffix[suffix]) for suffix in rng.choice(suffixes, _TEXT_COUNT)]
    license_texts = sorted({_read_file(path) for path in licenses})
    # Long licenses are drawn more often, because most short ones are copies of MIT or BSD.
    sizes = np.minimum([len(text) for text in license_texts], 2 * _MAX_CHARACTER_COUNT)
    indices = rng.choice(len(sizes), _TEXT_COUNT, p=sizes / sizes.sum())
    texts = {
        "code": map(_read_file, sources),
        "legal": (license_texts[index] for index in indices),
        "log": (_generate_log(rng) for _ in range(_TEXT_COUNT)),
    }
    return [_build_sample(kind, each, rng) for kind, each in texts.items()]


def _read_file(path: Path) -> str:
    """Return the text of a file, with replacement characters where it is not UTF-8."""
    return path.read_text(encoding="utf-8", errors="replace")


def _generate_log(rng: np.random.Generator) -> str:
    """Return a log with one line prefix and a few kinds of message."""
    prefix = rng.choice([*_LOG_PREFIXES, ""])
    messages, names = rng.choice(_LOG_MESSAGES, rng.integers(1, 7)), _LOG_NAMES.split()
    lines = []
    for _ in range(rng.integers(8, 80)):
        small = rng.integers(1, 24, 6).tolist()
        fields = {
            "date": f"2021-{small[0] // 2 + 1:02}-{small[1]:02}",
            "time": f"{small[2]:02}:{2 * small[3]:02}:{2 * small[4]:02}",
            "month": "Mar",
            "day": small[5],
            "level": ("INFO", "DEBUG", "WARN", "ERROR")[small[0] % 4],
            "name": names[rng.integers(len(names))],
            "path": f"/{names[small[1]]}/{names[small[2]]}",
            "number": int(10 ** rng.uniform(0, 5)),
            "hex": f"{rng.integers(1 << 32):x}",
            "ip": f"192.0.2.{small[3] * 10}",
        }
        lines.append((prefix + messages[rng.integers(len(messages))]).format(**fields))
    return "\n".join(lines)


def _build_sample(kind: str, texts: Iterable[str], rng: np.random.Generator) -> Sample:
    """Return one author per text: an excerpt of log-uniform length, split at a random separator."""
    authors: list[Sequence[str]] = []
    for text in texts:
        size = int(np.exp(rng.uniform(*np.log([_MIN_CHARACTER_COUNT, _MAX_CHARACTER_COUNT]))))
        start = rng.integers(max(len(text) - size, 0) + 1)
        documents = text[start : start + size].split(_SEPARATORS[rng.integers(len(_SEPARATORS))])
        authors.append([document for document in documents if document.strip()])
    tokenized = TokenizedCorpus.from_documents(
        pl.Series([document for author in authors for document in author]),
        np.array([len(author) for author in authors]),
        pl.Series(["en"] * len(authors)),
    )
    return Sample.from_texts(kind, "en", kind, tokenized)
