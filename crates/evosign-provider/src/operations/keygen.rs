//! `openssl genpkey`: the generating half of provider-keymgmt(7).
//!
//! A key cannot live in OpenSSL's memory or in its formats, so this writes the key's files itself.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use evosign::Scheme;
use evosign::store::Passphrase;
use evosign_sys::{SMALL_FILE_MIB, read_capped};

use super::keymgmt::KeyData;
use crate::failure::{Reason, Result};
use crate::ffi::{Core, KEY_PAIR, Param, find};
use crate::key::{Key, Location, file_failure};

const FILE: &CStr = c"file";
const SCHEME: &CStr = c"scheme";
const PASSPHRASE_FILE: &CStr = c"passphrase-file";
const WRAP_FILE: &CStr = c"wrap-file";

/// The options given so far.
pub(super) struct Request {
    core: Core,
    scheme: Scheme,
    file: Option<PathBuf>,
    passphrase_file: Option<PathBuf>,
    wrap_file: Option<PathBuf>,
}

pub(super) unsafe extern "C" fn gen_init(
    core: &Core,
    selection: c_int,
    params: *const Param,
) -> *mut Request {
    core.object(|| {
        if selection & KEY_PAIR == 0 {
            return Err(Reason::Misuse.because("evosign keys have no parameters to generate"));
        }
        let scheme = Scheme::default();
        let mut request =
            Request { core: *core, scheme, file: None, passphrase_file: None, wrap_file: None };
        request.set(params)?;
        Ok(request)
    })
}

pub(super) extern "C" fn gen_settable_params(_: *const Request, _: *const Core) -> *const Param {
    const PARAMS: &[Param] = &[
        Param::text(FILE),
        Param::text(SCHEME),
        Param::text(PASSPHRASE_FILE),
        Param::text(WRAP_FILE),
        Param::END,
    ];
    PARAMS.as_ptr()
}

pub(super) unsafe extern "C" fn gen_set_params(
    request: &mut Request,
    params: *const Param,
) -> c_int {
    request.core.status(|| request.set(params))
}

/// OpenSSL calls this `gen`.
pub(super) extern "C" fn generate(
    request: &Request,
    _progress: *const c_void,
    _argument: *const c_void,
) -> *mut KeyData {
    request.core.object(|| {
        let missing = || Reason::Misuse.because("name the new key file with -pkeyopt file:PATH");
        let key_file = request.file.as_deref().ok_or_else(missing)?;
        let location = Location { key_file, wrap_file: request.wrap_file.as_deref() };
        let passphrase = request.passphrase_file.as_deref().map(read_passphrase).transpose()?;
        Ok(KeyData::new(request.core, Key::create(&location, &request.scheme, passphrase)?))
    })
}

impl Request {
    unsafe fn set(&mut self, params: *const Param) -> Result<()> {
        if let Some(param) = find(params, SCHEME) {
            self.scheme = String::from_utf8_lossy(param.get_text()?).parse()?;
        }
        for (name, path) in [
            (FILE, &mut self.file),
            (PASSPHRASE_FILE, &mut self.passphrase_file),
            (WRAP_FILE, &mut self.wrap_file),
        ] {
            if let Some(param) = find(params, name) {
                *path = Some(OsStr::from_bytes(param.get_text()?).into());
            }
        }
        Ok(())
    }
}

fn read_passphrase(path: &Path) -> Result<Passphrase> {
    let text = File::open(path).and_then(|file| read_capped(&file, SMALL_FILE_MIB));
    Ok(Passphrase::from_text(&text.map_err(|error| file_failure(path, &error))?)?)
}
