"""The one encoding path that training, scoring and serving share."""

import copy
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from torch import Tensor
from transformers.activations import GELUActivation, NewGELUActivation

from adept.adapters import Adapter, Prefix, Projection, Weights, stacked, unstack
from adept.encoders import attention
from adept.encoders.device import choose_device
from adept.encoders.head import before_head
from adept.encoders.layout import Layout, read_layout
from adept.encoders.packing import Packing
from adept.encoders.pooling import Pooler
from adept.encoders.source import Source
from adept.encoders.tokens import Tokenizer, Tokens, by_length
from adept.errors import Corrupt, InvalidInput
from adept.progress import Progress, silent

# transformers patches its own classes while it loads, and two loads at once leave them patched.
_LOADING = threading.Lock()


@dataclass(frozen=True)
class States:
    """The hidden states of a batch's tokens, text after text."""

    layers: tuple[Tensor, ...]  # each [tokens, width]; the last is the output
    packing: Packing
    projections: tuple[Projection, ...] = ()

    def for_head(self) -> Tensor:
        return before_head(self.layers[-1], self.projections)


class Adapted(NamedTuple):
    body: Any  # the network to run
    prefix: Prefix | None
    projections: tuple[Projection, ...]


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
        self.has_head = head
        self._start: Adapter | None = None
        self.capabilities = self.layout.capabilities if head else ("pool",)
        self.pooler = Pooler(self.layout, folder, self.tokenize.pool_from, self.device)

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

    def unit_vectors(
        self, texts: Sequence[str], adapter: Adapter | None, progress: Progress
    ) -> NDArray[Any]:
        return self.vectors(self.tokenize(texts), adapter, normalize=True, progress=progress)

    def states(
        self,
        texts: Sequence[Tokens],
        adapter: Adapter | Sequence[Adapter | None] | None = None,
        *,
        all_layers: bool = False,
    ) -> States:
        """Run one batch. With `all_layers`, the embedding layer comes first.

        Each text can have a prompt of its own, or none. Other adapters take the whole batch.
        """
        adapters = adapter if isinstance(adapter, Sequence) else [adapter] * len(texts)
        adapted = {each: self.adapted(each) for each in dict.fromkeys(adapters)}
        ((body, projections),) = {(each.body, each.projections) for each in adapted.values()}
        packing = Packing(texts, [adapted[each].prefix for each in adapters], self.device)
        ids, positions = (
            torch.from_numpy(np.concatenate(rows, dtype=np.int64))[None].to(self.device)
            for rows in ([text.ids for text in texts], list(map(self._positions, texts)))
        )
        segments = None
        if self.layout.architecture == "bert" and any(text.second for text in texts):
            flags = [0 < text.second <= at for text in texts for at in range(len(text.ids))]
            segments = torch.tensor([flags], dtype=torch.long, device=self.device)
        layers = attention.run(body, ids, positions, packing, all_layers, segments)
        return States(tuple(layer.squeeze(0) for layer in layers), packing, projections)

    def pool(
        self, states: States, pooling: str | None = None, normalize: bool | None = None
    ) -> Tensor:
        blocks = states.packing.padded(states.layers[-1].float())
        edits = states.projections
        vectors = [self.pooler(block, mask, pooling, normalize, edits) for block, mask in blocks]
        return torch.cat(vectors)[states.packing.text_order]

    def prefix_shape(self, length: int) -> tuple[int, int, int, int]:
        config = self.network.config
        heads = config.num_attention_heads
        return config.num_hidden_layers, heads, length, self.layout.width // heads

    def _positions(self, text: Tokens) -> NDArray[Any]:
        if not (first := self.layout.first_position):
            return np.arange(len(text.ids))
        # RoBERTa and its kin give no position to the padding id, even where a text spells it out.
        counted = np.not_equal(text.ids, first - 1)
        return np.asarray(counted.cumsum() * counted + first - 1)

    def adapted(self, adapter: Adapter | None) -> Adapted:
        body, prefix, projections = self.network.base_model, None, []
        for each in unstack(stacked(self._start, adapter)):
            if isinstance(each, Weights) and each.fits(body, self.device):
                body = each.applied_to(body, self.device)
            elif isinstance(each, Prefix) and each.keys.shape == self.prefix_shape(each.length):
                prefix = each.to(self.device)
            elif isinstance(each, Projection) and each.fits(
                self.layout.width, self.layout.dimensions
            ):
                projections.append(each)
            else:
                raise Corrupt(
                    "wrong_adapter",
                    f"This is not an adapter for {self.source.name!r}. Give the `adapter` of a "
                    "debiased model, and use the base model that it came from.",
                )
        return Adapted(body, prefix, tuple(projections))

    def after(self, adapter: Adapter | None) -> "Encoder":
        """A view in which the adapted model is the base, for a job that starts from it."""
        view = copy.copy(self)
        view._start = stacked(self._start, adapter)
        return view


def _load_network(name: str, folder: Path, layout: Layout) -> tuple[Any, bool]:
    """The network, and whether it has a trained LM head."""
    loader: Any = {
        "pool": transformers.AutoModel,
        "masked-lm": transformers.AutoModelForMaskedLM,
        "causal-lm": transformers.AutoModelForCausalLM,
    }[layout.capabilities[-1]]
    head = loader is not transformers.AutoModel
    with _LOADING:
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
    for module in list(network.modules()):
        if isinstance(module, GELUActivation):
            module.act = _gelu
        elif isinstance(getattr(module, "act", None), NewGELUActivation):
            module.act = torch.nn.GELU("tanh")  # the same function, in one pass and not eight
    return network.eval().requires_grad_(False), head and not missing


def _gelu(input: Tensor) -> Tensor:
    """torch gives a contiguous tensor to oneDNN, which compiles and keeps a kernel for each shape.
    Packed batches all differ in length, which would cost time, and fragment the heap."""
    if torch.compiler.is_exporting():
        return torch.nn.functional.gelu(input)
    return torch.nn.functional.gelu(input.mT).mT
