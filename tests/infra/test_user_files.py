"""Which of the user's files the bundle takes, and what synth refuses."""

import pytest

from nsexport.config import load_config
from nsexport.model.errors import UsageError
from nsexport_cdk import NsExportStack
from nsexport_cdk.user_files import user_files
from tests.infra.templates import LISTENER, config_file, new_app, write_files

pytestmark = pytest.mark.xdist_group("infra")

LOAD = "def load(ctx): ...\n"


def bundled(folder, tables, files):
    write_files(folder, {"credentials.json": "{}", "app.py": "", **files})
    user = user_files(load_config(config_file(folder, tables), None))
    return {file.relative_to(folder).as_posix() for file in user.modules | user.neighbours}


def loader(path):
    return f'[exports.rates]\nloader = "{path}:load"\n'


def test_each_named_function_brings_its_file_and_the_root_stays_out(tmp_path):
    tables = loader("a.py") + f'partitioner = "b.py:f"\ntransform = "c.py:f"\n{LISTENER}transform = "d.py:f"'
    files = dict.fromkeys(["a.py", "b.py", "c.py", "d.py"], "")
    assert bundled(tmp_path, tables, files) == set(files)


def test_a_subfolder_comes_with_its_data_and_without_what_tools_leave_there(tmp_path):
    wanted = {"loaders/rates.py": LOAD, "loaders/data/rates.csv": "", "loaders/draft.py": "def ("}
    litter = [".env", ".git/config", "__pycache__/a.pyc", "env/pyvenv.cfg", "env/a.py", "node_modules/a", "cdk.out/a"]
    files = wanted | {f"loaders/{name}": "" for name in litter}
    assert bundled(tmp_path, loader("loaders/rates.py"), files) == set(wanted)


def test_imports_are_followed_to_the_end_wherever_they_stand(tmp_path):
    wanted = {
        "loaders/rates.py": "\ufeffimport beside, requests\r\ndef load(ctx):\r\n    from ..up import name\r\n",
        "loaders/beside.py": "import shared.money",
        "up.py": "from plain import tool",
        "shared/__init__.py": "from . import money",
        "shared/money.py": "import last, shared",
        "shared/currencies.csv": "",
        "plain/tool.py": "",
        "last.py": "",
    }
    assert bundled(tmp_path, loader("loaders/rates.py"), wanted | {"other/unused.py": ""}) == set(wanted)


def test_a_folder_is_not_taken_for_sharing_its_name_with_an_import(tmp_path):
    files = {"rates.py": "import secrets, keyring", "secrets/__init__.py": "", "keyring/key.pem": ""}
    assert bundled(tmp_path, loader("rates.py"), files) == {"rates.py"}


def test_a_link_back_to_the_root_does_not_bring_the_credentials(tmp_path):
    (tmp_path / "loaders").mkdir()
    (tmp_path / "loaders/project").symlink_to(tmp_path)
    (tmp_path / "loaders/again").symlink_to(tmp_path / "loaders")
    assert bundled(tmp_path, loader("loaders/rates.py"), {"loaders/rates.py": LOAD}) == {"loaders/rates.py"}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("missing.py:load", "missing.py"),
        ("Rates.py:load", "Rates.py"),
        ("rates.py:lode", "lode"),
        ("../outside.py:load", "Put the file there"),
        ("{outer}/outside.py:load", "Put the file there"),
        ("imports_draft.py:load", r"draft.py does not compile.*line 2"),
    ],
)
def test_synth_refuses_a_function_that_lambda_could_not_load(tmp_path, function, message):
    write_files(tmp_path, {"outside.py": LOAD})
    project = tmp_path / "project"
    write_files(project, {"rates.py": LOAD, "imports_draft.py": f"import draft\n{LOAD}", "draft.py": "\ndef ("})
    path = config_file(project, f"[exports.rates]\nloader = '{function.format(outer=tmp_path)}'")
    with pytest.raises(UsageError, match=message):
        NsExportStack(new_app(tmp_path), config_file=path)


def requirements(folder, text, tables=None):
    write_files(folder, {"rates.py": LOAD, "base.txt": "roman==5.2\n-r requirements.txt", "requirements.txt": text})
    return user_files(load_config(config_file(folder, loader("rates.py") if tables is None else tables), None))


@pytest.mark.parametrize(
    "line",
    [
        "nsexport[cdk] @ git+file:///path/to/nsexport",
        "git+file:///path/to/nsexport.git@v1",
        "-e ../nsexport[cdk]",
        "-e git+file:///path/to/fork#egg=nsexport",
        "./nsexport-0.1.0-py3-none-any.whl",
        "AWS_CDK_Lib>=2",
        "constructs==10.8.1 \\\r\n    --hash=sha256:00\r\n    # via aws-cdk-lib",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_what_only_deploys_is_left_out_of_the_requirements(tmp_path, line, encoding):
    text = f"{line}\r\nnsexport-extras==1  # kept\r\n-r base.txt\r\n".encode(encoding)
    assert requirements(tmp_path, text).requirements.lines == ("nsexport-extras==1", "roman==5.2")


@pytest.mark.parametrize("line", ["-e .", ".", "mine @ file:///no/such/folder"])
def test_a_folder_as_a_requirement_is_refused_but_only_if_there_is_user_code(tmp_path, line):
    assert requirements(tmp_path, line, tables="").requirements.files == ()
    with pytest.raises(UsageError, match="is not a wheel"):
        requirements(tmp_path, line)
