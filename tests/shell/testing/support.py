"""The four ways to reach the fake, behind one synchronous face. Nothing here uses `Model`."""

import asyncio
from contextlib import nullcontext

import anthropic
import attrs
import pytest

ASK = {"model": "claude-sonnet-5", "max_tokens": 100, "messages": [{"role": "user", "content": "Hello"}]}


@attrs.frozen
class Way:
    loopback: bool
    asynchronous: bool

    def create(self, fake, **keywords):
        return self._run(
            fake, lambda client, ask: client.messages.create(**ask), lambda c, ask: c.messages.create(**ask), **keywords
        )

    def final_message(self, fake, **keywords):
        def read(client, ask):
            with client.messages.stream(**ask) as stream:
                return stream.get_final_message()

        async def read_async(client, ask):
            async with client.messages.stream(**ask) as stream:
                return await stream.get_final_message()

        return self._run(fake, read, read_async, **keywords)

    def event_types(self, fake, seen, **keywords):
        """Appends to `seen`, so that what came before a failure can be looked at."""

        def read(client, ask):
            with client.messages.create(**ask, stream=True) as stream:
                for event in stream:
                    seen.append(event.type)

        async def read_async(client, ask):
            async with await client.messages.create(**ask, stream=True) as stream:
                async for event in stream:
                    seen.append(event.type)

        self._run(fake, read, read_async, **keywords)
        return seen

    def _run(self, fake, read, read_async, *, max_retries=0, **changes):
        async def run_async(client):
            async with client:
                return await read_async(client, ASK | changes)

        with fake.serve() if self.loopback else nullcontext() as url:
            if self.loopback:
                kind = anthropic.AsyncAnthropic if self.asynchronous else anthropic.Anthropic
                client = kind(api_key="fake-key", base_url=url, max_retries=max_retries)
            else:
                client = (fake.async_client if self.asynchronous else fake.client)(max_retries=max_retries)
            if self.asynchronous:
                return asyncio.run(run_async(client))
            with client:
                return read(client, ASK | changes)


WAYS = {
    "in-process": Way(loopback=False, asynchronous=False),
    "in-process-async": Way(loopback=False, asynchronous=True),
    "loopback": Way(loopback=True, asynchronous=False),
    "loopback-async": Way(loopback=True, asynchronous=True),
}
every_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
