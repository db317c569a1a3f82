import pickle
import subprocess
from pathlib import Path

import evosign
import pytest
from evosign import SigningKey, cardano, rsa


@pytest.fixture(scope="module")
def key():
    return rsa.PrivateKey.generate(2048)


def test_rsa_goes_both_ways_with_openssl(key):
    encoding = rsa.Encoding("pkcs1", "sha256")
    Path("key.pem").write_bytes(key.to_pem(passphrase="secret"))
    openssl = ["openssl", "dgst", "-sha256", "-sign", "key.pem", "-passin", "pass:secret"]
    theirs = subprocess.run(openssl, input=b"pay 10", capture_output=True, check=True).stdout
    again = rsa.PrivateKey.parse(Path("key.pem").read_text(), passphrase="secret")
    assert again.sign(encoding, b"pay 10") == theirs
    public = rsa.PublicKey(key.public_key.modulus, 65537)
    assert (
        public == rsa.PublicKey.parse(key.public_key.to_pem()) == pickle.loads(pickle.dumps(public))
    )
    assert public.verify(encoding, b"pay 10", theirs).hash == "sha256"
    with pytest.raises(evosign.BadSignatureError):
        public.verify(encoding, b"pay 11", theirs)


def test_iso_9796_recovers_only_what_verifies(key):
    encoding, message = rsa.Encoding("iso9796", "sha256"), bytes(range(256)) * 2
    signature, rest = key.sign(encoding, message), message[key.public_key.capacity(encoding) :]
    assert key.public_key.recover(encoding, signature, rest) == message
    with pytest.raises(evosign.BadSignatureError):
        key.public_key.recover(encoding, signature, rest[1:])


def test_a_weak_hash_is_refused_or_warned_of(key):
    with pytest.raises(evosign.InputError, match="allow_weak"):
        key.sign(rsa.Encoding("pkcs1", "sha1"), b"")
    signature = key.sign(rsa.Encoding("pkcs1", "sha1", allow_weak=True), b"")
    with pytest.warns(UserWarning):
        key.public_key.verify(rsa.Encoding("pkcs1", "sha1"), b"", signature)
    assert key.audit("sha256").proof == "none"
    assert key.audit("shake256", hash_bits="half").proof == "tight"


def test_a_rejection_names_the_wrong_encoding(key):
    signature = key.sign(rsa.Encoding("pkcs1", "sha384"), b"pay 10")
    with pytest.raises(evosign.BadSignatureError, match="made with sha384, not with sha256"):
        key.public_key.verify(rsa.Encoding("pkcs1", "sha256"), b"pay 10", signature)


def test_cardano_keys_go_through_their_files():
    key = SigningKey.generate("cardano")
    public = cardano.parse_verification_key(cardano.export_verification_key(key.public_key))
    assert public == cardano.parse_verification_key(cardano.verification_key(key.public_key))
    key = cardano.parse_signing_key(cardano.export_signing_key(key))
    key.evolve(5)
    with pytest.raises(evosign.InputError, match="evolved=True"):
        cardano.export_signing_key(key)
    signature = cardano.sign(key, b"header")
    assert (len(signature), cardano.verify(public, 5, b"header", signature).period) == (448, 5)
    with pytest.raises(evosign.BadSignatureError):
        cardano.verify(public, 4, b"header", signature)
    with pytest.raises(evosign.StolenKeyError):
        cardano.verify(public.with_theft(5), 5, b"header", signature)
    with pytest.raises(evosign.InputError):
        cardano.parse_operational_certificate(cardano.export_verification_key(public))
