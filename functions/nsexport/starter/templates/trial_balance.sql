-- The balance of every account, from a sync of "finance":
--   nsexport sql --file trial_balance.sql --local out
-- Debits equal credits within each book and subsidiary. Never add across them: every book repeats the same
-- transactions, and every subsidiary keeps its own currency. The sums cover all time, so income and expense accounts
-- hold earlier years too, which NetSuite's own report shows as retained earnings.
WITH balances AS (
    SELECT
        entry.accountingbook AS book,
        line.subsidiary,
        entry.account,
        sum(entry.amount)::DECIMAL(38, 2) AS balance
    FROM transactionaccountingline AS entry
    -- Each join is a left join, so that no amount vanishes while its line or account is still on its way.
    LEFT JOIN transactionline AS line ON line.transaction = entry.transaction AND line.id = entry.transactionline
    -- Orders and estimates have accounting lines too, which do not post.
    WHERE entry.posting AND entry.amount IS NOT NULL
    GROUP BY ALL
)
SELECT
    balances.book,
    subsidiary.name AS subsidiary,
    -- This is the currency of the primary book. Another book may have one of its own.
    CASE WHEN balances.book = 1 THEN currency.symbol END AS currency,
    account.acctnumber AS number,
    account.fullname AS account,
    greatest(balances.balance, 0) AS debit,
    greatest(-balances.balance, 0) AS credit
FROM balances
LEFT JOIN account ON account.id = balances.account
LEFT JOIN subsidiary ON subsidiary.id = balances.subsidiary
LEFT JOIN currency ON currency.id = subsidiary.currency
ORDER BY balances.book, balances.subsidiary, account.acctnumber, balances.account
