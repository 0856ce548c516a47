//! Programs that are partly C++ or Fortran, and Meson.

use crate::support::folder::{Folder, assert_has};

const CPP_PRINTS: &str = "1 3 2 6 4 7 5 0\n";

fn project() -> Folder {
    let folder = Folder::with(&[]);
    folder.run(r#"cp -R "$REPOSITORY"/tests/cc/mixed/. ."#);
    folder
}

#[test]
fn meson_finds_openmp() {
    let folder = project();
    assert_has(&folder.run("CC=ferry meson setup out"), "OpenMP found: YES 5.0");
    folder.run("ninja -C out");
    assert_eq!(folder.run("out/from_c"), "1 4\n");
}

#[test]
fn cmake_links_kernels_with_other_languages() {
    let folder = project();
    folder.run("cmake -S . -B 'out here' -DCMAKE_C_COMPILER=ferry; cmake --build 'out here'");
    assert_eq!(folder.run("'out here'/from_cpp"), CPP_PRINTS);
    assert_eq!(folder.run("'out here'/through_shared"), CPP_PRINTS);
    assert_eq!(folder.run("'out here'/from_fortran"), "1 3 6 12\n");
}

#[test]
fn another_compiler_links_through_ferry() {
    let folder = project();
    folder.run(
        "mkdir links; ln -s $(command -v ferry) links/ld; ferry -c kernels.c; g++ -fopenmp -fPIC -c main.cpp",
    );
    for link in [
        "ferry main.o kernels.o -lstdc++",
        "g++ -Blinks main.o kernels.o",
        "ferry -shared kernels.o -o libkernels.so; g++ -fopenmp main.o ./libkernels.so",
        "g++ -Blinks -shared kernels.o -o libkernels.so; g++ -Blinks -fopenmp main.o ./libkernels.so",
    ] {
        assert_eq!(folder.run(&format!("rm -f a.out; {link}; ./a.out")), CPP_PRINTS, "{link}");
    }
    folder.write("plain.cpp", "int main() {}");
    folder.run("g++ -Blinks plain.cpp -o through; g++ plain.cpp -o direct; cmp through direct");
}

#[test]
fn a_link_shows_no_temporary_files() {
    let folder = project();
    folder.write("kernel.cpp", "void f() {\n#pragma omp target\n;\n}\n");
    folder.run(
        "mkdir links; ln -s $(command -v ferry) links/ld; ferry -c kernels.c; g++ -fopenmp -fPIC -c *.cpp",
    );
    for link in [
        "g++ -Blinks -shared kernels.o -Wl,--dependency-file=rule",
        "g++ -Blinks -fopenmp main.o kernel.o kernels.o -Wl,--dependency-file,rule",
        "ferry main.o kernels.o -lstdc++ -Xlinker --dependency-file=rule",
    ] {
        assert_eq!(folder.run(&format!("rm -f rule; {link} -o made")), "", "{link}");
        let rule = folder.run("cat rule");
        assert!(rule.starts_with("made: ") && rule.contains("kernels.o:"), "{link}: {rule}");
        assert!(!rule.contains("runtime.o") && !rule.contains("device.o"), "{link}: {rule}");
    }
}

#[test]
fn data_stays_on_the_host_beside_another_compilers_kernel() {
    let folder = project();
    let main = r#"extern "C" void twice(int, double *);
        int main() {
          double v[1] = {3};
          #pragma omp target data map(v)
          {
            #pragma omp target
            v[0]++;
            twice(1, v);
          }
          return v[0];
        }"#;
    folder.write("main.cpp", main);
    folder.run("g++ -fopenmp -c main.cpp; ferry -shared kernels.c -o libkernels.so");
    for link in ["ferry main.o kernels.c -lstdc++", "g++ -fopenmp main.o ./libkernels.so"] {
        let said = folder.expect(&format!("{link}; ./a.out"), 8).stderr;
        assert_has(&said, "the program has `target` regions from another compiler");
    }
}

#[test]
fn what_was_mapped_comes_back_after_another_compilers_kernel_is_loaded() {
    let folder = project();
    let main = r#"#include <dlfcn.h>
        extern "C" void twice(int, double *);
        int main() {
          double v[1] = {3};
          #pragma omp target enter data map(to: v)
          twice(1, v);
          int before = v[0], other = ((int (*)())dlsym(dlopen("./plugin.so", RTLD_NOW), "other"))();
          #pragma omp target exit data map(from: v)
          return 10 * before + v[0] + 100 * other;
        }"#;
    folder.write("main.cpp", main);
    folder.write("plugin.c", "int other(void) {\nint n = 0;\n#pragma omp target data map(n)\n#pragma omp target map(n)\nn++;\nreturn n;\n}");
    folder.run("g++ -fopenmp -c main.cpp; cc -fopenmp -foffload=disable -shared -fPIC plugin.c -o plugin.so");
    let said = folder.expect("ferry main.o kernels.c -lstdc++; ./a.out", 136).stderr;
    assert_has(&said, "`./plugin.so` has `target` regions from another compiler");
}
