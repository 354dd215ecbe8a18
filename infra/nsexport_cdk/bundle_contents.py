"""What a Lambda bundle holds: the handlers' code, their pinned libraries, and the user's configuration and code."""

import hashlib
import math
import shutil
import stat
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path

from uv import find_uv_bin

import nsexport
from nsexport.model.errors import NsexportError, UsageError
from nsexport_cdk.libraries import Libraries
from nsexport_cdk.user_files import UserFiles

_PACKAGE = Path(nsexport.__file__).parent
_REQUIREMENTS = Path(__file__).with_name("lambda-requirements.txt")
MERGE_REQUIREMENTS = Path(__file__).with_name("merge-requirements.txt")
CONSOLE_REQUIREMENTS = Path(__file__).with_name("console-requirements.txt")
# No import statement can spell this name, so nothing in it can shadow a library.
_USER_FOLDER = "user-files"
CONFIG_IN_BUNDLE = f"{_USER_FOLDER}/nsexport.toml"
_RECIPE = ("bundle_contents.py", "libraries.py")
_NOT_FOR_LAMBDA = ("__main__.py", "backends/local", "cli", "simulator", "starter", "suitescript", "wiring/local.py")
_OF_PAGES = ("console/static/*", "console/templates/*")
_TASK_ROOT = "/var/task"
_LAMBDA_MEGABYTES = 250
_MEGABYTE = 2**20


@dataclass(frozen=True)
class BundleContents:
    config_file: Path
    python: str
    architecture: str
    package: Path = _PACKAGE
    requirements: Path = _REQUIREMENTS
    user: UserFiles = field(default_factory=UserFiles)

    def fingerprint(self) -> str:
        """Changes with anything that `write` would write differently, and not with where its sources lie."""
        wanted = self.user.requirements
        sources = {**self._own_files(), **self._user_files(), "requirements": self.requirements}
        sources |= {f"recipe {name}": Path(__file__).with_name(name) for name in _RECIPE}
        sources |= {f"wheel {number}": wheel for number, wheel in enumerate(wanted.wheels)}
        digests = sorted((name, _digest(path)) for name, path in sources.items())
        platform = (self.python, self.architecture, self._compiler is not None)
        return hashlib.sha256(repr((platform, digests, wanted.lines, wanted.constraints)).encode()).hexdigest()

    def write(self, folder: Path) -> None:
        libraries = Libraries(self.python, self.architecture, self.requirements)
        libraries.install_pinned(folder)
        _copy(self._own_files(), folder)
        if failure := self._compile(folder, folder):
            raise NsexportError(
                f"The bundle does not compile on Python {self.python}. Check `python` under [aws].\n{failure}"
            )
        if self.user.modules:
            self._add_user_code(folder, libraries)
        if self._compiler is None:
            print(
                f"Python {self.python} was not found, so the bundle has no bytecode and the Lambdas start slower. "
                f"Put it on the PATH, or run `uv python install {self.python}`.",
                file=sys.stderr,
            )
        # The zip keeps each file's mode, whatever the umask made it, and Lambda reads the bundle as another user.
        for path in folder.rglob("*"):
            path.chmod(0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644)
        _check_size(folder)

    def _own_files(self) -> dict[str, Path]:
        paths: Iterable[Path] = (
            path for pattern in ("*.py", "*.json", "*.toml") for path in self.package.rglob(pattern)
        )
        left_out = [*_NOT_FOR_LAMBDA, "console", "handlers/console.py"]
        if self.requirements == CONSOLE_REQUIREMENTS:
            paths, left_out = chain(paths, *map(self.package.glob, _OF_PAGES)), [*_NOT_FOR_LAMBDA]
        modules = (path.relative_to(self.package) for path in paths)
        needed = (module for module in modules if not any(map(module.is_relative_to, left_out)))
        return {CONFIG_IN_BUNDLE: self.config_file} | {f"nsexport/{m.as_posix()}": self.package / m for m in needed}

    def _user_files(self) -> dict[str, Path]:
        return {self._place(file): file for file in self.user.modules | self.user.neighbours}

    def _place(self, user_file: Path) -> str:
        return f"{_USER_FOLDER}/{user_file.relative_to(self.user.root).as_posix()}"

    def _add_user_code(self, folder: Path, libraries: Libraries) -> None:
        compiled = set(folder.iterdir()) - {folder / _USER_FOLDER}
        libraries.add(self.user.requirements, folder)
        _copy(self._user_files(), folder)
        if failure := self._compile(folder, *(folder / self._place(module) for module in self.user.modules)):
            raise UsageError(
                f"Your code does not compile on Python {self.python}. Fix it, or change `python` under [aws].\n"
                + failure.replace(str(folder / _USER_FOLDER), str(self.user.root))
            )
        # A file that nothing imports need not compile, among the user's or in a library.
        self._compile(folder, *set(folder.iterdir()) - compiled)

    @cached_property
    def _compiler(self) -> str | None:
        """Returns an interpreter of the Lambdas' version, since no other writes bytecode that they accept."""
        if self.python == f"{sys.version_info.major}.{sys.version_info.minor}":
            return sys.executable
        found = _run(find_uv_bin(), "python", "find", "--no-project", "--no-python-downloads", f"cpython@{self.python}")
        return None if found.returncode else found.stdout.strip()

    def _compile(self, folder: Path, *sources: Path) -> str | None:
        if self._compiler is None:
            return None
        # The CDK resets every timestamp in the zip, which would make ordinary bytecode look stale.
        options = ("-q", "-j0", "--invalidation-mode=unchecked-hash", "-s", str(folder), "-p", _TASK_ROOT)
        compiled = _run(self._compiler, "-I", "-m", "compileall", *options, *map(str, sources))
        return (compiled.stdout + compiled.stderr).strip() if compiled.returncode else None


def _digest(file: Path) -> str:
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    except OSError as error:
        raise UsageError(f"{file} cannot be read for the bundle: {error.strerror}. Fix that, or move it.") from None


def _copy(files: dict[str, Path], folder: Path) -> None:
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)


def _check_size(folder: Path) -> None:
    sizes = Counter[str]()
    for file in filter(Path.is_file, folder.rglob("*")):
        parts = file.relative_to(folder).parts
        sizes[parts[1] if parts[0] == _USER_FOLDER else parts[0]] += file.stat().st_size
    if sizes.total() > _LAMBDA_MEGABYTES * _MEGABYTE:
        largest = ", ".join(f"{name} ({size // _MEGABYTE} MB)" for name, size in sizes.most_common(3))
        raise UsageError(
            f"The bundle holds {math.ceil(sizes.total() / _MEGABYTE)} MB, and Lambda takes {_LAMBDA_MEGABYTES} MB. "
            f"Its largest parts are {largest}. Take libraries out of requirements.txt, or move data away from the code."
        )


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=False)
