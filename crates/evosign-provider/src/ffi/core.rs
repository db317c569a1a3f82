//! The functions that OpenSSL's core hands to a provider, and the guard that keeps a panic from
//! reaching C.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{mem, ptr};

use super::{Dispatch, Param, give};
use crate::failure::{Failure, Reason, Result};

/// OpenSSL drops the whole text of an error that does not fit its 1,024 bytes.
const MAX_CAUSE_LEN: usize = 1000;

type Handle = *const c_void;
type Text = *const c_char;

/// OSSL_CORE_BIO: a stream of OpenSSL's.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(crate) struct Bio(*mut c_void);

/// One loaded instance of the provider, as the core knows it. It is OpenSSL's *provider context*,
/// and every object has a copy.
#[derive(Clone, Copy)]
pub(crate) struct Core {
    handle: Handle,
    get_params: unsafe extern "C" fn(Handle, *mut Param) -> c_int,
    new_error: unsafe extern "C" fn(Handle),
    set_error_debug: unsafe extern "C" fn(Handle, Text, c_int, Text),
    vset_error: *const c_void,
    obj_add_sigid: unsafe extern "C" fn(Handle, Text, Text, Text) -> c_int,
    obj_create: unsafe extern "C" fn(Handle, Text, Text, Text) -> c_int,
    bio_read: unsafe extern "C" fn(Bio, *mut u8, usize, *mut usize) -> c_int,
    bio_write: unsafe extern "C" fn(Bio, *const u8, usize, *mut usize) -> c_int,
}

// SAFETY: OpenSSL lets any thread call the core's functions.
unsafe impl Send for Core {}
// SAFETY: as above, and nothing here changes.
unsafe impl Sync for Core {}

unsafe extern "C" {
    fn evosign_set_error(vset_error: *const c_void, handle: Handle, reason: u32, format: Text, ...);
}

impl Core {
    /// Returns `None` if the core lacks a function. The result must not be used after OpenSSL has
    /// torn this instance down.
    #[allow(clippy::missing_transmute_annotations, reason = "each field states its type")]
    pub(crate) unsafe fn new(handle: Handle, table: *const Dispatch) -> Option<Self> {
        let function = |id| {
            let mut entries = (0..).map(|at| &*table.add(at)).take_while(|entry| entry.id != 0);
            entries.find(|entry| entry.id == id).map(|entry| entry.function)
        };
        Some(Self {
            handle,
            get_params: mem::transmute(function(2)?),
            new_error: mem::transmute(function(5)?),
            set_error_debug: mem::transmute(function(6)?),
            vset_error: function(7)?,
            obj_add_sigid: mem::transmute(function(11)?),
            obj_create: mem::transmute(function(12)?),
            bio_read: mem::transmute(function(42)?),
            bio_write: mem::transmute(function(43)?),
        })
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.handle == other.handle
    }

    /// Runs `work` for a call that returns 1 or 0. A failure or a panic goes to the error queue.
    pub(crate) fn status(self, work: impl FnOnce() -> Result<()>) -> c_int {
        self.guarded(work).is_some().into()
    }

    /// The same, for a call that returns a new object or NULL.
    pub(crate) fn object<T>(self, make: impl FnOnce() -> Result<T>) -> *mut T {
        self.guarded(make).map_or(ptr::null_mut(), give)
    }

    /// The same, for any other call.
    pub(crate) fn guarded<T>(self, work: impl FnOnce() -> Result<T>) -> Option<T> {
        without_panic(work).map_err(|failure| self.raise(&failure)).ok()
    }

    /// The value of `name` in this instance's section of OpenSSL's configuration.
    pub(crate) fn setting(&self, name: &'static CStr) -> Result<Option<CString>> {
        let mut value: Text = ptr::null();
        let mut request = [Param::text_pointer(name).receiving(&mut value), Param::END];
        // SAFETY: the list is ended, and its entry has room for the pointer that it asks for.
        if unsafe { (self.get_params)(self.handle, request.as_mut_ptr()) } != 1 {
            return Err(Reason::Internal.because("OpenSSL did not give the provider's settings"));
        }
        // SAFETY: the core's answer is a C string, which lasts as long as the instance.
        Ok((!value.is_null()).then(|| unsafe { CStr::from_ptr(value) }.to_owned()))
    }

    /// Makes `oid` known as `name`, for keys and for their signatures, which hash with `digest`.
    pub(crate) fn register(&self, oid: &CStr, name: &CStr, digest: &CStr) -> Result<()> {
        let [oid, name, digest] = [oid, name, digest].map(CStr::as_ptr);
        // SAFETY: all are C strings, which the core copies.
        let is_done = unsafe {
            (self.obj_create)(self.handle, oid, name, name) == 1
                && (self.obj_add_sigid)(self.handle, name, digest, name) == 1
        };
        if !is_done {
            let cause = "OpenSSL did not take evosign's object identifier; remove any other name \
                         for it from oid_section";
            return Err(Reason::Internal.because(cause));
        }
        Ok(())
    }

    /// Fills `room`. Returns `false` if the stream ends first.
    pub(crate) unsafe fn read_exact(&self, from: Bio, mut room: &mut [u8]) -> bool {
        while !room.is_empty() {
            let mut len = 0;
            if (self.bio_read)(from, room.as_mut_ptr(), room.len(), &mut len) != 1 || len == 0 {
                return false;
            }
            room = &mut room[len..];
        }
        true
    }

    pub(crate) unsafe fn write_all(&self, to: Bio, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let mut len = 0;
            if (self.bio_write)(to, bytes.as_ptr(), bytes.len(), &mut len) != 1 || len == 0 {
                return Err(Reason::Key.because("its public key could not be written"));
            }
            bytes = &bytes[len..];
        }
        Ok(())
    }

    fn raise(&self, failure: &Failure) {
        let cause = printable(&failure.cause);
        // SAFETY: the format takes one C string, and the core copies what it keeps.
        unsafe {
            (self.new_error)(self.handle);
            (self.set_error_debug)(self.handle, c"".as_ptr(), 0, c"".as_ptr());
            let (reason, format) = (failure.reason as u32, c"%s".as_ptr());
            evosign_set_error(self.vset_error, self.handle, reason, format, cause.as_ptr());
        }
    }
}

fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let cause = owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("unknown");
        Err(Reason::Internal.because(cause))
    })
}

/// `cause`, safe for a terminal and short enough for the error queue.
fn printable(cause: &str) -> CString {
    let mut cause = evosign::text::escape(cause);
    while cause.len() > MAX_CAUSE_LEN {
        cause.pop();
    }
    CString::new(cause).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_failure() {
        let failure = without_panic::<()>(|| panic!("on {}", "purpose")).unwrap_err();
        assert_eq!((failure.reason, &*failure.cause), (Reason::Internal, "on purpose"));
    }

    #[test]
    fn any_cause_fits_the_error_queue() {
        let cause = printable(&format!("a\0\x1b{}", "é".repeat(2000))).into_string().unwrap();
        assert!(cause.starts_with('a') && cause.ends_with('é') && !cause.contains('\x1b'));
        assert!(cause.len() <= MAX_CAUSE_LEN);
    }
}
