//! Another compiler's builds of the workloads, with the libraries that they need.

use std::path::Path;

use rayon::prelude::*;

use crate::peers::Peer;
use crate::support::{Outcome, command, succeed};
use crate::workloads::{Workload, source};
use crate::{copy, copy_system_library, create_directory, strip};

/// These must match the other machine's dynamic linker.
const PARTS_OF_GLIBC: [&str; 5] = ["libc.so", "libm.so", "libdl.so", "libpthread.so", "librt.so"];

pub fn add(peer: &Peer, workloads: &[Workload], directory: &Path) -> Outcome {
    let (probe, libraries) = (directory.join("on_device"), directory.join("lib"));
    create_directory(directory)?;
    if peer.build_probe(&probe).is_err() {
        println!("{}: left out, since it is not installed, or cannot offload", peer.name);
        return Ok(());
    }
    workloads.par_iter().try_for_each(|Workload { name, .. }| {
        match succeed(&mut peer.compiler(&source(name), &directory.join(name))) {
            Ok(_) => return strip(&directory.join(name)),
            Err(problem) => println!("{}: {name} is left out: {problem}", peer.name),
        }
        Ok(())
    })?;

    let mut ldd = command("ldd");
    ldd.arg(&probe).envs(peer.libraries.iter().map(|folder| ("LD_LIBRARY_PATH", folder)));
    for (name, place) in succeed(&mut ldd)?.stdout.lines().filter_map(|line| line.trim().split_once(" => ")) {
        if !PARTS_OF_GLIBC.iter().any(|part| name.starts_with(part)) {
            let (path, _) = place.rsplit_once(" (").ok_or(format!("{}'s {name} is {place}", peer.name))?;
            copy(Path::new(path), &libraries.join(name))?;
        }
    }
    peer.plugin.map_or(Ok(()), |plugin| copy_system_library(plugin, &libraries))
}
