//! The agent behind a real `sshd` on loopback, killed at each step, and called by another user.

use std::collections::BTreeSet;
use std::net::TcpStream;

use crate::faults::at_every_call_of;
use crate::git::REPOSITORY;
use crate::mediators::free_port;
use crate::sandbox::{EVOSIGN, Running, Sandbox, wait_until};

pub(crate) const SSHD: &str = "/usr/sbin/sshd";

pub(crate) fn twenty_jobs_sign_through_sshd_in_twenty_periods() {
    let (sandbox, port) = (Sandbox::with_key("--passphrase-file a"), free_port());
    sandbox.script(&format!(
        r#"for key in host ci; do ssh-keygen -q -t ed25519 -N '' -f $key; done
        agent="{EVOSIGN} agent --stdio -k $PWD/my.key --passphrase-file $PWD/a --client runner"
        echo "restrict,command=\"$agent\" $(cat ci.pub)" > authorized_keys
        echo "[127.0.0.1]:{port} $(cat host.pub)" > known_hosts
        printf '%s\n' 'ListenAddress 127.0.0.1:{port}' "HostKey $PWD/host" "AuthorizedKeysFile $PWD/authorized_keys" \
            'StrictModes no' 'PidFile none' 'MaxStartups 50' 'PasswordAuthentication no' > sshd_config
        # As root, sshd needs this folder for its unprivileged part.
        [ $(id -u) != 0 ] || mkdir -p /run/sshd
        options="-F none -i $PWD/ci -o IdentitiesOnly=yes -o BatchMode=yes -o UserKnownHostsFile=$PWD/known_hosts"
        mkdir bin; printf '#!/bin/sh\nexec %s %s "$@"\n' $(command -v ssh) "$options" > bin/ssh; chmod +x bin/ssh"#
    ));
    let _sshd = Running(sandbox.command(SSHD, "-D -f sshd_config").spawn().unwrap());
    wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());

    sandbox.script(&format!(
        r#"export EVOSIGN_KEY=ssh://$(id -un)@127.0.0.1:{port}
        for n in $(seq 20); do echo $n > job$n; evosign sign -p my.pub job$n & done; wait
        evosign verify -p my.pub job*
        fails 2 'evosign agent' ssh -p {port} 127.0.0.1 cat $PWD/my.key
        {REPOSITORY}
        evosign git setup -p $team; commit remote; git verify-commit HEAD"#
    ));
    let periods: BTreeSet<_> =
        (1..=20).map(|n| sandbox.period(&format!("job{n}.evosig"))).collect();
    assert_eq!(periods, (0..20).collect());
    let journal = sandbox.text("my.journal");
    assert_eq!(journal.matches("\trunner from 127.0.0.1\n").count(), 21, "{journal}");
}

/// The agent on a socket shares all its signing with this one, and writes nothing else.
pub(crate) fn a_killed_agent_reuses_no_period() {
    let set_up = || {
        let sandbox = Sandbox::with_key("");
        sandbox.script(r#"mkdir bin; printf '#!/bin/sh\nexec $TRACE evosign agent --stdio -k my.key\n' > bin/ssh; chmod +x bin/ssh"#);
        sandbox
    };
    let sign = |sandbox: &Sandbox, options: &str| {
        let mut client = sandbox.command(EVOSIGN, "sign -k ssh://host.invalid -p my.pub a");
        let folders = [sandbox.path("bin"), std::path::Path::new(EVOSIGN).with_file_name("")];
        let path = format!(
            "{}:{}:{}",
            folders[0].display(),
            folders[1].display(),
            std::env::var("PATH").unwrap()
        );
        client
            .env("PATH", path)
            .env("TRACE", format!("strace -o trace {options}"))
            .output()
            .unwrap()
            .into()
    };
    let mut seen = BTreeSet::new();
    at_every_call_of(set_up, sign, |sandbox, ran| {
        assert_eq!(sandbox.path("a.evosig").exists(), ran.code == Some(0));
        sandbox.ok("sign -k my.key b");
        // Whatever the agent has begun to send, or has in its journal, is of period 0.
        let has_signed = sandbox.text("my.journal").lines().count() > 1;
        let has_answered = sandbox.text("trace").matches("write(1,").count() > 1;
        seen.insert((has_signed || has_answered, sandbox.period("b.evosig")));
    });
    assert_eq!(seen, [(false, 0), (false, 1), (true, 1)].into());
}

pub(crate) fn only_its_own_user_is_served() {
    let sandbox = Sandbox::with_key("");
    sandbox.script(
        r#"eval "$(evosign agent -k my.key --socket socket --idle 1m)"; trap 'evosign agent --stop' EXIT
        chmod 777 . socket; cp $(command -v evosign) .
        nobody='setpriv --reuid 65534'
        fails 2 'another user' $nobody ./evosign sign a
        greeting='import socket; s = socket.socket(socket.AF_UNIX); s.connect("socket"); print(len(s.recv(99)) > 0)'
        [ $(/usr/bin/python3 -c "$greeting") = True ]; [ $($nobody /usr/bin/python3 -c "$greeting") = False ]"#,
    );
}
