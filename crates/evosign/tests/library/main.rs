//! The library, through its public API.

mod cancelling;
mod costs;
mod expressions;
mod files;
mod fixtures;
mod flow_receivers;
mod flows;
mod held_periods;
mod key_files;
mod key_pairs;
mod keys;
#[path = "../../examples/outside_scheme.rs"]
mod outside;
mod peer;
mod properties;
mod public_key_files;
mod receipts;
mod rejections;
mod rejections_of_packets;
mod releases;
mod rsa;
mod trust;
mod x509;

use evosign::{KeyOptions, Scheme, SigningKey, hazmat};

fn scheme(expression: &str) -> Scheme {
    outside::registry().unwrap().parse(expression).unwrap()
}

fn seeded_with(expression: &str, seed: u8, options: &KeyOptions) -> SigningKey {
    hazmat::key_from_seed(&scheme(expression), &[seed; 32], &options.clone().allow_weak(true))
        .unwrap()
}

fn seeded(expression: &str, seed: u8) -> SigningKey {
    seeded_with(expression, seed, &KeyOptions::new())
}

fn reloaded(key: &SigningKey) -> SigningKey {
    let saved = hazmat::export_secret(key).unwrap();
    hazmat::import_secret(saved.expose(), &outside::registry().unwrap()).unwrap()
}

/// One text as editors, shells and mail programs save it.
fn as_people_save(text: &str) -> Vec<Vec<u8>> {
    let windows = text.replace('\n', "\r\n");
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
    vec![
        text.into(),
        text.trim_end().into(),
        windows.clone().into(),
        text.replace('\n', "\r").into(),
        format!("\u{feff}{windows}").into(),
        format!("\n  {}\n\n", text.replace('\n', " \t\n\u{a0}")).into(),
        utf16(&format!("\u{feff}{windows}"), u16::to_le_bytes),
        utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
        utf16(text, u16::to_le_bytes),
    ]
}

fn hard_wrapped(text: &str, width: usize) -> String {
    let lines = text.lines().flat_map(|line| line.as_bytes().chunks(width));
    lines.map(|line| format!("{}\n", str::from_utf8(line).unwrap())).collect()
}
