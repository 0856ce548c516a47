//! The prelinked runtime, as the linker sees it.

use std::path::Path;
use std::process::Command;

use ferry_abi::call;

const OBJECT: &str = env!("FERRY_RUNTIME_OBJECT");

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn symbols(option: &str) -> Vec<String> {
    let names = output(Command::new("nm").args(["--format=just-symbols", "--extern-only", option, OBJECT]));
    names.lines().map(str::to_owned).collect()
}

fn link(folder: &Path, name: &str, source: &str, flags: &[&str]) {
    std::fs::write(folder.join("source.c"), source).unwrap();
    let headers = concat!("-I", env!("CARGO_MANIFEST_DIR"), "/frontend/include");
    let arguments = [headers, "source.c", OBJECT, "-lgomp", "-lm", "-o", name];
    output(Command::new("cc").current_dir(folder).args(flags).args(arguments));
}

#[test]
fn only_the_entry_points_are_global() {
    let defined = symbols("--defined-only");
    assert!(
        defined
            .iter()
            .all(|name| ["__ferry_", "omp_", "GOMP_", "__wrap_GOMP_"].iter().any(|it| name.starts_with(it))),
        "{defined:?}"
    );
    for entry_point in [call::REGISTER, call::TARGET, call::ENTER_DATA, call::EXIT_DATA, call::UPDATE] {
        assert!(defined.iter().any(|name| name == entry_point), "{entry_point}");
    }
}

#[test]
fn neither_a_driver_nor_an_unwinder_is_needed() {
    let needed = symbols("--undefined-only");
    assert!(!needed.iter().any(|name| name.starts_with("cu") || name.starts_with("_Unwind")), "{needed:?}");
}

#[test]
fn every_routine_of_the_header_links() {
    let header = include_str!("../frontend/include/omp.h");
    let lines = header.lines().filter(|line| !line.starts_with('#'));
    let declarations = lines.filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next());
    let routines: Vec<&str> = declarations.collect();
    assert!(routines.contains(&"omp_target_alloc"));
    let source = format!(
        "#define __FERRY_OMP_H_FOR_GCC\n#include <omp.h>\nvoid *all[] = {{{}}};\nint main(void) {{}}\n",
        routines.join(", ")
    );
    link(tempfile::tempdir().unwrap().path(), "program", &source, &[]);
}

#[test]
fn a_program_and_its_library_share_one_runtime() {
    const LIBRARY: &str =
        "#include <omp.h>\nint is_present(void *p) { return omp_target_is_present(p, 0); }\n";
    const PROGRAM: &str = r"
        #include <omp.h>
        int is_present(void *);
        int main(void) {
          int x = 0;
          void *copy = omp_target_alloc(sizeof x, 0);
          omp_target_associate_ptr(&x, copy, sizeof x, 0, 0);
          omp_target_memcpy(copy, &x, sizeof x, 0, 0, 0, omp_get_initial_device());
          return !is_present(&x);
        }";
    let folder = tempfile::tempdir().unwrap();
    link(folder.path(), "library.so", LIBRARY, &["-shared", "-fPIC"]);
    link(folder.path(), "program", PROGRAM, &["-Wl,--no-as-needed", "./library.so"]);
    let mut program = Command::new(folder.path().join("program"));
    output(program.current_dir(&folder).env("FERRY_DEVICE", "sim").env("FERRY_STATS", "stats.json"));
    let stats = std::fs::read(folder.path().join("stats.json")).unwrap();
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&stats).unwrap()["bytes_to_device"], 4);
}
