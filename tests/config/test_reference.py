import re
import tomllib
from pathlib import Path
from textwrap import dedent

import pytest

from nsexport.config import Aws, Export, Jobs, Listener, NetSuite, Sync, load_config, parse_config
from nsexport.model.errors import UsageError
from tests.support.schema import schema_faults

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs/reference/configuration.md").read_text(encoding="utf-8")
SECTIONS = [
    ("netsuite", NetSuite, {"account": 1}),
    ("aws", Aws, {}),
    ("jobs", Jobs, {}),
    ("syncs.NAME", Sync, {"name": "a", "tables": "crm"}),
    ("exports.NAME", Export, {"name": "a"}),
    ("listeners.NAME", Listener, {"name": "a", "record": "a", "contexts": "ui", "on": "edit"}),
]


def documented_defaults(heading):
    section = REFERENCE.split(f"## `[{heading}]`\n")[1].split("\n##")[0]
    return dict(re.findall(r"^\| `(\w+)` \| (.*?) \|", section, re.MULTILINE))


@pytest.mark.parametrize(("heading", "model", "required"), SECTIONS)
def test_reference_gives_every_key_with_its_default(heading, model, required):
    defaults = documented_defaults(heading)
    assert defaults.keys() == model.model_fields.keys() - {"name", "jobs", "sync", "is_optional"}
    written = tomllib.loads("\n".join(f"{key} = {text.strip('`')}" for key, text in defaults.items() if "`" in text))
    assert model(**required, **written) == model(**required)
    assert all(model.model_fields[key].default is None for key in defaults.keys() - written.keys() - required.keys())


def samples():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("examples/*/*.md"))]:
        blocks = re.findall(r"```toml\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
        for number, block in enumerate(blocks, 1):
            yield pytest.param(dedent(block), id=f"{page.relative_to(ROOT)}-{number}")
    for file in [ROOT / "nsexport.toml", *sorted(ROOT.glob("examples/*/*.toml"))]:
        yield pytest.param(file.read_text(encoding="utf-8"), id=str(file.relative_to(ROOT)))


@pytest.mark.parametrize("sample", list(samples()))
def test_every_sample_is_valid_by_the_models_and_by_the_schema(sample):
    document = tomllib.loads(sample)
    if not re.search(r"^\[", sample, re.MULTILINE):
        # Keys under no heading are an export's.
        source = {} if document.keys() & {"query", "saved_search", "loader"} else {"record": "customer"}
        document = {"exports": {"sample": source | document}}
    document.setdefault("netsuite", {"account": 1})
    parse_config(document)
    assert schema_faults(document) == []


def test_messages_in_the_reference_are_real():
    exports = {"customers": {"record": "a", "shedule": ""}, "orders": {"record": "a", "mode": "limit", "limit": 101}}
    with pytest.raises(UsageError) as refusal:
        parse_config({"netsuite": {"account": 1}, "exports": exports})
    assert str(refusal.value) in REFERENCE


def test_sample_file_is_valid():
    assert load_config(ROOT / "nsexport.toml", "sandbox").export("customers").mode == "delta"
