"""Repeat the experiments of Przybyła and Teisseyre (2015) on the PAN 2015 training corpus.

Prints the tables of the method's documentation page, and draws its charts. Features are computed
once per language, and one fit per split serves every threshold.
"""

import argparse
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path
from xml.etree.ElementTree import fromstring

import numpy as np
import polars as pl

import lookalike
from lookalike.analysis.rendering.charts import draw_bar_chart, draw_histogram
from lookalike.analysis.rendering.plot import Axis, Plot
from lookalike.analysis.rendering.svg import COLORS, MUTED_COLOR, render_svg
from lookalike.core.parallel import get_thread_count
from lookalike.features.lexicons.selection import LexiconSelection
from lookalike.features.przybyla2015 import get_lexicon_names, select_lemmas
from lookalike.io.corpus import Target
from lookalike.models.base import TrainingData
from lookalike.models.config import TrainingConfig
from lookalike.models.cross_validation import assign_folds
from lookalike.models.forest import list_top_features
from lookalike.models.przybyla2015.features import AuthorFeatures, extract_dense_features
from lookalike.models.przybyla2015.first_stage import NearestNeighbor, group_by_labels
from lookalike.models.przybyla2015.linear import LinearPredictor
from lookalike.models.przybyla2015.training import StageTrainer, get_fixed_thresholds
from lookalike.models.training import prepare_training_run

LANGUAGES = ("en", "es", "it", "nl")
LARGE_LANGUAGES = ("en", "es")
SPLIT_COUNT, PERSON_FOLD_COUNT, PERSON_REPEAT_COUNT = 30, 4, 3
RANDOM_SCHEME, GROUPED_SCHEME = "random splits", "a person kept together"
CHARTED_TARGETS = ("gender", "age_group", "extroverted", "stable")
# Similarity thresholds: a proportion of the votes, or a negated distance.
THRESHOLD_GRIDS = {"forest": np.arange(0, 0.51, 0.02), "neighbour": -np.arange(0, 201, 10.0)}


@dataclass(frozen=True)
class Experiment:
    """One language's `labels` (author_count, target_count), with features and a mask per split."""

    trainer: StageTrainer
    targets: list[Target]
    labels: np.ndarray
    features: list[AuthorFeatures]
    test_masks: list[np.ndarray]

    def run_split(self, split: int) -> pl.DataFrame:
        """Return one row per test author and target, with every model's prediction."""
        is_test, trainer = self.test_masks[split], replace(self.trainer, seed=split)
        train, test = self.features[split][~is_test], self.features[split][is_test]
        matches = trainer.fit_first_stage(train, self.labels[~is_test]).find_matches(test)
        frames = []
        for index, target in enumerate(self.targets):
            labels, dense = self.labels[~is_test, index], train.dense
            models = {
                kind: replace(trainer, second_kind=kind).fit_second_stage(dense, labels, target)
                for kind in ("forest", "logistic")
            }
            # With balanced classes, the training majority is always the test minority.
            baseline_labels = self.labels[:, index] if target.classes else labels
            models["baseline"] = LinearPredictor.fit_constant(
                baseline_labels, len(target.classes), dense.shape[1]
            )
            columns = {
                "split": split,
                "author": np.flatnonzero(is_test),
                "target": target.name,
                "copied": matches.labels[:, index],
                "similarity": matches.similarity,
                "truth": self.labels[is_test, index],
            }
            for kind, model in models.items():
                values = model.predict(test.dense)
                columns[kind] = values.argmax(axis=1) * 1.0 if target.classes else values
            frames.append(pl.DataFrame(columns))
        return pl.concat(frames)


def generate_splits(data: TrainingData, language: str) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each split's scheme and test mask. The small languages use leave-one-out."""
    person_ids, authors = data.person_ids, np.arange(len(data.person_ids))
    if language in LARGE_LANGUAGES:
        rng = np.random.default_rng(0)
        for _ in range(SPLIT_COUNT):
            yield RANDOM_SCHEME, rng.permutation(authors) < len(authors) / 4
        for seed in range(PERSON_REPEAT_COUNT):
            folds = assign_folds(person_ids, data.compute_strata(), PERSON_FOLD_COUNT, seed)
            yield from ((GROUPED_SCHEME, folds == fold) for fold in range(PERSON_FOLD_COUNT))
    else:
        yield from ((RANDOM_SCHEME, authors == author) for author in authors)
        yield from ((GROUPED_SCHEME, person_ids == person) for person in np.unique(person_ids))


def select_stage(threshold: pl.Expr, fallback: str = "forest") -> pl.Expr:
    """Return the copied label where the similarity exceeds `threshold`, else column `fallback`."""
    return pl.when(pl.col("similarity") > threshold).then("copied").otherwise(fallback)


def compute_metrics(
    results: pl.DataFrame, prediction: pl.Expr, targets: list[Target]
) -> dict[str, float]:
    """Return each target's accuracy or RMSE over all splits, joint accuracy and mean RMSE."""
    errors = results.with_columns(error=prediction - pl.col("truth")).pivot(
        "target", index=["split", "author"], values="error"
    )
    correct = [pl.col(target.name) == 0 for target in targets if target.classes]
    rmse = [pl.col(target.name).pow(2).mean().sqrt() for target in targets if target.is_numeric]
    return errors.select(
        *(is_correct.mean() for is_correct in correct),
        *([pl.all_horizontal(correct).mean().alias("joint")] if len(correct) > 1 else []),
        *rmse,
        pl.mean_horizontal(rmse).alias("mean RMSE"),
    ).row(0, named=True)


def build_results_table(results: pl.DataFrame, targets: list[Target]) -> pl.DataFrame:
    """Return the metrics of each procedure under each split scheme."""
    procedures = {
        "both steps": select_stage(pl.col("threshold")),
        "step 1 alone": pl.col("copied"),
        "step 2 alone": pl.col("forest"),
        "both, logistic": select_stage(pl.col("threshold"), "logistic"),
        "logistic alone": pl.col("logistic"),
        "baseline": pl.col("baseline"),
    }
    return pl.DataFrame(
        {"splits": scheme, "procedure": name, **compute_metrics(rows, prediction, targets)}
        for (scheme,), rows in results.group_by("scheme", maintain_order=True)
        for name, prediction in procedures.items()
    )


def arrange_panels(panels: list[str], description: str) -> str:
    """Return one SVG image with the SVG images `panels` side by side."""
    elements, width = list(map(fromstring, panels)), 0.0
    for element in elements:
        element.set("x", str(width))
        width += float(element.attrib["width"])
    height = max(float(element.attrib["height"]) for element in elements)
    return render_svg(elements, width, height, description)


def draw_threshold_chart(results: pl.DataFrame, targets: list[Target], kind: str) -> str:
    """Return line charts of the metrics against the threshold of the first stage `kind`."""
    setting, thresholds = "p_min" if kind == "forest" else "d_max", THRESHOLD_GRIDS[kind]
    curves = {
        scheme: [compute_metrics(rows, select_stage(pl.lit(each)), targets) for each in thresholds]
        for (scheme,), rows in results.group_by("scheme", maintain_order=True)
    }
    baseline = compute_metrics(results.filter(scheme=RANDOM_SCHEME), pl.col("baseline"), targets)
    curves["baseline"] = [baseline] * len(thresholds)
    colors = {RANDOM_SCHEME: COLORS[0], GROUPED_SCHEME: COLORS[1], "baseline": MUTED_COLOR}
    titles = {"gender": "gender accuracy", "age_group": "age accuracy", "mean RMSE": "mean RMSE"}
    panels = []
    for name, title in titles.items():
        plot = Plot(Axis(setting), Axis(title), width=260, height=150, legend=colors)
        for scheme, curve in curves.items():
            plot.add_line(np.abs(thresholds), [point[name] for point in curve], colors[scheme])
        panels.append(plot.render(title))
    return arrange_panels(panels, f"Accuracy and error by {setting}")


def draw_distance_chart(features: AuthorFeatures, labels: np.ndarray) -> str:
    """Return histograms of the distance between authors with equal and with different labels."""
    distances = NearestNeighbor.fit(features, labels).compute_distances(features)
    group_ids = group_by_labels(labels)[1]
    first, second = np.triu_indices(len(features), 1)
    edges, proportions = np.arange(0, distances.max() + 20, 20), {}
    is_concordant = group_ids[first] == group_ids[second]
    for name, pairs in {"concordant": is_concordant, "discordant": ~is_concordant}.items():
        counts = np.histogram(distances[first, second][pairs], edges)[0]
        proportions[f"{name} ({pairs.sum():,} pairs)"] = counts / pairs.sum()
    y_axis = Axis("proportion of pairs", is_percent=True)
    return draw_histogram(edges, proportions, Axis("Euclidean distance"), y_axis)


def draw_importance_chart(
    data: TrainingData, trainer: StageTrainer, dense: np.ndarray, feature_names: list[str]
) -> str:
    """Return a bar chart of the top features for each of `CHARTED_TARGETS`."""
    panels = []
    for target in (target for target in data.targets if target.name in CHARTED_TARGETS):
        forest = trainer.fit_second_stage(dense, data.labels[target.name], target)
        top_features = dict(list_top_features(feature_names, forest.importances))
        impurity = "Gini index" if target.classes else "squared error"
        axis = Axis(f"{target.name}: mean decrease of {impurity}")
        panels.append(draw_bar_chart(top_features, axis))
    return arrange_panels(panels, "Importance of the features")


def run_experiments(
    corpus_path: Path, language: str, chart_directory: Path, allow_missing_lexicons: bool
) -> None:
    """Print one language's results table, and write its charts to `chart_directory`."""
    lexicons = LexiconSelection.from_store(get_lexicon_names(language), allow_missing_lexicons)
    corpus = lookalike.read_corpus(corpus_path)
    data = prepare_training_run(corpus, TrainingConfig("przybyla2015")).data
    texts, targets = data.texts, sorted(data.targets, key=lambda target: target.is_numeric)
    labels = np.column_stack([data.labels[target.name] for target in targets])
    data = replace(data, person_ids=group_by_labels(labels)[1])
    kind = "forest" if language == "en" else "neighbour"
    trainer = StageTrainer(kind, "forest", data.settings["trees"], 0, data.labels)
    dense = extract_dense_features(texts, language, lexicons)

    def extract_features(train_indices: np.ndarray) -> AuthorFeatures:
        lemmas = select_lemmas(texts.take(train_indices), data.person_ids[train_indices], language)
        return AuthorFeatures.from_corpus(texts, dense, lemmas, language)

    schemes, test_masks = zip(*generate_splits(data, language), strict=True)
    split_features = [extract_features(np.flatnonzero(~is_test)) for is_test in test_masks]
    experiment = Experiment(trainer, targets, labels, split_features, list(test_masks))
    with ProcessPoolExecutor(get_thread_count(), get_context("spawn")) as pool:
        frames = pool.map(experiment.run_split, range(len(test_masks)))
        results = pl.concat(
            frame.with_columns(scheme=pl.lit(scheme))
            for frame, scheme in zip(frames, schemes, strict=True)
        )
    thresholds = get_fixed_thresholds(kind, language, data.settings, targets)
    names = [target.name for target in targets]
    results = results.with_columns(threshold=pl.col("target").replace_strict(names, thresholds))

    print(f"\n{language}: {len(dense.names)} features; missing lexicons: {lexicons.missing}")
    print(build_results_table(results, targets))
    if language in LARGE_LANGUAGES:
        features = extract_features(np.arange(len(texts)))
        charts = {
            "thresholds": draw_threshold_chart(results, targets, kind),
            "distances": draw_distance_chart(features, labels),
        }
        if language == "en":
            charts["importance"] = draw_importance_chart(data, trainer, dense.values, dense.names)
        for name, chart in charts.items():
            path = chart_directory / f"przybyla2015-{name}-{language}.svg"
            path.write_text(chart, encoding="utf-8")


def main() -> None:
    """Parse the arguments, and run the experiments for each requested language."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the directory that contains en, es, it and nl")
    parser.add_argument("--language", action="append", choices=LANGUAGES, help="default: all")
    parser.add_argument("--charts", type=Path, default=Path(__file__).parents[1] / "docs/images")
    parser.add_argument("--allow-missing-lexicons", action="store_true")
    options = parser.parse_args()
    options.charts.mkdir(parents=True, exist_ok=True)
    pl.Config(
        tbl_formatting="MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        float_precision=3,
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=-1,
    )
    try:
        for language in options.language or LANGUAGES:
            directory = options.corpus / language
            run_experiments(directory, language, options.charts, options.allow_missing_lexicons)
    except lookalike.LookalikeError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
