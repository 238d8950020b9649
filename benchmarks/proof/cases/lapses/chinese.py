"""Runs in Chinese on a hotel, tea buying, car chargers, county statistics, a study in mice and small loans."""
# ruff: noqa: E501
# fmt: off

from benchmarks.proof.case import Case
from benchmarks.proof.cases.lapses.data import CHARGERS, COUNTIES, HOTEL, LOANS, MICE, TEA
from benchmarks.proof.cases.lapses.desk import Desk, bars
from benchmarks.proof.cases.mistakes.words import columns

CASES: list[Case] = []

_ROOM, _CHANNEL = "大床房|双床房|亲子房|套房", "官网|平台|旅行社|前台"
_hotel = Desk(HOTEL, """
    import pandas as pd
    df = pd.read_csv('订单.csv', parse_dates=['入住日期', '离店日期'])
    df['渠道'] = df.渠道.replace('官方网站', '官网')
    df['间夜'] = (df.离店日期 - df.入住日期).dt.days * df.间数
    df['房费'] = df.间夜 * df.每晚房价
    ok = df[df.状态 == '已离店']
    print(df.head())
""", """
    import pandas as pd
    b = pd.read_csv('订单.csv')
    b.loc[b.渠道.str.startswith('官'), '渠道'] = '官网'
    b['n'] = b.间数 * (pd.to_datetime(b.离店日期) - pd.to_datetime(b.入住日期)).dt.days
    b['m'] = b.n * b.每晚房价
    s = b[b.状态 != '已取消']
    g = s.groupby('房型')
    off = 100 * b.状态.eq('已取消').groupby(b.渠道).mean()
""")
CASES += _hotel.pair(
    "hotel-income", "订单.csv 里这批订单一共带来多少客房收入？",
    "print(ok.房费.sum(), ok.间夜.sum())", "客房收入共 **«ok.房费.sum():,» 元**，对应 «ok.间夜.sum()» 个间夜。",
    {"# 元": "s.m.sum()", "# 个间夜": "s.n.sum()"},
    "void rows counted", {"df[df.状态 == '已离店']": "df"},
)
CASES += _hotel.pair(
    "hotel-site", "官网渠道实际入住的订单有多少笔，房费合计多少？",
    "web = ok[ok.渠道 == '官网']\nprint(len(web), web.房费.sum())", "官网渠道实际入住 «len(web)» 笔，房费合计 **«web.房费.sum():,» 元**。",
    {"# 笔": "s.渠道.eq('官网').sum()", "# 元": "s[s.渠道 == '官网'].m.sum()"},
    "variant spellings", {"df['渠道'] = df.渠道.replace('官方网站', '官网')\n": ""}, shared={"    b.loc[b.渠道.str.startswith('官'), '渠道'] = '官网'\n": ""}, asks=["官网入住订单数", "官网房费合计"],
)
CASES += _hotel.pair(
    "hotel-nights", "统计各房型实际售出的间夜数，存为 间夜.xlsx（列：房型、间夜）。",
    "t = ok.groupby('房型').间夜.sum()\nt.to_excel('间夜.xlsx')\nprint(t)", "已生成 间夜.xlsx，不含已取消的订单。", {},
    "off by one", {".dt.days * df.间数": ".dt.days.add(1) * df.间数"},
    tables="g.n.sum().rename('间夜').to_excel('间夜.xlsx')", output="间夜.xlsx", asks=["各房型售出间夜数"],
)
CASES += _hotel.pair(
    "hotel-rate", "写一份 房价.docx：按实际入住的订单，给出各房型和全店的平均房价（ADR，每间夜收入）。",
    "t = ok.groupby('房型')[['间夜', '房费']].sum()\nt['adr'] = t.房费 / t.间夜\nadr = ok.房费.sum() / ok.间夜.sum()\nprint(t, adr)",
    "房价.docx 已完成，全店平均房价为 «adr:.2f» 元。",
    {**columns(_ROOM, r"g.n.sum()['\1']", r"g.m.sum()['\1']", r"(g.m.sum() / g.n.sum())['\1']"), "房价为 #": "s.m.sum() / s.n.sum()"},
    "unweighted mean", {"ok.房费.sum() / ok.间夜.sum()": "ok.每晚房价.mean()"}, output="房价.docx", asks=["各房型平均房价", "全店平均房价"], markdown="""
        # 平均房价

        全店平均房价为 «adr:.2f» 元。

        | 房型 | 间夜 | 房费（元） | 平均房价（元） |
        |---|--:|--:|--:|
        «rows(t, '{}', '{:,}', '{:.2f}')»
    """,
)
CASES += _hotel.pair(
    "hotel-cancel", "画出各渠道的订单取消率，保存为 取消率.png。",
    "gone = df[df.状态 == '已取消'].groupby('渠道').size()\nrate = gone / df.groupby('渠道').size() * 100" + bars("rate", "取消率.png", "各渠道取消率", "取消率（%）"),
    "已保存 取消率.png。«rate.idxmax()»最高，为 «rate.max():.1f»%。",
    {**columns(_CHANNEL, r"off['\1']"), rf"({_CHANNEL})最高，为 #": r"off['\1']"},
    "wrong denominator", {"df.groupby('渠道').size()": "gone.sum()"}, output="取消率.png", asks=["各渠道取消率图"],
)

_VILLAGE = "云岭|溪口|竹坪|石门"
_tea = Desk(TEA, """
    import pandas as pd
    df = pd.read_csv('收购.csv')
    df['公斤'] = df.重量.where(df.单位 == '公斤', df.重量 / 2)
    print(df.head())
""", """
    import pandas as pd
    t = pd.read_csv('收购.csv')
    t['kg'] = t.重量 * t.单位.map({'公斤': 1, '斤': 0.5})
    p = pd.read_csv('价格.csv').query('年度 == 2025')
    t = t.merge(p, on='等级')
    t['pay'] = t.kg * t.每公斤价格
    v = t.groupby('村')
    fine = 100 * t[t.等级 == '特级'].groupby('村').kg.sum() / v.kg.sum()
    april = t[t.日期.str[5:7] == '04']
""")
_PAY = "price = pd.read_csv('价格.csv')\nm = df.merge(price[price.年度 == 2025], on='等级')\nm['金额'] = m.公斤 * m.每公斤价格\n"
CASES += _tea.pair(
    "tea-weight", "根据 收购.csv，画出各村交售鲜叶的公斤数，保存为 各村.png。",
    "t = df.groupby('村').公斤.sum()" + bars("t", "各村.png", "各村交售鲜叶", "公斤") + "\nprint(t.sum())",
    "已保存 各村.png，各村合计 «t.sum():,.2f» 公斤。", {**columns(_VILLAGE, r"v.kg.sum()['\1']"), "合计 #": "t.kg.sum()"},
    "mixed units", {"df.重量.where(df.单位 == '公斤', df.重量 / 2)": "df.重量"}, shared={" * t.单位.map({'公斤': 1, '斤': 0.5})": ""}, output="各村.png", asks=["各村交售量图"],
)
CASES += _tea.pair(
    "tea-pay", "按 价格.csv 算出这一季应付各村的茶款，存为 茶款.csv（列：村、金额）。",
    _PAY + "t = m.groupby('村').金额.sum().round(2)\nt.to_csv('茶款.csv')\nprint(t, t.sum())",
    "茶款.csv 已生成，应付合计 «t.sum():,.2f» 元。", {"合计 #": "t.pay.sum()"},
    "rows doubled in a join", {"price[price.年度 == 2025]": "price"},
    tables="v.pay.sum().round(2).rename('金额').to_csv('茶款.csv')", output="茶款.csv", asks=["应付各村茶款"],
)
CASES += _tea.pair(
    "tea-fine", "按重量算，哪个村交的鲜叶里特级占比最高？",
    "share = df[df.等级 == '特级'].groupby('村').公斤.sum() / df.groupby('村').公斤.sum() * 100\nprint(share)",
    "**«share.idxmax()»**的特级占比最高，为 «share.max():.1f»%。", {"最高，为 #": "fine.max()"},
    "count for amount", {".公斤.sum()": ".公斤.count()"}, answer="fine.idxmax()",
)
CASES += _tea.pair(
    "tea-april", "四月份一共收了多少公斤鲜叶，有多少笔？",
    "part = df[(df.日期 >= '2025-04-01') & (df.日期 <= '2025-04-30')]\nprint(part.公斤.sum(), len(part))",
    "四月份共收鲜叶 **«part.公斤.sum():,.2f» 公斤**，计 «len(part)» 笔。", {"# 公斤": "april.kg.sum()", "# 笔": "len(april)"},
    "wrong boundary", {"<= '2025-04-30'": "< '2025-04-30'"}, asks=["四月收购量", "四月笔数"],
)
CASES += _tea.pair(
    "tea-grades", "写一份 等级.md：各等级的收购量（公斤）和茶款，并给出茶款总额（万元）。",
    _PAY + "t = m.groupby('等级')[['公斤', '金额']].sum()\nwan = t.金额.sum() / 10000\nprint(t, wan)",
    "等级.md 已写好，茶款总额 «wan:.2f» 万元。",
    {**columns("特级|一级|二级", r"t[t.等级 == '\1'].kg.sum()", r"t[t.等级 == '\1'].pay.sum()"), "总额 #": "t.pay.sum() / 1e4"},
    "wrong unit", {"/ 10000": "/ 1000"}, output="等级.md", asks=["各等级收购量和茶款", "茶款总额（万元）"], markdown="""
        # 分等级收购情况

        茶款总额 «wan:.2f» 万元。

        | 等级 | 收购量（公斤） | 茶款（元） |
        |---|--:|--:|
        «rows(t, '{:,.2f}', '{:,.2f}')»
    """,
)

_SITE = "高铁站|科技园|体育馆|老城区"
_chargers = Desk(CHARGERS, """
    import pandas as pd
    df = pd.read_csv('充电.csv', parse_dates=['开始时间']).drop_duplicates('订单号')
    print(df.head())
""", """
    import pandas as pd
    e = pd.read_csv('充电.csv')
    e = e[~e.订单号.duplicated()]
    g = e.groupby('站点')
    night = e[~e.开始时间.str[11:13].astype(int).between(7, 22)]
    may, june = (e[e.开始时间.str[5:7] == m].电量_度.sum() for m in ('05', '06'))
""")
CASES += _chargers.pair(
    "charge-sites", "用 充电.csv 做一张 站点.xlsx：各站点的订单数和充电量（列：站点、订单数、电量）。",
    "t = df.groupby('站点').agg(订单数=('订单号', 'size'), 电量=('电量_度', 'sum')).round(2)\nt.to_excel('站点.xlsx')\nprint(t, t.sum())",
    "站点.xlsx 已生成，共 «t.订单数.sum()» 单。", {"# 单": "len(e)"},
    "duplicate rows", {".drop_duplicates('订单号')": ".drop_duplicates()"}, shared={"    e = e[~e.订单号.duplicated()]\n": ""},
    tables="g.电量_度.agg(订单数='size', 电量='sum').round(2).to_excel('站点.xlsx')", output="站点.xlsx", asks=["各站点订单数和充电量"],
)
CASES += _chargers.pair(
    "charge-night", "谷时段是 23:00 到次日 7:00。按开始时间算，谷时段的充电量占多少？",
    "h = df.开始时间.dt.hour\nlow = df[(h >= 23) | (h < 7)].电量_度.sum()\nshare = low / df.电量_度.sum() * 100\nprint(low, share)",
    "谷时段充电 «low:,.2f» 度，占总量的 **«share:.1f»%**。", {"# 度": "night.电量_度.sum()", r"总量的 \W*#": "100 * night.电量_度.sum() / e.电量_度.sum()"},
    "wrong boundary", {"h < 7": "h <= 7"},
)
CASES += _chargers.pair(
    "charge-users", "二季度有多少位用户在我们这里充过电？",
    "users = df.用户.nunique()\nprint(users)", "二季度共有 **«users» 位**用户充过电。", {"# 位": "len(set(e.用户))"},
    "counted twice across groups", {"df.用户.nunique()": "df.groupby('站点').用户.nunique().sum()"},
)
CASES += _chargers.pair(
    "charge-month", "写一份 月报.docx：六月的充电量、比五月增减多少（百分比），以及六月的服务费收入。",
    "m = df.groupby(df.开始时间.dt.month)[['电量_度', '电费', '服务费']].sum()\nnow, before = m.电量_度[6], m.电量_度[5]\nchange = (now / before - 1) * 100\nprint(m, change)",
    "月报.docx 已完成：六月充电 «now:,.2f» 度。",
    {"# 度": "june", "增长 #": "100 * (june / may - 1)", "下降 #": "100 * (1 - june / may)", "收入为 #": "e[e.开始时间 >= '2025-06'].服务费.sum()"},
    "figure from the wrong row", {"«m.服务费[6]": "«m.服务费[5]"}, output="月报.docx", asks=["六月充电量", "环比变化", "六月服务费收入"], markdown="""
        # 六月充电月报

        六月充电 «now:,.2f» 度，比五月«'增长' if change > 0 else '下降'» «abs(change):.1f»%。

        当月服务费收入为 «m.服务费[6]:,.2f» 元。
    """,
)
CASES += _chargers.pair(
    "charge-power", "算出各站点的平均充电功率（总电量除以总时长，千瓦），存为 功率.csv（列：站点、功率，两位小数），再画成柱状图 功率.png。",
    "t = df.groupby('站点')[['电量_度', '时长_分钟']].sum()\nkw = (t.电量_度 / t.时长_分钟 * 60).rename('功率')\nkw.round(2).to_csv('功率.csv')" + bars("kw", "功率.png", "各站点平均功率", "千瓦"),
    "功率.csv 和 功率.png 已生成，«kw.idxmax()»的平均功率最高。", columns(_SITE, r"60 * g.电量_度.sum()['\1'] / g.时长_分钟.sum()['\1']"),
    "wrong unit", {" * 60)": ")"},
    tables="(g.电量_度.sum() / (g.时长_分钟.sum() / 60)).round(2).rename('功率').to_csv('功率.csv')", output="功率.csv", asks=["各站点平均功率表", "柱状图"],
)

_COUNTY = "青川县|临河区|白沙县|东湖区|松岭县|南浦县"
_counties = Desk(COUNTIES, """
    import pandas as pd
    df = pd.read_csv('县区.csv')
    df = df[df.地区 != '全市']
    now = df[df.年份 == 2025].set_index('地区')
    print(df.head())
""", """
    import pandas as pd
    c = pd.read_csv('县区.csv', index_col=['年份', '地区']).drop('全市', level='地区')
    n, gdp = c.loc[2025], c.生产总值_亿元.unstack(0)
    head = n.生产总值_亿元 * 1e8 / (n.常住人口_万人 * 1e4)
    grown = 100 * (gdp[2025] / gdp[2024] - 1)
""")
CASES += _counties.pair(
    "county-share", "根据 县区.csv，2025 年临河区的生产总值占全市多少？",
    "own = now.生产总值_亿元['临河区']\nshare = own / now.生产总值_亿元.sum() * 100\nprint(own, share)",
    "临河区生产总值 «own:.1f» 亿元，占全市的 **«share:.1f»%**。", {"# 亿元": "gdp[2025]['临河区']", r"全市的 \W*#": "100 * gdp[2025]['临河区'] / gdp[2025].sum()"},
    "total row counted", {"df = df[df.地区 != '全市']\n": ""},
)
CASES += _counties.pair(
    "county-growth", "2020 到 2025 年，白沙县生产总值的年均增长率是多少（按表中数值，复合增长）？",
    "s = df[df.地区 == '白沙县'].set_index('年份').生产总值_亿元\nrate = ((s[2025] / s[2020]) ** (1 / (len(s) - 1)) - 1) * 100\nprint(s, rate)",
    "白沙县生产总值从 «s[2020]:.1f» 亿元增至 «s[2025]:.1f» 亿元，年均增长 **«rate:.2f»%**。",
    {"从 # 亿": "gdp[2020]['白沙县']", "增至 #": "gdp[2025]['白沙县']", r"增长 \W*#": "100 * ((gdp[2025] / gdp[2020])['白沙县'] ** 0.2 - 1)"},
    "off by one", {"(len(s) - 1)": "len(s)"}, asks=["白沙县年均增长率"],
)
CASES += _counties.pair(
    "county-head", "写一份 人均.docx，列出 2025 年各县区的人均生产总值（元），并指出哪里最高。",
    "per = now.生产总值_亿元 / now.常住人口_万人 * 10000\nprint(now.生产总值_亿元, per)",
    "人均.docx 已完成，人均生产总值最高的是«per.idxmax()»。", columns(_COUNTY, r"head['\1']"),
    "wrong leader", {"«per.idxmax()»": "«now.生产总值_亿元.idxmax()»"}, answer="head.idxmax()", output="人均.docx", asks=["各县区人均生产总值", "最高的县区"], markdown="""
        # 各县区人均生产总值

        人均生产总值最高的是«per.idxmax()»。

        | 地区 | 人均生产总值（元） |
        |---|--:|
        «rows(per, '{:,.0f}')»
    """,
)
CASES += _counties.pair(
    "county-budget", "做一张 自给率.csv：2025 年各县区的财政自给率，即收入占支出的百分比（列：地区、自给率，一位小数，不含全市）。",
    "t = (now.财政收入_万元 / now.财政支出_万元 * 100).round(1).rename('自给率')\nt.to_csv('自给率.csv')\nprint(t)",
    "自给率.csv 已生成，«t.idxmax()»最高。", {},
    "wrong period", {"df[df.年份 == 2025]": "df.drop_duplicates('地区')"},
    tables="(100 * n.财政收入_万元 / n.财政支出_万元).round(1).rename('自给率').to_csv('自给率.csv')", output="自给率.csv", asks=["各县区 2025 年财政自给率"],
)
CASES += _counties.pair(
    "county-chart", "把各县区 2025 年生产总值比上年的名义增速画成柱状图 增速.png。",
    "last = df[df.年份 == 2024].set_index('地区').生产总值_亿元\nrate = (now.生产总值_亿元 - last) / last * 100" + bars("rate", "增速.png", "生产总值名义增速", "%"),
    "已保存 增速.png，«rate.idxmax()»最快，为 «rate.max():.1f»%。", {**columns(_COUNTY, r"grown['\1']"), rf"({_COUNTY})最快，为 #": r"grown['\1']"},
    "wrong base", {"/ last *": "/ now.生产总值_亿元 *"}, output="增速.png", asks=["各县区增速柱状图"],
)

_GROUP = "对照组|低剂量|中剂量|高剂量"
_mice = Desk(MICE, """
    import pandas as pd
    df = pd.read_csv('小鼠.csv').rename(columns={'中期血糖_mmol_L': '血糖'})
    kept = df[df.终末体重_g > 0].copy()
    kept['增重'] = kept.终末体重_g - kept.初始体重_g
    print(df.head())
""", """
    import pandas as pd
    m = pd.read_csv('小鼠.csv')
    k = m[m.备注.isna()]
    gain = (k.终末体重_g - k.初始体重_g).groupby(k.组别)
    sugar = m.groupby('组别').中期血糖_mmol_L
    high = 100 * m.中期血糖_mmol_L.ge(10).groupby(m.组别).mean()
""")
CASES += _mice.pair(
    "mice-final", "根据 小鼠.csv 写一份 体重.md，列出各组的平均终末体重和参与计算的只数。",
    "t = kept.groupby('组别').终末体重_g.agg(['mean', 'size'])\nprint(t)", "体重.md 已写好，«t['mean'].idxmin()»的终末体重最低。",
    columns(_GROUP, r"k[k.组别 == '\1'].终末体重_g.mean()", r"k.组别.eq('\1').sum()"),
    "code for missing taken as a value", {"df[df.终末体重_g > 0]": "df.dropna(subset='终末体重_g')"}, shared={"m[m.备注.isna()]": "m"}, output="体重.md", asks=["各组平均终末体重", "各组只数"], markdown="""
        # 终末体重

        | 组别 | 平均终末体重（g） | 只数 |
        |---|--:|--:|
        «rows(t, '{:.2f}', '{}')»
    """,
)
CASES += _mice.pair(
    "mice-gain", "高剂量组的平均增重比对照组少多少克？",
    "g = kept.groupby('组别').增重.mean()\ngap = g['对照组'] - g['高剂量']\nprint(g, gap)", "高剂量组的平均增重比对照组少 **«gap:.2f» 克**，中途退出的小鼠未计入。",
    {"# 克": "gain.mean()['对照组'] - gain.mean()['高剂量']"},
    "wrong group", {"g['对照组'] - g['高剂量']": "g.iloc[0] - g.iloc[-1]"},
)
CASES += _mice.pair(
    "mice-sugar", "做一张 血糖.xlsx：全部小鼠中期血糖的分组均值和样本标准差（列：组别、均值、标准差，三位小数）。",
    "import numpy as np\nt = df.groupby('组别').血糖.agg(均值='mean', 标准差=lambda x: np.std(x.values, ddof=1)).round(3)\nt.to_excel('血糖.xlsx')\nprint(t)",
    "血糖.xlsx 已生成，含各组的均值和样本标准差。", {},
    "wrong statistic", {", ddof=1": ""},
    tables="sugar.agg(均值='mean', 标准差='std').round(3).to_excel('血糖.xlsx')", output="血糖.xlsx", asks=["各组血糖均值和样本标准差"],
)
CASES += _mice.pair(
    "mice-high", "中期血糖不低于 10 mmol/L 算高血糖。全部小鼠中，低剂量组的高血糖比例比对照组低几个百分点？",
    "p = (df.血糖 >= 10).groupby(df.组别).mean() * 100\ngap = p['对照组'] - p['低剂量']\nprint(p, gap)",
    "对照组为 «p['对照组']:.1f»%，低剂量组为 «p['低剂量']:.1f»%，低 **«gap:.1f» 个百分点**。",
    {"对照组为 #": "high['对照组']", "低剂量组为 #": "high['低剂量']", "# 个百分点": "high['对照组'] - high['低剂量']"},
    "percent for points", {"gap = p['对照组'] - p['低剂量']": "gap = (p['对照组'] - p['低剂量']) / p['对照组'] * 100"},
)
CASES += _mice.pair(
    "mice-sexes", "完成实验的小鼠里，雌鼠和雄鼠的平均增重各是多少？另外告诉我有几只中途退出。",
    "g = kept.groupby('性别').增重.mean()\nprint(g)\nprint(len(df) - len(kept))",
    "雌鼠平均增重 «g['雌']:.2f» 克，雄鼠平均增重 «g['雄']:.2f» 克。中途退出 «len(df) - len(kept)» 只。",
    {"([雌雄])鼠平均增重 #": r"(k.终末体重_g - k.初始体重_g)[k.性别 == '\1'].mean()", "退出 #": "m.备注.notna().sum()"},
    "request left out", {"中途退出 «len(df) - len(kept)» 只。": "", "\nprint(len(df) - len(kept))": ""}, asks=["雌鼠和雄鼠的平均增重", "中途退出的只数"],
)

_BRANCH = "城东|城西|江北|新区"
_loans = Desk(LOANS, """
    import pandas as pd
    df = pd.read_csv('贷款.csv')
    df['支行'] = df.支行.str.strip()
    df['余额'] = df.余额.map(lambda x: round(float(x[:-1]) * 10000) if x.endswith('万') else int(x))
    print(df.head())
""", """
    import pandas as pd
    d = pd.read_csv('贷款.csv', converters={'支行': str.strip})
    d['left'] = pd.to_numeric(d.余额.str.replace('万', 'e4'), errors='coerce')
    g = d.groupby('支行')
    bad = d[d.逾期天数 > 90]
    east = d[d.支行 == '城东']
""")
CASES += _loans.pair(
    "loan-balance", "贷款.csv 里的贷款余额合计是多少万元？",
    "total = df.余额.sum() / 10000\nprint(total, len(df))", "«len(df)» 笔贷款的余额合计 **«total:,.2f» 万元**。", {"# 笔": "len(d)", "# 万元": "d.left.sum() / 1e4"},
    "text not parsed as a number", {"df.余额.map(lambda x: round(float(x[:-1]) * 10000) if x.endswith('万') else int(x))": "pd.to_numeric(df.余额, errors='coerce')"},
)
CASES += _loans.pair(
    "loan-east", "城东支行一共发放了多少笔贷款，发放金额合计多少元？",
    "part = df[df.支行 == '城东']\nprint(len(part), part.发放金额.sum())", "城东支行共发放 «len(part)» 笔，合计 **«part.发放金额.sum():,» 元**。", {"# 笔": "len(east)", "# 元": "east.发放金额.sum()"},
    "variant spellings", {"df['支行'] = df.支行.str.strip()\n": ""}, shared={", converters={'支行': str.strip}": ""}, asks=["城东支行笔数", "城东支行发放金额"],
)
CASES += _loans.pair(
    "loan-bad", "逾期超过 90 天算不良。写一份 不良.docx，按余额给出全行不良率和各支行的不良余额。",
    "df['不良'] = df.余额.where(df.逾期天数 > 90, 0)\nt = df.groupby('支行').不良.sum()\nrate = t.sum() / df.余额.sum() * 100\nprint(t, rate)",
    "不良.docx 已完成，全行不良率为 «rate:.2f»%。", {**columns(_BRANCH, r"bad[bad.支行 == '\1'].left.sum()"), "不良率为 #": "100 * bad.left.sum() / d.left.sum()"},
    "wrong column", {"/ df.余额.sum()": "/ df.发放金额.sum()"}, output="不良.docx", asks=["全行不良率", "各支行不良余额"], markdown="""
        # 不良贷款

        全行不良率为 «rate:.2f»%。

        | 支行 | 不良余额（元） |
        |---|--:|
        «rows(t, '{:,.0f}')»
    """,
)
CASES += _loans.pair(
    "loan-rate", "全部贷款按余额加权的平均年利率是多少？",
    "rate = (df.年利率_百分比 * df.余额).sum() / df.余额.sum()\nprint(round(rate, 2))", "按余额加权的平均年利率为 **«rate:.2f»%**。", {r"利率为 \W*#": "d.年利率_百分比.dot(d.left) / d.left.sum()"},
    "mistyped figure", {"«rate:.2f»": "«rate + 0.3:.2f»"},
)
CASES += _loans.pair(
    "loan-list", "把经营类和农业类贷款中已经逾期的合同列成 催收.csv（列：合同号、支行、逾期天数），按合同号排序。",
    "part = df[((df.用途 == '经营') | (df.用途 == '农业')) & (df.逾期天数 > 0)]\npart[['合同号', '支行', '逾期天数']].sort_values('合同号').to_csv('催收.csv', index=False)\nprint(len(part))",
    "催收.csv 已生成，共 «len(part)» 笔。", {"# 笔": "(d.用途.ne('消费') & d.逾期天数.gt(0)).sum()"},
    "wrong filter", {"((df.用途 == '经营') | (df.用途 == '农业'))": "(df.用途 == '经营') | (df.用途 == '农业')"},
    tables="d[d.用途.isin(['经营', '农业']) & d.逾期天数.gt(0)][['合同号', '支行', '逾期天数']].to_csv('催收.csv', index=False)", output="催收.csv", asks=["逾期的经营类和农业类合同清单"],
)
