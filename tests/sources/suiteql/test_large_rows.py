"""Rows of which a whole page would not fit in memory."""

from collections import Counter

import pytest

from nsexport.netsuite import client, row_sizes, transport
from nsexport.sources.suiteql import fetching

MOST_BYTES = 30_000


@pytest.fixture(autouse=True)
def parsed_sizes(monkeypatch):
    """Makes pages small, and lists the size of each reply with a long text that is parsed."""
    sizes, parse = [], transport._json_object

    def noting(body):
        sizes.extend([len(body)] * ("é".encode() in body))
        return parse(body)

    monkeypatch.setattr(client, "MOST_PAGE_BYTES", MOST_BYTES)
    monkeypatch.setattr(row_sizes, "_USUAL_PAGE_BYTES", 20_000)
    monkeypatch.setattr(transport, "_json_object", noting)
    return sizes


def texts(count):
    """They start short, so that a page that is sized by the one before turns out too large."""
    return [f"{n} {'é' * (10 if n < count // 2 else 2000)}" for n in range(count)]


@pytest.mark.parametrize(
    "source", ['record = "customer"', 'record = "customer"\ncolumns = ["comments"]', 'query = "SELECT * FROM customer"']
)
def test_no_large_page_or_sample_is_parsed_and_every_row_comes_out(project, sim, export, parsed_sizes, source):
    sim.data.insert_many("customer", ({"comments": text} for text in texts(60)))
    export(source)
    project.run("x")
    assert [row["comments"] for row in project.cat("x")] == texts(60)
    assert max(parsed_sizes) <= MOST_BYTES


def test_large_rows_without_a_key_all_come_out(project, sim, export, parsed_sizes):
    sim.data.add_table("heap", {"n": "integer", "word": "text"}, key=())
    rows = [{"n": place // 2, "word": text} for place, text in enumerate(texts(40))]
    sim.data.insert_many("heap", rows * 2)
    export('record = "heap"', 'column_types = { n = "integer" }')
    project.run("x")
    assert Counter(row["word"] for row in project.cat("x")) == dict.fromkeys(texts(40), 2)
    assert max(parsed_sizes) <= MOST_BYTES


def test_a_row_larger_than_any_page_comes_alone(project, sim, export):
    comments = ["short", "é" * MOST_BYTES, "short too"]
    sim.data.insert_many("customer", ({"comments": text} for text in comments))
    export('record = "customer"')
    project.run("x")
    assert [row["comments"] for row in project.cat("x")] == comments


def test_parts_of_a_long_column_list_that_end_at_different_rows_lose_no_value(project, sim, export):
    names = [f"custentity_{n}" for n in range(fetching.MOST_NAMED_COLUMNS + 20)]
    for name in names:
        sim.data.add_custom_field("customer", name, "Long Text")
    sim.data.insert_many("customer", ({names[0]: "first", names[-1]: text} for text in texts(12)))
    sim.faults.wide_select_is_empty = True
    export('record = "customer"', f"columns = {names}")
    project.run("x")
    assert [(row[names[0]], row[names[-1]]) for row in project.cat("x")] == [("first", text) for text in texts(12)]


def test_later_pages_are_sized_by_the_first_and_not_fetched_twice(project, sim, export, customers):
    customers(40, comments="é" * 2000)
    export('record = "customer"', 'columns = ["comments"]')
    project.run("x")
    pages = [one.rows for one in sim.traffic.requests if "ORDER BY customer.id" in (one.query or "")]
    assert [rows for rows in pages if rows] == [40, *[4] * 10]
