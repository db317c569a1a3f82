//! Receipts for signatures, once a report has been made.

use std::path::{Path, PathBuf};

use evosign::Fingerprint;
use evosign::file::{FileSignature, Receipts, SignatureFile, publish_all, receipt_destination};
use evosign::witness::Receipt;
use evosign::witness::parts::Cosigned;

use super::report::{Reporter, Round};
use crate::Result;

/// What became of the signature files that were to get receipts.
#[derive(Default)]
pub struct Settled {
    /// The receipts that were written, or were there already.
    pub written: Vec<PathBuf>,
    /// Why each of the others was not, unless its file has gone.
    pub problems: Vec<String>,
    /// The files that were owed a receipt, and have gone or have another signature by now.
    pub gone: Vec<PathBuf>,
    /// How many files are owed a receipt once their period has ended.
    pub waiting: usize,
}

impl Reporter {
    /// The receipts of `signatures`, which are of one period, if `round` has a quorum for it.
    pub fn receipts(
        &self,
        round: &Round,
        signatures: &[FileSignature],
    ) -> Result<Option<Vec<Receipt>>> {
        let mut cosigned = Cosigned::new(round.tree.key());
        cosigned.add(round.note.clone());
        let mut receipts = Receipts::new(&self.record, &round.tree, &round.policy, &cosigned);
        Ok(signatures
            .iter()
            .map(|signature| receipts.of(signature))
            .collect::<evosign::Result<_>>()?)
    }

    /// The receipt of each of `signatures`, from the earliest stored checkpoint that has a quorum for it.
    /// It is `None` if there is none yet.
    pub fn stored_receipts<'a>(
        &self,
        round: &Round,
        signatures: impl IntoIterator<Item = &'a FileSignature>,
    ) -> Result<Vec<evosign::Result<Option<Receipt>>>> {
        let cosigned = self.record.checkpoints(round.tree.key())?;
        let mut receipts = Receipts::new(&self.record, &round.tree, &round.policy, &cosigned);
        Ok(signatures.into_iter().map(|signature| receipts.of(signature)).collect())
    }

    /// Notes that the signature `files` of `period` are to get their receipts later.
    pub fn owe(&self, period: u64, files: &[&Path]) -> Result<()> {
        Ok(self.record.owe(period, files)?)
    }

    /// Writes the receipts that are owed and can be made now, and those of the files `named`.
    pub fn settle(&self, round: &Round, named: &[PathBuf]) -> Result<Settled> {
        let (mut owed, waiting): (Vec<_>, Vec<_>) =
            self.record.owed()?.into_iter().partition(|(period, _)| *period < round.tree.size());
        owed.retain(|_| round.witnessed.is_some());
        let mut settled = Settled { waiting: waiting.len(), ..Settled::default() };
        if owed.is_empty() && named.is_empty() {
            return Ok(settled);
        }
        let cosigned = self.record.checkpoints(round.tree.key())?;
        let mut receipts = Receipts::new(&self.record, &round.tree, &round.policy, &cosigned);
        let (key, mut done) = (round.tree.key(), Vec::new());
        for (period, file) in owed {
            let is_own =
                |it: &SignatureFile| it.of(key).is_some_and(|it| it.claimed_period() == period);
            match SignatureFile::read(&file).ok().filter(is_own) {
                Some(signed) if !settled.write(&mut receipts, &file, &signed, key) => continue,
                Some(_) => {}
                None => settled.gone.push(file.clone()),
            }
            done.push((period, file));
        }
        self.record.forget_owed(&done)?;
        for file in named {
            match SignatureFile::read(file) {
                Ok(signed) => _ = settled.write(&mut receipts, file, &signed, key),
                Err(error) => settled.problems.push(format!("{}: {error}", file.display())),
            }
        }
        Ok(settled)
    }
}

impl Settled {
    /// Returns `false` if it is worth trying again.
    fn write(
        &mut self,
        receipts: &mut Receipts,
        file: &Path,
        signed: &SignatureFile,
        key: Fingerprint,
    ) -> bool {
        // Without a signature of this key, the first one gets the refusal that says so.
        let signature = signed.of(key).unwrap_or(&signed.signatures()[0]);
        let path = signed.receipt_path(file, key);
        let written = receipts.of(signature).and_then(|receipt| {
            // One that is there already may have an earlier time than any that is still stored.
            if receipts.has_valid_one(&path, signature) {
                return Ok(true);
            }
            receipts.check_none_of_others(&path, signature)?;
            let Some(receipt) = receipt else { return Ok(false) };
            let published = publish_all(&[(&receipt_destination(&path)?, &receipt)]);
            published.map(|()| true).map_err(|unfinished| unfinished.error)
        });
        let (reason, is_final) = match written {
            Ok(true) => {
                self.written.push(path);
                return true;
            }
            Ok(false) => {
                ("its period has not ended, or no quorum has cosigned that yet".to_owned(), false)
            }
            Err(error) => (error.to_string(), error.is_rejection()),
        };
        self.problems.push(format!("{} gets no receipt: {reason}", file.display()));
        is_final
    }
}
