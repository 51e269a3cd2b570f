import json
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.shell.cli.samples import REQUEST, pretty
from weft_anthropic._cli.main import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds request.json. `file` is saved as in.json, and named last."""
    monkeypatch.chdir(tmp_path)
    Path("request.json").write_text(pretty(REQUEST), encoding="utf-8")

    def run(*arguments, file=None):
        if file is not None:
            text = file if isinstance(file, str | bytes) else json.dumps(file)
            Path("in.json").write_bytes(text if isinstance(text, bytes) else text.encode())
            arguments = (*arguments, "in.json")
        try:
            status = main(arguments)
        except SystemExit as exit:
            status = exit.code
        return Result(status, *capsys.readouterr())

    return run
