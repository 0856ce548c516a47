//! What the compiler would emit for `program.c`.

use std::ffi::{CStr, CString, c_void};
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::LazyLock;
use std::sync::atomic::AtomicI32;

use ferry_abi::call::*;
use ferry_abi::manifest::Passing::{self, Address, Value};
use ferry_abi::manifest::{ExposedVariable, Kernel, Manifest, Slab, Teams, Threads, Variable};
use ferry_runtime::entry::*;

use crate::process::parameter;

pub const ALLOC: MapFlags = MapFlags::empty();
pub const TO: MapFlags = MapFlags::TO;
pub const FROM: MapFlags = MapFlags::FROM;
pub const TOFROM: MapFlags = TO.union(FROM);

const FILE: &CStr = c"tests/entry_points/program.c";
/// Where the data directives claim to be.
const DATA_LINE: u64 = 1;

/// A `declare target` variable.
pub static COUNTER: AtomicI32 = AtomicI32::new(40);

#[repr(C)]
pub struct Sheet {
    pub stamp: i32,
    pub cells: *mut i32,
}

static MANIFEST: LazyLock<Manifest> = LazyLock::new(|| {
    let kernel = |symbol: &str, line, arguments: &[Passing]| Kernel {
        name: format!("main_l{line}"),
        symbol: symbol.to_owned(),
        file: FILE.to_str().unwrap().to_owned(),
        line,
        arguments: arguments.to_vec(),
        teams: Teams::One,
        threads: Threads::Exactly(1),
        slab: None,
        causes: Default::default(),
        supplied: Vec::new(),
        nest: None,
        stack_bytes: None,
        stacks: None,
        heap: None,
        exposed: Vec::new(),
        variant: None,
        reaches: Vec::new(),
        written: None,
        is_checked: false,
        demand: None,
        adjustable: None,
    };
    let exposed = |name: &str, line| ExposedVariable {
        name: name.to_owned(),
        declared_line: 12,
        access_lines: vec![line],
    };
    let kernels = vec![
        Kernel {
            teams: Teams::ByIterations { per_thread: true, resident: true },
            threads: Threads::AtMost(128),
            ..kernel("add", 2, &[Address, Value, Value])
        },
        kernel("follow", 4, &[Address]),
        kernel("count", 6, &[Address]),
        kernel("greet", 8, &[]),
        Kernel {
            teams: Teams::Preferred(2),
            slab: Some(Slab { bytes_per_team: (1 << 20) - 16, bytes_per_thread: 16 }),
            ..kernel("spill", 10, &[Passing::Copy, Address])
        },
        Kernel {
            threads: Threads::Exactly(2),
            exposed: vec![exposed("other", 99), exposed("seen", 13)],
            ..kernel("peek", 12, &[])
        },
        Kernel { stack_bytes: parameter("STACK_BYTES"), ..kernel("recurse", 14, &[Value]) },
    ];
    Manifest {
        asks_device_number: false,
        asks_team_limits: false,
        shares_memory: false,
        indirect_functions: Vec::new(),
        services: ferry_abi::manifest::Services {
            prints: true,
            has_tally: false,
            allocates: false,
            has_mailbox: false,
        },
        kernels,
        variables: vec![Variable {
            name: "counter".into(),
            symbol: "counter".into(),
            bytes: 4,
            residence: Default::default(),
            link_pointer: None,
        }],
    }
});

struct Shared(Image);
// SAFETY: nothing that it points to ever changes.
unsafe impl Sync for Shared {}
// SAFETY: as above.
unsafe impl Send for Shared {}

static IMAGE: LazyLock<Shared> = LazyLock::new(|| {
    let target = parameter("TARGET").unwrap_or("sm_70".to_owned());
    let cell: *const *mut u8 = Box::leak(Box::new(COUNTER.as_ptr().cast()));
    Shared(Image {
        ptx: CString::new(include_str!("kernels.ptx").replace("sm_70", &target)).unwrap().into_raw(),
        manifest: CString::new(serde_json::to_string(&*MANIFEST).unwrap()).unwrap().into_raw(),
        variables: Box::leak(Box::new(cell)),
    })
});

pub fn register() {
    // SAFETY: the image is leaked.
    unsafe { __ferry_register(&IMAGE.0) }
}

/// `base[elements.start : elements.len()]`
pub fn section<T>(name: &'static CStr, base: *mut T, elements: Range<isize>, flags: MapFlags) -> MapItem {
    let (begin, bytes) =
        (base.wrapping_offset(elements.start), (elements.end - elements.start) * size_of::<T>() as isize);
    MapItem {
        base: base.cast(),
        begin: begin.cast(),
        bytes: bytes as i64,
        base_pointer: null_mut(),
        flags,
        name: name.as_ptr(),
    }
}

pub fn variable<T>(name: &'static CStr, address: *mut T, flags: MapFlags) -> MapItem {
    section(name, address, 0..1, flags)
}

/// A pointer that no clause names.
pub fn pointer<T>(name: &'static CStr, value: *mut T) -> MapItem {
    section(name, value, 0..0, MapFlags::IMPLICIT)
}

pub fn firstprivate<T>(name: &'static CStr, address: &T) -> MapItem {
    variable(name, std::ptr::from_ref(address).cast_mut(), MapFlags::FIRSTPRIVATE)
}

fn request(line: u64, device: i64, items: &mut [MapItem]) -> Request {
    Request {
        file: FILE.as_ptr(),
        line: line as u32,
        request_bytes: size_of::<Request>() as u32,
        device,
        items: items.as_mut_ptr(),
        item_count: items.len() as u64,
        item_bytes: size_of::<MapItem>() as u64,
        launch_bytes: size_of::<Launch>() as u64,
        construct: Default::default(),
        is_deferred: 0,
        dependences: std::ptr::null(),
    }
}

/// Returns the device that the runtime chose.
pub fn enter_data_on(device: i64, items: &mut [MapItem]) -> i64 {
    let mut request = request(DATA_LINE, device, items);
    // SAFETY: the scenarios name only memory of their own.
    unsafe { __ferry_enter_data(&mut request) };
    request.device
}

pub fn enter_data(items: &mut [MapItem]) {
    enter_data_on(DEFAULT_DEVICE, items);
}

pub fn exit_data(items: &mut [MapItem]) {
    // SAFETY: the scenarios name only memory of their own.
    unsafe { __ferry_exit_data(&request(DATA_LINE, DEFAULT_DEVICE, items)) }
}

pub fn update(items: &mut [MapItem]) {
    // SAFETY: the scenarios name only memory of their own.
    unsafe { __ferry_update(&request(DATA_LINE, DEFAULT_DEVICE, items)) }
}

pub struct Target {
    pub device: i64,
    pub num_teams: i64,
    pub thread_limit: i64,
    pub iterations: i64,
    pub host_version: unsafe extern "C" fn(*mut c_void),
}

pub const TARGET: Target = Target {
    device: DEFAULT_DEVICE,
    num_teams: UNSPECIFIED,
    thread_limit: UNSPECIFIED,
    iterations: UNSPECIFIED,
    host_version: not_for_the_host,
};

extern "C" fn not_for_the_host(_: *mut c_void) {
    panic!("the region ran on the host");
}

impl Target {
    /// The kernel's arguments come first among the items.
    pub fn run(&self, symbol: &str, items: &mut [MapItem]) {
        let index = MANIFEST.kernels.iter().position(|kernel| kernel.symbol == symbol).unwrap();
        let kernel = &MANIFEST.kernels[index];
        for (position, item) in items.iter_mut().enumerate() {
            item.flags.insert(MapFlags::STRUCTURED);
            item.flags.set(MapFlags::ARGUMENT, position < kernel.arguments.len());
        }
        let Self { device, num_teams, thread_limit, iterations, host_version } = *self;
        let handle = KernelHandle { image: &IMAGE.0, index: index as u64 };
        let launch = Launch { kernel: &handle, host_version, num_teams, thread_limit, iterations };
        // SAFETY: the scenarios name only memory of their own.
        unsafe { __ferry_target(&request(kernel.line.into(), device, items), &launch) }
    }

    /// Adds `amount` to the first `n` elements.
    pub fn add(self, v: MapItem, n: i32, amount: i32) {
        let items = &mut [v, firstprivate(c"n", &n), firstprivate(c"amount", &amount)];
        Self { iterations: n.into(), ..self }.run("add", items);
    }
}

pub fn print(text: &CStr) {
    // SAFETY: it is a C string.
    unsafe { libc::puts(text.as_ptr()) };
}
