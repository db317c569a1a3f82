//! Writes a public key as DER, PEM or text: provider-encoder(7).
//!
//! Invariant: only public data is written, whatever OpenSSL asks for.

use std::ffi::{CStr, c_int, c_void};
use std::fmt::Write;

use evosign::{pem, text, x509};

use super::keymgmt::KeyData;
use crate::failure::{Failure, Reason, Result};
use crate::ffi::{
    Algorithm, Bio, Core, KEY_PAIR, PRIVATE_KEY, PUBLIC_KEY, Param, find, free, functions, give,
};
use crate::key::{self, Key};

pub(crate) const ALGORITHMS: &[Algorithm] = &[
    encoder::<Public<Der>>(c"provider=evosign,output=der,structure=SubjectPublicKeyInfo"),
    encoder::<Public<Pem>>(c"provider=evosign,output=pem,structure=SubjectPublicKeyInfo"),
    encoder::<Private<Der>>(c"provider=evosign,output=der,structure=PrivateKeyInfo"),
    encoder::<Private<Pem>>(c"provider=evosign,output=pem,structure=PrivateKeyInfo"),
    encoder::<Text>(c"provider=evosign,output=text"),
    Algorithm::END,
];

/// One kind of output.
trait Form {
    /// Whether OpenSSL should use this form for these parts of a key.
    fn suits(parts: c_int) -> bool;

    fn encode(context: &Context, key: &Key) -> Result<Vec<u8>>;
}

/// How DER is written out.
trait Armor {
    fn wrap(der: Vec<u8>) -> Vec<u8>;
}

struct Public<A>(A);
struct Private<A>(A);
struct Text;
struct Der;
struct Pem;

struct Context {
    core: Core,
    /// The caller has named a cipher, and so expects the secret to be under a passphrase.
    wants_encryption: bool,
}

impl<A: Armor> Form for Public<A> {
    fn suits(parts: c_int) -> bool {
        parts == PUBLIC_KEY
    }

    fn encode(_: &Context, key: &Key) -> Result<Vec<u8>> {
        Ok(A::wrap(x509::public_key_info(&key.public)?))
    }
}

impl<A: Armor> Form for Private<A> {
    fn suits(parts: c_int) -> bool {
        parts & PRIVATE_KEY != 0
    }

    /// `genpkey` fails unless it can write the key that it has made, so that one gives its public
    /// key. Any other is refused, lest the output be taken for a backup.
    fn encode(context: &Context, key: &Key) -> Result<Vec<u8>> {
        let file = key.file.as_ref().filter(|file| file.is_new).ok_or_else(Failure::no_export)?;
        if !key::inspect(&file.path).is_ok_and(|info| info.key == key.public) {
            return Err(Reason::Misuse.because(format!(
                "the new key is lost, since OpenSSL has emptied {}: never name it in -out or -keyout",
                file.path.display()
            )));
        }
        if context.wants_encryption && !file.has_passphrase {
            return Err(Reason::Misuse.because(format!(
                "{} was made WITHOUT a passphrase, since OpenSSL's ciphers do not apply to it: run \
                 `evosign passwd`, or make another with -pkeyopt passphrase-file:FILE",
                file.path.display()
            )));
        }
        Public::<A>::encode(context, key)
    }
}

impl Form for Text {
    fn suits(parts: c_int) -> bool {
        parts != 0
    }

    fn encode(_: &Context, key: &Key) -> Result<Vec<u8>> {
        let (public, scheme) = (&key.public, key.public.scheme());
        let mut lines = vec![
            ("Scheme", scheme.to_string()),
            ("Periods", scheme.periods().to_string()),
            ("Fingerprint", public.fingerprint().to_string()),
            ("Public key", public.to_string()),
        ];
        if let Some(weakness) = scheme.weakness() {
            lines.push(("Warning", weakness.to_owned()));
        }
        if let Some(file) = &key.file {
            lines.push(("Key file", file.path.display().to_string()));
            lines.push(("Next period", key::inspect(&file.path)?.period.to_string()));
        }
        let mut out = String::new();
        for (name, value) in lines {
            writeln!(out, "{name}: {}", text::escape(value)).expect("a string takes any text");
        }
        Ok(out.into_bytes())
    }
}

impl Armor for Der {
    fn wrap(der: Vec<u8>) -> Vec<u8> {
        der
    }
}

impl Armor for Pem {
    fn wrap(der: Vec<u8>) -> Vec<u8> {
        pem::write("PUBLIC KEY", &der).expose().to_vec()
    }
}

const fn encoder<F: Form>(properties: &'static CStr) -> Algorithm {
    let functions = const {
        functions![
            1 => newctx,
            2 => free::<Context>,
            5 => set_ctx_params,
            6 => settable_ctx_params,
            10 => does_selection::<F>,
            11 => encode::<F>,
        ]
    };
    Algorithm::new(properties, functions)
}

extern "C" fn newctx(core: &Core) -> *mut Context {
    give(Context { core: *core, wants_encryption: false })
}

extern "C" fn settable_ctx_params(_: *const Core) -> *const Param {
    const PARAMS: &[Param] = &[Param::text(c"cipher"), Param::END];
    PARAMS.as_ptr()
}

unsafe extern "C" fn set_ctx_params(context: &mut Context, params: *const Param) -> c_int {
    context.core.status(|| {
        if let Some(cipher) = find(params, c"cipher") {
            context.wants_encryption = !cipher.get_text()?.is_empty();
        }
        Ok(())
    })
}

extern "C" fn does_selection<F: Form>(_: *const Core, selection: c_int) -> c_int {
    F::suits(selection & KEY_PAIR).into()
}

unsafe extern "C" fn encode<F: Form>(
    context: &Context,
    out: Bio,
    data: Option<&KeyData>,
    _abstract_key: *const Param,
    _selection: c_int,
    _ask_passphrase: *const c_void,
    _passphrase_argument: *const c_void,
) -> c_int {
    context.core.status(|| {
        let data = data.ok_or_else(|| Reason::Misuse.because("the key is another provider's"))?;
        context.core.write_all(out, &F::encode(context, data.key()?)?)
    })
}
