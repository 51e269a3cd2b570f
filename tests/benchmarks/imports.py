"""What importing the codec costs beside the SDK. Run `python -m tests.benchmarks.imports`."""

import compileall
import statistics
import subprocess
import sys

import weft_codec

ROUNDS = 11


def import_seconds(module):
    program = f"import time; start = time.perf_counter(); import {module}; print(time.perf_counter() - start)"
    return float(subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout)


if __name__ == "__main__":
    # pip compiled the SDK when it installed it, but it leaves an editable checkout as source.
    compileall.compile_dir(weft_codec.__path__[0], quiet=1)
    times = [(import_seconds("weft_codec"), import_seconds("anthropic")) for _ in range(ROUNDS)]
    codec, sdk = map(statistics.median, zip(*times, strict=True))
    print(f"import weft_codec: {codec * 1000:.0f} ms; import anthropic: {sdk * 1000:.0f} ms; ratio {codec / sdk:.3f}")
