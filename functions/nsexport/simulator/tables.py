"""The tables that every simulated account starts with."""

import re
from dataclasses import dataclass

from nsexport.simulator.kinds import Kind

ENTITY_TABLES = ("customer", "vendor", "employee", "contact", "job", "partner")
TRANSACTION_TYPES = {
    "salesorder": "SalesOrd",
    "invoice": "CustInvc",
    "customerpayment": "CustPymt",
    "vendorbill": "VendBill",
    "vendorpayment": "VendPymt",
    "journalentry": "Journal",
    "itemfulfillment": "ItemShip",
    "itemreceipt": "ItemRcpt",
    "inventoryadjustment": "InvAdjst",
    "vendorreturnauthorization": "VendAuth",
    "creditmemo": "CustCred",
    "purchaseorder": "PurchOrd",
    "vendorcredit": "VendCred",
    "returnauthorization": "RtnAuth",
    "cashsale": "CashSale",
    "cashrefund": "CashRfnd",
    "customerdeposit": "CustDep",
    "customerrefund": "CustRfnd",
    "transferorder": "TrnfrOrd",
    "inventorytransfer": "InvTrnfr",
    "workorder": "WorkOrd",
    "estimate": "Estimate",
}
ITEM_TYPES = {
    "inventoryitem": "InvtPart",
    "noninventorysaleitem": "NonInvtPart",
    "servicesaleitem": "Service",
    "assemblyitem": "Assembly",
    "kititem": "Kit",
    "discountitem": "Discount",
    "descriptionitem": "Description",
    "downloaditem": "DwnLdItem",
    "giftcertificateitem": "GiftCert",
    "itemgroup": "Group",
    "markupitem": "Markup",
    "otherchargesaleitem": "OthCharge",
    "paymentitem": "Payment",
    "subtotalitem": "Subtotal",
}
RECORD_TABLES = dict.fromkeys(TRANSACTION_TYPES, "transaction") | dict.fromkeys(ITEM_TYPES, "item")
# By the start of a custom table's name, the table that lists it.
TYPE_LISTS = {"customrecord_": "customrecordtype", "customlist_": "customlist"}
STOCKED_ITEM_TYPES = ("InvtPart", "Assembly")
STOCK_COLUMNS = ("averagecost", "lastinvtcountdate")
# In the Record API's schema of every type, and in no table.
UNSELECTABLE_PROPERTIES = {"refName": Kind.TEXT, "lastViewedDate": Kind.TIMESTAMP}

_TYPE_NAMES = {
    "SalesOrd": "Sales Order",
    "CustInvc": "Invoice",
    "CustPymt": "Customer Payment",
    "CustCred": "Credit Memo",
    "VendBill": "Vendor Bill",
    "VendPymt": "Vendor Payment",
    "PurchOrd": "Purchase Order",
    "ItemShip": "Item Fulfillment",
    "InvtPart": "Inventory Item",
    "NonInvtPart": "Non Inventory Item",
}
_STAMPS = ("datecreated", "createddate", "created", "lastmodifieddate", "lastmodified", "linelastmodifieddate")


@dataclass(frozen=True)
class Column:
    kind: Kind
    property_name: str | None = None
    refers_to: str | None = None
    custom: bool = False


@dataclass
class Table:
    name: str
    columns: dict[str, Column]
    key: tuple[str, ...] = ("id",)
    label: str = "name"
    has_record_schema: bool = True

    @property
    def numbers_its_rows(self) -> bool:
        return self.key == ("id",) and self.columns["id"].kind is Kind.INTEGER

    @property
    def stamps(self) -> list[str]:
        return [name for name in _STAMPS if name in self.columns and self.columns[name].kind is Kind.TIMESTAMP]


def enumeration_words(code: str) -> list[str]:
    """The name of a transaction's or an item's type. The rarer types make do with the words of their code."""
    return re.findall("[A-Z][a-z]*", _TYPE_NAMES.get(code, code)) or [code]


def _columns(references: str = "", **names_by_kind: str) -> dict[str, Column]:
    """Names are the Record API's. A reference is `name:table`, or just `name` if the table is called the same."""
    columns = {
        name.lower(): Column(Kind(kind), name) for kind, names in names_by_kind.items() for name in names.split()
    }
    for reference in references.split():
        name, _, table = reference.partition(":")
        columns[name.lower()] = Column(Kind.INTEGER, name, refers_to=table or name)
    return columns


def _record(name: str, label: str = "name", **names: str) -> Table:
    return Table(name, _columns(integer="id") | _columns(**names), label=label)


def _entity(name: str, **names: str) -> Table:
    return Table(name, _entity_columns() | _columns(**names), label="entityid")


def _entity_columns() -> dict[str, Column]:
    return _columns(
        integer="id",
        text="entityId externalId email phone comments",
        boolean="isInactive",
        timestamp="dateCreated lastModifiedDate",
        references="subsidiary",
    )


def _setup(name: str, text: str = "name fullName", boolean: str = "isInactive", **names: str) -> Table:
    return _record(name, text=text, boolean=boolean, timestamp="lastModifiedDate", **names)


def entity_view() -> Table:
    columns = _entity_columns() | _columns(text="recordType")
    return Table("entity", columns, label="entityid", has_record_schema=False)


def standard_tables() -> list[Table]:
    company = {"boolean": "isPerson", "decimal": "creditLimit balance"}
    custom = {"text": "name externalId scriptId", "boolean": "isInactive", "timestamp": "created lastModified"}
    return [
        _entity(
            "customer",
            text="companyName firstName lastName accountNumber url",
            integer="daysOverdue",
            date="startDate",
            references="currency salesRep:employee",
            **company,
        ),
        _entity("vendor", text="companyName accountNumber", references="currency", **company),
        _entity("employee", text="firstName lastName title", date="hireDate", references="department"),
        _entity("contact", text="firstName lastName title", references="company:entity"),
        _entity("job", text="companyName", date="startDate", references="parent:entity"),
        _entity("partner", text="companyName", boolean="isPerson", references="parent:partner"),
        _record(
            "transaction",
            label="tranid",
            text="recordType type tranId externalId status memo",
            date="tranDate dueDate",
            decimal="foreignTotal exchangeRate",
            boolean="posting voided",
            timestamp="createdDate lastModifiedDate",
            references="entity currency postingPeriod:accountingperiod",
        ),
        Table(
            "transactionline",
            _columns(
                integer="uniqueKey id",
                text="memo",
                decimal="quantity rate netAmount",
                boolean="mainLine taxLine",
                timestamp="lineLastModifiedDate",
                references="transaction item subsidiary",
            ),
            key=("uniquekey",),
            has_record_schema=False,
        ),
        Table(
            "transactionaccountingline",
            _columns(references="transaction")
            | _columns(integer="transactionLine", references="accountingBook:accountingbook account")
            | _columns(decimal="amount debit credit", boolean="posting", timestamp="lastModifiedDate"),
            key=("transaction", "transactionline", "accountingbook"),
            has_record_schema=False,
        ),
        _record(
            "item",
            label="itemid",
            text="itemType itemId externalId displayName description",
            decimal="cost averageCost",
            date="lastInvtCountDate",
            boolean="isInactive",
            timestamp="createdDate lastModifiedDate",
            references="incomeAccount:account",
        ),
        _setup("account", label="fullname", text="acctNumber acctType fullName", references="parent:account"),
        _setup("subsidiary", text="name fullName country", references="currency parent:subsidiary"),
        _setup("accountingbook", text="name", boolean="isPrimary"),
        _setup("department"),
        _setup("location"),
        _setup("classification"),
        _setup("currency", text="name symbol", decimal="exchangeRate"),
        _setup("accountingperiod", label="periodname", text="periodName", boolean="closed", date="startDate endDate"),
        _record("customrecord_shipment", **custom),
        _record("customlist_region", **custom),
        Table(
            "customfield",
            _columns(integer="id", text="scriptId name fieldType fieldValueType", timestamp="lastModifiedDate"),
            has_record_schema=False,
        ),
        Table(
            "deletedrecord",
            _columns(
                integer="recordId",
                text="recordTypeId type scriptId name context",
                timestamp="deletedDate",
                boolean="isCustomRecord isCustomList isCustomTransaction",
                references="deletedBy:employee",
            ),
            key=(),
            has_record_schema=False,
        ),
        *(Table(name, _columns(text="scriptId name"), key=(), has_record_schema=False) for name in TYPE_LISTS.values()),
        Table("dual", _columns(text="dummy"), key=(), has_record_schema=False),
    ]
