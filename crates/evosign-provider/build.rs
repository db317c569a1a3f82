//! Compiles the one function that must be written in C, and keeps the module from being unloaded.

fn main() {
    cc::Build::new().file("src/ffi/set_error.c").compile("set_error");
    // Worker threads and the handlers for fork() outlive OpenSSL's call of dlclose().
    if std::env::var("CARGO_CFG_TARGET_VENDOR").is_ok_and(|vendor| vendor != "apple") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
    println!("cargo::rerun-if-changed=src/ffi/set_error.c");
}
