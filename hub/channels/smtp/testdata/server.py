"""server.py ADDRESS TLS: aiosmtpd, which writes what Python's own parser makes of each mail to mail.json."""
import base64
import email
import email.policy
import json
import ssl
import sys
import threading

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult


class Handler:
    async def handle_RCPT(self, server, session, envelope, address, options):
        refusals = {"busy": "451 try later", "nobody": "550 no such user"}
        envelope.rcpt_tos.append(address)
        return refusals.get(address.partition("@")[0], "250 OK")

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        files = [base64.b64encode(part.get_content()).decode() for part in message.iter_attachments()]
        if files and envelope.rcpt_tos == ["small@example.com"]:
            return "552 too large"
        with open("mail.json", "w") as out:
            json.dump({
                "recipients": envelope.rcpt_tos,
                "headers": {name.lower(): str(value).strip() for name, value in message.items()},
                "text": message.get_body().get_content().replace("\r\n", "\n").strip(),
                "files": files,
                "authenticated": bool(session.authenticated),
            }, out)
        return "250 OK"


def authenticate(server, session, envelope, mechanism, given):
    return AuthResult(success=(given.login, given.password) == (b"hub", b"s3cret"), handled=False)


address, mode = sys.argv[1:]
host, port = address.split(":")
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("both.pem")
options = {
    "none": {"auth_require_tls": False},
    "starttls": {"tls_context": context, "require_starttls": True},
    "implicit": {"ssl_context": context, "auth_require_tls": False, "auth_exclude_mechanism": ["PLAIN"]},
}[mode]
Controller(Handler(), hostname=host, port=int(port), authenticator=authenticate, ready_timeout=30, **options).start()
threading.Event().wait()
