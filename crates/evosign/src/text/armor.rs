//! Binary data as base64 between a BEGIN and an END line.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{decode, without_blanks};
use crate::file::Kind;
use crate::{Error, Result};

/// The label in the two lines.
#[derive(Clone, Copy)]
pub(crate) struct Armor(&'static str);

impl Armor {
    pub(crate) const SIGNATURE: Self = Self("EVOSIGN SIGNATURE");
    pub(crate) const SAS: Self = Self("EVOSIGN SAS SIGNATURE");
    pub(crate) const LOG_PROOF: Self = Self("EVOSIGN LOG PROOF");

    /// Whether a text, given without blanks, starts with this BEGIN line.
    pub(crate) fn starts(self, compact: &str) -> bool {
        compact.starts_with(&*without_blanks(&self.line("BEGIN")))
    }

    /// Accepts any encoding, line ends and wrapping, and no other text.
    pub(crate) fn read(self, what: &'static str, file: &[u8]) -> Result<Vec<u8>> {
        let invalid = |reason: &str| Error::malformed(what, reason);
        let text = without_blanks(&decode(file));
        let [begin, end] = ["BEGIN", "END"].map(|word| without_blanks(&self.line(word)));
        match text.split_once(&*begin) {
            Some(("", rest)) => match rest.split_once(&*end) {
                Some((body, "")) => {
                    STANDARD.decode(body).map_err(|_| invalid("its base64 is damaged"))
                }
                Some(_) => Err(invalid("unsigned text follows its END line")),
                None => Err(invalid("it is cut short: it has no END line")),
            },
            Some(_) => Err(invalid("unsigned text comes before its BEGIN line")),
            None => Err(invalid(&Kind::mismatch(file))),
        }
    }

    pub(crate) fn write(self, bytes: &[u8], f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.line("BEGIN"))?;
        bytes.chunks(48).try_for_each(|line| writeln!(f, "{}", STANDARD.encode(line)))?;
        writeln!(f, "{}", self.line("END"))
    }

    fn line(self, word: &str) -> String {
        format!("-----{word} {}-----", self.0)
    }
}
