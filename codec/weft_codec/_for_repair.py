"""What the `Repair` middleware needs of the codec beyond its public names. None of it is promised to anyone else."""

from weft_codec._api.names import Alias
from weft_codec._middleware.batches import repair_batch
from weft_codec._middleware.cut_streams import STREAM_CUT, CutDetector
from weft_codec._middleware.memory import Memory
from weft_codec._middleware.tries import Endpoint, Tries
from weft_codec._rejections.reading import Rejection, read_rejection

__all__ = [
    "STREAM_CUT",
    "Alias",
    "CutDetector",
    "Endpoint",
    "Memory",
    "Rejection",
    "Tries",
    "read_rejection",
    "repair_batch",
]
