"""The client's CPU for one whole call, as a ratio to the bare SDK's. Run `python -m tests.benchmarks.cpu [WORD]`."""

import asyncio
import gc
import logging
import statistics
import sys
import time

from tests.benchmarks import workloads as w
from tests.benchmarks.contenders import AS_A_SERVICE, BOTH_WATCHED, CONTENDERS, FRAMEWORKS, ON_VERTEX

ROUNDS = 21
ALL = CONTENDERS | FRAMEWORKS
WORK = {
    "One word": ("text/1", ALL, lambda: [w.request() for _ in range(41)]),
    "200 deltas, 1 ms apart": ("paced/200", ALL, lambda: [w.request()] * 2),
    "5,000 text deltas": ("text/5000", ALL, lambda: [w.request()] * 2),
    "200 KB of arguments": ("arguments/200000", ALL, lambda: [w.request(tools=1)] * 2),
    "Growing past 400 messages": ("text/5", ALL, lambda: w.growing(400, 11)),
    "The same, with bound thinking": ("thinking/5", CONTENDERS, lambda: w.growing(400, 11, thinks=True)),
    "Growing past 20 screenshots": ("thinking/5", CONTENDERS, lambda: w.growing(40, 3, thinks=True, screenshots=True)),
    "400 messages loaded afresh": ("text/5", ALL, lambda: w.afresh(w.request(400, 30), 11)),
    "Vertex, 5,000 text deltas": ("text/5000", ON_VERTEX, lambda: [w.request()] * 2),
    "Vertex, growing past 400 messages": ("text/5", ON_VERTEX, lambda: w.growing(400, 11)),
    "Service: a first question": ("text/200", CONTENDERS, lambda: w.afresh(w.request(tools=30), 21)),
    "Service: 400 messages loaded and saved": ("text/200", AS_A_SERVICE, lambda: [w.request(400, 30)] * 11),
    "Service: growing, both watched": ("thinking/200", BOTH_WATCHED, lambda: w.growing(400, 11, thinks=True)),
}
"""A path of the server's, who competes, and a round's requests. The first is the turn before, and is not timed."""


async def cpu_seconds(call, is_async, items):
    await call(items[0]) if is_async else call(items[0])
    gc.collect()
    start = time.process_time()
    for item in items[1:]:
        await call(item) if is_async else call(item)
    return (time.process_time() - start) / len(items[1:])


async def compare(url):
    names = list(ALL)
    print("| Work | SDK, ms |", " | ".join(names[1:]), "|\n|" + "---|" * (len(names) + 1))
    for work, (path, entrants, make) in WORK.items():
        if not all(word in work for word in sys.argv[1:]):
            continue
        thinks = path.startswith("thinking")
        built = {name: build(f"{url}/{path}", w.BINDING if thinks else w.MODEL) for name, build in entrants.items()}
        for is_async in (False, True):
            calls = {name: trio[1 + is_async] for name, trio in built.items() if trio[1 + is_async]}
            if not calls:
                continue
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
