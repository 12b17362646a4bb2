"""Prediction on texts of mixed length: ours beside transformers.pipeline at each batch size.

    OUTDOMAIN_DATA=... python benchmarks/transformer_prediction.py

Both run the same weights, and each time covers tokenising, the encoder, the head and the softmax.
"""

import copy
from functools import partial

import numpy as np
import torch
import transformers
from encoder_setup import MAX_TOKENS, add_threads, clock, corpus
from fine_tuning import arguments

from outdomain import runtime
from outdomain.classifiers.learners.transformer.classifier import Labelled, probe
from outdomain.classifiers.learners.transformer.learner import Predictor
from outdomain.features.rows import Rows
from outdomain.neural.encoder import Encoder
from outdomain.neural.precision import fastest


def stock_pipeline(folder, head, pooling):
    """The stock encoder under our head."""
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder, num_labels=len(head.bias))
    model.base_model.pooler = None
    model.head = head

    def forward(**inputs):
        states, mask = model.base_model(**inputs)[0], inputs["attention_mask"][..., None]
        vectors = (states * mask).sum(1) / mask.sum(1) if pooling == "mean" else states[:, 0]
        return {"logits": model.head(vectors)}

    model.forward = forward
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return transformers.pipeline("text-classification", model, tokenizer=tokenizer, device=runtime.device())


def by_pipeline(pipeline, batch_size, texts):
    results = pipeline(texts, batch_size=batch_size, top_k=None, truncation=True, max_length=MAX_TOKENS)
    scores = [{found["label"]: found["score"] for found in result} for result in results]
    return np.array([[row[label] for label in pipeline.model.config.id2label.values()] for row in scores])


def main():
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--pooling", choices=["mean", "cls"], default="mean")
    sizes = [8, 32, 128, 512] if torch.cuda.is_available() else [1, 2, 4, 8, 32]
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=sizes)
    parser.add_argument("--precision", choices=["auto", "float32"], default="auto")
    args = add_threads(parser)
    texts, labels = corpus(args.corpus)
    texts, labels = texts[: args.rows], np.unique(labels[: args.rows], return_inverse=True)[1]

    encoder = Encoder.load(args.checkpoint, MAX_TOKENS, args.pooling).to(runtime.device())
    tokens = encoder.tokenize(texts)
    head = probe(encoder, Labelled(tokens, labels, labels.max() + 1))
    predictor = Predictor(fastest(encoder, args.precision), copy.deepcopy(head).cpu())
    pipeline = stock_pipeline(args.checkpoint, head, args.pooling)
    ways = {"outdomain": lambda texts: predictor(Rows.of(texts))}
    ways |= {
        f"pipeline, batch size {size}": partial(by_pipeline, pipeline, size) for size in args.batch_sizes
    }

    seconds, outputs = {}, {}
    for _ in range(3):  # in turns, and each keeps its best, so that a busy moment favours nobody
        for name, way in ways.items():
            start = clock()
            outputs[name] = way(texts)
            seconds[name] = min(seconds.get(name, np.inf), clock() - start)
    best = min(list(ways)[1:], key=seconds.get)

    lengths = tokens.lengths
    print(
        f"{len(texts)} texts of {lengths.min()} to {lengths.max()} tokens (mean {lengths.mean():.0f}), ",
        end="",
    )
    print(f"{runtime.device()}, {torch.get_num_threads()} threads")
    for name, took in seconds.items():
        gap = np.abs(outputs[name] - outputs["outdomain"]).max()
        print(f"{name:26}{len(texts) / took:8.0f} texts/s   largest difference in probability {gap:.0e}")
        assert gap < (1e-3 if predictor.encoder.dtype == torch.float32 else 0.02), "the outputs differ"
    print(f"Ours is {seconds[best] / seconds['outdomain']:.2f}x the best ({best}).")


if __name__ == "__main__":
    main()
