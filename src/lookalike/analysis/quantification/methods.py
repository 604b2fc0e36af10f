"""The sentences of the methods paragraph that describe an audience estimate."""

from collections.abc import Iterator, Sequence

from lookalike.analysis.methods.references import cite
from lookalike.analysis.quantification.options import LABEL_SHIFT, TOPIC_SHIFT, AudienceOptions
from lookalike.analysis.quantification.records import LABELED_SAMPLE, UNCORRECTED, Group
from lookalike.core.formatting import format_count, format_list


def describe_estimation(groups: Sequence[Group], options: AudienceOptions) -> Iterator[str]:
    """Yield the sentences on the groups, and on each estimator that was used."""
    authors = format_count(sum(group["authors"] for group in groups), "author")
    if columns := [*options.by, *filter(None, [options.period])]:
        yield (
            f"We estimated the composition of {format_count(len(groups), 'group')} by"
            f" {format_list(columns)}, with {authors}, counted in each group that they wrote in."
        )
    else:
        yield f"We estimated the composition of a group of {authors}."
    if options.weight_column:
        yield f"Authors were weighted by {options.weight_column}."
    descriptions = {
        LABELED_SAMPLE: f"prediction-powered inference (PPI++) {cite('angelopoulos2023')} with a"
        f" labeled random sample, and score intervals {cite('wilson1927')} for shares",
        TOPIC_SHIFT: "a random-effects model of the mean prediction, with effects for a group's"
        " labels and for its topics",
        LABEL_SHIFT: "an adjustment that assumes label shift, by maximum likelihood for shares"
        f" {cite('saerens2002')} and by inverse regression for means",
        UNCORRECTED: "the unadjusted predictions, because the authors were in the training set",
    }
    for method, description in descriptions.items():
        used = [[name for name, each in g["methods"].items() if each == method] for g in groups]
        if names := list(dict.fromkeys(name for names in used for name in names)):
            scope = "" if all(used) else f" in {format_count(sum(map(bool, used)), 'group')}"
            yield f"For {format_list(names)}{scope}, estimates came from {description}."
    if len(groups) > 1:
        yield f"The intervals of a difference combine the two groups' intervals {cite('zou2008')}."
    yield "All estimates have 95% intervals."
