import re
import shlex

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from nsexport.cli.app import app

COMMANDS = get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_that_uses_only_the_commands_options(name):
    printed = CliRunner().invoke(app, [name, "--help"], terminal_width=400).stdout
    examples = re.findall(rf"nsexport {name}\b(.*)", printed.partition("Example")[2].partition("\nOptions:")[0])
    assert examples
    known = {flag for parameter in COMMANDS[name].params for flag in (*parameter.opts, *parameter.secondary_opts)}
    assert {word for word in shlex.split(examples[0]) if word.startswith("--")} <= known
