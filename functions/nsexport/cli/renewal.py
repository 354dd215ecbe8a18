"""`credentials --renew`. It calls neither AWS nor NetSuite, so the working login is untouched until the next step."""

import os
import shlex
from pathlib import Path

from nsexport.cli.options import DEFAULT_CONFIG
from nsexport.cli.terminal import show, tell
from nsexport.model.clock import SystemClock
from nsexport.model.errors import UsageError
from nsexport.starter.logins import oauth_files
from nsexport.starter.project import Project


def begin_renewal(config: Path, environment: str | None) -> None:
    folder, now = config.parent, SystemClock().now()
    label = f"{environment}.{now:%Y-%m-%d}" if environment else f"{now:%Y-%m-%d}"
    paths = (folder / f"certificate.{label}.pem", folder / f"credentials.{label}.json")
    if taken := [str(path) for path in paths if os.path.lexists(path)]:
        raise UsageError(f"A renewal has been begun today. Go on with {' and '.join(taken)}, or delete that first.")
    files, expires = oauth_files(folder, label, now)
    if added := Project(folder, Path(config.name), environment, None, simulated=False).complete_gitignore():
        tell(f"Added to .gitignore, to keep secrets and records out of git: {' '.join(added)}")
    for file in (files.certificate, files.credentials):
        file.create()
        tell(f"Wrote {file.path}")
    options = ["--config", str(config)] if config != DEFAULT_CONFIG else []
    options += ["--env", environment] if environment else []
    command = ["nsexport", "credentials", "--file", str(files.credentials.path), *options, "--certificate-id", "ID"]
    show(f"""
  1. In NetSuite, Setup > Integration > OAuth 2.0 Client Credentials (M2M) Setup > Create New: choose the user, role
     and integration of the present certificate, and upload {files.certificate.path}.
  2. With the Certificate ID that NetSuite shows:
     {shlex.join(command)}

The new certificate expires on {expires:%Y-%m-%d}.""")
