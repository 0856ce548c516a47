//! Builds the runtime that the command embeds, as one relocatable object.
//!
//! Programs get an optimised runtime whichever profile builds the command, so it has a cargo run of
//! its own. Prelinking it here leaves each program's link little to do.

#[path = "runtime/relocations.rs"]
mod relocations;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    for input in [
        "abi",
        "checker/src",
        "cost/src",
        "runtime/src",
        "runtime/Cargo.toml",
        "runtime/prelink.ld",
        "simulator/src",
        "Cargo.lock",
    ] {
        println!("cargo::rerun-if-changed={input}");
    }
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out. All profiles share one folder beside theirs.
    let target_dir =
        out_dir.ancestors().nth(4).expect("OUT_DIR is inside the target folder").join("embedded");
    let object = out_dir.join("ferry-runtime.o");
    prelink(&compile(&target_dir), &object);
    println!("cargo::rustc-env=FERRY_RUNTIME_OBJECT={}", object.display());
}

fn compile(target_dir: &Path) -> PathBuf {
    let is_release = env::var("PROFILE").expect("cargo sets PROFILE") == "release";
    let profile = if is_release { "runtime" } else { "runtime-dev" };
    let mut cargo = Command::new(env::var_os("CARGO").expect("cargo sets CARGO"));
    cargo.args([
        "rustc",
        "--locked",
        "--package=ferry-runtime",
        "--crate-type=staticlib",
        "--profile",
        profile,
    ]);
    cargo.env("CARGO_TARGET_DIR", target_dir).env("CARGO_BUILD_BUILD_DIR", target_dir);
    // Neither clippy nor the command's own flags, such as a target CPU, are meant for users' programs.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "");
    for variable in ["RUSTC_WORKSPACE_WRAPPER", "CLIPPY_ARGS", "CARGO_BUILD_TARGET"] {
        cargo.env_remove(variable);
    }
    run(&mut cargo);
    target_dir.join(profile).join("libferry_runtime.a")
}

fn prelink(archive: &Path, object: &Path) {
    let mut link = Command::new("cc");
    link.args(["-r", "-nostdlib", "-fno-use-linker-plugin", "-T", "runtime/prelink.ld", "-o"]).arg(object);
    link.arg("-Wl,--gc-sections,--undefined=__ferry_start,--force-group-allocation,--strip-debug");
    link.arg("-Wl,--whole-archive").arg(archive).arg("-Wl,--no-whole-archive");
    // Rust's standard library names the unwinder. A private copy spares programs libgcc_s.
    run(link.arg("-lgcc_eh"));

    // All else becomes local: Rust's symbols must not clash with the program's, and the `cu*`
    // forwarders must not shadow a driver that it links.
    let exported = [
        "--wildcard",
        "--keep-global-symbol=__ferry_*",
        "--keep-global-symbol=omp_*",
        "--keep-global-symbol=GOMP_*",
        "--keep-global-symbol=__wrap_GOMP_*",
    ];
    run(Command::new("objcopy").args(exported).arg(object));
    let prelinked = std::fs::read(object).expect("the object can be read");
    let settled = relocations::settle(&prelinked).expect("the object is well formed");
    std::fs::write(object, settled).expect("the object can be written");
    // Functions keep their names, for debuggers and profilers.
    let functions = ["--wildcard", "--keep-symbol=_ZN*", "--keep-symbol=_R*"];
    run(Command::new("objcopy").arg("--strip-unneeded").args(functions).arg(object));
}

fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}
