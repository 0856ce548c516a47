//! Has ferry report on the run of a program that was linked with `--check` or `--profile`, as
//! [`ferry_abi::reporting`] describes.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::fs::{File, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use ferry_abi::check::{FINDINGS_VARIABLE, Probe, Site};
use ferry_abi::reporting::{ANY_PART, DESCRIPTIONS, Mode, OBSERVATIONS, OPTION, Part};

use crate::error::{Error, Result};
use crate::{lock, observe, process, signals};

/// It is decided before any observer starts.
static SESSION: OnceLock<Option<Session>> = OnceLock::new();

struct Session {
    mode: Mode,
    /// A forked child leaves the report to its parent.
    process: u32,
    folder: PathBuf,
    /// These two are made at the start, since a signal's handler must not allocate. The last word is missing.
    command: [CString; 4],
    environment: Vec<usize>,
    /// Where each part is loaded, and the numbers of its sites.
    parts: Mutex<Vec<(usize, std::ops::Range<u32>)>>,
    has_reported: AtomicBool,
}

unsafe extern "C" {
    /// glibc's `atexit` that passes the status on.
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

fn session() -> Option<&'static Session> {
    let find = || {
        // SAFETY: the name is a C string, and that symbol holds the address of a part.
        let part = unsafe { libc::dlsym(libc::RTLD_DEFAULT, ANY_PART.as_ptr()).cast::<&Part>().as_ref() };
        Session::begin(part?)
    };
    SESSION.get_or_init(find).as_ref()
}

pub fn is_on() -> bool {
    session().is_some()
}

/// The file for the checker's findings, if the process `checks`, or else for its costs.
pub fn observations(checks: bool) -> Option<PathBuf> {
    session().filter(|it| it.mode.checks() == checks).map(|it| it.folder.join(OBSERVATIONS))
}

/// Gives what the part adds to its tags.
///
/// # Safety
/// The part must be as the ABI describes it.
pub unsafe fn join(part: &Part) -> Result<u32> {
    let (name, base) = object_at(std::ptr::from_ref(part).cast());
    let built = format!("`{}` was linked with `{}`", name.to_string_lossy(), part.mode.option());
    let Some(session) = SESSION.get_or_init(|| Session::begin(part)) else {
        let help = format!("link the program with `ferry {}` too, and run it by itself", part.mode.option());
        return Err(Error::new(format!("{built}, but the run has begun without that")).help(help));
    };
    if session.mode.checks() != part.mode.checks() {
        return Err(Error::new(format!("{built}, and another part with `{}`", session.mode.option())));
    }
    let mut parts = lock(&session.parts);
    let first = parts.last().map_or(0, |(_, sites)| sites.end);
    if first + part.sites > Site::LIMIT {
        return Err(Error::new(format!("the checker takes at most {} accesses in the source", Site::LIMIT)));
    }
    parts.push((base, first..first + part.sites));
    // SAFETY: the caller's promise.
    let description =
        unsafe { std::slice::from_raw_parts(part.description, part.description_bytes as usize) };
    let file = File::options().append(true).create(true).open(session.folder.join(DESCRIPTIONS));
    file.and_then(|mut file| file.write_all(&[&part.description_bytes.to_le_bytes(), description].concat()))
        .map_err(cannot_keep)?;
    Ok(Probe::tag_offset(first))
}

/// What the part that holds `address` adds to its tags.
pub fn tag_offset_at(address: *const c_void) -> u32 {
    let Some(session) = session() else { return 0 };
    let (_, own) = object_at(address);
    let parts = lock(&session.parts);
    parts.iter().find(|(base, _)| *base == own).map_or(0, |(_, sites)| Probe::tag_offset(sites.start))
}

/// The name and the base of the executable or library that holds `address`.
fn object_at(address: *const c_void) -> (&'static CStr, usize) {
    // SAFETY: zeros are a valid `Dl_info`, and a library that holds a runtime is never unloaded.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        match libc::dladdr(address, &mut found) {
            0 => (c"", 0),
            _ => (CStr::from_ptr(found.dli_fname), found.dli_fbase.addr()),
        }
    }
}

fn cannot_keep(error: std::io::Error) -> Error {
    Error::new(format!("cannot keep what the report needs (TMPDIR says where): {error}"))
}

/// Reports on a run that is ending with `status`, and gives the status to end with.
pub fn before_exit(status: c_int) -> c_int {
    if report(libc::W_EXITCODE(status & 0xff, 0)) { status } else { 1 }
}

pub fn before_death_by(signal: c_int) {
    report(libc::W_EXITCODE(0, signal));
}

/// Only the first call has an effect. Gives false if the program is to fail. This is fit for a signal's handler.
fn report(wait_status: c_int) -> bool {
    let session = SESSION.get().and_then(Option::as_ref).filter(|it| it.process == std::process::id());
    let Some(session) = session.filter(|it| !it.has_reported.swap(true, Ordering::SeqCst)) else {
        return true;
    };
    let mut last = [0u8; 12];
    _ = write!(&mut last[..], "{wait_status}");
    let [reporter, option, folder, directory] = session.command.each_ref().map(|word| word.as_ptr());
    let words: [*const c_char; 6] =
        [reporter, option, folder, directory, last.as_ptr().cast(), std::ptr::null()];
    let (mut child, mut verdict) = (0, -1);
    // SAFETY: both lists hold C strings, and end in a null pointer.
    unsafe {
        // The program's own handler might reap the child first.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        let (words, environment) = (words.as_ptr().cast(), session.environment.as_ptr().cast());
        if libc::posix_spawn(&mut child, reporter, std::ptr::null(), std::ptr::null(), words, environment)
            != 0
        {
            process::to_stderr_in_handler(format_args!(
                "ferry: error: cannot run ferry to report on this run\n"
            ));
            return false;
        }
        while libc::waitpid(child, &mut verdict, 0) == -1 && *libc::__errno_location() == libc::EINTR {}
    }
    verdict == 0
}

extern "C" fn at_exit(status: c_int, _: *mut c_void) {
    process::or_exit(observe::finish());
    process::flush_stdio();
    let verdict = before_exit(status);
    if verdict != status {
        // SAFETY: glibc goes on with the handlers and destructors that are left, and then ends with the new status.
        unsafe { libc::exit(verdict) }
    }
}

impl Session {
    /// There is none under a command that observes the run itself.
    fn begin(part: &Part) -> Option<Self> {
        let variables = [FINDINGS_VARIABLE, ferry_cost::run::VARIABLE, ferry_abi::record::VARIABLE];
        if variables.iter().any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty())) {
            return None;
        }
        let session = Self::new(part).unwrap_or_else(|error| {
            // `or_exit` would ask for the session.
            process::to_stderr(&error.to_string());
            process::exit_at_once(1)
        });
        signals::watch();
        // SAFETY: `at_exit` may run at any time. Being registered first, it runs after the program's handlers.
        unsafe { on_exit(at_exit, std::ptr::null_mut()) };
        Some(session)
    }

    fn new(part: &Part) -> Result<Self> {
        // SAFETY: it is a C string.
        let linker = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(part.reporter) }.to_bytes()));
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut places =
            [linker.to_owned()].into_iter().chain(std::env::split_paths(&path).map(|it| it.join("ferry")));
        let reporter =
            places.find_map(|it| it.canonicalize().ok().filter(|it| it.is_file())).ok_or_else(|| {
                Error::new(format!(
                    "code that was linked with `{}` needs ferry to report on it",
                    part.mode.option()
                ))
                .note(format!("ferry is neither at {} nor on the PATH", linker.display()))
            })?;
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("ferry-").permissions(private).tempdir();
        let folder = folder.map_err(cannot_keep)?.keep();
        let directory = std::env::current_dir().unwrap_or_default();
        let text = |bytes: &[u8]| CString::new(bytes).expect("the system's strings hold no zero");
        let variables =
            std::env::vars_os().map(|(name, value)| text(&[name.as_bytes(), value.as_bytes()].join(&b'=')));
        Ok(Self {
            mode: part.mode,
            process: std::process::id(),
            command: [&*reporter, OPTION.as_ref(), &folder, &directory]
                .map(|it| text(it.as_os_str().as_bytes())),
            environment: variables.map(|it| it.into_raw().expose_provenance()).chain([0]).collect(),
            folder,
            parts: Mutex::default(),
            has_reported: false.into(),
        })
    }
}
