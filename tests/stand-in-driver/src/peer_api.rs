//! The functions of `cuda.h` that only clang's runtime, GCC's, or the launcher of the CUDA twins calls. Their pointers
//! must be as that header says.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};

use crate::api::{self, Out, store, text};
use crate::gpu::{DEFAULT_STREAM, Handle, Work};
use crate::link::link;
use crate::status::{Error, require};
use crate::{CURRENT, call, in_context, with_device, with_gpus};

const JIT_INPUT_PTX: c_int = 1;

/// Both runtimes refuse a driver that lacks one of these, though the workloads call none.
macro_rules! unsupported {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> c_int {
            call(stringify!($name), |_| Err(Error::NotSupported))
        }
    )*};
}

unsupported! {
    cuCtxEnablePeerAccess cuCtxPopCurrent_v2 cuCtxPushCurrent_v2 cuDeviceCanAccessPeer cuEventElapsedTime cuEventQuery
    cuLinkAddData cuLinkCreate cuMemAddressReserve cuMemAllocAsync cuMemAllocManaged cuMemCreate cuMemFreeAsync
    cuMemGetAllocationGranularity cuMemGetInfo_v2 cuMemHostGetDevicePointer_v2 cuMemMap cuMemRelease cuMemSetAccess
    cuMemUnmap cuMemAddressFree cuMemcpy cuMemcpyPeerAsync cuModuleLoad cuOccupancyMaxPotentialBlockSize
    cuStreamAddCallback
}

/// The primary context stands in for a new one.
#[unsafe(no_mangle)]
extern "C" fn cuCtxCreate_v2(context: Out<Handle>, _flags: c_uint, device: c_int) -> c_int {
    with_device("cuCtxCreate_v2", device, |gpu| {
        gpu.retains += 1;
        CURRENT.set(Some(device as usize));
        store(context, device as Handle + 1)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxDestroy_v2(context: Handle) -> c_int {
    api::cuDevicePrimaryCtxRelease_v2(context as c_int - 1)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetCurrent(context: Out<Handle>) -> c_int {
    with_gpus("cuCtxGetCurrent", |_| store(context, CURRENT.get().map_or(0, |ordinal| ordinal + 1)))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetDevice(device: Out<c_int>) -> c_int {
    with_gpus("cuCtxGetDevice", |_| store(device, CURRENT.get().ok_or(Error::InvalidContext)? as c_int))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> c_int {
    in_context("cuCtxSynchronize", |gpu| gpu.streams.handles().into_iter().try_for_each(|it| gpu.drain(it)))
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxGetState(device: c_int, flags: Out<c_uint>, is_active: Out<c_int>) -> c_int {
    with_device("cuDevicePrimaryCtxGetState", device, |gpu| {
        store(flags, 0).and(store(is_active, (gpu.retains > 0).into()))
    })
}

/// The flags choose how the host waits.
#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxSetFlags_v2(device: c_int, _flags: c_uint) -> c_int {
    with_device("cuDevicePrimaryCtxSetFlags_v2", device, |_| Ok(()))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(stream: Out<Handle>, flags: c_uint) -> c_int {
    api::cuStreamCreateWithPriority(stream, flags, 0)
}

/// The stream's work is done by the time that anyone asks.
#[unsafe(no_mangle)]
extern "C" fn cuStreamQuery(stream: Handle) -> c_int {
    in_context("cuStreamQuery", |gpu| gpu.drain(stream))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy_v2(event: Handle) -> c_int {
    in_context("cuEventDestroy_v2", |gpu| gpu.events.get(event).map(drop).map(|()| gpu.events.remove(event)))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy(event: Handle) -> c_int {
    cuEventDestroy_v2(event)
}

unsafe extern "C" {
    fn free(memory: *mut c_void);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemFreeHost(memory: *mut c_void) -> c_int {
    in_context("cuMemFreeHost", |_| {
        // SAFETY: the header's contract.
        unsafe { free(memory) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemGetAddressRange_v2(start: Out<u64>, bytes: Out<u64>, address: u64) -> c_int {
    in_context("cuMemGetAddressRange_v2", |gpu| {
        let range = gpu.device.allocation_at(address).ok_or(Error::NotFound)?;
        // Either result may be left out.
        store(start, range.start).or(store(bytes, range.end - range.start))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD8Async(destination: u64, value: u8, bytes: usize, stream: Handle) -> c_int {
    in_context("cuMemsetD8Async", |gpu| {
        gpu.check_range(destination, bytes)?;
        gpu.enqueue(stream, Work::Fill { destination, value, bytes })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyHtoD_v2(destination: u64, source: usize, bytes: usize) -> c_int {
    in_context("cuMemcpyHtoD_v2", |gpu| {
        gpu.check_range(destination, bytes)?;
        gpu.enqueue(DEFAULT_STREAM, Work::Write { destination, source, bytes })?;
        gpu.drain(DEFAULT_STREAM)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoH_v2(destination: usize, source: u64, bytes: usize) -> c_int {
    in_context("cuMemcpyDtoH_v2", |gpu| {
        gpu.check_range(source, bytes)?;
        gpu.enqueue(DEFAULT_STREAM, Work::Read { destination, source, bytes })?;
        gpu.drain(DEFAULT_STREAM)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadData(module: Out<Handle>, image: *const c_char) -> c_int {
    // SAFETY: the header's contract, and there are no options.
    unsafe { api::cuModuleLoadDataEx(module, image, 0, std::ptr::null(), std::ptr::null()) }
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(module: Handle) -> c_int {
    in_context("cuModuleUnload", |gpu| gpu.modules.get(module).map(drop).map(|()| gpu.modules.remove(module)))
}

#[unsafe(no_mangle)]
extern "C" fn cuLinkCreate_v2(_: c_uint, _: *const c_int, _: *const usize, state: Out<Handle>) -> c_int {
    in_context("cuLinkCreate_v2", |gpu| store(state, gpu.links.add(Default::default())))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLinkAddData_v2(state: Handle, kind: c_int, ptx: *const c_char) -> c_int {
    in_context("cuLinkAddData_v2", |gpu| {
        require(kind == JIT_INPUT_PTX, Error::NotSupported)?;
        // SAFETY: the header's contract.
        gpu.links.get(state)?.modules.push(unsafe { text(ptx)? }.into());
        Ok(())
    })
}

/// The result is PTX too, where the driver's is a cubin.
#[unsafe(no_mangle)]
extern "C" fn cuLinkComplete(state: Handle, image: Out<*const c_char>, bytes: Out<usize>) -> c_int {
    in_context("cuLinkComplete", |gpu| {
        let state = gpu.links.get(state)?;
        let linked = link(&state.modules).inspect_err(|log| eprintln!("stand-in: {log}"));
        state.result = linked.ok().and_then(|ptx| CString::new(ptx).ok()).ok_or(Error::InvalidPtx)?;
        store(image, state.result.as_ptr()).and(store(bytes, state.result.count_bytes() + 1))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuLinkDestroy(state: Handle) -> c_int {
    in_context("cuLinkDestroy", |gpu| gpu.links.get(state).map(drop).map(|()| gpu.links.remove(state)))
}
