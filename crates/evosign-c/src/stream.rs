//! Signing and verifying in pieces. The signatures are the command's `.evosig` files.

use std::ffi::{c_char, c_void};

use evosign::Fingerprint;
use evosign::file::{HashAlgorithm, Hasher, SignatureFile, Signer, Statement};

use crate::buffer::evosign_buffer;
use crate::key::evosign_key;
use crate::pointers::{
    bytes, exclusive, free, new_handle, optional_string, optional_text, shared, write_if_wanted,
};
use crate::public::evosign_public;
use crate::status::{Failure, evosign_status, guarded};

/// Data that is being signed.
pub struct evosign_signer {
    hasher: Hasher,
    name: Vec<u8>,
    comment: String,
}

/// Data that is being verified.
pub struct evosign_verifier {
    hasher: Hasher,
    signature: SignatureFile,
    /// The key and the statement of the first valid signature, once the data so far has verified.
    proven: Option<(Fingerprint, Statement)>,
}

/// Starts a signature. A file's base `name` and a `comment` are signed with the data; either may be
/// NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_sign_init(
    name: *const c_char,
    comment: *const c_char,
    out: *mut *mut evosign_signer,
) -> evosign_status {
    new_handle(out, || {
        let signer = evosign_signer {
            hasher: Hasher::new(HashAlgorithm::default()),
            name: optional_string(name).unwrap_or_default().to_vec(),
            comment: optional_text(comment, "comment")?.unwrap_or_default().to_owned(),
        };
        // Refuse a bad name or comment now, before the caller has fed in all the data.
        signer.statement()?;
        Ok(signer)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_sign_update(
    signer: *mut evosign_signer,
    data: *const c_void,
    len: usize,
) -> evosign_status {
    guarded(|| {
        exclusive(signer, "signer")?.hasher.update(bytes(data, len, "data")?);
        Ok(())
    })
}

/// Signs the data so far, and gives the text of an .evosig file. With a key file, the signature is
/// recorded in the key's journal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_sign_final(
    signer: *const evosign_signer,
    key: *mut evosign_key,
    out: *mut *mut evosign_buffer,
) -> evosign_status {
    new_handle(out, || {
        let statement = shared(signer, "signer")?.statement()?;
        let signatures = exclusive(key, "key")?.0.sign_statements(&[statement])?;
        Ok(evosign_buffer::new(signatures[0].to_string()))
    })
}

/// Like evosign_sign_final(), for `count` signers at once, all in one period. `out` must have room
/// for `count` buffers. On success `out[i]` is the signature of `signers[i]`; on failure all are
/// NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_sign_final_all(
    signers: *const *mut evosign_signer,
    count: usize,
    key: *mut evosign_key,
    out: *mut *mut evosign_buffer,
) -> evosign_status {
    guarded(|| {
        if count > 0 && out.is_null() {
            return Err(Failure::misuse("`out` is NULL"));
        }
        for at in 0..count {
            out.add(at).write(std::ptr::null_mut());
        }
        let mut statements = Vec::new();
        for at in 0..count {
            let signer = *shared(signers.wrapping_add(at), "signers")?;
            statements.push(shared(signer, "a signer")?.statement()?);
        }
        let signatures = exclusive(key, "key")?.0.sign_statements(&statements)?;
        for (at, signature) in signatures.iter().enumerate() {
            out.add(at).write(Box::into_raw(Box::new(evosign_buffer::new(signature.to_string()))));
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_signer_free(signer: *mut evosign_signer) {
    free(signer);
}

/// Starts to check the text of an .evosig file. Nothing is proven until evosign_verify_final().
/// A signature in a newer format gives EVOSIGN_UNSUPPORTED: it is neither valid nor forged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_verify_init(
    signature: *const c_void,
    len: usize,
    out: *mut *mut evosign_verifier,
) -> evosign_status {
    new_handle(out, || {
        let signature = SignatureFile::parse(bytes(signature, len, "signature")?)?;
        let hasher = signature.hasher();
        Ok(evosign_verifier { hasher, signature, proven: None })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_verify_update(
    verifier: *mut evosign_verifier,
    data: *const c_void,
    len: usize,
) -> evosign_status {
    guarded(|| {
        let verifier = exclusive(verifier, "verifier")?;
        verifier.proven = None;
        verifier.hasher.update(bytes(data, len, "data")?);
        Ok(())
    })
}

/// Checks that one of `keys` signed the data so far, before any theft. Only on success, stores the
/// signature's period in `period`, unless that is NULL.
#[unsafe(no_mangle)]
#[must_use]
pub unsafe extern "C" fn evosign_verify_final(
    verifier: *mut evosign_verifier,
    keys: *const evosign_public,
    period: *mut u64,
) -> evosign_status {
    guarded(|| {
        let evosign_verifier { hasher, signature, proven } = exclusive(verifier, "verifier")?;
        *proven = None;
        let trusted = shared(keys, "keys")?.0.verify_signers(signature, &hasher.digest(), 1)?[0];
        write_if_wanted(period, trusted.period());
        *proven = Some((trusted.signer().key().fingerprint(), (*trusted.content()).clone()));
        Ok(())
    })
}

/// The fingerprint of the key that signed, once evosign_verify_final() has succeeded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_verified_fingerprint(
    verifier: *const evosign_verifier,
    out: *mut *mut evosign_buffer,
) -> evosign_status {
    new_handle(out, || {
        Ok(evosign_buffer::new(shared(verifier, "verifier")?.proven()?.0.to_string()))
    })
}

/// The name that was signed, once evosign_verify_final() has succeeded. It may hold any bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_verified_name(
    verifier: *const evosign_verifier,
    out: *mut *mut evosign_buffer,
) -> evosign_status {
    new_handle(out, || Ok(evosign_buffer::new(shared(verifier, "verifier")?.proven()?.1.name())))
}

/// The comment that was signed, once evosign_verify_final() has succeeded. It is UTF-8, and may
/// hold control characters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_verified_comment(
    verifier: *const evosign_verifier,
    out: *mut *mut evosign_buffer,
) -> evosign_status {
    new_handle(out, || Ok(evosign_buffer::new(shared(verifier, "verifier")?.proven()?.1.comment())))
}

/// The time that was signed, in Unix seconds, once evosign_verify_final() has succeeded. It is only
/// the signer's claim: a thief can claim any time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_verified_time(
    verifier: *const evosign_verifier,
    out: *mut i64,
) -> evosign_status {
    guarded(|| {
        let time = shared(verifier, "verifier")?.proven()?.1.claimed_time();
        if out.is_null() {
            return Err(Failure::misuse("`out` is NULL"));
        }
        out.write(time.as_second());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_verifier_free(verifier: *mut evosign_verifier) {
    free(verifier);
}

impl evosign_signer {
    fn statement(&self) -> evosign::Result<Statement> {
        Statement::new(self.hasher.digest(), &self.name, &self.comment)
    }
}

impl evosign_verifier {
    fn proven(&self) -> Result<&(Fingerprint, Statement), Failure> {
        self.proven
            .as_ref()
            .ok_or_else(|| Failure::misuse("evosign_verify_final has not succeeded"))
    }
}
