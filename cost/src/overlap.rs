//! How much of a run's copies and kernels `nowait` hides.
//!
//! Each device has three engines, which do one thing at a time: copies to it, copies from it, and kernels. A construct's
//! operations follow each other, and take the engines in the program's order. The host's own work takes no time.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

/// An address in a `depend` clause, and whether the task writes there.
pub type Dependence = (u64, bool);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Deferred(Vec<Dependence>, Vec<Operation>),
    /// The host waits for it.
    Synchronous(Operation),
    /// With no dependences, the host waits for everything.
    Wait(Vec<Dependence>),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Operation {
    pub device: usize,
    pub load: Load,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Load {
    Copy {
        is_to_device: bool,
        bytes: u64,
    },
    /// An index into [`crate::run::Run::kernels`].
    Kernel(usize),
}

/// The time by which the steps end sooner than if each waited for the last.
pub fn hidden_seconds(steps: &[Step], seconds: impl Fn(Load) -> f64) -> f64 {
    let (mut host, mut end, mut one_by_one) = (0.0, 0.0, 0.0);
    let mut engines = HashMap::<_, f64>::new();
    let mut perform = |start: f64, &Operation { device, load }: &Operation| {
        let direction = if let Load::Copy { is_to_device, .. } = load { Some(is_to_device) } else { None };
        let free = engines.entry((device, direction)).or_default();
        *free = free.max(start) + seconds(load);
        one_by_one += seconds(load);
        *free
    };
    // When the last task ends that has this dependence.
    let mut ends = HashMap::<Dependence, f64>::new();
    let after = |ends: &HashMap<_, f64>, dependences: &[Dependence], host: f64| {
        let conflicts =
            dependences.iter().flat_map(|&(address, writes)| [(address, true), (address, !writes)]);
        conflicts.filter_map(|conflict| ends.get(&conflict).copied()).fold(host, f64::max)
    };
    for step in steps {
        match step {
            Step::Deferred(dependences, operations) => {
                let own = operations.iter().fold(after(&ends, dependences, host), &mut perform);
                for dependence in dependences {
                    let last = ends.entry(*dependence).or_default();
                    *last = own.max(*last);
                }
                end = own.max(end);
            }
            Step::Synchronous(operation) => host = perform(host, operation),
            Step::Wait(dependences) if dependences.is_empty() => host = end.max(host),
            Step::Wait(dependences) => host = after(&ends, dependences, host),
        }
    }
    (one_by_one - end.max(host)).max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each chunk is copied in, computed and copied out, and each of those takes a second.
    fn hidden(chunks: &[u64], waits: bool) -> f64 {
        let copy = |is_to_device| Load::Copy { is_to_device, bytes: 1 };
        let steps = chunks.iter().flat_map(|&chunk| {
            let step = |load| Step::Deferred(vec![(chunk, true)], vec![Operation { device: 0, load }]);
            [copy(true), Load::Kernel(0), copy(false)]
                .map(step)
                .into_iter()
                .chain(waits.then(|| Step::Wait(Vec::new())))
        });
        hidden_seconds(&Vec::from_iter(steps), |_| 1.0)
    }

    #[test]
    fn only_independent_chunks_overlap() {
        assert_eq!(hidden(&[1, 2, 3, 4], false), 12.0 - 6.0);
        assert_eq!(hidden(&[1, 1, 1, 1], false), 0.0);
        assert_eq!(hidden(&[1, 2, 3, 4], true), 0.0);
    }
}
