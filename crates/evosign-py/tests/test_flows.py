import json
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from evosign import SigningKey, flow

TICKS = [b"tick %d" % number for number in range(40)]


def signed(signer, datagrams=TICKS):
    return [packet for each in datagrams for packet in signer.push(each)] + signer.finish()


def test_every_packet_verifies_alone_and_once():
    key = SigningKey.generate()
    packets = signed(flow.Signer(key, name="ticks", block=8, degree="star"))
    verifier = flow.Verifier(key.public_key, name="ticks")
    assert verifier.receive([packets[0].replace(b"tick 0", b"tick 9"), b"noise"]) == []
    got = [each for packet in packets[::2] for each in verifier.receive(packet)]
    assert [(each.sequence, each.payload) for each in got] == list(enumerate(TICKS))[::2]
    assert verifier.receive(packets[::2]) == []
    counts = verifier.counts
    assert (counts.verified, counts.lost, counts.duplicate, counts.rejected) == (20, 20, 20, 2)
    assert flow.Verifier(key.public_key, name="other").receive(packets) == []


def test_a_long_datagram_comes_out_whole():
    key = SigningKey.generate()
    packets = signed(flow.Signer(key, compact=True, max_packet=1472), [bytes(5000)])
    assert max(map(len, packets)) <= 1472
    assert [each.payload for each in flow.Verifier(key.public_key).receive(packets)] == [
        bytes(5000)
    ]


def test_periods_before_a_theft_stay_provable(command):
    key = SigningKey.create("feed.key")
    with pytest.raises(ValueError):
        flow.Signer(key, block=0)
    signer = flow.Signer(key)
    packets = signer.push(b"early") + signer.evolve() + signed(signer, [b"late"])
    assert key.period == 2
    flow.write_recording("recording", packets)
    with pytest.raises(FileExistsError):
        flow.write_recording("feed.key", packets)
    verifier = flow.Verifier.recorded(key.public_key.with_theft(1))
    got = verifier.receive(flow.read_recording("recording"))
    assert [(each.payload, each.period) for each in got] == [(b"early", 0)]
    assert json.loads(command("flow verify -p feed.pub --json recording"))["verified"] == 2


def test_a_scheduled_key_file_moves_on_with_the_clock():
    key = SigningKey.create("feed.key", "isum(10, ed25519)", every=1)
    signer = flow.Signer(key, close_after="1ms")
    first, packets = signer.period, signer.push(b"a")
    time.sleep(1.1)
    packets += signer.poll()
    assert signer.period == key.period > first
    assert len(flow.Verifier(key.public_key).receive(packets)) == 1
    assert signer.deadline == key.public_key.start_of(signer.period + 1)
    key.close()
    with pytest.raises(ValueError, match="closed"):
        signer.poll()


def test_the_verdict_follows_the_keys_that_are_trusted_now():
    key = SigningKey.generate()
    verifier = flow.Verifier(key.public_key)
    verifier.receive(signed(flow.Signer(key)))
    assert verifier.verdict and not verifier.verdict.delivered_stolen
    verifier.set_keys(SigningKey.generate().public_key)
    assert verifier.verdict.status == "incomplete"
    verifier.set_keys(key.public_key.with_theft(0))
    verdict = verifier.verdict
    assert not verdict and (verdict.status, verdict.delivered_stolen) == ("invalid", True)


def test_a_recording_is_valid_only_if_it_is_whole():
    key = SigningKey.generate()
    packets = signed(flow.Signer(key, block=8))
    verifier = flow.Verifier.recorded(key.public_key)
    verifier.receive(packets[:8])
    assert verifier.verdict.gaps == ["the end of a flow is missing"]
    flow.write_recording("recording", packets + packets[:1])
    Path("recording").write_bytes(Path("recording").read_bytes()[:-1])
    with pytest.warns(UserWarning, match="inside a packet"):
        verifier.receive(flow.read_recording("recording"))
    assert verifier.verdict.gaps == ["the recording is cut short"]


def test_joining_in_the_middle_of_a_block_loses_nothing():
    key = SigningKey.generate()
    packets = signed(flow.Signer(key, block=8))
    now = datetime.now(timezone.utc)
    for joined_at, lost in [(now, 0), (now - timedelta(minutes=1), 3), (None, 3)]:
        verifier = flow.Verifier(key.public_key, joined_at=joined_at)
        verifier.receive(packets[11:])
        assert (verifier.counts.lost, verifier.counts.before_joining) == (lost, 11 - lost)
        assert bool(verifier.verdict) == (lost == 0)
