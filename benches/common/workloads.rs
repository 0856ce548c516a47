//! The workloads and their sizes.
#![allow(dead_code, reason = "each benchmark uses a part")]

use crate::support::{Outcome, read, root};

/// Written in the style that suits a GPU.
const TUNED: &str = "benches/workloads";
/// Written in the styles that are common in real code.
const ORDINARY: &str = "benches/workloads/ordinary";
pub const TWINS: &str = "benches/workloads/twins.cu";

#[derive(Clone)]
pub struct Workload {
    pub name: String,
    /// Its argument on the simulator.
    pub size: String,
    pub size_on_gpu: String,
}

impl Workload {
    pub fn all() -> Outcome<Vec<Self>> {
        let parse = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [name, large, size, _] => {
                Ok(Self { name: name.into(), size: size.into(), size_on_gpu: large.into() })
            }
            _ => Err(format!("expected a name and three sizes: {line}")),
        };
        sizes()?.lines().filter(|line| !line.starts_with('#')).map(parse).collect()
    }

    pub fn is_tuned(&self) -> bool {
        !source(&self.name).starts_with(ORDINARY)
    }
}

/// The text of both files of sizes.
pub fn sizes() -> Outcome<String> {
    [TUNED, ORDINARY].into_iter().map(|folder| read(&root().join(folder).join("sizes"))).collect()
}

/// From the repository's root.
pub fn source(name: &str) -> String {
    let ordinary = format!("{ORDINARY}/{name}.c");
    if root().join(&ordinary).exists() { ordinary } else { format!("{TUNED}/{name}.c") }
}
