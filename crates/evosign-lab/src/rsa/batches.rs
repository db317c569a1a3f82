//! The files that carry keys, signatures and non-recoverable parts from one step to the next.

use evosign::rsa::{HashBits, PrivateKey, PublicKey};
use evosign::text::escape;

use super::keys::MAX_KEYS;
use super::signing::{MAX_SIGNATURES, Verdict};
use super::{Key, Outcome, Signed, Signing};
use crate::report::{row, to_csv};
use crate::sheet::{Sheet, Text};
use crate::{Error, Result, Watch};

const SIGNATURE_COLUMNS: [&str; 6] = ["key", "padding", "hash", "hashbits", "message", "signature"];

/// PEM, with each key's group and label on the lines before it. `None` if a private key is lacking.
pub(crate) fn write_keys(keys: &[Key], private: bool) -> Result<Option<String>> {
    let mut batch = String::new();
    for key in keys {
        let pem = match (&key.private, private) {
            (Some(secret), true) => String::from_utf8_lossy(secret.to_pem(None)?.expose()).into(),
            (None, true) => return Ok(None),
            (_, false) => key.public.to_pem(),
        };
        let one_line = |text: &str| text.replace(char::is_control, " ");
        batch +=
            &format!("Group: {}\nLabel: {}\n{pem}", one_line(&key.group), one_line(&key.label));
    }
    Ok(Some(batch))
}

/// Reads a batch from `write_keys`, or any other program's keys one after another.
pub(crate) fn read_keys(file: &[u8], watch: &Watch) -> Result<Vec<Key>> {
    let Ok(Text { text, .. }) = Text::decode(file) else { return Ok(vec![key(file, None, None)?]) };
    let (mut keys, mut pem, mut group, mut label) = (Vec::new(), String::new(), None, None);
    for line in text.lines().map(str::trim) {
        match (line.strip_prefix("Group:"), line.strip_prefix("Label:")) {
            (Some(name), _) => group = Some(name.trim()),
            (_, Some(name)) => label = Some(name.trim()),
            _ => pem.extend([line, "\n"]),
        }
        if line.contains("-----END") {
            watch.check_cancelled()?;
            Error::check_range("the number of keys", keys.len() + 1, MAX_KEYS)?;
            let key = key(std::mem::take(&mut pem).as_bytes(), group.take(), label.take());
            keys.push(key.map_err(Error::about(format!("key {}", keys.len() + 1)))?);
        }
    }
    match keys.is_empty() || pem.contains("-----BEGIN") {
        true => Err(Error::new("it holds no RSA key in PEM, or one that is cut short")),
        false => Ok(keys),
    }
}

/// Reads the one key that `evosign rsa verify` takes from a file, such as the first of a chain of
/// certificates. It can sign if the file has that key's private half too.
pub(crate) fn read_one_key(file: &[u8]) -> Result<Key> {
    let public = PublicKey::parse(file)?;
    let is_its_half = |key: &PrivateKey| key.public_key().fingerprint() == public.fingerprint();
    let private = PrivateKey::parse(file, None).ok().filter(is_its_half);
    Ok(named(public, private, None, None))
}

pub(crate) fn write_signatures(all: &[Signed]) -> String {
    let rows = all.iter().map(|Signed { how, message, signature, .. }| {
        let hash_bits = match how.hash_bits.filter(|_| how.hash.bits().is_none()) {
            Some(HashBits::Exactly(bits)) => Some(bits),
            _ => None,
        };
        row![
            how.key + 1,
            how.padding.to_string(),
            how.hash.to_string(),
            hash_bits,
            message + 1,
            hex::encode(signature)
        ]
    });
    to_csv(
        [row!["key", "padding", "hash", "hash_bits", "message", "signature"]]
            .into_iter()
            .chain(rows),
    )
}

pub(crate) fn read_signatures(file: &[u8]) -> Result<Vec<Signed>> {
    let sheet = Sheet::find(&Text::decode(file)?.text, &SIGNATURE_COLUMNS).ok_or_else(|| {
        Error::new("no row names the columns key, padding, hash, hash_bits, message and signature")
    })?;
    Error::check_range("the number of signatures", sheet.rows.len(), MAX_SIGNATURES)?;
    let columns =
        SIGNATURE_COLUMNS.iter().map(|name| sheet.column(name)).collect::<Result<Vec<_>>>()?;
    let all = sheet.rows.iter().map(|row| {
        let cell = |at: usize| row.cell(columns[at]).trim();
        let place = |at| {
            let place = cell(at).parse::<usize>().ok().and_then(|number| number.checked_sub(1));
            place.ok_or_else(|| {
                row.error(format!("its {} is not a number from 1 up", SIGNATURE_COLUMNS[at]))
            })
        };
        let failed = |error| row.error::<evosign::Error>(error);
        let hash_bits = Some(cell(3))
            .filter(|bits| !bits.is_empty())
            .map(str::parse)
            .transpose()
            .map_err(failed)?;
        let how = Signing {
            key: place(0)?,
            padding: cell(1).parse().map_err(failed)?,
            hash: cell(2).parse().map_err(failed)?,
            hash_bits,
            trailer: None,
        };
        let signature =
            hex::decode(cell(5)).map_err(|_| row.error("its signature is not hexadecimal"))?;
        Ok(Signed { how, message: place(4)?, signature, rest: None })
    });
    all.collect()
}

/// A line for each signature: `0`, or `1` and the part in hexadecimal. `None` if none recovers.
pub(crate) fn write_rests(all: &[Signed]) -> Option<String> {
    let lines = all.iter().map(|signed| match signed.rest.as_deref() {
        Some([]) => Some("0\n".to_owned()),
        rest => rest.map(|rest| format!("1 {}\n", hex::encode(rest))),
    });
    lines.collect()
}

pub(crate) fn read_rests(file: &[u8]) -> Result<Vec<Vec<u8>>> {
    let text = Text::decode(file)?.text;
    let lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
    let rests = lines.map(|(line, number)| {
        let rest = if line == "0" { Some("") } else { line.strip_prefix('1') };
        rest.and_then(|rest| hex::decode(rest.trim_start_matches([' ', '\t', ',', ';'])).ok())
            .ok_or_else(|| Error::new(format!("line {number} is neither 0, nor 1 and hexadecimal")))
    });
    let rests = rests.collect::<Result<Vec<_>>>()?;
    match rests.is_empty() {
        true => Err(Error::new("it holds no non-recoverable parts")),
        false => Ok(rests),
    }
}

pub(crate) fn write_verdicts(
    keys: &[Key],
    all: &[Signed],
    verdicts: &[Verdict],
    weaknesses: &[Option<String>],
) -> String {
    let rows = all.iter().zip(verdicts).zip(weaknesses);
    let rows = rows.map(|((Signed { how, message, .. }, verdict), weakness)| {
        let (key, recovered) =
            (&keys[how.key], verdict.as_ref().ok().and_then(Option::as_deref).map(shown));
        let (padding, hash) = (how.padding.to_string(), how.hash.to_string());
        row![
            how.key + 1,
            key.name(),
            key.public.bits(),
            padding,
            hash,
            message + 1,
            verdict.is_ok(),
            verdict.as_ref().err().map(|not_valid| &not_valid.reason),
            recovered,
            weakness,
            Outcome::of(verdict)
        ]
    });
    let header = row![
        "key",
        "name",
        "bits",
        "padding",
        "hash",
        "message",
        "valid",
        "error",
        "recovered",
        "warning",
        "outcome"
    ];
    to_csv([header].into_iter().chain(rows))
}

/// Text as it is, and anything else with escapes.
pub(crate) fn shown(message: &[u8]) -> String {
    str::from_utf8(message).map_or_else(|_| escape(message), str::to_owned)
}

fn key(file: &[u8], group: Option<&str>, label: Option<&str>) -> Result<Key> {
    let private = PrivateKey::parse(file, None).ok();
    let public = private
        .as_ref()
        .map_or_else(|| PublicKey::parse(file), |key| Ok(key.public_key().clone()))?;
    Ok(named(public, private, group, label))
}

fn named(
    public: PublicKey,
    private: Option<PrivateKey>,
    group: Option<&str>,
    label: Option<&str>,
) -> Key {
    let label =
        label.map_or_else(|| format!("key {:.8}", public.fingerprint().to_string()), str::to_owned);
    Key { group: group.unwrap_or("imported").to_owned(), label, public, private }
}
