//! Replaces the crate with which cust's build script finds a toolkit and links `libcuda`.
//!
//! ferry's runtime defines the driver's functions itself, as forwarders into a library that it opens
//! at run time. So nothing is needed to build, and a program starts on a machine with no driver.

/// Links nothing.
pub fn include_cuda() {}
