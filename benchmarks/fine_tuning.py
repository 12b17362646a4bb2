"""Fine-tuning: our loop beside transformers.Trainer, on the same rows, batch size, epochs and learning rate.

    OUTDOMAIN_DATA=... python benchmarks/fine_tuning.py --threads 1 --seeds 3 --corpus sentences
    OUTDOMAIN_DATA=... python benchmarks/fine_tuning.py --checkpoint google-bert/bert-base-uncased \\
        --rows 924 --epochs 5 --seeds 5      # on a GPU

Each time covers loading the checkpoint, tokenising, all set-up, training, and scoring the development rows
after each epoch. `float32` is the loop of version 0.2.0, step for step. "Grouped" is a Trainer with length
grouping and fused AdamW. The script needs only torch, transformers, accelerate and NumPy. embedding.py says
how to hold a CPU to AVX2.
"""

import argparse
import os
import tempfile
from functools import partial
from itertools import pairwise

import numpy as np
import torch
import transformers
from encoder_setup import DARKNET, MAX_TOKENS, TABLES, add_threads, clock, corpus, local

from outdomain import runtime
from outdomain.classifiers.learners.transformer import tuning
from outdomain.classifiers.learners.transformer.classifier import Labelled
from outdomain.classifiers.learners.transformer.loop import Schedule
from outdomain.home import bundle
from outdomain.neural.encoder import Encoder
from outdomain.neural.precision import training_dtype


def arguments(description):
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--checkpoint", default="sentence-transformers/all-MiniLM-L6-v2", type=local)
    default = "drugs" if "OUTDOMAIN_DATA" in os.environ else bundle() / "resources/example/tickets.csv"
    names = ", ".join(DARKNET | TABLES)
    parser.add_argument("--corpus", default=default, help=f"{names}, or a CSV file of text and label")
    return parser


def ours(folder, classes, train, dev, test, schedule, seeds, precision):
    """Seconds in all, and each seed's predictions for the test rows."""
    start, device = clock(), runtime.device()
    encoder = Encoder.load(folder, MAX_TOKENS, "mean").to(device)
    encoder.dtype = training_dtype(encoder, precision)
    data = [Labelled(encoder.tokenize(texts), labels, classes) for texts, labels in (train, dev)]
    models = list(tuning.fine_tune(encoder, *data, schedule, 0.1, seeds))
    seconds = clock() - start
    tokens = encoder.tokenize(test[0])
    vectors = (one.encoder.frozen().vectors(tokens).to(device) for one in models)
    return seconds, [one.head(found).argmax(1).tolist() for one, found in zip(models, vectors, strict=True)]


def trainer(folder, classes, train, dev, test, schedule, seeds, **options):
    seconds, predictions = 0, []
    for seed in seeds:
        start = clock()
        transformers.set_seed(seed)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        train_rows, dev_rows, test_rows = (dataset(tokenizer, *part) for part in (train, dev, test))
        with tempfile.TemporaryDirectory() as scratch:
            settings = transformers.TrainingArguments(
                scratch,
                num_train_epochs=schedule.epochs,
                per_device_train_batch_size=schedule.batch_size,
                learning_rate=schedule.learning_rate,
                warmup_steps=schedule.warmup,
                weight_decay=schedule.weight_decay,
                eval_strategy="epoch",
                save_strategy="no",
                disable_tqdm=True,
                dataloader_pin_memory=torch.cuda.is_available(),
                use_cpu=not torch.cuda.is_available(),
                seed=seed,
                **options,
            )
            model = transformers.AutoModelForSequenceClassification.from_pretrained(
                folder, num_labels=classes, use_kernels=False
            )
            run = transformers.Trainer(
                model, settings, train_dataset=train_rows, eval_dataset=dev_rows, processing_class=tokenizer
            )
            run.remove_callback(transformers.PrinterCallback)
            run.train()
            seconds += clock() - start
            run.args.train_sampling_strategy = "random"  # or predictions come back out of order
            run.args.per_device_eval_batch_size = 1  # no padding, and this is not timed
            predictions.append(run.predict(test_rows).predictions.argmax(1).tolist())
    return seconds, predictions


def dataset(tokenizer, texts, labels):
    rows = tokenizer(texts, truncation=True, max_length=min(MAX_TOKENS, tokenizer.model_max_length)).input_ids
    return [{"input_ids": ids, "label": int(label)} for ids, label in zip(rows, labels, strict=True)]


def main():
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, default=480, help="to train on")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--compile", action="store_true", help="also time the Trainer with torch_compile")
    parser.add_argument("--stock", action="store_true", help="also time the Trainer's defaults")
    parser.add_argument("--test-rows", type=int, default=500)
    args = add_threads(parser)

    texts, labels = corpus(args.corpus)
    ends = np.cumsum([0, args.rows, args.rows // 18, args.test_rows])
    train, dev, test = ((texts[a:b], labels[a:b]) for a, b in pairwise(ends))
    encoder = Encoder.load(args.checkpoint, MAX_TOKENS, "mean").to(runtime.device())
    encoder.vectors(encoder.tokenize(dev[0]))  # so that nobody pays for imports or the device's start-up
    schedule = Schedule(args.epochs, args.batch_size, tuning.default_learning_rate(encoder, args.batch_size))

    best = {"train_sampling_strategy": "group_by_length", "optim": "adamw_torch_fused"}
    ways = {f"outdomain, {name}": partial(ours, precision=name) for name in ("auto", "float32")}
    if args.stock:
        ways["Trainer, stock"] = trainer
    has_bfloat16 = training_dtype(encoder, "auto") == torch.bfloat16
    if args.stock or not has_bfloat16:
        ways["Trainer, grouped, float32"] = partial(trainer, **best)
    if torch.cuda.is_available():
        ways["Trainer, grouped, tf32"] = partial(trainer, **best, tf32=True)
    if has_bfloat16:
        best |= {"bf16": True}
        ways["Trainer, grouped, bf16"] = partial(trainer, **best)
    if args.compile:
        ways["Trainer, grouped, compiled"] = partial(trainer, **best, torch_compile=True)

    print(f"{len(train[0])} rows, {schedule}, {runtime.device()}, {torch.get_num_threads()} threads")
    print(f"{'':28}{'s a seed':>9}{'ours is':>9}  accuracy of each seed on {len(test[0])} held-out rows")
    ours_took, means = None, {}
    for name, way in ways.items():
        seconds, predictions = way(
            args.checkpoint, labels.max() + 1, train, dev, test, schedule, range(args.seeds)
        )
        ours_took = ours_took or seconds
        scores = (np.array(predictions) == test[1]).mean(1)
        means[name] = scores.mean()
        each = " ".join(f"{score:.3f}" for score in scores)
        print(f"{name:28}{seconds / args.seeds:9.1f}{seconds / ours_took:8.2f}x  {each}", flush=True)
    error = np.sqrt(scores.mean() * (1 - scores.mean()) / len(test[0]))
    print(f"The standard error of one accuracy is about {error:.3f}.")
    assert means["outdomain, auto"] >= max(means.values()) - 2 * error, "ours is less accurate"


if __name__ == "__main__":
    main()
