from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from nsexport.model.ports import Item

if TYPE_CHECKING:
    from mypy_boto3_dynamodb import DynamoDBClient
    from mypy_boto3_dynamodb.type_defs import QueryInputTypeDef

# A page is billed whole, and many callers want only the first item or two.
FIRST_PAGE_SIZE = 10
PAGE_GROWTH = 10
LARGEST_PAGE_SIZE = 1000


class DynamoTable:
    def __init__(self, client: DynamoDBClient, name: str) -> None:
        self._client = client
        self._name = name

    def get(self, partition: str, key: str) -> Item | None:
        reply = self._client.get_item(TableName=self._name, Key=_key(partition, key), ConsistentRead=True)
        return _item(reply["Item"]) if "Item" in reply else None

    def query(self, partition: str, *, after: str | None = None, descending: bool = False) -> Iterator[Item]:
        return map(_item, self._pages(self._request(partition, after, descending)))

    def keys(self, partition: str, *, after: str | None = None, descending: bool = False) -> Iterator[str]:
        request = self._request(partition, after, descending)
        # IAM judges a query by these two.
        request["Select"], request["ProjectionExpression"] = "SPECIFIC_ATTRIBUTES", "pk, sk"
        return (attributes["sk"]["S"] for attributes in self._pages(request))

    def _request(self, partition: str, after: str | None, descending: bool) -> QueryInputTypeDef:
        condition = "pk = :pk"
        values: dict[str, Any] = {":pk": {"S": partition}}
        if after:
            condition += " AND sk < :after" if descending else " AND sk > :after"
            values[":after"] = {"S": after}
        return {
            "TableName": self._name,
            "KeyConditionExpression": condition,
            "ExpressionAttributeValues": values,
            "ScanIndexForward": not descending,
            "ConsistentRead": True,
            "Limit": FIRST_PAGE_SIZE,
        }

    def _pages(self, request: QueryInputTypeDef) -> Iterator[Mapping[str, Any]]:
        while True:
            page = self._client.query(**request)
            yield from page["Items"]
            # Even an empty page may have more behind it.
            if "LastEvaluatedKey" not in page:
                return
            request["ExclusiveStartKey"] = page["LastEvaluatedKey"]
            request["Limit"] = min(request["Limit"] * PAGE_GROWTH, LARGEST_PAGE_SIZE)

    def put(self, item: Item, *, replacing: str | None) -> bool:
        attributes = {**_key(item.partition, item.key), "version": {"S": item.version}, "body": {"S": item.body}}
        if item.expires_at:
            attributes["expires_at"] = {"N": str(math.ceil(item.expires_at.timestamp()))}
        values: dict[str, Any] = {":mine": {"S": item.version}}
        expected = "attribute_not_exists(pk)"
        if replacing is not None:
            expected = "#version = :expected"
            values[":expected"] = {"S": replacing}
        try:
            self._client.put_item(
                TableName=self._name,
                Item=attributes,
                # When a reply is lost, the SDK's retry meets the write that it repeats.
                ConditionExpression=f"{expected} OR #version = :mine",
                ExpressionAttributeNames={"#version": "version"},
                ExpressionAttributeValues=values,
            )
        except self._client.exceptions.ConditionalCheckFailedException:
            return False
        return True

    def delete(self, partition: str, key: str) -> None:
        self._client.delete_item(TableName=self._name, Key=_key(partition, key))


def _key(partition: str, key: str) -> dict[str, Any]:
    return {"pk": {"S": partition}, "sk": {"S": key}}


def _item(attributes: Mapping[str, Any]) -> Item:
    expiry = attributes.get("expires_at")
    return Item(
        partition=attributes["pk"]["S"],
        key=attributes["sk"]["S"],
        version=attributes["version"]["S"],
        body=attributes["body"]["S"],
        expires_at=datetime.fromtimestamp(int(expiry["N"]), UTC) if expiry else None,
    )
