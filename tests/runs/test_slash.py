import pytest

from milepost.errors import UsageError
from milepost.runs import slash


@pytest.mark.parametrize("where", ["local", "chat"])
@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("/save sales", "/recipe save sales"),
        ("/audit never", "/set audit never"),
        ("/zone@a_bot Asia/Shanghai", "/set timezone Asia/Shanghai"),
        ("/maychange a b", "/set may_change a b"),
    ],
)
def test_two_spellings_are_one_command_in_both_places(where, short, long):
    typed = slash.parse(short, where)
    assert typed == slash.parse(long, where) and typed.command


@pytest.mark.parametrize("rest", ["max_cost 9", "--max-steps=9", "approve never"])
def test_a_chat_cannot_set_caps_or_approval(rest):
    assert slash.setting(rest, "local")[1] in ("9", "never")
    with pytest.raises(UsageError, match="one of: audit, model, timezone, may_change"):
        slash.setting(rest, "chat")


def test_a_chat_has_no_command_for_the_hosts_files():
    assert [slash.parse(f"/{name} a", "chat").command for name in ("attach", "diff", "undo")] == [None] * 3


def test_a_path_is_no_command():
    assert slash.parse("/tmp/a.csv has the data", "local") is None
