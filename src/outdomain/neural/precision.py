"""Choosing a model's number format and matrix kernels, once, from what the machine has."""

import copy
import os
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from outdomain import runtime

if TYPE_CHECKING:  # the training loops run without pydantic
    from outdomain.settings import Precision

# A narrower model spends its time outside matrix products, and would only lose digits.
NARROWEST = 128

# Unrelated texts on which a model in bfloat16 is compared with itself in float32. They are few, as every
# load reads them.
PROBES = (
    "ok",
    "Where is my refund?",
    "LOL best. day. EVER!!! #weekend",
    "Invoice 20417-B: 3 x 12.50 EUR, due 04/11",
    "Die Pumpe läuft nicht mehr. 谢谢",
    "The committee met on Tuesday, and agreed that the old bridge should be closed before winter. Nobody "
    "in the village was told until the barriers went up, so the baker now drives nine miles to reach a shop "
    "that she can see from her kitchen window.",
)


def _cpu_has_bfloat16() -> bool:
    """Whether the CPU multiplies it natively, and the user lets torch and oneDNN do so. Emulation is slow."""
    features = torch.cpu.get_capabilities()
    limit = (os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or "DEFAULT").upper()
    return (
        bool(features.get("avx512_bf16") or features.get("amx_bf16"))
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and not limit.startswith(("SSE", "AVX2"))
        and limit not in ("AVX", "AVX512_CORE", "AVX512_CORE_VNNI")
    )


def _suits_onednn(model: nn.Module) -> bool:
    return (
        next(model.parameters()).is_cpu
        and torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and any(_is_linear(part) and min(part.weight.shape) >= NARROWEST for part in model.modules())
    )


def _is_linear(module: nn.Module) -> bool:
    return type(module) in (nn.Linear, Conv1D)


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


class Prepacked(nn.Module):
    """A linear layer for inference, whose weights lie in the order in which oneDNN reads them."""

    def __init__(self, layer: Any, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias  # some architectures read these directly
        self.dtype = dtype
        self.activation = "none"  # or "gelu", which oneDNN then applies before it writes the result
        weight = layer.weight.detach().to(dtype)
        weight = weight.T if isinstance(layer, Conv1D) else weight
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 1024)
        self.offset = None if self.bias is None else self.bias.detach().to(self.dtype)

    def forward(self, input: Tensor) -> Tensor:
        product = torch.ops.mkldnn._linear_pointwise(
            input.to(self.dtype), self.packed, self.offset, self.activation, [], "none"
        )
        return product.to(input.dtype)


def prepacked(module: Any, dtype: torch.dtype, exact: nn.Module | None = None) -> Any:
    """A copy of `module` for inference, sharing its weights. Linear layers but `exact` compute in `dtype`."""
    if _is_linear(module):
        return Prepacked(module, torch.float32 if module is exact else dtype)
    clone = copy.copy(module)
    clone._modules = {
        name: None if child is None else prepacked(child, dtype, exact)
        for name, child in module._modules.items()
    }
    return clone


def drop_unpacked(module: nn.Module) -> None:
    """Free the weights that `prepacked` has copied. The model that it copied them from loses them too."""
    for layer in module.modules():
        if isinstance(layer, Prepacked):
            layer.weight.data = torch.empty(0)


class Convertible(Protocol):
    model: Any
    dtype: torch.dtype

    def converted(self, dtype: torch.dtype) -> Self:
        """A copy for inference whose matrix products are in `dtype`."""

    def agrees_with(self, exact: Self) -> bool:
        """Whether it gives the answers of `exact` to `PROBES`."""


C = TypeVar("C", bound=Convertible)


def in_bfloat16(exact: C, precision: "Precision") -> C | None:
    """A copy for inference, if bfloat16 is allowed, is fast on this CPU and suits the checkpoint."""
    if precision != "auto" or not _suits_onednn(exact.model) or not _cpu_has_bfloat16():
        return None
    if (fast := exact.converted(torch.bfloat16)).agrees_with(exact):
        return fast
    runtime.tell("This checkpoint loses too much in bfloat16, so it runs in float32, which is slower.")
    return None


def fastest(exact: C, precision: "Precision") -> C:
    """The model as it should run for inference on the device where it lies."""
    if not _suits_onednn(exact.model):
        return exact
    return in_bfloat16(exact, precision) or exact.converted(torch.float32)


def training_dtype(exact: Convertible, precision: "Precision") -> torch.dtype:
    """The format of the matrix products in training. The weights and the optimiser stay in float32."""
    if next(exact.model.parameters()).is_cuda:
        fast = precision == "auto" and torch.cuda.is_bf16_supported(False)
    else:
        fast = in_bfloat16(exact, precision) is not None
    return torch.bfloat16 if fast else torch.float32


def same_vectors(fast: Tensor, exact: Tensor) -> bool:
    """Whether each error is small beside the vector, and beside the differences between texts.

    A cosine alone would pass an encoder whose vectors all lie close together, as RoBERTa's do.
    """
    errors, spread = (fast - exact).norm(dim=1), (exact - exact.mean(0)).norm(dim=1).mean()
    # A cosine of 0.999 is an error of 4.5%. Half of that leaves room for texts that are harder than these.
    return bool((errors <= 0.0225 * exact.norm(dim=1)).all() and (errors <= 0.045 * spread).all())
