//! The library keeps to the table of layers in docs/development.md.

mod source;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use source::{Library, Name, is_test_only, rust_files};

const MANUAL: &str = include_str!("../../../../docs/development.md");
const CRATE: &str = env!("CARGO_MANIFEST_DIR");

/// Where the table puts a top-level module. Row 0 is the top.
struct Place {
    row: usize,
    /// The table says that the modules of this row do not use each other.
    stands_alone: bool,
}

#[test]
fn imports_point_down() {
    let (library, table) = (library(), table());
    let modules: BTreeSet<_> = library.0.keys().filter_map(|name| name.first()).collect();
    assert_eq!(modules, table.keys().collect(), "the table lists every module, and no other");

    let (mut wrong, mut count) = (Vec::new(), 0);
    for user in library.0.keys().filter(|name| !name.is_empty()) {
        for used in library.used_by(user).iter().filter(|used| used.first() != user.first()) {
            count += 1;
            let (from, to) = (&table[&user[0]], used.first().map(|top| &table[top]));
            if to.is_none_or(|to| to.row < from.row || (to.row == from.row && from.stands_alone)) {
                wrong.push(format!("{} uses {}", user.join("::"), used.join("::")));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert!(count > 500, "only {count} imports were followed");
}

/// A module may add methods to a type from below. Calling those from below would be an arrow up
/// that no import shows.
#[test]
fn methods_added_from_above_are_not_called_from_below() {
    let (library, table) = (library(), table());
    let row = |name: &Name| name.first().map_or(0, |top| table[top].row);
    let mut wrong = Vec::new();
    for (adder, module) in &library.0 {
        let below = || library.0.iter().filter(|(user, _)| row(user) > row(adder));
        for (owner, method) in &module.methods {
            let home = library.home_of(adder, std::slice::from_ref(owner));
            if home.is_none_or(|home| row(&home) == row(adder)) {
                continue;
            }
            // Types are not known here, so a call on a value counts only if its name can mean nothing else.
            let is_unique =
                !below().any(|(_, other)| other.methods.iter().any(|(_, own)| own == method));
            for (user, other) in below() {
                let is_named =
                    other.paths.iter().any(|path| path.ends_with(&[owner.clone(), method.clone()]));
                if is_named || (is_unique && other.calls.contains(method)) {
                    wrong.push(format!("{} calls {owner}::{method}", user.join("::")));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// A module and its own submodules are one unit, so what they use of each other is left out.
#[test]
fn files_form_no_cycle() {
    let library = library();
    let mut uses: BTreeMap<&Name, BTreeSet<Name>> = BTreeMap::new();
    for user in library.0.keys() {
        let mut used = library.used_by(user);
        used.retain(|used| !user.starts_with(used) && !used.starts_with(user));
        uses.insert(user, used);
    }
    let cycles: BTreeSet<_> =
        uses.keys().filter_map(|start| shortest_cycle(&uses, start)).collect();
    assert!(cycles.is_empty(), "{cycles:#?}");
}

#[test]
fn test_only_code_is_in_modules_called_tests() {
    let mut wrong = Vec::new();
    for folder in Path::new(CRATE).join("..").read_dir().unwrap() {
        let files = rust_files(&folder.unwrap().path().join("src"));
        for path in files.iter().filter(|path| !is_test_only(path)) {
            let text = std::fs::read_to_string(path).unwrap();
            for (at, attribute) in text.match_indices("#[cfg(test)]\n") {
                let next = text[at + attribute.len()..].lines().next().unwrap().trim_start();
                if !next.starts_with("mod tests") && !next.contains("::tests::") {
                    wrong.push(format!("{}: {next}", path.display()));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn library() -> Library {
    Library::read(&Path::new(CRATE).join("src"))
}

fn table() -> BTreeMap<String, Place> {
    let lines = MANUAL.lines().skip_while(|line| !line.starts_with("| Layer |")).skip(2);
    let mut table = BTreeMap::new();
    for (row, line) in lines.take_while(|line| line.starts_with('|')).enumerate() {
        let modules = line.split('|').nth(2).unwrap().split('`').skip(1).step_by(2);
        let stands_alone = line.contains("None uses another");
        table.extend(modules.map(|name| (name.to_owned(), Place { row, stands_alone })));
    }
    table
}

/// The files on the shortest way from `start` back to it, in alphabetical order.
fn shortest_cycle(uses: &BTreeMap<&Name, BTreeSet<Name>>, start: &Name) -> Option<String> {
    let (mut ways, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(way) = ways.pop_front() {
        for next in &uses[way[way.len() - 1]] {
            if next == start {
                let files: BTreeSet<_> = way.iter().map(|name| name.join("::")).collect();
                return Some(Vec::from_iter(files).join(", "));
            }
            if seen.insert(next) {
                ways.push_back([&way[..], &[next]].concat());
            }
        }
    }
    None
}
