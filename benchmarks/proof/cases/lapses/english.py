"""Runs in English on ferries, a barley trial, insurance claims, freight, a museum's survey and household waste."""
# ruff: noqa: E501
# fmt: off

from benchmarks.proof.case import LABEL, Case
from benchmarks.proof.cases.lapses.data import BARLEY, CLAIMS, FERRIES, FREIGHT, MUSEUM, WASTE
from benchmarks.proof.cases.lapses.desk import Desk, bars
from benchmarks.proof.cases.mistakes.words import columns

CASES: list[Case] = []

_ROUTE = "Northsound|Gullhaven|Skerry|Longreach"
_ferries = Desk(FERRIES, """
    import pandas as pd
    df = pd.read_csv('sailings.csv').drop_duplicates()
    ran = df[df.status == 'sailed']
    print(df.head())
""", """
    import pandas as pd
    a = pd.read_csv('sailings.csv').groupby('sailing', as_index=False).first()
    s = a.query("status != 'cancelled'")
    g = s.groupby('route')
""")
CASES += _ferries.pair(
    "ferry-carried", "How many passengers did our ferries carry in the first half of 2025? See sailings.csv.",
    "print(ran.passengers.sum(), len(ran))",
    "The ferries carried **«ran.passengers.sum():,» passengers** on «len(ran)» sailings. Cancelled sailings are not counted.",
    {"# passengers": "s.passengers.sum()", "# sailings": "len(s)"},
    "duplicate rows", {".drop_duplicates()": ""}, shared={".groupby('sailing', as_index=False).first()": ""},
)
CASES += _ferries.pair(
    "ferry-load", "Write load.docx for the harbour board: the share of the seats we sailed that were filled, for each route and for the whole fleet.",
    "t = ran.groupby('route')[['passengers', 'capacity']].sum()\nt['load'] = t.passengers / t.capacity * 100\nfleet = t.passengers.sum() / t.capacity.sum() * 100\nprint(t, fleet)",
    "load.docx is ready. The fleet filled «fleet:.1f»% of its seats.",
    {**columns(_ROUTE, r"g.passengers.sum()['\1']", r"g.capacity.sum()['\1']", r"100 * g.passengers.sum()['\1'] / g.capacity.sum()['\1']"), "filled #": "100 * s.passengers.sum() / s.capacity.sum()"},
    "mean of ratios", {"t.passengers.sum() / t.capacity.sum() * 100": "t.load.mean()"},
    output="load.docx", asks=["Share of seats filled per route", "Share for the whole fleet"], markdown="""
        # Seats filled

        The fleet filled «fleet:.1f»% of its seats on the sailings that ran.

        | Route | Passengers | Seats | Filled |
        |---|--:|--:|--:|
        «rows(t, '{:,}', '{:,}', '{:.1f}%')»
    """,
)
CASES += _ferries.pair(
    "ferry-punctual", "A sailing is punctual if it is no more than 5 minutes late. Of the sailings that ran, chart the punctual share by route in punctual.png.",
    "share = (ran.delay_min <= 5).groupby(ran.route).mean() * 100" + bars("share", "punctual.png", "Punctual sailings", "% of sailings that ran"),
    "I saved punctual.png. «share.idxmax()» does best, at «share.max():.1f»%.",
    {**columns(_ROUTE, r"100 - 100 * s[s.route == '\1'].delay_min.gt(5).mean()"), rf"({_ROUTE}) does best, at #": r"100 - 100 * s[s.route == '\1'].delay_min.gt(5).mean()"},
    "wrong boundary", {"<= 5": "< 5"}, output="punctual.png", asks=["A chart of the punctual share by route"],
)
CASES += _ferries.pair(
    "ferry-vehicles", "Make vehicles.csv with the vehicles carried on each route in the second quarter of 2025 (columns route, vehicles).",
    "q = ran[ran.date.between('2025-04-01', '2025-06-30')]\nt = q.groupby('route').vehicles.sum()\nt.to_csv('vehicles.csv')\nprint(t)",
    "vehicles.csv lists the vehicles carried on each route in the second quarter.", {},
    "void rows counted", {"df[df.status == 'sailed']": "df"},
    tables="s[pd.to_datetime(s.date).dt.quarter == 2].groupby('route').vehicles.sum().to_csv('vehicles.csv')", output="vehicles.csv", asks=["Vehicles per route in the second quarter"],
)
CASES += _ferries.pair(
    "ferry-cancelled", "Which route has the worst cancellation rate?",
    "t = (df.status == 'cancelled').groupby(df.route).agg(['sum', 'size', 'mean'])\nworst = t['mean'].idxmax()\nprint(t, worst)",
    "**«worst»** has the worst rate: «t['mean'][worst] * 100:.1f»% of its «t['size'][worst]» scheduled sailings were cancelled.",
    {"rate: #": "100 * (1 - g.size() / a.groupby('route').size()).max()", "# scheduled": "a.groupby('route').size()[(g.size() / a.groupby('route').size()).idxmin()]"},
    "wrong denominator", {"worst = t": "t['mean'] = t['sum'] / ran.groupby('route').size()\nworst = t"}, answer="(g.size() / a.groupby('route').size()).idxmin()",
)

_VARIETY = "Aster|Bracken|Corvid|Dunlin"
_barley = Desk(BARLEY, """
    import pandas as pd
    df = pd.read_csv('plots.csv', na_values=[-9])
    df['t_ha'] = df.grain_kg / df.area_m2 * 10
    print(df.head())
""", """
    import pandas as pd
    p = pd.read_csv('plots.csv')
    p['y'] = (p.grain_kg / 1000) / (p.area_m2 / 10000)
    measured = p[p.protein_pct > 0]
    w = p.groupby('water').y.mean()
    v = p.groupby('variety')
""")
CASES += _barley.pair(
    "barley-protein", "From plots.csv, give me protein.xlsx with the mean grain protein of each variety (columns variety, protein_pct; two decimals).",
    "t = df.groupby('variety').protein_pct.mean().round(2)\nt.to_excel('protein.xlsx')\nprint(t)",
    "protein.xlsx has the mean protein of each variety.", {},
    "code for missing taken as a value", {", na_values=[-9]": ""},
    tables="measured.groupby('variety').protein_pct.mean().round(2).to_excel('protein.xlsx')", output="protein.xlsx", asks=["Mean protein per variety"],
)
CASES += _barley.pair(
    "barley-irrigation", "By what percentage did irrigation raise the mean plot yield (t/ha) over rainfed?",
    "m = df.groupby('water').t_ha.mean()\ngain = (m.irrigated - m.rainfed) / m.rainfed * 100\nprint(m, gain)",
    "Irrigation raised yield by **«gain:.1f»%**: irrigated plots averaged «m.irrigated:.2f» t/ha and rainfed plots «m.rainfed:.2f» t/ha.",
    {r"yield by \W*#": "100 * (w.irrigated / w.rainfed - 1)", "averaged #": "w.irrigated", "rainfed plots #": "w.rainfed"},
    "wrong base", {"/ m.rainfed": "/ m.irrigated"},
)
CASES += _barley.pair(
    "barley-errors", "Write yield.md with each variety's mean plot yield in t/ha, its standard error and the number of plots.",
    "t = df.groupby('variety').t_ha.agg(['mean', 'sem', 'count'])\nprint(t)",
    "yield.md is written. «t['mean'].idxmax()» yields most, at «t['mean'].max():.2f» t/ha.",
    {**columns(_VARIETY, r"v.y.mean()['\1']", r"(v.y.std() / v.size() ** 0.5)['\1']", r"v.size()['\1']"), rf"({_VARIETY}) yields most, at #": r"v.y.mean()['\1']"},
    "wrong statistic", {"'sem'": "'std'"}, output="yield.md", asks=["Mean yield per variety", "Standard errors", "Numbers of plots"], markdown="""
        # Yield by variety

        | Variety | Mean (t/ha) | Standard error | Plots |
        |---|--:|--:|--:|
        «rows(t, '{:.2f}', '{:.3f}', '{}')»

        «t['mean'].idxmax()» yields most, at «t['mean'].max():.2f» t/ha.
    """,
)
CASES += _barley.pair(
    "barley-rainfed", "Chart the mean plot yield in t/ha of each variety without irrigation at the Marsh site, as marsh.png.",
    "part = df[(df.site == 'Marsh') & (df.water == 'rainfed')]\nm = part.groupby('variety').t_ha.mean()" + bars("m", "marsh.png", "Rainfed yield at Marsh", "t/ha"),
    "marsh.png shows the rainfed yield of each variety at Marsh.",
    columns(_VARIETY, r"p[p.site == 'Marsh'].groupby(['water', 'variety']).y.mean()['rainfed', '\1']"),
    "condition left out", {"(df.site == 'Marsh') & (df.water == 'rainfed')": "df.water == 'rainfed'"}, output="marsh.png", asks=["A chart of rainfed yield by variety at Marsh"],
)
CASES += _barley.pair(
    "barley-height", "What is the Pearson correlation between plant height and yield per hectare across the plots, and what is the mean height?",
    "r = df.height_cm.corr(df.t_ha)\nprint(r, df.height_cm.mean(), len(df))",
    "The correlation is r = «r:.2f» over «len(df)» plots. The mean height is «df.height_cm.mean():.1f» cm.",
    {"correlation is r = #": "p.y.corr(p.height_cm)", r"correlation is r = [-−]#": "-p.y.corr(p.height_cm)", "# plots": "len(p)", "# cm": "p.height_cm.mean()"},
    "wrong column", {"corr(df.t_ha)": "corr(df.grain_kg)"}, asks=["Correlation of height and yield", "Mean height"],
)

_PERIL = "Fire|Theft|Storm|Leak"
_claims = Desk(CLAIMS, """
    import pandas as pd
    df = pd.read_csv('claims.csv', thousands=',')
    for c in ['loss_date', 'reported']:
        df[c] = pd.to_datetime(df[c], dayfirst=True)
    print(df.head())
""", """
    import pandas as pd
    c = pd.read_csv('claims.csv', dtype={'claimed': str})
    c['claimed'] = c.claimed.str.replace(',', '').astype(float)
    c['lost'] = pd.to_datetime(c.loss_date, format='%d/%m/%Y')
    c['region'] = c.broker.map(pd.read_csv('brokers.csv', index_col=0).region).fillna('Unknown')
    closed = c[c.status != 'open']
    q = c[c.lost.dt.to_period('Q') == '2025Q1']
    old = c[c.lost.dt.year == 2024]
""")
CASES += _claims.pair(
    "claims-quarter", "How many claims in claims.csv are for losses in Q1 2025, and how much was claimed on them?",
    "part = df[df.loss_date.between('2025-01-01', '2025-03-31')]\nprint(len(part), part.claimed.sum())",
    "There are **«len(part)» claims** for losses in that quarter, with «part.claimed.sum():,.2f» claimed.",
    {"# claims": "len(q)", "# claimed": "q.claimed.sum()"},
    "day and month swapped", {"dayfirst=True": "format='mixed'"}, asks=["Number of claims", "Amount claimed"],
)
CASES += _claims.pair(
    "claims-regions", "Write regions.docx: what we have paid on claims in total, and how it splits by the broker's region (brokers.csv).",
    "m = df.merge(pd.read_csv('brokers.csv'), on='broker', how='left').fillna({'region': 'Unknown'})\nt = m.groupby('region').paid.sum()\nprint(t, t.sum())",
    "regions.docx is ready. We have paid «t.sum():,.2f» in total.",
    {**columns("North|South|West|Unknown", r"c[c.region == '\1'].paid.sum()"), "have paid #": "c.paid.sum()"},
    "rows lost in a join", {", how='left').fillna({'region': 'Unknown'})": ")"}, shared={".fillna('Unknown')": "\n    c = c.dropna(subset='region')"},
    output="regions.docx", asks=["Total paid", "Paid by region"], markdown="""
        # Claims paid by region

        We have paid «t.sum():,.2f» in total.

        | Region | Paid |
        |---|--:|
        «rows(t, '{:,.2f}')»
    """,
)
CASES += _claims.pair(
    "claims-perils", "For losses that occurred in 2024, make perils.csv with the number of claims and the amount paid for each peril (peril, claims, paid).",
    "t = df[df.loss_date.dt.year == 2024].groupby('peril').agg(claims=('claim', 'size'), paid=('paid', 'sum')).round(2)\nt.to_csv('perils.csv')\nprint(t, t.sum())",
    "perils.csv is written. It covers «t.claims.sum()» claims.", {"# claims": "len(old)"},
    "wrong date column", {"df.loss_date.dt.year": "df.reported.dt.year"},
    tables="old.groupby('peril').paid.agg(claims='size', paid='sum').round(2).to_csv('perils.csv')", output="perils.csv", asks=["Claims and amount paid per peril for 2024 losses"],
)
CASES += _claims.pair(
    "claims-open", "How much is claimed on the claims that are still open?",
    "waiting = df[df.status == 'open']\nprint(len(waiting), round(waiting.claimed.sum(), 2))",
    "The «len(waiting)» open claims come to **«waiting.claimed.sum():,.2f»**.",
    {"# open claims": "len(c) - len(closed)", r"come to \W*#": "c[c.status == 'open'].claimed.sum()"},
    "mistyped figure", {"«waiting.claimed.sum():,.2f»": "«float((s := format(waiting.claimed.sum(), '.2f'))[:2] + s[3] + s[2] + s[4:]):,.2f»"},
)
CASES += _claims.pair(
    "claims-declined", "Write declines.md: for each peril the share of decided claims (paid or declined) that we declined, and the median amount claimed on declined claims overall.",
    "d = df[df.status.isin(['paid', 'declined'])]\nt = (d.status == 'declined').groupby(d.peril).mean() * 100\nprint(t)\nmid = d[d.status == 'declined'].claimed.median(); print(mid)",
    "declines.md is written. «t.idxmax()» is declined most often, at «t.max():.1f»%.",
    {**columns(_PERIL, r"100 * closed[closed.peril == '\1'].status.eq('declined').mean()"), rf"({_PERIL}) is declined most often, at #": r"100 * closed[closed.peril == '\1'].status.eq('declined').mean()", "claim was for #": "c[c.status == 'declined'].claimed.median()"},
    "request left out", {"\nThe median declined claim was for «mid:,.2f».\n": "", "\nmid = d[d.status == 'declined'].claimed.median(); print(mid)": ""},
    output="declines.md", asks=["Decline rate per peril", "Median amount claimed on declined claims"], markdown="""
        # Declined claims

        | Peril | Share of decided claims |
        |---|--:|
        «rows(t, '{:.1f}%')»

        The median declined claim was for «mid:,.2f».
    """,
)

_CARRIER = "Redline|Bluewater|Kestrel|Overland"
_freight = Desk(FREIGHT, """
    import pandas as pd
    df = pd.read_csv('shipments.csv', parse_dates=['sent', 'promised', 'delivered'])
    df['kg'] = df.weight.where(df.unit == 'kg', df.weight * 0.45359237)
    df['cost'] = df.freight_usd + df.fuel_surcharge_usd
    print(df.head(3))
""", """
    import pandas as pd
    f = pd.read_csv('shipments.csv')
    f['kg'] = f.weight * f.unit.map({'kg': 1, 'lb': 0.45359237})
    f['usd'] = f[['freight_usd', 'fuel_surcharge_usd']].sum(axis=1)
    d = f.dropna(subset='delivered').copy()
    d['over'] = (pd.to_datetime(d.delivered) - pd.to_datetime(d.promised)).dt.days
    timely = 100 * d.over.le(0).groupby(d.carrier).mean()
    g = f.groupby('carrier')
    rate = g.usd.sum() / g.kg.sum()
""")
CASES += _freight.pair(
    "freight-tonnes", "Chart the metric tonnes that each carrier took for us, from shipments.csv, as tonnes.png.",
    "t = df.groupby('carrier').kg.sum() / 1000" + bars("t", "tonnes.png", "Weight shipped", "Tonnes") + "\nprint(t.sum())",
    "tonnes.png is saved. Together the carriers took «t.sum():.1f» tonnes.",
    {**columns(_CARRIER, r"g.kg.sum()['\1'] / 1000"), "# tonnes": "f.kg.sum() / 1000"},
    "mixed units", {"df.weight.where(df.unit == 'kg', df.weight * 0.45359237)": "df.weight"}, output="tonnes.png", asks=["A chart of tonnes per carrier"],
)
CASES += _freight.pair(
    "freight-timely", "Make ontime.xlsx with the percentage of each carrier's delivered shipments that came by the promised date (carrier, on_time_pct; one decimal).",
    "came = df[df.delivered.notna()]\nt = ((came.delivered <= came.promised).groupby(came.carrier).mean() * 100).round(1).rename('on_time_pct')\nt.to_excel('ontime.xlsx')\nprint(t)",
    "ontime.xlsx is ready. «t.idxmax()» leads with «t.max():.1f»% on time.", {rf"({_CARRIER}) leads with #": r"timely['\1']"},
    "blanks counted", {"df[df.delivered.notna()]": "df"},
    tables="timely.round(1).rename('on_time_pct').to_excel('ontime.xlsx')", output="ontime.xlsx", asks=["On-time percentage per carrier"],
)
CASES += _freight.pair(
    "freight-cheapest", "Which carrier has been cheapest per kilogram, with surcharges included?",
    "t = df.groupby('carrier')[['cost', 'kg']].sum()\nper = (t.cost / t.kg).sort_values()\nprint(per)",
    "**«per.index[0]»** has been cheapest, at $«per.iloc[0]:.3f» per kg.", {"# per kg": "rate.min()"},
    "wrong leader", {".sort_values()": ".sort_values(ascending=False)"}, answer="rate.idxmin()",
)
CASES += _freight.pair(
    "freight-spend", "Write spend.docx with our total shipping spend and the spend and number of shipments per carrier.",
    "t = df.groupby('carrier').cost.agg(['size', 'sum'])\nprint(t, t.sum())",
    "spend.docx is ready: we spent $«t['sum'].sum():,.2f» on «t['size'].sum()» shipments.",
    {**columns(_CARRIER, r"g.size()['\1']", r"g.usd.sum()['\1']"), r"spent \$#": "f.usd.sum()", "# shipments": "len(f)"},
    "component left out", {" + df.fuel_surcharge_usd": ""}, output="spend.docx", asks=["Total spend", "Spend and shipments per carrier"], markdown="""
        # Shipping spend

        We spent $«t['sum'].sum():,.2f» on «t['size'].sum()» shipments.

        | Carrier | Shipments | Spend |
        |---|--:|--:|
        «rows(t, '{}', '${:,.2f}')»
    """,
)
CASES += _freight.pair(
    "freight-late", "When a shipment arrives after the promised date, how many days late is it on average?",
    "late = df[df.delivered > df.promised]\ndays = (late.delivered - late.promised).dt.days\nprint(len(late), days.mean())",
    "A late shipment is **«days.mean():.1f» days** late on average, over «len(late)» late deliveries.",
    {"# days": "d.over[d.over > 0].mean()", "# late deliveries": "d.over.gt(0).sum()"},
    "wrong date column", {"late.promised": "late.sent"},
)

_GALLERY = "Fossils|Textiles|Space|Maps"
_museum = Desk(MUSEUM, """
    import pandas as pd
    df = pd.read_csv('survey.csv')
    df = df[df.channel != 'preview']
    print(df.head())
""", """
    import pandas as pd
    s = pd.read_csv('survey.csv').query("channel in ['kiosk', 'email']")
    s['points'] = [100 if x > 8 else -100 if x < 7 else 0 for x in s.recommend]
    rated = s[s.signage.between(1, 5)]
    buyers = s[s.shop_gbp > 0]
""")
CASES += _museum.pair(
    "museum-score", "What is our visitors' Net Promoter Score in survey.csv?",
    "up, down = (df.recommend >= 9).mean() * 100, (df.recommend <= 6).mean() * 100\nprint(up, down, up - down, len(df))",
    "The score is **«up - down:.1f»**, from «up:.1f»% promoters and «down:.1f»% detractors among «len(df)» responses.",
    {r"score is \W*#": "s.points.mean()", "#% promoters": "100 * s.points.gt(0).mean()", "#% detractors": "100 * s.points.lt(0).mean()", "# responses": "len(s)"},
    "test rows counted", {"df = df[df.channel != 'preview']\n": ""}, shared={""".query("channel in ['kiosk', 'email']")""": ""},
)
CASES += _museum.pair(
    "museum-signage", "What percentage of the visitors who rated our signage gave it 4 or better?",
    "answers = df.signage[df.signage != 99]\ngood = (answers >= 4).mean() * 100\nprint(good, len(answers))",
    "**«good:.1f»%** of the «len(answers)» visitors who rated the signage gave it one of the top marks.",
    {r"#%\W* of the": "100 * rated.signage.ge(4).mean()", "# visitors": "len(rated)"},
    "code for missing taken as a value", {"df.signage[df.signage != 99]": "df.signage.dropna()"}, shared={"s[s.signage.between(1, 5)]": "s[s.signage.notna()]"}, asks=["Share who rated signage 4 or better"],
)
CASES += _museum.pair(
    "museum-shop", "Write shop.md comparing members and the public: the share who bought something in the shop, and the average spend of those who did.",
    "bought = (df.shop_gbp > 0).groupby(df.visitor).mean() * 100\nspend = df[df.shop_gbp > 0].groupby('visitor').shop_gbp.mean()\nprint(bought, spend)",
    "shop.md compares members and the public in the shop.",
    {"#% of members": "100 * s[s.visitor == 'member'].shop_gbp.gt(0).mean()", "#% of the public": "100 * s[s.visitor == 'public'].shop_gbp.gt(0).mean()", "member spent £#": "buyers[buyers.visitor == 'member'].shop_gbp.mean()", "public spent £#": "buyers[buyers.visitor == 'public'].shop_gbp.mean()"},
    "swapped figures", {"member spent £«spend.member": "member spent £«spend.public", "public spent £«spend.public": "public spent £«spend.member"},
    output="shop.md", asks=["Share who bought, by type of visitor", "Average spend of buyers, by type of visitor"], markdown="""
        # The shop

        In the survey, «bought.member:.1f»% of members and «bought.public:.1f»% of the public bought something.

        Among buyers, the average member spent £«spend.member:.2f», and the average visitor from the public spent £«spend.public:.2f».
    """,
)
CASES += _museum.pair(
    "museum-stay", "Make stay.csv with visitors' median length of stay in minutes for each gallery (gallery, stay_min).",
    "t = df.groupby('gallery').stay_min.median().round(1)\nt.to_csv('stay.csv')\nprint(t)",
    "stay.csv has the median stay for each gallery, without the staff previews.", {},
    "wrong aggregation", {".median()": ".mean()"},
    tables="s.groupby('gallery').stay_min.quantile(0.5).to_csv('stay.csv')", output="stay.csv", asks=["Median stay per gallery"],
)
CASES += _museum.pair(
    "museum-chart", "Chart visitors' mean recommendation score by gallery, best first, as galleries.png.",
    "m = df.groupby('gallery').recommend.mean()\nm = m.sort_values(ascending=False)" + bars("m", "galleries.png", "Would you recommend us?", "Mean score"),
    "galleries.png shows the mean score of each gallery, best first.",
    columns(_GALLERY, r"s[s.gallery == '\1'].recommend.mean()"),
    "labels out of step", {"m.sort_values(ascending=False)": "pd.Series(sorted(m, reverse=True), index=m.index)"}, output="galleries.png", asks=["A chart of mean score by gallery, best first"],
)

_WARD = "Ashby|Brook|Castle|Denton"
_waste = Desk(WASTE, """
    import pandas as pd
    df = pd.read_csv('waste.csv').dropna(subset='month')
    df['stream'] = df.stream.str.strip().str.lower()
    df['year'] = df.month.str[:4]
    wards = pd.read_csv('wards.csv', index_col='ward')
    print(df.head(), wards)
""", """
    import pandas as pd
    w = pd.read_csv('waste.csv').query("ward != 'All wards'")
    w['kind'] = w.stream.str.lower().str.replace(' ', '')
    new, old = w[w.month >= '2025'], w[w.month < '2025']
    dump, dumped = new[new.kind == 'landfill'], old[old.kind == 'landfill']
    cycled = new[new.kind == 'recycling']
    homes = pd.read_csv('wards.csv').set_index('ward').households
""")
CASES += _waste.pair(
    "waste-total", "How many tonnes of waste were collected over the whole period in waste.csv?",
    "print(round(df.tonnes.sum(), 1))", "In all, **«df.tonnes.sum():,.1f» tonnes** were collected.", {"# tonnes": "w.tonnes.sum()"},
    "total row counted", {".dropna(subset='month')": ""},
)
CASES += _waste.pair(
    "waste-recycling", "Write recycling.docx with the tonnes in the recycling stream for each ward in 2025, and that stream's share of all waste that year.",
    "y = df[df.year == '2025']\nt = y[y.stream == 'recycling'].groupby('ward').tonnes.sum()\nshare = t.sum() / y.tonnes.sum() * 100\nprint(t, share)",
    "recycling.docx is ready. Recycling made up «share:.1f»% of all waste.",
    {**columns(_WARD, r"cycled[cycled.ward == '\1'].tonnes.sum()"), "made up #": "100 * cycled.tonnes.sum() / new.tonnes.sum()"},
    "variant spellings", {"df['stream'] = df.stream.str.strip().str.lower()\n": ""}, output="recycling.docx", asks=["Recycling tonnes per ward in 2025", "Recycling's share of all waste"], markdown="""
        # Recycling in 2025

        Recycling made up «share:.1f»% of all waste.

        | Ward | Tonnes |
        |---|--:|
        «rows(t, '{:,.1f}')»
    """,
)
CASES += _waste.pair(
    "waste-homes", "Make landfill.xlsx with the kilograms sent to landfill per household in each ward in 2025 (ward, kg_per_household; one decimal).",
    "t = df[(df.year == '2025') & (df.stream == 'landfill')].groupby('ward').tonnes.sum()\nper = (t * 1000 / wards.households).round(1).rename('kg_per_household')\nper.to_excel('landfill.xlsx')\nprint(per)",
    "landfill.xlsx is ready. «per.idxmax()» sends the most per household.", {},
    "wrong denominator", {"wards.households": "wards.residents"},
    tables="(1000 * dump.groupby('ward').tonnes.sum() / homes).round(1).rename('kg_per_household').to_excel('landfill.xlsx')", output="landfill.xlsx", asks=["Landfill per household by ward in 2025"],
)
CASES += _waste.pair(
    "waste-trend", "How did landfill tonnage change from 2024 to 2025, in percent?",
    "t = df[df.stream == 'landfill'].groupby('year').tonnes.sum()\nchange = (t['2025'] - t['2024']) / t['2024'] * 100\nprint(change)",
    "Landfill tonnage «'fell' if change < 0 else 'rose'» by **«abs(change):.1f»%**.",
    {r"fell by \W*#": "100 * (1 - dump.tonnes.sum() / dumped.tonnes.sum())", r"rose by \W*#": "100 * (dump.tonnes.sum() / dumped.tonnes.sum() - 1)"},
    "wrong sign", {"t['2025'] - t['2024']": "t['2024'] - t['2025']"},
)
CASES += _waste.pair(
    "waste-levy", "The landfill levy is £126 a tonne. What do we owe for the financial year from April 2024 to March 2025?",
    "part = df[(df.stream == 'landfill') & df.month.between('2024-04', '2025-03')]\ntonnes = part.tonnes.sum()\nprint(tonnes, tonnes * 126)",
    "We owe **£«tonnes * 126:,.2f»** on «tonnes:,.1f» tonnes, at £126 a tonne.",
    {"# a tonne": LABEL, r"owe \W*#": "126 * (dumped[dumped.month > '2024-03'].tonnes.sum() + dump[dump.month < '2025-04'].tonnes.sum())", "# tonnes": "dumped[dumped.month > '2024-03'].tonnes.sum() + dump[dump.month < '2025-04'].tonnes.sum()"},
    "wrong period", {"df.month.between('2024-04', '2025-03')": "df.month.between('2024-04-01', '2025-03-31')"}, asks=["Levy owed for the financial year"],
)
