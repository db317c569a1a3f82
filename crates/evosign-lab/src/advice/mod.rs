//! Which scheme to use, by the metrics of Cronin, Jamin, Malkin and McDaniel (section 3.1).

mod cost_file;
mod estimate;
mod metrics;
mod numbers;

use std::collections::HashMap;
use std::str::FromStr;

use evosign::Scheme;
use serde_json::json;

pub(crate) use metrics::{Costs, Ratios, cheapest, figures, grid};

use crate::report::{Chart, Headline, Report, Table, figure, row};
use crate::watch::on_one_core;
use crate::{Error, Result, Watch};

/// The options of `evosign advise`.
pub struct Question {
    pub verifications_per_signature: f64,
    pub signatures_per_update: f64,
    pub periods: Periods,
    pub post_quantum: bool,
    pub max_signature_bytes: Option<usize>,
    /// The name and contents of a file of costs, to use instead of measuring.
    pub costs: Option<(String, Vec<u8>)>,
}

#[derive(Clone, Copy)]
pub enum Periods {
    Known(u64),
    Unknown,
}

/// The paper's examples.
#[derive(Clone, Copy)]
pub enum Use {
    Ca,
    Checkbook,
    Receipts,
    Tls,
}

impl Question {
    pub fn answer(&self, watch: &Watch) -> Result<Report> {
        let ratios = Ratios::new(self.verifications_per_signature, self.signatures_per_update)?;
        let mut report = Report::new("Advice");
        let mut keygen_seconds = HashMap::new();
        let all = match &self.costs {
            Some((name, file)) => {
                cost_file::read(file, self.periods, &mut report).map_err(Error::about(name))?
            }
            None => on_one_core(|| estimate::all(self, &mut keygen_seconds, &mut report, watch))?,
        };
        // If any scheme evolves, plain schemes are not ranked and only serve for comparison.
        let evolves = all.iter().any(|each| each.evolves);
        let candidates = all.iter().filter(|each| each.evolves == evolves && self.is_of_kind(each));
        let smallest = candidates.filter_map(|each| each.signature_bytes).min();
        let allowed = self.allowed(all)?;
        let plain = allowed.iter().filter(|each| !each.evolves);
        let plain = cheapest(plain, ratios).map(|best| (best.scheme.clone(), best.m3(ratios)));
        let mut ranked: Vec<_> =
            allowed.into_iter().filter(|each| each.evolves == evolves).collect();
        ranked.sort_by(|one, other| one.m3(ratios).total_cmp(&other.m3(ratios)));
        let Some(best) = ranked.first() else {
            return Err(Error::new(self.why_unmet(smallest, watch)?));
        };

        let overhead = |each: &Costs| {
            plain.as_ref().map(|(_, cost)| each.m3(ratios) / cost).filter(|times| times.is_finite())
        };
        let star = if evolves { "*" } else { "" };
        let mut table = Table::new(
            format!("Ranking at R1 = {} and R2{star} = {}", ratios.r1, ratios.r2),
            format!(
                "scheme,M1,M2{star},M3{star},over plain,sign,verify,new period,signature bytes"
            )
            .split(','),
        );
        let mut ranking = Vec::new();
        for each in &ranked {
            let Costs { scheme, sign, verify, renewal, signature_bytes, .. } = each;
            let (m1, m2, m3) = (each.m1(ratios), each.m2(ratios), each.m3(ratios));
            table.push(row![
                scheme,
                m1,
                m2,
                m3,
                overhead(each),
                sign,
                verify,
                renewal,
                signature_bytes
            ]);
            ranking.push(json!({
                "scheme": scheme, "cost": m3, "m1": m1, "m2": m2, "m3": m3, "evolves": evolves,
                "overhead": overhead(each), "signature_bytes": signature_bytes,
            }));
        }
        let keygen = keygen_line(&best.scheme);
        let reason =
            plain.as_ref().zip(overhead(best)).filter(|_| evolves).map(|((plain, _), times)| {
                format!(
                    "It costs {} times as much as the best plain scheme, {plain}.",
                    figure(times)
                )
            });
        let caution =
            keygen_seconds.get(&best.scheme).filter(|seconds| **seconds > 1.0).map(|seconds| {
                format!("Making that key takes about {} seconds of one core.", figure(*seconds))
            });
        let mut charts = figures("", &ranked, Some(ratios));
        report.headline = Some(Headline {
            answer: format!("Use {}.", best.scheme),
            reason,
            command: keygen.clone(),
            caution,
            chart: charts.pop_if(|chart| matches!(chart, Chart::Map { .. })),
        });
        let plain = plain.as_ref().map(|(scheme, cost)| json!({ "scheme": scheme, "cost": cost }));
        for (name, value) in [
            ("ranking", json!(ranking)),
            ("best_plain", json!(plain)),
            ("overhead", json!(overhead(best))),
            ("keygen", json!(keygen)),
            ("verifications_per_signature", json!(ratios.r1)),
            ("signatures_per_update", json!(ratios.r2)),
        ] {
            report.fields.insert(name.to_owned(), value);
        }
        let section = report.section("Ranking");
        section.tables.push(table);
        section.charts = charts;
        Ok(report)
    }

    fn is_of_kind(&self, costs: &Costs) -> bool {
        !self.post_quantum || is_post_quantum(&costs.scheme)
    }

    /// Says why no scheme is left, and what would leave one. `smallest` is the least size of a
    /// signature among the schemes of the right kind.
    fn why_unmet(&self, smallest: Option<usize>, watch: &Watch) -> Result<String> {
        let Some(bytes) = smallest else {
            let reason =
                "no scheme meets the demand to be post-quantum: none is named after ML-DSA";
            return Ok(reason.to_owned());
        };
        let among = if self.costs.is_none() { "considered" } else { "listed" };
        let reason = format!(
            "no scheme meets the limit on size: of those {among}, the smallest signature has {bytes} bytes"
        );
        let shorter = match self.costs {
            None => estimate::tallest_fitting_tree(self, watch)?,
            Some(_) => None,
        };
        let Some(estimate::Fit { scheme, periods, signature_bytes, taller_fits }) = shorter else {
            return Ok(reason);
        };
        let asked = match self.periods {
            Periods::Known(asked) => format!("for {asked} periods"),
            Periods::Unknown => "for an unknown number of periods".to_owned(),
        };
        let taller = if taller_fits { ". Taller trees fit too, but take long to make" } else { "" };
        Ok(format!(
            "{reason}. That is {asked}; any number of periods up to {periods} gives one that fits, as {scheme} does with {signature_bytes} bytes{taller}"
        ))
    }

    fn allowed(&self, mut all: Vec<Costs>) -> Result<Vec<Costs>> {
        all.retain(|each| self.is_of_kind(each));
        let Some(most) = self.max_signature_bytes else { return Ok(all) };
        if let Some(Costs { scheme, .. }) = all.iter().find(|each| each.signature_bytes.is_none()) {
            return Err(Error::new(format!(
                "the size of a signature of {scheme} is not known: add a column signature_bytes"
            )));
        }
        all.retain(|each| each.signature_bytes <= Some(most));
        Ok(all)
    }
}

impl Use {
    pub(crate) const ALL: [Self; 4] = [Self::Ca, Self::Checkbook, Self::Receipts, Self::Tls];

    /// Verifications a signature, and signatures an update. The paper gives them only in words.
    pub fn ratios(self) -> (f64, f64) {
        match self {
            Self::Ca => (1000.0, 100.0),
            Self::Checkbook => (1.0, 1.0),
            Self::Receipts => (0.01, 1000.0),
            Self::Tls => (1.0, 100_000.0),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        ["ca", "checkbook", "receipts", "tls"][self as usize]
    }
}

impl FromStr for Use {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found =
            Self::ALL.into_iter().find(|each| text.trim().eq_ignore_ascii_case(each.name()));
        found.ok_or_else(|| Error::new("the uses are ca, checkbook, receipts and tls"))
    }
}

impl FromStr for Periods {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().parse() {
            Ok(periods @ 2..=0xffff_ffff_ffff) => Ok(Self::Known(periods)),
            _ if text.trim().eq_ignore_ascii_case("unknown") => Ok(Self::Unknown),
            _ => Err(Error::new("the periods are a number from 2 to 2^48 - 1, or `unknown`")),
        }
    }
}

/// How many schemes a file of costs lists, or why it cannot be read.
pub(crate) fn count_costs(file: &[u8]) -> Result<usize> {
    Ok(cost_file::read(file, Periods::Unknown, &mut Report::new("Costs"))?.len())
}

/// The `evosign keygen` command for a scheme, or `None` if `name` is no scheme expression. It uses
/// the canonical form, so that no text from a file of costs reaches a shell.
fn keygen_line(name: &str) -> Option<String> {
    let scheme: Scheme = name.parse().ok()?;
    let weak = if scheme.weakness().is_some() { " --allow-weak" } else { "" };
    Some(format!("evosign keygen -o my --scheme '{scheme}'{weak}"))
}

/// Whether ML-DSA is named, and no other base.
fn is_post_quantum(name: &str) -> bool {
    const OTHERS: [&str; 7] = ["rsa", "dsa", "25519", "effs", "rabin", "elgamal", "cardano"];
    let name = name.to_lowercase().replace(['-', '_', ' '], "");
    name.contains("mldsa") && !OTHERS.iter().any(|base| name.replace("mldsa", "").contains(base))
}
