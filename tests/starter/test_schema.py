import tomllib

import pytest
from jsonschema import Draft7Validator

from nsexport.config import parse_config
from nsexport.config.schema import SCHEMA_FILE, schema_text
from nsexport.model.errors import UsageError
from tests.deploy.commands import CHECKOUT
from tests.support.schema import SCHEMA, schema_faults

ACCOUNT = "netsuite.account = 55\n"


def test_the_published_schema_is_that_of_the_models():
    Draft7Validator.check_schema(SCHEMA)
    published = (CHECKOUT / SCHEMA_FILE).read_text(encoding="utf-8")
    assert published == schema_text(), f"Delete {SCHEMA_FILE}, and copy the one that `nsexport init DIR` writes."


def test_every_key_is_described():
    tables = [SCHEMA, *SCHEMA["definitions"].values()]
    assert all(shape["description"] for table in tables for shape in table["properties"].values())


@pytest.mark.parametrize(
    "text",
    [
        'exports.a = { record = "a", max_tries = 5, keep = "1w 2d", to = "Events", columns = "id" }',
        'exports.a = { saved_search = 12, mode = "DELTA", start_date = 2026-01-31, on = ["created"] }',
        'exports.a.record = "a"\nenvironments.b = { exports.a.page_size = 5, netsuite.concurrency = 1 }',
        'listeners.a = { record = "item", contexts = "UI", on = ["edit"], auto_retry = false }',
    ],
)
def test_the_schema_takes_each_way_of_writing_that_the_models_take(text):
    document = tomllib.loads(ACCOUNT + text)
    parse_config(document)
    assert schema_faults(document) == []


@pytest.mark.parametrize(
    "text",
    [
        "netsuite.concurrency = 1",
        ACCOUNT + 'exports.a = { record = "a", shedule = "rate(1 day)" }',
        ACCOUNT + 'exports.a = { record = "a", name = "b" }',
        ACCOUNT + 'exports.a = { record = "a", mode = "deltas" }',
        ACCOUNT + 'exports.a = { record = "a", query = "SELECT id FROM a" }',
        ACCOUNT + 'exports.a = { mode = "all" }',
        ACCOUNT + 'listeners.a = { record = "item", on = "edit" }',
        ACCOUNT + "jobs.keep = 30",
        ACCOUNT + 'jobs.keep = "5M"',
        ACCOUNT + 'environments.b.aws.buckett = "abc"',
        ACCOUNT + "environments.b.environments.c = {}",
    ],
)
def test_the_schema_refuses_the_wrong_shapes_that_the_models_refuse(text):
    document = tomllib.loads(text)
    with pytest.raises(UsageError):
        parse_config(document)
    assert schema_faults(document)
