import csv
import io
import json
import os
import signal
import subprocess
import sys
import threading
import time
from decimal import Decimal

import pytest

from nsexport.backends.local.blobs import FolderBlobs
from nsexport.cli.webhook_server import serve_webhooks
from nsexport.config import load_config
from nsexport.sources.saves import inbox_of
from nsexport.wiring.local import LocalDeployment
from tests.destinations.table.test_current_state import HOUR, load, shape
from tests.support.customers import add_customers, export
from tests.support.damage import harm_file, truncated
from tests.support.webhooks import ORDERS, SECRET, post, save

KEPT_IN = {"table": 'to = ["table"]\n', "jsonl": "", "parquet": 'format = "parquet"\n'}
LOADER = '[exports.x]\nloader = "load.py:load"\n'
HOSTILE = "a\x1b[2J\x9b\u202eb"


@pytest.fixture(params=KEPT_IN)
def kept(request):
    return KEPT_IN[request.param]


@pytest.fixture
def used(project):
    project.configure(export())
    (project.state / "files").mkdir(parents=True)


def rows(project, query):
    return project.report("sql", query)["rows"]


def types(project, name="x"):
    return {row["column_name"]: row["column_type"] for row in rows(project, f"DESCRIBE {name}")}


def refusal(project, query, status):
    result = project.cli("sql", query, "--json")
    assert (result.exit_code, result.stdout) == (status, "")
    return result.stderr


def test_every_type_keeps_its_value_whatever_holds_the_rows(project, kept):
    document = '{"n":1.10,"big":123456789012345678901234567890}'
    cases = {
        "Part No'": ("text", "10-01-10", "part_no", "VARCHAR", "10-01-10"),
        "n": ("integer", -(2**63), "n", "BIGINT", -(2**63)),
        "amount": (
            "decimal",
            "-1234567890123456789.12345678905",
            "amount",
            "DECIMAL(38,10)",
            "-1234567890123456789.1234567891",
        ),
        "whole": ("decimal", "100", "whole", "DECIMAL(38,10)", "100"),
        "sized": ("decimal(2,2)", "0.5", "sized", "DECIMAL(2,2)", "0.50"),
        "flag": ("boolean", False, "flag", "BOOLEAN", False),
        "day": ("date", "0001-01-01", "day", "DATE", "0001-01-01"),
        "at": ("timestamp", "9999-12-31T23:59:59Z", "at", "TIMESTAMP WITH TIME ZONE", "9999-12-31T23:59:59Z"),
        "doc": ("json", document, "doc", "JSON", json.loads(document)),
        "lone": ("json", "0.12345678901234567890", "lone", "JSON", 0.12345678901234567890),
        "nothing": ("date", None, "nothing", "DATE", None),
    }
    load(
        project, {label: case[0] for label, case in cases.items()}, [{label: case[1] for label, case in cases.items()}]
    )
    project.configure(LOADER + kept)
    run = project.run("x")["run"]
    printed = project.cli("sql", "FROM x", "--json").stdout
    [row], found = json.loads(printed)["rows"], types(project)
    assert [(name, found[name], row[name]) for name in [*row][:-4]] == [case[2:] for case in cases.values()]
    assert ([*row][-4:], row["_run"]) == (["_key", "_changed_at", "_run", "_synced_at"], run)
    assert (document in printed, "0.12345678901234567890" in printed) == (True, True)


def test_current_state_follows_edits_deletions_and_a_removed_field(project, sim, kept):
    sim.data.add_custom_field("customer", "custentity_tier", "Integer Number")
    project.configure('[exports.x]\nrecord = "customer"\nmode = "delta"\n' + kept)
    project.run("x")
    assert (rows(project, "FROM x"), types(project)["id"]) == ([], "BIGINT")

    add_customers(sim, [1, 2, 3])
    sim.data.update("customer", 3, custentity_tier=1, entityid="10-01-10")
    project.run("x", after=HOUR)
    assert types(project)["custentity_tier"] == "BIGINT"
    sim.data.drop_custom_field("customer", "custentity_tier")
    sim.data.update("customer", 1, entityid="10-01-11", creditlimit=Decimal("2500.10"))
    sim.data.delete("customer", 2)
    project.run("x"), project.run("x", after=HOUR)
    names = ("id", "entityid", "creditlimit", "datecreated", "_changed_at", "_run")
    current = sorted(project.cat("x", "--current"), key=lambda row: row["id"])
    assert rows(project, f"SELECT {', '.join(names)} FROM x ORDER BY id") == [
        {name: row[name] for name in names} for row in current
    ]
    assert ([row["id"] for row in current], "custentity_tier" in types(project)) == ([1, 3], False)


def test_polls_of_deletions_or_nulls_leave_a_transforms_columns_as_they_were(project, sim, kept):
    add_customers(sim, [1, 2, 3])
    shape(project, "return [{'id': row['id'], 'n': n if row['entityid'] else None} for n in (1, 2)]")
    project.configure(export("x", extra=kept + 'transform = "shape.py:shape"'))
    project.run("x", after=HOUR)
    sim.data.update("customer", 1, entityid=None)
    project.run("x", after=HOUR)
    sim.data.delete("customer", 2)
    project.run("x", after=HOUR), project.run("x")
    found = rows(project, "SELECT * EXCLUDE (_key, _changed_at, _run, _synced_at) FROM x ORDER BY ALL")
    assert found == [{"id": 1, "n": None}] * 2 + [{"id": 3, "n": 1}, {"id": 3, "n": 2}]


def test_listener_gives_every_save(project, kept):
    project.configure(ORDERS.split("to =")[0] + (kept if "to =" in kept else f'to = ["files"]\n{kept}'))
    deployment = LocalDeployment(load_config(project.config_file), project.state)
    with deployment.working_on("orders") as upkeep, serve_webhooks(deployment.runtime, SECRET, port=0) as url:
        for number, data in enumerate([{"memo": 'The "first"'}, {"memo": 7, "Lines": [{"n": 1}]}]):
            assert post(url.rpartition(":")[2], f"id-{number}", save(901, data=data)) == 202
            while next(inbox_of(deployment.runtime, "orders").waiting(), None):
                upkeep()
    deployment.close()
    assert rows(project, "SELECT memo, lines, _key, _truncated FROM orders ORDER BY _run") == [
        {"memo": 'The "first"', "lines": None, "_key": "901", "_truncated": False},
        {"memo": "7", "lines": '[{"n":1}]', "_key": "901", "_truncated": False},
    ]


def test_loaders_log_gives_all_rows_and_widens_a_type(project, kept):
    project.configure(f'{LOADER}mode = "delta"\n{kept}')
    for type_, value in (("integer", 1), ("integer", 1), *([] if "parquet" in kept else [("decimal", "2.5")])):
        load(project, {"n": type_}, [{"n": value}])
        project.run("x")
    assert rows(project, "SELECT sum(n) AS n FROM x") == [{"n": 2 if "parquet" in kept else "4.5"}]


def test_only_the_exports_that_a_query_names_are_fetched_and_together(project, sim, monkeypatch):
    add_customers(sim, [1, 2])
    project.configure(export("Sales-Leads", extra=KEPT_IN["table"]) + export("b", "all") + export("entityid"))
    project.run("Sales-Leads"), project.run("b")
    for query in (
        'WITH entityid AS (FROM "Sales-Leads") SELECT count(*) AS n FROM entityid JOIN sales_leads USING (id)',
        "WITH b AS (FROM b) SELECT count(*) AS n FROM b WHERE 'é;' <> ''; -- It hides the export.",
        "SELECT count(*) AS n FROM (PIVOT b ON entityid GROUP BY id)",
    ):
        assert rows(project, query) == [{"n": 2}]

    open_, met, is_alone = FolderBlobs.open, {"S": threading.Event(), "b": threading.Event()}, []

    def open_together(blobs, key):
        if "/data/" in key:
            met[key[0]].set()
            is_alone.append(not all(event.wait(5) for event in met.values()))
        return open_(blobs, key)

    monkeypatch.setattr(FolderBlobs, "open", open_together)
    assert (len(rows(project, "FROM sales_leads JOIN b USING (id)")), set(is_alone)) == (2, {False})


def test_damaged_file_is_an_error_and_never_fewer_rows(project, sim, kept):
    add_customers(sim, [1])
    project.configure(export("x", extra=kept))
    project.run("x")
    harm_file(project.state / "files", "*.parquet" if kept else "*.gz", truncated)
    assert "Restore it from a backup" in refusal(project, "FROM x", 1)


@pytest.mark.usefixtures("used")
@pytest.mark.parametrize(
    ("query", "status", "told"),
    [
        ("FROM customers", 1, "nsexport run customers"),
        ("FROM tabled", 1, "nsexport run tabled"),
        ("FROM sent", 2, 'Add "table"'),
        ("FROM custmers", 2, "'customers'"),
        ("FROM query", 2, "no export or listener 'query'"),
        ("SELEC 1", 2, "syntax error"),
        ("SELECT error('Oh' || chr(27))", 2, "Oh\ufffd"),
        ("SELECT '\udcff'", 2, "UTF-8"),
        ("", 2, "one query"),
        ("SELECT 1; SELECT 2", 2, "one query"),
        ("DELETE FROM customers", 2, "changes nothing"),
    ],
    ids=ascii,
)
def test_query_that_cannot_run_says_why(project, query, status, told):
    project.configure(export() + export("tabled", extra=KEPT_IN["table"]) + export("sent", extra='to = ["events"]'))
    assert told in refusal(project, query, status)


@pytest.mark.usefixtures("used")
def test_computed_values_are_json_at_any_depth_and_repeated_names_stay_apart(project):
    at, money = "TIMESTAMPTZ '2026-03-02 12:00:00+02'", "1.10::DECIMAL(38,10)"
    query = f"""SELECT 1 AS a, (2 ** 100)::HUGEINT AS a, 'nan'::DOUBLE AS a_2,
        [{{'at': {at}, n: {money} * {money}}}] AS l,
        MAP {{1: {money}}} AS m, NULL AS n, INTERVAL 2 DAY AS i, row(1, {at}) IS NULL AS r, row(1, 2) AS t"""
    assert rows(project, query) == [
        {"a": 1, "a_3": 2**100, "a_2": "nan", "l": [{"at": "2026-03-02T10:00:00Z", "n": "1.21"}], "m": {"1": "1.1"}}
        | {"n": None, "i": "2 days", "r": False, "t": "(1, 2)"}
    ]
    assert [row["range"] for row in rows(project, "FROM range(5000) ORDER BY 1 DESC")] == [*range(5000)][::-1]


@pytest.mark.usefixtures("used")
def test_csv_keeps_formulas_as_text_and_negative_numbers_as_numbers(project):
    formulas, others = ["=1+1", "+1", "-1+1", "@A1", " =1", "\tx"], ["-2", 'a,"b"\r\nc', HOSTILE]
    values = ", ".join(f"'{text}'" for text in formulas + others)
    printed = project.cli("sql", f'SELECT unnest([{values}]) AS "=a", -1.50 AS n', "--csv").stdout_bytes.decode()
    assert list(csv.reader(io.StringIO(printed, newline=""))) == [
        ["'=a", "n"],
        *([f"'{text}", "-1.50"] for text in formulas),
        *([text, "-1.50"] for text in others),
    ]


@pytest.mark.usefixtures("used")
@pytest.mark.parametrize("options", [[], ["--csv"], ["--json"]])
def test_no_control_character_reaches_a_terminal(project, monkeypatch, options):
    monkeypatch.setattr("typer.testing._NamedTextIOWrapper.isatty", lambda _: True)
    printed = project.cli("sql", f"SELECT '{HOSTILE}' AS \"{HOSTILE}\"", *options).stdout
    assert (printed.count("[2J") >= 2, {*printed} & {*"\x1b\x9b\u202e"}) == (True, set())


@pytest.mark.usefixtures("used")
def test_rows_come_before_a_huge_result_is_complete(project):
    with project.spawn("sql", "FROM range(1_000_000_000_000)", "--csv") as process:
        try:
            assert [process.stdout.readline() for _ in range(2)] == ["range\n", "0\n"]
            process.stdout.close()
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()


@pytest.mark.usefixtures("used")
def test_ctrl_c_ends_a_long_query_and_leaves_no_copy(project, monkeypatch):
    (scratch := project.folder / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    # A process that a shell began in the background hands down an ignored SIGINT.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with project.spawn("sql", "SELECT sum(hash(range)) FROM range(1_000_000_000_000)") as process:
        signal.signal(signal.SIGINT, before)
        try:
            while not any(scratch.glob("nsexport-*")):
                assert process.poll() is None
                time.sleep(0.05)
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert (process.wait(20), [*scratch.iterdir()]) == (130, [])
        finally:
            process.kill()


def test_start_up_imports_no_engine_and_a_query_no_data_frame_library(project, sim):
    add_customers(sim, [1])
    project.configure(export("a", extra=KEPT_IN["table"]) + export("b"))
    project.run("a"), project.run("b")
    code = """if True:
        import sys
        from nsexport.cli.app import app
        assert not {"duckdb", "pyiceberg"} & sys.modules.keys()
        app(standalone_mode=False)
        assert not {"pytz", "pandas", "numpy", "pyarrow", "pyiceberg"} & sys.modules.keys()
    """
    command = [sys.executable, "-c", code, "sql", "FROM a, b", "--local", "out"]
    done = subprocess.run(
        command, cwd=project.folder, capture_output=True, text=True, env=os.environ | {"TZ": "Asia/Tokyo"}
    )
    assert (done.returncode, "2026-03-02T10:00:00Z" in done.stdout) == (0, True), done.stderr


@pytest.mark.usefixtures("used")
def test_a_query_comes_from_a_file_or_an_argument_but_not_both(project):
    query, other = project.folder / "q.sql", project.folder / "latin.sql"
    query.write_bytes(b"\xef\xbb\xbf-- One; only one.\r\nSELECT 'caf\xc3\xa9' AS a; -- The end.")
    other.write_bytes(b"SELECT 'caf\xe9'")
    assert project.report("sql", "--file", str(query))["rows"] == [{"a": "café"}]
    for arguments, cause in (
        ([], "Pass either"),
        (["SELECT 1", "--file", str(query)], "Pass either"),
        (["q.sql"], "--file q.sql"),
        (["--file", str(project.folder)], "cannot be read"),
        (["--file", str(other)], "not UTF-8"),
    ):
        result = project.cli("sql", *arguments)
        assert (result.exit_code, cause in result.stderr) == (2, True)
