"""The user's code and libraries in a bundle. An empty package stands for nsexport, and `six` for its pins."""

import os
import sys
from zipfile import ZipFile

import pytest

from nsexport.config import load_config
from nsexport.model.errors import NsexportError
from nsexport_cdk.bundle_contents import BundleContents
from nsexport_cdk.user_files import user_files
from tests.deploy.commands import THIS_PYTHON, output_of
from tests.deploy.deployment import ARCHITECTURE
from tests.deploy.loader_project import REQUIREMENTS
from tests.deploy.test_bundle import pins
from tests.infra.templates import config_file, write_files

pytestmark = pytest.mark.xdist_group("bundle")


@pytest.fixture
def contents(tmp_path):
    six = pins(BundleContents.requirements)["six"]
    write_files(tmp_path, {"pins.txt": six, "nsexport/__init__.py": "", "project/loaders/rates.py": "import helper"})
    path = config_file(tmp_path / "project", '[exports.rates]\nloader = "loaders/rates.py:load"')

    def contents(files):
        write_files(path.parent, files)
        user = user_files(load_config(path, None))
        return BundleContents(path, THIS_PYTHON, ARCHITECTURE, tmp_path / "nsexport", tmp_path / "pins.txt", user)

    return contents


def wheel(folder, files, *, needs=(), tag="py3-none-any"):
    """Gives its line for a requirements file of the project."""
    metadata = "Metadata-Version: 2.1\nName: mine\nVersion: 1\n" + "".join(f"Requires-Dist: {one}\n" for one in needs)
    about = {"METADATA": metadata, "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n", "RECORD": ""}
    with ZipFile(folder / f"project/mine-1-{tag}.whl", "w") as archive:
        for name, text in (files | {f"mine-1.dist-info/{name}": text for name, text in about.items()}).items():
            archive.writestr(name, text)
    return f"./mine-1-{tag}.whl"


def test_both_requirements_files_are_installed_and_no_file_of_the_user_shadows_a_library(contents, tmp_path):
    mine = wheel(tmp_path, {"mine/__init__.py": "", "mine/template.py": "print 'old'"}, needs=["six", "constructs"])
    files = {
        "requirements.txt": f"nsexport[cdk]\n{mine}",
        "loaders/requirements.txt": "\ufeff" + REQUIREMENTS.replace("\n", "\r\n"),
        "loaders/draft.py": "def (",
        "helper.py": "import six",
        "six.py": "raise SystemExit(1)",
    }
    contents(files).write(bundle := tmp_path / "out")
    script = "import sys; sys.path += ['.', 'user-files']; import helper, mine, roman, six; six.PY3"
    output_of(sys.executable, "-I", "-S", "-B", "-c", script, cwd=bundle)
    assert not (bundle / "constructs").exists()
    assert all(list(bundle.rglob(f"{name}.*.pyc")) for name in ("rates", "helper"))
    assert list(bundle.glob("mine/__pycache__/__init__.*.pyc"))


@pytest.mark.parametrize("name", ["loaders/rates.py", "loaders/rates.csv", "helper.py", "requirements.txt"])
def test_the_hash_follows_what_is_bundled_and_nothing_else(contents, name):
    before = contents({name: "a"}).fingerprint()
    assert contents({"credentials.json": "{}", "loaders/.env": ""}).fingerprint() == before
    assert contents({name: "b"}).fingerprint() != before


def test_the_hash_follows_the_content_of_a_local_wheel(contents, tmp_path):
    hashes = {contents({"requirements.txt": wheel(tmp_path, {"mine.py": text})}).fingerprint() for text in "ab"}
    assert len(hashes) == 2


@pytest.mark.parametrize(
    ("built", "message"),
    [
        ({"files": {}, "needs": ["six<1.16"]}, r"requirements.txt could not be installed.*six<1.16"),
        ({"files": {}, "tag": "py3-none-win_amd64"}, r"needs a wheel for Python.*mine"),
        ({"files": {"six.py": ""}}, "would replace six.py"),
        ({"files": {"six/__init__.py": ""}}, "would replace six"),
        ({"files": {"nsexport/extra.py": ""}}, "would replace nsexport"),
    ],
)
def test_a_library_that_does_not_fit_is_refused(contents, tmp_path, built, message):
    with pytest.raises(NsexportError, match=f"(?s){message}"):
        contents({"requirements.txt": wheel(tmp_path, **built)}).write(tmp_path / "out")


def test_the_users_hashes_are_checked(contents, tmp_path):
    with pytest.raises(NsexportError, match=r"(?i)hash mismatch"):
        contents({"requirements.txt": f"roman==5.2 --hash=sha256:{'0' * 64}"}).write(tmp_path / "out")


def test_a_module_that_lambda_cannot_compile_is_named_where_the_user_keeps_it(contents, tmp_path):
    with pytest.raises(NsexportError, match=r"(?s)Your code does not compile.*project/helper.py"):
        contents({"helper.py": "return"}).write(tmp_path / "out")


def test_a_bundle_too_large_for_lambda_is_refused_with_its_largest_part(contents, tmp_path):
    large = contents({"loaders/history.csv": ""})
    os.truncate(tmp_path / "project/loaders/history.csv", 250 * 2**20)
    with pytest.raises(NsexportError, match=r"holds 251 MB, and Lambda takes 250 MB.*loaders \(250 MB\)"):
        large.write(tmp_path / "out")
    (tmp_path / "out/user-files/loaders/history.csv").unlink()
