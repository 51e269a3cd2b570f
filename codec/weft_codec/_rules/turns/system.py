"""System messages in the transcript."""

from itertools import pairwise, takewhile

from weft_codec._api.kinds import is_server_result
from weft_codec._api.parameters import asks_not_to_think, effort_of
from weft_codec._draft.head import Head
from weft_codec._draft.nodes import DraftMessage, Exchange, blocks_in
from weft_codec._draft.traits import Trait
from weft_codec._errors import UnsupportedError
from weft_codec._json import Object, without
from weft_codec._rules.blocks.text import FOREIGN_CITATIONS, uncited
from weft_codec._rules.review import UNNAMED_CLOUD, Review
from weft_codec._rules.rule import Rule, on_exchanges
from weft_codec._rules.turns.messages import fill_reply, is_malformed

UNSUPPORTED = Rule("system-role-unsupported", "this model has no system role; use the system prompt", fix="{outcome}")
IN_DOUBT = UNSUPPORTED.but(severity="warning")
POSITION = Rule("system-role-position", "a system message must follow a user turn, not precede one", fix="{outcome}")


def hoist_leading(head: Head, messages: list[DraftMessage], review: Review) -> list[DraftMessage]:
    """Adds the leading system messages to the system prompt. To add a later one would change the cached prefix."""
    if not messages or messages[0].role != "system":
        return messages
    rule = POSITION if review.target.profile.system_role else UNSUPPORTED
    leading = []
    for message in takewhile(_is_plain, messages):
        # `lint` reports it later, with the other system messages.
        needed = review.will_fix(POSITION) or review.will_fix(UNSUPPORTED)
        outcome = "a leading system message was added to the system prompt"
        if review.found(rule.unlinted(), message.path, needed=needed, outcome=outcome):
            leading.append(message)
    if leading:
        head.system = head.system + blocks_in(leading)
    return messages[len(leading) :]


def _is_plain(message: DraftMessage) -> bool:
    is_text = all(block.kind == "text" for block in message.blocks)
    return message.role == "system" and is_text and not message.fields and not is_malformed(message)


def _as_user_text(message: DraftMessage, review: Review, rule: Rule, *, needed: bool = False) -> DraftMessage:
    if other := next((block for block in message.blocks if block.kind != "text"), None):
        # Such a block gives or takes a tool, which no text can do.
        refusal = f"{rule.problem or POSITION.problem}; its {{kind}} block cannot be sent in any other way"
        refused = rule.but(fix=None, refusal=refusal, error=UnsupportedError)
        review.found(refused, message.path, kind=other.kind)
        return message
    outcome = "a system message was sent as marked user text"
    if not message.blocks:
        outcome = "a system message without text was left out"
    elif message.fields:
        outcome += ", without its settings"
    if not review.found(rule.but(loses=bool(message.fields)), message.path, needed=needed, outcome=outcome):
        return message
    texts = [uncited(block, FOREIGN_CITATIONS, review) for block in message.blocks]
    marked = [block.with_fields(text=f"<system>\n{block.json.get('text')}\n</system>") for block in texts]
    return DraftMessage("user" if marked else "system", marked, message.path, {})


@on_exchanges(Trait.SYSTEM_MESSAGE)
def role(exchange: Exchange, review: Review) -> None:
    supported = review.target.profile.system_role
    if supported:
        return
    rule = IN_DOUBT if supported is None else UNSUPPORTED

    def converted(message: DraftMessage) -> DraftMessage:
        says_something = message.blocks or message.only_sets_effort
        return _as_user_text(message, review, rule) if message.role == "system" and says_something else message

    exchange.turn = list(map(converted, exchange.turn))
    exchange.sequel = list(map(converted, exchange.sequel))


def _is_placed(message: DraftMessage) -> bool:
    """Whether its position matters. A system message with settings and no content may stand anywhere."""
    return message.role == "system" and bool(message.blocks)


@on_exchanges(Trait.SYSTEM_MESSAGE)
def position(exchange: Exchange, review: Review) -> None:
    """After a user turn or a server's result, and before the next assistant turn."""
    if review.target.profile.system_role is False:
        return
    said, carry = blocks_in(exchange.turn), review.carry
    user_follows = any(block.kind == "text" or block.place != "system" for block in blocks_in(exchange.sequel))
    if carry.after_system and not said and user_follows and not is_malformed(exchange.turn[0]):
        # Skipping this turn would put a user's after the system message, and moving that would rewrite history.
        fill_reply(exchange.turn[0], review)
    _place(exchange, review, after_server_result=bool(said) and is_server_result(said[-1].kind))
    sent = [message for message in exchange.sequel if message.blocks]
    carry.after_system = sent[-1].role == "system" if sent else carry.after_system and not said


def _place(exchange: Exchange, review: Review, *, after_server_result: bool) -> None:
    sequel = exchange.sequel
    users = [at for at, message in enumerate(sequel) if message.role == "user"]
    if not users and after_server_result:
        return
    too_early = sequel[: users[-1]] if users else sequel
    rules = {}
    for message, following in pairwise([*too_early, None]):
        if message is not None and _is_placed(message):
            # `lint` names the last of a run.
            rules[message] = POSITION.unlinted() if following and _is_placed(following) else POSITION
    if not rules:
        return
    needed = review.will_fix(POSITION)
    if not users:
        exchange.sequel = [_as_user_text(m, review, rules[m], needed=needed) if m in rules else m for m in sequel]
        return
    outcome = "moved after the user messages that follow it"
    moved = [m for m, rule in rules.items() if review.found(rule, m.path, needed=needed, outcome=outcome)]
    if moved:
        exchange.sequel = sorted(sequel, key=_is_placed)


NO_EFFORT = Rule(
    "message-effort-unsupported",
    "this model takes no effort on a message here; set it on the request",
    fix="the message's effort was not sent: this model takes none here",
)


@on_exchanges(Trait.MESSAGE_FIELDS)
def effort(exchange: Exchange, review: Review) -> None:
    taken_on, platform = review.target.profile.message_effort_on, review.target.platform
    may_be_taken = platform in taken_on or (bool(taken_on) and platform == UNNAMED_CLOUD)
    if may_be_taken or review.target.profile.system_role is False:
        return
    for message in exchange.messages:
        if message.role == "system" and effort_of(message.fields) and review.found(NO_EFFORT, message.path):
            config = without(message.fields["output_config"], "effort")
            fields = without(message.fields, "output_config")
            message.set_fields({**fields, "output_config": config} if config else fields)


EFFORT_WHILE_OFF = Rule(
    "message-effort-thinking-off",
    "this model cannot change its effort in a message while thinking is off; use adaptive thinking",
    refusal=True,
)


def effort_while_off(settings: Object, review: Review) -> None:
    """Leaving out a message that was once sent would make the thinking after it stale."""
    profile = review.target.profile
    if profile.high_effort_needs_thinking and profile.binds_thinking and asks_not_to_think(settings):
        unchanged = ("", effort_of(settings) or profile.default_effort)
        for message in review.carry.sent:
            if message.role == "system" and effort_of(message.fields) not in unchanged:
                review.found(EFFORT_WHILE_OFF, message.path)
