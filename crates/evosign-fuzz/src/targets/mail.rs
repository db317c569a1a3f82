//! Mail, to verify and to sign.

use std::sync::LazyLock;

use evosign::SigningKey;
use evosign::sas::{Batch, Content, HalfSignature, Request, SasSignature};
use evosign::store::{Access, KeyFile};
use evosign_mediator::mail::{self, VerifiedMail};
use evosign_mediator::parsers::sign_mail;

use super::sas::TRUST;
use crate::fixtures::{Scratch, read};

const SIGNER: &str = "alice@example.org";
const UNSIGNED: [&[u8]; 4] = [
    b"From: \"A. \\\"L\\\"\" <alice@example.org>\nCc: Team: a@b (A (1)), =?utf-8?q?Zo=C3=AB?= <z@b>;\n\
      Content-Disposition: attachment; filename=\"caf\xc3\xa9\"\nContent-Type: message/rfc822\n\n\
      From: Zo\xc3\xab <z@b>\n\nHello\n",
    b"From alice Fri Jan 1\nFrom: Alice <alice@example.org>\nSubject: =?utf-8?Q?Gr=C3=BC=C3=9Fe?=\n\
      To: bob@example.org,\n carol@example.org\n\nFrom here \n.\ncaf\xe9\n",
    b"From: alice@example.org\r\nContent-Type: multipart/mixed; boundary=\"b\"\r\n\r\n--b\r\n\
      Content-Transfer-Encoding: quoted-printable\r\n\r\ncaf=E9 \xe9=\r\n\r\n--b\r\n\
      Content-Type: image/png\r\nContent-Transfer-Encoding: base64\r\n\r\nAAEC \r\n--b--\r\n",
    b"From: alice@example.org\nContent-Type: multipart/digest; boundary=d\n\n--d\n\n\
      Subject: inner\nContent-Transfer-Encoding: binary\n\n\0\r\n--d\n\
      Content-Type: multipart/signed; boundary=s\n\n--s\n\nas it is \n--s--\n--d--\n",
];

static SIGNED: LazyLock<VerifiedMail> =
    LazyLock::new(|| mail::verify(&TRUST, &read("sas/hello.eml")).unwrap());
/// The mediator's key, and a stored signature whose hash chain links `sign` reuses.
static MEDIATOR: LazyLock<(SigningKey, SasSignature)> = LazyLock::new(|| {
    let scratch = Scratch::new();
    let file = KeyFile::open(scratch.write("key", &read("sas/med.key")), &Access::new());
    (file.unwrap().take_period().unwrap(), SasSignature::parse(&read("sas/order.txt.sas")).unwrap())
});

pub(super) fn check(input: &[u8]) -> bool {
    if let Ok(verified) = mail::verify(&TRUST, input) {
        assert_eq!((&verified.content, &verified.subject), (&SIGNED.content, &SIGNED.subject));
        return true;
    }
    let Ok(signed) = sign_mail(SIGNER, input, |content| Ok(sign(content))) else { return false };
    let verified = mail::verify(&TRUST, &signed).unwrap();
    assert_eq!(verified.unsigned_changes, [""; 0]);
    assert!(verified.content.is_ascii());
    true
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    UNSIGNED.map(Vec::from).into_iter().chain([read("sas/hello.eml")]).collect()
}

fn sign(content: &Content) -> SasSignature {
    let (key, SasSignature { certificate, half, release, .. }) = &*MEDIATOR;
    let old = half.claimed_request();
    let request = Request::new(old.certificate, content.digest(), old.index, old.token);
    let batch = Batch::sign(key, half.claimed_certificate(), 1, half.claimed_time(), &[request]);
    let Batch { own, shared, .. } = batch.unwrap();
    let half = HalfSignature::from_bytes(&[&own[0][..], &shared].concat()).unwrap();
    SasSignature::new(*content, certificate.clone(), half, *release)
}
