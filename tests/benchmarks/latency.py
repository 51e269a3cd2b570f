"""What `lint` costs, and how long a call stalls its event loop. Run `python -m tests.benchmarks.latency`."""

import asyncio
import statistics
import time
import timeit

from tests.benchmarks import workloads as w
from tests.benchmarks.contenders import bare_sdk, ours
from weft_codec import Options, encode, lint

ROUNDS = 7


async def longest_stall(call):
    task, longest = asyncio.ensure_future(call), 0
    while not task.done():
        before = time.perf_counter()
        await asyncio.sleep(0)
        longest = max(longest, time.perf_counter() - before)
    await task
    return longest


async def main(url):
    request = w.request(400, 30)
    body, (prepare, call, _) = encode(request, Options(w.MODEL)).body, bare_sdk(f"{url}/text/5", w.MODEL)
    keywords = prepare(request)
    for name, work in (("lint", lambda: lint(body)), ("a bare call", lambda: call(keywords))):
        seconds = statistics.median(timeit.repeat(work, timer=time.process_time, number=10, repeat=21)) / 10
        print(f"CPU of {name} on 400 messages: {seconds * 1000:.1f} ms")
    turns = w.growing(80, ROUNDS, thinks=True, screenshots=True)
    for name, build, requests in (
        ("the SDK", bare_sdk, turns),
        ("ours, growing", ours, turns),
        ("ours, loaded afresh", ours, w.afresh(turns[0], ROUNDS)),
    ):
        prepare, _, acall = build(f"{url}/thinking/5", w.BINDING)
        stalls = [await longest_stall(acall(prepare(request))) for request in requests]
        print(f"Longest stall with 40 screenshots, {name}: {statistics.median(stalls) * 1000:.0f} ms")


if __name__ == "__main__":
    with w.server() as base_url:
        asyncio.run(main(base_url))
