//! The passes follow the description of the device, so these give them one that is unlike any that ferry supports.

use ferry_abi::manifest::{Teams, Threads};
use ferry_diagnostics::Sources;

use super::*;
use crate::testing::{device_unit, lowered};

const HARDWARE: Hardware = Hardware {
    warp_size: 64,
    most_threads: 384,
    shared_bytes: 4096,
    multiprocessors: 40,
    multiprocessor: Multiprocessor {
        teams: 8,
        threads: 512,
        shared_bytes: 8192,
        shared_granule: 1024,
        shared_overhead: 0,
    },
    stack: StackCosts {
        always_reserved: 128,
        frame_budget: 256,
        call: 16,
        saved_temp: 8,
        all_registers: 256,
        math_registers: 0,
        library_frames: 0,
    },
    heap_block_overhead: 0,
    is_math_function: |_| false,
};

/// Of a function that has the parameters `int *out` and `int n`.
fn compiled(body: &str) -> DeviceProgram {
    let mut sources = Sources::default();
    let unit = device_unit(&format!("void f(int *out, int n) {{\n{body}\n}}"), &mut sources);
    let options = Options {
        teams: None,
        threads: None,
        shared_limit: None,
        dynamic_stack: None,
        call_stack: None,
        placement: PlacementChoice::Auto,
        mode: ModeChoice::Auto,
        captures: CaptureChoice::Auto,
        duplicates_code: false,
        is_checked: false,
        hardware: HARDWARE,
        dump_after: None,
    };
    let library = lowered(&library_for(&[]), &mut sources).unwrap();
    let program = compile(vec![unit], &library, &options, &sources).unwrap();
    assert_eq!(crate::verify(&program.module), Ok(()));
    program
}

#[test]
fn a_reduction_shuffles_across_a_whole_warp() {
    let program = compiled("#pragma omp target parallel reduction(+: n) num_threads(128)\nn++;");
    let listing = program.module.to_string();
    // The adjustable entry follows, with shuffles of its own.
    let first_entry = listing.lines().take_while(|line| !line.contains("_adjustable("));
    let shuffles = first_entry.filter_map(|line| line.split_once("shuffle_down(-1, ")?.1.split_once(", "));
    assert!(shuffles.map(|(_, distance)| distance).eq(["32)", "16)", "8)", "4)", "2)", "1)"]), "{listing}");
    compiled("#pragma omp target parallel reduction(+: n) num_threads(70)\nn++;");
}

#[test]
fn launches_fit_the_device() {
    let shape = |directive: &str| {
        let program =
            compiled(&format!("#pragma omp target {directive}\nfor (int i = 0; i < 5; i++) out[i] = i;"));
        (program.manifest.kernels[0].teams, program.manifest.kernels[0].threads)
    };
    assert_eq!(shape("parallel for"), (Teams::One, Threads::Exactly(64)));
    assert_eq!(shape("parallel num_threads(1000)"), (Teams::One, Threads::Exactly(384)));
    assert_eq!(shape("teams"), (Teams::Preferred(32), Threads::Exactly(1)));
    assert_eq!(HARDWARE.occupancy(65, 2049), Occupancy { teams: 2, without_memory: 4 });
}

#[test]
fn variables_fit_the_device() {
    let program = compiled(
        "#pragma omp target
         { char small[3000], large[5000];
           #pragma omp parallel
           { char kept[200], evicted[300]; small[n] = kept[n]; large[n] = evicted[n]; } }",
    );
    let variables = &program.decisions[0].variables;
    let placement = |name: &str| variables.iter().find(|variable| *variable.name == *name).unwrap().placement;
    assert_eq!(
        ["small", "large", "kept", "evicted"].map(placement),
        [Placement::Shared, Placement::Global, Placement::Local, Placement::Global]
    );
}
