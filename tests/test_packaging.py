"""The built wheel, and what each import loads."""

import json
import os
import re
import subprocess
import sys
import zipfile
from email import message_from_bytes
from pathlib import Path

import attr
import attrs
import pytest

from tests.shell.cli.samples import COMMANDS, REQUEST

ROOT = Path(__file__).parents[1]
TOOLS = ("weft_anthropic.testing", "weft_anthropic._cli", "weft_codec.strategies", "hypothesis")


def python(*arguments, **keywords):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, encoding="utf-8", **keywords)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def loaded_by(code, **keywords):
    return set(python("-c", f"{code}\nimport sys\nprint(*sys.modules)", **keywords).splitlines()[-1].split())


def test_importing_the_models_loads_no_fake_command_line_or_strategies():
    loaded = loaded_by("from weft_anthropic import AsyncModel, Model")
    assert "anthropic" in loaded
    assert loaded.isdisjoint(TOOLS)


def test_importing_the_packages_loads_no_sdk():
    assert loaded_by("import weft_anthropic, weft_codec").isdisjoint({"anthropic", "httpx2", *TOOLS})


def test_the_codecs_tests_import_no_other_tests():
    """`tests/mutate` copies only their folder."""
    sources = (path.read_text(encoding="utf-8") for path in (ROOT / "tests/codec").rglob("*.py"))
    assert {name for source in sources for name in re.findall(r"(?:from|import) (tests\b\.?\w*)", source)} == {
        "tests.codec"
    }


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source distribution, so that a file missing from that shows too."""
    folder = tmp_path_factory.mktemp("dist")
    python("-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    [path] = folder.glob("*.whl")
    return path


def test_the_wheel_holds_both_typed_packages_and_nothing_else(wheel):
    sources = {
        path.relative_to(ROOT / folder).as_posix()
        for folder in ("codec", "shell")
        for path in (ROOT / folder).rglob("*.py")
    }
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert names == sources | {"weft_codec/py.typed", "weft_anthropic/py.typed"}
    assert {name.split("/")[0] for name in names} == {"weft_codec", "weft_anthropic"}
    assert wheel.name.endswith("-py3-none-any.whl")


def test_the_wheel_states_its_licence_its_two_dependencies_and_its_extras(wheel):
    with zipfile.ZipFile(wheel) as archive:
        info = {name.partition(".dist-info/")[2]: name for name in archive.namelist()}
        metadata = message_from_bytes(archive.read(info["METADATA"]))
    needs = [line for line in metadata.get_all("Requires-Dist") if "extra ==" not in line]
    assert [line.replace("<", ">").split(">")[0] for line in needs] == ["anthropic", "attrs"]
    assert set(metadata.get_all("Provides-Extra")) >= {"bedrock", "vertex", "hypothesis"}
    assert (metadata["License-Expression"], metadata["Requires-Python"]) == ("MIT", ">=3.11")
    assert "licenses/LICENSE" in info


def test_the_demo_runs_from_the_wheel_outside_the_checkout(wheel, tmp_path):
    site = tmp_path / "site"
    python("-m", "pip", "install", "--no-deps", "--no-index", "--disable-pip-version-check", "--target", site, wheel)
    outside = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(site)}}
    homes = python("-c", "import weft_anthropic as a, weft_codec as c; print(a.__file__); print(c.__file__)", **outside)
    assert [Path(line).parents[1] for line in homes.splitlines()] == [site, site]
    assert "answer: The tool answered: hello\n" in python(site / "bin" / "weft-anthropic", "demo", **outside)


def test_the_codec_and_the_commands_that_read_files_need_only_attrs(wheel, tmp_path):
    site = tmp_path / "site"
    python("-m", "pip", "install", "--no-deps", "--no-index", "--disable-pip-version-check", "--target", site, wheel)
    for package in (attr, attrs):
        (site / package.__name__).symlink_to(Path(package.__file__).parent)
    (tmp_path / "request.json").write_text(json.dumps(REQUEST))
    code = ["from weft_codec import *", "from weft_anthropic._cli.main import main", "assert main(['demo']) == 2"]
    for name, (arguments, text) in COMMANDS.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
        code.append(f"assert main({[*arguments, name]}) < 2")
    # Without `site`, Python finds only its own library and PYTHONPATH.
    assert "Héllo" in python("-S", "-c", "\n".join(code), cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(site)})
