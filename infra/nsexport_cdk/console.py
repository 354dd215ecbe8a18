from collections.abc import Sequence
from dataclasses import replace

from aws_cdk import SecretValue
from aws_cdk import aws_apigatewayv2 as apigatewayv2
from aws_cdk import aws_apigatewayv2_integrations as integrations
from aws_cdk import aws_events as events
from aws_cdk import aws_secretsmanager as secretsmanager
from constructs import Construct

from nsexport.config import Config
from nsexport.config.console import CALLBACK_PATH, NO_SECRET
from nsexport_cdk.api_stage import add_stage
from nsexport_cdk.bundle import lambda_code
from nsexport_cdk.bundle_contents import CONSOLE_REQUIREMENTS, BundleContents
from nsexport_cdk.credentials import Credentials
from nsexport_cdk.encryption import Encryption
from nsexport_cdk.event_bus import grant_send_events
from nsexport_cdk.files import Files
from nsexport_cdk.functions import Functions
from nsexport_cdk.policies import acknowledge, allow
from nsexport_cdk.retention import pin
from nsexport_cdk.state import State
from nsexport_cdk.table_database import TableDatabase
from nsexport_cdk.work_queue import WorkQueue

# Anyone can call the API, and must not take the Lambda concurrency that the exports need.
_REQUESTS_PER_SECOND = 10


class Console(Construct):
    """Holds the hosted console. Its role can delete nothing, publish no file and replace no credentials.

    It has a bundle of its own, so its libraries are in no other function.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        config: Config,
        contents: BundleContents,
        functions: Functions,
        encryption: Encryption,
        state: State,
        files: Files,
        credentials: Credentials,
        bus: events.IEventBus,
        queues: Sequence[WorkQueue],
        database: TableDatabase | None,
    ) -> None:
        super().__init__(scope, id)
        with lambda_code(replace(contents, requirements=CONSOLE_REQUIREMENTS)) as code:
            # API Gateway waits for 30 seconds, and an action that takes longer still goes on to its end.
            self.function = function = functions.add(
                "console", "Serves the console.", seconds=300, megabytes=1769, code=code
            )
        client_secret = secretsmanager.Secret(
            self,
            "ClientSecret",
            description="The console's OpenID Connect client secret, as plain text.",
            # A change to this text would overwrite the secret of every stack at its next deploy.
            secret_string_value=SecretValue.unsafe_plain_text(NO_SECRET),
            encryption_key=encryption.key,
        )
        pin(client_secret, "NsexportConsoleClientSecret")
        session_key = secretsmanager.Secret(
            self,
            "SessionKey",
            description="Signs the console's cookies.",
            generate_secret_string=secretsmanager.SecretStringGenerator(password_length=64, exclude_punctuation=True),
            encryption_key=encryption.key,
        )
        pin(session_key, "NsexportConsoleSessionKey")
        acknowledge(client_secret, "SMG4", "The identity provider issues it, and an administrator replaces it there.")
        acknowledge(session_key, "SMG4", "Only the console's function reads it, and a sign-in lasts eight hours.")
        for variable, secret in (("SECRET", client_secret), ("SESSION_KEY", session_key)):
            function.add_environment(f"NSEXPORT_CONSOLE_{variable}", secret.secret_arn)
            allow(function, ["secretsmanager:GetSecretValue"], [secret.secret_arn])

        state.grant_read_and_put(function)
        files.grant_mend(function)
        credentials.grant_read(function)
        grant_send_events(bus, function)
        for queue in queues:
            queue.grant_send(function)
        if database:
            database.grant(function, [feed.name for feed in config.feeds if "table" in feed.to])

        api = apigatewayv2.HttpApi(self, "Api", api_name=f"{config.stack_name}-console", create_default_stage=False)
        # A new API has a new URL, which the provider would not know.
        pin(api, "NsexportConsoleApi")
        route = apigatewayv2.HttpRoute(
            self,
            "Route",
            http_api=api,
            route_key=apigatewayv2.HttpRouteKey.DEFAULT,
            integration=integrations.HttpLambdaIntegration("Console", function),
        )
        acknowledge(route, "APIG4", "The function signs each person in with OpenID Connect.")
        add_stage(self, api, log_name=f"{config.stack_name}/console", per_second=_REQUESTS_PER_SECOND)
        functions.sweep.add_environment("NSEXPORT_CONSOLE_URL", api.api_endpoint)
        self.outputs = {
            "ConsoleUrl": api.api_endpoint,
            "ConsoleRedirectUri": api.api_endpoint + CALLBACK_PATH,
            "ConsoleSecret": client_secret.secret_arn,
        }
