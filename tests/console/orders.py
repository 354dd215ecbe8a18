from datetime import timedelta

ORDERS = '[exports.orders]\nrecord = "salesorder"\ncolumns = ["tranid"]\nmode = "delta"\nto = ["files", "http"]\n'


def drain(cloud, minutes=2):
    for _ in range(minutes):
        while cloud.deliver():
            pass
        cloud.clock.advance(timedelta(minutes=1))
        cloud.sweep()


def refuse_orders(cloud, tranids, settings=""):
    """Each order is refused with a reply that quotes it. The target takes whatever comes later."""
    cloud.deploy(ORDERS + cloud.target.setting + settings)
    cloud.target.answer = lambda event: (422, f"No address for {event['data']['tranid']}")
    rows = [{"id": id, "recordtype": "salesorder", "tranid": tranid} for id, tranid in enumerate(tranids, 1)]
    cloud.sim.data.insert_many("transaction", rows)
    cloud.run("orders")
    drain(cloud)
    cloud.target.answer = lambda event: (204,)
