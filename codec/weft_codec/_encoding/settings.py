"""The top-level settings of a body, folded from the request and the options. This is all that `repair="off"` does."""

import attrs

from weft_codec._encoding.draft import Block, Passed
from weft_codec._encoding.sendable import sendable
from weft_codec._errors import EncodeError
from weft_codec._json import Object
from weft_codec._values.notes import Note
from weft_codec._values.options import Options
from weft_codec._values.profiles import ModelProfile
from weft_codec._values.request import ModelRequest, Thinking
from weft_codec._values.tools import ToolChoice

DEFAULT_MAX_TOKENS = 4096


@attrs.frozen
class Settings:
    """Keys of the body, and for each the place in the caller's input that set it."""

    body: Object
    paths: dict[str, str]
    level: str | None
    """The level of thinking that was asked for, whether or not the model has efforts."""

    def replace(self, **keys: object) -> "Settings":
        """None removes a key."""
        return attrs.evolve(self, body={key: value for key, value in (self.body | keys).items() if value is not None})


def fold(request: ModelRequest, options: Options, profile: ModelProfile, tools: list[Block]) -> Passed[Settings]:
    params = request.params
    (thinking, level, thinking_path), notes = _thinking(request.thinking, options.thinking)
    choice, choice_notes = _tool_choice(request, tools)
    notes += choice_notes
    if params.seed is not None:
        notes.append(Note("seed-dropped", "params.seed", "the API has no seed"))
    implied_effort = level if profile.efforts else None
    candidates: dict[str, list[tuple[str, object]]] = {
        "model": [("options.model", options.model)],
        "max_tokens": [
            ("params.max_tokens", params.max_tokens or None),
            ("options.max_tokens", options.max_tokens or None),
        ],
        "temperature": [("params.temperature", params.temperature), ("options.temperature", options.temperature)],
        "top_p": [("params.top_p", params.top_p), ("options.top_p", options.top_p)],
        "stop_sequences": [("params.stop", params.stop), ("options.stop", options.stop)],
        "thinking": [(thinking_path, thinking)],
        "effort": [("effort", request.effort), ("options.effort", options.effort), (thinking_path, implied_effort)],
        "schema": [("output_schema", request.output_schema)],
        "tool_choice": [("tool_choice", choice)],
        "container": [("container", request.container)],
        "context_management": [("options.context_management", options.context_management)],
    }
    body: Object = {"model": options.model, "max_tokens": DEFAULT_MAX_TOKENS}
    paths = {}
    for key, sources in candidates.items():
        given = [(path, value) for path, value in sources if value is not None]
        # An empty list of stop sequences is given too, and clears the option's.
        if given and given[0][1] != ():
            paths[key], value = given[0]
            value = list(value) if isinstance(value, tuple) else value
            body[key], found = sendable(value, paths[key], is_setting=True)
            notes += found
    return Settings(_nest_output_config(body), paths, level), notes


def _nest_output_config(body: Object) -> Object:
    config = {"effort": body.pop("effort")} if "effort" in body else {}
    if "schema" in body:
        config["format"] = {"type": "json_schema", "schema": body.pop("schema")}
    return {**body, "output_config": config} if config else body


def _thinking(asked: Thinking | None, option: Thinking | bool | None) -> Passed[tuple[Object | None, str | None, str]]:
    """The `thinking` to send, its level, and where it came from. A display holds over any level or budget."""
    asked = asked or Thinking()
    default = option if isinstance(option, Thinking) else Thinking(level="off" if option is False else None)
    display = asked.display or default.display
    from_request = bool(asked.level or asked.budget or (asked.display and default.level == "off"))
    chosen, path = (asked, "thinking") if from_request else (default, "options.thinking")
    if chosen.level == "off":
        detail = "thinking is off, so its budget and display were not sent"
        notes = [Note("thinking-off-extra-fields", path, detail)] if chosen.budget or chosen.display else []
        return ({"type": "disabled"}, None, path), notes
    if not (chosen.level or chosen.budget or display or option is True):
        return (None, None, path), []
    config: Object = {"type": "enabled", "budget_tokens": chosen.budget} if chosen.budget else {"type": "adaptive"}
    path = "thinking" if option is None else path
    return ({**config, "display": display} if display else config, chosen.level, path), []


def _tool_choice(request: ModelRequest, tools: list[Block]) -> Passed[Object | None]:
    choice = request.tool_choice or ToolChoice()
    name, _ = sendable(choice.name, "tool_choice", is_setting=True)
    if choice.mode == "tool" and all(tool.wire.get("name") != name for tool in tools):
        raise EncodeError(f"no tool is named {name!r}", rule="tool-choice-no-tools", path="tool_choice")
    if not tools:
        if choice.mode == "any":
            raise EncodeError("a call cannot be forced without tools", rule="tool-choice-no-tools", path="tool_choice")
        note = Note("tool-choice-no-tools", "tool_choice", "not sent, since there are no tools")
        return None, [note] if request.tool_choice else []
    wire: Object = {"type": choice.mode, "name": name} if choice.mode == "tool" else {"type": choice.mode}
    if request.sequential_tools and choice.mode != "none":
        wire["disable_parallel_tool_use"] = True
    return None if wire == {"type": "auto"} else wire, []
