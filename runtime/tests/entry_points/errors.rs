//! Wrong programs, and what they are told.

use std::ptr::null_mut;

use ferry_abi::call::MapFlags;
use ferry_runtime::routines::omp_get_num_devices;

use crate::compiled::*;
use crate::process::{GPU, SIM, Scenario, parameter};

fn array(length: usize) -> *mut i32 {
    vec![0; length].leak().as_mut_ptr()
}

#[test]
fn a_host_pointer_is_named() {
    let scenario = Scenario::new(|| {
        print(c"so far");
        TARGET.add(pointer(c"v", array(8)), 1, 1);
    });
    let run = scenario.run(SIM, &[]).fails(&[
        "program.c:3: error: the kernel follows a host pointer",
        "    3 |   v[i] += amount;\n",
        "what `v` points to is not mapped",
        "`map(v[0:n])`",
        "-fopenmp-force-usm",
        "thread 0 of team 0, in kernel main_l2",
    ]);
    assert!(run.stdout.ends_with("so far\n"));
    assert_eq!(run.stats["kernels"][0]["launches"], 1);
    scenario.run(GPU, &[]).fails(&[
        "program.c:2: error: a kernel faulted on the GPU",
        "CUDA_ERROR_ILLEGAL_ADDRESS",
        "FERRY_DEVICE=sim",
    ]);
}

#[test]
fn a_bad_member_pointer_is_told_apart() {
    let scenario = Scenario::new(|| {
        let case: String = parameter("CASE").unwrap();
        let mut sheet = Sheet { stamp: 0, cells: if case == "null" { null_mut() } else { array(2) } };
        if case == "shallow" {
            enter_data(&mut [section(c"cells[0:2]", sheet.cells, 0..2, TO)]);
        }
        TARGET.run("follow", &mut [variable(c"s", &raw mut sheet, if case == "alloc" { ALLOC } else { TO })]);
    });
    for (case, message) in [
        ("null", "follows a null pointer"),
        ("alloc", "never given a value"),
        ("shallow", "that is the host's copy of `cells[0:2]`, mapped at"),
        ("unmapped", "mapping a struct does not map what its members point to"),
    ] {
        scenario.run(SIM, &[("CASE", case)]).fails(&["program.c:5: error", message]);
    }
}

#[test]
fn an_access_outside_a_section_names_it() {
    let scenario = Scenario::new(|| {
        let first = parameter("FIRST").unwrap();
        TARGET.add(section(c"v[first:199]", array(200), first..first + 199, TOFROM), 200, 1);
    });
    scenario.run(SIM, &[("FIRST", "0")]).fails(&[
        "program.c:3: error: the kernel reaches past the end of `v[first:199]`, mapped at tests/entry_points/program.c:2",
        "it has 796 bytes, and the access is at byte 796",
        "thread 71 of team 1",
    ]);
    scenario.run(SIM, &[("FIRST", "1")]).fails(&["before the start of `v[first:199]`", "at byte -4"]);
}

#[test]
fn another_threads_stack_names_the_variable() {
    let scenario = Scenario::new(|| TARGET.run("peek", &mut []));
    scenario.run(SIM, &[]).fails(&[
        "program.c:13: error: the kernel reaches `seen` on another thread's stack",
        "that of thread 0",
        "--placement=local",
        "thread 1 of team 0",
        "`ferry explain --code foreign-stack-access`",
    ]);
}

#[test]
fn a_partial_overlap_names_both_items() {
    let scenario = Scenario::new(|| {
        let v = array(20);
        enter_data(&mut [section(c"v[0:10]", v, 0..10, TO)]);
        TARGET.add(section(c"v[5:10]", v, 5..15, TOFROM), 0, 0);
    });
    scenario.fails_on_both_devices(&[
        "program.c:2: error: `v[5:10]` partly overlaps `v[0:10]`",
        "program.c:1",
        " bytes before it",
    ]);
}

#[test]
fn bad_clauses_are_refused_at_their_line() {
    let scenario = Scenario::new(|| {
        let v = |base, length, flags| section(c"v[0:n]", base, 0..length, flags);
        match parameter::<String>("CASE").unwrap().as_str() {
            "absent" => TARGET.add(v(array(4), 4, MapFlags::PRESENT), 0, 0),
            "negative" => TARGET.add(v(array(4), -1, TO), 0, 0),
            "null" => TARGET.add(v(null_mut(), 4, TO), 0, 0),
            "huge" => TARGET.add(v(array(4), 1 << 40, ALLOC), 0, 0),
            "teams" => Target { num_teams: 0, ..TARGET }.add(v(array(4), 4, TO), 0, 0),
            _ => Target { thread_limit: -3, ..TARGET }.add(v(array(4), 4, TO), 0, 0),
        }
    });
    for (case, message) in [
        ("absent", "`v[0:n]` is not present on device 0"),
        ("negative", "`v[0:n]` has a negative length"),
        ("null", "`v[0:n]` names 16 bytes behind a null pointer"),
        ("huge", "the device is out of memory: `v[0:n]` needs 4398046511104 bytes"),
        ("teams", "`num_teams` must be positive, but is 0"),
        ("threads", "`thread_limit` must be positive, but is -3"),
    ] {
        for device in [SIM, GPU] {
            scenario.run(device, &[("CASE", case)]).fails(&[
                "program.c:2: error: ",
                message,
                "#pragma omp target",
            ]);
        }
    }
}

#[test]
fn bad_settings_are_refused() {
    let scenario = Scenario::new(|| assert_eq!(omp_get_num_devices(), 1));
    scenario.run(&[("FERRY_DEVICE", " SIM ")], &[]).passes();
    for (name, value) in [
        ("FERRY_DEVICE", "tpu"),
        ("FERRY_SIM_DEVICES", "0"),
        ("FERRY_SIM_SEED", "x"),
        ("OMP_TARGET_OFFLOAD", "on"),
    ] {
        scenario.run(SIM, &[(name, value)]).fails(&[&format!("{name} is `{value}`, but must be")]);
    }
}
