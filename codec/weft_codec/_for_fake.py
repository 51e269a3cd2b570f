"""What `weft_anthropic.testing` needs of the codec beyond its public names. It stays off the production path."""

from weft_codec._toolkit.simulation import cached, positions, within

__all__ = ["cached", "positions", "within"]
