//! The runtime's entry point for the `interop` directive.

/// `void (const char *file, uint32_t line, Action, int64_t device, omp_interop_t *)`: one action clause. The device is
/// as in [`crate::call::Request`].
pub const INTEROP: &str = "__ferry_interop";

bitflags::bitflags! {
    /// With neither `INIT` nor `DESTROY`, the clause is `use`.
    #[repr(transparent)]
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Action: u32 {
        const INIT = 1;
        const DESTROY = 1 << 1;
        /// This and the next are the modifiers of `init`.
        const TARGET = 1 << 2;
        const TARGETSYNC = 1 << 3;
        /// `init` prefers `cuda_driver` to `cuda`.
        const AS_DRIVER = 1 << 4;
    }
}
