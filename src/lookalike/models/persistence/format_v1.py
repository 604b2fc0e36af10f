"""Conversion of a format 1 model file to the current format.

Format 1 used the attribute and class names of its time as keys. They appear only in this module.
"""

import zipfile
from typing import Any

import numpy as np

from lookalike.models.base import State
from lookalike.models.persistence.archive import read_document

# Each table maps a current key to its format 1 key, for the keys that changed.
_ERROR_MODEL_KEYS = {
    "parameter_covariance": "doubts",
    "domain_shift_covariance": "drifts",
    "prediction_variance": "noise",
    "bin_word_counts": "words",
    "word_count_range": "tried_words",
}
_FOREST_KEYS = {
    "output_count": "outputs",
    "split_features": "features",
    "missing_goes_right": "missing_sides",
    "leaf_sizes": "sizes",
    "leaf_entry_counts": "entries",
    "leaf_columns": "columns",
    "leaf_sums": "sums",
}
_VOCABULARY_KEYS = {"unigrams": "words", "bigrams": "pairs"}
_VECTORIZER_KEYS = {"character_ngrams": "runs", "shape_ngrams": "outlines"} | _VOCABULARY_KEYS
_MIXER_KEYS = {"label_range": "span", "residual_bound": "reach", "label_consistency": "steadiness"}
_BIN_KEYS = {"bin_means": "values", "bin_edges": "edges", "label_range": "span"}
_INTERVAL_KEYS = {"half_width": "width", "label_min": "least", "label_max": "most"}
# Format 1 models were trained without the phrases of large lexicons.
_LEXICON_ENTRIES = {"matches_all_phrases": False}
# By format 1 class name, the current kind and the key table.
_SECOND_STAGES = {
    "Forest": ("forest", _FOREST_KEYS),
    "Linear": ("linear", {"scales": "spreads", "label_range": "span"}),
}


def migrate_manifest(manifest: State) -> State:
    """Return a format 1 manifest with the current keys. `format_version` stays 1."""
    errors = migrate_errors(manifest.get("errors", {}))
    return manifest | {"errors": errors, "allows_input_checks": False}


def read_migrated_document(archive: zipfile.ZipFile, name: str, method_name: str) -> Any:
    """Return the method's state, the document `name`, from a format 1 archive."""
    return _STATE_MIGRATIONS[method_name](read_document(archive, name))


def _rename_keys(state: State, /, **old_keys: str) -> State:
    """Return a copy of `state`, with the keys renamed that are given as `new_key="old_key"`."""
    new_keys = {old_key: new_key for new_key, old_key in old_keys.items()}
    return {new_keys.get(key, key): value for key, value in state.items()}


def migrate_errors(errors: State) -> State:
    """Return the current state of each target's `ErrorModel`."""
    migrated = {name: _rename_keys(state, **_ERROR_MODEL_KEYS) for name, state in errors.items()}
    for state in migrated.values():
        statistics = state["label_statistics"] = {}
        if "centre" in state:
            low, high = state.pop("span")
            statistics.update(mean=state.pop("centre"), std=state.pop("unit"), min=low, max=high)
    return migrated


def migrate_calibration(state: State) -> State:
    """Return the current state of a `Calibration`."""
    return {
        "encoding": _rename_keys(state["outcomes"], priors="shares", **_BIN_KEYS),
        "bias_terms": state["bends"],
        "slopes": state["slopes"],
        "tail_probabilities": state["tails"],
        "label_noise_rate": state.get("misfits", 0.0),
        "quadratic_slopes": state.get("surges", np.zeros_like(state["tails"])),
    }


def _migrate_auto(state: State) -> State:
    """Return the current state of an `Auto` method."""
    base = state["base"]
    linear_model = {
        "ngram_scorer": _rename_keys(base["terms"], idf="scales", **_VOCABULARY_KEYS),
        "style_means": base["habit_scale"]["means"],
        "style_standard_deviations": base["habit_scale"]["spreads"],
        "style_weights": base["habit_weights"],
        "intercepts": base["intercepts"],
        "calibrations": list(map(migrate_calibration, base["calibrations"])),
        "cross_domain_targets": base["travelling"],
        "embedding_scorer": None,
        "domain_model": None,
        "shift_responses": {},
        "prior_view_count": base["terms"]["scales"].shape[1] - 1,
        "half_in_domain_token_count": 0,
    }
    if "gate" not in state:
        return {"term_authors": {}, "linear_model": linear_model}
    gate, index = state["gate"], state["gate"]["gallery"]
    data, indices, indptr = index["prints"]
    vectorizer = _rename_keys(gate["fingerprinter"], column_weights="scales", **_VECTORIZER_KEYS)
    neighbor_model = {
        "vectorizer": vectorizer,
        "index": {"data": data, "indices": indices, "indptr": indptr, "baselines": index["levels"]},
        "match_coefficients": gate["odds"]["coefficients"],
        "reference_token_count": gate["odds"]["ample_tokens"],
        "label_mixers": [_rename_keys(mixer, **_MIXER_KEYS) for mixer in gate["lendings"]],
    }
    return {"term_authors": {}, "linear_model": linear_model, "neighbor_model": neighbor_model}


def _migrate_przybyla2015(state: State) -> State:
    """Return the current state of a `Przybyla2015` method."""
    state = _rename_keys(state, models="parts") | _LEXICON_ENTRIES
    return state | {"models": list(map(_migrate_two_stage_model, state["models"]))}


def _migrate_two_stage_model(state: State) -> State:
    """Return the current state of one language's model in a `Przybyla2015` method."""
    model = _rename_keys(state, feature_names="names", first_stage="first", selectors="choices")
    if model["first_stage"] is not None:
        kind, stage = model["first_stage"]
        stage = _rename_keys(stage, dense_features="measures", lemma_counts="counts")
        if kind == "forest":
            stage["forest"] = _rename_keys(stage["forest"], **_FOREST_KEYS)
        model["first_stage"] = {"kind": kind, **stage}
    model["second_stages"] = []
    for class_name, stage in model.pop("second"):
        kind, keys = _SECOND_STAGES[class_name]
        model["second_stages"].append({"kind": kind, **_rename_keys(stage, **keys)})
    model["selectors"] = [
        _rename_keys(selector, interval="margin", bin_edges="edges", bin_values="trust")
        | {"interval": _rename_keys(selector["margin"], **_INTERVAL_KEYS)}
        for selector in model["selectors"]
    ]
    return model


def _migrate_pimas2016(state: State) -> State:
    """Return the current state of a `Pimas2016` method."""
    return _rename_keys(state, feature_names="names", intervals="margins") | {
        **_LEXICON_ENTRIES,
        "forests": [_rename_keys(forest, **_FOREST_KEYS) for forest in state["forests"]],
        "intervals": [_rename_keys(interval, **_INTERVAL_KEYS) for interval in state["margins"]],
    }


_STATE_MIGRATIONS = {
    "auto": _migrate_auto,
    "przybyla2015": _migrate_przybyla2015,
    "pimas2016": _migrate_pimas2016,
}
