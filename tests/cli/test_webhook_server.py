import sqlite3
from contextlib import closing

from nsexport.cli.webhook_server import serve_webhooks
from nsexport.config import load_config
from nsexport.wiring.local import LocalDeployment
from tests.support.webhooks import ORDERS, SECRET, post, save


def test_save_that_the_database_cannot_store_gets_503_and_its_cause_is_told(project, capsys):
    project.configure(ORDERS)
    with closing(LocalDeployment(load_config(project.config_file), project.state)) as deployment:
        with closing(sqlite3.connect(project.state / "state.sqlite")) as database:
            database.execute("DROP TABLE items")
        with serve_webhooks(deployment.runtime, SECRET, port=0) as url:
            assert post(int(url.rpartition(":")[2]), "a", save(901)) == 503
    assert "state.sqlite is damaged" in capsys.readouterr().err
