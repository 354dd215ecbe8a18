import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from nsexport.config.section import ANY_CASE, ONE_OR_MANY, Section, matching

LONGEST_STACK_NAME = 64
_MAX_PREFIX = 512
_MAX_TAGS = 50
_TAG_TEXT = re.compile(r"[\w .:/=+@-]*")


def _arn(service: str) -> str:
    return rf"arn:aws[a-z-]{{0,12}}:{service}:[a-z0-9-]{{1,32}}:\d{{12}}:"


_Bucket = Annotated[
    str,
    matching(
        r"(?!.*(\.[.-]|-\.))(?!(\d+\.){3}\d+$)[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]",
        "an S3 bucket name",
        "Give the name alone, in lower case and without s3://; a folder goes in `prefix`.",
    ),
]
_EventBus = Annotated[
    str, matching(rf"({_arn('events')}event-bus/)?[\w./-]{{1,256}}", "an event bus", "Give its name or ARN.")
]
# An IAM policy cannot name a key by its alias.
_KmsKey = Annotated[
    str,
    matching(
        rf"({_arn('kms')}key/)?([0-9a-f]{{8}}(-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}|mrk-[0-9a-f]{{32}})",
        "a KMS key",
        "Give its ARN or id, not an alias; `aws kms describe-key --key-id alias/NAME` shows both.",
    ),
]
# It also names a schedule group and an event bus, and every account has one of each called "default".
_StackName = Annotated[
    str,
    matching(
        rf"(?!default$)[A-Za-z][A-Za-z0-9-]{{0,{LONGEST_STACK_NAME - 1}}}",
        "a usable name for a stack",
        f'Use 1 to {LONGEST_STACK_NAME} of A-Z, a-z, 0-9 and -, starting with a letter, and not "default".',
    ),
]
_GlueDatabase = Annotated[
    str,
    matching(r"[a-z0-9_-]{1,255}", "a Glue database", "Give the name alone, in 1 to 255 of a-z, 0-9, _ and -."),
]
_Email = Annotated[
    str,
    matching(r"[\w.%+'=-]{1,64}@[\w-]+(\.[\w-]+)+", "an email address", 'Write each like "ops@example.com".'),
]


def _secret_id(text: str) -> str:
    # The message leaves the value out, as it may be the secret itself.
    if not re.fullmatch(rf"({_arn('secretsmanager')}secret:)?[\w/+=.@!-]{{1,519}}", text, re.ASCII):
        raise ValueError("is not a Secrets Manager id. Give the secret's name or ARN, never its content.")
    return text


SecretId = Annotated[str, AfterValidator(_secret_id)]


def _prefix(text: str) -> str:
    folders = [folder for folder in text.strip().split("/") if folder]
    if len(text) > _MAX_PREFIX or not all(re.fullmatch(r"(?!\.+$)[\w.=-]+", name, re.ASCII) for name in folders):
        raise ValueError(
            f'{text!r} is not a folder in a bucket. Write it like "finance/netsuite", in at most {_MAX_PREFIX} '
            "letters, digits and _ - . = /, with no '..' folder."
        )
    return "".join(f"{folder}/" for folder in folders)


def _tags(tags: dict[str, str]) -> dict[str, str]:
    if len(tags) > _MAX_TAGS:
        raise ValueError(f"has {len(tags)} tags. Keep at most {_MAX_TAGS}.")
    for name, value in tags.items():
        fits = 0 < len(name) <= 128 and len(value) <= 256 and _TAG_TEXT.fullmatch(name + value)
        if not fits or name.lower().startswith("aws:"):
            raise ValueError(
                f"AWS would refuse the tag {name!r}. Use letters, digits, spaces and _ . : / = + - @, "
                "at most 128 in a name and 256 in a value, and no name that starts with aws:."
            )
    return tags


class Aws(Section):
    stack_name: _StackName | None = None
    """The stack to deploy and to look for. By default nsexport, or nsexport-ENVIRONMENT."""
    bucket: _Bucket | None = None
    """Name of an existing S3 bucket. By default the stack makes one."""
    prefix: Annotated[str, AfterValidator(_prefix)] = ""
    """Folder in the bucket, such as "finance/netsuite"."""
    event_bus: _EventBus | None = None
    """Name or ARN of an existing event bus. By default the stack makes one."""
    secret: SecretId | None = None
    """Name or ARN of an existing secret with the credentials. By default the stack makes one."""
    kms_key: _KmsKey | None = None
    """ARN or id, not alias, of an existing KMS key for the table, and for a new bucket and secret."""
    glue_database: _GlueDatabase | None = None
    """Name of an existing Glue database, which gets tables for Athena."""
    table_database: _GlueDatabase | None = None
    """Name of an existing Glue database for the Iceberg tables. By default the stack makes one."""
    alert_emails: Annotated[tuple[_Email, ...], ONE_OR_MANY] = ()
    """Addresses that get the alerts and alarms. Each must confirm a first mail."""
    tags: Annotated[dict[str, str], AfterValidator(_tags)] = Field(default_factory=dict)
    """Tags for every resource of the stack that takes them."""
    python: Annotated[
        str, matching(r"3\.(1[1-9]|[2-9]\d)", "a Python that nsexport runs on", 'Use "3.11" or later, such as "3.13".')
    ] = "3.13"
    """Python version of the Lambdas."""
    architecture: Annotated[Literal["arm64", "x86_64"], ANY_CASE] = "arm64"
    """Processor of the Lambdas."""

    @model_validator(mode="after")
    def _has_wheels(self) -> Self:
        # That runtime's glibc is older than arro3's arm64 wheel needs.
        if (self.python, self.architecture) == ("3.11", "arm64"):
            raise ValueError(
                'python = "3.11" cannot run on arm64, as Lambda\'s image is too old for the Parquet library. '
                'Use python = "3.13", or architecture = "x86_64".'
            )
        return self
