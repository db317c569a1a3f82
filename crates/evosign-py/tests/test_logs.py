import logging
import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path

import evosign
import pytest
from evosign import SigningKey, log


def emit(handler, message):
    handler.handle(logging.makeLogRecord({"msg": message}))


def proven(logs="app.log"):
    verdict = log.verify("log.pub", "seals", logs)
    return sum(last - first + 1 for file in verdict.files for first, last in file.proven)


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_change_is_found_and_a_line_is_proven():
    SigningKey.create("log.key").close()
    Path("app.log").write_text("alice\nmallory\n")
    with log.Sealer("log.key", "seals", "app.log") as sealer:
        sealed = sealer.seal()
    assert sealed.lines == 2
    assert log.verify(
        "log.pub", "seals", ["app.log"], checkpoints=sealed.checkpoint, keep={"*": 60}
    )
    assert not log.verify("log.pub", "seals", "app.log", stolen_at=0)

    proof, public = log.prove("seals", "app.log", 2), evosign.PublicKey.read("log.pub")
    assert log.verify_proof(proof, public).text.rstrip() == b"mallory"
    with pytest.raises(evosign.StolenKeyError):
        log.verify_proof(proof, public.with_theft(0))

    Path("app.log").write_text("alice\nbob\n")
    verdict = log.verify("log.pub", "seals", "app.log")
    assert (bool(verdict), verdict.status) == (False, "invalid")
    assert ("altered", (2, 2)) in [(each.kind, each.lines) for each in verdict.findings]


def test_a_ticking_sealer_signs_its_retention_and_reports_an_alarm():
    SigningKey.create("log.key").close()
    Path("logs").mkdir()
    for name in ["app.log", "pod.log", "kept.log"]:
        Path("logs", name).write_text(name + "\n")
    with log.Sealer(
        "log.key", "seals", "logs", host="web", keep={"*": "1d"}, ephemeral="pod*", interval=0.01
    ) as sealer:
        assert sealer.tick().lines == 3
        os.remove("logs/app.log")
        os.remove("logs/pod.log")
        time.sleep(sealer.pause() + 0.01)
        alarms = sealer.tick().alarms + sealer.seal().alarms
    assert [(alarm.kind, alarm.file.name) for alarm in alarms] == [("gone", "app.log")]

    assert log.verify("log.pub", "seals", "logs").findings[0].kind == "lost"
    verdict = log.verify("log.pub", "seals", "logs", keep={"app.log": 0}, max_gap="1h")
    assert (verdict.status, verdict.host, verdict.ephemeral_deleted) == ("valid", "web", 1)
    for flag, status in [({"fail_on": "alarm"}, "invalid"), ({"require": "x"}, "incomplete")]:
        assert log.verify("log.pub", "seals", "logs", keep={"app.log": 0}, **flag).status == status


def test_the_handler_seals_by_itself_through_a_rotation_and_a_restart(command):
    handler = log.Handler("app.log", "log.key", "seals", create=True, interval=0.02)
    emit(handler, "Zoë \udc80")
    wait_until(lambda: proven() == 1)
    with pytest.raises(evosign.BusyError):
        log.Handler("other.log", "log.key", "seals")
    assert not Path("other.log").exists()
    os.rename("app.log", "app.log.1")
    emit(handler, "rotated")
    handler.close()
    handler = log.Handler("app.log", "log.key", "seals", create=True)
    emit(handler, "restarted")
    handler.close()
    assert proven(["app.log", "app.log.1"]) == 3
    command("log verify -p log.pub --seals seals app.log app.log.1")


def test_a_quiet_log_gets_heartbeats():
    handler = log.Handler("app.log", "log.key", "seals", create=True, heartbeat=0.02)
    wait_until(lambda: log.verify("log.pub", "seals", "app.log").periods[1] >= 3)
    handler.close()


def test_the_lines_of_a_forked_child_are_sealed_too():
    handler = log.Handler("app.log", "log.key", "seals", create=True, interval=0.02)
    if (child := os.fork()) == 0:
        try:
            emit(handler, "child")
            wait_until(lambda: proven() == 1)
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    emit(handler, "parent")
    handler.close()
    assert log.verify("log.pub", "seals", "app.log")
    assert proven() == 2


def test_trouble_with_the_seals_is_reported_and_loses_no_record(capsys):
    handler = log.Handler("app.log", "log.key", "seals", create=True, interval=3600)
    os.rename("log.key", "away.key")
    emit(handler, "kept")
    handler.close()
    assert "cannot seal" in capsys.readouterr().err
    assert Path("app.log").read_text() == "kept\n"


def test_sealing_goes_on_after_logging_is_configured_anew():
    script = """
import logging.config, evosign
logger = logging.getLogger("audit")
logger.addHandler(evosign.log.Handler("app.log", "log.key", "seals", create=True, interval=3600))
logger.error("before")
logging.config.dictConfig({"version": 1, "disable_existing_loggers": False})
logger.error("after")
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert proven() == 2


def test_a_worker_makes_its_last_seal():
    def work():
        emit(log.Handler("app.log", "log.key", "seals", create=True, interval=3600), "worker")

    worker = multiprocessing.get_context("fork").Process(target=work)
    worker.start()
    worker.join()
    assert proven() == 1


def test_a_weak_key_seals_only_if_that_is_allowed():
    SigningKey.create("weak.key", "rsa-1024", allow_weak=True).close()
    with pytest.raises(ValueError, match="allow_weak"):
        log.Sealer("weak.key", "weak-seals", "app.log")
    log.Sealer("weak.key", "weak-seals", "app.log", allow_weak=True).close()


WORKER = """
import logging, sys, evosign
handler = evosign.log.Handler("app.log", "log.key", "seals", create=True, interval=0.02)
logging.getLogger().addHandler(handler)
logging.warning("started")
print(flush=True)
for line in sys.stdin:
    logging.warning(line.strip())
"""


def test_each_worker_makes_its_own_handler():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = [subprocess.Popen([sys.executable, "-c", WORKER], **pipes) for _ in range(4)]
    assert [worker.stdout.readline() for worker in workers] == ["\n"] * 4
    # Whichever has the key ends in its turn, and another takes over.
    for ended, worker in enumerate(workers, 1):
        worker.communicate("stopping\n")
        assert worker.returncode == 0
        wait_until(lambda ended=ended: proven() == 4 + ended)
