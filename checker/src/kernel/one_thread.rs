//! Follows the work that one thread does in order, though OpenMP lets it run at once: lanes and tasks.

use ferry_abi::check::{Declared, Probe, Site};
use ferry_simulator::{HookCall, global_slot, is_host, lanes_of};

use super::judge::{AccessJudge, Touch};
use super::objects::Objects;
use super::tasks::TaskKind;
use crate::device::storage::{Storage, StorageKind};
use crate::ranges::{AddressRange, span};

/// Takes a probe that starts, ends or orders such work.
pub fn steer(judge: &mut AccessJudge, call: &HookCall, probe: Probe, site: Site) {
    let AccessJudge { iterations, tasks, .. } = judge;
    for lane in lanes_of(call.lanes) {
        let (thread, [address, bytes, other]) =
            (call.first_thread + lane as u32, call.arguments.map(|it| it[lane]));
        match probe {
            Probe::OpenLanes => {
                let safelen = if address == 0 { u64::MAX } else { address };
                iterations.open(thread, site, other == 1, bytes == 1, safelen)
            }
            Probe::NextLane => iterations.next(thread),
            Probe::CloseLanes => iterations.close(thread),
            Probe::Depend => tasks.list(thread, (address, other == 1)),
            Probe::OpenTask => tasks.open(
                thread,
                site,
                TaskKind { may_defer: other == 1, is_final: bytes == 1, asks_who: address == 1 },
            ),
            Probe::CloseTask => tasks.close(thread),
            _ => tasks.wait(thread),
        }
    }
}

/// Takes any probe, while some thread is in such work.
#[inline(never)]
pub fn follow(judge: &mut AccessJudge, objects: &mut Objects, touch: &Touch) {
    use Probe::*;
    let [addresses, sizes, others] = touch.call.arguments;
    for lane in lanes_of(touch.call.lanes) {
        let (thread, bytes) = (touch.thread(lane), span(addresses[lane], sizes[lane]));
        match touch.probe {
            Read | Write => {
                look_in_variable(judge, objects, touch, lane, &bytes);
                look_in_tasks(judge, objects, touch, lane, bytes.start);
            }
            Copy => {
                judge.iterations.forget(thread, &bytes);
                for (probe, address) in [(Read, others[lane]), (Write, bytes.start)] {
                    look_in_tasks(judge, objects, &Touch { probe, ..*touch }, lane, address);
                }
            }
            AtomicWrite | AtomicUpdate | Combine => judge.iterations.forget(thread, &bytes),
            Declare => {
                judge.iterations.forget(thread, &bytes);
                judge.tasks.forget(thread, &bytes);
            }
            // By any of these, the program may order its tasks itself.
            Lock | Unlock | AtomicRead | AcquireFlush | Fork => judge.tasks.forget(thread, &(0..u64::MAX)),
            _ => {}
        }
    }
}

/// The object at an address, unless it stands for a copy in each lane or task.
fn shared_object(objects: &mut Objects, thread: u32, address: u64) -> Option<&Storage> {
    objects.look_up(address);
    objects
        .near(thread, address)
        .filter(|it| it.range.contains(&address) && !flags(it).contains(Declared::COMBINED))
}

fn flags(storage: &Storage) -> Declared {
    if let StorageKind::Declared { flags, .. } = storage.kind { flags } else { Declared::empty() }
}

fn look_in_variable(
    judge: &mut AccessJudge,
    objects: &mut Objects,
    touch: &Touch,
    lane: usize,
    bytes: &AddressRange,
) {
    // The judge compares the accesses to mapped memory.
    if global_slot(bytes.start).is_some() || is_host(bytes.start) {
        return;
    }
    let thread = touch.thread(lane);
    for clash in judge.iterations.use_variable(thread, bytes, (touch.site, touch.writes())) {
        // The compiler drops some probes of an initialised array or struct, so its last write is not known.
        let is_sure = |it: &&Storage| !flags(it).contains(Declared::WRITTEN | Declared::PADDED);
        if let Some(storage) = shared_object(objects, thread, clash.address).filter(is_sure) {
            judge.report_dependence(touch, lane, storage, clash);
        }
    }
}

fn look_in_tasks(judge: &mut AccessJudge, objects: &mut Objects, touch: &Touch, lane: usize, address: u64) {
    let thread = touch.thread(lane);
    let clash =
        (address != 0).then(|| judge.tasks.access(thread, address, (touch.site, touch.writes()))).flatten();
    // A lone thread may put a task off, but runs no two at once.
    if let Some(clash) = clash.filter(|it| it.is_creator || judge.races.has_several_threads())
        && let Some(storage) = shared_object(objects, thread, address)
    {
        judge.report_task_race(touch, lane, storage.byte(address), &clash);
    }
}
