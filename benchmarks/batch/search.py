"""Three searches of 2,000 simulated PDFs of three pages each, and one more in a later run.

python -m benchmarks.batch.search
"""

import asyncio
import os
import random
import tempfile
from pathlib import Path

from tests.support.items import folder_of, pdf_of
from tests.support.runs import done, engine_for, of_type
from tests.support.scripted import ScriptedServer, call

WORDS = [f"term{number}" for number in range(20_000)]


async def main(scratch):
    lot = random.Random(1)

    def page():
        return [" ".join(WORDS[int(len(WORDS) ** lot.random()) - 1] for _ in range(10)) for _ in range(30)]

    files = {f"{number:04}.pdf": pdf_of(page(), page(), page()) for number in range(2000)}
    folder = folder_of(
        scratch, files | {"1234.pdf": pdf_of(page(), ["The penalty for late delivery is 3%."])}
    )
    for queries in (["term500", "penalty for late delivery", "term0 term1 term7"], ["late penalty"]):
        searches = [
            call("call_tool", name="search_documents", arguments={"query": query}) for query in queries
        ]
        with ScriptedServer([*searches, done()]) as server:
            engine = engine_for(server, plan={"enabled": False}, proof={"audit": "never"})
            await engine.advance(run := engine.create("Search", files=[folder]))
            for query, result in zip(queries, of_type(engine, run, "tool_finished"), strict=False):
                print(f"{query}: {result.seconds} s, first {result.output.splitlines()[0]}")
            engine.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MILEPOST_HOME"] = f"{scratch}/home"
        asyncio.run(main(Path(scratch)))
