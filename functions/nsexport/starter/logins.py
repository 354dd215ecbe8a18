"""The files of a project's credentials."""

import json
import os
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from nsexport.model.errors import UsageError
from nsexport.netsuite.credentials import EXPIRY_KEY
from nsexport.starter.files import NewFile


class OAuthFiles(NamedTuple):
    private_key: NewFile
    certificate: NewFile
    credentials: NewFile


def simulator_file(folder: Path) -> NewFile:
    from nsexport.simulator.logins import CREDENTIALS

    return NewFile(folder / "credentials.simulator.json", _json(CREDENTIALS["tba"]))


def oauth_files(folder: Path, environment: str | None, now: datetime) -> tuple[OAuthFiles, datetime]:
    """Returns the files, and the certificate's expiry. They only work together, so none may exist yet."""
    from nsexport.starter.certificate import make_key_pair

    infix = f".{environment}" if environment else ""
    pair = make_key_pair(now)
    credentials = {
        "client_id": "",
        "certificate_id": "",
        EXPIRY_KEY: f"{pair.expires:%Y-%m-%d}",
        "private_key": pair.private_key,
    }
    files = OAuthFiles(
        NewFile(folder / f"private-key{infix}.pem", pair.private_key, secret=True),
        NewFile(folder / f"certificate{infix}.pem", pair.certificate),
        NewFile(folder / f"credentials{infix}.json", _json(credentials), secret=True),
    )
    if taken := [str(file.path) for file in files if os.path.lexists(file.path)]:
        raise UsageError(f"A new key pair would not match {', '.join(taken)}. Move that away first, or drop --oauth.")
    return files, pair.expires


def _json(credentials: dict[str, str]) -> str:
    return json.dumps(credentials, indent=2) + "\n"
