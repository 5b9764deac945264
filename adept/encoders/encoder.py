"""The one encoding path that training, scoring and serving share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from torch import Tensor

from adept.encoders import attention
from adept.encoders.adapter import Adapter, Prefix, Weights
from adept.encoders.device import choose_device
from adept.encoders.layout import Layout, read_layout
from adept.encoders.pooling import Pooler
from adept.encoders.source import Source
from adept.encoders.tokens import Tokenizer, Tokens, by_length
from adept.errors import Corrupt, InvalidInput
from adept.progress import Progress, silent


@dataclass(frozen=True)
class States:
    """The hidden states of a padded batch."""

    layers: tuple[Tensor, ...]  # each [texts, tokens, width]; the last is the output
    mask: Tensor  # [texts, tokens], true at real tokens


class Encoder:
    """A frozen base model: a hub name, `name@revision`, or the path of a folder."""

    def __init__(self, model: str | Path | Source, *, device: str = "auto") -> None:
        if isinstance(model, str) and model.startswith(("/", ".", "~")):
            model = Path(model).expanduser()
        if isinstance(model, str):
            name, _, revision = model.partition("@")
            model = Source.from_hub(name, revision or None)
        elif isinstance(model, Path):
            model = Source.from_folder(model)
        self.source = model
        self.device = choose_device(device)
        self.layout = read_layout(model)
        folder = model.files()
        self.tokenize = Tokenizer(self.layout, folder)
        network, head = _load_network(model.name, folder, self.layout)
        self.network = network.to(self.device)
        self.capabilities = ("pool", "masked-lm") if head else ("pool",)
        self._pooler = Pooler(self.layout, folder, self.device)

    def embed(self, texts: str | Sequence[str], adapter: Adapter | None = None) -> NDArray[Any]:
        """One row per text, from the base model or, given an adapter, the debiased one."""
        return self.vectors(self.tokenize([texts] if isinstance(texts, str) else texts), adapter)

    def vectors(
        self,
        texts: Sequence[Tokens],
        adapter: Adapter | None = None,
        *,
        pooling: str | None = None,
        normalize: bool | None = None,
        progress: Progress = silent,
    ) -> NDArray[Any]:
        """As `embed`, for tokenised texts. None means the model's own setting."""
        result = np.empty((len(texts), self.layout.dimensions), dtype=np.float32)
        done = 0
        with torch.inference_mode():
            for batch in by_length(texts):
                progress("embedding", done, len(texts))
                states = self.states([texts[i] for i in batch], adapter)
                result[batch] = self.pool(states, pooling, normalize).cpu().numpy()
                done += len(batch)
        return result

    def states(
        self, texts: Sequence[Tokens], adapter: Adapter | None = None, *, all_layers: bool = False
    ) -> States:
        """Run one batch. With `all_layers`, the embedding layer comes first."""
        body, prefix = self._adapted(adapter)
        lengths = [len(text.ids) for text in texts]
        longest = max(lengths)
        rows = [text.ids + (self.tokenize.pad_id,) * (longest - len(text.ids)) for text in texts]
        mask = (torch.arange(longest) < torch.tensor(lengths)[:, None]).to(self.device)
        with attention.attending_to(prefix):
            output = body(
                input_ids=torch.tensor(rows, device=self.device),
                attention_mask=mask,
                output_hidden_states=all_layers,
                return_dict=True,
            )
        return States(output.hidden_states if all_layers else (output.last_hidden_state,), mask)

    def pool(
        self, states: States, pooling: str | None = None, normalize: bool | None = None
    ) -> Tensor:
        mask = states.mask.clone()
        mask[:, : self.tokenize.pool_from] = False
        return self._pooler(states.layers[-1], mask, pooling, normalize)

    def prefix_shape(self, length: int) -> tuple[int, int, int, int]:
        config = self.network.config
        heads = config.num_attention_heads
        return config.num_hidden_layers, heads, length, self.layout.width // heads

    def _adapted(self, adapter: Adapter | None) -> tuple[Any, Prefix | None]:
        body = self.network.base_model
        if adapter is None:
            return body, None
        if isinstance(adapter, Weights) and adapter.fits(body):
            return adapter.applied_to(body, self.device), None
        if isinstance(adapter, Prefix) and adapter.keys.shape == self.prefix_shape(
            adapter.keys.shape[2]
        ):
            return body, adapter.to(self.device)
        raise Corrupt(
            "wrong_adapter",
            f"This is not an adapter for {self.source.name!r}. Give the `adapter` of a debiased "
            "model, and use the base model that it came from.",
        )


def _load_network(name: str, folder: Path, layout: Layout) -> tuple[Any, bool]:
    """The network, and whether it has a trained masked-LM head."""
    head = "masked-lm" in layout.capabilities
    loader = transformers.AutoModelForMaskedLM if head else transformers.AutoModel
    network, report = loader.from_pretrained(
        folder,
        attn_implementation=attention.implementation(layout.architecture),
        dtype=torch.float32,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    # transformers fills missing weights with random numbers, and a random model looks fair.
    missing = sorted(key for key in report["missing_keys"] if "pooler" not in key)
    body = [key for key in missing if not head or key.startswith(network.base_model_prefix)]
    if body:
        raise InvalidInput(
            "unsupported_model",
            f"The checkpoint of {name!r} lacks {len(body)} weights, such as {body[0]}.",
            "model",
        )
    attention.install(network)
    return network.eval().requires_grad_(False), head and not missing
