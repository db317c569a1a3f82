//! `evosign bench`, `advise` and `lab`.

use std::path::PathBuf;

use evosign_lab::{Periods, Question, Server, Size, Study, Use, Watch};

use crate::failure::{Failure, Result};
use crate::output::{self, Output, check_spares};
use crate::report::Report;
use crate::{input, meter, say};

type Results = evosign_lab::Report;
type Format = fn(&Results) -> String;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").args(["scheme", "study"]).required(true))]
pub(crate) struct Bench {
    /// The schemes to measure side by side
    #[arg(long, value_name = "EXPR", num_args = 1..)]
    scheme: Vec<String>,

    /// How many periods to evolve each key through
    #[arg(long, value_name = "N", default_value_t = 255, conflicts_with = "study")]
    periods: usize,

    /// How many keys of each scheme to measure [default: 10], or how many rounds of a study to run
    #[arg(long, value_name = "N")]
    trials: Option<usize>,

    /// Measure the algorithms as published, without the cache of tree nodes that speeds up updates
    #[arg(long, conflicts_with = "study")]
    textbook: bool,

    /// Repeat a paper's experiment, in under five minutes: fss, flow, effs, rsa or sas
    #[arg(long, value_name = "NAME")]
    study: Option<Study>,

    /// Run the study at the paper's full size, which can take hours
    #[arg(long, conflicts_with_all = ["scheme", "quick"])]
    full: bool,

    /// Run a tiny version of the study in seconds. Its figures are too rough to rely on
    #[arg(long, conflicts_with = "scheme")]
    quick: bool,

    /// Write every individual timing to this file, as CSV
    #[arg(long, value_name = "FILE")]
    samples: Option<PathBuf>,

    #[command(flatten)]
    formats: Formats,
}

#[derive(clap::Args)]
pub(crate) struct Advise {
    /// How many times each signature is verified, on average; under 1 if most never are
    #[arg(long, value_name = "R1")]
    verifications_per_signature: Option<f64>,

    /// How many signatures are made in a period
    #[arg(long, value_name = "R2")]
    signatures_per_update: Option<f64>,

    /// Take both of those numbers from an example workload: ca, checkbook, receipts or tls
    #[arg(long = "use", value_name = "NAME")]
    example: Option<Use>,

    /// How many periods the key must last
    #[arg(long, value_name = "N|unknown", default_value = "unknown")]
    periods: Periods,

    /// Consider only schemes that withstand a quantum computer
    #[arg(long)]
    post_quantum: bool,

    /// Consider only schemes whose signatures are at most N bytes long
    #[arg(long, value_name = "N")]
    max_signature_bytes: Option<usize>,

    /// Read the costs from a CSV file instead of measuring them. Its columns are scheme, keygen,
    /// sign, verify and, optionally, update
    #[arg(long, value_name = "FILE.csv")]
    costs: Option<PathBuf>,

    #[command(flatten)]
    formats: Formats,
}

#[derive(clap::Args)]
pub(crate) struct Lab {
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

#[derive(clap::Args)]
struct Formats {
    /// Report as JSON
    #[arg(long)]
    json: bool,

    /// Write the results as CSV; `-` is standard output
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,

    /// Write the results and their charts as one self-contained web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Replace existing files
    #[arg(long)]
    force: bool,
}

impl Bench {
    pub(crate) fn run(self) -> Result<()> {
        let Self { scheme: schemes, periods, textbook, .. } = self;
        let Some(study) = self.study else {
            let bench = evosign_lab::Bench {
                schemes,
                periods,
                trials: self.trials.unwrap_or(10),
                textbook,
            };
            let csv = Results::measurements_to_csv;
            return self.formats.deliver(csv, &self.samples, None, |watch| bench.run(watch));
        };
        if self.samples.is_some() && matches!(study, Study::Flow | Study::Effs | Study::Sas) {
            return Err(Failure::new("this study keeps only medians").hint("leave out --samples"));
        }
        let size = match (self.quick, self.full) {
            (true, _) => Size::Quick,
            (_, true) => Size::Full,
            _ => Size::Usual,
        };
        self.formats.deliver(Results::tables_to_csv, &self.samples, None, |watch| {
            study.run(size, self.trials, watch)
        })
    }
}

impl Advise {
    pub(crate) fn run(self) -> Result<()> {
        let ratios = [self.verifications_per_signature, self.signatures_per_update];
        if self.example.is_none() && ratios.contains(&None) {
            return Err(Failure::new("the workload is not given").hint(
                "add --use ca|checkbook|receipts|tls, or both --verifications-per-signature and --signatures-per-update",
            ));
        }
        let (r1, r2) = self.example.map(Use::ratios).unwrap_or_default();
        let read = |path: &PathBuf| {
            input::read_small(path).map(|file| (path.display().to_string(), file.to_vec()))
        };
        let question = Question {
            verifications_per_signature: self.verifications_per_signature.unwrap_or(r1),
            signatures_per_update: self.signatures_per_update.unwrap_or(r2),
            periods: self.periods,
            post_quantum: self.post_quantum,
            max_signature_bytes: self.max_signature_bytes,
            costs: self.costs.as_ref().map(read).transpose()?,
        };
        self.formats.deliver(Results::tables_to_csv, &None, self.costs.as_ref(), |watch| {
            question.answer(watch)
        })
    }
}

impl Lab {
    pub(crate) fn run(self) -> Result<()> {
        let server = Server::bind(self.port.unwrap_or(0))?;
        say::note("open this address in a browser, and stop the lab with Ctrl-C");
        output::print(server.url() + "\n")?;
        Ok(server.run()?)
    }
}

impl Formats {
    /// Runs `measure`, and writes its results in each format that was asked for. The output paths
    /// are checked first, since measuring may take long.
    fn deliver(
        &self,
        csv: Format,
        samples: &Option<PathBuf>,
        read: Option<&PathBuf>,
        measure: impl FnOnce(&Watch) -> evosign_lab::Result<Results>,
    ) -> Result<()> {
        let mut files: Vec<(Output, Format)> = Vec::new();
        for (path, format) in
            [(&self.csv, csv), (&self.html, Results::to_html), (samples, Results::samples_to_csv)]
        {
            let Some(path) = path else { continue };
            let output = Output::for_report(path, self.force, Results::is_start_of_one)?;
            if files.iter().any(|(other, _)| other.is_same(&output))
                || self.json && output.is_stdout()
            {
                return Err(Failure::new("two results would go there").concerning(path));
            }
            files.push((output, format));
        }
        check_spares(files.iter().map(|(output, _)| output), read)?;

        let results = meter::stages(measure)?;
        // Try every output even if one fails, so that a full disk does not lose the measurement.
        let written: Vec<_> = files
            .iter()
            .map(|(output, format)| output.write(format(&results).as_bytes()))
            .collect();
        if self.json {
            let mut report = Report::default();
            for (name, value) in results.to_json() {
                report.field(&name, value);
            }
            report.print(true)?;
        } else if !files.iter().any(|(output, _)| output.is_stdout()) {
            output::print(results.to_string())?;
        }
        written.into_iter().collect()
    }
}
