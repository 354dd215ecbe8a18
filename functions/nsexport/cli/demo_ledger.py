"""Two exports of a ledger and their trial balance, which the benchmarks measure."""

EXPORTS = """\
[exports.lines]
record = "transactionline"
columns = ["id", "subsidiary"]
mode = "delta"
to = ["table"]

[exports.postings]
record = "transactionaccountingline"
columns = ["account", "amount", "posting"]
mode = "delta"
to = ["table"]
verify_sums = ["amount"]
"""
TRIAL_BALANCE = """
SELECT p.accountingbook, l.subsidiary, p.account, sum(p.amount) AS balance
FROM postings p LEFT JOIN lines l ON l.transaction = p.transaction AND l.id = p.transactionline
WHERE p.posting GROUP BY ALL ORDER BY ALL
"""
