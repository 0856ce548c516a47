//! Copies in two dimensions, between a staging buffer and rows that lie apart on the device.

use std::ptr::null_mut;

use cust::sys::{self, CUmemorytype};

use super::driver::{Answer, Checked};
use super::runs::Way;
use super::staging::{Arrival, Staging};
use crate::backend::Rows;

/// What one copy takes of a staging buffer.
const MOST_BYTES: usize = 1 << 20;
/// `CU_DEVICE_ATTRIBUTE_MAX_PITCH`.
const MOST_PITCH: u64 = i32::MAX as u64;

/// A long row is worth a call of its own.
pub fn travel_together(rows: Rows) -> bool {
    rows.count > 1 && rows.bytes <= MOST_BYTES / 4 && rows.pitch <= MOST_PITCH
}

/// # Safety
/// A source on the host must be readable, and a destination writable until the next wait.
pub unsafe fn start(way: Way, all: Rows, staging: &mut Staging, stream: sys::CUstream) -> Answer {
    let most = MOST_BYTES / all.bytes;
    for rows in (0..all.count).step_by(most).map(|skipped| all.after(skipped)) {
        let count = rows.count.min(most);
        let (staged, bytes) = staging.room((count * rows.bytes) as u64, stream)?;
        let on_host = (CUmemorytype::CU_MEMORYTYPE_HOST, rows.bytes);
        let on_device = (CUmemorytype::CU_MEMORYTYPE_DEVICE, rows.pitch as usize);
        let (source, destination) =
            if way == Way::ToDevice { (on_host, on_device) } else { (on_device, on_host) };
        // The driver reads only the address that each side's type calls for.
        let copy = sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: source.0,
            srcHost: staged as *const _,
            srcDevice: rows.device,
            srcArray: null_mut(),
            srcPitch: source.1,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: destination.0,
            dstHost: staged as *mut _,
            dstDevice: rows.device,
            dstArray: null_mut(),
            dstPitch: destination.1,
            WidthInBytes: rows.bytes,
            Height: count,
        };
        // SAFETY: the room is this copy's until it is complete, and the caller vouches for the host's bytes.
        unsafe {
            match way {
                Way::ToDevice => (staged as *mut u8).copy_from_nonoverlapping(rows.host as *const u8, bytes),
                Way::ToHost => staging.expect(Arrival { staged, host: rows.host, bytes }),
            }
            sys::cuMemcpy2DAsync_v2(&copy, stream).checked()?;
        }
    }
    Ok(())
}
