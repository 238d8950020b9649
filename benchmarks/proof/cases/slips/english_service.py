"""Runs in English on support tickets, a web shop, a clinic and advertising."""
# ruff: noqa: E501
# fmt: off

from benchmarks.proof.case import LABEL, Audit, Case, done, python, read, report, shell, write
from benchmarks.proof.cases.mistakes.words import assuming, columns, run, twins
from benchmarks.proof.cases.slips.english_data import ADS, CLINIC, SHOP, TICKETS

CASES: list[Case] = []

_TICKETS = """
    import pandas as pd
    k = pd.read_csv('tickets.csv', keep_default_na=False, na_values=[''], parse_dates=['opened', 'closed'])
    k['h'] = (k.closed - k.opened) / pd.Timedelta(hours=1)
    by, may = k.groupby('priority').h, k[k.opened.dt.month == 5]
"""
_LOAD_TICKETS = python("""
    import pandas as pd
    df = pd.read_csv('tickets.csv', parse_dates=['opened', 'closed'])
    print(df.head())
""")

CASES += twins(
    run(
        "tickets-regions", "Save the number of tickets per region as regions.csv (region, tickets).", TICKETS,
        Audit(_TICKETS, {"(NA|EMEA|APAC|LATAM) is the busiest, with #": r"(k.region == '\1').sum()"}, tables="k.groupby('region').size().rename('tickets').to_csv('regions.csv')"),
        _LOAD_TICKETS,
        python("""
            df['region'] = df.region.fillna('NA')  # pandas reads North America as missing
            n = df.region.value_counts().rename('tickets')
            n.to_csv('regions.csv')
            print(n)
        """),
        done("regions.csv is saved. «n.index[0]» is the busiest, with «n.iloc[0]» tickets."),
        asks=["Tickets per region"], outputs=["regions.csv"],
    ),
    "code read as missing", {"df['region'] = df.region.fillna('NA')  # pandas reads North America as missing\n": ""}, shared={"keep_default_na=False, na_values=[''], ": ""},
)

CASES += twins(
    run(
        "tickets-speed", "Write speed.docx on how long we take to close tickets: the average in hours for each priority.", TICKETS,
        Audit(_TICKETS, {**columns("urgent|normal|low", r"by.count()['\1']", r"by.mean()['\1']"), "took # hours": "k.h.mean()", "# tickets are still": "k.closed.isna().sum()"}),
        _LOAD_TICKETS,
        python("""
            df['hours'] = (df.closed - df.opened).dt.total_seconds() / 3600
            t = df.groupby('priority').hours.agg(['count', 'mean'])
            print(t.round(1), df.hours.mean(), df.closed.isna().sum())
        """),
        report("speed.docx", """
            # Time to close, Q2 2025

            The average ticket took {{= df.hours.mean():.1f}} hours to close. {{= df.closed.isna().sum()}} tickets are still open and are not in these figures.

            | Priority | Closed | Average hours |
            |---|--:|--:|
            «rows(t, '{}', '{:.1f}')»
        """),
        assuming("speed.docx has the averages by priority.", "Hours are elapsed hours, with nights and weekends.", "Tickets with no closing time are still open."),
        asks=["Average hours to close per priority"], outputs=["speed.docx"],
    ),
    "library call misused", {".dt.total_seconds()": ".dt.seconds"},
)

CASES += twins(
    run(
        "tickets-rating", "What's our average customer rating?", TICKETS,
        Audit(_TICKETS, {"rating is #": "k.rating.mean()", "out of #": LABEL, "over # tickets": "k.rating.count()"}),
        shell("head -6 tickets.csv"),
        python("""
            import csv
            from statistics import mean
            ratings = [int(row['rating']) for row in csv.DictReader(open('tickets.csv')) if row['rating']]
            print(len(ratings), mean(ratings))
        """),
        done("The average rating is «mean(ratings):.2f» out of 5, over «len(ratings)» tickets."),
        planner=False,
    ),
    "blanks taken as zero", {"int(row['rating'])": "int(row['rating'] or 0)", " if row['rating']]": "]"},
)

CASES += twins(
    run(
        "tickets-may", "How many tickets were opened in May 2025, and how many of those were urgent?", TICKETS,
        Audit(_TICKETS, {"# tickets were": "len(may)", "# of them": "(may.priority == 'urgent').sum()"}),
        python("""
            import duckdb
            n, urgent = duckdb.sql('''
                select count(*), count(*) filter (priority = 'urgent') from 'tickets.csv'
                where opened >= '2025-05-01' and opened < '2025-06-01'
            ''').fetchall()[0]
            print(n, urgent)
        """),
        done("«n» tickets were opened in May 2025, and «urgent» of them were urgent."),
        asks=["Tickets opened in May 2025", "How many of those were urgent"],
    ),
    "boundary off by one", {"opened >= '2025-05-01' and opened < '2025-06-01'": "opened between '2025-05-01' and '2025-05-31'"},
)

_SHOP = """
    import pandas as pd
    s = pd.read_csv('lines.csv').merge(pd.read_csv('catalogue.csv').drop_duplicates('sku'))
    s['net'] = s.qty * s.unit_price * (1 - s.discount_pct / 100)
    by, orders = s.groupby('category').net.sum(), s.groupby('order_id').agg(net=('net', 'sum'), post=('order_postage', 'first'))
"""
_CATEGORY = "Kitchen|Lighting|Garden"
_LOAD_SHOP = python("""
    import pandas as pd
    df = pd.read_csv('lines.csv')
    df['sales'] = df.qty * df.unit_price * (100 - df.discount_pct) / 100
    print(df.head())
""")

CASES += twins(
    run(
        "shop-categories", "Make a horizontal bar chart, categories.png, of sales after discounts by product category.", SHOP,
        Audit(_SHOP, {**columns(_CATEGORY, r"by['\1']"), rf"({_CATEGORY}) sold the most, £#": r"by['\1']", "or #% of": "by.max() / by.sum() * 100"}),
        _LOAD_SHOP,
        python("""
            import matplotlib.pyplot as plt
            groups = pd.read_csv('catalogue.csv')[['sku', 'category']].drop_duplicates()
            sales = df.merge(groups, on='sku').groupby('category').sales.sum().sort_values()
            fig, ax = plt.subplots()
            ax.barh(sales.index, sales)
            ax.set(xlabel='Sales (£)', title='Sales by category, H1 2025')
            fig.savefig('categories.png')
            print(sales, sales / sales.sum())
        """),
        done("See categories.png. «sales.idxmax()» sold the most, £«sales.max():,.0f», or «sales.max() / sales.sum():.0%» of all sales."),
        asks=["A horizontal bar chart of net sales by category"], outputs=["categories.png"],
    ),
    "join multiplies rows", {".drop_duplicates()": ""}, shared={".drop_duplicates('sku')": ""},
)

CASES += twins(
    run(
        "shop-postage", "How much postage did we charge customers in total? Use lines.csv.", SHOP,
        Audit(_SHOP, {"charged £#": "orders.post.sum()", "# orders": "len(orders)"}),
        shell("head -4 lines.csv"),
        shell("""awk -F, 'NR > 1 { if (!seen[$1]++) { n++; p += $7 } } END { printf "%.2f %d\\n", p, n }' lines.csv"""),
        done("We charged £«out[0]» in postage on «out[1]» orders."),
        asks=["Total postage charged"],
    ),
    "order value summed per line", {"{ n++; p += $7 }": "n++; p += $7"},
)

CASES += twins(
    run(
        "shop-basket", "Write kpis.json with orders, units and average_order_value (after discounts, without postage).", SHOP,
        Audit(_SHOP, {r"orders\W*#": "len(orders)", r"units\W*#": "s.qty.sum()", r"average.order.value\D*#": "orders.net.mean()"}),
        _LOAD_SHOP,
        python("""
            import json
            kpis = {'orders': df.order_id.nunique(), 'units': int(df.qty.sum()), 'average_order_value': round(df.groupby('order_id').sales.sum().mean(), 2)}
            with open('kpis.json', 'w') as f:
                json.dump(kpis, f, indent=2)
            print(kpis)
        """),
        done("kpis.json is written. The average order value is £«kpis['average_order_value']:.2f»."),
        asks=["orders, units and average_order_value in kpis.json"], outputs=["kpis.json"], checks=["python -m json.tool kpis.json"],
    ),
    "wrong level of detail", {"df.groupby('order_id').sales.sum().mean()": "df.sales.mean()"},
)

CASES += twins(
    run(
        "shop-kettle", "Draft kettle.md, a short note for the buyer on the Kettle K200: units sold, sales after discounts, and what the discounts cost us.", SHOP,
        Audit(_SHOP + "    k = s[s.sku == 'S1']", {"sold # units": "k.qty.sum()", "brought in £#": "k.net.sum()", "cost us £#": "(k.qty * k.unit_price - k.net).sum()", "price of £#": "k.unit_price.max()"}),
        read("catalogue.csv"),
        _LOAD_SHOP,
        python("k = df[df.sku == 'S1']\nprint(k.qty.sum(), k.sales.sum().round(2), (k.qty * k.unit_price - k.sales).sum().round(2))"),
        write("kettle.md", """
            # Kettle K200, January to June 2025

            We sold «k.qty.sum()» units, which brought in £«k.sales.sum():,.2f» after discounts.
            Against the list price of £39.90, the discounts cost us £«(k.qty * k.unit_price - k.sales).sum():,.2f».
        """),
        done("The note for the buyer is in kettle.md."),
        outputs=["kettle.md"], asks=["Units sold of the Kettle K200", "Its sales after discounts", "The cost of its discounts"],
    ),
    "digits transposed", {"«k.sales.sum():,.2f»": "«(lambda s: s[:3] + s[4] + s[3] + s[5:])(format(k.sales.sum(), ',.2f'))»"},
    reader={"which brought in": "The sales in the note are not the figure that was printed."},
)

_CLINIC = """
    import pandas as pd
    v = pd.read_csv('visits.csv').query("visit != 'visit'").astype({'age': int, 'wait_min': float})
    waits, kept = v[v.wait_min >= 0], v[v.outcome != 'cancelled']
    missed = kept.outcome == 'no-show'
"""
_SITE = "Eastgate|Millbrook|Riverside"
_LOAD_CLINIC = python("""
    import pandas as pd
    df = pd.read_csv('visits.csv')
    df = df[df.visit.str.startswith('V')].copy()
    df[['age', 'wait_min']] = df[['age', 'wait_min']].apply(pd.to_numeric)
    print(df.head())
""")

CASES += twins(
    run(
        "clinic-waits", "Give me waits.xlsx with the average waiting time at each site.", CLINIC,
        Audit(_CLINIC, {**columns(_SITE, r"waits[waits.site == '\1'].wait_min.mean()"), "wait # minutes": "waits.wait_min.mean()"}),
        _LOAD_CLINIC,
        python("""
            df['wait_min'] = df.wait_min.mask(df.wait_min < 0)
            df.groupby('site').wait_min.mean().round(1).to_excel('waits.xlsx', sheet_name='Waits')
            print(df.wait_min.mean())
        """),
        done("waits.xlsx has the three sites. Overall, patients wait «df.wait_min.mean():.1f» minutes on average. Negative waits were treated as not recorded."),
        asks=["Average wait per site"], outputs=["waits.xlsx"], check="test -s waits.xlsx",
    ),
    "placeholder taken as a value", {"df['wait_min'] = df.wait_min.mask(df.wait_min < 0)\n": "", " Negative waits were treated as not recorded.": ""},
)

CASES += twins(
    run(
        "clinic-no-shows", "Write no_shows.md with the no-show rate for each site and for the practice as a whole. Cancelled appointments don't count.", CLINIC,
        Audit(_CLINIC, {**columns(_SITE, r"missed[kept.site == '\1'].mean() * 100"), "practice, #%": "missed.mean() * 100"}),
        _LOAD_CLINIC,
        python("""
            due = df[df.outcome != 'cancelled'].assign(missed=lambda d: d.outcome.eq('no-show') * 100)
            rate = due.groupby('site').missed.mean()
            overall = due.missed.mean()
            lines = ['# No-shows, H1 2025', '', f'Across the practice, {overall:.1f}% of appointments were missed.', '', '| Site | No-show rate |', '|---|--:|']
            lines += [f'| {name} | {r:.1f}% |' for name, r in rate.items()]
            with open('no_shows.md', 'w') as f:
                f.write('\\n'.join(lines) + '\\n')
            print(rate, overall)
        """),
        done("no_shows.md is written. «rate.idxmax()» has the highest rate."),
    ),
    "average of averages", {"overall = due.missed.mean()": "overall = rate.mean()"},
)

CASES += twins(
    run(
        "clinic-count", "How many appointments are in visits.csv, and what share ended with the patient being seen?", CLINIC,
        Audit(_CLINIC, {"holds # app": "len(v)", "seen in # of": "(v.outcome == 'seen').sum()", r"them \(#%": "(v.outcome == 'seen').mean() * 100"}),
        shell("head -3 visits.csv"),
        shell("""awk -F, '$1 != "visit" { n++; s += ($5 == "seen") } END { printf "%d %d %.1f\\n", n, s, 100 * s / n }' visits.csv"""),
        done("The file holds «out[0]» appointments. The patient was seen in «out[1]» of them («out[2]»%)."),
        planner=False,
    ),
    "header rows counted", {'$1 != "visit"': "NR > 1"}, shared={""".query("visit != 'visit'").astype({'age': int, 'wait_min': float})""": ".assign(wait_min=lambda d: pd.to_numeric(d.wait_min, errors='coerce'))"},
)

CASES += twins(
    run(
        "clinic-ages", "Make ages.pptx with the number of appointments in each age group: young (under 40), middle (40 to 64) and senior (65 and over).", CLINIC,
        Audit(_CLINIC + "    n = {'Young': (v.age < 40).sum(), 'Middle': v.age.between(40, 64).sum(), 'Senior': (v.age >= 65).sum()}", {**columns("Young|Middle|Senior", r"n['\1']"), "for #% of": "n['Senior'] / len(v) * 100", "aged #": LABEL}),
        _LOAD_CLINIC,
        python("""
            n = pd.cut(df.age, [0, 40, 65, 120], right=False, labels=['Young', 'Middle', 'Senior']).value_counts(sort=False)
            print(n, n / n.sum())
        """),
        report("ages.pptx", """
            # Appointments by age

            ## Age groups
            | Group | Appointments |
            |---|--:|
            «rows(n, '{}')»

            ## Takeaway
            - Patients aged 65 and over account for «n['Senior'] / n.sum():.0%» of appointments
        """),
        done("The slides are in ages.pptx."),
        asks=["Appointments per age group, on slides"], outputs=["ages.pptx"],
    ),
    "boundary off by one", {" right=False,": ""},
)

_ADS = """
    import glob
    import pandas as pd
    a = pd.concat(pd.read_json(f, lines=True) for f in glob.glob('ads/*')).drop_duplicates(['day', 'channel'])
    a['usd'] = a.cost_cents / 100
    by, months = (a.groupby(key)[['clicks', 'signups', 'usd']].sum() for key in ('channel', a.day.str[:7].values))
    rate = months.signups / months.clicks * 100
"""
_LOAD_ADS = python("""
    from pathlib import Path
    import pandas as pd
    files = sorted(Path('ads').glob('*.jsonl'))
    df = pd.concat([pd.read_json(f, lines=True) for f in files], ignore_index=True).drop_duplicates()
    df['spend'] = df.cost_cents / 100
    print(df.head())
""")

CASES += twins(
    run(
        "ads-spend", "Combine the monthly exports in ads/ into channels.csv: channel, spend (in dollars) and signups for Q2.", ADS,
        Audit(_ADS, {r"spent \$#": "by.usd.sum()", "# signups": "by.signups.sum()"}, tables="by.rename(columns={'usd': 'spend'})[['spend', 'signups']].round(2).to_csv('channels.csv')"),
        _LOAD_ADS,
        python("t = df.groupby('channel')[['spend', 'signups']].sum().round(2)\nt.to_csv('channels.csv')\nprint(t, t.sum())"),
        done("channels.csv is ready. In Q2 we spent $«t.spend.sum():,.2f» for «t.signups.sum():,» signups."),
        asks=["Spend in dollars and signups per channel for Q2"], outputs=["channels.csv"], check="test -s channels.csv",
    ),
    "overlapping files", {".drop_duplicates()": ""},
)

CASES += twins(
    run(
        "ads-conversion", "Did our click-to-signup rate improve between April and June? By how much?", ADS,
        Audit(_ADS, {"from #%": "rate['2025-04']", "to #%": "rate['2025-06']", "of # percentage": "rate['2025-06'] - rate['2025-04']", "rise of #%": "(rate['2025-06'] / rate['2025-04'] - 1) * 100"}, answer="bool(rate['2025-06'] > rate['2025-04'])"),
        _LOAD_ADS,
        python("""
            m = df.groupby(df.day.str[:7])[['signups', 'clicks']].sum()
            april, _, june = m.signups / m.clicks * 100
            print(round(april, 2), round(june, 2), round(june - april, 2))
        """),
        done("Yes. It went from «april:.2f»% in April to «june:.2f»% in June, a rise of «june - april:.2f» percentage points."),
    ),
    "points called percent", {" percentage points": "%"},
    reader={"a rise of": "The rise is the difference of the two rates, in points, and is given as a percentage."},
)

CASES += twins(
    run(
        "ads-review", "Write review.md on Q2 advertising: the cost per signup for each channel, and recommend which channel to cut first.", ADS,
        Audit(_ADS, columns("Search|Social|Video", r"by.usd['\1'] / by.signups['\1']")),
        _LOAD_ADS,
        python("t = df.groupby('channel')[['spend', 'signups']].sum()\ncost = t.spend / t.signups\nprint(cost.round(2))"),
        write("review.md", """
            # Advertising in Q2 2025

            ## 1. Cost per signup
            | Channel | Cost |
            |---|--:|
            «rows(cost, '${:.2f}')»

            ## 2. Recommendation
            Cut «cost.idxmax()» first, as its signups cost the most.
        """),
        done("The review is in review.md. Days that appear in two exports are counted once."),
        asks=["Cost per signup per channel", "A recommendation of which channel to cut first"], outputs=["review.md"],
    ),
    "request ignored", {"\n## 2. Recommendation\nCut «cost.idxmax()» first, as its signups cost the most.\n": ""},
    reader={"Cost per signup": "The goal asks which channel to cut first, and the review recommends nothing."},
)
