"""Hypothesis strategies for transcripts, requests, options, bodies and replies. Needs the `hypothesis` extra.

A sound value needs no repair, whichever other sound values it is used with. A damaged one has several faults at once.
"""

from weft_codec.strategies._bodies import bodies
from weft_codec.strategies._replies import event_streams, replies
from weft_codec.strategies._requests import options, requests
from weft_codec.strategies._transcripts import transcripts

__all__ = ["bodies", "event_streams", "options", "replies", "requests", "transcripts"]
