"""A REST API whose pages look like {"tickets": [...], "next": "TOKEN"}, with a null `next` on the last."""

from datetime import timedelta

import requests

import nsexport

PAGE_SIZE = 100
# To connect, and between bytes. Without them, requests waits for ever.
TIMEOUT_SECONDS = (5, 60)
# The API's clock may lag behind ours. A ticket that is read twice is published twice, under one key.
OVERLAP = timedelta(minutes=5)


def load(ctx: nsexport.LoadContext) -> None:
    table = ctx.import_set_table
    table.add_column("id", type="integer")
    table.add_column("subject", 200)
    table.add_column("updated_at", type="timestamp")
    table.add_json_column("tags")

    maximum = table.get_maximum_rows()
    query = {"limit": str(PAGE_SIZE if maximum < 0 else min(maximum, PAGE_SIZE))}
    if since := ctx.last_success_import_time:
        query["updated_since"] = (since - OVERLAP).isoformat()

    with requests.Session() as session:
        session.headers["Authorization"] = f"Bearer {ctx.data_source.secrets['token'].strip()}"
        url, cursor = ctx.data_source.options["url"], ctx.cursor
        while True:
            response = session.get(url, params={**query, "after": cursor}, timeout=TIMEOUT_SECONDS)
            response.raise_for_status()
            page = response.json()
            for ticket in page["tickets"]:
                table.insert({label: ticket[label] for label in ("id", "subject", "updated_at", "tags")})
            ctx.import_log.info(f"Read a page of {len(page['tickets'])}.")
            if (cursor := page["next"]) is None:
                return
            ctx.checkpoint(cursor)
