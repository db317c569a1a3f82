//! What a dishonest mediator, user or second CA can sign well, and a verifier must still refuse.

use std::ops::RangeInclusive;

use evosign::file::{Digest, HashAlgorithm};
use evosign::sas::{Batch, Content, HalfSignature, Request, SasSignature, Token, Use, hash_times};
use evosign::{KeyOptions, Progress, SigningKey, Theft, Timestamp, TrustedKey, hazmat};
use rcgen::{
    BasicConstraints, CertificateParams, CertificateRevocationListParams, DnType, IsCa, Issuer,
    KeyIdMethod, KeyPair,
};
use time::OffsetDateTime;

use crate::pki::{Certificate, Crl, Identity, Subject};
use crate::{Depth, Ruling, Trust, mail};

const LENGTH: u64 = 10;
const NOW: i64 = 1_800_000_000;
const URL: &str = "https://mediator.example.org";
const SEED: Token = [1; 32];

struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate: Certificate,
}

/// The parts of a signature. The mediator signs whatever they are, in its period 1.
#[derive(Clone)]
struct Draft {
    user: Certificate,
    replica: Certificate,
    content: Content,
    seed: Token,
    index: u64,
}

impl Authority {
    fn new(name: &str, identity: &Identity) -> Self {
        let (key, mut params) = (identity.key_pair().unwrap(), CertificateParams::default());
        params.distinguished_name.push(DnType::CommonName, name);
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        let certificate = Certificate::from_der(params.self_signed(&key).unwrap().der()).unwrap();
        Self { issuer: Issuer::new(params, key), certificate }
    }

    /// Each call gives another key under the same name.
    fn generate() -> Self {
        Self::new("CA", &Identity::generate().unwrap())
    }

    fn trust(&self) -> Trust {
        Trust::new(self.certificate.clone()).unwrap()
    }

    /// `valid` counts seconds from the time of signing.
    fn issue(&self, subject: Subject, valid: RangeInclusive<i64>) -> Certificate {
        let mut params = subject.params().unwrap();
        (params.not_before, params.not_after) = (date(*valid.start()), date(*valid.end()));
        let key = Identity::generate().unwrap().key_pair().unwrap();
        Certificate::from_der(params.signed_by(&key, &self.issuer).unwrap().der()).unwrap()
    }

    fn user(&self, valid: RangeInclusive<i64>) -> Certificate {
        let subject = Subject::User {
            email: "alice@example.org".into(),
            root: hash_times(&SEED, LENGTH + 1),
            length: LENGTH,
            mediators: vec![URL.parse().unwrap()],
            suicide_hash: [0; 32],
        };
        self.issue(subject, valid)
    }

    fn replica(&self, url: &str, valid: RangeInclusive<i64>) -> Certificate {
        let key = mediator_key(1).verifying_key().clone();
        self.issue(Subject::Mediator { url: url.parse().unwrap(), key }, valid)
    }

    fn draft(&self) -> Draft {
        let (user, replica) = (self.user(0..=0), self.replica(URL, 0..=0));
        Draft { user, replica, content: content(Use::File, "pay 10"), seed: SEED, index: 5 }
    }
}

impl Draft {
    fn sign(&self) -> SasSignature {
        let release = hash_times(&self.seed, self.index);
        let request =
            Request::new(self.user.id, self.content.digest(), self.index, hash_times(&release, 1));
        let time = Timestamp::from_second(NOW).unwrap();
        let batch = Batch::sign(&mediator_key(1), &self.replica.der, 0, time, &[request]).unwrap();
        let half = HalfSignature::from_bytes(&[&batch.own[0][..], &batch.shared].concat()).unwrap();
        SasSignature::new(self.content, self.user.der.clone(), half, release)
    }

    fn with(&self, change: impl FnOnce(&mut Self)) -> SasSignature {
        let mut draft = self.clone();
        change(&mut draft);
        draft.sign()
    }

    /// A whole message around the signed `part`.
    fn mail(&self, part: &str) -> String {
        let signature = self.with(|draft| draft.content = content(Use::Mail, part));
        let protocol = "application/x-evosign-sas-signature";
        format!(
            "From: alice@example.org\n\
             Content-Type: multipart/signed; protocol=\"{protocol}\"; boundary=\"b\"\n\n\
             --b\n{part}\n--b\nContent-Type: {protocol}; name=\"signature.sas\"\n\
             Content-Disposition: attachment; filename=\"signature.sas\"\n\n{signature}\n--b--\n"
        )
    }
}

fn date(seconds: i64) -> OffsetDateTime {
    OffsetDateTime::from_unix_timestamp(NOW + seconds).unwrap()
}

fn mediator_key(seed: u8) -> SigningKey {
    let scheme = "isum(2, ed25519)".parse().unwrap();
    let mut key = hazmat::key_from_seed(&scheme, &[seed; 32], &KeyOptions::new()).unwrap();
    key.evolve().unwrap();
    key
}

fn content(purpose: Use, text: &str) -> Content {
    let hash = Digest::of_reader(text.as_bytes(), HashAlgorithm::Sha256, &Progress::new());
    Content::new(purpose, hash.unwrap())
}

#[test]
fn a_good_half_does_not_excuse_a_wrong_certificate_index_or_content() {
    let identity = Identity::generate().unwrap();
    let [ca, renamed] = ["CA", "other"].map(|name| Authority::new(name, &identity));
    let (impostor, trust, honest) = (Authority::generate(), ca.trust(), ca.draft());
    let user = |user| honest.with(|draft| draft.user = user);
    let replica = |replica| honest.with(|draft| draft.replica = replica);
    let mut relabelled = honest.with(|draft| draft.content = content(Use::File, "pay 99"));
    relabelled.content = honest.content;
    let mut transferred = honest.sign();
    transferred.certificate = ca.user(0..=0).der;

    let passes = |signature: &SasSignature| {
        [Depth::Light, Depth::Full]
            .map(|depth| trust.verify(signature, &honest.content, depth).is_ok())
    };
    for index in [1, LENGTH - 1] {
        assert_eq!(passes(&honest.with(|draft| draft.index = index)), [true; 2]);
    }
    for (case, signature) in [
        ("an expired user", user(ca.user(-9..=-1))),
        ("a user who is not valid yet", user(ca.user(1..=9))),
        ("a user under another CA's name", user(renamed.user(0..=0))),
        ("an expired replica", replica(ca.replica(URL, -9..=-1))),
        ("a replica that is not valid yet", replica(ca.replica(URL, 1..=9))),
        ("a replica that she does not name", replica(ca.replica("https://other", 0..=0))),
        ("an impostor's replica", replica(impostor.replica(URL, 0..=0))),
        ("a replica under another CA's name", replica(renamed.replica(URL, 0..=0))),
        ("a user as a replica", replica(ca.user(0..=0))),
        ("the index of the public root", honest.with(|draft| draft.index = LENGTH)),
        ("the index with no link below it", honest.with(|draft| draft.index = 0)),
        ("a half for other content", relabelled),
        ("a half for another certificate", transferred),
    ] {
        assert_eq!(passes(&signature), [false; 2], "{case}");
    }
    for (case, signature) in [
        ("an impostor's user", user(impostor.user(0..=0))),
        ("the mediator's own chain", honest.with(|draft| draft.seed = [2; 32])),
    ] {
        assert_eq!(passes(&signature), [true, false], "{case}");
        assert_eq!(trust.arbitrate(&[signature]).0, Ruling::NobodyBound, "{case}");
    }
}

#[test]
fn a_user_is_released_only_by_two_digests_for_one_index_of_her_own() {
    let ca = Authority::generate();
    let first = ca.draft();
    let second = Draft { content: content(Use::File, "pay 99"), ..first.clone() };
    for (other, ruling) in [
        (second.sign(), Ruling::MediatorCheated),
        (second.with(|draft| draft.index = 4), Ruling::UserBound),
        (second.with(|draft| draft.user = ca.user(0..=0)), Ruling::UserBound),
    ] {
        assert_eq!(ca.trust().arbitrate(&[first.sign(), other]).0, ruling);
    }
}

#[test]
fn the_earliest_theft_of_the_replicas_own_key_counts() {
    let ca = Authority::generate();
    let signature = ca.draft().sign();
    for (thefts, passes) in [([(1, 3), (1, 1)], false), ([(1, 2), (2, 0)], true)] {
        let trust = ca.trust().with_thefts(thefts.map(|(seed, period)| {
            let mut key = TrustedKey::new(mediator_key(seed).verifying_key().clone());
            key.record_theft(Theft::Period(period)).unwrap();
            key
        }));
        assert_eq!(trust.verify(&signature, &signature.content, Depth::Full).is_ok(), passes);
    }
}

#[test]
fn a_certificate_has_one_encoding_and_only_a_cas_is_trusted() {
    let ca = Authority::generate();
    let user = ca.user(0..=0);
    assert!(Certificate::from_der(&[&user.der[..], &[0]].concat()).is_err());
    // What follows the signed part is not signed: the algorithm, the signature, and anything more.
    let (signed, rest) = user.der[4..].split_at(user.der.len() - 4 - 74);
    let with_parameters = b"\x30\x07\x06\x03\x2b\x65\x70\x05\x00";
    for (parts, passes) in [
        ([signed, rest, b""], true),
        ([signed, rest, b"\x05\x00"], false),
        ([signed, with_parameters, &rest[7..]], false),
    ] {
        let whole = der::Any::new(der::Tag::Sequence, parts.concat()).unwrap();
        let twin = Certificate::from_der(&der::Encode::to_der(&whole).unwrap());
        assert_eq!(twin.is_ok_and(|twin| twin.is_issued_by(&ca.certificate)), passes);
    }
    assert!(Trust::new(user).is_err());
}

#[test]
fn a_crl_counts_only_under_the_cas_own_key() {
    let [ca, impostor] = [(); 2].map(|()| Authority::generate());
    let params = CertificateRevocationListParams {
        this_update: date(0),
        next_update: date(9),
        crl_number: 1.into(),
        issuing_distribution_point: None,
        revoked_certs: Vec::new(),
        key_identifier_method: KeyIdMethod::Sha256,
    };
    let crl = crate::pki::pem("X509 CRL", params.signed_by(&ca.issuer).unwrap().der());
    assert!(Crl::verify(crl.as_bytes(), &ca.certificate).is_ok());
    assert!(Crl::verify(crl.as_bytes(), &impostor.certificate).is_err());
}

#[test]
fn mail_that_another_program_could_read_differently_is_refused() {
    let ca = Authority::generate();
    let (trust, draft) = (ca.trust(), ca.draft());
    let part = "X-Evosign-From: alice@example.org\r\n\r\npay 10";
    let honest = draft.mail(part);
    let changes = |message: String| {
        mail::verify(&trust, message.as_bytes()).ok().map(|mail| mail.unsigned_changes)
    };
    let changed = |from: &str, to: &str| {
        assert!(honest.contains(from), "{from}");
        changes(honest.replacen(from, to, 1))
    };
    assert_eq!(changed("From", "Content-Transfer-Encoding: 8bit\nFrom"), Some(vec![]));
    assert_eq!(changed("--b\n", "Pay 99.\n--b\n"), Some(vec!["text"]));
    assert_eq!(changes(Draft { seed: [2; 32], ..draft }.mail(part)), None);
    for (from, to) in [
        ("multipart/signed", "multipart/mixed"),
        ("protocol=\"application", "protocol=\"text"),
        ("boundary=\"b\"", "boundary=\"b\"; boundary=\"c\""),
        ("boundary=\"b\"", "boundary=\"b\"; boundary*0=\"c\""),
        ("boundary=\"b\"", "a=\"\\\"; boundary=\"b\""),
        ("boundary=\"b\"", "a=; boundary=\"b\""),
        ("From", "Content-Transfer-Encoding: base64\nFrom"),
        ("From", "Content-Transfer-Encoding: 7bit\nContent-Transfer-Encoding: base64\nFrom"),
        ("From", " Subject: urgent\nFrom"),
        ("From", ": urgent\nFrom"),
        ("Content-Type: application", "Content-Type: text"),
        (" name=\"signature.sas\"", " name=\"a.html\""),
        ("attachment;", "inline;"),
        ("filename=\"signature.sas\"", "filename=\"signature.sas\"; name=\"a.html\""),
    ] {
        assert_eq!(changed(from, to), None, "{to}");
    }
}
