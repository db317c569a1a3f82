import io
from datetime import datetime, timezone
from pathlib import Path

import evosign
import pytest
from evosign import SigningKey


def test_a_file_verifies_until_it_changes():
    key, other = SigningKey.create("my.key"), SigningKey.generate()
    Path("Zoë.txt").write_text("one")
    assert key.sign_file("Zoë.txt", comment="=1+1", hash="sha256") == Path("Zoë.txt.evosig")
    for keys in ["my.pub", key.public_key, [other.public_key, key.public_key]]:
        signed = evosign.verify_file("Zoë.txt", keys)
        assert (signed.period, signed.name, signed.comment) == (0, "Zoë.txt", "=1+1")
        assert signed.key == key.public_key
        assert abs(datetime.now(timezone.utc) - signed.claimed_time).total_seconds() < 600
    assert Path("my.journal").read_text().startswith("0\t")
    with pytest.raises(evosign.OtherKeyError):
        evosign.verify_file("Zoë.txt", other.public_key)
    with pytest.raises(evosign.StolenKeyError):
        evosign.verify_file("Zoë.txt", [key.public_key, key.public_key.with_theft(0)])
    Path("Zoë.txt").write_text("two")
    with pytest.raises(evosign.BadSignatureError):
        evosign.verify_file("Zoë.txt", "my.pub")


def test_a_refusal_spends_no_period_and_replaces_nothing():
    key = SigningKey.create("my.key")
    Path("a").write_text("a")
    key.sign_file("a")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for path, options in [
        ("a", {}),
        ("a", {"output": "my.key", "force": True}),
        ("a.evosig", {"output": "a.evosig", "force": True}),
        ("a", {"output": "no/folder"}),
        ("missing", {}),
    ]:
        with pytest.raises(OSError):
            key.sign_file(path, **options)
    assert before == {path: path.read_bytes() for path in Path().iterdir()}
    key.sign_file("a", force=True)
    assert evosign.verify_file("a", "my.pub").period == 1


def test_text_reads_the_same_however_it_was_saved():
    key = SigningKey.generate()
    signature = key.sign_data(b"data")
    Path("keys").write_text(f"# ours\n{key.public_key} shop stolen-at=1\n", encoding="utf-16")
    (public,) = evosign.read_public_keys("keys")
    assert (public.name, public.stolen_at) == ("shop", 1)
    for saved in [signature, signature.replace("\n", "\r\n").encode("utf-16")]:
        assert evosign.verify_data(b"data", saved, public).period == 0
    with pytest.raises(evosign.BadSignatureError):
        evosign.verify_data(b"data", signature[:80], public)
    with pytest.raises(ValueError, match="no public key"):
        evosign.verify_data(b"data", signature, [])


def test_a_restored_key_warns_and_a_wrap_file_takes_no_public_name():
    with SigningKey.create("my.key") as key:
        copy = Path("my.key").read_bytes()
        key.sign_data(b"")
    Path("my.key").write_bytes(copy)
    with pytest.warns(UserWarning, match="using periods again"):
        SigningKey.open("my.key")
    for name in ["new.pub", "./new.journal", "new.key"]:
        with pytest.raises(evosign.InputError, match="wrap file|secret file"):
            SigningKey.create("new.key", wrap_file=name)
    assert not list(Path().glob("new*"))


def test_several_files_share_one_period():
    key = SigningKey.create("my.key")
    for name in "ab":
        Path(name).write_text(name)
    assert key.sign_files(["a", Path("b")]) == [Path("a.evosig"), Path("b.evosig")]
    assert [evosign.verify_file(name, "my.pub").period for name in "ab"] == [0, 0]
    assert key.period == 1


def test_no_signature_takes_the_name_of_the_journal():
    key = SigningKey.create("my.key")
    with pytest.raises(FileExistsError):
        key.sign_file("my.pub", output="my.journal")
    assert key.period == 0


def test_a_stream_signs_as_its_file_does():
    key, data = SigningKey.create("my.key"), bytes(range(256)) * 9000
    signature = key.sign_stream(io.BytesIO(data), name="big", hash="sha256")
    assert evosign.verify_data(data, signature, "my.pub").name == "big"
    for stream in [io.BytesIO(data), [data[:5], b"", bytearray(data[5:])]]:
        assert evosign.verify_stream(stream, signature, "my.pub").period == 0
    with pytest.raises(evosign.BadSignatureError):
        evosign.verify_stream(io.BytesIO(data + b"!"), signature, "my.pub")
    with pytest.raises(evosign.StolenKeyError):
        evosign.verify_stream([data], signature, key.public_key.with_theft(0))
    with pytest.raises(TypeError):
        key.sign_stream(io.StringIO("text"))
    assert key.period == 1


def test_a_newer_signature_is_neither_valid_nor_forged():
    newer = "-----BEGIN EVOSIGN SIGNATURE-----\nYwAA\n-----END EVOSIGN SIGNATURE-----"
    with pytest.raises(evosign.Error, match="newer evosign") as raised:
        evosign.verify_data(b"", newer, SigningKey.generate().public_key)
    assert not isinstance(raised.value, evosign.VerificationError)


def test_several_signers_and_a_retirement(command):
    Path("app").write_text("app")
    command("sign --create -k ada.key --comment first app")
    command("sign --create -k bob.key --add --comment second app")
    assert evosign.verify_file("app", "bob.pub").comment == "second"
    with pytest.raises(evosign.OtherKeyError):
        evosign.verify_file("app", SigningKey.generate().public_key)

    bob = evosign.PublicKey.read("bob.pub")
    command("trust retire bob.pub bob 0")
    retired = evosign.PublicKey.read("bob.pub")
    assert (retired.retired_at, retired.stolen_at, len({bob, retired})) == (0, None, 2)
    with pytest.raises(evosign.StolenKeyError, match="retired"):
        evosign.verify_file("app", retired)
