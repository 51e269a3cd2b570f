"""The client's CPU for one whole call, as a ratio to the bare SDK's. Run `python -m tests.benchmarks.cpu [WORD]`."""

import asyncio
import gc
import statistics
import sys
import time

from tests.benchmarks import workloads
from tests.benchmarks.contenders import CONTENDERS

ROUNDS = 31
WORK = {
    "One word": ("text/1", workloads.request(), 40),
    "200 deltas, 1 ms apart": ("paced/200", workloads.request(), 1),
    "5,000 text deltas": ("text/5000", workloads.request(), 1),
    "200 KB of arguments": ("arguments/200000", workloads.request(tools=1), 1),
    "400 messages, 30 tools": ("text/5", workloads.request(400, 30), 20),
}


async def cpu_seconds(call, is_async, repeats):
    gc.collect()
    start = time.process_time()
    for _ in range(repeats):
        await call() if is_async else call()
    return (time.process_time() - start) / repeats


async def compare(url):
    print("| Work | SDK, ms |", " | ".join(list(CONTENDERS)[1:]), "|\n|" + "---|" * (len(CONTENDERS) + 1))
    for work, (path, request, repeats) in WORK.items():
        if not all(word in work for word in sys.argv[1:]):
            continue
        pairs = {name: build(f"{url}/{path}", request) for name, build in CONTENDERS.items()}
        for is_async in (False, True):
            calls = {name: pair[is_async] for name, pair in pairs.items() if pair[is_async]}
            rounds = [
                {name: await cpu_seconds(call, is_async, repeats) for name, call in calls.items()}
                for _ in range(ROUNDS + 1)
            ][1:]
            ratios = {name: f"{statistics.median(r[name] / r['SDK'] for r in rounds):.2f}" for name in calls}
            cells = [
                f"{statistics.median(r['SDK'] for r in rounds) * 1000:.1f}",
                *(ratios.get(n, "-") for n in list(pairs)[1:]),
            ]
            print(f"| {work}, {'async' if is_async else 'sync'} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    with workloads.server() as base_url:
        gc.freeze()
        asyncio.run(compare(base_url))
