//! What the runtime does, as events, and the observers that the environment has asked for.

mod stats;
mod trace;

use std::fmt::{self, Display};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use ferry_abi::manifest::Kernel;
use ferry_simulator::Counts;
use serde::Serialize;

use crate::construct::{Item, Site};
use crate::error::Result;
use crate::lock;
use crate::mapping::{Origin, References};
use crate::shape::{Shape, Wishes};

pub enum Event<'a> {
    Chosen {
        kind: DeviceKind,
    },
    /// A construct did something with one of its items.
    Data {
        device: usize,
        site: Site,
        item: &'a Item,
        action: Action,
    },
    /// `omp_target_memcpy` or `omp_target_memcpy_rect`.
    CopiedByRoutine {
        device: usize,
        direction: Direction,
        bytes: u64,
    },
    /// The copies of one construct or call are complete.
    CopiesFinished {
        time: Duration,
    },
    Launching {
        device: usize,
        kernel: &'static Kernel,
        wishes: Wishes,
        shape: Shape,
    },
    /// Not emitted after a fault.
    KernelFinished {
        kernel: &'static Kernel,
        time: Duration,
        counts: Option<Counts>,
    },
    RunningOnHost {
        site: Site,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    Gpu,
    Sim,
    #[default]
    Host,
}

#[derive(Clone, Copy)]
pub enum Action {
    Created,
    /// It was present already.
    Retained {
        references: References,
        origin: Origin,
    },
    /// With no references left, the mapping is removed.
    Released {
        references: References,
    },
    /// It is not present, so there is nothing to unmap or update.
    Absent,
    /// A pointer, or a section of no length, was translated through the mapping that it matches.
    LookedUp {
        origin: Option<Origin>,
    },
    Copied {
        direction: Direction,
        bytes: u64,
        reason: Reason,
    },
    /// Its map type asks for a copy, but the mapping was neither created nor removed.
    NotCopied {
        direction: Direction,
    },
    /// The device's copy of its base pointer was set.
    Attached,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    ToDevice,
    FromDevice,
}

impl Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::ToDevice => "to",
            Self::FromDevice => "from",
        })
    }
}

/// Why a copy is made.
#[derive(Clone, Copy)]
pub enum Reason {
    Created,
    Removed,
    Always,
    Update,
    Firstprivate,
}

trait Observer: Send {
    fn observe(&mut self, event: &Event);

    /// The program is ending, perhaps with an error.
    fn finish(self: Box<Self>) -> Result<()>;
}

struct Audience {
    observers: Mutex<Vec<Box<dyn Observer>>>,
    /// A forked child must not write its parent's results again.
    process: u32,
}

/// `None` when nobody listens, so that an event then costs one test.
static AUDIENCE: LazyLock<Option<Audience>> = LazyLock::new(|| {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let mut observers: Vec<Box<dyn Observer>> = Vec::new();
    if variable("FERRY_TRACE").is_some_and(|value| value != "0") {
        observers.push(Box::new(trace::Trace::default()));
    }
    if let Some(path) = variable("FERRY_STATS") {
        observers.push(Box::new(stats::StatsFile::new(path.into())));
    }
    (!observers.is_empty())
        .then(|| Audience { observers: Mutex::new(observers), process: std::process::id() })
});

pub fn start() {
    LazyLock::force(&AUDIENCE);
}

pub fn emit(event: Event) {
    if let Some(audience) = &*AUDIENCE {
        lock(&audience.observers).iter_mut().for_each(|observer| observer.observe(&event));
    }
}

/// Only the first call has an effect.
pub fn finish() -> Result<()> {
    let Some(audience) = AUDIENCE.as_ref().filter(|audience| audience.process == std::process::id()) else {
        return Ok(());
    };
    let observers = std::mem::take(&mut *lock(&audience.observers));
    observers.into_iter().try_for_each(Observer::finish)
}
