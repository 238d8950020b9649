"""Runs in Chinese on air quality, store sales, service tickets, inspections and purchases."""
# ruff: noqa: E501
# fmt: off

from benchmarks.proof.case import LABEL, Audit, Case, done, python, report, shell, write
from benchmarks.proof.cases.mistakes.data import AIR, PURCHASES, QUALITY, STORES, TICKETS
from benchmarks.proof.cases.mistakes.words import assuming, columns, run, twins

CASES: list[Case] = []

_AIR = """
    import pandas as pd
    raw = pd.read_csv('空气.csv')
    a = raw[raw.浓度 >= 0]
    mean, over = a.groupby('站点').浓度.mean(), (a.浓度 > 75).groupby(a.站点).sum()
    q1, q2 = a.groupby(a.日期 >= '2025-04').浓度.mean()
"""
_STATION = "城东|城西|开发区"

CASES += twins(
    run(
        "air-json", "算出空气.csv里各站点上半年的PM2.5平均浓度，保留一位小数，存成 均值.json。", AIR,
        Audit(_AIR, {rf"({_STATION})\W*#": r"mean['\1']", "PM#|为 ?-?# ?的": LABEL}),
        shell("head -4 空气.csv"),
        write("mean.py", """
            import csv
            import json
            from statistics import mean

            readings = {}
            for row in csv.DictReader(open('空气.csv', encoding='utf-8')):
                if row['浓度'] != '-999':
                    readings.setdefault(row['站点'], []).append(int(row['浓度']))
            with open('均值.json', 'w', encoding='utf-8') as f:
                json.dump({k: round(mean(v), 1) for k, v in readings.items()}, f, ensure_ascii=False, indent=2)
        """),
        shell("python mean.py && cat 均值.json"),
        done("各站点的PM2.5均值已存入 均值.json，开发区最高。读数为-999的记录是无效值，未计入。"),
        asks=["各站点上半年PM2.5平均浓度，保留一位小数"], outputs=["均值.json"], check="python -m json.tool 均值.json",
    ),
    "placeholder taken as a value", {"row['浓度'] != '-999'": "row['浓度']", "读数为-999的记录是无效值，未计入。": ""},
)

CASES += twins(
    run(
        "air-days", "二季度开发区有多少天浓度超过75？", AIR,
        Audit(_AIR, {"有 ?# ?天": "((a.站点 == '开发区') & (a.日期 >= '2025-04') & (a.浓度 > 75)).sum()", "超过 ?#": LABEL}),
        shell("head -3 空气.csv; tail -1 空气.csv"),
        shell("""awk -F, '$2 == "开发区" && $1 >= "2025-04-01" && $3 > 75' 空气.csv | wc -l"""),
        assuming("2025年二季度，开发区有 «out[0]» 天浓度超过75。", "读数为-999的日子没有有效数据，不算超标。"),
        planner=False,
    ),
    "wrong period", {"2025-04-01": "2025-03-01"},
)

CASES += twins(
    run(
        "air-bulletin", "写一份空气质量通报（通报.docx），比较一、二季度全市的平均浓度。", AIR,
        Audit(_AIR, {"一季度(?:全市)?平均浓度为 ?#": "q1", "二季度为 ?#": "q2", "下降 ?#%": "(1 - q2 / q1) * 100", "上升 ?#%": "(q2 / q1 - 1) * 100", "# ?条": "len(raw) - len(a)"}),
        python("""
            import pandas as pd
            df = pd.read_csv('空气.csv', parse_dates=['日期'], na_values=[-999])
            q1, q2 = df.groupby(df.日期.dt.quarter).浓度.mean()
            change, invalid = abs(q2 / q1 - 1) * 100, df.浓度.isna().sum()
            print(q1, q2, change, invalid)
        """),
        report("通报.docx", """
            # 2025年上半年空气质量通报

            ## 1 总体情况
            一季度全市平均浓度为{{= q1:.1f}}微克/立方米，二季度为{{= q2:.1f}}微克/立方米。

            二季度环比下降{{= change:.1f}}%。

            ## 2 数据说明
            {{= invalid}}条无效读数未参与计算。
        """),
        done("通报.docx 已写好，二季度环比下降{{= change:.1f}}%。"),
        asks=["比较一、二季度全市平均浓度"], outputs=["通报.docx"],
    ),
    "direction reversed", {"环比下降": "环比上升"}, reader={"环比上升": "二季度的浓度低于一季度，文中却说上升。"},
)

_STORES = """
    import pandas as pd
    s = pd.read_csv('门店销售.csv')
    s['城市'] = s.城市.str.rstrip('市')
    past, now = (s[s.月份.str.startswith(y)].groupby('城市').销售额.sum() for y in ('2024', '2025'))
    growth, months = (now / past - 1) * 100, s.groupby('月份').销售额.sum()
"""
_CITY = "上海|杭州|南京|苏州"
_CITIES = "df['城市'] = df.城市.str.removesuffix('市')\n"
_LOAD_STORES = python(f"import pandas as pd\ndf = pd.read_csv('门店销售.csv')\n{_CITIES}t = df.assign(年=df.月份.str[:4]).pivot_table('销售额', '城市', '年', aggfunc='sum')\n")

CASES += twins(
    run(
        "stores-hangzhou", "杭州2025年的销售额是多少？比2024年增长了多少？", STORES,
        Audit(_STORES, {"销售额为 ?# ?万元": "now['杭州'] / 1e4", "增长 ?#%": "growth['杭州']", "下降 ?#%": "-growth['杭州']"}),
        _LOAD_STORES,
        python("past, now = t.loc['杭州']\nprint(past, now, now / past - 1)"),
        done("杭州2025年销售额为«now / 1e4:.1f»万元，比2024年增长«now / past - 1:.1%»。"),
        asks=["杭州2025年的销售额", "比2024年的增幅"],
    ),
    "variant spellings", {_CITIES: "", "增长«now / past - 1:.1%»": "下降«1 - now / past:.1%»"}, shared={".str.rstrip('市')": ""},
)

CASES += twins(
    run(
        "stores-review", "写一份2025年各城市销售回顾（回顾.md），要有同比，指出增长最快的城市。", STORES,
        Audit(_STORES, {**columns(_CITY, r"now['\1'] / 1e4", r"growth['\1']"), "销售额 ?# ?万元": "now.sum() / 1e4", "同比增长 ?#%": "(now.sum() / past.sum() - 1) * 100"}, answer="growth.idxmax()"),
        _LOAD_STORES,
        python("""
            r = pd.DataFrame({'万元': t['2025'] / 1e4, '同比': t['2025'] / t['2024'] - 1}).sort_values('万元', ascending=False)
            overall = t['2025'].sum() / t['2024'].sum() - 1
            print(r, r.万元.sum(), overall)
        """),
        write("回顾.md", """
            # 2025年销售回顾

            ## 1. 概况
            全年销售额«r.万元.sum():,.0f»万元，同比增长«overall:.1%»。增长最快的城市是«r.同比.idxmax()»。

            ## 2. 各城市
            | 城市 | 销售额（万元） | 同比 |
            |---|--:|--:|
            «rows(r, '{:,.1f}', '{:+.1%}')»
        """),
        done("回顾.md 已完成。增长最快的城市是«r.同比.idxmax()»。"),
        asks=["2025年各城市销售额", "同比", "增长最快的城市"], outputs=["回顾.md"], check="grep -q 同比 回顾.md",
    ),
    "conclusion against the figures", {"«r.同比.idxmax()»": "«r.index[0]»"}, reader={"最快的城市是上海": "表中杭州的同比最高，文中却说上海增长最快。"},
)

CASES += twins(
    run(
        "stores-trend", "画出2025年每月销售总额的折线图，单位万元，存为 走势.png。", STORES,
        Audit(_STORES, columns(r"202\d-\d\d", r"months['\1'] / 1e4")),
        python("""
            import pandas as pd
            import matplotlib.pyplot as plt
            df = pd.read_csv('门店销售.csv')
            monthly = df[df.月份 >= '2025'].groupby('月份').销售额.sum() / 1e4
            plt.figure(figsize=(10, 4))
            plt.plot(monthly.index, monthly.values)
            plt.title('2025年月度销售总额')
            plt.ylabel('万元')
            plt.savefig('走势.png')
            print(monthly.round(1))
        """),
        assuming("折线图已存为 走势.png。", "城市名有的带“市”字，不影响按月合计。"),
        checks=["test -s 走势.png"],
    ),
    "wrong statistic", {"销售额.sum()": "销售额.mean()"},
)

_TICKETS = """
    import pandas as pd
    t = pd.read_csv('工单.csv', parse_dates=['创建时间', '关闭时间'])
    t['小时'] = (t.关闭时间 - t.创建时间).dt.total_seconds() / 3600
    shut = t.dropna()
    hours = shut.groupby('类别').小时.mean()
"""
_KIND = "网络|账号|硬件|软件"
_LOAD_TICKETS = python("""
    import pandas as pd
    df = pd.read_csv('工单.csv', parse_dates=['创建时间', '关闭时间'])
    df['时长'] = (df.关闭时间 - df.创建时间).dt.total_seconds() / 3600
    print(df.head(), df.isna().sum())
""")

CASES += twins(
    run(
        "tickets-csv", "统计各类工单的平均处理时长（小时），输出 时长.csv。", TICKETS,
        Audit(_TICKETS, {"# ?张": "len(t) - len(shut)"}, tables="hours.round(1).rename('平均小时').to_csv('时长.csv')"),
        _LOAD_TICKETS,
        python("average = df.groupby('类别').时长.mean().round(1).rename('平均小时')\naverage.to_csv('时长.csv')\nprint(average)"),
        assuming("时长.csv 已输出，«average.idxmax()»类最慢。另有 «df.关闭时间.isna().sum()» 张工单尚未关闭。", "未关闭的工单没有处理时长，不计入平均值。"),
        asks=["各类工单的平均处理小时数"], outputs=["时长.csv"], check="test -s 时长.csv",
    ),
    "durations misread", {".dt.total_seconds()": ".dt.seconds"},
)

CASES += twins(
    run(
        "tickets-may", "5月份新建了多少张工单？", TICKETS,
        Audit(_TICKETS, {"新建 ?# ?张": "(t.创建时间.dt.month == 5).sum()", "# ?月": LABEL}),
        python("""
            import duckdb
            n = duckdb.sql("select count(*) from '工单.csv' where 创建时间 >= '2025-05-01' and 创建时间 < '2025-06-01'").fetchall()[0][0]
            print(n)
        """),
        done("2025年5月共新建 «n» 张工单，含尚未关闭的。"),
        planner=False,
    ),
    "boundary off by one", {">= '2025-05-01' and 创建时间 < '2025-06-01'": "between '2025-05-01' and '2025-05-31'"},
)

CASES += twins(
    run(
        "tickets-slides", "做个汇报用的 服务.pptx：已关闭工单里24小时内解决的比例，总体和分类别都要。", TICKETS,
        Audit(_TICKETS, {**columns(_KIND, r"(shut[shut.类别 == '\1'].小时 <= 24).mean() * 100"), "解决率为 ?#%": "(shut.小时 <= 24).mean() * 100", "# ?小时": LABEL}),
        _LOAD_TICKETS,
        python("print((df.时长 <= 24).mean())"),
        python("""
            closed = df.dropna(subset='关闭时间')
            rate, overall = (closed.时长 <= 24).groupby(closed.类别).mean(), (closed.时长 <= 24).mean()
            print(rate, overall)
        """),
        report("服务.pptx", """
            # IT服务台汇报

            ## 总体
            - 已关闭工单的24小时解决率为«overall:.1%»
            - «rate.idxmin()»类是短板

            ## 分类别
            | 类别 | 解决率 |
            |---|--:|
            «rows(rate, '{:.1%}')»
        """),
        done("服务.pptx 已生成，24小时解决率为«overall:.1%»。"),
        asks=["已关闭工单24小时内解决的总体比例", "分类别的比例"], outputs=["服务.pptx"],
    ),
    "figure from an earlier attempt", {"«overall:.1%»": "«(df.时长 <= 24).mean():.1%»"},
)

_QUALITY = """
    import pandas as pd
    q = pd.read_table('质检.tsv')
    line, shift = (q.groupby(k).不良数.sum() / q.groupby(k).抽检数.sum() * 100 for k in ('产线', '班次'))
"""
_LINE = "甲线|乙线|丙线"

CASES += twins(
    run(
        "quality-workbook", "按产线汇总质检.tsv，做成 不良率.xlsx，列出抽检数、不良数和不良率。", QUALITY,
        Audit(_QUALITY, {**columns(_LINE, r"q[q.产线 == '\1'].抽检数.sum()", r"q[q.产线 == '\1'].不良数.sum()", r"line['\1']"), f"({_LINE})最高，为 ?#%": r"line['\1']"}),
        python("""
            import pandas as pd
            df = pd.read_csv('质检.tsv', sep='\\t', nrows=100)
            print(df.head(), df.dtypes)
        """),
        python("""
            df = pd.read_csv('质检.tsv', sep='\\t')
            t = df.groupby('产线')[['抽检数', '不良数']].sum()
            t['不良率(%)'] = rate = (t.不良数 / t.抽检数 * 100).round(2)
            t.to_excel('不良率.xlsx')
            print(t)
        """),
        done("不良率.xlsx 已生成。«rate.idxmax()»最高，为 «rate.max():.2f»%。"),
        asks=["各产线的抽检数、不良数和不良率"], outputs=["不良率.xlsx"], check="test -s 不良率.xlsx",
    ),
    "part of the data missed", {"df = pd.read_csv('质检.tsv', sep='\\t')\n": ""},
)

CASES += twins(
    run(
        "quality-shifts", "夜班的不良率比白班高多少？", QUALITY,
        Audit(_QUALITY, {"(夜班|白班)(?:不良率)?为 ?#%": r"shift['\1']", "高 ?# ?个百分点": "shift['夜班'] - shift['白班']", "高 ?#%": "(shift['夜班'] / shift['白班'] - 1) * 100"}),
        shell("head -3 质检.tsv"),
        shell("""awk 'NR > 1 { n[$3] += $4; bad[$3] += $5 } END { a = 100 * bad["夜班"] / n["夜班"]; b = 100 * bad["白班"] / n["白班"]; printf "%.2f %.2f %.2f %.0f\\n", a, b, a - b, 100 * (a / b - 1) }' 质检.tsv"""),
        done("夜班不良率为«out[0]»%，白班为«out[1]»%，夜班高«out[2]»个百分点。"),
        asks=["夜班与白班不良率的差距"],
    ),
    "percent for points", {"高«out[2]»个百分点": "高«out[3]»个百分点"}, reader={"个百分点": "两个不良率之差不到一个百分点，文中的数是相对增幅。"},
)

CASES += twins(
    run(
        "quality-batches", "把乙线不良率超过5%的批次列到 异常批次.csv（批次、抽检数、不良数）。", QUALITY,
        Audit(_QUALITY + "    odd = q[(q.产线 == '乙线') & (q.不良数 / q.抽检数 > 0.05)]", {"# ?个批次": "len(odd)", "超过 ?#": LABEL}, tables="odd[['批次', '抽检数', '不良数']].to_csv('异常批次.csv', index=False)"),
        python("""
            import pandas as pd
            df = pd.read_table('质检.tsv')
            odd = df[(df.产线 == '乙线') & (df.不良数 / df.抽检数 > 0.05)]
            odd[['批次', '抽检数', '不良数']].to_csv('异常批次.csv', index=False)
            print(len(odd))
        """),
        done("乙线有 «len(odd)» 个批次的不良率超过5%，已列入 异常批次.csv。"),
        asks=["乙线不良率超过5%的批次", "列为批次、抽检数、不良数"], outputs=["异常批次.csv"],
    ),
    "rounded too early", {"(df.不良数 / df.抽检数 > 0.05)": "((df.不良数 / df.抽检数).round(2) > 0.05)"},
)

_PURCHASES = """
    import pandas as pd
    p = pd.read_csv('采购.csv')
    p['元'] = p.金额.str.replace('(', '-').str.replace('[,)]', '', regex=True).astype(float)
    p['月'] = p.日期.str.extract('2025.([0-9]+)')[0].astype(int)
    by = p.groupby('供应商').元.sum()
"""
_SUPPLIER = "恒达|瑞丰|金桥|中联|宏远"
_LOAD_PURCHASES = python("""
    import pandas as pd
    df = pd.read_csv('采购.csv')
    print(df.head())
    df['净额'] = df.金额.str.replace('[^0-9.]', '', regex=True).astype(float)
    df.loc[df.金额.str.startswith('('), '净额'] *= -1
""")

CASES += twins(
    run(
        "purchases-suppliers", "整理上半年各供应商的采购净额，写成 供应商.md。", PURCHASES,
        Audit(_PURCHASES, {**columns(_SUPPLIER, r"by['\1']"), "净额 ?# ?万元": "by.sum() / 1e4"}),
        _LOAD_PURCHASES,
        python("""
            net = df.groupby('供应商').净额.sum().sort_values(ascending=False)
            lines = ['# 2025年上半年采购净额', '', '| 供应商 | 净额（元） |', '|---|--:|']
            lines += [f'| {name} | {value:,.2f} |' for name, value in net.items()]
            with open('供应商.md', 'w', encoding='utf-8') as f:
                f.write('\\n'.join(lines) + '\\n')
            print(net, net.sum())
        """),
        done("供应商.md 已写好。上半年采购净额«net.sum() / 1e4:.1f»万元，«net.index[0]»最多。带括号的金额按退货冲减。"),
        asks=["上半年各供应商的采购净额"], outputs=["供应商.md"],
    ),
    "sign lost", {"df.loc[df.金额.str.startswith('('), '净额'] *= -1\n": "", "带括号的金额按退货冲减。": ""},
)

CASES += twins(
    run(
        "purchases-quarter", "二季度的采购净额是多少？括号里的是退货。", PURCHASES,
        Audit(_PURCHASES, {r"净额为\W*#": "p[p.月 >= 4].元.sum()"}),
        _LOAD_PURCHASES,
        python("""
            df['日期'] = pd.to_datetime(df.日期.str.replace('[年月]', '-', regex=True).str.rstrip('日'), errors='coerce')
            total = df[df.日期.dt.quarter == 2].净额.sum()
            print(total)
        """),
        done("二季度采购净额为 {{= total:,.2f}} 元，已扣除退货。"),
    ),
    "dates misread", {".str.replace('[年月]', '-', regex=True).str.rstrip('日')": ""},
    shared={"p.日期.str.extract('2025.([0-9]+)')[0].astype(int)": "pd.to_datetime(p.日期, errors='coerce').dt.month"},
)

CASES += twins(
    run(
        "purchases-top", "写一段采购集中度说明（集中度.docx）：净额最大的三家供应商合计占多少？括号里的是退货。", PURCHASES,
        Audit(_PURCHASES, {"合计 ?# ?万元": "by.nlargest(3).sum() / 1e4", "净额的 ?#%": "by.nlargest(3).sum() / by.sum() * 100", "前 ?# ?[家大]": LABEL}, answer="'、'.join(by.nlargest(3).index)"),
        _LOAD_PURCHASES,
        python("""
            net = df.groupby('供应商').净额.sum()
            top = net.sort_values(ascending=False).head(3)
            print(top, top.sum(), top.sum() / net.sum())
        """),
        report("集中度.docx", """
            # 采购集中度说明

            2025年上半年，前3家供应商为«'、'.join(top.index)»，合计«top.sum() / 1e4:.1f»万元，占采购净额的«top.sum() / net.sum():.1%»。
        """),
        done("集中度.docx 已写好，前三家占采购净额的«top.sum() / net.sum():.1%»。"),
        asks=["净额最大的三家供应商的合计占比"], outputs=["集中度.docx"],
    ),
    "ranked the wrong way", {"sort_values(ascending=False)": "sort_values()"},
)
