//! Cronin, Jamin, Malkin and McDaniel's Tables 1 to 3, and keys of which few periods are used.

use super::{Range, Size};
use crate::advice::{Costs, Ratios, cheapest, figures, grid};
use crate::bases::Counted;
use crate::report::{Report, Table, figure, row};
use crate::schemes::Walked;
use crate::stats::median;
use crate::{Bench, Result, Use, Watch};

/// The index of each construction among the four that are measured over one base.
const BMTREE: usize = 0;
const ISUM: usize = 1;
const PRODUCT: usize = 2;
const MMM: usize = 3;

struct Data {
    /// RSA, DSA and ECDSA for the short term, and then RSA and ECDSA for the long.
    bases: Vec<Walked>,
    /// Four constructions over RSA, and then over ECDSA.
    known: Vec<Walked>,
    /// The constructions of `known` with larger keys, of which the same few periods are used.
    unknown: Vec<Walked>,
    /// Three heights over each of four bases.
    trees: Vec<Walked>,
}

pub(super) fn run(size: Size, trials: usize, watch: &Watch) -> Result<Report> {
    let [short_rsa, long_rsa] =
        size.pick([["rsa-512", "rsa-768"], ["rsa-1024", "rsa-1536"], ["rsa-1024", "rsa-1536"]]);
    let height: u32 = size.pick([4, 8, 8]);
    let used = (1 << height) - 1;
    let walk = |name, schemes: Vec<String>, periods, trials| {
        let all = schemes.iter().map(|each| Counted::new(each)).collect::<Result<Vec<_>>>()?;
        Bench { schemes, periods, trials, textbook: true }.walk(&all, name, watch)
    };
    let four = |height: u32, epochs| {
        let half = height / 2;
        let over = |base| {
            [
                format!("bmtree({height}, {base})"),
                format!("isum({height}, {base})"),
                format!("product(isum({half}, {base}), isum({half}, {base}))"),
                format!("mmm({epochs}, {base})"),
            ]
        };
        [short_rsa, "ecdsa-p256"].map(over).concat()
    };
    let (tree_bases, heights) =
        ([short_rsa, long_rsa, "ecdsa-p256", "ecdsa-p384"], [height, height + 1, height + 4]);
    let trees = tree_bases.map(|base| heights.map(|height| format!("bmtree({height}, {base})")));
    let bases = [short_rsa, "dsa-2048", "ecdsa-p256", long_rsa, "ecdsa-p384"].map(str::to_owned);
    let keys = walk("the bases' keys", bases.to_vec(), 1, size.pick([3, 60, 60]) * trials)?;
    // Measure all schemes in one interleaved walk, since the findings compare across the tables.
    let unknown = four(height + size.pick([2, 4, 4]), 2 * height);
    let all = [bases.to_vec(), four(height, height), unknown, trees.concat()];
    let mut walked = walk("walking keys", all.concat(), used, trials)?.into_iter();
    let [mut bases, known, unknown, trees] =
        all.map(|part| walked.by_ref().take(part.len()).collect::<Vec<_>>());
    bases.iter_mut().zip(keys).for_each(|(base, many)| base.keygen = many.keygen);
    let data = Data { bases, known, unknown, trees };

    let mut report = Report::new("Forward-secure signatures (Cronin, Jamin, Malkin, McDaniel)");
    report.note("Microseconds on one core, by the textbook algorithms, with nothing cached.");
    report.note(
        "P-256 and P-384 stand in for the Koblitz curves. DSA has 2048 bits and a fixed group.",
    );
    let mut table = Table::new("Table 1: base schemes", ["scheme", "keygen", "sign", "verify"]);
    for each in &data.bases {
        let Costs { scheme, renewal, sign, verify, .. } = costs(each);
        table.push(row![scheme, renewal, sign, verify]);
    }
    let section = report.section("Base schemes");
    (section.tables, section.charts) =
        (vec![table], figures("Long term, ", &data.long_term(), None));

    let section = report.section("A known number of periods");
    section.tables.push(evolving(format!("Table 2: the first {used} periods"), &data.known));
    section.charts = figures("", &all_costs(&data.known), None);

    let title = "Table 3: verifying a Bellare-Miner tree";
    let periods = heights.map(|height| 1u32 << height);
    let table = Table::grid(title, "periods", (&periods, &tree_bases), |height, base| {
        data.tree(base, height)
    });
    let section = report.section("An unknown number of periods");
    section.tables = vec![
        table,
        evolving(format!("Larger keys, of which {used} periods are used"), &data.unknown),
    ];
    section.charts = figures("Unknown maximum, ", &all_costs(&data.unknown), None);

    report.keep(
        [&data.bases, &data.known, &data.unknown, &data.trees]
            .into_iter()
            .flatten()
            .flat_map(Walked::measurements),
    );
    data.judge_bases_and_constructions(&mut report);
    data.judge_choices(&mut report);
    Ok(report)
}

impl Data {
    fn judge_bases_and_constructions(&self, report: &mut Report) {
        let long_term = self.long_term();
        let [rsa, others @ ..] = &long_term[..] else { return };
        let crossing = Range::of(
            others.iter().map(|other| (rsa.sign - other.sign) / (other.verify - rsa.verify)),
        )
        .1;
        report.find(
            "Of the long-term keys, RSA is the cheapest by M1 from two verifications a signature.",
            "it overtakes both others by R1 = 2",
            match crossing > 0.0 {
                true => format!("it does so at R1 = {}", figure(crossing)),
                false => "it has no crossing above R1 = 0".to_owned(),
            },
            crossing <= 2.0 && others.iter().all(|other| other.verify > rsa.verify),
        );
        let ecdsa = &others[1];
        let wins = grid().filter(|at| long_term.iter().all(|other| ecdsa.m2(*at) <= other.m2(*at)));
        let share = 100.0 * wins.count() as f64 / grid().count() as f64;
        report.find(
            "By M2, ECDSA is the cheapest at every R2.",
            "it is the cheapest for R2 from 1 to a million",
            format!("it is the cheapest in {share:.0}% of that range"),
            share == 100.0,
        );

        let over_base = |time: fn(&Costs) -> f64, construction: usize| {
            [0, 1].map(|base| {
                time(&costs(&self.known[4 * base + construction]))
                    / time(&costs(&self.bases[2 * base]))
            })
        };
        let signing =
            Range::of((0..4).flat_map(|construction| over_base(|each| each.sign, construction)));
        report.find(
            "Every construction signs as fast as its base.",
            "from 0.8 to 1.25 times the base's time",
            format!("{signing} times"),
            signing.is_within(0.8, 1.25),
        );
        let [tree, sum, product, mmm] =
            [BMTREE, ISUM, PRODUCT, MMM].map(|at| Range::of(over_base(|each| each.verify, at)));
        report.find(
            "Verifying falls into three groups: the iterated sum like its base, the product and MMM at twice that, and the tree far behind.",
            "under 1.5 times the base; from 1.5 to 3; over 4",
            format!("iterated sum {sum}; product {product} and MMM {mmm}; tree {tree}"),
            sum.1 < 1.5 && product.is_within(1.5, 3.0) && mmm.is_within(1.5, 3.0) && tree.0 > 4.0,
        );
        let renews_cheapest = |base: usize| {
            (0..4).min_by(|one, other| {
                let cost = |at: usize| self.known[4 * base + at].generation_and_update();
                cost(*one).total_cmp(&cost(*other))
            })
        };
        let name = |base: usize| &self.known[4 * base + renews_cheapest(base).unwrap_or(0)].scheme;
        report.find(
            "A new period costs least with the Bellare-Miner tree over RSA, and with the product over ECDSA.",
            "by gen+up in Table 2",
            format!("{} and {}", name(0), name(1)),
            [renews_cheapest(0), renews_cheapest(1)] == [Some(BMTREE), Some(PRODUCT)],
        );
        let step = Range::of([0, 3, 2, 4].iter().zip(0..).map(|(base, at)| {
            (self.tree(at, 2) - self.tree(at, 0)) / 4.0 / costs(&self.bases[*base]).verify
        }));
        report.find(
            "Doubling a Bellare-Miner tree adds one base verification.",
            "from 0.7 to 1.3 of one",
            format!("{step}"),
            step.is_within(0.7, 1.3),
        );
    }

    fn judge_choices(&self, report: &mut Report) {
        let (known, unknown) = (all_costs(&self.known), all_costs(&self.unknown));
        let plain = all_costs(&self.bases[..3]);
        let least = |all: &[Costs], at| Range::of(all.iter().map(|each| each.m3(at))).0;
        let papers_grid = || grid().filter(|at: &Ratios| at.r1 >= 1.0);
        let overhead =
            |all: &[Costs]| Range::of(papers_grid().map(|at| least(all, at) / least(&plain, at)));
        report.find(
            "Rightly chosen, forward security costs from nothing to three and a half times the best plain scheme.",
            "from under 1.25 times to at most 3.5, wherever R1 is 1 or more",
            format!("{} times", overhead(&known)),
            overhead(&known).0 < 1.25 && overhead(&known).1 <= 3.5,
        );
        let worst = papers_grid().flat_map(|at| known.iter().map(move |each| (each, at)));
        let worst = Range::of(worst.map(|(each, at)| each.m3(at) / least(&known, at))).1;
        report.find(
            "Wrongly chosen, it is enormously expensive.",
            "somewhere the worst costs 50 times the best",
            format!("{} times", figure(worst)),
            worst >= 50.0,
        );
        for (paper, all, example, expected) in [
            (
                "For a checkbook, the iterated sum over ECDSA is best.",
                &known,
                Use::Checkbook,
                &[4 + ISUM][..],
            ),
            ("For a CA, the iterated sum over RSA is best.", &known, Use::Ca, &[ISUM]),
            (
                "For receipts, the iterated sum over ECDSA is best.",
                &known,
                Use::Receipts,
                &[4 + ISUM],
            ),
            (
                "For a checkbook of unknown size, MMM or the product over ECDSA is best.",
                &unknown,
                Use::Checkbook,
                &[4 + PRODUCT, 4 + MMM],
            ),
        ] {
            let at = Ratios::from(example);
            let Some(best) = cheapest(all, at) else { continue };
            let behind = Range::of(expected.iter().map(|index| all[*index].m3(at) / best.m3(at))).0;
            report.find(
                paper,
                &format!("within 2% of the least M3* at R1 = {} and R2* = {}", at.r1, at.r2),
                match behind > 1.0 {
                    true => format!(
                        "{} is best; the paper's choice costs {} times that",
                        best.scheme,
                        figure(behind)
                    ),
                    false => format!("{} is best", best.scheme),
                },
                behind <= 1.02,
            );
        }
        let growth =
            |at: usize| Range::of([at, 4 + at].map(|at| unknown[at].renewal / known[at].renewal));
        report.find(
            "With 16 times the periods that are used, a period of the iterated sum costs 4 times as much, one of the product a third more, and the others no more.",
            "from 3 to 5 times; under 1.6; under 1.25",
            format!("{}; {}; {} and {}", growth(ISUM), growth(PRODUCT), growth(BMTREE), growth(MMM)),
            growth(ISUM).is_within(3.0, 5.0) && growth(PRODUCT).1 < 1.6 && growth(BMTREE).1.max(growth(MMM).1) < 1.25,
        );
        report.find(
            "Even then, the right choice costs at most 3.3 times the best plain scheme.",
            "wherever R1 is 1 or more",
            format!("{} times", overhead(&unknown)),
            overhead(&unknown).1 <= 3.3,
        );
    }

    /// The costs of RSA, DSA and ECDSA at their long-term key sizes.
    fn long_term(&self) -> Vec<Costs> {
        [3, 1, 4].map(|at| costs(&self.bases[at])).to_vec()
    }

    fn tree(&self, base: usize, height: usize) -> f64 {
        median(&self.trees[3 * base + height].verify.times)
    }
}

fn evolving(title: String, all: &[Walked]) -> Table {
    let columns =
        "scheme,keygen,sign,verify,update,gen+up,keys in keygen,keys an update,verifications";
    let mut table = Table::new(title, columns.split(','));
    for each in all {
        let Costs { scheme, sign, verify, renewal, .. } = costs(each);
        let counts = [each.keygen.counts()[0], each.update.counts()[0], each.verify.counts()[2]];
        table.push(row![
            scheme,
            each.keygen.mean(),
            sign,
            verify,
            each.update.mean(),
            renewal,
            counts[0],
            counts[1],
            counts[2]
        ]);
    }
    table
}

fn all_costs(all: &[Walked]) -> Vec<Costs> {
    all.iter().map(costs).collect()
}

fn costs(walked: &Walked) -> Costs {
    Costs {
        scheme: walked.scheme.clone(),
        evolves: !walked.update.times.is_empty(),
        renewal: walked.generation_and_update(),
        sign: median(&walked.sign.times),
        verify: median(&walked.verify.times),
        signature_bytes: Some(walked.signature_bytes),
    }
}
