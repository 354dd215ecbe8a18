import json
import os
import re
import shutil
import stat
import sys
from dataclasses import replace
from unittest.mock import patch

import grimp
import pytest

from nsexport.model.errors import NsexportError
from nsexport_cdk.bundle_contents import CONSOLE_REQUIREMENTS, BundleContents
from tests.deploy.commands import CHECKOUT, THIS_PYTHON, output_of
from tests.deploy.deployment import ARCHITECTURE

pytestmark = pytest.mark.xdist_group("bundle")

LAMBDA_LIMIT_BYTES = 250 * 2**20
HASH_BASED_AND_UNCHECKED = 0b01
OWNER_ONLY = 0o077


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    umask = os.umask(OWNER_ONLY)
    try:
        BundleContents(CHECKOUT / "nsexport.toml", THIS_PYTHON, ARCHITECTURE).write(folder)
    finally:
        os.umask(umask)
    return folder


@pytest.fixture(scope="module")
def imported():
    """Every module and library that a handler can reach, by imports inside functions too."""
    graph = grimp.build_graph(
        "nsexport", include_external_packages=True, exclude_type_checking_imports=True, cache_dir=None
    )
    # Only the merge function's bundle has the libraries of this module. tests/deploy/test_deploy.py runs that bundle.
    graph.remove_module("nsexport.destinations.table.delivery")
    graph.remove_module("nsexport.handlers.console")
    return graph.find_upstream_modules("nsexport.handlers", as_package=True) | graph.find_children("nsexport.handlers")


@pytest.fixture
def copied(tmp_path):
    """Contents whose sources a test may edit."""
    original = BundleContents(CHECKOUT / "nsexport.toml", THIS_PYTHON, "arm64")
    for file in (original.config_file, original.requirements):
        shutil.copy(file, tmp_path)
    shutil.copytree(original.package, tmp_path / "nsexport", ignore=shutil.ignore_patterns("__pycache__"))
    copy = replace(
        original,
        config_file=tmp_path / "nsexport.toml",
        package=tmp_path / "nsexport",
        requirements=tmp_path / original.requirements.name,
    )
    assert copy.fingerprint() == original.fingerprint()
    return copy


def test_all_that_handlers_import_loads_from_the_bundle_alone(bundle, imported):
    assert {"sqlglot", "aws_croniter", "jwt", "nsexport.handlers.load"} <= imported
    script = "import json, sys; sys.path.insert(0, '.'); [__import__(name) for name in json.load(sys.stdin)]"
    output_of(sys.executable, "-I", "-S", "-c", script, cwd=bundle, stdin=json.dumps(sorted(imported)))


def test_the_consoles_bundle_alone_serves_a_page(tmp_path):
    contents = BundleContents(CHECKOUT / "nsexport.toml", THIS_PYTHON, ARCHITECTURE, requirements=CONSOLE_REQUIREMENTS)
    with patch.object(BundleContents, "_compile", return_value=None):
        contents.write(tmp_path)
    script = (
        "import sys; sys.path.insert(0, '.'); from nsexport.handlers.console import Site, create_app\n"
        "from nsexport.console.token_door import TokenDoor\n"
        "door = TokenDoor(''); door.host = 'localhost'\n"
        "browser = create_app(Site(None, '', None), door).test_client()\n"
        "print(browser.get('/').status_code, browser.get('/static/console.css').status_code)"
    )
    assert output_of(sys.executable, "-I", "-S", "-B", "-c", script, cwd=tmp_path).split() == ["403", "200"]


def test_the_bundle_leaves_out_what_handlers_do_not_import(bundle):
    unwanted = [
        "nsexport/cli",
        "nsexport/simulator",
        "nsexport/suitescript",
        "nsexport/backends/local",
        "nsexport_cdk",
        "bin",
    ]
    unwanted += ["typer", "rich", "werkzeug", "flask", "filelock", "aws_cdk", "duckdb", "pyiceberg"]
    assert [name for name in unwanted if (bundle / name).exists()] == []
    assert sum(file.stat().st_size for file in bundle.rglob("*")) < LAMBDA_LIMIT_BYTES / 2


def test_lambdas_user_can_read_a_bundle_built_under_a_strict_umask(bundle):
    assert [path for path in bundle.rglob("*") if not path.stat().st_mode & stat.S_IROTH] == []


def test_bytecode_stays_valid_when_the_zip_resets_timestamps(bundle):
    compiled = list(bundle.rglob("*.pyc"))
    assert len(compiled) == len(list(bundle.rglob("*.py")))
    assert {file.read_bytes()[4] for file in compiled} == {HASH_BASED_AND_UNCHECKED}


@pytest.mark.parametrize("source", ["nsexport.toml", "lambda-requirements.txt", "nsexport/jobs/runs.py"])
def test_the_hash_follows_configuration_requirements_and_code(copied, tmp_path, source):
    before = copied.fingerprint()
    with (tmp_path / source).open("a") as file:
        file.write("# edited\n")
    assert copied.fingerprint() != before


def test_the_hash_follows_the_platform_and_ignores_what_is_left_out(copied):
    before = copied.fingerprint()
    (copied.package / "cli/app.py").write_text("")
    assert copied.fingerprint() == before
    assert replace(copied, architecture="x86_64").fingerprint() != before
    assert replace(copied, python="3.98").fingerprint() != replace(copied, python="3.99").fingerprint()


def test_without_the_lambdas_python_the_bundle_is_source_only_and_says_so(copied, tmp_path, capsys):
    copied.requirements.write_text(pins(copied.requirements)["six"])
    replace(copied, python="3.99").write(tmp_path / "out")
    assert (tmp_path / "out/six.py").exists()
    assert not list((tmp_path / "out").rglob("*.pyc"))
    assert "no bytecode" in capsys.readouterr().err


def test_a_library_that_does_not_match_its_hash_is_refused(copied, tmp_path):
    copied.requirements.write_text(re.sub(r"sha256:\w+", "sha256:" + "0" * 64, pins(copied.requirements)["six"]))
    with pytest.raises(NsexportError, match=r"(?si)could not be installed.*hash mismatch"):
        copied.write(tmp_path / "out")


@pytest.mark.parametrize(
    "file",
    [
        "infra/nsexport_cdk/lambda-requirements.txt",
        "infra/nsexport_cdk/merge-requirements.txt",
        "requirements/demo.txt",
        "requirements/uv.txt",
    ],
)
def test_pins_are_those_that_the_tests_run_on(file):
    def versions(path):
        return {pin.split()[0] for pin in pins(path).values()}

    pinned = versions(CHECKOUT / file)
    assert pinned
    assert pinned <= versions(CHECKOUT / "requirements/dev.txt"), "Run scripts/lock."


def pins(file):
    return {pin[1]: pin[0] for pin in re.finditer(r"^([\w.-]+)==.*\n(?: +--hash.*\n)+", file.read_text(), re.MULTILINE)}
