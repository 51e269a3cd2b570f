"""The arguments of the command line."""

import argparse
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import NoReturn, get_args

from weft_anthropic._cli import checking, commands
from weft_anthropic._cli.readers import UnreadableError
from weft_anthropic._cli.run import run_command
from weft_anthropic._cli.terminal import UnwritableError, say, warn, write
from weft_codec import EncodeError, Options
from weft_codec._for_shell import RuleId

_STATUS = """\
A file may be - for standard input. The exit status is 0 when all is well; 1 for an error
finding, a refused request, a difference or a broken stream; 2 for bad usage or an unreadable file."""
_EXAMPLES = {
    "demo": "demo",
    "run": "run --skip sampling-model gunicorn app:app",
    "encode": "encode transcript.json --model claude-sonnet-5",
    "decode": "decode reply.sse --events",
    "lint": "lint request.json batch.jsonl --header anthropic-version:2023-06-01",
    "fix": "fix request.json > fixed.json",
    "diff": "diff first.json second.json",
    "serve": "serve script.json --port 8080",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        warn(f"{self.prog}: {message} (see --help)")
        raise SystemExit(2)

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        # Flush the help here, where a closed pipe is quiet.
        write("", sys.stdout)
        super().exit(status, message)


class _Version(argparse.Action):
    """Looks the version up only when it is asked for, since that reads every installed package's folder."""

    def __call__(self, parser: argparse.ArgumentParser, *args: object, **keywords: object) -> NoReturn:
        say(f"{parser.prog} {import_module('importlib.metadata').version('weft-anthropic')}")
        parser.exit()


def _epilog(*names: str) -> str:
    return "examples:\n" + "".join(f"  weft-anthropic {_EXAMPLES[name]}\n" for name in names) + f"\n{_STATUS}"


def _header(text: str) -> tuple[str, str]:
    name, colon, value = text.partition(":")
    if not colon:
        raise argparse.ArgumentTypeError("must be NAME:VALUE")
    name, value = name.strip().lower(), value.strip()
    try:
        Options("any", extra_headers={name: value})
    except EncodeError as error:
        raise argparse.ArgumentTypeError(error.detail) from None
    return name, value


def _model(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("must name a model")
    return text


def _rules(text: str) -> list[str]:
    ids = [name.strip() for name in text.split(",")]
    if unknown := [name for name in ids if name not in get_args(RuleId)]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not the id of a rule")
    return ids


def _port(text: str) -> int:
    if not (text.isdecimal() and len(text) < 6 and int(text) < 65536):
        raise argparse.ArgumentTypeError("must be a number from 0 to 65535")
    return int(text)


def _with_sdk(name: str) -> Callable[[argparse.Namespace], int]:
    """A command that is loaded only when it runs, since the SDK takes long to import."""

    def run(args: argparse.Namespace) -> int:
        if find_spec("anthropic") is None:
            warn(f"weft-anthropic: {name} needs the SDK; install the package anthropic")
            return 2
        return int(getattr(import_module(f"weft_anthropic._cli.{name}"), f"{name}_command")(args))

    return run


def _parser() -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    description = "Encode, decode, check and compare traffic of the Anthropic Messages API."
    parser = _Parser(prog="weft-anthropic", description=description, epilog=_epilog(*_EXAMPLES), formatter_class=layout)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, run: Callable[[argparse.Namespace], int], does: str) -> argparse.ArgumentParser:
        sub = subparsers.add_parser(name, help=does, description=does, epilog=_epilog(name), formatter_class=layout)
        sub.set_defaults(run=run)
        return sub

    demo = command("demo", _with_sdk("demo"), "stream a tool conversation, with a scripted API unless --live")
    demo.add_argument("--live", action="store_true", help="call Anthropic, with the key in ANTHROPIC_API_KEY")
    demo.add_argument("--model", type=_model, default="claude-sonnet-5", help="default: %(default)s")
    run = command("run", run_command, "run a Python program with Repair installed; its exit status is the program's")
    run.add_argument("--dry-run", action="store_true", help="only log what would be repaired")
    run.add_argument("--skip", type=_rules, action="extend", default=[], metavar="RULE", help="leave it to the API")
    run.add_argument("command", metavar="COMMAND...", nargs=argparse.REMAINDER, help="the program and its arguments")
    encode = command("encode", commands.encode_command, "print the request body for a stored transcript")
    encode.add_argument("transcript", metavar="TRANSCRIPT", help="a JSON list of messages, as dump_messages writes")
    encode.add_argument("--model", type=_model, required=True, help="a model's id, such as claude-sonnet-5")
    decode = command("decode", commands.decode_command, "print the reply in a saved stream, JSON lines or plain reply")
    decode.add_argument("file", metavar="FILE", help="the events or the body of one reply")
    decode.add_argument("--events", action="store_true", help="print each event, as JSON lines")
    requests = "a file of a request body, a list of messages, a batch, or JSON lines of those"
    lint = command("lint", checking.lint_command, "print what the API would reject in requests, JSON lines or batches")
    lint.add_argument("requests", metavar="REQUEST", nargs="+", help=requests)
    lint.add_argument("--json", action="store_true", help="print the findings as a JSON list")
    fix = command("fix", checking.fix_command, "print requests with their faults repaired")
    fix.add_argument("request", metavar="REQUEST", help=requests)
    for sub in (lint, fix):
        sub.add_argument("--model", type=_model, help="for a body that names none, as on Bedrock and Vertex")
        sent = "a header that the request is sent with, such as anthropic-version or anthropic-beta; repeatable"
        sub.add_argument("--header", type=_header, action="append", default=[], metavar="NAME:VALUE", help=sent)
    diff = command("diff", commands.diff_command, "print where the cached prefix of two requests breaks")
    diff.add_argument("before", metavar="BEFORE", help="the request that wrote the cache")
    diff.add_argument("after", metavar="AFTER", help="the request that should have read it")
    serve = command("serve", _with_sdk("serve"), "serve a scripted fake API on loopback, until Ctrl-C")
    serve.add_argument(
        "script", metavar="SCRIPT", help='a JSON list of strings, reply bodies and {"fault": ...} objects'
    )
    serve.add_argument("--port", type=_port, default=0, metavar="N", help="default: 0, which picks a free one")
    serve.add_argument("--simulate", action="store_true", help="model the cache, the context window and max_tokens")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    try:
        args = _parser().parse_args(argv)
        return int(args.run(args))
    except (UnreadableError, UnwritableError) as error:
        warn(f"weft-anthropic: {error}")
        return 2
    except KeyboardInterrupt:
        return 130
