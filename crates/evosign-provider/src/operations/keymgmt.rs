//! The key inside an EVP_PKEY: provider-keymgmt(7).

use std::ffi::{CStr, c_int, c_void};
use std::ptr;

use evosign::{Registry, VerifyingKey};

use super::keygen;
use crate::failure::{Failure, Reason, Result};
use crate::ffi::{
    Algorithm, Callback, Core, Dispatch, KEY_PAIR, NAME, PRIVATE_KEY, PUBLIC_KEY, Param, find,
    find_mut, free, functions, give,
};
use crate::key::Key;

pub(crate) const ALGORITHMS: &[Algorithm] =
    &[Algorithm::new(c"provider=evosign", FUNCTIONS), Algorithm::END];

const FUNCTIONS: &[Dispatch] = functions![
    1 => new,
    2 => keygen::gen_init,
    4 => keygen::gen_set_params,
    5 => keygen::gen_settable_params,
    6 => keygen::generate,
    7 => free::<keygen::Request>,
    8 => load,
    10 => free::<KeyData>,
    11 => get_params,
    12 => gettable_params,
    21 => has,
    22 => validate,
    23 => matches,
    40 => import,
    41 => exchanged_types,
    42 => export,
    43 => exchanged_types,
    44 => dup,
];

/// The parameter that holds a public key, in its binary encoding.
const PUBLIC: &CStr = c"pub";

/// The size of a public key's root.
const BITS: u32 = 256;

/// OpenSSL's *key data*. It is empty until something is imported.
#[derive(Clone)]
pub(super) struct KeyData {
    core: Core,
    key: Option<Key>,
}

impl KeyData {
    pub(super) fn new(core: Core, key: Key) -> Self {
        Self { core, key: Some(key) }
    }

    pub(super) fn key(&self) -> Result<&Key> {
        self.key.as_ref().ok_or_else(|| Reason::Misuse.because("the key is empty"))
    }

    /// Passes this key from a decoder or a store to OpenSSL, which copies it with [`load`] before
    /// `callback` returns.
    pub(super) unsafe fn announce(&self, callback: Callback, argument: *mut c_void) -> c_int {
        const OBJECT_PKEY: c_int = 2;
        let object = [
            Param::integer(c"type").showing(&OBJECT_PKEY),
            Param::text(c"data-type").showing(NAME.to_bytes()),
            Param::octets(c"reference").showing(self),
            Param::END,
        ];
        callback(object.as_ptr(), argument)
    }
}

/// What a decoder or a store does if OpenSSL wants an announced key in another provider.
pub(super) unsafe extern "C" fn export_object(
    _: *const c_void,
    reference: &KeyData,
    _size: usize,
    callback: Callback,
    argument: *mut c_void,
) -> c_int {
    export(reference, KEY_PAIR, callback, argument)
}

extern "C" fn new(core: &Core) -> *mut KeyData {
    give(KeyData { core: *core, key: None })
}

unsafe extern "C" fn load(reference: *const KeyData, size: usize) -> *mut KeyData {
    match reference.as_ref() {
        Some(data) if size == size_of::<KeyData>() => give(data.clone()),
        _ => ptr::null_mut(),
    }
}

extern "C" fn dup(data: &KeyData, selection: c_int) -> *mut KeyData {
    let mut key = data.key.clone().filter(|_| selection & KEY_PAIR != 0);
    if let Some(key) = &mut key
        && selection & PRIVATE_KEY == 0
    {
        key.file = None;
    }
    give(KeyData { core: data.core, key })
}

extern "C" fn has(data: Option<&KeyData>, selection: c_int) -> c_int {
    let Some(data) = data else { return 0 };
    let parts = match &data.key {
        None => 0,
        Some(Key { file: None, .. }) => PUBLIC_KEY,
        Some(_) => KEY_PAIR,
    };
    (selection & KEY_PAIR & !parts == 0).into()
}

/// A key is checked in full when it is read.
extern "C" fn validate(data: Option<&KeyData>, selection: c_int, _depth: c_int) -> c_int {
    has(data, selection)
}

extern "C" fn matches(first: &KeyData, second: &KeyData, selection: c_int) -> c_int {
    let are_equal = match (&first.key, &second.key) {
        (Some(first), Some(second)) => first.public == second.public,
        _ => false,
    };
    // Keys have no parameters, so those of any two agree.
    (are_equal || selection & KEY_PAIR == 0).into()
}

extern "C" fn gettable_params(_: *const Core) -> *const Param {
    const PARAMS: &[Param] = &[
        Param::integer(c"bits"),
        Param::integer(c"security-bits"),
        Param::integer(c"max-size"),
        Param::text(c"mandatory-digest"),
        Param::octets(PUBLIC),
        Param::END,
    ];
    PARAMS.as_ptr()
}

unsafe extern "C" fn get_params(data: &KeyData, params: *mut Param) -> c_int {
    let Some(key) = &data.key else { return 0 };
    data.core.status(|| {
        for (name, value) in [
            (c"bits", BITS),
            (c"security-bits", key.public.scheme().security_bits()),
            (c"max-size", key.largest_signature() as u32),
        ] {
            if let Some(param) = find_mut(params, name) {
                param.set_integer(value)?;
            }
        }
        // An empty name makes `openssl ca` and `req` ignore `default_md`, as they do for Ed25519.
        if let Some(param) = find_mut(params, c"mandatory-digest") {
            param.set_text(c"")?;
        }
        if let Some(param) = find_mut(params, PUBLIC) {
            param.set_octets(&key.public.to_bytes())?;
        }
        Ok(())
    })
}

extern "C" fn exchanged_types(_selection: c_int) -> *const Param {
    const PARAMS: &[Param] = &[Param::octets(PUBLIC), Param::END];
    PARAMS.as_ptr()
}

unsafe extern "C" fn import(data: &mut KeyData, selection: c_int, params: *const Param) -> c_int {
    data.core.status(|| {
        if selection & KEY_PAIR == 0 {
            return Ok(());
        }
        let missing = || Reason::Misuse.because("only a public key can be imported, as `pub`");
        let bytes = find(params, PUBLIC).ok_or_else(missing)?.get_octets()?;
        data.key = Some(Key::public(VerifyingKey::from_bytes(bytes, &Registry::new())?)?);
        Ok(())
    })
}

unsafe extern "C" fn export(
    data: &KeyData,
    selection: c_int,
    callback: Callback,
    argument: *mut c_void,
) -> c_int {
    let public = data.core.guarded(|| {
        let key = data.key()?;
        if selection & PRIVATE_KEY != 0 && key.file.is_some() {
            return Err(Failure::no_export());
        }
        Ok(key.public.to_bytes())
    });
    let Some(public) = public else { return 0 };
    let params = [Param::octets(PUBLIC).showing(&public[..]), Param::END];
    let wanted = if selection & KEY_PAIR == 0 { &params[1..] } else { &params };
    callback(wanted.as_ptr(), argument)
}
