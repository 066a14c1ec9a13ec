"""Sentence embeddings, from any sentence-transformers model. It runs on a GPU if PyTorch sees one."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from corpusmill.errors import RecipeError, require_extra

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MEMORY = 1200 << 20  # PyTorch and a model of that size
_WEIGHTS = ["*.json", "*.txt", "*.model", "model.safetensors"]
_CHARS_READ = 4096  # more than such a model's window holds


def embed(texts: Sequence[str], model: str) -> np.ndarray:
    """A row of unit length for each."""
    loaded = _loaded(folder(model))
    if not texts:
        return np.zeros((0, loaded.encode([""]).shape[1]), np.float32)
    heads = [text[:_CHARS_READ] for text in texts]
    return loaded.encode(heads, batch_size=32, normalize_embeddings=True, show_progress_bar=False).astype(np.float32)


@cache
def folder(model: str) -> Path:
    """Downloads a model that is not a local folder."""
    require_extra("sentence_transformers", "embeddings")
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(model, allow_patterns=_WEIGHTS))
    except Exception as error:
        raise RecipeError(f'cannot get the model "{model}" ({str(error).splitlines()[0]}). Check its name.') from error


def model_hash(model: str) -> dict[str, str]:
    """A hub's folder is named after its commit; a local one is hashed."""
    if not Path(model).is_dir():
        return {model: folder(model).name}
    digest = xxhash.xxh3_128()
    for file in sorted(path for path in Path(model).rglob("*") if path.is_file()):
        with file.open("rb") as opened:
            while block := opened.read(1 << 24):
                digest.update(block)
    return {model: digest.hexdigest()}


@cache
def _loaded(path: Path) -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(path))
