"""A signature made in any of the three languages verifies in the other two."""

import os
import shlex
import socket
import subprocess
from pathlib import Path

import evosign

ROOT = Path(__file__).parents[3]
BUILT = shlex.quote(str(ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"))
EVOSIGN = f"{BUILT}/evosign"


def run(line):
    return subprocess.run(line, shell=True, check=False, capture_output=True).returncode


def build_c_signer():
    source = shlex.quote(str(ROOT / "crates/evosign-c"))
    build = f"cc -I{source}/include {source}/examples/files.c {BUILT}/libevosign_c.a -lm -o c"
    assert run(build) == 0, "run `cargo build` first"


def test_one_key_file_serves_rust_c_and_python():
    build_c_signer()

    def verifies_in_python(name):
        try:
            return bool(evosign.verify_file(name, "my.pub"))
        except evosign.BadSignatureError:
            return False

    names = ["rust", "c.txt", "python"]
    for name in names:
        Path(name).write_bytes(name.encode() * 100_000)
    assert run(f"{EVOSIGN} sign --create -k my.key rust") == 0
    assert run("./c sign my.key c.txt") == 0
    with evosign.SigningKey.open("my.key") as key:
        key.sign_file("python")
    assert [evosign.verify_file(name, "my.pub").period for name in names] == [0, 1, 2]
    assert len(Path("my.journal").read_text().splitlines()) == 3

    for name in names:
        for status in [0, 1]:
            assert run(f"{EVOSIGN} verify -p my.pub {name}") == status
            assert run(f"./c verify my.pub {name}") == status
            assert verifies_in_python(name) == (status == 0)
            Path(name).write_text("changed")


def test_c_and_python_keep_the_record_for_witnesses():
    build_c_signer()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{probe.getsockname()[1]}"
    assert run(f"{EVOSIGN} keygen -o my && {EVOSIGN} witness init -o w --url {url}") == 0
    serve = f"exec {EVOSIGN} witness serve w --admin 127.0.0.1:0"
    with subprocess.Popen(serve, shell=True, stderr=subprocess.PIPE, text=True) as witness:
        try:
            assert any("listening on" in line for line in witness.stderr)
            assert run(f"{EVOSIGN} witness enroll -k my.key --policy w.policy --token-file w.token") == 0
            names = ["c.txt", "one", "two"]
            for name in names:
                Path(name).write_text(name)
            assert run("./c sign my.key c.txt") == 0
            with evosign.SigningKey.open("my.key") as key:
                key.sign(b"a bare message")
                key.sign_files(names[1:])

            verify = f"{EVOSIGN} verify -p my.pub --policy w.policy {' '.join(names)}"
            assert run(verify) == 1
            assert run(f"{EVOSIGN} witness report -k my.key c.txt.evosig") == 0
            assert run(verify) == 0
        finally:
            witness.terminate()
