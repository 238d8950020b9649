"""Runs a test's own Python in the sandbox, where pandas and the document libraries are."""

import json
import textwrap


async def run_python(context, code):
    """What the code prints, parsed as JSON."""
    await context.sandbox.write("/tmp/test_script.py", textwrap.dedent(code).encode())
    result = await context.sandbox.run("python /tmp/test_script.py", timeout=200, max_output=10**6)
    assert result.exit_code == 0, result.output
    assert result.output[:1] in ("", "[", "{"), result.output
    return json.loads(result.output or "null")
