import asyncio
import gc
import threading
from contextlib import ExitStack, contextmanager

import pytest
import trustme

from tests.shell.support import HTTPX2, SDK, Driver, eventually
from weft_codec import WeftError


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """On an SDK that `Model` refuses, a test that builds one is skipped."""
    try:
        return (yield)
    except WeftError as error:
        if SDK < (2, 6) and "needs anthropic" in str(error):
            pytest.skip(str(error))
        raise


@pytest.fixture
def scheme():
    """A module may override this, to run its tests over TLS too."""
    return "http"


@pytest.fixture
def authority(scheme, tmp_path, monkeypatch):
    if scheme == "http":
        return None
    trusted = trustme.CA()
    trusted.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return trusted


@contextmanager
def driving(authority, *, is_async):
    """Fails the test that leaves a thread, a task or a socket behind, or makes the event loop complain."""
    threads, complaints = set(threading.enumerate()), []
    with ExitStack() as stack, asyncio.Runner() as runner:
        runner.get_loop().set_exception_handler(lambda loop, context: complaints.append(context))
        driver = Driver(stack, runner, is_async=is_async, authority=authority)
        yield driver
        # The loop finishes the SDK's dropped generators in tasks of its own, each within a turn or two.
        for _ in range(20):
            driver.sleep(0)
        tasks = asyncio.all_tasks(runner.get_loop())
        for owned in driver.owned:
            owned.close()
        assert all(api.is_left() for api in driver.served)
    gc.collect(1)
    assert not tasks
    if HTTPX2 < (2, 13):
        # Its own generators fail so at the loop's end, under the bare SDK too.
        complaints = [item for item in complaints if "didn't stop after athrow" not in str(item.get("exception"))]
    assert not complaints
    assert eventually(lambda: set(threading.enumerate()) <= threads)


@pytest.fixture(params=["sync", "async"])
def drive(request, authority):
    with driving(authority, is_async=request.param == "async") as driver:
        yield driver


@pytest.fixture
def sync(authority):
    with driving(authority, is_async=False) as driver:
        yield driver


@pytest.fixture
def aio(authority):
    with driving(authority, is_async=True) as driver:
        yield driver
