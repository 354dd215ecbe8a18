"""Older code meets what a newer release wrote: during a deploy, after a rollback, or from a laptop."""

import dataclasses
import gzip
import importlib
import json
import pkgutil
from datetime import timedelta
from typing import get_args

import pytest
from pydantic import BaseModel

import nsexport
from nsexport.handlers import load
from nsexport.model import documents
from nsexport.model.errors import NsexportError
from nsexport.model.manifest import Manifest
from nsexport.model.stored import Stored
from tests.support.cloud import Fault, sqs_event
from tests.support.customers import IDS, add_customers, export, published_ids
from tests.support.searches import add_orders, add_search, search_export

LATER = {"added_later": {"nested": [1, None, "é"]}}
# A model in these is taken for stored, since a cursor or a source's notes hide theirs behind `Any`.
PACKAGES_THAT_STORE = ("model", "jobs", "keyindex", "pipeline", "sources", "destinations")
NEVER_REWRITTEN = {
    "Save": "The inbox keeps a webhook's body as it came.",
    "SigningKeys": "Each write makes a new value of the secret.",
    "Description": "Each plan asks NetSuite for it again.",
}
# A tuple is stored as a list, which a release that expects a shorter one refuses. A new member needs a new version.
TUPLES = {
    "PendingWrite": ("record_type", "record_id", "field", "was_missing"),
    "_Place": ("file", "line", "tries"),
    "Waiter": ("export", "run", "job", "is_background", "process", "awake_until", "woken_by"),
}


def subclasses(base):
    return {found for child in base.__subclasses__() for found in (child, *subclasses(child))}


def classes_within(annotation):
    if get_args(annotation):
        return {found for argument in get_args(annotation) for found in classes_within(argument)}
    if not isinstance(annotation, type) or annotation.__name__ in NEVER_REWRITTEN:
        return set()
    fields = annotation.model_fields.values() if issubclass(annotation, BaseModel) else ()
    return {annotation}.union(*(classes_within(field.annotation) for field in fields))


def test_no_stored_model_would_drop_a_field():
    for module in pkgutil.walk_packages(nsexport.__path__, "nsexport."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    own = [model for model in subclasses(BaseModel) if model.__module__.startswith("nsexport.")]
    roots = [one for one in own if issubclass(one, Stored) or one.__module__.split(".")[1] in PACKAGES_THAT_STORE]
    stored = set().union(*map(classes_within, roots))
    assert {"Run", "Policy", "Column", "SchemaNotes", "CustomFields"} <= {one.__name__ for one in stored}

    def drops_fields(one):
        if issubclass(one, BaseModel):
            return one.model_config.get("extra") != "allow"
        return dataclasses.is_dataclass(one) or hasattr(one, "__required_keys__")

    assert not list(filter(drops_fields, stored)), "derive each from nsexport.model.stored.Part"
    assert {one.__name__: one._fields for one in stored if hasattr(one, "_fields")} == TUPLES


def part_of(document, path):
    for step in filter(None, path.split(".")):
        document = document[int(step) if step.isdigit() else step]
    return document


def with_later_fields(text, paths):
    document = json.loads(text)
    for path in paths:
        part_of(document, path).update(LATER)
    return json.dumps(document)


def add_to_item(cloud, place, *paths):
    item = cloud.table.items[place]
    cloud.table.items[place] = dataclasses.replace(item, body=with_later_fields(item.body, paths))


def text_of(cloud, key):
    return gzip.decompress(cloud.blobs.files[key]) if key.endswith(".gz") else cloud.blobs.files[key]


def add_to_blob(cloud, key, *paths):
    document = json.loads(with_later_fields(text_of(cloud, key), paths))
    del document["work_file_sha256"]
    documents.save(cloud.blobs, key, Stored.model_construct(**document))


def lost_from(text, *paths):
    return [path for path in paths if not LATER.items() <= part_of(json.loads(text), path).items()]


def test_table_items_keep_unknown_fields_at_every_depth_through_a_run_and_a_sweep(cloud):
    cloud.deploy(export(extra='to = ["files", "events"]'))
    cloud.sweep()
    cloud.clock.sleep(1)
    cloud.trigger("customers")
    cloud.deliver()
    run = cloud.state("customers").run.id
    places = {
        ("exports", "customers"): ("", "bookmark", "run", "run.policy", "run.round"),
        (f"jobs/customers/{run}", "2-read-000001"): ("",),
        ("deployment", "deployed"): ("", "exports.customers"),
    }
    for place, paths in places.items():
        add_to_item(cloud, place, *paths)
    cloud.settle()
    cloud.sweep()

    assert published_ids(cloud) == IDS
    for place, paths in places.items():
        assert lost_from(cloud.table.items[place].body, *paths) == [], place
    cloud.run("customers")
    assert lost_from(cloud.table.get("runs/customers", run).body, "", "policy", "round") == []
    outcome = {"run", "status", "rows", "events", "rejected", "problems", "started_at", "finished_at"}
    outcome |= {"watermark", "error"}
    assert [set(event) for event in cloud.events("customers", "run.")] == [{"id", "name", "account", *outcome}] * 2


LINES = '[exports.orders]\nrecord = "transactionline"\nmode = "delta"\ncolumns = ["id"]\n'
WORK_FILES = {
    "record": (export("orders"), {"index": ("",), "schema_cache": ("", "notes")}),
    "search": (search_export("restlet", 'mode = "delta"\ngroup_rows = true'), {"schema_cache": ("", "notes")}),
    "lines": (LINES, {"index": ("",), "schema_cache": ("", "notes", "notes.parents.notes")}),
}


@pytest.mark.parametrize(("tables", "files"), WORK_FILES.values(), ids=WORK_FILES)
def test_work_file_hands_its_unknown_fields_to_the_one_that_replaces_it(cloud, sim, tables, files):
    def keys():
        return {name: getattr(cloud.state("orders").bookmark, name) for name in files}

    add_orders(sim, {1: 1})
    add_search(sim)
    cloud.deploy(tables)
    cloud.run("orders")
    before = keys()
    for name, paths in files.items():
        add_to_blob(cloud, before[name], *paths)
    add_customers(sim, [7])
    add_orders(sim, {2: 1})

    assert cloud.run("orders").rows == 1
    for name, key in keys().items():
        assert (key != before[name], lost_from(text_of(cloud, key), *files[name])) == (True, []), name


def test_manifest_keeps_the_unknown_fields_of_its_commit(cloud):
    cloud.clock.sleep(1)
    cloud.trigger("customers")
    cloud.once(lambda call: call.name == "blobs.copy", Fault.DIE_BEFORE)
    cloud.settle(until=lambda: cloud.state("customers").run.commit)
    run, paths = cloud.state("customers").run, ("", "window", "columns.0", "files.0")
    add_to_blob(cloud, run.commit, *(f"manifest.{path}" for path in paths))
    cloud.settle()
    assert lost_from(cloud.blobs.files[f"customers/runs/{run.id}.json"], *paths) == []


def test_message_with_unknown_fields_is_handled_and_its_failure_logged_without_them(cloud, caplog):
    cloud.clock.sleep(1)
    cloud.trigger("customers")
    body = json.dumps(json.loads(cloud.queue.receive()) | {"name": "from a later release"})
    cloud.once(lambda call: call.name == "table.get", lambda: 1 / 0)
    assert cloud.invoke(load.handler, sqs_event(body))["batchItemFailures"]
    [failure] = [record for record in caplog.records if record.msg == "A message could not be handled"]
    assert (failure.job, "from a later release" in vars(failure).values()) == ("1-plan", False)

    assert cloud.invoke(load.handler, sqs_event(body)) == {"batchItemFailures": []}
    cloud.settle(within=timedelta(seconds=30))
    assert published_ids(cloud) == IDS


def test_kind_raises_its_version_alone_and_reads_its_older_formats():
    class Reshaped(Stored):
        format_version: int = 2

    assert [Reshaped.parse(f'{{"format_version":{version}}}').as_json() for version in (1, 2)] == [
        Reshaped().as_json()
    ] * 2
    with pytest.raises(NsexportError, match=r"Reshaped has format 3, and this release reads up to 2\. Upgrade"):
        Reshaped.parse('{"format_version":3}')
    with pytest.raises(NsexportError, match=r"Manifest has format 2, and this release reads up to 1\. Upgrade"):
        Manifest.parse('{"format_version":2}')
