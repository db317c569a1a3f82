//! What a user should hear of while her key still signs.

use std::time::Duration;

use evosign::Timestamp;

use super::Client;
use crate::Result;
use crate::files::with_suffix;

const NOTICE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// The end of a chain is near once a twentieth of it is left, or this many signatures if that is
/// more. In either case over half of it must be used.
const LEAST_LEFT: u64 = 100;
/// About 1,400 signatures, which take a few milliseconds to check.
const RECENT_EVIDENCE: u64 = 2 << 20;

impl Client {
    /// Says if the certificate or the hash chain is near its end, or if the evidence is damaged.
    /// Only the latest 2 MiB of evidence are read, unless `is_thorough` is set.
    pub fn warnings(&self, is_thorough: bool) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        let (now, until) = (Timestamp::now(), self.certificate.valid_until);
        if (now..now + NOTICE).contains(&until) {
            warnings.push(format!(
                "the certificate expires at {until}, and cannot be renewed after that; run `evosign sas renew`"
            ));
        }
        let standing = self.standing();
        if standing.left < LEAST_LEFT.max(self.length / 20).min(standing.signed) {
            let left = standing.left;
            warnings.push(format!("the chain has {left} signatures left; run `evosign sas renew`"));
        }

        let path = with_suffix(&self.name, ".evidence");
        let most = if is_thorough { u64::MAX } else { RECENT_EVIDENCE };
        if let Some(index) = self.evidence.find_damage(self.length - 1, most)? {
            warnings.push(format!(
                "{} is damaged at or before signature {}, so it may not prove what you signed. Keep \
                 its backups, which `evosign sas export` reads, but never sign from one",
                path.display(),
                self.length.saturating_sub(index)
            ));
        }
        if self.evidence.is_torn() {
            warnings.push(format!(
                "the end of {} is damaged, as after a crash; the next signature rewrites it",
                path.display()
            ));
        }
        Ok(warnings)
    }
}
