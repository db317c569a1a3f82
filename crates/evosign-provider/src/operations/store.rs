//! Loads the key that `evosign:PATH` or `evosign:PATH?wrap-file=PATH` names: provider-storemgmt(7).

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use evosign::store::Passphrase;
use evosign_sys::Secret;

use super::keymgmt::{KeyData, export_object};
use crate::failure::{Reason, Result};
use crate::ffi::{
    Algorithm, Callback, Core, Dispatch, Param, PassphraseCallback, find, free, functions,
};
use crate::key::{Key, Location};

pub(crate) const ALGORITHMS: &[Algorithm] =
    &[Algorithm::new(c"provider=evosign", FUNCTIONS), Algorithm::END];

const FUNCTIONS: &[Dispatch] = functions![
    1 => open,
    3 => settable_ctx_params,
    4 => set_ctx_params,
    5 => load,
    6 => eof,
    7 => close,
    8 => export_object,
];

const WRAP_FILE: &[u8] = b"?wrap-file=";

/// The most that OpenSSL's own prompt takes, PEM_BUFSIZE.
const MAX_PASSPHRASE_LEN: usize = 1024;

/// A store, which holds one key.
struct Store {
    core: Core,
    key_file: PathBuf,
    wrap_file: Option<PathBuf>,
    wants_secret: bool,
    is_done: bool,
}

unsafe extern "C" fn open(core: &Core, uri: *const c_char) -> *mut Store {
    core.object(|| {
        // OpenSSL has chosen this store by what stands before the colon.
        let mut parts = CStr::from_ptr(uri).to_bytes().splitn(2, |byte| *byte == b':');
        let missing = || Reason::Misuse.because("name a key file, as in evosign:ca.key");
        let rest = parts.nth(1).filter(|rest| !rest.is_empty()).ok_or_else(missing)?;
        let path = |bytes| PathBuf::from(OsStr::from_bytes(bytes));
        let (key_file, wrap_file) =
            match rest.windows(WRAP_FILE.len()).position(|window| window == WRAP_FILE) {
                Some(at) => (path(&rest[..at]), Some(path(&rest[at + WRAP_FILE.len()..]))),
                None => (path(rest), None),
            };
        Ok(Store { core: *core, key_file, wrap_file, wants_secret: true, is_done: false })
    })
}

extern "C" fn settable_ctx_params(_: *const Core) -> *const Param {
    const PARAMS: &[Param] = &[Param::integer(c"expect"), Param::END];
    PARAMS.as_ptr()
}

unsafe extern "C" fn set_ctx_params(store: &mut Store, params: *const Param) -> c_int {
    const ANYTHING: c_int = 0;
    const STORE_INFO_PKEY: c_int = 4;
    store.core.status(|| {
        if let Some(expected) = find(params, c"expect") {
            store.wants_secret = matches!(expected.get_integer()?, ANYTHING | STORE_INFO_PKEY);
        }
        Ok(())
    })
}

unsafe extern "C" fn load(
    store: &mut Store,
    callback: Callback,
    argument: *mut c_void,
    ask: Option<PassphraseCallback>,
    ask_argument: *mut c_void,
) -> c_int {
    // Also after a failure: OpenSSL loads again and again until the store is at its end.
    store.is_done = true;
    let location = Location { key_file: &store.key_file, wrap_file: store.wrap_file.as_deref() };
    let key = store.core.guarded(|| {
        let key = if store.wants_secret {
            Key::open(&location, || passphrase(location.key_file, ask, ask_argument))
        } else {
            Key::read_public(location.key_file)
        };
        key.map_err(|failure| failure.about(location.key_file.display()))
    });
    key.map_or(0, |key| KeyData::new(store.core, key).announce(callback, argument))
}

extern "C" fn eof(store: &Store) -> c_int {
    store.is_done.into()
}

unsafe extern "C" fn close(store: *mut Store) -> c_int {
    free(store);
    1
}

/// Asks the program, which takes the passphrase from `-passin` or from the terminal.
unsafe fn passphrase(
    key_file: &Path,
    ask: Option<PassphraseCallback>,
    argument: *mut c_void,
) -> Result<Passphrase> {
    let name = CString::new(key_file.as_os_str().as_bytes()).unwrap_or_default();
    let prompt = [Param::text(c"info").showing(name.as_bytes()), Param::END];
    let (mut room, mut len) = (Secret::zeroed(MAX_PASSPHRASE_LEN), 0);
    let start = room.expose_mut().as_mut_ptr();
    let is_given = ask.is_some_and(|ask| {
        ask(start, MAX_PASSPHRASE_LEN, &mut len, prompt.as_ptr(), argument) == 1
    });
    match room.expose().get(..len) {
        Some(typed) if is_given => Ok(Passphrase::from_text(typed)?),
        _ => Err(evosign::Error::PassphraseNeeded.into()),
    }
}
