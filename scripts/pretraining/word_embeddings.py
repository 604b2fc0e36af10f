"""Static word embeddings from public models, which the first use of each downloads."""

from functools import cache
from typing import Any

import numpy as np

_MULTILINGUAL_MODEL, _ENGLISH_MODEL = (
    "minishlab/potion-multilingual-128M",
    "minishlab/potion-base-32M",
)
# Only its input embeddings are used. They reflect inflection, which the other two discard.
_TRANSFORMER_MODEL = "FacebookAI/xlm-roberta-base"
_TRANSFORMER_TENSOR = "roberta.embeddings.word_embeddings.weight"


def embed_words(language: str, words: list[str]) -> dict[str, np.ndarray]:
    """Return (words, dimensions) unit vectors by model. A model has one space for all languages."""
    names = [_MULTILINGUAL_MODEL, *[_ENGLISH_MODEL] * (language == "en")]
    vectors = {name: _load_static_model(name).encode(words) for name in names}
    means = _load_input_embeddings().encode(words).astype(np.float32)
    means -= means.mean(axis=0)
    return vectors | {_TRANSFORMER_MODEL: means / np.linalg.norm(means, axis=1, keepdims=True)}


@cache
def _load_static_model(name: str) -> Any:
    """Return the Model2Vec model `name`."""
    from model2vec import StaticModel

    return StaticModel.from_pretrained(name)


@cache
def _load_input_embeddings() -> Any:
    """Return the model that averages the transformer's input embeddings of a word's tokens."""
    from huggingface_hub import hf_hub_download
    from model2vec import StaticModel
    from safetensors import safe_open
    from tokenizers import Tokenizer

    with safe_open(hf_hub_download(_TRANSFORMER_MODEL, "model.safetensors"), "numpy") as file:
        vectors = file.get_tensor(_TRANSFORMER_TENSOR)
    tokenizer = Tokenizer.from_file(hf_hub_download(_TRANSFORMER_MODEL, "tokenizer.json"))
    return StaticModel(vectors, tokenizer, normalize=False)
