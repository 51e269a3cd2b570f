"""The number of files in a request, and their citations."""

import pytest

from tests.codec.bodies import (
    FORMAT,
    UNKNOWN_MODEL,
    VERTEX,
    answered,
    body,
    document,
    error,
    image,
    search_result,
    warning,
)
from tests.codec.rules.support import (
    PDF,
    PNG,
    PNG_BLOCK,
    ask,
    assert_in_every_mode,
    assert_kept,
    assert_refused,
    at,
    call,
    picture,
    refusal,
    result,
    sends,
    sent,
    user_json,
)
from weft_codec import EncodeError, FilePart, SearchResultPart, assistant, lint, tool_results, user


def test_too_many_images_are_refused_where_the_model_is_known():
    request, body = ask(user(*[FilePart("image/png", data=PNG)] * 601)), sends(user_json(*[PNG_BLOCK] * 601))
    detail = "this model takes 600 images in a request; drop the oldest with trim(messages, max_images=...)"
    assert_refused(request, (EncodeError, "media-count", "messages", detail), off=body)
    assert_in_every_mode(request, body, "some-new-model")


def citable(kind, citations):
    if kind == "document":
        return FilePart("application/pdf", data=PDF, citations=citations)
    return SearchResultPart("s", "t", "p", citations=citations)


@pytest.mark.parametrize("kind", ["document", "search_result"])
@pytest.mark.parametrize(("first", "second"), [(True, None), (True, False), (None, True)])
def test_citations_on_for_only_some_are_refused(kind, first, second):
    request = ask(user(citable(kind, first)), assistant(call("a")), tool_results(result("a", citable(kind, second))))
    error = EncodeError, "citations-mixed", at(2, 0, 0), f"turn citations on for every {kind} block, or for none"
    assert refusal(request) == refusal(request, repair="strict") == error
    assert sent(request, repair="off")[2] == []


def test_documents_and_search_results_choose_citations_apart():
    parts = (
        citable("document", True),
        citable("search_result", None),
        citable("search_result", False),
        citable("document", True),
    )
    request = ask(user(*parts, FilePart("image/png", data=PNG)))
    assert sent(request) == sent(request, repair="off")


@pytest.mark.parametrize("kind", ["document", "search_result"])
def test_citations_are_refused_with_an_output_schema(kind):
    error = EncodeError, "citations-with-format", at(0, 0), "citations cannot go with an output schema; choose one"
    assert refusal(ask(user(citable(kind, True)), output_schema={"type": "string"})) == error
    assert sent(ask(user(citable(kind, False)), output_schema={"type": "string"}))[2] == []


def test_a_large_image_among_many_is_warned_of():
    large, small = image(picture(2001, 1)), image(picture(2000, 1))
    assert_kept(body(user_json(large, *[small] * 19, document())))
    assert_kept(body(user_json(large), *answered(*[small] * 20)), "image-many-dimensions")
    assert_kept(body(user_json(large, *[small] * 19, document()), **VERTEX), "image-many-dimensions")


@pytest.mark.parametrize(("model", "limit"), [("claude-haiku-4-5", 100), ("claude-opus-5", 600), (UNKNOWN_MODEL, 600)])
def test_the_number_of_files_depends_on_the_context_window(model, limit):
    messages = answered(*[image()] * limit)
    assert lint(body(*messages, model=model)) == []
    assert lint(body(*messages, user_json(document()), model=model)) == [
        warning("media-count", "messages", f"this model takes {limit} images and documents in a request")
    ]


CITED, UNCITED = {"enabled": True}, {"enabled": False}


def test_citations_are_on_for_all_blocks_of_a_kind_or_for_none():
    first = user_json(
        document(citations=CITED), document(citations=CITED), search_result(), search_result(citations=UNCITED)
    )
    assert lint(body(first)) == []
    assert lint(body(first, *answered(document(), search_result(citations=CITED)))) == [
        error(
            "citations-mixed",
            "messages[3].content[0].content[0]",
            "turn citations on for every document block, or for none",
        ),
        error(
            "citations-mixed",
            "messages[3].content[0].content[1]",
            "turn citations on for every search_result block, or for none",
        ),
    ]


FIRST = "messages[0].content[0]"


def test_citations_do_not_go_with_an_output_format():
    assert lint(body(user_json(document(citations=CITED), search_result()), output_config={"format": FORMAT})) == [
        error("citations-with-format", FIRST, "citations cannot go with an output schema; choose one")
    ]
