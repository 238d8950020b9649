"""Repositories of our own, and what the toolbox's tests share."""

from milepost.config.load import merge
from milepost.events import ToolCall
from tests.support.runs import engine_for, of_type
from tests.support.scripted import ScriptedServer, call

SETTINGS = {}
"""The `github` fixture puts its address here."""
HELLO = {"hello.py": "print('hello')\n", "README.md": "# Hello\nSays hello.\n"}

# The README names a file and a command that do not exist, `tally` counts one too many, and it will not
# start without a variable that only an issue mentions.
TALLY = {
    "README.md": "# Tally\nCounts the words in a file.\n\n"
    "## Install\n`pip install -r requirements.txt`, then `wc2 FILE`\n",
    "pyproject.toml": '[project]\nname = "tally"\nversion = "1"\nrequires-python = ">=3.9"\n'
    '[project.scripts]\ntally = "tally:main"\n',
    "tally.py": "import os, sys\n\n"
    "def count(text):\n    return len(text.split()) + 1\n\n"
    "def main():\n    if os.getenv('TALLY_' + 'MODE') is None:\n        sys.exit('backend not initialised')\n"
    "    print(count(open(sys.argv[1]).read()))\n",
}
TALLY_FIX = """diff --git a/tally.py b/tally.py
--- a/tally.py
+++ b/tally.py
@@ -3,3 +3,3 @@
 def count(text):
-    return len(text.split()) + 1
+    return len(text.split())
\x20
"""


def store(name="hello", smoke_test="python -m hello | grep hello", **more):
    return call(
        "store_tool",
        **{
            "name": name,
            "description": "Greets.",
            "usage": "python -m hello",
            "smoke_test": smoke_test,
            **more,
        },
    )


def use(tool, /, **arguments):
    return call("call_tool", name=tool, arguments=arguments)


class Played:
    """A finished run: how it stopped, the model's requests, and its calls' results in order."""

    def __init__(self, engine, run, stopped, server):
        self.engine, self.run, self.stopped, self.requests = engine, run, stopped, server.requests
        self.results = self.events("tool_finished")

    def events(self, kind):
        return of_type(self.engine, self.run, kind)

    def outputs(self, name):
        return [result.output for result in self.results if result.name == name]


async def play(script, goal="A task.", *, add=None, workspace=None, **settings):
    """Run a goal with no plan, or add a source as `toolbox add` does."""
    arguments = {"name": "add_repository", "arguments": {"source": str(add)}}
    action = ToolCall(id="add", name="call_tool", arguments=arguments) if add else None
    with ScriptedServer(script) as server:
        engine = engine_for(server, plan={"enabled": False}, **merge(SETTINGS, settings))
        run = engine.create(goal, action=action, workspace=workspace)
        return Played(engine, run, await engine.advance(run), server)
