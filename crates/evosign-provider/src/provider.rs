//! The module's entry point, and what it says of itself: provider-base(7).

use std::ffi::{CStr, CString, c_int, c_void};
use std::path::PathBuf;
use std::ptr;
use std::sync::{Mutex, PoisonError};

use evosign::{text, x509};

use crate::failure::{Reason, Result};
use crate::ffi::{Algorithm, Core, Dispatch, Item, NAME, Param, find_mut, free, functions, give};
use crate::operations::{decoder, encoder, keymgmt, signature, store};
use crate::{fork, settings, thefts};

const FUNCTIONS: &[Dispatch] = functions![
    1024 => teardown,
    1025 => gettable_params,
    1026 => get_params,
    1027 => query_operation,
    1029 => get_reason_strings,
];

/// The hash that every evosign signature applies to its content. OpenSSL rates a certificate's
/// signature by it, and 3.0 refuses a chain in TLS if an algorithm of a provider's names none.
const DIGEST: &CStr = c"SHA256";

const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "\0");

#[unsafe(no_mangle)]
unsafe extern "C" fn OSSL_provider_init(
    handle: *const c_void,
    core_functions: *const Dispatch,
    our_functions: *mut *const Dispatch,
    context: *mut *mut Core,
) -> c_int {
    let Some(core) = Core::new(handle, core_functions) else { return 0 };
    core.status(|| {
        let oid = CString::new(x509::ALGORITHM).expect("it has only digits and dots");
        core.register(&oid, NAME, DIGEST)?;
        settings::add_instance(core)?;
        our_functions.write(FUNCTIONS.as_ptr());
        context.write(give(core));
        Ok(())
    })
}

unsafe extern "C" fn teardown(core: *mut Core) {
    settings::remove_instance(&*core);
    free(core);
}

extern "C" fn gettable_params(_: *const Core) -> *const Param {
    const PARAMS: &[Param] = &[
        Param::text_pointer(c"name"),
        Param::text_pointer(c"version"),
        Param::text_pointer(c"buildinfo"),
        Param::integer(c"status"),
        Param::END,
    ];
    PARAMS.as_ptr()
}

unsafe extern "C" fn get_params(core: &Core, params: *mut Param) -> c_int {
    core.status(|| {
        if let Some(param) = find_mut(params, c"name") {
            param.set_text_pointer(NAME)?;
        }
        if let Some(param) = find_mut(params, c"version") {
            param.set_text_pointer(CStr::from_bytes_with_nul_unchecked(VERSION.as_bytes()))?;
        }
        if let Some(param) = find_mut(params, c"buildinfo") {
            param.set_text_pointer(keep_for_good(&describe_thefts())?)?;
        }
        if let Some(param) = find_mut(params, c"status") {
            param.set_integer(1)?;
        }
        Ok(())
    })
}

unsafe extern "C" fn query_operation(
    _: *const Core,
    operation: c_int,
    no_cache: *mut c_int,
) -> *const Algorithm {
    if !no_cache.is_null() {
        no_cache.write(0);
    }
    match operation {
        10 => keymgmt::ALGORITHMS.as_ptr(),
        12 => signature::ALGORITHMS.as_ptr(),
        20 => encoder::ALGORITHMS.as_ptr(),
        21 => decoder::ALGORITHMS.as_ptr(),
        22 => store::ALGORITHMS.as_ptr(),
        _ => ptr::null(),
    }
}

extern "C" fn get_reason_strings(_: *const Core) -> *const Item {
    const ITEMS: &[Item] = &{
        let mut items = [const { Item { id: 0, text: ptr::null() } }; Reason::TEXTS.len() + 1];
        let mut at = 0;
        while at < Reason::TEXTS.len() {
            let (reason, text) = Reason::TEXTS[at];
            items[at] = Item { id: reason as u32, text: text.as_ptr() };
            at += 1;
        }
        items
    };
    ITEMS.as_ptr()
}

/// The line by which `openssl list -providers -verbose` shows whether the settings have arrived.
fn describe_thefts() -> String {
    let describe_all = |files: Vec<PathBuf>| -> Result<Vec<_>> {
        files.iter().map(|path| thefts::describe(path)).collect()
    };
    match settings::thefts_files().and_then(describe_all) {
        Ok(files) if files.is_empty() => "thefts = none".to_owned(),
        Ok(files) => format!("thefts = {}", files.join(", ")),
        Err(failure) => format!("nothing verifies: {}", failure.cause),
    }
}

/// OpenSSL keeps the pointer, so each distinct text is stored once and never freed.
fn keep_for_good(text: &str) -> Result<&'static CStr> {
    static KEPT: Mutex<Vec<&CStr>> = Mutex::new(Vec::new());
    let text = CString::new(text::escape(text)).unwrap_or_default();
    let _no_fork = fork::postpone()?;
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = kept.iter().find(|known| **known == &*text) {
        return Ok(known);
    }
    let new = &*Box::leak(text.into_boxed_c_str());
    kept.push(new);
    Ok(new)
}
