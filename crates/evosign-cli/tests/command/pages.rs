//! The `sh` blocks of a page of the manual, as one script.

/// A line that ends in `# exit N` must exit with that status.
pub(crate) fn script_of(page: &str) -> String {
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let check = |line: &str| match line.split_once("# exit ") {
        Some((command, code)) => format!("code=0; {command} || code=$?; [ $code = {code} ]\n"),
        None => format!("{line}\n"),
    };
    blocks.flat_map(str::lines).map(check).collect()
}
