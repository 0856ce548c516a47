//! Sets the ways of building a program's kernels side by side.

use std::collections::HashMap;

use ferry_abi::record::{Costs, Profile, Rehearsed};
use serde::Serialize;

use crate::explained::Explained;
use crate::listings::Ptx;
use crate::run::{profiles_of, symbols_of};
use crate::source::Files;
use crate::timeline::{self, KernelTimeline};
use crate::{KernelBuild, Material, OtherWay, shortened};

const LONGEST_MESSAGE: usize = 3000;

#[derive(Default, Serialize)]
pub struct ComparedWay<'a> {
    /// Those that differ from the command line's.
    flags: &'a str,
    failure: Option<&'static str>,
    /// The error, or else how its results differ. It is empty if neither is so.
    message: String,
    /// A line that only the first way printed, and one that only this did.
    lines: [Option<String>; 2],
    kernels: Vec<ComparedKernel>,
}

#[derive(Serialize)]
struct ComparedKernel {
    mode: &'static str,
    shared_bytes: u64,
    global_bytes_per_team: u64,
    record_bytes: u64,
    /// `None` if it never ran.
    costs: Option<Costs>,
    /// The estimate for all its launches.
    seconds: Option<f64>,
}

/// The first way is the command line's.
pub fn describe<'a>(
    material: &Material<'a>,
    files: &Files,
) -> (Vec<ComparedWay<'a>>, Vec<KernelTimeline<'a>>) {
    let (run, mut timelines) = (material.run, Vec::new());
    let estimates = material.estimates.as_ref();
    // `costs` takes a kernel's index.
    let mut way = |flags,
                   build: KernelBuild,
                   costs: &dyn Fn(usize) -> Option<Costs>,
                   profiles: &[Profile],
                   seconds: Option<&HashMap<&str, f64>>| {
        let (ptx, mut kernels) = (Ptx::of(build.ptx), Vec::new());
        for (index, kernel) in Explained::all(build.program, build.arch).enumerate() {
            let fields = kernel.decisions.regions.iter().flat_map(|region| &region.fields);
            kernels.push(ComparedKernel {
                mode: kernel.mode(),
                shared_bytes: kernel.decisions.shared_bytes,
                global_bytes_per_team: kernel.decisions.global_bytes_per_team,
                record_bytes: fields.map(|field| field.offset + field.bytes).max().unwrap_or(0),
                costs: costs(index),
                seconds: seconds.map(|all| symbols_of(kernel.launch).filter_map(|it| all.get(&**it)).sum()),
            });
            timelines.extend(profiles_of(kernel.launch, profiles).next().map(|profile| {
                timeline::describe(profile, flags, (index, &kernel), material.sources, &ptx, files)
            }));
        }
        ComparedWay { flags, kernels, ..ComparedWay::default() }
    };

    let mut own = material.own.map_or_else(ComparedWay::default, |build| {
        way(
            "",
            build,
            &|index| run.costs_of(&build.program.manifest.kernels[index]),
            &run.profiles,
            estimates.map(|it| &it.own),
        )
    });
    if run.has_faulted() {
        own.fail(&run.stderr.last_lines());
    }
    // A crash on the host leaves no results.
    let unknown = Rehearsed::default();
    let others = material.others.iter().map(|&OtherWay { flags, build }| {
        let Some((build, index)) = build else {
            return ComparedWay { flags, failure: Some("does not compile"), ..ComparedWay::default() };
        };
        let Rehearsed { costs, profiles, failure, difference } = run.rehearsed.get(index).unwrap_or(&unknown);
        let mut other = way(
            flags,
            build,
            &|index| costs.get(&index).copied(),
            profiles,
            estimates.and_then(|it| it.others.get(&index)),
        );
        if let Some(difference) = difference {
            other.message.clone_from(&difference.sentence);
            other.lines =
                difference.lines.each_ref().map(|line| Some(shortened(line.as_ref()?, LONGEST_MESSAGE)));
        }
        failure.iter().for_each(|error| other.fail(error));
        other
    });
    let ways = [own].into_iter().chain(others).collect();
    (ways, timelines)
}

impl ComparedWay<'_> {
    fn fail(&mut self, error: &str) {
        (self.failure, self.message) = (Some("fails"), shortened(error, LONGEST_MESSAGE));
    }
}
