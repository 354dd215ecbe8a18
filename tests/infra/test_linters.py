import json
import re
import tomllib

import pytest

from tests.infra.templates import LISTENER, SAMPLE, config_file, synthesize

pytestmark = pytest.mark.xdist_group("infra")


def findings(folder):
    report = json.loads((folder / "validation-report.json").read_text())
    return {violation["ruleName"] for plugin in report["pluginReports"] for violation in plugin["violations"]}


@pytest.mark.parametrize("name", ["sample", "existing", "listening", "loading", "merging", "large"])
def test_cdk_nag_and_cfn_lint_find_nothing(name, request):
    template = request.getfixturevalue(name)
    assert findings(template.path.parent) == set()
    assert template.lint() == []


def test_cdk_nag_runs_and_only_these_rules_are_acknowledged(tmp_path, monkeypatch):
    monkeypatch.setattr("aws_cdk.Validations.acknowledge", lambda *_: None)
    with pytest.raises(RuntimeError):
        synthesize(tmp_path, config_file(tmp_path, LISTENER))
    rules = {rule.partition("[")[0].rpartition("-")[2] for rule in findings(tmp_path / "cdk.out")}
    assert rules == {"APIG4", "IAM5", "L1", "S1", "SMG4"}


def test_mypy_reads_each_cdk_service_that_is_used():
    """It would take any other for untyped, and say nothing."""
    checkout = SAMPLE.parent
    mypy = tomllib.loads((checkout / "pyproject.toml").read_text())["tool"]["mypy"]
    [read] = [override["module"] for override in mypy["overrides"] if override.get("follow_imports") == "normal"]
    sources = "".join(file.read_text() for folder in mypy["files"] for file in (checkout / folder).rglob("*.py"))
    imports = "".join(re.findall(r"^from aws_cdk(?:[^(\n]*\([^)]*|.*)\n?", sources, re.MULTILINE))
    assert {f"aws_cdk.{name}" for name in re.findall(r"\baws_(?!cdk)\w+", imports)} <= set(read)
