//! `evosign mail`.

use crate::mediators::CA;
use crate::sandbox::{Ran, Sandbox};
use crate::sas::with_alice;

fn signed(sandbox: &Sandbox, message: &str) -> String {
    sandbox.piped(&format!("mail sign -k alice {CA}"), message.as_bytes()).expect(0, "").stdout
}

fn verified(sandbox: &Sandbox, message: &str) -> Ran {
    sandbox.piped(&format!("mail verify {CA} --json"), message.as_bytes())
}

#[test]
fn mail_survives_its_journey_and_shows_what_was_changed() {
    let (sandbox, _mediator, _) = with_alice(1000);
    let (sign, verify) = (format!("mail sign -k alice {CA}"), format!("mail verify {CA} --json"));
    let message = "From: Alice <Alice@example.org>\nTo: bob@example.org\nSubject: Grüße\n\nFrom here: pay 10 € \n.\n";
    let signed = sandbox.piped(&sign, message.as_bytes()).expect(0, "").stdout;
    let boundary = signed.lines().find(|line| line.starts_with("--=_")).unwrap();
    let in_a_mailbox =
        format!("From alice Thu Jan  1 00:00:00 2026\nReceived: by a relay\n{signed}\n");
    for (mail, code, cause) in [
        (signed.clone(), 0, ""),
        (signed.replace('\n', "\r\n"), 0, ""),
        (in_a_mailbox.replace(" \n", "\n").replace("\nFrom ", "\n>From "), 0, ""),
        (signed.replace("Subject: Grüße", "Subject: Urgent"), 3, "Subject"),
        (format!("{signed}P.S. pay more\n"), 3, "text"),
        (signed.replace("pay 10", "pay 99"), 1, "not valid"),
        (signed.replace("<Alice@", "<carol@"), 1, "is from carol@example.org"),
        (format!("From: carol@example.org\n{signed}"), 1, "no single From"),
        (
            signed.replace(&format!("{boundary}--"), &format!("{boundary}\n\nmore\n{boundary}--")),
            1,
            "damaged",
        ),
        (signed.replace("Subject: Grüße", "Subject: Grüße\nSubject:"), 3, "Subject"),
        (format!("X-A: b\rSubject: Urgent\r\rPay.\n{signed}"), 1, "line 1 of its headers"),
        (format!("From a\rSubject: Urgent\n{signed}"), 1, "no evosign signature"),
        (format!("Subject : Urgent\n{signed}"), 1, "no header"),
        (signed.replace("MIME-Version", "Pay now\nMIME-Version"), 1, "no header"),
        (signed.replace(" boundary=", " boundary=e; boundary="), 1, "no evosign signature"),
        (signed.replace(" boundary=", " boundary*0=e; boundary="), 1, "no evosign signature"),
        (
            signed.replace("attachment; filename=\"signature.sas", "inline; filename=\"a.html"),
            1,
            "damaged",
        ),
        (signed.replace("Content-Disposition", "X-Pay: now\nContent-Disposition"), 1, "damaged"),
        (message.to_owned(), 1, "no evosign signature"),
    ] {
        sandbox.piped(&verify, mail.as_bytes()).expect(code, cause);
    }
    sandbox
        .piped(&sign, message.replace("<Alice@", "<carol@").as_bytes())
        .expect(2, "the key is that of alice@");

    for (mail, cause) in
        [("Hello there\n", "no header"), ("To: a@b\nTo: c@d\n\n", "more than one To")]
    {
        sandbox
            .piped(&sign, format!("From: alice@example.org\n{mail}").as_bytes())
            .expect(2, cause);
    }

    sandbox.write("sendmail", "echo \"$@\" > arguments; cat > sent");
    sandbox
        .piped(
            &format!("{sign} --sendmail sh sendmail -oem -oi -- bob@example.org"),
            message.as_bytes(),
        )
        .expect(0, "");
    assert_eq!(sandbox.text("arguments"), "-oem -oi -- bob@example.org\n");
    assert_eq!(sandbox.ok(&format!("{verify} sent")).json()["subject"], "Grüße");
    sandbox
        .piped(&format!("{sign} --sendmail false"), message.as_bytes())
        .expect(2, "was not sent");
}

#[test]
fn servers_may_tidy_headers_but_not_hide_an_address() {
    let (sandbox, _mediator, _) = with_alice(1000);
    let mail = signed(
        &sandbox,
        "From: A. Liddell <alice@example.org>\nCc: boss@example.org, Dave <d@example.org>\n\nHello.\n",
    );
    assert_eq!(mail.matches("\nDate: ").count(), 1);
    for (old, new, code) in [
        ("A. Liddell", "\"A. Liddell\"", 0),
        (" Dave", "\n\t=?utf-8?q?Dave?=", 0),
        ("A. Liddell", "The boss", 3),
        ("boss@example.org,", "=?utf-8?q?boss=40example.org=2C?=", 3),
        ("boss@example.org, Dave", "\"boss@example.org, Dave\"", 3),
        ("\nCc:", "\nReply-To: m@example.org\nCc:", 3),
        ("\nCc:", "\nX-Cc:", 3),
        ("\nDate:", "\nX-Date:", 3),
    ] {
        assert!(mail.contains(old));
        verified(&sandbox, &mail.replace(old, new)).expect(code, "");
    }
}

#[test]
fn a_footer_is_incomplete_and_unsigned_mail_is_told_from_forged_mail() {
    let (sandbox, _mediator, _) = with_alice(1000);
    let message = "From: alice@example.org\nSubject: Hello\n\nPay 10.\n";
    let mail = signed(&sandbox, message);
    let (head, entity) = mail.split_at(mail.find("Content-Type").unwrap());
    let mixed = |parts: &[&str]| {
        let parts = parts.iter().map(|part| format!("--=L\n{part}\n")).collect::<String>();
        format!("Content-Type: multipart/mixed; boundary=\"=L\"\n\n{parts}--=L--\n")
    };
    let (footer, forged) = ("\nfooter", entity.replace("Pay 10", "Pay 99"));
    for (entity, code, is_unsigned) in [
        (entity.to_owned(), 0, false),
        (mixed(&[entity, footer]), 3, false),
        (mixed(&[entity]), 3, false),
        (mixed(&[&forged, footer]), 1, false),
        (mixed(&[footer, entity]), 1, true),
        (mixed(&[&mixed(&[entity]).replace("=L", "=M"), footer]), 1, true),
        (mixed(&[entity, footer]).replace("/mixed", "/alternative"), 1, true),
        (forged.clone(), 1, false),
        ("\nPay 10.\n".to_owned(), 1, true),
    ] {
        let verdict = verified(&sandbox, &format!("{head}{entity}")).expect(code, "").json();
        assert_eq!(verdict["unsigned"], is_unsigned, "{entity}");
    }
    let plain = sandbox.piped(&format!("mail verify {CA}"), message.as_bytes());
    assert!(plain.expect(1, "").stdout.contains("NOT SIGNED"));
}

#[test]
fn the_signed_part_has_seven_bits_and_base64_in_76_columns() {
    let (sandbox, _mediator, _) = with_alice(1000);
    let narrow = format!("{}\n", "AAEC".repeat(16)).repeat(3);
    for (rest, expected) in [
        (
            &*format!("Content-Transfer-Encoding: base64\n\n{narrow}"),
            &*format!("\n{}\n", "AAEC".repeat(19)),
        ),
        ("Content-Disposition: attachment; filename=\"é\"\n\nx", "filename*0*=utf-8''%C3%A9"),
        ("Content-Description: é\n\nx", "=?utf-8?B?w6k=?="),
        ("Content-Type: message/rfc822\n\nSubject: é\n\né", "message/rfc822"),
        ("Content-Type: message/rfc822\n\nFrom: é <e@example.org>\n\nx", "message/global"),
        ("Content-Type: multipart/signed; boundary=s\n\n--s\n\né\n--s--", "message/global"),
    ] {
        let mail = signed(&sandbox, &format!("From: alice@example.org\n{rest}\n"));
        assert!(mail.is_ascii() && mail.contains(expected), "{mail}");
        verified(&sandbox, &mail).expect(0, "");
    }
}

#[test]
fn text_that_a_decoder_would_drop_counts_as_a_change() {
    let (sandbox, _mediator, _) = with_alice(1000);
    let mail = signed(&sandbox, "From: alice@example.org\nSubject: Pay 100\n\nHi\n");
    let changed = mail.replace("Subject: Pay 100", "Subject: Pay 100 =?utf-8?q?０００?=");
    verified(&sandbox, &changed).expect(3, "Subject");
}
