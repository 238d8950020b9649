"""A chat is told whether to forward a result, and has a button for its worst doubt."""

from milepost.interfaces.chat import admission
from tests.chat.platforms import platform
from tests.support.receipts import SALES, WRONG_MEAN, mend, staged
from tests.support.staging import Cast


async def test_a_disputed_result_says_so_and_its_button_works_once(serving, until, monkeypatch):
    stage = staged("disputed")
    with platform("webhook") as far:
        for variable, value in far.env:
            monkeypatch.setenv(variable, value)
        async with serving(Cast(stage, ""), {"webhook": far.table}, plays_examiners=True) as (engine, _):
            far.write(f"/pair {admission.new_code(engine.store, 'me')}")
            await until(lambda: far.saying("Paired"))
            far.write(stage.goal, file=("sales.csv", SALES.encode()))
            (post,) = await until(lambda: far.saying("is done, but disputed"))
            order = [f"{WRONG_MEAN} [disputed", "Do not forward", "✗ The answer has", "→ Find out", "✓ "]
            assert sorted(order, key=post.text.index) == order
            mend(stage)
            far.decide(post, "Find the difference")
            (mended,) = await until(lambda: far.saying("is done, verified"))
            assert "You can forward this" in mended.text and "✗" not in mended.text
            far.decide(post, "Find the difference")
            await until(lambda: far.saying("no longer the latest"))
