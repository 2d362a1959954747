"""Telling how a job ended, by e-mail and by webhook. No secret reaches an error or a log."""

from __future__ import annotations

import csv
import http.client
import io
import json
import smtplib
import ssl
import urllib.error
import urllib.request
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from typing import Any
from urllib.parse import urlsplit

from lupa_dist.errors import ErrorEntorno, ErrorOpcion
from lupa_dist.jobs.payloads import body_for, sections
from lupa_dist.jobs.result import LISTED, Catalogo
from lupa_dist.jobs.settings import Mail, Webhook, secret
from lupa_dist.messages import Text
from lupa_dist.results.tables import plain

_SECONDS = 15
_LINES = 50
_PORTS = {"starttls": 587, "ssl": 465, "ninguna": 25}
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


class Mailer:
    """Secrets are read at once, so that a missing one is told before the work."""

    def __init__(self, mail: Mail) -> None:
        if bool(mail.usuario_env) != bool(mail.clave_env):
            raise ErrorOpcion("correo: give both usuario_env and clave_env, or neither.")
        self._mail = mail
        self._login = [secret(getattr(mail, k), f"correo.{k}") for k in ("usuario_env", "clave_env") if mail.clave_env]

    def send(self, result: Catalogo) -> None:
        mail = self._mail
        security = mail.seguridad or ("ninguna" if mail.servidor in _THIS_MACHINE else "starttls")
        place: dict[str, Any] = {"host": mail.servidor, "port": mail.puerto or _PORTS[security], "timeout": _SECONDS}
        try:
            tls = ssl.create_default_context()
            with smtplib.SMTP_SSL(**place, context=tls) if security == "ssl" else smtplib.SMTP(**place) as server:
                if security == "starttls":
                    server.starttls(context=tls)
                if self._login:
                    server.login(*self._login)
                refused = server.send_message(self._message(result), to_addrs=[*mail.destinatarios, *mail.copia_oculta])
        except (OSError, ValueError) as error:
            raise ErrorEntorno(
                f"The e-mail was not sent through {mail.servidor}:{place['port']} ({type(error).__name__}). "
                "Check correo and its variables."
            ) from None
        if refused:
            raise ErrorEntorno(f"The mail server refused {len(refused)} of the recipients. Check their addresses.")

    def _message(self, result: Catalogo) -> EmailMessage:
        meta, tables = result.meta, plain(result.tablas[LISTED])
        rows = Text("catalogo.filas", enviadas=meta["filas_enviadas"], escritas=meta["filas_escritas"])
        lines = [result.titulo, ""]
        for heading, told in sections(result, _LINES):
            lines += [heading, *(f"- [{severity}] {text}" if severity else f"- {text}" for severity, text in told), ""]
        lines += [*result.errores, result.resumen(), rows.render(meta["idioma"]), meta["enlace"] or meta["almacen"], ""]
        lines += [f"{row['tabla']}: {row['estado']}. {row['motivo'] or ''}" for row in tables]
        message = EmailMessage()
        message["Subject"], message["From"] = result.titulo, self._mail.remitente
        message["To"], message["Date"] = ", ".join(self._mail.destinatarios), formatdate(usegmt=True)
        message["Message-ID"] = make_msgid(domain="lupa-dist.invalid")
        message.set_content("\n".join(line.rstrip() for line in lines), cte="quoted-printable")
        job = {key: meta[key] for key in ("filas_enviadas", "filas_escritas", "enlace")}
        records = [{"trabajo": result.titulo, **job, **row} for row in tables] or [{"trabajo": result.titulo, **job}]
        message.add_attachment(_csv(records), maintype="text", subtype="csv", filename="catalogo.csv")
        return message


def _csv(records: list[dict[str, Any]]) -> bytes:
    """A cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(records[0])
    for record in records:
        writer.writerow(
            f"'{v}" if isinstance(v, str) and v.startswith(tuple("=+-@\t\r")) else v for v in record.values()
        )
    return text.getvalue().encode("utf-8-sig")


class Hook:
    """A POST of JSON. It follows no redirect, which could take the token elsewhere."""

    def __init__(self, hook: Webhook) -> None:
        if bool(hook.url) == bool(hook.url_env):
            raise ErrorOpcion("webhook: give url_env, or url if it holds no secret.")
        self._url = urlsplit(hook.url or secret(hook.url_env or "", "webhook.url_env"))
        if self._url.scheme not in ("http", "https") or not self._url.hostname or self._url.username:
            raise ErrorOpcion("webhook: give an http or https URL with no user in it. For a token, use token_env.")
        self._body = body_for(hook.formato, self._url.hostname, self._url.path)
        self._headers = {"Content-Type": "application/json"}
        if hook.token_env:
            self._headers["Authorization"] = f"Bearer {secret(hook.token_env, 'webhook.token_env')}"

    def send(self, result: Catalogo) -> None:
        body = json.dumps(self._body(result), ensure_ascii=False).encode(errors="replace")
        request = urllib.request.Request(self._url.geturl(), body, self._headers)
        try:
            urllib.request.build_opener(_NoRedirects).open(request, timeout=_SECONDS).close()
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = f"status {error.code}" if isinstance(error, urllib.error.HTTPError) else type(error).__name__
            raise ErrorEntorno(f"The webhook at {self._url.hostname} failed ({cause}). Check its URL.") from None


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None
