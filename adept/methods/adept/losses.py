"""The two losses of ADEPT (Yang et al., AAAI 2023). Divergences are in bits."""

import math
from itertools import combinations

import torch
from torch import Tensor

REPRESENTATION_WEIGHT = 7 / 3  # lambda in equation 1


def bias_loss(prototypes: Tensor, neutral: Tensor, rho: float) -> Tensor:
    """Equations 4 to 6, for prototypes [groups, width] and neutral states [words, width].

    Each group spreads a Gaussian neighbourhood over the neutral words. The loss is the
    Jensen-Shannon divergence between neighbourhoods, summed over pairs of groups.
    """
    distances = (prototypes[:, None] - neutral[None]).square().sum(dim=-1)
    log_p = torch.log_softmax(-distances / (2 * rho**2), dim=-1)  # a plain exponential underflows
    total = prototypes.new_zeros(())
    for p, q in combinations(log_p, 2):
        middle = torch.logaddexp(p, q) - math.log(2)
        total = total + (_kl(p, middle) + _kl(q, middle)) / 2
    return total


def state_divergence(base: Tensor, prompted: Tensor) -> Tensor:
    """Equation 8 for each token, from states [tokens, layers, width].

    The paper does not say how a state becomes a distribution. As in its authors' code, this adds
    the divergences of the softmax of h and of -h, and averages over layers.
    """
    rising = _kl(base.log_softmax(dim=-1), prompted.log_softmax(dim=-1))
    falling = _kl((-base).log_softmax(dim=-1), (-prompted).log_softmax(dim=-1))
    return (rising + falling).mean(dim=-1)


def _kl(log_p: Tensor, log_q: Tensor) -> Tensor:
    return (log_p.exp() * (log_p - log_q)).sum(dim=-1) / math.log(2)
