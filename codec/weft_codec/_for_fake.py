"""What `weft_anthropic.testing` needs of the codec beyond its public names. It stays off the production path."""

from weft_codec._toolkit.rejections import in_the_apis_words
from weft_codec._toolkit.simulation import Simulation

__all__ = ["Simulation", "in_the_apis_words"]
