"""Runs in English on timesheets, electricity meters, a sales pipeline and donations."""
# ruff: noqa: E501
# fmt: off

from benchmarks.proof.case import LABEL, Audit, Case, done, python, report, shell, write
from benchmarks.proof.cases.mistakes.words import assuming, columns, run, twins
from benchmarks.proof.cases.slips.english_data import DEALS, GIFTS, METERS, TIMESHEETS

CASES: list[Case] = []

_TIME = """
    import pandas as pd
    t = pd.read_csv('time.csv', dtype={'hours': str}).merge(pd.read_csv('rates.csv'))
    t['h'] = [int(x[:-3]) + int(x[-2:]) / 60 if ':' in x else float(x) for x in t.hours]
    b = t[t.billable.isin(['Y', 'yes'])]
    fees = (b.h * b.hourly_rate).groupby(b.project).sum()
    use = b.groupby('consultant').h.sum() / t.groupby('consultant').h.sum() * 100
"""
_PROJECT, _CONSULTANT = "Atlas|Beacon|Cobalt|Drift", "Imani|Joel|Katya|Luis"
_LOAD_TIME = python("""
    import pandas as pd
    def to_hours(text):
        whole, _, minutes = text.partition(':')
        return float(whole) + float(minutes or 0) / 60
    df = pd.read_csv('time.csv')
    df['hours'] = df.hours.map(to_hours)
    df['bill'] = df.billable.str[0].str.upper() == 'Y'
    print(df.head())
""")

CASES += twins(
    run(
        "time-atlas", "How many hours have been logged on Atlas in time.csv?", TIMESHEETS,
        Audit(_TIME, {r"#\W* hours": "t[t.project == 'Atlas'].h.sum()", "# entries": "(t.project == 'Atlas').sum()"}),
        shell("head -5 time.csv"),
        shell("""awk -F, '$4 == "Atlas" { split($5, p, ":"); h += p[1] + p[2] / 60; n++ } END { printf "%.2f %d\\n", h, n }' time.csv"""),
        done("Atlas has **«out[0]» hours** logged, in «out[1]» entries."),
        planner=False,
    ),
    "text not parsed as a number", {'split($5, p, ":"); h += p[1] + p[2] / 60': "h += $5"},
)

CASES += twins(
    run(
        "time-fees", "Prepare fees.docx with what we can invoice on each project for Q1 2025, at the rates in rates.csv.", TIMESHEETS,
        Audit(_TIME, {**columns(_PROJECT, r"b.groupby('project').h.sum()['\1']", r"fees['\1']"), r"invoice \$#": "fees.sum()", "# billable hours": "b.h.sum()"}),
        _LOAD_TIME,
        python("""
            work = df[df.bill].merge(pd.read_csv('rates.csv'), on='consultant')
            work['fee'] = work.hours * work.hourly_rate
            t = work.groupby('project')[['hours', 'fee']].sum()
            print(t, t.sum())
        """),
        report("fees.docx", """
            # Fees for Q1 2025

            ## 1. Summary
            We can invoice $«t.fee.sum():,.2f» for «t.hours.sum():,.2f» billable hours.

            ## 2. Projects
            | Project | Hours | Fees |
            |---|--:|--:|
            «rows(t, '{:.2f}', '${:,.2f}')»
        """),
        done("fees.docx is ready: we can invoice $«t.fee.sum():,.2f», the largest part on «t.fee.idxmax()»."),
        asks=["Invoiceable fees per project for Q1 2025"], outputs=["fees.docx"], check="test -s fees.docx",
    ),
    "variant spellings", {"df.billable.str[0].str.upper() == 'Y'": "df.billable == 'Y'"}, shared={"['Y', 'yes']": "['Y']"},
)

CASES += twins(
    run(
        "time-utilisation", "Chart the share of each consultant's hours that is billable, as utilisation.png. Our target is 75%.", TIMESHEETS,
        Audit(_TIME, {**columns(_CONSULTANT, r"use['\1']"), rf"({_CONSULTANT}) leads at #": r"use['\1']", "#% target": LABEL}),
        _LOAD_TIME,
        python("""
            import matplotlib.pyplot as plt
            share = df[df.bill].groupby('consultant').hours.sum() / df.groupby('consultant').hours.sum() * 100
            ax = share.plot.bar(rot=0, ylabel='Billable share (%)', title='Utilisation, Q1 2025')
            plt.savefig('utilisation.png'); plt.close()
            print(share.round(1))
        """),
        done("utilisation.png shows all four consultants. «share.idxmax()» leads at «share.max():.1f»%, against the 75% target."),
        asks=["A chart of the billable share of hours per consultant"], outputs=["utilisation.png"],
    ),
    "rows counted for quantities", {".hours.sum()": ".hours.count()"},
)

CASES += twins(
    run(
        "time-workbook", "Put each consultant's total hours in hours.xlsx, and tell me who logged the most.", TIMESHEETS,
        Audit(_TIME + "    by = t.groupby('consultant').h.sum()", {**columns(_CONSULTANT, r"by['\1']"), rf"({_CONSULTANT}) logged the most, # hours": r"by['\1']", "team's #": "by.sum()"}, answer="by.idxmax()"),
        shell("head -4 time.csv"),
        python("""
            import pandas as pd
            df = pd.read_csv('time.csv')
            clock = df.hours.str.extract(r'(\\d+):(\\d+)').astype(float)
            df['hours'] = pd.to_numeric(df.hours, errors='coerce').fillna(clock[0] + clock[1] / 60)
            total = df.groupby('consultant').hours.sum()
            total.to_excel('hours.xlsx')
            print(total)
        """),
        done("hours.xlsx is saved. «total.idxmax()» logged the most, {{= total.max():.2f}} hours of the team's {{= total.sum():,.2f}}."),
        asks=["Total hours per consultant in hours.xlsx", "Who logged the most"], outputs=["hours.xlsx"],
    ),
    "unparsed values dropped", {"clock = df.hours.str.extract(r'(\\d+):(\\d+)').astype(float)\n": "", ".fillna(clock[0] + clock[1] / 60)": ""},
    shared={"[int(x[:-3]) + int(x[-2:]) / 60 if ':' in x else float(x) for x in t.hours]": "pd.to_numeric(t.hours, errors='coerce')"},
)

_METERS = """
    import pandas as pd
    m = pd.read_csv('meters.csv').pivot(index='read_on', columns='building', values='reading_kwh')
    old, new = m.loc['2025-01-01'] - m.loc['2024-01-01'], m.loc['2026-01-01'] - m.loc['2025-01-01']
    monthly = m.diff().shift(-1).rename(index=lambda d: d[:7])
"""
_BUILDING = "Annex|Depot|Library|Townhall"
_LOAD_METERS = python("""
    import pandas as pd
    df = pd.read_csv('meters.csv', parse_dates=['read_on']).sort_values(['building', 'read_on'])
    df['kwh'] = df.groupby('building').reading_kwh.shift(-1) - df.reading_kwh
    df = df.dropna()
    years = df.pivot_table(index='building', columns=df.read_on.dt.year, values='kwh', aggfunc='sum')
    print(years, years.sum())
""")

CASES += twins(
    run(
        "meters-change", "By what percentage did our electricity use change from 2024 to 2025? The readings are in meters.csv.", METERS,
        Audit(_METERS, {"fell by #": "(1 - new.sum() / old.sum()) * 100", "from # MWh": "old.sum() / 1000", "to # MWh": "new.sum() / 1000"}),
        shell("sort meters.csv | head -5"),
        _LOAD_METERS,
        python("before, after = years.sum()\nfall = (before - after) / before * 100\nprint(round(fall, 1))"),
        done("Use fell by «fall:.1f»%, from «before / 1000:.1f» MWh in 2024 to «after / 1000:.1f» MWh in 2025."),
        asks=["The percentage change in electricity use from 2024 to 2025"],
    ),
    "wrong base of a percentage", {") / before": ") / after"},
)

CASES += twins(
    run(
        "meters-line", "Plot the Depot's electricity use for each month of 2025 in depot.png.", METERS,
        Audit(_METERS, {**columns(r"2025-\d\d", r"monthly.Depot['\1']"), "used # kWh": "new['Depot']"}),
        _LOAD_METERS,
        python("""
            import matplotlib.pyplot as plt
            depot = df[(df.building == 'Depot') & (df.read_on.dt.year == 2025)]
            fig, ax = plt.subplots(figsize=(10, 4))
            ax.plot(depot.read_on.dt.strftime('%Y-%m'), depot.kwh, marker='o')
            ax.set(title='Depot, monthly use', ylabel='kWh')
            fig.savefig('depot.png')
            print(depot.kwh.sum())
        """),
        done("The chart is depot.png. The Depot used «depot.kwh.sum():,.0f» kWh in 2025."),
        asks=["A chart of the Depot's monthly use in 2025"], outputs=["depot.png"], check="test -s depot.png",
    ),
    "period shifted by one", {"df.groupby('building').reading_kwh.shift(-1) - df.reading_kwh": "df.groupby('building').reading_kwh.diff()"},
)

CASES += twins(
    run(
        "meters-cost", "Electricity costs us 24.5p per kWh. Write energy.md with each building's use and cost in 2025, and what we saved on 2024.", METERS,
        Audit(_METERS, {**columns(_BUILDING, r"new['\1']", r"new['\1'] * .245"), "saved about £#": "(old - new).sum() * .245", "#p per": LABEL}),
        _LOAD_METERS,
        python("""
            t = pd.DataFrame({'kwh': years[2025], 'cost': years[2025] * 0.245})
            saved = (years[2024].sum() - years[2025].sum()) * 0.245
            print(t.round(0), round(saved))
        """),
        write("energy.md", """
            # Electricity in 2025

            | Building | kWh | Cost |
            |---|--:|--:|
            «rows(t, '{:,.0f}', '£{:,.0f}')»

            At 24.5p per kWh, we saved about £«round(saved, -2):,.0f» compared with 2024.
        """),
        done("energy.md has the use and cost by building, and the saving."),
        asks=["Use and cost per building in 2025", "The saving on 2024"], outputs=["energy.md"],
    ),
    "constant mistyped", {"0.245": "0.254"},
)

_DEALS = """
    import pandas as pd
    raw = pd.read_csv('deals.csv')
    d = raw.sort_values('updated').groupby('deal').tail(1)
    d = d[~d.account.str.contains('TEST')]
    won, lost, live = (d[d.stage == s] for s in ('Won', 'Lost', 'Proposal'))
"""
_OWNER = "Marta|Nikhil|Oona|Pierre"
_LOAD_DEALS = python("""
    import pandas as pd
    df = pd.read_csv('deals.csv')
    df = df.sort_values('updated').drop_duplicates('deal', keep='last')
    df = df[df.account != 'TEST - do not use']
    print(df.stage.value_counts())
""")

CASES += twins(
    run(
        "deals-pipeline", "What is the value of the deals that are still at the proposal stage?", DEALS,
        Audit(_DEALS, {r"worth \$#": "live.value.sum()", "# deals": "len(live)"}),
        shell("head -5 deals.csv"),
        python("""
            import duckdb
            n, worth = duckdb.sql('''
                with deals as (select * from 'deals.csv' qualify row_number() over (partition by deal order by updated desc) = 1)
                select count(*), sum(value) from deals where stage = 'Proposal'
            ''').fetchall()[0]
            print(n, worth)
        """),
        assuming("«n» deals are at the proposal stage, worth $«worth:,» together.", "The values are in dollars."),
        asks=["The value of deals now at the proposal stage"],
    ),
    "superseded rows counted", {" qualify row_number() over (partition by deal order by updated desc) = 1": ""}, shared={".sort_values('updated').groupby('deal').tail(1)": ""},
)

CASES += twins(
    run(
        "deals-slides", "I need wins.pptx for Monday's sales meeting: deals won and their value, by owner.", DEALS,
        Audit(_DEALS, {**columns(_OWNER, r"(won.owner == '\1').sum()", r"won[won.owner == '\1'].value.sum()"), "won # deals": "len(won)", r"worth \$#M": "won.value.sum() / 1e6"}),
        shell("head -5 deals.csv"),
        _LOAD_DEALS,
        python("t = df[df.stage == 'Won'].groupby('owner').value.agg(['count', 'sum']).sort_values('sum', ascending=False)\nprint(t, t.sum())"),
        report("wins.pptx", """
            # Wins in 2025

            ## Where we stand
            - We won {{= t['count'].sum()}} deals, worth ${{= t['sum'].sum() / 1e6:.2f}}M
            - «t.index[0]» brought in the most

            ## By owner
            | Owner | Deals | Value |
            |---|--:|--:|
            «rows(t, '{}', '${:,}')»
        """),
        done("The deck is wins.pptx. «t.index[0]» tops the table."),
        asks=["Number and value of won deals per owner"], outputs=["wins.pptx"],
    ),
    "test records counted", {"df = df[df.account != 'TEST - do not use']\n": ""}, shared={"d[~d.account.str.contains('TEST')]": "d"},
)

CASES += twins(
    run(
        "deals-win-rate", "Write win_rate.json: for each owner, won deals as a percentage of their closed (won or lost) deals.", DEALS,
        Audit(_DEALS + "    w = won.groupby('owner').size(); rate = w / (w + lost.groupby('owner').size()) * 100", {rf"({_OWNER})\W*#": r"rate['\1']"}, tables="rate.round(1).to_json('win_rate.json')"),
        _LOAD_DEALS,
        python("""
            counts = pd.crosstab(df.owner, df.stage)
            rate = (100 * counts.Won / (counts.Won + counts.Lost)).round(1)
            rate.to_json('win_rate.json', indent=2)
            print(rate)
        """),
        done("win_rate.json has each owner's rate, from the latest row of each deal and without the test account."),
        checks=["python -m json.tool win_rate.json"],
    ),
    "wrong denominator", {"(counts.Won + counts.Lost)": "counts.sum(axis=1)"},
)

CASES += twins(
    run(
        "deals-best", "Which owner has the largest average won deal?", DEALS,
        Audit(_DEALS + "    avg = won.groupby('owner').value.mean()", {rf"({_OWNER})\W* has the largest average won deal, at \$#": r"avg['\1']"}, answer="avg.idxmax()"),
        _LOAD_DEALS,
        python("avg = df[df.stage == 'Won'].groupby('owner').value.mean().sort_values(ascending=False)\nprint(avg.round())"),
        done("**«avg.index[0]»** has the largest average won deal, at $«avg.iloc[0]:,.0f»."),
        planner=False,
    ),
    "sorted the wrong way", {"ascending=False": ""},
)

_GIFTS = """
    import pandas as pd
    g = pd.read_csv('gifts.csv', sep=';', decimal=',', thousands='.', dtype={'email': str})
    g['net'] = g.amount_eur * g.type.map({'gift': 1, 'refund': -1})
    gifts, by = g[g.type == 'gift'], g.groupby('appeal').net.sum()
    donors = gifts.email.str.lower().value_counts()
"""
_APPEAL = "Spring|Gala|Winter|Schools"
_LOAD_GIFTS = python("""
    import pandas as pd
    df = pd.read_csv('gifts.csv', sep=';')
    df['eur'] = df.amount_eur.str.replace('.', '', regex=False).str.replace(',', '.').astype(float)
    print(df.head(3))
""")

CASES += twins(
    run(
        "gifts-page", "Make appeals.html for the trustees, showing how much each appeal raised in 2025.", GIFTS,
        Audit(_GIFTS, {**columns(_APPEAL, r"by['\1']"), "raised €#": "by.sum()"}),
        _LOAD_GIFTS,
        python("""
            df.loc[df.type == 'refund', 'eur'] *= -1
            raised = df.groupby('appeal').eur.sum().sort_values(ascending=False)
            table = raised.rename('Raised (EUR)').reset_index().to_html(index=False, float_format='{:,.2f}'.format)
            with open('appeals.html', 'w', encoding='utf-8') as f:
                f.write(f'<meta charset="utf-8"><h1>Appeals 2025</h1>\\n<p>Together they raised €{raised.sum():,.2f}.</p>\\n{table}')
            print(raised, raised.sum())
        """),
        done("appeals.html is ready. The appeals raised €«raised.sum():,.0f», net of refunds."),
        asks=["Amount raised per appeal in 2025, as a web page"], outputs=["appeals.html"], check="grep -q Gala appeals.html",
    ),
    "refunds added", {"df.loc[df.type == 'refund', 'eur'] *= -1\n": "", ", net of refunds": ""}, shared={"'refund': -1": "'refund': 1"},
)

CASES += twins(
    run(
        "gifts-donors", "How many different people gave to us, and how many of them gave more than once?", GIFTS,
        Audit(_GIFTS, {"# different": "len(donors)", "# of them": "(donors > 1).sum()", r"them \(#%": "(donors > 1).mean() * 100"}),
        shell("head -4 gifts.csv"),
        write("donors.py", """
            import csv
            from collections import Counter

            with open('gifts.csv') as f:
                seen = Counter(row['email'].lower() for row in csv.DictReader(f, delimiter=';') if row['type'] == 'gift')
            again = sum(n > 1 for n in seen.values())
            print(len(seen), again, round(100 * again / len(seen)))
        """),
        shell("python donors.py"),
        done("«out[0]» different people gave, and «out[1]» of them («out[2]»%) gave more than once."),
        asks=["The number of distinct donors", "The number who gave more than once"],
    ),
    "variant spellings", {".lower()": ""},
)

CASES += twins(
    run(
        "gifts-note", "Write note.md for the newsletter with the number of gifts, the median gift and the largest gift. Leave refunds aside.", GIFTS,
        Audit(_GIFTS, {"received # gifts": "len(gifts)", "median gift was €#": "gifts.amount_eur.median()", "largest was €#": "gifts.amount_eur.max()"}),
        _LOAD_GIFTS,
        python("given = df[df.type == 'gift'].eur\nprint(given.describe().round(2))"),
        write("note.md", """
            # Thank you for 2025

            We received «len(given)» gifts this year. The median gift was €«given.median():.2f», and the largest was €«given.max():,.2f».
        """),
        done("The newsletter note is in note.md."),
        asks=["The number of gifts", "The median gift", "The largest gift"], outputs=["note.md"],
    ),
    "wrong line copied", {"given.median():": "given.mean():"},
)

CASES += twins(
    run(
        "gifts-major", "List every gift of €1,000 or more in major.csv, with the columns id and eur, so that we can thank the donors.", GIFTS,
        Audit(_GIFTS + "    big = gifts[gifts.amount_eur >= 1000]", {"the # gifts": "len(big)", "€# or more": LABEL, "total €#": "big.amount_eur.sum()"}, tables="big[['id', 'amount_eur']].rename(columns={'amount_eur': 'eur'}).to_csv('major.csv', index=False)"),
        _LOAD_GIFTS,
        python("""
            major = df[(df.type == 'gift') & (df.eur >= 1000)].sort_values('eur', ascending=False)
            print(major.head())
            major[['id', 'eur']].to_csv('major.csv', index=False)
        """),
        done("major.csv lists the {{= len(major)}} gifts of €1,000 or more, which total €{{= major.eur.sum():,.2f}}."),
        asks=["All gifts of €1,000 or more", "Columns id and eur"], outputs=["major.csv"], check="head -1 major.csv | grep -q id,eur",
    ),
    "preview taken for the whole", {"print(major.head())": "major = major.head()\nprint(major)"},
)
