"""A fake Messages API, for testing agents with no key and no network."""

from weft_anthropic.testing._api import FakeAPI, Received
from weft_anthropic.testing._faults import Fault

__all__ = ["FakeAPI", "Fault", "Received"]
