"""The sentences of an evaluation's methods paragraph."""

from typing import TYPE_CHECKING

import numpy as np

from lookalike.analysis.methods.models import describe_method, describe_score, describe_training

if TYPE_CHECKING:
    from lookalike.analysis.evaluation.result import EvaluationResult


def describe_evaluation(result: "EvaluationResult") -> list[str]:
    """Return the sentences on the method, the validation and the first scheme's metrics."""
    scores, metadata, scheme = result.scores, result.metadata, result.schemes[0]
    median = int(np.median(result.sample.batches[scheme].word_counts))
    people = f"{scores['people']:,} people, " * (scores["people"] < scores["authors"])
    size = f"{scores['authors']:,} labelled authors ({people}median {median:,} words per author)"
    if data := result.training_data:
        lexicons = result.method_descriptions[0].get("lexicons", ())
        sources = data.prior.sources if data.prior else ()
        encoder = data.encoder.get_state() if data.encoder else {}
        sentences = [
            *describe_method(metadata["method"], metadata["settings"], sources, lexicons, encoder),
            f"We evaluated it on {size} by {metadata['folds']}-fold cross-validation (seed"
            f" {metadata['seed']}), with all ids of a person in one fold and all tuning inside the"
            " training folds.",
        ]
        if (repeat_count := metadata["repeats"]) > 1:
            sentences.append(
                f"We repeated it {repeat_count} times, and averaged each author's predictions."
            )
    else:
        sentences = [sentence for model in result.models for sentence in describe_training(model)]
        sentences.append(f"We scored the predictions for a test set of {size}.")
        sentences += filter(None, [result.describe_matched_authors()])
    if missing_count := scores[scheme]["missing"]:
        sentences.append(
            f"Authors without a prediction ({missing_count:,}) counted as incorrect for a class,"
            " and were given the true mean for a number."
        )
    return [*sentences, *describe_score(scores[scheme])]
