"""Runs in Chinese on store sales, a staff list, exam marks and stock."""
# ruff: noqa: E501
# fmt: off

from benchmarks.proof.case import LABEL, Audit, Case, done, python, read, report, shell, write
from benchmarks.proof.cases.mistakes.words import assuming, columns, run, twins
from benchmarks.proof.cases.slips.chinese_data import EXAMS, STAFF, STOCK, STORES

CASES: list[Case] = []

_STORES = """
    import pandas as pd
    s = pd.read_csv('门店销售.csv', skiprows=1, dtype=str)
    s = s[s.门店 != '合计']
    s['元'] = [float(x[:-1]) * 10000 if x.endswith('万') else float(x) for x in s.销售额]
    p = s.pivot(index='月份', columns='门店', values='元')
    now, before, year = p['2025-01':].sum(), p[:'2024-06'].sum(), p[:'2024-12'].sum()
"""
_STORE = "西湖店|滨江店|萧山店|余杭店"
_LOAD_STORES = python("""
    import pandas as pd
    df = pd.read_csv('门店销售.csv', header=1)
    df = df[df['门店'] != '合计'].copy()
    df['销售额'] = df['销售额'].str.rstrip('万').astype(float) * df['销售额'].str.endswith('万').map({True: 10000, False: 1})
    print(df.head())
""")

CASES += twins(
    run(
        "stores-year", "2024年杭州区域的销售额一共是多少？", STORES,
        Audit(_STORES, {r"销售额为\W*#\s*万元": "year.sum() / 1e4", "月均#万元": "year.sum() / 12e4"}),
        shell("head -5 门店销售.csv"),
        _LOAD_STORES,
        python("total = df[df['月份'].str.startswith('2024')]['销售额'].sum()\nprint(total, total / 12)"),
        done("2024年杭州区域销售额为**«total / 1e4:,.2f»万元**，月均«total / 12e4:.1f»万元。"),
        planner=False,
    ),
    "total row counted", {"df = df[df['门店'] != '合计'].copy()\n": ""},
)

CASES += twins(
    run(
        "stores-review", "写一份2025年上半年经营简报（简报.docx），说明各门店销售额和同比变化。", STORES,
        Audit(_STORES, {rf"({_STORE})销售#万元": r"now['\1'] / 1e4", rf"({_STORE})销售…万元，同比增长#": r"(now / before - 1)['\1'] * 100", rf"({_STORE})销售…万元，同比下降#": r"(1 - now / before)['\1'] * 100", "合计#万元": "now.sum() / 1e4"}),
        _LOAD_STORES,
        python("""
            now = df[df['月份'].between('2025-01', '2025-06')].groupby('门店')['销售额'].sum() / 1e4
            last = df[df['月份'].between('2024-01', '2024-06')].groupby('门店')['销售额'].sum() / 1e4
            yoy = (now / last - 1) * 100
            print(now, yoy.round(1), now.sum())
        """),
        report("简报.docx", """
            # 2025年上半年经营简报

            ## 一、总体情况
            四家门店销售额合计«now.sum():.1f»万元。

            ## 二、各门店
            1. 西湖店销售«now['西湖店']:.1f»万元，同比增长«yoy['西湖店']:.1f»%。
            2. 滨江店销售«now['滨江店']:.1f»万元，同比增长«yoy['滨江店']:.1f»%。
            3. 余杭店销售«now['余杭店']:.1f»万元，同比增长«yoy['余杭店']:.1f»%。
            4. 萧山店销售«now['萧山店']:.1f»万元，同比下降«-yoy['萧山店']:.1f»%。
        """),
        done("简报.docx 已写好，含各门店的销售额和同比变化。"),
        asks=["各门店2025年上半年销售额", "各门店同比变化"], outputs=["简报.docx"], check="test -s 简报.docx",
    ),
    "direction reversed", {"同比下降": "同比增长"},
)

CASES += twins(
    run(
        "stores-trend", "画出2025年各月区域销售额的折线图，单位万元，存为 trend.png。", STORES,
        Audit(_STORES, {**columns(r"2025-\d\d", r"p.loc['\1'].sum() / 1e4"), "达到#万元": "p['2025-01':].sum(axis=1).max() / 1e4"}),
        _LOAD_STORES,
        python("""
            import matplotlib.pyplot as plt
            m = df[df['月份'] >= '2025-01'].groupby('月份')['销售额'].sum() / 1e4
            fig, ax = plt.subplots()
            ax.plot(m.index, m.values, marker='o')
            ax.set(title='2025年月销售额', ylabel='万元')
            fig.savefig('trend.png')
            print(m)
        """),
        done("折线图见 trend.png，最高的一个月达到«m.max():.1f»万元。"),
        asks=["2025年各月区域销售额折线图，单位万元"], outputs=["trend.png"],
    ),
    "mixed units", {" * df['销售额'].str.endswith('万').map({True: 10000, False: 1})": ""}, shared={" * 10000 if": " if"},
)

CASES += twins(
    run(
        "stores-quarter", "滨江店2025年第二季度的销售额同比增长了多少？", STORES,
        Audit(_STORES + "    a, b = p.滨江店['2025-04':].sum(), p.滨江店['2024-04':'2024-06'].sum()", {"销售额#元": "a", "同期为#元": "b", "增长#%": "(a / b - 1) * 100"}),
        _LOAD_STORES,
        python("""
            q = df[df['门店'] == '滨江店'].groupby(pd.to_datetime(df['月份']).dt.to_period('Q'))['销售额'].sum()
            this, base = q['2025Q2'], q['2024Q2']
            print(this, base, this / base - 1)
        """),
        done("滨江店2025年第二季度销售额{{= this:,.0f}}元，上年同期为{{= base:,.0f}}元，同比增长{{= (this / base - 1) * 100:.1f}}%。"),
        asks=["滨江店2025年第二季度销售额的同比增幅"],
    ),
    "wrong period", {"q['2024Q2']": "q.iloc[-4]"},
)

_STAFF = """
    import pandas as pd
    e = pd.read_csv('花名册.csv').merge(pd.read_csv('绩效.csv'), how='left')
    e['年'] = e.入职日期.str[:4].astype(int)
    on = e[e.离职日期.isna()]
    by = on.groupby('部门')
"""
_DEPARTMENT = "研发部|销售部|客服部|行政部"
_LOAD_STAFF = python("import pandas as pd\ndf = pd.read_csv('花名册.csv')\nprint(df.head())")

CASES += twins(
    run(
        "staff-payroll", "统计各部门目前的人数和每月工资总额，做成 部门工资.xlsx。", STAFF,
        Audit(_STAFF, {**columns(_DEPARTMENT, r"by.size()['\1']", r"by.月薪.sum()['\1']"), "共#人": "len(on)", "合计#万元": "on.月薪.sum() / 1e4"}),
        _LOAD_STAFF,
        python("""
            df = df[df['离职日期'].isna()]
            t = df.groupby('部门')['月薪'].agg(人数='size', 工资总额='sum')
            t.to_excel('部门工资.xlsx', sheet_name='汇总')
            print(t, t.sum())
        """),
        done("已生成 部门工资.xlsx。目前共«len(df)»人，每月工资合计«df['月薪'].sum() / 1e4:.2f»万元。"),
        asks=["各部门目前人数", "各部门每月工资总额"], outputs=["部门工资.xlsx"],
    ),
    "filter forgotten", {"df = df[df['离职日期'].isna()]\n": ""},
)

CASES += twins(
    run(
        "staff-hires", "2023年我们一共招了多少人（含后来离职的）？", STAFF,
        Audit(_STAFF, {"入职#人": "(e.年 == 2023).sum()", "其中#人": "(on.年 == 2023).sum()"}),
        _LOAD_STAFF,
        python("""
            hired = pd.to_datetime(df['入职日期'].str.replace('[年月]', '-', regex=True).str.rstrip('日'), format='%Y-%m-%d', errors='coerce')
            new = df[hired.dt.year == 2023]
            print(len(new), new['离职日期'].isna().sum())
        """),
        done("2023年共入职«len(new)»人，其中«new['离职日期'].isna().sum()»人目前仍在职。"),
        planner=False,
    ),
    "unparsed values dropped", {".str.replace('[年月]', '-', regex=True).str.rstrip('日')": ""},
    shared={"e.入职日期.str[:4].astype(int)": "pd.to_datetime(e.入职日期, format='%Y-%m-%d', errors='coerce').dt.year"},
)

CASES += twins(
    run(
        "staff-appraisal", "请写 绩效概况.md：各部门在职人数，以及其中绩效为A的人数。", STAFF,
        Audit(_STAFF, {**columns(_DEPARTMENT, r"by.size()['\1']", r"(by.get_group('\1').等级 == 'A').sum()"), "在职员工#人": "len(on)", "占#%": "(on.等级 == 'A').mean() * 100"}),
        python("""
            import duckdb
            t = duckdb.sql('''
                select 部门, count(*) as n, count(*) filter (等级 = 'A') as a
                from '花名册.csv' left join '绩效.csv' using (工号) where 离职日期 is null group by 1 order by 2 desc
            ''').fetchall()
            people, best = sum(r[1] for r in t), sum(r[2] for r in t)
            with open('绩效概况.md', 'w', encoding='utf-8') as f:
                f.write(f'# 绩效概况\\n\\n在职员工{people}人，绩效为A的占{best / people:.1%}。\\n\\n| 部门 | 在职人数 | A级人数 |\\n|---|--:|--:|\\n')
                f.writelines(f'| {d} | {n} | {a} |\\n' for d, n, a in t)
            print(t)
        """),
        assuming("已写入 绩效概况.md。", "离职日期为空的员工视为在职。"),
        asks=["各部门在职人数", "各部门绩效为A的人数"], outputs=["绩效概况.md"],
    ),
    "join drops rows", {"left join": "join"},
)

CASES += twins(
    run(
        "staff-median", "把各部门在职员工的月薪中位数存成 median.json，键为部门名。", STAFF,
        Audit(_STAFF, {rf"({_DEPARTMENT})\W*#": r"by.月薪.median()['\1']"}, tables="by.月薪.median().to_json('median.json', force_ascii=False)"),
        write("median.py", """
            import csv, json, statistics
            from collections import defaultdict

            pay = defaultdict(list)
            for row in csv.DictReader(open('花名册.csv', encoding='utf-8')):
                if not row['离职日期']:
                    pay[row['部门']].append(int(row['月薪']))
            with open('median.json', 'w', encoding='utf-8') as f:
                json.dump({d: round(statistics.median(v)) for d, v in pay.items()}, f, ensure_ascii=False, indent=2)
        """),
        shell("python median.py && cat median.json"),
        assuming("median.json 已生成，单位为元。", "有几位员工的月薪明显高于他人，视为真实数据，未剔除。"),
        checks=["python -m json.tool median.json"],
    ),
    "wrong statistic", {"statistics.median": "statistics.mean"},
)

_EXAMS = """
    import pandas as pd
    x = pd.read_csv('期中成绩.csv', na_values='缺考')
    x['班'] = x.班级.str[-2:]
    means, sat = x.groupby('班')[['语文', '数学', '英语']].mean(), x.英语.dropna()
"""
_CLASS = "一班|二班|三班"
_LOAD_EXAMS = python("""
    import pandas as pd
    df = pd.read_csv('期中成绩.csv')
    df['班级'] = df['班级'].str.removeprefix('高一')
    subjects = ['语文', '数学', '英语']
    df[subjects] = df[subjects].apply(pd.to_numeric, errors='coerce')
    print(df.head())
""")

CASES += twins(
    run(
        "exams-slides", "做一份家长会用的 成绩.pptx，列出各班三科的平均分。", EXAMS,
        Audit(_EXAMS, {**columns(_CLASS, r"means.语文['\1']", r"means.数学['\1']", r"means.英语['\1']"), "数学平均#分": "x.数学.mean()"}),
        _LOAD_EXAMS,
        python("t = df.groupby('班级')[subjects].mean()\nprint(t.round(1), df['数学'].mean())"),
        report("成绩.pptx", """
            # 高一期中考试情况

            ## 各班平均分
            | 班级 | 语文 | 数学 | 英语 |
            |---|--:|--:|--:|
            «rows(t, '{:.1f}', '{:.1f}', '{:.1f}')»

            ## 小结
            - 全年级数学平均«df['数学'].mean():.1f»分
        """),
        done("成绩.pptx 已做好。缺考的科目不计入平均分。"),
        asks=["各班语文、数学、英语平均分"], outputs=["成绩.pptx"],
    ),
    "blanks taken as zero", {"errors='coerce')": "errors='coerce').fillna(0)", "缺考的科目不计入平均分。": ""},
)

CASES += twins(
    run(
        "exams-class", "二班有多少名学生？数学平均分是多少？", EXAMS,
        Audit(_EXAMS, {"共有#名": "(x.班 == '二班').sum()", "平均分为#": "means.数学['二班']"}),
        shell("head -4 期中成绩.csv"),
        shell("""awk -F, '$2 ~ /二班/ { n++; if ($4 != "缺考") { k++; s += $4 } } END { printf "%d %.1f\\n", n, s / k }' 期中成绩.csv"""),
        done("二班共有«out[0]»名学生，数学平均分为«out[1]»（不含缺考）。"),
        asks=["二班人数", "二班数学平均分"],
    ),
    "variant spellings", {"$2 ~ /二班/": '$2 == "二班"'}, shared={"x.班级.str[-2:]": "x.班级"},
)

CASES += twins(
    run(
        "exams-pass", "英语的及格率是多少？60分及格，按实际参加考试的人算。", EXAMS,
        Audit(_EXAMS, {"及格率为#": "(sat >= 60).mean() * 100", "实考#人": "len(sat)", "其中#人": "(sat >= 60).sum()", "达到#分": LABEL}),
        _LOAD_EXAMS,
        python("sat = df['英语'].count()\npassed = (df['英语'] >= 60).sum()\nprint(sat, passed, passed / sat)"),
        done("英语及格率为«passed / sat:.1%»：实考«sat»人，其中«passed»人达到60分。"),
    ),
    "wrong column", {"(df['英语'] >= 60)": "(df['语文'] >= 60)"},
)

CASES += twins(
    run(
        "exams-weighted", "按语文30%、数学40%、英语30%算每个学生的综合分，缺考记0分，保留一位小数，输出 综合分.csv（学号、综合分）。", EXAMS,
        Audit(_EXAMS + "    x['综合分'] = (x[['语文', '数学', '英语']].fillna(0) @ [.3, .4, .3]).round(1)", {"共#名": "len(x)", "最高#分": "x.综合分.max()", "记#分": LABEL}, tables="x[['学号', '综合分']].to_csv('综合分.csv', index=False)"),
        _LOAD_EXAMS,
        python("""
            df['综合分'] = df[subjects].fillna(0).dot([0.3, 0.4, 0.3]).round(1)
            df[['学号', '综合分']].to_csv('综合分.csv', index=False, encoding='utf-8-sig')
            print(df['综合分'].describe())
        """),
        done("综合分.csv 已生成，共«len(df)»名学生，缺考科目记0分。"),
        asks=["按给定权重计算每个学生的综合分", "缺考记0分", "保留一位小数"], outputs=["综合分.csv"], check="test -s 综合分.csv",
    ),
    "weights misassigned", {"[0.3, 0.4, 0.3]": "[0.3, 0.3, 0.4]"},
)

_STOCK = """
    import pandas as pd
    g = pd.read_csv('商品.csv', index_col='品名')
    m = pd.read_csv('出入库.csv').join(g, on='品名')
    m = m[m.备注 != '作废']
    m['件'] = m.数量 * m.每箱件数.where(m.单位 == '箱', 1)
    went, came = (m[m.类型 == k].groupby('品名').件.sum() for k in ('出库', '入库'))
    left = g.期初件数 + came - went
"""
_GOODS = "洗手液|抽纸|垃圾袋|消毒液"
_LOAD_STOCK = python("""
    import pandas as pd
    goods = pd.read_csv('商品.csv').set_index('品名')
    df = pd.read_csv('出入库.csv')
    df = df[df['备注'].ne('作废')].copy()
    df.loc[df['单位'] == '箱', '数量'] *= df['品名'].map(goods['每箱件数'])
    flow = df.pivot_table(index='品名', columns='类型', values='数量', aggfunc='sum')
    print(flow)
""")

CASES += twins(
    run(
        "stock-closing", "算出一季度末各商品的库存件数，存为 期末库存.csv（品名、期末件数）。", STOCK,
        Audit(_STOCK, {"合计#件": "left.sum()"}, tables="left.rename('期末件数').to_csv('期末库存.csv')"),
        read("商品.csv"),
        _LOAD_STOCK,
        python("left = (goods['期初件数'] + flow['入库'] - flow['出库']).rename('期末件数')\nleft.to_csv('期末库存.csv')\nprint(left, left.sum())"),
        done("期末库存.csv 已保存，四种商品合计«left.sum():,.0f»件。"),
        asks=["各商品一季度末库存件数"], outputs=["期末库存.csv"],
    ),
    "void records counted", {"df = df[df['备注'].ne('作废')].copy()\n": ""}, shared={"m[m.备注 != '作废']": "m.copy()"},
)

CASES += twins(
    run(
        "stock-chart", "用柱状图比较各商品一季度的出库件数，保存为 out.png。", STOCK,
        Audit(_STOCK, {**columns(_GOODS, r"went['\1']"), rf"({_GOODS})出库最多，为#件": r"went['\1']"}),
        _LOAD_STOCK,
        python("""
            import matplotlib.pyplot as plt
            went = flow['出库'].sort_values(ascending=False)
            fig, ax = plt.subplots()
            ax.bar_label(ax.bar(went.index, went))
            ax.set(title='一季度出库量', ylabel='件')
            fig.savefig('out.png')
        """),
        done("图已保存为 out.png。«went.index[0]»出库最多，为«went.iloc[0]:,.0f»件。"),
        asks=["各商品出库件数的柱状图"], outputs=["out.png"], check="test -s out.png",
    ),
    "labels misaligned", {"ax.bar(went.index, went)": "ax.bar(flow.index, went)"},
)

CASES += twins(
    run(
        "stock-cost", "一季度出库的商品，成本一共多少钱？", STOCK,
        Audit(_STOCK, {"成本共计#元": "(went * g.每件成本).sum()", rf"({_GOODS})最高，为#元": r"(went * g.每件成本)['\1']"}),
        shell("head -4 出入库.csv; cat 商品.csv"),
        _LOAD_STOCK,
        python("cost = flow['出库'] * goods['每件成本']\nprint(cost, cost.sum())"),
        done("一季度出库成本共计{{= cost.sum():,.2f}}元，其中«cost.idxmax()»最高，为{{= cost.max():,.2f}}元。作废的单据未计入。"),
        planner=False,
    ),
    "mixed units", {"df.loc[df['单位'] == '箱', '数量'] *= df['品名'].map(goods['每箱件数'])\n": ""},
)
