"""The forward pass of BERT and its close relatives (Devlin et al. 2019) over a flat batch.

It calls the Hugging Face model's own submodules, so weights are loaded and saved as usual.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from outdomain.neural.batches import Batch
from outdomain.neural.precision import prepacked

COUNT_FROM_ZERO = {"bert", "electra", "ernie"}
COUNT_FROM_PADDING = {"roberta", "xlm-roberta", "camembert", "mpnet"}
SAFE_TOTAL = 1e30  # bfloat16 reaches 3e38


def supports(model: Any) -> bool:
    config = model.config
    return (
        config.model_type in COUNT_FROM_ZERO | COUNT_FROM_PADDING
        # A checkpoint's own code may keep the name and change the layers.
        and type(model).__module__.startswith("transformers.models.")
        and not getattr(config, "is_decoder", False)
    )


def fused(model: Any, dtype: torch.dtype) -> Any:
    """`prepacked`, with each activation inside the product before it. In float32, that is slower."""
    model = prepacked(model, dtype)
    if model.config.hidden_act == "gelu" and dtype == torch.bfloat16:
        for layer in model.encoder.layer:
            layer.intermediate.dense.activation = "gelu"
            layer.intermediate.intermediate_act_fn = nn.Identity()
    return model


def forward(model: Any, batch: Batch, keep: Tensor | None, dtype: torch.dtype) -> Tensor:
    """The last hidden state of the slots in `keep`, or of all: (slots, hidden). Products are in `dtype`."""
    ids, types, positions, owners = batch.slots
    if model.config.model_type in COUNT_FROM_PADDING:
        positions = positions + model.config.pad_token_id + 1
    hidden = model.embeddings(
        input_ids=ids[None], token_type_ids=types[None], position_ids=positions[None]
    ).squeeze(0)
    if hasattr(model, "embeddings_project"):  # ELECTRA, when its embeddings are narrower
        hidden = model.embeddings_project(hidden)
    is_mpnet = model.config.model_type == "mpnet"
    # With its states rounded too, MPNet's vector for a rare text falls below a cosine of 0.999.
    hidden = hidden if is_mpnet else hidden.to(dtype)
    # Fillers attend to one another, so no row of a mask is empty.
    masks = [
        torch.where(owner[:, None, :, None] == owner[:, None, None, :], 0.0, -torch.inf).to(dtype)
        if block.masked
        else None
        for block, owner in zip(batch.blocks, batch.cut(owners), strict=True)
    ]
    if is_mpnet:  # its attention is biased by distance, which is the same wherever in a row a text lies
        biases = (model.encoder.compute_position_bias(block[:1]).contiguous() for block in batch.cut(ids))
        masks = [bias if mask is None else bias + mask for bias, mask in zip(biases, masks, strict=True)]
    layers = model.encoder.layer
    for layer in layers:
        outer = layer.attention
        inner = outer.attn if is_mpnet else outer.self
        projections = (inner.q, inner.k, inner.v) if is_mpnet else (inner.query, inner.key, inner.value)
        rounded = hidden.to(dtype)
        context = _attend(inner, [project(rounded) for project in projections], batch, masks)
        if keep is not None and layer is layers[-1]:  # nothing reads the other slots after this
            context, hidden = context.index_select(0, keep), hidden.index_select(0, keep)
        if is_mpnet:
            hidden = outer.LayerNorm(outer.dropout(inner.o(context)) + hidden)
        else:
            hidden = outer.output(context, hidden)
        hidden = layer.output(layer.intermediate(hidden.to(dtype)), hidden)
    states: Tensor = hidden
    return states


def _attend(attention: Any, projected: list[Tensor], batch: Batch, masks: list[Tensor | None]) -> Tensor:
    """A block's mask is added to its scores."""
    queries, keys, values = (
        batch.cut(flat.unflatten(1, (attention.num_attention_heads, -1))) for flat in projected
    )
    dropout = attention.dropout.p if attention.training else 0.0
    contexts = []
    for *block, mask in zip(queries, keys, values, masks, strict=True):
        query, key, value = (part.transpose(1, 2) for part in block)  # (rows, heads, width, size)
        if query.is_cpu and dropout:  # the fused CPU kernel has none
            context = attention.dropout(_scores(query, key, mask).softmax(-1)) @ value
        elif query.is_cpu and query.dtype == torch.bfloat16 and not query.requires_grad:
            context = attend_in_bfloat16(query, key, value, mask)
        else:
            context = functional.scaled_dot_product_attention(query, key, value, mask, dropout)
        contexts.append(context.transpose(1, 2).flatten(2).flatten(0, 1))
    return torch.cat(contexts) if len(contexts) > 1 else contexts[0]


def _scores(query: Tensor, key: Tensor, mask: Tensor | None) -> Tensor:
    scores = (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3)
    return scores if mask is None else scores.add_(mask)


def attend_in_bfloat16(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    """Attention on a CPU, in a third of the time that torch's fused kernel or its softmax would take.

    Softmax subtracts each row's maximum only to stay in range, and scores seldom leave it. Those that do
    are also too large for bfloat16 to tell apart, so their block is done again in float32.
    """
    # With its scores and their bias rounded, MPNet's vector for a rare text falls below a cosine of 0.999.
    if mask is not None and mask.shape[1] > 1:
        return _in_float32(query, key, value, mask)
    key = key.contiguous()
    weights = _scores(query, key, mask).exp_()
    totals = weights.sum(-1, keepdim=True)
    least, most = totals.aminmax()
    if not 1 / SAFE_TOTAL < float(least) <= float(most) < SAFE_TOTAL:
        return _in_float32(query, key, value, mask)
    return (weights @ value).div_(totals)


def _in_float32(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    exact = (None if part is None else part.float() for part in (query, key, value, mask))
    return functional.scaled_dot_product_attention(*exact).to(value.dtype)
