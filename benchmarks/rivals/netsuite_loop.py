"""The `netsuite` client, with four pages in flight. It keeps nothing. Arguments: the simulator's address, the query."""

import asyncio
import json
import os
import sys

from netsuite import Config, NetSuite, TokenAuth

PAGE_SIZE = 1000
base_url, query = sys.argv[1:3]


async def count_rows() -> int:
    config = Config(account="1234567", auth=TokenAuth(**json.loads(os.environ["NSEXPORT_CREDENTIALS"])))
    api = NetSuite(config, rest_api_options={"concurrent_requests": 4}).rest_api

    async def read(offset: int) -> tuple[int, int]:
        page = await api.suiteql(query, PAGE_SIZE, offset, url=f"{base_url}/services/rest/query/v1/suiteql")
        return len(page["items"]), page["totalResults"]

    first, total = await read(0)
    return first + sum(rows for rows, _ in await asyncio.gather(*map(read, range(PAGE_SIZE, total, PAGE_SIZE))))


print(json.dumps({"rows": asyncio.run(count_rows())}))
