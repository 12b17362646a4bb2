"""Distances from a predicted distribution over tokens to the true token.

The target is one-hot, which gives each a closed form and avoids the logarithm of zero.
Each takes log-probabilities (tokens, vocabulary) and the true ids (tokens,), and gives a loss a token.
"""

import math

import torch
from torch import Tensor


def kl(log_probabilities: Tensor, tokens: Tensor) -> Tensor:
    """KL(target || prediction) (Kullback and Leibler 1951), which here is the cross-entropy."""
    return -log_probabilities.gather(1, tokens[:, None])[:, 0]


def jensen_shannon(log_probabilities: Tensor, tokens: Tensor) -> Tensor:
    """The mean KL divergence of the target and the prediction from their average."""
    log_p = -kl(log_probabilities, tokens)
    p = log_p.exp()
    return math.log(2) + (p * log_p - (1 + p) * p.log1p()) / 2


def wasserstein(log_probabilities: Tensor, tokens: Tensor, embeddings: Tensor) -> Tensor:
    """The cost of moving all mass to the true token: its expected distance in embedding space."""
    with torch.no_grad():  # or the model could shrink the loss by shrinking its embeddings
        distances = torch.cdist(embeddings[tokens], embeddings)
    return (log_probabilities.exp() * distances).sum(1)


def symmetric_kl(first: Tensor, second: Tensor) -> Tensor:
    """The regulariser of R3F (Aghajanyan et al. 2021), between two sets of log-probabilities."""
    return ((first.exp() - second.exp()) * (first - second)).sum(1)
