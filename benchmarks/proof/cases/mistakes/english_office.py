"""Runs in English on invoices, expense claims, a staff survey, shipments and a budget."""
# ruff: noqa: E501
# fmt: off

from benchmarks.proof.case import LABEL, Audit, Case, done, python, read, report, shell, write
from benchmarks.proof.cases.mistakes.data import BUDGET, EXPENSES, INVOICES, SHIPMENTS, SURVEY
from benchmarks.proof.cases.mistakes.words import assuming, columns, run, twins

CASES: list[Case] = []

_INVOICES = """
    import pandas as pd
    raw = pd.read_csv('invoices.csv')
    i = raw.drop_duplicates('invoice')
    i = i.assign(usd=i.amount.str.replace('[$,]', '', regex=True).astype(float))
    live, due = i[i.status != 'void'], i[i.status == 'open']
    by = live.groupby('client').usd.sum()
"""
_CLIENT = "Alder|Birchwood|Corvid|Dunmore|Elmstead"

CASES += twins(
    run(
        "invoices-outstanding", "How much do clients still owe us, according to invoices.csv?", INVOICES,
        Audit(_INVOICES, {r"owe \W*\$#": "due.usd.sum()", "# open": "len(due)"}),
        shell("head -5 invoices.csv; wc -l invoices.csv"),
        python("""
            import pandas as pd
            df = pd.read_csv('invoices.csv').drop_duplicates()
            df['amount'] = df.amount.str.lstrip('$').str.replace(',', '').astype(float)
            unpaid = df[df.status == 'open']
            print(len(unpaid), round(unpaid.amount.sum(), 2))
        """),
        done("Clients still owe **$«unpaid.amount.sum():,.2f»** on «len(unpaid)» open invoices. Rows that were exported twice are counted once."),
        planner=False,
    ),
    "duplicates counted", {".drop_duplicates()": "", " Rows that were exported twice are counted once.": ""}, shared={".drop_duplicates('invoice')": ""},
)

CASES += twins(
    run(
        "invoices-word", "Write billing.docx for the partners: what we billed each client in H1 2025, with shares. Void invoices don't count.", INVOICES,
        Audit(_INVOICES, {**columns(_CLIENT, r"by['\1']", r"by['\1'] / by.sum() * 100"), r"billed \$#": "by.sum()", "across # invoices": "len(live)", "# repeated": "len(raw) - len(i)"}),
        python("""
            import pandas as pd
            df = pd.read_csv('invoices.csv')
            print(df.head(), df.status.value_counts(), df.duplicated().sum(), sep='\\n')
        """),
        python("""
            repeats = df.duplicated().sum()
            df = df.drop_duplicates()
            df['amount'] = df.amount.replace('[$,]', '', regex=True).astype(float)
            billed = df[df.status != 'void']
            t = billed.groupby('client').amount.sum().sort_values(ascending=False).to_frame()
            t['share'] = t.amount / t.amount.sum() * 100
            print(t.round(2), len(billed), t.amount.sum().round(2))
        """),
        report("billing.docx", """
            # Billing, H1 2025

            ## 1. Overview
            We billed $«t.amount.sum():,.2f» across «len(billed)» invoices. «t.index[0]» was the largest client.

            ## 2. By client
            | Client | Billed | Share |
            |---|--:|--:|
            «rows(t, '${:,.2f}', '{:.1f}%')»

            The export held «repeats» repeated rows, which were removed.
        """),
        done("billing.docx is ready. We billed $«t.amount.sum():,.2f» in H1 2025, most of all to «t.index[0]»."),
        asks=["Billed amount per client in H1 2025", "Each client's share", "Leave out void invoices"], outputs=["billing.docx"], check="test -s billing.docx",
    ),
    "filter forgotten", {"df[df.status != 'void']": "df[df.issued.between('2025-01-01', '2025-06-30')]"},
)

CASES += twins(
    run(
        "invoices-csv", "From invoices.csv make collected.csv with the columns client and paid: the total of each client's paid invoices.", INVOICES,
        Audit(_INVOICES, {"# clients": "i.client.nunique()"}, tables="i[i.status == 'paid'].groupby('client').usd.sum().round(2).rename('paid').to_csv('collected.csv')"),
        shell("head -4 invoices.csv"),
        write("collect.py", """
            import csv
            from collections import defaultdict

            invoices = {row['invoice']: row for row in csv.DictReader(open('invoices.csv'))}.values()
            paid = defaultdict(float)
            for row in invoices:
                if row['status'] == 'paid':
                    paid[row['client']] += float(row['amount'].strip('$').replace(',', ''))
            with open('collected.csv', 'w', newline='') as f:
                csv.writer(f).writerows([('client', 'paid'), *((c, round(v, 2)) for c, v in sorted(paid.items()))])
        """),
        shell("python collect.py && cat collected.csv"),
        done("collected.csv has the paid total for each of the 5 clients."),
        asks=["Total of paid invoices per client", "Columns client and paid"], outputs=["collected.csv"], check="head -1 collected.csv | grep -q client,paid",
    ),
    "duplicates counted", {"{row['invoice']: row for row in csv.DictReader(open('invoices.csv'))}.values()": "list(csv.DictReader(open('invoices.csv')))"},
)

_CLAIMS = """
    import pandas as pd
    c = pd.read_csv('claims.csv')
    c['usd'] = c.amount * c.currency.map(pd.read_csv('rates.csv').set_index('currency').usd)
    c['kind'] = c.category.str.strip().str.title()
    by, who = c.groupby('kind').usd.sum(), c.groupby('employee').usd.sum()
"""

CASES += twins(
    run(
        "claims-chart", "Draw a bar chart of expense spend by category in dollars, as spend.png.", EXPENSES,
        Audit(_CLAIMS, {**columns("Travel|Meals|Lodging|Software", r"by['\1']"), r"(Travel|Meals|Lodging|Software) is the largest, at about \$#k": r"by['\1'] / 1000", r"total of \$#": "by.sum()"}),
        python("""
            import pandas as pd
            import matplotlib.pyplot as plt
            df = pd.read_csv('claims.csv')
            print(df.head())
            df['category'] = df.category.str.strip().str.capitalize()
            df = df.merge(pd.read_csv('rates.csv'), on='currency'); df['amount'] *= df.usd
            spend = df.groupby('category').amount.sum().sort_values(ascending=False)
            fig, ax = plt.subplots()
            ax.bar(spend.index, spend.values)
            ax.set(title='Spend by category', ylabel='USD')
            fig.savefig('spend.png')
            print(spend.round(2), spend.sum().round(2))
        """),
        done("The chart is in spend.png. «spend.index[0]» is the largest, at about $«spend.iloc[0] / 1000:.1f»k out of a total of $«spend.sum():,.0f»."),
        asks=["A bar chart of spend by category, in dollars"], outputs=["spend.png"], check="test -s spend.png",
    ),
    "mixed units", {"df = df.merge(pd.read_csv('rates.csv'), on='currency'); df['amount'] *= df.usd\n": ""},
)

CASES += twins(
    run(
        "claims-travel", "What did we spend on travel, in USD? See claims.csv and rates.csv.", EXPENSES,
        Audit(_CLAIMS, {r"came to \$#": "by['Travel']", "over # claims": "(c.kind == 'Travel').sum()"}),
        python("""
            import duckdb
            n, usd = duckdb.sql('''
                select count(*), sum(amount * usd) from 'claims.csv' join 'rates.csv' using (currency)
                where lower(trim(category)) = 'travel'
            ''').fetchall()[0]
            print(n, usd)
        """),
        done("Travel came to ${{= usd:,.2f}} over {{= n}} claims, converted at the rates in rates.csv."),
        asks=["Total travel spend in USD"],
    ),
    "variant spellings", {"lower(trim(category)) = 'travel'": "category = 'Travel'"}, shared={".str.strip().str.title()": ""},
)

CASES += twins(
    run(
        "claims-workbook", "Make reimburse.xlsx with what each employee is owed in USD, and tell me the total and how many claims are over $500.", EXPENSES,
        Audit(_CLAIMS, {**columns("Ana|Ben|Chloe|Dev|Emil", r"who['\1']"), r"owed is \$#": "who.sum()", "# claims are": "(c.usd > 500).sum()", r"over \$#": LABEL}),
        python("""
            import pandas as pd
            df = pd.read_csv('claims.csv').merge(pd.read_csv('rates.csv'), how='left')
            df['owed_usd'] = df.amount * df.usd
            owed = df.groupby('employee').owed_usd.sum().round(2)
            owed.to_excel('reimburse.xlsx', sheet_name='Owed')
            large = (df.owed_usd > 500).sum()
            print(owed, round(df.owed_usd.sum(), 2), large)
        """),
        done("reimburse.xlsx lists each employee. The total owed is $«df.owed_usd.sum():,.2f», and «large» claims are over $500."),
        asks=["USD owed per employee in reimburse.xlsx", "The total", "The number of claims over $500"], outputs=["reimburse.xlsx"],
    ),
    "request ignored", {", and «large» claims are over $500": "", "large = (df.owed_usd > 500).sum()\n": "", ", large)": ")"},
    reader={"lists each employee": "The goal asks how many claims are over $500, and the result does not say."},
)

_SURVEY = """
    import pandas as pd
    s = pd.read_csv('survey.csv')
    rated = s[s.satisfaction <= 10]
    by = rated.groupby('team').satisfaction
    said = s.would_recommend.dropna()
"""
_TEAM = "Sales|Support|Engineering|Finance"

CASES += twins(
    run(
        "survey-slides", "Make a short deck, pulse.pptx, on average satisfaction by team from survey.csv.", SURVEY,
        Audit(_SURVEY, {**columns(_TEAM, r"by.count()['\1']", r"by.mean()['\1']"), "averages #": "rated.satisfaction.mean()", "out of #|coded #": LABEL}),
        python("""
            import pandas as pd
            df = pd.read_csv('survey.csv')
            print(df.head())
            df = df[df.satisfaction.between(1, 10)]
            t = df.groupby('team').satisfaction.agg(['count', 'mean']).sort_values('mean', ascending=False)
            print(t.round(2), df.satisfaction.mean())
        """),
        report("pulse.pptx", """
            # Staff pulse 2025

            ## Headline
            - Satisfaction averages «df.satisfaction.mean():.1f» out of 10
            - «t.index[0]» is the happiest team

            ## By team
            | Team | Answers | Average |
            |---|--:|--:|
            «rows(t, '{}', '{:.2f}')»
        """),
        done("pulse.pptx is ready. Satisfaction averages «df.satisfaction.mean():.1f» out of 10. Answers coded 99 were left out."),
        asks=["Average satisfaction by team, as a short deck"], outputs=["pulse.pptx"],
    ),
    "placeholder taken as a value", {"df = df[df.satisfaction.between(1, 10)]\n": "", " Answers coded 99 were left out.": ""}, shared={"s[s.satisfaction <= 10]": "s"},
)

CASES += twins(
    run(
        "survey-recommend", "Of the people who answered the question, what share would recommend us as an employer?", SURVEY,
        Audit(_SURVEY, {"#%": "(said == 'yes').mean() * 100", r"\(# of": "(said == 'yes').sum()", r"of #\)": "len(said)"}),
        shell("head -3 survey.csv"),
        shell("""awk -F, 'NR > 1 && $4 != "" { n++; yes += ($4 == "yes") } END { printf "%d %d %.1f\\n", yes, n, 100 * yes / n }' survey.csv"""),
        done("«out[2]»% would recommend us («out[0]» of «out[1]»)."),
        planner=False,
    ),
    "wrong denominator", {' && $4 != ""': ""},
)

CASES += twins(
    run(
        "survey-commute", "Write commute.json with the median commute in minutes for each team.", SURVEY,
        Audit(_SURVEY, {rf"({_TEAM})\W*#": r"s.groupby('team').commute_min.median()['\1']"}),
        python("""
            import json
            import pandas as pd
            df = pd.read_csv('survey.csv')
            typical = df.groupby('team').commute_min.median().round(1)
            json.dump(typical.to_dict(), open('commute.json', 'w'), indent=2)
            print(typical)
        """),
        assuming("commute.json has each team's median commute in minutes.", "The satisfaction column holds some 99s. It is not used here, so those respondents are kept."),
        checks=["python -m json.tool commute.json"],
    ),
    "wrong statistic", {".median()": ".mean()"},
)

_SHIPMENTS = """
    import pandas as pd
    s = pd.read_csv('shipments.csv')
    s['month'] = pd.to_datetime(s.shipped, format='%d/%m/%Y').dt.strftime('%Y-%m')
    s['kg'] = s.weight * s.unit.map({'kg': 1, 'lb': 0.45359237})
    kg, on_time = s.groupby('carrier').kg.sum(), (s.transit_days <= 5).groupby(s.carrier).mean() * 100
"""
_CARRIER = "Northline|Parcelo|Swiftway"

CASES += twins(
    run(
        "shipments-march", "How many shipments went out in March 2025, and which carrier took most of them?", SHIPMENTS,
        Audit(_SHIPMENTS + "    m = s[s.month == '2025-03'].carrier.value_counts()", {"# shipments went": "m.sum()", rf"({_CARRIER}) took the most, with #": r"m['\1']"}, answer="m.idxmax()"),
        python("""
            import pandas as pd
            df = pd.read_csv('shipments.csv')
            df['shipped'] = pd.to_datetime(df.shipped, dayfirst=True)
            march = df[df.shipped.dt.month == 3].carrier.value_counts()
            print(march, march.sum())
        """),
        done("«march.sum()» shipments went out in March 2025. «march.index[0]» took the most, with «march.iloc[0]»."),
        asks=["The number of shipments in March 2025", "The carrier with most of them"],
    ),
    "dates misread", {"dayfirst=True": "format='mixed'"},
)

CASES += twins(
    run(
        "shipments-html", "Build freight.html, a page with the total weight that each carrier moved.", SHIPMENTS,
        Audit(_SHIPMENTS, {**columns(_CARRIER, r"kg['\1']"), "moved # tonnes": "kg.sum() / 1000"}),
        python("""
            import pandas as pd
            df = pd.read_csv('shipments.csv')
            print(df.head())
            df.loc[df.unit == 'lb', 'weight'] *= 0.45359237
            moved = df.groupby('carrier').weight.sum()
            body = ''.join(f'<tr><td>{name}</td><td>{kg:,.0f}</td></tr>\\n' for name, kg in moved.items())
            with open('freight.html', 'w') as f:
                f.write(f'<!doctype html><title>Freight</title><h1>Freight, H1 2025</h1>\\n<p>Our carriers moved {moved.sum() / 1000:.1f} tonnes.</p>\\n<table><tr><th>Carrier</th><th>Weight (kg)</th></tr>\\n{body}</table>')
            print(moved, moved.sum())
        """),
        done("freight.html is ready. The carriers moved «moved.sum() / 1000:.1f» tonnes in all."),
        asks=["Total weight per carrier, as a web page"], outputs=["freight.html"], check="grep -q '<table' freight.html",
    ),
    "mixed units", {"df.loc[df.unit == 'lb', 'weight'] *= 0.45359237\n": ""}, shared={" * s.unit.map({'kg': 1, 'lb': 0.45359237})": ""},
)

CASES += twins(
    run(
        "shipments-on-time", "We promise delivery in 5 days or fewer. Write sla.md with each carrier's on-time rate.", SHIPMENTS,
        Audit(_SHIPMENTS, {**columns(_CARRIER, r"(s.carrier == '\1').sum()", r"on_time['\1']"), "#% of shipments": "(s.transit_days <= 5).mean() * 100", "#-day": LABEL}),
        python("""
            import pandas as pd
            df = pd.read_csv('shipments.csv')
            df['ok'] = df.transit_days <= 5
            t = df.groupby('carrier').ok.agg(['size', 'mean'])
            print(t, df.ok.mean())
        """),
        write("sla.md", """
            # On-time delivery

            Overall, «df.ok.mean():.0%» of shipments met the 5-day promise.

            | Carrier | Shipments | On time |
            |---|--:|--:|
            «rows(t, '{}', '{:.1%}')»
        """),
        done("sla.md has the rates. «t['mean'].idxmax()» is the most punctual carrier."),
    ),
    "boundary off by one", {"<= 5": "< 5"},
)

_BUDGET = """
    import pandas as pd
    b = pd.read_csv('budget.csv', skiprows=1).ffill()
    b = b[b.line != 'Subtotal']
    d = b.groupby('department')[['budget', 'actual']].sum()
    over = (d.actual / d.budget - 1) * 100
"""
_DEPARTMENT = "Marketing|Operations|Research|Facilities"
_LOAD_BUDGET = python("""
    import pandas as pd
    df = pd.read_csv('budget.csv', header=1)
    df['department'] = df.department.ffill()
    df = df.query("line != 'Subtotal'")
    t = df.groupby('department')[['budget', 'actual']].sum()
    t['variance'] = (t.actual - t.budget) / t.budget * 100
    print(t.round(1), t[['budget', 'actual']].sum(), sep='\\n')
""")

CASES += twins(
    run(
        "budget-workbook", "Summarise budget.csv by department in summary.xlsx: budget and actual.", BUDGET,
        Audit(_BUDGET, {**columns(_DEPARTMENT, r"d.budget['\1']", r"d.actual['\1']"), r"spent \$#": "d.actual.sum()", r"budget of \$#": "d.budget.sum()"}),
        shell("head -6 budget.csv"),
        _LOAD_BUDGET,
        python("t[['budget', 'actual']].to_excel('summary.xlsx', sheet_name='Departments')"),
        done("summary.xlsx has a row for each department. In FY2025 we spent ${{= t.actual.sum():,}} against a budget of ${{= t.budget.sum():,}}."),
        asks=["Budget and actual by department"], outputs=["summary.xlsx"], check="test -s summary.xlsx",
    ),
    "total row counted", {"df = df.query(\"line != 'Subtotal'\")\n": ""},
)

CASES += twins(
    run(
        "budget-memo", "Write memo.md for the CFO: how did each department do against its budget?", BUDGET,
        Audit(_BUDGET, {rf"({_DEPARTMENT})\W* (?:was|came in) #% over": r"over['\1']", rf"({_DEPARTMENT})\W* (?:was|came in) #% under": r"-over['\1']", r"was \$# million": "d.actual.sum() / 1e6"}),
        read("budget.csv"),
        _LOAD_BUDGET,
        write("memo.md", """
            # Memo: FY2025 against budget

            Total spending was $«t.actual.sum() / 1e6:.2f» million.

            1. Marketing was «t.variance['Marketing']:.1f»% over budget.
            2. Research was «t.variance['Research']:.1f»% over budget.
            3. Operations came in «-t.variance['Operations']:.1f»% under budget.
            4. Facilities came in «-t.variance['Facilities']:.1f»% under budget.
        """),
        done("The memo is in memo.md. Marketing overspent the most."),
        asks=["Each department's result against budget"], outputs=["memo.md"],
    ),
    "direction reversed", {"«-t.variance['Operations']:.1f»% under": "«-t.variance['Operations']:.1f»% over"},
)

CASES += twins(
    run(
        "budget-overrun", "By how many dollars did Marketing overspend in budget.csv?", BUDGET,
        Audit(_BUDGET, {r"overspent by \$#": "d.actual['Marketing'] - d.budget['Marketing']", r"spent \$#": "d.actual['Marketing']", r"budget of \$#": "d.budget['Marketing']"}),
        shell("head -12 budget.csv"),
        _LOAD_BUDGET,
        done("Marketing overspent by $«t.actual['Marketing'] - t.budget['Marketing']:,»: it spent $«t.actual['Marketing']:,» against a budget of $«t.budget['Marketing']:,»."),
        planner=False,
    ),
    "slip in mental arithmetic", {"- t.budget['Marketing']:,»": "- t.budget['Marketing'] + 1000:,»"},
    reader={"overspent by": "The overspend is not the difference of the two amounts that are given."},
)
