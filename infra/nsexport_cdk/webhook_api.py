from aws_cdk import aws_apigatewayv2 as apigatewayv2
from aws_cdk import aws_apigatewayv2_integrations as integrations
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from nsexport_cdk.api_stage import add_stage
from nsexport_cdk.policies import acknowledge
from nsexport_cdk.retention import pin

# An import must not take all the account's Lambda concurrency. The script keeps a throttled save in its outbox.
_POSTS_PER_SECOND = 50


class WebhookApi(Construct):
    def __init__(self, scope: Construct, id: str, *, stack_name: str, webhook: lambda_.IFunction) -> None:
        super().__init__(scope, id)
        self.api = apigatewayv2.HttpApi(self, "Api", api_name=stack_name, create_default_stage=False)
        # A new API has a new URL, and NetSuite would go on posting to the old one.
        pin(self.api, "NsexportWebhookApi")
        [route] = self.api.add_routes(
            path="/listeners/{name}",
            methods=[apigatewayv2.HttpMethod.POST],
            integration=integrations.HttpLambdaIntegration("Webhook", webhook),
        )
        acknowledge(route, "APIG4", "The function checks each message's signature, for which it needs the body.")
        add_stage(self, self.api, log_name=f"{stack_name}/api", per_second=_POSTS_PER_SECOND)
