"""Sends each rule's example and its repair to a server, and prints the rules that the server contradicts."""

import argparse
import json
import sys
from contextlib import ExitStack

import anthropic
import genai_prices

from tests.live.check import REJECTED, TAKEN, Check, most_tokens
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
    parser.add_argument("--yes", action="store_true", help="send the requests, and pay for them")
    args = parser.parse_args(arguments)
    models, platform = list(dict.fromkeys(args.models)), args.cloud or "anthropic"
    for model in models:
        say(estimate(model, platform))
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
        return report(check.rows(models))


def estimate(model, platform):
    requests, read, written = most_tokens(model, platform)
    try:
        usage = genai_prices.Usage(input_tokens=read, output_tokens=written)
        price = f"${genai_prices.calc_price(usage, plain_id(model), provider_id='anthropic').total_price:.2f}"
    except LookupError:
        price = "an unknown price"
    return f"{model}: at most {requests} requests, {read:,} input and {written:,} output tokens, for {price}"


def report(rows):
    """The exit status: 1 for a contradiction, and otherwise 2 if a request got no verdict."""
    say(COLUMNS.format("Example", "Model", "Rules say", "It was", "Words", "Its repair was"))
    done = []
    for row in rows:
        words = {True: "known", False: "other", None: "-"}[row.known_words]
        repaired = row.repaired.outcome if row.repaired else "-"
        say(COLUMNS.format(row.name, row.model, row.expected, row.answer.outcome, words, repaired))
        done.append(row)
    new_words = [row for row in done if row.answer.outcome == REJECTED and not (row.known_words or row.contradiction)]
    _section("Rejected in words that we do not know", [(row, row.answer.message) for row in new_words])
    answers = [answer for row in done for answer in (row.answer, row.repaired) if answer]
    unjudged = [answer.outcome for answer in answers if answer.outcome not in (REJECTED, TAKEN)]
    say(f"\nWithout a verdict: {len(unjudged)} of {len(answers)}")
    contradicted = [(row, row.contradiction) for row in done if row.contradiction]
    _section("Contradicted", contradicted)
    return 1 if contradicted else 2 * any(outcome.startswith("no verdict") for outcome in unjudged)


def _section(title, entries):
    say(f"\n{title}: {len(entries)}")
    for row, text in entries:
        say(f"  {row.name} on {row.model}: {' '.join(text.split()):.400}")


if __name__ == "__main__":
    sys.exit(main())
