//! NVIDIA's assembler, as an outside judge of PTX.

use std::path::Path;

use regex_lite::Regex;

use super::{Outcome, command, succeed, toolkit};

pub const ARCH: &str = "sm_90";

/// What `ptxas` gives one kernel.
#[derive(Debug, PartialEq, Eq)]
pub struct Resources {
    pub kernel: String,
    pub registers: u32,
    pub shared_bytes: u32,
    pub stack_bytes: u32,
}

pub fn assemble(ptx: &Path) -> Outcome<Vec<Resources>> {
    let ptxas = toolkit().join("bin/ptxas");
    if !ptxas.is_file() {
        return Err(format!("{} is missing; `scripts/setup test` installs it", ptxas.display()));
    }
    let report = succeed(command(ptxas).args(["-v", "-arch", ARCH, "-o", "/dev/null"]).arg(ptx))?.stderr;
    let entries = report.split("Compiling entry function '").skip(1).map(|entry| {
        let figure = |unit: &str| {
            let pattern = Regex::new(&format!(r"(\d+) {unit}")).expect("the pattern is valid");
            pattern.captures(entry).map_or(0, |found| found[1].parse().expect("these are digits"))
        };
        Resources {
            kernel: entry.chars().take_while(|&character| character != '\'').collect(),
            registers: figure("registers"),
            shared_bytes: figure("bytes smem"),
            stack_bytes: figure("bytes stack frame"),
        }
    });
    Ok(entries.collect())
}
