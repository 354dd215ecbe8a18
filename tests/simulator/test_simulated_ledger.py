from collections import Counter
from datetime import timedelta
from decimal import Decimal

import pytest

ACCOUNTING = "transactionaccountingline"
PRIME = 2147483647


def queried_balance(caller):
    rows = caller.rows(
        f"SELECT a.accountingbook AS b, l.subsidiary AS s, a.account AS a, SUM(a.amount) AS total FROM {ACCOUNTING} a "
        "JOIN transactionline l ON l.transaction = a.transaction AND l.id = a.transactionline "
        "WHERE a.posting = 'T' GROUP BY a.accountingbook, l.subsidiary, a.account"
    )
    return {(int(row["b"]), int(row["s"]), int(row["a"])): Decimal(row["total"]) for row in rows}


@pytest.mark.parametrize("after_data_seed", [False, True])
def test_the_ledger_stays_balanced_through_churn(sim, caller, after_data_seed):
    if after_data_seed:
        sim.data.seed(customers=5, transactions=40)
        assert sim.ledger.trial_balance()
    sim.ledger.seed(100)
    before = sim.ledger.trial_balance()
    for seed in range(4):
        sim.ledger.churn(35, seed)
    balance, totals = sim.ledger.trial_balance(), Counter()
    for (book, subsidiary, _), amount in balance.items():
        totals[book, subsidiary] += amount
    assert list(totals.values()) == [0] * 6
    assert before != balance == queried_balance(caller)
    assert balance[1, 1, 1] != balance[2, 1, 1]
    assert {(row["posting"], row["lastmodifieddate"] is None) for row in sim.data.rows(ACCOUNTING)} >= {
        (True, True),
        (False, False),
    }


def test_booked_documents_balance_and_leave_their_timestamps_alone(sim):
    sim.data.seed(customers=10, transactions=150)
    timestamps = [row["lastmodifieddate"] for row in sim.data.rows("transaction")]
    sim.ledger.book_documents()
    headers, totals = sim.data.rows("transaction"), Counter()
    for (book, subsidiary, _), amount in sim.ledger.trial_balance().items():
        totals[book, subsidiary] += amount
    assert list(totals.values()) == [0] * 6
    assert [row["lastmodifieddate"] for row in headers] == timestamps
    invoices = [row for row in headers if row["recordtype"] == "invoice"]
    assert all(row["duedate"] > row["trandate"] for row in invoices)
    states = {(row["foreignamountpaid"] > 0, row["foreignamountunpaid"] > 0) for row in invoices}
    assert states == {(True, False), (True, True), (False, True)}
    assert {row["posting"] for row in sim.data.rows(ACCOUNTING)} == {True, False}


def test_each_kind_of_churn_moves_only_its_own_timestamps(sim):
    sim.ledger.seed(30)
    sim.clock.advance(timedelta(hours=1))
    changed = sim.ledger.churn(7, seed=1)

    def moved(table, key):
        ids = {row[key] for row in sim.data.rows(table) if row["lastmodifieddate"] == sim.clock.now()}
        return {kind for kind, [id] in changed.items() if id in ids}

    saved = {"created", "edited", "line_added", "line_removed"}
    assert moved("transaction", "id") == saved | {"flipped"}
    assert moved(ACCOUNTING, "transaction") | {"created"} == saved | {"recosted"}
    [deleted] = changed["deleted"]
    assert [row["recordid"] for row in sim.data.rows("deletedrecord")] == [deleted]
    assert sim.data.rows("transactionline", transaction=deleted) == sim.data.rows(ACCOUNTING, transaction=deleted) == []


def test_a_restricted_role_silently_misses_its_hidden_subsidiaries_and_books(sim, caller):
    sim.data.seed(customers=20, transactions=0)
    sim.ledger.seed(100)
    bare = sim.data.insert("transaction", recordtype="invoice")
    sim.faults.hidden_subsidiaries, sim.faults.hidden_books = {2}, {2}
    lines = [line for line in sim.data.rows("transactionline") if line["subsidiary"] != 2]

    def ids(table):
        return list(map(int, caller.column(f"SELECT id FROM {table} ORDER BY id")))

    assert (ids("subsidiary"), ids("accountingbook")) == ([1, 3], [1])
    assert ids("customer") == [row["id"] for row in sim.data.rows("customer") if row["subsidiary"] != 2]
    assert ids("transaction") == sorted({bare, *(line["transaction"] for line in lines)})
    assert caller.column(f"SELECT COUNT(*) FROM {ACCOUNTING}") == [str(len(lines))]
    whole = sim.ledger.trial_balance()
    assert queried_balance(caller) == {key: whole[key] for key in whole if key[0] != 2 and key[1] != 2}


def test_checksums_are_exact_and_keep_the_sign_of_negative_ids(sim, caller):
    sim.data.seed(customers=100, transactions=0)
    sim.data.update("customer", 5, lastmodifieddate=None)
    mixed = f"MOD(c.id * 48271 + 11, {PRIME})"
    timestamps = ", ".join(
        f"NVL(TO_NUMBER(TO_CHAR(SYS_EXTRACT_UTC(c.{name}), 'YYYYMMDDHH24MISS')), 0)"
        for name in ("lastmodifieddate", "datecreated")
    )
    select = (
        f"SELECT SUM(MOD(MOD({mixed} * {mixed}, {PRIME}) * MOD(GREATEST({timestamps}) + 1, {PRIME}), {PRIME})) AS h, "
        f"SUM({mixed}) AS m, SUM(c.creditlimit * (ABS(MOD(c.id, 97)) + 1)) AS w FROM customer c WHERE c.id "
    )
    expected = [Counter(), Counter()]
    for row in sim.data.rows("customer"):
        timestamp = int(f"{row['lastmodifieddate'] or row['datecreated']:%Y%m%d%H%M%S}")
        key, weighted = row["id"] * 48271 + 11, (row["creditlimit"] or 0) * (abs(row["id"]) % 97 + 1)
        expected[row["id"] > 0].update(h=key * key * (timestamp + 1) % PRIME, m=key, w=weighted)
    rows = caller.rows(f"{select} <= 0 UNION ALL {select} > 0")
    assert [Counter({name: Decimal(value) for name, value in row.items()}) for row in rows] == expected


def test_an_integer_beyond_63_bits_is_refused_and_never_rounded(caller):
    assert caller.column("SELECT 3037000499 * 3037000499 FROM dual") == [str(3037000499**2)]
    overflow = "MOD(4000000000 * 4000000000, 7)"
    for query in (f"SELECT SUM({overflow}) FROM dual", f"SELECT 1 FROM dual WHERE {overflow} = 1"):
        assert caller.post(query).status_code == 400
