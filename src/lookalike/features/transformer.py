"""Loading a transformer from the Hugging Face hub or a directory, and running it on texts.

This is the only module that imports PyTorch and `transformers`, which the extra `encoder` installs.
"""

import hashlib
import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from lookalike.core.errors import LookalikeError, ParameterError
from lookalike.core.events import log_info

# A longer text is split into windows. Changing these three values changes saved models' input.
WINDOW_TOKEN_COUNT = 126
MAX_TOKEN_COUNT = 4 * WINDOW_TOKEN_COUNT
POOLED_LAYERS = (2, 4)

# Only these files are downloaded, read and hashed: none of them can hold code.
_FILE_PATTERNS = (
    "config.json",
    "model*.safetensors",
    "model.safetensors.index.json",
    "tokenizer.json",
)


@dataclass(frozen=True)
class Transformer:
    """The first layers of a pretrained text encoder, with its tokenizer.

    Attributes:
        checksum: The SHA-256 digest of its configuration, weights and tokenizer.
        layers: The indices of the hidden states that are pooled; 0 is the embedding layer.
    """

    checksum: str
    layers: tuple[int, ...]
    model: Any
    tokenizer: Any
    # PyTorch uses every core, so concurrent calls would only add memory.
    _lock = threading.Lock()

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return the mean hidden states of each text's tokens, shape (text_count, dimension)."""
        import torch

        windows, text_indices = [], []
        for index, text in enumerate(texts):
            own_windows = self._split_windows(text)
            windows += own_windows
            text_indices += [index] * len(own_windows)
        rows = [torch.tensor(window, device=self.model.device) for window in windows]
        padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
        mask = padded >= 0
        token_ids = padded.where(mask, self.model.config.pad_token_id or 0)
        with self._lock, torch.inference_mode():
            output = self.model(token_ids, attention_mask=mask.long(), output_hidden_states=True)
            states = torch.cat([output.hidden_states[layer] for layer in self.layers], dim=2)
            window_sums = (states * mask[:, :, None]).sum(dim=1).cpu().numpy()
        starts = np.searchsorted(text_indices, np.arange(len(texts)))
        token_counts = np.add.reduceat(list(map(len, windows)), starts).astype(np.float32)
        return np.add.reduceat(window_sums, starts) / token_counts[:, None]

    def _split_windows(self, text: str) -> list[list[int]]:
        """Return the leading token ids in windows of equal length, each with its special tokens."""
        encoding = self.tokenizer.encode(text, add_special_tokens=False)
        encoding.truncate(MAX_TOKEN_COUNT)
        token_ids = encoding.ids
        # The special tokens of an empty text are those that enclose any other.
        special_ids = self.tokenizer.encode("").ids
        window_count = max(math.ceil(len(token_ids) / WINDOW_TOKEN_COUNT), 1)
        return [
            [*special_ids[:1], *window.tolist(), *special_ids[1:]] or [0]
            for window in np.array_split(np.array(token_ids, dtype=np.int64), window_count)
        ]


@lru_cache(maxsize=1)
def load_transformer(name: str) -> Transformer:
    """Return the encoder in a directory or of a hub name, on a GPU if there is one."""
    if not is_encoder_installed():
        raise LookalikeError(
            "An encoder needs the extra `encoder`. In the repository, run:"
            " pip install -e '.[encoder]'"
        )
    directory = Path(name) if Path(name).is_dir() else _download_files(name)
    checksum = _compute_checksum(directory, name)
    import tokenizers
    import torch
    import transformers

    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # It would list the unused layers.
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(directory, trust_remote_code=False)
        if config.is_encoder_decoder:
            raise ValueError(f"{config.model_type} is an encoder-decoder model")
        layers = tuple(sorted({min(layer, config.num_hidden_layers) for layer in POOLED_LAYERS}))
        config.num_hidden_layers = layers[-1]
        model = transformers.AutoModel.from_pretrained(
            directory,
            config=config,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
        )
        tokenizer = tokenizers.Tokenizer.from_file(str(directory / "tokenizer.json"))
    except Exception as error:  # `tokenizers` and `safetensors` raise plain exceptions.
        cause = f"The encoder {name} cannot be loaded: {str(error).partition(chr(10))[0]}"
        expected = "a text encoder such as BERT, whose architecture `transformers` includes"
        raise ParameterError(cause, parameter="encoder", value=name, expected=expected) from error
    finally:
        transformers.logging.set_verbosity(verbosity)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    return Transformer(checksum, layers, model.to(device).eval(), tokenizer)


def _download_files(name: str) -> Path:
    """Return the cached directory of a hub model. Announce and download it if it is missing."""
    import huggingface_hub as hub

    if isinstance(cached := _find_cached_directory(name), Path):
        return cached
    try:
        files = hub.model_info(name, files_metadata=True).siblings or []
        selected = [f for f in files if "/" not in f.rfilename and _is_model_file(f.rfilename)]
        _validate_file_names([file.rfilename for file in selected], name)
        size = sum(file.size or 0 for file in selected)
        log_info(f"Downloading {name} from huggingface.co: {size / 1e6:,.0f} MB. No text is sent.")
        return Path(hub.snapshot_download(name, allow_patterns=[f.rfilename for f in selected]))
    except LookalikeError:
        raise
    except Exception as error:  # The hub's errors and its HTTP client's share no other base class.
        cause = (
            f"The encoder {name} is not a directory, and could not be downloaded from"
            f" huggingface.co ({type(error).__name__})"
        )
        expected = "default, the name of a hub model, or a directory"
        raise ParameterError(cause, parameter="encoder", value=name, expected=expected) from error


def _find_cached_directory(name: str) -> Path | None:
    """Return the hub cache's complete copy of a model, without using the network."""
    import huggingface_hub as hub

    try:
        config_path = hub.try_to_load_from_cache(name, "config.json")
        if not isinstance(config_path, str):
            return None
        directory = Path(config_path).parent
        _validate_file_names([path.name for path in directory.iterdir()], name)
    except ValueError:  # an invalid name, or an interrupted download
        return None
    return directory


def _is_model_file(file_name: str) -> bool:
    """Return whether a file holds the configuration, weights or tokenizer."""
    return any(map(Path(file_name).match, _FILE_PATTERNS))


def _validate_file_names(file_names: Sequence[str], name: str) -> None:
    """Raise ParameterError unless the files include a configuration, safetensors and tokenizer."""
    for pattern in ("config.json", "model*.safetensors", "tokenizer.json"):
        if not any(Path(file_name).match(pattern) for file_name in file_names):
            raise ParameterError(
                f"The encoder {name} has no file {pattern}",
                parameter="encoder",
                value=name,
                expected="a model with config.json, tokenizer.json and weights as safetensors",
            )


def _compute_checksum(directory: Path, name: str) -> str:
    """Return the SHA-256 digest of the digests of a model's files, in order of name."""
    paths = sorted(path for path in directory.iterdir() if _is_model_file(path.name))
    _validate_file_names([path.name for path in paths], name)
    checksum = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            checksum.update(hashlib.file_digest(file, "sha256").digest())
    return checksum.hexdigest()


def is_encoder_installed() -> bool:
    """Return whether the packages of the extra `encoder` are installed, without importing them."""
    return all(map(find_spec, ("torch", "transformers")))
