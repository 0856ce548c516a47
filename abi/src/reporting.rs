//! Programs that report on themselves, from `ferry --check` and `ferry --profile`.
//!
//! The executable and each shared library that was linked so is a [`Part`]. The runtime gathers the parts'
//! descriptions and what it observes in a folder. When the process ends, it runs ferry, which puts that into words.

use std::ffi::{CStr, c_char};

use serde::{Deserialize, Serialize};

/// `uint32_t (const Part *)`, from a part's first constructor. Every part numbers its sites from zero, so it adds the
/// result to the tag of each probe on the host.
pub const JOIN: &str = "__ferry_join_report";
/// `void (int)`: takes the place of `_exit`, which would leave no report.
pub const EXIT_NOW: &str = "__ferry_exit_now";
/// Holds the address of a [`Part`], for a runtime that another library starts before any part has joined.
pub const ANY_PART: &CStr = c"__ferry_reporting_part";

/// `ferry OPTION FOLDER DIRECTORY WAIT_STATUS` reports on a run that started in `DIRECTORY`, and removes `FOLDER`. Its
/// status is zero unless the program is to fail.
pub const OPTION: &str = "--report-on-run";
/// In the folder: each part's description, after its length as eight bytes, in the order in which they joined.
pub const DESCRIPTIONS: &str = "parts";
/// In the folder: the checker's findings, or the run's costs.
pub const OBSERVATIONS: &str = "observations";

/// Objects hold these numbers.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Mode {
    Check = 1,
    CheckNans = 2,
    Profile = 3,
}

impl Mode {
    pub const ALL: [Self; 3] = [Self::Check, Self::CheckNans, Self::Profile];

    pub fn option(self) -> &'static str {
        match self {
            Self::Check => "--check",
            Self::CheckNans => "--check=nan",
            Self::Profile => "--profile",
        }
    }

    pub fn checks(self) -> bool {
        self != Self::Profile
    }
}

#[repr(C)]
pub struct Part {
    pub mode: Mode,
    /// How many its probes have.
    pub sites: u32,
    /// The path of the ferry that linked it.
    pub reporter: *const c_char,
    /// Only ferry reads it.
    pub description: *const u8,
    pub description_bytes: u64,
}
