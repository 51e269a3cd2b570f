"""All of a request but its messages."""

from collections.abc import Mapping

import attrs

from weft_codec._api.names import Alias
from weft_codec._draft.nodes import Block
from weft_codec._json import Object, merged


@attrs.define
class Head:
    """A rule sets these, and never changes one in place."""

    settings: Object
    """The keys of the body, less `system`, `tools` and `messages`."""
    paths: dict[str, str] = attrs.Factory(dict)
    """For each setting that the caller gave, and for `effort` and `schema`, its place in their input."""
    level: str | None = None
    """The level of thinking that was asked for, whether or not the model has efforts."""
    tools: list[Block] = attrs.Factory(list)
    system: list[Block] = attrs.Factory(list)
    aliases: dict[str, Alias] = attrs.Factory(dict)
    overrides: Object = attrs.Factory(dict)
    """The caller's `extra_body`."""

    @property
    def sent(self) -> Object:
        return merged(self.settings, self.overrides)

    def set(self, **keys: object) -> None:
        """Sets these settings, and removes each one whose value is None."""
        gone = [key for key, value in keys.items() if value is None]
        self.settings = {key: value for key, value in (self.settings | keys).items() if key not in gone}

    def prompt_json(self, markers: Mapping[Block, object] | None = None) -> Object:
        """The `system` and `tools` of the body."""
        lists = (("system", self.system), ("tools", self.tools))
        return {key: [block.to_json(markers) for block in blocks] for key, blocks in lists if blocks}

    def path(self, key: str) -> str:
        return self.paths.get(key, key)
