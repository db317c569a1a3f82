//! A mediator on a real PostgreSQL that freezes, loses its standby, uses TLS or sits behind a pooler.

use std::process::Stdio;

use crate::mediators::{CA, free_port};
use crate::postgres::{Postgres, ServerFolder};
use crate::relays::Relay;
use crate::sandbox::{EVOSIGN, Ran, Running, Sandbox, wait_until};

fn with_alice() -> Sandbox {
    let sandbox = Sandbox::with_ca();
    sandbox.add_user("alice", &sandbox.add_replica("med", ""), 1000);
    sandbox
}

fn sign(sandbox: &Sandbox, rest: &str) -> Ran {
    sandbox.run(&format!("sas sign -k alice {CA} {rest}"))
}

fn health(sandbox: &Sandbox, mediator: &Relay) -> String {
    let script = "import http.client, ssl, sys
link = http.client.HTTPSConnection(sys.argv[1], timeout=9, context=ssl.create_default_context(cafile='ca/ca.crt'))
link.request('GET', '/health')
print(link.getresponse().status, end='')";
    let mut python = sandbox.command("python3", "-c");
    Ran::from(python.args([script, &mediator.address.to_string()]).output().unwrap())
        .expect(0, "")
        .stdout
}

/// Starts the mediator with these variables, stops it if it came up, and returns what it said.
fn try_to_serve(sandbox: &Sandbox, variables: &[(&str, &str)], db: &str) -> Ran {
    let mut command = sandbox.command(EVOSIGN, &format!("mediator serve med {CA} --crl ca/ca.crl"));
    command
        .args(["--db", db])
        .env("HOME", sandbox.path(""))
        .envs(variables.iter().copied().filter(|(_, value)| !value.is_empty()));
    let log = std::fs::File::create(sandbox.path("log")).unwrap();
    let mut running = Running(command.stderr(log).spawn().unwrap());
    let code = loop {
        if let Some(status) = running.0.try_wait().unwrap() {
            break status.code();
        } else if sandbox.text("log").contains("listening on") {
            sign(sandbox, "--force a").expect(0, "");
            running.terminate();
            break Some(0);
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    };
    Ran { code, stdout: String::new(), stderr: sandbox.text("log") }
}

pub(crate) fn a_frozen_server_holds_up_neither_erasure_nor_health_nor_the_end() {
    let (sandbox, postgres) = (with_alice(), Postgres::new());
    let mut mediator = sandbox.serve("med", &format!("--db {} --evolve-every 1s", postgres.url()));
    sign(&sandbox, "a").expect(0, "");
    assert_eq!(health(&sandbox, &mediator), "200");

    postgres.signal("STOP");
    mediator.wait_for("erased period 0");
    wait_until(|| health(&sandbox, &mediator) == "503");
    sign(&sandbox, "--timeout 1s b").expect(2, "it answers unavailable");
    mediator.wait_for("not serving: the database failed: no answer");
    postgres.signal("CONT");
    mediator.wait_for("serving again");
    sign(&sandbox, "b").expect(0, "signature 2");

    postgres.signal("STOP");
    wait_until(|| health(&sandbox, &mediator) == "503");
    mediator.stop().expect(0, "erased period 1");
    try_to_serve(&sandbox, &[("PGCONNECT_TIMEOUT", "1")], &postgres.url()).expect(2, "no answer");
}

pub(crate) fn nothing_is_released_until_the_standby_has_it() {
    let (sandbox, postgres) = (with_alice(), Postgres::new());
    let mut standby = postgres.standby();
    for sql in ["ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()"] {
        postgres.query(sql).expect(0, "");
    }
    wait_until(|| postgres.query("SELECT sync_state FROM pg_stat_replication").stdout == "sync\n");
    let mut mediator = sandbox.serve("med", &format!("--db {}", postgres.url()));
    sign(&sandbox, "a").expect(0, "");

    // A cancelled wait makes the commit return as a success, with only a warning.
    standby.kill("QUIT");
    std::thread::scope(|scope| {
        let signing = scope.spawn(|| sign(&sandbox, "--timeout 3s b"));
        while !signing.is_finished() {
            let cancel =
                "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
            postgres.query(cancel).expect(0, "");
        }
        signing.join().unwrap().expect(2, "unreachable");
    });
    mediator.wait_for("a commit may not be durable");
    assert_eq!(postgres.query("SELECT count(*) FROM halves").stdout, "2\n");
    mediator.wait_for("no answer");
    assert_eq!(health(&sandbox, &mediator), "503");
    assert!(!sandbox.path("b.sas").exists());

    standby.start();
    mediator.wait_for("serving again");
    sign(&sandbox, "b").expect(0, "signature 2");
    wait_until(|| standby.query("SELECT count(*) FROM halves").stdout == "2\n");
}

pub(crate) fn every_sslmode_means_what_it_does_in_libpq() {
    let (sandbox, mut postgres) = (with_alice(), Postgres::new());
    let port = postgres.port.to_string();
    let [root, other] = ["root.crt", "other.crt"].map(|name| postgres.folder.path().join(name));
    let [root, other] = [root.to_str().unwrap(), other.to_str().unwrap()];
    let serve = |host: &str, variables: &[(&str, &str)]| {
        let usual = [("PGPORT", &*port), ("PGUSER", "test"), ("PGHOST", host)];
        try_to_serve(&sandbox, &[&usual, variables].concat(), "dbname=postgres")
    };
    // As PostgreSQL's manual makes them: the server's has no extensions, and only a common name.
    postgres.folder.shell(
        "for name in root other; do
           openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=root -keyout $name.key -out $name.crt
         done
         openssl req -newkey rsa:2048 -nodes -subj /CN=localhost -keyout data/server.key |
           openssl x509 -req -CA root.crt -CAkey root.key -out data/server.crt",
    );
    serve("127.0.0.1", &[])
        .expect(0, &format!("PostgreSQL's postgres at 127.0.0.1:{port}, as test"));
    for mode in ["require", "verify-ca", "verify-full"] {
        let variables = [("PGSSLMODE", mode), ("PGSSLROOTCERT", root)];
        serve("localhost", &variables).expect(2, "does not support TLS");
    }

    postgres.folder.shell(
        "echo 'ssl = on' >> data/postgresql.conf; echo 'hostssl all all all trust' > data/pg_hba.conf",
    );
    postgres.kill("QUIT");
    postgres.start();
    for (host, mode, root, code, words) in [
        ("127.0.0.1", "disable", "", 2, "no encryption"),
        ("127.0.0.1", "allow", "", 0, ""),
        ("127.0.0.1", "", "", 0, "sslmode=prefer"),
        ("127.0.0.1", "require", "", 0, ""),
        ("127.0.0.1", "require", other, 2, "certificate"),
        ("127.0.0.1", "verify-ca", root, 0, ""),
        ("127.0.0.1", "verify-ca", other, 2, "certificate"),
        ("127.0.0.1", "verify-full", root, 2, "certificate"),
        ("127.0.0.1", "", root, 2, "certificate"),
        ("localhost", "", root, 0, "sslmode=verify-full"),
        ("localhost", "verify-full", root, 0, ""),
        ("localhost", "verify-full", other, 2, "certificate"),
        ("localhost", "verify-full", "", 2, "root certificate"),
    ] {
        serve(host, &[("PGSSLMODE", mode), ("PGSSLROOTCERT", root)]).expect(code, words);
    }
    let old_tls = [("PGSSLMAXPROTOCOLVERSION", "TLSv1.2"), ("PGSSLROOTCERT", root)];
    serve("localhost", &old_tls).expect(0, "");

    // A handshake that fails leads to no link in clear, even where the server would take one.
    postgres.folder.shell("echo 'host all all all trust' > data/pg_hba.conf");
    postgres.kill("QUIT");
    postgres.start();
    serve("localhost", &[("PGSSLMODE", "prefer"), ("PGSSLROOTCERT", other)])
        .expect(2, "certificate");
}

pub(crate) fn two_replicas_work_behind_pgbouncer_in_transaction_mode() {
    let (sandbox, postgres, folder) = (Sandbox::with_ca(), Postgres::new(), ServerFolder::new());
    let port = free_port();
    folder.shell(&format!(
        r#"echo '"test" ""' > users; cat > settings <<END
[databases]
postgres = host=127.0.0.1 port={}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
server_reset_query_always = 1
END"#,
        postgres.port
    ));
    let _pooler =
        Running(folder.command("pgbouncer", "settings").stderr(Stdio::null()).spawn().unwrap());
    wait_until(|| std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());

    let urls = ["one", "two"].map(|name| sandbox.add_replica(name, ""));
    let database = format!("--db postgres://test@127.0.0.1:{port}/postgres");
    let replicas = ["one", "two"].map(|name| sandbox.serve(name, &database));
    sandbox.add_user("alice", &urls.join(","), 1000);
    sandbox.add_user("bob", &format!("{},{}", urls[1], urls[0]), 1000);
    std::thread::scope(|scope| {
        for name in ["alice", "bob"] {
            let line = format!("sas sign -k {name} {CA} --force a -o {name}.sas");
            let sandbox = &sandbox;
            scope.spawn(move || (0..20).for_each(|_| drop(sandbox.ok(&line))));
        }
    });
    assert_eq!(postgres.query("SELECT count(*) FROM halves").stdout, "40\n");
    for replica in replicas {
        assert!(!replica.stop().expect(0, "").stderr.contains("not serving"));
    }
}
