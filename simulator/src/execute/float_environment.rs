//! Kernels run on the program's own threads, yet must neither obey its `fesetround` nor raise its flags.

use std::ffi::c_int;

/// Room for any C library's `fenv_t`.
type Environment = [u64; 8];

unsafe extern "C" {
    fn fegetenv(environment: *mut Environment) -> c_int;
    fn fesetenv(environment: *const Environment) -> c_int;
}

const FE_DFL_ENV: *const Environment = std::ptr::without_provenance(usize::MAX);

pub fn with_default_float_environment(work: impl FnOnce()) {
    let mut saved = Environment::default();
    // SAFETY: `saved` is large enough, and the default environment is the one that Rust assumes.
    unsafe {
        fegetenv(&mut saved);
        fesetenv(FE_DFL_ENV);
    }
    work();
    // SAFETY: this is what the thread had before.
    unsafe { fesetenv(&saved) };
}
