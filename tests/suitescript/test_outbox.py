"""What becomes of a save that the receiver did not take."""

import pytest

from tests.suitescript.fake_account import SECRETS
from tests.suitescript.receiver import LISTENERS, listener, receiving

pytestmark = pytest.mark.xdist_group("suitescript-outbox")


def ids_of(execution):
    return [post["headers"]["webhook-id"] for post in execution.posts]


def test_nothing_is_lost_while_the_receiver_is_dead(account, receiver, tmp_path_factory):
    with receiving(tmp_path_factory.mktemp("doomed")) as doomed:
        account.deploy(LISTENERS, doomed.port)
    # So long ago that the first signatures have gone stale.
    account.set_clock(minutes_ago=40)
    saves = [account.save("create", memo=f"Größe <{number}> 🧾") for number in range(5)]
    assert [saved.answers for saved in saves] == [[("orders", None)], [], [], [], []]
    waiting = [entry["id"] for entry in account.outbox()]
    assert ids_of(saves[0]) == waiting[:1]

    account.set_clock(minutes_ago=20)
    assert ids_of(account.run_sender()) == waiting[:3]

    account.deploy(LISTENERS, receiver.port)
    account.set_clock(minutes_ago=0)
    assert sorted(ids_of(account.run_sender())) == sorted(waiting)
    assert account.outbox() == []
    events = receiver.events([saved.id for saved in saves])
    assert sorted(event["data"]["memo"] for event in events) == [f"Größe <{number}> 🧾" for number in range(5)]


def test_a_post_whose_answer_was_lost_is_published_once(account, receiver):
    account.set(network="answer lost")
    saved = account.save("create")
    account.set(network="up")
    resent = account.run_sender()
    assert (resent.answers, ids_of(resent)) == ([("orders", 202)], ids_of(saved))
    assert len(receiver.events([saved.id])) == 1
    assert account.save("edit", saved.id).answers == [("orders", 202)]


@pytest.mark.parametrize("network", ["down", 200, 401, 429, 503])
def test_after_a_failure_saves_go_straight_to_the_outbox_for_five_minutes(account, network):
    account.set_clock(minutes_ago=6)
    account.set(network=network)
    assert len(account.save("create").posts) == 1
    account.set(network="up")
    account.set_clock(minutes_ago=2)
    assert account.save("create").posts == []
    account.set_clock(minutes_ago=0)
    assert account.save("create").answers == [("orders", 202)]
    assert account.run_sender().answers == [("orders", 202)] * 2


def test_an_unknown_listener_is_no_outage_and_its_messages_wait_even_once_it_is_removed(account, receiver):
    account.deploy(LISTENERS + listener("gone", "salesorder"), receiver.port)
    for _ in range(2):
        assert account.save("create").answers == [("gone", 404), ("orders", 202)]
    assert account.run_sender().answers == [("gone", 404)] * 2
    assert (account.run_sender().posts, len(account.outbox())) == ([], 2)

    account.deploy(LISTENERS, receiver.port)
    account.set_clock(minutes_ago=-61)
    account.set(network=404)
    assert account.run_sender().answers == [("gone", 404)] * 2
    assert len(account.outbox()) == 2


def test_an_entry_that_the_script_did_not_write_is_not_sent(account):
    account.set(network="down")
    account.save("create", total=10)
    [real] = account.outbox()
    for change in [
        {"body": real["body"].replace('"10"', '"99"')},
        {"id": "new"},
        {"listener": "payments"},
        {"seal": ""},
    ]:
        account.write_to_outbox(real | change)
    account.set(network="up")
    assert account.run_sender().accepted["data"]["total"] == "10"
    assert [entry["answer"] for entry in account.outbox()] == ["wrong seal"] * 4


def test_a_record_too_large_to_store_goes_without_its_data(account):
    for limit, memo, is_whole in [
        (100_000, "x" * 99_000, True),
        (100_000, "x" * 100_000, False),
        (100_000, "東" * 40_000, False),
        (4_000, "x" * 5_000, False),
    ]:
        account.set(network=503, longTextCharacters=limit)
        saved = account.save("create", memo=memo)
        account.set(network="up")
        body = account.run_sender().accepted
        assert (body["record_id"], "data" in body, "truncated" in body) == (str(saved.id), is_whole, not is_whole)


def test_without_an_outbox_a_save_is_posted_even_in_an_outage(account):
    account.set(network="down", broken=["N/record.create"])
    lost = account.save("create")
    assert f"create of salesorder {lost.id} is LOST to orders" in lost.log[-1]
    account.set(network="up")
    assert account.save("create").answers == [("orders", 202)]


def test_entries_outlive_a_change_of_secret_and_a_missing_secret_is_loud(account):
    account.set(secrets=SECRETS | {"custsecret_nsexport_webhook": "the one before"})
    assert account.save("create").answers == [("orders", 401)]
    account.set(secrets=SECRETS)
    assert account.run_sender().answers == [("orders", 202)]

    account.set(network="down", secrets={"custsecret_nsexport_webhook": SECRETS["custsecret_nsexport_webhook"]})
    account.save("create")
    account.set(network="up")
    assert account.run_sender(error="INVALID_SECRET: custsecret_nsexport_outbox").answers == [("orders", 202)]


def test_many_listeners_and_a_long_outbox_stay_within_netsuites_limits(account, receiver):
    account.deploy("".join(listener(f"copy{number}", "salesorder") for number in range(100)), receiver.port)
    account.set(network=202)
    posted = sum(len(account.save("create").posts) for _ in range(12))
    waiting = len(account.outbox())
    assert posted + waiting == 1200

    first, second = account.run_sender(), account.run_sender()
    assert (first.queued, second.queued) == (["customdeploy_nsexport_catch_up"], [])
    assert (len(set(ids_of(first) + ids_of(second))), account.outbox()) == (waiting, [])


def test_a_hanging_receiver_and_no_outbox_do_not_run_a_save_out_of_time(account, receiver):
    account.deploy("".join(listener(f"copy{number}", "salesorder") for number in range(10)), receiver.port)
    account.set(network="answer lost", broken=["N/record.create"])
    assert sum("is LOST to copy" in line for line in account.save("create").log) == 10
