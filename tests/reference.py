"""Writes docs/reference.md from the public names. Run `python -m tests.reference`."""

import inspect
import re
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import get_args

from tests.test_public_api import MODULES, parameters_of

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
OPENING = """# Public names

This page lists every public name, and the [guides](../README.md#manual) explain them. Values are frozen. A class's
arguments can be read back as attributes. Each `Async` class has the arguments and the members of its sync twin.
"""


def signature(name, value, has_one):
    if not has_one:
        return name
    parameters = [parameter for parameter in parameters_of(value) if parameter.name != "self"]
    # Long defaults are shown as dots.
    text = re.sub(r"=(NOTHING|\w*\([^()]+(\(\))?\)|'[^']{20,}')", "=...", str(inspect.Signature(parameters)))
    return f"{'await ' * inspect.iscoroutinefunction(value)}{name}{text}"


def summary(value):
    if kinds := get_args(value):
        return "Any of " + ", ".join(f"`{kind.__name__}`" for kind in kinds) + "."
    return re.split(r"(?<=\.)\s+(?=[A-Z`])", value.__doc__.strip())[0].replace("\n", " ")


def page():
    lines = [OPENING]
    for module, names in MODULES.items():
        lines.append(f"## `{module}`\n")
        for name, has_one in sorted(names.items()):
            value, is_async = attrgetter(name)(import_module(module)), name.startswith("Async")
            if not (is_async and "." in name):
                lines.append(f"- `{signature(name, value, has_one and not is_async)}`: {summary(value)}")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
