//! The device memory routines.

use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};

use ferry_runtime::routines::*;

use crate::compiled::*;
use crate::process::{GPU, SIM, Scenario};

#[test]
fn memory_goes_round_two_devices() {
    // SAFETY: every copy stays inside its buffers.
    let scenario = Scenario::new(|| unsafe {
        let host = omp_get_initial_device();
        let [first, second, on_host] = [0, 1, host].map(|device| omp_target_alloc(16, device));
        let mut text = *b"abcdefgh";
        assert_eq!(omp_target_memcpy(first, text.as_ptr().cast(), 6, 0, 2, 0, host), 0);
        assert_eq!(omp_target_memcpy(first, first, 6, 8, 0, 0, 0), 0);
        assert_eq!(omp_target_memcpy(second, first, 5, 1, 9, 1, 0), 0);
        assert_eq!(omp_target_memcpy(on_host, second, 5, 0, 1, host, 1), 0);
        assert_eq!(omp_target_memcpy(text.as_mut_ptr().cast(), on_host, 5, 0, 0, -1, host), 0);
        assert_eq!(&text, b"defghfgh");
        assert_ne!(omp_target_memcpy(first, second, 1, 0, 0, 0, 7), 0);
        assert_ne!(omp_target_memcpy(first, null(), 1, 0, 0, 0, host), 0);
        assert_eq!(
            [omp_target_alloc(0, 0), omp_target_alloc(8, 7), omp_target_alloc(usize::MAX, 0)],
            [null_mut(); 3]
        );
        for (pointer, device) in [(first, 0), (second, 1), (on_host, host), (null_mut(), 0)] {
            omp_target_free(pointer, device);
        }
    });
    for run in
        [scenario.run(SIM, &[("FERRY_SIM_DEVICES", "2")]), scenario.run(GPU, &[("STAND_IN_GPUS", "2")])]
    {
        let stats = run.passes().stats;
        assert_eq!([&stats["bytes_to_device"], &stats["bytes_from_device"]], [11, 10]);
    }
}

/// An array, its device, where the box starts in it, and its dimensions.
type Side = (*mut c_void, c_int, [usize; 3], [usize; 3]);

fn copy_box(volume: [usize; 3], to: Side, from: Side) -> c_int {
    let [volume, to_offsets, from_offsets, to_dimensions, from_dimensions] =
        [&volume, &to.2, &from.2, &to.3, &from.3].map(|array| array.as_ptr());
    // SAFETY: the callers state the true dimensions.
    unsafe {
        omp_target_memcpy_rect(
            to.0,
            from.0,
            4,
            3,
            volume,
            to_offsets,
            from_offsets,
            to_dimensions,
            from_dimensions,
            to.1,
            from.1,
        )
    }
}

#[test]
fn a_box_is_copied_out_of_an_array() {
    let scenario = Scenario::new(|| {
        let mut digits: [[[i32; 4]; 3]; 3] = std::array::from_fn(|i| {
            std::array::from_fn(|j| std::array::from_fn(|k| (100 * i + 10 * j + k) as i32))
        });
        let mut result = [0; 8];
        let source = (digits.as_mut_ptr().cast(), 1, [1, 0, 2], [3, 3, 4]);
        let middle = (omp_target_alloc(4 * 2 * 5 * 3, 0), 0, [0, 3, 1], [2, 5, 3]);
        assert_eq!(copy_box([2; 3], middle, source), 0);
        assert_eq!(copy_box([2; 3], (result.as_mut_ptr().cast(), 1, [0; 3], [2; 3]), middle), 0);
        assert_eq!(result, [102, 103, 112, 113, 202, 203, 212, 213]);
        assert_ne!(copy_box([2, 2, 3], middle, source), 0);
        let nothing = (null_mut(), 0, [0; 3], [0; 3]);
        assert!(copy_box([0; 3], nothing, nothing) >= 3);
    });
    scenario.passes_on_both_devices();
}

#[test]
fn associated_memory_is_present_until_it_is_disassociated() {
    let scenario = Scenario::new(|| {
        let mut v = [1, 2];
        let (p, storage) = (v.as_mut_ptr(), omp_target_alloc(24, 0));
        let whole = |flags| section(c"v[0:2]", p, 0..2, flags);
        assert_eq!([16, 16].map(|offset| omp_target_associate_ptr(p.cast(), storage, 8, offset, 0)), [0, 0]);
        assert_ne!(omp_target_associate_ptr(p.cast(), storage, 8, 0, 0), 0);
        assert_eq!(omp_get_mapped_ptr(p.wrapping_add(1).cast(), 0), storage.wrapping_byte_add(20));
        update(&mut [whole(TO)]);
        TARGET.add(whole(TOFROM), 2, 10);
        assert_eq!(v, [1, 2]);
        update(&mut [whole(FROM)]);
        assert_eq!(v, [11, 12]);
        assert_eq!(omp_target_disassociate_ptr(p.cast(), 0), 0);
        assert_eq!([0, 1].map(|device| omp_target_is_present(p.cast(), device)), [0, 1]);
        enter_data(&mut [whole(TO)]);
        assert_ne!(omp_target_disassociate_ptr(p.cast(), 0), 0);
    });
    scenario.passes_on_both_devices();
}

#[test]
fn freeing_twice_is_an_error() {
    let scenario = Scenario::new(|| {
        let storage = omp_target_alloc(8, 0);
        // SAFETY: the runtime checks device addresses.
        (0..2).for_each(|_| unsafe { omp_target_free(storage, 0) });
    });
    scenario.fails_on_both_devices(&["is not the start of an allocation", "omp_target_free"]);
}
