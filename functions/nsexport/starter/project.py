"""The files of a project that deploys as it stands."""

import json
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from string import Template

from nsexport.config import load_config, parse_config
from nsexport.config.aws import LONGEST_STACK_NAME
from nsexport.config.netsuite import host_label
from nsexport.config.schema import SCHEMA_FILE, schema_text
from nsexport.model.errors import UsageError
from nsexport.starter.files import NewFile
from nsexport.starter.origin import requirements_text

EXAMPLE_ACCOUNT = "1234567"
SIMULATOR_PORT = 8400
TRIAL_BALANCE_FILE = "trial_balance.sql"
_SIMULATOR_LINE = f'base_url = "http://127.0.0.1:{SIMULATOR_PORT}"  # the simulator; remove it for a real account\n'


@dataclass(frozen=True)
class Project:
    folder: Path
    config: Path
    environment: str | None
    account: str | None
    simulated: bool
    alert_emails: tuple[str, ...] = ()

    @property
    def config_path(self) -> Path:
        return self.folder / self.config

    def files(self, origin: str | None) -> list[NewFile]:
        """Raises for an option that is wrong, or that an existing configuration contradicts."""
        account = self._checked_account()
        check_addresses(self.alert_emails)
        cdk: dict[str, object] = {"app": "python -m nsexport_cdk"}
        if self.config != Path("nsexport.toml"):
            cdk["context"] = {"config": self.config.as_posix()}
        others = [
            NewFile(self.folder / ".gitignore", _template("gitignore")),
            NewFile(self.config_path.parent / SCHEMA_FILE, schema_text()),
            NewFile(self.folder / "cdk.json", json.dumps(cdk, indent=2) + "\n"),
            NewFile(self.folder / "package.json", _template("package.json")),
            NewFile(self.folder / "requirements.txt", requirements_text(origin)),
        ]
        if self.config.suffix.lower() != ".toml":
            raise UsageError(f"--config {self.config} is not a TOML file. Give a name such as nsexport.toml.")
        if self.config_path.exists():
            self._check_agrees(account)
        else:
            # The query reads the tables of the new file's sync, which another file may not have.
            others.append(NewFile(self.folder / TRIAL_BALANCE_FILE, trial_balance_query()))
        return [NewFile(self.config_path, self._config_text(account)), *others]

    def first_to_run(self) -> str:
        """The file may be one that init kept, with other names than its own."""
        config = load_config(self.config_path, self.environment)
        return next(iter([*config.syncs, *config.exports]), "NAME")

    def complete_gitignore(self) -> list[str]:
        path = self.folder / ".gitignore"
        if not path.is_file():
            return []
        present = path.read_text(encoding="utf-8-sig", errors="replace").split()
        wanted = (line for line in _template("gitignore").splitlines() if line and not line.startswith("#"))
        if missing := [line for line in wanted if line not in present]:
            try:
                with path.open("a", encoding="utf-8") as file:
                    file.write("\n".join(["", "# nsexport", *missing, ""]))
            except OSError as error:
                raise UsageError(f"{path} cannot be written ({error.strerror}). Add: {' '.join(missing)}") from error
        return missing

    def _checked_account(self) -> str:
        account = EXAMPLE_ACCOUNT if self.account is None else self.account
        environments: dict[str, object] = {} if self.environment is None else {self.environment: {}}
        return parse_config({"netsuite": {"account": account}, "environments": environments}).netsuite.account

    def _check_agrees(self, account: str) -> None:
        config = load_config(self.config_path, self.environment)
        netsuite = config.netsuite
        kept = f"{self.config_path} exists, and init does not change it."
        if self.account is not None and netsuite.account != account:
            raise UsageError(f"{kept} It names the account {netsuite.account}. Edit it, or name another folder.")
        if missing := [address for address in self.alert_emails if address not in config.aws.alert_emails]:
            raise UsageError(f"{kept} Add {', '.join(missing)} to `alert_emails` under [aws] there.")
        if self.simulated and not netsuite.is_simulated:
            raise UsageError(f"{kept} It does not point at the simulator. Name another folder.")

    def _config_text(self, account: str) -> str:
        base_url = _SIMULATOR_LINE if self.simulated else ""
        environment = ""
        if name := self.environment:
            environment = f"\n[environments.{name}]  # --env {name}, or cdk -c env={name}\n"
            environment += f'netsuite.account = "{account}"\n'
            environment += base_url and f"netsuite.{base_url}"
            environment += f'aws.stack_name = "{_stack_name(account, name)}"\n'
            # A sandbox's id is its production account's, with a suffix.
            account, base_url = account.partition("_")[0], ""
        template = Template(_template("nsexport.toml"))
        return template.substitute(
            schema=SCHEMA_FILE,
            account=account,
            base_url=base_url,
            stack_name=_stack_name(account),
            alert_emails=json.dumps(self.alert_emails, ensure_ascii=False),
            environment=environment,
        )


def check_addresses(addresses: tuple[str, ...]) -> None:
    for address in addresses:
        try:
            parse_config({"netsuite": {"account": EXAMPLE_ACCOUNT}, "aws": {"alert_emails": [address]}})
        except UsageError:
            raise UsageError(f"{address!r} is not an email address. Write one like ops@example.com.") from None


def trial_balance_query() -> str:
    return _template(TRIAL_BALANCE_FILE)


def _stack_name(account: str, environment: str | None = None) -> str:
    """Projects for two NetSuite accounts may be deployed to one AWS account."""
    suffix = f"-{environment}" if environment else ""
    return f"nsexport-{host_label(account)}"[: LONGEST_STACK_NAME - len(suffix)] + suffix


def _template(name: str) -> str:
    return resources.files("nsexport.starter").joinpath("templates", name).read_text(encoding="utf-8")
