//! Reading and writing recordings of flows, in the format of `evosign flow sign`.

use std::fs::File;
use std::io::{BufReader, BufWriter, ErrorKind, Write};
use std::path::PathBuf;

use evosign::flow::{RecordingReader, RecordingWriter};
use evosign_sys::NewFile;
use pyo3::prelude::*;

use crate::convert::{Bytes, Data};
use crate::errors::{Failure, Result, warn};
use crate::guarded::Guarded;

#[pyclass(frozen, module = "evosign.flow")]
pub(super) struct Recording(Guarded<RecordingReader<BufReader<File>>>);

/// The packets of a recording, one by one. They are not verified.
#[pyfunction]
pub(super) fn read_recording(path: PathBuf) -> Result<Recording> {
    let file = BufReader::new(File::open(&path).map_err(Failure::io(&path))?);
    Ok(Recording(Guarded::new(RecordingReader::new(file)?, "the recording is closed")))
}

/// Writes signed packets to a new file, which appears whole or not at all.
#[pyfunction]
pub(super) fn write_recording(path: PathBuf, packets: &Bound<PyAny>) -> Result<()> {
    let failed = Failure::io(&path);
    if path.symlink_metadata().is_ok() {
        return Err(failed(ErrorKind::AlreadyExists.into()));
    }
    let new = NewFile::create(&path, 0o666).map_err(&failed)?;
    let mut recording = RecordingWriter::new(BufWriter::new(new.file())).map_err(&failed)?;
    for packet in packets.try_iter()? {
        recording.write(&packet?.extract::<Data>()?).map_err(&failed)?;
    }
    recording.get_mut().flush().map_err(&failed)?;
    drop(recording);
    packets.py().detach(|| new.publish()).map_err(failed)
}

impl Recording {
    /// Whether what has been read so far ends inside a packet.
    pub(super) fn is_cut_short(&self, py: Python) -> Result<bool> {
        self.0.read(py, |reader| Ok(reader.is_cut_short()))
    }
}

#[pymethods]
impl Recording {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python) -> Result<Option<Bytes>> {
        let (packet, is_cut_short) = self.0.change(py, |reader| {
            Ok((reader.next_packet()?.map(|packet| Bytes(packet.to_vec())), reader.is_cut_short()))
        })?;
        warn(py, is_cut_short.then_some("the recording ends inside a packet"))?;
        Ok(packet)
    }
}
