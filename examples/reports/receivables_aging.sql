-- What each customer owes now, by days past due, from a sync of "finance":
--   nsexport sql --file receivables_aging.sql --local out
-- Amounts are in the subsidiary's own currency. A subsidiary's totals add up to its receivables in the trial balance.
-- NetSuite keeps only the present open amounts, so an earlier date would not give the aging as it stood then.
WITH open_items AS (
    SELECT
        line.subsidiary,
        -- A journal names its customers on its lines, or names none.
        coalesce(line.entity, header.entity) AS customer,
        -- Payments, credit memos and journals have no due date.
        current_date - coalesce(header.duedate, header.trandate) AS days_late,
        -- A debit has an unpaid amount, and a credit an unused one. Both are positive, and the other is null.
        (coalesce(entry.amountunpaid, 0) - coalesce(entry.paymentamountunused, 0))::DECIMAL(38, 2) AS owed
    FROM transactionaccountingline AS entry
    JOIN account ON account.id = entry.account
    LEFT JOIN transactionline AS line ON line.transaction = entry.transaction AND line.id = entry.transactionline
    LEFT JOIN transaction AS header ON header.id = entry.transaction
    -- Every book repeats the same invoices. Book 1 is the primary one.
    WHERE account.accttype = 'AcctRec' AND entry.posting AND entry.accountingbook = 1 AND owed <> 0
),
aged AS (
    SELECT
        subsidiary,
        customer,
        -- An item whose transaction is still on its way has no date yet, and counts as not due.
        sum(if(coalesce(days_late, 0) <= 0, owed, 0)) AS not_due,
        sum(if(days_late BETWEEN 1 AND 30, owed, 0)) AS days_1_30,
        sum(if(days_late BETWEEN 31 AND 60, owed, 0)) AS days_31_60,
        sum(if(days_late BETWEEN 61 AND 90, owed, 0)) AS days_61_90,
        sum(if(days_late > 90, owed, 0)) AS over_90,
        sum(owed) AS total
    FROM open_items
    GROUP BY ALL
)
SELECT
    subsidiary.name AS subsidiary,
    currency.symbol AS currency,
    aged.customer AS customer_id,
    entity.entityid AS customer,
    aged.* EXCLUDE (subsidiary, customer)
FROM aged
-- The table `entity` has projects as well as customers.
LEFT JOIN entity ON entity.id = aged.customer
LEFT JOIN subsidiary ON subsidiary.id = aged.subsidiary
LEFT JOIN currency ON currency.id = subsidiary.currency
ORDER BY aged.subsidiary, total DESC, aged.customer
