//! Schedules the threads of one warp (PTX 3.2, independent thread scheduling).
//!
//! Lanes that part become separate groups. The group that is earliest in the program always runs, and merges
//! with any that it catches up with. With blocks in the order that `decode::order` gives, that reunites lanes
//! at the first place where their paths meet.
//!
//! That rule alone would let a spinning group starve the one that holds its lock. So a group steps aside when
//! two turns of a loop read the same values with ordered accesses, and comes back when its warp writes with
//! one. A group also steps aside after a fixed number of turns, which ensures progress in every other case.
//!
//! A thread that polls under a lock would take that again before any other could. So a warp that has polled gives way to
//! the other warps after each release, and its next lane in turn then goes first.

use super::collective::Meeting;
use super::context::{Extent, TeamState, WarpState, unflatten};
use super::frames::{FrameId, Frames, Group};
use super::lanes::{blend, first_lane, lanes_of};
use super::meter::TeamMeter;
use super::profile::run_profiled;
use super::taint::Taint;
use super::{Context, Executed, Launch, Stop};
use crate::address;
use crate::fault::{Fault, FaultKind, WaitReason, Waiter};
use crate::program::{Barrier, Block, BlockId, Call, Exit, Function, LANES, Op, Operand, Origin, Slot};
use std::hash::{Hash, Hasher};

pub type Outcome<T = ()> = Result<T, Box<Fault>>;

pub struct Warp<'a> {
    pub launch: &'a Launch<'a>,
    pub state: WarpState,
    pub frames: Frames<'a>,
    pub taint: Taint,
    /// The lanes whose threads have not ended. Each is in one group in one of the lists below.
    pub live: u32,
    /// The groups that can run. The one that is earliest in the program comes last, and runs next.
    ready: Vec<Group>,
    /// The groups that spin until memory changes.
    spinning: Vec<Group>,
    /// The groups that have used up their time, until the warp's next run.
    preempted: Vec<Group>,
    /// A waiting group still names the block whose exit it waits at.
    pub at_barrier: Vec<(Group, &'a Barrier)>,
    pub at_collective: Vec<Meeting<'a>>,
    last_poll: u64,
    /// The loop turns and calls left before the running group is preempted.
    fuel: u32,
}

/// Why a run of the warp left lanes that could go on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    Spinning,
    Preempted,
}

impl<'a> Warp<'a> {
    pub fn new(launch: &'a Launch<'a>, first_thread: u32) -> Warp<'a> {
        let mut state = WarpState { first_thread, ..WarpState::default() };
        for lane in 0..LANES.min((launch.threads_per_team() - first_thread) as usize) {
            let index = unflatten(u64::from(first_thread) + lane as u64, launch.block);
            state.thread_index.iter_mut().zip(index).for_each(|(row, part)| row[lane] = part);
        }
        Warp {
            launch,
            state,
            frames: Frames::new(launch.program),
            taint: Taint::default(),
            live: 0,
            ready: Vec::new(),
            spinning: Vec::new(),
            preempted: Vec::new(),
            at_barrier: Vec::new(),
            at_collective: Vec::new(),
            last_poll: 0,
            fuel: 0,
        }
    }

    /// Starts the kernel, in a warp that is new or has ended.
    pub fn start(&mut self) {
        let kernel = &self.launch.program.functions[self.launch.kernel.function];
        let threads = (self.launch.threads_per_team() - self.state.first_thread).min(LANES as u32);
        self.live = u32::MAX >> (LANES as u32 - threads);
        let ceiling = kernel.frame_bytes + self.launch.stack_limit;
        let frame = self.frames.enter(kernel, None, self.live, Extent { base: 0, ceiling }, [0; LANES]);
        self.state.stack.reset(kernel.frame_bytes);
        self.taint.clear();
        (self.state.polled, self.last_poll, self.state.first_in_line) = (0, 0, 0);
        self.ready.push(Group { frame, block: 0, lanes: self.live });
    }

    pub fn can_run(&self) -> bool {
        !(self.ready.is_empty() && self.spinning.is_empty() && self.preempted.is_empty())
    }

    /// Whether it has released a lock after polling.
    pub fn takes_turns(&self) -> bool {
        self.state.first_in_line != 0
    }

    /// Has its next run start with one lane's group.
    pub fn put_first(&mut self, lane: u32) {
        self.state.first_in_line = lane + 1;
        self.spinning.append(&mut self.ready);
        self.spinning.append(&mut self.preempted);
    }

    /// Runs until every lane has ended, waits or has stepped aside. A group gets `slice` loop turns and calls.
    pub fn run(
        &mut self,
        team: &mut TeamState,
        meter: Option<&mut TeamMeter>,
        slice: u32,
    ) -> Outcome<Option<Pause>> {
        if team.recorder.is_none() && meter.is_none() {
            self.run_as::<false>(team, None, slice)
        } else {
            self.run_as::<true>(team, meter, slice)
        }
    }

    /// It is compiled twice, so that a run with neither a profile nor a meter has no code for them.
    fn run_as<const PROFILED: bool>(
        &mut self,
        team: &mut TeamState,
        mut meter: Option<&mut TeamMeter>,
        slice: u32,
    ) -> Outcome<Option<Pause>> {
        let has_turns = self.state.first_in_line != 0 && !self.spinning.is_empty();
        while let Some(group) = self.spinning.pop().or_else(|| self.preempted.pop()) {
            self.enqueue(group);
        }
        let first = 1u32.rotate_left(self.state.first_in_line);
        let mut later =
            Vec::from_iter(self.ready.extract_if(.., |group| has_turns && group.lanes & first == 0));
        self.fuel = slice;
        loop {
            if self.ready.is_empty() {
                later.drain(..).for_each(|group| self.enqueue(group));
            }
            let Some(group) = self.ready.pop() else { break };
            self.advance::<PROFILED>(group, team, meter.as_deref_mut())?;
            if self.fuel == 0 {
                self.fuel = slice;
            }
            let is_signalled = std::mem::take(&mut self.state.signalled);
            if std::mem::take(&mut self.state.has_released) && self.last_poll != 0 {
                self.state.first_in_line = self.state.first_in_line % LANES as u32 + 1;
                later.into_iter().for_each(|group| self.enqueue(group));
                return Ok(Some(Pause::Spinning).filter(|_| self.can_run()));
            }
            while is_signalled && let Some(group) = self.spinning.pop().or_else(|| later.pop()) {
                self.enqueue(group);
            }
        }
        Ok(match (&self.preempted[..], &self.spinning[..]) {
            ([], []) => None,
            ([], _) => Some(Pause::Spinning),
            _ => Some(Pause::Preempted),
        })
    }

    #[inline(always)]
    pub fn enqueue(&mut self, group: Group) {
        let mut at = self.ready.len();
        while at > 0 {
            match self.frames.compare(&self.ready[at - 1], &group) {
                std::cmp::Ordering::Less => at -= 1,
                std::cmp::Ordering::Equal => return self.ready[at - 1].lanes |= group.lanes,
                std::cmp::Ordering::Greater => break,
            }
        }
        self.ready.insert(at, group);
    }

    /// The first block at which `group` may no longer be the one to run.
    fn horizon(&self, group: &Group) -> BlockId {
        match self.ready.last() {
            _ if !self.spinning.is_empty() => 0,
            Some(next) if next.frame == group.frame => next.block,
            Some(next) if self.frames[next.frame].depth > self.frames[group.frame].depth => 0,
            _ => BlockId::MAX,
        }
    }

    /// Runs a group for as long as it stays whole, in its frame and ahead of the others.
    #[inline(always)]
    fn advance<const PROFILED: bool>(
        &mut self,
        mut group: Group,
        team: &mut TeamState,
        mut meter: Option<&mut TeamMeter>,
    ) -> Outcome {
        let horizon = self.horizon(&group);
        let frame = &self.frames[group.frame];
        let (function, alone, extent) = (frame.function, frame.live == group.lanes, frame.extent);
        let blocks = &function.blocks;
        let mut context = Context {
            registers: self.frames.registers(group.frame),
            lanes: group.lanes,
            alone,
            frame: extent,
            warp: &mut self.state,
            team,
            launch: self.launch,
        };
        let (stop, origin) = loop {
            let block = &blocks[group.block as usize];
            context.team.counts.warp_instructions += block.instructions.len() as u64;
            let meter = meter.as_deref_mut().map(|meter| (meter, function));
            if let Err(stopped) = run_ops::<PROFILED>(block, &mut context, &mut self.taint, group, meter) {
                break stopped;
            }
            group.block = match block.exit {
                Exit::Jump(next) => next,
                Exit::Branch { predicate, taken, otherwise } => {
                    if let Err(stop) = self.taint.demand(group.frame, predicate, group.lanes) {
                        break (stop, block.exit_origin);
                    }
                    match context.registers.truth(predicate) & group.lanes {
                        0 => otherwise,
                        lanes if lanes == group.lanes => taken,
                        lanes => {
                            self.enqueue(Group { block: taken, lanes, ..group });
                            self.enqueue(Group { block: otherwise, lanes: group.lanes & !lanes, ..group });
                            return Ok(());
                        }
                    }
                }
                Exit::Repeat(header) => {
                    group.block = header;
                    self.fuel -= 1;
                    let polled = std::mem::take(&mut context.warp.polled);
                    let idle = polled != 0 && std::mem::replace(&mut self.last_poll, polled) == polled;
                    if self.fuel == 0 || idle {
                        if self.fuel == 0 { &mut self.preempted } else { &mut self.spinning }.push(group);
                        return Ok(());
                    }
                    header
                }
                _ => match self.transfer(group, &block.exit) {
                    Ok(()) => return Ok(()),
                    Err(stop) => break (stop, block.exit_origin),
                },
            };
            if group.block >= horizon || context.warp.has_released {
                self.enqueue(group);
                return Ok(());
            }
        };
        Err(self.fault(*stop, group.frame, origin, team))
    }

    /// The exits that can change a group's frame or make it wait.
    fn transfer(&mut self, group: Group, exit: &'a Exit) -> Executed {
        match exit {
            Exit::Table { index, targets } => self.split(group, *index, |warp, part, index| {
                let missing =
                    || Stop::new(FaultKind::InvalidBranch { index: index as u32 }, first_lane(part.lanes));
                warp.enqueue(Group { block: *targets.get(index as usize).ok_or_else(missing)?, ..part });
                Ok(())
            }),
            Exit::Call(call) => {
                self.split(group, call.target, |warp, part, target| warp.call(part, call, target))
            }
            Exit::Collective(collective) => self.split(group, collective.members, |warp, part, members| {
                warp.meet(part, collective, members as u32)
            }),
            Exit::Barrier(barrier) => {
                self.at_barrier.push((group, barrier));
                [barrier.number, barrier.predicate, barrier.threads.unwrap_or(barrier.number)]
                    .into_iter()
                    .try_for_each(|operand| self.taint.demand(group.frame, operand, group.lanes))
            }
            Exit::Return if let Some(caller) = self.frames[group.frame].caller => {
                self.return_to(caller, group);
                Ok(())
            }
            _ => {
                self.end_threads(group);
                Ok(())
            }
        }
    }

    /// Visits the parts of a group that agree on an operand, with its value.
    #[inline(always)]
    fn split(
        &mut self,
        group: Group,
        operand: Operand,
        mut visit: impl FnMut(&mut Self, Group, u64) -> Executed,
    ) -> Executed {
        self.taint.demand(group.frame, operand, group.lanes)?;
        let mut left = group.lanes;
        while left != 0 {
            let (lanes, value) = self.frames.registers(group.frame).agreeing(operand, left);
            left &= !lanes;
            visit(self, Group { lanes, ..group }, value)?;
        }
        Ok(())
    }

    /// PTX 9.7.12, `call`.
    fn call(&mut self, group: Group, call: &Call, target: u64) -> Executed {
        let leader = first_lane(group.lanes);
        let callee = address::function_at(target)
            .and_then(|index| self.launch.program.functions.get(index))
            .filter(|callee| callee.accepts(call))
            .ok_or_else(|| Stop::at(FaultKind::InvalidCall, leader, target))?;
        let (outer, tops) = (self.frames[group.frame].extent, self.state.stack.tops);
        let top = lanes_of(group.lanes).map(|lane| tops[lane]).max().unwrap_or(0);
        let extent = self.extent_for(callee, outer, top).ok_or_else(|| self.launch.overflow(leader))?;
        blend(&mut self.state.stack.tops, &[extent.base + callee.frame_bytes; LANES], group.lanes);
        self.copy_slots((extent.base, &callee.params), (outer.base, &call.arguments), group.lanes);
        let frame = self.frames.enter(callee, Some((group.frame, group.block)), group.lanes, extent, tops);
        let entered = Group { frame, block: 0, lanes: group.lanes };
        // Only recursion can run for long without a loop.
        self.fuel = self.fuel.saturating_sub(callee.recursive_frame.is_some().into());
        if self.fuel == 0 {
            self.preempted.push(entered)
        } else {
            self.enqueue(entered)
        }
        Ok(())
    }

    /// ptxas sizes the frames of a call tree itself, so only a recursive one counts against the limit.
    fn extent_for(&self, callee: &Function, outer: Extent, top: u32) -> Option<Extent> {
        let base = top.next_multiple_of(callee.frame_align);
        let end = base + callee.frame_bytes;
        let ceiling = (outer.ceiling + (end - top)).checked_sub(callee.recursive_frame.unwrap_or(0))?;
        (end <= ceiling.min(address::STACK_ROOM)).then_some(Extent { base, ceiling })
    }

    fn return_to(&mut self, (caller, block): (FrameId, BlockId), group: Group) {
        let (inner, outer) = (&self.frames[group.frame], &self.frames[caller]);
        let (callee, function) = (inner.function, outer.function);
        let Exit::Call(call) = &function.blocks[block as usize].exit else {
            unreachable!("only calls make frames")
        };
        blend(&mut self.state.stack.tops, &inner.caller_tops, group.lanes);
        self.copy_slots(
            (outer.extent.base, &call.results),
            (inner.extent.base, &callee.results),
            group.lanes,
        );
        if self.frames.leave(group.frame, group.lanes) {
            self.taint.forget_frame(group.frame);
        }
        self.enqueue(Group { frame: caller, block: call.next, lanes: group.lanes });
    }

    /// Copies between the slots of two frames, each given with its base.
    fn copy_slots(&mut self, (to_base, to): (u32, &[Slot]), (from_base, from): (u32, &[Slot]), lanes: u32) {
        for (to, from) in to.iter().zip(from) {
            self.state.stack.copy(to_base + to.offset, from_base + from.offset, to.size, lanes);
            self.taint.copy_stack(to_base + to.offset, from_base + from.offset, to.size, lanes);
        }
    }

    /// PTX 9.7.12, `exit`: nothing waits for a thread that has ended.
    fn end_threads(&mut self, group: Group) {
        let mut next = Some(group.frame);
        while let Some(frame) = next {
            next = self.frames[frame].caller.map(|(caller, _)| caller);
            self.frames.leave(frame, group.lanes);
        }
        self.live &= !group.lanes;
        self.finish_meetings();
    }

    pub fn exit_origin(&self, group: &Group) -> Origin {
        self.frames[group.frame].function.blocks[group.block as usize].exit_origin
    }

    #[cold]
    pub fn fault(&self, stop: Stop, frame: FrameId, origin: Origin, team: &TeamState) -> Box<Fault> {
        let thread = unflatten(u64::from(self.state.first_thread) + stop.lane as u64, self.launch.block);
        let backtrace = self.frames.backtrace(frame, origin);
        Box::new(Fault { kind: stop.kind, address: stop.address, team: team.index, thread, backtrace })
    }

    /// Where every live lane is.
    pub fn waiters(&mut self, team: &TeamState) -> Vec<Waiter> {
        let mut places = Vec::new();
        for group in self.preempted.iter().chain(&self.spinning).chain(&self.ready) {
            let block = &self.frames[group.frame].function.blocks[group.block as usize];
            places.push((
                *group,
                block.ops.last().map_or(block.exit_origin, |op| op.origin),
                WaitReason::Spinning,
            ));
        }
        for (group, barrier) in &self.at_barrier {
            let number = self.frames.registers(group.frame).get(barrier.number, first_lane(group.lanes));
            places.push((*group, self.exit_origin(group), WaitReason::Barrier(number as u32)));
        }
        for Meeting { group, members, .. } in &self.at_collective {
            places.push((*group, self.exit_origin(group), WaitReason::Lanes(*members)));
        }
        let waiter = |(group, origin, reason): (Group, Origin, WaitReason)| Waiter {
            team: team.index,
            threads: lanes_of(group.lanes).map(|lane| self.state.first_thread + lane as u32).collect(),
            reason,
            backtrace: self.frames.backtrace(group.frame, origin),
        };
        places.into_iter().map(waiter).collect()
    }

    /// Hashes everything that can affect what the warp does next.
    pub fn digest(&mut self, hasher: &mut impl Hasher) {
        (&self.ready, &self.spinning, &self.preempted, self.last_poll, self.state.first_in_line).hash(hasher);
        self.at_barrier.iter().for_each(|(group, _)| group.hash(hasher));
        self.at_collective.iter().for_each(|meeting| meeting.group.hash(hasher));
        self.state.stack.digest(hasher);
        self.frames.digest(hasher);
    }
}

/// The usual loop knows nothing of what may watch the ops.
#[inline(always)]
fn run_ops<const PROFILED: bool>(
    block: &Block,
    context: &mut Context,
    taint: &mut Taint,
    group: Group,
    meter: Option<(&mut TeamMeter, &Function)>,
) -> Result<(), (Box<Stop>, Origin)> {
    if !PROFILED && taint.is_empty() {
        return block.ops.iter().try_for_each(|op| (op.run)(context, op).map_err(|stop| (stop, op.origin)));
    }
    let is_tainted = !taint.is_empty();
    let mut run = |context: &mut Context, op: &Op| {
        if is_tainted {
            taint.follow(context, group.frame, op)?;
        }
        (op.run)(context, op)
    };
    match meter {
        Some((meter, function)) if PROFILED => {
            let mut pass = meter.enter(function, group, context);
            run_each::<true>(block, context, |context, op| pass.step(context, op, &mut run))?;
            pass.leave(function, group, block);
            Ok(())
        }
        _ => run_each::<PROFILED>(block, context, run),
    }
}

#[inline(always)]
fn run_each<const PROFILED: bool>(
    block: &Block,
    context: &mut Context,
    mut run: impl FnMut(&mut Context, &Op) -> Executed,
) -> Result<(), (Box<Stop>, Origin)> {
    if PROFILED && context.team.recorder.is_some() {
        run_profiled(block, context, run)
    } else {
        block.ops.iter().try_for_each(|op| run(context, op).map_err(|stop| (stop, op.origin)))
    }
}
