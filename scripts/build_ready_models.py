"""Rebuild the ready models from the corpora. Needs the extra `pretraining`."""

import argparse
import logging
import tarfile
import tempfile
from functools import partial
from pathlib import Path

from input_checks.build import build_input_checks
from pretraining.catalog import MODELS
from pretraining.feature_space import FeatureSpace, list_common_words
from pretraining.fitting import LanguageData
from pretraining.pipeline import build_ready_models, load_or_compute
from pretraining.sources import Source
from pretraining.term_classes import list_class_terms
from pretraining.word_embeddings import embed_words

from lookalike.models.pretrained.registry import MODEL_DIRECTORY


def find_corpus(corpora: Path, scratch_directory: Path, name: str, language: str) -> Path:
    """Return `NAME/LANGUAGE/` in `corpora`, or else in its `*.tar.xz`, extracted on first use."""
    if (corpora / name / language).is_dir():
        return corpora / name / language
    extracted = scratch_directory / "corpora"
    if not extracted.exists():
        for path in corpora.glob("*.tar.xz"):
            with tarfile.open(path) as archive:
                archive.extractall(extracted, filter="data")
    if not (extracted / name / language).is_dir():
        raise SystemExit(f"{corpora} has no {name}/{language}/, nor a .tar.xz that contains it.")
    return extracted / name / language


def load_language(
    corpora: Path,
    scratch_directory: Path,
    cache_directory: Path,
    language: str,
) -> LanguageData:
    """Return the corpora of all models of `language`, with their features."""

    def read_source(name: str) -> Source:
        return Source.from_directory(find_corpus(corpora, scratch_directory, name, language))

    def compute_features() -> FeatureSpace:
        words, embed = list_common_words(language), partial(embed_words, language)
        class_terms = list_class_terms(language, words)
        return FeatureSpace.from_sources(sources, words, embed, class_terms)

    names = {name for config in MODELS if config.language == language for name in config.corpora}
    sources = {
        name: load_or_compute(
            cache_directory, f"source-{language}-{name}", partial(read_source, name)
        )
        for name in sorted(names)
    }
    space = load_or_compute(cache_directory, f"features-{language}", compute_features)
    return LanguageData(sources, space)


def main() -> None:
    """Build the requested model files."""
    languages = list(dict.fromkeys(config.language for config in MODELS))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="directory of the corpora, compressed or not")
    parser.add_argument("--lang", choices=languages, help="write only this language's models")
    parser.add_argument("-o", "--output", type=Path, default=MODEL_DIRECTORY, help="directory")
    parser.add_argument(
        "--cache", type=Path, help="directory of each stage's results; delete one to recompute it"
    )
    parser.add_argument(
        "--input-checks",
        action="store_true",
        help="build the person detector and the backgrounds instead of the models",
    )
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    logging.getLogger("pretraining").setLevel(logging.INFO)
    logging.getLogger("input_checks").setLevel(logging.INFO)
    arguments.output.mkdir(parents=True, exist_ok=True)
    paths = {
        config.name: arguments.output / f"{config.name}.lookalike"
        for config in MODELS
        if arguments.lang in (None, config.language)
    }
    with tempfile.TemporaryDirectory() as directory:
        if arguments.input_checks:
            find_directory = partial(find_corpus, arguments.corpora, Path(directory))
            build_input_checks(find_directory, arguments.output)
            return
        cache_directory = arguments.cache or Path(directory)
        cache_directory.mkdir(parents=True, exist_ok=True)
        load = partial(load_language, arguments.corpora, Path(directory), cache_directory)
        data = {language: load(language) for language in languages}
        build_ready_models(MODELS, data, cache_directory, paths)


if __name__ == "__main__":
    main()
