from tests.support.scripted import say

FILES = {"sales.csv": "rep,amount,note\nAnderson,10.5,\nBaker,20,x\nAnderson,31,y\n"}
QUESTION = "What did Anderson sell in total?"
TOTAL = "print(df[df.rep == 'Anderson'].amount.sum())"
NO_AUDIT = {"proof": {"audit": "never"}}
AMOUNTS = [31, 47, 12, 58, 23, 66, 19, 40]
ROWS = [f"A{n},{'North' if n % 2 else 'South'},{amount}" for n, amount in enumerate(AMOUNTS)]


def script(code):
    return say(f"```python\n{code}\n```")
