"""Fetches a SmolLM2 model and turns its published weights into the GGUF file that llama.cpp runs."""

import json
import struct
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from memorybot.events import Events, Notice, Progress
from memorybot.models.downloads import download

_DOWNLOAD_SIZES = {"135M": "269 MB", "360M": "724 MB", "1.7B": "3.4 GB"}
_QUANTISATION = gguf.GGMLQuantizationType.Q8_0


def build_gguf(repository: str, target: Path) -> Events:
    """Download a model, quantise it to 8 bits and write it to `target`, which appears only when complete."""
    size = next((f" ({size})" for name, size in _DOWNLOAD_SIZES.items() if name in repository), "")
    yield Notice(f"Fetching the chat model {repository}{size}, once. Ctrl-C stops it.")
    configs = {}
    for name in ("config", "tokenizer", "tokenizer_config"):
        configs[name] = json.loads((yield from download(repository, f"{name}.json")).read_bytes())
    weights = yield from download(repository, "model.safetensors")

    partial = target.with_suffix(".part")
    writer = gguf.GGUFWriter(partial, arch="llama")
    writer.add_name(repository)
    _add_architecture(writer, configs["config"])
    _add_tokenizer(writer, **configs)
    yield from _add_tensors(writer, weights, configs["config"])
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()
    partial.replace(target)


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    fields = {
        "num_hidden_layers": writer.add_block_count,
        "max_position_embeddings": writer.add_context_length,
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "num_attention_heads": writer.add_head_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "vocab_size": writer.add_vocab_size,
        "rope_theta": writer.add_rope_freq_base,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
    }
    add: Any
    for key, add in fields.items():
        add(config[key])
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)


def _add_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], tokenizer_config: dict[str, Any]
) -> None:
    by_id = {id: token for token, id in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(by_id)
    for added in tokenizer["added_tokens"]:
        if added["special"]:
            kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[id] for id in range(len(by_id))])
    writer.add_token_types(kinds)
    writer.add_token_merges(
        [" ".join(pair) if isinstance(pair, list) else pair for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer_config["chat_template"])


def _add_tensors(writer: gguf.GGUFWriter, weights: Path, config: dict[str, Any]) -> Events:
    """Add the tensors of a safetensors file: the header's length, a JSON header, then the tensors' bytes."""
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with weights.open("rb") as file:
        (header_size,) = struct.unpack("<Q", file.read(8))
        tensors = {key: entry for key, entry in json.loads(file.read(header_size)).items() if key != "__metadata__"}
        for done, (key, entry) in enumerate(tensors.items()):
            yield Progress("Preparing the chat model", done, len(tensors))
            start, end = entry["data_offsets"]
            file.seek(8 + header_size + start)
            stored = np.frombuffer(file.read(end - start), np.uint8)
            tensor = gguf.dequantize(stored, gguf.GGMLQuantizationType[entry["dtype"]]).reshape(entry["shape"])
            if key.endswith(("q_proj.weight", "k_proj.weight")):
                tensor = _interleave_rotary_halves(tensor, _head_size(config))
            name = f"{names[key.removesuffix('.weight')]}.weight"
            if tensor.ndim == 1:
                writer.add_tensor(name, tensor)
            else:
                writer.add_tensor(name, gguf.quantize(tensor, _QUANTISATION), raw_dtype=_QUANTISATION)


def _interleave_rotary_halves(tensor: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """Reorder each head's rows for llama.cpp, which rotates neighbours. Transformers pairs row i with i + half."""
    within_head = [row // 2 + row % 2 * (head_size // 2) for row in range(head_size)]
    return tensor[[head + row for head in range(0, len(tensor), head_size) for row in within_head]]


def _head_size(config: dict[str, Any]) -> int:
    return int(config["hidden_size"] // config["num_attention_heads"])
