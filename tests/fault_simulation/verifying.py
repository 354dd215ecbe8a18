"""Runs `verify`, and judges its verdict by the account's history."""

from tests.fault_simulation.truth import described


def verify_by_hand(world, name):
    """Returns the finding, if the comparison got to its end."""
    began, before = world.scheduler.now(), _state(world, name)
    owed, wrong = _verifiable(world, name), world.truth.wrong(name, before, began, began)
    if (finding := world.person.verify(name)) is None:
        return None
    report, require = finding.report, world.trace.require
    listed = set(map(int, (*report.missing, *report.extra, *report.stale)))
    world.trace.note(f"verify {name} lists {sorted(listed)}")
    missed = {id: last for id, last in _still_owed(world, name, owed).items() if id not in listed}
    require(not missed, 7, f"verify {name} overlooks that {described(missed, before)}")
    slandered = [id for id in sorted(listed - wrong.keys()) if world.truth.versions(name, id)[-1].visible_at < began]
    is_of_lines = world.feeds.views[name].table == "transactionline"
    require(not slandered or is_of_lines, 7, f"verify {name} lists {slandered}, which are right")
    return finding


def verify_on_schedule(world, name):
    owed = _verifiable(world, name)
    if world.verify_on_schedule(name) and (missed := _still_owed(world, name, owed)):
        what = f"{name} is ok after a scheduled verify, and {described(missed, _state(world, name))}"
        world.trace.require(world.status.of(name).health != "ok", 7, what)


def verify_and_repair(world, name):
    if (finding := verify_by_hand(world, name)) and finding.report.differences:
        world.person.repair(name, finding)


def audit_repaired(world, name):
    left = _verifiable(world, name)
    world.trace.require(not left, 8, f"after a repair of {name}, {described(left, _state(world, name))}")


def _still_owed(world, name, owed):
    return {id: last for id, last in _verifiable(world, name).items() if owed.get(id) == last}


def _verifiable(world, name):
    """While a run is unfinished, the watermark may be ahead of what it has delivered."""
    watermark = world.status.of(name).watermark
    if not watermark or world.witness.run(name)["status"] != "succeeded":
        return {}
    return world.truth.verifiable(name, _state(world, name), watermark, world.scheduler.now())


def _state(world, name):
    return next(iter(world.witness.holdings(name).values()))
