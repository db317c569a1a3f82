//! One file for each target, with its `check` and its `seeds`.

mod agent;
mod bundles;
mod captures;
mod cardano;
mod commits;
mod databases;
mod expressions;
mod flows;
mod genesis;
mod journals;
mod key_files;
mod key_states;
mod lab;
mod mail;
mod packed_logs;
mod proofs;
mod public_keys;
mod releases;
mod rsa;
mod sas;
mod seals;
mod signatures;
mod stolen_seals;
mod thefts;
mod witness_records;
mod witness_texts;
mod x509;

use crate::Target;

macro_rules! targets {
    ($($name:ident),*) => {
        &[$(Target { name: stringify!($name), check: $name::check, seeds: $name::seeds }),*]
    };
}

/// All of them.
pub static TARGETS: &[Target] = targets![
    expressions,
    public_keys,
    key_states,
    key_files,
    rsa,
    cardano,
    genesis,
    signatures,
    releases,
    commits,
    agent,
    seals,
    stolen_seals,
    packed_logs,
    proofs,
    bundles,
    journals,
    witness_texts,
    witness_records,
    flows,
    captures,
    sas,
    x509,
    thefts,
    mail,
    databases,
    lab
];
