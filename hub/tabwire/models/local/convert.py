"""Write a folder of safetensors as one quantised GGUF file. Runs in the child process.

llama.cpp's own converter needs PyTorch. This one knows only the SmolLM models, and holds one tensor at a time.
"""

import ctypes
import json
import math
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray
from xllamacpp import xllamacpp as library

from tabwire.errors import ModelError
from tabwire.messages import phrase
from tabwire.values import JsonObject

# By model type and size of vocabulary: llama.cpp's names for the architecture and for its way of splitting words.
_KINDS = {
    ("smollm3", 128_256): (gguf.MODEL_ARCH.SMOLLM3, "llama-bpe"),
    ("llama", 49_152): (gguf.MODEL_ARCH.LLAMA, "smollm"),
}
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_ROWS_AT_ONCE = 512
_K_BLOCK = 256


class _Tensor(NamedTuple):
    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    def read(self) -> NDArray[Any]:
        return np.fromfile(self.file, self.dtype, math.prod(self.shape), offset=self.offset).reshape(self.shape)


def kind_of(config: JsonObject) -> tuple[gguf.MODEL_ARCH, str]:
    if kind := _KINDS.get((config.get("model_type", ""), config.get("vocab_size", 0))):
        return kind
    raise ModelError(phrase("embedded.not_convertible"))


def convert(folder: Path, target: Path) -> Iterator[int]:
    """Yields how many bytes of the weights have been read."""
    config = json.loads((folder / "config.json").read_bytes())
    architecture, splitting = kind_of(config)
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _describe(writer, config)
    _add_tokenizer(writer, folder, splitting, config["vocab_size"])

    layers = config["num_hidden_layers"]
    names = gguf.get_tensor_name_map(architecture, layers)
    tensors = {names.get_name(name, try_suffixes=[".weight"]) or name: each for name, each in _tensors(folder)}
    types = {name: _type_for(name, tensor.shape, config) for name, tensor in tensors.items()}
    for name, tensor in tensors.items():
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, types[name])
        writer.add_tensor_info(name, shape, np.dtype(np.uint8), math.prod(shape), types[name])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()

    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    done = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for name, tensor in tensors.items():
            data = tensor.read()
            if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, not a head's two halves.
                data = data.reshape(count, 2, -1, data.shape[1]).swapaxes(1, 2).reshape(data.shape)
            rows = np.atleast_2d(data)
            parts = np.array_split(rows, -(-len(rows) // _ROWS_AT_ONCE))
            writer.write_tensor_data(np.concatenate(list(pool.map(_quantised, parts, [types[name]] * len(parts)))))
            yield (done := done + data.nbytes)
    writer.close()


def _describe(writer: gguf.GGUFWriter, config: JsonObject) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path, splitting: str, size: int) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = added["content"], kind
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitting)
    writer.add_token_list([tokens[number][0] for number in range(size)])
    writer.add_token_types([int(tokens[number][1]) for number in range(size)])
    special = gguf.SpecialVocab(folder, load_merges=True)
    if not special.chat_template:
        raise ModelError(phrase("embedded.no_chat_template"))
    special.add_special_token["bos"] = False
    special.add_to_gguf(writer, quiet=True)


def _tensors(folder: Path) -> Iterator[tuple[str, _Tensor]]:
    """From each file's header. The safetensors library would refuse bfloat16, which numpy lacks."""
    for path in sorted(folder.glob("*.safetensors")):
        with path.open("rb") as file:
            header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            start = file.tell()
        for name, about in header.items():
            if name != "__metadata__":
                yield (
                    name,
                    _Tensor(path, start + about["data_offsets"][0], _STORED_AS[about["dtype"]], tuple(about["shape"])),
                )


def _type_for(name: str, shape: tuple[int, ...], config: JsonObject) -> Type:
    """llama.cpp's mix named Q4_K_M. The tiny models' rows do not fit its blocks, and they get eight bits."""
    if len(shape) == 1:
        return Type.F32
    if config["hidden_size"] % _K_BLOCK or not hasattr(_ggml, "ggml_quantize_chunk"):
        return Type.Q8_0
    if not name.startswith("blk."):
        return Type.Q6_K
    _, number, part, _ = name.split(".")
    layer, layers = int(number), config["num_hidden_layers"]
    sensitive = layer < layers // 8 or layer >= 7 * layers // 8 or (layer - layers // 8) % 3 == 2
    return Type.Q6_K if sensitive and part in ("attn_v", "ffn_down") else Type.Q4_K


_ggml = ctypes.CDLL(library.__file__)
"""The gguf package cannot write the K types, and the engine's Python module does not wrap its own quantiser."""


def _quantised(rows: NDArray[Any], type: Type) -> NDArray[np.uint8]:
    values = np.ascontiguousarray((rows.astype("<u4") << 16).view("<f4") if rows.dtype == "<u2" else rows, "<f4")
    if type in (Type.F32, Type.Q8_0):
        return gguf.quantize(values, type).view(np.uint8)
    packed = np.empty(gguf.quant_shape_to_byte_shape(values.shape, type), np.uint8)
    sizes = map(ctypes.c_int64, (0, *values.shape))
    _ggml.ggml_quantize_chunk(int(type), values.ctypes, packed.ctypes, *sizes, None)
    return packed
