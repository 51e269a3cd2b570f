"""5,000 calls, 200 at once, a fifth broken or abandoned. Linux only. Run `python -m tests.benchmarks.soak`."""

import asyncio
import gc
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tests.benchmarks import workloads
from weft_anthropic import AsyncModel, Model
from weft_codec import StreamError

CALLS, AT_ONCE, STAGES = 5000, 200, 5
REQUEST = workloads.request()


def report(name, calls, tasks=0):
    gc.collect()
    links = []
    for path in list(Path("/proc/self/fd").iterdir()):
        with suppress(FileNotFoundError):
            links.append(os.readlink(path))
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
    sockets = sum(link.startswith("socket:") for link in links)
    threads = threading.active_count()
    print(
        "|", " | ".join(map(str, [name, calls, round(resident), len(gc.get_objects()), threads, tasks, sockets])), "|"
    )


def models(kind, url):
    return [kind(workloads.MODEL, api_key="fake-key", base_url=f"{url}/{path}/50") for path in ("text", "cut")]


def run_sync(url):
    whole, cut = models(Model, url)

    def call(number):
        with suppress(StreamError), (cut if number % 10 == 0 else whole).stream(REQUEST, timeout=600) as stream:
            for _ in stream:
                if number % 10 == 1:
                    return False
            return stream.finish.reason == "stop"
        return False

    with whole, cut:
        for stage in range(1, STAGES + 1):
            with ThreadPoolExecutor(AT_ONCE) as threads:
                assert sum(threads.map(call, range(CALLS // STAGES))) == CALLS // STAGES * 0.8
            report("sync", stage * CALLS // STAGES)
    report("sync", "closed")


def run_conversations(url):
    """Each conversation holds five screenshots, and is dropped while the model lives on."""
    with models(Model, url)[0] as model:
        for stage in range(1, STAGES + 1):
            for _ in range(20):
                for request in workloads.growing.__wrapped__(6, 3, screenshots=True):
                    model.generate(request)
            del request
            report("conversations", stage * 60)


async def run_async(url):
    whole, cut = models(AsyncModel, url)
    room = asyncio.Semaphore(AT_ONCE)

    async def call(number):
        with suppress(StreamError):
            async with room, (cut if number % 10 == 0 else whole).stream(REQUEST, timeout=600) as stream:
                async for _ in stream:
                    if number % 10 == 1:
                        return False
                return stream.finish.reason == "stop"
        return False

    async with whole, cut:
        for stage in range(1, STAGES + 1):
            assert sum(await asyncio.gather(*map(call, range(CALLS // STAGES)))) == CALLS // STAGES * 0.8
            report("async", stage * CALLS // STAGES, len(asyncio.all_tasks()))
    report("async", "closed", len(asyncio.all_tasks()))


if __name__ == "__main__":
    print("| Shell | Calls | Resident MB | Objects | Threads | Tasks | Sockets |\n|" + "---|" * 7)
    with workloads.server() as base_url:
        run_sync(base_url)
        run_conversations(base_url)
        asyncio.run(run_async(base_url))
