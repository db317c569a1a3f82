//! Signatures and proofs as text: one PEM block, and nothing else.
//!
//! Text around the block is refused, since a reader could take it for part of what was signed.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::{Error, Result, magic, pem, text};

/// One kind of PEM block, given by the label in its BEGIN and END lines.
#[derive(Clone, Copy)]
pub(crate) struct Armor(&'static str);

impl Armor {
    pub(crate) const SIGNATURE: Self = Self(magic::SIGNATURE);
    /// The label of gpgsm's signatures, for which git calls its `x509` program.
    pub(crate) const GIT: Self = Self("SIGNED MESSAGE");
    pub(crate) const SAS: Self = Self(magic::SAS_SIGNATURE);
    pub(crate) const BUNDLE: Self = Self(magic::BUNDLE);
    pub(crate) const LOG_PROOF: Self = Self(magic::LOG_PROOF);

    /// Accepts any encoding, line ends and wrapping, and no other text.
    pub(crate) fn read(self, what: &'static str, file: &[u8]) -> Result<Vec<u8>> {
        let invalid = |reason: &str| Error::malformed(what, reason);
        let text = text::compact(file);
        let [label, begin, end] =
            [self.0, &self.line("BEGIN"), &self.line("END")].map(|part| part.replace(' ', ""));
        let Some(block) = pem::blocks(&text).find(|block| block.label == label) else {
            return Err(invalid(&magic::mismatch(file)));
        };
        let Some(rest) = text.strip_prefix(&begin) else {
            return Err(invalid("unsigned text comes before its BEGIN line"));
        };
        let cut_short = || invalid("it is cut short: it has no END line");
        let body = block.body.ok_or_else(cut_short)?;
        match rest.strip_prefix(body).and_then(|rest| rest.strip_prefix(&end)) {
            Some("") => STANDARD.decode(body).map_err(|_| invalid("its base64 is damaged")),
            Some(_) => Err(invalid("unsigned text follows its END line")),
            None => Err(cut_short()),
        }
    }

    pub(crate) fn write(self, bytes: &[u8], f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.line("BEGIN"))?;
        bytes.chunks(48).try_for_each(|line| writeln!(f, "{}", STANDARD.encode(line)))?;
        writeln!(f, "{}", self.line("END"))
    }

    pub(crate) fn line(self, word: &str) -> String {
        format!("-----{word} {}-----", self.0)
    }
}
