//! Installs the library with the Makefile, then builds and runs C programs against it, under
//! AddressSanitizer where the compiler has it.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use libtest_mimic::{Arguments, Trial};

const HERE: &str = env!("CARGO_MANIFEST_DIR");
const SHARED: &str = "$(pkg-config --libs evosign)";
const STATIC: &str = "-Wl,-Bstatic -levosign -Wl,-Bdynamic,--as-needed \
                      $(pkg-config --static --libs evosign)";
const THEFT: &str =
    "pay 10: valid, from period 0\npay 10,000: the key was stolen by the signature's period\n";

fn main() {
    let works = |line| shell(line, &env::temp_dir()).is_ok();
    let tools = works(
        "make --version && pkg-config --version && d=$(mktemp -d) && trap 'rm -r $d' EXIT && \
         echo 'int main(void) {}' | cc -fsanitize=address -xc - -o $d/a && $d/a",
    );
    let openssl = tools && works("pkg-config libcrypto");
    let tests: [(&str, bool, fn()); 6] = [
        ("header_is_current", true, header_is_current),
        ("api", tools, || {
            let version = concat!(env!("CARGO_PKG_VERSION"), "\n");
            assert_eq!(run("tests/api.c", &format!("-pthread {SHARED}")), version);
        }),
        ("manual", tools, the_manuals_example_works),
        ("theft_shared", tools, || assert_eq!(run("examples/theft.c", SHARED), THEFT)),
        ("theft_static", tools, || {
            let libraries = format!("$(pkg-config --libs-only-L evosign) {STATIC} && rm lib/*.so*");
            assert_eq!(run("examples/theft.c", &libraries), THEFT);
        }),
        ("ed448", openssl, || {
            assert_eq!(
                run("examples/ed448.c", "$(pkg-config --libs evosign libcrypto)"),
                "hello: valid, from period 20\njello: the signature is not valid\n"
            );
        }),
    ];
    let trials = tests.map(|(name, available, test)| {
        let run = move || {
            test();
            Ok(())
        };
        Trial::test(name, run).with_ignored_flag(!available)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit();
}

/// With `EVOSIGN_WRITE_HEADER` set, this makes it so.
fn header_is_current() {
    let config = cbindgen::Config::from_file(format!("{HERE}/cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config);
    let mut generated = Vec::new();
    builder.with_src(format!("{HERE}/src/lib.rs")).generate().unwrap().write(&mut generated);
    let path = format!("{HERE}/include/evosign.h");
    if env::var_os("EVOSIGN_WRITE_HEADER").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    assert!(fs::read(&path).unwrap() == generated, "run this test with EVOSIGN_WRITE_HEADER=1");
}

fn the_manuals_example_works() {
    let manual = fs::read_to_string(format!("{HERE}/../../docs/c.md")).unwrap();
    let source = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    let example = manual.split("```").find_map(|block| block.strip_prefix("c\n")).unwrap();
    fs::write(&source, example).unwrap();
    assert_eq!(run(source.path().to_str().unwrap(), SHARED), "valid, from period 0\n");
}

fn run(source: &str, libraries: &str) -> String {
    let (folder, test) = (tempfile::tempdir().unwrap(), env::current_exe().unwrap());
    let script = format!(
        "make -s -C '{HERE}/../..' install-c BUILT='{built}' PREFIX=\"$PWD\"
         export PKG_CONFIG_PATH=$PWD/lib/pkgconfig LD_LIBRARY_PATH=$PWD/lib
         cc -std=c99 -pedantic -Wall -Wextra -Werror -g -fsanitize=address,undefined \
            -fno-sanitize-recover=all $(pkg-config --cflags evosign) '{source}' {libraries}
         ./a.out",
        source = Path::new(HERE).join(source).display(),
        built = test.parent().unwrap().display()
    );
    shell(&script, folder.path()).unwrap_or_else(|errors| panic!("{errors}"))
}

fn shell(script: &str, folder: &Path) -> Result<String, String> {
    let ran = Command::new("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if ran.status.success() { Ok(text(&ran.stdout)) } else { Err(text(&ran.stderr)) }
}
