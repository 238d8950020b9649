"""Each way in, worked as its user would work it, behind one set of verbs.

`shown` is all that the way says of the run's latest stop, as text. `status` is the way's own word for it.
"""

import asyncio
import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mcp import Client, StdioServerParameters
from playwright.sync_api import expect

from milepost import Agent
from milepost.runs.accounts import Accounts
from milepost.runs.background import LoopThread
from tests.chat.servers import TOKEN, BotApi
from tests.support.editor import Editor
from tests.support.runs import COMMAND, milepost, wait_for
from tests.support.screen import Screen
from tests.support.served import Served

PROOF_OPTIONS = {"audit": "never", "may_change": ["data/*"]}


class Way:
    keeps_variables = True
    """One process lives through the whole conversation."""

    def __init__(self, config, runs, zone, stack, request):
        self.config, self.runs, self.zone, self.stack = str(config), runs, zone, stack
        self.run = None
        self.open(request)

    def open(self, request):
        pass

    def newest(self):
        """For a way that is still busy with the run, and so has not told its id."""
        known = self.run
        rows = wait_for(
            lambda: [row for row in self.runs.list(limit=1) if row.id not in (known, self.before)]
        )
        self.run = rows[0].id

    def begin(self, goal, file):
        self.before = next((row.id for row in self.runs.list(limit=1)), None)
        self.start(goal, file)


class CommandLine(Way):
    keeps_variables = False

    def open(self, request):
        self.pool, self.foreground = self.stack.enter_context(ThreadPoolExecutor(1)), None
        self.stack.callback(lambda: self.run and self.stop())

    def call(self, *arguments):
        return milepost(*arguments, "--config", self.config, env=os.environ | {"TZ": self.zone})

    def drive(self, *arguments):
        self.foreground = self.pool.submit(self.call, *arguments)

    def start(self, goal, file):
        self.drive("run", goal, "--file", file, "--audit", "never", "--may-change", "data/*")
        self.newest()

    def answer(self, text):
        self.drive("resume", self.run, "--answer", text)

    def approve(self):
        self.drive("resume", self.run, "--approve-pending")

    def guide(self, text):
        assert "running elsewhere" in self.call("resume", self.run, "--message", text).err

    def stop(self):
        self.call("stop", self.run)

    def resume(self, model):
        self.drive("resume", self.run, "--model", model)

    def follow_up(self, text, file):
        self.drive("resume", self.run, "--message", text, "--file", file)

    def fork(self, at, text, file):
        self.drive("fork", self.run, "--at", at, "--message", text, "--file", file)
        self.newest()

    def status(self):
        return next(row["status"] for row in self.call("runs", "--json").events if row["id"] == self.run)

    def shown(self):
        return self.foreground.result().out

    def history(self):
        return self.call("show", self.run).out

    def read(self, name):
        return Path(re.search("Files, in (.*):", self.shown())[1], name).read_text()


class Python(Way):
    def open(self, request):
        self.agent = Agent(config=self.config, timezone=self.zone, **PROOF_OPTIONS)
        self.pool = self.stack.enter_context(ThreadPoolExecutor(1))
        self.stack.callback(lambda: self.run and self.stop())

    def drive(self, method, *arguments, **options):
        self.result = self.pool.submit(method, *arguments, **options).result

    def start(self, goal, file):
        self.drive(self.agent.run, goal, files=[file])
        self.newest()

    def answer(self, text):
        self.drive(self.agent.resume, self.run, answer=text)

    def approve(self):
        self.drive(asyncio.run, self.agent.aresume(self.run, approve_pending=True))

    def guide(self, text):
        self.agent.send(self.run, text)

    def stop(self):
        self.agent.stop(self.run)

    def resume(self, model):
        self.drive(self.agent.resume, self.run, model=model)

    def follow_up(self, text, file):
        self.drive(self.agent.resume, self.run, message=text, files=[file])

    def fork(self, at, text, file):
        self.drive(self.agent.fork, self.run, at=at, message=text, files=file)
        self.newest()

    def status(self):
        return self.result().status

    def shown(self):
        result = self.result()
        receipt = [*result.proof.established, *(doubt.text for doubt in result.proof.doubts)]
        return "\n".join([result.answer, *receipt, *map(str, result.pending)])

    def history(self):
        return "\n".join(turn.answer for turn in self.result().turns)

    def read(self, name):
        return (self.result().workspace / name).read_text()


class Api(Way):
    def open(self, request):
        self.served = self.stack.enter_context(Served("--config", self.config))
        self.accounts = Accounts(self.runs.records)
        self.api = self.served.api
        self.api.headers["Authorization"] = f"Bearer {self.accounts.issue('token', 'me')}"

    def post(self, route, file=None, **fields):
        body = (
            {"data": fields, "files": {"files": (file.name, file.read_bytes())}} if file else {"json": fields}
        )
        response = self.api.post(f"/api/v1/runs{f'/{self.run}/{route}' if route else ''}", **body)
        assert response.is_success, response.text
        return response

    def get(self, route=""):
        return self.api.get(f"/api/v1/runs/{self.run}{route}").raise_for_status()

    def start(self, goal, file):
        self.run = self.post("", file, goal=goal, timezone=self.zone, **PROOF_OPTIONS).json()["id"]

    def answer(self, text):
        self.post("answers", request=self.get().json()["pending"][0]["request"], text=text)

    def approve(self):
        self.answer("")

    def guide(self, text):
        self.post("messages", text=text, timezone=self.zone)

    def stop(self):
        self.post("stop")

    def resume(self, model):
        self.post("resume", model=model)

    def follow_up(self, text, file):
        self.post("messages", file, text=text)

    def fork(self, at, text, file):
        self.run = self.post("forks", file, at=at, message=text).json()["id"]

    def status(self):
        before = self.get().json()
        lists = {
            wanted: self.api.get("/api/v1/runs", params={"status": wanted}).json()
            for wanted in ("waiting", "done")
        }
        after = self.get().json()
        if any(before[name] != after[name] for name in ("status", "seq")):
            # The run moved on between the requests, so they cannot be held against each other.
            return self.status()
        for wanted, rows in lists.items():
            assert (self.run in [row["id"] for row in rows]) == (after["status"] == wanted)
        return after["status"]

    def shown(self):
        run = self.get().json()
        return "\n".join([run["answer"], *_sentences(run["proof"]), str(run["pending"])])

    def history(self):
        return "\n".join(turn["answer"] for turn in self.get().json()["turns"])

    def read(self, name):
        return self.get(f"/files/{name}").text


class Browser(Api):
    _CHIPS = (
        ("Needs you", "waiting"),
        ("Stopped", "interrupted"),
        ("Verified", "done"),
        ("Unchecked", "done"),
    )

    def open(self, request):
        super().open(request)
        window = request.getfixturevalue("browser").new_context(locale="en-GB", timezone_id=self.zone)
        self.page, errors = self.stack.enter_context(window).new_page(), []
        self.page.set_default_timeout(60_000)
        self.page.on("pageerror", lambda error: errors.append(error))
        self.stack.callback(_assert_none, errors)
        self.page.goto(self.accounts.sign_in_link("me", self.served.url))

    def press(self, name, scope=None):
        (scope or self.page).get_by_role("button", name=name, exact=True).click()

    def submit(self, scope, label, text, button, file=None):
        box = self.page.locator(scope)
        box.get_by_label(label).fill(text)
        if file:
            box.locator("input[type=file]").set_input_files(file)
        self.press(button, box)

    def arrive(self):
        self.page.wait_for_url(lambda url: "/runs/" in url and f"/runs/{self.run}" not in url)
        self.run = re.search(r"/runs/(\w+)", self.page.url)[1]

    def start(self, goal, file):
        self.press("Options")
        self.page.get_by_label("Audit").select_option("never")
        self.page.get_by_label("Meant to change").fill("data/*")
        self.submit(".new-task", "Goal", goal, "Start", file)
        self.arrive()

    def answer(self, text):
        self.submit(".request", "Your answer", text, "Answer")

    def approve(self):
        self.press("Allow")

    def guide(self, text):
        self.follow_up(text, None)

    def stop(self):
        self.press("Stop")

    def resume(self, model):
        self.press("Change model")
        self.submit("dialog", "Model", model, "Resume")

    def follow_up(self, text, file):
        self.submit(".composer", "Send guidance", text, "Send", file)
        expect(self.page.get_by_label("Send guidance")).to_have_value("")
        expect(self.page.locator(".composer .tag")).to_have_count(0)

    def fork(self, at, text, file):
        self.page.get_by_label("Timeline").fill(str(at))
        self.press("Fork from here")
        self.submit("dialog", "What should go differently", text, "Fork", file)
        self.arrive()

    def status(self):
        chip = self.page.locator(".state [role=status]").inner_text()
        return next((status for label, status in self._CHIPS if chip.startswith(label)), chip)

    def shown(self):
        asked = self.page.locator(".request").all_text_contents()
        return "".join(asked or self.page.locator(".entries").all_text_contents())

    def history(self):
        return "\n".join(self.page.locator(".answer").all_text_contents())


class Chat(Way):
    def open(self, request):
        self.bot = self.stack.enter_context(BotApi())
        with Path(self.config).open("a") as config:
            config.write(f'[chat]\npoll_seconds = 0.05\n[chat.telegram]\nbase_url = "{self.bot.url}"\n')
        code = re.search(r"/pair \S+", milepost("chat", "pair", "--config", self.config).out)[0]
        process = subprocess.Popen(
            [*COMMAND, "chat", "--config", self.config], env=os.environ | {"TELEGRAM_BOT_TOKEN": TOKEN}
        )
        self.stack.callback(process.wait, 60)
        self.stack.callback(process.terminate)
        self.say(code, "Paired")
        for choice in (f"/zone {self.zone}", "/audit never", "/maychange data/*"):
            self.say(choice, "Using")

    def say(self, text, reply, file=None):
        count = len(self.bot.saying(reply))
        if file:
            self.bot.write(caption=text, document=self.bot.document(file.name, file.read_bytes()))
        else:
            self.bot.write(text)
        return wait_for(lambda: self.bot.saying(reply)[count:])[0]["text"]

    def start(self, goal, file):
        self.run = re.search(r"run (\w+)", self.say(goal, "Started run", file))[1]

    def answer(self, text):
        self.say(text, "Answered")

    def approve(self):
        self.bot.press(self.bot.saying("needs approval")[-1], "Approve")

    def guide(self, text):
        self.say(text, "Passed on")

    def stop(self):
        self.say("/stop", "Stopping")

    def resume(self, model):
        self.say(f"/model {model}", "Using")
        self.say("/resume", "Resuming")

    def follow_up(self, text, file):
        self.say(f"/more {text}", f"with {file.name}", file)

    def fork(self, at, text, file):
        self.start(f"/fork @{at} {text}", file)

    def status(self):
        return self.say("/status", f"Run {self.run}: ").split()[2]

    def shown(self):
        return "".join(m["text"] for m in [m for m in self.bot.sent if "reply_markup" in m][-1:])

    def history(self):
        return "\n".join(message["text"] for message in self.bot.saying(f"Run {self.run} is done"))

    def read(self, name):
        return next((m["document"].decode() for m in reversed(self.bot.sent) if m.get("name") == name), None)


class Mcp(Way):
    def open(self, request):
        arguments = [*COMMAND[1:], "mcp", "--config", self.config]
        server = StdioServerParameters(command=COMMAND[0], args=arguments, env=dict(os.environ))
        self.thread, self.client, leave = LoopThread(), None, asyncio.Event()

        async def stay():
            async with Client(server) as self.client:
                await leave.wait()

        async def go():
            leave.set()

        staying = self.thread.submit(stay())
        self.stack.callback(self.thread.close)
        self.stack.callback(lambda: (self.thread.submit(go()), staying.result(60)))
        wait_for(lambda: self.client or (staying.done() and staying.result()))

    def text(self, tool, **arguments):
        arguments |= {"run": self.run} if self.run else {}
        result = self.thread.submit(self.client.call_tool(tool, arguments)).result(120)
        assert not result.is_error, result.content
        return result.content[0].text

    def use(self, tool, **arguments):
        return json.loads(self.text(tool, **arguments))

    def start(self, goal, file):
        self.run = self.use("start_run", task=goal, files=[str(file)], timezone=self.zone, **PROOF_OPTIONS)[
            "run"
        ]

    def answer(self, text):
        (asked,) = self.use("follow_run")["requests"]
        self.use("answer_run", request=asked["request"], text=text, approved=True)

    def approve(self):
        self.answer("")

    def guide(self, text):
        self.use("continue_run", message=text)

    def stop(self):
        self.use("stop_run")

    def resume(self, model):
        self.use("continue_run", model=model)

    def follow_up(self, text, file):
        self.use("continue_run", message=text, files=[str(file)])

    def fork(self, at, text, file):
        self.run = self.use("fork_run", at=at, message=text, files=[str(file)])["run"]

    def status(self):
        return self.use("follow_run")["status"]

    def shown(self):
        report = self.use("follow_run")
        return "\n".join(
            [report["answer"], *_sentences(report["proof"])] if report["status"] == "done" else [str(report)]
        )

    def history(self):
        report = self.use("follow_run")
        return "\n".join(turn["answer"] for turn in [*report["earlier_turns"], report])

    def read(self, name):
        return self.text("fetch_file", path=name)


class Terminal(Way):
    def open(self, request):
        self.folder = Path(self.config).with_name("project")
        self.folder.mkdir()
        options = ["--config", self.config, "--audit", "never", "--may-change", "data/*"]
        self.screen = self.stack.enter_context(
            Screen("talk", *options, cwd=self.folder, columns=400, TZ=self.zone)
        )
        self.screen.trust()

    def start(self, goal, file):
        self.follow_up(goal, file)
        self.newest()

    def answer(self, text):
        self.screen.enter(text)

    def approve(self):
        self.screen.enter("y")

    def guide(self, text):
        self.screen.enter(text, "before its next step")

    def stop(self):
        self.screen.type("\x1b", "Stopped.")

    def resume(self, model):
        self.screen.enter(f"/model {model}", "Using")
        self.screen.enter("/resume")

    def follow_up(self, text, file):
        self.screen.enter(f"/attach {file}", "With the next message")
        self.screen.enter(text)

    def fork(self, at, text, file):
        self.follow_up(f"/fork @{at} {text}", file)
        self.newest()

    def status(self):
        return re.findall(r"Run \w+: (\w+)", self.screen.enter("/status", "tokens in"))[-1]

    def shown(self):
        return self.screen.text

    history = shown

    def read(self, name):
        elsewhere = re.findall(r"Files, in (.*?): ", self.shown())
        return Path(elsewhere[-1] if elsewhere else self.folder, name).read_text()


class Acp(Way):
    def open(self, request):
        self.folder = Path(self.config).with_name("project")
        self.folder.mkdir()
        options = ["--config", self.config, "--audit", "never", "--may-change", "data/*"]
        self.editor = self.stack.enter_context(Editor(*options, TZ=self.zone))
        self.session = self.editor.call("new_session", cwd=str(self.folder), mcp_servers=[]).session_id

    def start(self, goal, file):
        self.follow_up(goal, file)
        self.run = self.session
        wait_for(lambda: self.runs.exists(self.run))

    def answer(self, text):
        self.turn.result(60)
        self.turn = self.editor.prompt(self.session, text)

    def approve(self):
        self.editor.choose("allow")

    def guide(self, text):
        self.editor.prompt(self.session, text)
        wait_for(lambda: text in self.runs.state(self.run).guidance or self.runs.state(self.run).unheard)

    def stop(self):
        self.editor.call("cancel", session_id=self.session)
        assert self.turn.result(60).stop_reason == "cancelled"

    def resume(self, model):
        self.editor.call("set_config_option", session_id=self.session, config_id="model", value=model)
        self.turn = self.editor.prompt(self.session, "/resume")

    def follow_up(self, text, file):
        if self.run:
            assert self.turn.result(60).stop_reason == "end_turn"
        self.turn = self.editor.prompt(self.session, text, file)

    def fork(self, at, text, file):
        self.follow_up(f"/fork @{at} {text}", file)
        self.newest()

    def status(self):
        self.editor.prompt(self.session, "/status").result(60)
        return re.findall(r"Run \w+: (\w+)", wait_for(lambda: self.editor.text))[-1]

    def shown(self):
        return self.editor.text + str(self.editor.asked)

    history = shown

    def read(self, name):
        elsewhere = re.findall(r"Files are in (.*)\.", self.shown())
        return Path(elsewhere[-1] if elsewhere else self.folder, name).read_text()


def _sentences(proof):
    return [*proof["established"], *(doubt["text"] for doubt in proof["doubts"])]


def _assert_none(errors):
    assert not errors


WAYS = [CommandLine, Python, Api, Browser, Chat, Mcp, Terminal, Acp]
