"""`Repair.install` and `uninstall`."""

import anthropic
import pytest

from tests.codec.rejections.support import DAMAGED
from tests.shell.middleware.test_requests import CLOUDS
from tests.shell.support import KEY
from weft_anthropic import Repair
from weft_anthropic.testing import FakeAPI
from weft_codec import parse_request


@pytest.fixture
def repair():
    repair = Repair().install()
    yield repair
    repair.uninstall()


def mine(request, call_next):
    return call_next(request)


@pytest.mark.parametrize("platform", CLOUDS)
def test_each_new_client_has_it_once(drive, repair, platform):
    kind, keywords = CLOUDS[platform]
    repair.install()
    client = drive.client(kind, **keywords)
    assert [list(built.middleware) for built in (client, client.copy())] == [[repair]] * 2


def test_it_stays_innermost(repair):
    client = FakeAPI().client()
    assert list(client.with_options(middleware=[*client.middleware, mine]).middleware) == [mine, repair]


def test_a_clients_own_repair_holds(repair):
    own = Repair(dry_run=True)
    assert list(FakeAPI().client().with_options(middleware=[own]).middleware) == [own]


def test_uninstalling_restores_the_constructors_and_leaves_built_clients_alone():
    constructor, first, second = anthropic.Anthropic.__init__, Repair().install(), Repair().install()
    clients = [FakeAPI().client()]
    for repair in (second, second, first):
        repair.uninstall()
        clients.append(FakeAPI().client())
    assert [list(client.middleware) for client in clients] == [[second], [first], [first], []]
    assert anthropic.Anthropic.__init__ is constructor


def test_a_wrapper_that_came_after_ours_stays(repair, monkeypatch):
    def theirs(self, *, ours=anthropic.Anthropic.__init__, **keywords):
        ours(self, **keywords)

    monkeypatch.setattr(anthropic.Anthropic, "__init__", theirs)
    repair.uninstall()
    assert (anthropic.Anthropic.__init__, list(FakeAPI().client().middleware)) == (theirs, [])


@pytest.mark.parametrize("is_injected", [False, True])
def test_a_model_does_not_use_it(drive, repair, is_injected):
    api = drive.serve("Done.")
    client = drive.client(api_key=KEY, base_url=api.url) if is_injected else None
    with pytest.raises(anthropic.BadRequestError):
        drive.model(api, client=client, repair="off").generate(parse_request(DAMAGED)[0])
    assert len(api.requests) == 1


def test_a_later_one_does_not_replace_the_one_that_a_client_was_given(repair):
    client = FakeAPI().client().with_options(middleware=[repair])
    later = Repair(dry_run=True).install()
    try:
        assert [list(built.middleware) for built in (client.copy(), FakeAPI().client())] == [[repair], [later]]
    finally:
        later.uninstall()


def test_it_works_again_after_another_library_has_undone_its_own_patch():
    constructor, repair = anthropic.Anthropic.__init__, Repair()
    with pytest.MonkeyPatch.context() as theirs:
        theirs.setattr(anthropic.Anthropic, "__init__", lambda self, **keywords: constructor(self, **keywords))
        repair.install()
    try:
        assert list(repair.install() and FakeAPI().client().middleware) == [repair]
    finally:
        repair.uninstall()
    assert anthropic.Anthropic.__init__ is constructor
