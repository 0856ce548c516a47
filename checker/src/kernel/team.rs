//! Takes one team's probes, and finds the object that each access is about.

use std::sync::Arc;

use ferry_abi::check::{Declared, Probe, Site};
use ferry_simulator::{Argument, FaultKind, HookCall, TeamWatcher, is_host, lanes_of};

use super::judge::{AccessJudge, Touch};
use super::objects::{Objects, is_on_stack};
use super::{WatchedLaunch, one_thread};
use crate::device::shadow::Status;
use crate::device::storage::Storage;
use crate::lanes::LaneGroup;
use crate::race::WarpThreads;
use crate::ranges::{AddressRange, covers, moved, span};

/// A dropped load gives zero, on which a loop may never end. So the kernel is stopped after this many.
const MOST_FORGIVEN: u32 = 1 << 22;

const NO_BASES: Argument = Argument::ZERO;

pub struct TeamProbes {
    objects: Objects,
    judge: AccessJudge,
    forgiven: u32,
    tag_offset: u32,
}

impl TeamProbes {
    pub fn new(launch: Arc<WatchedLaunch>) -> Self {
        Self {
            tag_offset: launch.tag_offset,
            objects: Objects::new(launch.clone()),
            judge: AccessJudge::new(launch),
            forgiven: 0,
        }
    }

    /// Calls `visit` with each object that lanes access, and reports those that miss theirs. `bases` holds the
    /// addresses of the variables that they mean to access, or zeroes.
    #[inline]
    fn resolve(
        &mut self,
        touch: &Touch,
        mut lanes: u32,
        (addresses, bases): (Argument, Argument),
        mut visit: impl FnMut(&mut AccessJudge, &Storage, &LaneGroup),
    ) {
        let sizes = touch.call.arguments[1];
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize;
            let (thread, wanted) = (touch.thread(lane), span(addresses[lane], sizes[lane]));
            match is_host(wanted.start) {
                true => self.objects.look_up_on_host(touch.call, wanted.start),
                false => self.objects.look_up(wanted.start),
            }
            if is_on_stack(bases[lane]) {
                self.objects.look_up(bases[lane]);
            }
            let mut object = self.objects.near(thread, wanted.start);
            // An access that misses its variable may land in another.
            if bases[lane] != 0 && object.is_none_or(|it| it.is_variable() && it.range.start != bases[lane]) {
                object = self
                    .objects
                    .variable(thread, bases[lane])
                    .filter(|it| it.range.start == bases[lane])
                    .or(object);
            }
            match object {
                _ if wanted.is_empty() => {}
                Some(storage)
                    if covers(&storage.range, &wanted) && self.judge.exists(touch, lane, storage) =>
                {
                    let peers = if is_on_stack(wanted.start) { 1 << lane } else { lanes };
                    let group = LaneGroup::gather(peers, [addresses, sizes], &storage.range);
                    lanes &= !group.lanes;
                    if is_host(wanted.start) {
                        self.judge.look_for_overruns(touch, &group);
                    }
                    visit(&mut self.judge, storage, &group);
                }
                _ => self.judge.elsewhere(touch, lane, &wanted, object, &self.objects),
            }
            lanes &= !(1 << lane);
        }
    }

    /// Those of `lanes` that remain, when the plainly right accesses to stacks are dealt with.
    #[inline(always)]
    fn doubtful(&mut self, touch: &Touch, lanes: u32, (addresses, bases): (Argument, Argument)) -> u32 {
        if !lanes_of(lanes).next().is_some_and(|lane| is_on_stack(addresses[lane])) {
            return lanes;
        }
        let (threads, sizes) =
            (WarpThreads { first: touch.call.first_thread, lanes }, touch.call.arguments[1]);
        self.objects.stacks.pass(threads, [addresses, sizes, bases], (touch.reads(), touch.writes()))
    }

    fn access(&mut self, touch: &Touch, bases: Argument) {
        let addresses = touch.call.arguments[0];
        let lanes = self.doubtful(touch, touch.call.lanes, (addresses, bases));
        self.resolve(touch, lanes, (addresses, bases), |judge, storage, group| {
            judge.access(touch, storage, group);
        });
    }

    fn copy(&mut self, call: &HookCall, site: Site) {
        let [destinations, _, sources] = call.arguments;
        let given = |addresses: Argument| {
            lanes_of(call.lanes).fold(0, |mask, lane| mask | u32::from(addresses[lane] != 0) << lane)
        };
        let mut flaws: Vec<(usize, AddressRange, Status)> = Vec::new();
        let read = Touch { call, probe: Probe::Read, site };
        let lanes = self.doubtful(&read, given(sources), (sources, NO_BASES));
        self.resolve(&read, lanes, (sources, NO_BASES), |judge, storage, group| {
            judge.copy_from(&read, storage, group, &mut |lane, run, status| {
                flaws.push((lane, moved(&run, sources[lane], destinations[lane]), status));
            });
        });
        let write = Touch { call, probe: Probe::Write, site };
        let mut lanes = given(destinations);
        if flaws.is_empty() {
            lanes = self.doubtful(&write, lanes, (destinations, NO_BASES));
        }
        self.resolve(&write, lanes, (destinations, NO_BASES), |judge, storage, group| {
            judge.copy_to(&write, storage, group);
            for (_, run, status) in flaws.iter().filter(|(lane, ..)| group.lanes >> lane & 1 != 0) {
                storage.shadow.set(run, *status);
            }
        });
    }

    fn declare(&mut self, call: &HookCall, site: Site) {
        let [addresses, sizes, flags] = call.arguments;
        let on_stack =
            lanes_of(call.lanes).fold(0, |mask, lane| mask | u32::from(is_on_stack(addresses[lane])) << lane);
        self.objects.stacks.declare(
            WarpThreads { first: call.first_thread, lanes: on_stack },
            site,
            call.arguments,
        );
        for lane in lanes_of(call.lanes & !on_stack).filter(|&lane| addresses[lane] != 0) {
            let (range, flags) =
                (span(addresses[lane], sizes[lane]), Declared::from_bits_truncate(flags[lane]));
            self.objects.declare(range, site, flags);
        }
    }
}

impl TeamWatcher for TeamProbes {
    fn begin(&mut self, team: u64) {
        self.objects.forget_variables();
        self.judge.begin(team as u32);
        self.forgiven = 0;
    }

    fn call(&mut self, call: &HookCall) {
        let Some((probe, site)) = Probe::from_tag(call.tag + self.tag_offset) else { return };
        if !self.judge.iterations.is_idle() || !self.judge.tasks.is_idle() {
            one_thread::follow(&mut self.judge, &mut self.objects, &Touch { call, probe, site });
        }
        match probe {
            Probe::Read if self.judge.iterations.is_idle() && self.judge.quiet.cover(call) => {}
            Probe::Read | Probe::Write => self.access(&Touch { call, probe, site }, call.arguments[2]),
            Probe::AtomicRead | Probe::AtomicWrite | Probe::AtomicUpdate | Probe::Combine => {
                self.access(&Touch { call, probe, site }, NO_BASES);
            }
            Probe::Copy => self.copy(call, site),
            Probe::Declare => self.declare(call, site),
            Probe::Free => lanes_of(call.lanes).for_each(|lane| self.objects.free(call.arguments[0][lane])),
            Probe::OpenLanes
            | Probe::NextLane
            | Probe::CloseLanes
            | Probe::Depend
            | Probe::OpenTask
            | Probe::CloseTask
            | Probe::Await => one_thread::steer(&mut self.judge, call, probe, site),
            Probe::Operand | Probe::NonFinite => self.judge.note_number(&Touch { call, probe, site }),
            _ => self.judge.synchronise(call, probe, site),
        }
        if !matches!(probe, Probe::Read | Probe::Write | Probe::NextTurn) {
            self.judge.quiet.forget();
        }
    }

    fn end(&mut self) {
        self.judge.races.end();
    }

    fn forgives(&mut self, _: u32, _: u64, _: &FaultKind) -> bool {
        self.forgiven += 1;
        self.judge.went_astray && self.forgiven <= MOST_FORGIVEN
    }
}
