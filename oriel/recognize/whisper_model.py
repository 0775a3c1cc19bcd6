"""Getting a Whisper model that CTranslate2 can run. One in the Transformers format is converted, once."""

import hashlib
import json
import logging
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from oriel.base.errors import OrielError
from oriel.base.text import quoted

_FILES = ["*.json", "vocabulary.txt", "model.bin", "model.safetensors"]
log = logging.getLogger(__name__)


def model_folder(name: str) -> Path:
    """`name` is a folder, or a model on Hugging Face."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _downloaded(name)
    if not (_has_weights(folder) and (folder / "tokenizer.json").exists()):
        raise OrielError(
            f"speech_model={quoted(name, 200)} is not a Whisper model. It needs tokenizer.json, and model.bin or "
            "model.safetensors."
        )
    return folder if (folder / "model.bin").exists() else _converted(folder)


def _has_weights(folder: Path) -> bool:
    return (folder / "model.bin").exists() or (folder / "model.safetensors").exists()


def _downloaded(name: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, "tokenizer.json")
        if isinstance(cached, str) and _has_weights(Path(cached).parent):
            return Path(cached).parent
        log.warning("Downloading the speech model %s from Hugging Face, once.", name)
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # noqa: BLE001 - its HTTP libraries' errors share no base class.
        raise OrielError(
            f"The speech model {quoted(name, 200)} is no folder, and could not be downloaded ({type(error).__name__}). "
            "Try again, or set speech_model in oriel.toml to a folder that holds it."
        ) from None


def _converted(source: Path) -> Path:
    weights = (source / "model.safetensors").resolve()
    key = hashlib.sha256(f"{weights} {weights.stat().st_size} {weights.stat().st_mtime_ns}".encode()).hexdigest()[:16]
    target = platformdirs.user_cache_path("oriel-whisper", False, ensure_exists=True) / key
    if not target.exists():
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            (made := Path(scratch, key)).mkdir()
            try:
                _convert(source, made)
            except (KeyError, ValueError, FileNotFoundError) as error:
                raise OrielError(f"{source} is not a whole Whisper model ({error}). Check speech_model.") from None
            with suppress(OSError):  # Another process was quicker.
                made.rename(target)
    return target


def _convert(source: Path, target: Path) -> None:
    """CTranslate2's own converter does the same, but needs PyTorch."""
    from ctranslate2.specs import WhisperSpec
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    config, generation = (
        json.loads((source / f"{name}.json").read_bytes()) for name in ("config", "generation_config")
    )
    weights = {name: array.astype(np.float32) for name, array in load_file(source / "model.safetensors").items()}
    spec = WhisperSpec(
        *(config[f"{part}_{size}"] for part in ("encoder", "decoder") for size in ("layers", "attention_heads"))
    )
    _fill(spec, weights)
    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    words = [tokenizer.id_to_token(number) for number in range(tokenizer.get_vocab_size())]
    times = [f"<|{step * 0.02:.2f}|>" for step in range(config["vocab_size"] - len(words))]
    spec.register_vocabulary([*words, *times][: config["vocab_size"]])
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.config.alignment_heads = generation.get("alignment_heads", [])
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    for name in ("tokenizer.json", "preprocessor_config.json"):
        shutil.copyfile(source / name, target / name)


def _fill(spec: Any, weights: dict[str, Any]) -> None:
    def linear(layer: Any, *names: str) -> None:
        layer.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
        none = np.zeros(len(layer.weight) // len(names), np.float32)  # Keys have no bias.
        layer.bias = np.concatenate([weights.get(f"{name}.bias", none) for name in names])

    def norm(layer: Any, name: str) -> None:
        layer.gamma, layer.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def attention(layer: Any, name: str, *fused: str) -> None:
        for part, letters in zip(layer.linear, (*fused, ["out"]), strict=True):
            linear(part, *(f"{name}.{letter}_proj" for letter in letters))
        norm(layer.layer_norm, f"{name}_layer_norm")

    for part, prefix in ((spec.encoder, "model.encoder"), (spec.decoder, "model.decoder")):
        part.position_encodings.encodings = weights[f"{prefix}.embed_positions.weight"]
        norm(part.layer_norm, f"{prefix}.layer_norm")
        for number, layer in enumerate(part.layer):
            name = f"{prefix}.layers.{number}"
            attention(layer.self_attention, f"{name}.self_attn", "qkv")
            if part is spec.decoder:
                attention(layer.attention, f"{name}.encoder_attn", "q", "kv")
            linear(layer.ffn.linear_0, f"{name}.fc1")
            linear(layer.ffn.linear_1, f"{name}.fc2")
            norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
    linear(spec.encoder.conv1, "model.encoder.conv1")
    linear(spec.encoder.conv2, "model.encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["model.decoder.embed_tokens.weight"]
