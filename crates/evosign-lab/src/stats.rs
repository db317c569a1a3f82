//! The statistics of a list of times.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// Statistics of some trials. The variance, standard deviation and confidence interval are `None`
/// for a single trial.
#[derive(Clone, serde::Serialize)]
pub(crate) struct Summary {
    pub(crate) trials: usize,
    pub(crate) total: f64,
    pub(crate) mean: f64,
    pub(crate) std_dev: Option<f64>,
    pub(crate) variance: Option<f64>,
    pub(crate) ci95_low: Option<f64>,
    pub(crate) ci95_high: Option<f64>,
    pub(crate) q1: f64,
    pub(crate) median: f64,
    pub(crate) q3: f64,
    pub(crate) range: f64,
    pub(crate) min: f64,
    pub(crate) max: f64,
}

impl Summary {
    /// Summarises `samples`, which must not be empty.
    pub(crate) fn of(samples: &[f64]) -> Self {
        let (sorted, count, mean) = (sorted(samples), samples.len() as f64, mean(samples));
        let squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
        let variance = (count > 1.0).then(|| squares / (count - 1.0));
        let student = StudentsT::new(0.0, 1.0, count - 1.0).ok();
        let margin = variance
            .zip(student)
            .map(|(variance, student)| student.inverse_cdf(0.975) * (variance / count).sqrt());
        let [min, q1, median, q3, max] =
            [0.0, 0.25, 0.5, 0.75, 1.0].map(|at| quantile(&sorted, at));
        Self {
            trials: samples.len(),
            total: samples.iter().sum(),
            mean,
            std_dev: variance.map(f64::sqrt),
            variance,
            ci95_low: margin.map(|margin| mean - margin),
            ci95_high: margin.map(|margin| mean + margin),
            q1,
            median,
            q3,
            range: max - min,
            min,
            max,
        }
    }
}

pub(crate) fn mean(samples: &[f64]) -> f64 {
    samples.iter().sum::<f64>() / samples.len().max(1) as f64
}

pub(crate) fn median(samples: &[f64]) -> f64 {
    quantile(&sorted(samples), 0.5)
}

/// The least and the greatest.
pub(crate) fn span(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(least, greatest), value| {
        (least.min(value), greatest.max(value))
    })
}

fn sorted(samples: &[f64]) -> Vec<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

/// The quantile at `fraction`, interpolated linearly as NumPy does by default.
fn quantile(sorted: &[f64], fraction: f64) -> f64 {
    let at = fraction * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[at.floor() as usize], sorted[at.ceil() as usize]);
    below + (above - below) * at.fract()
}
