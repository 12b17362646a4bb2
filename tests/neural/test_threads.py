import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import checkpoints
import numpy as np
import pytest
import torch
import transformers

from outdomain.classifiers.learners.transformer.classifier import Head
from outdomain.classifiers.learners.transformer.learner import Predictor
from outdomain.classifiers.learners.transformer.masking import MaskedModel
from outdomain.features import embeddings
from outdomain.features.rows import Rows
from outdomain.features.settings import Embeddings
from outdomain.neural.encoder import Encoder
from outdomain.neural.loading import loading


@pytest.fixture
def restless():
    """Switch threads as often as Python will."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


def test_several_models_in_several_threads_give_the_serial_answers(tiny, corpus, tmp_path, restless):
    prompted = checkpoints.build_sentence_encoder(
        tmp_path, corpus[0], prompts={"query": "check "}, default_prompt_name="query"
    )
    specs = [
        Embeddings(checkpoint=str(prompted), pooling="sentence", max_tokens=12),
        Embeddings(checkpoint=str(tiny("bert")), max_tokens=12),
        Embeddings(checkpoint=str(tiny("xlnet")), pooling="cls", max_tokens=12),
    ]
    head = Head(checkpoints.WIDTH, 3)
    head.weight.data.normal_()
    predictor = Predictor(Encoder.load(tiny("mpnet"), 12, "mean"), head)
    ways = [lambda texts, spec=spec: np.column_stack(embeddings.embed(texts, spec)[:2]) for spec in specs]
    ways.append(lambda texts: predictor(Rows.of(texts)))
    calls = [partial(way, corpus[0][first : first + 5]) for way in ways for first in range(0, 120, 4)]
    serial = [call() for call in calls]
    embeddings._embedder.cache_clear()
    order = [*np.random.default_rng(0).permutation(len(calls)), *range(len(calls))]
    with ThreadPoolExecutor(4) as pool:
        for number, found in zip(order, pool.map(lambda number: calls[number](), order), strict=True):
            np.testing.assert_allclose(found, serial[number], atol=1e-6)
    assert embeddings._embedder.cache_info().misses == len(specs)


def test_loading_leaves_the_random_state_and_the_log_to_other_threads(tiny, caplog):
    log = transformers.logging
    folder, verbosity, bars = tiny("ernie"), log.get_verbosity(), log.is_progress_bar_enabled()
    expected = torch.rand(2, generator=torch.Generator().manual_seed(5))

    def elsewhere():
        log.get_logger("transformers.other").warning("heard")
        return torch.rand(1)

    log.add_handler(caplog.handler)
    try:
        with torch.random.fork_rng(devices=[]), ThreadPoolExecutor(1) as pool:
            torch.manual_seed(5)
            with loading(folder):
                first = pool.submit(elsewhere).result()
            # This checkpoint has no head, so one is drawn.
            heads = [MaskedModel(folder, "tiny", 64, trust_remote_code=False).new_head for _ in range(2)]
            assert torch.equal(torch.cat([first, torch.rand(1)]), expected)
    finally:
        log.remove_handler(caplog.handler)
    torch.testing.assert_close(*heads, atol=0, rtol=0)
    assert set(caplog.messages) == {"heard"}
    assert (log.get_verbosity(), log.is_progress_bar_enabled()) == (verbosity, bars)
