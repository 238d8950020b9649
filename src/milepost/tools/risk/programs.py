"""Rates one program with its arguments."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from milepost.messages import coded
from milepost.tools.base import Rating
from milepost.tools.risk.reach import LOW, UNKNOWN, Scope, stays_here, worst

Rule = Callable[[list[str], Scope], Iterator[Rating]]


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_READERS = _names(
    "ls cat head tail wc grep egrep fgrep rg cut tr echo printf pwd stat file du df diff cmp comm tree which "
    "type date whoami id uname ps free nproc sleep true false test [ [[ : seq basename dirname realpath nl "
    "readlink md5sum sha1sum sha256sum jq column paste od hexdump strings zcat printenv set exit wait case"
)
_SYSTEM = _names(
    "shutdown reboot halt poweroff mkfs fdisk parted wipefs mount umount iptables nft useradd userdel "
    "usermod passwd pkill killall"
)
# Programs that change the machine when given one of these words.
_SYSTEM_VERBS = {
    **dict.fromkeys(("apt", "apt-get", "dnf", "yum", "brew"), "remove purge autoremove uninstall upgrade"),
    **dict.fromkeys(("systemctl", "service"), "stop restart disable mask kill"),
    **dict.fromkeys(("docker", "podman"), "rm rmi prune kill"),
    "crontab": "-r -",
}
# Programs that publish, or change something remote, when one of these is among their first words.
_PUBLISHERS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "cargo", "poetry", "uv", "hatch", "flit"), "publish unpublish"),
    **dict.fromkeys(("twine", "hf", "huggingface-cli"), "upload"),
    **dict.fromkeys(("docker", "podman", "gem", "helm"), "push"),
    **dict.fromkeys(("gh", "glab"), "create merge close delete edit comment upload review"),
    **dict.fromkeys(("kubectl", "terraform"), "apply delete destroy"),
    "mvn": "deploy",
}
_SENDERS = _names("ssh sftp ftp telnet nc ncat netcat socat mail mailx sendmail mutt")
_GIT_READERS = _names("status log diff show blame grep ls-files rev-parse describe shortlog cat-file")
# A git command destroys history when its arguments match.
_GIT_HISTORY = {
    "reset": r"--hard",
    "branch": r"-\w*D\w*|-f|--force",
    "stash": r"drop|clear",
    "reflog": r"expire|delete",
    "gc": r"--prune=(now|all)",
    "update-ref": r"-d",
}
# These destroy work that was never committed, or rewrite commits; in a run's own clone that is routine.
_GIT_WORK = {
    "clean": r"-[a-mo-z]*f[a-mo-zX]*|--force",
    "checkout": r"\.|-f|--force",
    "restore": r"\.",
    "switch": r"-f|--discard-changes",
    "commit": r"--amend",
    "rebase": r"(?!--abort|--continue).*",
}


def rate_program(name: str, arguments: list[str], scope: Scope) -> Rating:
    if name in _READERS:
        return LOW
    ratings = list(_RULES[name](arguments, scope)) if name in _RULES else []
    if name.partition(".")[0] in _SYSTEM or _names(_SYSTEM_VERBS.get(name, "")) & set(arguments):
        ratings.append(scope.on_host(f"changes the system with {name}"))
    if _names(_PUBLISHERS.get(name, "")) & set(operands(arguments)[:2]) and "--dry-run" not in arguments:
        ratings.append(Rating("high", coded("risk.publishes", name=name)))
    if name in _SENDERS and not (name.startswith("n") and _has(arguments, "zl")):
        hosts = [word.rpartition("@")[2] for word in operands(arguments) if not word.isdigit()]
        ratings += [scope.sending(host) for host in hosts[:1]]
    shown = name[:40] if name.isprintable() and UNKNOWN not in name else "a program"
    return worst(ratings or [Rating("medium", coded("risk.runs", shown=shown))])


def operands(arguments: list[str]) -> list[str]:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return [word for word in arguments[:end] if word == "-" or word[:1] != "-"] + arguments[end + 1 :]


def _has(arguments: list[str], letters: str, *long: str) -> bool:
    """Whether one of these short options is given, alone or in a cluster, or one of the long ones."""
    short = re.compile(f"-[a-zA-Z]*[{letters}]")
    return any(short.match(word) or word.partition("=")[0] in long for word in arguments)


def _paths(arguments: list[str]) -> Iterator[str]:
    for word in operands(arguments):
        braces = re.fullmatch(r"([^{]*)\{([^{}]*)\}(.*)", word)
        if braces and "," in braces[2]:
            yield from (braces[1] + choice + braces[3] for choice in braces[2].split(","))
        elif word:
            yield word


def _delete(arguments: list[str], scope: Scope) -> Iterator[Rating]:
    recursive = _has(arguments, "rR", "--recursive")
    return (scope.deleting(path, recursive=recursive) for path in _paths(arguments))


def _change(arguments: list[str], scope: Scope) -> Iterator[Rating]:
    return (scope.writing(path) for path in _paths(arguments))


def _copy(arguments: list[str], scope: Scope) -> Iterator[Rating]:
    named = _values(arguments, "-t", "--target-directory")
    return (scope.writing(path) for path in named or list(_paths(arguments))[-1:])


def _values(arguments: list[str], *options: str) -> list[str]:
    apart = [value for option, value in pairwise(arguments) if option in options]
    return apart + [
        word.partition("=")[2] for word in arguments if "=" in word and word.partition("=")[0] in options
    ]


def _sed(arguments: list[str], scope: Scope) -> Iterator[Rating]:
    if _has(arguments, "i", "--in-place"):
        scripts = _values(arguments, "-e", "--expression") or operands(arguments)[:1]
        yield from _change([word for word in arguments if word not in scripts], scope)
    elif all(re.fullmatch(r"[\d,$]+p", word) for word in operands(arguments)[:1]):
        yield LOW


def _sort(arguments: list[str], scope: Scope) -> Iterator[Rating]:
    yield LOW
    yield from _change(_values(arguments, "-o", "--output"), scope)


def _uniq(arguments: list[str], scope: Scope) -> Iterator[Rating]:
    yield LOW
    yield from _change(operands(arguments)[1:], scope)


def _dd(arguments: list[str], scope: Scope) -> Iterator[Rating]:
    return _change(_values(arguments, "of"), scope)


def _kill(arguments: list[str], scope: Scope) -> Iterator[Rating]:
    if len(arguments) > 1 and arguments[-1] == "-1":
        yield scope.on_host("ends every process")


def _fetch(arguments: list[str], scope: Scope, sends: bool, outputs: list[str]) -> Iterator[Rating]:
    addresses = [word for word in arguments if re.match(r"\w+://", word) or stays_here(word)]
    methods = _values(arguments, "--request", "--method") + re.findall(
        r"(?:^| )-\w*X ?(\w+)", " ".join(arguments)
    )
    if sends or {method.upper() for method in methods} - {"GET", "HEAD", "OPTIONS"}:
        yield from (scope.sending(address) for address in addresses or ["another machine"])
    yield Rating("medium", coded("risk.fetches"))
    yield from _change(outputs, scope)


def _curl(arguments: list[str], scope: Scope) -> Iterator[Rating]:
    body = re.compile(r"-[sSLfkivgG]*[dFT]|--(data|form|json|upload-file)")
    query = _has(arguments, "G", "--get") and not any("@" in word for word in arguments)
    sends = any(map(body.match, arguments)) and not query
    return _fetch(arguments, scope, sends, _values(arguments, "-o", "--output"))


def _wget(arguments: list[str], scope: Scope) -> Iterator[Rating]:
    sends = any(word.startswith(("--post-", "--body-")) for word in arguments)
    return _fetch(arguments, scope, sends, _values(arguments, "-O", "--output-document"))


def _transfer(arguments: list[str], scope: Scope) -> Iterator[Rating]:
    for target in operands(arguments)[-1:]:
        if re.match(r"[^/]+:", target):
            yield scope.sending(target)
        elif any(word.startswith("--delete") for word in arguments):
            yield scope.deleting(target, many=True)
        else:
            yield scope.writing(target)


def _cloud(arguments: list[str], scope: Scope) -> Iterator[Rating]:
    words = operands(arguments)
    if {"rm", "rb", "delete", "purge"} & set(words[:3]) or any(
        re.match("(put|delete|terminate)-", w) for w in words[:2]
    ):
        yield scope.sending("a cloud service")
    elif {"cp", "mv", "sync", "copy", "rsync"} & set(words[:2]):
        yield from _transfer(arguments, scope)


def _changes_git_config(verb: str, rest: list[str]) -> bool:
    words = operands(rest)
    if verb == "remote":
        return words[:1] in (["add"], ["rename"], ["remove"], ["rm"], ["set-url"])
    elsewhere_or_reading = any(re.fullmatch(r"--(global|system|file.*|get.*)|-f|get", word) for word in rest)
    return verb == "config" and not elsewhere_or_reading and (len(words) > 1 or "--unset" in rest)


def _git(arguments: list[str], scope: Scope) -> Iterator[Rating]:
    start = 0
    while start < len(arguments) and arguments[start].startswith("-"):
        start += 2 if arguments[start] in ("-C", "-c", "--git-dir", "--work-tree") else 1
    verb, rest = "".join(arguments[start : start + 1]), arguments[start + 1 :]
    folder = next(iter(_values(arguments[:start], "-C")), ".")

    def matches(table: dict[str, str]) -> bool:
        return verb in table and any(re.fullmatch(table[verb], word) for word in rest)

    if _changes_git_config(verb, rest):
        yield scope.writing(f"{folder}/.git/config")
    elif verb in _GIT_READERS:
        yield LOW
    elif verb in ("push", "send-email") and "--dry-run" not in rest:
        yield Rating("high", coded("risk.pushes", verb=verb))
    elif verb in ("filter-branch", "filter-repo", "prune") or matches(_GIT_HISTORY):
        yield Rating("high", coded("risk.destroys_history", verb=verb))
    elif matches(_GIT_WORK) and scope.deleting(f"{folder}/x", many=True).risk == "high":
        yield Rating("high", coded("risk.destroys_work", verb=verb))
    elif verb == "rm" and "--cached" not in rest:
        yield from _delete(rest, scope)


_RULES: dict[str, Rule] = {
    **dict.fromkeys(("rm", "unlink", "shred"), _delete),
    **dict.fromkeys(("mv", "tee", "truncate", "chmod", "chown", "chgrp", "rmdir"), _change),
    **dict.fromkeys(("cp", "ln", "install"), _copy),
    **dict.fromkeys(("scp", "rsync"), _transfer),
    **dict.fromkeys(("aws", "gsutil", "gcloud", "rclone"), _cloud),
    "sed": _sed,
    "sort": _sort,
    "uniq": _uniq,
    "dd": _dd,
    "kill": _kill,
    "curl": _curl,
    "wget": _wget,
    "git": _git,
}
