from hypothesis import given
from hypothesis import strategies as st

from milepost import secrets
from milepost.engine.run import without_secrets
from milepost.events import ToolStarted


@given(st.text(st.characters(codec="utf-8"), max_size=6), st.sampled_from(["", "\udcff"]))
def test_no_spelling_of_a_secret_or_stray_byte_reaches_the_log(tail, stray):
    secrets.protect(secret := f"s3cr3t-v4lue{tail}")
    event = without_secrets(ToolStarted(call="c1", name="x", arguments={"list": [f"{stray} {secret}"]}))
    assert "s3cr3t" not in event.model_dump_json()
