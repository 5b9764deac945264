"""Qwen3, as a language model and as Qwen3-Embedding."""

from typing import Any

from adept.encoders.families.base import UnsupportedVariant
from adept.encoders.families.rotary import Decoder


class Qwen3(Decoder):
    name = "qwen3"
    title = "Qwen3"

    def check(self, config: dict[str, Any]) -> None:
        super().check(config)
        if config.get("use_bidirectional_attention") and not self.looks_ahead(config):
            raise UnsupportedVariant('use_bidirectional_attention, in place of "is_causal": false')

    def looks_ahead(self, config: dict[str, Any]) -> bool:
        return not config.get("is_causal", True)
