from datetime import timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, StrictBool

from nsexport.config.durations import duration_between
from nsexport.config.families import FAMILIES, parse_listened_record
from nsexport.config.feed import Feed
from nsexport.config.identifiers import FieldId
from nsexport.config.saves import CREATIONS, parse_context, parse_execution_type
from nsexport.config.section import ONE_OR_MANY
from nsexport.model.fingerprint import fingerprint

# This is more than one run takes from the inbox, so it never stops a run.
_ANY_NUMBER_OF_SAVES = 10_000


def _at_least_one(example: str) -> AfterValidator:
    def check(names: tuple[str, ...]) -> tuple[str, ...]:
        if not names:
            raise ValueError(f'is empty. Name at least one, such as "{example}".')
        return tuple(dict.fromkeys(names))

    return AfterValidator(check)


_Record = Annotated[str, AfterValidator(parse_listened_record)]
_Context = Annotated[str, AfterValidator(parse_context)]
_ExecutionType = Annotated[str, AfterValidator(parse_execution_type)]


class Listener(Feed):
    record: Annotated[tuple[_Record, ...], ONE_OR_MANY, _at_least_one("salesorder")]
    """One or more record types, or a family: "customer", "entity", "item" or "transaction"."""
    contexts: Annotated[tuple[_Context, ...], ONE_OR_MANY, _at_least_one("User Interface")]
    """Where a save must come from, such as "User Interface" or "Web Store"."""
    on: Annotated[tuple[_ExecutionType, ...], ONE_OR_MANY, _at_least_one("create")]
    """Execution types, such as "create", "edit", "inline edit", "approve" or "delete"."""
    fields: Annotated[tuple[FieldId, ...], ONE_OR_MANY, _at_least_one("tranid")] | None = None
    """Ids of the body fields to send. By default all."""
    sublists: Annotated[tuple[FieldId, ...], ONE_OR_MANY] = ()
    """Ids of the sublists to send, such as "item"."""
    reload_record: StrictBool = False
    """Load the saved record, so that new lines have their ids."""
    skip_field: FieldId | None = None
    """A checkbox. When it is ticked, that one save is not sent, and the box is cleared."""
    expect_every: Annotated[timedelta, duration_between("1s", "366d")] | None = None
    """The longest silence before an alarm, such as "3d". Nights and weekends count."""

    @property
    def most_rejected(self) -> int:
        return _ANY_NUMBER_OF_SAVES if self.max_rejected is None else self.max_rejected

    @property
    def record_types(self) -> tuple[str, ...]:
        return tuple(sorted({member for name in self.record for member in FAMILIES.get(name, (name,))}))

    @property
    def execution_types(self) -> tuple[str, ...]:
        return tuple(sorted({*self.on, *(CREATIONS if "create" in self.on else ())}))

    @property
    def script_settings(self) -> dict[str, Any]:
        """Returns all that the script in NetSuite needs. The order of a list in the file does not show in it."""
        return {
            "name": self.name,
            "record_types": list(self.record_types),
            "contexts": sorted(self.contexts),
            "execution_types": list(self.execution_types),
            "fields": None if self.fields is None else sorted(self.fields),
            "sublists": sorted(set(self.sublists)),
            "reload_record": self.reload_record,
            "skip_field": self.skip_field,
        }

    @property
    def subject(self) -> str:
        """Covers which saves it hears, whatever its name."""
        return fingerprint({key: self.script_settings[key] for key in ("record_types", "contexts", "execution_types")})

    @property
    def script_fingerprint(self) -> str:
        return fingerprint(self.script_settings)
