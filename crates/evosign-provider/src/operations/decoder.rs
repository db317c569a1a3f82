//! Reads a SubjectPublicKeyInfo: provider-decoder(7). OpenSSL's own decoder takes off any PEM.

use std::ffi::{c_int, c_void};

use evosign::{Registry, x509};
use zeroize::Zeroizing;

use super::keymgmt::{KeyData, export_object};
use crate::failure::Result;
use crate::ffi::{
    Algorithm, Bio, Callback, Core, Dispatch, KEY_PAIR, PUBLIC_KEY, free, functions, give,
};
use crate::key::Key;

pub(crate) const ALGORITHMS: &[Algorithm] = &[
    Algorithm::new(c"provider=evosign,input=der,structure=SubjectPublicKeyInfo", FUNCTIONS),
    Algorithm::END,
];

const FUNCTIONS: &[Dispatch] = functions![
    1 => newctx,
    2 => free::<Core>,
    10 => does_selection,
    11 => decode,
    20 => export_object,
];

extern "C" fn newctx(core: &Core) -> *mut Core {
    give(*core)
}

/// A selection of 0 asks for whatever the input holds.
extern "C" fn does_selection(_: *const Core, selection: c_int) -> c_int {
    (selection == 0 || selection & KEY_PAIR == PUBLIC_KEY).into()
}

/// For input that is not ours this succeeds with no key, so that OpenSSL tries other decoders.
unsafe extern "C" fn decode(
    core: &Core,
    input: Bio,
    _selection: c_int,
    callback: Callback,
    argument: *mut c_void,
    _ask_passphrase: *const c_void,
    _passphrase_argument: *const c_void,
) -> c_int {
    match core.guarded(|| read_key(core, input)) {
        Some(Some(key)) => KeyData::new(*core, key).announce(callback, argument),
        Some(None) => 1,
        None => 0,
    }
}

unsafe fn read_key(core: &Core, input: Bio) -> Result<Option<Key>> {
    let Some(der) = read_if_ours(core, input) else { return Ok(None) };
    x509::parse_public_key_info(&der, &Registry::new())?.map(Key::public).transpose()
}

/// Reads one SEQUENCE that begins with our algorithm, and nothing after it. Any other input may be
/// somebody's private key, so it is wiped.
unsafe fn read_if_ours(core: &Core, input: Bio) -> Option<Zeroizing<Vec<u8>>> {
    let mut start = Zeroizing::new([0; 4]);
    if !core.read_exact(input, &mut *start) {
        return None;
    }
    let (header_len, content_len) = match *start {
        [0x30, len @ 2..=0x7f, ..] => (2, len.into()),
        [0x30, 0x81, len @ 0x80..=0xff, _] => (3, len.into()),
        [0x30, 0x82, high @ 1..=0xff, low] => (4, usize::from(u16::from_be_bytes([high, low]))),
        _ => return None,
    };
    let mut der = Zeroizing::new(vec![0; header_len + content_len]);
    let (first, rest) = der.split_at_mut(start.len());
    first.copy_from_slice(&*start);
    let is_whole = core.read_exact(input, rest);
    (is_whole && der[header_len..].starts_with(x509::ALGORITHM_IDENTIFIER)).then_some(der)
}
