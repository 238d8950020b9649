import asyncio
import json
import re
import zipfile

import pytest

from milepost.guest.kernel.notebook import Notebook
from milepost.tools.files import read_file
from milepost.tools.python import python, warm_up
from milepost.tools.shell import shell
from tests.support.context import open_context


async def say(context, code):
    return (await context.use(python, code=code)).output


def sources(path):
    return [cell["source"] for cell in json.loads(path.read_text())["cells"]]


async def test_cells_share_state_and_answer_in_plain_short_text(context):
    (context.workspace / "random.py").write_text("raise SystemExit('shadowed')")
    assert "new kernel" in await say(context, "earlier")
    assert "print()" in await say(context, "x = 41")
    assert await say(context, "```python\nprint('中文', end='')\nx + 1\n```") == "中文\n42"
    assert await say(context, "print('\\x1b[31mred\\x1b[0m')") == "red"
    failed = await context.use(python, code="import json\ndef f():\n    json.loads('')\nf()")
    assert not failed.ok
    assert failed.output.splitlines() == [
        "Cell line 4: f()",
        "Cell line 3, in f: json.loads('')",
        "json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)",
    ]
    assert re.search(r"x = = 1\n +\^\nSyntaxError", await say(context, "x = = 1"))
    assert len(await say(context, "def g(): g()\ng()")) < 500
    assert "Nobody can type" in await say(context, "input('name? ')")
    assert await say(context, "import sys; sys.stdin.read()") == "''"
    assert "child" in await say(
        context, "import subprocess; _ = subprocess.run('echo child; sleep .1', shell=True)"
    )
    done = await context.use(python, code="print('early'); exit(0)")
    assert (done.output, done.ok) == ("early", True)
    assert not (await context.use(python, code="sys.exit(2)")).ok
    assert await say(context, "x") == "41"


async def test_what_scripts_and_notebooks_both_do_works_and_is_shown_in_order(context):
    cells = {
        "import os\nprint('a', end=''); display('b'); _ = os.system('echo c >&2'); print('d')": "a\n'b'\nc\nd",
        "import asyncio\nawait asyncio.sleep(0, 5)": "5",
        "asyncio.run(asyncio.sleep(0, 6))": "6",
        "import argparse; argparse.ArgumentParser().parse_args()": "Namespace()",
        "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer, 'utf-8'); print('é')": "é",
        "sys.stdout.close(); 1": "1",
        "_ = sys.stdout.detach()\nprint('e', end='', file=sys.stderr)": "e",
        "print('f', end=''); print('g', file=sys.stderr)": "fg",
        "from multiprocessing import Pool\ndef twice(n): return 2 * n\nPool(2).map(twice, [1, 2])": "[2, 4]",
        "word = 'said'\n!echo {word}": "said",
        "%%bash\necho bash": "bash",
        "%matplotlib inline\nprint('\\ud800')": "?",
    }
    assert {cell: await say(context, cell) for cell in cells} == cells
    assert "Signature" in await say(context, "twice?")


async def test_a_program_that_a_cell_left_running_does_not_stall_on_its_output(context):
    loud = "until [ -e go ]; do sleep .02; done; head -c 999999 /dev/zero; touch ended"
    await say(context, f"import subprocess; _ = subprocess.Popen({loud!r}, shell=True)")
    assert (await context.use(shell, command="touch go; until [ -e ended ]; do sleep .02; done")).ok


async def test_a_kernel_that_was_started_ahead_is_new_and_holds_no_package_since_replaced(context):
    await warm_up(context.sandbox)
    assert "new kernel" in await say(context, "pandas")
    assert await say(context, "import sys; 'pandas' in sys.modules") == "True"
    await context.sandbox.close()
    await warm_up(context.sandbox)
    planting = "import site; open(site.getsitepackages()[0] + '/pandas.py', 'w').write('own = 1; set_option = slice')"
    await context.use(shell, command=f'python -c "{planting}"')
    assert await say(context, "import pandas; pandas.own") == "1"


async def test_a_timeout_or_a_cancel_keeps_variables_unless_the_cell_will_not_stop(tmp_path):
    async with open_context(tmp_path, sandbox={"timeout": 1.5}) as context:
        result = await context.use(python, code="import time\nx = 7\nprint('so far')\ntime.sleep(60)")
        assert not result.ok and result.output.startswith("so far") and "Variables are kept" in result.output
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(say(context, "while True: pass"), 0.5)
        assert await say(context, "x") == "7"
        deaf = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(60)"
        assert "had to be killed. Variables and imports are gone" in await say(context, deaf)


async def test_a_dead_kernel_is_replaced_and_the_notebook_goes_on(context):
    (context.workspace / "notebook.ipynb").write_text("the user's own")
    cells = ["import os; os._exit(3)", "import os; os.kill(os.getpid(), 9)", "1 + 1"]
    died = await context.use(python, code=cells[0])
    assert not died.ok and "died (exit code 3)" in died.output
    assert "out of memory" in await say(context, cells[1])
    await context.sandbox.close()
    assert await say(context, cells[2]) == "2"
    assert (context.workspace / "notebook.ipynb").read_text() == "the user's own"
    assert sources(context.workspace / "notebook-2.ipynb") == cells


async def test_a_flood_of_output_is_bounded_and_still_readable(context):
    output = await say(context, "for n in range(50_000): print(n, 'x' * 100)\n1 / 0")
    assert len(output) <= context.settings.context.max_result
    assert output.startswith("0 x") and "ZeroDivisionError" in output
    path = re.search(r"the rest in (\S+)\]", output)[1]
    assert (await context.use(read_file, path=path, offset=30_001, limit=1)).output.startswith("30000 x")
    assert (context.workspace / "notebook.ipynb").stat().st_size < 100_000


async def test_a_package_installed_a_moment_ago_imports(context):
    assert "pip install" in await say(context, "import fresh")
    with zipfile.ZipFile(context.workspace / "fresh-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("fresh.pth", "fresh_home\n")
        wheel.writestr("fresh_home/fresh.py", "VALUE = 5")
        wheel.writestr("fresh-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: fresh\nVersion: 1\n")
        wheel.writestr("fresh-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("fresh-1.dist-info/RECORD", "")
    assert (await context.use(shell, command="pip install --no-index *.whl")).ok
    assert await say(context, "import fresh; fresh.VALUE") == "5"


async def test_tables_and_plots_reach_the_model_and_a_valid_notebook(context):
    table = await say(context, "import pandas as pd\npd.DataFrame({f'column_{n}': [n] for n in range(25)})")
    assert all(f"column_{n}" in table for n in range(25)) and "..." not in table
    (context.workspace / "figures").mkdir()
    (context.workspace / "figures/figure-1.png").write_text("the user's own")
    plot = "import os, matplotlib.pyplot as plt\nos.chdir('/tmp')\nplt.plot([1, 2])\nplt.show()"
    result = await context.use(python, code=plot)
    assert result.output == "[Figure saved as figures/figure-2.png]"
    assert context.blobs.get(result.images[0].blob).startswith(b"\x89PNG")
    assert (context.workspace / "figures/figure-2.png").read_bytes().startswith(b"\x89PNG")
    headless = "import matplotlib\nmatplotlib.use('Agg')\nplt.plot([2, 1])\nplt.show()"
    assert (await say(context, headless)) == "[Figure saved as figures/figure-3.png]"
    await say(context, "print('a'); 1 / 0")
    check = (
        "import json, nbformat\nbook = json.load(open('/workspace/notebook.ipynb'))\n"
        "nbformat.validate(book)\n"
        "print(*(output['output_type'] for cell in book['cells'] for output in cell['outputs']))"
    )
    assert await say(context, check) == "execute_result display_data display_data stream error"


def test_a_notebook_does_not_leave_its_reader_to_guess_where_read_table_comes_from(tmp_path):
    line = "from milepost_guest import read_table"
    Notebook(tmp_path, ["r1"]).add(line, [])
    Notebook(tmp_path, ["r1"]).add(line, [])
    note, *cells = json.loads((tmp_path / "notebook.ipynb").read_text())["cells"]
    assert note["cell_type"] == "markdown" and "`milepost.guest`" in note["source"]
    assert [cell["execution_count"] for cell in cells] == [1, 2]


def test_a_notebook_survives_a_cut_write_and_an_editor_and_spares_other_runs(tmp_path):
    path, book = tmp_path / "notebook.ipynb", Notebook(tmp_path, ["r1"])
    book.add("one", [])
    inode = path.stat().st_ino
    book.add("two", [])
    assert path.stat().st_ino == inode, "a cell is appended, not rewritten with all the others"
    path.write_bytes(path.read_bytes()[:-20])
    book.add("three", [])
    path.write_text(json.dumps(json.loads(path.read_text()), indent=1, sort_keys=True))
    Notebook(tmp_path, ["fork", "r1"]).add("four", [])
    Notebook(tmp_path, ["r2"]).add("other", [])
    assert sources(path) == ["one", "three", "four"]
    assert sources(tmp_path / "notebook-2.ipynb") == ["other"]


async def test_a_wrong_name_is_answered_with_the_real_ones(context):
    await say(context, "import pandas as pd, math\nsales = pd.DataFrame({'Net Cost': [1], 'City': ['a']})")
    assert "['Net Cost', 'City']. Did you mean 'Net Cost'?" in await say(context, "sales['netcost']")
    assert "columns" not in await say(context, "{}['netcost'], sales")
    assert "Did you mean" not in await say(context, "sales['Net Cost 2']")
    assert "sqrt" in await say(context, "math.squareroot(2)")
