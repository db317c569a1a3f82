//! The fields that every binary format is made of. Integers are big-endian.

use std::ops::RangeInclusive;

use evosign_sys::Secret;
use jiff::Timestamp;

use crate::{Error, Result};

/// Takes fields off the front of untrusted bytes.
pub(crate) struct Reader<'a> {
    what: &'static str,
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    /// `what` names the format in errors.
    pub(crate) fn new(what: &'static str, bytes: &'a [u8]) -> Self {
        Self { what, rest: bytes }
    }

    #[inline]
    pub(crate) fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..len).ok_or_else(|| self.malformed("it is cut short"))
    }

    #[inline]
    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.take(N)?);
        Ok(array)
    }

    #[inline]
    pub(crate) fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_be_bytes)
    }

    pub(crate) fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline]
    pub(crate) fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_be_bytes)
    }

    /// Signed seconds since 1970.
    pub(crate) fn time(&mut self) -> Result<Timestamp> {
        let second = i64::from_be_bytes(self.array()?);
        Timestamp::from_second(second).map_err(|_| self.malformed("a time is out of range"))
    }

    /// Signed milliseconds since 1970.
    pub(crate) fn millis(&mut self) -> Result<Timestamp> {
        let millis = i64::from_be_bytes(self.array()?);
        Timestamp::from_millisecond(millis).map_err(|_| self.malformed("a time is out of range"))
    }

    /// Seven bits a byte, the lowest first, in the fewest bytes.
    #[inline]
    pub(crate) fn varint(&mut self) -> Result<u64> {
        if let [small @ 0..0x80, rest @ ..] = self.rest {
            self.rest = rest;
            return Ok((*small).into());
        }
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.u8()?;
            let bits = u64::from(byte & 0x7f);
            if (bits << shift) >> shift != bits || (byte == 0 && shift > 0) {
                break;
            }
            value |= bits << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(self.malformed("a number is too long"))
    }

    #[inline]
    pub(crate) fn varint_in(&mut self, range: RangeInclusive<u64>) -> Result<u64> {
        let value = Some(self.varint()?).filter(|value| range.contains(value));
        value.ok_or_else(|| self.malformed("a number is out of range"))
    }

    /// Bytes behind a [`varint`](Self::varint) length.
    #[inline]
    pub(crate) fn short(&mut self) -> Result<&'a [u8]> {
        let len = self.varint()?;
        self.take(len.try_into().unwrap_or(usize::MAX))
    }

    #[inline]
    pub(crate) fn flag(&mut self) -> Result<bool> {
        match self.u8()? {
            0 => Ok(false),
            1 => Ok(true),
            _ => Err(self.malformed("a flag is neither 0 nor 1")),
        }
    }

    /// A flag, then the value if the flag is set.
    pub(crate) fn optional<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.flag()? { read(self).map(Some) } else { Ok(None) }
    }

    /// Bytes behind a 32-bit length.
    pub(crate) fn sized(&mut self) -> Result<&'a [u8]> {
        let len = self.u32()?;
        self.take(len as usize)
    }

    /// UTF-8 behind a 32-bit length.
    pub(crate) fn text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.sized()?).map_err(|_| self.malformed("a text field is not UTF-8"))
    }

    /// The version byte in front of a format.
    #[inline]
    pub(crate) fn version(&mut self, supported: u8) -> Result<()> {
        match self.u8()? {
            version if version == supported => Ok(()),
            version if version > supported => Err(Error::NewerFormat { what: self.what, version }),
            _ => Err(self.malformed("its version is unknown")),
        }
    }

    pub(crate) fn remaining(&self) -> usize {
        self.rest.len()
    }

    #[inline]
    pub(crate) fn finish(self) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.malformed("bytes follow its end")) }
    }

    #[cold]
    pub(crate) fn malformed(&self, reason: &str) -> Error {
        Error::malformed(self.what, reason)
    }
}

/// Appends the fields that [`Reader`] takes.
pub(crate) trait Writer: Sized {
    fn put(&mut self, bytes: &[u8]);

    fn put_u8(&mut self, value: u8) {
        self.put(&[value]);
    }

    fn put_u32(&mut self, value: u32) {
        self.put(&value.to_be_bytes());
    }

    fn put_u64(&mut self, value: u64) {
        self.put(&value.to_be_bytes());
    }

    fn put_time(&mut self, time: Timestamp) {
        self.put(&time.as_second().to_be_bytes());
    }

    fn put_millis(&mut self, time: Timestamp) {
        self.put(&time.as_millisecond().to_be_bytes());
    }

    fn put_varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.put_u8(value as u8 | 0x80);
            value >>= 7;
        }
        self.put_u8(value as u8);
    }

    fn put_short(&mut self, bytes: &[u8]) {
        self.put_varint(bytes.len() as u64);
        self.put(bytes);
    }

    fn put_optional<T>(&mut self, value: Option<T>, write: impl FnOnce(T, &mut Self)) {
        self.put_u8(value.is_some().into());
        if let Some(value) = value {
            write(value, self);
        }
    }

    fn put_sized(&mut self, bytes: &[u8]) {
        self.put_u32(bytes.len().try_into().expect("every field has a limit far below 4 GiB"));
        self.put(bytes);
    }
}

impl Writer for Vec<u8> {
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

impl Writer for Secret {
    fn put(&mut self, bytes: &[u8]) {
        self.extend(bytes);
    }
}
