"""The two losses of ADEPT (Yang et al., AAAI 2023). Divergences are in bits."""

import math
from itertools import combinations
from typing import Any

import torch
from torch import Tensor

from adept.training.forward import Divergence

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


class StateDivergence(Divergence):
    """Equation 8.

    The paper does not say how a state becomes a distribution. As in its authors' code, this adds
    the KL divergences of the softmax of h and of -h. Their sum is f(h) - f(b) - f'(b) . (h - b) for
    the base's state b and f(h) = logsumexp(h) + logsumexp(-h), so b's part can be computed once.
    """

    def target(self, base: Tensor) -> Tensor:
        value, slope = _f_and_gradient(base)
        return torch.cat([slope, (torch.linalg.vecdot(slope, base) - value)[:, None]], dim=1)

    def __call__(self, target: Tensor, new: Tensor) -> Tensor:
        slope, rest = target[:, :-1], target[:, -1]
        above: Tensor = _AboveTangent.apply(new, slope)  # type: ignore[no-untyped-call]
        return (above + rest) / math.log(2)


class _AboveTangent(torch.autograd.Function):
    """f(h) - slope . h. Autograd's own backward pass takes a fifth of a training step."""

    @staticmethod
    def forward(context: Any, states: Tensor, slope: Tensor) -> Tensor:
        value, own = _f_and_gradient(states)
        context.save_for_backward(own.sub_(slope))
        along: Tensor = torch.linalg.vecdot(slope, states)
        return value - along

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return gradients[0][:, None] * context.saved_tensors[0], None


def _f_and_gradient(states: Tensor) -> tuple[Tensor, Tensor]:
    """For f(h) = logsumexp(h) + logsumexp(-h), as in `StateDivergence`."""
    rising, falling = states.softmax(dim=-1), (-states).softmax(dim=-1)
    peaks = rising.amax(dim=-1) * falling.amax(dim=-1)
    return states.amax(dim=-1) - states.amin(dim=-1) - peaks.log(), rising.sub_(falling)


def _kl(log_p: Tensor, log_q: Tensor) -> Tensor:
    return (log_p.exp() * (log_p - log_q)).sum(dim=-1) / math.log(2)
