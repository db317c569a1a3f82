//! A base scheme that a C program supplies as a table of callbacks.

use std::ffi::{c_char, c_int, c_void};

use evosign::hazmat::Secret;
use evosign::plugin::{BaseKey, BaseScheme, BaseVerifier};
use evosign::{Error, Result};

use crate::options::evosign_options;
use crate::pointers::{exclusive, shared, text};
use crate::status::{EVOSIGN_OK, Failure, evosign_status, guarded};

/// The length of the seed that `generate` gets.
pub const EVOSIGN_SEED_LEN: usize = 32;

const LEAST_STACK: usize = 64 << 10;
const MOST_STACK: usize = 512 << 10;
const MAX_PART_LEN: usize = 1 << 20;

/// A signature scheme of your own, to use inside the constructions.
///
/// Each callback returns EVOSIGN_OK, which is 0, for success, and anything else for failure. They
/// may be called on several threads at once, and must not throw or jump out. evosign keeps each
/// secret in locked memory and wipes it, so keep no copy. The sizes, and the keys that seeds give,
/// must never change: stored keys regenerate from seeds.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct evosign_scheme {
    /// Set this to sizeof(evosign_scheme), so that later versions can add fields.
    pub struct_size: usize,
    /// Passed to every callback. It must outlive every handle that uses the scheme.
    pub context: *mut c_void,
    /// The sizes of a secret, a public key and a signature: each fixed, from 1 byte to 1 MiB. Pad a
    /// value whose size varies.
    pub secret_len: usize,
    pub public_key_len: usize,
    pub signature_len: usize,
    /// How many periods a key has. 0 and 1 both mean an ordinary scheme.
    pub periods: u64,
    /// The most bytes of stack that a callback uses, up to 512 KiB. Less than 64 KiB counts as 64
    /// KiB. evosign wipes that much stack after each callback that handles a secret.
    pub stack_usage: usize,
    /// Derives the secret of period 0 from a uniformly random seed, and from nothing else.
    pub generate: Option<
        unsafe extern "C" fn(context: *mut c_void, seed: *const u8, secret: *mut u8) -> c_int,
    >,
    /// Derives the public key, which is the same in every period.
    pub public_key: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            secret: *const u8,
            period: u64,
            public_key: *mut u8,
        ) -> c_int,
    >,
    pub sign: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            secret: *const u8,
            period: u64,
            message: *const u8,
            len: usize,
            signature: *mut u8,
        ) -> c_int,
    >,
    /// Must return EVOSIGN_OK only for a valid signature. The key and the signature are untrusted.
    pub verify: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            public_key: *const u8,
            period: u64,
            message: *const u8,
            len: usize,
            signature: *const u8,
        ) -> c_int,
    >,
    /// Overwrites the secret with that of a later period. NULL for an ordinary scheme.
    pub evolve: Option<
        unsafe extern "C" fn(context: *mut c_void, secret: *mut u8, from: u64, to: u64) -> c_int,
    >,
}

/// Adds a scheme under a lower-case name with a namespace, such as "acme/ed448". The table is
/// copied. The scheme is tried once, and refused if it cannot verify its own signature, accepts it
/// for another message, or gives two keys for one seed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn evosign_options_add_scheme(
    options: *mut evosign_options,
    name: *const c_char,
    scheme: *const evosign_scheme,
) -> evosign_status {
    guarded(|| {
        if *shared(scheme.cast::<usize>(), "scheme")? != size_of::<evosign_scheme>() {
            return Err(Failure::misuse("`struct_size` is not sizeof(evosign_scheme)"));
        }
        let table = Table(scheme.read());
        table.check()?;
        Ok(exclusive(options, "options")?.registry.register(text(name, "name")?, table)?)
    })
}

#[derive(Clone, Copy)]
struct Table(evosign_scheme);

// SAFETY: the header requires callbacks that any thread may call with their context.
unsafe impl Send for Table {}
// SAFETY: the header also requires that several threads may call the callbacks at once.
unsafe impl Sync for Table {}

struct Key {
    table: Table,
    secret: Secret,
    period: u64,
    public_key: Vec<u8>,
}

struct Verifier(Table, Vec<u8>);

impl Table {
    /// Checks the table, and tries the scheme once. Above all, this catches a `verify` that returns
    /// 1 for success, as OpenSSL's does.
    fn check(&self) -> Result<(), Failure> {
        let refuse = |reason: &str| Err(Failure::misuse(format!("the scheme {reason}")));
        let evosign_scheme { secret_len, public_key_len, signature_len, .. } = self.0;
        let lens = [secret_len, public_key_len, signature_len];
        if lens.iter().any(|len| !(1..=MAX_PART_LEN).contains(len)) {
            return refuse("has a length that is 0 or above the limit of 1 MiB");
        }
        if self.0.stack_usage > MOST_STACK {
            return refuse("has a `stack_usage` above the limit of 512 KiB");
        }
        if self.periods() > 1 && self.0.evolve.is_none() {
            return refuse("has several periods, but no `evolve`");
        }
        let seed = [7; EVOSIGN_SEED_LEN];
        let (key, mut signature) = (self.generate(&seed)?, vec![0; signature_len]);
        if key.public_key() != self.generate(&seed)?.public_key() {
            return refuse("gives two keys for one seed");
        }
        key.sign(b"a test", &mut signature)?;
        let verifier = self.verifier(key.public_key());
        match [b"a test", b"a fake"].map(|text| verifier.verify(0, text, &signature).is_ok()) {
            [true, false] => Ok(()),
            [true, true] => refuse("accepts a signature for another message"),
            [false, _] => {
                refuse("rejects its own signature: `verify` must return 0 if it is valid")
            }
        }
    }

    fn key(&self, secret: Secret, period: u64) -> Result<Box<dyn BaseKey>> {
        let mut public_key = vec![0; self.0.public_key_len];
        // SAFETY: both buffers have the table's lengths.
        let status = self.0.public_key.map(|derive| unsafe {
            derive(self.0.context, secret.expose().as_ptr(), period, public_key.as_mut_ptr())
        });
        succeeded("public_key", status)?;
        Ok(Box::new(Key { table: *self, secret, period, public_key }))
    }
}

impl BaseScheme for Table {
    fn public_key_len(&self) -> usize {
        self.0.public_key_len
    }

    fn signature_len(&self) -> usize {
        self.0.signature_len
    }

    fn periods(&self) -> u64 {
        self.0.periods.max(1)
    }

    fn stack_usage(&self) -> usize {
        self.0.stack_usage.max(LEAST_STACK)
    }

    fn generate(&self, seed: &[u8]) -> Result<Box<dyn BaseKey>> {
        assert_eq!(seed.len(), EVOSIGN_SEED_LEN);
        let mut secret = Secret::zeroed(self.0.secret_len);
        // SAFETY: both buffers have the lengths that the header gives.
        let status = self.0.generate.map(|generate| unsafe {
            generate(self.0.context, seed.as_ptr(), secret.expose_mut().as_mut_ptr())
        });
        succeeded("generate", status)?;
        self.key(secret, 0)
    }

    fn restore(&self, secret: &[u8], period: u64) -> Result<Box<dyn BaseKey>> {
        if secret.len() != self.0.secret_len {
            return Err(Error::base("the key was made when the scheme had another `secret_len`"));
        }
        self.key(Secret::copy_of(secret), period)
    }

    fn verifier(&self, public_key: &[u8]) -> Box<dyn BaseVerifier> {
        Box::new(Verifier(*self, public_key.to_vec()))
    }
}

impl BaseKey for Key {
    fn public_key(&self) -> &[u8] {
        &self.public_key
    }

    fn expose_secret(&self) -> &[u8] {
        self.secret.expose()
    }

    fn sign(&self, message: &[u8], signature: &mut [u8]) -> Result<()> {
        let evosign_scheme { context, sign, signature_len, .. } = self.table.0;
        assert_eq!(signature.len(), signature_len);
        let (secret, out) = (self.secret.expose().as_ptr(), signature.as_mut_ptr());
        // SAFETY: the secret and the signature have the table's lengths.
        let status = sign.map(|sign| unsafe {
            sign(context, secret, self.period, message.as_ptr(), message.len(), out)
        });
        succeeded("sign", status)
    }

    fn evolve_to(&mut self, period: u64) -> Result<()> {
        let evosign_scheme { context, evolve, .. } = self.table.0;
        let secret = self.secret.expose_mut().as_mut_ptr();
        // SAFETY: the secret has the table's length.
        let status = evolve.map(|evolve| unsafe { evolve(context, secret, self.period, period) });
        succeeded("evolve", status).map(|()| self.period = period)
    }
}

impl BaseVerifier for Verifier {
    fn verify(&self, period: u64, message: &[u8], signature: &[u8]) -> Result<()> {
        let Self(Table(table), key) = self;
        assert_eq!((key.len(), signature.len()), (table.public_key_len, table.signature_len));
        let (key, signature) = (key.as_ptr(), signature.as_ptr());
        // SAFETY: the key and the signature have the table's lengths.
        let status = table.verify.map(|verify| unsafe {
            verify(table.context, key, period, message.as_ptr(), message.len(), signature)
        });
        succeeded("verify", status)
    }
}

fn succeeded(callback: &str, status: Option<c_int>) -> Result<()> {
    match status {
        Some(EVOSIGN_OK) => Ok(()),
        Some(status) => Err(Error::base(format!("the callback `{callback}` returned {status}"))),
        None => Err(Error::base(format!("the callback `{callback}` is NULL"))),
    }
}
