import json

import pytest

from tests.infra.templates import KEY_ID, LISTENER, SAMPLE, config_file, synthesize, write_files


def _template(tmp_path_factory, tables):
    folder = tmp_path_factory.mktemp("stack")
    return synthesize(folder, config_file(folder, tables))


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    return synthesize(tmp_path_factory.mktemp("stack"), SAMPLE)


@pytest.fixture(scope="session")
def existing(tmp_path_factory):
    """Brings its own bucket, bus, secret, key and Glue databases, and has a listener, a console and `verify`."""
    return _template(
        tmp_path_factory,
        f"""
        [aws]
        bucket = "nsexport-files"
        prefix = "finance/netsuite"
        event_bus = "company"
        secret = "netsuite/login"
        kms_key = "{KEY_ID}"
        glue_database = "lake"
        table_database = "iceberg"

        [console]
        issuer = "https://login.example.com"
        client_id = "nsexport"
        operators = "ops@example.com"

        [exports.customers]
        to = ["table", "files"]
        record = "customer"
        schedule = "rate(1 hour)"
        verify_schedule = "cron(0 3 ? * SUN *)"
        timezone = "Europe/Berlin"
        {LISTENER}
        """,
    )


@pytest.fixture(scope="session")
def listening(tmp_path_factory):
    """A listener, and no export."""
    return _template(tmp_path_factory, LISTENER)


@pytest.fixture(scope="session")
def merging(tmp_path_factory):
    """A table in the stack's own database."""
    tables = '[aws]\nstack_name = "Books-EU"\n[exports.customers]\nrecord = "customer"\nto = "table"'
    return _template(tmp_path_factory, tables)


@pytest.fixture(scope="session")
def loading(tmp_path_factory):
    """Loaders that name secrets, and more workers than a queue can feed."""
    folder = tmp_path_factory.mktemp("stack")
    write_files(folder, {"rates.py": "def load(ctx): ..."})
    secrets = '{ api = "rates/key", bank = "arn:aws:secretsmanager:us-east-1:123456789012:secret:bank-AbC123" }'
    exports = (f'[exports.e{n}]\nloader = "rates.py:load"\nsecrets = {secrets}\n' for n in range(11))
    return synthesize(folder, config_file(folder, "[jobs]\nworkers = 100\n" + "".join(exports) + LISTENER))


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    """100 exports and a sync of 500 tables, with the longest names, and the settings that shape new resources."""
    settings = f"""
        concurrency = 100
        [aws]
        kms_key = "arn:aws:kms:us-east-1:123456789012:key/{KEY_ID}"
        alert_emails = ["ops@example.com", "Ops@Example.com", "finance@example.com"]
        tags = {{ team = "finance" }}
        glue_database = "lake"
        table_database = "iceberg"
        python = "3.14"
        architecture = "x86_64"
        """
    exports = (f'[exports.{n:x>48}]\nrecord = "customer"\nschedule = "rate(1 day)"\n' for n in range(100))
    tables = [f"customrecord_{n:x>35}" for n in range(500)]
    sync = f"""
        [syncs.{"s" * 48}]
        tables = {json.dumps(tables)}
        to = ["table", "files"]
        schedule = "cron(0 6 ? * * *)"
        timezone = "Europe/Berlin"
        overrides.{tables[0]}.verify_schedule = "rate(7 days)"
        """
    return _template(tmp_path_factory, settings + "".join(exports) + sync)
