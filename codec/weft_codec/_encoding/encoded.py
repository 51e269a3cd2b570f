"""The result of encoding."""

import attrs
from attrs import field

from weft_codec._api.versions import SAMPLING_KEYS
from weft_codec._encoding.tools import Alias
from weft_codec._json import Object, without
from weft_codec._values.notes import Note

_COUNT_KEYWORDS = ("model", "messages", "system", "tools", "tool_choice", "thinking", "output_config")
_CREATE_KEYWORDS = (*_COUNT_KEYWORDS, "max_tokens", "stop_sequences", "container")
_NOT_COUNTED = (
    *SAMPLING_KEYS,
    *("max_tokens", "stop_sequences", "container", "metadata", "service_tier", "inference_geo", "diagnostics"),
    *("billing_policy", "fallbacks", "fallback_credit_token", "resumption", "server_timeout_minutes"),
)


@attrs.frozen
class Encoded:
    """A request as the API takes it. `body` is plain JSON without `stream`. Keep this to decode the reply."""

    body: Object = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    notes: tuple[Note, ...]
    _aliases: tuple[Alias, ...] = field(default=(), kw_only=True, repr=False, alias="_aliases")

    def sdk_kwargs(self) -> Object:
        """The keywords for the SDK's `client.messages.create`."""
        return self._keywords(self.body, _CREATE_KEYWORDS)

    def count_kwargs(self) -> Object:
        """The keywords for the SDK's `client.messages.count_tokens`, which rejects what only shapes a reply."""
        return self._keywords(without(self.body, *_NOT_COUNTED), _COUNT_KEYWORDS)

    def _keywords(self, body: Object, named: tuple[str, ...]) -> Object:
        extras = {"extra_body": without(body, *named), "extra_headers": dict(self.headers)}
        return {key: body[key] for key in named if key in body} | {key: item for key, item in extras.items() if item}
