"""Runs at the start of each Python process under `weft-anthropic run`. Installs `Repair` once the SDK is imported.

Any Python on the machine may run it, so it keeps to old syntax, and imports next to nothing until then.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _AfterTheSdk:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "anthropic":
            return None
        for finder in sys.meta_path:
            spec: Any = (
                finder.find_spec(name, path, target) if finder is not self and hasattr(finder, "find_spec") else None
            )
            if spec is not None:
                # A folder of that name, with no package in it, has no loader.
                spec.loader = spec.loader and _Loader(spec.loader)
                return spec
        return None


_FINDER = _AfterTheSdk()


class _Loader:
    """Stands in front of the SDK's loader until that runs."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        # Another library's finder may call ours, and so there may be two of these.
        if _FINDER in sys.meta_path:
            sys.meta_path.remove(_FINDER)
            _install()


def _install() -> None:
    try:
        from weft_anthropic import Repair

        Repair(skip=os.environ.get("WEFT_REPAIR_SKIP", "").split()).install()
    except Exception as error:
        # The program may run in another environment, which lacks this library or has an SDK without middleware.
        sys.stderr.write(f"weft-anthropic run: Repair is not active in {sys.executable}: {error!r}\n")


def _run_the_programs_own() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


if __name__ == "sitecustomize":  # pragma: no branch
    sys.meta_path.insert(0, _FINDER)
    _run_the_programs_own()
