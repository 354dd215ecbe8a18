"""What to do after `init`. Paths start at the project's folder."""

import shlex
import shutil
import sysconfig
from datetime import datetime
from pathlib import Path

from nsexport.starter.logins import OAuthFiles
from nsexport.starter.project import TRIAL_BALANCE_FILE, Project


def netsuite_steps(files: OAuthFiles, expires: datetime) -> str:
    certificate, credentials = files.certificate.path.name, files.credentials.path.name
    return f"""
In NetSuite, as an administrator:
  1. Setup > Company > Enable Features: tick REST Web Services and OAuth 2.0 on the SuiteCloud tab, and
     SuiteAnalytics Workbook on the Analytics tab.
  2. Setup > Users/Roles > Manage Roles > New: add REST Web Services (Full) and Log in using OAuth 2.0 Access Tokens
     on the Setup tab, Deleted Records (View) there too, SuiteAnalytics Workbook (Edit) on the Reports tab, and View
     on each record type to export. Give the role to a user.
  3. Setup > Integration > Manage Integrations > New: tick Client Credentials (Machine to Machine) Grant and the scope
     REST Web Services, and RESTlets for saved searches. Copy the Client ID, shown once, to client_id in {credentials}.
  4. Setup > Integration > OAuth 2.0 Client Credentials (M2M) Setup > Create New: choose that user, role and
     integration, and upload {certificate}. Copy the Certificate ID to certificate_id in {credentials}.

The certificate expires on {expires:%Y-%m-%d}. Logins fail from then on, and nsexport warns 30 days before."""


def next_commands(project: Project, credentials: str) -> str:
    options = ["--config", str(project.config)] if project.config != Path("nsexport.toml") else []
    options += ["--env", project.environment] if project.environment else []

    def nsexport(*arguments: str) -> str:
        return shlex.join([_program(), *arguments, *options])

    name, has_query = project.first_to_run(), (project.folder / TRIAL_BALANCE_FILE).exists()
    run = f'NSEXPORT_CREDENTIALS="$(cat {credentials})" {nsexport("run", name, "--local", "out")}'
    if has_query:
        run += f"\n  {nsexport('sql', '--file', TRIAL_BALANCE_FILE, '--local', 'out')}"
    place = "" if project.folder.resolve() == Path.cwd() else f", in {project.folder}"
    if project.simulated:
        return f"\nNext{place}:\n  {nsexport('simulate')}  # leave it running, and go on in another terminal\n  {run}"
    context = f" -c env={project.environment}" if project.environment else ""
    return f"""
With {credentials} complete{place}, export to this machine:
  {run}

Or deploy to AWS:
  pip install -r requirements.txt && npm install
  npx cdk bootstrap{context}  # once for each account and region
  npx cdk deploy{context}
  {nsexport("credentials", "--file", credentials)}"""


def _program() -> str:
    """A virtual environment that is not active has its commands off the PATH."""
    installed = shutil.which("nsexport", path=sysconfig.get_path("scripts"))
    return installed if installed and installed != shutil.which("nsexport") else "nsexport"
