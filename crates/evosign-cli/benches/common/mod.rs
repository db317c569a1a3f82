//! Times whole commands, and watches their memory.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io};

pub(crate) const EVOSIGN: &str = env!("CARGO_BIN_EXE_evosign");
pub(crate) const MEMORY_TARGET_MIB: f64 = 64.0;

pub(crate) fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples: Vec<_> = samples.into_iter().collect();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub(crate) fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "MISSED" }
}

/// Milliseconds. If `piped`, the file `big` comes through standard input.
pub(crate) fn run(
    folder: &Path,
    program: &str,
    arguments: &str,
    piped: bool,
    watch: impl FnOnce(&mut Child),
) -> io::Result<f64> {
    let start = Instant::now();
    let cat = || Command::new("cat").arg("big").current_dir(folder).stdout(Stdio::piped()).spawn();
    let mut cat = piped.then(cat).transpose()?;
    let stdin = cat.as_mut().and_then(|cat| cat.stdout.take()).map_or(Stdio::null(), Stdio::from);
    let mut command = Command::new(program);
    command.args(arguments.split(' ')).current_dir(folder).stdin(stdin);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    drop(command);
    watch(&mut child);
    assert!(child.wait()?.success(), "{program} {arguments}");
    let elapsed = start.elapsed();
    cat.map(|mut cat| cat.wait()).transpose()?;
    Ok(elapsed.as_secs_f64() * 1e3)
}

/// The kernel's high-water mark of resident memory, as last seen before the process ended.
pub(crate) fn peak_mib(child: &mut Child) -> f64 {
    let mut peak = f64::NAN;
    while child.try_wait().is_ok_and(|status| status.is_none()) {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kib = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        peak = kib.map_or(peak, |kib: f64| kib / 1024.0);
        std::thread::sleep(Duration::from_millis(1));
    }
    peak
}
