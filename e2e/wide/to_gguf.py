"""Writes a SmolLM model's safetensors as one GGUF file: `python to_gguf.py FOLDER OUTPUT`. It needs `gguf`.

llama.cpp's own converter is not in its conda package, and needs PyTorch.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np

ARCHITECTURES = {"llama": (gguf.MODEL_ARCH.LLAMA, "smollm"), "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "llama-bpe")}


def tensors(folder):
    for path in sorted(folder.glob("model*.safetensors")):
        raw = np.memmap(path, np.uint8, "r")
        start = 8 + int(raw[:8].view("<u8")[0])
        for name, about in json.loads(bytes(raw[8:start])).items():
            if name != "__metadata__":
                assert about["dtype"] == "BF16"
                begin, end = about["data_offsets"]
                yield name, raw[start + begin : start + end].view("<u2").reshape(about["shape"])


def convert(folder, output):
    config = json.loads((folder / "config.json").read_text())
    architecture, pre_tokenizer = ARCHITECTURES[config["model_type"]]
    writer = gguf.GGUFWriter(output, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = added["content"], kind
    texts, kinds = zip(*(tokens[number] for number in range(config["vocab_size"])), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(texts)
    writer.add_token_types([int(kind) for kind in kinds])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    writer.add_add_bos_token(False)

    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, data in tensors(folder):
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbouring values, not a head's two halves.
            data = data.reshape(count, 2, -1, data.shape[1]).swapaxes(1, 2).reshape(data.shape)
        name = names.get_name(name, try_suffixes=[".weight"])
        if data.ndim == 1:
            writer.add_tensor(name, (data.astype("<u4") << 16).view("<f4"))
        else:
            writer.add_tensor(name, data.view(np.uint8), raw_dtype=gguf.GGMLQuantizationType.BF16)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), sys.argv[2])
