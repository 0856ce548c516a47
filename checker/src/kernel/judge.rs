//! Decides whether a device access is a mistake, and reports it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ferry_abi::call::MapFlags;
use ferry_abi::check::{Access, Agent, Byte, Fact, Object, Probe, Site};
use ferry_simulator::{FaultKind, HookCall, is_host, lanes_of};

use super::WatchedLaunch;
use super::iterations::{Clash, Iterations};
use super::objects::{Objects, is_on_stack};
use super::quiet::QuietReads;
use super::tasks::{TaskClash, Tasks};
use crate::cause::FindingKey;
use crate::device::shadow::{ByteState, Note, Status};
use crate::device::storage::Storage;
use crate::in_flight::Footprint;
use crate::lanes::LaneGroup;
use crate::race::SECTOR;
use crate::ranges::{AddressRange, common, covers, length, moved, overlap, pieces};
use crate::{POISON, lock, race};

/// Offsets from a null pointer, or from one that is all poison, land below this.
const NULL_REACH: u64 = 1 << 22;
/// A copy is of stale bytes alone if each part of this size has one that differs.
const WIDEST_SCALAR: u64 = 8;

/// One probe of an access.
pub struct Touch<'a> {
    pub call: &'a HookCall<'a>,
    pub probe: Probe,
    pub site: Site,
}

impl Touch<'_> {
    #[inline]
    pub fn thread(&self, lane: usize) -> u32 {
        self.call.first_thread + lane as u32
    }

    pub fn reads(&self) -> bool {
        !matches!(self.probe, Probe::Write | Probe::AtomicWrite)
    }

    pub fn writes(&self) -> bool {
        !matches!(self.probe, Probe::Read | Probe::AtomicRead)
    }
}

pub struct AccessJudge {
    launch: Arc<WatchedLaunch>,
    pub races: race::TeamRaces,
    pub quiet: QuietReads,
    pub iterations: Iterations,
    pub tasks: Tasks,
    /// Those of the operations that have made a NaN or an infinity, by their threads.
    operands: Vec<(u32, String)>,
    footprint: Footprint,
    team: u32,
    in_region: bool,
    /// An access of this team has missed the memory that is open to it.
    pub went_astray: bool,
    /// Whether the team has loaded a made-up value, from an access that was dropped.
    is_misled: bool,
    /// The accesses to firstprivate copies that the launch has been told of: the copy, and whether it was a write.
    told: Vec<(Site, bool)>,
}

impl Drop for AccessJudge {
    fn drop(&mut self) {
        if let Some(all) = &self.launch.footprint {
            lock(all).merge(std::mem::take(&mut self.footprint));
        }
    }
}

impl AccessJudge {
    pub fn new(launch: Arc<WatchedLaunch>) -> Self {
        let races = race::TeamRaces::new(launch.races.clone());
        Self {
            launch,
            races,
            quiet: QuietReads::new(),
            iterations: Iterations::default(),
            tasks: Tasks::default(),
            operands: Vec::new(),
            footprint: Footprint::default(),
            team: 0,
            in_region: false,
            went_astray: false,
            is_misled: false,
            told: Vec::new(),
        }
    }

    pub fn begin(&mut self, team: u32) {
        (self.team, self.in_region, self.went_astray, self.is_misled) = (team, false, false, false);
        self.races.begin(team);
        (self.iterations, self.tasks) = Default::default();
        self.quiet.forget();
    }

    pub fn synchronise(&mut self, call: &HookCall, probe: Probe, site: Site) {
        let threads = race::WarpThreads { first: call.first_thread, lanes: call.lanes };
        self.races.synchronise(probe, site, threads, call.arguments);
        match probe {
            Probe::Fork => self.in_region = true,
            Probe::Join => self.in_region = false,
            Probe::Lock | Probe::AcquireFlush | Probe::ReleaseFlush => {
                self.launch.may_hand_over.store(true, Relaxed)
            }
            _ => {}
        }
    }

    fn access_by(&self, touch: &Touch, lane: usize, writes: bool) -> Access {
        let (team, thread) = (self.team, touch.thread(lane));
        let agent = if self.in_region { Agent::Thread { team, thread } } else { Agent::Leader { team } };
        Access { site: touch.site, agent, writes }
    }

    fn note(&self, place: impl std::hash::Hash, fact: impl FnOnce() -> Fact) {
        self.launch.device.checker.log.note(place, 1, Some(&self.launch.line), fact);
    }

    /// Another team may have freed a heap block that this one remembers.
    #[inline(always)]
    pub fn exists(&self, touch: &Touch, lane: usize, storage: &Storage) -> bool {
        storage.is_variable() || touch.call.block(lane, storage.range.start).is_ok()
    }

    /// The lanes access bytes inside `storage`.
    #[inline]
    pub fn access(&mut self, touch: &Touch, storage: &Storage, group: &LaneGroup) {
        if storage.mirror().is_some_and(|mirror| !mirror.gaps.is_empty()) {
            let group = group.without(self.lanes_in_gaps(touch, storage, group));
            return self.valid_access(touch, storage, &group);
        }
        self.valid_access(touch, storage, group);
    }

    #[inline]
    fn valid_access(&mut self, touch: &Touch, storage: &Storage, group: &LaneGroup) {
        if touch.reads() && self.prepare_read(touch, storage, group) {
            lanes_of(group.lanes).for_each(|lane| self.flawed_read(touch, lane, storage, &group.span(lane)));
        }
        if touch.writes() && storage.minds_writes() {
            if let Some(capture) = storage.capture() {
                self.use_capture(touch, capture, storage, group, true);
            }
            let status = Status::written_at(Some(touch.site));
            group.spans().for_each(|span| self.launch.device.store(storage, &span, status));
        }
        self.look_for_races(touch, storage, group);
    }

    #[inline]
    fn look_for_races(&mut self, touch: &Touch, storage: &Storage, group: &LaneGroup) {
        if group.lanes == 0 || is_on_stack(storage.range.start) {
            return;
        }
        if self.launch.footprint.is_some() {
            self.add_to_footprint(touch, storage, group);
        }
        // Each iteration may have variables and heap blocks of its own, at the same addresses.
        if !self.iterations.is_idle()
            && storage.mirror().is_some()
            && matches!(touch.probe, Probe::Read | Probe::Write)
        {
            self.look_for_dependences(touch, storage, group);
        }
        let target = race::AccessedObject {
            history: &storage.history,
            range: storage.range.clone(),
            is_team_local: storage.is_team_local(),
            is_mapped: storage.mirror().is_some(),
            name: &|address| storage.byte(address),
        };
        let settled = self.races.access(&target, touch.probe, touch.site, touch.call.first_thread, group);
        if touch.writes() {
            self.quiet.forget();
        } else if settled != 0 && storage.has_plain_bytes() && self.launch.footprint.is_none() {
            // This read has compared the whole sector with the host's copy.
            self.quiet.remember(storage.range.start, group.first_address() / SECTOR * SECTOR, settled);
        }
    }

    #[inline(never)]
    fn add_to_footprint(&mut self, touch: &Touch, storage: &Storage, group: &LaneGroup) {
        let outlasts_launch = storage.mirror().is_some() || is_host(storage.range.start);
        if outlasts_launch && matches!(touch.probe, Probe::Read | Probe::Write | Probe::Combine) {
            group.spans().for_each(|span| self.footprint.add(touch.site, touch.writes(), &span));
        }
    }

    #[inline(never)]
    fn look_for_dependences(&mut self, touch: &Touch, storage: &Storage, group: &LaneGroup) {
        for lane in lanes_of(group.lanes) {
            let clashes = self.iterations.access(
                touch.thread(lane),
                group.addresses[lane],
                (touch.site, touch.writes()),
            );
            clashes.into_iter().for_each(|clash| self.report_dependence(touch, lane, storage, clash));
        }
    }

    pub fn report_dependence(&self, touch: &Touch, lane: usize, storage: &Storage, clash: Clash) {
        let Clash { directive, is_simd, address, deeds } = clash;
        let accesses =
            deeds.map(|((site, writes), _)| Access { site, ..self.access_by(touch, lane, writes) });
        // A `simd` loop's fault shows at a later access, which may go to another object.
        let at = || match storage.range.contains(&address) {
            true => storage.byte(address),
            false => Byte::new(Object::Unknown, 0),
        };
        let distance = deeds[1].1 - deeds[0].1;
        self.note(("dependence", directive), || Fact::Dependence {
            directive,
            is_simd,
            at: at(),
            accesses,
            distance,
        });
    }

    pub fn report_task_race(&self, touch: &Touch, lane: usize, at: Byte, clash: &TaskClash) {
        let TaskClash { task, deed: (site, writes), is_creator } = *clash;
        let later = self.access_by(touch, lane, touch.writes());
        let accesses = [Access { site, writes, ..later }, later];
        self.note(("task", site, later.site), || Fact::TaskRace { task, at, accesses, is_creator });
    }

    /// Takes an operand, or the result after those.
    #[cold]
    pub fn note_number(&mut self, touch: &Touch) {
        let [_, values, sizes] = touch.call.arguments;
        for lane in lanes_of(touch.call.lanes) {
            let number = match sizes[lane] {
                4 => format!("{:?}", f32::from_bits(values[lane] as u32)),
                _ => format!("{:?}", f64::from_bits(values[lane])),
            };
            let thread = touch.thread(lane);
            if touch.probe == Probe::Operand {
                self.operands.push((thread, number));
                continue;
            }
            let operands =
                self.operands.extract_if(.., |(own, _)| *own == thread).map(|(_, it)| it).collect();
            let (agent, who) = (self.access_by(touch, lane, false).agent, (self.team, thread));
            let mut first = lock(&self.launch.non_finite);
            if first.as_ref().is_none_or(|(known, _)| who < *known) {
                *first = Some((who, Fact::NonFinite { site: touch.site, agent, operands, result: number }));
            }
        }
    }

    /// Returns whether any of the bytes should not be read.
    #[inline]
    fn prepare_read(&mut self, touch: &Touch, storage: &Storage, group: &LaneGroup) -> bool {
        let serial = self.launch.construct.serial;
        if storage.may_lag(serial) {
            let fetch = |address, bytes: &mut [u8]| touch.call.read(0, address, bytes);
            group.spans().for_each(|span| storage.catch_up(&span, serial, &fetch));
        }
        if let Some(capture) = storage.capture() {
            self.use_capture(touch, capture, storage, group, false);
        }
        if !self.launch.unordered.is_empty() && touch.probe == Probe::Read {
            self.hasty_read(touch, storage, group);
        }
        if !storage.shadow.may_have_flaws() {
            return false;
        } else if storage.is_team_local() {
            storage.shadow.review(&storage.range, group.lanes.count_ones());
        }
        group.spans().any(|span| storage.shadow.has_flaw(&span))
    }

    #[cold]
    fn hasty_read(&self, touch: &Touch, storage: &Storage, group: &LaneGroup) {
        group.spans().for_each(|span| {
            let Some((written, write)) = self.launch.unordered.overlapping(&span).last() else { return };
            for lane in
                lanes_of(group.lanes).filter(|&lane| overlap(&group.span(lane), &common(&span, &written)))
            {
                let (read, address) = (self.access_by(touch, lane, false), group.span(lane).start);
                self.note(FindingKey::Stale(read.site), || write.fact(read, storage.byte(address), None));
            }
        });
    }

    fn use_capture(
        &mut self,
        touch: &Touch,
        capture: Site,
        storage: &Storage,
        group: &LaneGroup,
        writes: bool,
    ) {
        if self.told.contains(&(capture, writes)) {
            return;
        }
        let lane = group.lanes.trailing_zeros() as usize;
        if !writes
            && storage.shadow.runs(&group.span(lane)).any(|(_, status)| status.state != ByteState::Agreed)
        {
            return;
        }
        self.told.push((capture, writes));
        let bytes = moved(&group.span(lane), storage.range.start, 0);
        let mut captures = lock(&self.launch.captures);
        let used = captures.entry(capture).or_default();
        if writes {
            used.write.get_or_insert((touch.site, bytes));
        } else {
            used.read.get_or_insert((self.access_by(touch, lane, false), bytes));
        }
    }

    #[cold]
    fn flawed_read(&mut self, touch: &Touch, lane: usize, storage: &Storage, span: &AddressRange) {
        let read = self.access_by(touch, lane, false);
        for (run, status) in storage.shadow.runs(span).filter(|(_, status)| status.is_flawed()) {
            match (status.state, status.note) {
                (ByteState::Unwritten, _) if !self.is_unwritten(touch, lane, storage, &run) => {
                    storage.shadow.replace(
                        &run,
                        ByteState::Unwritten,
                        Status::new(ByteState::Changed, Note::None),
                    );
                    continue;
                }
                (ByteState::Unwritten, _) => {
                    self.is_misled = true;
                    storage.mirror().inspect(|mirror| mirror.is_blamed.store(true, Relaxed));
                    self.note(FindingKey::Unwritten(read.site), || Fact::Unwritten {
                        read,
                        at: storage.byte(run.start),
                    });
                }
                (_, Note::Suspicion(number)) => {
                    let suspicion = lock(&self.launch.device.checker.suspicions).numbered(number);
                    self.is_misled = true;
                    self.note(suspicion.place(read), || suspicion.fact(read));
                }
                (_, note) => {
                    self.note(FindingKey::Stale(read.site), || stale(read, storage, run.start, note.site()))
                }
            }
            return;
        }
    }

    /// Confirms that bytes are unwritten. Code without probes may have written them, or their record may be that of
    /// a variable whose scope has ended, so they must still hold poison. An access that names its variable is
    /// exempt, since that variable may reuse another's bytes.
    fn is_unwritten(&self, touch: &Touch, lane: usize, storage: &Storage, run: &AddressRange) -> bool {
        let is_poison = |piece: AddressRange| {
            let bytes = &mut [0; WIDEST_SCALAR as usize][..length(&piece) as usize];
            touch.call.read(lane, piece.start, bytes) && bytes.iter().all(|&byte| byte == POISON)
        };
        let is_named = touch.probe == Probe::Read && touch.call.arguments[2][lane] == storage.range.start;
        is_named && storage.is_variable() || pieces(run, WIDEST_SCALAR).all(is_poison)
    }

    /// Gives `carry` the flaws that each lane copies. A copy of nothing but stale bytes is a stale read.
    pub fn copy_from(
        &mut self,
        touch: &Touch,
        storage: &Storage,
        group: &LaneGroup,
        carry: &mut impl FnMut(usize, AddressRange, Status),
    ) {
        self.look_for_races(touch, storage, group);
        if !self.prepare_read(touch, storage, group) {
            return;
        }
        let is_stale = |status: Status| status.state == ByteState::Outdated && status.follows_host();
        for lane in lanes_of(group.lanes) {
            let (span, read) = (group.span(lane), self.access_by(touch, lane, false));
            if pieces(&span, WIDEST_SCALAR)
                .all(|piece| storage.shadow.runs(&piece).any(|(_, it)| is_stale(it)))
            {
                self.flawed_read(touch, lane, storage, &span);
                continue;
            }
            for (run, mut status) in storage.shadow.runs(&span).filter(|(_, status)| status.is_flawed()) {
                let (mut suspicions, write) =
                    (lock(&self.launch.device.checker.suspicions), status.note.site());
                if is_stale(status) {
                    let fact = || stale(read, storage, run.start, write);
                    status.note = suspicions.of_device_copy(read.site, write, fact).note();
                }
                carry(lane, run, status);
            }
        }
    }

    /// A struct may be copied whole though only its members are mapped, since what lies between is padding.
    pub fn copy_to(&mut self, touch: &Touch, storage: &Storage, group: &LaneGroup) {
        self.valid_access(touch, storage, group);
    }

    /// Reports the lanes that access a member that is not mapped, between two that are, and returns them.
    #[cold]
    fn lanes_in_gaps(&mut self, touch: &Touch, storage: &Storage, group: &LaneGroup) -> u32 {
        let gaps = storage.mirror().map_or(&[][..], |mirror| &mirror.gaps);
        let mut strays = 0;
        for lane in lanes_of(group.lanes) {
            let span = group.span(lane);
            if gaps.iter().any(|gap| overlap(gap, &span))
                && storage.link_near(span.start).is_some_and(|link| !link.has_member(&link.on_host(&span)))
            {
                strays |= 1 << lane;
                self.is_misled = true;
                self.outside(touch, lane, &span, storage);
            }
        }
        strays
    }

    /// Reports the lanes that run over an end of one of the host's heap blocks. Their accesses still happen.
    #[inline(never)]
    pub fn look_for_overruns(&self, touch: &Touch, group: &LaneGroup) {
        let extents = &self.launch.device.checker.extents;
        if group.spans().all(|span| extents.overrun_block(&span).is_none()) {
            return;
        }
        for (lane, span) in lanes_of(group.lanes).map(|lane| (lane, group.span(lane))) {
            let Some((block, site)) = extents.overrun_block(&span) else { continue };
            let object = Object::Declared { site, bytes: length(&block) };
            let at = Byte::new(object, span.start.wrapping_sub(block.start) as i64);
            self.out_of_bounds(self.access_by(touch, lane, touch.writes()), at, length(&span), None);
        }
    }

    /// A lane accesses bytes that are not inside any object. `near` is the one that it misses.
    pub fn elsewhere(
        &mut self,
        touch: &Touch,
        lane: usize,
        span: &AddressRange,
        near: Option<&Storage>,
        objects: &Objects,
    ) {
        let block = touch.call.block(lane, span.start);
        let is_open = block.as_ref().is_ok_and(|block| block.holds(span.start, length(span)));
        // No `map` would mend a wild pointer under unified memory. The simulator's fault tells of it.
        let is_wild = is_host(span.start) && self.launch.device.simulator.reaches_host_memory();
        if is_open && near.is_none() || is_wild {
            return;
        }
        let was_misled = self.is_misled;
        if !is_open {
            (self.went_astray, self.is_misled) = (true, true);
            self.launch.went_astray.store(true, Relaxed);
        }
        let (access, thread) = (self.access_by(touch, lane, touch.writes()), touch.thread(lane));
        match (block, near) {
            (Err(FaultKind::UseAfterFree { .. }), _) => {
                let object = || self.launch.device.former_object(span.start);
                self.note(("dangling", access.site), || Fact::Dangling { access, object: object() });
            }
            (_, Some(storage)) => self.outside(touch, lane, span, storage),
            (Ok(block), None) => match objects.variable(thread, block.base) {
                Some(storage) if !is_on_stack(block.base) => self.outside(touch, lane, span, storage),
                _ => {
                    let at = Byte::new(Object::Unknown, span.start.wrapping_sub(block.base) as i64);
                    self.out_of_bounds(access, at, length(span), None);
                }
            },
            (Err(FaultKind::ForeignStack { team, thread: owner }), None) => {
                let variable = objects.variable(owner, span.start);
                let object = variable.map_or(Object::Unknown, |storage| storage.byte(span.start).object);
                self.note(("foreign", access.site), || Fact::ForeignStack {
                    access,
                    owner: (team as u32, owner),
                    object,
                });
            }
            // The pointer came from an access that has been reported.
            (Err(_), None) if was_misled && span.start.wrapping_add(1) < NULL_REACH => {}
            (Err(_), None) => {
                self.note(("host pointer", access.site), || self.host_pointer(access, span.start))
            }
        }
    }

    fn outside(&self, touch: &Touch, lane: usize, span: &AddressRange, storage: &Storage) {
        let link = storage.link_near(span.start);
        // The section was too long for its object, and that has been reported already.
        if let Some(link) = &link
            && let Some(shortened) =
                link.shortened.as_ref().filter(|it| covers(&it.asked, &link.on_host(span)))
        {
            return self.launch.device.checker.log.correct(shortened.finding, |fact| {
                if let Fact::LongSection { is_used, .. } = fact {
                    *is_used = true;
                }
            });
        }
        let host_extent = link.and_then(|link| link.extent_round(link.host_address(span.start)));
        let access = self.access_by(touch, lane, touch.writes());
        self.out_of_bounds(access, storage.byte(span.start), length(span), host_extent);
    }

    fn out_of_bounds(&self, access: Access, at: Byte, bytes: u64, host_extent: Option<std::ops::Range<i64>>) {
        let these = at.offset..at.offset.saturating_add_unsigned(bytes);
        let fact = || Fact::OutOfBounds { access, at: at.clone(), strays: these.clone(), host_extent };
        let widen = |fact: &mut Fact| {
            if let Fact::OutOfBounds { at: first, strays, .. } = fact
                && first.object == at.object
            {
                *strays = strays.start.min(these.start)..strays.end.max(these.end);
            }
        };
        self.launch.device.checker.log.amend(
            ("outside", access.site),
            1,
            Some(&self.launch.line),
            fact,
            widen,
        );
    }

    fn host_pointer(&self, access: Access, address: u64) -> Fact {
        let extents = &self.launch.device.checker.extents;
        let object = extents.at(address).map(|(object, _)| object);
        // An argument is blamed for a null pointer only if it is null itself, and for any other only if it leads to
        // the same object.
        let leads_here = |base: u64| match (&object, extents.at(base)) {
            (Some(object), _) => object.contains(&base),
            (None, Some((_, _))) => base <= address,
            (None, None) => base <= address && (base == 0) == (address < NULL_REACH),
        };
        let pointers = self.launch.construct.clauses.iter().filter(|clause| {
            clause.range.is_empty()
                && !clause.flags.contains(MapFlags::FIRSTPRIVATE)
                && !self.launch.translated.contains(&clause.base)
                && leads_here(clause.base)
        });
        let argument =
            pointers.min_by_key(|clause| address.wrapping_sub(clause.base)).map(|clause| clause.item());
        Fact::HostPointer { access, address, pointee: extents.byte(address), argument }
    }
}

fn stale(read: Access, storage: &Storage, address: u64, write: Option<Site>) -> Fact {
    let link = storage.link_near(address);
    let skipped = link.as_ref().and_then(|link| link.last_skipped(link.host_address(address), true));
    let is_attached = link.is_some_and(|link| link.is_attached(link.host_address(address)));
    Fact::StaleOnDevice { read, at: storage.byte(address), write, skipped, is_attached }
}
