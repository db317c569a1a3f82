//! Wong and Lam's Tables 14 to 22: each extension of eFFS, its levels, and five schemes side by side.

use std::ops::RangeInclusive;
use std::sync::Arc;

use evosign::hazmat;
use evosign::plugin::BaseScheme;

use super::flow::{self, Shape};
use super::{Range, Size, saving};
use crate::report::{Report, Table, figure, row};
use crate::watch::{Round, time_each};
use crate::{Error, Result, Watch};

const PARAMETERS: [(u32, u32); 6] = [(32, 1), (32, 2), (64, 1), (32, 4), (64, 2), (128, 1)];
/// A name, and the switches for it. The first five are for signing, and 0, 1, 5 and 6 for verifying.
const VARIANTS: [(&str, &str); 7] = [
    ("basic FFS", "large-keys, no-crt, tables(0)"),
    ("small keys", "no-crt, tables(0)"),
    ("small keys, CRT", "tables(0)"),
    ("small keys, CRT, 4-bit tables", "tables(4)"),
    ("small keys, CRT, 8-bit tables", "tables(8)"),
    ("small keys, 4-bit tables", "verifier-tables(4)"),
    ("small keys, 8-bit tables", "verifier-tables(8)"),
];
/// Enough uses for 8-bit tables to be built.
const WARM_UPS: usize = 100;
const FAMILIES: [&str; 6] = ["RSA", "Rabin", "DSA", "ElGamal", "eFFS(64, 1)", "eFFS(128, 1)"];
const SIGN: usize = 0;
const VERIFY: usize = 1;

pub(super) fn run(size: Size, rounds: usize, watch: &Watch) -> Result<Report> {
    let bits = size.pick([512, 2048, 2048]);
    let mut report = Report::new("eFFS (Wong and Lam)");
    report.note(format!("Medians of {rounds} rounds on one core, with 16-byte messages. The modulus has {bits} bits, unless a table says otherwise."));
    report.note("Signing includes the check before release. RSA's exponent is 65537, not 3. DSA and ElGamal come only with 2048 bits.");
    extensions(bits, rounds, watch, &mut report)?;
    levels(bits, rounds, watch, &mut report)?;
    five_schemes(
        size.pick([&[512, 2048], &[512, 768, 1024, 2048], &[512, 768, 1024, 2048]]),
        rounds,
        watch,
        &mut report,
    )?;
    Ok(report)
}

fn extensions(bits: u32, rounds: usize, watch: &Watch, report: &mut Report) -> Result<()> {
    let all = VARIANTS.iter().flat_map(|(_, switches)| {
        PARAMETERS.map(|(k, t)| format!("effs({k}, {t}, {bits}, no-levels, {switches})"))
    });
    let times = watch.medians(
        "the extensions",
        rounds,
        watch.prepare(all, |each| round(&each, None, watch))?,
    )?;
    let time =
        |side: usize, variant: usize, at: usize| times[variant * PARAMETERS.len() + at][side];
    let columns = PARAMETERS.map(|(k, t)| format!("({k}, {t})"));
    let section = report.section("The extensions");
    for (title, side, variants) in
        [("14: signing", SIGN, &[0, 1, 2, 3, 4][..]), ("15: verifying", VERIFY, &[0, 1, 5, 6])]
    {
        let names: Vec<_> = variants.iter().map(|variant| VARIANTS[*variant].0).collect();
        let title = format!("Table {title}, microseconds");
        section.tables.push(Table::grid(title, "(k, t)", (&names, &columns), |row, at| {
            time(side, variants[row], at)
        }));
    }
    let mut sizes = Table::new(
        "Table 16: basic FFS at 512 bits, bytes",
        ["(k, t)", "secret key", "public key", "signature"],
    );
    let mut agree = 0;
    for (k, t) in [(64, 1), (32, 2), (16, 4), (128, 1), (64, 2), (32, 4)] {
        let [secret, public, signature] =
            lens(&format!("effs({k}, {t}, 512, no-levels, large-keys)"), watch)?;
        sizes.push(row![format!("({k}, {t})"), secret, public, signature]);
        agree += usize::from(
            [secret, public, signature] == [(k + 1) * 64, (k + 1) * 64, t * 64 + k * t / 8],
        );
    }
    section.tables.push(sizes);

    let saved = |side, old, new| {
        Range::of((0..PARAMETERS.len()).map(|at| saving(time(side, old, at), time(side, new, at))))
    };
    let gain = Range::of((0..PARAMETERS.len()).map(|at| time(VERIFY, 0, at) / time(VERIFY, 1, at)));
    report.find(
        "Small keys verify an order of magnitude faster.",
        "at least 5 times, for every (k, t)",
        format!("{gain} times"),
        gain.0 >= 5.0,
    );
    for (paper, variant, least) in [
        ("The CRT saves 12 to 20% of signing.", 2, 12.0),
        ("With 4-bit tables, 45 to 55%.", 3, 45.0),
        ("With 8-bit tables, 60 to 70%.", 4, 60.0),
    ] {
        let saved = saved(SIGN, 1, variant);
        report.find(
            paper,
            &format!("at least {least}%, for every (k, t)"),
            format!("{saved}%"),
            saved.0 >= least,
        );
    }
    let saved = saved(VERIFY, 1, 6);
    report.find(
        "Tables do little for a verifier with small keys.",
        "8-bit ones save under 10%",
        format!("{saved}%"),
        saved.1 < 10.0,
    );
    report.find(
        "A key has (k + 1) n bits, and a signature t n + k t.",
        "for all six of Table 16",
        format!("{agree} of 6 agree"),
        agree == 6,
    );
    Ok(())
}

fn levels(bits: u32, rounds: usize, watch: &Watch, report: &mut Report) -> Result<()> {
    let (products, counts) = ([32, 64, 128], [1, 2, 4]);
    // Each case is the product k * t, then t, then the levels that are checked.
    let cases = products
        .iter()
        .flat_map(|product| counts.map(|t| (*product, t)))
        .filter(|(product, t)| product / t >= 32);
    let cases = cases.flat_map(|(product, t)| {
        (1..=t).flat_map(move |first| (first..=t).map(move |last| (product, t, first..=last)))
    });
    let cases: Vec<_> = cases.collect();
    let works = watch.prepare(&cases, |(product, t, levels)| {
        round(&format!("effs({}, {t}, {bits})", product / t), Some(levels.clone()), watch)
    })?;
    let times = watch.medians("levels", rounds, works)?;
    let time = |side: usize, product: u32, t: u32, levels: RangeInclusive<u32>| {
        cases
            .iter()
            .position(|case| *case == (product, t, levels.clone()))
            .map(|at| times[at][side])
    };

    let (columns, section) =
        (products.map(|product| format!("kt = {product}")), report.section("Levels"));
    let title = "Table 17: signing with levels, microseconds";
    section.tables.push(Table::grid(title, "levels", (&counts, &columns), |row, at| {
        time(SIGN, products[at], counts[row], 1..=1)
    }));
    let rows = [(1, 1), (1, 2), (2, 2), (1, 4), (2, 4), (4, 4)];
    let names = rows.map(|(level, t)| format!("{level} of {t}"));
    section.tables.push(Table::grid(
        "Table 18: verifying up to a level, microseconds",
        "level",
        (&names, &columns),
        |row, at| time(VERIFY, products[at], rows[row].1, 1..=rows[row].0),
    ));
    let rows = [(0, 2), (1, 2), (0, 4), (1, 4), (2, 4), (3, 4)];
    let axes = (
        &rows.map(|(level, t)| format!("{level} of {t}"))[..],
        &[1, 2, 3, 4].map(|level| format!("to {level}"))[..],
    );
    section.tables.push(Table::grid(
        "Table 19: raising the level at kt = 128, microseconds",
        "from",
        axes,
        |row, to| time(VERIFY, 128, rows[row].1, rows[row].0 + 1..=to as u32 + 1),
    ));

    let time = |side, product, t, levels| time(side, product, t, levels).unwrap_or(f64::NAN);
    let ratio = time(SIGN, 128, 2, 1..=1) / (time(SIGN, 64, 1, 1..=1) + time(SIGN, 128, 1, 1..=1));
    report.find(
        "One signature of two levels is cheaper than one for each level.",
        "at kt = 128",
        format!("{} times the time", figure(ratio)),
        ratio < 1.0,
    );
    let whole = time(VERIFY, 128, 4, 1..=4);
    let (first, steps) = (
        time(VERIFY, 128, 4, 1..=1) / whole,
        (1..=4).map(|level| time(VERIFY, 128, 4, level..=level)).sum::<f64>() / whole,
    );
    report.find(
        "The first of four levels takes about a quarter of the time.",
        "under 40%",
        format!("{:.0}%", 100.0 * first),
        first < 0.4,
    );
    report.find(
        "Raising the level repeats no work.",
        "four steps take under 1.25 times one check",
        format!("{} times", figure(steps)),
        steps < 1.25,
    );
    Ok(())
}

fn five_schemes(sizes: &[u32], rounds: usize, watch: &Watch, report: &mut Report) -> Result<()> {
    let expression = |family: usize, bits: u32| match family {
        0 => Some(format!("rsa-{bits}")),
        1 => Some(format!("rabin-{bits}")),
        2 | 3 => (bits == 2048).then(|| format!("{}-2048", FAMILIES[family].to_lowercase())),
        _ => Some(format!("effs({}, 1, {bits})", 64 * (family - 3))),
    };
    let all = (0..FAMILIES.len())
        .flat_map(|family| sizes.iter().filter_map(move |bits| expression(family, *bits)));
    let all: Vec<_> = all.collect();
    let lens = watch.prepare(&all, |each| lens(each, watch))?;
    let times = watch.medians(
        "five schemes",
        rounds,
        watch.prepare(&all, |each| round(each, None, watch))?,
    )?;
    let flows = watch.prepare(&all, |each| {
        let (shape, is_fast) =
            (Shape { degree: 2, block: 16, payload: 1024 }, each.starts_with("effs"));
        flow::round(&each.parse()?, shape, if is_fast { WARM_UPS as u32 } else { 2 }, None, watch)
    })?;
    let flows = watch.medians("their flows", rounds, flows)?;
    let place = |family, size: usize| {
        all.iter().position(|each| Some(each) == expression(family, sizes[size]).as_ref())
    };

    let table = |title: &str, parts: &[&str], cell: &dyn Fn(usize, usize) -> f64| {
        let names: Vec<_> = FAMILIES
            .iter()
            .flat_map(|family| parts.iter().map(move |part| format!("{family}, {part}")))
            .collect();
        Table::grid(title, "bits", (&names, sizes), |row, size| {
            place(row / parts.len(), size).map(|at| cell(at, row % parts.len()))
        })
    };
    let rate = |at: usize, side: usize| (16e6 / flows[at][side]).round();
    report.section("Five schemes").tables = vec![
        table("Table 20: sizes, bytes", &["secret key", "public key", "signature"], &|at, part| {
            lens[at][part] as f64
        }),
        table("Table 21: times, microseconds", &["sign", "verify"], &|at, side| times[at][side]),
        table(
            "Table 22: flows of 1,024-byte packets in blocks of 16, packets a second",
            &["sign", "verify"],
            &rate,
        ),
    ];

    let at = |family| place(family, sizes.len() - 1).unwrap_or_default();
    let over = |side: usize, slow: &[usize], fast: &[usize]| {
        Range::of(slow.iter().flat_map(|slow| {
            fast.iter().map(|fast| times[at(*slow)][side] / times[at(*fast)][side])
        }))
    };
    for (paper, test, ratio, least) in [
        (
            "DSA and ElGamal sign faster than RSA and Rabin.",
            "each than each, at 2048 bits",
            over(SIGN, &[0, 1], &[2, 3]),
            1.0,
        ),
        (
            "RSA and Rabin verify faster than DSA and ElGamal.",
            "each than each, at 2048 bits",
            over(VERIFY, &[2, 3], &[0, 1]),
            1.0,
        ),
        (
            "eFFS signs fastest of all.",
            "(128, 1) than each of the four, at 2048 bits",
            over(SIGN, &[0, 1, 2, 3], &[5]),
            1.0,
        ),
        (
            "eFFS verifies as fast as RSA.",
            "(128, 1) at 0.8 times its speed or more, at 2048 bits",
            over(VERIFY, &[0], &[5]),
            0.8,
        ),
    ] {
        report.find(paper, test, format!("{ratio} times as fast"), ratio.0 >= least);
    }
    let slower_side = |family| rate(at(family), SIGN).min(rate(at(family), VERIFY));
    let lead = Range::of((0..4).map(|other| slower_side(5) / slower_side(other)));
    report.find(
        "Only eFFS gives a flow high rates at both ends.",
        "its slower end beats that of each other",
        format!("by {lead} times"),
        lead.0 > 1.0,
    );
    Ok(())
}

/// Times signing, and verifying in full or only `levels`.
fn round(
    expression: &str,
    levels: Option<RangeInclusive<u32>>,
    watch: &Watch,
) -> Result<Round<'static, 2>> {
    let base = base(expression)?;
    let key =
        base.generate_unless_cancelled(evosign::random_secret(32)?.expose(), watch.progress())?;
    let (verifier, count) = (
        base.verifier(key.public_key()),
        if expression.starts_with("effs") { WARM_UPS } else { 4 },
    );
    let mut signatures = vec![vec![0; base.signature_len()]; count];
    Ok(Box::new(move || {
        let signing = time_each(count, |n| key.sign(&[n as u8; 16], &mut signatures[n]))?;
        let verifying = time_each(count, |n| match levels.clone() {
            Some(levels) => verifier.verify_levels(0, &[n as u8; 16], &signatures[n], levels),
            None => verifier.verify(0, &[n as u8; 16], &signatures[n]),
        })?;
        Ok([signing, verifying])
    }))
}

/// The lengths in bytes of the stored secret key, the public key and a signature.
fn lens(expression: &str, watch: &Watch) -> Result<[usize; 3]> {
    let base = base(expression)?;
    Ok([
        base.generate_unless_cancelled(&[1; 32], watch.progress())?.expose_secret().len(),
        base.public_key_len(),
        base.signature_len(),
    ])
}

fn base(expression: &str) -> Result<Arc<dyn BaseScheme>> {
    hazmat::base_scheme(expression).ok_or_else(|| Error::new(format!("{expression} is no base")))
}
