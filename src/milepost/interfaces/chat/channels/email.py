"""E-mail, by IMAP and SMTP. The mailbox is only read; the last handled number is stored instead."""

from __future__ import annotations

import asyncio
import hashlib
import re
import smtplib
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date, timedelta
from email import policy
from email.message import EmailMessage
from email.utils import formatdate
from urllib.parse import urlsplit

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from milepost.guest.text.loopback import is_loopback
from milepost.interfaces.chat.channels import base, letters
from milepost.interfaces.chat.channels.base import (
    Attachment,
    Channel,
    Incoming,
    Notes,
    Post,
    Receive,
    Undelivered,
)
from milepost.interfaces.chat.channels.markup import HTML
from milepost.interfaces.chat.channels.settings import EmailSettings
from milepost.interfaces.chat.channels.web import unreachable
from milepost.media_types import type_of
from milepost.messages import coded

_LARGEST_MAIL = 70 << 20
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,200}>")
_OUR_ID = re.compile(r"<milepost\.([0-9a-f]{16})\.")


class Email(Channel):
    """A place is `ADDRESS THREAD`. Our Message-IDs name the thread, as some clients keep no older reference."""

    name = "email"
    longest_text = 500_000
    largest_file = 18_000_000
    """Most servers take 25 MB, and Base64 adds a third."""
    largest_download = 50 << 20
    dialect = replace(HTML, table='<table border="1" cellpadding="4" style="border-collapse:collapse">')
    bundles = signed_off = True

    def __init__(self, settings: EmailSettings, notes: Notes) -> None:
        super().__init__(settings, notes)
        self._own = settings.address.lower()
        self._login = (
            settings.user or settings.address,
            base.credential(settings.password_env, "email.password_env"),
        )

    async def check(self) -> str:
        def connect() -> None:
            with _explained("IMAP"):
                self._mailbox()[0].logout()
            with _explained("SMTP"), self._post_office():
                pass

        await asyncio.to_thread(connect)
        return self._own

    async def listen(self, receive: Receive) -> None:
        with _explained("IMAP"):
            mailbox, validity = await asyncio.to_thread(self._mailbox)
            try:
                while True:
                    known, last = self.notes.get("read", (0, 0))
                    last = last if known == validity else 0
                    wanted = ["UID", f"{last + 1}:*"] if last else ["SINCE", date.today() - timedelta(1)]
                    await asyncio.to_thread(mailbox.noop)
                    for number in sorted(await asyncio.to_thread(mailbox.search, wanted)):
                        if number > last:
                            message = await asyncio.to_thread(self._fetch, mailbox, number)
                            if message and await receive(message) not in ("", base.DUPLICATE):
                                self.notes.pop(message.place, None)
                            self.notes["read"] = [validity, number]
                    await asyncio.sleep(self.settings.poll_seconds)
            finally:
                with suppress(OSError):
                    mailbox.socket().shutdown(2)
                    mailbox.socket().close()

    def _mailbox(self) -> tuple[IMAPClient, int]:
        url, tls = urlsplit(self.settings.imap), ssl.create_default_context()
        mailbox = IMAPClient(url.hostname, url.port, ssl=url.scheme == "imaps", ssl_context=tls, timeout=60)
        if needs_starttls(self.settings.imap):
            mailbox.starttls(tls)
        mailbox.login(*self._login)
        if mailbox.has_capability("ID"):  # NetEase opens no folder without this.
            mailbox.id_({"name": "Milepost"})
        return mailbox, mailbox.select_folder(self.settings.folder, readonly=True)[b"UIDVALIDITY"]

    def _fetch(self, mailbox: IMAPClient, number: int) -> Incoming | None:
        if not (facts := mailbox.fetch(number, ["RFC822.SIZE", "INTERNALDATE"]).get(number)):
            return None
        part = "" if (size := facts[b"RFC822.SIZE"]) <= _LARGEST_MAIL else "HEADER"
        raw = mailbox.fetch(number, [f"BODY.PEEK[{part}]"]).get(number, {}).get(f"BODY[{part}]".encode(), b"")
        try:
            message = self._read(letters.parsed(raw), hashlib.sha256(raw).hexdigest())
        except Exception as error:
            # Anyone can send a mail, and one that cannot be parsed must not hold up the rest.
            return Incoming(self.name, str(number), fault=f"unreadable ({type(error).__name__})")
        files = (replace(Attachment.holding("e-mail", b""), size=size),) if part else message.files
        return replace(message, files=files, time=facts[b"INTERNALDATE"].timestamp())

    def _read(self, mail: EmailMessage, digest: str) -> Incoming:
        author = letters.author(mail)
        sender, name = (author.addr_spec.lower(), author.display_name) if author else ("", "")
        own_id = next(iter(_MESSAGE_ID.findall(str(mail.get("Message-ID", "")))), f"<{digest}@milepost>")
        if fault := letters.fault_of(mail, self._own, self.settings.authserv_id):
            return Incoming(self.name, own_id, sender, name, fault=fault)
        earlier = _MESSAGE_ID.findall(f"{mail.get('References', '')} {mail.get('In-Reply-To', '')}")
        ours = _OUR_ID.findall(" ".join(earlier))
        root = [*earlier, own_id][0]
        thread = ours[-1] if ours else hashlib.sha256(root.encode()).hexdigest()[:16]
        place = f"{sender} {thread}"
        text, rest = letters.text_of(mail, opens_thread=not ours)
        files = [
            *letters.files_of(mail),
            *([Attachment.holding("quoted.txt", rest.encode())] if rest else []),
        ]
        subject = " ".join(str(mail.get("Subject", "")).split())[:200]
        self.notes[place] = {"subject": subject, "references": list(dict.fromkeys([root, own_id]))}
        return Incoming(self.name, own_id, sender, name, text, tuple(files), place=place, threaded=True)

    async def send(self, to: str, post: Post) -> str:
        mail = self._write(to, post)

        def hand_over() -> None:
            with _explained("SMTP"), self._post_office() as office:
                office.send_message(mail)

        await asyncio.to_thread(hand_over)
        return str(mail["Message-ID"])

    def _write(self, to: str, post: Post) -> EmailMessage:
        address, _, thread = to.rpartition(" ")
        facts, mail = self.notes.get(to, {}), EmailMessage(policy.SMTP.clone(cte_type="7bit"))
        subject = re.sub(r"(?i)^(?:(?:re|回复|答复)[:：] ?)+", "", facts.get("subject", "")) or "Milepost"
        mail["From"], mail["To"], mail["Subject"], mail["Date"] = (
            self._own,
            address,
            f"Re: {subject}",
            formatdate(),
        )
        name = post.digest[:16]
        mail["Message-ID"] = f"<milepost.{thread}.{name}@{self._own.rpartition('@')[2]}>"
        if references := facts.get("references"):
            mail["In-Reply-To"], mail["References"] = references[-1], " ".join(references)
        mail["Auto-Submitted"], mail["X-Auto-Response-Suppress"] = "auto-replied", "All"
        pictures = {
            f"{letters.PICTURE_ID}{n}.{name}@milepost": f for n, f in enumerate(post.files) if f.picture
        }
        shown = "".join(f'<p><img src="cid:{cid}" style="max-width:100%"></p>' for cid in pictures)
        mail.set_content(post.plain)
        mail.add_alternative(f"<div>{post.text}</div>{shown}", subtype="html")
        page = list(mail.iter_parts())[-1]
        assert isinstance(page, EmailMessage)
        for cid, file in pictures.items():
            main, _, sub = file.picture.partition("/")
            page.add_related(
                file.content, main, sub, cid=f"<{cid}>", filename=file.name, disposition="inline"
            )
        for file in (file for file in post.files if not file.picture):
            kind = type_of(file.name)
            main, _, sub = ("application/octet-stream" if kind.startswith("message") else kind).partition("/")
            mail.add_attachment(file.content, main, sub, filename=file.name)
        return mail

    def _post_office(self) -> smtplib.SMTP:
        url, tls = urlsplit(self.settings.smtp), ssl.create_default_context()
        host, greeting = url.hostname or "", self._own.rpartition("@")[2]
        if url.scheme == "smtps":
            office: smtplib.SMTP = smtplib.SMTP_SSL(host, url.port or 465, greeting, timeout=120, context=tls)
        else:
            office = smtplib.SMTP(host, url.port or 587, greeting, timeout=120)
        if needs_starttls(self.settings.smtp):
            office.starttls(context=tls)
        office.login(*self._login)
        return office


def needs_starttls(address: str) -> bool:
    """A password leaves this machine only under TLS."""
    url = urlsplit(address)
    return not url.scheme.endswith("s") and not is_loopback(url.hostname)


@contextmanager
def _explained(protocol: str) -> Iterator[None]:
    server = f"The {protocol} server"
    try:
        yield
    except (LoginError, smtplib.SMTPAuthenticationError):
        raise Undelivered(coded("chat.bad_password", host=server)) from None
    except smtplib.SMTPRecipientsRefused as error:
        code = max(code for code, _ in error.recipients.values())
        raise Undelivered(
            coded("chat.address_refused", server=server, code=code), final=code >= 500
        ) from None
    except smtplib.SMTPResponseException as error:
        raise Undelivered(
            coded("chat.mail_refused", server=server, smtp_code=error.smtp_code), final=error.smtp_code >= 550
        ) from None
    except (IMAPClientError, smtplib.SMTPNotSupportedError, ssl.SSLError) as error:
        raise Undelivered(coded("chat.mail_failed", server=server, cause=str(error)[:200])) from None
    except OSError as error:
        raise unreachable(server, error) from None
