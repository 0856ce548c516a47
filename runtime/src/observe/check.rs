//! Tells the checker what the runtime does, when `ferry check`, `ferry report` or `--check` has turned it on.
//!
//! Most of that comes as events. The functions here are for what no other observer cares about, and for
//! where the checker has a say.

use std::ops::Range;
use std::sync::LazyLock;

use ferry_abi::check::{FINDINGS_VARIABLE, Gap, Line};
use ferry_abi::manifest::{Kernel, Teams, ThreadsCause};
use ferry_checker::{Checker, Clause};

use super::record::{host_writes, rows};
use super::{Action, Direction, Event, Observer, Reason};
use crate::construct::{Construct, Directive, DirectiveSite, Item};
use crate::error::{Error, Result};
use crate::mapping::{Mapping, References};
use crate::platform::{self, PLATFORM};
use crate::{libgomp, rehearsal, reporting};

static CHECKER: LazyLock<Option<Checker>> = LazyLock::new(|| {
    let variable = |name| std::env::var_os(name).filter(|path| !path.is_empty());
    let checker =
        variable(FINDINGS_VARIABLE).map(Into::into).or(reporting::observations(true)).map(Checker::new);
    checker.or_else(|| variable(ferry_abi::record::VARIABLE).map(|_| Checker::without_findings()))
});

/// By their numbers. The checker knows nothing of GPUs.
static DEVICES: LazyLock<Vec<ferry_checker::CheckedDevice>> = LazyLock::new(|| {
    let checked = |device: &crate::device::Device| {
        Some(ferry_checker::CheckedDevice::new(checker()?, device.backend.simulator()?))
    };
    PLATFORM.devices.iter().map_while(checked).collect()
});

#[inline]
pub fn checker() -> Option<&'static Checker> {
    CHECKER.as_ref()
}

#[inline]
pub fn passes(tag: u32, address: u64, bytes: u64) -> bool {
    matches!(LazyLock::get(&CHECKER), Some(Some(checker)) if checker.passes(tag, address, bytes))
        && !host_writes::wants(tag)
}

/// # Safety
/// The call must be as [`ferry_abi::check::PROBE`] describes it.
#[inline(never)]
pub unsafe extern "C" fn probe(tag: u32, address: u64, bytes: u64, other: u64) {
    host_writes::hear(tag, address, bytes);
    rows::hear(tag, address, bytes, other);
    // SAFETY: the caller's promise.
    checker()
        .inspect(|checker| unsafe { checker.probe(tag, address, bytes, other, || libgomp::omp_get_level()) });
}

/// The thread has waited for these dependences.
pub fn awaited(objects: &[ferry_abi::call::DependObject]) {
    let reads = |kind| kind == ferry_abi::call::DependObject::IN;
    checker().inspect(|checker| checker.awaited(objects.iter().map(|it| (it.address, !reads(it.kind)))));
}

pub fn device(number: usize) -> Option<&'static ferry_checker::CheckedDevice> {
    checker().and_then(|_| DEVICES.get(number))
}

pub fn device_of(simulator: &ferry_simulator::Device) -> Option<&'static ferry_checker::CheckedDevice> {
    checker().and_then(|_| DEVICES.iter().find(|device| device.runs_on(simulator)))
}

fn place(DirectiveSite { file, line, id }: DirectiveSite) -> ferry_checker::DirectiveSite {
    ferry_checker::DirectiveSite { file, line, id }
}

fn clause(site: DirectiveSite, item: &Item) -> Clause {
    Clause {
        place: place(site),
        name: item.name,
        flags: item.flags,
        base: item.base,
        range: item.range.clone(),
    }
}

/// Cuts each section down to the host's object, so that the run can go on after that is reported.
pub fn fit(construct: &mut Construct) {
    let Some(checker) = checker() else { return };
    for item in construct.items.iter_mut().filter(|item| item.is_mapped()) {
        item.range = checker.fit(&clause(construct.site, item));
    }
}

/// The device that the checker knows at a place, or `Some(None)` for the host.
fn side(place: platform::HostOrDevice) -> Option<Option<&'static ferry_checker::CheckedDevice>> {
    match place {
        platform::HostOrDevice::Host => Some(None),
        platform::HostOrDevice::Device(it) => device(it.number).map(Some),
    }
}

/// Cuts a routine's copy down to the objects on its two sides, as [`fit`] does a section.
pub fn fit_copy(
    to: platform::HostOrDevice,
    destination: u64,
    from: platform::HostOrDevice,
    source: u64,
    bytes: usize,
) -> usize {
    let Some(checker) = checker() else { return bytes };
    let fit = |place, start: u64, writes| {
        let range = start..start.saturating_add(bytes as u64);
        side(place).map_or(bytes, |side| checker.fit_copy(side, &range, writes) as usize)
    };
    fit(to, destination, true).min(fit(from, source, false))
}

/// After a routine has copied `source` to `destination`.
pub fn copied(
    to: platform::HostOrDevice,
    destination: u64,
    from: platform::HostOrDevice,
    source: Range<u64>,
) {
    let Some(checker) = checker() else { return };
    if let (Some(to), Some(from)) = (side(to), side(from)) {
        checker.copied(to, destination, from, source);
    }
}

/// Whether a finding says why the program ends with this error. Otherwise the error becomes one.
pub fn explains(error: &Error) -> bool {
    let at = error.place().map(|(file, line)| Line {
        file: file.to_string_lossy().into_owned(),
        line,
        construct: error.construct(),
    });
    checker().is_some_and(|checker| !checker.fail(error.message(), at))
}

/// Ends the check where `ferry check` would end the program.
pub fn stop_at(error: &Error) {
    explains(error);
    checker().inspect(|checker| checker.stop());
}

/// Whether the checker sees a kernel's accesses.
pub fn watches(kernel: &Kernel) -> bool {
    kernel.is_checked || rehearsal::is_checked(kernel)
}

/// The host's probes see a region's accesses there, but not races between its threads or teams.
pub fn note_host_region(kernel: impl FnOnce() -> Result<&'static Kernel>) -> Result<()> {
    let Some(checker) = checker() else { return Ok(()) };
    let kernel = kernel()?;
    if kernel.teams != Teams::One || kernel.causes.threads != ThreadsCause::NoParallelRegion {
        checker.note_gap(Gap::HostRegion(line_of(kernel)));
    }
    Ok(())
}

fn line_of(kernel: &Kernel) -> Line {
    Line { file: kernel.file.clone(), line: kernel.line, construct: None }
}

pub struct CheckObserver(pub &'static Checker);

impl Observer for CheckObserver {
    fn observe(&mut self, event: &Event) {
        if let Event::Launching { kernel, .. } = *event
            && !watches(kernel)
        {
            self.0.note_gap(Gap::Kernel(line_of(kernel)));
        }
        let (Event::Began { device: number, .. }
        | Event::Data { device: number, .. }
        | Event::Settled { device: number, .. }) = *event
        else {
            return;
        };
        let Some(device) = device(number) else { return };
        match *event {
            Event::Began { site, directive, items, .. } => {
                let is_update = directive == Directive::Update;
                device.begin(place(site), is_update, items.iter().map(|item| clause(site, item)).collect());
            }
            Event::Data { site, item, mapping, action, .. } => {
                act(device, &clause(site, item), item, mapping, action)
            }
            _ => device.settle(),
        }
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.0.finish().map_err(|error| Error::new(format!("cannot write the findings: {error}")))
    }
}

/// Takes over when the observers have finished. A destructor may still run a kernel, whose probes reach the checker.
pub struct LateObserver(pub &'static Checker);

impl Observer for LateObserver {
    fn observe(&mut self, event: &Event) {
        CheckObserver(self.0).observe(event);
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

fn act(
    device: &ferry_checker::CheckedDevice,
    clause: &Clause,
    item: &Item,
    mapping: Option<&Mapping>,
    action: Action,
) {
    if let (Action::Attached, Some(pointer)) = (action, item.base_pointer) {
        return device.attached(pointer);
    }
    let Some(mapping @ Mapping { host, device: address, .. }) = mapping else {
        if matches!(action, Action::Absent) {
            device.absent(clause);
        }
        return;
    };
    let part = mapping.part_of(&item.range);
    match action {
        Action::Created => device.created(clause, *address),
        Action::Retained { .. } | Action::LookedUp { .. } => device.named(clause, host.start),
        Action::Released { references: References::Counted(0) } => device.released(clause, host.start),
        Action::Copied { reason: Reason::Firstprivate, .. } => {}
        Action::Copied { direction: Direction::ToDevice, .. } => device.sending(clause, &part),
        Action::Copied { direction: Direction::FromDevice, .. } => device.fetching(clause, &part),
        Action::NotCopied { direction } => {
            device.skipped(clause, host.start, direction == Direction::ToDevice)
        }
        _ => {}
    }
}
