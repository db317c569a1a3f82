//! Gives the shared library the name under which it is installed.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_VENDOR").is_ok_and(|vendor| vendor != "apple") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libevosign.so.0");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
