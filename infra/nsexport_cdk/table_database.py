from collections.abc import Collection

from aws_cdk import Aws, Fn, RemovalPolicy
from aws_cdk import aws_glue as glue
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from nsexport.config import Config
from nsexport.model.catalog import table_name
from nsexport_cdk.catalog import allow_on_tables

_LOGICAL_ID = "NsexportTableDatabase"
# A role's policies hold 10,240 characters, and the tables over files may take half of them.
_ROOM_FOR_TABLES = 2000
_DESCRIPTION = (
    "nsexport's Iceberg tables. If a deploy finds that this database already exists, "
    "give its name as table_database under [aws]."
)


class TableDatabase(Construct):
    """Holds the Glue database of the Iceberg tables, unless the file names an existing one."""

    def __init__(self, scope: Construct, id: str, *, config: Config) -> None:
        super().__init__(scope, id)
        self._is_own = config.aws.table_database is None
        self.name = config.aws.table_database or self._new_database(config.stack_name)

    def grant(self, function: lambda_.Function, feeds: Collection[str], *writes: str) -> None:
        """It may look up these feeds' tables. In the stack's own database, the grant covers every table."""
        actions = ["glue:GetDatabase", "glue:GetTable", *writes]
        if not self._is_own:
            allow_on_tables(function, actions, self.name, [table_name(feed) for feed in feeds], room=_ROOM_FOR_TABLES)
        elif feeds:
            allow_on_tables(function, actions, self.name, ["*"], room=0, name_in_findings=f"<{_LOGICAL_ID}>")

    def grant_look_up(self, policy: iam.ManagedPolicy) -> None:
        """It covers every table, since `nsexport tables` also lists those that no export has any more."""
        actions, name = ["glue:GetDatabase", "glue:GetTable"], f"<{_LOGICAL_ID}>" if self._is_own else None
        allow_on_tables(policy, actions, self.name, ["*"], room=0, name_in_findings=name)

    def _new_database(self, stack_name: str) -> str:
        # A stack that is deployed again has a new id, so it does not meet the database that the earlier one left.
        unique = Fn.select(0, Fn.split("-", Fn.select(2, Fn.split("/", Aws.STACK_ID))))
        # The name that CloudFormation would choose has a hyphen, which Iceberg's Java library refuses.
        name = f"{stack_name.lower().replace('-', '_')}_{unique}"
        database = glue.CfnDatabase(
            self,
            "Database",
            catalog_id=Aws.ACCOUNT_ID,
            database_input=glue.CfnDatabase.DatabaseInputProperty(name=name, description=_DESCRIPTION),
        )
        database.apply_removal_policy(RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE)
        database.override_logical_id(_LOGICAL_ID)
        return database.ref
