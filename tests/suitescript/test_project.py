"""NetSuite validates an SDF project only when signed in, so these check what is known to fail there."""

import re
from xml.etree.ElementTree import parse

import pytest
from typer.testing import CliRunner

from nsexport.cli.app import app

URL = "https://hooks.example.com"
LONG_TYPE = "customrecord_a_rather_long_name_of_a_type"
ORDERS = 'record = "salesorder"\ncontexts = "User Interface"\non = "create"'
SEARCH = '[exports.orders]\nsaved_search = "customsearch_orders"\n'
ONCE = '[exports.new]\nrecord = "vendor"\nmode = "once"\nexported_field = "custentity_sent"\n'
LISTENERS = {
    "orders": ORDERS,
    "shop": 'record = "salesorder"\ncontexts = "Web Store"\non = "edit"',
    "vendors": 'record = "vendor"\ncontexts = "User Interface"\non = "edit"\nskip_field = "custentity_skip"',
    "custom": f'record = ["{LONG_TYPE}_1", "{LONG_TYPE}_2"]\ncontexts = "REST"\non = "edit"',
}


class Sdf:
    def __init__(self, home):
        self.config, self.folder = home / "nsexport.toml", home / "netsuite"

    def write(self, listeners, url=URL, account="1234567", exports=""):
        tables = "".join(f"[listeners.{name}]\n{table}\n" for name, table in listeners.items())
        self.config.write_text(f'[netsuite]\naccount = "{account}"\n{tables}{exports}')
        arguments = ["suitescript", str(self.folder), *(["--url", url] if url else []), "--config", str(self.config)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def xml(self, name):
        return parse(self.folder / "src" / f"{name}.xml").getroot()

    def deployments(self, script="listener"):
        found = self.xml(f"Objects/customscript_nsexport_{script}").iter("scriptdeployment")
        return [{child.tag: child.text for child in deployment} for deployment in found]

    def deployed_to(self):
        return {deployment["recordtype"]: deployment for deployment in self.deployments()}


@pytest.fixture
def sdf(tmp_path):
    sdf = Sdf(tmp_path)
    assert sdf.write(LISTENERS).exit_code == 0
    return sdf


def test_every_id_is_valid_and_every_reference_leads_somewhere(sdf):
    paths = list((sdf.folder / "src/Objects").iterdir())
    ids = [each.get("scriptid") for path in paths for each in parse(path).iterfind(".//*[@scriptid]")]
    ids += [path.stem for path in paths]
    assert [parse(path).getroot().get("scriptid") for path in paths] == [path.stem for path in paths]
    assert (len(set(ids)), [id for id in ids if not re.fullmatch(r"cust\w{1,36}", id)]) == (len(ids), [])

    text = "".join(path.read_text() for path in paths)
    in_account = {each.text for each in sdf.xml("manifest").iter("object")}
    assert set(re.findall(r"\[scriptid=(\w+)]", text)) - set(ids) == in_account == {f"{LONG_TYPE}_{n}" for n in (1, 2)}
    cabinet = sdf.folder / "src/FileCabinet"
    assert [(cabinet / path).is_file() for path in re.findall(r"\[/(.+?)]", text)] == [True, True]
    required = {each.text for each in sdf.xml("manifest").iterfind(".//feature[@required='true']")}
    assert required == {"CUSTOMRECORDS", "SERVERSIDESCRIPTING"}


def test_a_record_type_has_one_deployment_that_fires_for_everyone(sdf):
    assert len(sdf.deployments()) == len(sdf.deployed_to()) == 4
    for deployment in sdf.deployments():
        assert (deployment["status"], deployment["isdeployed"], deployment["allroles"]) == ("RELEASED", "T", "T")
        assert deployment.keys().isdisjoint({"eventtype", "title"})
    orders, vendors = sdf.deployed_to()["SALESORDER"], sdf.deployed_to()["VENDOR"]
    assert (orders["executioncontext"], "SHOPPER" in orders["audslctrole"]) == ("USERINTERFACE|WEBSTORE", True)
    assert "audslctrole" not in vendors


def test_a_skip_field_is_made_and_its_deployment_hears_every_context(sdf):
    assert "defines custentity_skip, and replaces" in sdf.write(LISTENERS).stderr
    field = sdf.xml("Objects/custentity_skip")
    values = [field.findtext(name) for name in ("fieldtype", "storevalue", "defaultchecked", "appliestovendor")]
    assert (field.tag, values) == ("entitycustomfield", ["CHECKBOX", "T", "F", "T"])
    contexts = set(sdf.deployed_to()["VENDOR"]["executioncontext"].split("|"))
    assert ({"CSVIMPORT", "WEBSERVICES", "WEBSTORE", "OTHER"} <= contexts, "NONE" in contexts) == (True, False)


def test_the_role_sees_every_subsidiary_and_edits_only_where_a_box_is_cleared(sdf):
    role = sdf.xml("Objects/customrole_nsexport_listener")
    assert role.findtext("subsidiaryoption") == "ALL"
    assert {each.findtext("permkey"): each.findtext("permlevel") for each in role.iter("permission")} == {
        "LIST_VENDOR": "EDIT",
        "TRAN_SALESORD": "VIEW",
        f"[scriptid={LONG_TYPE}_1]": "VIEW",
        f"[scriptid={LONG_TYPE}_2]": "VIEW",
    }


def test_any_role_can_write_the_outbox_and_none_can_browse_its_records(sdf):
    outbox = sdf.xml("Objects/customrecord_nsexport_outbox")
    assert (outbox.findtext("accesstype"), outbox.findtext("allowuiaccess")) == ("NONENEEDED", "F")
    body = outbox.find(".//*[@scriptid='custrecord_nsexport_body']")
    assert [body.findtext(name) for name in ("fieldtype", "searchlevel", "displaytype")] == ["CLOBTEXT", "0", "HIDDEN"]


def test_the_sender_repeats_all_day_and_can_also_be_started_on_demand(sdf):
    assert [deployment["status"] for deployment in sdf.deployments("sender")] == ["SCHEDULED", "NOTSCHEDULED"]
    daily = sdf.xml("Objects/customscript_nsexport_sender").find(".//daily")
    assert (daily.findtext("starttime"), daily.findtext("repeat")) == ("00:00:00Z", "PT15M")


def test_writing_again_gives_the_same_files_and_keeps_the_users_own(sdf):
    (sdf.folder / "src/Objects/custbody_mine.xml").write_text("<transactionbodycustomfield/>")
    before = sdf.files()
    assert sdf.write(dict(reversed(LISTENERS.items())), f" {URL}/").exit_code == 0
    assert sdf.files() == before


def test_a_removed_listeners_deployment_stays_switched_off_until_it_returns(sdf):
    def switched_on():
        return [name for name, deployment in sdf.deployed_to().items() if deployment["isdeployed"] == "T"]

    everywhere = switched_on()
    for _ in range(2):
        assert "vendor any more" in sdf.write({"orders": ORDERS}).stderr
        assert (switched_on(), len(sdf.deployments())) == (["SALESORDER"], 4)
    assert (sdf.write({}).exit_code, switched_on()) == (0, [])
    assert [deployment["isdeployed"] for deployment in sdf.deployments("sender")] == ["F", "F"]
    sdf.write(LISTENERS)
    assert switched_on() == everywhere


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"url": "http://hooks.example.com"}, "Use https"),
        ({"url": "https://user:hush@hooks.example.com"}, "not a plain URL"),
        ({"url": f"{URL}/listeners/orders"}, "Leave out /listeners"),
        ({"account": "1234567_SB1"}, "a folder of its own"),
        ({"listeners": {"orders": f'{ORDERS}\nskip_field = "custentity_skip"'}}, "starts with custbody"),
        ({"exports": ONCE.replace("_sent", "_skip")}, "Use two checkboxes"),
    ],
)
def test_a_wrong_call_names_its_remedy_and_changes_nothing(sdf, change, cause):
    before = sdf.files()
    result = sdf.write(**{"listeners": LISTENERS} | change)
    assert (result.exit_code, cause in result.stderr, "hush" in result.output) == (2, True, False), result.stderr
    assert sdf.files() == before


def test_a_project_of_the_users_own_is_not_overwritten(tmp_path):
    sdf = Sdf(tmp_path)
    assert "Add a [listeners.NAME]" in sdf.write({}).stderr
    sdf.folder.mkdir()
    (sdf.folder / "suitecloud.config.js").write_text("mine")
    assert ("did not write" in sdf.write(LISTENERS).stderr, list(sdf.files().values())) == (True, [b"mine"])


def test_a_saved_search_alone_needs_no_url_and_writes_only_the_restlet(tmp_path):
    sdf = Sdf(tmp_path)
    assert sdf.write({}, None, exports=f'{SEARCH}api = "soap"').exit_code == 2
    result = sdf.write({}, None, exports=SEARCH)
    assert (result.exit_code, "secret" in result.output) == (0, False)
    assert [path.stem for path in (sdf.folder / "src/Objects").iterdir()] == ["customscript_nsexport_search"]
    assert b"custsecret" not in b"".join(sdf.files().values())
    assert [each.text for each in sdf.xml("manifest").iter("feature")] == ["SERVERSIDESCRIPTING"]
    [deployment] = sdf.deployments("search")
    assert (deployment["isdeployed"], deployment["status"], "runasrole" in deployment) == ("T", "RELEASED", False)

    assert "switched off" in sdf.write({}, None).stderr
    assert sdf.deployments("search")[0]["isdeployed"] == "F"


def test_an_exported_field_is_asked_for_and_never_defined(sdf):
    before = sdf.files()
    assert "custentity_sent must exist" in sdf.write(LISTENERS, exports=ONCE).stderr
    assert [path.name for path, content in sdf.files().items() if before.get(path) != content] == ["settings.js"]
