//! How certificates and the other files of server-aided signatures are put into words and JSON.

use evosign::file::Kind;
use evosign::sas::SasSignature;
use evosign::x509::DocumentKind;
use evosign_mediator::inspect::Found;
use evosign_mediator::{Certificate, Subject};

use crate::describe::weakness;
use crate::report::Report;

impl Report {
    pub(crate) fn certificate(&mut self, certificate: &Certificate) -> &mut Self {
        self.subject(&certificate.subject, certificate.key_fingerprint())
            .labelled("certificate_id", "fingerprint", hex::encode(certificate.id))
            .text("serial", hex::encode(certificate.serial()))
            .text("valid_until", certificate.valid_until)
            .signing_period(certificate.claimed_period());
        if let Some(key) = certificate.evolving_key() {
            self.text("scheme", key.scheme()).number("periods", key.scheme().periods());
            self.text("public_key", key).warn(weakness(key));
        }
        self
    }

    /// The period in which an evolving CA signed a certificate or a CRL.
    pub(crate) fn signing_period(&mut self, period: Option<u64>) -> &mut Self {
        match period {
            Some(period) => self
                .line("period", format!("{period} (of the key that signed it)"))
                .field("period", period),
            None => self,
        }
    }

    pub(crate) fn identity(&mut self, fingerprint: [u8; 32]) -> &mut Self {
        self.labelled("identity_fingerprint", "key_fingerprint", hex::encode(fingerprint))
    }

    /// What a signature says of itself.
    pub(crate) fn sas_claims(&mut self, signature: &SasSignature) -> &mut Self {
        let user = Certificate::parse(&signature.certificate).map(|user| user.subject);
        let index = signature.half.claimed_request().index;
        self.line("unverified", "this is only what the signature claims");
        self.text("signer", user.as_ref().map(Subject::to_string).unwrap_or_default());
        self.text("purpose", signature.content.purpose);
        if let Ok(Subject::User { length, .. }) = user {
            self.number("counter", length.saturating_sub(index));
        }
        self.number("index", index).text("time", signature.half.claimed_time());
        self.text("digest", signature.content.hash)
    }

    pub(crate) fn sas_file(&mut self, found: Found) -> &mut Self {
        match found {
            Found::Certificate(found) => self.text("kind", "sas-certificate").certificate(&found),
            Found::Request(subject, key) => self.text("kind", "sas-request").subject(&subject, key),
            Found::Identity(key) => self
                .text("kind", "sas-identity")
                .identity(key)
                .line("protection", "file permissions only")
                .field("passphrase", false),
            Found::Crl { number, serials, period } => {
                let serials: Vec<_> = serials.iter().map(hex::encode).collect();
                self.text("kind", "sas-crl").text("number", number).signing_period(period);
                self.line("unverified", "the CA's signature is not checked");
                for serial in &serials {
                    self.line("revoked_serial", serial);
                }
                self.field("revoked", serials)
            }
            Found::Signed(document) => {
                self.text("kind", format!("x509-{}", document.kind()));
                if let DocumentKind::Certificate(serial) = document.kind() {
                    self.text("serial", hex::encode(serial));
                }
                self.signing_period(Some(document.signature.claimed_period()));
                self.line("unverified", "the signature is not checked").field("verified", false)
            }
            Found::Mail(signature) => self.text("kind", "sas-mail").sas_claims(&signature),
            Found::Thefts(count) => self.text("kind", "sas-thefts").number("thefts", count as u64),
            Found::Suicide => self.state("suicide", "the secret that revokes a certificate"),
            Found::Evidence { last, is_intact } => {
                self.state("evidence", "a user's record of her signatures");
                self.line("records", if is_intact { "intact" } else { "DAMAGED" });
                self.field("intact", is_intact);
                if let Some(signature) = last {
                    self.line("", "").line("last_signature", "").sas_claims(&signature);
                }
                self
            }
            Found::Chain(index) => {
                self.state("chain", "a cache of a user's hash chain").number("index", index)
            }
            Found::Batch(batch) => self
                .state("batch", "a replica's guard against a restored database")
                .number("last_batch", batch as u64),
            Found::Database => self.state("database", "a mediator's record of what it has signed"),
            Found::Revocation(time) => {
                self.state("revocation", "a CA's record of a revocation").text("revoked_at", time)
            }
            Found::Epoch(epoch) => self
                .state("epoch", "a CA's count of replaced replicas")
                .number("epoch", epoch.into()),
        }
    }

    fn state(&mut self, name: &str, meaning: &str) -> &mut Self {
        self.text("kind", Kind::SasState).field("state", name).line("holds", meaning)
    }

    fn subject(&mut self, subject: &Subject, key_fingerprint: [u8; 32]) -> &mut Self {
        match subject {
            Subject::User { email, length, mediators, .. } => {
                let urls: Vec<_> = mediators.iter().map(ToString::to_string).collect();
                self.text("email", email).number("length", *length);
                self.line("mediators", urls.join(" ")).field("mediators", urls);
            }
            Subject::Mediator { url, key, .. } => {
                self.text("url", url).text("scheme", key.scheme()).warn(weakness(key));
            }
            _ => {}
        }
        self.identity(key_fingerprint)
    }
}
