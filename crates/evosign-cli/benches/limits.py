"""Tries the stated limits, and each job at ten times its usual size, under caps on memory and time.

Usage: limits.py EVOSIGN [WORD]. With WORD, only the groups whose names have it are run.
It needs 6 GiB in the temporary folder, and uses one port on loopback.
"""

import os
import resource
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

MIB = 1 << 20
failures: list[str] = []


def run(
    what: str, line: str, status: int = 0, says: str = "", mib: int = 128, seconds: int = 20
) -> None:
    """Runs a shell line whose processes may each allocate `mib`."""
    start = time.monotonic()
    with tempfile.TemporaryFile() as output:
        capped = f"ulimit -d {mib << 10}; {line}"
        child = subprocess.Popen(
            ["bash", "-ec", capped], stdout=output, stderr=output, start_new_session=True
        )
        timer = threading.Timer(seconds, os.killpg, [child.pid, signal.SIGKILL])
        timer.start()
        _, ended, usage = os.wait4(child.pid, 0)
        timer.cancel()
        output.seek(max(0, output.tell() - 4096))
        said = output.read().decode(errors="replace")
    child.returncode = os.waitstatus_to_exitcode(ended)
    is_good = child.returncode == status and says in said
    took = (
        f"{time.monotonic() - start:6.1f} of {seconds:3} s {usage.ru_maxrss >> 10:5} of {mib:4} MiB"
    )
    print(f"{'ok    ' if is_good else 'FAILED'} {took}  {what}", flush=True)
    if not is_good:
        failures.append(what)
        print(f"exit {child.returncode}: {said[-600:]}")


def refuse(what: str, line: str, mib: int = 128) -> None:
    run(what, line, 2, "limit", mib)


def prepare(line: str) -> None:
    subprocess.run(["bash", "-ec", line], check=True, capture_output=True)


def schemes() -> None:
    def nested(depth: int) -> str:
        return "sum(ed25519, " * depth + "ed25519" + ")" * depth

    def use(name: str, scheme: str) -> str:
        return (
            f"evosign keygen -o {name} --scheme '{scheme}'; echo > {name}.txt;"
            f"evosign sign -k {name}.key {name}.txt; evosign verify -p {name}.pub {name}.txt"
        )

    run("nesting of 31", use("deep", nested(31)))
    run("2^64 - 1 periods", use("most", "mmm(64, ed25519)"))
    run("a signature near 1 MiB", use("large", "bmtree(60, ml-dsa-87)"))
    run("a tree of 2^20 keys", use("wide", "isum(20, ed25519)"), seconds=60)
    run(
        "a jump of 2^20 periods",
        "evosign keygen -o far; evosign evolve -k far.key --to 1048576",
        seconds=60,
    )
    for what, scheme in {
        "nesting of 5,000": nested(5000),
        "2^65 periods": "product(mmm(33, ed25519), mmm(32, ed25519))",
        "2^40 base keys": "isum(40, ed25519)",
        "a signature over 1 MiB": "bmtree(60, effs(256, 16, 8192))",
        "a modulus of a million bits": "rsa-1000000",
    }.items():
        refuse(what, f"evosign keygen -o no --scheme '{scheme}'")


def files() -> None:
    prepare("evosign keygen -o my; echo > a; truncate -s 10G big; truncate -s 300M big.key")
    prepare("mkdir many; cd many; seq 10000 | split -l 1 -a 4")
    run("10 GiB", "evosign sign -k my.key big; evosign verify -p my.pub big", seconds=120)
    run("10 GiB from a pipe", "cat big | evosign verify -p my.pub -s big.evosig -", seconds=120)
    run(
        "10,000 files",
        "evosign sign -k my.key many/*; evosign verify -p my.pub many/x????",
        seconds=120,
    )
    run(
        "a comment of 64 KiB",
        f"evosign sign -k my.key --comment {'x' * 65536} a; evosign verify -p my.pub a",
    )
    refuse("a longer one", f"evosign sign -k my.key --force --comment {'x' * 65537} a")
    Path("long.pub").write_text(
        Path("my.pub").read_text() * (16 * MIB // Path("my.pub").stat().st_size)
    )
    run("a public key file of 16 MiB", "evosign verify -p long.pub a", mib=256)
    refuse("an endless one", "evosign verify -p /dev/zero a")
    run("an endless signature", "evosign verify -p my.pub -s /dev/zero a", 2, "limit")
    refuse("an endless passphrase", "evosign keygen -o no --passphrase-file /dev/zero")
    refuse("a key file of 300 MiB", "evosign evolve -k big.key")


def standards() -> None:
    prepare("evosign keygen -o kes --scheme cardano; evosign rsa keygen -o rsa --bits 2048")
    prepare("truncate -s 1G whole; truncate -s 1025M more; truncate -s 10G big")
    rsa, kes = "evosign rsa sign -k rsa.pem --hash sha256", "evosign kes sign -k kes.key --period 0"
    run(
        "KES on 1 GiB",
        f"{kes} whole -o kes.sig; evosign kes verify -p kes.pub --period 0 -s kes.sig whole",
        mib=2200,
        seconds=90,
    )
    refuse("KES on more", f"{kes} more -o no")
    run("RSA on 10 GiB", f"{rsa} --padding pkcs1 big -o big.sig", seconds=120)
    run(
        "recovering 1 GiB",
        f"{rsa} --padding iso9796 --rest rest whole -o iso.sig;"
        "evosign rsa verify -p rsa.pub.pem --padding iso9796 -s iso.sig --rest rest --recover back",
        mib=2200,
        seconds=120,
    )
    run(
        "16,384 bits in 16 primes", f"evosign rsa keygen -o huge --primes {','.join(['1024'] * 16)}"
    )
    refuse("17 primes", f"evosign rsa keygen -o no --primes {','.join(['512'] * 17)}")
    prepare(
        "openssl pkcs8 -topk8 -in rsa.pem -iter 20000001 -passout pass:x -out slow.pem; echo x > phrase"
    )
    refuse("20 million iterations and one", "evosign rsa audit slow.pem --passphrase-file phrase")


def logs() -> None:
    def both(name: str) -> str:
        seal = f"evosign log seal --create -k {name}.key --seals {name}.seals {name}"
        return f"{seal}; evosign log verify -p {name}.pub --seals {name}.seals {name}"

    prepare(
        "seq -f 'Dec 25 10:00:00 host sshd[1]: Accepted publickey for a user from port %.0f' 10000000 > long"
    )
    prepare(
        "head -c 1G /dev/zero | tr '\\0' x > line; mkdir many; cd many; seq 10000 | split -l 1 -a 4"
    )
    run("ten million lines", both("long"), mib=256, seconds=120)
    run(
        "a proof from them",
        "evosign log prove --seals long.seals --line 9999999 long -o proof; evosign log check -p long.pub proof",
        mib=256,
        seconds=60,
    )
    prepare("sed -i '0~100s/user/root/' long")
    run(
        "100,000 of them altered",
        "evosign log verify -p long.pub --seals long.seals long",
        1,
        mib=512,
        seconds=180,
    )
    run("one line of 1 GiB", both("line"), mib=256, seconds=120)
    run("10,000 logs", both("many"), mib=256, seconds=180)


def flows() -> None:
    prepare("evosign keygen -o feed; truncate -s 2G big; truncate -s 80M part")
    sign, verify = "evosign flow sign -k feed.key", "evosign flow verify -p feed.pub"
    run("two million packets", f"{sign} --size 1024 --compact big -o - | {verify} -", seconds=120)
    run(
        "blocks of 65,536",
        f"{sign} --block 65536 --mtu 9000 --size 1000 part -o - | {verify} -",
        mib=512,
    )
    run("larger ones", f"{sign} --block 65537 part -o no", 2, "65536")
    refuse("a name of 256 bytes", f"{sign} --name {'x' * 256} part -o no")
    run(
        "100 MiB of noise",
        f"({sign} part -o - | head -c 100000; head -c 100M /dev/urandom) | {verify} -",
        1,
    )


@contextmanager
def mediator() -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    prepare(f"evosign ca init ca; evosign mediator init -o med --url https://127.0.0.1:{port}")
    prepare("evosign ca issue ca med.csr -o med.crt --mediator")
    serve = "ulimit -d 262144; exec evosign mediator serve med --ca ca/ca.crt --crl ca/ca.crl"
    with subprocess.Popen(["bash", "-c", serve], stderr=subprocess.DEVNULL) as server:
        try:
            time.sleep(1)
            yield port
        finally:
            server.terminate()


def mediated() -> None:
    with mediator() as port:
        enroll = f"evosign sas enroll --email a@example.org --mediator https://127.0.0.1:{port}"
        sign, mail = "evosign sas sign --ca ca/ca.crt", "--ca ca/ca.crt"
        run(
            "a chain of 2^24",
            f"{enroll} -o a --length 16777216; evosign ca issue ca a.csr -o a.crt; echo > x;"
            f"{sign} -k a x; evosign sas verify --ca ca/ca.crt x",
            seconds=60,
        )
        run("a longer one", f"{enroll} -o no --length 16777217", 2, "16777216")
        prepare(
            f"for n in $(seq 640); do {enroll} -o u$n --length 9; evosign ca issue ca u$n.csr -o u$n.crt; done"
        )
        run(
            "640 users, 64 at once",
            f"seq 640 | xargs -P 64 -I N {sign} -k uN -o N.sas x",
            seconds=120,
        )
        prepare("(printf 'From: a@example.org\\n\\n'; head -c 130M /dev/urandom | base64) > mail")
        run(
            "a mail of 176 MiB",
            f"evosign mail sign -k u1 {mail} < mail | evosign mail verify {mail}",
            mib=1536,
            seconds=60,
        )
        refuse("an endless one", f"evosign mail sign -k u1 {mail} < /dev/zero", 1024)

        resource.setrlimit(
            resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2
        )
        with ExitStack() as idle:
            for number in range(1280):
                idle.enter_context(
                    socket.create_connection(("127.0.0.1", port), 5, ("127.0.0.2", 0))
                )
                time.sleep(0.001 * (number % 2))
            run(
                "signing beside 1,280 idle connections of one address",
                f"{sign} -k u2 -o idle.sas x",
            )
        context = ssl.create_default_context(cafile="ca/ca.crt")
        with context.wrap_socket(
            socket.create_connection(("127.0.0.1", port), 5), server_hostname="127.0.0.1"
        ) as tls:
            tls.sendall(b"GET /health HTTP/1.1\r\nHost: a\r\nLong: " + b"x" * 17_000 + b"\r\n\r\n")
            Path("answer").write_bytes(tls.recv(100))
        run("17 KB of headers", "cat answer", 0, " 431 ")


def lab() -> None:
    rows = "".join(f"s{n},{n + 1},{1001 - n},{n % 7 + 1}\n" for n in range(1000))
    Path("costs").write_text("scheme,keygen,sign,verify\n" + rows)
    run("1,000 schemes' costs", "evosign advise --use ca --costs costs --html page")
    refuse("one more", "echo t,1,1,1 >> costs; evosign advise --use ca --costs costs")
    run(
        "100 trials",
        "evosign bench --scheme ed25519 'mmm(32, ed25519)' --trials 100 --json",
        mib=256,
        seconds=120,
    )
    refuse("over two million steps", "evosign bench --scheme ed25519 --trials 10000")


def main() -> int:
    os.environ["PATH"] = f"{Path(sys.argv[1]).resolve().parent}:{os.environ['PATH']}"
    for group in [schemes, files, standards, logs, flows, mediated, lab]:
        if all(word in group.__name__ for word in sys.argv[2:]):
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                group()
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
