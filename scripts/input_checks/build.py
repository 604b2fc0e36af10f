"""The entry point that rebuilds both packaged files, and logs the detector's cross-validation."""

import logging
from pathlib import Path

from input_checks.backgrounds import write_backgrounds
from input_checks.corpora import CorpusFinder, read_training_samples
from input_checks.detector import TrainingRows, cross_validate, fit_detector, fit_word_scores
from input_checks.machine_texts import build_machine_samples
from lookalike.models.auto.token_frequencies import BACKGROUND_PATH
from lookalike.models.persistence.archive import write_archive
from lookalike.models.pretrained.person_detector import DETECTOR_PATH

logger = logging.getLogger(__name__)


def build_input_checks(find_corpus: CorpusFinder, output_directory: Path) -> None:
    """Write the backgrounds and the person detector to `output_directory`."""
    samples = read_training_samples(find_corpus)
    write_backgrounds(samples, output_directory / BACKGROUND_PATH.name)
    rows = TrainingRows.from_samples([*samples, *build_machine_samples()])
    type_weights, scores = fit_word_scores(rows)
    detector = fit_detector(rows, type_weights, scores)
    write_archive(output_directory / DETECTOR_PATH.name, {"state": detector.get_state()})
    for rates in cross_validate(rows, scores).iter_rows():
        logger.info("%s, %s, %s: %.3f are non_personal; %.3f without word scores.", *rates)
