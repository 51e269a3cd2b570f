import json

from hypothesis import reject
from hypothesis import strategies as st

from weft_codec import EncodeError, dump_messages, encode, load_messages
from weft_codec.strategies import options, requests

any_requests = requests(damaged=True) | requests()
any_options = options(damaged=True) | options()
modes = st.sampled_from(["auto", "off", "strict"])


def accepted(request, given_options):
    try:
        return encode(request, given_options)
    except EncodeError:
        reject()


def stored(messages):
    return load_messages(json.loads(json.dumps(dump_messages(messages), allow_nan=False)))


def unmarked(value):
    if isinstance(value, dict):
        return {key: unmarked(item) for key, item in value.items() if key != "cache_control"}
    return [unmarked(item) for item in value] if isinstance(value, list) else value


def containers(value):
    """Every dict and list in a JSON value."""
    if isinstance(value, (dict, list)):
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from containers(item)


def wire_blocks(body):
    return [(message["role"], unmarked(block)) for message in body["messages"] for block in message["content"]]
