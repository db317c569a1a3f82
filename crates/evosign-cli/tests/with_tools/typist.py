"""Types at evosign's prompt in an interactive shell, with Ctrl-C and Ctrl-Z."""

import os
import pty
import select
import signal
import sys
import termios

pid, terminal = pty.fork()
if not pid:
    # Tests that run in the background inherit an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execvpe("sh", ["sh", "-i"], {**os.environ, "PS1": "ready> ", "E": sys.argv[1]})


def after(keys, expected):
    os.write(terminal, keys)
    seen = b""
    while expected not in seen:
        assert select.select([terminal], [], [], 30)[0], (keys, seen)
        seen += os.read(terminal, 999)
    return seen


def echoes():
    return bool(termios.tcgetattr(terminal)[3] & termios.ECHO)


sign = b'"$E" sign -k my.key a </dev/null 2>err\n'
after(b"", b"ready> ")
after(sign, b"Passphrase")
assert not echoes()
after(b"open\x03", b"ready> ")
assert echoes()

# A command that catches signals while it runs is still ended by one at its prompt.
for line in [b"seal --follow", b"append"]:
    after(b'"$E" log %s -k my.key --seals seals a\n' % line, b"Passphrase")
    after(b"open\x03", b"ready> ")
    assert b"status=130" in after(b"echo status=$?\n", b"ready> ")

after(sign, b"Passphrase")
after(b"open\x1a", b"ready> ")
assert echoes()
after(b"fg\n", b"Passphrase")
assert b"sesame" not in after(b"open sesamx\x7fe\n", b"ready> ")
assert echoes()
os.write(terminal, b"exit\n")
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
