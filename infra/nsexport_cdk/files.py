from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_s3 as s3
from constructs import Construct

from nsexport.model.ports import INBOX_FOLDER, INDEX_DIRECTORY, OUTBOX, PROBLEMS_FOLDER, WORK_PREFIX, table_prefix
from nsexport_cdk.encryption import Encryption
from nsexport_cdk.policies import acknowledge, allow, holder_of
from nsexport_cdk.retention import keep

_LOGICAL_ID = "NsexportFilesBucket"


class Files(Construct):
    """Holds the bucket. No rule expires work files: only the sweep knows which of them a watermark still needs."""

    def __init__(
        self, scope: Construct, id: str, *, bucket_name: str | None, prefix: str, encryption: Encryption
    ) -> None:
        super().__init__(scope, id)
        self._prefix, self._encryption = prefix, encryption
        self._work = f"{prefix}{WORK_PREFIX}*"
        self._inboxes = f"{prefix}{WORK_PREFIX}*/{INBOX_FOLDER}/*"
        self._table_data = f"{prefix}{table_prefix('*')}data/*"
        self._table_metadata = f"{prefix}{table_prefix('*')}metadata/*"
        self.bucket = s3.Bucket.from_bucket_name(self, "Bucket", bucket_name) if bucket_name else self._new_bucket()
        self._arn_in_findings = f"arn:<AWS::Partition>:s3:::{bucket_name}" if bucket_name else f"<{_LOGICAL_ID}.Arn>"

    def grant_publish(self, function: lambda_.IFunction) -> None:
        self._allow_reading(function, self._work)
        self._allow_writing(function, f"{self._prefix}*")

    def grant_read(self, function: lambda_.IFunction) -> None:
        self._allow_reading(function, self._work, f"{self._prefix}*/data/*", f"{self._prefix}*/runs/*")

    def grant_tidy(self, function: lambda_.IFunction) -> None:
        self._allow_on_keys(function, "s3:DeleteObject", self._work)
        self._allow_reading(function, f"{self._work}{INDEX_DIRECTORY}")

    def grant_store_problems(self, function: lambda_.IFunction) -> None:
        self._allow_writing(function, f"{self._work}/{PROBLEMS_FOLDER}/*")

    def grant_add_to_inbox(self, function: lambda_.IFunction) -> None:
        self._allow_writing(function, self._inboxes)

    def grant_clear_inbox(self, function: lambda_.IFunction) -> None:
        self._allow_on_keys(function, "s3:DeleteObject", self._inboxes)

    def grant_clear_outbox(self, function: lambda_.IFunction) -> None:
        self._allow_on_keys(function, "s3:DeleteObject", f"{self._work}/{OUTBOX}/*")

    def grant_read_table_metadata(self, function: lambda_.IFunction) -> None:
        self._allow_reading(function, self._table_metadata)

    def grant_read_tables(self, function: lambda_.IFunction) -> None:
        self._allow_reading(function, self._table_data, self._table_metadata)

    def grant_merge(self, function: lambda_.IFunction) -> None:
        patterns = (self._work, self._table_data, self._table_metadata)
        self._allow_reading(function, *patterns)
        for keys in patterns:
            self._allow_writing(function, keys)

    def grant_expire_snapshots(self, function: lambda_.IFunction) -> None:
        self.grant_read_table_metadata(function)
        self._allow_writing(function, self._table_metadata)
        for keys in (self._table_data, self._table_metadata):
            self._allow_on_keys(function, "s3:DeleteObject", keys)

    def grant_mend(self, function: lambda_.IFunction) -> None:
        """Retrying a loader's row looks at what was published, and writes only work files."""
        self._allow_reading(function, f"{self._prefix}*")
        self._allow_writing(function, self._work)

    def grant_operate(self, grantee: iam.IGrantable) -> None:
        self._allow_reading(grantee, f"{self._prefix}*")
        self._allow_writing(grantee, f"{self._prefix}*")

    def _allow_reading(self, grantee: iam.IGrantable, *patterns: str) -> None:
        for keys in patterns:
            self._allow_on_keys(grantee, "s3:GetObject", keys)
        # S3 answers AccessDenied for a missing file, unless the role may list the whole bucket.
        allow(grantee, ["s3:ListBucket"], [self.bucket.bucket_arn])
        self._encryption.grant_decrypt("s3", grantee)

    def _allow_writing(self, grantee: iam.IGrantable, keys: str) -> None:
        self._allow_on_keys(grantee, "s3:PutObject", keys)
        self._encryption.grant_encrypt("s3", grantee)

    def _allow_on_keys(self, grantee: iam.IGrantable, action: str, keys: str) -> None:
        allow(grantee, [action], [self.bucket.arn_for_objects(keys)])
        acknowledge(
            holder_of(grantee),
            f"IAM5[Resource::{self._arn_in_findings}/{keys}]",
            "A file is named for its run, so a grant can name only its folder.",
        )

    def _new_bucket(self) -> s3.IBucket:
        key = self._encryption.key
        bucket = s3.Bucket(
            self,
            "Bucket",
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            enforce_ssl=True,
            encryption=s3.BucketEncryption.KMS if key else s3.BucketEncryption.S3_MANAGED,
            encryption_key=key,
            bucket_key_enabled=True if key else None,
        )
        keep(bucket, _LOGICAL_ID)
        assert bucket.policy
        # A bucket that outlives its stack must still refuse plain HTTP.
        keep(bucket.policy, f"{_LOGICAL_ID}Policy")
        acknowledge(bucket, "S1", "Access logs need a second bucket. To have them, name your own in `[aws] bucket`.")
        return bucket
