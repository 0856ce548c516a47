//! The runtime's entry points, and the records that host code passes to them.
//!
//! The compiler fills the records in with `offset_of!`. Objects outlive releases, so [`Request`], [`MapItem`] and
//! [`Launch`] grow by one rule: a new field goes at the end, and zero means "as before it existed". A request says
//! how large its three kinds of record are. The runtime takes the fields that an earlier object lacks as zero, and
//! refuses a later object that sets a field which it does not know.

use std::ffi::{CStr, c_char, c_void};

use serde::{Deserialize, Serialize};

/// `void (const Image *)`, from a constructor. A program without device code does not call it.
pub const REGISTER: &str = "__ferry_register";
/// `void (const Request *, const Launch *)`: maps, runs the region, waits for it, and unmaps.
pub const TARGET: &str = "__ferry_target";
/// `void (Request *)`: `target enter data`, or the start of `target data`. It replaces
/// [`DEFAULT_DEVICE`] by the device's number, so that the region ends on the device where it began.
pub const ENTER_DATA: &str = "__ferry_enter_data";
/// `void (const Request *)`: `target exit data`, or the end of `target data`.
pub const EXIT_DATA: &str = "__ferry_exit_data";
/// `void (const Request *)`: `target update`.
pub const UPDATE: &str = "__ferry_update";

/// Symbols that host code defines, if it has device constructs and was compiled to run them always or never on a device.
pub const OFFLOAD_IS_MANDATORY: &CStr = c"__ferry_offload_is_mandatory";
pub const OFFLOAD_IS_DISABLED: &CStr = c"__ferry_offload_is_disabled";

/// [`Request::device`] without a `device` clause.
pub const DEFAULT_DEVICE: i64 = i64::MIN;
/// [`Request::device`] when the `if` clause is false.
pub const HOST_DEVICE: i64 = i64::MIN + 1;
/// A field of [`Launch`] that the program leaves open.
pub const UNSPECIFIED: i64 = i64::MIN;

/// [`MapItem::bytes`] of a section that is not contiguous, which is an error.
pub const SCATTERED: i64 = i64::MIN;

/// The device program of one executable or shared library.
#[repr(C)]
pub struct Image {
    pub ptx: *const c_char,
    /// A [`crate::manifest::Manifest`], as JSON.
    pub manifest: *const c_char,
    /// For each of the manifest's variables, and then for each of its `indirect` functions, a cell that holds its host address.
    pub variables: *const *const *mut u8,
}

/// Names a kernel. It is defined beside the image, so host objects know nothing but its symbol.
#[repr(C)]
pub struct KernelHandle {
    pub image: *const Image,
    /// The index into the manifest's kernels.
    pub index: u64,
}

/// Tells a device construct from all others of its executable or shared library, even from those on the same line.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ConstructId {
    pub unit: u64,
    /// Within the unit, from one. Format 1 has only zero.
    pub number: u64,
}

/// The sizes of the records in objects of format 1, whose requests do not give them.
pub const FIRST_REQUEST_BYTES: usize = 40;
pub const FIRST_ITEM_BYTES: usize = 48;
pub const FIRST_LAUNCH_BYTES: usize = 40;

/// One device construct's data environment.
#[repr(C)]
pub struct Request {
    pub file: *const c_char,
    pub line: u32,
    /// The size of this record. In format 1 these bytes are the upper half of `line`, and so zero.
    pub request_bytes: u32,
    pub device: i64,
    pub items: *mut MapItem,
    pub item_count: u64,
    /// The size of each [`MapItem`], also of those in a list.
    pub item_bytes: u64,
    /// The size of the [`Launch`] that comes with it, if one does.
    pub launch_bytes: u64,
    pub construct: ConstructId,
    /// One for `nowait`. The runtime then copies the records and the firstprivate items before it returns.
    pub is_deferred: u64,
    /// Those of a deferred construct, or null. The list is in libgomp's form: its length, how many items write, and
    /// the addresses, of which those come first. Or else it is zero, its length, how many write, how many are
    /// `mutexinoutset`, how many read, their addresses in that order, and the addresses of [`DependObject`]s.
    pub dependences: *const usize,
}

/// One list item of a `map`, `to`, `from`, `firstprivate` or `use_device_*` clause, or an implicit one.
///
/// Items of one request may contain each other, in any order: members of a struct come with an item
/// that spans them. A mapping's count changes once per request, and every item inside a mapping that
/// the request creates or removes is copied (OpenMP 5.2, 5.8.3).
#[repr(C)]
pub struct MapItem {
    /// The address that the region computes from: the variable's, or the base pointer's value.
    /// Its translation lies as far from `begin`'s as it does on the host.
    pub base: *mut u8,
    pub begin: *mut u8,
    /// Zero only looks `begin` up; if nothing holds it, `base` stays as it is (OpenMP 5.2, 5.8.6).
    /// In `target enter data` and `target exit data` it also counts as a reference to what holds it,
    /// so that `map(delete: p[:0])` removes `p`'s array. A negative section length arrives as a negative number.
    pub bytes: i64,
    /// Where the base pointer is stored, or null. If that storage is present once all items are
    /// mapped, its device copy is attached to the translation of `base`.
    pub base_pointer: *mut *mut u8,
    pub flags: MapFlags,
    /// The item as the source spells it, such as `v[0:n]`.
    pub name: *const c_char,
}

bitflags::bitflags! {
    /// With neither `TO` nor `FROM`, an item is `alloc` on entry and `release` on exit.
    #[repr(transparent)]
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MapFlags: u64 {
        const TO = 1;
        const FROM = 1 << 1;
        const ALWAYS = 1 << 2;
        const DELETE = 1 << 3;
        const PRESENT = 1 << 4;
        /// No clause names it. If a part of it is present, that part is used.
        const IMPLICIT = 1 << 5;
        /// The region's next argument.
        const ARGUMENT = 1 << 6;
        /// Not mapped: the region gets a copy of the bytes.
        const FIRSTPRIVATE = 1 << 7;
        /// Not mapped: once the other items are, the runtime overwrites `base` with its translation.
        const USE_DEVICE = 1 << 8;
        /// Held by a `target` or `target data` region, rather than by `target enter data`.
        const STRUCTURED = 1 << 9;
        /// Stands for the `bytes` items at `begin`, which are as structured as it is. It comes last. Mappers make
        /// them, and so do the scattered sections of `target update`.
        const LIST = 1 << 10;

        // The next ten only say why the item is there, if no clause spells it so. They change nothing.
        /// This and the next two are the implicit rules (OpenMP 5.2, 5.8.1).
        const AS_SCALAR = 1 << 11;
        const AS_POINTER = 1 << 12;
        const AS_AGGREGATE = 1 << 13;
        const BY_DEFAULTMAP = 1 << 14;
        const BY_MAPPER = 1 << 15;
        /// A `reduction`, `lastprivate` or `linear` clause of a combined construct (OpenMP 5.2, 17.2).
        const AS_RESULT = 1 << 16;
        /// `declare target link`.
        const AS_LINK = 1 << 17;
        /// It spans other items, or holds the pointer to one.
        const AS_HOLDER = 1 << 18;
        /// A value that the compiler computed for the region, such as an array's length.
        const AS_TEMPORARY = 1 << 19;
        /// The runtime adds it, for a variable that the kernel reaches through the address in a constant.
        const AS_ADDRESSED = 1 << 20;

        /// With `AS_HOLDER`: the items that it spans are sections of one array, and each has a reference count of
        /// its own. The members of a structure share one (OpenMP 5.2, 5.8.3).
        const SPANS_SECTIONS = 1 << 21;
        /// In the list of a `target update`: not an item. All that the item before it stands for so far is there
        /// `bytes` times, and `begin` is the distance between two.
        const AXIS = 1 << 22;
        /// One of an iterator's items, which need not be told from the one before it.
        const MAY_JOIN = 1 << 23;
    }
}

/// An `omp_depend_t`, as libgomp reads it. So code from GCC and from ferry can pass them to each other.
#[repr(C)]
pub struct DependObject {
    pub address: u64,
    pub kind: u64,
}

impl DependObject {
    pub const IN: u64 = 1;
    /// Every other kind of dependence is stored as this one.
    pub const INOUT: u64 = 3;
    pub const DESTROYED: u64 = u64::MAX;
}

/// What a `target` construct asks for.
#[repr(C)]
pub struct Launch {
    pub kernel: *const KernelHandle,
    /// The region compiled for the host. It takes an array with the `base` of each `ARGUMENT` item,
    /// and makes its own firstprivate copies.
    pub host_version: unsafe extern "C" fn(*mut c_void),
    pub num_teams: i64,
    pub thread_limit: i64,
    /// The trip count of the `distribute` loop as the host sees it. Only a hint.
    pub iterations: i64,
}
