//! Other tools drive ferry.

use crate::{Shell, assert_has};

const PROJECT_PRINTS: &str = "18 385 on the device\n";

fn project() -> Shell {
    let shell = Shell::with(&[]);
    shell.run(r#"cp -R "$REPOSITORY"/tests/cc/project/. ."#);
    shell
}

#[test]
fn make_builds_a_project_and_knows_its_headers() {
    let shell = project();
    assert_eq!(shell.expect("make CC=ferry", 0).stderr, "");
    assert_eq!(shell.run("./program"), PROJECT_PRINTS);
    assert_eq!(shell.run("FERRY_DEVICE=host ./program"), "18 385 on the host\n");
    assert_eq!(shell.run("grep -ac '^.target sm_80' program"), "1\n");
    shell.run("make --question");
    shell.expect("make --question --what-if=shapes/shapes.h shapes/sum.o", 1);
}

#[test]
fn cmake_finds_openmp() {
    let shell = project();
    let configured =
        shell.run("cmake -S . -B out -DCMAKE_C_COMPILER=ferry -DCMAKE_BUILD_TYPE=RelWithDebInfo");
    assert_has(&configured, "Detecting C compiler ABI info - done");
    assert_has(&configured, "Found OpenMP_C: -fopenmp");
    shell.run("cmake --build out");
    assert_eq!(shell.run("out/program"), PROJECT_PRINTS);
}

#[test]
fn two_mpi_ranks_exchange_halos() {
    let shell = Shell::with(&[]);
    shell.run(r#"MPICH_CC=ferry mpicc.mpich -O2 "$REPOSITORY"/tests/cc/halo.c -o halo"#);
    // The ranks start over loopback, and exchange their messages through shared memory.
    let printed = shell.run(
        "export UCX_TLS=posix,self
         mpiexec.mpich -launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1 -n 2 ./halo",
    );
    // As samples/heat.c finds in one piece.
    assert_eq!(printed, "2 ranks: the middle is at 12.537, and the rod still holds 100.000\n");
}

#[test]
fn questions_about_the_compiler_are_answered() {
    let shell = Shell::with(&[]);
    assert_has(&shell.run("ferry --version -I. -lm"), concat!("ferry ", env!("CARGO_PKG_VERSION")));
    assert_has(&shell.expect("ferry -v", 0).stderr, " /usr/include\nEnd of search list.");
    assert_eq!(shell.run("ferry -dumpmachine"), "x86_64-linux-gnu\n");
    let macros = shell.run("echo __GNUC__ __GNUC_MINOR__ __GNUC_PATCHLEVEL__ | ferry -E -P -");
    assert_eq!(shell.run("ferry -dumpversion"), macros.replace(' ', "."));
    shell.run("test -f $(ferry -print-file-name=libgomp.so)");
    assert_has(&shell.run("ferry -Wl,--version; test ! -e a.out"), "GNU");
}

#[test]
fn ferry_can_be_installed_as_cc() {
    let shell = Shell::with(&[("a.c", crate::KERNEL)]);
    assert_eq!(shell.run("ln -s $(command -v ferry) cc; PATH=$PWD:$PATH; cc a.c; ./a.out"), "42\n");
    shell.write("script/cc", "#!/bin/sh\nexec ferry \"$@\"\n");
    let said = shell.expect("chmod +x script/cc; PATH=$PWD/script:$PATH; cc a.c", 1).stderr;
    assert_has(&said, "`cc` leads back to ferry");
}
