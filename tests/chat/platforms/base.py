import asyncio
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

from aiohttp import web


@dataclass
class Seen:
    """A message of the bot's, as people see it."""

    place: object
    """A person's number in a private chat; else the message that its thread starts from."""
    text: str = ""
    files: dict = field(default_factory=dict)
    pictures: list = field(default_factory=list)
    buttons: dict = field(default_factory=dict)
    edits: list = field(default_factory=list)
    id: str = ""


class Platform:
    """People are the numbers 1 to 3. `write` returns the message, and `thread` takes one."""

    group = "team"
    threads = edits = True
    bold = "**{}**"
    can_expire = can_repeat = False

    def __init__(self):
        self.posts, self.numbers = [], count(1000)
        self.throttled = self.refusals = 0

    def seen(self):
        return list(self.posts)

    def saying(self, text):
        return [post for post in self.seen() if text in post.text]

    def throttle(self):
        """The next message is refused as too frequent."""
        self.throttled = 1

    def take_throttle(self):
        throttled, self.throttled = self.throttled, 0
        self.refusals += throttled
        return throttled

    def add(self, place, name=None, **parts):
        """A repeated `name` is the same message."""
        name = name or str(next(self.numbers))
        if not any(post.id == name for post in self.posts):
            self.posts.append(Seen(place, id=name, **parts))
        return name

    def edit(self, name, text):
        next(post for post in self.posts if post.id == name).edits.append(text)

    def decide(self, post, label, user=1, thread=None):
        if post.buttons:
            return self.press(post, post.buttons[label], user)
        number = post.text.rpartition(f" = {label}")[0].split()[-1].rpartition("：")[2]
        return self.write(number, user=user, thread=thread, group=bool(thread))


class Served(Platform):
    """HTTP and one WebSocket on loopback. An event is offered on each connection until it is acknowledged."""

    can_repeat = True

    def __init__(self):
        super().__init__()
        self.loop, self.socket, self.waiting, self.stored = asyncio.new_event_loop(), None, {}, {}
        self.connections, self.downloads = 0, threading.Event()
        self.downloads.set()

    def __enter__(self):
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        app = web.Application(client_max_size=200 << 20)
        app.router.add_get("/socket", self._connect)
        app.router.add_route("*", "/{path:.*}", self.answer)
        self.runner = web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.socket_url = f"ws{self.url[4:]}/socket"
        self.do(self.runner.setup())
        self.do(web.SockSite(self.runner, listener).start())
        return self

    def __exit__(self, *_):
        self.do(self.runner.cleanup())
        self.loop.call_soon_threadsafe(self.loop.stop)

    def do(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(30)

    def offer(self, name, frame):
        async def offer():
            self.waiting[name] = frame
            await self.emit(frame)

        self.do(offer())

    async def emit(self, frame):
        with suppress(ConnectionError, AttributeError):
            await (
                self.socket.send_bytes(frame) if isinstance(frame, bytes) else self.socket.send_json(frame)
            )

    async def greet(self):
        for frame in list(self.waiting.values()):
            await self.emit(frame)

    def disconnect(self):
        if self.socket:
            self.loop.call_soon_threadsafe(self.transport.abort)

    async def _connect(self, request):
        await (connection := web.WebSocketResponse()).prepare(request)
        self.socket, self.transport = connection, request.transport
        self.connections += 1
        await self.greet()
        async for frame in connection:
            await self.hear(frame.data)
        if self.socket is connection:
            self.socket = None
        return connection

    async def download(self, name):
        """It hangs while `downloads` is cleared."""
        while not self.downloads.is_set():
            await asyncio.sleep(0.01)
        return web.Response(body=self.stored[name])

    def store(self, content):
        self.stored[name := f"f{next(self.numbers)}"] = content
        return name


class Cable:
    """Passes connections on to a real server, until it is cut."""

    def __init__(self, port):
        self.listener, self.ends = socket.create_server(("127.0.0.1", 0)), []
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self._accept, args=(port,), daemon=True).start()

    def _accept(self, port):
        with suppress(OSError):
            while True:
                ends = self.listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                self.ends += ends
                for source, sink in (ends, ends[::-1]):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pump, args=(source, sink), daemon=True).start()

    def _pump(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def cut(self):
        while self.ends:
            with suppress(OSError), self.ends.pop() as end:
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.cut()
