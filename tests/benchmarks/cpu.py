"""The client's CPU for one whole call, as a ratio to the bare SDK's. Run `python -m tests.benchmarks.cpu [WORD]`."""

import asyncio
import gc
import logging
import statistics
import sys
import time

from tests.benchmarks import workloads as w
from tests.benchmarks.contenders import CONTENDERS, FRAMEWORKS, ON_VERTEX

ROUNDS = 21
WORK = {
    "One word": ("text/1", lambda: [w.request() for _ in range(41)]),
    "200 deltas, 1 ms apart": ("paced/200", lambda: [w.request()] * 2),
    "5,000 text deltas": ("text/5000", lambda: [w.request()] * 2),
    "200 KB of arguments": ("arguments/200000", lambda: [w.request(tools=1)] * 2),
    "Growing past 400 messages": ("text/5", lambda: w.growing(400, 11)),
    "The same, with bound thinking": ("thinking/5", lambda: w.growing(400, 11, thinks=True)),
    "Growing past 20 screenshots": ("thinking/5", lambda: w.growing(40, 3, thinks=True, screenshots=True)),
    "400 messages loaded afresh": ("text/5", lambda: w.afresh(w.request(400, 30), 11)),
    "Vertex, 5,000 text deltas": ("text/5000", lambda: [w.request()] * 2),
    "Vertex, growing past 400 messages": ("text/5", lambda: w.growing(400, 11)),
}
"""A path of the server's, and the requests of a round. The first is the turn before, and is not timed."""


async def cpu_seconds(call, is_async, items):
    await call(items[0]) if is_async else call(items[0])
    gc.collect()
    start = time.process_time()
    for item in items[1:]:
        await call(item) if is_async else call(item)
    return (time.process_time() - start) / len(items[1:])


async def compare(url):
    names = [*CONTENDERS, *FRAMEWORKS]
    print("| Work | SDK, ms |", " | ".join(names[1:]), "|\n|" + "---|" * (len(names) + 1))
    for work, (path, make) in WORK.items():
        if not all(word in work for word in sys.argv[1:]):
            continue
        thinks = path.startswith("thinking")
        entrants = CONTENDERS if thinks else CONTENDERS | FRAMEWORKS
        if work.startswith("Vertex"):
            entrants = ON_VERTEX
        built = {name: build(f"{url}/{path}", w.BINDING if thinks else w.MODEL) for name, build in entrants.items()}
        for is_async in (False, True):
            calls = {name: trio[1 + is_async] for name, trio in built.items() if trio[1 + is_async]}
            rounds = [
                {n: await cpu_seconds(call, is_async, list(map(built[n][0], make()))) for n, call in calls.items()}
                for _ in range(ROUNDS)
            ]
            ratios = {name: f"{statistics.median(r[name] / r['SDK'] for r in rounds):.2f}" for name in calls}
            cells = [
                f"{statistics.median(r['SDK'] for r in rounds) * 1000:.1f}",
                *(ratios.get(n, "-") for n in names[1:]),
            ]
            print(f"| {work}, {'async' if is_async else 'sync'} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    logging.getLogger("weft_anthropic").addHandler(logging.NullHandler())
    with w.server() as base_url:
        gc.freeze()
        asyncio.run(compare(base_url))
