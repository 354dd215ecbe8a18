"""The permission and the feature behind each table of the sets.

They follow published extracts of the Records Catalog, which lists few child tables. A child is given its record's.
"""

from nsexport.netsuite.catalog import record_type
from nsexport.operations.doctor.report import Access

_FIND = '"Find Transaction" and each transaction type (Transactions)'
_ACCOUNTING_LISTS = '"Accounting Lists" (Setup)'
_PERIODS = '"Manage Accounting Periods" (Setup)'
_CURRENCY = '"Currency" (Lists)'
_CUSTOMERS = '"Customers" (Lists)'
_ITEMS = '"Items" (Lists)'
_VENDORS = '"Vendors" (Lists)'

# Each row has a permission with its tab, a feature, and the tables that need both.
_ROWS = (
    ('"Accounts" (Lists)', "Accounting", "account accounttype"),
    ('"Accounting Book" (Setup)', "Multi-Book Accounting", "accountingbook accountingbooksubsidiaries"),
    (_PERIODS, "Accounting Periods", "accountingperiod"),
    (_PERIODS, "Multiple Calendars", "accountingperiodfiscalcalendars fiscalcalendar"),
    ('"Classes" (Lists)', "Classes", "classification"),
    ('"Departments" (Lists)', "Departments", "department"),
    ('"Locations" (Lists)', "Locations", "location"),
    ('"Locations" and "Address" (Lists)', "Locations", "locationmainaddress"),
    ('"Subsidiaries" (Lists)', "OneWorld", "subsidiary"),
    (_CURRENCY, "Multiple Currencies", "currency currencyrate"),
    (_CURRENCY, "OneWorld with Multiple Currencies", "consolidatedexchangerate"),
    ('"Tax Records" (Lists)', None, "nexus"),
    (_ACCOUNTING_LISTS, None, "customercategory term"),
    (_ACCOUNTING_LISTS, "Accounting", "vendorcategory"),
    (_ACCOUNTING_LISTS, "Multiple Budgets", "budgetcategory"),
    (_ACCOUNTING_LISTS, "Multiple Prices", "pricelevel"),
    ('"Set Up Budgets" (Transactions)', "Accounting", "budgets budgetsmachine"),
    (_FIND, None, "transaction transactionline transactionaccountingline"),
    (_FIND, None, "nexttransactionlink nexttransactionlinelink nexttransactionaccountinglinelink"),
    (_FIND, None, "previoustransactionlink previoustransactionlinelink previoustransactionaccountinglinelink"),
    (_FIND, "Advanced Bin/Numbered Inventory Management", "inventoryassignment"),
    ('"Perform Search" (Lists)', None, "entity"),
    ('"Address" (Lists)', None, "entityaddress"),
    (_CUSTOMERS, None, "customer customeraddressbook"),
    (_CUSTOMERS, "OneWorld", "customersubsidiaryrelationship"),
    (_VENDORS, None, "vendor"),
    (_VENDORS, "OneWorld", "vendorsubsidiaryrelationship"),
    ('"Employee Record" and "Employees" (Lists)', None, "employee"),
    ('"Projects" (Lists)', "Projects", "job"),
    (_ITEMS, None, "item itemmember pricing"),
    ('"Items" and "Vendors" (Lists)', "Multiple Vendors", "itemvendor"),
    (_ITEMS, "Multi-Location Inventory", "inventoryitemlocations"),
    (_ITEMS, "Advanced Bin/Numbered Inventory Management", "inventorybalance"),
    (_ITEMS, "Lot Tracking or Serialized Inventory", "inventorynumber inventorynumberlocation"),
    ('"Inventory Status" (Lists)', "Inventory Status", "inventorystatus"),
    ('"Bins" (Lists)', "Bin Management", "bin"),
    ('"Bill of Materials" (Lists)', "Advanced Bill of Materials", "bom bomrevision bomrevisioncomponent"),
    ('"Units" (Lists)', "Multiple Units of Measure", "unitstype unitstypeuom"),
    ('"Contacts" (Lists)', None, "contact"),
    ('"Partners" (Lists)', None, "partner"),
    ('"Customer Status" (Setup)', None, "entitystatus"),
    ('"Opportunity" (Transactions)', "Opportunities", "opportunity"),
    ('"Marketing Campaigns" (Lists)', "Marketing Automation", "campaign"),
    ('"Cases" (Lists)', "Customer Support and Service", "supportcase"),
    ('"Events" and "Calendar" (Lists)', None, "calendarevent"),
    ('"Phone Calls" (Lists)', None, "phonecall"),
    ('"Tasks" (Lists)', None, "task"),
)
_BY_TABLE = {table: (permission, feature) for permission, feature, tables in _ROWS for table in tables.split()}
_BY_PREFIX = {
    "customrecord": ("the record type (Custom Record)", "Custom Records"),
    "customlist": ('"Custom Lists" (Setup)', None),
}
_UNKNOWN = "that record type"


def access_to(name: str) -> Access:
    """Takes a table or a record type."""
    custom = next((found for prefix, found in _BY_PREFIX.items() if name.startswith(prefix)), (_UNKNOWN, None))
    permission, feature = _BY_TABLE.get(record_type(name).table, custom)
    return Access(table=name, permission=permission, feature=feature)
