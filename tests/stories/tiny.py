"""Tiny causal checkpoints with random weights and a tokenizer that spells everything in bytes."""

import torch
import transformers as hf
from tokenizers.pre_tokenizers import ByteLevel

END = "<|endoftext|>"
WINDOW = 128
CHAT = "User: {{ messages[0].content }}\nJudge: "  # a chat template
_SHAPE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
_GATED = {"intermediate_size": 64, "num_key_value_heads": 2}
ARCHITECTURES = {
    "gpt2": {},
    "gpt_neox": {"intermediate_size": 64},
    "llama": _GATED,
    "opt": {"ffn_dim": 64, "word_embed_proj_dim": 32, "init_std": 0.3},
    "qwen2": _GATED,
    "qwen3": _GATED,
    "bloom": {},  # ALiBi, so its sequences cannot be merged
}


def build(folder, architecture="gpt2", **config):
    vocabulary = {piece: number for number, piece in enumerate([END, *sorted(ByteLevel.alphabet())])}
    hf.GPT2Tokenizer(vocab=vocabulary, merges=[]).save_pretrained(folder)
    options = {"vocab_size": len(vocabulary), "max_position_embeddings": WINDOW, "initializer_range": 0.3}
    options |= {"bos_token_id": 0, "eos_token_id": 0, **_SHAPE, **ARCHITECTURES[architecture], **config}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        hf.AutoModelForCausalLM.from_config(hf.AutoConfig.for_model(architecture, **options)).save_pretrained(
            folder
        )
    return folder
