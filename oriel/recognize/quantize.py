"""Making the default reading network twice as fast, by doing its large matrix products in 8-bit integers.

ONNX Runtime's own quantizer turns its 1x1 convolutions into an operator that has no fast kernel, or needs sample
input. So they are rewritten here as matrix products, which are scaled as they run.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, message_factory

# The fields of onnx.proto that are touched; protobuf keeps the others. The onnx package takes 0.5 s to import.
_MESSAGES = {
    "Model": [(7, "graph", "Graph"), (8, "opset_import", "Opset*")],
    "Opset": [(1, "domain", "string"), (2, "version", "int64")],
    "Graph": [(1, "node", "Node*"), (5, "initializer", "Tensor*"), (13, "value_info", "bytes*")],
    "Node": [
        (1, "input", "string*"),
        (2, "output", "string*"),
        (4, "op_type", "string"),
        (5, "attribute", "Attribute*"),
        (7, "domain", "string"),
    ],
    "Attribute": [(1, "name", "string"), (8, "ints", "int64*"), (20, "type", "int32")],
    "Tensor": [(1, "dims", "int64*"), (2, "data_type", "int32"), (8, "name", "string"), (9, "raw_data", "bytes")],
}
_DATA_TYPES, _INTS = {"float32": 1, "int8": 3}, 7
_DOMAIN = "com.microsoft"
_PERCEPTRON = ["Conv", "Add", "Div", "Erf", "Add", "Mul", "Mul", "Conv", "Add"]  # With GELU spelled out.
_CLASSIFIER = ["MatMul", "Add", "Softmax"]
_LARGEST_WEIGHT = 63  # With more, sums overflow on x86 processors that lack VNNI.


def quantized(path: Path) -> bytes:
    model = message("Model").FromString(path.read_bytes())
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}

    def product(source: str, multiply: Any, add: Any, result: str) -> Any:
        matrix, bias = _array(weights.pop(multiply.input[1])), _array(weights[add.input[1]]).ravel()
        if multiply.op_type == "Conv":
            matrix = matrix[:, :, 0, 0].T
        scale = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / _LARGEST_WEIGHT
        names = [f"{result}.{part}" for part in ("weight", "scale", "bias")]
        for name, array in zip(names, (np.rint(matrix / scale).astype(np.int8), scale, bias), strict=True):
            weights[name] = _tensor(name, array)
        return _node("DynamicQuantizeMatMul", [source, *names[:2], "", names[2]], result, domain=_DOMAIN)

    old, new = _without_copies(graph.node), []
    while old:
        kinds = [node.op_type for node in old[: len(_PERCEPTRON)]]
        if kinds == _PERCEPTRON:
            (widen, widen_bias, *_, narrow, narrow_bias), old = old[: len(kinds)], old[len(kinds) :]
            name = narrow_bias.output[0]
            new += [
                _transpose(widen.input[0], f"{name}.1", [0, 2, 3, 1]),
                product(f"{name}.1", widen, widen_bias, f"{name}.2"),
                _node("Gelu", [f"{name}.2"], f"{name}.3", domain=_DOMAIN),
                product(f"{name}.3", narrow, narrow_bias, f"{name}.4"),
                _transpose(f"{name}.4", name, [0, 3, 1, 2]),
            ]
        elif kinds[: len(_CLASSIFIER)] == _CLASSIFIER:
            multiply, add, *old = old
            new.append(product(multiply.input[0], multiply, add, add.output[0]))
        else:
            new.append(old.pop(0))
    del graph.node[:], graph.initializer[:], graph.value_info[:]
    graph.node.extend(new)
    graph.initializer.extend(weights.values())
    model.opset_import.add(domain=_DOMAIN, version=1)
    return bytes(model.SerializeToString())


def message(name: str) -> Any:
    return _classes()[name]


@cache
def _classes() -> Any:
    file, field = descriptor_pb2.FileDescriptorProto(name="onnx.proto"), descriptor_pb2.FieldDescriptorProto
    for owner, fields in _MESSAGES.items():
        described = file.message_type.add(name=owner)
        for number, name, kind in fields:
            label, kind = field.LABEL_REPEATED if kind.endswith("*") else field.LABEL_OPTIONAL, kind.rstrip("*")
            typed = {"type_name": kind} if kind in _MESSAGES else {"type": f"TYPE_{kind.upper()}"}
            described.field.add(name=name, number=number, label=label, **typed)
    return message_factory.GetMessages([file])


def _array(tensor: Any) -> Any:
    return np.frombuffer(tensor.raw_data, np.float32).reshape(tensor.dims)


def _tensor(name: str, array: Any) -> Any:
    kind = _DATA_TYPES[array.dtype.name]
    return message("Tensor")(name=name, dims=array.shape, data_type=kind, raw_data=array.tobytes())


def _node(kind: str, inputs: list[str], output: str, **rest: Any) -> Any:
    return message("Node")(op_type=kind, input=inputs, output=[output], **rest)


def _transpose(source: str, result: str, order: list[int]) -> Any:
    return _node("Transpose", [source], result, attribute=[{"name": "perm", "ints": order, "type": _INTS}])


def _without_copies(nodes: Any) -> list[Any]:
    """The last node gives the network's output its name."""
    sources: dict[str, str] = {}
    kept = []
    for number, node in enumerate(nodes, 1):
        node.input[:] = [sources.get(name, name) for name in node.input]
        if node.op_type == "Identity" and number < len(nodes):
            sources[node.output[0]] = node.input[0]
        else:
            kept.append(node)
    return kept
