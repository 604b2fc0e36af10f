"""The Big Five traits, and the names by which a user's target may refer to one."""

import re

import polars as pl

from lookalike.io.corpus import Target

TRAITS = ("openness", "conscientiousness", "extraversion", "agreeableness", "neuroticism")
# The name of the ready model of these traits, given its language.
TRAIT_MODEL_NAME = "{}-big5"
# A name's trait, and -1 if the name is that of the trait's opposite pole.
_TRAIT_NAMES = {
    "open|openness|opennesstoexperience|openmindedness": ("openness", 1),
    "conscientious|conscientiousness": ("conscientiousness", 1),
    "extr[ao]ver(?:sion|ted)": ("extraversion", 1),
    "introver(?:sion|ted)": ("extraversion", -1),
    "agreeable|agreeableness": ("agreeableness", 1),
    "neurotic|neuroticism|negativeemotionality": ("neuroticism", 1),
    "stable|(?:emotional)?stability": ("neuroticism", -1),
}
_PREFIX_PATTERN, _SUFFIX_PATTERN = "(?:big5|bigfive|bfi|tipi|personality|trait)?", "(?:score|z)?"
_ASCENDING_CLASSES = [("0", "1"), ("low", "high"), ("n", "y"), ("no", "yes"), ("false", "true")]


def standardize_traits(labels: pl.DataFrame) -> pl.DataFrame:
    """Return `labels` with each numeric column that has the name of a trait as standard scores."""
    names = [name for name, dtype in labels.schema.items() if dtype.is_numeric()]
    traits = pl.col([name for name in names if name.lower() in TRAITS])
    return labels.with_columns(((traits - traits.mean()) / traits.std()).fill_nan(0))


def match_trait(target: Target) -> tuple[str, int] | None:
    """Return the trait that `target` is named after, or None, and the direction of its labels.

    The direction is 1 if a higher number, or the second of two classes, means more of the trait,
    and -1 if it means less.
    """
    classes = tuple(name.lower() for name in target.classes)
    order = 1 if target.is_numeric or classes in _ASCENDING_CLASSES else 0
    order -= classes[::-1] in _ASCENDING_CLASSES
    name = re.sub(r"[\W_]", "", target.name.lower())
    for pattern, (trait, direction) in _TRAIT_NAMES.items():
        if order and re.fullmatch(f"{_PREFIX_PATTERN}(?:{pattern}){_SUFFIX_PATTERN}", name):
            return trait, direction * order
    return None
