import array
import os
import pickle
import threading
from datetime import datetime, timedelta, timezone
from pathlib import Path

import evosign
import pytest
from evosign import PublicKey, SigningKey


def test_a_theft_is_survived():
    key = SigningKey.generate()
    honest = key.sign(b"pay 10")
    key.evolve()
    forged = key.sign(b"pay 10,000")
    public = PublicKey(str(key.public_key)).with_theft(1)
    assert public.verify(b"pay 10", honest).period == 0
    with pytest.raises(evosign.StolenKeyError, match="stolen in period 1"):
        public.verify(b"pay 10,000", forged)
    assert public.with_theft(5).stolen_at == 1
    assert pickle.loads(pickle.dumps(public)) == public != key.public_key


def test_whatever_is_changed_is_a_bad_signature():
    key = SigningKey.generate("isum(2, ed25519)")
    signature = key.sign(b"a")
    cases = [
        (b"b", signature),
        (b"a", signature + b"\0"),
        (b"a", b"junk"),
        (b"a", key.sign_data(b"a").encode()),
    ]
    cases += [(b"a", signature[:length]) for length in range(len(signature))]
    for message, changed in cases:
        with pytest.raises(evosign.BadSignatureError):
            key.public_key.verify(message, changed)


def test_anything_bytes_like_is_signed_but_no_text_and_no_number():
    key = SigningKey.generate("ed25519")
    for same in [bytearray(b"ab"), memoryview(b"a-b")[::2], array.array("B", b"ab")]:
        assert key.sign(same) == key.sign(b"ab")
    for wrong in ["ab", 2, [97, 98], None]:
        with pytest.raises(TypeError):
            key.sign(wrong)


def test_periods_only_go_forward_and_run_out():
    key = SigningKey.generate("isum(2, ed25519)")
    key.evolve(3)
    for period in [2, 4]:
        with pytest.raises(evosign.PeriodError):
            key.evolve(period)
    key.evolve()
    with pytest.raises(evosign.PeriodError, match="used up"):
        key.sign(b"")


def test_bad_options_name_their_cause():
    for options, cause in [
        ({"scheme": "nope"}, "unknown scheme"),
        ({"scheme": "rsa-1024"}, "allow_weak=True"),
        ({"every": "often"}, "duration"),
        ({"every": -1}, "negative"),
        ({"start": "2027-01-01"}, "needs `every`"),
        ({"every": 60, "start": datetime.fromisoformat("2027-01-01")}, "time zone"),
    ]:
        with pytest.raises(evosign.InputError, match=cause):
            SigningKey.generate(**options)


def test_a_weak_key_verifies_with_a_warning():
    key = SigningKey.generate("rsa-1024", allow_weak=True)
    with pytest.warns(UserWarning, match="1024"):
        key.public_key.verify(b"", key.sign(b""))


def test_a_key_file_evolves_on_use_and_is_locked():
    with SigningKey.create("my.key", passphrase="pässword", wrap_file="my.wrap") as key:
        assert PublicKey.read("my.pub").verify(b"", key.sign(b"")).period == 0
        with pytest.raises(evosign.BusyError):
            SigningKey.open("my.key")
    with pytest.raises(ValueError, match="closed"):
        key.sign(b"")
    for options in [{}, {"passphrase": "pässword"}, {"passphrase": "x", "wrap_file": "my.wrap"}]:
        with pytest.raises(evosign.AccessError):
            SigningKey.open("my.key", **options)
    assert SigningKey.open(Path("my.key"), passphrase="pässword", wrap_file="my.wrap").period == 1
    with pytest.raises(FileExistsError):
        SigningKey.create("my")
    with pytest.raises(FileNotFoundError, match="other.key"):
        SigningKey.open("other.key")


def test_a_scheduled_key_follows_the_clock():
    start = datetime.now(timezone.utc).replace(microsecond=0) - timedelta(days=40, hours=1)
    SigningKey.create("my.key", "isum(6, ed25519)", every=timedelta(days=1), start=start).close()
    with SigningKey.open("my.key") as key, pytest.raises(evosign.PeriodError, match="confirm_jump"):
        key.sign(b"")
    key = SigningKey.open("my.key", confirm_jump=True)
    assert key.public_key.verify(b"", key.sign(b"")).period == key.period == 40
    assert key.public_key.start_of(2) == start + timedelta(days=2)
    assert key.public_key.with_theft(start + timedelta(days=3)).stolen_at == 3


def test_threads_never_share_a_period_of_a_key_file():
    key, signatures = SigningKey.create("my.key"), []
    work = [threading.Thread(target=lambda: signatures.append(key.sign(b""))) for _ in range(8)]
    for thread in work:
        thread.start()
    for thread in work:
        thread.join()
    assert sorted(key.public_key.verify(b"", each).period for each in signatures) == [*range(8)]


def test_the_gil_is_released_while_a_call_waits():
    held, opened = SigningKey.create("my.key"), []
    waiter = threading.Thread(target=lambda: opened.append(SigningKey.open("my.key", wait=True)))
    waiter.start()
    waiter.join(0.2)
    assert not opened
    held.close()
    waiter.join()
    assert opened[0].period == 0


def test_a_forked_child_makes_keys_but_cannot_use_its_parents():
    SigningKey.generate("isum(10, ed25519)")
    key = SigningKey.create("my.key")
    if (child := os.fork()) == 0:
        try:
            SigningKey.generate("isum(10, ed25519)")
            key.sign(b"")
        except evosign.Error as error:
            os._exit(0 if "forked" in str(error) else 1)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert key.public_key.verify(b"", key.sign(b"")).period == 0
