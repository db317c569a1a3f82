//! A replica never serves from the wrong state.

use crate::mediators::CA;
use crate::sandbox::{EVOSIGN, Ran, Sandbox};
use crate::sas::{sign, status, with_alice};

fn replace(sandbox: &Sandbox, name: &str, url: &str) -> String {
    sandbox.ok(&format!("mediator init -o {name} --url {url}"));
    let issue = format!("ca issue ca {name}.csr -o {name}.crt --mediator");
    sandbox.run(&issue).expect(0, "this URL was certified before");
    format!("mediator serve {name} {CA} --crl ca/ca.crl")
}

#[test]
fn a_connection_string_never_becomes_a_file() {
    let sandbox = Sandbox::with_ca();
    sandbox.add_replica("med", "");
    let nowhere = format!("host=127.0.0.1 port={}", crate::mediators::free_port());
    for (db, cause) in [
        (&*nowhere, "the database failed"),
        (&format!("{nowhere} password=sesame"), "PGPASSWORD"),
        ("hots=127.0.0.1", "looks like a connection string"),
        ("postgres:/127.0.0.1/evosign", "looks like a connection string"),
    ] {
        let mut serve =
            sandbox.command(EVOSIGN, &format!("mediator serve med {CA} --crl ca/ca.crl"));
        let ran = Ran::from(serve.args(["--db", db]).output().unwrap()).expect(2, cause);
        assert!(!ran.stderr.contains("sesame") && !sandbox.path(db).exists());
    }

    let mut serve = sandbox.command(EVOSIGN, &format!("mediator serve med {CA} --crl ca/ca.crl"));
    serve.env("PGHOST", "127.0.0.1").env("PGDATABASE", "evosign");
    crate::relays::Relay::start(serve).stop().expect(0, "the database is the SQLite file");
}

#[test]
fn a_replacement_joins_the_database_of_its_predecessor() {
    let (sandbox, mediator, url) = with_alice(1000);
    sandbox.copy_name("alice", "twin");
    sign(&sandbox, "alice", "a").expect(0, "");
    mediator.stop();
    sandbox.add_replica("other", "");
    sandbox.serve("other", "").stop();

    let serve = replace(&sandbox, "second", &url);
    for db in ["", "--db typo.db", "--db other.db"] {
        sandbox.refuses(&format!("{serve} {db}"), 2, "replaces an earlier one");
    }
    sandbox.refuses(&format!("{serve} --db med.db --start-afresh"), 2, "no need to start afresh");
    let _second = sandbox.serve("second", "--db med.db");
    sign(&sandbox, "twin", "b").expect(2, "someone else has used this key");
    sign(&sandbox, "alice", "b").expect(0, "signature 2");
}

#[test]
fn a_replica_that_starts_afresh_refuses_every_earlier_user_for_good() {
    let (sandbox, mediator, url) = with_alice(1000);
    sandbox.copy_name("alice", "twin");
    sign(&sandbox, "alice", "a").expect(0, "");
    mediator.stop();
    let first = format!("mediator serve med {CA} --crl ca/ca.crl --start-afresh");
    sandbox.refuses(&first, 2, "names no earlier replica");

    replace(&sandbox, "second", &url);
    sandbox.add_user("bob", &url, 1000);
    sandbox.copy_name("bob", "bob-twin");
    replace(&sandbox, "third", &url);
    for (name, options) in [
        ("second", "--start-afresh"),
        ("second", "--start-afresh"),
        ("second", ""),
        ("third", "--db second.db"),
    ] {
        let replica = sandbox.serve(name, options);
        assert_eq!(status(&sandbox, "twin"), "mediator-state-lost");
        sign(&sandbox, "twin", "b").expect(2, "lost its state");
        sign(&sandbox, "bob", "b").expect(0, "");
        replica.stop().expect(0, "refused /v1/status to alice@example.org");
    }

    // The first database turns up again. It lacks what was signed meanwhile.
    let serve = replace(&sandbox, "fourth", &url);
    sandbox.run(&format!("{serve} --db med.db")).expect(2, "replaces an earlier one");
    let _fourth = sandbox.serve("fourth", "--db med.db --start-afresh");
    sign(&sandbox, "bob-twin", "a").expect(2, "lost its state");
    sign(&sandbox, "alice", "b").expect(2, "lost its state");
}

#[test]
fn a_database_that_was_started_afresh_shares_no_user_with_the_old_one() {
    let sandbox = Sandbox::with_ca();
    let urls = ["one", "two"].map(|name| sandbox.add_replica(name, ""));
    replace(&sandbox, "next", &urls[0]);
    sandbox.add_user("alice", &urls.join(","), 1000);
    let _next = sandbox.serve("next", "--db new.db --start-afresh");
    sign(&sandbox, "alice", "a --timeout 100ms").expect(2, "");
    sandbox.serve("two", "--db new.db").stop();
    sign(&sandbox, "alice", "a").expect(0, "signature 1");
}

#[test]
fn replicas_on_their_default_databases_share_no_user() {
    let sandbox = Sandbox::with_ca();
    let urls = ["one", "two"].map(|name| sandbox.add_replica(name, ""));
    sandbox.add_user("alice", &urls.join(","), 1000);
    let (_one, two) = (sandbox.serve("one", ""), sandbox.serve("two", ""));
    sign(&sandbox, "alice", "a").expect(2, "do not share a database");
    two.stop().expect(0, "not-shared");
    sign(&sandbox, "alice", "a --timeout 100ms").expect(2, "not-shared");

    sandbox.serve("two", "--db one.db").stop();
    sign(&sandbox, "alice", "a").expect(0, "signature 1");
}

#[test]
fn neither_a_leftover_nor_a_mistyped_database_is_served_from() {
    let sandbox = Sandbox::with_ca();
    let urls = ["one", "two"].map(|name| sandbox.add_replica(name, ""));
    sandbox.add_user("alice", &urls.join(","), 1000);
    sandbox.serve("one", "").stop();
    let one = sandbox.serve("one", "--db real.db");
    sign(&sandbox, "alice", "a").expect(0, "");
    one.stop();

    sandbox.serve("two", "--db real.db").stop();
    let typo = format!("mediator serve two {CA} --crl ca/ca.crl --db raal.db");
    sandbox.refuses(&typo, 2, "check --db");

    let serve = replace(&sandbox, "next", &urls[0]);
    sandbox.copy("one.db", "next.db");
    sandbox.run(&serve).expect(2, "replaces an earlier one");
}

#[test]
fn a_replaced_replica_that_comes_back_serves_no_later_user() {
    let (sandbox, mediator, url) = with_alice(1000);
    mediator.stop();
    replace(&sandbox, "second", &url);
    sandbox.add_user("bob", &url, 1000);
    let _first = sandbox.serve("med", "");
    sign(&sandbox, "bob", "a").expect(2, "do not share a database");
    sign(&sandbox, "alice", "a").expect(0, "");
}

#[test]
fn a_replica_that_never_served_is_replaced_without_loss() {
    let sandbox = Sandbox::with_ca();
    let url = sandbox.add_replica("first", "");
    sandbox.add_user("alice", &url, 1000);
    sandbox.refuses(&replace(&sandbox, "second", &url), 2, "--never-served");
    let never_served = |name: &str| {
        let id = sandbox.ok(&format!("inspect --json {name}.crt")).json()["fingerprint"].take();
        format!("--never-served {}", id.as_str().unwrap())
    };
    let second = sandbox.serve("second", &never_served("first"));
    sign(&sandbox, "alice", "a").expect(0, "");
    second.stop();

    // The word about one predecessor does not cover another.
    replace(&sandbox, "third", &url);
    let serve = replace(&sandbox, "fourth", &url);
    sandbox.refuses(&format!("{serve} {}", never_served("third")), 2, "replaces an earlier one");
    let untrue =
        format!("{serve} --db second.db {}", ["second", "third"].map(never_served).join(" "));
    sandbox.refuses(&untrue, 2, "has served from this database");
    let _fourth = sandbox.serve("fourth", &format!("--db second.db {}", never_served("third")));
    sign(&sandbox, "alice", "b").expect(0, "signature 2");
}

#[test]
fn a_new_user_signs_while_one_of_her_replicas_is_being_replaced() {
    let sandbox = Sandbox::with_ca();
    let urls = ["two", "one"].map(|name| sandbox.add_replica(name, ""));
    let _replicas = ["two", "one"].map(|name| sandbox.serve(name, "--db real.db"));
    replace(&sandbox, "next", &urls[0]);
    sandbox.add_user("alice", &urls.join(","), 1000);
    sign(&sandbox, "alice", "a").expect(0, "");
}

#[test]
fn a_self_revocation_reaches_every_replica() {
    let sandbox = Sandbox::with_ca();
    let urls = ["astray", "one"].map(|name| sandbox.add_replica(name, ""));
    sandbox.add_user("alice", &urls.join(","), 1000);
    let (astray, _one) = (sandbox.serve("astray", ""), sandbox.serve("one", "--db real.db"));
    sandbox.ok(&format!("sas self-revoke -k alice {CA}"));
    astray.stop();
    assert_eq!(status(&sandbox, "alice"), "revoked");
    sandbox.serve("astray", "--db real.db").stop().expect(0, "");
}
