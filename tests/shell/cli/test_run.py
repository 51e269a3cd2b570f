"""`weft-anthropic run`, with real processes."""

import os
import signal
import subprocess
import sys

import pytest

SHOW = "import anthropic; print(list(anthropic.Anthropic(api_key='fake').middleware), flush=True)"
WORKERS = f"""
import multiprocessing, subprocess, sys

def show():
    {SHOW}

if __name__ == "__main__":
    for method in ("fork", "spawn"):
        worker = multiprocessing.get_context(method).Process(target=show)
        worker.start()
        worker.join()
    subprocess.run([sys.executable, "-c", {SHOW!r}])
"""
MENDS = """
import anthropic
from tests.codec.rejections.support import DAMAGED
from weft_anthropic.testing import FakeAPI

try:
    print(FakeAPI("Done.").client().messages.create(**DAMAGED).content[0].text)
except anthropic.BadRequestError:
    print("rejected")
"""
RUN = [sys.executable, "-m", "weft_anthropic", "run"]


def run(*arguments, **environment):
    done = subprocess.run([*RUN, *arguments], capture_output=True, text=True, env=os.environ | environment, check=False)
    return done.returncode, done.stdout, done.stderr


def python(code, *options, **environment):
    return run(*options, sys.executable, "-c", code, **environment)


@pytest.mark.parametrize(
    ("options", "printed", "logged"),
    [
        ([], "Done.", "was mended"),
        (["--dry-run"], "rejected", "would be mended"),
        (["--skip", "sampling-model,tool-use-unanswered", "--"], "rejected", "is left to the app"),
    ],
)
def test_a_program_is_repaired_with_no_edit(options, printed, logged):
    status, out, err = python(f"import logging; logging.basicConfig(){MENDS}", *options)
    assert (status, out, logged in err) == (0, f"{printed}\n", True)


def test_so_are_its_workers(tmp_path):
    (tmp_path / "app.py").write_text(WORKERS)
    assert run(sys.executable, str(tmp_path / "app.py")) == (0, "[Repair()]\n" * 3, "")


def test_the_exit_status_and_the_arguments_are_the_programs():
    code = "import sys; print(sys.argv[1:]); sys.exit(7)"
    assert run(sys.executable, "-c", code, "--dry-run", "--", "-h") == (7, "['--dry-run', '--', '-h']\n", "")


def test_a_signal_reaches_the_program():
    command = [*RUN, sys.executable, "-c", "import time; print(flush=True); time.sleep(60)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
    assert process.returncode == -signal.SIGTERM


def test_a_closed_pipe_ends_a_program_as_it_would_have():
    assert run("sh", "-c", "kill -PIPE $$; echo alive") == (-signal.SIGPIPE, "", "")


@pytest.mark.parametrize(("own", "error"), [("print('own')", ""), ("print('own'); import missing", "missing")])
def test_the_programs_own_sitecustomize_still_runs(tmp_path, own, error):
    (tmp_path / "sitecustomize.py").write_text(own)
    status, out, err = python(SHOW, PYTHONPATH=str(tmp_path))
    assert (status, out.splitlines()[-2:], error in err) == (0, ["own", "[Repair()]"], True)


def test_a_process_that_never_imports_the_sdk_imports_nothing_of_ours():
    code = "import sys; print([name for name in (*sys.modules, *sys.path) if 'weft_' in name or name == 'anthropic'])"
    assert python(code) == (0, "[]\n", "")


@pytest.mark.parametrize("first", ["import weft_anthropic.testing", "from weft_anthropic import Model, Repair"])
def test_a_program_may_import_this_library_first(first):
    assert python(f"{first}; {SHOW}") == (0, "[Repair()]\n", "")


def test_an_sdk_without_middleware_runs_and_is_said_to_be_unmended(tmp_path):
    (tmp_path / "anthropic.py").write_text("__version__ = '0.50.0'")
    status, out, err = python("import anthropic; print('ran')", PYTHONPATH=str(tmp_path))
    assert (status, out, "Repair is not active" in err) == (0, "ran\n", True)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "name a command"),
        (["--skip", "nothing", "true"], 2, "'nothing' is not the id of a rule"),
        (["no-such-program"], 127, "cannot run 'no-such-program'"),
        (["/"], 126, "cannot run '/'"),
    ],
)
def test_bad_usage_is_named(arguments, status, message):
    result = run(*arguments)
    assert (result[0], message in result[2]) == (status, True)


def test_another_librarys_hook_on_the_sdks_import_still_runs(tmp_path):
    pytest.importorskip("wrapt")
    hook = "import sys, wrapt; wrapt.register_post_import_hook(lambda sdk: print('theirs'), 'anthropic')"
    for order in ("", "sys.meta_path[:2] = sys.meta_path[1::-1]"):
        assert sorted(python(f"{hook}\n{order}\n{SHOW}")[1].split()) == ["[Repair()]", "theirs"]


def test_a_folder_named_for_the_sdk_is_not_taken_for_it(tmp_path):
    (tmp_path / "anthropic").mkdir()
    code = f"import importlib, sys; sys.path[:] = [{str(tmp_path)!r}]; "
    assert python(f"{code}print(importlib.import_module('anthropic').__name__)") == (0, "anthropic\n", "")
    assert "No module named 'anthropic'" in python("import sys; sys.path[:] = []; import anthropic")[2]


@pytest.mark.parametrize(("mode", "is_logged"), [("", True), ("off", False)])
def test_a_dry_run_holds_for_a_repair_that_the_app_installs_itself(mode, is_logged):
    code = f"import logging, weft_anthropic; logging.basicConfig(); weft_anthropic.Repair().install(){MENDS}"
    _, out, err = python(code, "--dry-run", WEFT_REPAIR=mode)
    assert (out, "would be mended" in err) == ("rejected\n", is_logged)
