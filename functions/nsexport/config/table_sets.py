"""The sets of tables that a sync can name. Which of them an account has depends on its features."""

_LINKS = [f"{side}transaction{level}link" for level in ("", "line", "accountingline") for side in ("next", "previous")]
# The dbt package fivetran/dbt_netsuite reads these 28.
_READ_BY_DBT = """
    account accountingbook accountingbooksubsidiaries accountingperiod accountingperiodfiscalcalendars accounttype
    classification consolidatedexchangerate currency customer customersubsidiaryrelationship department employee entity
    entityaddress fiscalcalendar item job location locationmainaddress nexus subsidiary transaction
    transactionaccountingline transactionline vendor vendorcategory vendorsubsidiaryrelationship
"""
_INVENTORY = """
    bin bom bomrevision bomrevisioncomponent inventoryassignment inventorybalance inventoryitemlocations inventorynumber
    inventorynumberlocation inventorystatus item itemmember itemvendor location pricelevel pricing unitstype
    unitstypeuom
"""
_CRM = """
    calendarevent campaign contact customer customeraddressbook customercategory employee entityaddress entitystatus
    opportunity partner phonecall supportcase task
"""

TABLE_SETS = {
    "finance": (*_READ_BY_DBT.split(), *_LINKS, "term", "currencyrate", "budgetcategory", "budgets", "budgetsmachine"),
    "inventory": tuple(_INVENTORY.split()),
    "crm": tuple(_CRM.split()),
}
# Every account has these, so a refusal of one is a fault of the role, and leaves the ledger incomplete.
NEVER_ABSENT = ("account", "transaction", "transactionline", "transactionaccountingline")
