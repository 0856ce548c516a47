//! Finds `target` regions from another compiler in the running program, by the names that its files link to.

use std::ffi::{CStr, c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

/// How GCC's code and clang's start a region.
const LAUNCHES: [&str; 2] = ["GOMP_target_ext", "__tgt_target_kernel"];

const DT_NULL: u64 = 0;
const DT_STRTAB: u64 = 5;
const DT_STRSZ: u64 = 10;

static FOUND: OnceLock<String> = OnceLock::new();
/// How many files the process had ever loaded at the last search.
static SEARCHED: AtomicU64 = AtomicU64::new(0);

/// The path of a loaded file that has such regions. The executable's is empty.
pub fn file() -> Option<&'static str> {
    let mut loads = 0u64;
    // SAFETY: the callback gets the number that it expects.
    unsafe { libc::dl_iterate_phdr(Some(search), (&raw mut loads).cast()) };
    SEARCHED.fetch_max(loads, Ordering::Release);
    FOUND.get().map(String::as_str)
}

/// Gives 0 to go on to the next file.
unsafe extern "C" fn search(file: *mut libc::dl_phdr_info, _: usize, loads: *mut c_void) -> c_int {
    // SAFETY: the loader describes one file, and passes on the number that it was given.
    let (file, loads) = unsafe { (&*file, &mut *loads.cast::<u64>()) };
    *loads = file.dlpi_adds;
    if *loads == SEARCHED.load(Ordering::Acquire) {
        return 1;
    }
    // SAFETY: the file stays loaded during this call.
    let (names, path) = unsafe { (linked_names(file).unwrap_or_default(), CStr::from_ptr(file.dlpi_name)) };
    let has = |name: &str| names.split(|&byte| byte == 0).any(|it| it.ends_with(name.as_bytes()));
    // libgomp defines the name, and earlier releases' runtimes call it.
    let is_runtime = || has("GOMP_PLUGIN_malloc") || has("__ferry_target") && !has("GOMP_target_end_data");
    if LAUNCHES.into_iter().any(has) && !is_runtime() {
        FOUND.get_or_init(|| path.to_string_lossy().into_owned());
    }
    FOUND.get().is_some().into()
}

/// The strings of a file's dynamic section. A name may be the end of a longer one.
///
/// # Safety
/// The file must be loaded.
unsafe fn linked_names(file: &libc::dl_phdr_info) -> Option<&[u8]> {
    // SAFETY: the caller's promise. The section has pairs of a tag and a value, up to `DT_NULL`.
    unsafe {
        let headers = std::slice::from_raw_parts(file.dlpi_phdr, file.dlpi_phnum.into());
        let section = headers.iter().find(|it| it.p_type == libc::PT_DYNAMIC)?;
        let first = file.dlpi_addr.wrapping_add(section.p_vaddr) as *const [u64; 2];
        let entries = (0..).map(|index| *first.add(index)).take_while(|[tag, _]| *tag != DT_NULL);
        let value = |wanted| entries.clone().find(|[tag, _]| *tag == wanted).map(|[_, value]| value);
        let (start, size) = (value(DT_STRTAB)?, value(DT_STRSZ)?);
        // The loader does not make the address absolute in a section that is read-only.
        let start = if start < file.dlpi_addr { file.dlpi_addr + start } else { start };
        Some(std::slice::from_raw_parts(start as *const u8, size as usize))
    }
}
