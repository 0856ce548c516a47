//! The CUDA driver, opened at run time.
//!
//! cust expects the linker to supply the `cu*` functions. They are defined here, as forwarders, and
//! made local when the runtime is prelinked, so that they do not shadow a driver that the program
//! links itself.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

use cust::error::CudaResult;
use cust::sys::{
    CUcontext, CUdevice, CUdeviceptr, CUevent, CUfunction, CUjit_option, CUmodule, CUresult, CUstream,
};
use libloading::Library;

use crate::error::{Error, Result};

static DRIVER: LazyLock<std::result::Result<Driver, libloading::Error>> = LazyLock::new(Driver::open);

pub type Answer<T = ()> = std::result::Result<T, DriverFailure>;

/// A call that the driver refused.
#[derive(Clone, Copy)]
pub struct DriverFailure {
    function: &'static str,
    code: c_int,
}

/// By the numbers of `cuda.h`, since cust lacks some of the names.
const REMEDIES: [(c_int, &str); 6] = [
    (
        4,
        "the driver ends at exit, before destructors and the `atexit` handlers that precede the first construct",
    ),
    (46, "another process has the GPU to itself; CUDA_VISIBLE_DEVICES chooses among GPUs"),
    (221, "install the driver's libnvidia-ptxjitcompiler"),
    (222, "update the NVIDIA driver, or build with an earlier --arch"),
    (223, "unset CUDA_DISABLE_PTX_JIT"),
    (702, "a GPU that drives a display ends kernels that run for seconds: launch less work at a time"),
];

thread_local! {
    /// A recent driver has codes that cust's enums cannot hold. So cust is told only whether a call
    /// failed, and the true code waits here.
    static LAST_FAILURE: Cell<DriverFailure> = const { Cell::new(DriverFailure { function: "", code: 0 }) };
}

macro_rules! forward {
    ($($function:ident($($parameter:ident: $type:ty),*);)*) => {
        #[allow(non_snake_case)]
        struct Driver {
            $($function: unsafe extern "C" fn($($type),*) -> c_int,)*
            error_name: DescribeError,
            error_string: DescribeError,
            _library: Library,
        }

        impl Driver {
            fn open() -> std::result::Result<Self, libloading::Error> {
                // SAFETY: this is NVIDIA's library, and the signatures are those of `cuda.h`.
                unsafe {
                    let library = Library::new("libcuda.so.1")?;
                    Ok(Self {
                        $($function: *library.get(stringify!($function).as_bytes())?,)*
                        error_name: *library.get(b"cuGetErrorName")?,
                        error_string: *library.get(b"cuGetErrorString")?,
                        _library: library,
                    })
                }
            }
        }

        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $function($($parameter: $type),*) -> CUresult {
                let code = match &*DRIVER {
                    // SAFETY: the caller keeps the contract of the function that this stands for.
                    Ok(driver) => unsafe { (driver.$function)($($parameter),*) },
                    Err(_) => CUresult::CUDA_ERROR_NOT_INITIALIZED as c_int,
                };
                if code == 0 {
                    return CUresult::CUDA_SUCCESS;
                }
                LAST_FAILURE.set(DriverFailure { function: stringify!($function), code });
                CUresult::CUDA_ERROR_UNKNOWN
            }
        )*
    };
}

type DescribeError = unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int;

forward! {
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: *mut c_int);
    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
    cuDeviceGetName(name: *mut c_char, length: c_int, device: CUdevice);
    cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice);
    cuDeviceGetAttribute(value: *mut c_int, attribute: c_int, device: CUdevice);
    cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    cuDevicePrimaryCtxRelease_v2(device: CUdevice);
    cuCtxSetCurrent(context: CUcontext);
    cuCtxGetLimit(value: *mut usize, limit: c_int);
    cuCtxSetLimit(limit: c_int, value: usize);
    cuStreamCreateWithPriority(stream: *mut CUstream, flags: c_uint, priority: c_int);
    cuStreamSynchronize(stream: CUstream);
    cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint);
    cuStreamDestroy_v2(stream: CUstream);
    cuEventCreate(event: *mut CUevent, flags: c_uint);
    cuEventRecord(event: CUevent, stream: CUstream);
    cuEventSynchronize(event: CUevent);
    cuMemAllocHost_v2(memory: *mut *mut c_void, bytes: usize);
    cuMemHostAlloc(memory: *mut *mut c_void, bytes: usize, flags: c_uint);
    cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    cuMemFree_v2(address: CUdeviceptr);
    cuMemcpyHtoDAsync_v2(destination: CUdeviceptr, source: *const c_void, bytes: usize, stream: CUstream);
    cuMemcpyDtoHAsync_v2(destination: *mut c_void, source: CUdeviceptr, bytes: usize, stream: CUstream);
    cuMemcpyDtoDAsync_v2(destination: CUdeviceptr, source: CUdeviceptr, bytes: usize, stream: CUstream);
    cuMemcpy2DAsync_v2(copy: *const c_void, stream: CUstream);
    cuModuleLoadDataEx(
        module: *mut CUmodule, image: *const c_void, option_count: c_uint, options: *mut CUjit_option,
        values: *mut *mut c_void
    );
    cuModuleGetGlobal_v2(address: *mut CUdeviceptr, bytes: *mut usize, module: CUmodule, name: *const c_char);
    cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    cuFuncGetAttribute(value: *mut c_int, attribute: c_int, function: CUfunction);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: *mut c_int, function: CUfunction, threads: c_int, shared_bytes: usize
    );
    cuLaunchKernel(
        function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
        block_z: c_uint, shared_bytes: c_uint, stream: CUstream, parameters: *mut *mut c_void,
        extra: *mut *mut c_void
    );
}

pub fn open() -> Result<()> {
    DRIVER.as_ref().map(drop).map_err(|error| Error::new(format!("no CUDA driver: {error}")))
}

/// The result of a call through cust or `cust::sys`.
pub trait Checked<T> {
    fn checked(self) -> Answer<T>;
}

impl<T> Checked<T> for CudaResult<T> {
    fn checked(self) -> Answer<T> {
        self.map_err(|_| LAST_FAILURE.get())
    }
}

impl Checked<()> for CUresult {
    fn checked(self) -> Answer {
        if self == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(LAST_FAILURE.get()) }
    }
}

impl DriverFailure {
    pub fn is(self, code: CUresult) -> bool {
        self.code == code as c_int
    }

    /// Whether a kernel has faulted. Every later call in the context then fails in the same way.
    pub fn is_kernel_fault(self) -> bool {
        use CUresult::*;
        [CUDA_ERROR_ILLEGAL_ADDRESS, CUDA_ERROR_LAUNCH_TIMEOUT, CUDA_ERROR_ASSERT]
            .into_iter()
            .any(|code| self.is(code))
            || (CUDA_ERROR_HARDWARE_STACK_ERROR as c_int..=CUDA_ERROR_LAUNCH_FAILED as c_int)
                .contains(&self.code)
    }

    fn remedy(self) -> Option<&'static str> {
        let known = REMEDIES.iter().find(|(code, _)| *code == self.code).map(|(_, remedy)| *remedy);
        let in_kernel = "run the program with FERRY_DEVICE=sim to see the line and the thread";
        known.or(self.is_kernel_fault().then_some(in_kernel))
    }

    fn describe(self, choose: fn(&Driver) -> DescribeError) -> Option<String> {
        let function = choose(DRIVER.as_ref().ok()?);
        let mut text = std::ptr::null();
        // SAFETY: on success, the driver has stored a pointer to a static C string.
        unsafe {
            (function(self.code, &mut text) == 0).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
        }
    }
}

impl From<DriverFailure> for Error {
    fn from(failure: DriverFailure) -> Self {
        let name =
            failure.describe(|driver| driver.error_name).unwrap_or_else(|| format!("error {}", failure.code));
        let meaning =
            failure.describe(|driver| driver.error_string).unwrap_or_else(|| "unknown error".to_owned());
        let error = match failure.is_kernel_fault() {
            true => Error::kernel_fault(format!("a kernel faulted on the GPU: {meaning} ({name})")),
            false => Error::new(format!("{} failed: {meaning} ({name})", failure.function)),
        };
        failure.remedy().into_iter().fold(error, Error::help)
    }
}
