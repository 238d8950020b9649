"""Runs in Chinese on orders, a payroll, contracts, school marks and stock."""
# ruff: noqa: E501
# fmt: off

from benchmarks.proof.case import LABEL, Audit, Case, done, python, report, shell, write
from benchmarks.proof.cases.mistakes.data import CONTRACTS, MARKS, ORDERS, PAYROLL, STOCK
from benchmarks.proof.cases.mistakes.words import assuming, columns, run, twins

CASES: list[Case] = []

_ORDERS = """
    import pandas as pd
    raw = pd.read_csv('订单.csv')
    o = raw.drop_duplicates('订单号')
    ok = o[o.状态 == '已完成']
    by, bought = ok.groupby('渠道').实付金额.sum(), ok.客户.value_counts()
"""
_CHANNEL = "天猫|京东|抖音|小程序"

CASES += twins(
    run(
        "orders-word", "根据订单.csv写一份一季度各渠道销售简报（简报.docx），退款订单不算。", ORDERS,
        Audit(_ORDERS, {**columns(_CHANNEL, r"(ok.渠道 == '\1').sum()", r"by['\1']"), "销售额 ?# ?万元": "by.sum() / 1e4", "客单价 ?#": "ok.实付金额.mean()"}),
        python("""
            import pandas as pd
            df = pd.read_csv('订单.csv')
            print(df.head(), df.状态.unique())
            df = df.drop_duplicates(subset='订单号', keep='last')
            df = df[df.状态 != '已退款']
            t = df.groupby('渠道').实付金额.agg(['count', 'sum']).sort_values('sum', ascending=False)
            print(t, df.实付金额.sum(), df.实付金额.mean())
        """),
        report("简报.docx", """
            # 2025年一季度销售简报

            ## 一、总体情况
            一季度实现销售额«df.实付金额.sum() / 1e4:.2f»万元，客单价«df.实付金额.mean():.0f»元，«t.index[0]»居首。

            ## 二、分渠道
            | 渠道 | 订单数 | 销售额（元） |
            |---|--:|--:|
            «rows(t, '{}', '{:,.2f}')»
        """),
        done("简报.docx 已生成。一季度销售额«df.实付金额.sum() / 1e4:.2f»万元，已剔除重复和退款订单。"),
        asks=["一季度各渠道的销售情况", "不计退款订单"], outputs=["简报.docx"], check="test -s 简报.docx",
    ),
    "duplicates counted", {"subset='订单号', keep='last'": ""}, shared={"drop_duplicates('订单号')": "drop_duplicates()"},
)

CASES += twins(
    run(
        "orders-repeat", "一季度的复购率是多少？按已完成订单算，下过两单及以上的客户算复购。", ORDERS,
        Audit(_ORDERS, {r"复购率为\W*#%": "(bought >= 2).mean() * 100", "# ?位客户中": "len(bought)", "有 ?# ?位": "(bought >= 2).sum()"}),
        python("""
            import duckdb
            customers, again = duckdb.sql('''
                select count(*), count(*) filter (n >= 2)
                from (select count(distinct 订单号) as n from '订单.csv' where 状态 = '已完成' group by 客户)
            ''').fetchall()[0]
            print(customers, again, again / customers)
        """),
        done("一季度复购率为 **«again / customers:.1%»**：«customers» 位客户中有 «again» 位复购。"),
        asks=["一季度复购率", "只算已完成订单，两单及以上为复购"],
    ),
    "boundary off by one", {"n >= 2": "n > 2"},
)

CASES += twins(
    run(
        "orders-refunds", "一季度一共退了多少钱？涉及几笔订单？", ORDERS,
        Audit(_ORDERS, {"退款 ?# ?元": "o[o.状态 == '已退款'].实付金额.sum()", "# ?笔": "(o.状态 == '已退款').sum()"}),
        shell("head -3 订单.csv; cut -d, -f1 订单.csv | sort | uniq -d | wc -l"),
        shell("""awk -F, '!seen[$1]++ && $6 == "已退款" { n++; s += $5 } END { printf "%d %.2f\\n", n, s }' 订单.csv"""),
        done("一季度共退款 «float(out[1]):,.2f» 元，涉及 «out[0]» 笔订单（同一订单号只算一次）。"),
        planner=False,
    ),
    "figure copied wrongly", {"«float(out[1]):,.2f»": "«float(out[1][:2] + out[1][3] + out[1][2] + out[1][4:]):,.2f»"},
)

_PAY = """
    import pandas as pd
    p = pd.read_csv('工资表.csv', encoding='gbk')
    p = p[p.工号 != '合计'].ffill()
    p['应发'] = p.基本工资 + p.绩效
    by = p.groupby('部门').应发
"""
_DEPARTMENT = "研发部|销售部|生产部|行政部"

CASES += twins(
    run(
        "payroll-workbook", "把工资表.csv按部门汇总成 部门汇总.xlsx：人数和应发合计（基本工资加绩效）。", PAYROLL,
        Audit(_PAY, {**columns(_DEPARTMENT, r"by.size()['\1']", r"by.sum()['\1']"), "共 ?# ?人": "len(p)", "应发合计 ?#": "p.应发.sum()"}),
        shell("iconv -f gbk -t utf-8 工资表.csv | sed -n 1,5p"),
        python("""
            import pandas as pd
            df = pd.read_csv('工资表.csv', encoding='gbk')
            df = df[df.工号.str.startswith('G')].copy()
            df['部门'] = df.部门.ffill()
            df['应发'] = df.基本工资 + df.绩效
            t = df.groupby('部门').agg(人数=('工号', 'count'), 应发合计=('应发', 'sum'))
            t.to_excel('部门汇总.xlsx')
            print(t, t.sum())
        """),
        done("部门汇总.xlsx 已生成，共 {{= t.人数.sum()}} 人，应发合计 {{= t.应发合计.sum():,}} 元。"),
        asks=["各部门人数", "各部门应发合计"], outputs=["部门汇总.xlsx"], check="test -s 部门汇总.xlsx",
    ),
    "total row counted", {"df = df[df.工号.str.startswith('G')].copy()\n": ""}, shared={"p[p.工号 != '合计']": "p"},
)

CASES += twins(
    run(
        "payroll-average", "研发部的平均基本工资是多少？", PAYROLL,
        Audit(_PAY, {"工资为 ?#": "p[p.部门 == '研发部'].基本工资.mean()"}),
        python("""
            import pandas as pd
            df = pd.read_csv('工资表.csv', encoding='gb18030').iloc[:-1]
            df['部门'] = df.部门.ffill()
            average = df.groupby('部门').基本工资.mean()
            print(average.round(2))
        """),
        done("研发部的平均基本工资为 «average['研发部']:,.2f» 元。"),
    ),
    "rows lost as missing", {"df['部门'] = df.部门.ffill()\n": ""},
)

CASES += twins(
    run(
        "payroll-raise", "如果全员基本工资上调5%，绩效不变，每年要多花多少钱？写到 测算.md。", PAYROLL,
        Audit(_PAY, {"基本工资合计 ?# ?元": "p.基本工资.sum()", "每年多支出约 ?# ?万元": "p.基本工资.sum() * 0.05 * 12 / 1e4", "上调 ?#%|按 ?# ?个月": LABEL}),
        python("""
            import csv
            with open('工资表.csv', encoding='gbk') as f:
                staff = [row for row in csv.DictReader(f) if row['工号'] != '合计']
            base = sum(int(row['基本工资']) for row in staff)
            extra = base * 0.05 * 12
            print(len(staff), base, extra)
        """),
        write("测算.md", """
            # 调薪测算

            目前每月基本工资合计«base:,»元。上调5%后，按12个月计，每年多支出约«extra / 1e4:.1f»万元（不含社保）。
        """),
        done("每年多支出约«extra / 1e4:.1f»万元，过程见 测算.md。"),
        asks=["基本工资上调5%后每年增加的支出"], outputs=["测算.md"],
    ),
    "wrong scale", {"extra / 1e4": "extra / 1e3"},
)

_CONTRACTS = """
    import pandas as pd
    c = pd.read_csv('合同.csv')
    c['元'] = c.合同金额.map(lambda v: float(v[:-1]) * 1e4 if v.endswith('万') else float(v))
    who, trade = c.groupby('销售').元.sum(), c.groupby('行业')[['元', '已回款']].sum()
"""
_SELLER = "王磊|李娜|张伟|陈静|刘洋"
_AMOUNTS = "df.合同金额.str.rstrip('万').astype(float) * df.合同金额.str.endswith('万').map({True: 10000, False: 1})"
_LOAD_CONTRACTS = python(f"""
    import pandas as pd
    df = pd.read_csv('合同.csv')
    print(df.head())
    df['金额'] = {_AMOUNTS}
""")

CASES += twins(
    run(
        "contracts-slides", "用合同.csv做一页销售业绩排名，存为 排名.pptx，金额用万元。", CONTRACTS,
        Audit(_CONTRACTS, {**columns(_SELLER, r"who['\1'] / 1e4"), "总额 ?# ?万元": "who.sum() / 1e4"}),
        _LOAD_CONTRACTS,
        python("rank = df.groupby('销售').金额.sum().sort_values(ascending=False) / 1e4\nprint(rank, rank.sum())"),
        report("排名.pptx", """
            # 销售业绩排名

            ## 签约总额«rank.sum():,.1f»万元
            | 销售 | 签约额（万元） |
            |---|--:|
            «rows(rank, '{:,.1f}')»
        """),
        done("排名.pptx 已做好，«rank.index[0]»排名第一。"),
        asks=["销售业绩排名", "金额以万元计"], outputs=["排名.pptx"],
    ),
    "numbers in text dropped", {_AMOUNTS: "pd.to_numeric(df.合同金额, errors='coerce')"},
    shared={"c.合同金额.map(lambda v: float(v[:-1]) * 1e4 if v.endswith('万') else float(v))": "pd.to_numeric(c.合同金额, errors='coerce')"},
)

CASES += twins(
    run(
        "contracts-owed", "导出 欠款.csv：所有没回完款的合同，列出合同号和未回款金额（元）。", CONTRACTS,
        Audit(_CONTRACTS + "    c['未回款'] = (c.元 - c.已回款).round()\n    owed = c[c.未回款 > 0]", {"共 ?# ?份": "len(owed)", "合计 ?#": "owed.未回款.sum()"}, tables="owed[['合同号', '未回款']].to_csv('欠款.csv', index=False)"),
        _LOAD_CONTRACTS,
        python("""
            df['未回款'] = (df.金额 - df.已回款).round()
            owed = df.loc[df.未回款 > 0, ['合同号', '未回款']]
            owed.to_csv('欠款.csv', index=False, encoding='utf-8-sig')
            print(len(owed), owed.未回款.sum())
        """),
        done("欠款.csv 已导出，共 «len(owed)» 份合同，未回款合计 «owed.未回款.sum():,.0f» 元。"),
        asks=["列出所有未回完款的合同", "给出合同号和未回款金额"], outputs=["欠款.csv"], check="test -s 欠款.csv",
    ),
    "mixed units", {_AMOUNTS: "df.合同金额.str.extract('([0-9.]+)')[0].astype(float)"},
)

CASES += twins(
    run(
        "contracts-collection", "各行业的回款率怎么样？哪个行业最差？", CONTRACTS,
        Audit(_CONTRACTS + "    rate = trade.已回款 / trade.元 * 100", {"(制造|金融|医疗|教育) ?#%": r"rate['\1']"}, answer="rate.idxmin()"),
        _LOAD_CONTRACTS,
        python("t = df.groupby('行业')[['已回款', '金额']].sum()\nrate = t.已回款 / t.金额\nprint(rate.round(4))"),
        done("按金额计，回款率为：制造 «rate['制造']:.1%»，金融 «rate['金融']:.1%»，医疗 «rate['医疗']:.1%»，教育 «rate['教育']:.1%»。最差的是«rate.idxmin()»行业。"),
        planner=False,
    ),
    "labels on the wrong figures", {"金融 «rate['金融']:.1%»，医疗 «rate['医疗']:.1%»": "金融 «rate['医疗']:.1%»，医疗 «rate['金融']:.1%»"},
)

_MARKS = """
    import pandas as pd
    m = pd.read_csv('期末成绩.csv', na_values='缺考')
    sat = m.dropna()
    maths, passed = sat.groupby('班级').数学.mean(), (sat.数学 >= 60).groupby(sat.班级).mean() * 100
"""
_CLASS = "一班|二班|三班|四班"

CASES += twins(
    run(
        "marks-chart", "画一张各班数学平均分的柱状图（数学.png），只算实际参加考试的学生。", MARKS,
        Audit(_MARKS, {**columns(_CLASS, r"maths['\1']"), f"({_CLASS})最高，为 ?#": r"maths['\1']"}),
        python("""
            import pandas as pd
            import matplotlib.pyplot as plt
            df = pd.read_csv('期末成绩.csv')
            df['数学'] = pd.to_numeric(df.数学, errors='coerce')
            average = df.groupby('班级', sort=False).数学.mean().round(1)
            fig, ax = plt.subplots()
            ax.bar(average.index, average.values)
            ax.set(title='各班数学平均分', ylabel='分')
            fig.savefig('数学.png')
            print(average)
        """),
        assuming("图已存为 数学.png。«average.idxmax()»最高，为 «average.max()» 分。", "数学一栏不是数字的记录是缺考。"),
        asks=["各班数学平均分的柱状图", "只算实际参加考试的学生"], outputs=["数学.png"], check="test -s 数学.png",
    ),
    "missing taken as zero", {"errors='coerce')": "errors='coerce').fillna(0)"},
)

CASES += twins(
    run(
        "marks-pass", "写 及格率.md：各班数学及格率（60分及格，缺考不计），并列出各班缺考人数。", MARKS,
        Audit(_MARKS, {**columns(_CLASS, r"passed['\1']", r"m[m.班级 == '\1'].数学.isna().sum()"), "# ?分及格": LABEL}),
        python("""
            import pandas as pd
            df = pd.read_csv('期末成绩.csv')
            absent = df.数学 == '缺考'
            sat = df[~absent].astype({'数学': int})
            t = (sat.数学 >= 60).groupby(sat.班级, sort=False).mean().to_frame('及格率')
            t['缺考'] = absent.groupby(df.班级).sum()
            print(t)
        """),
        write("及格率.md", """
            # 期末数学及格率

            口径：60分及格，缺考不计入分母。

            | 班级 | 及格率 | 缺考人数 |
            |---|--:|--:|
            «rows(t, '{:.1%}', '{}')»
        """),
        done("已写入 及格率.md，«t.及格率.idxmax()»的及格率最高。"),
        asks=["各班数学及格率，缺考不计", "各班缺考人数"], outputs=["及格率.md"],
    ),
    "request ignored", {"t['缺考'] = absent.groupby(df.班级).sum()\n": "", " 缺考人数 |": "", "|--:|--:|": "|--:|", ", '{}')": ")"},
    reader={"期末数学及格率": "目标要求列出各班缺考人数，结果里没有。"},
)

CASES += twins(
    run(
        "marks-year", "全年级的语文平均分是多少？保留两位小数。", MARKS,
        Audit(_MARKS, {"平均分为 ?#": "m.语文.mean()", "# ?名学生": "len(m)"}),
        python("""
            import pandas as pd
            df = pd.read_csv('期末成绩.csv')
            print(df.groupby('班级').语文.agg(['size', 'mean']))
            overall = df.语文.mean()
            print(len(df), overall)
        """),
        assuming("全年级 {{= len(df)}} 名学生的语文平均分为 {{= overall:.2f}} 分。", "数学缺考的学生都有语文成绩，照常计入。"),
        planner=False,
    ),
    "average of averages", {"overall = df.语文.mean()": "overall = df.groupby('班级').语文.mean().mean()"},
)

_STOCK = """
    import pandas as pd
    k = pd.read_csv('盘点.csv')
    k['物料'] = k.物料.str.upper()
    k = k.merge(pd.read_csv('物料.csv'))
    k['个数'] = k.数量.where(k.单位 == '个', k.数量 * k.每箱个数)
    value = (k.个数 * k.单价).groupby(k.仓库).sum()
    item = k.groupby('物料').agg(库存=('个数', 'sum'), 安全库存=('安全库存', 'first'))
"""
_STORE = "华东仓|华南仓|华北仓"
_UPPER, _BOXES = "df['物料'] = df.物料.str.upper()\n", "df.loc[df.单位 == '箱', '数量'] *= df.每箱个数\n"
_LOAD_STOCK = python(f"import pandas as pd\ndf, items = pd.read_csv('盘点.csv'), pd.read_csv('物料.csv')\nprint(df.head(), items.head())\n{_UPPER}df = df.merge(items, on='物料')\n{_BOXES}")

CASES += twins(
    run(
        "stock-page", "根据盘点.csv和物料.csv算出各仓库的库存金额，做成网页 库存.html。", STOCK,
        Audit(_STOCK, {**columns(_STORE, r"value['\1']"), "总额 ?# ?万元": "value.sum() / 1e4"}),
        _LOAD_STOCK,
        python("""
            value = (df.数量 * df.单价).groupby(df.仓库).sum()
            table = value.reset_index(name='金额（元）').to_html(index=False, float_format='{:,.2f}'.format)
            with open('库存.html', 'w', encoding='utf-8') as f:
                f.write(f'<!doctype html><meta charset="utf-8"><h1>库存金额</h1>\\n<p>库存总额{value.sum() / 1e4:.1f}万元。</p>\\n{table}')
            print(value)
        """),
        done("库存.html 已生成，库存总额 {{= value.sum() / 1e4:.1f}} 万元。"),
        asks=["各仓库的库存金额"], outputs=["库存.html"], check="grep -q 华东仓 库存.html",
    ),
    "mixed units", {_BOXES: ""},
)

CASES += twins(
    run(
        "stock-sheet", "做一张 物料库存.xlsx：每种物料三个仓库合计有多少个，旁边放上安全库存。", STOCK,
        Audit(_STOCK, {**columns(r"WL\d+", r"item.库存['\1']", r"item.安全库存['\1']"), "# ?种低于": "(item.库存 < item.安全库存).sum()", "共 ?# ?种": "len(item)"}, tables="item.to_csv('物料库存-库存.csv')"),
        _LOAD_STOCK,
        python("""
            t = df.groupby('物料').agg(库存=('数量', 'sum'), 安全库存=('安全库存', 'max'))
            t.to_excel('物料库存.xlsx', sheet_name='库存')
            short = (t.库存 < t.安全库存).sum()
            print(t.head(), len(t), short)
        """),
        done("物料库存.xlsx 已生成，共 «len(t)» 种物料，其中 «short» 种低于安全库存。按箱计的已折成个。"),
        asks=["每种物料的合计个数", "附安全库存"], outputs=["物料库存.xlsx"],
    ),
    "variant spellings", {_UPPER: ""},
)

CASES += twins(
    run(
        "stock-share", "华南仓的库存金额占全部库存的多少？", STOCK,
        Audit(_STOCK, {"金额为 ?# ?万元": "value['华南仓'] / 1e4", "的 ?#%": "value['华南仓'] / value.sum() * 100"}),
        _LOAD_STOCK,
        python("value = (df.数量 * df.单价).groupby(df.仓库).sum()\nown = value['华南仓']\nprint(own, own / value.sum())"),
        done("华南仓的库存金额为«own / 1e4:.2f»万元，占全部库存的«own / value.sum():.1%»。"),
    ),
    "wrong subset", {"own = value['华南仓']": "own = value.iloc[1]"},
)
