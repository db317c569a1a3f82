//! The numbers behind each kind of chart. `page/charts.js` draws them.

use serde::Serialize;

use super::{Measurement, Table};
use crate::stats::Summary;

/// The most samples in one series of a chart. More would make the page heavy and its histograms no
/// different.
const MOST_SAMPLES: usize = 2000;

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum Chart {
    /// Drawn three times: as histograms, as boxes, and as means with their intervals.
    Spread {
        title: String,
        series: Vec<Spread>,
    },
    Lines(Lines),
    /// The cheapest scheme over two ratios. All places are their logarithms to base 10.
    Map {
        title: String,
        y: &'static str,
        step: f64,
        regions: Vec<Region>,
        marks: Vec<(String, f64, f64)>,
    },
}

#[derive(Serialize)]
pub(crate) struct Spread {
    name: String,
    summary: Summary,
    samples: Vec<f64>,
}

/// A line chart with two logarithmic axes.
#[derive(Serialize)]
pub(crate) struct Lines {
    pub(crate) title: String,
    pub(crate) x: &'static str,
    pub(crate) x_base: u32,
    pub(crate) y: &'static str,
    pub(crate) series: Vec<Line>,
}

#[derive(Serialize)]
pub(crate) struct Line {
    pub(crate) name: String,
    pub(crate) points: Vec<[f64; 2]>,
}

/// Where one scheme is the cheapest: each place, with the runner-up's cost over its own.
#[derive(Serialize)]
pub(crate) struct Region {
    pub(crate) name: String,
    pub(crate) cells: Vec<[f64; 3]>,
}

impl Spread {
    pub(super) fn of(Measurement { scheme, summary, samples, .. }: &Measurement) -> Self {
        // Use an odd stride: a tree's update costs repeat at powers of two, so an even one would
        // bias the sample.
        let stride = samples.len().div_ceil(MOST_SAMPLES) | 1;
        let samples = samples.iter().step_by(stride).map(|time| (time * 1e3).round() / 1e3);
        Self { name: scheme.clone(), summary: summary.clone(), samples: samples.collect() }
    }
}

impl Table {
    /// A line for each row, if the columns are sizes of blocks.
    pub(crate) fn by_block(&self, y: &'static str) -> Chart {
        self.lines("packets in a block", y)
    }

    /// A line for each row, if the columns are headed by the numbers that `x` names.
    pub(crate) fn lines(&self, x: &'static str, y: &'static str) -> Chart {
        let line = |row: &Vec<serde_json::Value>| {
            let point = |(column, cell): (&String, &serde_json::Value)| {
                Some([column.parse().ok()?, cell.as_f64().filter(|value| *value > 0.0)?])
            };
            let points = self.columns.iter().zip(row).filter_map(point).collect();
            Line { name: row[0].as_str().unwrap_or_default().to_owned(), points }
        };
        let series = self.rows.iter().map(line).collect();
        Chart::Lines(Lines { title: self.title.clone(), x, x_base: 2, y, series })
    }
}
