"""Embedding: ours beside OpenVINO, ONNX Runtime and sentence-transformers, on short and long texts.

    pip install '.[bench]'
    OUTDOMAIN_DATA=... python benchmarks/embedding.py --threads 1
    OUTDOMAIN_DATA=... python benchmarks/embedding.py --accuracy     # what bfloat16 does to a classifier

Each time covers tokenising, the encoder and pooling, after one untimed pass. All read the first 256 tokens.
Each peer sorts the texts by length and is given its best batch size. To measure a CPU with AVX2 alone, set
ONEDNN_MAX_CPU_ISA=AVX2 ATEN_CPU_CAPABILITY=avx2 MKL_ENABLE_INSTRUCTIONS=AVX2. The float32 kernels of
both runtimes ignore these, so the runtimes are then left out.
"""

import argparse
import os
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from encoder_setup import MAX_TOKENS, add_threads, clock, corpus, local
from sentence_transformers import SentenceTransformer

from outdomain.features.embeddings import embed
from outdomain.features.settings import Embeddings

CHECKPOINTS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
}
# A corpus, and how many of its texts MiniLM reads. MPNet reads an eighth as many.
TEXTS = {"short": ("banking77", 2048), "long": ("reviews", 256)}
FIDELITY = 0.999
EXAMPLE = torch.full((2, 5), 99), torch.tensor([[1] * 5, [1, 1, 1, 0, 0]])  # ids and their mask
HELD_TO_AVX2 = os.environ.get("ONEDNN_MAX_CPU_ISA") == "AVX2"


def ours(folder, precision, texts):
    spec = Embeddings(checkpoint=str(folder), pooling="sentence", max_windows=1, precision=precision)
    return embed(texts, spec).vectors


class Pooled(torch.nn.Module):
    def __init__(self, folder):
        super().__init__()
        self.model = transformers.AutoModel.from_pretrained(folder)

    def forward(self, ids, mask):
        states = self.model(input_ids=ids, attention_mask=mask).last_hidden_state
        return torch.nn.functional.normalize((states * mask[..., None]).sum(1))


def in_batches(run, tokenizer, size, texts):
    rows = tokenizer(texts, truncation=True, max_length=MAX_TOKENS).input_ids
    order, found = np.argsort([-len(row) for row in rows], kind="stable"), []
    for first in range(0, len(order), size):
        batch = [rows[i] for i in order[first : first + size]]
        mask = np.arange(len(batch[0])) < np.array([len(row) for row in batch])[:, None]
        ids = np.full(mask.shape, tokenizer.pad_token_id)
        ids[mask] = np.concatenate(batch)
        found.append(run(ids, mask.astype(np.int64)))
    return np.concatenate(found)[np.argsort(order)]


def openvino_encoder(folder, threads):
    sys.modules["openvino_telemetry"] = None  # it is not to report its use
    import openvino

    converted = openvino.convert_model(
        Pooled(folder).eval(), example_input=EXAMPLE, input=[[-1, -1], [-1, -1]]
    )
    options = {"INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
    compiled = openvino.Core().compile_model(converted, "CPU", options)
    name = f"OpenVINO, {compiled.get_property('INFERENCE_PRECISION_HINT').get_type_name()}"
    return name, lambda ids, mask: compiled((ids, mask))[0]


def runtimes(folder, threads, scratch):
    """Each runtime as a function from ids and their mask to vectors."""
    if HELD_TO_AVX2:
        return {}
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from onnxruntime.transformers.optimizer import optimize_model

    found = dict([openvino_encoder(folder, threads)])
    file, axes = str(Path(scratch, "model.onnx")), {0: "texts", 1: "tokens"}
    names = {"input_names": ["ids", "mask"], "dynamic_axes": {"ids": axes, "mask": axes}}
    torch.onnx.export(Pooled(folder).eval(), EXAMPLE, file, dynamo=False, **names)
    optimize_model(file, opt_level=0).save_model_to_file(file)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file, settings, providers=["CPUExecutionProvider"])
    return found | {"ONNX Runtime, f32": lambda ids, mask: session.run(None, {"ids": ids, "mask": mask})[0]}


def peers(folder, threads, scratch):
    """Each peer as a function of a batch size and texts."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    found = {
        name: partial(in_batches, run, tokenizer) for name, run in runtimes(folder, threads, scratch).items()
    }
    for dtype in ("float32",) if HELD_TO_AVX2 else ("float32", "bfloat16"):
        model = SentenceTransformer(str(folder), device="cpu").to(getattr(torch, dtype))
        model.max_seq_length = MAX_TOKENS
        found[f"sentence-transformers, {dtype}"] = lambda size, texts, model=model: model.encode(
            texts, batch_size=size
        )
    return found


def timed(way, texts):
    start = clock()
    vectors = way(texts)
    return clock() - start, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def compare(folder, others, texts, sizes, rounds):
    ways = {(f"outdomain, {name}", None): partial(ours, folder, name) for name in ("auto", "float32")}
    ways |= {(name, size): partial(way, size) for name, way in others.items() for size in sizes}
    seconds, vectors = {}, {}
    for key, way in ways.items():
        way(texts[:2])
        seconds[key], vectors[key] = timed(way, texts)
    best = {name: min((key for key in ways if key[0] == name), key=seconds.get) for name, _ in ways}
    # In turns, and each keeps its best, so that a busy moment favours nobody.
    times = np.min([[timed(ways[key], texts)[0] for key in best.values()] for _ in range(rounds)], axis=0)
    exact = vectors[best["sentence-transformers, float32"]]
    for (name, size), took in zip(best.values(), times, strict=True):
        cosine = (vectors[name, size] * exact).sum(1).min()
        print(
            f"  {name:32}{len(texts) / took:8.1f} texts/s  ours is {took / times[0]:5.2f}x  "
            f"least cosine {cosine:.5f}" + (f"  batch size {size}" if size else ""),
            flush=True,
        )
        assert cosine >= (FIDELITY if name.startswith("outdomain") else 0.99), "the vectors differ"


def accuracy(folder, rows):
    """A classifier trained in each format and tested in each, as when a saved model moves between CPUs."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import KFold

    for name in ("banking77", "sentences", "headlines"):
        texts, labels = (part[:rows] for part in corpus(name))
        vectors = {precision: ours(folder, precision, texts) for precision in ("float32", "auto")}
        right = {(trained, tested): 0 for trained in vectors for tested in vectors}
        for train, test in KFold(5).split(labels):
            for trained in vectors:
                model = LogisticRegression(
                    C=10, tol=1e-7, max_iter=1000
                )  # or its stopping adds noise of its own
                model.fit(vectors[trained][train].astype(np.float64), labels[train])
                for tested in vectors:
                    right[trained, tested] += (model.predict(vectors[tested][test]) == labels[test]).sum()
        points = 100 * np.array(list(right.values())) / len(labels)
        cosine, moved = (vectors["auto"] * vectors["float32"]).sum(1).min(), np.abs(points - points[0]).max()
        print(f"  {name:10}{len(labels):6} rows  least cosine {cosine:.5f}  accuracy {points[0]:.2f}", end="")
        print(f", which moves by at most {moved:.2f}", flush=True)
        assert cosine >= FIDELITY, "the vectors differ"
        assert moved < 0.2, "accuracy moves"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", nargs="+", choices=CHECKPOINTS, default=list(CHECKPOINTS))
    parser.add_argument("--share", type=float, default=1, help="of the usual number of texts")
    parser.add_argument("--batch-sizes", type=int, nargs="+", help="by default 8 32 128, or 1 4 16 if long")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--accuracy", type=int, nargs="?", const=3000, metavar="ROWS")
    args = add_threads(parser)
    warnings.simplefilter("ignore")
    for name in args.models:
        folder = local(CHECKPOINTS[name])
        if args.accuracy:
            print(name)
            accuracy(folder, args.accuracy)
            continue
        with tempfile.TemporaryDirectory() as scratch:
            others = peers(folder, args.threads, scratch)
        for length, (source, count) in TEXTS.items():
            texts = corpus(source)[0][: int(args.share * count / (1 if name == "minilm" else 8))]
            words = np.mean([len(text.split()) for text in texts])
            print(f"{name}, {len(texts)} {length} texts of {words:.0f} words, {args.threads} threads")
            sizes = args.batch_sizes or ([8, 32, 128] if length == "short" else [1, 4, 16])
            compare(folder, others, texts, sizes, args.rounds)


if __name__ == "__main__":
    main()
