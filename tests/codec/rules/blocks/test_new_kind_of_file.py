"""A new kind of file takes one edit: its row in `_api/kinds.py`."""

import shutil
import subprocess
import sys
from pathlib import Path

import weft_codec

PROGRAM = """if True:
    from weft_codec import *
    options, sound = Options("claude-sonnet-5"), FilePart("audio/wav", data=b"RIFF")
    block = {"type": "audio", "source": {"type": "base64", "media_type": "audio/wav", "data": "UklGRg=="}}
    call = ToolCallPart("toolu_1", "record", {})
    encoded = encode(ModelRequest([user(sound), assistant(call), tool_results(call.result(block))]), options)
    first, _, last = encoded.body["messages"]
    assert (first["content"], last["content"][0]["content"], encoded.notes) == ([block], [block], ())
    assert lint(encoded.body) == []
    assert parse_request(encoded.body)[0].messages[0] == user(sound)
"""


def test_it_is_then_sent_linted_and_parsed(tmp_path):
    copy = shutil.copytree(Path(weft_codec.__file__).parent, tmp_path / "weft_codec")
    kinds = copy / "_api" / "kinds.py"
    kinds.write_text(
        kinds.read_text().replace('{"image": IMAGE_TYPES,', '{"audio": {"audio/wav"}, "image": IMAGE_TYPES,')
    )
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
