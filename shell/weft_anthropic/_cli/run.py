"""The command `run`."""

import argparse
import os
import signal
import subprocess
from pathlib import Path

from weft_anthropic._cli.terminal import warn


def run_command(args: argparse.Namespace) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command or not command[0]:
        warn("weft-anthropic run: name a command to run (see --help)")
        return 2
    paths = [str(Path(__file__).with_name("startup")), os.environ.get("PYTHONPATH", "")]
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "WEFT_REPAIR_SKIP": " ".join(args.skip),
    }
    if args.dry_run and environment.get("WEFT_REPAIR", "").strip().lower() != "off":
        environment["WEFT_REPAIR"] = "dry-run"
    try:
        return _become(command, environment)
    except OSError as error:
        warn(f"weft-anthropic run: cannot run {command[0]!r}: {error.strerror}")
        return 127 if isinstance(error, FileNotFoundError) else 126


def _become(command: list[str], environment: dict[str, str]) -> int:
    """The program takes this process's place, so its signals and its exit status need no passing on."""
    if os.name != "nt":  # pragma: no branch
        # Python ignores these, and the program would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execvpe(command[0], command, environment)
    # Windows has no such thing. It sends Ctrl-C to both processes.
    signal.signal(signal.SIGINT, lambda *_: None)  # pragma: no cover
    return subprocess.call(command, env=environment)  # pragma: no cover
