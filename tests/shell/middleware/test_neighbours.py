"""What one user's request teaches `Repair` must not change a sound request of another's."""

import json

from tests.live.examples import picture
from tests.shell.middleware.support import ASK
from tests.shell.middleware.test_rejections import Server, blocks, said, thinking

YES = said("assistant", "Yes.")
BY_URL = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}


def assert_untouched(server, *messages, **settings):
    assert server.send(*messages, **settings) == 1
    assert server.bodies[-1].items() >= {"messages": list(messages), **settings}.items()


def test_a_key_goes_only_from_sources_of_that_type():
    def strict(body, headers):
        for path, block in blocks(body):
            if {"url", "media_type"} <= block.get("source", {}).keys():
                yield f"{path}.image.source.url.media_type: Extra inputs are not permitted"

    server, labelled = Server(strict), BY_URL | {"source": BY_URL["source"] | {"media_type": "image/png"}}
    assert (server.send(said("user", labelled, picture())), server.sent) == (2, [BY_URL, picture()])
    assert_untouched(server, said("user", picture()))


def test_a_key_of_a_users_message_stays_on_a_system_message():
    def strict(body, headers):
        for at, message in enumerate(body["messages"]):
            if message["role"] != "system" and "output_config" in message:
                yield f"messages.{at}.output_config: Extra inputs are not permitted"

    server, effort = Server(strict), {"output_config": {"effort": "max"}}
    messages = [said("user", "Hi"), said("system", "Take care.") | effort]
    assert server.send(messages[0] | effort, messages[1], model="claude-opus-5") == 2
    assert_untouched(server, *messages, model="claude-opus-5")


def test_an_error_about_a_block_that_a_lesson_changed_is_checked_against_the_apps_own_request():
    def fickle(body, headers):
        for path, block in blocks(body):
            if block["type"] == "image" and ("mark" in block) == (block["source"]["type"] == "url"):
                words = "mark: Extra inputs are not permitted" if "mark" in block else "source: Bad image"
                yield f"{path}.image.{words}"

    server, own = Server(fickle), [said("user", picture() | {"mark": 1}), YES, said("user", "And?")]
    server.send(said("user", BY_URL | {"mark": 1}))
    assert (server.send(*own), server.bodies[-1]["messages"]) == (2, own)


def test_a_guess_about_a_setting_stays_with_those_tools_and_settings():
    def vague(body, headers):
        if "a b" in json.dumps(body["tools"]):
            yield "The gateway says no"

    server, (bad, sound) = (
        Server(vague),
        ([{"name": name, "input_schema": {"type": "object"}}] for name in ("a b", "c")),
    )
    settings = {"model": "claude-sonnet-5", "temperature": 0}
    assert [server.send(*messages, tools=bad, **settings) for messages in ([ASK], [ASK, YES, ASK])] == [2, 1]
    assert_untouched(server, ASK, tools=sound, **settings)


def test_thinking_that_was_turned_off_says_nothing_about_the_default():
    def strict(body, headers):
        if "thinking" in body and "clear_thinking" in json.dumps(body):
            yield "`clear_thinking_20251015` strategy requires `thinking` to be enabled or adaptive"

    server = Server(strict)
    settings = {"model": "claude-sonnet-5", "context_management": {"edits": [{"type": "clear_thinking_20251015"}]}}
    assert server.send(thinking={"type": "disabled"}, **settings) == 2
    assert_untouched(server, ASK, **settings)


def test_a_warning_that_was_tried_in_vain_is_not_held_against_others():
    def novel(body, headers):
        if any(block["type"] == "novel" for _, block in blocks(body)):
            yield "messages.1: This reply is no longer taken"

    server = Server(novel)
    server.send(ASK, said("assistant", {"type": "novel"}, "Yes.", thinking("one")), ASK)
    assert_untouched(server, ASK, said("assistant", "Yes.", thinking("two")), ASK)


def bad_image(body, headers):
    if picture()["source"]["data"] in json.dumps(body):
        yield "Could not process image"


def test_a_user_under_another_key_has_not_moved_on():
    server = Server(bad_image)
    server.fails(said("user", picture(), "Describe it."))
    server.client = server.client.copy(api_key="another")
    assert server.fails(said("user", picture(), "Describe it.", "In French.")) == "Could not process image"


def test_a_document_that_holds_an_image_is_a_suspect():
    server = Server(bad_image)
    server.send(said("user", {"type": "document", "source": {"type": "content", "content": [picture()]}}), YES, ASK)
    assert server.sent[0]["text"].startswith("(document left out")
