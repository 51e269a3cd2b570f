"""The public names and their signatures are promised for good. A change here is a change for every user."""

import inspect
from importlib import import_module
from operator import attrgetter
from typing import get_args

import pytest

import weft_codec

STREAM_ERROR = "(message, *, partial=None, retryable=False, type=None, request_id=None)"
STATUS_ERROR = "(message, *, status=400, type=None, retryable=False, retry_after=None, request_id=None, code=None)"
ENCODE_ERROR = "(detail, *, rule='invalid-value', path='request')"
OPTIONS = (
    "max_tokens=None, temperature=None, top_p=None, stop=None, thinking=None, effort=None, prompt_cache=False,"
    " context_management=None, extra_body=None, extra_headers=None, platform='anthropic', repair='auto', profile=None"
)
MODEL = f"(name, *, api_key=None, base_url=None, client=None, max_retries=None, idle_timeout=None, {OPTIONS})"
CALL = "(self, request, *, timeout=None)"
NO_USAGE = (
    "Usage(input_tokens=0, output_tokens=0, cached_input_tokens=0, cache_write_tokens=0, cache_write_1h_tokens=0,"
    " reasoning_tokens=0, web_search_requests=0)"
)
NO_MESSAGE = "Message(role='assistant', content=())"
FAULTY = "reply='This is a reply that meets a fault on its way to the client.', *, after=None"

# None marks a name that has no signature of ours. An attribute that reads back an argument is not listed again.
CODEC = {
    "ContextOverflowError": STATUS_ERROR,
    "ContextOverflowError.limit": None,
    "ContextOverflowError.tokens": None,
    "CutCall": "(id, name, args)",
    "Decoder": "(encoded)",
    "Decoder.end": "(self)",
    "Decoder.fail": "(self, cause)",
    "Decoder.feed": "(self, event)",
    "Decoder.partial": None,
    "Decoder.read_headers": "(self, headers)",
    "EncodeError": ENCODE_ERROR,
    "Encoded": "(body, headers, notes)",
    "Encoded.count_kwargs": "(self)",
    "Encoded.sdk_kwargs": "(self)",
    "FilePart": "(media_type, *, extra=None, data=None, url=None, file_id=None, title=None, context=None,"
    " citations=None, cache=False)",
    "Finding": "(rule, severity, path, detail)",
    "FinishReason": None,
    "LoadError": "(detail, *, path)",
    "Message": "(role, content, *, extra=None, paused=False, fingerprint='', interrupted=False)",
    "Message.text": None,
    "Message.tool_calls": None,
    "ModelEvent": None,
    "ModelFinish": f"(reason, raw=NOTHING, usage={NO_USAGE}, message={NO_MESSAGE}, *, extra=None, text=NOTHING,"
    " cut_calls=(), notes=(), raw_usage=None, request_id=None, id='', model='', stop_details=None, container=None,"
    " rate_limits=None)",
    "ModelFinish.parsed": "(self, kind=None)",
    "ModelFinish.tool_calls": None,
    "ModelProfile": "(*, thinking_types=('adaptive', 'enabled', 'disabled', 'between_tools'),"
    " efforts=('low', 'medium', 'high', 'xhigh', 'max'), high_effort_needs_thinking=False, thinking_limits=False,"
    " binds_thinking=False, forced_tool=True, prefill=True, sampling='any', system_role=True, bedrock_needs_pin=True,"
    " max_output=None, context_window=None, thinks_by_default=True, unsigned_thinking=False, default_effort=None,"
    " message_effort_on=('anthropic', 'bedrock', 'bedrock-mantle', 'vertex'), cache_minimum=None,"
    " max_strict_tools=None, max_strict_optionals=None, max_strict_unions=None)",
    "ModelProfile.for_model": "(model)",
    "ModelReasoningDelta": "(text, signature='', *, index=0)",
    "ModelRequest": "(messages, *, system='', tools=(), thinking=None, effort=None, tool_choice=None,"
    " sequential_tools=False, params=RequestParams(), output_schema=None, container=None, extra_body=None,"
    " extra_headers=None)",
    "ModelServerBlock": "(index, block)",
    "ModelTextDelta": "(text, *, index=0)",
    "ModelToolCall": "(call)",
    "ModelToolCallDelta": "(index, id, name, args)",
    "Note": "(rule, path, detail)",
    "OpaquePart": "(block, *, cache=False)",
    "Options": f"(model, *, {OPTIONS})",
    "OutputError": "(message, *, raw, text)",
    "Part": None,
    "PartialReply": f"(message={NO_MESSAGE[:-1]}, interrupted=True), usage={NO_USAGE})",
    "PartialReply.text": None,
    "PrefixChange": "(path, before, after, invalidates)",
    "ReasoningPart": "(text, signature='', *, extra=None)",
    "RedactedReasoningPart": "(data, *, extra=None)",
    "RequestParams": "(*, temperature=None, top_p=None, max_tokens=None, stop=None, seed=None)",
    "Restorer": "(encoded)",
    "Restorer.feed": "(self, event)",
    "Restorer.message": "(self, body)",
    "SearchResultPart": "(source, title, content, *, extra=None, citations=None, cache=False)",
    "ServerTool": "(definition, *, cache=False)",
    "StatusError": STATUS_ERROR,
    "StreamError": STREAM_ERROR,
    "TextPart": "(text, *, extra=None, citations=None, cache=False)",
    "Thinking": "(*, level=None, budget=None, display=None)",
    "Tool": "(name, description='', input_schema=None, *, extra=None, strict=False, defer_loading=False,"
    " eager_input_streaming=None, input_examples=None, allowed_callers=None, cache=False)",
    "Tool.of": "(source, **keywords)",
    "ToolCallPart": "(id, name, args, *, extra=None, signature='', cache=False)",
    "ToolCallPart.result": "(self, content, is_error=False)",
    "ToolChoice": "(mode='auto', name=None)",
    "ToolResultPart": "(call_id, content, is_error=False, *, extra=None, name='', cache=False)",
    "UnsupportedError": ENCODE_ERROR,
    "Usage": NO_USAGE.removeprefix("Usage"),
    "WeftError": None,
    "assistant": "(*content)",
    "decode": "(events, encoded)",
    "decode_error": "(status, body, headers=None)",
    "decode_message": "(body, encoded)",
    "diff_prefix": "(before, after)",
    "dump_event": "(event)",
    "dump_messages": "(messages)",
    "encode": "(request, options, *, previous=None)",
    "encode_reply": "(finish)",
    "from_openai": "(messages)",
    "lint": "(body, *, headers=None, platform='anthropic', profile=None)",
    "load_messages": "(data)",
    "open_calls": "(messages)",
    "parse_request": "(body, *, headers=None, model=None)",
    "recover": "(error, request, options)",
    "repair": "(body, *, headers=None, platform='anthropic', profile=None, rejection=None)",
    "reply_events": "(body)",
    "to_openai": "(messages)",
    "tool_results": "(*content)",
    "trim": "(messages, *, max_tokens=None, max_images=None, count=None)",
    "user": "(*content)",
    "without_refused": "(messages)",
}
STRATEGIES = {
    "bodies": "(*, damaged=False)",
    "event_streams": "(reply=None, *, damaged=False)",
    "options": "(*, damaged=False)",
    "replies": "()",
    "requests": "(*, damaged=False)",
    "transcripts": "(*, damaged=False)",
}
SHELL = {
    "AsyncModel": MODEL,
    "AsyncModel.close": "async (self)",
    "AsyncModel.count_tokens": f"async {CALL}",
    "AsyncModel.generate": f"async {CALL}",
    "AsyncModel.options": None,
    "AsyncModel.stream": CALL,
    "AsyncModelLike": None,
    "AsyncModelLike.name": None,
    "AsyncModelLike.stream": CALL,
    "AsyncModelStream": "(events)",
    "AsyncModelStream.close": "async (self)",
    "AsyncModelStream.finish": None,
    "AsyncModelStream.partial": None,
    "AsyncModelStream.partial_args": "(self, index)",
    "AsyncModelStream.request_id": None,
    "Model": MODEL,
    "Model.close": "(self)",
    "Model.count_tokens": CALL,
    "Model.generate": CALL,
    "Model.options": None,
    "Model.stream": CALL,
    "ModelLike": None,
    "ModelLike.name": None,
    "ModelLike.stream": CALL,
    "ModelStream": "(events)",
    "ModelStream.close": "(self)",
    "ModelStream.finish": None,
    "ModelStream.partial": None,
    "ModelStream.partial_args": "(self, index)",
    "ModelStream.request_id": None,
    "Repair": "(*, platform=None, skip=(), dry_run=False, on_notes=None)",
    "Repair.install": "(self)",
    "Repair.uninstall": "(self)",
    "Repair.handle": "(self, request, call_next)",
    "Repair.handle_async": "async (self, request, call_next)",
    "RequestsDeniedError": None,
    "StreamDeadlineError": STREAM_ERROR,
    "StreamIdleError": STREAM_ERROR,
    "cost": "(finish, *, batch=False)",
    "retry_after": "(error)",
    "retryable": "(error)",
}
TESTING = {
    "FakeAPI": "(*script, simulate=False)",
    "FakeAPI.remaining": None,
    "FakeAPI.async_client": "(self, *, max_retries=0)",
    "FakeAPI.client": "(self, *, max_retries=0)",
    "FakeAPI.serve": "(self)",
    "FakeAPI.transport": "(self)",
    "Fault": None,
    "Fault.cut": f"({FAULTY}, reset=False)",
    "Fault.error_event": f"({FAULTY}, type='overloaded_error')",
    "Fault.overloaded": "()",
    "Fault.rate_limit": "(retry_after=1)",
    "Fault.stall": f"({FAULTY}, seconds=600, ping_every=None)",
    "Fault.status": "(status, body='', *, headers=None)",
    "Received": "(path, headers, body)",
    "Received.request": None,
}
MODULES = {
    "weft_codec": CODEC,
    "weft_codec.strategies": STRATEGIES,
    "weft_anthropic": SHELL,
    "weft_anthropic.testing": TESTING,
}


def parameters_of(function):
    parameters = inspect.signature(function).parameters.values()
    return [p.replace(annotation=p.empty) for p in parameters if not p.name.startswith("_")]


@pytest.mark.parametrize("module", MODULES)
def test_a_module_exports_exactly_the_promised_names(module):
    promised = [name for name in MODULES[module] if "." not in name]
    assert sorted(import_module(module).__all__) == promised
    assert set(promised) <= set(dir(import_module(module)))


@pytest.mark.parametrize(
    ("module", "name"), [(module, name) for module, names in MODULES.items() for name in names if names[name]]
)
def test_a_public_name_keeps_its_signature(module, name):
    found, promised = attrgetter(name)(import_module(module)), MODULES[module][name]
    prefix = "async " if inspect.iscoroutinefunction(found) else ""
    assert prefix + str(inspect.Signature(parameters_of(found))) == promised


@pytest.mark.parametrize("module", MODULES)
def test_a_public_class_has_no_member_that_was_not_promised(module):
    promised, members = MODULES[module], set()
    for name, kind in inspect.getmembers(import_module(module), inspect.isclass):
        if name in promised and kind is not weft_codec.FinishReason:
            arguments = [parameter.name for parameter in parameters_of(kind)] if promised[name] else []
            own = set(dir(kind)) - {*arguments, *dir(TimeoutError)}
            members |= {f"{name}.{member}" for member in own if not member.startswith("_")}
    assert members == {name for name in promised if "." in name}


def test_the_unions_and_the_reasons_are_closed():
    assert {kind.__name__ for kind in get_args(weft_codec.Part)} == {
        *("TextPart", "ReasoningPart", "RedactedReasoningPart", "ToolCallPart", "ToolResultPart"),
        *("FilePart", "SearchResultPart", "OpaquePart"),
    }
    assert {kind.__name__ for kind in get_args(weft_codec.ModelEvent)} == {
        *("ModelTextDelta", "ModelReasoningDelta", "ModelToolCallDelta", "ModelServerBlock"),
        *("ModelToolCall", "ModelFinish"),
    }
    assert list(weft_codec.FinishReason) == ["stop", "tool_calls", "max_tokens", "refusal", "paused", "other"]


def test_the_codecs_lazy_names_are_listed_and_others_are_missing():
    assert set(weft_codec.__all__) <= set(dir(weft_codec))
    assert not hasattr(weft_codec, "missing")
