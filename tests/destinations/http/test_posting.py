import json
from datetime import timedelta
from itertools import count, pairwise

import pytest

from nsexport.operations.errors import errors
from nsexport.operations.posting import try_posting_now
from nsexport.operations.removed import dismiss_waiting, what_waits
from nsexport.operations.resolve import dismiss
from nsexport.operations.retry_problems import retry_problems
from nsexport.operations.selection import select
from nsexport.operations.status import export_status
from nsexport.pipeline.problems import newest_problems
from tests.support.cloud import WRITES, Cloud, Fault
from tests.support.target import SECRET, serving_target
from tests.support.webhooks import save

ORDERS = '[exports.orders]\nrecord = "salesorder"\ncolumns = ["tranid"]\nmode = "delta"\nto = ["files", "http"]\n'
ONCE = ORDERS.replace('"delta"', '"once"\nexported_field = "custbody_exported"')
HOUR = timedelta(hours=1)


def add_orders(sim, ids):
    sim.data.insert_many("transaction", [{"id": id, "recordtype": "salesorder", "tranid": f"SO{id}"} for id in ids])


def refuse(*ids):
    return lambda event: (
        (422, f"No address for {event['data']['tranid']}") if int(event["record_id"]) in ids else (200,)
    )


@pytest.fixture
def cloud(sim):
    with sim.serve() as base_url, serving_target(sim.clock.now) as target:
        cloud = Cloud(sim, base_url)
        cloud.target, cloud.loader_secrets = target, {"shipping/hook": SECRET}
        cloud.deploy(ORDERS + target.setting)
        yield cloud


@pytest.fixture
def target(project, monkeypatch):
    monkeypatch.setenv("NSEXPORT_HTTP_SECRET_ORDERS", SECRET)
    with serving_target() as target:
        project.configure(ORDERS + target.setting)
        yield target


def pass_time(cloud, span, step=timedelta(minutes=1)):
    ends_at = cloud.clock.now() + span
    while cloud.clock.now() < ends_at:
        cloud.sweep()
        while cloud.deliver():
            pass
        cloud.clock.advance(step)


def health(cloud):
    return export_status(cloud.runtime, "orders").health


def test_orders_outlast_a_day_of_outage_and_the_one_that_is_refused_is_retried(cloud, sim):
    target = cloud.target
    target.answer = lambda event: (503,)
    for hour in range(1, 25, 4):
        add_orders(sim, range(hour * 10, hour * 10 + 3))
        assert cloud.run("orders").status == "succeeded"
        pass_time(cloud, 4 * HOUR, step=timedelta(minutes=10))
    ids = sorted(row["id"] for row in cloud.rows("orders"))
    assert (len(ids), target.taken, health(cloud)) == (18, [], "delayed")
    assert "answered 503" in errors(cloud.runtime, "orders", 0).causes[0].cause
    assert len(target.posts) < 150
    [(subject, body)] = cloud.topic.messages
    assert (subject, "answered 503" in body) == ("orders cannot post its events [nsexport]", True)

    target.answer = refuse(51)
    pass_time(cloud, HOUR / 2)
    assert target.records() == [id for id in ids if id != 51]
    told = "".join(body for _, body in cloud.topic.messages)
    assert ("transaction.nl?id=51" in told, "SO51" in told, "in-the-url" in told) == (True, False, False)
    [cause] = errors(cloud.runtime, "orders", 0).causes
    assert (cause.problems[0].record_id, "422" in cause.cause, "No address for SO51" in cause.cause) == (
        "51",
        True,
        True,
    )

    target.answer = refuse()
    retry_problems(cloud.runtime, cloud.config.export("orders"), list(newest_problems(cloud.runtime, "orders")), "ops")
    try_posting_now(cloud.runtime, cloud.config.export("orders"))
    pass_time(cloud, timedelta(minutes=2))
    assert (target.records(), health(cloud)) == (ids, "ok")
    assert [key for key in cloud.blobs.keys(".work/orders/") if "/outbox/" in key] == []


def test_posts_keep_to_the_rate_and_to_retry_after(cloud, sim):
    cloud.deploy(ORDERS + cloud.target.setting.replace(" }", ", rate = 2 }"))
    answers = iter([(200,), (429, "", {"Retry-After": "600"})])
    cloud.target.answer = lambda event: next(answers, (200,))
    add_orders(sim, range(1, 7))
    cloud.run("orders")
    pass_time(cloud, timedelta(minutes=13))
    gaps = [(later[0] - earlier[0]).total_seconds() for earlier, later in pairwise(cloud.target.posts)]
    assert (cloud.target.records(), min(gaps), gaps[1] >= 600) == ([1, 2, 3, 4, 5, 6], 0.5, True)


def test_retry_after_counts_from_a_slow_reply_and_holds_for_the_next_hundred_events(cloud, sim):
    def answer(event):
        if len(cloud.target.posts) != 100:
            return (200,)
        cloud.clock.advance(timedelta(seconds=10))
        return 429, "", {"Retry-After": "5"}

    cloud.deploy(ORDERS + cloud.target.setting.replace(" }", ", rate = 1000 }"))
    cloud.target.answer = answer
    add_orders(sim, range(1, 102))
    cloud.run("orders")
    pass_time(cloud, timedelta(minutes=2))
    throttled, following = (at for at, *_ in cloud.target.posts[99:101])
    assert following - throttled >= timedelta(seconds=15)
    assert cloud.target.records() == list(range(1, 102))


def test_event_that_always_draws_a_500_holds_back_no_other_and_becomes_a_problem(cloud, sim):
    cloud.target.answer = lambda event: (500,) if event["record_id"] == "1" else (200,)
    add_orders(sim, [1])
    cloud.run("orders")
    pass_time(cloud, HOUR, step=timedelta(minutes=5))
    add_orders(sim, [2])
    cloud.run("orders")
    cloud.deliver()
    assert cloud.target.records() == [2]
    pass_time(cloud, 73 * HOUR, step=6 * HOUR)
    assert [problem.record_id for problem in newest_problems(cloud.runtime, "orders")] == ["1"]


def test_many_events_that_draw_a_500_hold_a_good_one_back_for_minutes_only(cloud, sim):
    cloud.target.answer = lambda event: (200,) if event["record_id"] == "30" else (500,)
    add_orders(sim, range(1, 31))
    cloud.run("orders")
    pass_time(cloud, timedelta(minutes=5), step=timedelta(seconds=10))
    assert cloud.target.records() == [30]


def test_wrong_login_makes_few_problems_and_no_problem_holds_the_secret(cloud, sim):
    cloud.target.answer = lambda event: (401, "Bearer of-the-tests is unknown at /orders?token=in-the-url")
    add_orders(sim, range(1, 121))
    cloud.run("orders")
    pass_time(cloud, timedelta(minutes=3))
    replies = [problem.reply for problem in newest_problems(cloud.runtime, "orders")]
    assert replies == ["Bearer *** is unknown at /orders?token=***"] * 100


def test_retry_is_queued_once_and_resolving_withdraws_it(cloud, sim):
    def retry():
        retry_problems(
            cloud.runtime, cloud.config.export("orders"), list(newest_problems(cloud.runtime, "orders")), "ops"
        )
        pass_time(cloud, timedelta(minutes=1))

    cloud.target.answer = refuse(1, 2)
    add_orders(sim, [1, 2])
    cloud.run("orders")
    cloud.deliver()
    cloud.target.answer = lambda event: (503,)
    retry(), retry()
    first = next(problem.id for problem in newest_problems(cloud.runtime, "orders") if problem.record_id == "1")
    dismiss(cloud.runtime, "orders", select(cloud.runtime, "orders", None, first), "ops")
    cloud.target.answer = refuse()
    pass_time(cloud, timedelta(minutes=3))
    assert (cloud.target.records(), health(cloud)) == ([2], "ok")


@pytest.mark.parametrize("hangs_at", ["blobs.open", "blobs.put"])
def test_poster_that_outlasts_its_lease_reports_no_loss_of_what_the_next_has_posted(cloud, sim, hangs_at):
    answers = iter([(200,), (429, "", {"Retry-After": "1"})])
    cloud.target.answer = lambda event: next(answers, (200,))
    cloud.once(lambda call: call.name == hangs_at and "/outbox/" in call.args[0], lambda: pass_time(cloud, HOUR / 12))
    add_orders(sim, [1, 2, 3])
    cloud.run("orders")
    pass_time(cloud, HOUR / 6)
    assert (set(cloud.target.records()), list(newest_problems(cloud.runtime, "orders"))) == ({1, 2, 3}, [])


def test_no_event_is_lost_whichever_write_a_process_dies_at(cloud, sim):
    tried, writes = set(), count()
    cloud.target.answer = lambda event: (200,) if event["id"] in tried or tried.add(event["id"]) else (503,)
    cloud.intercept = lambda call: Fault.DIE_AFTER if call.name in WRITES and next(writes) % 31 == 7 else None
    for id in range(1, 13):
        add_orders(sim, [id])
        cloud.run("orders")
    cloud.intercept = lambda call: None
    cloud.run("orders")
    pass_time(cloud, HOUR, step=timedelta(minutes=4))
    assert (sorted(set(cloud.target.records())), health(cloud)) == (list(range(1, 13)), "ok")


def test_listener_posts_its_saves(cloud):
    listener = '[listeners.orders]\nrecord = "salesorder"\ncontexts = "User Interface"\non = "approve"\nto = "http"\n'
    cloud.deploy(listener + cloud.target.setting)
    cloud.timeout = timedelta(minutes=2)
    cloud.post("first", save(901))
    while cloud.deliver():
        pass
    assert cloud.target.records() == [901]


def test_run_posts_what_cat_prints_and_retry_delivers_a_refused_order(project, sim, target):
    add_orders(sim, [1, 2, 3])
    target.answer = refuse(2)
    assert project.run("orders")["events"] == 3
    assert sorted((post[1] for post in target.posts), key=lambda event: event["record_id"]) == project.cat(
        "orders", "--events"
    )
    assert {post[2]["Authorization"] for post in target.posts} == {"Bearer of-the-tests"}
    assert project.cli("status", "--check").exit_code == 1
    assert project.cli("retry", "orders").exit_code == 1

    target.answer = refuse()
    assert project.report("retry", "--all") == {"retried": ["orders"], "unwell": []}
    assert (target.records(), project.cli("status", "--check").exit_code) == ([1, 2, 3], 0)


def test_redirect_is_not_followed(project, sim, target):
    add_orders(sim, [1])
    target.answer = lambda event: (307, "", {"Location": f"{target.url}/elsewhere"})
    project.run("orders")
    told = project.cli("errors").stdout
    assert (len(target.posts), "Redirects are not followed" in told, "in-the-url" in told) == (1, True, False)


def test_once_writes_back_only_what_the_target_took(project, sim, target):
    def ticked():
        project.report("run", "orders", "--write-back")
        return [row["id"] for row in sim.data.rows("transaction") if row["custbody_exported"]]

    sim.data.add_custom_field("transaction", "custbody_exported", "Check Box")
    add_orders(sim, [1, 2, 3])
    project.configure(ONCE + target.setting)
    target.answer = refuse(2, 3)
    assert (ticked(), ticked(), len(target.posts)) == ([1], [1], 3)

    target.answer = refuse()
    problems = {problem["record_id"]: problem["id"] for problem in project.report("status", "orders")["problems"]}
    project.report("retry", "orders", "--problem", problems["2"], "--write-back")
    sim.data.update("transaction", 3, tranid="corrected")
    project.cli("resolve", "orders", "--yes")
    assert (ticked(), ticked()) == ([1, 2], [1, 2, 3])
    assert [event["data"]["tranid"] for event in target.taken] == ["SO1", "SO2", "corrected"]


@pytest.mark.parametrize(
    ("secret", "told"),
    [
        ("", "NSEXPORT_HTTP_SECRET_ORDERS is not set"),
        ('{"signing_key": "not base64!"}', "`signing_key` in base64"),
        (json.dumps(json.loads(SECRET) | {"headers": {"X": "a\r\nY: b"}}), "`headers` that cannot be sent"),
    ],
)
@pytest.mark.usefixtures("target")
def test_unusable_secret_is_refused_before_the_run(project, monkeypatch, secret, told):
    monkeypatch.setenv("NSEXPORT_HTTP_SECRET_ORDERS", secret)
    result = project.cli("run", "orders")
    assert (result.exit_code, told in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("setting", "told"),
    [
        ('http = { url = "http://ship.example.com", secret = "s" }', "Use https"),
        ('http = { url = "https://me:pw@ship.example.com", secret = "s" }', "holds a login"),
        ('http = { url = "https://ship.example.com", secret = "s", rat = 5 }', "Did you mean 'rate'?"),
        ("", "exports.orders.http: is missing"),
        (
            'http = { url = "https://ship.example.com", secret = "s" }\n[environments.sandbox]',
            "never posts to production",
        ),
    ],
)
def test_unsafe_or_wrong_setting_is_refused(project, setting, told):
    project.configure(ORDERS + setting)
    result = project.cli("check")
    assert (result.exit_code, told in result.stderr) == (2, True)


def test_replay_posts_again_and_a_pause_holds_posts_back(project, sim, target):
    add_orders(sim, [1, 2])
    project.run("orders")
    assert project.report("replay", "orders", "--from", "2020-01-01", "--yes") == {"name": "orders", "events": 2}
    assert sorted(map(json.dumps, target.taken[2:])) == sorted(map(json.dumps, target.taken[:2]))
    project.cli("pause", "orders")
    assert project.cli("replay", "orders", "--from", "2020-01-01", "--yes").exit_code == 1


def test_events_that_wait_when_http_is_removed_show_until_a_person_discards_them(project, sim, target):
    target.answer = lambda event: (429, "", {"Retry-After": "3600"})
    add_orders(sim, [1, 2])
    project.run("orders")
    project.configure(ORDERS.replace(', "http"', ""))
    assert project.cli("status", "--check").exit_code == 1
    assert "resolve orders --problem outbox" in " ".join(project.cli("errors").output.split())
    assert "2 unposted events" in project.cli("resolve", "orders", "--problem", "outbox", "--yes").output
    project.configure(ORDERS + target.setting)
    assert project.cli("status", "--check").exit_code == 0


def test_discarded_events_are_not_posted_and_later_ones_are(cloud, sim):
    cloud.target.answer = lambda event: (503,)
    add_orders(sim, [1, 2])
    cloud.run("orders")
    dismiss_waiting(cloud.runtime, "orders", what_waits(cloud.runtime, "orders"))
    cloud.target.answer = refuse()
    cloud.clock.advance(HOUR)
    add_orders(sim, [3])
    cloud.run("orders")
    pass_time(cloud, HOUR / 20)
    assert (cloud.target.records(), health(cloud)) == ([3], "ok")
