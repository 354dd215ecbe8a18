"""The package as a user gets it: built, installed in a new environment, and run outside the checkout."""

import json
import shutil
import sys

import pytest
from uv import find_uv_bin

from tests.deploy.commands import CHECKOUT, QUIET_CDK, output_of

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


def test_an_installed_package_runs_the_demo_and_synthesizes(source, tmp_path):
    url = wheel(source)
    project = tmp_path / "my project"
    project.mkdir()
    programs = project / ".venv/bin"
    output_of(find_uv_bin(), "venv", f"--python={sys.executable}", ".venv", cwd=project)

    def install(name):
        pinned = (f"--constraints={PINS}", f"--build-constraints={PINS}")
        output_of(find_uv_bin(), "pip", "install", "--python=.venv", *pinned, f"{name} @ {url}", cwd=project)

    install("nsexport")
    assert not list(project.glob(".venv/lib/*/site-packages/aws_cdk"))
    assert "The files hold all 19,999 customers" in output_of(programs / "nsexport", "demo", cwd=project)

    install("nsexport[cdk]")
    shutil.rmtree(source)
    shutil.copy(CHECKOUT / "nsexport.toml", project)
    output_of(programs / "python", "-m", "nsexport_cdk", cwd=project, env=QUIET_CDK | {"CDK_OUTDIR": "cdk.out"})

    resources = json.loads((project / "cdk.out/nsexport.template.json").read_text())["Resources"].values()
    functions = [resource["Properties"] for resource in resources if resource["Type"] == "AWS::Lambda::Function"]
    [archive] = {function["Code"]["S3Key"] for function in functions}
    bundle = project / "cdk.out" / f"asset.{archive.removesuffix('.zip')}"
    assert (bundle / "user-files/nsexport.toml").read_bytes() == (project / "nsexport.toml").read_bytes()
    assert list(bundle.glob("pydantic_core/*.cpython-313-aarch64-linux-gnu.so"))
    for function in functions:
        assert (bundle / f"{function['Handler'].removesuffix('.handler').replace('.', '/')}.py").is_file()
