"""The package as a user gets it: built, installed in a new environment, and run outside the checkout."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import contextmanager

import pytest
from uv import find_uv_bin

from tests.deploy.commands import CHECKOUT, QUIET_CDK, output_of
from tests.support.schema import schema_faults

pytestmark = pytest.mark.xdist_group("install")

PINS = CHECKOUT / "requirements/dev.txt"


def wheel(source):
    output_of(
        find_uv_bin(), "build", "--wheel", f"--python={sys.executable}", f"--build-constraints={PINS}", cwd=source
    )
    [built] = (source / "dist").glob("*.whl")
    return built.as_uri()


def git_url(source):
    settings = {"GIT_CONFIG_GLOBAL": str(source / "none"), "GIT_CONFIG_NOSYSTEM": "1"}
    author = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for arguments in (["init"], ["add", "."], [*author, "commit", "--message=Copy"]):
        output_of("git", *arguments, cwd=source, env=settings)
    return f"git+{source.as_uri()}"


def first_sync_commands():
    section = (CHECKOUT / "README.md").read_text(encoding="utf-8").split("## A first sync\n")[1].split("\n## ")[0]
    [commands] = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)
    [theirs] = re.findall(r"`(\S+ simulate --trial-balance)`", section)
    return commands.splitlines(), theirs


@contextmanager
def simulating(command, project):
    """On a free port, since the default one may be taken."""
    words = [*shlex.split(command, comments=True), "--port", "0"]
    with subprocess.Popen(words, cwd=project, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr if line.startswith("base_url")).split('"')[1]
            config = project / "nsexport.toml"
            config.write_text(config.read_text().replace("http://127.0.0.1:8400", url))
            yield
        finally:
            server.kill()


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    for name in ("functions", "infra"):
        shutil.copytree(CHECKOUT / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    return folder


def test_a_git_url_installs_the_same_files_as_the_wheel(source, tmp_path):
    def installed(publish):
        target = tmp_path / publish.__name__
        options = (f"--python={sys.executable}", f"--build-constraints={PINS}", "--no-deps", f"--target={target}")
        output_of(find_uv_bin(), "pip", "install", *options, f"nsexport @ {publish(source)}", cwd=tmp_path)
        patterns = ("nsexport/**/*", "nsexport_cdk/**/*", "bin/*", "*.dist-info/METADATA")
        files = [file for pattern in patterns for file in target.glob(pattern) if file.is_file()]
        return {file.relative_to(target): file.read_bytes() for file in files}

    assert installed(git_url) == installed(wheel) != {}


def test_an_installed_package_follows_the_readme_runs_the_demo_and_synthesizes(source, tmp_path):
    (make_venv, pip_install, init, simulate, run, ours), theirs = first_sync_commands()
    # uv stands in for these two, as it is faster and takes the pins.
    assert (make_venv, pip_install) == ("python3 -m venv .venv", ".venv/bin/pip install /path/to/nsexport")
    url = wheel(source)
    project = tmp_path / "my project"
    project.mkdir()
    programs = project / ".venv/bin"
    output_of(find_uv_bin(), "venv", f"--python={sys.executable}", ".venv", cwd=project)

    def install(*wanted):
        pinned = (f"--constraints={PINS}", f"--build-constraints={PINS}")
        output_of(find_uv_bin(), "pip", "install", "--python=.venv", *pinned, *wanted, cwd=project)

    install(f"nsexport @ {url}")
    assert not list(project.glob(".venv/lib/*/site-packages/aws_cdk"))
    assert "The files hold all 19,999 customers" in output_of(programs / "nsexport", "demo", cwd=project)

    output_of("bash", "-c", init, cwd=project)
    assert schema_faults(tomllib.loads((project / "nsexport.toml").read_text())) == []
    with simulating(simulate, project):
        output_of("bash", "-c", run, cwd=project)
    balances = output_of("bash", "-c", ours, cwd=project)
    assert (balances, len(balances.splitlines())) == (output_of("bash", "-c", theirs, cwd=project), 32)

    install("--requirements=requirements.txt")
    shutil.rmtree(source)
    python, *arguments = shlex.split(json.loads((project / "cdk.json").read_text())["app"])
    output_of(programs / python, *arguments, cwd=project, env=QUIET_CDK | {"CDK_OUTDIR": "cdk.out"})

    resources = json.loads((project / "cdk.out/nsexport-1234567.template.json").read_text())["Resources"].values()
    functions = [resource["Properties"] for resource in resources if resource["Type"] == "AWS::Lambda::Function"]
    for function in functions:
        check_bundle(project, function)


def check_bundle(project, function):
    bundle = project / "cdk.out" / f"asset.{function['Code']['S3Key'].removesuffix('.zip')}"
    assert (bundle / "user-files/nsexport.toml").read_bytes() == (project / "nsexport.toml").read_bytes()
    assert [file.name for file in (bundle / "user-files").iterdir()] == ["nsexport.toml"]
    assert not (bundle / "nsexport/starter").exists()
    assert list(bundle.glob("pydantic_core/*.cpython-313-aarch64-linux-gnu.so"))
    assert (bundle / f"{function['Handler'].removesuffix('.handler').replace('.', '/')}.py").is_file()
    assert (bundle / "duckdb").exists() == (function["Handler"] == "nsexport.handlers.merge.handler")
