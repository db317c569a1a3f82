"""Answers each line `NAME COUNT` with the microseconds that one such call takes."""

import sys
import timeit
from collections.abc import Callable

import evosign
from evosign import cardano, flow, rsa

MESSAGE = bytes(64)
key, kes = evosign.SigningKey.generate(), evosign.SigningKey.generate("cardano")
public, signature = key.public_key, key.sign(MESSAGE)
private, encoding = rsa.PrivateKey.generate(2048), rsa.Encoding("pkcs1", "sha256")
rsa_public, rsa_signature = private.public_key, private.sign(encoding, MESSAGE)
signer = flow.Signer(evosign.SigningKey.generate(), block=128)
verifier = flow.Verifier(public)
text = key.sign_data(MESSAGE)

CALLS: dict[str, Callable[[], object]] = {
    "period": lambda: key.period,
    "sign": lambda: key.sign(MESSAGE),
    "verify": lambda: public.verify(MESSAGE, signature),
    "verify-data": lambda: evosign.verify_data(MESSAGE, text, public),
    "cardano-sign": lambda: cardano.sign(kes, MESSAGE),
    "rsa-verify": lambda: rsa_public.verify(encoding, MESSAGE, rsa_signature),
    "flow-push": lambda: signer.push(MESSAGE),
    "flow-reject": lambda: verifier.receive(MESSAGE),
}

for line in sys.stdin:
    name, count = line.split()
    print(timeit.timeit(CALLS[name], number=int(count)) / int(count) * 1e6, flush=True)
