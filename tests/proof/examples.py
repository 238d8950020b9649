"""Small jobs that the tests of proof share."""

from tests.support.staging import by_cue, python

ORDERS = {
    "orders.csv": "order,customer,amount\n1,a,1200.50\n2,b,830.25\n3,a,410.00\n4,c,2275.10\n",
    "customers.csv": "customer,region\na,North\nb,South\nc,South\nc,South\n",
}
GOAL = "Write report.md with the total of the orders."
TOTAL = "import csv\ntotal = sum(float(row['amount']) for row in csv.DictReader(open('orders.csv')))\n"
DOUBLED = (
    "import csv\nregions = list(csv.DictReader(open('customers.csv')))\n"
    "total = sum(float(o['amount']) for o in csv.DictReader(open('orders.csv'))"
    " for r in regions if r['customer'] == o['customer'])\n"
)
REPORT = "open('report.md', 'w').write(f'# Orders\\n\\nTotal: {total:,.2f}\\n')\nprint(total)"
RIGHT, WRONG = python(TOTAL + REPORT), python(DOUBLED + REPORT)
AUDIT = by_cue(TOTAL, {"answer is #": "None", "#": "total"})
RECOMPUTES = f"python - <<'EOF'\n{TOTAL}assert f'{{total:,.2f}}' in open('report.md').read()\nEOF"

CALC = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n\n\ntest_add()\n",
}
FIXED = "def add(a, b):\n    return a + b\n"
