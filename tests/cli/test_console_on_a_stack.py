import re
from contextlib import contextmanager

from nsexport.cli import console_server
from nsexport.console.app import create_app
from nsexport.console.token_door import TokenDoor
from tests.support.customers import IDS


def test_the_console_leaves_a_run_to_the_stack_and_explains_what_aws_refuses(project, stack, monkeypatch):
    pages = {}

    @contextmanager
    def visit(site, port):
        door = TokenDoor("ann")
        door.host = "localhost"
        browser = create_app(site, door).test_client()
        browser.get(door.address)
        token = re.search(r'csrf_token" value="([^"]+)', browser.get("/exports/customers").text)[1]
        run = browser.post("/exports/customers/run", data={"csrf_token": token}).location
        stack.drain()
        pages["run"] = browser.get(run).text
        stack.refusals["Query"] = "AccessDeniedException"
        pages["refused"] = browser.get("/")
        raise KeyboardInterrupt
        yield

    monkeypatch.setattr(console_server, "_serving", visit)
    assert project.cli("console").exit_code == 0
    assert f"<dt>Rows published</dt><dd>{len(IDS)}</dd>" in pages["run"]
    assert (pages["refused"].status_code, "Query" in pages["refused"].text) == (409, True)
