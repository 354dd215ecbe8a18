import json

from jsonschema import Draft7Validator

from nsexport.config.schema import schema_text

SCHEMA = json.loads(schema_text())


def schema_faults(document):
    """Editors check a TOML date as its text."""
    as_json = json.loads(json.dumps(document, default=str))
    return [f"{fault.json_path}: {fault.message}" for fault in Draft7Validator(SCHEMA).iter_errors(as_json)]
