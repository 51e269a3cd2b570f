"""From a request and its options to the body and headers that the API takes."""
