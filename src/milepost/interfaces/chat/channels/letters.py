"""Reading an e-mail: whether its sender is real and a person, and what it newly says."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes, policy
from email.headerregistry import Address, BaseHeader, HeaderRegistry
from email.message import EmailMessage
from fnmatch import fnmatchcase
from itertools import takewhile

import authres
from markdownify import markdownify

from milepost.guest.text.encoding import decode
from milepost.interfaces.chat.channels.base import ECHO, Attachment

PICTURE_ID = "milepost-picture-"
_LONGEST_TEXT = 200_000
_AUTOMATIC = (
    "List-Id",
    "List-Post",
    "List-Unsubscribe",
    "X-Autoreply",
    "X-Autorespond",
    "X-Failed-Recipients",
)
_ONE_LINE = re.compile(r"[/!／！](?!new|more|fork)[a-z]+\b.*", re.I)
_SEALS = ("pkcs7-signature", "x-pkcs7-signature", "pgp-signature", "pgp-keys")
_NARROW_CHINESE = re.compile(
    r"""(?:(?<==\?)|(?<=charset=)|(?<=charset=")|(?<=\*=))(?:gb2312|(?:x-)?gbk)\b""", re.I
)
# Reply parsers guess at signatures, and so cut lists and thanks from the task. These marks are certain.
_HISTORY = re.compile(
    r"^(?:-- $|_{20,}$|-{2,} ?(?:Original|Forwarded|原始邮件|回复的原邮件|转发)|Begin forwarded message:"
    r"|\**(?:发件人|寄件者|差出人|From|Von|De|Da|Van)\s?[:：].*\n+\**"
    r"(?:发送时间|日期|寄件日期|送信日時|Sent|Date|Gesendet|Envoyé|Enviad[oa](?: el| em)?|Inviato|Verzonden)\s?[:：]"
    r"|(?:On .{8,200}\n?.{0,100}wrote|(?:在|.{0,200}于) ?\d{4}.{0,200}写道)[:：]\s*\n(?=[^>\s]))",
    re.M,
)
_QUOTED = re.compile(
    r"^(?:(?:On .{8,200}\n?.{0,100}wrote|(?:在|.{0,200}于) ?\d{4}.{0,200}写道)[:：]\s*\n)?>.*\n?", re.M
)


class _Headers(HeaderRegistry):
    """Outlook and Foxmail say GB2312, and write characters that only its successors have."""

    def __call__(self, name: str, value: str) -> BaseHeader:
        return super().__call__(name, _NARROW_CHINESE.sub("gb18030", value))


def parsed(raw: bytes) -> EmailMessage:
    return message_from_bytes(raw, policy=policy.default.clone(header_factory=_Headers()))


def author(mail: EmailMessage) -> Address | None:
    headers = mail.get_all("From", [])
    return headers[0].addresses[0] if len(headers) == 1 and len(headers[0].addresses) == 1 else None


def fault_of(mail: EmailMessage, own: str, authserv_id: str) -> str:
    if not (sender := author(mail)) or not sender.domain:
        return "not from one address"
    if sender.addr_spec.lower() == own:
        return ECHO
    if (
        mail.get("Auto-Submitted", "no").lower() != "no"
        or mail.get("Precedence", "").lower() in ("bulk", "list", "junk", "auto_reply")
        or mail.get("Return-Path", "").strip() == "<>"
        or mail.get_content_type() == "multipart/report"
        or any(name in mail for name in _AUTOMATIC)
    ):
        return "an automatic reply, a bounce or a list"
    # A signed mail to someone else could be sent on to the bot, signature and all.
    named = {
        a.addr_spec.lower() for name in ("To", "Cc") for h in mail.get_all(name, []) for a in h.addresses
    }
    if own not in named:
        return "not addressed to the bot"
    return "" if _authentic(mail, sender.domain.lower(), authserv_id) else "sender not authenticated"


def _authentic(mail: EmailMessage, domain: str, authserv_id: str) -> bool:
    """A sender can write such a header too, but never the first, nor one above the server's own Received."""

    def results_in(headers: list[tuple[str, str]]) -> list[str]:
        return [value for name, value in headers if name.lower() == "authentication-results"]

    headers = list(mail.raw_items())
    above = list(takewhile(lambda header: header[0].lower() != "received", headers))
    for value in (results_in(above) if above != headers else []) or results_in(headers)[:1]:
        server, *clauses = _bare(value).split(";")
        if fnmatchcase("".join(server.lower().split()[:1]), authserv_id.lower()):
            results = list(_results(clauses))
            if any((result.method, result.result) == ("dmarc", "fail") for result in results):
                return False
            if any(_vouches(result, domain) for result in results):
                return True
    return False


def _bare(header: str) -> str:
    """Without its comments, and without quoted text that could pass for a result. A sender has a say in both."""
    kept, depth = [], 0
    for token in re.findall(r'\\.|"(?:\\.|[^"\\])*"|.', " ".join(header.split())):
        depth += (token == "(") - (token == ")")
        if depth < 0 or token == '"':
            return ""
        kept.append(
            " " if depth or token == ")" else re.sub(r'[\s;"]', "", token) if len(token) > 1 else token
        )
    return "" if depth else "".join(kept)


def _results(clauses: list[str]) -> Iterator[authres.AuthenticationResult]:
    """One by one, as servers break the grammar in those that do not matter here, such as QQ Mail in SPF's."""
    for clause in clauses:
        with suppress(authres.AuthResError):
            yield from authres.AuthenticationResultsHeader.parse_value(f"server; {clause}").results


def _vouches(result: authres.AuthenticationResult, domain: str) -> bool:
    about = {each.name: each.value.lower() for each in result.properties if each.type == "header"}
    signer = about.get("d") or about.get("i", "").rpartition("@")[2]
    vouched = {"dmarc": about.get("from"), "dkim": signer}.get(result.method)
    return bool(result.result == "pass" and vouched == domain)


def text_of(mail: EmailMessage, opens_thread: bool) -> tuple[str, str]:
    """What it newly says, and the rest: history, or what was forwarded."""
    whole = "\n".join(_texts(mail))[:_LONGEST_TEXT].replace("\r\n", "\n")
    above = _HISTORY.split(whole, maxsplit=1)[0]
    new = _QUOTED.sub("", above).strip()
    first, subject = new.partition("\n")[0].strip(), str(mail.get("Subject", "")).strip()
    if _ONE_LINE.fullmatch(first):
        return first, ""
    if not opens_thread or new.startswith(("/", "!")):
        return new, ""
    rest = "".join([*_QUOTED.findall(above), whole[len(above) :]]).strip()
    rest = "" if rest.startswith("-- \n") and len(_HISTORY.findall(rest)) == 1 else rest
    return (subject if _ONE_LINE.fullmatch(subject) else f"{subject}\n\n{new}".strip()), rest


def _texts(part: EmailMessage) -> Iterator[str]:
    """Apple Mail cuts the text in two where a file was dropped into it."""
    kind = part.get_content_type()
    if part.get_content_maintype() == "multipart":
        texts = ["\n".join(_texts(inner)) for inner in _parts(part)]
        yield from list(filter(str.strip, texts))[: 1 if kind == "multipart/alternative" else None]
    elif kind in ("text/plain", "text/html") and not (part.get_filename() or part.is_attachment()):
        content = _content(part)[: 4 * _LONGEST_TEXT]
        try:
            text = content.decode(part.get_content_charset("utf-8"))
        except (LookupError, UnicodeError):
            text = decode(content)
        if kind == "text/html":
            text = markdownify(text, strip=["img"], escape_underscores=False, escape_asterisks=False)
        yield text


def _parts(part: EmailMessage) -> list[EmailMessage]:
    inner = part.get_payload() if part.is_multipart() else []
    return [each for each in inner if isinstance(each, EmailMessage)]


def _content(part: EmailMessage) -> bytes:
    return content if isinstance(content := part.get_payload(decode=True), bytes) else b""


def files_of(part: EmailMessage) -> Iterator[Attachment]:
    """Our own charts come back inside replies, and are left out. An attached mail gives its text and its files."""
    for inner in _parts(part):
        if part.get_content_type() == "message/rfc822":
            text = "\n".join([str(inner.get("Subject", "")), *_texts(inner)])
            yield Attachment.holding("quoted.txt", text.encode(errors="replace"))
        yield from files_of(inner)
    pasted = f"picture.{part.get_content_subtype()}" if part.get_content_maintype() == "image" else ""
    if (
        not part.is_multipart()
        and (name := part.get_filename(pasted))
        and part.get_content_subtype() not in _SEALS
        and PICTURE_ID not in part.get("Content-ID", "")
    ):
        yield Attachment.holding(name, _content(part))
