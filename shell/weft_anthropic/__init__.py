"""A thin shell that opens the official SDK's stream and feeds it through `weft_codec`."""

from importlib import import_module
from typing import TYPE_CHECKING

from weft_anthropic._cost import cost
from weft_anthropic._errors import RequestsDeniedError, StreamDeadlineError, StreamIdleError
from weft_anthropic._stream.aio import AsyncModelLike, AsyncModelStream
from weft_anthropic._stream.sync import ModelLike, ModelStream

__all__ = [
    "AsyncModel",
    "AsyncModelLike",
    "AsyncModelStream",
    "Model",
    "ModelLike",
    "ModelStream",
    "Repair",
    "RequestsDeniedError",
    "StreamDeadlineError",
    "StreamIdleError",
    "cost",
    "retry_after",
    "retryable",
]

# These need the SDK, which takes over a second to import.
_LAZY = {
    "AsyncModel": "_model.aio",
    "Model": "_model.sync",
    "Repair": "_repair.middleware",
    "retry_after": "_retries",
    "retryable": "_retries",
}

if TYPE_CHECKING:
    from weft_anthropic._model.aio import AsyncModel
    from weft_anthropic._model.sync import Model
    from weft_anthropic._repair.middleware import Repair
    from weft_anthropic._retries import retry_after, retryable
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        # Under the command `run`, importing the SDK imports `Repair`, so none of our modules may be half loaded then.
        import_module("anthropic")
        sdk = import_module(f"{__name__}._sdk")
        if name.endswith("Model") and not sdk.RUNS_MODELS:  # pragma: no cover - CI runs it on SDK 0 and 1
            return sdk.ModelNeedsNewerSdk
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
