"""A signature made in any of the three languages verifies in the other two."""

import os
import shlex
import subprocess
from pathlib import Path

import evosign

ROOT = Path(__file__).parents[3]


def run(line):
    return subprocess.run(line, shell=True, check=False, capture_output=True).returncode


def test_one_key_file_serves_rust_c_and_python():
    built = shlex.quote(str(ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"))
    source = shlex.quote(str(ROOT / "crates/evosign-c"))
    build = f"cc -I{source}/include {source}/examples/files.c {built}/libevosign_c.a -lm -o c"
    assert run(build) == 0, "run `cargo build` first"

    def verifies_in_python(name):
        try:
            return bool(evosign.verify_file(name, "my.pub"))
        except evosign.BadSignatureError:
            return False

    names = ["rust", "c.txt", "python"]
    for name in names:
        Path(name).write_bytes(name.encode() * 100_000)
    assert run(f"{built}/evosign sign --create -k my.key rust") == 0
    assert run("./c sign my.key c.txt") == 0
    with evosign.SigningKey.open("my.key") as key:
        key.sign_file("python")
    assert [evosign.verify_file(name, "my.pub").period for name in names] == [0, 1, 2]
    assert len(Path("my.journal").read_text().splitlines()) == 3

    for name in names:
        for status in [0, 1]:
            assert run(f"{built}/evosign verify -p my.pub {name}") == status
            assert run(f"./c verify my.pub {name}") == status
            assert verifies_in_python(name) == (status == 0)
            Path(name).write_text("changed")
