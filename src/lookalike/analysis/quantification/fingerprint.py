"""Detection of an input that consists of a model's training authors.

The fingerprint is a count sketch (Charikar, Chen and Farach-Colton 2002) reduced to signs. Several
authors share each bit, so it agrees with about 69% of the training authors and with 50% of all
others: it tells a large set from another, but cannot show that one author was in training.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from lookalike.analysis.quantification.word_profile import BUCKET_COUNT

_AUTHORS_PER_BIT, _MAX_BIT_COUNT = 4, 8192
_MIN_Z_SCORE = 4.0
# The share of training authors in an input from which its estimates are affected.
_MIN_OVERLAP = 0.25


def _mix_bits(values: np.ndarray) -> np.ndarray:
    """Return the SplitMix64 hash of each uint64 in `values`."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)]:
        values = (values ^ values >> np.uint64(shift)) * np.uint64(multiplier)
    return values ^ values >> np.uint64(31)


def hash_authors(hashed_counts: sparse.csr_array) -> np.ndarray:
    """Return a uint64 hash of each row. It depends on neither the id nor the order of texts."""
    multipliers = _mix_bits(np.arange(BUCKET_COUNT, dtype=np.uint64)) >> np.uint64(32)
    return _mix_bits((hashed_counts @ multipliers.astype(np.int64)).astype(np.uint64))


class HashSketch:
    """The signed sums of author hashes in `bit_count` buckets, and their checksum."""

    def __init__(self, bit_count: int) -> None:
        self.sums = np.zeros(bit_count)
        self.checksum = self.author_count = 0

    def add_hashes(self, hashes: np.ndarray) -> None:
        """Add authors, given the result of `hash_authors`."""
        buckets = (hashes >> np.uint64(1)) % np.uint64(len(self.sums))
        signs = 2.0 * (hashes & np.uint64(1)) - 1
        self.sums += np.bincount(buckets.astype(np.int64), signs, len(self.sums))
        self.checksum = (self.checksum + int(hashes.sum())) % 2**32
        self.author_count += len(hashes)


@dataclass(frozen=True)
class Fingerprint:
    """The signs of the training authors' `HashSketch`, and its checksum for a small corpus."""

    bits: np.ndarray
    checksum: int
    author_count: int

    @classmethod
    def from_hashes(cls, hashes: np.ndarray) -> Self:
        """Return the fingerprint of the authors with these results of `hash_authors`."""
        byte_count = max(min(len(hashes) // _AUTHORS_PER_BIT, _MAX_BIT_COUNT) // 8, 1)
        sketch = HashSketch(8 * byte_count)
        sketch.add_hashes(hashes)
        # Ties alternate, so that a bit does not reveal whether its bucket is empty.
        tie_breakers = np.resize([0.5, -0.5], len(sketch.sums))
        return cls(sketch.sums + tie_breakers > 0, sketch.checksum, len(hashes))

    def get_state(self) -> dict[str, Any]:
        """Return the constructor's arguments as JSON values."""
        bits = np.packbits(self.bits).tobytes().hex()
        return {"bits": bits, "checksum": self.checksum, "author_count": self.author_count}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Return the fingerprint that `get_state` describes."""
        bits = np.unpackbits(np.frombuffer(bytes.fromhex(state["bits"]), np.uint8))
        return cls(bits > 0, state["checksum"], state["author_count"])

    def is_match(self, sketch: HashSketch) -> bool:
        """Return whether a large share of the authors in `sketch` are training authors."""
        if (sketch.checksum, sketch.author_count) == (self.checksum, self.author_count):
            return True
        agreement = float(sketch.sums @ (2.0 * self.bits - 1))
        # The expected agreement of one training author with the sign of their bucket.
        gain = np.sqrt(2 / np.pi * len(self.bits) / self.author_count)
        is_significant = agreement > _MIN_Z_SCORE * np.linalg.norm(sketch.sums)
        return bool(is_significant and agreement > _MIN_OVERLAP * gain * sketch.author_count)
