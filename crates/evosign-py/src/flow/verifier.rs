//! The receiver's side.

use std::collections::BTreeMap;

use evosign::flow::{self, Joiner, Packets, Received, Reception, VerifyOptions};
use evosign::{Timestamp, TrustedKey};
use pyo3::prelude::*;

use super::recording::Recording;
use crate::convert::{Bytes, Data, Several, Span, Time};
use crate::errors::{Result, warn};
use crate::guarded::Guarded;
use crate::public::Keys;
use crate::record::record;

/// Checks packets, and gives out only the datagrams that verify, each once.
#[pyclass(frozen, module = "evosign.flow")]
pub(super) struct Verifier(Guarded<Receiver>);

struct Receiver {
    verifier: flow::Verifier,
    joiner: Joiner,
    joined: Packets,
    /// Whether a recording that was given to `receive` ended inside a packet.
    is_cut_short: bool,
}

record!(
    "evosign.flow",
    Datagram { payload: Bytes, flow: u64, sequence: u64, period: u64, claimed_time: Time }
);

record!("evosign.flow", Counts {
    verified: u64,
    lost: u64,
    before_joining: u64,
    duplicate: u64,
    rejected: u64,
    rejections: BTreeMap<String, u64>,
    dropped: u64,
    held: u64,
    flows: u64,
    unfinished_flows: u64,
});

record!("evosign.flow", Verdict {
    status: String,
    gaps: Vec<String>,
    delivered_stolen: bool,
}
    fn __bool__(&self) -> bool {
        self.status == "valid"
    }
);

#[pymethods]
impl Verifier {
    #[new]
    #[pyo3(signature = (keys, *, name="", max_age=Some(Span(VerifyOptions::USUAL_MAX_AGE)), joined_at=None))]
    fn live(
        py: Python,
        keys: Keys,
        name: &str,
        max_age: Option<Span>,
        joined_at: Option<Time>,
    ) -> Result<Self> {
        let mut options = VerifyOptions::live(name).max_age(max_age.map(|age| age.0));
        if let Some(Time(joined_at)) = joined_at {
            options = options.joined_at(joined_at);
        }
        Self::new(py, &keys, options)
    }

    /// Makes a verifier for a recording. It accepts packets of any age, and any feed unless `name`
    /// is given.
    #[staticmethod]
    #[pyo3(signature = (keys, *, name=None))]
    fn recorded(py: Python, keys: Keys, name: Option<&str>) -> Result<Self> {
        let mut options = VerifyOptions::recorded();
        if let Some(name) = name {
            options = options.name(name);
        }
        Self::new(py, &keys, options)
    }

    /// Verifies one packet or, faster, several, and returns the datagrams that are now complete. A
    /// bad packet raises nothing: see `verdict` and `counts`.
    fn receive(&self, py: Python, packets: &Bound<PyAny>) -> Result<Vec<Datagram>> {
        let recording = packets.cast_exact::<Recording>().ok();
        let packets: Several<Data> = packets.extract()?;
        let ends_inside_a_packet = match recording {
            Some(recording) => recording.get().is_cut_short(py)?,
            None => false,
        };
        self.0.change(py, |Receiver { verifier, joiner, joined, is_cut_short }| {
            *is_cut_short |= ends_inside_a_packet;
            let mut datagrams = Vec::new();
            let deliver = |received: Received| {
                let Received::Verified(verified) = received else { return };
                let packet = verified.content();
                joined.clear();
                joiner.push(packet, joined);
                datagrams.extend(joined.iter().map(|payload| Datagram {
                    payload: Bytes(payload.to_vec()),
                    flow: packet.flow.number,
                    sequence: packet.sequence.saturating_sub(packet.piece.into()),
                    period: verified.period(),
                    claimed_time: Time(packet.time),
                }));
            };
            match &packets.0[..] {
                [only] => {
                    // A rejection shows in `counts`.
                    verifier.receive(only, Timestamp::now(), deliver);
                }
                many => {
                    verifier.receive_all(many.iter().map(|own| &**own), Timestamp::now(), deliver)
                }
            }
            Ok(datagrams)
        })
    }

    /// Replaces the trusted keys, for example to apply a theft without restarting.
    fn set_keys(&self, py: Python, keys: Keys) -> Result<()> {
        let keys = trusted(py, &keys)?;
        self.0.change(py, |receiver| {
            receiver.verifier.set_keys(keys);
            Ok(())
        })
    }

    /// Judges all that has been received so far, by the keys that are trusted now.
    #[getter]
    fn verdict(&self, py: Python) -> Result<Verdict> {
        let verdict = self.0.read(py, |receiver| {
            let mut reception = Reception::default();
            reception.is_cut_short = receiver.is_cut_short;
            reception.not_forwarded = receiver.joiner.incomplete_for(&receiver.verifier);
            Ok(receiver.verifier.verdict(&reception))
        })?;
        let (status, gaps) = match &verdict {
            flow::Verdict::Valid => ("valid", &[][..]),
            flow::Verdict::Incomplete(gaps) => ("incomplete", &gaps[..]),
            _ => ("invalid", &[][..]),
        };
        Ok(Verdict {
            status: status.to_owned(),
            gaps: gaps.iter().map(ToString::to_string).collect(),
            delivered_stolen: matches!(verdict, flow::Verdict::Stolen | flow::Verdict::Retired),
        })
    }

    #[getter]
    fn counts(&self, py: Python) -> Result<Counts> {
        let counts = self.0.read(py, |receiver| Ok(receiver.verifier.counts()))?;
        Ok(Counts {
            verified: counts.verified,
            lost: counts.lost,
            before_joining: counts.before_joining,
            duplicate: counts.duplicate,
            rejected: counts.rejected,
            rejections: counts.rejections().map(|(why, count)| (why.to_string(), count)).collect(),
            dropped: counts.dropped,
            held: counts.held,
            flows: counts.flows,
            unfinished_flows: counts.unfinished_flows,
        })
    }
}

impl Verifier {
    fn new(py: Python, keys: &Keys, options: VerifyOptions) -> Result<Self> {
        let verifier = flow::Verifier::new(trusted(py, keys)?, options);
        let receiver = Receiver {
            verifier,
            joiner: Joiner::new(),
            joined: Packets::new(),
            is_cut_short: false,
        };
        Ok(Self(Guarded::new(receiver, "the verifier is closed")))
    }
}

fn trusted(py: Python, keys: &Keys) -> PyResult<Vec<TrustedKey>> {
    keys.0.keys().iter().try_for_each(|key| warn(py, key.key().scheme().weakness()))?;
    Ok(keys.0.keys().to_vec())
}
