import json
import shlex
import stat
from datetime import UTC, datetime, timedelta
from importlib import metadata
from pathlib import Path

import pytest
from cryptography import x509
from typer.testing import CliRunner

from nsexport.cli.app import app
from nsexport.config import load_config
from nsexport.netsuite.credentials import parse_credentials
from nsexport_cdk.user_requirements import read_requirements
from tests.deploy.commands import CHECKOUT, output_of


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def init(*arguments, status=0):
    result = CliRunner().invoke(app, ["init", *arguments])
    assert result.exit_code == status, result.output
    return result


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_json(path):
    return json.loads(Path(path).read_text())


def test_a_new_project_passes_check_and_pins_the_tested_cdk(folder):
    init("my project", "--account", "7654321-sb2")
    checked = CliRunner().invoke(app, ["check", "--config", "my project/nsexport.toml", "--json"])
    assert json.loads(checked.stdout)["account"] == "7654321_SB2"
    pins = read_json(CHECKOUT / "package.json")["devDependencies"]
    assert read_json("my project/package.json")["devDependencies"] == {"aws-cdk": pins["aws-cdk"]}
    assert read_json("my project/cdk.json") == read_json(CHECKOUT / "cdk.json")


def test_another_config_file_has_its_schema_beside_it_and_is_the_one_deployed():
    printed = init("--config", "conf/my erp.toml").stdout
    schema = Path("conf/my erp.toml").read_text().splitlines()[0].removeprefix("#:schema ")
    assert read_json(Path("conf") / schema) == read_json(CHECKOUT / "nsexport.schema.json")
    assert read_json("cdk.json")["context"] == {"config": "conf/my erp.toml"}
    assert "--config 'conf/my erp.toml'" in printed


def test_the_next_command_works_as_printed_when_nsexport_is_not_on_the_path(folder, monkeypatch):
    monkeypatch.setenv("PATH", str(folder))
    simulate = init("--simulator").stdout.split("Next:\n")[1].splitlines()[0]
    assert "stand-in NetSuite" in output_of(*shlex.split(simulate, comments=True), "--help", cwd=folder)


def test_the_next_commands_fit_a_file_that_was_kept():
    Path("nsexport.toml").write_text('[netsuite]\naccount = "55"\n[exports.people]\nrecord = "contact"\n')
    printed = init().stdout
    assert ("run people" in printed, "trial_balance.sql" in printed) == (True, False)


def test_with_an_environment_the_options_describe_it():
    init("--env", "trial", "--account", "55_SB1", "--simulator")
    base, trial = (load_config(Path("nsexport.toml"), name).netsuite for name in (None, "trial"))
    assert (base.account, base.is_simulated, trial.account, trial.is_simulated) == ("55", False, "55_SB1", True)


def test_projects_for_different_accounts_never_share_a_stack():
    longest = f"{'a' * 10}{'1' * 20}_{'b' * 10}_{'c' * 10}"
    names = []
    for account, env in (("55_SB1", "sandbox"), ("66", "sandbox"), (longest, "e" * 20)):
        init(account, "--account", account, "--env", env)
        names += [load_config(Path(account, "nsexport.toml"), name).stack_name for name in (None, env)]
    assert names[:4] == ["nsexport-55", "nsexport-55-sb1-sandbox", "nsexport-66", "nsexport-66-sandbox"]
    assert len(set(names)) == 6


def test_existing_files_are_kept_and_an_unsafe_gitignore_is_completed(folder):
    Path("nsexport.toml").write_bytes(b"\xef\xbb\xbf[netsuite]\r\naccount = 55\r\n")
    Path("cdk.json").symlink_to("elsewhere")
    before = contents(folder)
    Path(".gitignore").write_bytes(b"*.pem\r\nmine")
    told = init().stderr
    ignored = Path(".gitignore").read_text().split()
    assert (ignored[:2], ignored.count("*.pem"), "credentials*.json" in ignored) == (["*.pem", "mine"], 1, True)
    assert before.items() < contents(folder).items()
    assert not Path("elsewhere").exists()
    assert load_config(Path("nsexport.toml"), None).stack_name == "nsexport"
    assert ("credentials*.json" in told, "*.pem" in told, "is an example" in told) == (True, False, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["new", "--account", '1"\nx = "'], "is not a NetSuite account id"),
        (["new", "--env", "../up"], "cannot be part of a stack's name"),
        (["new", "--config", "cdk.json"], "is not a TOML file"),
        (["new", "--oauth", "--simulator"], "Choose one"),
        (["cdk.json"], "cannot be written"),
        (["--account", "66"], "It names the account 55"),
        (["--simulator"], "does not point at the simulator"),
        (["--env", "sandbox"], "There is no environment"),
        (["--oauth"], "would not match credentials.json"),
    ],
)
def test_a_refused_call_writes_nothing(folder, arguments, cause):
    init("--account", "55")
    Path("credentials.json").write_text("{}")
    before = contents(folder)
    assert cause in init(*arguments, status=2).stderr
    assert contents(folder) == before


def test_oauth_makes_a_private_key_and_a_certificate_within_netsuites_limits():
    printed = init("--oauth").output
    certificate = x509.load_pem_x509_certificate(Path("certificate.pem").read_bytes())
    certificate.verify_directly_issued_by(certificate)
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    assert start < datetime.now(UTC) < end - timedelta(days=700)
    assert end - start <= timedelta(days=730)
    assert certificate.public_key().key_size in (3072, 4096)
    assert f"expires on {end:%Y-%m-%d}" in printed

    blank = read_json("credentials.json")
    completed = parse_credentials(json.dumps(blank | {"client_id": "a", "certificate_id": "b"}), "The file")
    assert completed.private_key.public_key() == certificate.public_key()
    assert completed.certificate_expires == end.date()
    assert blank["private_key"] == Path("private-key.pem").read_text()
    assert blank["private_key"].splitlines()[1] not in printed
    assert {stat.S_IMODE(Path(name).stat().st_mode) for name in ("credentials.json", "private-key.pem")} == {0o600}


def test_alert_addresses_are_checked_and_a_terminal_is_asked_for_one(monkeypatch):
    assert "not an email address" in init("--alert-email", 'ops"', status=2).output
    assert "would tell nobody" in init("silent").output
    init("--alert-email", "ops@example.com", "--alert-email", "o'neil@example.com")
    assert load_config(Path("nsexport.toml"), None).aws.alert_emails == ("ops@example.com", "o'neil@example.com")
    assert "Add new@example.com to `alert_emails`" in init("--alert-email", "new@example.com", status=2).output

    monkeypatch.setattr("nsexport.cli.init._is_on_a_terminal", lambda: True)
    assert CliRunner().invoke(app, ["init", "asked"], input="ops\nops@example.com\n").exit_code == 0
    assert load_config(Path("asked/nsexport.toml"), None).aws.alert_emails == ("ops@example.com",)


def test_git_sees_no_credentials_keys_or_local_state(folder):
    init("--oauth", "--env", "sandbox")
    for name in ("out/state.sqlite", "cdk.out/manifest.json"):
        Path(name).parent.mkdir()
        Path(name).touch()
    output_of("git", "init", cwd=folder)
    seen = output_of("git", "ls-files", "--others", "--exclude-per-directory=.gitignore", cwd=folder).split()
    assert seen == [
        ".gitignore",
        "cdk.json",
        "nsexport.schema.json",
        "nsexport.toml",
        "package.json",
        "requirements.txt",
        "trial_balance.sql",
    ]


@pytest.mark.parametrize(
    ("record", "source"),
    [
        ({"url": "file:///my%20code/erp", "dir_info": {"editable": True}}, "file:///my%20code/erp"),
        ({"url": "https://me:word@example.com/n.whl?key=word", "archive_info": {}}, "https://example.com/n.whl"),
        (
            {"url": "ssh://git@example.com/n.git", "vcs_info": {"vcs": "git", "commit_id": "ab"}, "subdirectory": "s"},
            "git+ssh://git@example.com/n.git@ab#subdirectory=s",
        ),
        ({"url": "file:///n", "vcs_info": {"vcs": "git", "commit_id": "ab"}}, "git+file://localhost/n@ab"),
        (None, None),
    ],
)
def test_requirements_name_the_source_of_the_install_and_never_the_bare_name(folder, monkeypatch, record, source):
    if record:
        Path("direct_url.json").write_text(json.dumps(record))
    monkeypatch.setattr(metadata, "distribution", lambda name: metadata.PathDistribution(folder))
    told = init().stderr
    lines = [line for line in Path("requirements.txt").read_text().splitlines() if line and line[0] != "#"]
    assert lines == ([f"nsexport[cdk] @ {source}"] if source else [])
    assert ("Name it in requirements.txt" in told) == (source is None)
    assert read_requirements([folder / "requirements.txt"]).lines == ()
