//! `ferry run`, `build` and the other small subcommands.

use std::fs;
use std::os::unix::fs::{FileTypeExt, symlink};
use std::process::Command;

use crate::support::folder::{Folder, KERNEL, assert_has};
use crate::support::{Finished, command, launched_kernels, succeed};

#[test]
fn run_passes_arguments_and_status_and_leaves_nothing_behind() {
    let echo = "#include <stdio.h>\nint main(int n, char **v) { printf(\"%s %s\", v[0], v[2]); return n; }";
    let folder = Folder::with(&[("echo.c", echo)]);
    let ran = Finished::of(folder.command("run echo.c -- -x $HOME;ls").env("TMPDIR", folder.path("")));
    assert_eq!((ran.status, &*ran.stdout, &*ran.stderr), (Some(3), "echo $HOME;ls", ""));
    assert_eq!(folder.names(), ["echo.c"]);
}

#[test]
fn no_schedule_starves_a_thread_that_polls_under_a_lock() {
    let folder = Folder::with(&[("a.c", include_str!("programs/sharing/polling_under_a_lock.c"))]);
    for mode in ["", "--mode=generic"] {
        folder.run(&format!("ferry build {mode} a.c -o a"));
        folder.run("FERRY_DEVICE=sim ./a");
        (1..6).for_each(|seed| _ = folder.run(&format!("FERRY_DEVICE=sim FERRY_SIM_SEED={seed} ./a")));
    }
}

#[test]
fn polling_in_vain_under_a_lock_is_a_deadlock() {
    let text = "int main(void) {\n#pragma omp target\n{ int turn = 0;\n#pragma omp parallel num_threads(70)\n\
                for (int is_done = 0; !is_done;) {\n#pragma omp critical\nis_done = turn == 1; } } }";
    assert_has(&Folder::with(&[("a.c", text)]).ferry("run --device=sim a.c", 1).stderr, "deadlock");
}

#[test]
fn a_signal_is_named() {
    let folder = Folder::with(&[("a.c", "#include <signal.h>\nint main(void) { raise(SIGSEGV); }")]);
    assert_has(&folder.ferry("run a.c", 128 + 11).stderr, "SIGSEGV");
}

#[test]
fn run_hands_its_options_to_the_runtime() {
    let folder = Folder::with(&[("a.c", KERNEL)]);
    let ran = folder.ferry("run --device=sim --trace --stats=sim.json a.c", 0);
    assert_eq!(ran.stdout, "42\n");
    assert_has(&ran.stderr, "answer");
    assert_eq!(launched_kernels(&folder.path("sim.json")).unwrap()[0]["name"], "main_l4");
    assert_eq!(folder.ferry("run --device=host --stats=host.json a.c", 0).stdout, "42\n");
    assert!(launched_kernels(&folder.path("host.json")).unwrap().is_empty());
}

#[test]
fn a_built_program_needs_neither_ferry_nor_llvm() {
    let folder = Folder::with(&[("a.c", KERNEL)]);
    folder.ferry("build a.c", 0);
    fs::remove_file(folder.path("a.c")).unwrap();
    let dynamic = succeed(command("readelf").arg("--dynamic").arg(folder.path("a.out"))).unwrap().stdout;
    let needed: Vec<_> = dynamic.lines().filter(|line| line.contains("(NEEDED)")).collect();
    let is_basic =
        |line: &&str| ["[libc.", "[libm.", "[libgomp.", "[ld-linux"].iter().any(|name| line.contains(name));
    assert!(!needed.is_empty() && needed.iter().all(is_basic), "{dynamic}");
    let ran = Command::new(folder.path("a.out")).env_clear().current_dir("/").output().unwrap();
    assert_eq!((ran.status.code(), &ran.stdout[..]), (Some(0), &b"42\n"[..]));
}

#[test]
fn every_stage_can_be_shown() {
    let folder = Folder::with(&[("a.c", KERNEL)]);
    for (stage, parts) in [
        ("ast", &["answer"][..]),
        ("attributes", &["target", "answer: mapped, by a clause"]),
        ("ir", &["target", "the device", "main_l4"]),
        ("llvm", &["x86_64", "nvptx64"]),
        ("ptx", &[".entry main_l4", ".target sm_80", ".loc"]),
    ] {
        let shown = folder.ferry(&format!("build --arch=sm_80 --emit={stage} a.c"), 0).stdout;
        parts.iter().for_each(|part| assert_has(&shown, part));
        folder.ferry(&format!("build --arch=sm_80 --emit={stage} a.c -o out"), 0);
        assert_eq!(fs::read_to_string(folder.path("out")).unwrap(), shown, "a second build differs");
    }
}

#[test]
fn headers_macros_objects_and_libraries_are_found() {
    let main = "#include <six.h>\n#ifndef GONE\nint main(void) { return six() * SEVEN; }\n#endif";
    let folder =
        Folder::with(&[("a.c", main), ("h/six.h", "int six(void);"), ("l/six.c", "int six() { return 6; }")]);
    succeed(command("cc").current_dir(folder.path("l")).args(["-c", "six.c"])).unwrap();
    succeed(command("ar").current_dir(folder.path("l")).args(["rc", "libsix.a", "six.o"])).unwrap();
    for six in ["l/six.c", "l/six.o", "-L l -lsix"] {
        folder.ferry(&format!("run -Ih -DGONE -DSEVEN=7 a.c -UGONE {six}"), 42);
    }
    assert_has(&folder.ferry("run l/six.c", 1).stderr, "no `main` function");
    let unlinked = folder.ferry("run -Ih -DSEVEN=7 a.c", 1).stderr;
    assert_has(&unlinked, "a.c: in function `main'");
    assert_has(&unlinked, "undefined reference to `six'");
}

#[test]
fn a_standard_is_named_as_for_cc() {
    Folder::with(&[("a.c", "int main(void) { return __STDC_VERSION__ / 100 % 100; }")])
        .ferry("run -std=c99 a.c", 99);
}

#[test]
fn odd_file_names_stay_names() {
    let name = "-a b'\"$(x)é.c";
    let folder = Folder::with(&[(name, KERNEL)]);
    succeed(folder.command("build -o @out --").arg(name)).unwrap();
    assert_eq!(succeed(command(folder.path("@out")).env("FERRY_DEVICE", "sim")).unwrap().stdout, "42\n");
}

#[test]
fn a_wrong_command_line_exits_2() {
    let folder = Folder::with(&[("a.c", KERNEL), ("b.cpp", "")]);
    for (words, said) in [
        ("run", "FILE"),
        ("run none.c", "`none.c` cannot be read"),
        ("run b.cpp", "C++"),
        ("run --device=tpu a.c", "sim"),
        ("build --arch=sm_35 a.c", "sm_70"),
        ("build --threads=0 a.c", "1..=1024"),
        ("build --shared-limit=lots a.c", "48K"),
        ("build -O9 a.c", "-O3"),
        ("build -static a.c", "`-static`: ferry does not support"),
        ("build a.c -o none/a", "does not exist"),
    ] {
        assert_has(&folder.ferry(words, 2).stderr, said);
    }
}

#[test]
fn a_source_is_never_overwritten() {
    let folder = Folder::with(&[("a.c", KERNEL), ("b.c", "precious")]);
    symlink("b.c", folder.path("link")).unwrap();
    fs::hard_link(folder.path("a.c"), folder.path("twin")).unwrap();
    for words in [
        "build a.c -o ./a.c",
        "build -o b.c a.c",
        "build a.c -o link",
        "build a.c -o twin",
        "run --stats b.c a.c",
        "a.c -o start.S",
    ] {
        assert_has(&folder.ferry(words, 2).stderr, "will not write");
    }
    for line in ["FERRY_STATS=twin ferry run a.c", "FERRY_TRACE_JSON=b.c ferry check a.c"] {
        assert_has(&folder.expect(line, 2).stderr, "will not write");
    }
    assert_eq!(fs::read_to_string(folder.path("a.c")).unwrap(), KERNEL);
    assert_eq!(fs::read_to_string(folder.path("b.c")).unwrap(), "precious");
}

#[test]
fn a_failed_build_keeps_the_old_output_and_reports_every_file() {
    let folder = Folder::with(&[("a.c", "int a = ;"), ("b.c", "\nint b = c;"), ("out", "old")]);
    let said = folder.ferry("build a.c b.c -o out", 1).stderr;
    assert_has(&said, "a.c:1:");
    assert_has(&said, "b.c:2:9: error");
    assert_has(&said, "int b = c;");
    assert!(!said.contains('\x1b'), "colour is for terminals");
    assert_eq!(fs::read_to_string(folder.path("out")).unwrap(), "old");
    assert_eq!(folder.names(), ["a.c", "b.c", "out"]);
}

#[test]
fn a_pipe_is_written_to_and_not_replaced() {
    let folder = Folder::with(&[("a.c", KERNEL)]);
    let pipe = folder.path("pipe");
    succeed(command("mkfifo").arg(&pipe)).unwrap();
    let reader = std::thread::spawn(move || fs::read_to_string(pipe).unwrap());
    folder.ferry("build --emit=ptx a.c -o pipe", 0);
    assert!(folder.path("pipe").metadata().unwrap().file_type().is_fifo());
    assert_has(&reader.join().unwrap(), ".entry");
}

#[test]
fn doctor_says_what_it_found_and_what_to_install() {
    let folder = Folder::with(&[]);
    crate::support::install_stand_in_driver(&folder.path("driver")).unwrap();
    let found =
        succeed(folder.command("doctor").env("LD_LIBRARY_PATH", folder.path("driver"))).unwrap().stdout;
    ["LLVM 22", "libdevice", "GPU 0", "will run on the GPU"].iter().for_each(|part| assert_has(&found, part));

    let bare =
        Command::new(crate::support::FERRY).arg("doctor").env("PATH", folder.path("empty")).output().unwrap();
    assert_eq!(bare.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&bare.stdout), "apt install gcc");
}

#[test]
fn the_manual_and_the_completions_know_the_options() {
    let folder = Folder::with(&[]);
    let page = folder.run("ferry manual");
    [".TH ferry 1", "FERRY RUN", r"shared\-limit", "EXIT STATUS"]
        .iter()
        .for_each(|part| assert_has(&page, part));
    for shell in ["zsh", "fish"] {
        assert_has(&folder.run(&format!("ferry completions {shell}")), "shared-limit");
    }
    folder.write(
        "try",
        "COMP_WORDS=(ferry run --time); COMP_CWORD=2; _ferry ferry --time run; echo $COMPREPLY",
    );
    assert_eq!(folder.run("ferry completions bash | cat - try | bash"), "--time-limit\n");
}
