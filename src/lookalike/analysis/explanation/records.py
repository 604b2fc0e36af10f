"""The types of an explanation. Their keys are public, and their values are JSON values."""

from typing import Literal, NotRequired, TypedDict


class Feature(TypedDict):
    """A feature and its contribution to a score."""

    name: str
    contribution: float
    from_prior: float  # the part of `contribution` that the prior supplies


class TargetExplanation(TypedDict):
    """One prediction, where `intercept + sum(features' contributions) + rest == score`."""

    answer: str | float  # the predicted class or number
    probability: NotRequired[float]  # of a predicted class
    low: NotRequired[float]  # the interval of a predicted number
    high: NotRequired[float]
    link: Literal["identity", "logit"]  # maps the probability or number to `score`
    score: float
    intercept: float
    features: list[Feature]
    rest: float


class Passage(TypedDict):
    """One document, split into spans whose concatenation is the document."""

    spans: list[str]
    pulls: dict[str, list[float]]  # each span's contribution, by target


class AuthorExplanation(TypedDict):
    """One author. Without predictions, `targets` is empty and `status` gives the reason."""

    author: str
    status: str
    language: str | None
    words: int
    lookalike_weight: NotRequired[float | None]
    domain_shift: NotRequired[float | None]
    person_probability: NotRequired[float | None]
    targets: dict[str, TargetExplanation]
    passages: NotRequired[list[Passage]]  # the start of the author's text
    is_truncated: NotRequired[bool]  # whether the text continues after `passages`
