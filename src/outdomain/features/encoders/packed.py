"""The forward pass of BERT and its close relatives (Devlin et al. 2019) over a flat batch.

It calls the Hugging Face model's own submodules, so weights are loaded and saved as usual.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from outdomain.features.encoders.batches import Batch

COUNT_FROM_ZERO = {"bert", "electra", "ernie"}
COUNT_FROM_PADDING = {"roberta", "xlm-roberta", "camembert"}


def supports(model: Any) -> bool:
    config = model.config
    return (
        config.model_type in COUNT_FROM_ZERO | COUNT_FROM_PADDING
        # A checkpoint's own code may keep the name and change the layers.
        and type(model).__module__.startswith("transformers.models.")
        and not config.is_decoder
    )


def forward(model: Any, batch: Batch, keep: Tensor | None) -> Tensor:
    """The last hidden state of the slots in `keep`, or of all: (slots, hidden)."""
    ids, types, positions, owners = batch.slots
    if model.config.model_type in COUNT_FROM_PADDING:
        positions = positions + model.config.pad_token_id + 1
    hidden = model.embeddings(
        input_ids=ids[None], token_type_ids=types[None], position_ids=positions[None]
    ).squeeze(0)
    if hasattr(model, "embeddings_project"):  # ELECTRA, when its embeddings are narrower
        hidden = model.embeddings_project(hidden)
    # Fillers attend to one another, so no row of a mask is empty.
    masks = [
        owner[:, None, :, None] == owner[:, None, None, :] if block.masked else None
        for block, owner in zip(batch.blocks, batch.cut(owners), strict=True)
    ]
    layers = model.encoder.layer
    for layer in layers:
        context = _attend(layer.attention.self, hidden, batch, masks)
        if keep is not None and layer is layers[-1]:  # nothing reads the other slots after this
            context, hidden = context.index_select(0, keep), hidden.index_select(0, keep)
        hidden = layer.attention.output(context, hidden)
        hidden = layer.output(layer.intermediate(hidden), hidden)
    states: Tensor = hidden
    return states


def _attend(attention: Any, hidden: Tensor, batch: Batch, masks: list[Tensor | None]) -> Tensor:
    queries, keys, values = (
        batch.cut(project(hidden).unflatten(1, (attention.num_attention_heads, -1)))
        for project in (attention.query, attention.key, attention.value)
    )
    dropout = attention.dropout.p if attention.training else 0.0
    contexts = []
    for *block, mask in zip(queries, keys, values, masks, strict=True):
        query, key, value = (part.transpose(1, 2) for part in block)  # (rows, heads, width, size)
        if dropout and hidden.is_cpu:  # the fused CPU kernel has no dropout
            scores = (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3)
            if mask is not None:
                scores = scores.masked_fill(~mask, -torch.inf)
            context = attention.dropout(scores.softmax(-1)) @ value
        else:
            context = functional.scaled_dot_product_attention(query, key, value, mask, dropout)
        contexts.append(context.transpose(1, 2).reshape(-1, hidden.shape[1]))
    return torch.cat(contexts) if len(contexts) > 1 else contexts[0]
