//! Hooks for evosign's lab and fuzz targets. They are not public API, and may change in any
//! release.

use std::sync::Arc;

use crate::log::{Audit, Verdict};
use crate::plugin::BaseScheme;
use crate::{Registry, Result, Scheme, TrustedKeys};

/// A scheme in which `wrap` has replaced each base, so that the lab can measure it.
pub fn parse_over(
    expression: &str,
    wrap: &dyn Fn(Arc<dyn BaseScheme>) -> Arc<dyn BaseScheme>,
) -> Result<Scheme> {
    Registry::new().parse_over(expression, wrap)
}

/// [`Audit::verify`], without waiting for a rotation to finish whenever it finds damage.
pub fn audit_at_once(audit: &Audit, keys: &TrustedKeys) -> Result<Verdict> {
    audit.verify_within(1, keys)
}

/// The sealed lines for the output of `journalctl -o export`.
pub fn journal_lines(export: &[u8]) -> Vec<u8> {
    crate::log::lines_of_export(export)
}
