//! The device programs that the executable and its libraries have registered.

use std::ffi::CStr;
use std::ops::Range;
use std::sync::Mutex;

use ferry_abi::call::Image;
use ferry_abi::manifest::Manifest;

use crate::error::{Error, Result};
use crate::{lock, reporting, unified};

static PROGRAMS: Mutex<Vec<&'static RegisteredProgram>> = Mutex::new(Vec::new());

pub struct RegisteredProgram {
    /// The address of the [`Image`].
    key: usize,
    /// Its place in the order of registration.
    pub index: usize,
    pub ptx: &'static CStr,
    pub manifest: Manifest,
    /// What the checker adds to the tags of its kernels' probes.
    pub tag_offset: u32,
    /// The host's address for each of the manifest's variables.
    variable_addresses: Vec<u64>,
    /// Likewise for its `indirect` functions.
    pub function_addresses: Vec<u64>,
}

impl RegisteredProgram {
    /// The host's bytes of one of the manifest's variables.
    pub fn range_of(&self, variable: usize) -> Range<u64> {
        let start = self.variable_addresses[variable];
        start..start + self.manifest.variables[variable].bytes
    }
}

/// Finds an image's program, and registers it if it is new. A kernel can be launched before that,
/// from a constructor that runs before ferry's.
///
/// # Safety
/// The image must be as the ABI describes it, and live as long as the process.
pub unsafe fn register(image: &Image) -> Result<&'static RegisteredProgram> {
    let key = std::ptr::from_ref(image).addr();
    let mut programs = lock(&PROGRAMS);
    if let Some(program) = programs.iter().find(|program| program.key == key) {
        return Ok(program);
    }
    // SAFETY: the caller's promise.
    let (ptx, manifest) = unsafe { (CStr::from_ptr(image.ptx), CStr::from_ptr(image.manifest)) };
    let manifest: Manifest = serde_json::from_slice(manifest.to_bytes()).map_err(|error| {
        Error::new(format!("cannot read the description of the kernels: {error}"))
            .help("build the program and its libraries with one version of ferry")
    })?;
    unified::agree_with(&manifest)?;
    // SAFETY: the image has a cell for each variable and function.
    let address = |index| unsafe { **image.variables.add(index) as u64 };
    let variables = manifest.variables.len();
    let variable_addresses = (0..variables).map(address).collect();
    let function_addresses = (variables..).take(manifest.indirect_functions.len()).map(address).collect();
    let program = Box::leak(Box::new(RegisteredProgram {
        key,
        index: programs.len(),
        ptx,
        manifest,
        tag_offset: reporting::tag_offset_at(std::ptr::from_ref(image).cast()),
        variable_addresses,
        function_addresses,
    }));
    programs.push(program);
    Ok(program)
}

pub fn nth(index: usize) -> Option<&'static RegisteredProgram> {
    lock(&PROGRAMS).get(index).copied()
}
