"""Gemma 3's text network: bidirectional as EmbeddingGemma, or causal as a language model."""

from typing import Any

from torch import Tensor

from adept.encoders.families.base import UnsupportedVariant
from adept.encoders.families.rotary import Decoder


class Gemma3(Decoder):
    name = "gemma3_text"
    title = "Gemma 3"

    def check(self, config: dict[str, Any]) -> None:
        super().check(config)
        if config.get("attn_logit_softcapping"):
            raise UnsupportedVariant("attn_logit_softcapping")

    def looks_ahead(self, config: dict[str, Any]) -> bool:
        return bool(config.get("use_bidirectional_attention")) or not config.get("is_causal", True)

    def head_logits(self, network: Any, states: Tensor) -> Tensor:
        logits, cap = super().head_logits(network, states), network.config.final_logit_softcapping
        return logits if cap is None else (logits / cap).tanh() * cap
