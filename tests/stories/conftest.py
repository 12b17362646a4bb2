import os
from pathlib import Path

import pytest
from stories import tiny

from outdomain.neural.causal import LanguageModel
from outdomain.neural.checkpoints import fetch
from outdomain.settings import Checkpoint


@pytest.fixture(scope="session")
def tiny_gpt2(tmp_path_factory):
    return tiny.build(tmp_path_factory.mktemp("gpt2"))


@pytest.fixture(scope="session")
def distilgpt2():
    return LanguageModel.load(fetch(Checkpoint(name="distilbert/distilgpt2")))


@pytest.fixture(scope="session")
def minilm():
    return Checkpoint(name="sentence-transformers/all-MiniLM-L6-v2")


@pytest.fixture(scope="session")
def story_data():
    if "OUTDOMAIN_DATA" not in os.environ:
        pytest.skip("OUTDOMAIN_DATA does not name a folder with the paper's stories")
    return Path(os.environ["OUTDOMAIN_DATA"])
