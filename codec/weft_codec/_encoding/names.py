"""Valid stand-ins for tool names and call ids."""

import hashlib
import re
from collections.abc import Iterable

from weft_codec._json import canonical


class Names:
    """Hands out names that fit every pattern of the API's, and never one twice."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._tries: dict[str, int] = {}

    def claim(self, name: str) -> bool:
        """Take a name as it is, if it is free."""
        if name in self._taken:
            return False
        self._taken.add(name)
        return True

    def derive(self, name: str) -> str:
        """Take a stand-in. Its hash makes it the same whatever other names are in use."""
        base = candidate = stand_in(name)
        while not self.claim(candidate):
            self._tries[base] = self._tries.get(base, 1) + 1
            candidate = f"{base}_{self._tries[base]}"
        return candidate


def stand_in(name: str) -> str:
    """At most 57 characters, which leaves room for a counter within the older limit of 64."""
    readable = re.sub(r"[^a-zA-Z0-9_-]", "_", name[:48])
    return f"{readable}_{hashlib.sha256(canonical(name).encode()).hexdigest()[:8]}"
