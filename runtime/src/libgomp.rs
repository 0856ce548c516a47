//! What the runtime needs from libgomp, which runs all host parallelism.

use std::ffi::{c_int, c_long, c_uint, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use ferry_abi::call::DependObject;
use libloading::Library;

use crate::error::Error;
use crate::process::or_exit;

/// `GOMP_DEVICE_HOST_FALLBACK`.
const HOST_FALLBACK: c_int = -2;
/// `GOMP_TARGET_ARG_THREAD_LIMIT`, for all devices, with its value in the next word.
const THREAD_LIMIT_FOLLOWS: usize = 2 << 8 | 1 << 7;
/// `GOMP_TARGET_FLAG_NOWAIT`.
const NOWAIT: c_uint = 1;
/// `GOMP_MAP_FIRSTPRIVATE_INT`: the address is itself the value.
const BY_VALUE: u16 = 13;

pub const TASK_HAS_DEPENDENCES: c_uint = 1 << 3;
pub const TASK_MAY_DEFER: c_uint = 1 << 10;
pub const TASK_HAS_NO_GROUP: c_uint = 1 << 11;
pub const TASK_IS_DETACHED: c_uint = 1 << 13;

pub type TaskBody = unsafe extern "C" fn(*mut c_void);

#[link(name = "gomp")]
unsafe extern "C" {
    pub safe fn omp_get_level() -> c_int;
    pub safe fn omp_get_cancellation() -> c_int;
    pub safe fn omp_get_max_task_priority() -> c_int;
    pub fn omp_init_lock(lock: *mut c_void);
    pub fn omp_init_nest_lock(lock: *mut c_void);
}

/// Runs a region on this thread, as an initial thread: outside any team, with fresh control variables.
///
/// # Safety
/// `addresses` must be what the region expects.
pub unsafe fn run_region(region: TaskBody, addresses: &mut [u64], thread_limit: Option<u64>) {
    let mut arguments = thread_limit.map_or([0; 3], |limit| [THREAD_LIMIT_FOLLOWS, limit as usize, 0]);
    let (addresses, arguments) = (addresses.as_mut_ptr(), arguments.as_mut_ptr());
    // SAFETY: with nothing to map, libgomp only hands `addresses` to the region. Zero ends `arguments`.
    unsafe {
        (ORIGINALS.target)(HOST_FALLBACK, region, 0, addresses, null_mut(), null_mut(), 0, null(), arguments)
    }
}

/// Gives the current team a task. It is a `target` task for the host, since libgomp runs an ordinary one at once when
/// it has 64 for each thread.
pub fn spawn<F: FnOnce() + Send + 'static>(dependences: DependenceList, body: F) {
    unsafe extern "C" fn run<F: FnOnce()>(addresses: *mut c_void) {
        // SAFETY: the one address is that of the box, and a task runs once.
        unsafe { Box::from_raw(*addresses.cast::<*mut F>())() }
    }
    let (mut address, mut bytes, mut kind) = (Box::into_raw(Box::new(body)) as u64, 0, BY_VALUE);
    let list = if dependences.is_empty() { null() } else { dependences.as_ptr() };
    // SAFETY: libgomp copies the one item and the list. It keeps a pointer to the arguments, so there are none.
    unsafe {
        (ORIGINALS.target)(
            HOST_FALLBACK,
            run::<F>,
            1,
            &mut address,
            &mut bytes,
            &mut kind,
            NOWAIT,
            list,
            null_mut(),
        )
    }
}

/// A task's dependences, as [`ferry_abi::call::Request::dependences`] has them.
#[derive(Clone, Copy, Default)]
pub struct DependenceList<'a> {
    /// With the counts. It is empty for a null pointer.
    words: &'a [usize],
    /// Where the items start, where those start that only read, and where the depend objects start.
    bounds: [usize; 3],
}

impl<'a> DependenceList<'a> {
    /// # Safety
    /// It must be null or such a list.
    pub unsafe fn new(list: *const usize) -> Self {
        if list.is_null() {
            return Self::default();
        }
        // SAFETY: the caller's promise.
        let word = |index| unsafe { *list.add(index) };
        let (start, count, writes, reads) = match (word(0), word(1)) {
            (0, 0) => return Self::default(),
            (0, count) => (5, count, word(2) + word(3), word(4)),
            (count, writes) => (2, count, writes, count - writes),
        };
        // SAFETY: the caller's promise.
        let words = unsafe { std::slice::from_raw_parts(list, start + count) };
        Self { words, bounds: [start, start + writes, start + writes + reads] }
    }

    pub fn with_objects<T>(objects: &[DependObject], action: impl FnOnce(DependenceList) -> T) -> T {
        let mut list = vec![0, objects.len(), 0, 0, 0];
        list.extend(objects.iter().map(|object| std::ptr::from_ref(object) as usize));
        // SAFETY: the list is as long as it says.
        action(unsafe { DependenceList::new(list.as_ptr()) })
    }

    /// Takes what [`DependenceList::iter`] gives.
    pub fn with_addresses(addresses: impl Iterator<Item = (u64, bool)>, action: impl FnOnce(DependenceList)) {
        let (writes, reads): (Vec<_>, Vec<_>) = addresses.partition(|(_, writes)| *writes);
        let mut list = vec![writes.len() + reads.len(), writes.len()];
        list.extend(writes.iter().chain(&reads).map(|(address, _)| *address as usize));
        // SAFETY: the list is as long as it says.
        action(unsafe { DependenceList::new(list.as_ptr()) });
    }

    pub fn is_empty(self) -> bool {
        self.words.is_empty()
    }

    pub fn as_ptr(self) -> *const usize {
        self.words.as_ptr()
    }

    /// Each address, with whether the task writes there.
    pub fn iter(self) -> impl Iterator<Item = (u64, bool)> + use<'a> {
        let [start, reads, objects] = self.bounds;
        self.words.iter().enumerate().skip(start).map(move |(index, &word)| {
            if index < objects {
                return (word as u64, index < reads);
            }
            // SAFETY: the promise made to `new`.
            let object = unsafe { &*(word as *const DependObject) };
            (object.address, object.kind != DependObject::IN)
        })
    }
}

/// libgomp's own versions of the functions that the runtime defines too, or must not be seen to link to.
pub struct Originals {
    get_default_device: extern "C" fn() -> c_int,
    set_default_device: extern "C" fn(c_int),
    pub barrier: extern "C" fn(),
    pub loop_end: extern "C" fn(),
    pub sections_end: extern "C" fn(),
    pub taskwait: extern "C" fn(),
    pub taskwait_depend: unsafe extern "C" fn(*const usize),
    pub taskgroup_start: extern "C" fn(),
    pub taskgroup_end: extern "C" fn(),
    pub task: CreateTask,
    pub taskloop: CreateTaskloop,
    pub taskloop_ull: CreateTaskloop,
    /// A file that links to this one is taken to have [another compiler's kernels](crate::foreign_kernels).
    target: RunRegion,
    pub target_data: unsafe extern "C" fn(c_int, usize, *mut *mut u8, *const usize, *const u16),
    pub target_end_data: unsafe extern "C" fn(),
    pub target_enter_exit_data: MoveData,
    pub target_update: MoveData,
    library: Library,
}

/// After the device and the region come the count, addresses, sizes and kinds of the items, and then flags,
/// dependences and arguments.
type RunRegion = unsafe extern "C" fn(
    c_int,
    TaskBody,
    usize,
    *mut u64,
    *mut usize,
    *mut u16,
    c_uint,
    *const usize,
    *mut usize,
);

/// The same, without a region and arguments.
type MoveData =
    unsafe extern "C" fn(c_int, usize, *mut *mut u8, *const usize, *const u16, c_uint, *const usize);

type CreateTask = unsafe extern "C" fn(
    TaskBody,
    *mut c_void,
    *const c_void,
    c_long,
    c_long,
    bool,
    c_uint,
    *const usize,
    c_int,
    *mut c_void,
);

/// The last three are the loop's start, end and step, with or without a sign.
type CreateTaskloop = unsafe extern "C" fn(
    TaskBody,
    *mut c_void,
    *const c_void,
    c_long,
    c_long,
    c_uint,
    u64,
    c_int,
    u64,
    u64,
    u64,
);

pub static ORIGINALS: LazyLock<Originals> = LazyLock::new(|| {
    // SAFETY: the library is already loaded, and the signatures are those of `omp.h` and of libgomp's ABI.
    let look_up = || unsafe {
        let library = Library::new("libgomp.so.1")?;
        Ok(Originals {
            get_default_device: *library.get(b"omp_get_default_device")?,
            set_default_device: *library.get(b"omp_set_default_device")?,
            barrier: *library.get(b"GOMP_barrier")?,
            loop_end: *library.get(b"GOMP_loop_end")?,
            sections_end: *library.get(b"GOMP_sections_end")?,
            taskwait: *library.get(b"GOMP_taskwait")?,
            taskwait_depend: *library.get(b"GOMP_taskwait_depend")?,
            taskgroup_start: *library.get(b"GOMP_taskgroup_start")?,
            taskgroup_end: *library.get(b"GOMP_taskgroup_end")?,
            task: *library.get(b"GOMP_task")?,
            taskloop: *library.get(b"GOMP_taskloop")?,
            taskloop_ull: *library.get(b"GOMP_taskloop_ull")?,
            target: *library.get(b"GOMP_target_ext")?,
            target_data: *library.get(b"GOMP_target_data_ext")?,
            target_end_data: *library.get(b"GOMP_target_end_data")?,
            target_enter_exit_data: *library.get(b"GOMP_target_enter_exit_data")?,
            target_update: *library.get(b"GOMP_target_update_ext")?,
            library,
        })
    };
    or_exit(look_up().map_err(|error: libloading::Error| Error::new(error)))
});

/// # Safety
/// The handle must be one of libgomp's, and not yet fulfilled.
pub unsafe fn fulfill(handle: usize) {
    type Fulfill = unsafe extern "C" fn(usize);
    // Only a program that has `detach` needs libgomp 11.
    static FULFILL: LazyLock<Fulfill> = LazyLock::new(|| {
        // SAFETY: the signature is that of `omp.h`.
        *or_exit(unsafe { ORIGINALS.library.get(b"omp_fulfill_event") }.map_err(Error::new))
    });
    // SAFETY: the caller's promise.
    unsafe { FULFILL(handle) }
}

/// # Safety
/// `traits` must point to `count` traits.
pub unsafe fn init_allocator(space: usize, count: c_int, traits: *const c_void) -> usize {
    type Init = unsafe extern "C" fn(usize, c_int, *const c_void) -> usize;
    // Only a program that has allocators needs libgomp 11.
    static INIT: LazyLock<Init> = LazyLock::new(|| {
        // SAFETY: the signature is that of `omp.h`.
        *or_exit(unsafe { ORIGINALS.library.get(b"omp_init_allocator") }.map_err(Error::new))
    });
    // SAFETY: the caller's promise.
    unsafe { INIT(space, count, traits) }
}

/// `omp_pause_resource_all`, which only a program that calls it needs libgomp 9 for.
pub fn pause(kind: c_int) -> c_int {
    // SAFETY: the signature is that of `omp.h`.
    let pause = unsafe { ORIGINALS.library.get::<extern "C" fn(c_int) -> c_int>(b"omp_pause_resource_all") };
    or_exit(pause.map_err(Error::new))(kind)
}

/// This precedes the program's constructors. In a library's, a team's thread would wait for the loader's lock for ever.
#[used]
#[unsafe(link_section = ".init_array.00100")]
static FIND_ORIGINALS: extern "C" fn() = {
    extern "C" fn find() {
        LazyLock::force(&ORIGINALS);
    }
    find
};

/// *default-device-var* belongs to the current task, which only libgomp knows.
pub fn default_device() -> c_int {
    /// `omp_invalid_device`. Under `OMP_TARGET_OFFLOAD=mandatory`, libgomp 14 starts with it, since it
    /// sees none of ferry's devices.
    const NONE_FOUND: c_int = -4;
    match (ORIGINALS.get_default_device)() {
        NONE_FOUND => 0,
        number => number,
    }
}

pub fn set_default_device(number: c_int) {
    (ORIGINALS.set_default_device)(number);
}
