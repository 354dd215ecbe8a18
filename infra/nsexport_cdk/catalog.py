from collections.abc import Collection, Sequence

from aws_cdk import Stack, Token
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_

from nsexport.model.catalog import table_names
from nsexport_cdk.policies import acknowledge, allow, holder_of

# A role's policies hold 10,240 characters, and its other grants need their share.
_ROOM_FOR_TABLES = 5000
_LONGEST_ARN_START = len('"arn:aws-us-gov:glue:ap-southeast-1:123456789012:",')


def grant_keep_tables(function: lambda_.Function, database: str, feeds: Collection[str]) -> None:
    tables = [table for feed in feeds for table in table_names(feed)]
    actions = ["glue:GetTables", "glue:CreateTable", "glue:UpdateTable"]
    allow_on_tables(function, actions, database, tables, room=_ROOM_FOR_TABLES)


def allow_on_tables(
    grantee: lambda_.Function | iam.ManagedPolicy,
    actions: Sequence[str],
    database: str,
    names: Collection[str],
    *,
    room: int,
    name_in_findings: str | None = None,
) -> None:
    """Glue asks for each action on the table, on its database and on the catalog.

    Where the tables' ARNs would take more than `room` characters, the grant covers all of the database.
    """
    tables = [f"table/{database}/{name}" for name in names]
    if not tables:
        return
    stack = Stack.of(grantee)
    if sum(_LONGEST_ARN_START + len(table) for table in tables) > room:
        tables = [f"table/{database}/*"]
        region = "<AWS::Region>" if Token.is_unresolved(stack.region) else stack.region
        account = "<AWS::AccountId>" if Token.is_unresolved(stack.account) else stack.account
        acknowledge(
            holder_of(grantee),
            f"IAM5[Resource::arn:<AWS::Partition>:glue:{region}:{account}:table/{name_in_findings or database}/*]",
            "The database is the stack's own, or a policy has no room for the names of so many tables.",
        )
    arns = [stack.format_arn(service="glue", resource=name) for name in ("catalog", f"database/{database}", *tables)]
    allow(grantee, actions, arns)
