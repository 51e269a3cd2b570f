"""What `Model` and `AsyncModel` share: their arguments, and the encoding of each call."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, Literal, TypeVar

from weft_anthropic._logs import NoteLog
from weft_anthropic._model.call import Call, seconds
from weft_anthropic._model.clients import Credentials, adopt
from weft_anthropic._model.conversations import Conversations
from weft_codec import ModelProfile, ModelRequest, Options, Thinking
from weft_codec._for_shell import Platform

ClientT = TypeVar("ClientT")


class ModelBase(Generic[ClientT]):
    __slots__ = (
        "__weakref__",
        "_conversations",
        "_credentials",
        "_idle_timeout",
        "_injected",
        "_log",
        "_options",
        "_pools",
    )
    _client_types: ClassVar[Any]

    def __init__(
        self,
        name: str,
        *,
        api_key: str | None = None,
        base_url: str | None = None,
        client: ClientT | None = None,
        max_retries: int | None = None,
        idle_timeout: float | None = None,
        max_tokens: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        stop: str | Iterable[str] | None = None,
        thinking: Thinking | bool | None = None,
        effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None,
        prompt_cache: bool | Literal["5m", "1h"] = False,
        context_management: Mapping[str, Any] | None = None,
        extra_body: Mapping[str, Any] | None = None,
        extra_headers: Mapping[str, str | Sequence[str]] | None = None,
        platform: Platform = "anthropic",
        repair: Literal["auto", "strict", "off"] = "auto",
        profile: ModelProfile | None = None,
    ) -> None:
        self._options = Options(
            name,
            max_tokens=max_tokens,
            temperature=temperature,
            top_p=top_p,
            stop=stop,
            thinking=thinking,
            effort=effort,
            prompt_cache=prompt_cache,
            context_management=context_management,
            extra_body=extra_body,
            extra_headers=extra_headers,
            platform=platform,
            repair=repair,
            profile=profile,
        )
        self._credentials = Credentials(api_key, base_url, max_retries)
        self._injected: Any = None
        if client is not None:
            if not isinstance(client, self._client_types):
                detail = "must be a client of the SDK, sync for Model and async for AsyncModel"
                raise TypeError(f"client: {detail}, not {type(client).__name__}")
            self._injected, self._options = adopt(client, self._options)
        if idle_timeout is None:
            # Bedrock sends no pings, and a model may think in silence. The SDK itself waits ten minutes.
            idle_timeout = 600 if self._options.platform.startswith("bedrock") else 60
        self._idle_timeout = seconds(idle_timeout, "idle_timeout")
        self._pools: dict[Any, Any] = {}
        self._conversations = Conversations()
        self._log = NoteLog()

    @property
    def name(self) -> str:
        """The model's id."""
        return self._options.model

    @property
    def options(self) -> Options:
        """What each request is encoded with: `encode(request, model.options)` shows what a call would send."""
        return self._options

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def _call(self, request: ModelRequest, timeout: float | None, *, streams: bool) -> Call:
        call = Call(self._conversations.encode(request, self._options), self._idle_timeout, timeout, streams=streams)
        self._log.notes(self, call.encoded.notes)
        return call
