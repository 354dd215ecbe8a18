"""The JSON Schema of the file as people write it, for editors. It gives keys and shapes; the models judge values."""

import ast
import inspect
import json
from datetime import timedelta
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from nsexport.config.aws import Aws
from nsexport.config.console import Console
from nsexport.config.export import Export
from nsexport.config.feed import Feed
from nsexport.config.http import Http
from nsexport.config.jobs import Jobs
from nsexport.config.listener import Listener
from nsexport.config.netsuite import NetSuite
from nsexport.config.section import ANY_CASE, ONE_OR_MANY, Section
from nsexport.config.spelling import listed
from nsexport.config.sync import EXPORT_DEFAULTS, Sync
from nsexport.config.tables import SYNC_KEYS, keys_of
from nsexport.registry import SOURCES

SCHEMA_FILE = "nsexport.schema.json"

_DURATION = r"^\s*([0-9]+(\.[0-9]+)? *[smhdwSHDW]\s*)+$"
_SECONDS_OF_UNIT = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_TEXT_OR_NUMBER = ("account", "saved_search")


class _AsWritten(GenerateJsonSchema):
    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        parsed = super().function_before_schema(schema)
        if schema["function"]["function"] is ONE_OR_MANY.func:
            return {"anyOf": [parsed["items"], parsed]}
        if schema["function"]["function"] is ANY_CASE.func:
            # Editors complete from the enum. A schema's pattern has no flag for letter case.
            words = ("".join(f"[{c}{c.upper()}]" if c.isalpha() else c for c in word) for word in parsed["enum"])
            return {"type": "string", "anyOf": [{"enum": parsed["enum"]}, {"pattern": rf"^\s*({'|'.join(words)})\s*$"}]}
        return parsed

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        """TOML has no null."""
        return self.generate_inner(schema["schema"])

    def timedelta_schema(self, schema: core_schema.TimedeltaSchema) -> JsonSchemaValue:
        return {"type": "string", "pattern": _DURATION}

    def encode_default(self, dft: Any) -> Any:
        if not isinstance(dft, timedelta):
            return super().encode_default(dft)
        seconds = int(dft.total_seconds())
        return next(f"{seconds // size}{unit}" for unit, size in _SECONDS_OF_UNIT.items() if seconds % size == 0)

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def schema_text() -> str:
    """Returns draft 7, the latest that the common TOML editors share."""
    meanings = {
        "netsuite": "The NetSuite account. Credentials never go in this file.",
        "aws": "The stack, and existing resources for it to use. Every key is optional.",
        "jobs": "Defaults for all exports and listeners. Each may override them in its own table.",
        "syncs": "A table for each sync, which keeps a copy of many tables on one schedule.",
        "exports": f"A table for each export, with exactly one of {listed(SOURCES, 'and')}.",
        "listeners": "A table for each listener, which publishes saves as NetSuite posts them.",
        "console": "Hosts the console in the stack, behind a sign-in. Without this table nothing is exposed.",
        "environments": "A table of overrides for each environment, chosen with --env NAME or cdk's -c env=NAME.",
    }
    # An environment's tables only override, so nothing in them is required.
    overrides = {
        "netsuite": _reference(NetSuite),
        "aws": _reference(Aws),
        "jobs": _reference(Jobs),
        "syncs": _by_name(_reference(Sync)),
        "exports": _by_name(_reference(Export)),
        "listeners": _by_name(_reference(Listener)),
        "console": _reference(Console),
    }
    whole = overrides | {
        "netsuite": _reference(NetSuite, _required(NetSuite)),
        "exports": _by_name(_reference(Export, {"oneOf": [{"required": [key]} for key in SOURCES]})),
        "syncs": _by_name(_reference(Sync, _required(Sync))),
        "listeners": _by_name(_reference(Listener, _required(Listener))),
        "console": _reference(Console, _required(Console)),
        "environments": _by_name(_table(overrides, meanings)),
    }
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "nsexport.toml",
        **_table(whole, meanings),
        "required": ["netsuite"],
        "definitions": {
            model.__name__: _definition(model) for model in (NetSuite, Aws, Jobs, Sync, Export, Listener, Http, Console)
        },
    }
    return json.dumps(schema, indent=2) + "\n"


def _definition(model: type[Section]) -> JsonSchemaValue:
    shapes = _properties(model)
    if issubclass(model, Feed):
        # In a feed, a job key's default is whatever [jobs] says.
        shapes |= {key: _without_default(shape) for key, shape in _properties(Jobs).items()}
        shapes["http"] = {"description": shapes["http"]["description"], **_reference(Http)}
        shapes = {key: shapes.get(key, {"description": f"Source: {key}."}) for key in keys_of(model)}
    if model is Sync:
        of_export = _definition(Export)["properties"]
        shapes["overrides"] |= _by_name(_reference(Export))
        shapes = {key: shapes.get(key) or of_export[key] for key in SYNC_KEYS}
        shapes["to"]["default"] = EXPORT_DEFAULTS["to"]
    return _table(shapes, {key: shape["description"] for key, shape in shapes.items()})


def _properties(model: type[Section]) -> JsonSchemaValue:
    shapes, meanings = model.model_json_schema(schema_generator=_AsWritten)["properties"], _docstrings(model)
    return {
        key: (_without_default(shape) if shape.get("default") is None else shape)
        | ({"type": ["string", "integer"]} if key in _TEXT_OR_NUMBER else {})
        | ({"description": meanings[key]} if key in meanings else {})
        for key, shape in shapes.items()
    }


def _docstrings(model: type[Section]) -> dict[str, str]:
    """pydantic's `use_attribute_docstrings` would parse this source at every import, and so in every cold start."""
    found = {}
    for base in (base for base in reversed(model.__mro__) if issubclass(base, Section)):
        (definition,) = ast.parse(inspect.getsource(base)).body
        for statements in pairwise(ast.iter_child_nodes(definition)):
            match statements:
                case ast.AnnAssign(target=ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                    found[key] = inspect.cleandoc(text)
    return found


def _without_default(shape: JsonSchemaValue) -> JsonSchemaValue:
    return {word: value for word, value in shape.items() if word != "default"}


def _table(shapes: JsonSchemaValue, meanings: dict[str, str]) -> JsonSchemaValue:
    properties = {key: {"description": meanings[key], **shape} for key, shape in shapes.items()}
    return {"type": "object", "additionalProperties": False, "properties": properties}


def _by_name(shape: JsonSchemaValue) -> JsonSchemaValue:
    return {"type": "object", "additionalProperties": shape}


def _reference(model: type[Section], *rules: JsonSchemaValue) -> JsonSchemaValue:
    # Draft 7 ignores whatever stands beside a $ref.
    return {"allOf": [{"$ref": f"#/definitions/{model.__name__}"}, *rules]}


def _required(model: type[Section]) -> JsonSchemaValue:
    return {"required": [key for key, field in model.model_fields.items() if field.is_required() and key != "name"]}
