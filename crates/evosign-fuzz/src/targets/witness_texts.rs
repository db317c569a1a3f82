//! Receipts, policies, signed checkpoints, secrets, and what a witness is sent.

use std::sync::LazyLock;

use evosign::file::{Digest, FileSignature};
use evosign::witness::parts::{Cosigned, Note, Role, SecretFile};
use evosign::witness::{Policy, Receipt};
use evosign::{Progress, Registry, Timestamp, TrustedKeys};
use evosign_witness::protocol::{Enrolment, STATUS, Sealed, Status, Submission};

use crate::fixtures::read_witnessed as read;
use crate::input::utf16;

struct Known {
    keys: TrustedKeys,
    signature: FileSignature,
    digest: Digest,
    receipt: Receipt,
    policy: Policy,
}

static KNOWN: LazyLock<Known> = LazyLock::new(|| {
    let signature = FileSignature::parse(&read("b.evosig")).unwrap();
    let algorithm = signature.claimed_statement().digest().algorithm();
    Known {
        keys: TrustedKeys::parse(&read("my.pub"), &Registry::new()).unwrap(),
        digest: Digest::of_reader(&read("b")[..], algorithm, &Progress::new()).unwrap(),
        signature,
        receipt: Receipt::parse(&read("b.evosig.tlog-proof")).unwrap(),
        policy: Policy::parse(&read("w.policy")).unwrap(),
    }
});

pub(super) fn check(input: &[u8]) -> bool {
    let roles = [Role::NoteKey, Role::Cosigner, Role::Token];
    let secrets = roles.map(|role| SecretFile::parse(role, input).map(|it| it.signer()).is_ok());
    receipt(input) | policy(input) | checkpoints(input) | request(input) | secrets.contains(&true)
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let text = |name| String::from_utf8(read(name)).unwrap();
    let (receipt, policy) = (text("b.evosig.tlog-proof"), text("w.policy"));
    let (own, note) = (policy.split(' ').nth(2).unwrap(), receipt.split_once("\n\n").unwrap().1);
    let message = r#"{"witness":"w","time":1,"origin":"o","body":{"trouble":null,"seals":null}}"#;
    vec![
        utf16(receipt.as_bytes()),
        format!("{receipt}{}", text("ml-dsa.cosignature")).into(),
        format!("witness a {own}\nwitness b {}group g any a b\nquorum g\n", text("ml-dsa.vkey"))
            .into(),
        format!("old 1\n{}\n\n{note}", note.lines().nth(2).unwrap()).into(),
        format!("AAAA\n{message}").into(),
        read("my.witness/checkpoints"),
        read("w.secret"),
        policy.into(),
    ]
}

/// When the known signature was witnessed, if `receipt` shows that.
fn time_of(receipt: &Receipt, policy: &Policy) -> Option<Timestamp> {
    let verified =
        KNOWN.keys.verify_witnessed_file(&KNOWN.signature, &KNOWN.digest, receipt, policy);
    verified.ok().map(|witnessed| witnessed.time())
}

fn receipt(input: &[u8]) -> bool {
    let Ok(receipt) = Receipt::parse(input) else { return false };
    let printed = receipt.to_string();
    assert_eq!(Receipt::parse(printed.as_bytes()).unwrap(), receipt);
    if let Some(time) = time_of(&receipt, &KNOWN.policy) {
        assert_eq!(Some(time), time_of(&KNOWN.receipt, &KNOWN.policy));
        assert_eq!(printed.split('—').next(), KNOWN.receipt.to_string().split('—').next());
    }
    true
}

fn policy(input: &[u8]) -> bool {
    let Ok(policy) = Policy::parse(input) else { return false };
    assert_eq!(policy.complete_by::<()>(&vec![None; policy.witnesses().len()]), None);
    let time = time_of(&KNOWN.receipt, &policy);
    assert!(time.is_none() || time == time_of(&KNOWN.receipt, &KNOWN.policy));
    true
}

fn checkpoints(input: &[u8]) -> bool {
    let mut cosigned = Cosigned::new(KNOWN.signature.claimed_fingerprint());
    let count = cosigned.add_file(input);
    let period = cosigned.period_at(&KNOWN.policy, Timestamp::MAX);
    assert!(matches!(period, None | Some(1 | 1000 | 1001)));
    count > 0
}

fn request(input: &[u8]) -> bool {
    if let Ok(submission) = Submission::parse(input) {
        assert_eq!(submission.to_string().as_bytes(), input);
        assert_eq!(Note::parse(&submission.note.to_string()).unwrap(), submission.note);
        return true;
    }
    Sealed::<Status>::parse(STATUS, input).is_ok()
        | Sealed::<Enrolment>::parse(STATUS, input).is_ok()
}
