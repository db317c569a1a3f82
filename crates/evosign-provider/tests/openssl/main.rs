//! Drives the provider through real `openssl` commands and a C program: the system's OpenSSL, and
//! the newer one that is installed in the folder `EVOSIGN_TEST_OPENSSL`.

mod keys;
mod manual;
mod program;
mod sandbox;
mod thefts;
mod tls;

use libtest_mimic::{Arguments, Trial};
use sandbox::{Peer, Sandbox, succeeds};

type Test = (&'static str, fn(&Sandbox));

macro_rules! tests {
    ($($module:ident :: $name:ident,)*) => {
        &[$((concat!(stringify!($module), "::", stringify!($name)), $module::$name),)*]
    };
}

const TESTS: &[Test] = tests![
    manual::the_sequence_works,
    manual::flags_alone_work,
    keys::signing_takes_one_period_and_one_line,
    keys::twenty_signers_use_twenty_periods,
    keys::other_schemes_work,
    keys::a_passphrase_and_a_wrap_file_work,
    keys::genpkey_replaces_nothing,
    keys::the_secret_cannot_be_exported,
    keys::unsuitable_keys_are_refused,
    keys::an_enrolled_key_keeps_its_record,
    keys::a_restored_key_uses_no_period_again,
    keys::a_key_that_openssl_has_emptied_is_called_lost,
    keys::other_keys_and_damaged_ones_are_told_apart,
    thefts::every_kind_of_forgery_fails,
    thefts::only_listed_marks_apply,
    thefts::nothing_verifies_without_the_file,
    thefts::a_mistyped_setting_verifies_nothing,
    thefts::a_setting_that_never_arrives_verifies_nothing,
    thefts::every_way_of_loading_applies_them,
    tls::a_client_connects_until_the_theft,
    tls::security_levels_are_as_documented,
];

const UNDER_VALGRIND: &[Test] = tests![manual::under_valgrind, program::under_valgrind,];
const UNDER_SANITIZER: &[Test] = tests![program::under_address_sanitizer,];

fn main() {
    let has_valgrind = succeeds("valgrind --version && cc --version");
    let has_sanitizer = succeeds(
        "d=$(mktemp -d) && trap 'rm -r $d' EXIT && \
         echo 'int main(void) {}' | cc -fsanitize=address -xc - -o $d/a && $d/a",
    );
    let mut trials = Vec::new();
    for peer in [Peer::System, Peer::Newest] {
        let (has_command, has_headers) = (peer.has_command(), peer.has_headers());
        for (tests, can_run) in [
            (TESTS, has_command),
            (UNDER_VALGRIND, has_command && has_headers && has_valgrind),
            (UNDER_SANITIZER, has_command && has_headers && has_sanitizer),
        ] {
            for &(name, test) in tests {
                let trial = Trial::test(format!("{}::{name}", peer.name()), move || {
                    test(&Sandbox::new(peer));
                    Ok(())
                });
                trials.push(trial.with_ignored_flag(!can_run));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
