//! Asare's application (section 6.6): batches of RSA keys, signatures and verifications, timed.

pub(crate) mod batches;
mod keys;
pub(crate) mod messages;
mod signing;

pub(crate) use keys::{Group, Key, Plan};
pub(crate) use signing::{
    MAX_SIGNATURES, NotValid, Outcome, Signed, Signing, Verdict, explained, sign, verify,
    weaknesses,
};

use crate::report::{Measurement, Report};

/// A section for each operation and key size.
pub(crate) fn tabulate(
    report: &mut Report,
    all: Vec<Measurement>,
    drawn: impl Fn(&Measurement) -> bool,
) {
    let mut sizes: Vec<_> = all.iter().filter_map(|each| each.details["bits"].as_u64()).collect();
    sizes.sort_unstable();
    sizes.dedup();
    for (operation, title) in
        [("keygen", "Key generation"), ("sign", "Signing"), ("verify", "Verifying")]
    {
        for bits in &sizes {
            let chosen = all
                .iter()
                .filter(|each| each.operation == operation && each.details["bits"] == *bits);
            report.add_measurements(
                &format!("{title} at {bits} bits"),
                chosen.cloned().collect(),
                &drawn,
            );
        }
    }
}
