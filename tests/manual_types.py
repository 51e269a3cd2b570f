"""`python -m tests.manual_types` has mypy check the calls in the manual's examples, each page as one module."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.test_docs import EXAMPLE, PAGES, ROOT, read

# The examples have no annotations, and reuse a name for another kind of value.
FLAGS = ["--strict", "--allow-untyped-defs", "--allow-untyped-calls", "--allow-incomplete-defs"]
FLAGS += ["--allow-redefinition-new", "--local-partial-types", "--disable-error-code=var-annotated"]
# mypy cannot read this class's aliases for its keywords.
CONFIG = "[mypy]\n[mypy-langchain_anthropic.*]\nfollow_imports = skip\n"


def as_module(page):
    """With each example on the lines that it has on the page."""
    source, text = "", read(page)
    for example in EXAMPLE.finditer(text):
        source += "\n" * (text.count("\n", 0, example.start(1)) - source.count("\n")) + example[1]
    return source


def main():
    with tempfile.TemporaryDirectory() as folder:
        files = {page: Path(folder, f"page_{Path(page).stem.replace('-', '_')}.py") for page in PAGES}
        for page, file in files.items():
            file.write_text(as_module(page), encoding="utf-8")
        (config := Path(folder, "mypy.ini")).write_text(CONFIG)
        command = [sys.executable, "-m", "mypy", "--config-file", config, *FLAGS, *files.values()]
        return subprocess.run(command, cwd=ROOT, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
