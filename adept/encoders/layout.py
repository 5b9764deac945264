"""What a model's settings files say, read without its weights."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from adept.encoders.families import families
from adept.encoders.families.base import Family, UnsupportedVariant
from adept.encoders.source import Source
from adept.errors import InvalidInput

# sentence-transformers' older flags, in the order in which it joins their vectors.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_ACTIVATIONS = ("Identity", "Tanh", "ReLU", "GELU", "Sigmoid", "SiLU")


@dataclass(frozen=True)
class Dense:
    """A linear layer after pooling."""

    path: str
    outputs: int
    activation: str


@dataclass(frozen=True)
class Normalize:
    """Scaling to unit length after pooling."""


@dataclass
class Layout:
    """A model's shape and its sentence-transformers settings; without them, mean pooling."""

    family: Family
    width: int
    positions: int
    max_length: int | None = None
    lower_case: bool = False
    instruction: str = ""
    pool_instruction: bool = True
    pooling: tuple[str, ...] = ("mean",)
    after_pooling: list[Dense | Normalize] = field(default_factory=list)
    capabilities: tuple[str, ...] = ("pool",)

    @property
    def normalizes(self) -> bool:
        return self.after_pooling[-1:] == [Normalize()]

    @property
    def dimensions(self) -> int:
        sizes = [step.outputs for step in self.after_pooling if isinstance(step, Dense)]
        return sizes[-1] if sizes else self.width * len(self.pooling)


def read_layout(source: Source) -> Layout:
    """Read a model's settings, refusing by name whatever would not be honoured."""
    folder = source.settings()
    try:
        layout = _from_config(source.name, _read(folder / "config.json"))
        if (folder / "modules.json").exists():
            _add_sentence_settings(source.name, folder, layout)
    except (KeyError, TypeError, ValueError) as error:
        raise _unsupported(source.name, f"has settings that cannot be read ({error!r}).") from error
    return layout


def _from_config(name: str, config: dict[str, Any]) -> Layout:
    model_type = config.get("model_type", "unknown")
    if model_type not in families():
        supported = ", ".join(family.title for family in families().values())
        message = f"has the architecture {model_type!r}. Choose one of: {supported}."
        raise _unsupported(name, message)
    family = families()[model_type]
    try:
        shape = family.shape(config)
    except UnsupportedVariant as variant:
        raise _unsupported(name, f"is a {model_type!r} with {variant}.") from variant
    capabilities = ("pool", shape.head) if shape.head else ("pool",)
    return Layout(family, shape.width, shape.positions, capabilities=capabilities)


def _add_sentence_settings(name: str, folder: Path, layout: Layout) -> None:
    encoder = _read(next(folder.glob("sentence_*_config.json"), folder / "none"))
    layout.max_length = encoder.get("max_seq_length")
    layout.lower_case = encoder.get("do_lower_case", False)
    general = _read(folder / "config_sentence_transformers.json")
    layout.instruction = (general.get("prompts") or {}).get(
        general.get("default_prompt_name")
    ) or ""
    for module in _read(folder / "modules.json"):
        kind, path = module["type"].rpartition(".")[2], module["path"]
        if Path(path).name != path or path == "..":
            raise _unsupported(name, "has a module outside its own folder.")
        config = _read(folder / path / "config.json")
        activation = config.get("activation_function", "Tanh").rpartition(".")[2]
        if kind == "Pooling":
            flagged = [mode for flag, mode in _POOLING_FLAGS.items() if config.get(flag)]
            modes = config.get("pooling_mode") or flagged or "mean"
            layout.pooling = (modes,) if isinstance(modes, str) else tuple(modes)
            layout.pool_instruction = config.get("include_prompt", True)
            if not set(layout.pooling) <= set(_POOLING_FLAGS.values()):
                raise _unsupported(name, f"uses the unsupported pooling {modes!r}.")
        elif kind == "Normalize":
            layout.after_pooling.append(Normalize())
        elif kind == "Dense" and activation in _ACTIVATIONS and not config.get("use_residual"):
            layout.after_pooling.append(Dense(path, config["out_features"], activation))
        elif kind != "Transformer" or path:
            raise _unsupported(name, f"uses an unsupported module, {kind!r} in {path!r}.")


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _unsupported(name: str, reason: str) -> InvalidInput:
    return InvalidInput("unsupported_model", f"The model {name!r} {reason}", "model")
