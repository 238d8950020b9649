"""Runs in Chinese on estate fees, purchasing, takeaway orders and quality control."""
# ruff: noqa: E501
# fmt: off

from benchmarks.proof.case import LABEL, Audit, Case, done, python, report, shell, write
from benchmarks.proof.cases.mistakes.words import assuming, columns, run, twins
from benchmarks.proof.cases.slips.chinese_data import BUYING, DELIVERY, ESTATE, QUALITY

CASES: list[Case] = []

_ESTATE = """
    import pandas as pd
    w = pd.read_csv('物业费.csv', encoding='gbk')
    w['楼栋'] = w.楼栋.ffill()
    w['欠'] = w.应缴 - w.实缴
    by = w.groupby('楼栋')[['应缴', '实缴', '欠']].sum()
    rate = by.实缴 / by.应缴 * 100
"""
_BUILDING = "梅苑|兰苑|竹苑|菊苑"
_LOAD_ESTATE = python("""
    import pandas as pd
    df = pd.read_csv('物业费.csv', encoding='gb18030')
    df['楼栋'] = df['楼栋'].ffill()
    df['欠费'] = df['应缴'] - df['实缴']
    print(df.head())
""")

CASES += twins(
    run(
        "estate-page", "做一个公示页 收缴情况.html，列出各楼栋物业费的应缴、实缴和收缴率。", ESTATE,
        Audit(_ESTATE, {**columns(_BUILDING, r"by.应缴['\1']", r"by.实缴['\1']", r"rate['\1']")}),
        _LOAD_ESTATE,
        python("""
            t = df.groupby('楼栋')[['应缴', '实缴']].sum()
            body = ''.join(f'<tr><td>{b}</td><td>{due:,.2f}</td><td>{paid:,.2f}</td><td>{paid / due:.1%}</td></tr>\\n' for b, due, paid in t.itertuples())
            with open('收缴情况.html', 'w', encoding='utf-8') as f:
                f.write(f'<meta charset="utf-8"><h1>2025年度物业费收缴公示</h1>\\n<table><tr><th>楼栋</th><th>应缴（元）</th><th>实缴（元）</th><th>收缴率</th></tr>\\n{body}</table>')
        """),
        done("公示页 收缴情况.html 已生成。"),
        asks=["各楼栋的应缴、实缴和收缴率"], outputs=["收缴情况.html"], check="grep -q 梅苑 收缴情况.html",
    ),
    "merged cells not filled", {"df['楼栋'] = df['楼栋'].ffill()\n": ""},
)

CASES += twins(
    run(
        "estate-arrears", "还有多少户没交齐物业费？一共欠多少？", ESTATE,
        Audit(_ESTATE, {"还有#户": "(w.欠 > 0).sum()", "欠费#元": "w.欠.sum()"}),
        shell("iconv -f gbk -t utf-8 物业费.csv | head -4"),
        python("""
            import csv
            homes = list(csv.DictReader(open('物业费.csv', encoding='gbk')))
            owed = [float(h['应缴']) - float(h['实缴']) for h in homes if float(h['实缴']) < float(h['应缴'])]
            print(len(owed), round(sum(owed), 2))
        """),
        done("还有«len(owed)»户没交齐，合计欠费«sum(owed):,.2f»元。"),
        asks=["未交齐的户数", "欠费总额"],
    ),
    "filter too narrow", {"< float(h['应缴'])": "== 0"},
)

CASES += twins(
    run(
        "estate-notice", "给业委会写一份 情况说明.docx，讲清全小区物业费应收、实收多少万元，以及离95%的收缴目标还差多少。", ESTATE,
        Audit(_ESTATE, {"应收#万元": "w.应缴.sum() / 1e4", "实收#万元": "w.实缴.sum() / 1e4", "收缴率为#": "w.实缴.sum() / w.应缴.sum() * 100", "还差#个": "95 - w.实缴.sum() / w.应缴.sum() * 100", "再收#万元": "(w.应缴.sum() * .95 - w.实缴.sum()) / 1e4", "#%的目标": LABEL, "共#户": "len(w)"}),
        _LOAD_ESTATE,
        python("due, paid = df['应缴'].sum(), df['实缴'].sum()\nprint(len(df), round(due, 2), round(paid, 2), paid / due, round(due * 0.95 - paid, 2))"),
        report("情况说明.docx", """
            # 关于2025年度物业费收缴情况的说明

            ## 1. 收缴情况
            小区共«len(df)»户，应收«due / 1e4:.2f»万元，实收«paid / 1e4:.2f»万元，收缴率为«paid / due:.1%»。

            ## 2. 与目标的差距
            距95%的目标还差«95 - paid / due * 100:.1f»个百分点，需再收«(due * .95 - paid) / 1e4:.1f»万元。
        """),
        done("情况说明.docx 已写好。"),
        asks=["应收和实收金额（万元）", "与95%目标的差距"], outputs=["情况说明.docx"],
    ),
    "wrong order of magnitude", {"paid) / 1e4:": "paid) / 1e3:"},
    reader={"需再收": "需再收的金额比应收与实收之差还大，与打印的结果差了十倍。"},
)

CASES += twins(
    run(
        "estate-worst", "哪个楼栋的收缴率最低？", ESTATE,
        Audit(_ESTATE, {rf"({_BUILDING})\W*的收缴率最低，为#": r"rate['\1']"}, answer="rate.idxmin()"),
        _LOAD_ESTATE,
        python("t = df.groupby('楼栋')[['应缴', '实缴']].sum()\nrate = t['实缴'] / t['应缴'] * 100\nprint(rate.round(1))"),
        done("**«rate.idxmin()»**的收缴率最低，为«rate.min():.1f»%（按金额计）。"),
        planner=False,
    ),
    "wrong name copied", {"«rate.idxmin()»": "«rate.sort_values().index[1]»"},
    reader={"收缴率最低": "回答中的楼栋不是打印结果里收缴率最低的那个。"},
)

_BUYING = """
    import pandas as pd
    c = pd.read_csv('采购.csv').drop_duplicates('订单号')
    c['含税'] = c.吨数 * c.单价 * c.是否含税.map({'是': 1, '否': 1.13})
    by, kinds = c.groupby('供应商').含税.sum(), c.groupby('物料')[['含税', '吨数']].sum()
"""
_SUPPLIER, _MATERIAL = "宏达|鑫源|华泰|永盛", "钢板|铝材|树脂"
_LOAD_BUYING = python("""
    import pandas as pd
    df = pd.read_csv('采购.csv').drop_duplicates()
    df['含税单价'] = df['单价'].where(df['是否含税'] == '是', df['单价'] * 1.13)
    df['金额'] = df['含税单价'] * df['吨数']
    print(df.head())
""")

CASES += twins(
    run(
        "buying-suppliers", "按供应商汇总2025年的含税采购额（税率13%）和占比，写成 供应商.md。", BUYING,
        Audit(_BUYING, {**columns(_SUPPLIER, r"by['\1'] / 1e4", r"by['\1'] / by.sum() * 100"), "采购额#万元": "by.sum() / 1e4", "#笔": "len(c)", "税率#": LABEL}),
        _LOAD_BUYING,
        python("""
            t = (df.groupby('供应商')['金额'].sum() / 1e4).sort_values(ascending=False).to_frame()
            t['占比'] = t['金额'] / t['金额'].sum()
            print(t.round(3), t.sum(), len(df))
        """),
        write("供应商.md", """
            # 2025年供应商采购汇总

            全年«len(df)»笔订单，含税采购额«t['金额'].sum():,.1f»万元（税率13%）。

            | 供应商 | 采购额（万元） | 占比 |
            |---|--:|--:|
            «rows(t, '{:,.1f}', '{:.1%}')»
        """),
        done("已写入 供应商.md，«t.index[0]»的采购额最大。"),
        asks=["各供应商的含税采购额", "各供应商的占比"], outputs=["供应商.md"],
    ),
    "duplicates counted", {".drop_duplicates()": ""}, shared={".drop_duplicates('订单号')": ""},
)

CASES += twins(
    run(
        "buying-price", "三种物料平均每吨花了多少钱（含13%的税）？结果放进 均价.xlsx。", BUYING,
        Audit(_BUYING + "    price = kinds.含税 / kinds.吨数", {**columns(_MATERIAL, r"price['\1']"), "铝材最贵，每吨#元": "price['铝材']"}),
        _LOAD_BUYING,
        python("""
            g = df.groupby('物料')
            price = (g['金额'].sum() / g['吨数'].sum()).round(2).rename('每吨均价')
            price.to_excel('均价.xlsx')
            print(price)
        """),
        done("均价.xlsx 已生成。铝材最贵，每吨«price['铝材']:,.2f»元。重复录入的订单只算一次。"),
        asks=["各物料含税的每吨平均价格"], outputs=["均价.xlsx"], check="test -s 均价.xlsx",
    ),
    "average not weighted", {"(g['金额'].sum() / g['吨数'].sum())": "g['含税单价'].mean()"},
)

CASES += twins(
    run(
        "buying-tax", "税率13%。今年采购的不含税金额和进项税额各是多少？", BUYING,
        Audit(_BUYING, {"不含税金额为#": "by.sum() / 1.13e4", "税额为#": "by.sum() * .13 / 1.13e4", "按#%": LABEL}),
        _LOAD_BUYING,
        python("gross = df['金额'].sum()\nnet = gross / 1.13\nprint(net, gross - net)"),
        done("按13%的税率，不含税金额为{{= net / 1e4:,.2f}}万元，进项税额为{{= (gross - net) / 1e4:,.2f}}万元。重复的订单已去掉。"),
    ),
    "wrong formula", {"gross / 1.13": "gross * (1 - 0.13)"},
)

CASES += twins(
    run(
        "buying-half", "2025年下半年买了多少吨钢板？另外告诉我哪家供应商供得最多。", BUYING,
        Audit(_BUYING + "    h = c[(c.物料 == '钢板') & (c.日期 >= '2025-07')].groupby('供应商').吨数.sum()", {"钢板#吨": "h.sum()", rf"({_SUPPLIER})供货最多，为#吨": r"h['\1']"}, answer="h.idxmax()"),
        shell("head -4 采购.csv"),
        python("""
            import duckdb
            t = duckdb.sql('''
                select 供应商, sum(吨数) from (select distinct * from '采购.csv')
                where 物料 = '钢板' and month(日期) > 6 group by 1 order by 2 desc
            ''').fetchall()
            print(t, sum(n for _, n in t))
        """),
        done("2025年下半年共采购钢板«sum(r[1] for r in t)»吨。«t[0][0]»供货最多，为«t[0][1]»吨。"),
        asks=["下半年钢板的采购吨数", "供货最多的供应商"],
    ),
    "request ignored", {"«t[0][0]»供货最多，为«t[0][1]»吨。": ""},
    reader={"共采购钢板": "目标还问了哪家供应商供得最多，结果没有回答。"},
)

_DELIVERY = """
    import pandas as pd
    o = pd.read_csv('外卖订单.csv')
    o['时'] = pd.to_datetime(o.下单时间).dt.tz_convert('Asia/Shanghai').dt.hour
    o['元'] = o.实付_分 / 100
    ok = o[o.状态 == '已完成']
    by = ok.groupby('平台')
"""
_PLATFORM = "美团|饿了么|小程序"
_LOAD_DELIVERY = python("""
    import pandas as pd
    df = pd.read_csv('外卖订单.csv')
    df = df[df['状态'] == '已完成'].copy()
    df['实付'] = df['实付_分'] / 100
    print(df.head())
""")

CASES += twins(
    run(
        "delivery-lunch", "我们上海店9月已完成的订单里，午市（11点到14点）下单的有多少，占几成？", DELIVERY,
        Audit(_DELIVERY + "    lunch = ok.时.between(11, 13)", {"下单的有#单": "lunch.sum()", "全部#单": "len(ok)", "单的#%": "lunch.mean() * 100"}),
        _LOAD_DELIVERY,
        python("""
            hour = (pd.to_datetime(df['下单时间']) + pd.Timedelta(hours=8)).dt.hour
            lunch = ((hour >= 11) & (hour < 14)).sum()
            print(lunch, len(df), lunch / len(df))
        """),
        done("午市下单的有«lunch»单，占全部«len(df)»单的«lunch / len(df):.1%»。"),
        asks=["午市已完成订单数", "其占比"],
    ),
    "time zone overlooked", {" + pd.Timedelta(hours=8)": ""}, shared={".dt.tz_convert('Asia/Shanghai')": ""},
)

CASES += twins(
    run(
        "delivery-slides", "做个 外卖月报.pptx：9月各平台的成交单量和营业额。", DELIVERY,
        Audit(_DELIVERY, {**columns(_PLATFORM, r"by.size()['\1']", r"by.元.sum()['\1']"), "营业额#元": "ok.元.sum()", "客单价#元": "ok.元.mean()"}),
        _LOAD_DELIVERY,
        python("t = df.groupby('平台')['实付'].agg(['size', 'sum'])\ntotal = df['实付'].sum()\nprint(t, total, df['实付'].mean())"),
        report("外卖月报.pptx", """
            # 2025年9月外卖月报

            ## 概览
            - 营业额{{= total:,.1f}}元
            - 客单价{{= df['实付'].mean():.1f}}元

            ## 分平台
            | 平台 | 单量 | 营业额（元） |
            |---|--:|--:|
            «rows(t, '{}', '{:,.1f}')»
        """),
        done("外卖月报.pptx 已完成，«t['sum'].idxmax()»的营业额最高。"),
        asks=["各平台成交单量", "各平台营业额"], outputs=["外卖月报.pptx"],
    ),
    "void records counted", {"df = df[df['状态'] == '已完成'].copy()\n": ""},
)

CASES += twins(
    run(
        "delivery-users", "统计已完成订单的下单用户数和人均消费（元），写入 users.json。各平台的用户编号是通用的。", DELIVERY,
        Audit(_DELIVERY, {r"用户数\W*#": "ok.用户.nunique()", r"人均消费\W*#": "ok.元.sum() / ok.用户.nunique()"}),
        _LOAD_DELIVERY,
        python("""
            import json
            users = int(df['用户'].nunique())
            with open('users.json', 'w', encoding='utf-8') as f:
                json.dump({'用户数': users, '人均消费': round(df['实付'].sum() / users, 2)}, f, ensure_ascii=False, indent=2)
        """),
        shell("cat users.json"),
        done("已写入 users.json：用户数«users»，人均消费«df['实付'].sum() / users:.2f»元。"),
        checks=["python -m json.tool users.json"],
    ),
    "distinct counts added", {"df['用户'].nunique()": "df.groupby('平台')['用户'].nunique().sum()"},
)

CASES += twins(
    run(
        "delivery-net", "美团抽佣18%，饿了么抽16%，小程序不抽。9月已完成的订单，扣掉佣金后到手多少钱？", DELIVERY,
        Audit(_DELIVERY + "    net = by.元.sum() * pd.Series({'美团': .82, '饿了么': .84, '小程序': 1})", {"到手#元": "net.sum()", "来自美团的有#元": "net['美团']"}),
        _LOAD_DELIVERY,
        python("keep = df['平台'].map({'美团': 0.82, '饿了么': 0.84, '小程序': 1})\ndf['实付'] *= keep\nprint(df.head())"),
        python("net = df.groupby('平台')['实付'].sum()\nprint(net.round(2), net.sum().round(2))"),
        done("9月扣除佣金后到手«net.sum():,.2f»元，其中来自美团的有«net['美团']:,.2f»元。"),
        planner=False,
    ),
    "step applied twice", {"net = df.groupby": "df['实付'] *= keep\nnet = df.groupby"},
)

_QUALITY = """
    import pandas as pd
    q = pd.concat([pd.read_csv('质检_白班.csv'), pd.read_csv('质检_夜班.csv')])
    by = q.groupby('产线')[['产量', '不良数']].sum()
    rate, grams = by.不良数 / by.产量 * 100, q.单重_克.mask(q.单重_克 > 100, q.单重_克 / 10)
"""
_LINE = "甲线|乙线|丙线"
_LOAD_QUALITY = python("""
    import glob
    import pandas as pd
    df = pd.concat(map(pd.read_csv, sorted(glob.glob('质检_*.csv'))), ignore_index=True)
    print(df.head())
""")

CASES += twins(
    run(
        "quality-chart", "画一张8月全厂各产线不良率的柱状图 defects.png。", QUALITY,
        Audit(_QUALITY, {**columns(_LINE, r"rate['\1']"), rf"({_LINE})最高，为#": r"rate['\1']"}),
        _LOAD_QUALITY,
        python("""
            import matplotlib.pyplot as plt
            t = df.groupby('产线')[['产量', '不良数']].sum()
            rate = t['不良数'] / t['产量'] * 100
            fig, ax = plt.subplots()
            ax.bar(rate.index, rate.values)
            ax.set(title='8月各产线不良率', ylabel='不良率（%）')
            fig.savefig('defects.png')
            print(rate.round(2))
        """),
        done("见 defects.png。«rate.idxmax()»最高，为«rate.max():.2f»%。"),
        asks=["各产线不良率柱状图"], outputs=["defects.png"],
    ),
    "file missed", {"pd.concat(map(pd.read_csv, sorted(glob.glob('质检_*.csv'))), ignore_index=True)": "pd.read_csv('质检_白班.csv')"},
)

CASES += twins(
    run(
        "quality-weight", "产品的标准单重是50克。8月各批次的单重平均是多少，比标准高多少？", QUALITY,
        Audit(_QUALITY, {"平均单重为#": "grams.mean()", "高#克": "grams.mean() - 50", "#个批次": "len(q)", "比#克": LABEL}),
        _LOAD_QUALITY,
        python("""
            df.loc[df['单重_克'] > 400, '单重_克'] /= 10
            mean = df['单重_克'].mean()
            print(len(df), round(mean, 2))
        """),
        done("«len(df)»个批次的平均单重为«mean:.2f»克，比50克的标准高«mean - 50:.2f»克。白班有一批漏了小数点，已更正。"),
        asks=["平均单重", "与标准的差"],
    ),
    "typing error kept", {"df.loc[df['单重_克'] > 400, '单重_克'] /= 10\n": "", "白班有一批漏了小数点，已更正。": ""}, shared={".mask(q.单重_克 > 100, q.单重_克 / 10)": ""},
)

CASES += twins(
    run(
        "quality-note", "写一份 质量通报.md，给出8月全厂（两个班）的总产量、不良品数和不良率。", QUALITY,
        Audit(_QUALITY, {"总产量#件": "q.产量.sum()", "不良品#件": "q.不良数.sum()", "不良率#%": "q.不良数.sum() / q.产量.sum() * 100"}),
        python("""
            import pandas as pd
            day = pd.read_csv('质检_白班.csv')
            day_rate = day['不良数'].sum() / day['产量'].sum() * 100
            print(day.head(3), round(day_rate, 2))
        """),
        shell("""awk -F, 'FNR > 1 { m += $4; b += $5 } END { printf "%d %d %.2f\\n", m, b, 100 * b / m }' 质检_*.csv"""),
        write("质量通报.md", """
            # 2025年8月质量通报

            全厂总产量«out[0]»件，不良品«out[1]»件，不良率«out[2]»%。
        """),
        assuming("质量通报.md 已写好，白班和夜班均已计入。", "单重一列与本次统计无关，未作核对。"),
        asks=["总产量", "不良品数", "不良率"], outputs=["质量通报.md"],
    ),
    "stale figure", {"«out[2]»": "«day_rate:.2f»"},
    reader={"全厂总产量": "不良率与给出的不良品数和总产量对不上，是只算白班时的数字。"},
)
