//! `evosign verify-page`: writes the page that verifies in a browser.
//!
//! The page is built from `verifier/` by `npm run page`. Only the trusted keys are added here.

use std::path::{Path, PathBuf};

use evosign::Timestamp;
use evosign::text::decode_thefts;
use evosign::witness::Policy;
use serde_json::json;

use crate::failure::{Failure, Result};
use crate::output::{Output, check_spares};
use crate::{input, say};

const PAGE: &str = include_str!("../../page/verify.html");
const SLOT_START: &str = r#"<script type="application/json" id="embedded">"#;
const GENERATOR: &[u8] = br#"<meta name="generator" content="evosign verify-page">"#;

#[derive(clap::Args)]
pub(crate) struct VerifyPage {
    /// Where to write the page; `-` is standard output. It replaces only an older one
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
        say::notes(trusted.map(|key| format!("the page trusts {}", key.key().fingerprint())));
        if keys.is_none() {
            say::note("the page has no key of its own, and trusts those that are dropped on it");
        }
        Ok(())
    }
}

fn policy_text(path: &Path) -> Result<String> {
    let bytes = input::read_small(path)?;
    Policy::parse(&bytes).map_err(Failure::about(path))?;
    let text =
        decode_thefts(&bytes).ok_or_else(|| Failure::new(evosign::text::MIXED).concerning(path))?;
    Ok(text.to_string())
}
