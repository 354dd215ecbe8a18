"""Which records an export has wrong, by the account's history of saves."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

from tests.fault_simulation.feeds import OVERLAP
from tests.fault_simulation.shouting import is_dropped

LONG_AGO = datetime.min.replace(tzinfo=UTC)


class Truth:
    def __init__(self, account, feeds):
        self._account, self._feeds = account, feeds
        # By export, when the latest run or pass that compared every row began.
        self.compared_at = defaultdict(lambda: LONG_AGO)
        # A person has accepted that the role cannot see the branch.
        self.is_branch_given_up = False

    def versions(self, name, id):
        return self._account.history[self._feeds.views[name].table].get(id, [])

    def owes_event(self, name, id, marker, *, is_backfilled):
        if name in self._feeds.listeners:
            return True
        versions = self.versions(name, id)
        is_quiet = any(one.is_quiet and one.marker == marker for one in versions)
        return not is_quiet and not (is_backfilled and versions[-1].marker != marker)

    def shown(self, name, marker):
        return None if marker and self._feeds.views[name].part == "transform" and is_dropped(marker) else marker

    def given_up(self, name):
        return self._account.of_branch[self._feeds.views[name].table] if self.is_branch_given_up else ()

    def wrong(self, name, state, as_of, compared_at=None):
        """Returns the latest version of each record that was last saved before `as_of`, and reads otherwise.

        A delta owes a quiet change only once it has compared every row.
        """
        view, found = self._feeds.views[name], {}
        compared_at = compared_at or self.compared_at[name]
        given_up = self.given_up(name)
        for id, (*_, last) in self._account.history[view.table].items():
            is_quiet = view.mode == "delta" and (last.is_quiet or not (last.marker or view.tells_deletions))
            is_owed = last.visible_at < (min(as_of, compared_at) if is_quiet else as_of) and id not in given_up
            if is_owed and state.get(id) != self.shown(name, last.marker):
                found[id] = last
        return found

    def verifiable(self, name, state, watermark, now):
        """Returns the wrong records that `verify` has to list. It compares only keys and timestamps."""
        # Where daylight saving repeats an hour, the next poll looks back that much further.
        settled = watermark - timedelta(seconds=OVERLAP + 1, hours="daylight-saving" in self._feeds.plot)

        def shows(id, last):
            if last.marker is None:
                return last.is_quiet
            held = {
                _second(one.timestamp) for one in self.versions(name, id) if one.marker and one.marker == state.get(id)
            }
            return last.timestamp < settled and _second(last.timestamp) not in held

        # A line is excused by any save of its transaction.
        if self._feeds.views[name].table == "transactionline":
            return {}
        return {id: last for id, last in self.wrong(name, state, now, now).items() if shows(id, last)}


def described(wrong, state):
    return "; ".join(f"{id} reads {state.get(id)} and not {last.marker}" for id, last in wrong.items())


def _second(timestamp):
    return timestamp.replace(microsecond=0)
