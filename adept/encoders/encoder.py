"""The one encoding path that training, scoring and serving share."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
import transformers
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from adept.adapters import Adapter, LowRank, Prefix, Projection, Weights
from adept.adapters.projection import before_head
from adept.encoders import attention
from adept.encoders.base import Adaptable
from adept.encoders.device import choose_device
from adept.encoders.layout import Layout, read_layout
from adept.encoders.packing import Packing
from adept.encoders.pooling import Pooler
from adept.encoders.source import Source
from adept.encoders.tokens import Tokenizer, Tokens, by_length
from adept.errors import Corrupt, InvalidInput
from adept.progress import Progress, silent

A = TypeVar("A", bound=Adapter)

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


class Encoder(Adaptable):
    """A frozen transformer that turns texts into vectors.

    Args:
        model: A Hugging Face name, `name@revision`, or the path of a folder.
        device: "auto" (CUDA where there is one), "cpu", "cuda" or "cuda:<index>".

    Raises:
        AdeptError: If the model cannot be found, or is of a family that is not supported.

    Example:
        >>> encoder = adept.Encoder("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    """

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
        self.family = self.layout.family
        folder = model.files()
        self.tokenize = Tokenizer(self.layout, folder)
        network, head = _load_network(model.name, folder, self.layout)
        self.network = network.to(self.device)
        matrices = self.family.linear_matrices(self.network.base_model)
        # The inputs and outputs of each layer that takes low-rank weights.
        self.linear_shapes = {name: (len(each), each.shape[1]) for name, each in matrices.items()}
        self.has_head = head
        self.capabilities = self.layout.capabilities if head else ("pool",)
        self.pooler = Pooler(self.layout, folder, self.tokenize.pool_from, self.device)

    def embed(self, texts: str | Sequence[str], adapter: Adapter | None = None) -> NDArray[Any]:
        """Embed texts, with the model's own pooling. A long text is cut at the model's limit.

        Args:
            texts: One text, or several.
            adapter: The `adapter` of a result of `debias`. Without it, the base model's vectors.

        Returns:
            A float32 array of shape [texts, dimensions].

        Example:
            >>> encoder.embed(["She is a pilot.", "He is a pilot."], debiased.adapter).shape
            (2, 384)
        """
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
        shared = {(each.body, each.projections) for each in adapted.values()}
        assert len(shared) == 1, "Only prompts can differ within a batch."
        body, projections = shared.pop()
        packing = Packing(texts, [adapted[each].prefix for each in adapters], self.device)
        config = self.network.config
        ids = self._end_to_end([text.ids for text in texts])
        positions = self._end_to_end([self.family.position_ids(config, text.ids) for text in texts])
        segments = None
        if self.family.has_segments and any(text.second for text in texts):
            segments = self._end_to_end([text.segments() for text in texts])
        layers = attention.run(body, ids, positions, packing, all_layers, segments)
        return States(tuple(layer.squeeze(0) for layer in layers), packing, projections)

    def pool(
        self, states: States, pooling: str | None = None, normalize: bool | None = None
    ) -> Tensor:
        blocks = states.packing.padded(states.layers[-1].float())
        edits = states.projections
        vectors = [self.pooler(block, mask, pooling, normalize, edits) for block, mask in blocks]
        return torch.cat(vectors)[states.packing.text_order]

    def head_logits(self, states: Tensor) -> Tensor:
        """The language-model head: [positions, width] -> [positions, vocabulary]"""
        return self.family.head_logits(self.network, states)

    def prefix_shape(self, length: int) -> tuple[int, int, int, int]:
        return self.family.prefix_shape(self.network.config, length)

    def _end_to_end(self, rows: Sequence[ArrayLike]) -> Tensor:
        """A row for each text -> [1, tokens]"""
        return torch.from_numpy(np.concatenate(rows, dtype=np.int64))[None].to(self.device)

    def adapted(self, adapter: Adapter | None) -> Adapted:
        body, prefix, projections = self.network.base_model, None, []
        for each in self._to_apply(adapter):
            if isinstance(each, Weights) and each.fits(body, self.device):
                body = each.applied_to(body, self.device)
            elif isinstance(each, LowRank) and each.fits(self.linear_shapes):
                body = each.applied_to(body)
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

    def check_adapter(self, adapter: Adapter | None) -> None:
        self.adapted(adapter)

    def applied(self, kind: type[A], adapter: Adapter | None) -> list[A]:
        """The adapters of one kind that a call with `adapter` runs, an earlier job's included."""
        return [each for each in self._to_apply(adapter) if isinstance(each, kind)]

    def merged_weights(self, adapter: Adapter | None) -> Weights:
        """A copy of the adapted network's weights, with any low-rank weights merged into it."""
        self.check_adapter(adapter)
        base, earlier = self.network.base_model, self.applied(Weights, adapter)
        weights = Weights.copy_of(earlier[0].applied_to(base, self.device) if earlier else base)
        for low_rank in self.applied(LowRank, adapter):
            low_rank.merge_into(self.family.linear_matrices(weights.applied_to(base, self.device)))
        return weights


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
            attn_implementation=layout.family.attn_implementation,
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
    layout.family.patch(network)
    return network.eval().requires_grad_(False), head and not missing
