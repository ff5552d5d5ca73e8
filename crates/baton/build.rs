//! Links a release binary so that less of it is resident, where the linker is known to be able to.

use std::env::var;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=layout.ld");
    let is = |name: &str, wanted: &str| var(name).is_ok_and(|value| value == wanted);
    let is_native = ["HOST", "TARGET"].iter().all(|name| is(name, "x86_64-unknown-linux-gnu"));
    let has_own_linker =
        var("RUSTC_LINKER").is_ok() || var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link"));
    if !is("PROFILE", "release") || !is_native || has_own_linker {
        return;
    }
    // Not `env!`: checkouts that share a target folder also share this compiled script.
    let folder = var("CARGO_MANIFEST_DIR").expect("Cargo sets it");
    println!("cargo::rustc-link-arg-bins=-T{folder}/layout.ld");
    // Every start reads all relocations, and packed they take 12 kB instead of 600.
    if glibc_minor_version().is_some_and(|minor| minor >= 36) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc_minor_version() -> Option<u32> {
    let printed = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    String::from_utf8_lossy(&printed).trim().strip_prefix("glibc 2.")?.parse().ok()
}
