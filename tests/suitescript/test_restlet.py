"""The RESTlet under Node. The fake fails any call that passes NetSuite's units, time or reply size."""

from itertools import pairwise

import pytest

from tests.suitescript.searches import BY_ID, lines_of, pairs_of

SUMMARY = [{"name": "line", "summary": "GROUP"}, {"name": "memo", "summary": "GROUP"}]


def pairs(rows):
    return [(row["internalid"], row["line"]) for row in rows]


def test_added_criteria_narrow_both_sides_of_an_or(restlet):
    rows = [{"internalid": id, "line": 0, "status": "ABC"[id % 3], "custbody_sent": id > 40} for id in range(-9, 50)]
    restlet.save(rows, filters=[["status", "is", "A"], "or", ["status", "is", "B"]])
    found = restlet.rows(5, {"after": -4, "through": 45, "unticked": "custbody_sent"})
    assert [int(row["id"]) for row in found] == [id for id in range(-3, 41) if id % 3 < 2]


@pytest.mark.parametrize("size", [5, 1000])
def test_no_record_is_split_even_if_it_has_2500_rows(restlet, size):
    rows = lines_of({-1: 2, 0: 5, 1: 4, 2: 2500, 3: 1, 4: 3, 5: 1000})
    restlet.save(rows)
    replies = restlet.replies(size)
    assert [pair for reply in replies for pair in pairs_of(reply["rows"])] == pairs(rows)
    assert all(one["rows"][-1]["id"] != next["rows"][0]["id"] for one, next in pairwise(replies))
    assert replies[0]["total"] == len(rows)


@pytest.mark.parametrize("limit", [{"mostUnits": 110}, {"millisecondsPerFetch": 110_000}])
def test_a_call_that_runs_low_says_where_in_the_record_to_resume(restlet, limit):
    rows = lines_of({7: 2500, 8: 1})
    restlet.save(rows)
    restlet.account.set(**limit)
    replies = restlet.replies(1000)
    assert [bool(reply["resume"]) for reply in replies] == [True, True, False, False]
    assert [pair for reply in replies for pair in pairs_of(reply["rows"])] == pairs(rows)

    restlet.save(lines_of({7: 2499}))
    assert restlet.ask("page", size=1000, resume=replies[0]["resume"])["code"] == "SHORT_RESULT"


def test_a_reply_stays_under_10_mb(restlet):
    rows = [row | {"memo": "é" * 2000} for row in lines_of({1: 20, 2: 20, 3: 450, 4: 1})]
    restlet.save(rows, [BY_ID, "line", *["memo"] * 6])
    replies = restlet.replies(1000)
    assert [pair for reply in replies for pair in pairs_of(reply["rows"])] == pairs(rows)
    assert (len(replies[0]["rows"]), replies[0]["resume"], replies[1]["resume"] is None) == (40, None, False)


def test_a_summary_is_paged_by_index_and_has_no_ids(restlet):
    restlet.save([{"line": line} for line in range(2100)], SUMMARY)
    restlet.account.set(mostUnits=110)
    replies = restlet.replies(1000)
    rows = [row for reply in replies for row in reply["rows"]]
    assert [reply["total"] for reply in replies] == [2100] * 3
    assert [(row["id"], row["type"], row["values"]) for row in rows] == [
        (None, None, [str(line), None]) for line in range(2100)
    ]
    described = restlet.answer("describe")
    assert (described["is_summary"], described["sorted_by_id"]) == (True, False)


@pytest.mark.parametrize(
    ("columns", "order"),
    [
        (["line", "internalid"], None),
        ([{"name": "internalid", "sort": "DESC"}, "line"], None),
        ([{"name": "line", "sort": "ASC"}], None),
        # The first page is 2, 4, 6, 8, 10, which looks sorted.
        ([BY_ID, {"name": "line", "sort": "ASC"}], ["line", "internalid"]),
    ],
)
def test_a_search_that_sorts_on_something_else_is_refused_only_where_it_needs_paging(restlet, columns, order):
    restlet.save([{"internalid": id, "line": id % 2} for id in range(1, 13)], columns, order=order)
    assert restlet.ask("page", size=5)["code"] == "NOT_SORTED"
    assert restlet.ask("cuts", size=10, pages_each=1)["code"] == "NOT_SORTED"
    assert len(restlet.rows(12)) == 12
    sample = restlet.answer("page", size=5, sample=True)
    assert (len(sample["rows"]), sample["has_more"], sample["resume"]) == (5, True, None)


@pytest.mark.parametrize("columns", [["internalid", "line"], [BY_ID, {"name": "line", "sort": "ASC"}]])
def test_a_first_column_or_a_first_sort_on_the_id_is_enough(restlet, columns):
    restlet.save(rows := lines_of({1: 3, 2: 9, 3: 3}), columns)
    assert pairs_of(restlet.rows(5)) == pairs(rows)


def test_a_short_page_is_fetched_again_and_then_refused(restlet):
    restlet.save(lines_of({1: 2, 2: 2}))
    restlet.account.set(shortFetches=2)
    assert len(restlet.rows()) == 4
    restlet.account.set(shortFetches=3)
    assert restlet.ask("page", size=5)["code"] == "SHORT_RESULT"


def test_an_ignored_cursor_is_refused(restlet):
    restlet.save(lines_of({1: 6, 2: 6}))
    restlet.account.set(ignoredFilters=["internalidnumber"])
    for request in [{"criteria": {"after": 1}}, {"criteria": {"through": 1}, "size": 20}, {}]:
        assert restlet.ask("page", **{"size": 5} | request)["code"] == "CURSOR_IGNORED"
    assert restlet.ask("cuts", size=5, pages_each=1)["code"] == "CURSOR_IGNORED"


def test_cuts_follow_the_rows_and_carry_on_after_the_units_run_out(restlet):
    restlet.save(lines_of({id * id: 2 for id in range(1, 2601)}))
    first = restlet.answer("cuts", size=5, pages_each=2)
    rest = restlet.answer("cuts", size=5, pages_each=2, criteria={"after": first["cuts"][-1]})
    assert (first["has_more"], rest["has_more"]) == (True, False)
    assert first["cuts"] + rest["cuts"] == [id * id for id in range(5, 2600, 5)]


def test_values_are_plain_whether_or_not_netsuite_reveals_types(restlet):
    row = {"internalid": 9, "entity": "5", "entity:text": "Acme", "amount": 1.5e-7, "memo": "- None -"}
    email = {"name": "Email", "join": "Customer", "label": "Mail"}
    restlet.save([row], [BY_ID, "entity", "amount", "memo", "custbody_sent", email])
    for reveals, kind in [(True, "text"), (False, None)]:
        restlet.account.set(revealsTypes=reveals)
        column = {"name": "email", "join": "customer", "summary": None, "function": None, "label": "Mail", "type": kind}
        assert restlet.answer("describe")["columns"][-1] == column
        [found] = restlet.rows()
        assert found["values"] == ["9", "5", "0.00000015", "- None -", False, None]
        assert (found["type"], found["texts"]) == ("salesorder", [None, "Acme", None, None, None, None])


def test_the_revision_follows_the_definition_and_nothing_else(restlet):
    settings = [{"name": "consolidationtype", "value": "NONE"}]
    revisions = set()
    for change in [{}, {"filters": [["status", "is", "A"]]}, {"columns": [BY_ID]}, {"settings": settings}]:
        restlet.save([], **change)
        revisions.add(restlet.answer("describe")["revision"])
    restlet.save(lines_of({2: 1}), settings=settings)
    page = restlet.answer("page", size=5, criteria={"after": 1}, stamp_column="lastmodifieddate")
    assert (len(revisions), page["revision"] in revisions) == (4, True)


def test_a_wrong_request_gets_a_code_and_never_a_thrown_error(restlet):
    restlet.save(lines_of({1: 1}))
    for code, requests in {
        "VERSION_MISMATCH": [{"version": 2, "action": "unheard of"}, {"version": None}],
        "BAD_REQUEST": [
            {"action": "constructor"},
            {"size": 4},
            {"criteria": {"after": "1"}},
            {"criteria": {"from": "2026-03-02T10:00:00Z"}},
            {"criteria": {"unticked": "formulatext: 1"}},
            {"dates": {"2": "date"}},
            {"resume": {"row": 1, "count": 2}},
        ],
        "INVALID_SEARCH": [{"search": "customsearch_other"}],
        "SSS_INVALID_SRCH_FILTER": [{"criteria": {"unticked": "custbody_typo"}}],
    }.items():
        for request in requests:
            reply = restlet.ask(**{"action": "page", "size": 5} | request)
            assert (reply["ok"], reply["version"], reply["code"]) == (False, 1, code), request


def test_list_names_the_searches_that_the_role_sees(restlet):
    restlet.save([], title="Open orders")
    reply = restlet.answer("list", search=None)
    assert reply["searches"] == [{"id": "customsearch_orders", "title": "Open orders", "type": "salesorder"}]
    assert reply["has_more"] is False
