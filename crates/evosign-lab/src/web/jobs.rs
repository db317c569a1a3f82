//! The jobs that the page can ask the server for. Fields may be added, but none is taken away.

use std::collections::HashMap;

use evosign::rsa::HashBits;
use serde::Deserialize;
use serde_json::{Value, json};

use super::upload::Upload;
use super::verdicts::{self, Single};
use crate::report::{Measurement, Report};
use crate::rsa::{self, Key, Outcome, Plan, Signed, Signing, batches, messages};
use crate::watch::on_one_core;
use crate::{Bench, Error, Question, Result, Size, Study, Watch, advice};

#[derive(Deserialize)]
#[serde(tag = "job", rename_all = "kebab-case")]
pub(super) enum Job {
    Keygen(Plan),
    Sign {
        keys: String,
        messages: Messages,
        padding: String,
        /// The hashes to sign with, by the name of a group of keys.
        hashes: HashMap<String, Vec<String>>,
        hash_bits: String,
        trailer: Option<String>,
        allow_weak: bool,
    },
    Verify {
        keys: String,
        messages: Option<Messages>,
        signatures: String,
        rests: Option<String>,
    },
    /// Like `Verify`, for one uploaded signature. The page has `JudgeOne` instead; this serves
    /// clients of the first release.
    VerifyOne {
        keys: String,
        message: Option<Upload>,
        signature: Upload,
        rest: Option<Upload>,
        padding: String,
        hash: String,
        hash_bits: String,
    },
    /// Gives the command's verdict on one uploaded signature.
    JudgeOne(Single),
    /// Reads a file as `evosign rsa verify` does, where `ReadKeys` reads a batch.
    ReadKey {
        file: Upload,
    },
    ReadCosts {
        file: Upload,
    },
    ReadKeys {
        file: Upload,
    },
    ReadMessages {
        file: Upload,
    },
    ReadSignatures {
        file: Upload,
    },
    ReadRests {
        file: Upload,
    },
    Bench(Bench),
    Study {
        study: String,
        size: Size,
    },
    Advise {
        r1: f64,
        r2: f64,
        periods: String,
        post_quantum: bool,
        max_signature_bytes: Option<usize>,
        costs: Option<Upload>,
    },
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Messages {
    List(Vec<String>),
    One(Upload),
}

impl Job {
    pub(super) fn run(self, watch: &Watch) -> Result<Value> {
        Ok(match self {
            Self::Keygen(plan) => {
                let (keys, times) = on_one_core(|| plan.generate(watch))?;
                json!({ "keys": held_keys(&keys, watch)?, "shown": timings("Key generation", times) })
            }
            Self::Sign { keys, messages, padding, hashes, hash_bits, trailer, allow_weak } => {
                let trailer = trailer.map(|trailer| trailer.parse()).transpose()?;
                let (keys, mut ways) = (batches::read_keys(keys.as_bytes(), watch)?, Vec::new());
                for (at, key) in keys.iter().enumerate() {
                    for hash in hashes.get(&key.group).into_iter().flatten() {
                        ways.push(Signing { trailer, ..way(at, &padding, hash, &hash_bits)? });
                    }
                }
                let made_from = json!({ "keys": batches::write_keys(&keys, false)?, "messages": messages.csv() });
                let (all, times) = rsa::sign(&keys, &ways, &messages.bytes()?, allow_weak, watch)?;
                let first = all.first().map(|first| {
                    json!([hex::encode(&first.signature), first.rest.as_ref().map(hex::encode)])
                });
                let rests = batches::write_rests(&all).map(|text| held(text, all.len()));
                let signatures = held(batches::write_signatures(&all), all.len());
                json!({
                    "signatures": signatures, "rests": rests, "first": first, "made_from": made_from,
                    "shown": timings("Signing", times),
                })
            }
            Self::Verify { keys, messages, signatures, rests } => {
                let mut all = batches::read_signatures(signatures.as_bytes())?;
                if let Some(rests) =
                    rests.map(|rests| batches::read_rests(rests.as_bytes())).transpose()?
                {
                    if rests.len() != all.len() {
                        return Err(Error::new(format!(
                            "there are {} signatures, but {} non-recoverable parts",
                            all.len(),
                            rests.len()
                        )));
                    }
                    all.iter_mut().zip(rests).for_each(|(signed, rest)| signed.rest = Some(rest));
                }
                verify(&batches::read_keys(keys.as_bytes(), watch)?, &all, messages, watch)?
            }
            Self::VerifyOne { keys, message, signature, rest, padding, hash, hash_bits } => {
                let keys = batches::read_keys(keys.as_bytes(), watch)?;
                let signature =
                    signature.read(|file| Ok(keys[0].public.parse_signature(file)?))?;
                let how = way(0, &padding, &hash, &hash_bits)?;
                let rest = rest.map(|rest| rest.bytes()).transpose()?;
                let signed = Signed { how, message: 0, signature, rest };
                verify(&keys, &[signed], message.map(Messages::One), watch)?
            }
            Self::JudgeOne(single) => single.judge()?,
            Self::ReadKey { file } => held_keys(&[file.read(batches::read_one_key)?], watch)?,
            Self::ReadCosts { file } => json!({ "count": file.read(advice::count_costs)? }),
            Self::ReadKeys { file } => {
                held_keys(&file.read(|bytes| batches::read_keys(bytes, watch))?, watch)?
            }
            Self::ReadMessages { file } => {
                let (list, remarks) = file.read(|bytes| messages::read(&file.name, bytes))?;
                json!({ "csv": messages::write(&list), "list": list, "remarks": remarks })
            }
            Self::ReadSignatures { file } => {
                let all = file.read(batches::read_signatures)?;
                held(batches::write_signatures(&all), all.len())
            }
            Self::ReadRests { file } => {
                let count = file.read(batches::read_rests)?.len();
                held(crate::sheet::Text::decode(&file.bytes()?)?.text, count)
            }
            Self::Bench(bench) => shown(&bench.run_lines(watch)?, true),
            Self::Study { study, size } => {
                shown(&study.parse::<Study>()?.run(size, None, watch)?, false)
            }
            Self::Advise { r1, r2, periods, post_quantum, max_signature_bytes, costs } => {
                let costs =
                    costs.map(|file| file.bytes().map(|bytes| (file.name, bytes))).transpose()?;
                let question = Question {
                    verifications_per_signature: r1,
                    signatures_per_update: r2,
                    periods: periods.parse()?,
                    post_quantum,
                    max_signature_bytes,
                    costs,
                };
                shown(&question.answer(watch)?, false)
            }
        })
    }
}

impl Messages {
    /// A list, as the page exports it.
    fn csv(&self) -> Option<String> {
        match self {
            Self::List(list) => Some(messages::write(list)),
            Self::One(_) => None,
        }
    }

    fn bytes(self) -> Result<Vec<Vec<u8>>> {
        match self {
            Self::List(list) => Ok(list.into_iter().map(String::into_bytes).collect()),
            Self::One(file) => Ok(vec![file.bytes()?]),
        }
    }
}

fn way(key: usize, padding: &str, hash: &str, hash_bits: &str) -> Result<Signing> {
    let hash_bits = Some(hash_bits.parse::<HashBits>()?);
    Ok(Signing { key, padding: padding.parse()?, hash: hash.parse()?, hash_bits, trailer: None })
}

fn verify(
    keys: &[Key],
    all: &[Signed],
    messages: Option<Messages>,
    watch: &Watch,
) -> Result<Value> {
    let messages = messages.map(Messages::bytes).transpose()?;
    let (verdicts, times) = rsa::verify(keys, all, messages.as_deref(), watch)?;
    let weaknesses = rsa::weaknesses(keys, all);
    let count = |outcome| verdicts.iter().filter(|each| Outcome::of(each) == outcome).count();
    let (valid, unchecked) = (count(Outcome::Valid), count(Outcome::Unchecked));
    let mut report = Report::new("Verifying");
    report.section("Verdicts").tables.push(verdicts::table(keys, all, &verdicts, &weaknesses));
    rsa::tabulate(&mut report, times, |_| true);
    // The page opens the first section. With no failure to show, the times matter more.
    if valid == all.len() {
        report.sections.rotate_left(1);
    }
    let first = verdicts.first().map(|verdict| match verdict {
        Ok(recovered) => json!({
            "recovered": recovered.as_deref().map(batches::shown), "warning": weaknesses[0],
        }),
        Err(not_valid) => json!({ "error": not_valid.reason }),
    });
    Ok(json!({
        "valid": valid, "unchecked": unchecked, "count": all.len(), "first": first,
        "csv": batches::write_verdicts(keys, all, &verdicts, &weaknesses),
        "shown": shown(&report, true),
    }))
}

fn held_keys(keys: &[Key], watch: &Watch) -> Result<Value> {
    watch.begin("judging keys", keys.len());
    let list = keys.iter().map(|key| {
        let audit = match &key.private {
            Some(private) => private.audit_unless_cancelled(None, None, watch.progress())?,
            None => key.public.audit(None, None)?,
        };
        watch.step()?;
        Ok(json!({
            "group": key.group, "label": key.label, "bits": key.public.bits(), "proof": audit.proof.to_string(),
            "fingerprint": key.public.fingerprint().to_string(), "weaknesses": audit.weaknesses,
        }))
    });
    let list = list.collect::<Result<Vec<_>>>()?;
    Ok(
        json!({ "private": batches::write_keys(keys, true)?, "public": batches::write_keys(keys, false)?, "list": list }),
    )
}

fn held(text: String, count: usize) -> Value {
    json!({ "text": text, "count": count })
}

fn timings(title: &str, times: Vec<Measurement>) -> Value {
    let mut report = Report::new(title);
    rsa::tabulate(&mut report, times, |_| true);
    shown(&report, true)
}

fn shown(report: &Report, is_of_measurements: bool) -> Value {
    match is_of_measurements {
        true => {
            json!({ "report": report, "csv": report.measurements_to_csv(), "samples": report.samples_to_csv() })
        }
        false => json!({ "report": report, "csv": report.tables_to_csv() }),
    }
}
