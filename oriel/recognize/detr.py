"""The forward pass of DETR with a ResNet-50 backbone (Carion et al., 2020), in NumPy.

Its usual runtime, PyTorch, would add gigabytes to an install in order to multiply these matrices.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oriel.picture.planes import Pixels

Floats = NDArray[Any]

PERSON = 1  # COCO's class number.
_BACKBONE = "model.backbone.conv_encoder.model"
_BLOCKS = (3, 4, 6, 3)
_LAYERS, _HEADS, _WIDTH = 6, 8, 256
_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255
_EPSILON = 1e-5


class Detr:
    """The DETR object detector, in NumPy."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._weights = weights

    def chances(self, rgb: Pixels) -> Floats:
        """For each of 100 candidate objects, the chance of each class. The last class is "nothing"."""
        features = self._backbone((rgb - _MEAN) / _SPREAD)
        places = _position_codes(*features.shape[:2])
        memory = self._linear("model.input_projection", features.reshape(len(places), -1))
        for number in range(_LAYERS):
            layer = f"model.encoder.layers.{number}"
            memory = self._attend(f"{layer}.self_attn", memory, places, memory, places)
            memory = self._feed_forward(layer, memory)
        queries = self._weights["model.query_position_embeddings.weight"]
        objects = np.zeros_like(queries)
        for number in range(_LAYERS):
            layer = f"model.decoder.layers.{number}"
            objects = self._attend(f"{layer}.self_attn", objects, queries, objects, queries)
            objects = self._attend(f"{layer}.encoder_attn", objects, queries, memory, places)
            objects = self._feed_forward(layer, objects)
        return _softmax(self._linear("class_labels_classifier", self._normalize("model.decoder.layernorm", objects)))

    def _backbone(self, image: Floats) -> Floats:
        image = _relu(self._convolve(f"{_BACKBONE}.conv1", f"{_BACKBONE}.bn1", image, stride=2))
        image = _windows(image, 3, stride=2).max(axis=(2, 3))
        for stage, blocks in enumerate(_BLOCKS, 1):
            for block in range(blocks):
                stride = 2 if stage > 1 and block == 0 else 1
                image = self._bottleneck(f"{_BACKBONE}.layer{stage}.{block}", image, stride, widens=block == 0)
        return image

    def _bottleneck(self, name: str, image: Floats, stride: int, widens: bool) -> Floats:
        inner = _relu(self._convolve(f"{name}.conv1", f"{name}.bn1", image))
        inner = _relu(self._convolve(f"{name}.conv2", f"{name}.bn2", inner, stride))
        inner = self._convolve(f"{name}.conv3", f"{name}.bn3", inner)
        inner += self._convolve(f"{name}.downsample.0", f"{name}.downsample.1", image, stride) if widens else image
        return _relu(inner)

    def _convolve(self, name: str, norm: str, image: Floats, stride: int = 1) -> Floats:
        """With the batch norm that follows it folded into the kernel."""
        gain = self._weights[f"{norm}.weight"] / np.sqrt(self._weights[f"{norm}.running_var"] + _EPSILON)
        kernel = self._weights[f"{name}.weight"].transpose(0, 2, 3, 1)
        windows = _windows(image, kernel.shape[1], stride)
        rows, columns = windows.shape[:2]
        result: Floats = windows.reshape(rows * columns, -1) @ (kernel.reshape(len(gain), -1) * gain[:, None]).T
        result += self._weights[f"{norm}.bias"] - self._weights[f"{norm}.running_mean"] * gain
        return result.reshape(rows, columns, -1)

    def _attend(self, name: str, asking: Floats, asking_places: Floats, known: Floats, known_places: Floats) -> Floats:
        inputs = {"q": asking + asking_places, "k": known + known_places, "v": known}
        queries, keys, values = (
            self._linear(f"{name}.{part}_proj", rows).reshape(len(rows), _HEADS, -1).swapaxes(0, 1)
            for part, rows in inputs.items()
        )
        attention = _softmax((queries * (_WIDTH // _HEADS) ** -0.5) @ keys.swapaxes(1, 2))
        attended = (attention @ values).swapaxes(0, 1).reshape(asking.shape)
        return self._normalize(f"{name}_layer_norm", asking + self._linear(f"{name}.out_proj", attended))

    def _feed_forward(self, layer: str, rows: Floats) -> Floats:
        change = self._linear(f"{layer}.fc2", _relu(self._linear(f"{layer}.fc1", rows)))
        return self._normalize(f"{layer}.final_layer_norm", rows + change)

    def _linear(self, name: str, rows: Floats) -> Floats:
        bias = self._weights[f"{name}.bias"]
        return np.asarray(rows @ self._weights[f"{name}.weight"].reshape(len(bias), -1).T + bias)

    def _normalize(self, name: str, rows: Floats) -> Floats:
        standard = (rows - rows.mean(-1, keepdims=True)) / np.sqrt(rows.var(-1, keepdims=True) + _EPSILON)
        return np.asarray(standard * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"])


def _windows(image: Floats, side: int, stride: int) -> Floats:
    """A view, indexed by row, column, row and column within the window, and channel."""
    margin = (side // 2, side // 2)
    padded = np.pad(image, (margin, margin, (0, 0))) if side > 1 else image
    windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side), axis=(0, 1))
    return np.moveaxis(windows[::stride, ::stride], 2, -1)


def _position_codes(rows: int, columns: int) -> Floats:
    half = _WIDTH // 2
    periods = 10_000 ** (np.arange(half) // 2 * 2 / half)

    def waves(count: int) -> Floats:
        angles = np.arange(1, count + 1)[:, None] / count * 2 * np.pi / periods
        return np.where(np.arange(half) % 2, np.cos(angles), np.sin(angles))

    return np.hstack([np.repeat(waves(rows), columns, axis=0), np.tile(waves(columns), (rows, 1))], dtype=np.float32)


def _relu(values: Floats) -> Floats:
    return np.maximum(values, 0, out=values)


def _softmax(values: Floats) -> Floats:
    powers = np.exp(values - values.max(-1, keepdims=True))
    return np.asarray(powers / powers.sum(-1, keepdims=True))
