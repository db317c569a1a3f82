//! The page as one file, with a policy under which it can load nothing and run only its own scripts.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

use crate::Report;

macro_rules! page {
    ($($name:literal),*) => { [$(include_str!(concat!("../../page/", $name))),*] };
}

pub(crate) fn of_lab() -> String {
    let modules = page![
        "api.js",
        "jobs.js",
        "fields.js",
        "memory.js",
        "form.js",
        "held.js",
        "keys.js",
        "bytes.js",
        "single.js",
        "signing.js",
        "measuring.js",
        "lab.js"
    ];
    whole(page!["lab.html"][0], &modules)
}

pub(crate) fn of_report(report: &Report) -> String {
    // Escape `<` so that the data cannot close its script tag. In JSON it occurs only inside
    // strings, where the escape means the same.
    let data = serde_json::json!(report).to_string().replace('<', "\\u003c");
    let body = format!(
        "<main id=\"saved\"></main>\n<script type=\"application/json\" id=\"data\">{data}</script>"
    );
    whole(&body, &page!["saved.js"])
}

/// Whether `start` is that of a page from `whole`, of this release or an earlier one.
pub(crate) fn is_start_of_page(start: &[u8]) -> bool {
    let head = String::from_utf8_lossy(&start[..start.len().min(4096)]);
    head.starts_with("<!doctype html>") && head.contains("<title>evosign lab</title>")
}

fn whole(body: &str, modules: &[&str]) -> String {
    let [style, library] = page!["style.css", "vendor/echarts.min.js"];
    let shared = page!["dom.js", "figure.js", "charts.js", "report.js"];
    // The modules become one, so their names must differ and each import must be one line.
    let lines = [&shared, modules].concat().into_iter().flat_map(str::lines);
    let lines = lines
        .filter(|line| !line.starts_with("import "))
        .map(|line| line.strip_prefix("export ").unwrap_or(line));
    let script = lines.collect::<Vec<_>>().join("\n");
    let [first, second] = [library, &script].map(|script| STANDARD.encode(Sha256::digest(script)));
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{first}' 'sha256-{second}'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>evosign lab</title>
<link rel="icon" href="data:,">
<style>{style}</style>
{body}
<script>{library}</script>
<script type="module">{script}</script>
</html>
"#
    )
}
