"""Tools built on the codec. Neither encoding nor decoding needs them."""
