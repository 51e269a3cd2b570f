"""What the `Repair` middleware needs of the codec beyond its public names. None of it is promised to anyone else."""

from weft_codec._api.names import Alias
from weft_codec._middleware.batches import mend_batch
from weft_codec._middleware.cut_streams import CutDetector
from weft_codec._middleware.restorer import Restorer
from weft_codec._middleware.tries import Settings, Tries, outgoing_of
from weft_codec._rejections.case import Left
from weft_codec._rejections.reading import Rejection, read_rejection

__all__ = [
    "Alias",
    "CutDetector",
    "Left",
    "Rejection",
    "Restorer",
    "Settings",
    "Tries",
    "mend_batch",
    "outgoing_of",
    "read_rejection",
]
