"""The people of an analysis, and each target's outcomes and covariate design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lookalike.analysis.differential.correlation import MIN_RESIDUAL_PROPORTION
from lookalike.core.arrays import build_membership_matrix
from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import format_parameter, log_warning
from lookalike.core.formatting import format_count, format_truncated_list
from lookalike.features.ngrams import merge_authors_by_person
from lookalike.io.corpus import Corpus, Target, infer_targets
from lookalike.models.screening import MAX_CLASS_COUNT
from lookalike.models.training import encode_labels, encode_person_column
from lookalike.people.finding import find_people
from lookalike.text.tokenized_corpus import TokenizedCorpus

# An analysis needs this many people, and one more per covariate column.
MIN_SAMPLE_SIZE = 10


@dataclass(frozen=True)
class Sample:
    """The people with a text and a label. A person's ids are pooled into one author of `texts`.

    Attributes:
        variables: The targets and covariates, by name.
        values: Each variable's (people, columns) means over a person's ids, NaN if unknown. A
            nominal variable has an indicator column per class, and any other has one column.
        id_count: The number of author ids before pooling.
    """

    texts: TokenizedCorpus
    variables: Mapping[str, Target]
    values: Mapping[str, np.ndarray]
    id_count: int


@dataclass(frozen=True)
class Design:
    """One target's regression problem, on the people whose target and covariates are known.

    Attributes:
        people: Their indices in the sample.
        class_names: The class of each column of `outcomes`; None for a numeric or ordinal target.
        outcomes: (people, columns). A binary target has only its second class.
        basis: (people, columns) orthonormal basis of the intercept and the covariates.
    """

    target: Target
    people: np.ndarray
    class_names: Sequence[str | None]
    outcomes: np.ndarray
    basis: np.ndarray


def build_sample(corpus: Corpus) -> Sample:
    """Return the labeled authors who have words, sorted by id and pooled by person."""
    for column in corpus.labels.drop("author"):
        if not column.count():
            raise LookalikeError(f"No author has a value for {column.name}. Check the labels.")
    is_labeled = np.any([c.is_not_null().to_numpy() for c in corpus.labels.drop("author")], axis=0)
    order = corpus.authors["author"].arg_sort().to_numpy().astype(np.int64)
    indices = order[is_labeled[order]]
    texts = TokenizedCorpus.from_corpus(corpus.take(indices))
    if (is_empty := texts.word_counts == 0).all():
        raise LookalikeError("No author has both a text and a label. Check the text column.")
    if is_empty.any():
        ids = format_truncated_list(corpus.authors["author"].gather(indices[is_empty]))
        log_warning(
            f"Left out, for lack of words: {format_count(is_empty.sum(), 'author')} ({ids})."
        )
        texts, indices = texts.take(np.flatnonzero(~is_empty)), indices[~is_empty]
    # The labels that were not requested help to tell people apart.
    table = corpus.all_labels[indices]
    variables = {target.name: target for target in infer_targets(table)}
    labels = {name: encode_labels(target, table[name]) for name, target in variables.items()}
    person_ids = find_people(texts, labels, encode_person_column(corpus.authors[indices]))
    values = {
        name: _average_by_person(variables[name], labels[name], person_ids)
        for name in labels
        if name in corpus.labels
    }
    return Sample(merge_authors_by_person(texts, person_ids), variables, values, len(indices))


def is_nominal(variable: Target) -> bool:
    """Return whether `variable` has unordered classes."""
    return not (variable.is_numeric or variable.is_ordinal)


def _average_by_person(variable: Target, labels: np.ndarray, person_ids: np.ndarray) -> np.ndarray:
    """Return an entry of `Sample.values`, from one encoded label per author."""
    if len(variable.classes) > MAX_CLASS_COUNT:
        raise LookalikeError(
            f"{variable.name} has {len(variable.classes):,} classes, and the limit is"
            f" {MAX_CLASS_COUNT}. If it is a name or an id, choose another column."
        )
    columns = np.nan_to_num(labels)[:, None]
    if is_nominal(variable):
        columns = columns == np.arange(len(variable.classes))
    membership = build_membership_matrix(person_ids, 1.0 - np.isnan(labels))
    counts = membership.sum(axis=1)
    return membership @ columns / np.where(counts > 0, counts, np.nan)[:, None]


def build_design(sample: Sample, target_name: str, covariates: Sequence[str]) -> Design:
    """Return the design of one target, or raise LookalikeError if it cannot be analyzed."""
    names = [target_name, *covariates]
    if unknown := [name for name in names if name not in sample.values]:
        raise LookalikeError(f"No author has both a text and a value for {unknown[0]}.")
    people = np.flatnonzero(np.all([~np.isnan(sample.values[n][:, 0]) for n in names], axis=0))
    blocks = {name: sample.values[name][people] for name in covariates}
    for name, block in blocks.items():
        if is_nominal(sample.variables[name]):
            blocks[name] = block[:, block.any(axis=0)][:, 1:]
    required_count = MIN_SAMPLE_SIZE + sum(block.shape[1] for block in blocks.values())
    if len(people) < required_count:
        raise LookalikeError(
            f"Too few authors to analyze {target_name}: {len(people)} people have a text and a"
            f" value for {', '.join(names)}, and the analysis needs at least {required_count}."
            f" Add authors{', or remove a covariate' if covariates else ''}."
        )
    basis = _build_covariate_basis(blocks, len(people), target_name)
    target, outcomes = sample.variables[target_name], sample.values[target_name][people]
    columns = np.flatnonzero(np.ptp(outcomes, axis=0) > 0)
    if not len(columns):
        raise LookalikeError(
            f"The target {target_name} has the same value for all {len(people):,} people. Choose"
            f" another with {format_parameter('target')}."
        )
    columns = columns[1:] if len(columns) == 2 else columns
    centered = outcomes[:, columns] - outcomes[:, columns].mean(axis=0)
    residual_squares = ((centered - basis @ (basis.T @ centered)) ** 2).sum(axis=0)
    is_determined = residual_squares < MIN_RESIDUAL_PROPORTION * (centered**2).sum(axis=0)
    if is_determined.all():
        raise ParameterError(
            f"The target {target_name} is collinear with the covariates ({', '.join(covariates)}),"
            f" so nothing remains to explain. Remove the {format_parameter('covariates')} that"
            " determines it.",
            parameter="covariates",
        )
    if is_determined.any():
        skipped = format_truncated_list(target.classes[index] for index in columns[is_determined])
        log_warning(f"Not analyzed, as the covariates determine them: {target_name} {skipped}.")
    columns = columns[~is_determined]
    class_names = [target.classes[index] if is_nominal(target) else None for index in columns]
    return Design(target, people, class_names, outcomes[:, columns], basis)


def _build_covariate_basis(
    blocks: Mapping[str, np.ndarray], person_count: int, target_name: str
) -> np.ndarray:
    """Return `Design.basis`, or raise ParameterError for a constant or collinear block."""
    basis = np.full((person_count, 1), person_count**-0.5)
    for index, (name, block) in enumerate(blocks.items()):
        if not np.ptp(block, axis=0).any():
            problem = "is constant"
        else:
            centered = block - block.mean(axis=0)
            centered /= np.maximum(np.linalg.norm(centered, axis=0), 1e-300)
            basis, triangle = np.linalg.qr(np.hstack([basis, centered]))
            if (np.diag(triangle) ** 2 > MIN_RESIDUAL_PROPORTION).all():
                continue
            problem = f"is collinear with {', '.join(list(blocks)[:index]) or 'the intercept'}"
        raise ParameterError(
            f"The covariate {name} {problem} among the {person_count:,} people with a value for"
            f" {target_name}. Remove {format_parameter('covariates', name)}.",
            parameter="covariates",
            value=name,
        )
    # The factorization leaves rounding errors in the intercept, which would make it seem to vary.
    basis[:, 0] = person_count**-0.5
    return basis
