"""dlt's REST API source, into gzipped JSON Lines. Arguments: the simulator's address, and the query."""

import json
import os
import sys
from pathlib import Path

import dlt
from dlt.sources.helpers.rest_client.auth import AuthConfigBase
from dlt.sources.rest_api import rest_api_source
from oauthlib.oauth1 import SIGNATURE_HMAC_SHA256, Client

base_url, query = sys.argv[1:3]
keys = json.loads(os.environ["NSEXPORT_CREDENTIALS"])
signer = Client(
    keys["consumer_key"],
    keys["consumer_secret"],
    keys["token_id"],
    keys["token_secret"],
    signature_method=SIGNATURE_HMAC_SHA256,
    realm="1234567",
)


@dlt.common.configuration.configspec
class TokenAuth(AuthConfigBase):
    """dlt has no OAuth 1.0 of its own."""

    def __call__(self, request):
        request.headers["Authorization"] = signer.sign(request.url, request.method)[1]["Authorization"]
        return request


endpoint = {
    "path": "query/v1/suiteql",
    "method": "POST",
    "json": {"q": query},
    "data_selector": "items",
    "paginator": {"type": "offset", "limit": 1000, "total_path": "totalResults"},
}
client = {"base_url": f"{base_url}/services/rest/", "auth": TokenAuth(), "headers": {"Prefer": "transient"}}
source = rest_api_source({"client": client, "resources": [{"name": "customers", "endpoint": endpoint}]})
destination = dlt.destinations.filesystem(Path("dlt-out").absolute().as_uri())
pipeline = dlt.pipeline("benchmark", pipelines_dir="dlt-state", destination=destination)
pipeline.run(source, loader_file_format="jsonl")
print(json.dumps({"rows": pipeline.last_trace.last_normalize_info.row_counts["customers"]}))
