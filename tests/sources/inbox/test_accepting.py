import base64
import hmac
import json
import random
from datetime import timedelta

import pytest

from nsexport.handlers import webhook
from nsexport.model.ports import WORK_PREFIX
from tests.support.cloud import Fault
from tests.support.webhooks import ORDERS, SECRET, api_event, save, signed


def with_data(text):
    return save(data="DATA").replace('"DATA"', text)


def test_a_save_becomes_a_row_and_an_event(cloud):
    assert cloud.post("a", save(data={"memo": "Grüße 😀"}, changed_at="2026-03-02T11:00:00.250+01:00")) == 202
    cloud.drain()
    [event], [manifest] = cloud.events("orders"), cloud.manifests("orders")
    assert event == {
        "id": event["id"],
        "name": "orders",
        "account": "1234567",
        "record_type": "salesorder",
        "record_id": "901",
        "change": "updated",
        "changed_at": "2026-03-02T10:00:00Z",
        "type": "approve",
        "context": "userinterface",
        "link": "https://1234567.app.netsuite.com/app/accounting/transactions/transaction.nl?id=901",
        "data": {"memo": "Grüße 😀"},
    }
    assert cloud.rows("orders") == [
        {
            "memo": "Grüße 😀",
            "_id": event["id"],
            "_record_type": "salesorder",
            "_type": "approve",
            "_context": "userinterface",
            "_truncated": False,
            "_key": "901",
            "_op": "upsert",
            "_changed_at": "2026-03-02T10:00:00Z",
            "_run": manifest.run,
        }
    ]
    assert (manifest.mode, manifest.full_load, [c.name for c in manifest.columns]) == ("listener", False, ["memo"])
    assert (cloud.waiting(), cloud.queue.messages) == ([], [])


@pytest.mark.parametrize(
    ("type_", "change", "op"),
    [
        ("create", "created", "upsert"),
        ("dropship", "created", "upsert"),
        ("EDIT", "updated", "upsert"),
        ("delete", "deleted", "delete"),
    ],
)
def test_the_execution_type_decides_the_change(cloud, type_, change, op):
    cloud.post("a", save(type=type_, context="USERINTERFACE"))
    cloud.drain()
    assert (cloud.bus.events[0].type, cloud.rows("orders")[0]["_op"]) == (f"record.{change}", op)


def test_a_truncated_save_says_so_and_keeps_its_link(cloud):
    cloud.deploy(ORDERS + 'link = "https://erp.example.com/{{id}}"')
    cloud.post("a", save(data=None, truncated=True))
    cloud.drain()
    [event] = cloud.events("orders")
    assert (event["data"], event["truncated"], event["link"]) == (None, True, "https://erp.example.com/901")


def test_no_value_is_rounded_or_blocks_the_inbox(cloud):
    data = r'{"a": 12345678901234567.80, "b": [1e-7, 7, true], "c": 18446744073709551616, "d": "x\ud83d"}'
    assert cloud.post("a", "\ufeff" + with_data(data) + "\r\n") == 202
    cloud.drain()
    assert cloud.events("orders")[0]["data"] == {
        "a": "12345678901234567.80",
        "b": ["0.0000001", 7, True],
        "c": "18446744073709551616",
        "d": "x\ufffd",
    }


def test_a_body_of_a_megabyte_that_fits_no_table_item_survives_a_sweep(cloud):
    cloud.post("first", save(1))
    cloud.drain()
    noise = base64.b64encode(random.Random(0).randbytes(786_000)).decode()
    body = save(data={"file": noise}).ljust(2**20)
    assert (cloud.post("a", body), cloud.post("b", body + " ")) == (202, 413)
    assert max(len(item.body) for item in cloud.table.items.values()) < 400_000
    cloud.sweep()
    cloud.drain()
    assert cloud.rows("orders")[1]["file"] == noise
    data_url = cloud.events("orders")[1]["data_url"]
    assert json.loads(cloud.blobs.files[data_url.removeprefix("s3://bucket/")]) == {"file": noise}
    cloud.sweep()
    assert [key for key in cloud.blobs.keys(WORK_PREFIX) if "/sent/" not in key] == []


@pytest.mark.parametrize("fields", [{"type": "xedit"}, {"context": "csvimport"}, {"record_type": "invoice"}])
def test_a_save_that_is_not_asked_for_is_accepted_and_starts_no_run(cloud, fields):
    assert cloud.post("a", save(**fields)) == 202
    cloud.drain()
    assert (cloud.state("orders").run, cloud.waiting()) == (None, [])


@pytest.mark.parametrize(
    "body",
    [
        "",
        "{",
        "[]",
        save(account="1234567_SB1"),
        save(record_id=""),
        save(type=None),
        save(changed_at="2026-03-02T10:00:00"),
        save(changed_at="0001-01-01T00:00:00+05:00"),
        save(changed_at=1772445600),
        save(data=[]),
        save(data=None),
        save(data={"_key": "7"}),
        with_data('{"a": NaN}'),
        with_data('{"a": 1e999999999}'),
        with_data('{"a": 1e99999999999999999999999}'),
        with_data('{"a":' * 40 + "1" + "}" * 40),
        "[" * 100_000,
    ],
    ids=lambda body: body[-40:],
)
def test_a_malformed_body_or_another_accounts_gets_400(cloud, body):
    assert (cloud.post("a", body), cloud.table.items) == (400, {})


def test_the_signature_is_checked_before_the_listener_and_the_body(cloud):
    now, late = cloud.clock.now(), timedelta(seconds=301)
    good = signed("a", "{", now)
    bad = [
        signed("a", "{", now, secret="another"),
        signed("a", "{ ", now),
        signed("a", "{", now - late),
        signed("a", "{", now + late),
        good | {"webhook-id": "b"},
        good | {"webhook-timestamp": "1e9"},
        good | {"webhook-signature": "v1,ü"},
        good | {"webhook-signature": good["webhook-signature"].replace("v1", "v2")},
        *({name: value for name, value in good.items() if name != missing} for missing in good),
    ]
    assert {cloud.post("a", "{", "gone", headers) for headers in bad} == {401}
    assert (cloud.post("a", "{", "gone", good), cloud.table.items) == (404, {})


def test_one_of_several_signatures_is_enough_in_headers_of_any_case(cloud):
    headers = {name.title(): value for name, value in signed("a", save(), cloud.clock.now()).items()}
    headers["Webhook-Signature"] = "v1,b2xk " + headers["Webhook-Signature"]
    assert cloud.post("a", save(), headers=headers) == 202


@pytest.mark.parametrize(("encoding", "status"), [("utf-8", 202), ("latin-1", 400)])
def test_the_signature_covers_the_bytes_that_the_gateway_encoded(cloud, encoding, status):
    body, headers = save(data={"city": "Köln"}).encode(encoding), signed("a", "", cloud.clock.now())
    digest = hmac.digest(SECRET.encode(), f"a.{headers['webhook-timestamp']}.".encode() + body, "sha256")
    headers["webhook-signature"] = f"v1,{base64.b64encode(digest).decode()}"
    event = api_event("orders", headers, base64.b64encode(body).decode()) | {"isBase64Encoded": True}
    assert cloud.invoke(webhook.handler, event)["statusCode"] == status


def test_only_a_stored_message_gets_202_and_the_sweep_finds_it_without_its_job_message(cloud):
    cloud.once(lambda call: call.name == "table.put", Fault.FAIL)
    assert cloud.post("a", save(1)) is None
    cloud.once(lambda call: call.name == "deliver_queue.send", Fault.FAIL)
    assert cloud.post("b", save(2)) == 202
    cloud.sweep()
    cloud.drain()
    assert cloud.record_ids() == ["2"]
