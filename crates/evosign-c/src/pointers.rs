//! Turns C's pointers into Rust values. The error for a NULL pointer names the argument.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{ptr, slice};

use crate::status::{Failure, Result, evosign_status, guarded};

pub(crate) unsafe fn shared<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    pointer.as_ref().ok_or_else(|| is_null(name))
}

pub(crate) unsafe fn exclusive<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut T> {
    pointer.as_mut().ok_or_else(|| is_null(name))
}

/// NULL is an empty input if `len` is 0.
pub(crate) unsafe fn bytes<'a>(data: *const c_void, len: usize, name: &str) -> Result<&'a [u8]> {
    match len {
        0 => Ok(&[]),
        _ if data.is_null() => Err(is_null(name)),
        _ if len > isize::MAX as usize => Err(Failure::misuse(format!("`{name}` is too long"))),
        _ => Ok(slice::from_raw_parts(data.cast(), len)),
    }
}

pub(crate) unsafe fn optional_string<'a>(string: *const c_char) -> Option<&'a [u8]> {
    (!string.is_null()).then(|| CStr::from_ptr(string).to_bytes())
}

pub(crate) unsafe fn optional_text<'a>(text: *const c_char, name: &str) -> Result<Option<&'a str>> {
    let text = optional_string(text).map(str::from_utf8).transpose();
    text.map_err(|_| Failure::misuse(format!("`{name}` is not UTF-8")))
}

pub(crate) unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    optional_text(text, name)?.ok_or_else(|| is_null(name))
}

pub(crate) unsafe fn file_path<'a>(path: *const c_char) -> Result<&'a Path> {
    let bytes = optional_string(path).ok_or_else(|| is_null("path"))?;
    Ok(Path::new(OsStr::from_bytes(bytes)))
}

/// Runs `make`, and stores its result in `*out` as a new handle, or NULL on failure. `out` is
/// checked first, so that no period is spent on a result that cannot be returned.
pub(crate) unsafe fn new_handle<T>(
    out: *mut *mut T,
    make: impl FnOnce() -> Result<T>,
) -> evosign_status {
    guarded(|| {
        if out.is_null() {
            return Err(is_null("out"));
        }
        out.write(ptr::null_mut());
        out.write(Box::into_raw(Box::new(make()?)));
        Ok(())
    })
}

pub(crate) unsafe fn write_if_wanted<T>(out: *mut T, value: T) {
    if !out.is_null() {
        out.write(value);
    }
}

pub(crate) unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        let _ = guarded(|| {
            drop(Box::from_raw(handle));
            Ok(())
        });
    }
}

fn is_null(name: &str) -> Failure {
    Failure::misuse(format!("`{name}` is NULL"))
}
