//! OpenSSL's C types, as <openssl/core.h> and <openssl/core_dispatch.h> define them.

mod core;
mod param;

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::{ptr, slice};

pub(crate) use self::core::{Bio, Core};
pub(crate) use param::{Param, find, find_mut};

use crate::failure::{Reason, Result};

/// The name of the algorithm, of its object identifier and of the URI scheme.
pub(crate) const NAME: &CStr = c"evosign";

/// The bits of a *selection*, by which OpenSSL says which parts of a key it means.
pub(crate) const PRIVATE_KEY: c_int = 1;
pub(crate) const PUBLIC_KEY: c_int = 2;
pub(crate) const KEY_PAIR: c_int = PRIVATE_KEY | PUBLIC_KEY;

/// OSSL_CALLBACK.
pub(crate) type Callback = unsafe extern "C" fn(*const Param, *mut c_void) -> c_int;

/// OSSL_PASSPHRASE_CALLBACK.
pub(crate) type PassphraseCallback =
    unsafe extern "C" fn(*mut u8, usize, *mut usize, *const Param, *mut c_void) -> c_int;

/// OSSL_DISPATCH: one function of a table.
#[repr(C)]
pub(crate) struct Dispatch {
    pub(crate) id: c_int,
    pub(crate) function: *const c_void,
}

/// OSSL_ALGORITHM.
#[repr(C)]
pub(crate) struct Algorithm {
    names: *const c_char,
    properties: *const c_char,
    functions: *const Dispatch,
    description: *const c_char,
}

/// OSSL_ITEM.
#[repr(C)]
pub(crate) struct Item {
    pub(crate) id: c_uint,
    pub(crate) text: *const c_char,
}

/// A table of functions. Each is named as in <openssl/core_dispatch.h>, which gives its number.
macro_rules! functions {
    ($($id:literal => $function:expr,)*) => {
        &[
            $($crate::ffi::Dispatch { id: $id, function: $function as *const std::ffi::c_void },)*
            $crate::ffi::Dispatch { id: 0, function: std::ptr::null() },
        ]
    };
}
pub(crate) use functions;

impl Algorithm {
    pub(crate) const END: Self = Self {
        names: ptr::null(),
        properties: ptr::null(),
        functions: ptr::null(),
        description: ptr::null(),
    };

    pub(crate) const fn new(properties: &'static CStr, functions: &'static [Dispatch]) -> Self {
        Self {
            names: NAME.as_ptr(),
            properties: properties.as_ptr(),
            functions: functions.as_ptr(),
            description: ptr::null(),
        }
    }
}

/// Hands `value` to OpenSSL, which later gives it to [`free`].
pub(crate) fn give<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

pub(crate) unsafe extern "C" fn free<T>(object: *mut T) {
    if !object.is_null() {
        let drop_it = std::panic::AssertUnwindSafe(|| drop(Box::from_raw(object)));
        // There is no way to report a failure from here.
        std::panic::catch_unwind(drop_it).ok();
    }
}

/// NULL is an empty input if `len` is 0.
pub(crate) unsafe fn bytes<'a>(data: *const u8, len: usize) -> Result<&'a [u8]> {
    match len {
        0 => Ok(&[]),
        _ if data.is_null() || len > isize::MAX as usize => {
            Err(Reason::Misuse.because("an input is NULL, or too long"))
        }
        _ => Ok(slice::from_raw_parts(data, len)),
    }
}
