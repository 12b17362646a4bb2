import random

import checkpoints
import numpy as np
import pytest
import torch
from stories import tiny
from transformers import AutoModelForCausalLM

from outdomain.errors import OutdomainError
from outdomain.neural.causal import Example, LanguageModel
from outdomain.stories.generate import generate, write
from outdomain.stories.measures.measure import perplexity
from outdomain.stories.settings import Generation
from outdomain.stories.transfer import objects


def sequences(count, seed):
    """From few tokens, so that many share a prefix and some are the start of another."""
    source = random.Random(seed)
    return [[source.randint(1, 3) for _ in range(source.randint(1, 5))] for _ in range(count)]


@torch.no_grad()
def next_token(stock, tokens):
    return stock(torch.tensor([tokens])).logits[0, -1].log_softmax(0)


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_merged_passes_equal_one_token_at_a_time(tmp_path, architecture):
    ours = LanguageModel.load(tiny.build(tmp_path, architecture))
    stock = AutoModelForCausalLM.from_pretrained(tmp_path).eval()
    examples = list(map(Example, sequences(14, 0), sequences(14, 1)))
    scores = [next_token(stock, c + t[:at])[t[at]].item() for c, t in examples for at in range(len(t))]
    contexts, written = [example.context for example in examples], []
    for context in contexts:
        tokens = [int(next_token(stock, context)[1:].argmax()) + 1]
        while len(tokens) < 3 and (token := int(next_token(stock, context + tokens).argmax())):
            tokens.append(token)
        written.append(tokens)
    assert bool(ours.budget) == (architecture != "bloom")
    for budget in {ours.budget, min(ours.budget, 12), 0}:
        ours.budget = budget
        assert np.concatenate(ours.log_probabilities(examples)) == pytest.approx(scores, abs=1e-4)
        assert ours.greedy(contexts, 3) == written


def test_perplexity_alone_and_among_others(distilgpt2):
    (alone,) = perplexity(distilgpt2, ["The owl slept."])
    among = perplexity(distilgpt2, ["The owl woke, and it ate a mouse.", "The owl slept.", "No."])
    assert [alone, among[1]] == pytest.approx([1900.17] * 2, abs=0.05)


def test_a_story_past_the_window_has_each_token_scored_once(distilgpt2):
    (tokens,) = distilgpt2.encode([" ".join(["The owl slept."] * 300)])
    windows = distilgpt2.windows(tokens)
    assert len(tokens) == 1200
    assert [token for window in windows for token in window.target] == tokens
    assert len(distilgpt2.read([tokens])[0]) == 1200


@pytest.mark.parametrize("length", [0, 1, 127, 128, 129, 224, 225, 400])
def test_windows_give_each_token_the_text_just_before_it(tiny_gpt2, length):
    model, tokens = LanguageModel.load(tiny_gpt2), list(range(1, length + 1))
    windows = model.windows(tokens)
    assert [token for window in windows for token in window.target] == tokens
    for context, target in windows:
        assert len(context + target) - 1 <= tiny.WINDOW
        assert context[1:] + target == list(range(target[0] - len(context) + 1, target[-1] + 1))


def test_greedy_objects_ignore_batching_and_a_trailing_space(distilgpt2):
    batch = ["The girl opened ", "He", "The girl opened", "The girl opened the old red"]
    assert objects.predict(distilgpt2, ["The girl opened"], 3) == [" her eyes and"]
    assert objects.predict(distilgpt2, batch, 3)[::2] == [" her eyes and"] * 2
    settings = Generation(temperature=0, max_tokens=3, repetition_penalty=1)
    assert write(distilgpt2, batch[1:], [0] * 3, settings)[1] == " her eyes and"


def test_text_that_spells_the_end_token_is_text(distilgpt2):
    assert distilgpt2.end not in distilgpt2.encode([f"a {tiny.END} b"])[0]


def test_a_masked_model_is_refused(tmp_path):
    with pytest.raises(OutdomainError, match="not a causal language model"):
        LanguageModel.load(checkpoints.build("roberta", tmp_path))


@pytest.mark.parametrize("architecture", ["gpt2", "bloom"])
def test_a_generated_story_depends_on_its_prompt_and_seed_alone(tmp_path, architecture):
    def stories(prompts, **options):
        settings = Generation(model=str(tmp_path), max_tokens=12, **options)
        rows = generate({"prompt": prompts, "group": [""] * len(prompts)}, settings)
        return dict(zip(zip(rows["prompt"], rows["group"], strict=True), rows["text"], strict=True))

    tiny.build(tmp_path, architecture)
    both = stories(["A hen.", "A fox came to the farm."])
    assert len(set(both.values())) == 10
    assert not any("<BOS>" in text or "hen." in text for text in both.values())
    assert stories(["A hen."], batch_size=1).items() <= both.items()
    assert not stories(["A hen."], seed=1).items() & both.items()


def test_sampling_follows_the_models_distribution(tiny_gpt2):
    model = LanguageModel.load(tiny_gpt2)
    settings = Generation(max_tokens=1, top_k=257, top_p=1, repetition_penalty=1, batch_size=2000)
    texts = write(model, ["A"] * 2000, range(2000), settings)
    probabilities = next_token(model.model, model.encode(["A"])[0]).exp().tolist()
    expected = {model.tokenizer.decode([token]): p for token, p in enumerate(probabilities)}
    likeliest = max((text for text in expected if text.isalnum()), key=expected.get)
    assert texts.count(likeliest) / 2000 == pytest.approx(expected[likeliest], abs=0.02)


def test_generation_past_the_window_is_refused(tiny_gpt2):
    with pytest.raises(OutdomainError, match="max_tokens"):
        generate({"prompt": ["A hen."], "group": [""]}, Generation(model=str(tiny_gpt2)))
