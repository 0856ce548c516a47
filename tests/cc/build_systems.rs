//! Other tools drive ferry.

use crate::support::folder::{Folder, KERNEL, assert_has};

const PROJECT_PRINTS: &str = "18 385 on the device\n";

fn project() -> Folder {
    let folder = Folder::with(&[]);
    folder.run(r#"cp -R "$REPOSITORY"/tests/cc/project/. ."#);
    folder
}

#[test]
fn make_builds_a_project_and_knows_its_headers() {
    let folder = project();
    assert_eq!(folder.expect("make CC=ferry", 0).stderr, "");
    assert_eq!(folder.run("./program"), PROJECT_PRINTS);
    assert_eq!(folder.run("FERRY_DEVICE=host ./program"), "18 385 on the host\n");
    assert_eq!(folder.run("grep -ac '^.target sm_80' program"), "1\n");
    folder.run("make --question");
    folder.expect("make --question --what-if=shapes/shapes.h shapes/sum.o", 1);
}

#[test]
fn cmake_finds_openmp() {
    let folder = project();
    let configured =
        folder.run("cmake -S . -B out -DCMAKE_C_COMPILER=ferry -DCMAKE_BUILD_TYPE=RelWithDebInfo");
    assert_has(&configured, "Detecting C compiler ABI info - done");
    assert_has(&configured, "Found OpenMP_C: -fopenmp");
    folder.run("cmake --build out");
    assert_eq!(folder.run("out/program"), PROJECT_PRINTS);
}

#[test]
fn two_mpi_ranks_exchange_halos() {
    let folder = Folder::with(&[]);
    folder.run(r#"MPICH_CC=ferry mpicc.mpich -O2 "$REPOSITORY"/tests/cc/halo.c -o halo"#);
    // The ranks start over loopback, and exchange their messages through shared memory.
    let printed = folder.run(
        "export UCX_TLS=posix,self
         mpiexec.mpich -launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1 -n 2 ./halo",
    );
    // As samples/heat.c finds in one piece.
    assert_eq!(printed, "2 ranks: the middle is at 12.537, and the rod still holds 100.000\n");
}

#[test]
fn questions_about_the_compiler_are_answered() {
    let folder = Folder::with(&[]);
    assert_has(&folder.run("ferry --version -I. -lm"), concat!("ferry ", env!("CARGO_PKG_VERSION")));
    assert_has(&folder.expect("ferry -v", 0).stderr, "/include\nEnd of search list.");
    assert_eq!(folder.run("ferry -dumpmachine"), "x86_64-linux-gnu\n");
    let macros = folder.run("echo __GNUC__ __GNUC_MINOR__ __GNUC_PATCHLEVEL__ | ferry -E -P -");
    assert_eq!(folder.run("ferry -dumpversion"), macros.replace(' ', "."));
    folder.run("test -f $(ferry -print-file-name=libgomp.so)");
    assert_has(&folder.run("ferry -Wl,--version; test ! -e a.out"), "GNU");
}

/// It asks as clangd does under `--query-driver`.
#[test]
fn an_editor_is_told_where_omp_h_is() {
    let folder = Folder::with(&[("a.c", "#include <omp.h>\n#ifndef __FERRY_OMP_H\n#error\n#endif\n")]);
    folder.run(
        r#"first=$(XDG_CACHE_HOME=$PWD/cache ferry -E -v -x c - </dev/null 2>&1 | sed -n '/^#include </{n;p}')
           cc -nostdinc -E -isystem $first -isystem "$(cc -print-file-name=include)" a.c"#,
    );
}

#[test]
fn ferry_can_be_installed_as_cc() {
    let folder = Folder::with(&[("a.c", KERNEL)]);
    assert_eq!(folder.run("ln -s $(command -v ferry) cc; PATH=$PWD:$PATH; cc a.c; ./a.out"), "42\n");
    folder.write("script/cc", "#!/bin/sh\nexec ferry \"$@\"\n");
    let said = folder.expect("chmod +x script/cc; PATH=$PWD/script:$PATH; cc a.c", 1).stderr;
    assert_has(&said, "`cc` leads back to ferry");
}
