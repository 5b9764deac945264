"""Low-rank weights that change a tiny model, without training."""

import torch

from adept.adapters import Factors, LowRank


def random_low_rank(encoder, seed=0, rank=4):
    generator = torch.Generator().manual_seed(seed)

    def drawn(*shape):
        return 0.15 * torch.randn(shape, generator=generator)

    return LowRank(
        {
            name: Factors(drawn(inputs, rank), drawn(rank, outputs))
            for name, (inputs, outputs) in encoder.linear_shapes.items()
        }
    )
