"""Rates Python code from its syntax tree, IPython's shell escapes included."""

from __future__ import annotations

import ast
import re
import shlex
import textwrap
import warnings
from collections.abc import Callable, Iterator

from milepost.messages import coded
from milepost.tools.base import Rating
from milepost.tools.risk.reach import HOME, UNKNOWN, Scope, worst

RateScript = Callable[[str, Scope], Rating]

_RUNS = Rating("medium", coded("risk.python"))
_ESCAPE = re.compile(r"^([ \t]*)(?:\w+ *= *)?(?:!+(?!=)|%+(?=[a-z])(?:(?:sx|system) )?)(.*)$", re.MULTILINE)
_SHELL_CALL = re.compile(r"subprocess\.\w+|os\.(system|popen)|.*get_ipython\.(system|getoutput)")
_HTTP = ("requests.", "httpx.", "aiohttp.", "urllib3.")
_SAME_PATH = {"Path", "str", "fspath", "abspath", "realpath", "normpath", "expanduser", "sorted", "list"}
_LISTERS = {"glob", "iglob", "rglob", "iterdir", "listdir", "scandir", "walk"}
_SAVERS = {"to_csv", "to_excel", "to_json", "to_parquet", "to_pickle", "savefig", "save"}
_UPLOADERS = {
    "sendmail",
    "send_message",
    "storbinary",
    "upload_file",
    "upload_folder",
    "put_object",
    "push_to_hub",
}


def unfenced(code: str) -> str:
    """Small models often wrap code in a Markdown fence."""
    fenced = re.fullmatch(r"```(?:python3?|py)?[ \t]*\n(.*)```", code.strip(), re.DOTALL)
    return fenced[1] if fenced else code


def rate_python(code: str, scope: Scope, rate_script: RateScript) -> Rating:
    code = unfenced(code)
    if cell := re.match(r"\s*%%(bash|sh|script \w*sh|writefile)\b(.*)\n", code):
        if cell[1] == "writefile":
            return worst([_RUNS, *map(scope.writing, cell[2].split()[-1:])])
        return worst([_RUNS, rate_script(code[cell.end() :], scope)])
    # IPython also accepts a cell that is indented as a whole.
    code = textwrap.dedent(code)
    tree = _parse(code) or _parse(
        _ESCAPE.sub(lambda line: f"{line[1]}os.system({_command(line[2])!r})", code)
    )
    if tree is None:
        return worst([_RUNS, *(rate_script(_command(line[2]), scope) for line in _ESCAPE.finditer(code))])
    return worst([_RUNS, *_Reader(scope, rate_script).visit(tree)])


def _command(escape: str) -> str:
    return re.sub(r"(?<!\$)\{\w+\}", UNKNOWN, escape)


def _parse(code: str) -> ast.AST | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError):
        return None


class _Reader:
    """Walks the code in order, keeping what is known of each name."""

    def __init__(self, scope: Scope, rate_script: RateScript) -> None:
        self.scope, self.rate_script = scope, rate_script
        self.origins: dict[str, str] = {}
        self.values: dict[str, str] = {}
        self.commands: dict[str, str] = {}

    def visit(self, node: ast.AST) -> Iterator[Rating]:
        match node:
            case ast.Import(names=names):
                self.origins |= {alias.asname: alias.name for alias in names if alias.asname}
            case ast.ImportFrom(module=module, names=names):
                self.origins |= {alias.asname or alias.name: f"{module}.{alias.name}" for alias in names}
            case ast.Assign(targets=[target], value=value) | ast.For(target=target, iter=value):
                self.bind(target, value)
            case ast.withitem(optional_vars=ast.Name() as target, context_expr=value):
                self.bind(target, value)
            case ast.ListComp(generators=loops) | ast.GeneratorExp(generators=loops):
                for loop in loops:
                    self.bind(loop.target, loop.iter)
            case ast.Call():
                yield from self.call(node)
        for child in ast.iter_child_nodes(node):
            yield from self.visit(child)

    def bind(self, target: ast.expr, value: ast.expr) -> None:
        text, command, origin = self.text(value), self.command(value), self.dotted(value)
        for name in (node.id for node in ast.walk(target) if isinstance(node, ast.Name)):
            self.values[name], self.commands[name] = text[:4096], command[:4096]
            if origin.startswith(_HTTP):
                self.origins[name] = origin[:200]

    def dotted(self, node: ast.expr) -> str:
        match node:
            case ast.Name(id=name):
                return self.origins.get(name, name)
            case ast.Attribute(value=owner, attr=attribute):
                return f"{self.dotted(owner)}.{attribute}"
            case ast.Call(func=ast.Name(id="__import__"), args=[ast.Constant(value=str(module))]):
                return module
            case ast.Call(func=function):
                return self.dotted(function)
        return ""

    def text(self, node: ast.expr | None) -> str:
        """The string or path that an expression gives, as far as it can be told."""
        match node:
            case ast.Constant(value=str(value)):
                return value
            case ast.Name(id=name):
                return self.values.get(name, UNKNOWN)
            case ast.JoinedStr(values=parts):
                return "".join(map(self.text, parts))
            case ast.FormattedValue(value=value):
                return self.text(value)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self.text(left) + self.text(right)
            case ast.BinOp(left=left, op=ast.Div(), right=right):
                return f"{self.text(left)}/{self.text(right)}"
            case ast.List(elts=[first, *_]) | ast.Tuple(elts=[first, *_]):
                return self.text(first)
            case ast.Attribute(value=owner, attr="parent"):
                return f"{self.text(owner)}/.."
            case ast.Attribute(value=owner, attr="path" | "name"):
                return self.text(owner)
            case ast.Call():
                return self.result(node)
        return UNKNOWN

    def result(self, call: ast.Call) -> str:
        dotted = self.dotted(call.func)
        name, given = dotted.rpartition(".")[2], [self.text(argument) for argument in call.args]
        owner = call.func.value if isinstance(call.func, ast.Attribute) else None
        if dotted.startswith("tempfile."):
            return "/tmp" if name == "gettempdir" else "/tmp/mktemp"
        if name in ("home", "cwd", "getcwd"):
            return HOME if name == "home" else self.scope.folder
        if name in _LISTERS:
            if not dotted.startswith(("glob.", "os.")):
                return f"{self.text(owner)}/*/{given[0]}" if given else f"{self.text(owner)}/*"
            return (
                "".join(given[:1])
                if "glob" in name
                else "*"
                if name == "listdir"
                else f"{(given or ['.'])[0]}/*"
            )
        if (name in _SAME_PATH and given) or dotted == "os.path.join":
            return "/".join(given)
        if name in ("resolve", "absolute", "expanduser"):
            return self.text(owner)
        return "." if name == "Path" else UNKNOWN

    def command(self, node: ast.expr | None) -> str:
        match node:
            case ast.List(elts=words) | ast.Tuple(elts=words):
                return shlex.join(map(self.text, words))
            case ast.Name(id=name):
                return self.commands.get(name, UNKNOWN)
            case ast.Call(func=ast.Attribute(value=owner, attr="split"), args=arguments):
                return self.text(arguments[0] if arguments else owner)
        return self.text(node)

    def call(self, call: ast.Call) -> Iterator[Rating]:
        scope, dotted = self.scope, self.dotted(call.func)
        name = dotted.rpartition(".")[2]
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        named = {keyword.arg: keyword.value for keyword in call.keywords}
        first = self.text(given[0]) if given else UNKNOWN
        second = self.text(given[1]) if given[1:] else UNKNOWN
        owner = self.text(call.func.value) if isinstance(call.func, ast.Attribute) else UNKNOWN
        if _SHELL_CALL.fullmatch(dotted) and given:
            yield self.rate_script(self.command(given[0]), scope.child())
        elif name == "rmtree":
            yield scope.deleting(first, recursive=True)
        elif dotted in ("os.remove", "os.unlink"):
            yield scope.deleting(first)
        elif name == "unlink":
            yield scope.deleting(owner)
        elif dotted == "os.chdir":
            scope.folder = scope.resolve(first)
        elif dotted in ("os.rename", "os.replace", "os.chmod", "os.truncate", "shutil.move"):
            yield from (scope.writing(first), scope.writing(second))
        elif dotted.startswith("shutil.copy"):
            yield scope.writing(second)
        elif name in ("write_text", "write_bytes"):
            yield scope.writing(owner)
        elif name in _SAVERS or (name == "open" and re.fullmatch(r"[bt]?([wax]|r.?\+).?", second)):
            yield scope.writing(first)
        elif name in _UPLOADERS:
            yield scope.sending("another machine")
        elif name in ("post", "put", "patch", "delete") and (dotted.startswith(_HTTP) or "://" in first):
            yield scope.sending(self.text(named["url"]) if "url" in named else first)
        elif name == "request" and dotted.startswith(_HTTP) and first.upper() not in ("GET", "HEAD"):
            yield scope.sending(second)
        elif name in ("urlopen", "Request") and "urllib" in dotted and ("data" in named or call.args[1:]):
            yield scope.sending(first)
        elif dotted in ("exec", "eval") and given:
            if any(self.fetches(node) for node in ast.walk(given[0])) and scope.reach.network:
                yield Rating("high", coded("risk.runs_download"))
            elif UNKNOWN not in first and isinstance(given[0], ast.Constant):
                yield rate_python(first, scope, self.rate_script)

    def fetches(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Call | ast.Name) and self.dotted(node).startswith((*_HTTP, "urllib."))
