//! What a scheme is, and how one is written. Nothing here knows any particular scheme.
//!
//! A scheme maps a period to a certified leaf key. [`plugin`] is the public way to add a leaf;
//! [`construction`] is the internal interface through which schemes nest.

pub(crate) mod construction;
pub(crate) mod expression;
pub mod plugin;
pub(crate) mod seed;
pub(crate) mod work;

use std::sync::Arc;

use plugin::BaseScheme;

/// A function that replaces each base scheme as an expression is built. The lab uses it to count
/// and time the calls to bases.
pub(crate) type Wrap<'a> = &'a dyn Fn(Arc<dyn BaseScheme>) -> Arc<dyn BaseScheme>;
