//! The `interop` directive, and the routines that read its objects (OpenMP 5.2, 14.1 and 18.12).
//!
//! An `omp_interop_t` is a number that is never given out twice, so that a stale one is an error.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use ferry_abi::interop::Action;

use super::within;
use crate::backend::cuda::Foreign;
use crate::error::{Error, Result};
use crate::lock;
use crate::platform::{HostOrDevice, PLATFORM};
use crate::process::or_exit;

const NONE: usize = 0;
/// NVIDIA's number in OpenMP's Additional Definitions.
const VENDOR: isize = 11;
/// The names of the properties -1, -2 and so on, each with its type.
const PROPERTIES: [(&CStr, &CStr); 9] = [
    (c"fr_id", c"omp_interop_fr_t"),
    (c"fr_name", c"const char *"),
    (c"vendor", c"int"),
    (c"vendor_name", c"const char *"),
    (c"device_num", c"int"),
    (c"platform", c"N/A"),
    (c"device", c"CUdevice"),
    (c"device_context", c"CUcontext"),
    (c"targetsync", c"CUstream"),
];

static OBJECTS: Mutex<BTreeMap<usize, Arc<Object>>> = Mutex::new(BTreeMap::new());
static NEXT_HANDLE: AtomicUsize = AtomicUsize::new(NONE + 1);

struct Object {
    foreign: Foreign,
    device_number: usize,
    /// What its `init` clause asked for.
    asked: Action,
}

enum Value {
    Integer(isize),
    Pointer(usize),
    Text(&'static CStr),
}

/// `omp_interop_rc_t`.
#[derive(Clone, Copy)]
enum Code {
    NoValue = 1,
    Success = 0,
    Empty = -1,
    OutOfRange = -2,
    IsInteger = -3,
    IsPointer = -4,
    IsText = -5,
    Other = -6,
}

const DESCRIPTIONS: [(Code, &CStr); 8] = [
    (Code::NoValue, c"the object has no such property"),
    (Code::Success, c"success"),
    (Code::Empty, c"the object is omp_interop_none"),
    (Code::OutOfRange, c"no property has this number"),
    (Code::IsInteger, c"the property is an integer; use omp_get_interop_int"),
    (Code::IsPointer, c"the property is a pointer; use omp_get_interop_ptr"),
    (Code::IsText, c"the property is a string; use omp_get_interop_str"),
    (Code::Other, c"another error"),
];

impl Object {
    fn property(&self, name: &CStr) -> Option<Value> {
        let (id, runtime) =
            if self.asked.contains(Action::AS_DRIVER) { (2, c"cuda_driver") } else { (1, c"cuda") };
        match name.to_bytes() {
            b"fr_id" => Some(Value::Integer(id)),
            b"fr_name" => Some(Value::Text(runtime)),
            b"vendor" => Some(Value::Integer(VENDOR)),
            b"vendor_name" => Some(Value::Text(c"nvidia")),
            b"device_num" => Some(Value::Integer(self.device_number as isize)),
            b"device" => Some(Value::Integer(self.foreign.device())),
            b"device_context" => self.foreign.context().map(Value::Pointer),
            b"targetsync" => self.foreign.stream().map(Value::Pointer),
            _ => None,
        }
    }
}

/// # Safety
/// The call must be as [`ferry_abi::interop::INTEROP`] describes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __ferry_interop(
    file: *const c_char,
    line: u32,
    action: Action,
    device: i64,
    handle: *mut usize,
) {
    // SAFETY: the caller's promise. `init` does not read the handle, which then has no value yet.
    unsafe {
        let file = Path::new(OsStr::from_bytes(CStr::from_ptr(file).to_bytes()));
        let new = match action.contains(Action::INIT) {
            true => initialise(action, device),
            false => synchronise(*handle, action.contains(Action::DESTROY)),
        };
        *handle = or_exit(new.map_err(|error| error.at(file, line)));
    }
}

/// Only a GPU has a foreign runtime. Elsewhere the object is `omp_interop_none` (14.1.2).
fn initialise(asked: Action, device: i64) -> Result<usize> {
    let HostOrDevice::Device(device) = PLATFORM.place_of_construct(device)? else { return Ok(NONE) };
    let Some(gpu) = device.backend.gpu() else { return Ok(NONE) };
    let foreign = Foreign::new(gpu, asked.contains(Action::TARGETSYNC))?;
    let handle = NEXT_HANDLE.fetch_add(1, Ordering::Relaxed);
    lock(&OBJECTS).insert(handle, Arc::new(Object { foreign, device_number: device.number, asked }));
    Ok(handle)
}

/// Waits for the object's stream, and gives what its handle is afterwards.
fn synchronise(handle: usize, destroys: bool) -> Result<usize> {
    find(handle)?.iter().try_for_each(|object| object.foreign.wait())?;
    if !destroys {
        return Ok(handle);
    }
    lock(&OBJECTS).remove(&handle);
    Ok(NONE)
}

fn find(handle: usize) -> Result<Option<Arc<Object>>> {
    match lock(&OBJECTS).get(&handle) {
        None if handle != NONE => {
            Err(Error::new("the `omp_interop_t` was never initialised, or has been destroyed"))
        }
        object => Ok(object.cloned()),
    }
}

fn name_and_type(property: c_int) -> Option<(&'static CStr, &'static CStr)> {
    PROPERTIES.get(usize::try_from(-1 - property).ok()?).copied()
}

/// The property, if `take` accepts its type.
fn read<T>(
    routine: &str,
    handle: usize,
    property: c_int,
    code: Option<&mut c_int>,
    take: impl FnOnce(&Value) -> Option<T>,
) -> Option<T> {
    let found = within(routine, find(handle)).ok_or(Code::Empty).and_then(|object| {
        let (name, _) = name_and_type(property).ok_or(Code::OutOfRange)?;
        let value = object.property(name).ok_or(Code::NoValue)?;
        take(&value).ok_or(match value {
            Value::Integer(_) => Code::IsInteger,
            Value::Pointer(_) => Code::IsPointer,
            Value::Text(_) => Code::IsText,
        })
    });
    if let Some(code) = code {
        *code = found.as_ref().map_or_else(|failure| *failure, |_| Code::Success) as c_int;
    }
    found.ok()
}

/// ferry has no properties of its own.
#[unsafe(no_mangle)]
pub extern "C" fn omp_get_num_interop_properties(_handle: usize) -> c_int {
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_interop_int(handle: usize, property: c_int, code: Option<&mut c_int>) -> isize {
    let take = |value: &Value| if let Value::Integer(integer) = value { Some(*integer) } else { None };
    read("omp_get_interop_int", handle, property, code, take).unwrap_or(0)
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_interop_ptr(
    handle: usize,
    property: c_int,
    code: Option<&mut c_int>,
) -> *mut c_void {
    let take = |value: &Value| if let Value::Pointer(address) = value { Some(*address) } else { None };
    read("omp_get_interop_ptr", handle, property, code, take).unwrap_or(0) as *mut c_void
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_interop_str(
    handle: usize,
    property: c_int,
    code: Option<&mut c_int>,
) -> *const c_char {
    let take = |value: &Value| if let Value::Text(text) = value { Some(text.as_ptr()) } else { None };
    read("omp_get_interop_str", handle, property, code, take).unwrap_or(null())
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_interop_name(_handle: usize, property: c_int) -> *const c_char {
    name_and_type(property).map_or(null(), |(name, _)| name.as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_interop_type_desc(handle: usize, property: c_int) -> *const c_char {
    name_and_type(property).filter(|_| handle != NONE).map_or(null(), |(_, ty)| ty.as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_interop_rc_desc(_handle: usize, code: c_int) -> *const c_char {
    DESCRIPTIONS.iter().find(|(known, _)| *known as c_int == code).map_or(null(), |(_, text)| text.as_ptr())
}
