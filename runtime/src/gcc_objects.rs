//! What objects from `g++` and `gfortran` call, so that a mixed program has one set of devices and mappings.
//!
//! The runtime stands in front of libgomp's data constructs. These get three parallel arrays, which become a [`Request`].
//! Another compiler's kernels cannot see ferry's mappings, so once the program has any, libgomp does the mapping.

use std::cell::RefCell;
use std::ffi::{c_int, c_uint};
use std::ptr::null_mut;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use ferry_abi::call::{ConstructId, DEFAULT_DEVICE, HOST_DEVICE, MapFlags, MapItem, Request};

use crate::entry::{__ferry_enter_data, __ferry_exit_data, __ferry_update};
use crate::error::{Error, Result};
use crate::libgomp::ORIGINALS;
use crate::process::{or_exit, to_stderr};
use crate::{foreign_kernels, image, routines};

/// What one entry of the arrays asks for.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Data(MapFlags),
    /// The entry's size is the number of members that follow.
    Structure,
    /// The address is a base pointer's, and the size is the distance from where it points to its section.
    Attachment,
    /// A Fortran array's descriptor.
    Descriptor,
    /// A pointer that only GCC's own kernels would read.
    KernelPointer,
}

impl Kind {
    /// The numbers are those of `gomp_map_kind`, in GCC's gomp-constants.h. The high byte is an alignment.
    fn of(code: u16) -> Result<Self> {
        let code = code & 0xff;
        let direction = MapFlags::from_bits_truncate((code & 3).into());
        Ok(match code {
            0..=3 => Self::Data(direction),
            17..=19 => Self::Data(direction | MapFlags::ALWAYS),
            15 | 23 => Self::Data(MapFlags::empty()),
            7 | 31 => Self::Data(MapFlags::DELETE),
            14 | 16 => Self::Data(MapFlags::USE_DEVICE),
            28 => Self::Structure,
            29 | 80..=82 => Self::Attachment,
            5 => Self::Descriptor,
            4 | 30 => Self::KernelPointer,
            _ => {
                let error = Error::new(format!("ferry does not support GCC's kind of mapping number {code}"));
                return Err(error.help("put this data construct in a C file, and compile that with ferry"));
            }
        })
    }
}

struct DataConstruct {
    device: i64,
    items: Vec<MapItem>,
    /// For each `use_device_*` item, its index here and in GCC's arrays.
    translated: Vec<(usize, usize)>,
}

fn item(begin: *mut u8, bytes: usize, flags: MapFlags) -> MapItem {
    let name = c"an item of GCC's".as_ptr();
    MapItem { base: begin, begin, bytes: bytes as i64, base_pointer: null_mut(), flags, name }
}

impl DataConstruct {
    /// # Safety
    /// The arrays must be as GCC makes them, with `count` entries each.
    unsafe fn new(
        device: c_int,
        count: usize,
        addresses: *mut *mut u8,
        sizes: *const usize,
        kinds: *const u16,
    ) -> Self {
        // SAFETY: the caller's promise.
        let entry = |at| unsafe { (or_exit(Kind::of(*kinds.add(at))), *addresses.add(at), *sizes.add(at)) };
        let entries = Vec::from_iter((0..count).map(entry));
        let (mut items, mut translated, mut members_end) = (Vec::new(), Vec::new(), 0);
        // A null address is an absent argument, or an array that is not allocated.
        for (index, &(kind, address, size)) in entries.iter().enumerate().filter(|(_, it)| !it.1.is_null()) {
            match kind {
                Kind::Data(MapFlags::USE_DEVICE) => {
                    translated.push((items.len(), index));
                    items.push(item(address, 0, MapFlags::USE_DEVICE));
                }
                Kind::Data(flags) => items.push(item(address, size, flags)),
                Kind::Structure => {
                    members_end = index + 1 + size;
                    let (first, last) = (entries[index + 1], entries[members_end - 1]);
                    items.push(item(first.1, last.1.addr() + last.2 - first.1.addr(), MapFlags::AS_HOLDER));
                }
                Kind::Descriptor if index < members_end => items.push(item(address, size, MapFlags::TO)),
                Kind::Attachment | Kind::Descriptor | Kind::KernelPointer => {}
            }
        }
        for &(_, pointer, bias) in entries.iter().filter(|it| it.0 == Kind::Attachment && !it.1.is_null()) {
            // SAFETY: the caller's promise.
            let base = unsafe { *pointer.cast::<*mut u8>() };
            let is_section = |it: &&mut MapItem| {
                let is_data = !it.flags.intersects(MapFlags::AS_HOLDER | MapFlags::USE_DEVICE);
                is_data && it.begin == base.wrapping_add(bias) && it.base_pointer.is_null()
            };
            if let Some(section) = items.iter_mut().find(is_section) {
                (section.base, section.base_pointer) = (base, pointer.cast());
            }
        }
        // `GOMP_DEVICE_ICV` and `GOMP_DEVICE_HOST_FALLBACK`.
        let device = match device {
            -1 => DEFAULT_DEVICE,
            -2 => HOST_DEVICE,
            number => number.into(),
        };
        Self { device, items, translated }
    }

    fn request(&mut self) -> Request {
        Request {
            file: c"<code from GCC>".as_ptr(),
            line: 0,
            request_bytes: size_of::<Request>() as u32,
            device: self.device,
            items: self.items.as_mut_ptr(),
            item_count: self.items.len() as u64,
            item_bytes: size_of::<MapItem>() as u64,
            launch_bytes: 0,
            construct: ConstructId::default(),
            is_deferred: 0,
            dependences: std::ptr::null(),
        }
    }
}

unsafe extern "C" {
    /// The runtime's own, in front of libgomp's.
    fn GOMP_taskwait_depend(dependences: *const usize);
}

/// These constructs then run to their end, which `nowait` permits.
///
/// # Safety
/// `dependences` must be null, or a list in libgomp's form.
unsafe fn wait_for(dependences: *const usize) {
    if !dependences.is_null() {
        // SAFETY: the caller's promise.
        unsafe { GOMP_taskwait_depend(dependences) }
    }
}

/// Whether ferry has taken a construct. What that mapped must come back even if a library then brings other kernels.
static HAS_SERVED: AtomicBool = AtomicBool::new(false);

fn is_left_to_libgomp() -> bool {
    static WARNING: Once = Once::new();
    let Some(file) = foreign_kernels::file() else {
        HAS_SERVED.store(true, Ordering::Relaxed);
        return false;
    };
    if image::nth(0).is_some() || HAS_SERVED.load(Ordering::Relaxed) {
        WARNING.call_once(|| {
            let file = if file.is_empty() { "the program".into() } else { format!("`{file}`") };
            let effect = "so the data constructs in GCC's objects map nothing for ferry's kernels";
            to_stderr(&format!(
                "ferry: warning: {file} has `target` regions from another compiler, {effect}\n"
            ));
        });
    }
    true
}

thread_local! {
    /// The `target data` regions that this thread is in. Those that libgomp has are `None`.
    static REGIONS: RefCell<Vec<Option<DataConstruct>>> = const { RefCell::new(Vec::new()) };
}

/// # Safety
/// The arguments must be as GCC makes them.
#[unsafe(no_mangle)]
unsafe extern "C" fn GOMP_target_data_ext(
    device: c_int,
    count: usize,
    addresses: *mut *mut u8,
    sizes: *const usize,
    kinds: *const u16,
) {
    // SAFETY: the caller's promise. GCC's code reads each translation from the place of the host's address.
    unsafe {
        if is_left_to_libgomp() {
            REGIONS.with_borrow_mut(|regions| regions.push(None));
            return (ORIGINALS.target_data)(device, count, addresses, sizes, kinds);
        }
        let mut region = DataConstruct::new(device, count, addresses, sizes, kinds);
        region.items.iter_mut().for_each(|item| item.flags |= MapFlags::STRUCTURED);
        let mut request = region.request();
        __ferry_enter_data(&raw mut request);
        region.device = request.device;
        region.translated.iter().for_each(|&(own, theirs)| *addresses.add(theirs) = region.items[own].base);
        REGIONS.with_borrow_mut(|regions| regions.push(Some(region)));
    }
}

#[unsafe(no_mangle)]
extern "C" fn GOMP_target_end_data() {
    // SAFETY: the region began in the same place, with the same items.
    unsafe {
        match REGIONS.with_borrow_mut(Vec::pop).flatten() {
            Some(mut region) => __ferry_exit_data(&region.request()),
            None => (ORIGINALS.target_end_data)(),
        }
    }
}

/// # Safety
/// The arguments must be as GCC makes them.
#[unsafe(no_mangle)]
unsafe extern "C" fn GOMP_target_enter_exit_data(
    device: c_int,
    count: usize,
    addresses: *mut *mut u8,
    sizes: *const usize,
    kinds: *const u16,
    flags: c_uint,
    dependences: *const usize,
) {
    /// `GOMP_TARGET_FLAG_EXIT_DATA`.
    const EXITS: c_uint = 2;
    // SAFETY: the caller's promise.
    unsafe {
        if is_left_to_libgomp() {
            (ORIGINALS.target_enter_exit_data)(device, count, addresses, sizes, kinds, flags, dependences);
            if flags & EXITS == 0 || !HAS_SERVED.load(Ordering::Relaxed) {
                return;
            }
        }
        wait_for(dependences);
        let mut construct = DataConstruct::new(device, count, addresses, sizes, kinds);
        let mut request = construct.request();
        if flags & EXITS == 0 { __ferry_enter_data(&raw mut request) } else { __ferry_exit_data(&request) }
    }
}

/// # Safety
/// The arguments must be as GCC makes them.
#[unsafe(no_mangle)]
unsafe extern "C" fn GOMP_target_update_ext(
    device: c_int,
    count: usize,
    addresses: *mut *mut u8,
    sizes: *const usize,
    kinds: *const u16,
    flags: c_uint,
    dependences: *const usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        if is_left_to_libgomp() {
            (ORIGINALS.target_update)(device, count, addresses, sizes, kinds, flags, dependences);
            if !HAS_SERVED.load(Ordering::Relaxed) {
                return;
            }
        }
        wait_for(dependences);
        __ferry_update(&DataConstruct::new(device, count, addresses, sizes, kinds).request());
    }
}

// gfortran's names for the device routines. It calls those for device memory by their C names.

#[unsafe(no_mangle)]
extern "C" fn omp_get_num_devices_() -> c_int {
    routines::omp_get_num_devices()
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_initial_device_() -> c_int {
    routines::omp_get_initial_device()
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_device_num_() -> c_int {
    routines::omp_get_device_num()
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_default_device_() -> c_int {
    routines::omp_get_default_device()
}

#[unsafe(no_mangle)]
extern "C" fn omp_set_default_device_(device: &c_int) {
    routines::omp_set_default_device(*device);
}

#[unsafe(no_mangle)]
extern "C" fn omp_set_default_device_8_(device: &i64) {
    routines::omp_set_default_device(c_int::try_from(*device).unwrap_or(c_int::MAX));
}
