//! Results whose size the caller cannot know in advance.

use crate::pointers::free;

/// Bytes that the library has made.
pub struct evosign_buffer(Vec<u8>);

/// The buffer's bytes, followed by a NUL that the length does not count. NULL if `buffer` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_buffer_data(buffer: *const evosign_buffer) -> *const u8 {
    buffer.as_ref().map_or(std::ptr::null(), |buffer| buffer.0.as_ptr())
}

/// How many bytes there are. 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_buffer_len(buffer: *const evosign_buffer) -> usize {
    buffer.as_ref().map_or(0, |buffer| buffer.0.len() - 1)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_buffer_free(buffer: *mut evosign_buffer) {
    free(buffer);
}

impl evosign_buffer {
    pub(crate) fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let mut bytes = bytes.into();
        bytes.push(0);
        Self(bytes)
    }
}
