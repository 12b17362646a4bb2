"""The story study's three uses of a language model, each against the stock loop.

    python benchmarks/stories_speed.py [tuning] [prediction] [scoring] [--model NAME] [--precision float32]

The stories come from the folder that OUTDOMAIN_DATA names, or else from the bundled example.
"""

import argparse
import math
import os
import time
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import torch
from transformers import AutoModelForCausalLM

from outdomain.features.settings import PIPELINE
from outdomain.home import bundle
from outdomain.neural.causal import LanguageModel
from outdomain.neural.checkpoints import fetch
from outdomain.neural.loading import quiet
from outdomain.neural.precision import fastest, training_dtype
from outdomain.settings import Checkpoint
from outdomain.stories.collection import prepare, read_collection
from outdomain.stories.measures import quality
from outdomain.stories.measures.measure import likelihood_measures
from outdomain.stories.parse import parse
from outdomain.stories.schemas import tuples_of
from outdomain.stories.settings import LANGUAGE_MODEL, OBJECT_TOKENS, Collection, Tuning, Tuples
from outdomain.stories.transfer import objects
from outdomain.stories.transfer.tuned import triples_of
from outdomain.stories.transfer.tuning import tune

# On one thread of a CPU, processor time is the same measure, and other work on the machine cannot disturb it.
ALONE = torch.get_num_threads() == 1 and not torch.cuda.is_available()
clock = time.process_time if ALONE else time.perf_counter
DATA, EXAMPLE = os.environ.get("OUTDOMAIN_DATA"), bundle() / "resources" / "example" / "stories"


def stories(real, example):
    return prepare(read_collection(Collection(data=Path(DATA, real) if DATA else EXAMPLE / example)))


def some_triples(collection, count):
    tuples = tuples_of(parse(collection.head(20), PIPELINE, Tuples()))
    return triples_of(tuples.sample(min(count, len(tuples)), shuffle=True, seed=0))


def timed(function, *arguments):
    start = clock()
    result = function(*arguments)
    return clock() - start, result


def stock_model(folder, device):
    with quiet():
        return AutoModelForCausalLM.from_pretrained(folder).to(device).eval()


def tuning(folder, precision):
    ours = LanguageModel.load(folder)
    examples = objects.examples(ours, some_triples(stories("gutenberg/29762.txt", "tales"), 192), ended=True)
    stock = stock_model(folder, ours.device)

    def loss_of(example):
        ids = torch.tensor([example.context + example.target], device=ours.device)
        labels = torch.tensor([[-100] * len(example.context) + example.target], device=ours.device)
        return stock(ids, labels=labels).loss

    with torch.no_grad():
        expected = [loss_of(example).item() for example in examples[:8]]
    gap = np.abs(
        [-scores.mean() for scores in ours.log_probabilities(examples[:8])] - np.array(expected)
    ).max()

    def loop(optimiser, some):
        for example in some:
            loss_of(example).backward()
            optimiser.step()
            optimiser.zero_grad()

    stock.train()
    rates = {}
    for name, fused in (("a batch of one", None), ("a batch of one with fused AdamW", True)):
        optimiser = torch.optim.AdamW(stock.parameters(), 1e-5, fused=fused)
        loop(optimiser, examples[:2])  # allocates the optimiser's state
        rates[name] = 6 / timed(loop, optimiser, examples[2:8])[0]
    ours.dtype = training_dtype(ours, precision)
    rate = len(examples) / timed(tune, ours, examples, [], "kl", Tuning(epochs=1), 0)[0]
    print(f"tuning: {rate:.1f} tuples/s; losses differ by at most {gap:.0e}")
    for name, other in rates.items():
        print(f"  {rate / other:.1f}x {name} ({other:.2f} tuples/s)")
    assert gap < 1e-3


def prediction(folder, precision):
    ours = fastest(LanguageModel.load(folder), precision)
    stock = stock_model(folder, ours.device)
    contexts = list(map(objects.context_of, some_triples(stories("sge/prompt_story.json", "tales"), 600)))

    def loop(some):
        written = []
        for context in some:
            inputs = ours.tokenizer(context, return_tensors="pt").to(ours.device)
            options = {"max_new_tokens": OBJECT_TOKENS, "min_new_tokens": 1, "pad_token_id": ours.end}
            tokens = stock.generate(**inputs, do_sample=False, **options)[0, inputs["input_ids"].shape[1] :]
            written.append(ours.tokenizer.decode(tokens, skip_special_tokens=True))
        return written

    loop(contexts[:2])
    slow, expected = timed(loop, contexts[:60])
    fast, found = timed(objects.predict, ours, contexts, OBJECT_TOKENS)
    rate, other = len(found) / fast, len(expected) / slow
    same = sum(a == b for a, b in zip(found, expected, strict=False))
    print(f"prediction: {rate:.1f} tuples/s; {same} of {len(expected)} answers are the same")
    print(f"  {rate / other:.1f}x generate() on one tuple at a time ({other:.1f} tuples/s)")
    # Rounding to bfloat16 can turn a near tie between two tokens.
    assert same >= len(expected) * (1 if ours.dtype == torch.float32 else 0.9)


def scoring(folder, precision):
    ours = fastest(LanguageModel.load(folder), precision)
    stock = stock_model(folder, ours.device)
    mixed = [
        stories("scratchplot/rated_stories.csv", "careless.csv").head(8),
        stories("gutenberg/29762.txt", "tales").head(2),
        stories("sge/prompt_story.json", "careful.csv").head(1),
    ]
    texts = [text for text in pl.concat(mixed)["text"] if quality.opening(text)]
    seconds = Counter()

    @torch.inference_mode()
    def one_pass(signal, text):
        start = clock()
        tokens = ours.tokenizer(text, verbose=False)["input_ids"]
        scores = []
        for context, target in ours.windows(tokens):
            ids = torch.tensor([context + target], device=ours.device)
            logits = stock(ids[:, :-1], use_cache=False).logits[0, len(context) - 1 :]
            scores += (
                -torch.nn.functional.cross_entropy(logits, ids[0, len(context) :], reduction="none")
            ).tolist()
        seconds[signal] += clock() - start
        return tokens, np.array(scores)

    def one_story(text):
        sentences = quality.opening(text)
        true, backwards = (
            one_pass("opening", " ".join(sentences)),
            one_pass("reversed", " ".join(sentences[::-1])),
        )
        perplexity = math.exp(-one_pass("perplexity", text)[1].mean())
        return (
            perplexity,
            quality.fluency(*one_pass("fluency", text)),
            quality.order_gain(true[1], backwards[1]),
        )

    one_story(texts[0]), likelihood_measures(ours, texts[:1])
    seconds.clear()
    expected = np.array(list(map(one_story, texts)))
    fast, found = timed(likelihood_measures, ours, texts)
    rounding = 1e-4 if ours.dtype == torch.float32 else 1e-2
    agree = np.allclose([list(row.values()) for row in found], expected, rtol=rounding, atol=rounding)
    lengths = list(map(len, ours.encode(texts)))
    print(
        f"scoring: {len(texts)} stories of {min(lengths)}-{max(lengths)} tokens, {fast:.1f} s; equal: {agree}"
    )
    print(f"  {seconds.total() / fast:.2f}x one story at a time, each signal by itself")
    print(f"  {(seconds.total() - seconds['opening']) / fast:.2f}x if order gain borrows the pass of fluency")
    assert agree


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (tuning, prediction, scoring)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(jobs))
    parser.add_argument("--model", default=LANGUAGE_MODEL)
    parser.add_argument("--precision", choices=["auto", "float32"], default="auto")
    options = parser.parse_args()
    print(f"{options.model}, {torch.get_num_threads()} threads")
    for name in options.jobs:
        jobs[name](fetch(Checkpoint(name=options.model)), options.precision)
