//! Signing and verifying: provider-signature(7).
//!
//! A key signs whole messages, as Ed25519 does, and any digest that the caller names is ignored.

use std::ffi::{c_char, c_int};
use std::ptr;

use evosign::x509;

use super::keymgmt::KeyData;
use crate::failure::{Failure, Reason, Result};
use crate::ffi::{Algorithm, Core, Dispatch, Param, bytes, find_mut, free, functions, give};
use crate::key::Key;
use crate::{settings, thefts};

pub(crate) const ALGORITHMS: &[Algorithm] =
    &[Algorithm::new(c"provider=evosign", FUNCTIONS), Algorithm::END];

const FUNCTIONS: &[Dispatch] = functions![
    1 => newctx,
    8 => digest_sign_init,
    9 => digest_update,
    10 => digest_sign_final,
    11 => digest_sign,
    12 => digest_verify_init,
    13 => digest_update,
    14 => digest_verify_final,
    15 => digest_verify,
    16 => free::<Context>,
    17 => dupctx,
    18 => get_ctx_params,
    19 => gettable_ctx_params,
];

/// A message that comes in pieces is kept in memory, up to this size.
const MAX_MESSAGE_MIB: usize = 1024;

#[derive(Clone)]
struct Context {
    core: Core,
    key: Option<Key>,
    /// The pieces so far. `None` once one was refused, so that the rest cannot pass for the whole.
    message: Option<Vec<u8>>,
}

extern "C" fn newctx(core: &Core, _properties: *const c_char) -> *mut Context {
    give(Context { core: *core, key: None, message: None })
}

extern "C" fn dupctx(context: &Context) -> *mut Context {
    give(context.clone())
}

extern "C" fn digest_sign_init(
    context: &mut Context,
    _digest: *const c_char,
    key: Option<&KeyData>,
    _params: *const Param,
) -> c_int {
    context.core.status(|| context.start(key)?.secret_file().map(drop))
}

extern "C" fn digest_verify_init(
    context: &mut Context,
    _digest: *const c_char,
    key: Option<&KeyData>,
    _params: *const Param,
) -> c_int {
    context.core.status(|| context.start(key).map(drop))
}

unsafe extern "C" fn digest_update(context: &mut Context, piece: *const u8, len: usize) -> c_int {
    context.core.status(|| {
        let mut message = context.message.take().ok_or_else(incomplete)?;
        let piece = bytes(piece, len)?;
        if message.len() + len > MAX_MESSAGE_MIB << 20 || message.try_reserve(len).is_err() {
            let cause = format!("the message must fit in memory, and in {MAX_MESSAGE_MIB} MiB");
            return Err(Reason::Misuse.because(cause));
        }
        message.extend_from_slice(piece);
        context.message = Some(message);
        Ok(())
    })
}

unsafe extern "C" fn digest_sign_final(
    context: &Context,
    out: *mut u8,
    out_len: *mut usize,
    room: usize,
) -> c_int {
    context.core.status(|| context.sign(context.message()?, out, out_len, room))
}

unsafe extern "C" fn digest_sign(
    context: &Context,
    out: *mut u8,
    out_len: *mut usize,
    room: usize,
    message: *const u8,
    len: usize,
) -> c_int {
    context.core.status(|| {
        // Some callers ask for the size without a message.
        let message = if out.is_null() { &[] } else { bytes(message, len)? };
        context.sign(message, out, out_len, room)
    })
}

unsafe extern "C" fn digest_verify_final(
    context: &Context,
    signature: *const u8,
    signature_len: usize,
) -> c_int {
    context.core.status(|| context.verify(context.message()?, bytes(signature, signature_len)?))
}

unsafe extern "C" fn digest_verify(
    context: &Context,
    signature: *const u8,
    signature_len: usize,
    message: *const u8,
    len: usize,
) -> c_int {
    context.core.status(|| context.verify(bytes(message, len)?, bytes(signature, signature_len)?))
}

extern "C" fn gettable_ctx_params(_: *const Context, _: *const Core) -> *const Param {
    const PARAMS: &[Param] = &[Param::octets(c"algorithm-id"), Param::END];
    PARAMS.as_ptr()
}

unsafe extern "C" fn get_ctx_params(context: &Context, params: *mut Param) -> c_int {
    context.core.status(|| match find_mut(params, c"algorithm-id") {
        Some(param) => param.set_octets(x509::ALGORITHM_IDENTIFIER),
        None => Ok(()),
    })
}

impl Context {
    /// Begins a message. Without a new `key`, the last one serves again.
    fn start(&mut self, key: Option<&KeyData>) -> Result<&Key> {
        if let Some(data) = key {
            self.key = None;
            self.key = Some(data.key()?.clone());
        }
        self.message = Some(Vec::new());
        self.key()
    }

    fn key(&self) -> Result<&Key> {
        self.key.as_ref().ok_or_else(|| Reason::Misuse.because("no key was given"))
    }

    fn message(&self) -> Result<&[u8]> {
        self.message.as_deref().ok_or_else(incomplete)
    }

    /// If `out` is NULL, only tells the size. A period is spent only once the signature must fit.
    unsafe fn sign(
        &self,
        message: &[u8],
        out: *mut u8,
        out_len: *mut usize,
        room: usize,
    ) -> Result<()> {
        let key = self.key()?;
        let largest = key.largest_signature();
        let out_len = out_len.as_mut().ok_or_else(|| Reason::Misuse.because("`siglen` is NULL"))?;
        if out.is_null() {
            *out_len = largest;
            return Ok(());
        }
        if room < largest {
            let cause = format!("the signature needs room for {largest} bytes, and has {room}");
            return Err(Reason::Misuse.because(cause));
        }
        let signature = key.sign(message)?;
        assert!(signature.len() <= room, "a signature is longer than its scheme's largest");
        ptr::copy_nonoverlapping(signature.as_ptr(), out, signature.len());
        *out_len = signature.len();
        Ok(())
    }

    fn verify(&self, message: &[u8], signature: &[u8]) -> Result<()> {
        thefts::verify(&settings::thefts_files()?, &self.key()?.public, message, signature)
    }
}

fn incomplete() -> Failure {
    Reason::Misuse.because("the message was not begun, or a piece of it was refused")
}
