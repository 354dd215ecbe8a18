from nsexport.jobs import runs
from nsexport.operations.status import export_status
from tests.support.cloud import Cloud
from tests.support.customers import add_customers, export


def test_export_is_not_ok_until_a_run_has_succeeded(sim):
    def health_after_cancelled_run():
        cloud.clock.sleep(1)
        cloud.trigger("customers")
        runs.cancel(cloud.runtime, "customers", cloud.state("customers").run.id)
        return export_status(cloud.runtime, "customers").health

    add_customers(sim, [1])
    with sim.serve() as base_url:
        cloud = Cloud(sim, base_url)
        cloud.deploy(export())
        assert health_after_cancelled_run() == "never run"
        cloud.run("customers")
        assert health_after_cancelled_run() == "ok"
