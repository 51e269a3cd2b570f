"""The seam for retries, logging and fakes: a stream over someone else's events."""

import pytest

from tests.shell.support import HELLO, NAME, Blocking
from weft_anthropic import AsyncModel, AsyncModelLike, AsyncModelStream, Model, ModelLike, ModelStream, retryable
from weft_anthropic.testing import Fault
from weft_codec import (
    ModelFinish,
    ModelReasoningDelta,
    ModelTextDelta,
    ModelToolCall,
    PartialReply,
    ReasoningPart,
    StreamError,
    ToolCallPart,
    Usage,
    assistant,
)

CALL = ToolCallPart("toolu_1", "look", {})
FINISH = ModelFinish("tool_calls", usage=Usage(1, 2), message=assistant("Hi", CALL))


class Fallback:
    """Asks each model in turn, until one answers."""

    name = "fallback"

    def __init__(self, *models):
        self.models = models

    def stream(self, request, *, timeout=None):
        def events():
            for model in self.models:
                try:
                    with model.stream(request, timeout=timeout) as stream:
                        yield from stream
                    return
                except Exception as error:
                    if not retryable(error):
                        raise

        return ModelStream(events())


class AsyncFallback(Fallback):
    def stream(self, request, *, timeout=None):
        async def events():
            for model in self.models:
                try:
                    async with model.target.stream(request, timeout=timeout) as stream:
                        async for event in stream:
                            yield event
                    return
                except Exception as error:
                    if not retryable(error):
                        raise

        return AsyncModelStream(events())


def fallback(drive, *apis):
    models = map(drive.model, apis)
    return Blocking(AsyncFallback(*models), drive.runner) if drive.is_async else Fallback(*models)


def test_models_and_wrappers_fit_the_protocols():
    assert all(isinstance(model, ModelLike) for model in (Model(NAME), Fallback()))
    assert all(isinstance(model, AsyncModelLike) for model in (AsyncModel(NAME), AsyncFallback()))
    assert not isinstance(object(), ModelLike)


def test_a_wrapper_can_fall_back_to_another_model(drive):
    with fallback(drive, drive.serve(Fault.overloaded()), drive.serve("Hi")).stream(HELLO) as stream:
        events = list(stream)
    assert events[-1] is stream.finish
    assert stream.finish.text == "Hi"


def test_leaving_a_wrapper_early_closes_the_response_under_it(drive):
    api = drive.serve(Fault.stall())
    with fallback(drive, api).stream(HELLO) as stream:
        next(stream)
    assert api.is_left()
    assert list(stream) == []


def test_a_stream_built_straight_over_another_closes_it(drive):
    api = drive.serve(Fault.stall())
    inner = drive.model(api).stream(HELLO)
    with Blocking(AsyncModelStream(inner.target), drive.runner) if drive.is_async else ModelStream(inner) as stream:
        next(stream)
    assert api.is_left()


def test_entering_a_wrapper_skips_no_event(drive):
    events = [ModelTextDelta("Hi", index=0), ModelToolCall(CALL), FINISH]
    with drive.wrap(events) as stream:
        assert list(stream) == events
    assert stream.finish is FINISH
    assert stream.partial == PartialReply(assistant("Hi"), Usage(1, 2))


def test_events_that_end_without_a_finish_are_a_failure_with_what_they_said(drive):
    texts = [ModelTextDelta("A", index=1), ModelTextDelta("b", index=1), ModelTextDelta("C", index=2)]
    with pytest.raises(StreamError, match="without a finish") as caught:
        list(drive.wrap([ModelReasoningDelta("Hm", index=0), *texts, ModelToolCall(CALL)]))
    assert caught.value.partial.message == assistant(ReasoningPart("Hm"), "Ab", "C")


def test_a_wrappers_own_error_passes_unchanged(drive):
    def events():
        yield ModelTextDelta("Hi", index=0)
        raise LookupError("mine")

    with pytest.raises(LookupError, match="mine"), drive.wrap(events()) as stream:
        list(stream)
    assert stream.partial.message.text == "Hi"


def test_an_async_iterator_needs_no_aclose(aio):
    class Finishes:
        def __aiter__(self):
            return self

        async def __anext__(self):
            return FINISH

    with Blocking(AsyncModelStream(Finishes()), aio.runner) as stream:
        assert next(stream) is FINISH
    assert list(stream) == []


@pytest.mark.parametrize("kind", [ModelStream, AsyncModelStream])
def test_a_stream_needs_an_iterable(kind):
    with pytest.raises(TypeError, match="iterable"):
        kind(FINISH)
