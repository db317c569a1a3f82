//! Builds and runs program.c, which calls libcrypto in ways that the `openssl` command does not.

use crate::manual::{VALGRIND, make_ca};
use crate::sandbox::{HERE, Sandbox};

pub(crate) fn under_address_sanitizer(sandbox: &Sandbox) {
    run(sandbox, "-fsanitize=address,undefined -fno-sanitize-recover=all", "");
}

pub(crate) fn under_valgrind(sandbox: &Sandbox) {
    run(sandbox, "", &format!("{VALGRIND} --fair-sched=yes --child-silent-after-fork=yes"));
}

fn run(sandbox: &Sandbox, sanitizer: &str, runner: &str) {
    make_ca(sandbox);
    let output = sandbox.run(&format!(
        "openssl genpkey -algorithm evosign -pkeyopt file:other.key > /dev/null
         cc -std=gnu11 -Wall -Wextra -Werror -g -pthread {sanitizer} \
            '{HERE}/tests/openssl/program.c' {libcrypto}
         timeout 300 {runner} ./a.out",
        libcrypto = sandbox.peer.compiler_flags()
    ));
    assert_eq!(output, "done\n");
}
