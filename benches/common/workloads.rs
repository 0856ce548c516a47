//! The workloads and their sizes.
#![allow(dead_code, reason = "each benchmark uses a part")]

use crate::support::{Outcome, read, root};

pub const SIZES: &str = "benches/workloads/sizes";

pub struct Workload {
    pub name: String,
    /// Its argument on the simulator.
    pub size: String,
}

impl Workload {
    pub fn all() -> Outcome<Vec<Self>> {
        let parse = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [name, _, size, _] => Ok(Self { name: name.into(), size: size.into() }),
            _ => Err(format!("expected a name and three sizes: {line}")),
        };
        read(&root().join(SIZES))?.lines().filter(|line| !line.starts_with('#')).map(parse).collect()
    }
}

/// From the repository's root.
pub fn source(name: &str) -> String {
    format!("benches/workloads/{name}.c")
}
