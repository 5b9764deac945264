"""Copies of a network that share its tensors, in which layers can be replaced."""

import copy

from torch import nn


def copy_sharing_tensors(network: nn.Module) -> nn.Module:
    """A copy of the network's modules, around the same parameters and buffers."""
    # deepcopy takes what is in its memo as already copied.
    shared = {id(tensor): tensor for tensor in (*network.parameters(), *network.buffers())}
    return copy.deepcopy(network, memo=shared)
