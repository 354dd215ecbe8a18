"""What `status` and `sync.succeeded` tell a person, held against what the tables and files really hold."""

import json
from datetime import datetime

from nsexport.operations.status import export_status
from tests.fault_simulation.feeds import ABSENT
from tests.fault_simulation.published import began
from tests.fault_simulation.truth import described


class Status:
    def __init__(self, stack, feeds, witness, truth, trace):
        self._stack, self._feeds, self._witness, self._truth = stack, feeds, witness, truth
        self._require = trace.require

    def of(self, name):
        return export_status(self._stack.onlooker(), name, runs=1)

    def watch(self, call, args):
        """It looks after each write that can change an export's health, or its rows."""
        if call == "bus.put":
            for event in args[0]:
                if event.type == "sync.succeeded":
                    self._check_sync_event(json.loads(event.detail))
        elif call == "tables.swap":
            self._check(args[0])
        elif call in ("table.put", "table.delete"):
            partition, key = args if call == "table.delete" else (args[0].partition, args[0].key)
            if partition in ("exports", "verdicts"):
                self._check(key)
            elif partition.startswith("problems/"):
                self._check(partition.split("/")[1])

    def _check(self, name):
        view, witness = self._feeds.views.get(name), self._witness
        # A run changes neither the watermark nor a row before its commit.
        if (
            not view
            or view.mode not in ("all", "delta")
            or (witness.is_running(name) and not witness.run(name).get("commit"))
        ):
            return
        if (report := self.of(name)).health != "ok":
            return
        latest = witness.publications[name][-1:]
        as_of = report.watermark if view.mode == "delta" else latest and began(latest[0].manifest)
        self._require(as_of, 7, f"{name} is ok, and has published nothing")
        self._check_rows(name, as_of, "is ok")

    def _check_sync_event(self, detail):
        synced = [name for name, view in self._feeds.views.items() if view.part == "sync"]
        is_whole = (sorted(detail["exports"]), detail["absent"]) == (sorted(synced), [ABSENT])
        self._require(is_whole, 7, f"sync.succeeded covers {detail['exports']}, and lacks {detail['absent']}")
        for name in synced:
            self._check_rows(name, datetime.fromisoformat(detail["watermark"]), "is in sync.succeeded")

    def _check_rows(self, name, as_of, claim):
        for place, state in self._witness.holdings(name).items():
            wrong = self._truth.wrong(name, state, as_of)
            self._require(not wrong, 7, f"{name} {claim} as of {as_of}, and in its {place} {described(wrong, state)}")
