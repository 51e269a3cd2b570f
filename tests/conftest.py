"""No test can reach a real model: the API's variables are cleared, and only loopback can be connected to."""

import gc
import importlib
import ipaddress
import os
import pkgutil
import socket
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, settings

import weft_anthropic
import weft_codec

for name in list(os.environ):
    if name.startswith(("ANTHROPIC_", "AWS_", "GOOGLE_", "CLOUD_ML_")) or name.lower().endswith("_proxy"):
        del os.environ[name]
os.environ.pop("WEFT_MODEL_REQUESTS", None)
os.environ.pop("WEFT_REPAIR", None)
os.environ |= {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false", "PYDANTIC_AI_NO_BANNER": "1"}

settings.register_profile(
    "weft",
    max_examples=30 * int(os.environ.get("WEFT_EXAMPLES_FACTOR", "1")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("weft")

# Hypothesis also draws from the constants of whichever of our modules are loaded. Load them all, or a test's examples
# would depend on the tests that ran before it.
for package in (weft_codec, weft_anthropic):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if not module.name.endswith("__main__"):
            # `Model` cannot be loaded on an older SDK.
            with suppress(ImportError, AttributeError):
                importlib.import_module(module.name)


# The SDK and the frameworks load many objects that live for good. The collector need not walk them often.
gc.set_threshold(20_000, 20, 100)


def pytest_collection_finish():
    gc.freeze()


def require_loopback(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        allowed = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        allowed = False
    if not allowed:
        pytest.fail(f"A test tried to reach {host!r}")


@pytest.fixture(autouse=True, scope="session")
def only_loopback():
    def guarded(original):
        def connect(self, address):
            if self.family in (socket.AF_INET, socket.AF_INET6):
                require_loopback(address[0])
            return original(self, address)

        return connect

    def getaddrinfo(host, *args, original=socket.getaddrinfo, **kwargs):
        require_loopback(host)
        return original(host, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket.socket, "connect", guarded(socket.socket.connect))
        patch.setattr(socket.socket, "connect_ex", guarded(socket.socket.connect_ex))
        patch.setattr(socket, "getaddrinfo", getaddrinfo)
        yield
