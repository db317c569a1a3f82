//! `evosign verify-page`: writes the page that verifies in a browser.
//!
//! The page is built from `verifier/` by `npm run page`. Only the trusted keys are added here.

use std::path::{Path, PathBuf};

use evosign::text::decode_thefts;
use evosign::witness::Policy;
use evosign::{Registry, Timestamp, TrustedKey, TrustedKeys};
use serde_json::{Value, json};

use crate::failure::{Failure, Result};
use crate::output::{Output, check_spares};
use crate::verdict::doubt_about_theft;
use crate::{input, say};

const PAGE: &str = include_str!("../../page/verify.html");
const SLOT_START: &str = r#"<script type="application/json" id="embedded">"#;
const GENERATOR: &[u8] = br#"<meta name="generator" content="evosign verify-page">"#;

#[derive(clap::Args)]
pub(crate) struct VerifyPage {
    /// Where to write the page; `-` is standard output. It replaces no file but an earlier verify page
    #[arg(short, long, value_name = "verify.html")]
    output: PathBuf,

    /// The keys that the page trusts [default: those that its user drops on it]
    #[arg(short, long, value_name = "NAME.pub")]
    public_key: Option<PathBuf>,

    /// Have the page demand receipts from the quorum of witnesses that this policy names
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
}

impl VerifyPage {
    pub(crate) fn run(self) -> Result<()> {
        let inputs = self.public_key.iter().chain(&self.policy);
        input::check_stdin_once(inputs.clone())?;
        let output = Output::for_page(&self.output, "verify page", |start| {
            start.windows(GENERATOR.len()).any(|bytes| bytes == GENERATOR)
        })?;
        check_spares([&output], inputs)?;
        let keys = self.public_key.as_deref().map(input::read_trusted_keys).transpose()?;
        let keys = keys.as_ref().map(|keys| keys.keys());
        if let Some(path) = output.real_path().filter(|path| path.is_file()) {
            check_is_no_laxer(path, keys, self.policy.is_some())?;
        }
        let embedded = json!({
            // In the strict form, so that the page cannot read them in another way than we do.
            "keys": keys.map(|keys| keys.iter().map(|key| format!("{key}\n")).collect::<String>()),
            "policy": self.policy.as_deref().map(policy_text).transpose()?,
            "embedded_at": format!("{:.0}", Timestamp::now()),
            "version": env!("CARGO_PKG_VERSION"),
        });
        // No name can end the script element, or start a comment in it.
        let embedded = embedded.to_string().replace('<', "\\u003c");
        let page =
            PAGE.replacen(&format!("{SLOT_START}null"), &format!("{SLOT_START}{embedded}"), 1);
        output.write(page.as_bytes())?;

        let trusted = keys.unwrap_or_default().iter();
        trusted.clone().filter_map(doubt_about_theft).for_each(say::warning);
        say::notes(trusted.map(|key| format!("the page trusts {}", in_words(key))));
        if let Some(policy) = &self.policy {
            say::note(format_args!("it demands the witnesses of {}", policy.display()));
        }
        if keys.is_none() {
            say::note("the page has no key of its own, and trusts those that are dropped on it");
        }
        Ok(())
    }
}

/// Refuses to replace the page at `path` with one that has lost its policy, or a theft or retirement.
fn check_is_no_laxer(path: &Path, keys: Option<&[TrustedKey]>, has_policy: bool) -> Result<()> {
    let page = std::fs::read(path).map_err(Failure::io("read", path))?;
    let Some(old) = embedded_in(&String::from_utf8_lossy(&page)) else { return Ok(()) };
    let refuse = |reason: String, lacking: &str| {
        let advice = format!("give {lacking}, or delete the old page first");
        Err(Failure::new(reason).concerning(path).hint(advice))
    };
    let old_keys = (old["keys"].as_str())
        .and_then(|text| TrustedKeys::parse(text.as_bytes(), &Registry::new()).ok());
    for known in old_keys.iter().flat_map(TrustedKeys::keys) {
        // A page without keys would take this one from its user, without what is known of it.
        let bare = [TrustedKey::new(known.key().clone())];
        let new = keys.unwrap_or(&bare).iter().find(|key| key.key() == known.key());
        if new.is_some_and(|new| !ends_as_early(new, known)) {
            let lost = format!("it trusts {}, and the new page would go further", in_words(known));
            return refuse(lost, "the current public key file");
        }
    }
    if old["policy"].is_string() && !has_policy {
        return refuse("it demands witnesses, and the new page would not".to_owned(), "--policy");
    }
    Ok(())
}

/// Whether `new` states the theft and the retirement that `old` does, or earlier ones.
fn ends_as_early(new: &TrustedKey, old: &TrustedKey) -> bool {
    fn is_no_later<T: Ord>(new: Option<T>, old: Option<T>) -> bool {
        old.is_none_or(|old| new.is_some_and(|new| new <= old))
    }
    is_no_later(new.stolen_at(), old.stolen_at())
        && is_no_later(new.theft_time(), old.theft_time())
        && old.retired_at().is_none_or(|period| new.check_period(period).is_err())
}

fn embedded_in(page: &str) -> Option<Value> {
    let (json, _) = page.split_once(SLOT_START)?.1.split_once("</script>")?;
    serde_json::from_str(json).ok()
}

fn in_words(key: &TrustedKey) -> String {
    let name = key.name().map(|name| format!("{name}, ")).unwrap_or_default();
    let theft = key.stolen_at().map(|period| format!(", stolen in period {period}"));
    let retirement = key.retired_at().map(|period| format!(", retired from period {period}"));
    let ends: String = theft.into_iter().chain(retirement).collect();
    format!("{name}{}{ends}", key.key().fingerprint())
}

fn policy_text(path: &Path) -> Result<String> {
    let bytes = input::read_small(path)?;
    Policy::parse(&bytes).map_err(Failure::about(path))?;
    let text =
        decode_thefts(&bytes).ok_or_else(|| Failure::new(evosign::text::MIXED).concerning(path))?;
    Ok(text.to_string())
}
