import tomllib
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nsexport.config import Aws, Config, Export, Jobs, Listener, NetSuite, parse_config
from nsexport.config.tables import keys_of
from nsexport.model.errors import UsageError

RECORD = 'record = "customer"\n'
DELTA = RECORD + 'mode = "delta"\n'


def parse(text):
    return parse_config({"netsuite": {"account": 1}} | tomllib.loads(text))


def refusal(text):
    with pytest.raises(UsageError) as error:
        parse(text)
    return str(error.value)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('record = "Sales Order"', "salesorder"),
        ('record = "SalesOrder"', "salesorder"),
        ('mode = "Delta"', "delta"),
        ('columns = ["EntityId", " email"]', ("entityid", "email")),
        ('key = "ID"', ("id",)),
        ('where = "WHERE id>1;"', "id > 1"),
        ("start_date = 2026-03-02", date(2026, 3, 2)),
        ('start_date = "2026-03-02"', date(2026, 3, 2)),
        ('timezone = "america/new_york"', "America/New_York"),
        ('overlap = "1h 30m"', timedelta(minutes=90)),
        ('overlap = "0s"', timedelta(0)),
        ('to = "Files"', ("files",)),
        ('to = ["Events", "files", "events"]', ("files", "events")),
        ('on = ["Deleted", "created"]', ("created", "deleted")),
        ('link = " https://example.com/A/{{ tranId }} "', "https://example.com/A/{{tranid}}"),
        ('column_types = { Total = "Decimal(10, 2)" }', {"total": "decimal(10,2)"}),
    ],
)
def test_values_have_one_spelling(line, expected):
    table = tomllib.loads(DELTA) | tomllib.loads(line)
    export = parse_config({"netsuite": {"account": 1}, "exports": {"a": table}}).export("a")
    assert getattr(export, line.split()[0]) == expected


@pytest.mark.parametrize(
    ("table", "key", "words"),
    [
        ("", "", "no source"),
        (RECORD + 'query = "SELECT 1 FROM dual"', "", "two sources"),
        ('query = "SELECT 1 FROM dual"\ncolumns = ["id"]', ".columns", "SELECT list"),
        ('query = "SELECT 1 FROM dual"\nwhere = "id > 1"', ".where", "WHERE clause"),
        ('query = "SELECT 1 FROM dual"\nmode = "delta"', ".date_field", "is missing"),
        ('query = "DELETE FROM t"', ".query", "not a SELECT"),
        ('record = "customer; x"', ".record", "not a record type"),
        (RECORD + "limit = 5", ".limit", 'Set mode = "limit"'),
        (RECORD + 'overlap = "5m"', ".overlap", 'Set mode = "delta"'),
        (RECORD + "start_date = 2026-01-01", ".start_date", 'Set mode = "delta"'),
        (RECORD + 'mode = "limit"\nlimit = 101', ".limit", "1 to 100"),
        (RECORD + 'mode = "twice"', ".mode", "'delta'"),
        (RECORD + "page_size = true", ".page_size", "whole number"),
        (RECORD + "allow_empty = 1", ".allow_empty", "true or false"),
        (RECORD + 'colums = ["id"]', ".colums", "Did you mean 'columns'?"),
        (RECORD + 'name = "b"', ".name", "unknown key"),
        (RECORD + "jobs.max_tries = 3", ".jobs", "unknown key"),
        (RECORD + "max_tries = 0", ".max_tries", "1 to 100"),
        (RECORD + 'columns = ["BUILTIN.DF(entity)"]', ".columns", "`query`"),
        (RECORD + 'columns = ["id", "ID"]', ".columns", "more than once"),
        (RECORD + "key = []", ".key", "is empty"),
        (RECORD + 'to = ["email"]', ".to", "'events'"),
        (RECORD + 'on = "created"', ".on", 'mode = "delta"'),
        (DELTA + 'on = ["create"]', ".on", "'created'"),
        (DELTA + "on = []", ".on", "is empty"),
        (RECORD + 'link = "https://example.com/{id}"', ".link", "double braces"),
        (RECORD + 'link = "https://example.com/{{ }}"', ".link", "double braces"),
        (RECORD + 'link = ""', ".link", "one line"),
        (RECORD + 'timezone = "America/New York"', ".timezone", "Did you mean 'America/New_York'?"),
        (RECORD + 'timezone = "../UTC"', ".timezone", "not a time zone"),
        (RECORD + 'column_types = { a = "float" }', ".column_types.a", "decimal"),
        (RECORD + 'column_types = { a = "text", A = "date" }', ".column_types", "more than once"),
        (DELTA + "overlap = 5", ".overlap", "needs a unit"),
        (DELTA + 'overlap = "5"', ".overlap", "clear unit"),
        (DELTA + 'overlap = "5M"', ".overlap", "clear unit"),
        (DELTA + 'overlap = "5mm"', ".overlap", "clear unit"),
        (DELTA + 'overlap = "-5m"', ".overlap", "clear unit"),
        (DELTA + 'overlap = "999999999w"', ".overlap", "out of range"),
        (DELTA + 'start_date = "2026-02-30"', ".start_date", "year-month-day"),
        (DELTA + "start_date = 2026-01-01T10:00:00", ".start_date", "no time"),
        (DELTA + "start_date = 0001-01-01", ".start_date", "out of range"),
    ],
)
def test_wrong_export_gets_one_fault_with_its_key(table, key, words):
    [fault] = refusal(f"[exports.a]\n{table}").splitlines()
    assert fault.startswith(f"exports.a{key}: ")
    assert words in fault


def test_all_faults_come_at_once():
    text = f"[jobs]\nkeep = 3\n[exports.a]\n{RECORD}page_size = 0\nlimit = 2\n[exports.b]\n[export]"
    keys = {line.split(":")[0] for line in refusal(text).splitlines()}
    assert keys == {"export", "jobs.keep", "exports.a.page_size", "exports.a.limit", "exports.b"}


@pytest.mark.parametrize("name", ["a/b", "", "é", "a b", "a" * 49, "a\\n"])
def test_export_name_is_safe_in_a_path(name):
    assert "not a name for an export" in refusal(f'[exports."{name}"]\n{RECORD}')


def test_export_names_differ_in_more_than_case():
    assert "only in case" in refusal(f"[exports.a]\n{RECORD}[exports.A]\n{RECORD}")


def test_unknown_export_names_the_nearest():
    with pytest.raises(UsageError, match="Did you mean 'customers'"):
        parse(f"[exports.customers]\n{RECORD}").export("Customer")


def test_export_overrides_only_the_job_settings_that_it_names():
    config = parse(f'[jobs]\nmax_tries = 5\nkeep = "2d"\n[exports.a]\n{RECORD}keep = "1w"')
    assert config.export("a").jobs == Jobs(max_tries=5, keep=timedelta(days=7))
    assert config.jobs.keep == timedelta(days=2)


@pytest.mark.parametrize(
    ("zone", "day", "start"),
    [
        ("Asia/Tokyo", "2026-03-02", datetime(2026, 3, 1, 15, tzinfo=UTC)),
        ("America/Havana", "2026-03-08", datetime(2026, 3, 8, 5, tzinfo=UTC)),
    ],
)
def test_start_date_begins_in_its_zone_even_without_a_midnight(zone, day, start):
    assert parse(f'[exports.a]\n{DELTA}start_date = {day}\ntimezone = "{zone}"').export("a").starts_at == start


@pytest.mark.parametrize(
    ("written", "account", "label"),
    [("123", "123", "123"), ('"123-sb1"', "123_SB1", "123-sb1"), ('"tstdrv123"', "TSTDRV123", "tstdrv123")],
)
def test_account_has_one_spelling_and_one_host(written, account, label):
    netsuite = parse(f"netsuite.account = {written}").netsuite
    assert netsuite.account == account
    assert netsuite.rest_url == f"https://{label}.suitetalk.api.netsuite.com/services/rest"


@pytest.mark.parametrize("written", ['"a.example/"', '"1@a"', '"1#"', '"\u0661"', '"1_\u017fb1"', '""', "true", "-1"])
def test_account_cannot_name_another_host(written):
    assert refusal(f"netsuite.account = {written}").startswith("netsuite.account: is not")


@pytest.mark.parametrize("url", ["http://127.0.0.1:8400", "http://localhost", "http://[::1]:1", "https://a.example/b"])
@pytest.mark.parametrize("tail", ["", "/", "/services/rest/"])
def test_base_url_replaces_the_host(url, tail):
    assert NetSuite(account=1, base_url=url + tail).rest_url == f"{url}/services/rest"


@pytest.mark.parametrize(
    "url",
    [
        "http://a.example",
        "http://127.0.0.1.example",
        "https://user:hunter2@a.example",
        "https://a.example?b",
        "https://a.example#b",
        "https://a.example:99999",
        "a.example",
    ],
)
def test_base_url_is_plain_and_encrypted_unless_loopback(url):
    message = refusal(f"[netsuite]\naccount = 1\nbase_url = '{url}'")
    assert message.startswith("netsuite.base_url: ")
    assert url not in message


def test_credentials_are_refused_and_not_shown():
    message = refusal('[netsuite]\naccount = 1\ntoken_secret = "hunter2"')
    assert "NSEXPORT_CREDENTIALS" in message
    assert "hunter2" not in message


@pytest.mark.parametrize(("written", "prefix"), [("", ""), ("/", ""), ("a/b", "a/b/"), ("/a//b/", "a/b/")])
def test_prefix_is_empty_or_ends_in_a_slash(written, prefix):
    assert Aws(prefix=written).prefix == prefix


@pytest.mark.parametrize(
    "line",
    [
        'bucket = "s3://b"',
        'bucket = "10.0.0.1"',
        'prefix = "a/../b"',
        'prefix = "a/*"',
        'alert_emails = ["ops"]',
        'python = "3.9"',
        'tags = { "aws:a" = "b" }',
        'kms_key = "alias/finance"',
        'secret = "netsuite/*"',
        'event_bus = "arn:aws:sqs:us-east-1:123456789012:bus"',
        'stack_name = "my_stack"',
        'stack_name = "default"',
    ],
)
def test_value_that_aws_would_refuse_is_a_fault(line):
    assert refusal(f"[aws]\n{line}").startswith(f"aws.{line.split()[0]}: ")


TEXT = st.text(max_size=12) | st.sampled_from(["\x1b[2J", "\x9b", "SELECT \x1b", "cron(\x07)"])
VALUES = st.recursive(
    TEXT | st.integers() | st.booleans() | st.floats() | st.dates() | st.times(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)
PATHS = [
    *((key,) for key in (*Config.model_fields, "environments")),
    *(("netsuite", key) for key in NetSuite.model_fields),
    *(("aws", key) for key in Aws.model_fields),
    *(("exports", "a", key) for key in keys_of(Export)),
    *(("listeners", "b", key) for key in keys_of(Listener)),
    *(("environments", "a", key) for key in Config.model_fields),
]


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(st.sampled_from(PATHS), VALUES)
def test_any_value_is_accepted_or_refused_in_printable_text(path, value):
    table = document = {"netsuite": {"account": 1}, "exports": {"a": {"record": "customer"}}}
    for key in path[:-1]:
        table = table.setdefault(key, {})
    table[path[-1]] = value
    try:
        outcome = parse_config(document).stack_name
    except UsageError as error:
        outcome = str(error)
    assert outcome.replace("\n", "").isprintable()
