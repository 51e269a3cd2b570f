"""Which citations still hold once some of their sources are left out."""

import copy

from weft_codec._json import Object, as_count, as_list, as_object, as_text, kind_of

SEARCH = "web_search_tool_result"
_INDEXED = {
    "document": "document_index",
    "web_fetch_tool_result": "document_index",
    "search_result": "search_result_index",
}
"""A citation names such a source by its place among the others."""
SOURCES = frozenset({*_INDEXED, SEARCH})


class Sources:
    """The sources of a conversation so far. Give it the blocks in order."""

    def __init__(self) -> None:
        self.has_lost_any = False
        self._counts: dict[str, int] = {}
        self._first_lost: dict[str, int] = {}
        self._urls: set[str] = set()
        self._has_lost_search = False

    def copy(self) -> "Sources":
        twin = copy.copy(self)
        twin._counts, twin._first_lost, twin._urls = dict(self._counts), dict(self._first_lost), set(self._urls)
        return twin

    def keep(self, kind: str, block: Object) -> None:
        if key := _INDEXED.get(kind):
            self._counts[key] = self._counts.get(key, 0) + 1
        elif kind == SEARCH:
            self._urls.update(as_text(as_object(hit).get("url")) for hit in as_list(block.get("content")))

    def lose(self, kind: str) -> None:
        self.has_lost_any |= kind in SOURCES
        self._has_lost_search |= kind == SEARCH
        if key := _INDEXED.get(kind):
            self._first_lost.setdefault(key, self._counts.get(key, 0))

    def holds(self, citation: Object) -> bool:
        """Indexes are not renumbered, since the API does not say what it counts."""
        if kind_of(citation) == "web_search_result_location":
            return not self._has_lost_search or as_text(citation.get("url")) in self._urls
        return all(key not in citation or as_count(citation[key]) < first for key, first in self._first_lost.items())
