//! Random spans of random histories, verified, read and exported, before and after a break-in.
//!
//! The oracle is what each file gained between two seals. Whatever passes must give exactly that. It
//! cannot judge a history with twins, where the sealer may take one file for another.

use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;

use super::Dice;
use super::host::Host;
use crate::log::{
    Audit, Bundle, BundleCheck, Export, FindingKind, Logs, ProvenLine, Status, clock,
};

/// A moment between two seals, and how much of each writer's files was sealed by then.
struct Mark {
    time: Timestamp,
    sealed: Vec<Vec<usize>>,
}

#[test]
fn random_spans() {
    let seeds = std::env::var("EVOSIGN_SPANS").map_or(0..600, |end| 0..end.parse().unwrap());
    let outcomes: Vec<_> = seeds.map(|seed| std::panic::catch_unwind(|| play(seed)).ok()).collect();
    let outcomes: Vec<_> = outcomes.into_iter().collect::<Option<_>>().expect("a verdict is wrong");
    // The test would be idle if spans rarely passed, or the thief rarely touched one.
    for outcome in [[true, true], [true, false]] {
        assert!(outcomes.iter().filter(|own| **own == outcome).count() > outcomes.len() / 20);
    }
}

/// Returns whether the span passed before the break-in, and after it.
fn play(seed: u64) -> [bool; 2] {
    let mut host = Host::new(Dice(seed));
    let [from, to, _] = [(); 3].map(|()| host.live_to_a_mark());
    let (expected, is_kept) = host.lines_between(&from, &to);
    if host.has_twins() {
        return [false; 2];
    }
    let passes = |host: &Host, must_pass: bool| {
        let tell = |what: &dyn std::fmt::Debug| {
            format!("seed {seed}: {what:#?}\n{}", host.story.join("\n"))
        };
        let (seals, logs, keys) =
            (host.root.join("seals"), Logs::new([host.root.join("logs")]), &host.sealing.keys);
        let (audit, mut lines) = (
            Audit::new(&seals, logs.clone()).span(Some(from.time), Some(to.time)).unwrap(),
            Vec::new(),
        );
        let collect = |line: &ProvenLine| {
            lines.push(line.clone());
            Ok(())
        };
        let verdict = audit.read_lines(keys, collect).unwrap();
        let is_valid = verdict.status() == Status::Valid;
        let is_idle = verdict
            .findings
            .iter()
            .all(|it| it.status == Status::Valid || it.kind == FindingKind::NothingProven);
        assert!(
            is_valid || !must_pass || (is_idle && expected.is_empty()),
            "{}",
            tell(&verdict.findings)
        );
        assert!(!is_valid || whole(&lines) == expected, "{}", tell(&lines));

        let bundle = Export::new(&seals, logs).span(Some(from.time), Some(to.time)).unwrap().all();
        assert!(bundle.is_ok() || !must_pass || expected.is_empty(), "{}", tell(&bundle));
        if let Ok(bundle) = bundle {
            let bundle = Bundle::parse(bundle.to_string().as_bytes()).unwrap();
            let mut checked = BundleCheck::new().verify(&bundle, keys).unwrap();
            let paths = checked.coverage.unwrap().paths;
            // It also has the lines that reach over a bound, and may leave out whole logs.
            checked.lines.retain(|line| {
                lines.iter().any(|own| (&own.path, own.number) == (&line.path, line.number))
            });
            lines.retain(|line| paths.contains(&line.path));
            assert!(
                !is_valid || whole(&lines).iter().all(|line| whole(&checked.lines).contains(line)),
                "{}",
                tell(&lines)
            );
        }
        is_valid
    };
    let before = passes(&host, is_kept);
    host.seal_for_sure();
    host.break_in();
    [before, passes(&host, false)]
}

/// The texts of the lines that have their ends, sorted.
fn whole(lines: &[ProvenLine]) -> Vec<Vec<u8>> {
    let mut texts: Vec<_> =
        lines.iter().map(|line| line.text.clone()).filter(|text| text.ends_with(b"\n")).collect();
    texts.sort();
    texts
}

impl Host {
    /// Whether a file is gone whose successor begins with all that was sealed of it at some time.
    fn has_twins(&self) -> bool {
        self.writers.iter().flat_map(|writer| writer.files.windows(2)).any(|pair| {
            let (old, new) = (&pair[0], &pair[1]);
            let len = old
                .seals
                .iter()
                .map(|(len, _)| *len)
                .find(|len| *len > 0)
                .unwrap_or(old.bytes.len());
            old.path.is_none() && len > 0 && new.bytes.starts_with(&old.bytes[..len])
        })
    }

    fn live_to_a_mark(&mut self) -> Mark {
        for _ in 0..2 + self.dice.below(6) {
            self.live_a_little();
        }
        self.seal_once();
        // A running sealer that has nothing new makes no seal.
        self.sealing.kill();
        clock::sleep(Duration::from_secs(1));
        let sealed = self
            .writers
            .iter()
            .map(|writer| writer.files.iter().map(|file| file.sealed_len()).collect());
        let mark = Mark { time: self.now(), sealed: sealed.collect() };
        self.story.push(format!("  MARK {}", mark.time));
        clock::sleep(Duration::from_secs(1));
        mark
    }

    /// The whole lines that were sealed between the marks, and whether all their files are still there.
    fn lines_between(&self, from: &Mark, to: &Mark) -> (Vec<Vec<u8>>, bool) {
        let (mut lines, mut is_kept) = (Vec::new(), true);
        for (writer, own) in self.writers.iter().enumerate() {
            for (place, file) in own.files.iter().enumerate() {
                let len = |mark: &Mark| {
                    *mark.sealed.get(writer).and_then(|lens| lens.get(place)).unwrap_or(&0)
                };
                let Range { start, end } = len(from)..len(to);
                let is_cut = start > 0 && file.bytes[start - 1] != b'\n';
                let own = file.bytes[start..end]
                    .split_inclusive(|byte| *byte == b'\n')
                    .skip(is_cut.into());
                lines.extend(own.filter(|line| line.ends_with(b"\n")).map(<[u8]>::to_vec));
                is_kept &= start == end || file.path.is_some();
            }
        }
        lines.sort();
        (lines, is_kept)
    }
}
