import pytest

from tests.config.test_keys import parse, refusal

CONSOLE = '[console]\nissuer = "https://login.example.com/"\nclient_id = "nsexport"\n'


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (CONSOLE, "lets nobody in"),
        (CONSOLE + 'viewers = "*"', "is not an email address"),
        (CONSOLE.replace("https", "http") + 'viewers = "a@example.com"', "is not a provider's https address"),
        (CONSOLE + 'viewers = "a@example.com"\nclient_secret = "s"', "NsexportConsoleSecret"),
    ],
)
def test_a_console_that_could_not_work_or_would_be_open_is_refused(table, words):
    assert words in refusal(table)


def test_a_console_that_is_left_out_needs_no_other_key():
    assert parse("[console]\nenabled = false").console is None


def test_a_letter_that_only_folds_to_an_operators_is_a_strangers():
    console = parse(CONSOLE + 'operators = "Kim@example.com"').console
    assert [console.role_of(f"{letter}im@example.com") for letter in "kK\u212a"] == ["operator", "operator", None]
