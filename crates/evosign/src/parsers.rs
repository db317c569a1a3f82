//! What the fuzz targets cannot reach through the public API. None of it is a promise.

use crate::log::{Audit, Verdict};
use crate::{Result, TrustedKeys};

/// [`Audit::verify`], without waiting for a rotation whenever it finds damage.
pub fn audit_at_once(audit: &Audit, keys: &TrustedKeys) -> Result<Verdict> {
    audit.verify_within(1, keys)
}
