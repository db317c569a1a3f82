"""The mediator's API and signed mail, as Python's own libraries see them."""

import email
import email.policy
import http.client
import ssl
import subprocess
import sys
from email.message import EmailMessage
from pathlib import Path


def ask(port, user, path, body=None):
    context = ssl.create_default_context(cafile="ca/ca.crt")
    if user:
        context.load_cert_chain(f"{user}.crt", f"{user}.pem")
    connection = http.client.HTTPSConnection("127.0.0.1", int(port), context=context, timeout=30)
    connection.request("GET" if body is None else "POST", path, body)
    answer = connection.getresponse()
    return answer.status, answer.read()


def api(port, last_request, next_request):
    """The next request holds the token that Alice's last signature has made public."""
    last, following = bytes.fromhex(last_request), bytes.fromhex(next_request)
    other_digest = last[:33] + bytes(32) + last[65:]
    for user, body, expected in [
        (None, following, (401, b"no-certificate")),
        ("bob", following, (403, b"other-certificate")),
        ("stranger", following, (403, b"other-mediator")),
        ("alice", following[:73] + last[73:], (400, b"bad-token")),
        ("alice", following[:65] + (5).to_bytes(8, "big") + following[73:], (409, b"gap")),
        ("alice", following[:65] + bytes(8) + following[73:], (400, b"malformed")),
        ("alice", bytes(17000), (400, b"malformed")),
    ]:
        assert ask(port, user, "/v1/sign", body) == expected, (user, expected)
    for body in (last, other_digest):
        status, half = ask(port, "alice", "/v1/sign", body)
        assert status == 200 and half.startswith(last)
    certificate = ssl.PEM_cert_to_DER_cert(Path("alice.crt").read_text())
    assert ask(port, None, "/v1/revoke", bytes(32) + certificate)[0] == 403

    assert ask(port, None, "/health") == (200, b"ok\n")
    metrics = ask(port, None, "/metrics")[1].decode().splitlines()
    assert "evosign_batches_total 1" in metrics and 'evosign_refusals_total{reason="gap"} 1' in metrics
    assert 429 in {ask(port, "bob", "/v1/status")[0] for _ in range(45)}


def mail(evosign):
    text, attachment = "Grüße aus Köln \nFrom now on, 日本語\n.\n", bytes(range(256)) * 9
    for policy in (email.policy.SMTP, email.policy.SMTPUTF8, email.policy.default):
        message = EmailMessage(policy)
        message["From"], message["To"] = "Alicé <alice@example.org>", "bob@example.org"
        message["Subject"] = "Très long sujet, " * 8
        message.set_content(text, cte="8bit")
        message.add_alternative("<p>Grüße</p>", subtype="html", cte="8bit")
        message.add_attachment(attachment, maintype="application", subtype="octet-stream", filename="é.bin")
        run = [evosign, "mail", "sign", "-k", "alice", "--ca", "ca/ca.crt"]
        signed = subprocess.run(run, input=message.as_bytes(), capture_output=True, check=True).stdout

        parsed = email.message_from_bytes(signed, policy=email.policy.default)
        assert parsed.get_content_type() == "multipart/signed" and not any(part.defects for part in parsed.walk())
        content, signature = parsed.iter_parts()
        assert signature.get_content_type() == parsed.get_param("protocol")
        assert content.get_body(("plain",)).get_content().replace("\r\n", "\n") == text
        assert [(part.get_filename(), part.get_content()) for part in content.iter_attachments()] == [("é.bin", attachment)]
        verify = [evosign, "mail", "verify", "--ca", "ca/ca.crt"]
        for copy in (signed.replace(b"\r\n", b"\n"), signed.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")):
            subprocess.run(verify, input=copy, check=True)

    for sloppy in SLOPPY_MAIL:
        sloppy = b"From: alice@example.org\n" + sloppy
        signed = subprocess.run(run, input=sloppy, capture_output=True, check=True).stdout
        subprocess.run(verify, input=signed, check=True)
        content = email.message_from_bytes(signed).get_payload(0)
        assert readings(content) == readings(email.message_from_bytes(sloppy)), signed


def readings(entity):
    return [(part.get_content_type(), part.get_payload(decode=True), part["Action"]) for part in entity.walk()]


SLOPPY_MAIL = [
    b"Content-Transfer-Encoding: quoted-printable\n\ncaf\xc3\xa9 10\xe2\x82\xac =41\n",
    b"Content-Transfer-Encoding: x-uuencode\n\nbegin 644 a\n#86)C\n \nend\n",
    b"\ncaf\xe9\n",
    (
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: multipart/alternative; boundary=b.2\n\n"
        b"--b.2\n\nhello \n--b.2--\n\n--b\nContent-Type: message/delivery-status\n\nReporting-MTA: dns; a \n\n"
        b"Action: failed\n\n--b\nContent-Type: message/rfc822\n\nFrom x 11:05:32\nFrom: x@y.z\n\nabc \n--b--\n"
    ),
]


{"api": api, "mail": mail}[sys.argv[1]](*sys.argv[2:])
