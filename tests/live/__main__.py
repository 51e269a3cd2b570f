"""Sends each rule's example and its repair to a server, and prints the rules that the server contradicts."""

import argparse
import json
import sys
from contextlib import ExitStack

import anthropic
import genai_prices

from tests.live.check import REJECTED, TAKEN, Check, NoVerdictError, most_tokens
from tests.live.examples import ACCEPTED, EXAMPLES
from weft_anthropic._cli.terminal import say
from weft_codec._for_shell import plain_id

CLIENTS = {
    "anthropic": "Anthropic",
    "bedrock": "AnthropicBedrock",
    "bedrock-mantle": "AnthropicBedrockMantle",
    "vertex": "AnthropicVertex",
}
COLUMNS = "{:<54} {:<20} {:<11} {:<9} {:<6} {}"


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m tests.live", description=__doc__)
    parser.add_argument("models", metavar="MODEL", nargs="+", help="as the platform spells it")
    parser.add_argument("--base-url", help="another server than the platform's own")
    parser.add_argument("--cloud", choices=list(CLIENTS)[1:], help="credentials and region come from the environment")
    parser.add_argument("--save", metavar="FILE", help="write the exchanges to this new file, as recordings")
    parser.add_argument("--only", metavar="NAME", action="append", default=[], help="a rule's id; repeatable")
    parser.add_argument("--yes", action="store_true", help="send the requests, and pay for them")
    args = parser.parse_args(arguments)
    only = [name for names in args.only for name in ([names] if names in ACCEPTED else names.split(","))]
    if unknown := [name for name in only if name not in ACCEPTED | EXAMPLES]:
        parser.error(f"--only: there is no example named {unknown[0]!r}")
    models, platform = list(dict.fromkeys(args.models)), args.cloud or "anthropic"
    for model in models:
        say(estimate(model, platform, only))
    if not args.yes:
        say("Nothing was sent. Add --yes to send.")
        return 0
    with ExitStack() as stack:
        try:
            client = stack.enter_context(getattr(anthropic, CLIENTS[platform])(base_url=args.base_url, max_retries=0))
            saved = args.save and stack.enter_context(open(args.save, "x"))
        except (OSError, ValueError, anthropic.AnthropicError) as error:
            parser.error(str(error))
        check = Check(client, platform, lambda exchange: saved and print(json.dumps(exchange), file=saved, flush=True))
        return report(check.rows(models, only))


def estimate(model, platform, only):
    requests, read, written = most_tokens(model, platform, only)
    try:
        usage = genai_prices.Usage(input_tokens=read, output_tokens=written)
        price = f"${genai_prices.calc_price(usage, plain_id(model), provider_id='anthropic').total_price:.2f}"
    except LookupError:
        price = "an unknown price"
    return f"{model}: at most {requests} requests, {read:,} input and {written:,} output tokens, for {price}"


def report(rows):
    """The exit status: 2 if the run was stopped, and otherwise 1 for a contradiction."""
    say(COLUMNS.format("Example", "Model", "Rules say", "It was", "Words", "Its repair was"))
    done, stop = [], None
    try:
        for row in rows:
            words = {True: "known", False: "other", None: "-"}[row.known_words]
            repaired = row.repaired.outcome if row.repaired else "-"
            say(COLUMNS.format(row.name, row.model, row.expected, row.answer.outcome, words, repaired))
            done.append(row)
    except NoVerdictError as error:
        stop = error
    new_words = [row for row in done if row.answer.outcome == REJECTED and not (row.known_words or row.contradiction)]
    _section("Rejected in words that we do not know", [(row, row.answer.message) for row in new_words])
    for outcome in (REJECTED, TAKEN):
        settled = [row for row in done if (row.expected, row.answer.outcome) == ("may reject", outcome)]
        _section(f"May reject, and was {outcome}", [(row, row.answer.message or outcome) for row in settled])
    contradicted = [(row, row.contradiction) for row in done if row.contradiction]
    _section("Contradicted", contradicted)
    if stop:
        say("")
        say(f"Stopped at an error that is not about the request. {stop}")
        return 2
    return 1 if contradicted else 0


def _section(title, entries):
    say("")
    say(f"{title}: {len(entries)}")
    for row, text in entries:
        say(f"  {row.name} on {row.model}: {' '.join(text.split()):.400}")


if __name__ == "__main__":
    sys.exit(main())
