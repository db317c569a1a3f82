//! What `--db` takes. No server is contacted.

use evosign_server::db::{PostgresSettings, names_postgres};

pub(super) fn check(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    match names_postgres(text) {
        Ok(true) => assert!(!text.contains("password=")),
        Ok(false) => assert!(text.starts_with("./") || !text.contains("://")),
        Err(_) => return false,
    }
    // These settings name files, which a fuzzer must not open at random.
    let lower = text.to_lowercase();
    if ["ssl", "passfile", "service", "%"].iter().all(|word| !lower.contains(word)) {
        _ = PostgresSettings::with_environment(text, &|_| None).map(|it| it.to_string());
    }
    true
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let seeds = [
        "med.db",
        "postgresql://u%40x@h:1,[::1]:2/d?sslmode=require&connect_timeout=3",
        "postgres://u@h/d?target_session_attrs=read-write",
        r"host=a,b port=1 dbname = 'my \'db' keepalives=0 hostaddr=127.0.0.1,::1",
    ];
    seeds.map(Vec::from).into()
}
