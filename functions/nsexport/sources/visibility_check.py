"""Keeps a source from passing over the rows of a subsidiary or a book that the role has stopped seeing."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import Field

from nsexport.config import Export
from nsexport.model.items import Items
from nsexport.model.source import FullLoadNeeded, Host
from nsexport.model.stored import Stored
from nsexport.model.visibility import NOUNS, Visibility, newly_seen
from nsexport.netsuite.visibility import read_visibility
from nsexport.pipeline.runtime import Runtime

# A table that the role could not list is asked about again after this, as a permission may have been given.
_EMPTY_TRUSTED_FOR = timedelta(hours=1)


class _Seen(Stored):
    """It is a table item, so that it outlives the loss of the work files."""

    visibility: Visibility = Field(default={}, alias="sight")
    noted_at: datetime | None = None


def _notes(runtime: Runtime) -> Items[_Seen]:
    return runtime.items("sights", _Seen)


def note_visibility(runtime: Runtime, export: str, visibility: Visibility) -> None:
    def change(seen: _Seen) -> None:
        seen.visibility, seen.noted_at = visibility, runtime.clock.now()

    _notes(runtime).update(export, _Seen(), change)


def carry_visibility(runtime: Runtime, old: str, new: str) -> None:
    if (seen := _notes(runtime).get(old)) and seen.noted_at:
        note_visibility(runtime, new, seen.visibility)


@dataclass
class VisibilityCheck:
    runtime: Runtime
    export: Export
    host: Host
    # With this, what the role sees is stored even outside a run. Without it, trying a role out binds no later run.
    binds: bool = False
    _noted: Visibility | None = None

    def known(self, *, is_full: bool = False, cached: Visibility | None = None) -> Visibility:
        """Returns all that the role has seen since a person last accepted a loss.

        `cached` counts until a run has noted any.
        """
        # The other modes have no watermark and no current state, so for them there is nothing to look at.
        if self.export.mode not in ("all", "delta"):
            return {table: {} for table in NOUNS}
        if self._noted is not None and not is_full:
            return self._noted
        seen = _notes(self.runtime).get(self.export.name) or _Seen(visibility=cached or {})
        if seen.visibility and seen.noted_at is None:
            self.note(seen.visibility)
        is_fresh = not is_full and seen.noted_at and self.runtime.clock.now() - seen.noted_at < _EMPTY_TRUSTED_FOR
        return {table: names for table, names in seen.visibility.items() if names or is_fresh}

    def note(self, visibility: Visibility) -> None:
        self._noted = visibility
        if self.binds or self.host.is_run:
            note_visibility(self.runtime, self.export.name, visibility)

    def look(self, is_full: bool = False) -> Visibility:
        """Raises if the role sees less than it did."""
        known = self.known(is_full=is_full)
        if (now := read_visibility(self.runtime.netsuite(), known)) != known:
            self.note(now)
        return now


def check_can_poll(published_with: Visibility, now: Visibility) -> None:
    if gained := newly_seen(published_with, now):
        raise FullLoadNeeded(f"The role now sees {gained}, whose earlier rows no poll would read.")
