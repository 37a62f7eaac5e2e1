import random
import threading
import time
from collections import Counter
from itertools import count, pairwise

import pytest

from semfp.audit.runner import resume
from semfp.audit.spend_cap import SpendCap
from semfp.audit.store import AuditStore
from semfp.audit.wording import summarise
from semfp.control import Cancelled, Control
from semfp.errors import InputError, SuspectError
from semfp.events import run
from semfp.suspects.api.connection import Pace
from semfp.suspects.interface import Reply
from support.fake_api import FAULTS, completion, fake_api, replaying
from support.suspects import api, ask, audit_of


def after_trial(*response):
    return lambda request: completion("Hello") if request.is_trial else response


@pytest.mark.parametrize(
    "ending", ["", "/", "/v1/", "/v1/v1", "/v1/chat/completions", "/v1/completions"]
)
def test_the_address_may_be_pasted_in_any_form(ending):
    with fake_api(lambda _: completion("Oui")) as (url, requests):
        assert ask(api(f" {url.removesuffix('/v1')}{ending}\n"))[0].text == "Oui"
    assert {request.path for request in requests} == {"/v1/chat/completions"}


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("127.0.0.1:1/v1", "must start with"),
        ("http://me:secret@127.0.0.1:1/v1", "password"),
        ("http://127.0.0.1:1/v1?key=secret", "query"),
    ],
)
def test_a_bad_address_is_explained_without_its_secret(url, cause):
    with pytest.raises(InputError, match=cause) as raised:
        api(url)
    assert "secret" not in str(raised.value)


def test_a_server_that_is_down_is_explained():
    with fake_api(None) as (url, _):
        suspect = api(url)
    with pytest.raises(SuspectError, match=r"No answer from 127\.0\.0\.1.*Check the address"):
        ask(suspect)


def test_several_models_need_a_choice():
    with fake_api(None, ["one", "two"]) as (url, _), pytest.raises(InputError, match="one, two"):
        ask(api(url))


def test_refused_settings_are_dropped_and_disclosed(workspace):
    def fussy(request):
        if "max_tokens" in request.body:
            return 400, {"error": "Use 'max_completion_tokens' instead."}
        if "temperature" in request.body:
            return 400, {"error": "Unsupported value: 'temperature'"}
        return completion("Oui")

    with fake_api(fussy) as (url, requests):
        standing = audit_of(workspace, api(url), max_queries=1)
    assert requests[-1].body["max_completion_tokens"] == 200
    assert [request.is_trial for request in requests] == [True, True, True, False]
    details = summarise(AuditStore(workspace).audit(standing.plan.id), standing).details
    assert "the service refuses temperature" in details[-1]


@pytest.mark.parametrize(
    "thought",
    [
        completion("<think>Let me", "length"),
        completion(None, "length", usage={"completion_tokens_details": {"reasoning_tokens": 32}}),
    ],
)
def test_a_model_that_reasons_gets_room_to_answer(thought):
    with fake_api(lambda _: thought) as (url, requests):
        ask(api(url))
    assert requests[-1].body["max_tokens"] == 4030


@pytest.mark.parametrize("fault", [(200, {"choices": []}), (200, {"error": {}}), *FAULTS.values()])
def test_a_passing_fault_is_retried(fault):
    calls = count()
    with fake_api(lambda _: fault if next(calls) == 2 else completion("Oui")) as (url, requests):
        assert [reply.text for reply in ask(api(url), 20)] == ["Oui"] * 20
    assert len(requests) >= 22


def test_an_audit_finishes_though_a_fifth_of_its_requests_fail(workspace, world):
    chooser, answer = random.Random(0), replaying(world.replies["unmarked"])

    def unreliable(request):
        fails = len(requests) > 10 and chooser.random() < 0.2
        return chooser.choice(list(FAULTS.values())) if fails else answer(request)

    with fake_api(unreliable) as (url, requests):
        standing = audit_of(workspace, api(url), max_queries=200)
    store = AuditStore(workspace)
    prompts = Counter(each.reply.prompt for each in store.replies(standing.plan.id))
    assert (standing.queries, len(prompts), max(prompts.values())) == (200, 200, 1)
    assert len(requests) > 220


def test_a_few_rejected_prompts_are_counted():
    def picky(request):
        rejects = request.body["seed"] % 33 == 2
        return (400, {"error": {"code": "content_filter"}}) if rejects else completion("Oui")

    with fake_api(picky) as (url, _):
        replies = ask(api(url), 99)
    assert [reply.number for reply in replies if reply.ending == "rejected"] == [2, 35, 68]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        ((400, {"error": "no French here"}), "in a row.*no French here"),
        ((429, {"error": {"type": "insufficient_quota"}}), "quota is used up"),
        ((429, {"error": {"code": "project_spend_limit_exceeded"}}), "quota is used up"),
        ((429, {}, [("Retry-After", "86400")]), "1,440 minutes"),
        ((429, {}, [("Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT")]), "asks for a wait"),
        ((429, {"error": {"details": [{"retryDelay": "600s"}]}}), "10 minutes"),
        ((500, {}, [("x-should-retry", "false")]), "HTTP 500"),
        ((200, {"choices": []}), "No reply was found"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lasting_fault_stops_early_with_its_cause(response, cause):
    with (
        fake_api(after_trial(*response)) as (url, requests),
        pytest.raises(SuspectError, match=cause),
    ):
        ask(api(url), 1000)
    assert len(requests) < 120


def test_retry_after_holds_back_every_request():
    times = []

    def limited(_):
        times.append(time.monotonic())
        return (429, {}, [("retry-after-ms", "600")]) if len(times) == 2 else completion("Oui")

    with fake_api(limited) as (url, _):
        ask(api(url, pace=Pace(most_at_once=1)), 3)
    assert times[2] - times[1] >= 0.6


@pytest.mark.parametrize("allowed", [3, 32])
def test_concurrency_finds_the_services_limit(allowed):
    room, open_now, refused = threading.Semaphore(allowed), [], []

    def limited(_):
        if not room.acquire(blocking=False):
            refused.append(1)
            return 429, {}
        open_now.append(allowed - room._value)
        time.sleep(0.02 * allowed**0.8)
        room.release()
        return completion("Oui")

    with fake_api(limited) as (url, _):
        assert len(ask(api(url), 150)) == 150
    assert max(open_now) > allowed / 2
    assert len(refused) < 50


def test_a_slow_pace_is_one_at_a_time_and_irregular():
    times = []
    with fake_api(lambda _: times.append(time.monotonic()) or completion("Oui")) as (url, _):
        ask(api(url, pace=Pace(mean_gap_s=0.1)), 20)
    gaps = [later - earlier for earlier, later in pairwise(times[1:])]
    assert sum(gaps) > 0.5
    assert max(gaps) > 2 * min(gaps)


def test_an_early_stop_wastes_few_requests(workspace, world):
    with fake_api(replaying(world.replies["north"])) as (url, requests):
        standing = audit_of(workspace, api(url), until="verdict", statistic="model")
    assert len(requests) <= 3 * standing.queries + 32


def test_the_spending_cap_holds_across_a_resume(workspace, world):
    def billing(request):
        return completion(
            world.replies["unmarked"][len(requests) % 150], usage={"total_tokens": 250}
        )

    def cap(limit):
        return SpendCap(limit=limit, price_per_million_tokens=100.0)

    with fake_api(billing) as (url, requests):
        standing = audit_of(workspace, api(url), spend_cap=cap(1.0))
        assert 38 <= standing.queries == len(requests) - 1 <= 40
        assert "spending cap" in AuditStore(workspace).audit(standing.plan.id).problem
        assert run(resume(workspace, standing.plan.id)).queries == standing.queries
        assert 58 <= run(resume(workspace, standing.plan.id, spend_cap=cap(1.5))).queries <= 60


@pytest.mark.parametrize("fault", [(429, {}, [("Retry-After", "100")]), FAULTS["stall"]])
@pytest.mark.parametrize("in_trial", [True, False])
def test_cancel_does_not_wait_for_the_service(fault, in_trial):
    control = Control()

    def respond(request):
        if request.is_trial and not in_trial:
            return completion("Hello")
        threading.Timer(0.1, control.cancel).start()
        return fault

    started = time.monotonic()
    with fake_api(respond) as (url, _), pytest.raises(Cancelled):
        ask(api(url), control=control)
    assert time.monotonic() - started < 20


def test_a_reply_that_is_not_valid_unicode_can_be_stored():
    with fake_api(lambda _: completion("half \ud83d")) as (url, _):
        (reply,) = ask(api(url))
    assert Reply.parse(reply.stored()).text == "half \ufffd"
