//! Objects, archives and shared libraries.

use crate::support::folder::{Folder, KERNEL, assert_has};

/// Prints what `f` gives on the device.
const CALLER: &str = r#"#include <stdio.h>
int f(void);
int main(void) {
  int answer;
#pragma omp target map(from: answer)
  answer = f();
  printf("%d\n", answer);
}
"#;

fn caller_and_callee() -> Folder {
    let folder = Folder::with(&[("main.c", CALLER), ("f.c", "int f(void) { return 7; }")]);
    folder.run("ferry -c main.c f.c");
    folder
}

const FORMAT: usize = 0;
const MAJOR_RELEASE: usize = 12;

/// Changes one byte of the stored unit's header, wherever the object has that.
fn alter_header(folder: &Folder, object: &str, offset: usize) {
    folder.run(&format!("objcopy --dump-section .ferry.linked=header {object} /dev/null"));
    let (header, mut bytes) = (folder.read("header"), folder.read(object));
    for start in 0..bytes.len() {
        if bytes[start..].starts_with(&header[..24]) {
            bytes[start + offset] ^= 0xff;
        }
    }
    folder.write(object, bytes);
}

#[test]
fn device_code_is_found_however_the_objects_arrive() {
    let folder = caller_and_callee();
    folder.run("rm *.c; ar rc libf.a f.o; ar rcT libthin.a f.o; ar rc libmain.a main.o; echo 'INPUT(libf.a)' >libscript.so");
    for link in [
        "ferry main.o f.o",
        "ferry build main.o -L. -lthin",
        "ferry -s main.o -L. -lscript",
        "ferry -fuse-ld=gold main.o libf.a",
        "ferry -L. -Wl,--start-group -lf -lmain -Wl,--end-group",
        "ferry -r main.o f.o -o both.o; ferry both.o",
    ] {
        assert_eq!(folder.run(&format!("rm -f a.out; {link}; ./a.out")), "7\n", "{link}");
    }
}

#[test]
fn the_device_gets_the_definition_that_the_linker_took() {
    let folder = caller_and_callee();
    folder.write("other/f.c", "int f(void) { return 8; }");
    folder.write("weak.c", "__attribute__((weak)) int f(void) { return 9; }");
    folder.run(
        "ferry -c weak.c; ferry -c other/f.c -o other/f.o; ar q 78.a f.o other/f.o; ar q 87.a other/f.o f.o",
    );
    for (inputs, printed) in
        [("78.a", "7\n"), ("87.a 78.a", "8\n"), ("weak.o 78.a", "9\n"), ("weak.c f.o", "7\n")]
    {
        assert_eq!(folder.run(&format!("ferry main.o {inputs}; ./a.out")), printed, "{inputs}");
    }
}

#[test]
fn what_is_shown_is_what_is_linked() {
    let folder = caller_and_callee();
    folder.write("weak.c", "__attribute__((weak)) int f(void) { return 90909; }");
    folder.run("ar q libf.a f.o; ferry explain main.c -L. -lf");
    assert_has(&folder.run("ferry build --emit=ptx main.c weak.c libf.a"), "90909");
    assert!(!folder.run("ferry build --emit=ptx main.c weak.c f.o").contains("90909"));
}

#[test]
fn the_device_keeps_no_weak_function_that_the_host_loses() {
    let folder = caller_and_callee();
    folder.write("weak.c", "__attribute__((weak)) int f(void) { return 9; }");
    assert_has(&folder.expect("cc -c f.c; ferry main.o weak.c f.o", 1).stderr, "uses the weak `f`");
    folder.run("test ! -e a.out");
}

#[test]
fn an_error_in_device_code_shows_the_source_that_was_compiled() {
    let folder = caller_and_callee();
    folder.write("f.c", "#include <stdlib.h>\n\nint f(void) {\n  return !getenv(\"HOME\");\n}\n");
    let said = folder.expect("ferry -c f.c; rm *.c; ferry main.o f.o", 1).stderr;
    assert_has(&said, "f.c:4:");
    assert_has(&said, "return !getenv(\"HOME\");");
    folder.run("test ! -e a.out");
}

#[test]
fn objects_are_reproducible_and_programs_hold_no_source() {
    let folder = Folder::with(&[("a.c", KERNEL), ("elsewhere/a.c", KERNEL)]);
    folder.run("ferry -c a.c; cd elsewhere; ferry -c a.c -o b.o; cmp ../a.o b.o");
    assert_has(&folder.run("readelf -SW a.o"), ".ferry.units");
    assert!(!folder.run("ferry a.o; readelf -SW a.out").contains(".ferry.units"));
}

#[test]
fn an_object_in_a_later_format_is_refused_if_the_device_needs_it() {
    for later in ["main.o", "f.o"] {
        let folder = caller_and_callee();
        alter_header(&folder, later, FORMAT);
        alter_header(&folder, later, MAJOR_RELEASE);
        let said = folder.expect("ferry main.o f.o", 1).stderr;
        assert_has(&said, &format!("`{later}` was compiled by ferry 25"));
        assert_has(&said, concat!("ferry ", env!("CARGO_PKG_VERSION"), " is too old for its device code"));
        let said = folder.expect("ar rc both.a main.o f.o; ferry both.a", 1).stderr;
        assert_has(&said, &format!("`both.a({later})` was compiled by"));
    }
}

#[test]
fn only_its_format_decides_whether_an_object_is_read() {
    let folder = caller_and_callee();
    alter_header(&folder, "main.o", MAJOR_RELEASE);
    assert_eq!(folder.run("ferry main.o f.o; ./a.out"), "7\n");
}

#[test]
fn an_object_that_the_device_does_not_need_is_never_unpacked() {
    let folder = caller_and_callee();
    folder.write("a.c", KERNEL);
    alter_header(&folder, "f.o", FORMAT);
    assert_eq!(folder.run("ferry a.c f.o; ./a.out"), "42\n");
}

#[test]
fn another_compiler_cannot_link_kernels_but_can_link_the_rest() {
    let folder = caller_and_callee();
    assert_has(&folder.expect("cc main.o f.o", 1).stderr, "__ferry_must_link_objects_that_have_kernels");
    folder.expect("echo 'int f(void); int main(void) { return f(); }' | cc -xc - -xnone f.o; ./a.out", 7);
}

#[test]
fn objects_must_agree_on_how_kernels_are_compiled() {
    let folder = caller_and_callee();
    let said = folder.expect("ferry -c --teams=2 main.c; ferry -c --teams 3 f.c; ferry main.o f.o", 2).stderr;
    assert_has(&said, "`--teams=2` and another with `--teams=3`");
    assert_eq!(folder.run("ferry main.o f.o --teams=4; ./a.out"), "7\n");
}

/// `put` leaves a number on the device, and `get` finds it only if it has the same mapping table.
const PUT: &str = "void put(int *p) {\n#pragma omp target enter data map(alloc: p[0:1])
                   #pragma omp target map(alloc: p[0:1])\n*p = 42;\n}";
const GET: &str =
    "int get(int *p) {\nint n;\n#pragma omp target map(to: p[0:1]) map(from: n)\nn = *p;\nreturn n;\n}";

#[test]
fn shared_libraries_and_their_program_have_one_runtime() {
    let linked =
        "void put(int *); int get(int *); int main(void) { int n = 0; put(&n); return get(&n) + n; }";
    let loaded = r#"#include <dlfcn.h>
        static void *find(char *library, char *name) { return dlsym(dlopen(library, RTLD_NOW | RTLD_LOCAL), name); }
        int main(void) {
          int n = 0;
          ((void (*)(int *))find(PUT_IN, "put"))(&n);
          return ((int (*)(int *))find("./libget.so", "get"))(&n) + n;
        }"#;
    let folder = Folder::with(&[("put.c", PUT), ("get.c", GET), ("linked.c", linked), ("loaded.c", loaded)]);
    folder.run("ferry -fPIC -c put.c; ferry -shared put.o -o libput.so; ferry -shared -Wl,-Bsymbolic-functions get.c -o libget.so");
    for link in [
        "ferry linked.c put.o -L. -lget",
        "cc linked.c -L. -lput -lget",
        "ferry loaded.c put.o -DPUT_IN=0 -Wl,--export-dynamic-symbol=put",
        r#"cc loaded.c '-DPUT_IN="./libput.so"'"#,
    ] {
        folder.expect(&format!("{link}; LD_LIBRARY_PATH=. ./a.out"), 42);
    }
}

#[test]
fn assembly_keeps_its_kernels() {
    let seven = "#define SEVEN $7\n.globl seven\nseven: mov SEVEN, %eax\nret\n.section .note.GNU-stack\n";
    let folder = Folder::with(&[("a.c", KERNEL), ("seven.S", seven)]);
    assert_eq!(folder.run("ferry -S a.c; rm a.c; grep -q '^main:' a.s; ferry a.s; ./a.out"), "42\n");
    folder.expect("ferry -c seven.S; echo 'int seven(void); int main(void) { return seven(); }' | ferry - seven.o; ./a.out", 7);
}

#[test]
fn a_kernel_cannot_reach_into_a_shared_library() {
    let folder = caller_and_callee();
    assert_has(&folder.expect("ferry -shared f.o -o libf.so; ferry main.o libf.so", 1).stderr, "main.c:6:");
}

#[test]
fn device_variables_lead_to_other_objects() {
    let table = "int f(void);\n#pragma omp declare target\nint (*chosen)(void) = f;\n#pragma omp end declare target\n\
                 int linked = 30;\n#pragma omp declare target link(linked)\n";
    let user = "#pragma omp declare target\nextern int (*chosen)(void);\n#pragma omp end declare target\n\
                extern int linked;\n#pragma omp declare target link(linked)\n\
                int main(void) {\nint n;\n#pragma omp target map(from: n) map(to: linked)\nn = chosen() + linked;\nreturn n;\n}";
    let folder = caller_and_callee();
    folder.write("table.c", table);
    folder.write("user.c", user);
    folder.expect("ferry -c table.c; ar rc lib.a f.o table.o; ferry user.c lib.a; ./a.out", 37);
}

#[test]
fn a_constructor_can_make_a_large_copy_while_its_library_is_loaded() {
    let library = "static char table[8 << 20] = {1}; int last;
        __attribute__((constructor)) static void start(void) {
          table[sizeof table - 1] = 41;
          #pragma omp target map(to: table) map(from: last)
          last = table[0] + table[sizeof table - 1];
        }";
    let loader = r#"#include <dlfcn.h>
        int main(void) { return *(int *)dlsym(dlopen("./libtable.so", RTLD_NOW), "last"); }"#;
    let folder = Folder::with(&[("table.c", library), ("loader.c", loader)]);
    crate::support::install_stand_in_driver(&folder.path("")).unwrap();
    folder.run("ferry -shared -fPIC table.c -o libtable.so; cc loader.c");
    folder.expect("LD_LIBRARY_PATH=. FERRY_DEVICE=gpu ./a.out", 42);
}

#[test]
fn the_device_does_not_guess_whether_a_weak_function_is_there() {
    let main = "#pragma weak hook\nvoid hook(void);\nint main(void) {\n  int n;\n#pragma omp target map(from: n)\n  n = !hook;\n  return n;\n}\n";
    let said = Folder::with(&[("a.c", main)]).expect("ferry a.c", 1).stderr;
    assert_has(&said, "`hook` is weak, and has no definition for the device");
}

#[test]
fn the_linkers_map_names_no_temporary_file() {
    let folder = Folder::with(&[("a.c", KERNEL), ("b.c", "void f(void) { __asm__(\"nop\"); }")]);
    let map =
        folder.run("mkdir temporary; TMPDIR=$PWD/temporary ferry a.c b.c -Wl,-Map,a.map -o made; cat a.map");
    for name in ["LOAD a.c", "LOAD b.c", "LOAD <ferry>/runtime.o", "OUTPUT(made "] {
        assert_has(&map, name);
    }
    assert!(!map.contains("/temporary/"));
}

#[test]
fn a_shared_librarys_device_variable_is_mapped_or_its_library_is_named() {
    let library = "#pragma omp declare target\nint table[2] = {1, 2};\nint hook(void) { return 1; }\n#pragma omp end declare target\n";
    let main = "extern int table[2];\nint hook(void);\nDECLARE\nint main(void) {\n  int n;\n  table[1] = 9;
#pragma omp target map(from: n)\n  n = VALUE;\n  return n;\n}\n";
    let folder = Folder::with(&[("library.c", library), ("main.c", main)]);
    folder.expect("ferry -shared library.c -o libmine.so; ferry -DDECLARE= '-DVALUE=table[1]' main.c ./libmine.so; ./a.out", 2);
    for (options, names) in [
        (r#"'-DDECLARE=_Pragma("omp declare target(table)")' '-DVALUE=table[1]'"#, "`table`"),
        ("-DDECLARE= '-DVALUE=hook()'", "`hook`, `table`"),
    ] {
        let said = folder.expect(&format!("ferry {options} main.c -L. -lmine"), 1).stderr;
        assert_has(&said, &format!("the shared library `./libmine.so` defines {names};"));
    }
}
