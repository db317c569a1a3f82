//! Converts between Python's values and the library's. Each type here lists what it accepts.

use std::borrow::Cow;
use std::convert::Infallible;
use std::ops::Deref;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use evosign::store::{Access, Passphrase};
use evosign::text::{parse_duration, parse_time};
use evosign::{Error, Theft, Timestamp};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{
    PyBool, PyBytes, PyDateTime, PyDelta, PyFloat, PyInt, PyMemoryView, PyString, PyTzInfo,
};

use crate::errors::Failure;

/// Any bytes-like object. All but `bytes` are copied, since another thread could change them while
/// the GIL is released.
pub(crate) struct Data(PyBackedBytes);

/// The contents of a text file, as `str` or as bytes in any encoding.
pub(crate) struct Text(pub(crate) Data);

/// A result that Python sees as `bytes`.
#[derive(Clone)]
pub(crate) struct Bytes(pub(crate) Vec<u8>);

/// An aware `datetime`, or text as the command takes it.
#[derive(Clone, Copy)]
pub(crate) struct Time(pub(crate) Timestamp);

/// A `timedelta`, seconds, or text such as "1d".
pub(crate) struct Span(pub(crate) Duration);

/// A theft, as a period or a time.
pub(crate) struct StolenAt(pub(crate) Theft);

/// An option given as a `str` or an `int`, and parsed as on the command line.
pub(crate) struct Spelled<T>(pub(crate) T);

/// A passphrase: a `str` is read as if typed at the prompt, and bytes are taken exactly.
pub(crate) struct Secret(pub(crate) Passphrase);

/// One value, or any iterable of them.
pub(crate) struct Several<T>(pub(crate) Vec<T>);

pub(crate) fn access(passphrase: Option<Secret>, wrap_file: Option<PathBuf>) -> Access {
    let mut access = Access::new();
    if let Some(passphrase) = passphrase {
        access = access.passphrase(passphrase.0);
    }
    if let Some(wrap_file) = wrap_file {
        access = access.wrap_file(wrap_file);
    }
    access
}

impl Deref for Data {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl FromPyObject<'_, '_> for Data {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        match object.extract() {
            Ok(bytes) => Ok(Self(bytes)),
            Err(_) => Ok(Self(PyMemoryView::from(&object)?.call_method0("tobytes")?.extract()?)),
        }
    }
}

impl FromPyObject<'_, '_> for Text {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        match object.cast::<PyString>() {
            Ok(text) => Ok(Self(Data(text.encode_utf8()?.into()))),
            Err(_) => object.extract().map(Self),
        }
    }
}

impl<'py> IntoPyObject<'py> for Bytes {
    type Target = PyBytes;
    type Output = Bound<'py, PyBytes>;
    type Error = Infallible;

    fn into_pyobject(self, py: Python<'py>) -> Result<Self::Output, Infallible> {
        Ok(PyBytes::new(py, &self.0))
    }
}

impl FromPyObject<'_, '_> for Time {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        let text = if object.is_instance_of::<PyString>() {
            object.to_owned()
        } else if object.cast::<PyDateTime>()?.call_method0("utcoffset")?.is_none() {
            return Err(
                Failure::misuse("the datetime needs a time zone, such as timezone.utc").into()
            );
        } else {
            object.call_method0("isoformat")?
        };
        Ok(Self(parse_time(&text.extract::<Cow<str>>()?).map_err(Failure::from)?))
    }
}

impl<'py> IntoPyObject<'py> for Time {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        // A signer may claim a time before the year 1, which Python does not have.
        const YEAR_1: i64 = -62_135_596_800;
        const DAY: i64 = 86_400;
        let second = self.0.as_second().max(YEAR_1 + 1);
        let (days, seconds) = (second.div_euclid(DAY) as i32, second.rem_euclid(DAY) as i32);
        let since = PyDelta::new(py, days, seconds, self.0.subsec_microsecond(), true)?;
        PyDateTime::from_timestamp(py, 0.0, Some(&*PyTzInfo::utc(py)?))?.add(since)
    }
}

impl FromPyObject<'_, '_> for Span {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        if let Ok(text) = object.cast::<PyString>() {
            return Ok(Self(parse_duration(&text.to_cow()?).map_err(Failure::from)?));
        }
        if object.is_instance_of::<PyInt>() || object.is_instance_of::<PyFloat>() {
            let span = Duration::try_from_secs_f64(object.extract()?);
            return span.map(Self).map_err(|error| Failure::misuse(error.to_string()).into());
        }
        object.extract().map(Self)
    }
}

impl FromPyObject<'_, '_> for StolenAt {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        match object.is_instance_of::<PyDateTime>() {
            true => Ok(Self(Theft::Time(object.extract::<Time>()?.0))),
            false => Ok(Self(object.extract::<Spelled<Theft>>()?.0)),
        }
    }
}

impl<T: FromStr<Err = Error>> FromPyObject<'_, '_> for Spelled<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        let is_number = object.is_instance_of::<PyInt>() && !object.is_instance_of::<PyBool>();
        if !is_number && !object.is_instance_of::<PyString>() {
            let found = object.get_type().name()?;
            return Err(PyTypeError::new_err(format!("expected a str or an int, not {found}")));
        }
        Ok(Self(object.str()?.to_cow()?.parse().map_err(Failure::from)?))
    }
}

impl FromPyObject<'_, '_> for Secret {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        let read = if object.is_instance_of::<PyString>() {
            Passphrase::from_text
        } else {
            Passphrase::new
        };
        Ok(Self(read(&object.extract::<Text>()?.0).map_err(Failure::from)?))
    }
}

impl<T> Default for Several<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'py, T: FromPyObjectOwned<'py>> FromPyObject<'_, 'py> for Several<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let refusal: PyErr = match object.extract() {
            Ok(one) => return Ok(Self(vec![one])),
            Err(refusal) => refusal.into(),
        };
        // Do not iterate over a `str`, which would be taken as a list of its characters.
        let items = object.try_iter().ok().filter(|_| !object.is_instance_of::<PyString>());
        let extract = |item: PyResult<Bound<'py, PyAny>>| item?.extract().map_err(Into::into);
        items.ok_or(refusal)?.map(extract).collect::<PyResult<_>>().map(Self)
    }
}
