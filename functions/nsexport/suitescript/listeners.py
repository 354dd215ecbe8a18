"""All that listeners need inside NetSuite."""

import json
from collections.abc import Iterable, Iterator, Sequence

from nsexport.config.listener import Listener
from nsexport.model.errors import UsageError
from nsexport.suitescript.checkboxes import Checkbox, checkbox_part
from nsexport.suitescript.kinds import can_hold
from nsexport.suitescript.outbox import OUTBOX_SETTINGS, outbox_part
from nsexport.suitescript.sdf import NOTICE, Part, read_scripts
from nsexport.suitescript.user_event import user_event_part

_SCRIPTS = (
    "data.js",
    "decimal.js",
    "listener.js",
    "outbox.js",
    "sender.js",
    "signature.js",
    "skip.js",
    "tick.js",
    "webhook.js",
)
_SECRETS = {"webhook": "custsecret_nsexport_webhook", "outbox": "custsecret_nsexport_outbox"}


def listener_parts(
    listeners: Iterable[Listener], url: str | None, earlier_types: Iterable[str], exported_fields: Sequence[str]
) -> list[Part]:
    ordered = sorted(listeners, key=lambda listener: listener.name)
    return [
        Part(scripts=read_scripts(_SCRIPTS) | {"settings.js": _settings(ordered, url, exported_fields)}),
        user_event_part(ordered, earlier_types),
        outbox_part(is_sending=url is not None),
        checkbox_part(_skip_boxes(ordered)),
    ]


def _settings(listeners: Sequence[Listener], url: str | None, exported_fields: Sequence[str]) -> str:
    settings = {
        "format_version": 1,
        "url": url,
        "secrets": _SECRETS,
        **OUTBOX_SETTINGS,
        "exported_fields": list(exported_fields),
        "listeners": [each.script_settings | {"fingerprint": each.script_fingerprint} for each in listeners],
    }
    return f"/**\n * {NOTICE}\n *\n * @NApiVersion 2.1\n */\ndefine([], () => ({json.dumps(settings, indent=2)}));\n"


def _skip_boxes(listeners: Sequence[Listener]) -> Iterator[Checkbox]:
    holders: dict[str, set[str]] = {}
    for listener in listeners:
        if not (field_id := listener.skip_field):
            continue
        if not (record_types := [name for name in listener.record_types if can_hold(name, field_id)]):
            raise UsageError(
                f"listeners.{listener.name}.skip_field: {field_id!r} is no custom field of "
                f"{', '.join(listener.record)}. Its id starts with custbody on a transaction, custentity on an "
                "entity, custitem on an item, custevent on an activity or a case, and custrecord on any other record."
            )
        holders.setdefault(field_id, set()).update(record_types)
    for field_id, names in sorted(holders.items()):
        help_text = "Tick this to keep one save from being exported. It is cleared after the save."
        yield Checkbox(field_id, "Skip Export", help_text, tuple(sorted(names)))
