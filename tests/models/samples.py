"""Tools, requests and a listener for the model tests."""

from dataclasses import replace

from milepost.events import Image, Message, ToolSpec
from milepost.models.base import Request


def tool(name, description, **properties):
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return ToolSpec(name=name, description=description, parameters=parameters)


TOOLS = (
    tool("shell", "Run a command in the workspace and see what it prints.", command={"type": "string"}),
    tool("read_file", "Read a text file from the workspace, with line numbers.", path={"type": "string"}),
    tool("submit", "End the milestone and say how it went.", status={"enum": ["done", "failed"]}),
)
PLOT = Image(blob="abc", media_type="image/png", name="plot.png")
ASK = Request(
    "You are a careful analyst. Work step by step, and check each result.",
    [Message(role="user", text="Count the rows of 销售.csv and tell me how many there are.")],
    TOOLS,
    max_output=500,
    read_blob=lambda digest: b"PNG!",
)


def answered(request, message, *more, images=()):
    """The request that follows a reply, once its calls have been run."""
    results = [Message(role="tool", call=call, text="42 rows", images=images) for call in message.calls]
    return replace(request, messages=[*request.messages, message, *results, *more])


def ignore(delta):
    pass


class Heard(list):
    def __call__(self, delta):
        self.append(delta)

    def text(self, kind):
        return "".join(delta.text for delta in self if delta.kind == kind)
