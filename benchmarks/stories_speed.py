"""The story study's three uses of a language model, each against the stock loop.

    python benchmarks/stories_speed.py [tuning] [prediction] [scoring] [--model NAME] [--precision float32]

The stories come from the folder that OUTDOMAIN_DATA names, or else from the bundled example.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, AutoModelForCausalLM

from outdomain.features.settings import PIPELINE
from outdomain.home import bundle
from outdomain.neural.causal import LanguageModel
from outdomain.neural.checkpoints import fetch
from outdomain.neural.loading import quiet
from outdomain.neural.precision import fastest, training_dtype
from outdomain.settings import Checkpoint
from outdomain.stories.collection import prepare, read_collection
from outdomain.stories.measures import signals
from outdomain.stories.measures.fitting.examples import rated
from outdomain.stories.measures.quality import shipped
from outdomain.stories.parse import parse
from outdomain.stories.schemas import tuples_of
from outdomain.stories.settings import (
    LANGUAGE_MODEL,
    OBJECT_TOKENS,
    QUALITY_ENCODER,
    QUALITY_LANGUAGE_MODEL,
    QUALITY_SENTENCE_ENCODER,
    Collection,
    Tuning,
    Tuples,
)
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


def scoring(_, precision):
    """The evidence for `quality`, against its three models called on one story at a time in either format."""
    if DATA:
        texts = [f"{story.prompt} {story.text}" for story in rated(Path(DATA), "OpenMEVA ROC").stories]
    else:
        texts = stories("", "careful.csv")["text"]
    some = [signals.Story(text) for text in texts[: options.stories]]
    loading, ours = timed(signals.reader, precision)
    ours.read(some[:8])
    fast, found = timed(ours.read, some)
    print(f"scoring: {len(some) / fast:.1f} stories/s, after {loading:.1f} s of loading")
    device = ours.model.device

    @torch.inference_mode()
    def one_story(story):
        def read(context, target):
            ids = torch.tensor([context + target], device=device)
            logits = causal(ids[:, :-1], use_cache=False, logits_to_keep=len(target)).logits[0]
            every = logits.float().log_softmax(1).cpu()
            return every[range(len(target)), target].double().numpy(), every

        parts = story.parts()
        tokens = ours.model.encode(parts)
        scores, every = read([ours.model.start], [token for part in tokens for token in part])
        alone = {at: read(ours.no_context, tokens[at][:n])[0] for at, n in signals.sampled(parts).items()}
        stop = every[-1, ours.stops].logsumexp(0).item()
        states = encoder(**ours.encoder.tokenizer("".join(parts), return_tensors="pt").to(device))[0]
        topics = embedder.encode([part.strip() for part in parts if part])
        found = signals.signals(story, signals.Likelihoods(tokens, scores, alone, stop), topics)
        return signals.Evidence(found, states[0, 1:-1].float().mean(0).cpu().numpy())

    for dtype in (torch.bfloat16, torch.float32):
        causal = stock_model(fetch(QUALITY_LANGUAGE_MODEL), device).to(dtype)
        with quiet():
            encoder = AutoModel.from_pretrained(
                fetch(QUALITY_ENCODER), num_hidden_layers=signals.ENCODER_LAYERS
            )
        encoder.to(device, dtype).eval()
        embedder = SentenceTransformer(str(fetch(QUALITY_SENTENCE_ENCODER))).to(device, dtype)
        one_story(some[0])
        slow, expected = timed(lambda: list(map(one_story, some[:10])))
        gap = max(
            abs(shipped().measures(story.text, a)["quality"] - shipped().measures(story.text, b)["quality"])
            for story, a, b in zip(some, found, expected, strict=False)
        )
        rate = len(expected) / slow
        print(
            f"  {len(some) / fast / rate:.1f}x one at a time in {dtype} ({rate:.1f} stories/s); gap {gap:.3f}"
        )
        assert gap < 0.05


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (tuning, prediction, scoring)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(jobs))
    parser.add_argument("--model", default=LANGUAGE_MODEL)
    parser.add_argument("--precision", choices=["auto", "float32"], default="auto")
    parser.add_argument("--stories", type=int, default=60, help="how many to score")
    options = parser.parse_args()
    print(f"{options.model}, {torch.get_num_threads()} threads")
    for name in options.jobs:
        jobs[name](fetch(Checkpoint(name=options.model)), options.precision)
