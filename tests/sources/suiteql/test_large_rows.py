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


def test_page_of_rows_without_a_key_is_counted_before_more_are_held(project, sim, export):
    sim.data.add_table("heap", {"n": "integer", "word": "text"}, key=())
    sim.data.insert_many("heap", ({"n": n, "word": "é" * 2000} for n in range(20)))
    export('record = "heap"', 'column_types = { n = "integer" }')
    project.run("x")
    kinds = "".join("p" if "nsx_key0" in (one.query or "") else "c" for one in sim.traffic.requests)
    # Only the first page is asked for twice, since nothing tells its size beforehand.
    assert kinds.count("p") > 5
    assert "pp" not in kinds.replace("pp", "p", 1)


def test_one_page_of_rows_without_a_key_is_not_sorted_by_long_text(project, sim, export):
    sim.data.insert_many("customer", ({"comments": f"{n} {'é' * 2000}", "isinactive": False} for n in range(20)))
    export('query = "SELECT isinactive, comments FROM customer"')
    project.run("x")
    assert len({row["comments"] for row in project.cat("x")}) == 20
    assert not any("TO_CHAR(q.comments)" in (one.query or "") for one in sim.traffic.requests)


def test_letters_beyond_a_shortened_sample_keep_a_column_from_being_a_flag(project, sim, export):
    sim.data.add_table("task", {"timedevent": "text", "message": "text"})
    sim.data.insert_many("task", ({"timedevent": "T" if n < 18 else "B", "message": "é" * 2000} for n in range(20)))
    export('record = "task"')
    project.run("x")
    assert Counter(row["timedevent"] for row in project.cat("x")) == {"T": 18, "B": 2}


def test_a_row_larger_than_any_page_comes_alone(project, sim, export):
    comments = ["short", "é" * MOST_BYTES, "short too"]
    sim.data.insert_many("customer", ({"comments": text} for text in comments))
    export('record = "customer"')
    project.run("x")
    assert [row["comments"] for row in project.cat("x")] == comments


def test_parts_of_a_long_column_list_that_end_at_different_rows_lose_no_value(project, sim, export, parsed_sizes):
    names = [f"custentity_{n}" for n in range(fetching.MOST_NAMED_COLUMNS + 20)]
    for name in names:
        sim.data.add_custom_field("customer", name, "Long Text")
    sim.data.insert_many("customer", ({names[0]: "first", names[-1]: text} for text in texts(12)))
    sim.faults.wide_select_is_empty = True
    export('record = "customer"', f"columns = {names}")
    project.run("x")
    assert [(row[names[0]], row[names[-1]]) for row in project.cat("x")] == [("first", text) for text in texts(12)]
    assert parsed_sizes[-1] <= MOST_BYTES // 2


def test_later_pages_are_sized_by_the_first_and_not_fetched_twice(project, sim, export, customers):
    customers(40, comments="é" * 2000)
    export('record = "customer"', 'columns = ["comments"]')
    project.run("x")
    pages = [one.rows for one in sim.traffic.requests if "ORDER BY customer.id" in (one.query or "")]
    assert [rows for rows in pages if rows] == [40, *[4] * 10]
