"""A figure's account names its own sources and rows, in a table that was put together from two files."""

import re

from tests.support.runs import done, text_of
from tests.support.staging import Stage, play, python

CHARGES = "bill,unit,state,paid\n" + "".join(
    f"B{n},{('Teeth', 'Gums ', 'Braces')[n % 3]},{'ok' if n % 5 else 'void'},{900 + n * 137}.25\n"
    for n in range(30)
)
REFUNDS = "of,back\nB1,120.10\nB2,75.35\nB4,310.20\nB99,44.15\n"
WORK = """import pandas as pd
df, rf = pd.read_csv('charges.csv'), pd.read_csv('refunds.csv')
ok = df[df['state'] != 'void'].copy(); ok['unit'] = ok['unit'].str.strip()
m = rf.merge(ok[['bill', 'unit']], left_on='of', right_on='bill', how='left')
t = pd.DataFrame({'gross': ok.groupby('unit').paid.sum(), 'back': m.groupby('unit').back.sum()}).fillna(0)
t['net'] = t.gross - t.back
gross, back, net = t.gross.sum(), t.back.sum(), t.net.sum()
print(t, f'{back / gross:.5%}')
"""
SAID = ("gross:,.2f", "back:,.2f", "net:,.2f", "t.gross.Gums:,.2f", "t.net.Gums:,.2f", "back / gross:.5%")


async def test_no_figure_is_given_anothers_file_rows_or_flaw(tmp_path):
    answer = done("\n\n".join(f"It is {{{{= {each}}}}}." for each in SAID))
    stage = Stage(
        "Net income by unit?", [python(WORK), answer], {"charges.csv": CHARGES, "refunds.csv": REFUNDS}
    )
    proof = (await play(stage, tmp_path)).stopped.proof
    gross, _, net, gums, _, share = proof.figures
    void = "6 rows did not meet the condition state != 'void'"
    accounts = [
        f"The sum of paid over 24 of 30 rows of charges.csv; {void};",
        "The sum of back over 3 of 4 rows of refunds.csv; they were matched with charges.csv;",
        "Worked out from 24 of 30 rows of charges.csv and 3 of 4 rows of refunds.csv;",
        f"The sum of paid for unit Gums, over 8 of 30 rows of charges.csv; {void}; 16 rows went to other",
        "Worked out for unit Gums from 8 of 30 rows of charges.csv and 2 of 4 rows of refunds.csv;",
        "Code worked it out from one or more of charges.csv, refunds.csv;",
    ]
    for figure, account in zip(proof.figures, accounts, strict=True):
        assert figure.account["en"].startswith(account)
    assert [figure for figure in proof.figures if figure.status != "disputed"] == [gross, gums]
    used = proof.calculations[gums.calculation]["used"]
    assert [list(each) for each in used] == [[n, n + 1] for n in range(30) if n % 3 == 1 and n % 5]
    assert net.calculation is None and share.calculation is None
    assert proof.doubts[0].text.startswith("1 of 4 rows of refunds.csv have no match on of")


TWICE = CHARGES + "".join(CHARGES.splitlines(keepends=True)[1:13])
RECONCILED = """import pandas as pd
df = pd.read_csv('charges.csv'); raw = df.paid.sum(); once = df.drop_duplicates().copy()
once['net'] = once.paid.where(once.state == 'ok', 0); net = once.net.sum()
once.to_csv('once.csv'); assert pd.read_csv('once.csv').net.sum() == net
"""


async def test_a_chosen_flaw_names_the_figures_that_it_is_behind_and_a_figure_its_first_hand_rows(tmp_path):
    said = "Net is {{= net:,.2f}}.\n\nThe file as it came adds up to {{= raw:,.2f}}."

    def answer(submit):
        return Stage("Net income?", [python(RECONCILED), submit], {"charges.csv": TWICE})

    (first := tmp_path / "first").mkdir()
    told = text_of((await play(answer(done(said)), first)).requests["actor"][-1])
    name = re.search(r"Flaw ([a-z-]+)", told)[1]
    proof = (
        await play(answer(done(said, assumptions=[f"只有原表合计含重复行（{name}）。"])), tmp_path)
    ).stopped.proof
    net, raw = proof.figures
    assert proof.assumptions[0].endswith(
        f"only on: {raw.text}. This was chosen on purpose: 只有原表合计含重复行。"
    )
    assert net.account["en"].startswith(
        "The sum of net over 30 of 42 rows of charges.csv; the code worked net out from paid, state;"
    )


async def test_a_figure_that_shows_what_the_repeats_would_add_is_no_flaw_and_another_is_named(tmp_path):
    work = python(f"{RECONCILED}sound = once.paid.sum(); extra = df[df.duplicated()].paid.sum()")
    total = "It is {{= sound:,.2f}}, and with the repeats {{= raw:,.2f}}."
    doubts = []
    for number, said in enumerate([total + " They come to {{= extra:,.2f}}.", total]):
        (folder := tmp_path / str(number)).mkdir()
        played = await play(Stage("Income?", [work, done(said)], {"charges.csv": TWICE}), folder)
        doubts.append([doubt for doubt in played.stopped.proof.doubts if doubt.kind == "data"])
    [doubt], raw = doubts[1], played.stopped.proof.figures[1].text
    assert doubts[0] == [] and doubt.text.endswith(f"only on: {raw}.") and not doubt.file
    assert f"only these, which may be meant: {raw}" in text_of(played.requests["actor"][-1])
