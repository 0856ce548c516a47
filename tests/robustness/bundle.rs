//! The GPU bundle's script, on a bundle of shell scripts.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::{Finished, command, root, scratch};

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_hung_test_costs_the_bundle_no_other_result() {
    let bundle = scratch();
    let at = |name: &str| bundle.path().join(name);
    fs::copy(root().join("benches/gpu/run"), at("run")).unwrap();
    write(&at("workloads/sizes"), "launch 1 1 1\n");
    write(&at("workloads/launch"), "#!/bin/sh\necho best 0.002 s\n");
    write(&at("time_twins"), "#!/bin/sh\necho best 0.001 s\n");
    let tests = [
        ("hangs [-O3]", "trap '' TERM; exec sleep 1000"),
        ("slow_at_first [-O3]", "[ -e tried ] || { touch tried; exec sleep 1000; }"),
        ("wrong [-O3]", "exit 3"),
        ("unified [-O3]", "echo it cannot access pageable host memory >&2; exit 1"),
        ("right [-O3]", "true"),
        ("right [-O0]", "true"),
    ];
    for (index, (name, script)) in tests.into_iter().enumerate() {
        let program = format!("#!/bin/sh\n{script}\n");
        let files = [
            ("name", name),
            ("program", &program),
            ("status", "0"),
            ("arguments", ""),
            ("environment", ""),
            ("stderr", ""),
        ];
        files.into_iter().for_each(|(file, text)| write(&at(&format!("tests/{index}/{file}")), text));
    }
    let mut run = command("bash");
    let run = Finished::of(
        run.arg(at("run")).arg("--rehearse").env("TEST_SECONDS", "2").env("TMPDIR", bundle.path()),
    );
    for text in [
        "(out of time): hangs",
        "(status 3): wrong",
        "3 of 6 test programs pass",
        "1 need unified",
        "2.0000    2.00",
    ] {
        run.require(run.status == Some(1) && run.stdout.contains(text), format_args!("no `{text}`")).unwrap();
    }
}
