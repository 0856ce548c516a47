//! The functions of `cuda.h` that ferry's runtime calls. Their pointers must be as that header says.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use ferry_cost::H100;
use ferry_simulator::Kernel;

use crate::gpu::{Gpu, Handle, Work};
use crate::status::{Error, Result, describe, require};
use crate::{CURRENT, atexit, call, end, estimates, in_context, setting, with_device, with_gpus};

const DRIVER_VERSION: c_int = 13_000;
/// An allocation is aligned to this, and no better.
const ALIGNMENT: u16 = 256;
/// For a thread, where no assembler says.
const ASSUMED_REGISTERS: u32 = 32;

const ATTRIBUTE_MULTIPROCESSOR_COUNT: c_int = 16;
const ATTRIBUTE_COMPUTE_MODE: c_int = 20;
const ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: c_int = 76;
const ATTRIBUTE_PAGEABLE_MEMORY_ACCESS: c_int = 88;
/// The attributes that are the same on every GPU, by their numbers.
const FIXED_ATTRIBUTES: [(c_int, u32); 13] = [
    (1, 1024),                       // MAX_THREADS_PER_BLOCK
    (2, 1024),                       // MAX_BLOCK_DIM_X
    (5, i32::MAX as u32),            // MAX_GRID_DIM_X
    (10, 32),                        // WARP_SIZE
    (12, H100.registers),            // MAX_REGISTERS_PER_BLOCK
    (13, (H100.hertz / 1e3) as u32), // CLOCK_RATE
    (15, 1),                         // GPU_OVERLAP
    (18, 0),                         // INTEGRATED
    (19, 0),                         // CAN_MAP_HOST_MEMORY
    (31, 0),                         // CONCURRENT_KERNELS
    (39, H100.resident_threads),     // MAX_THREADS_PER_MULTIPROCESSOR
    (40, 1),                         // ASYNC_ENGINE_COUNT
    (82, H100.registers),            // MAX_REGISTERS_PER_MULTIPROCESSOR
];
const FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: c_int = 0;
const FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: c_int = 3;
const FUNC_ATTRIBUTE_NUM_REGS: c_int = 4;
const LAUNCH_PARAM_END: usize = 0;
const LAUNCH_PARAM_BUFFER_POINTER: usize = 1;
const LAUNCH_PARAM_BUFFER_SIZE: usize = 2;
const JIT_ERROR_LOG_BUFFER: c_int = 5;
const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: c_int = 6;
const LIMIT_STACK_SIZE: c_int = 0;
const LIMIT_PRINTF_FIFO_SIZE: c_int = 1;
const LIMIT_MALLOC_HEAP_SIZE: c_int = 2;

/// A parameter that receives a result.
pub type Out<'a, T> = Option<&'a mut std::mem::MaybeUninit<T>>;

pub fn store<T>(out: Out<T>, value: T) -> Result<()> {
    out.ok_or(Error::InvalidValue)?.write(value);
    Ok(())
}

/// # Safety
/// The pointer must be null or a C string.
pub unsafe fn text<'a>(pointer: *const c_char) -> Result<&'a str> {
    require(!pointer.is_null(), Error::InvalidValue)?;
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(pointer) }.to_str().map_err(|_| Error::InvalidValue)
}

/// # Safety
/// The buffer must be null or hold `capacity` bytes.
unsafe fn store_text(buffer: *mut u8, capacity: usize, text: &str) -> Result<()> {
    require(!buffer.is_null() && capacity > 0, Error::InvalidValue)?;
    let length = text.len().min(capacity - 1);
    // SAFETY: the caller's promise.
    unsafe {
        buffer.copy_from(text.as_ptr(), length);
        buffer.add(length).write(0);
    }
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(code: c_int, name: Out<*const c_char>) -> c_int {
    call("cuGetErrorName", |_| store(name, describe(code).ok_or(Error::InvalidValue)?.0.as_ptr()))
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(code: c_int, meaning: Out<*const c_char>) -> c_int {
    call("cuGetErrorString", |_| store(meaning, describe(code).ok_or(Error::InvalidValue)?.1.as_ptr()))
}

#[unsafe(no_mangle)]
extern "C" fn cuInit(flags: c_uint) -> c_int {
    call("cuInit", |gpus| {
        let count: usize = setting("STAND_IN_GPUS", 1);
        require(flags == 0, Error::InvalidValue)?;
        require(count > 0, Error::NoDevice)?;
        atexit(end);
        gpus.get_or_insert_with(|| (0..count).map(|_| Gpu::new()).collect());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(version: Out<c_int>) -> c_int {
    call("cuDriverGetVersion", |_| store(version, DRIVER_VERSION))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(count: Out<c_int>) -> c_int {
    with_gpus("cuDeviceGetCount", |gpus| store(count, gpus.len() as c_int))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(device: Out<c_int>, ordinal: c_int) -> c_int {
    with_device("cuDeviceGet", ordinal, |_| store(device, ordinal))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetName(name: *mut u8, capacity: c_int, device: c_int) -> c_int {
    // SAFETY: the header's contract.
    with_device("cuDeviceGetName", device, |_| unsafe {
        store_text(name, capacity.max(0) as usize, "Stand-in GPU")
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceTotalMem_v2(bytes: Out<u64>, device: c_int) -> c_int {
    with_device("cuDeviceTotalMem_v2", device, |gpu| store(bytes, gpu.device.config().memory_limit))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(value: Out<c_int>, attribute: c_int, device: c_int) -> c_int {
    with_device("cuDeviceGetAttribute", device, |gpu| match attribute {
        ATTRIBUTE_MULTIPROCESSOR_COUNT => store(value, gpu.device.config().multiprocessors as c_int),
        ATTRIBUTE_PAGEABLE_MEMORY_ACCESS => {
            // Only a program that asks gets the access, so that a stray host pointer in any other still faults.
            let has_access = setting("STAND_IN_PAGEABLE", 1);
            if has_access != 0 {
                gpu.device.reach_host_memory();
            }
            store(value, has_access)
        }
        ATTRIBUTE_COMPUTE_MODE => store(value, setting("STAND_IN_MODE", 0)),
        ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR => store(value, gpu.architecture / 10),
        ATTRIBUTE_COMPUTE_CAPABILITY_MINOR => store(value, gpu.architecture % 10),
        _ => {
            let fixed = FIXED_ATTRIBUTES.into_iter().find(|(number, _)| *number == attribute);
            store(value, fixed.ok_or(Error::InvalidValue)?.1 as c_int)
        }
    })
}

/// A context's handle is its GPU's ordinal plus one.
#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(context: Out<Handle>, device: c_int) -> c_int {
    with_device("cuDevicePrimaryCtxRetain", device, |gpu| {
        gpu.retains += 1;
        store(context, device as Handle + 1)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRelease_v2(device: c_int) -> c_int {
    with_device("cuDevicePrimaryCtxRelease_v2", device, |gpu| {
        gpu.retains = gpu.retains.checked_sub(1).ok_or(Error::InvalidContext)?;
        if gpu.retains == 0 {
            *gpu = Gpu::new();
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(context: Handle) -> c_int {
    with_gpus("cuCtxSetCurrent", |gpus| {
        require(context <= gpus.len(), Error::InvalidContext)?;
        CURRENT.set(context.checked_sub(1));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetLimit(value: Out<usize>, limit: c_int) -> c_int {
    in_context("cuCtxGetLimit", |gpu| match limit {
        LIMIT_STACK_SIZE => store(value, gpu.device.stack_limit() as usize),
        LIMIT_PRINTF_FIFO_SIZE => store(value, gpu.printf_bytes),
        LIMIT_MALLOC_HEAP_SIZE => store(value, gpu.device.heap_limit() as usize),
        _ => Err(Error::InvalidValue),
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetLimit(limit: c_int, value: usize) -> c_int {
    in_context("cuCtxSetLimit", |gpu| match limit {
        LIMIT_STACK_SIZE => gpu.set_stack_limit(value),
        LIMIT_MALLOC_HEAP_SIZE => gpu.set_heap_limit(value as u64),
        LIMIT_PRINTF_FIFO_SIZE if !gpu.has_launched => {
            gpu.printf_bytes = value;
            Ok(())
        }
        _ => Err(Error::InvalidValue),
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamCreateWithPriority(stream: Out<Handle>, flags: c_uint, _priority: c_int) -> c_int {
    in_context("cuStreamCreateWithPriority", |gpu| {
        require(flags <= 1, Error::InvalidValue)?;
        store(stream, gpu.streams.add(Default::default()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: Handle) -> c_int {
    in_context("cuStreamSynchronize", |gpu| gpu.drain(stream))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint) -> c_int {
    in_context("cuStreamWaitEvent", |gpu| {
        require(flags == 0, Error::InvalidValue)?;
        // It counts as it is now, whatever is recorded later.
        let point = *gpu.events.get(event)?;
        gpu.enqueue(stream, Work::Follow(point))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(stream: Handle) -> c_int {
    in_context("cuStreamDestroy_v2", |gpu| gpu.drain(stream).map(|()| gpu.streams.remove(stream)))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(event: Out<Handle>, _flags: c_uint) -> c_int {
    in_context("cuEventCreate", |gpu| store(event, gpu.events.add(None)))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> c_int {
    in_context("cuEventRecord", |gpu| gpu.record(event, stream))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: Handle) -> c_int {
    in_context("cuEventSynchronize", |gpu| gpu.reach(event))
}

unsafe extern "C" {
    safe fn malloc(bytes: usize) -> *mut c_void;
}

/// Only copies can use this memory; kernels cannot.
#[unsafe(no_mangle)]
extern "C" fn cuMemAllocHost_v2(memory: Out<*mut c_void>, bytes: usize) -> c_int {
    in_context("cuMemAllocHost_v2", |_| {
        store(memory, Some(malloc(bytes)).filter(|it| !it.is_null()).ok_or(Error::OutOfMemory)?)
    })
}

/// The simulator reaches all of the host's memory or none.
#[unsafe(no_mangle)]
extern "C" fn cuMemHostAlloc(memory: Out<*mut c_void>, bytes: usize, _flags: c_uint) -> c_int {
    in_context("cuMemHostAlloc", |gpu| {
        gpu.device.reach_host_memory();
        store(memory, Some(malloc(bytes)).filter(|it| !it.is_null()).ok_or(Error::OutOfMemory)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(address: Out<u64>, bytes: u64) -> c_int {
    in_context("cuMemAlloc_v2", |gpu| {
        require(bytes > 0, Error::InvalidValue)?;
        store(address, gpu.device.allocate_at(bytes, ALIGNMENT).map_err(|_| Error::OutOfMemory)?)
    })
}

/// The driver need not wait for the work that uses the memory.
#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(address: u64) -> c_int {
    in_context("cuMemFree_v2", |gpu| gpu.device.free(address).map_err(|_| Error::InvalidValue))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyHtoDAsync_v2(destination: u64, source: usize, bytes: usize, stream: Handle) -> c_int {
    in_context("cuMemcpyHtoDAsync_v2", |gpu| {
        require(source != 0, Error::InvalidValue)?;
        gpu.check_range(destination, bytes)?;
        gpu.enqueue(stream, Work::Write { destination, source, bytes })?;
        if crate::is_lax() { gpu.drain(stream) } else { Ok(()) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoHAsync_v2(destination: usize, source: u64, bytes: usize, stream: Handle) -> c_int {
    in_context("cuMemcpyDtoHAsync_v2", |gpu| {
        require(destination != 0, Error::InvalidValue)?;
        gpu.check_range(source, bytes)?;
        gpu.enqueue(stream, Work::Read { destination, source, bytes })
    })
}

/// One side of a `CUDA_MEMCPY2D`.
#[repr(C)]
struct Plane {
    column: usize,
    row: usize,
    memory_type: c_int,
    host: usize,
    device: u64,
    _array: usize,
    pitch: usize,
}

#[repr(C)]
struct PlaneCopy {
    source: Plane,
    destination: Plane,
    bytes: usize,
    rows: usize,
}

/// Only between the host and the device.
#[unsafe(no_mangle)]
extern "C" fn cuMemcpy2DAsync_v2(
    &PlaneCopy { ref source, ref destination, bytes, rows }: &PlaneCopy,
    stream: Handle,
) -> c_int {
    const HOST: c_int = 1;
    const DEVICE: c_int = 2;
    in_context("cuMemcpy2DAsync_v2", |gpu| {
        let is_write = (source.memory_type, destination.memory_type) == (HOST, DEVICE);
        let (on_host, on_device) = if is_write { (source, destination) } else { (destination, source) };
        let fits = |side: &Plane| side.column + bytes <= side.pitch && side.pitch <= i32::MAX as usize;
        let types = (on_host.memory_type, on_device.memory_type);
        require(
            types == (HOST, DEVICE) && rows > 0 && fits(source) && fits(destination),
            Error::InvalidValue,
        )?;
        let offset = |side: &Plane, row| (side.row + row) * side.pitch + side.column;
        gpu.check_range(
            on_device.device + offset(on_device, 0) as u64,
            (rows - 1) * on_device.pitch + bytes,
        )?;
        for row in 0..rows {
            let (host, device) =
                (on_host.host + offset(on_host, row), on_device.device + offset(on_device, row) as u64);
            let work = match is_write {
                true => Work::Write { destination: device, source: host, bytes },
                false => Work::Read { destination: host, source: device, bytes },
            };
            gpu.enqueue(stream, work)?;
        }
        if is_write && crate::is_lax() { gpu.drain(stream) } else { Ok(()) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoDAsync_v2(destination: u64, source: u64, bytes: usize, stream: Handle) -> c_int {
    in_context("cuMemcpyDtoDAsync_v2", |gpu| {
        gpu.check_range(destination, bytes)?;
        gpu.check_range(source, bytes)?;
        gpu.enqueue(stream, Work::Copy { destination, source, bytes })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleLoadDataEx(
    module: Out<Handle>,
    image: *const c_char,
    option_count: c_uint,
    options: *const c_int,
    values: *const usize,
) -> c_int {
    in_context("cuModuleLoadDataEx", |gpu| {
        require(option_count == 0 || !(options.is_null() || values.is_null()), Error::InvalidValue)?;
        // SAFETY: the header's contract.
        unsafe {
            let option = |wanted| {
                (0..option_count as usize).find(|&i| *options.add(i) == wanted).map_or(0, |i| *values.add(i))
            };
            let is_cubin = !image.is_null() && CStr::from_ptr(image).to_bytes().starts_with(b"\x7fELF");
            let ptx = if is_cubin { source_of_cubin()? } else { text(image)?.into() };
            match gpu.compile(&ptx) {
                Ok(compiled) => store(module, gpu.modules.add((compiled, ptx))),
                Err(log) if option_count == 0 => {
                    eprintln!("stand-in: {log}");
                    Err(Error::InvalidPtx)
                }
                Err(log) => {
                    _ = store_text(
                        option(JIT_ERROR_LOG_BUFFER) as *mut u8,
                        option(JIT_ERROR_LOG_BUFFER_SIZE_BYTES),
                        &log,
                    );
                    Err(Error::InvalidPtx)
                }
            }
        }
    })
}

fn source_of_cubin() -> Result<String> {
    let ptx = std::env::var_os("STAND_IN_PTX").and_then(|path| std::fs::read_to_string(path).ok());
    ptx.ok_or(Error::InvalidImage)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetGlobal_v2(
    address: Out<u64>,
    bytes: Out<u64>,
    module: Handle,
    name: *const c_char,
) -> c_int {
    in_context("cuModuleGetGlobal_v2", |gpu| {
        // SAFETY: the header's contract.
        let global = gpu.modules.get(module)?.0.global(unsafe { text(name)? }).ok_or(Error::NotFound)?;
        // Either result may be left out, but not both.
        store(address, global.address).or(store(bytes, global.size))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(
    function: Out<Handle>,
    module: Handle,
    name: *const c_char,
) -> c_int {
    in_context("cuModuleGetFunction", |gpu| {
        let (module, ptx) = gpu.modules.get(module)?;
        // SAFETY: the header's contract.
        let kernel = module.kernel(unsafe { text(name)? }).ok_or(Error::NotFound)?.clone();
        estimates::assemble(ptx, &kernel.name);
        store(function, gpu.functions.add(kernel))
    })
}

/// Each quarter of a multiprocessor has its own registers, and gives a thread a multiple of eight.
fn most_threads(kernel: &Kernel) -> u32 {
    let registers = estimates::registers(&kernel.name).unwrap_or(ASSUMED_REGISTERS).next_multiple_of(8);
    kernel.most_threads().min(H100.registers / (registers * 128) * 128)
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncGetAttribute(value: Out<c_int>, attribute: c_int, function: Handle) -> c_int {
    in_context("cuFuncGetAttribute", |gpu| {
        let kernel = gpu.functions.get(function)?;
        match attribute {
            FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => store(value, most_threads(kernel) as c_int),
            FUNC_ATTRIBUTE_NUM_REGS => {
                store(value, estimates::registers(&kernel.name).unwrap_or(ASSUMED_REGISTERS) as c_int)
            }
            // The simulator spills nothing.
            FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => store(value, 0),
            _ => Err(Error::InvalidValue),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: Out<c_int>,
    function: Handle,
    threads: c_int,
    _shared_bytes: usize,
) -> c_int {
    in_context("cuOccupancyMaxActiveBlocksPerMultiprocessor", |gpu| {
        let kernel = gpu.functions.get(function)?;
        require(threads > 0, Error::InvalidValue)?;
        store(blocks, kernel.teams_per_multiprocessor(threads as u32) as c_int)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: c_uint,
    grid_y: c_uint,
    grid_z: c_uint,
    block_x: c_uint,
    block_y: c_uint,
    block_z: c_uint,
    shared_bytes: c_uint,
    stream: Handle,
    arguments: *const *const u8,
    extra: *const usize,
) -> c_int {
    in_context("cuLaunchKernel", |gpu| {
        let kernel = gpu.functions.get(function)?.clone();
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        let threads = block.into_iter().fold(1, u32::saturating_mul);
        let is_valid = (1..=most_threads(&kernel)).contains(&threads)
            && kernel.required_threads.is_none_or(|required| required == block)
            && grid
                .iter()
                .zip([i32::MAX as u32, 65_535, 65_535])
                .all(|(extent, most)| (1..=most).contains(extent))
            && (kernel.params.is_empty() || arguments.is_null() != extra.is_null())
            && shared_bytes == 0;
        require(is_valid, Error::InvalidValue)?;

        // SAFETY: the header's contract.
        let parameters =
            unsafe { if extra.is_null() { gathered(&kernel, arguments) } else { packed(&kernel, extra)? } };
        gpu.has_launched = true;
        gpu.enqueue(stream, Work::Launch { kernel, grid, block, parameters })
    })
}

/// # Safety
/// There must be one pointer for each of the kernel's parameters.
unsafe fn gathered(kernel: &Kernel, arguments: *const *const u8) -> Vec<u8> {
    let mut parameters = vec![0; kernel.param_bytes()];
    for (index, parameter) in kernel.params.iter().enumerate() {
        // SAFETY: the caller's promise.
        let value = unsafe { std::slice::from_raw_parts(*arguments.add(index), parameter.size) };
        parameters[parameter.offset..][..parameter.size].copy_from_slice(value);
    }
    parameters
}

/// # Safety
/// `extra` must be a list of keys and values that ends with `LAUNCH_PARAM_END`.
unsafe fn packed(kernel: &Kernel, extra: *const usize) -> Result<Vec<u8>> {
    // SAFETY: the caller's promise.
    unsafe {
        let pairs = (0..).map(|index| extra.add(2 * index)).take_while(|key| **key != LAUNCH_PARAM_END);
        let value = |wanted| pairs.clone().find(|key| **key == wanted).map(|key| *key.add(1));
        let found = value(LAUNCH_PARAM_BUFFER_POINTER).zip(value(LAUNCH_PARAM_BUFFER_SIZE));
        let (buffer, size) = found.ok_or(Error::InvalidValue)?;
        require(*(size as *const usize) >= kernel.param_bytes(), Error::InvalidValue)?;
        Ok(std::slice::from_raw_parts(buffer as *const u8, kernel.param_bytes()).to_vec())
    }
}
