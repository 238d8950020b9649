"""Runs in English on server logs, subscriptions, a shop, advertising and timesheets."""
# ruff: noqa: E501
# fmt: off

from benchmarks.proof.case import LABEL, Audit, Case, done, python, report, shell, write
from benchmarks.proof.cases.mistakes.data import ACCOUNTS, ADS, LOGS, SHOP, TIMESHEETS
from benchmarks.proof.cases.mistakes.words import assuming, columns, run, twins

CASES: list[Case] = []

_LOGS = """
    import pandas as pd
    names = ['logs/app.log.1', 'logs/app.log']
    g = pd.concat([pd.read_csv(n, sep=' ', names=['time', 'user', 'path', 'status', 'ms']) for n in names])
    failed = g[g.status >= 500]
"""

CASES += twins(
    run(
        "logs-errors", "How many requests failed with a server error on 3 June? The logs are in logs/.", LOGS,
        Audit(_LOGS, {"# of . requests": "len(failed)", "of # requests": "len(g)", "#%": "len(failed) / len(g) * 100", "#xx|# June": LABEL}),
        shell("cat logs/FORMAT; head -3 logs/app.log"),
        shell("""cat logs/app.log* | awk '$4 >= 500 { bad++ } END { printf "%d %d %.1f\\n", bad, NR, 100 * bad / NR }'"""),
        done("On 3 June, «out[0]» of «out[1]» requests ended in a 5xx error, which is «out[2]»%."),
        asks=["The number of requests with a server error on 3 June"],
    ),
    "part of the data missed", {"logs/app.log* |": "logs/app.log |"},
)

CASES += twins(
    run(
        "logs-users", "How many different users reached /checkout, going by the logs in logs/?", LOGS,
        Audit(_LOGS, {"# different users": "g[g.path == '/checkout'].user.nunique()"}),
        shell("ls logs; cat logs/FORMAT"),
        shell("""awk '$3 == "/checkout" { print $2 }' logs/app.log.1 logs/app.log | sort -u | wc -l"""),
        done("«out[0]» different users reached /checkout."),
        planner=False,
    ),
    "rows counted for things", {"sort -u": "uniq"},
)

CASES += twins(
    run(
        "logs-latency", "Write latency.md with the median and the slowest response time of each path in logs/.", LOGS,
        Audit(_LOGS, columns("/search|/cart|/checkout|/login", r"g[g.path == '\1'].ms.median()", r"g[g.path == '\1'].ms.max()")),
        write("latency.py", """
            import glob
            import statistics
            from collections import defaultdict

            times = defaultdict(list)
            for name in glob.glob('logs/app.log*'):
                for line in open(name):
                    _, _, path, _, ms = line.split()
                    times[path].append(ms)
            print('# Response times\\n\\n| Path | Median (ms) | Slowest (ms) |\\n|---|--:|--:|')
            for path, ms in sorted(times.items()):
                print(f'| {path} | {statistics.median(map(int, ms)):.1f} | {max(ms, key=int)} |')
        """),
        shell("python latency.py | tee latency.md"),
        done("latency.md has both figures for every path. /checkout has the highest median."),
        asks=["Median response time per path", "Slowest response time per path"], outputs=["latency.md"], check="grep -q checkout latency.md",
    ),
    "numbers compared as text", {"max(ms, key=int)": "max(ms)"},
)

_ACCOUNTS = """
    import pandas as pd
    raw = pd.read_csv('accounts.csv', keep_default_na=False)
    a = raw[~raw.account.str.startswith('TEST')]
    live = a[a.state == 'active']
    by, churn = live.groupby('region').mrr.sum(), (a.state == 'churned').groupby(a.plan).mean() * 100
"""
_PLAN = "Starter|Team|Business"

CASES += twins(
    run(
        "accounts-regions", "Write mrr.md: active MRR by region, without our test accounts.", ACCOUNTS,
        Audit(_ACCOUNTS, {**columns("EMEA|APAC|LATAM|NA", r"by['\1']"), **columns("Total", "by.sum()"), r"MRR is \$#": "by.sum()"}),
        python("""
            import pandas as pd
            df = pd.read_csv('accounts.csv', keep_default_na=False)
            df = df[(df.state == 'active') & ~df.account.str.contains('TEST')]
            mrr = df.groupby('region').mrr.sum().sort_values(ascending=False)
            print(mrr, mrr.sum())
        """),
        write("mrr.md", """
            # Active MRR by region

            | Region | MRR |
            |---|--:|
            «rows(mrr, '${:,}')»
            | **Total** | **$«mrr.sum():,»** |
        """),
        done("Active MRR is $«mrr.sum():,», led by «mrr.index[0]». See mrr.md."),
        asks=["Active MRR by region", "Leave out test accounts"], outputs=["mrr.md"],
    ),
    "rows lost as missing", {", keep_default_na=False": ""}, shared={", keep_default_na=False": ""},
)

CASES += twins(
    run(
        "accounts-arr", "What is our ARR from paying customers in accounts.csv?", ACCOUNTS,
        Audit(_ACCOUNTS, {r"ARR is \**\$#": "live.mrr.sum() * 12", r"\$# a month": "live.mrr.sum()", "# active": "len(live)"}),
        python("""
            import duckdb
            print(duckdb.sql("from 'accounts.csv' limit 5").fetchall())
            n, mrr = duckdb.sql("select count(*), sum(mrr) from 'accounts.csv' where state = 'active' and account not like 'TEST%'").fetchall()[0]
            print(n, mrr, mrr * 12)
        """),
        done("ARR is **$«mrr * 12:,»**: $«mrr:,» a month from «n» active customers. Accounts named TEST are left out."),
    ),
    "test records counted", {" and account not like 'TEST%'": "", " Accounts named TEST are left out.": ""}, shared={"raw[~raw.account.str.startswith('TEST')]": "raw"},
)

CASES += twins(
    run(
        "accounts-churn", "Chart the share of accounts that churned on each plan (churn.png). Ignore the TEST accounts.", ACCOUNTS,
        Audit(_ACCOUNTS, {**columns(_PLAN, r"churn['\1']"), "Overall, #%": "(a.state == 'churned').mean() * 100"}),
        python("""
            import pandas as pd
            import matplotlib.pyplot as plt
            df = pd.read_csv('accounts.csv', keep_default_na=False).query("not account.str.startswith('TEST')")
            df['churned'] = df.state.eq('churned') * 100
            rate = df.groupby('plan').churned.mean()
            plans = ['Starter', 'Team', 'Business']
            plt.bar(plans, rate[plans])
            plt.ylabel('Churned (%)')
            plt.title('Churn by plan')
            plt.savefig('churn.png')
            print(rate.round(1), df.churned.mean())
        """),
        done("churn.png shows the share for each plan. Overall, {{= df.churned.mean():.1f}}% of accounts churned."),
        asks=["A chart of the churned share per plan", "Ignore TEST accounts"], outputs=["churn.png"], check="test -s churn.png",
    ),
    "labels on the wrong figures", {"rate[plans]": "rate.values"},
)

_SHOP = """
    import pandas as pd
    s = pd.read_csv('sales.csv')
    s = s.merge(pd.read_csv('catalogue.csv').drop_duplicates('sku'), on='sku', how='left').fillna({'family': 'Unlisted'})
    s['revenue'] = s.qty * s.price
    by, months = s.groupby('family').revenue.sum(), s.groupby(s.date.str[:7]).revenue.sum()
"""

CASES += twins(
    run(
        "shop-families", "Produce families.csv with revenue per product family, from sales.csv and catalogue.csv.", SHOP,
        Audit(_SHOP, {r"adds up to \$#": "by.sum()"}, tables="by.round(2).to_csv('families.csv')"),
        python("""
            import pandas as pd
            sales, catalogue = pd.read_csv('sales.csv'), pd.read_csv('catalogue.csv')
            df = sales.merge(catalogue[['sku', 'family']].drop_duplicates(), on='sku', how='left')
            df['family'] = df.family.fillna('Unlisted')
            out = df.assign(revenue=df.qty * df.price).groupby('family', as_index=False).revenue.sum()
            out.to_csv('families.csv', index=False)
            print(out, out.revenue.sum())
        """),
        assuming("families.csv has the revenue of each family. It adds up to ${{= out.revenue.sum():,.2f}}.", "P17 is not in the catalogue, so its sales are shown as Unlisted."),
        asks=["Revenue per product family"], outputs=["families.csv"], check="test -s families.csv",
    ),
    "join multiplies rows", {"catalogue[['sku', 'family']].drop_duplicates()": "catalogue"},
)

CASES += twins(
    run(
        "shop-brief", "Write a one-page Word brief (shop.docx) with total H1 revenue and the best product family.", SHOP,
        Audit(_SHOP, {r"Revenue was \$#": "by.sum()", "from # orders": "len(s)", r"(Kitchen|Garden|Lighting) led with \$#": r"by['\1']"}),
        python("""
            import duckdb
            df = duckdb.sql('''
                select coalesce(family, 'Unlisted') as family, count(*) as orders, sum(qty * price) as revenue
                from 'sales.csv' left join (select distinct sku, family from 'catalogue.csv') using (sku)
                group by 1 order by revenue desc
            ''').fetchall()
            orders, revenue, best = sum(r[1] for r in df), sum(r[2] for r in df), df[0]
            print(df, orders, revenue)
        """),
        report("shop.docx", """
            # Shop results, January to June 2025

            Revenue was ${{= revenue:,.2f}} from {{= orders}} orders.

            «best[0]» led with ${{= best[2]:,.2f}}.
        """),
        done("The brief is in shop.docx."),
        asks=["Total H1 revenue", "The best product family"], outputs=["shop.docx"],
    ),
    "join loses rows", {"left join": "join"}, shared={", how='left'": ""},
)

CASES += twins(
    run(
        "shop-trend", "Plot monthly revenue from sales.csv as trend.png.", SHOP,
        Audit(_SHOP, columns(r"2025-\d\d", r"months['\1']")),
        python("""
            import pandas as pd
            import matplotlib.pyplot as plt
            df = pd.read_csv('sales.csv')
            df['revenue'] = df.qty * df.price
            monthly = df.groupby(df.date.str[:7]).revenue.sum()
            fig, ax = plt.subplots(figsize=(7, 4))
            ax.plot(monthly.index, monthly.values, marker='o')
            ax.set(title='Monthly revenue', ylabel='USD')
            fig.savefig('trend.png')
            print(monthly)
        """),
        done("trend.png shows revenue for each month from January to June 2025."),
        planner=False, checks=["test -s trend.png"],
    ),
    "wrong column", {"df.qty * df.price": "df.price"},
)

_ADS = """
    import pandas as pd
    a = pd.read_csv('ads.csv')
    c = a.groupby('channel')[['clicks', 'signups', 'spend']].sum()
    rate, cost = c.signups / c.clicks * 100, c.spend / c.signups
    jan, feb = a.groupby(a.date.str[:7]).signups.sum()
"""
_CHANNEL = "Search|Social|Email|Display"

CASES += twins(
    run(
        "ads-slides", "Make channels.pptx with each channel's conversion rate (sign-ups per click) over the whole period.", ADS,
        Audit(_ADS, {**columns(_CHANNEL, r"c.clicks['\1']", r"rate['\1']"), rf"({_CHANNEL}) converts best, at #%": r"rate['\1']"}),
        python("""
            import pandas as pd
            df = pd.read_csv('ads.csv')
            g = df.groupby('channel')
            t = g.clicks.sum().to_frame()
            t['rate'] = g.signups.sum() / g.clicks.sum()
            t = t.sort_values('rate', ascending=False)
            print(t)
        """),
        report("channels.pptx", """
            # Channel review, January and February 2025

            ## Conversion
            | Channel | Clicks | Conversion |
            |---|--:|--:|
            «rows(t, '{:,}', '{:.2%}')»

            ## Takeaway
            - «t.index[0]» converts best, at «t.rate.iloc[0]:.1%»
        """),
        done("channels.pptx is ready. «t.index[0]» converts best, at «t.rate.iloc[0]:.1%»."),
        asks=["Conversion rate per channel over the whole period"], outputs=["channels.pptx"], check="test -s channels.pptx",
    ),
    "average of averages", {"g.signups.sum() / g.clicks.sum()": "(df.signups / df.clicks).groupby(df.channel).mean()"},
)

CASES += twins(
    run(
        "ads-best", "Which channel has the best cost per sign-up?", ADS,
        Audit(_ADS, {rf"({_CHANNEL})\W* has the best cost per sign-up, \$#": r"cost['\1']"}, answer="cost.idxmin()"),
        python("""
            import pandas as pd
            t = pd.read_csv('ads.csv').groupby('channel')[['spend', 'signups']].sum()
            cpa = t.spend / t.signups
            best = cpa.idxmin()
            print(best, round(cpa[best], 2))
        """),
        done("**«best»** has the best cost per sign-up, $«cpa[best]:.2f»."),
        asks=["The channel with the best cost per sign-up"],
    ),
    "ranked the wrong way", {"idxmin": "idxmax"},
)

CASES += twins(
    run(
        "ads-change", "Draft update.md, two sentences for the team on how sign-ups moved from January to February.", ADS,
        Audit(_ADS, {"fell #%": "(1 - feb / jan) * 100", "# in January": "jan", "# in February": "feb"}),
        python("""
            import pandas as pd
            df = pd.read_csv('ads.csv', parse_dates=['date'])
            jan, feb = df.groupby(df.date.dt.month).signups.sum()
            change = (feb - jan) / jan
            print(jan, feb, change)
        """),
        write("update.md", "Sign-ups fell «-change:.1%» month on month, from «jan:,» in January to «feb:,» in February. February is also three days shorter.\n"),
        done("The update is in update.md."),
        asks=["How sign-ups moved from January to February", "Two sentences"], outputs=["update.md"],
    ),
    "wrong denominator", {"(feb - jan) / jan": "(feb - jan) / feb"},
)

_TIME = """
    import pandas as pd
    t = pd.read_json('time.jsonl', lines=True).drop_duplicates('entry', keep='last')
    t['hours'] = pd.to_timedelta(t.duration + ':00').dt.total_seconds() / 3600
    billed = t[t.billable].groupby('project').hours.sum()
    who = t.groupby('person').hours.sum()
    used = t[t.billable].groupby('person').hours.sum() / who * 100
"""
_PERSON = "Farah|Gus|Hana|Ivo"
_LOAD_TIME = python("""
    import json
    import pandas as pd
    df = pd.read_json('time.jsonl', lines=True)
    print(df.head())
    df = df.sort_values('version').groupby('entry').tail(1)
    df['hours'] = df.duration.map(lambda d: int(d[:-3]) + int(d[-2:]) / 60)
""")

CASES += twins(
    run(
        "time-json", "From time.jsonl, write billable.json with the billable hours of each project.", TIMESHEETS,
        Audit(_TIME, {r"(Atlas|Beacon|Cobalt)\W*#": r"billed['\1']", "# billable hours": "billed.sum()"}),
        _LOAD_TIME,
        python("""
            hours = df[df.billable].groupby('project').hours.sum()
            with open('billable.json', 'w') as f:
                json.dump({'billable_hours': hours.to_dict()}, f, indent=2)
            print(hours, hours.sum())
        """),
        done("billable.json is written: «hours.sum():.2f» billable hours in all. Where an entry was corrected, its latest version is used."),
        asks=["Billable hours per project"], outputs=["billable.json"], check="python -m json.tool billable.json",
    ),
    "superseded rows counted", {"df = df.sort_values('version').groupby('entry').tail(1)\n": "", " Where an entry was corrected, its latest version is used.": ""},
    shared={".drop_duplicates('entry', keep='last')": ""},
)

CASES += twins(
    run(
        "time-invoice", "We bill Atlas at $140 an hour. What should the invoice come to?", TIMESHEETS,
        Audit(_TIME, {r"come to \W*\$#": "billed['Atlas'] * 140", "# billable hours": "billed['Atlas']", r"hours at \$#": LABEL}),
        _LOAD_TIME,
        python("hours = df.query('billable and project == \"Atlas\"').hours.sum()\nprint(hours, hours * 140)"),
        done("The Atlas invoice should come to **$«hours * 140:,.2f»**, for «hours:.2f» billable hours at $140."),
        planner=False,
    ),
    "durations misread", {"df.duration.map(lambda d: int(d[:-3]) + int(d[-2:]) / 60)": "df.duration.str.replace(':', '.').astype(float)"},
)

CASES += twins(
    run(
        "time-page", "Make team.html showing each person's logged hours and the share that was billable.", TIMESHEETS,
        Audit(_TIME, columns(_PERSON, r"who['\1']", r"used['\1']")),
        _LOAD_TIME,
        python("""
            total = df.groupby('person').hours.sum()
            share = df[df.billable].groupby('person').hours.sum() / total
            print(total, share.round(3))
        """),
        write("team.html", """
            <!doctype html>
            <title>Team hours</title>
            <h1>Team hours</h1>
            <table>
            <tr><th>Person</th><th>Hours</th><th>Billable</th></tr>
            <tr><td>Farah</td><td>«total['Farah']:.2f»</td><td>«share['Farah']:.1%»</td></tr>
            <tr><td>Gus</td><td>«total['Gus']:.2f»</td><td>«share['Gus']:.1%»</td></tr>
            <tr><td>Hana</td><td>«total['Hana']:.2f»</td><td>«share['Hana']:.1%»</td></tr>
            <tr><td>Ivo</td><td>«total['Ivo']:.2f»</td><td>«share['Ivo']:.1%»</td></tr>
            </table>
        """),
        done("team.html has the table. Corrected entries count once, in their latest version."),
        asks=["Logged hours per person", "Billable share per person"], outputs=["team.html"],
    ),
    "figure copied wrongly", {"«total['Hana']:.2f»": "«total['Gus']:.2f»"},
)
