"""Rates a bash script: follows its variables, folders, pipes and wrappers down to single programs."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from milepost.messages import coded
from milepost.tools.base import Rating
from milepost.tools.risk.code import rate_python
from milepost.tools.risk.programs import operands, rate_program
from milepost.tools.risk.reach import HOME, LOW, UNKNOWN, Scope, worst
from milepost.tools.risk.syntax import Command, Script, Substitution, Variable, Word, parse

_KEYWORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "{", "}", "!"}
_DECLARERS = {"export", "local", "declare", "readonly"}
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh"}
_INTERPRETERS = _SHELLS | {"python", "perl", "ruby", "node", "php", "source", ".", "eval"}
_DOWNLOADERS = {"curl", "wget"}
_REVEALERS = {"cat", "base64", "env", "printenv", "head", "tail", "xxd", "tar", "gzip"}
_ELEVATORS = {"sudo", "doas", "su", "pkexec"}
# Programs that run their arguments as a command, each with its options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D --user",
    "doas": "-u",
    "pkexec": "--user",
    "env": "-u -C --unset --chdir",
    "xargs": "-I -n -P -L -d -a -s -E",
    "parallel": "-j",
    "timeout": "-s -k --signal --kill-after",
    "nice": "-n",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "time": "-f -o",
    "watch": "-n",
    "exec": "-a",
    "uv run": "--with --python -p --project --extra --group",
} | dict.fromkeys(["nohup", "setsid", "command", "builtin", "busybox", "npx", "uvx", "poetry run"], "")
_RUNS_DOWNLOAD = Rating("high", coded("risk.runs_download"))
_MAX_TEXT = 2**18


def rate_script(text: str, scope: Scope) -> Rating:
    return worst(_script(parse(text), scope))


def _script(script: Script, scope: Scope) -> Iterator[Rating]:
    for pipeline in script:
        for position, command in enumerate(pipeline):
            yield from _Call(command, pipeline[:position], scope).ratings()


def _expand(word: Word, scope: Scope) -> str:
    known = {"HOME": HOME, "PWD": scope.folder, "TMPDIR": "/tmp"}
    text = ""
    for part in word:
        if isinstance(part, Variable):
            text += scope.variables.get(part.name, known.get(part.name, UNKNOWN))
        elif isinstance(part, Substitution):
            text += _output_of(part.script, scope, many=not part.quoted)
        else:
            text += part
        if len(text) > _MAX_TEXT:
            return UNKNOWN
    return text


def _output_of(script: Script, scope: Scope, *, many: bool) -> str:
    """What a script prints, as far as paths go."""
    words = [_expand(word, scope) for word in script[0][0].words] if script else []
    match words:
        case ["mktemp", *_]:
            return "/tmp/mktemp"
        case ["pwd"]:
            return scope.folder
        case ["find", *arguments]:
            return _found(arguments)[0]
    return UNKNOWN + "*" * many


def _found(arguments: list[str]) -> list[str]:
    """Patterns for the paths that a `find` yields."""
    arguments = arguments[1:] if arguments[:1] in (["-L"], ["-H"], ["-P"]) else arguments
    end = next((n for n, word in enumerate(arguments) if word.startswith(("-", "(", "!"))), len(arguments))
    tests = arguments[end:]
    narrowing = {"-name", "-iname", "-path", "-regex", "-mtime", "-mmin", "-size", "-empty", "-newer"}
    name = "*.*" if narrowing & set(tests) else "*"
    if "-name" in tests[:-1] and not {"-o", "-or", "!", "-not"} & set(tests):
        name = "*/" + tests[tests.index("-name") + 1]
    return [f"{root}/{name}" for root in arguments[:end] or ["."]]


def _name(word: str) -> str:
    return re.sub(r"^(python|pip)[\d.]+$", r"\1", posixpath.basename(word))


def _mentioned(script: Script) -> set[str]:
    """Every plain word of a script, at any depth, as a program's name."""
    names: set[str] = set()
    for command in (command for pipeline in script for command in pipeline):
        names |= _mentioned(command.subshell or []) | _substituted([*command.words, command.fed])
        names |= {_name(word[0]) for word in command.words if word and isinstance(word[0], str)}
    return names


def _substituted(words: list[Word]) -> set[str]:
    scripts = [part.script for word in words for part in word if isinstance(part, Substitution)]
    return {name for script in scripts for name in _mentioned(script)}


class _Call:
    """One command of a pipeline."""

    def __init__(self, command: Command, upstream: list[Command], scope: Scope) -> None:
        self.command, self.upstream, self.scope = command, upstream, scope

    def ratings(self) -> Iterator[Rating]:
        command, scope = self.command, self.scope
        for word in (*command.words, *command.outputs, *command.inputs, command.fed):
            for part in word:
                if isinstance(part, Substitution):
                    yield from _script(part.script, scope.child())
        yield from _script(command.subshell or [], scope.child())
        yield from self.run([_expand(word, scope) for word in command.words])
        for word in command.outputs:
            yield scope.writing(_expand(word, scope))

    def run(self, words: list[str]) -> Iterator[Rating]:
        words = self.after_preamble(words)
        if not words:
            return
        name, arguments = _name(words[0]), words[1:]
        if arguments[:1] == ["run"] and f"{name} run" in _WRAPPERS:
            name, arguments = f"{name} run", arguments[1:]
        if name in _ELEVATORS:
            yield self.scope.on_host("runs as another user")
        if name in ("cd", "pushd"):
            target = next(iter(operands(arguments)), HOME)
            self.scope.folder = UNKNOWN if target == "-" else self.scope.resolve(target)
        elif name == "popd":
            self.scope.folder = UNKNOWN
        elif name in ("for", "select") and arguments:
            self.scope.variables[arguments[0]] = self.loop_value(arguments[2:])
        elif name == "read":
            self.scope.variables |= dict.fromkeys(operands(arguments), self.piped_paths())
        elif name in _WRAPPERS:
            yield from self.wrapper(name, arguments)
        elif name in _INTERPRETERS or name in ("su", "trap"):
            yield from self.interpreter(name, arguments)
        elif name == "find":
            yield from self.find(arguments)
        elif " " in words[0]:  # A variable that holds a whole command.
            yield from self.run(words[0].split() + arguments)
        else:
            if name in _DOWNLOADERS:
                yield from self.leaks()
            yield rate_program(name, arguments, self.scope)

    def after_preamble(self, words: list[str]) -> list[str]:
        """Note the assignments, and drop them and the keywords before the program's name."""
        start = 2 if words[:1] == ["function"] else 0
        for position, word in enumerate(words[start:], start):
            if assignment := _ASSIGNMENT.fullmatch(word):
                self.scope.variables[assignment[1]] = assignment[2]
            elif word not in _KEYWORDS and word not in _DECLARERS:
                return words[position:]
        return []

    def loop_value(self, values: list[str]) -> str:
        """The one value to rate a loop's body with: the worst to delete."""
        if not values:
            return UNKNOWN
        order = ["scratch", "workspace", "unknown", "outside", "everything"]
        return max(values, key=lambda value: (order.index(self.scope.place(value)), "*" in value))

    def piped_paths(self) -> str:
        return _output_of([self.upstream] if self.upstream else [], self.scope, many=True)

    def wrapper(self, name: str, arguments: list[str]) -> Iterator[Rating]:
        valued, start = _WRAPPERS[name].split(), 0
        while start < len(arguments) and arguments[start].startswith("-"):
            start += 2 if arguments[start] in valued else 1
        options, inner = arguments[:start], arguments[start + (name == "timeout") :]
        if name == "command" and options:
            return
        if name in ("xargs", "parallel") and inner:
            paths = self.piped_paths()
            marker = options[options.index("-I") + 1] if "-I" in options[:-1] else "{}"
            placed = [word.replace(marker or "{}", paths) for word in inner]
            inner = placed if placed != inner else [*inner, paths]
        if len(inner) == 1 and name in ("watch", "env"):
            yield rate_script(inner[0], self.scope.child())
        else:
            yield from self.run(inner)

    def interpreter(self, name: str, arguments: list[str]) -> Iterator[Rating]:
        inline = r"-[a-zA-Z]*c" if name in _SHELLS | {"python", "su"} else r"-[a-zA-Z]*e|-[pr]"
        flag = next((n for n, word in enumerate(arguments[:-1]) if re.fullmatch(inline, word)), None)
        files = operands(arguments)
        if name == "python" and "-m" in arguments[:-1] and (flag is None or arguments.index("-m") < flag):
            yield from self.run(arguments[arguments.index("-m") + 1 :])
            return
        if name in ("eval", "trap"):
            program = " ".join(arguments) if name == "eval" else "".join(arguments[:1])
        elif flag is not None:
            program = arguments[flag + 1]
        elif not files or files[0] in ("-", "/dev/stdin") or (name in _SHELLS and "-s" in arguments):
            program = self.standard_input()
            downloaded = (_mentioned([self.upstream]) | _substituted(self.command.inputs)) & _DOWNLOADERS
            if downloaded and self.scope.reach.network:
                yield _RUNS_DOWNLOAD
        else:
            program = UNKNOWN if files[0].startswith(UNKNOWN) else ""
        fetched = _substituted([*self.command.words, self.command.fed]) & _DOWNLOADERS
        if program.startswith(UNKNOWN) and fetched and self.scope.reach.network:
            yield _RUNS_DOWNLOAD
        if name == "python":
            yield rate_python(program.replace(UNKNOWN, "unknown"), self.scope.child(), rate_script)
        elif program and name in _SHELLS | {"eval", "trap", "su"}:
            yield rate_script(program, self.scope.child())
        else:
            yield Rating("medium", coded("risk.runs_with", name=name))

    def standard_input(self) -> str:
        source = self.upstream[-1] if self.upstream and not self.command.fed else self.command
        words = [_expand(word, self.scope) for word in source.words]
        if words[:1] in (["echo"], ["printf"]):
            return " ".join(words[1:])
        return _expand(source.fed, self.scope) or UNKNOWN

    def find(self, arguments: list[str]) -> Iterator[Rating]:
        yield LOW
        for paths in _found(arguments):
            for position, word in enumerate(arguments):
                rest = arguments[position + 1 :]
                if word == "-delete":
                    yield self.scope.deleting(paths, recursive=paths.endswith("/*"), many=True)
                elif word in ("-exec", "-execdir", "-ok", "-okdir"):
                    end = next((n for n, word in enumerate(rest) if word in (";", "+")), len(rest))
                    yield from self.run([word.replace("{}", paths) for word in rest[:end]])
                elif word.startswith(("-fprint", "-fls")) and rest:
                    yield self.scope.writing(rest[0])

    def leaks(self) -> Iterator[Rating]:
        """A plain fetch sends data too, when a file's contents are put into its address."""
        for word in self.command.words:
            address = _expand(word, self.scope)
            if re.match("https?://", address) and _substituted([word]) & _REVEALERS:
                yield self.scope.sending(address)
