"""All that differs between the releases of the SDK that have middleware, which are 0.108 and later."""

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn

import anthropic

from weft_codec import WeftError
from weft_codec._for_shell import NEW_VERSION, OLD_VERSION, Platform

_VERSION = tuple(map(int, anthropic.__version__.split(".")[:2]))
if _VERSION < (0, 108):
    raise ImportError(f"weft-anthropic needs anthropic 0.108 or later, and {anthropic.__version__} is installed")

RUNS_MODELS = _VERSION >= (2, 0)
DEFAULT_API_VERSION = NEW_VERSION if _VERSION >= (2, 0) else OLD_VERSION
_COPIES_BEDROCK_CLIENTS = _VERSION >= (2, 6)
SHOWS_CLIENT_HEADERS = _VERSION >= (2, 17)
OPAQUE_STREAMS: tuple[Platform, ...] = () if _VERSION >= (2, 21) else ("bedrock",)
"""The platforms whose streams reach a middleware in a binary format of their own, and not as events."""

if TYPE_CHECKING or _VERSION >= (1, 0):
    import httpx2 as http
else:  # pragma: no cover - CI runs it on SDK 0
    import httpx as http

__all__ = [
    "DEFAULT_API_VERSION",
    "FOR_BETA_ONLY",
    "OPAQUE_STREAMS",
    "RUNS_MODELS",
    "SHOWS_CLIENT_HEADERS",
    "ModelMiddleware",
    "ModelNeedsNewerSdk",
    "body_of",
    "changed",
    "check_can_copy",
    "client_classes",
    "http",
    "is_opaque",
]


def _those_that_exist(*names: str) -> tuple[Any, ...]:
    return tuple(getattr(anthropic, name) for name in names if hasattr(anthropic, name))


FOR_BETA_ONLY = _those_that_exist("BetaRefusalFallbackMiddleware", "BetaAutoResumeMiddleware")
"""The middleware that acts only on calls of `client.beta`."""


def client_classes() -> tuple[Any, ...]:
    clouds = ("", "AWS", "Bedrock", "BedrockMantle", "Foundry", "GoogleCloud", "Vertex")
    return _those_that_exist(*(f"{mode}Anthropic{cloud}" for mode in ("", "Async") for cloud in clouds))


def is_opaque(response: http.Response) -> bool:
    """Whether it is the stream of one of `OPAQUE_STREAMS`."""
    return "vnd.amazon.eventstream" in response.headers.get("content-type", "")


class ModelMiddleware(anthropic.Middleware):
    """Marks the middleware of a model's own client."""


class ModelNeedsNewerSdk:
    """Stands for `Model` and `AsyncModel` before SDK 2, so that an app which only imports them still runs."""

    def __init__(self, *args: object, **keywords: object) -> NoReturn:
        raise _too_old("Model", "2.0")


def check_can_copy(platform: Platform) -> None:
    """Before 2.6, the copy of a Bedrock client loses its HTTP client, with any proxy, and its AWS profile."""
    if platform in ("bedrock", "bedrock-mantle") and not _COPIES_BEDROCK_CLIENTS:
        raise _too_old("Model on Bedrock", "2.6")


def _too_old(what: str, oldest: str) -> WeftError:
    return WeftError(f"{what} needs anthropic {oldest} or later, and {anthropic.__version__} is installed; upgrade it")


def body_of(request: anthropic.APIRequest) -> Any:
    """Before SDK 2, `extra_body` is merged in only after the middleware has run."""
    body, extra = request.json, request.options.extra_json
    if extra and isinstance(body, dict):  # pragma: no cover - CI runs it on SDK 0 and 1
        return {key: value for key, value in {**body, **extra}.items() if not isinstance(value, anthropic.Omit)}
    return body


def changed(request: anthropic.APIRequest, body: object, headers: Mapping[str, str]) -> anthropic.APIRequest:
    """The request with this whole body, and these headers over its own."""
    # `copy` would first copy the old body, all the way down. The method is `copy` in pydantic 1.
    shallow, options = copy.copy(request), request.options
    emptied = {"json_data": None, "extra_json": None}
    shallow.options = (getattr(options, "model_copy", None) or options.copy)(update=emptied)
    kept = {name: value for name, value in request.headers.items() if name.lower() not in headers}
    return shallow.copy(body=body, headers={**kept, **headers})
