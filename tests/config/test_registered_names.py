import json

import pytest

from nsexport.config.export import Sampled
from nsexport.config.schema import schema_text
from nsexport.registry import DESTINATIONS, SOURCES
from tests.config.test_keys import RECORD, parse, refusal

EXPORT = "[exports.a]\n"


@pytest.fixture(autouse=True)
def toys(monkeypatch):
    monkeypatch.setitem(SOURCES, "toy", "toys:SOURCE")
    monkeypatch.setitem(DESTINATIONS, "box", "toys:Box")


def test_destinations_come_in_the_order_of_the_registry():
    assert parse(EXPORT + RECORD + 'to = ["Box", "files"]').export("a").to == ("files", "box")


@pytest.mark.parametrize(
    ("line", "source", "setting"),
    [(RECORD, "record", None), ("toy = false", "toy", False), ("toy = { sizes = [1] }", "toy", {"sizes": [1]})],
)
def test_export_and_its_sample_tell_their_source(line, source, setting):
    export = parse(EXPORT + line).export("a")
    for one in (export, Sampled.of(export, 1)):
        assert (one.source, one.source_setting) == (source, setting)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("", "or `query`, `saved_search`, `loader` or `toy`."),
        (RECORD + "toy = 1", "two sources, `record` and `toy`"),
        ("toys = 1", "Did you mean 'toy'?"),
        ('toy = 1\nmode = "once"', "a `toy` has none"),
        ("toy = 1\noptions = {}", "goes with `loader`, not with `toy`"),
        (RECORD + 'to = "email"', "'email' is not a known value. Use 'table', 'files', 'events', 'http' or 'box'."),
        (RECORD + "to = [[]]", "this is not a known value. Use 'table', 'files', 'events', 'http' or 'box'."),
        (RECORD + "to = []", "at least one of 'table', 'files', 'events', 'http', 'box'"),
        (RECORD + "[listeners.b]\ntoy = 1", "listeners.b.toy: unknown key"),
    ],
)
def test_messages_know_the_registered_names(table, words):
    assert words in refusal(EXPORT + table)


def test_bad_value_hides_no_conflict_even_of_its_own_key():
    faults = refusal(EXPORT + RECORD + "toy = 1\nlimit = 101")
    assert all(words in faults for words in ("two sources", "limit: has no effect", "limit: is out of range"))


def test_schema_lists_the_registered_names():
    schema = json.loads(schema_text())
    keys = schema["definitions"]["Export"]["properties"]
    assert "toy" in keys
    assert {"required": ["toy"]} in schema["properties"]["exports"]["additionalProperties"]["allOf"][1]["oneOf"]
    assert {"enum": ["table", "files", "events", "http", "box"]} in keys["to"]["anyOf"][0]["anyOf"]
