"""Tiny checkpoints with random weights, in each architecture's real classes and file layout.

Their tokenizers know the words of the texts given, and spell any other word letter by letter.
"""

import re
import string
from collections import Counter

import torch
import transformers as hf

ARCHITECTURES = ("bert", "bert_multi", "electra", "xlnet", "ernie")
OTHERS = ("roberta", "mpnet", "distilbert")

CHARACTERS = string.ascii_letters + string.digits + string.punctuation + "äéñü"
WIDTH, LAYERS, HEADS, POSITIONS = 32, 2, 2, 128


def _words(texts, lower):
    counts = Counter(word for text in texts for word in re.findall(r"\w\w+", text.lower() if lower else text))
    return [word for word, _ in counts.most_common(2000)]


def _numbered(pieces):
    return {piece: i for i, piece in enumerate(dict.fromkeys(pieces))}


def _word_pieces(texts, lower=True, kind="BertTokenizer"):
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    vocab = _numbered([*special, *CHARACTERS, *(f"##{c}" for c in CHARACTERS), *_words(texts, lower)])
    return getattr(hf, kind)(vocab=vocab, do_lower_case=lower, model_max_length=POSITIONS)


def _unigrams(texts):
    special = ["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>", "<eod>", "<eop>"]
    pieces = [*special, "▁", *CHARACTERS, *(f"▁{word}" for word in _words(texts, lower=False))]
    return hf.XLNetTokenizer(vocab=[(piece, -1.0) for piece in pieces])


def _bytes():
    vocab = _numbered(["<s>", "<pad>", "</s>", "<unk>", "<mask>", "Ġ", *CHARACTERS])
    return hf.RobertaTokenizer(vocab=vocab, merges=[])


def _parts(architecture, texts):
    shape = {
        "hidden_size": WIDTH,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": HEADS,
        "intermediate_size": 2 * WIDTH,
        "max_position_embeddings": POSITIONS,
    }
    match architecture:
        case "bert" | "bert_multi":
            return hf.BertForMaskedLM, _word_pieces(texts, lower=architecture == "bert"), shape
        case "electra":  # the discriminator, with embeddings narrower than its layers as in ELECTRA-small
            return hf.ElectraForPreTraining, _word_pieces(texts), shape | {"embedding_size": WIDTH // 2}
        case "ernie":  # with task embeddings, and without a head
            return hf.ErnieModel, _word_pieces(texts), shape | {"use_task_id": True, "type_vocab_size": 4}
        case "xlnet":
            shape = {"d_model": WIDTH, "n_layer": LAYERS, "n_head": HEADS, "d_inner": 2 * WIDTH}
            return hf.XLNetLMHeadModel, _unigrams(texts), shape | {"d_head": WIDTH // HEADS}
        case "roberta":
            return hf.RobertaForMaskedLM, _bytes(), shape | {"type_vocab_size": 1}
        case "mpnet":
            special = ["<s>", "<pad>", "</s>", "<unk>", "[UNK]", "<mask>"]
            vocab = _numbered([*special, *CHARACTERS, *(f"##{c}" for c in CHARACTERS), *_words(texts, True)])
            return hf.MPNetForMaskedLM, hf.MPNetTokenizer(vocab=vocab), shape
        case "distilbert":
            shape = {"dim": WIDTH, "n_layers": LAYERS, "n_heads": HEADS, "hidden_dim": 2 * WIDTH}
            return hf.DistilBertForMaskedLM, _word_pieces(texts, kind="DistilBertTokenizer"), shape
    raise ValueError(architecture)


def build(architecture, folder, texts=(), **config):
    """Write a checkpoint into `folder`, and return that. `config` overrides the model's configuration."""
    kind, tokenizer, shape = _parts(architecture, texts)
    shape |= {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        kind(kind.config_class(**shape | config)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def build_sentence_encoder(folder, texts=(), pooling="mean", after=("normalize",), config=None, **options):
    """A sentence-transformers checkpoint over the tiny BERT."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        extras = {"normalize": modules.Normalize(), "dense": modules.Dense(WIDTH, 8)}
        encoder = modules.Transformer(str(build("bert", folder, texts, **config or {})), max_seq_length=48)
    stack = [
        encoder,
        modules.Pooling(encoder.get_embedding_dimension(), pooling),
        *(extras[name] for name in after),
    ]
    SentenceTransformer(modules=stack, device="cpu", **options).save(str(folder), create_model_card=False)
    return folder
