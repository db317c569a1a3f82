//! The paper's cost metrics and its figures of them. M1 is a verification with its share of
//! signing, M2 a signature with its share of the key, and M3 a verification with its share of both.

use super::Use;
use crate::report::{Chart, Line, Lines, Region};
use crate::{Error, Result};

/// The figures span these powers of ten, in steps of an eighth.
const R1_POWERS: (i32, i32) = (-3, 4);
const R2_POWERS: (i32, i32) = (0, 6);
const STEPS: i32 = 8;
const MOST_CURVES: usize = 10;

/// What each operation of a scheme takes, in any one unit.
#[derive(Clone, PartialEq)]
pub(crate) struct Costs {
    pub(crate) scheme: String,
    pub(crate) evolves: bool,
    /// For a plain scheme, the cost of a new key. For an evolving one, that of an update with its
    /// share of key generation.
    pub(crate) renewal: f64,
    pub(crate) sign: f64,
    pub(crate) verify: f64,
    pub(crate) signature_bytes: Option<usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct Ratios {
    /// Verifications a signature.
    pub(crate) r1: f64,
    /// Signatures a key, or an update.
    pub(crate) r2: f64,
}

impl Costs {
    pub(crate) fn m1(&self, ratios: Ratios) -> f64 {
        self.verify + self.sign / ratios.r1
    }

    pub(crate) fn m2(&self, ratios: Ratios) -> f64 {
        self.sign + self.renewal / ratios.r2
    }

    pub(crate) fn m3(&self, ratios: Ratios) -> f64 {
        self.verify + self.m2(ratios) / ratios.r1
    }
}

impl Ratios {
    pub(crate) fn new(r1: f64, r2: f64) -> Result<Self> {
        match [r1, r2].iter().all(|ratio| (1e-12..=1e18).contains(ratio)) {
            true => Ok(Self { r1, r2 }),
            false => Err(Error::new(
                "verifications a signature and signatures an update must be from 1e-12 to 1e18",
            )),
        }
    }
}

impl From<Use> for Ratios {
    fn from(example: Use) -> Self {
        let (r1, r2) = example.ratios();
        Self { r1, r2 }
    }
}

pub(crate) fn cheapest<'a>(
    all: impl IntoIterator<Item = &'a Costs>,
    at: Ratios,
) -> Option<&'a Costs> {
    all.into_iter().min_by(|one, other| one.m3(at).total_cmp(&other.m3(at)))
}

/// Every pair of ratios on the map of the cheapest schemes.
pub(crate) fn grid() -> impl Iterator<Item = Ratios> {
    steps(R1_POWERS).flat_map(|r1| steps(R2_POWERS).map(move |r2| Ratios { r1, r2 }))
}

/// The curves of M1 and M2, and the map of M3. `own` is marked beside the example uses.
pub(crate) fn figures(prefix: &str, all: &[Costs], own: Option<Ratios>) -> Vec<Chart> {
    let mut regions: Vec<_> =
        all.iter().map(|each| Region { name: each.scheme.clone(), cells: Vec::new() }).collect();
    for at in grid() {
        let mut costs: Vec<_> = all.iter().map(|each| each.m3(at)).zip(0usize..).collect();
        costs.sort_by(|one, other| one.0.total_cmp(&other.0));
        let Some((least, winner)) = costs.first() else { continue };
        let lead = costs.get(1).map_or(1.0, |(next, _)| next / least.max(f64::MIN_POSITIVE));
        regions[*winner].cells.push([at.r1.log10(), at.r2.log10(), lead.min(1e9)]);
    }
    // Of many schemes, those that win somewhere come first.
    let mut drawn: Vec<_> = all.iter().zip(&regions).collect();
    drawn.sort_by_key(|(_, region)| region.cells.is_empty());
    let drawn: Vec<_> = drawn.into_iter().map(|(each, _)| each).take(MOST_CURVES).collect();
    regions.retain(|region| !region.cells.is_empty());

    let curves = |title: String, x, powers, metric: fn(&Costs, Ratios) -> f64| {
        let line = |each: &&Costs| Line {
            name: each.scheme.clone(),
            points: steps(powers).map(|r| [r, metric(each, Ratios { r1: r, r2: r })]).collect(),
        };
        Chart::Lines(Lines {
            title,
            x,
            x_base: 10,
            y: "cost",
            series: drawn.iter().map(line).collect(),
        })
    };
    let (star, r2) = match all.iter().any(|each| each.evolves) {
        true => ("*", "R2*: signatures an update"),
        false => ("", "R2: signatures a key"),
    };
    let examples = Use::ALL.map(|example| (example.name(), Ratios::from(example)));
    let own = own.filter(|own| examples.iter().all(|(_, at)| (at.r1, at.r2) != (own.r1, own.r2)));
    let marks = examples.into_iter().chain(own.map(|own| ("yours", own)));
    vec![
        curves(
            format!("{prefix}M1: a verification with its share of signing"),
            "R1: verifications a signature",
            R1_POWERS,
            Costs::m1,
        ),
        curves(
            format!("{prefix}M2{star}: a signature with its share of the key"),
            r2,
            R2_POWERS,
            Costs::m2,
        ),
        Chart::Map {
            title: format!("{prefix}M3{star}: the cheapest scheme, shaded by its lead"),
            y: r2,
            step: 1.0 / f64::from(STEPS),
            regions,
            marks: marks
                .map(|(name, at)| (name.to_owned(), at.r1.log10(), at.r2.log10()))
                .collect(),
        },
    ]
}

fn steps((first, last): (i32, i32)) -> impl Iterator<Item = f64> {
    (first * STEPS..=last * STEPS).map(|step| 10f64.powf(f64::from(step) / f64::from(STEPS)))
}
