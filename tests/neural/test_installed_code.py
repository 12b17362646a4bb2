"""Nothing asks the hub for a kernel. The models here only report a CUDA device, and the hub is a mock."""

import json

import checkpoints
import pytest
import torch
import transformers
from stories import tiny as causal
from transformers import modeling_utils

from outdomain.classifiers.learners.transformer.masking import MaskedModel
from outdomain.errors import OutdomainError
from outdomain.features.embeddings import _embedder
from outdomain.features.settings import Embeddings
from outdomain.neural.causal import LanguageModel
from outdomain.neural.encoder import Encoder


@pytest.fixture
def asked(monkeypatch):
    """The calls by which transformers would fetch a kernel."""
    calls = []

    def kernelize(model, **_):
        calls.append(model)
        model._use_kernels = True

    monkeypatch.setattr(modeling_utils, "kernelize", kernelize)
    monkeypatch.setattr(modeling_utils, "lazy_import_flash_attention", lambda name, **_: calls.append(name))
    monkeypatch.setattr(transformers.PreTrainedModel, "device", torch.device("cuda"))
    return calls


def with_config(folder, **changes):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))
    return folder


def by_library(folder):
    _embedder(folder, Embeddings(checkpoint=str(folder), pooling="sentence"))
    return torch.nn.Identity()


@pytest.fixture(params=["fine-tuning", "adaptation", "stories", "sentence-transformers"])
def way(request, tmp_path):
    """A checkpoint, and how one part of the product loads it."""
    if request.param == "stories":  # tuning, scoring and generation
        return causal.build(tmp_path, "llama"), lambda folder: LanguageModel.load(folder).model
    if request.param == "sentence-transformers":
        return checkpoints.build_sentence_encoder(tmp_path, pooling="max"), by_library
    checkpoints.build("bert", tmp_path)
    if request.param == "adaptation":
        return tmp_path, lambda folder: MaskedModel(folder, "tiny", 64, trust_remote_code=False).model
    return tmp_path, lambda folder: Encoder.load(folder, 64, "mean")


@pytest.mark.parametrize("config", [{}, {"attn_implementation": "kernels-community/flash-attn2"}])
def test_no_kernel_is_asked_for(way, asked, config):
    folder, load = way
    load(with_config(folder, **config)).train().eval()
    assert not asked
    transformers.AutoModel.from_pretrained(folder).train()
    assert asked, "transformers no longer fetches kernels by these calls"


def test_a_quantised_checkpoint_needs_trust(way):
    folder, load = way
    with pytest.raises(OutdomainError, match="trust_remote_code: true"):
        load(with_config(folder, quantization_config={"quant_method": "mxfp4"}))
