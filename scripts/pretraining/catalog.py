"""The corpora, targets and settings of each ready model, as listed in `catalog.toml`."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

_CATALOG = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Regularization:
    """One target's hyperparameters, which were selected by leave-one-corpus-out validation.

    Attributes:
        l2_penalty, embedding_l2_penalty: Of the n-gram weights, and of the embedding regressions.
        embedding_weight: The multiplier of the mean of the embedding regressions' term weights.
        class_weight: The multiplier of the term weights from the regression on term classes.
        in_domain_l2_penalty: Of the in-domain weights; None for a target without them.
    """

    l2_penalty: float
    embedding_l2_penalty: float
    embedding_weight: float
    class_weight: float = 0.0
    in_domain_l2_penalty: float | None = None


@dataclass(frozen=True)
class ModelConfig:
    """One ready model.

    Attributes:
        corpora: Each has labels for at least one of `targets`.
        limits: Keys of `LIMITS`, for the model card.
    """

    name: str
    language: str
    corpora: list[str]
    targets: list[str]
    limits: list[str]

    def get_regularization(self, target_name: str) -> Regularization:
        """Return the most specific entry: for model and target, for the model, for the target."""
        entries = _CATALOG["regularization"]
        keys = f"{self.name}/{target_name}", self.name, target_name
        return Regularization(**next(entries[key] for key in keys if key in entries))


TERMS: str = _CATALOG["terms"]
LIMITS: dict[str, str] = _CATALOG["limits"]
# The model card entry of each corpus.
CORPORA: dict[str, dict[str, str]] = _CATALOG["corpora"]
MODELS = [ModelConfig(name, **entry) for name, entry in _CATALOG["models"].items()]
