"""Turns the published weights of a BERT encoder into an 8-bit graph for ONNX Runtime."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
_OPSETS = [onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid(_RUNTIME, 1)]
_LARGEST_WEIGHT = 63  # with all 8 bits, sums overflow on x86 processors that lack VNNI


def build_encoder(weights: Mapping[str, NDArray[np.float32]], config: Mapping[str, Any]) -> bytes:
    """An ONNX model from `words`, the word embeddings of one text, to its last hidden states.

    The table of word embeddings is left out: it is most of a multilingual model, and a text needs few of its rows.
    """
    graph = _Graph(weights, config)
    positions = weights["embeddings.position_embeddings.weight"] + weights["embeddings.token_type_embeddings.weight"][0]
    length = graph.node("Shape", "words", start=1, end=2)
    placed = graph.node("Slice", graph.constant(positions), graph.constant(np.zeros(1, np.int64)), length)
    states = graph.add_and_normalise("words", placed, "embeddings")
    for number in range(config["num_hidden_layers"]):
        states = graph.layer(states, f"encoder.layer.{number}")
    return graph.serialised("words", states)


class _Graph:
    """An ONNX graph under construction. Each method adds to it, and returns the name of its result."""

    def __init__(self, weights: Mapping[str, NDArray[np.float32]], config: Mapping[str, Any]) -> None:
        self._weights = weights
        self._config = config
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def layer(self, states: str, name: str) -> str:
        projected = [self.linear(states, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        heads = self._config["num_attention_heads"]
        attended = self.node("MultiHeadAttention", *projected, domain=_RUNTIME, num_heads=heads)
        mixed = self.linear(attended, f"{name}.attention.output.dense")
        states = self.add_and_normalise(states, mixed, f"{name}.attention.output")
        widened = self.node("Gelu", self.linear(states, f"{name}.intermediate.dense"), domain=_RUNTIME)
        return self.add_and_normalise(states, self.linear(widened, f"{name}.output.dense"), f"{name}.output")

    def linear(self, states: str, name: str) -> str:
        """A dense layer, its weights quantised with one scale for each output."""
        matrix = self._weights[f"{name}.weight"].T
        scales = np.abs(matrix).max(axis=0) / np.float32(_LARGEST_WEIGHT)
        quantised = (matrix / scales).round().astype(np.int8)
        constants = quantised, scales, np.zeros(len(scales), np.int8), self._weights[f"{name}.bias"]
        return self.node("DynamicQuantizeMatMul", states, *map(self.constant, constants), domain=_RUNTIME)

    def add_and_normalise(self, one: str, other: str, name: str) -> str:
        scale, bias = (self.constant(self._weights[f"{name}.LayerNorm.{part}"]) for part in ("weight", "bias"))
        total = self.node("Add", one, other)
        return self.node("LayerNormalization", total, scale, bias, epsilon=self._config["layer_norm_eps"])

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(self._nodes)}"
        self._nodes.append(onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(onnx.numpy_helper.from_array(values, name))
        return name

    def serialised(self, input: str, output: str) -> bytes:
        shape = (1, "tokens", self._config["hidden_size"])
        first, last = (
            onnx.helper.make_tensor_value_info(one, onnx.TensorProto.FLOAT, shape) for one in (input, output)
        )
        graph = onnx.helper.make_graph(self._nodes, "bert", [first], [last], self._constants)
        # The default format is the newest, which an older ONNX Runtime refuses.
        return bytes(onnx.helper.make_model(graph, opset_imports=_OPSETS, ir_version=8).SerializeToString())
