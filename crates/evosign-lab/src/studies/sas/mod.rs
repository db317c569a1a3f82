//! Ding, Mazzocchi and Tsudik's Tables 1 to 3: plain RSA, signing through a mediator, and the
//! network's share in that.

mod bed;

use super::{Range, Size};
use crate::report::{Report, Table, figure};
use crate::watch::Round;
use crate::{Result, Watch};
use bed::{Bed, CLIENT_CPU, PLAIN, ROUND_TRIP, SERVER_AIDED};

/// How many times longer the paper's slowest client took over plain RSA than its mediator, at 2048
/// bits: 252.7 ms over 43.9 ms.
const SLOW_CLIENT: f64 = 5.8;

pub(super) fn run(size: Size, rounds: usize, watch: &Watch) -> Result<Report> {
    let all = [1024, 2048, 4096, 8192];
    let sizes: &[u32] = size.pick([&all[..2], &all, &all]);
    let mut beds = watch.prepare(sizes, |bits| Bed::new(*bits, watch))?;
    let works = beds.iter_mut().map(|bed| Box::new(|| bed.round()) as Round<4>).collect();
    let times = watch.medians("signing", rounds, works)?;
    let millis = |what: usize, at: usize| times[at][what] / 1e3;
    let slow_plain = |at| SLOW_CLIENT * millis(PLAIN, at);
    let slow_aided = |at| millis(SERVER_AIDED, at) + (SLOW_CLIENT - 1.0) * millis(CLIENT_CPU, at);

    let mut report = Report::new("Server-aided signatures (Ding, Mazzocchi and Tsudik)");
    report.note(format!("Medians of {rounds} rounds. The client and a real mediator run on this machine, and talk over loopback."));
    report.note("Unlike the paper's, a server-aided signature here includes TLS and four synced writes, in the folder for temporary files.");
    report.note(format!("The slow client is computed, not measured: its processor time is {SLOW_CLIENT} times this machine's, as that of the paper's slowest was."));

    let columns: Vec<_> = sizes.iter().map(|bits| format!("{bits} bits")).collect();
    let clients = ["this machine", "a slow client"];
    let section = report.section("Signing");
    section.tables.push(Table::grid(
        "Table 1: plain RSA, milliseconds",
        "signer",
        (&clients, &columns),
        |row, at| [millis(PLAIN, at), slow_plain(at)][row],
    ));
    section.tables.push(Table::grid(
        "Table 2: server-aided, milliseconds",
        "client",
        (&[clients[0], clients[1], "this machine, the client's processor time"], &columns),
        |row, at| [millis(SERVER_AIDED, at), slow_aided(at), millis(CLIENT_CPU, at)][row],
    ));
    section.tables.push(Table::grid(
        "Table 3: a round trip of plain TCP with a request and its reply",
        "what",
        (&["delay, milliseconds", "request, bytes", "reply, bytes"], &columns),
        |row, at| [millis(ROUND_TRIP, at), beds[at].lens[0] as f64, beds[at].lens[1] as f64][row],
    ));

    let (top, bits) = (sizes.len() - 1, sizes[sizes.len() - 1]);
    let each = |ratio: &dyn Fn(usize) -> f64| Range::of((0..sizes.len()).map(ratio));
    let over_plain = |at| millis(SERVER_AIDED, at) / millis(PLAIN, at);
    report.find(
        "A client signs almost as fast as the mediator does with plain RSA.",
        "at most 1.5 times its time, at every size",
        format!("{} times", each(&over_plain)),
        each(&over_plain).1 <= 1.5,
    );
    let gain = each(&|at| slow_plain(at) / slow_aided(at));
    report.find(
        "A slow client gains a factor of 4 to 6.",
        &format!("at least 4 at {bits} bits"),
        format!("{} there, and {gain} over all sizes", figure(slow_plain(top) / slow_aided(top))),
        slow_plain(top) / slow_aided(top) >= 4.0,
    );
    let slowdown = slow_aided(top) / millis(SERVER_AIDED, top);
    report.find(
        "The client's speed hardly matters.",
        &format!("the slow one takes at most 1.2 times as long, at {bits} bits"),
        format!("{} times", figure(slowdown)),
        slowdown <= 1.2,
    );
    let share = each(&|at| 100.0 * millis(CLIENT_CPU, at) / millis(PLAIN, at));
    report.find(
        "The client saves processor time even with small keys.",
        "it needs less than plain RSA, at every size",
        format!("{share}% of it"),
        share.1 < 100.0,
    );
    let network = each(&|at| 100.0 * millis(ROUND_TRIP, at) / millis(SERVER_AIDED, at));
    report.find(
        "The round trip is a small part of a signature's time.",
        "under 10%, at every size",
        format!("{network}%"),
        network.1 < 10.0,
    );
    Ok(report)
}
