//! A CA, replicas and users in a sandbox.

use std::net::TcpListener;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::relays::Relay;
use crate::sandbox::{EVOSIGN, Sandbox};

pub(crate) const CA: &str = "--ca ca/ca.crt";

/// Below the ports that the system hands out, so that it stays free while its server is down.
pub(crate) fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || {
        (20_000 + (std::process::id() * 101 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 12_000)
            as u16
    };
    std::iter::repeat_with(next)
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

impl Sandbox {
    pub(crate) fn with_ca() -> Self {
        let sandbox = Self::new();
        sandbox.ok("ca init ca");
        sandbox
    }

    /// Returns its URL.
    pub(crate) fn add_replica(&self, name: &str, options: &str) -> String {
        let url = format!("https://127.0.0.1:{}", free_port());
        self.ok(&format!("mediator init -o {name} --url {url} {options}"));
        self.ok(&format!("ca issue ca {name}.csr -o {name}.crt --mediator"));
        url
    }

    pub(crate) fn serve(&self, name: &str, options: &str) -> Relay {
        Relay::start(
            self.command(EVOSIGN, &format!("mediator serve {name} {CA} --crl ca/ca.crl {options}")),
        )
    }

    pub(crate) fn add_user(&self, name: &str, urls: &str, length: u32) {
        self.ok(&format!(
            "sas enroll -o {name} --email {name}@example.org --mediator {urls} --length {length}"
        ));
        self.ok(&format!("ca issue ca {name}.csr -o {name}.crt"));
    }

    /// Copies every file of one name to another.
    pub(crate) fn copy_name(&self, from: &str, to: &str) {
        self.shell(&format!("for file in {from}.*; do cp $file {to}.${{file#{from}.}}; done"));
    }
}
