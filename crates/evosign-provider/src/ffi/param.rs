//! OSSL_PARAM: the named values that OpenSSL and a provider exchange, in lists that end with a
//! NULL name.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;

use super::bytes;
use crate::failure::{Failure, Reason, Result};

const INTEGER: c_uint = 1;
const UNSIGNED_INTEGER: c_uint = 2;
const UTF8_STRING: c_uint = 4;
const OCTET_STRING: c_uint = 5;
const UTF8_PTR: c_uint = 6;
const UNMODIFIED: usize = usize::MAX;

#[repr(C)]
pub(crate) struct Param {
    name: *const c_char,
    kind: c_uint,
    data: *mut c_void,
    size: usize,
    returned_size: usize,
}

/// The entry called `name` in a list, which may be NULL.
pub(crate) unsafe fn find<'a>(list: *const Param, name: &CStr) -> Option<&'a Param> {
    position(list, name).map(|at| &*list.add(at))
}

/// The same, in a list that OpenSSL wants filled in.
pub(crate) unsafe fn find_mut<'a>(list: *mut Param, name: &CStr) -> Option<&'a mut Param> {
    position(list, name).map(|at| &mut *list.add(at))
}

unsafe fn position(list: *const Param, name: &CStr) -> Option<usize> {
    if list.is_null() {
        return None;
    }
    let mut names = (0..).map(|at| (*list.add(at)).name).take_while(|name| !name.is_null());
    names.position(|listed| CStr::from_ptr(listed) == name)
}

/// Entries that only describe a value, for the lists of what can be got or set.
impl Param {
    pub(crate) const END: Self = Self { name: ptr::null(), ..Self::described(c"", 0) };

    pub(crate) const fn integer(name: &'static CStr) -> Self {
        Self { size: size_of::<c_int>(), ..Self::described(name, INTEGER) }
    }

    pub(crate) const fn text(name: &'static CStr) -> Self {
        Self::described(name, UTF8_STRING)
    }

    pub(crate) const fn octets(name: &'static CStr) -> Self {
        Self::described(name, OCTET_STRING)
    }

    pub(crate) const fn text_pointer(name: &'static CStr) -> Self {
        Self::described(name, UTF8_PTR)
    }

    const fn described(name: &'static CStr, kind: c_uint) -> Self {
        let data = ptr::null_mut();
        Self { name: name.as_ptr(), kind, data, size: 0, returned_size: UNMODIFIED }
    }

    /// Points the entry at `value`, which must outlive it, for OpenSSL to read.
    pub(crate) fn showing<T: ?Sized>(self, value: &T) -> Self {
        Self { data: ptr::from_ref(value).cast_mut().cast(), size: size_of_val(value), ..self }
    }

    /// Points the entry at `room`, which must outlive it, for OpenSSL to fill in.
    pub(crate) fn receiving<T>(self, room: &mut T) -> Self {
        Self { data: ptr::from_mut(room).cast(), size: size_of::<T>(), ..self }
    }
}

/// Reading and answering OpenSSL's entries.
impl Param {
    pub(crate) unsafe fn get_integer(&self) -> Result<c_int> {
        match (self.kind, bytes(self.data.cast(), self.size)?.try_into()) {
            (INTEGER, Ok(bytes)) => Ok(c_int::from_ne_bytes(bytes)),
            _ => Err(self.unsuitable()),
        }
    }

    /// A string, without any NUL at its end.
    pub(crate) unsafe fn get_text(&self) -> Result<&[u8]> {
        let text = self.get(UTF8_STRING)?;
        Ok(text.strip_suffix(b"\0").unwrap_or(text))
    }

    pub(crate) unsafe fn get_octets(&self) -> Result<&[u8]> {
        self.get(OCTET_STRING)
    }

    /// Sets a number, which must be below 2^31.
    pub(crate) unsafe fn set_integer(&mut self, value: u32) -> Result<()> {
        match (self.kind, self.size) {
            (INTEGER | UNSIGNED_INTEGER, 8) => self.set(&u64::from(value).to_ne_bytes()),
            (INTEGER | UNSIGNED_INTEGER, 0 | 4) => self.set(&value.to_ne_bytes()),
            _ => Err(self.unsuitable()),
        }
    }

    pub(crate) unsafe fn set_text(&mut self, value: &CStr) -> Result<()> {
        self.check_kind(UTF8_STRING)?;
        self.set(value.to_bytes_with_nul())?;
        self.returned_size = value.count_bytes();
        Ok(())
    }

    pub(crate) unsafe fn set_text_pointer(&mut self, value: &'static CStr) -> Result<()> {
        self.check_kind(UTF8_PTR)?;
        if !self.data.is_null() {
            self.data.cast::<*const c_char>().write_unaligned(value.as_ptr());
        }
        self.returned_size = value.count_bytes();
        Ok(())
    }

    pub(crate) unsafe fn set_octets(&mut self, value: &[u8]) -> Result<()> {
        self.check_kind(OCTET_STRING)?;
        self.set(value)
    }

    unsafe fn get(&self, kind: c_uint) -> Result<&[u8]> {
        self.check_kind(kind)?;
        bytes(self.data.cast(), self.size)
    }

    /// An entry without a buffer asks only for the size.
    unsafe fn set(&mut self, value: &[u8]) -> Result<()> {
        self.returned_size = value.len();
        if self.data.is_null() {
            return Ok(());
        }
        if self.size < value.len() {
            return Err(self.unsuitable());
        }
        self.data.cast::<u8>().copy_from_nonoverlapping(value.as_ptr(), value.len());
        Ok(())
    }

    unsafe fn check_kind(&self, kind: c_uint) -> Result<()> {
        if self.kind == kind { Ok(()) } else { Err(self.unsuitable()) }
    }

    unsafe fn unsuitable(&self) -> Failure {
        let name = CStr::from_ptr(self.name).to_string_lossy();
        Reason::Misuse.because(format!("the parameter `{name}` has the wrong type or size"))
    }
}
