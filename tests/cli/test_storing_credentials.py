import json
from datetime import timedelta

import pytest

from nsexport.config import load_config
from nsexport.jobs.slots import Slot
from nsexport.model.clock import SystemClock
from nsexport.simulator import Outcome
from nsexport.wiring.stack import open_stack
from tests.support.customers import export


def test_triggers_skip_and_status_says_why_until_credentials_are_stored(project, new_stack):
    new_stack.trigger("customers")
    status = project.report("status")
    assert ("nsexport credentials" in status["blocked"], status["exports"][0]["last_run"]) == (True, None)
    assert project.cli("run", "customers").exit_code == 2

    given = project.sim.credentials("tba")
    result = project.cli("credentials", stdin=json.dumps(given))
    assert (result.exit_code, json.loads(new_stack.secret)) == (0, given)
    assert not [value for value in given.values() if value in result.output]
    assert project.report("status")["blocked"] is None


def test_a_warm_worker_uses_new_credentials_at_once(project, stack):
    project.sim.faults.refuse_logins = True
    project.fail("customers")
    project.sim.faults.refuse_logins = False
    assert project.cli("credentials", stdin=json.dumps(project.sim.credentials("oauth2"))).exit_code == 0
    assert project.run("customers")["status"] == "succeeded"


def test_status_says_why_even_to_someone_who_may_not_read_the_secret(project, new_stack):
    new_stack.trigger("customers")
    new_stack.refusals["GetSecretValue"] = "AccessDeniedException"
    assert "No NetSuite credentials" in project.report("status")["blocked"]


def test_status_tells_of_a_secret_that_was_damaged_in_the_console(project, new_stack):
    new_stack.secret = "not json"
    assert "is not JSON" in project.report("status")["blocked"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_stores_the_same(project, new_stack, encoding):
    given, file = project.sim.credentials("tba"), project.folder / "credentials.json"
    file.write_text(json.dumps(given, indent=2), encoding=encoding, newline="\r\n")
    assert project.cli("credentials", "--file", str(file)).exit_code == 0
    assert json.loads(new_stack.secret) == given


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (['{"token_secret": "hush"}'], None, "never an argument"),
        (["--file", '{"token_secret": "hush"}'], None, "cannot be read"),
        ([], '{"token_secret": "hush"}', "consumer_key"),
        ([], "token_secret=hush", "not JSON"),
        ([], "", "consumer_key"),
        ([], "[" * 60_000, "not a JSON object"),
        ([], "hush" * 20_000, "64 KB"),
        ([], b'{"token_secret": "hush\xe9"}', "UTF-8"),
    ],
    ids=["argument", "as the file", "incomplete", "not JSON", "empty", "deep", "large", "Latin-1"],
)
def test_what_is_refused_is_neither_stored_nor_shown(project, new_stack, arguments, stdin, cause):
    result = project.cli("credentials", *arguments, stdin=stdin)
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert ("hush" in result.output, new_stack.secret) == (False, "{}")


def test_another_accounts_credentials_do_not_replace_those_in_use(project, stack):
    project.report("run", "customers", "--no-wait")
    before = stack.secret
    project.configure(export(), account="1234567_SB1")
    result = project.cli("credentials", stdin=json.dumps(project.sim.credentials("oauth2")))
    assert (result.exit_code, "belongs to account 1234567" in result.stderr, stack.secret) == (2, True, before)


def store(project, values, *options):
    return project.cli("credentials", *options, stdin=json.dumps(values))


@pytest.mark.parametrize(("login", "key"), [("tba", "token_secret"), ("oauth2", "certificate_id")])
def test_a_refused_login_costs_one_try_and_leaves_the_working_one_at_work(project, stack, sim, login, key):
    before = stack.secret
    result = store(project, sim.credentials(login) | {key: "hush"})
    assert (result.exit_code, "Login Audit Trail" in result.stderr, "hush" in result.output) == (1, True, False)
    assert (sim.traffic.refused_logins, stack.secret, project.report("status")["blocked"]) == (1, before, None)
    assert project.run("customers")["status"] == "succeeded"


def test_repeating_the_command_stops_short_of_locking_the_user(project, stack, sim):
    results = [store(project, sim.credentials("tba") | {"token_secret": str(n)}) for n in range(6)]
    assert (sim.traffic.refused_logins, "five in a row" in results[-1].stderr) == (3, True)
    stack.advance(timedelta(minutes=30))
    assert store(project, sim.credentials("oauth2")).exit_code == 0


def test_the_same_credentials_end_a_pause_once_netsuite_takes_them(project, stack, sim):
    sim.faults.refuse_logins = True
    project.fail("customers")
    sim.faults.refuse_logins = False
    stack.advance(timedelta(minutes=1))
    assert store(project, sim.credentials("tba")).exit_code == 0
    assert project.run("customers")["status"] == "succeeded"


def test_a_login_that_cannot_be_tried_is_stored_only_on_demand(project, stack, sim):
    stack.secret = before = json.dumps(sim.credentials("oauth2"))
    given = sim.credentials("tba")
    sim.faults.intercept = lambda call: Outcome.RESET
    result = store(project, given)
    assert (result.exit_code, "--no-verify" in result.stderr, stack.secret) == (1, True, before)
    assert (store(project, given, "--no-verify").exit_code, json.loads(stack.secret)) == (0, given)
    assert len(sim.traffic.requests) == 1


def test_the_try_waits_for_a_slot_and_a_killed_command_does_not_keep_one(project, stack, sim, monkeypatch):
    monkeypatch.setattr(SystemClock, "sleep", lambda _, seconds: stack.advance(timedelta(minutes=2)))
    with open_stack(load_config(project.config_file, None), "") as deployment:
        assert Slot(deployment.runtime, "customers", "killed").take_spare(2) == 2
    result = store(project, sim.credentials("oauth2"))
    assert (result.exit_code, "no slot" in result.stderr, sim.traffic.requests) == (1, True, [])
    stack.advance(timedelta(hours=1))
    assert store(project, sim.credentials("oauth2")).exit_code == 0


def test_a_renewal_takes_the_client_id_and_the_tokens_from_the_stored_login(project, stack, sim):
    oauth, tokens = sim.credentials("oauth2"), sim.credentials("tba")
    stack.secret = json.dumps(oauth | tokens | {"certificate_id": "old"})
    begun = project.cli("credentials", "--renew")
    [file] = project.folder.glob("credentials.*.json")
    made = json.loads(file.read_text())
    assert (f"--file {file}" in begun.stdout, file.stat().st_mode & 0o077) == (True, 0)
    assert (project.cli("credentials", "--renew").exit_code, json.loads(file.read_text())) == (2, made)
    assert "--certificate-id" in project.cli("credentials", "--file", str(file)).stderr

    # The simulator knows one key only.
    file.write_text(json.dumps(made | {"private_key": oauth["private_key"]}))
    assert project.cli("credentials", "--file", str(file), "--certificate-id", oauth["certificate_id"]).exit_code == 0
    assert json.loads(stack.secret) == made | oauth | tokens | {"private_key": oauth["private_key"].strip()}


def test_a_first_login_has_no_client_id_to_take_over(project, new_stack, sim):
    result = store(project, sim.credentials("oauth2") | {"client_id": ""})
    assert (result.exit_code, "no value for client_id" in result.stderr) == (2, True)
