//! What the runtime does, as events, and the observers that the environment has asked for.

pub mod check;
pub mod costs;
mod output;
pub mod record;
mod schedule;
mod stats;
mod timeline;
mod trace;
pub mod wording;

use std::cell::Cell;
use std::fmt::{self, Display};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use ferry_abi::manifest::Kernel;
use ferry_simulator::Counts;
use serde::Serialize;

use crate::construct::{Directive, DirectiveSite, Item};
use crate::error::Result;
use crate::libgomp::DependenceList;
use crate::mapping::{Mapping, Origin, References, Table};
use crate::shape::{Cap, Shape, Wishes};
use crate::{lock, reporting, signals};

pub enum Event<'a> {
    Chosen {
        kind: DeviceKind,
    },
    /// A construct begins on a device. Until it ends, its host thread's events are its own.
    Began {
        device: usize,
        site: DirectiveSite,
        directive: Directive,
        is_deferred: bool,
        items: &'a [Item],
    },
    /// The thread is about to do deferred work itself, as it does for an observer that [`wants_one_at_a_time`].
    Deferring {
        dependences: DependenceList<'a>,
    },
    /// It has done that.
    Deferred,
    /// Only for such an observer: the thread would wait here for the deferred work that these dependences follow, or with none for all.
    Awaiting {
        dependences: DependenceList<'a>,
    },
    /// Not emitted after an error.
    Ended {
        directive: Directive,
    },
    /// A construct did something with one of its items. The event for a copy comes before the copy.
    Data {
        device: usize,
        site: DirectiveSite,
        item: &'a Item,
        /// The one that holds the item, or that it points into.
        mapping: Option<&'a Mapping>,
        action: Action,
    },
    /// A construct has mapped, unmapped or updated all its items, and the copies are finished.
    /// Mappings that have no references left are about to go.
    Settled {
        device: usize,
        table: &'a Table,
    },
    /// `omp_target_alloc`.
    Allocated {
        device: usize,
        block: std::ops::Range<u64>,
    },
    /// `omp_target_free`.
    Freeing {
        device: usize,
        address: u64,
    },
    /// A routine is about to copy. Each pair has the destination first, and the host has no number.
    RoutineBegan {
        routine: &'a str,
        devices: [Option<usize>; 2],
    },
    RowCopied {
        starts: [u64; 2],
        bytes: u64,
    },
    RoutineEnded,
    /// What such a routine has copied to or from one device, in all.
    CopiedByRoutine {
        device: usize,
        direction: Direction,
        bytes: u64,
    },
    /// The copies of one construct or call are complete, unless the wait for its kernel is yet to complete them.
    CopiesFinished {
        time: Duration,
        has_own_wait: bool,
    },
    Launching {
        site: DirectiveSite,
        kernel: &'static Kernel,
        wishes: Wishes,
        shape: Shape,
        cap: Option<Cap>,
    },
    /// Not emitted after a fault.
    KernelFinished {
        kernel: &'static Kernel,
        time: Duration,
        counts: Option<Counts>,
    },
    RunningOnHost {
        site: DirectiveSite,
    },
    /// An error is about to be shown, and to end the program.
    Failing,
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
    /// It was due to be copied back, but the device has what the construct sent.
    Unwritten,
    /// The device's copy of its base pointer was set.
    Attached,
    /// It is firstprivate, and travels as an argument of the kernel.
    PassedByValue,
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

    /// A signal is ending the program instead. This runs in its handler, so it must not allocate.
    fn last_words(&self) {}
}

struct Audience {
    observers: Mutex<Vec<Box<dyn Observer>>>,
    /// A forked child must not write its parent's results again.
    process: u32,
    judges: bool,
}

/// `None` when nobody listens, so that an event then costs one test.
static AUDIENCE: LazyLock<Option<Audience>> = LazyLock::new(|| {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let mut observers: Vec<Box<dyn Observer>> = Vec::new();
    if variable("FERRY_TRACE").is_some_and(|value| value != "0") {
        observers.push(Box::new(trace::Trace::default()));
        signals::watch();
    }
    if let Some(path) = variable("FERRY_TRACE_JSON") {
        observers.push(Box::new(timeline::Timeline::new(path.into())));
        signals::watch();
    }
    if let Some(path) = variable("FERRY_STATS") {
        observers.push(Box::new(stats::StatsFile::new(path.into())));
    }
    let onlookers = observers.len();
    if let Some(path) = variable(ferry_abi::record::VARIABLE) {
        observers.push(Box::new(record::Recorder::new(path.into())));
    }
    // It comes after the recorder, which asks it about the mappings that a construct is removing.
    if let Some(checker) = check::checker() {
        observers.push(Box::new(check::CheckObserver(checker)));
    }
    if let Some(path) = variable(ferry_cost::run::VARIABLE).map(Into::into).or(reporting::observations(false))
    {
        observers.push(Box::new(costs::Costs::new(path)));
    }
    let judges = observers.len() > onlookers;
    (!observers.is_empty()).then(|| Audience {
        observers: Mutex::new(observers),
        process: std::process::id(),
        judges,
    })
});

pub fn start() {
    LazyLock::force(&AUDIENCE);
}

/// Whether an event is worth preparing.
pub fn is_on() -> bool {
    AUDIENCE.is_some()
}

/// Whether an observer judges or models the run, and so needs each construct's steps with no other's between them.
pub fn wants_one_at_a_time() -> bool {
    AUDIENCE.as_ref().is_some_and(|audience| audience.judges)
}

thread_local! {
    static IS_UNOBSERVED: Cell<bool> = const { Cell::new(false) };
}

/// Does work that is not the program's own, and so has no events.
pub fn unobserved<T>(work: impl FnOnce() -> T) -> T {
    IS_UNOBSERVED.set(true);
    let result = work();
    IS_UNOBSERVED.set(false);
    result
}

pub fn emit(event: Event) {
    if let Some(audience) = AUDIENCE.as_ref().filter(|_| !IS_UNOBSERVED.get()) {
        lock(&audience.observers).iter_mut().for_each(|observer| observer.observe(&event));
        signals::deliver_deferred();
    }
}

/// For a fatal signal: lets the observers write what they hold back, and then calls `die`. Does neither if one of
/// them is running.
pub fn last_words(die: impl FnOnce()) {
    let Some(audience) = AUDIENCE.as_ref().filter(|audience| audience.process == std::process::id()) else {
        return die();
    };
    if let Ok(observers) = audience.observers.try_lock() {
        observers.iter().for_each(|observer| observer.last_words());
        // No other thread may go on tracing, or repeat these words.
        std::mem::forget(observers);
        die();
    }
}

/// Only the first call has an effect.
pub fn finish() -> Result<()> {
    let Some(audience) = AUDIENCE.as_ref().filter(|audience| audience.process == std::process::id()) else {
        return Ok(());
    };
    let late = check::checker().map(|it| Box::new(check::LateObserver(it)) as Box<dyn Observer>);
    let observers = std::mem::replace(&mut *lock(&audience.observers), Vec::from_iter(late));
    signals::deliver_deferred();
    // One that fails does not keep the others from finishing.
    observers.into_iter().map(Observer::finish).fold(Ok(()), Result::and)
}
