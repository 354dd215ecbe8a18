import re
import tomllib
from pathlib import Path

from nsexport.config.document import parse_config
from nsexport.config.root import Config
from nsexport.config.tables import Table
from nsexport.model.errors import UsageError

_MAX_BYTES = 1_000_000
# tomllib takes time and memory that grow with the square of the parts in a dotted key.
_LONG_DOTTED_KEY = re.compile(
    r"""(?:^|[{,])[ \t\[]*+(?:(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+){32}""", re.MULTILINE
)
_TOO_DEEP = "is nested too deeply. Remove the extra levels of brackets or dotted keys."


def load_config(path: Path, environment: str | None = None) -> Config:
    config = parse_config(_parse(path, _read(path)), environment)
    return config.model_copy(update={"folder": path.absolute().parent})


def load_listeners(path: Path, environment: str | None) -> Config:
    """Returns a Config with only the account and the listeners, from a file that was checked whole for its deploy."""
    document = _parse(path, _read(path))
    environments = {
        name: _of_listeners(table) for name, table in document.get("environments", {}).items() if name == environment
    }
    return parse_config(_of_listeners(document) | {"environments": environments}, environment)


def _of_listeners(table: Table) -> Table:
    return {name: table[name] for name in ("netsuite", "jobs", "listeners") if name in table}


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except FileNotFoundError as error:
        raise _unusable(
            path, "does not exist. Create it, or name another file with --config (for cdk, -c config=FILE)."
        ) from error
    except OSError as error:
        raise _unusable(path, f"cannot be read ({error.strerror}). Name a readable file with --config.") from error
    if len(content) > _MAX_BYTES:
        raise _unusable(path, "is larger than 1 MB. Check that --config names the configuration file.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _unusable(path, "is not UTF-8 text. Save it with the encoding UTF-8.") from error


def _parse(path: Path, text: str) -> Table:
    if _LONG_DOTTED_KEY.search(text):
        raise _unusable(path, _TOO_DEEP)
    try:
        return tomllib.loads(text)
    except RecursionError as error:
        raise _unusable(path, _TOO_DEEP) from error
    except ValueError as error:
        raise _unusable(
            path, f"is not valid TOML: {error}. Correct it there; text needs straight quotes, and a key stands once."
        ) from error


def _unusable(path: Path, message: str) -> UsageError:
    return UsageError(f"{str(path)!r} {message}")
