//! What is particular to the CUDA path, through the stand-in driver.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use ferry_runtime::entry::__ferry_describe_devices;
use ferry_runtime::routines::*;

use crate::compiled::*;
use crate::process::{GPU, SIM, Scenario, parameter};

const LOG: (&str, &str) = ("STAND_IN_LOG", "1");

fn calls(log: &str) -> impl Iterator<Item = &str> {
    log.lines().filter_map(|line| line.strip_prefix("stand-in: "))
}

fn add_to_a_new_array() {
    TARGET.add(section(c"v[0:9]", vec![0; 9].as_mut_ptr(), 0..9, TOFROM), 9, 1);
}

fn free_new_block(bytes: usize) {
    let block = omp_target_alloc(bytes, 0);
    assert!(!block.is_null());
    // SAFETY: it has just been allocated.
    unsafe { omp_target_free(block, 0) };
}

#[test]
fn repeated_launches_ask_little_of_the_driver() {
    let scenario = Scenario::new(|| {
        let v = vec![0; 8].leak().as_mut_ptr();
        enter_data(&mut [section(c"v[0:8]", v, 0..8, TO)]);
        add_to_a_new_array();
        eprintln!("---");
        TARGET.add(section(c"v[0:8]", v, 0..8, TOFROM), 8, 1);
        eprintln!("---");
        add_to_a_new_array();
    });
    let log = scenario.run(GPU, &[LOG]).passes().stderr;
    let phases: Vec<Vec<&str>> = log.split("---").map(|phase| calls(phase).collect()).collect();
    assert_eq!(phases[1], ["cuCtxSetCurrent", "cuLaunchKernel", "cuStreamSynchronize"]);
    assert!(phases[0].contains(&"cuMemAlloc_v2") && !phases[2].contains(&"cuMemAlloc_v2"));
}

#[test]
fn small_objects_share_an_allocation_and_a_copy() {
    let scenario = Scenario::new(|| {
        // Cells are given out in the order of the host's addresses.
        let arrays = Box::leak(Box::new([1, 2, 3, 4].map(|value| [value; 8])));
        let arrays = arrays.each_mut().map(|array| array.as_mut_ptr());
        let items = |flags| arrays.map(|v| section(c"v[0:8]", v, 0..8, flags));
        enter_data(&mut items(TO));
        TARGET.add(section(c"v[0:8]", arrays[1], 0..8, TOFROM), 8, 10);
        // The objects between two that are copied keep their values.
        update(&mut [0, 2].map(|index| section(c"v[0:8]", arrays[index], 0..8, TO)));
        exit_data(&mut items(FROM));
        // SAFETY: each array has eight elements.
        assert_eq!(arrays.map(|v| unsafe { [*v, *v.add(7)] }), [[1; 2], [12; 2], [3; 2], [4; 2]]);
    });
    let log = scenario.run(GPU, &[LOG]).passes().stderr;
    let count = |function| calls(&log).filter(|call| *call == function).count();
    assert_eq!(["cuMemAlloc_v2", "cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2"].map(count), [1, 1 + 2, 1]);
}

#[test]
fn a_region_waits_once_unless_its_copies_are_large() {
    let scenario = Scenario::new(|| {
        let length = parameter("LENGTH").unwrap();
        let mut v = vec![5; length as usize];
        TARGET.add(section(c"v[0:n]", v.as_mut_ptr(), 0..length, TOFROM), 1, 2);
        assert_eq!((v[0], v[1..].iter().all(|element| *element == 5)), (7, true));
    });
    for (length, waits) in [("1", 1), ("262144", 1), ("262145", 3)] {
        let log = scenario.run(GPU, &[LOG, ("LENGTH", length)]).passes().stderr;
        assert_eq!(calls(&log).filter(|call| call.ends_with("Synchronize")).count(), waits, "{length}");
    }
}

#[test]
fn rows_share_allocations_and_copies() {
    let scenario = Scenario::new(|| {
        let mut rows: Vec<Vec<i32>> = (0..1000).map(|row| vec![row; 1 + row as usize]).collect();
        let mut table: Vec<*mut i32> = rows.iter_mut().map(|row| row.as_mut_ptr()).collect();
        let (pointers, table) = (table.clone(), table.as_mut_ptr());
        let items = |flags| {
            let row = |(index, row): (usize, &*mut i32)| ferry_abi::call::MapItem {
                base_pointer: table.wrapping_add(index).cast(),
                ..section(c"a[i][0:i + 1]", *row, 0..index as isize + 1, flags)
            };
            pointers
                .iter()
                .enumerate()
                .map(row)
                .chain([section(c"a[0:n]", table, 0..1000, flags)])
                .collect::<Vec<_>>()
        };
        enter_data(&mut items(TO));
        rows.iter_mut().for_each(|row| row.fill(-1));
        exit_data(&mut items(FROM));
        assert!(rows.iter().zip(0..).all(|(row, value)| row.iter().all(|element| *element == value)));
    });
    let log = scenario.run(GPU, &[LOG]).passes().stderr;
    let count = |prefix| calls(&log).filter(|call| call.starts_with(prefix)).count();
    assert!(count("cuMemAlloc_v2") <= 3 && count("cuMemcpy") <= 12, "{log}");
}

/// Maps arrays of so many elements each, in one construct, and checks them.
fn round_trip(arrays: i32, length: i32) {
    let mut all: Vec<Vec<i32>> = (0..arrays).map(|first| (first..first + length).collect()).collect();
    let mut items = |flags| {
        Vec::from_iter(all.iter_mut().map(|v| section(c"v[0:n]", v.as_mut_ptr(), 0..length as isize, flags)))
    };
    let (mut to, mut from) = (items(TO), items(FROM));
    enter_data(&mut to);
    all.iter_mut().for_each(|v| v.fill(-1));
    exit_data(&mut from);
    assert!(all.iter().zip(0..).all(|(v, first)| v.iter().copied().eq(first..first + length)));
}

#[test]
fn copies_go_round_the_staging_buffers_pinned_or_not() {
    // The second arrays are likely to lie where the first did.
    let scenario = Scenario::new(|| (0..2).for_each(|round| round_trip(6, (3 << 18) + 3 + round)));
    let log = scenario.run(GPU, &[LOG]).passes().stderr;
    assert_eq!(calls(&log).filter(|call| *call == "cuMemAllocHost_v2").count(), 4);
    scenario.run(GPU, &[("STAND_IN_FAIL", "cuMemAllocHost_v2:2")]).passes();
}

#[test]
fn threads_share_a_large_copy_which_follows_the_kernel() {
    let scenario = Scenario::new(|| {
        for length in [1 << 20, (1 << 20) + 1, (19 << 18) + 3] {
            let mut v: Vec<i32> = (0..length).collect();
            TARGET.add(section(c"v[0:n]", v.as_mut_ptr(), 0..length as isize, TOFROM), 1, -9);
            assert!(v[0] == -9 && v[1..].iter().copied().eq(1..length));
        }
    });
    let log = scenario.run(GPU, &[LOG]).passes().stderr;
    let count = |function| calls(&log).filter(|call| *call == function).count();
    assert_eq!(["cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2"].map(count), [4 + 5 + 20; 2]);
    scenario.run(GPU, &[("STAND_IN_FAIL", "cuMemAllocHost_v2:2")]).passes();
    for function in ["cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2", "cuEventRecord", "cuEventSynchronize"] {
        scenario.run(GPU, &[("STAND_IN_FAIL", &format!("{function}:12345"))]).fails(&[function]);
    }
}

#[test]
fn every_return_code_is_checked() {
    let scenario = Scenario::new(|| {
        add_to_a_new_array();
        TARGET.run("recurse", &mut [firstprivate(c"n", &1)]);
        let big = omp_target_alloc(2 << 30, 0);
        let source = vec![1u8; 9 << 20];
        // SAFETY: each side is inside its allocation.
        unsafe {
            omp_target_memcpy(big, source.as_ptr().cast(), source.len(), 0, 0, 0, -1);
            omp_target_memcpy(big, big, 8, 8, 0, 0, 0);
            omp_target_free(big, 0);
        }
    });
    let stack = ("STACK_BYTES", "4096");
    let log = scenario.run(GPU, &[LOG, stack]).passes().stderr;
    let functions: BTreeSet<&str> = calls(&log).collect();
    assert_eq!(functions.len(), 28, "{functions:?}");
    for function in functions {
        // A code that is newer than cust.
        let run = scenario.run(GPU, &[stack, ("STAND_IN_FAIL", &format!("{function}:12345"))]);
        run.fails(&[&format!("{function} failed: unknown error (error 12345)")]);
    }
}

#[test]
fn a_failure_of_any_one_call_is_an_error_and_loses_no_output() {
    let scenario = Scenario::new(|| {
        print(c"before");
        add_to_a_new_array();
        // These go all round the staging buffers.
        round_trip(3, 3 << 18);
        std::thread::spawn(add_to_a_new_array).join().unwrap();
    });
    let log = scenario.run(GPU, &[LOG]).passes().stderr;
    // cust ignores the result of the call after this one, so the runtime makes it again.
    let repeated = calls(&log).position(|call| call == "cuDevicePrimaryCtxRetain").unwrap() + 2;
    for (number, function) in (1..).zip(calls(&log)) {
        let run = scenario.run(GPU, &[("STAND_IN_FAIL_AT", &format!("{number}"))]);
        let run = if number == repeated { run.passes() } else { run.fails(&[function, "NOT_SUPPORTED"]) };
        assert!(run.stdout.contains("before\n"), "call {number}");
    }
}

#[test]
fn a_failed_compilation_shows_the_log() {
    Scenario::new(add_to_a_new_array).run(GPU, &[("TARGET", "sm_90"), ("STAND_IN_ARCH", "80")]).fails(&[
        "CUDA_ERROR_INVALID_PTX",
        "the PTX is for sm_90",
        "must be sm_80 or earlier",
    ]);
}

#[test]
fn the_pool_gives_memory_back_when_it_runs_out() {
    let scenario = Scenario::new(|| {
        [3, 15, 2, 16].into_iter().for_each(|mebibytes| free_new_block(mebibytes << 20));
        assert!(omp_target_alloc(17 << 20, 0).is_null());
    });
    scenario.run(GPU, &[("STAND_IN_MEMORY", "16777216")]).passes();
}

#[test]
fn without_a_usable_gpu_auto_takes_the_simulator() {
    let scenario = Scenario::new(add_to_a_new_array);
    let run = scenario.run(&[], &[]).passes();
    assert_eq!((&run.stats["device"], &*run.stderr), (&"gpu".into(), ""));
    for (cause, reason) in [
        (("STAND_IN_GPUS", "0"), "CUDA_ERROR_NO_DEVICE"),
        (("STAND_IN_ARCH", "61"), "is too old: ferry needs sm_70 or later"),
        (("STAND_IN_MODE", "2"), "its compute mode is `prohibited`"),
    ] {
        let run = scenario.run(&[], &[cause]).passes().says(&["running kernels on the simulator", reason]);
        assert_eq!((&run.stats["device"], run.stderr.lines().count()), (&"sim".into(), 1));
        scenario.run(GPU, &[cause]).fails(&["there is no usable GPU", reason]);
    }
}

#[test]
fn the_devices_are_described() {
    let scenario = Scenario::new(|| assert_eq!(Some(__ferry_describe_devices()), parameter("STATUS")));
    let found = scenario.run(&[], &[("STATUS", "0")]).passes().stdout;
    assert!(
        found.ends_with("CUDA driver 13.0\nGPU 0: Stand-in GPU (sm_90, 132 multiprocessors, 4096 MiB)\n")
    );
    let none = scenario.run(&[], &[("STATUS", "1"), ("STAND_IN_GPUS", "0")]).passes().stdout;
    assert!(none.contains("CUDA_ERROR_NO_DEVICE"));
}

#[test]
fn the_stand_in_counts_as_the_simulator_does() {
    let scenario = Scenario::new(add_to_a_new_array);
    let kernel = &scenario.run(SIM, &[]).passes().stats["kernels"][0];
    let counts =
        ["warp_instructions", "global_sectors", "barriers", "atomics"].map(|name| kernel[name].to_string());
    let line = format!("stand-in: counts {}\n", counts.join(" "));
    scenario.run(GPU, &[("STAND_IN_COUNTS", "1")]).passes().says(&[&line]);
}

#[test]
fn stacks_get_the_pools_memory_and_a_clamped_limit_is_noticed() {
    let scenario = Scenario::new(|| {
        free_new_block(4 << 20);
        TARGET.run("recurse", &mut [firstprivate(c"n", &1)]);
    });
    let small = ("STAND_IN_MEMORY", "16777216");
    scenario.run(GPU, &[small, ("STACK_BYTES", "7168")]).passes();
    scenario.run(GPU, &[small, ("STACK_BYTES", "9000")]).fails(&[
        "OUT_OF_MEMORY",
        "9000 bytes",
        "--call-stack",
    ]);
    scenario.run(GPU, &[("STACK_BYTES", "600000")]).fails(&["grants only 524288 bytes", "600000 bytes"]);
    let faulting = [("STACK_BYTES", "4096"), ("STAND_IN_FAIL", "cuStreamSynchronize:700")];
    scenario.run(GPU, &faulting).fails(&["a kernel faulted", "raise --call-stack"]);
}

#[test]
fn every_call_that_takes_memory_is_repeated_after_the_pool_is_emptied() {
    let scenario = Scenario::new(|| {
        free_new_block(3 << 20);
        add_to_a_new_array();
    });
    for function in
        ["cuModuleLoadDataEx", "cuModuleGetFunction", "cuStreamCreateWithPriority", "cuLaunchKernel"]
    {
        let run = scenario.run(GPU, &[LOG, ("STAND_IN_FAIL", &format!("{function}:2"))]);
        let run = run.fails(&[function, "cuMemFree_v2", function, "CUDA_ERROR_OUT_OF_MEMORY"]);
        assert!(!run.stderr.contains("--arch"));
    }
}

#[test]
fn a_failure_gets_the_help_that_suits_its_code() {
    let scenario = Scenario::new(add_to_a_new_array);
    for (failure, help) in [
        ("cuDevicePrimaryCtxRetain:46", "another process"),
        ("cuModuleLoadDataEx:221", "libnvidia-ptxjitcompiler"),
        ("cuModuleLoadDataEx:222", "update the NVIDIA driver"),
        ("cuModuleLoadDataEx:223", "CUDA_DISABLE_PTX_JIT"),
        ("cuStreamSynchronize:702", "drives a display"),
    ] {
        let run = scenario.run(GPU, &[("STAND_IN_FAIL", failure)]).fails(&[help]);
        assert_eq!(run.stderr.matches("help:").count(), 1, "{}", run.stderr);
    }
}

#[test]
fn the_printf_buffer_is_enlarged_if_the_driver_still_allows_it() {
    let scenario = Scenario::new(|| TARGET.run("greet", &mut []));
    scenario.run(GPU, &[LOG]).passes().says(&["cuCtxSetLimit", "cuModuleLoadDataEx"]);
    scenario.run(GPU, &[("STAND_IN_FAIL", "cuCtxSetLimit:1")]).passes();
}

#[test]
fn after_the_drivers_end_memory_can_be_freed_but_not_copied() {
    static BLOCK: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
    extern "C" fn clean_up() {
        // SAFETY: the block is too large for the pool, and is freed once.
        unsafe { omp_target_free(BLOCK.load(Relaxed), 0) };
        if parameter::<u8>("COPIES").is_some() {
            add_to_a_new_array();
        }
    }

    let scenario = Scenario::new(|| {
        // SAFETY: `clean_up` may run at any time.
        unsafe { libc::atexit(clean_up) };
        BLOCK.store(omp_target_alloc(2 << 30, 0), Relaxed);
    });
    scenario.run(GPU, &[]).passes();
    scenario.run(GPU, &[("COPIES", "1")]).fails(&["CUDA_ERROR_DEINITIALIZED", "`atexit` handlers"]);
}
