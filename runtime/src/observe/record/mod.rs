//! Writes the record of a run that `ferry report` shows; [`ferry_abi::record`] gives its form.
//!
//! The record is bounded. It has the first constructs whole, and after those only the first few from each
//! directive, so that it still tells what follows a long loop.

mod comparison;
pub mod host_writes;
mod iterations;
mod mirror;
mod routines;
pub mod rows;
mod uses;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};

use ferry_abi::check::Site;
use ferry_abi::record::{self, Entry, ItemAction, MappingUse, Step, StepKind};
use ferry_simulator::{LineCounts, Profile, Profiler, Watcher};

use self::mirror::Mirror;
use self::routines::{Block, OpenCopy};
use self::rows::Rows;
use super::wording::{self, ListedItems};
use super::{Action, Direction, Event, Observer};
use crate::construct::{Directive, DirectiveSite, Item};
use crate::error::{Error, Result};
use crate::mapping::{Mapping, Origin, References, Table};
use crate::rehearsal;

/// Every construct is recorded until the record has this many, or this many bytes.
const FIRST_CONSTRUCTS: u64 = 150;
const FIRST_BYTES: usize = 700 << 10;
/// Then each directive gets this many, until the record is full.
const LATER_CONSTRUCTS: u64 = 2;
const MOST_BYTES: usize = 1100 << 10;
const MOST_MAPPINGS: usize = 16;
const MOST_ACTIONS: usize = 40;

static PROFILER: OnceLock<Arc<Profiler>> = OnceLock::new();

/// What the simulator is to feed, if the run is recorded.
pub fn profiler() -> Option<Arc<Profiler>> {
    PROFILER.get().cloned()
}

pub fn is_on() -> bool {
    PROFILER.get().is_some()
}

/// For one launch.
pub fn iteration_watcher() -> impl Watcher {
    iterations::LaunchWatcher::next()
}

pub struct Recorder {
    path: PathBuf,
    /// The first failure to write, which is reported at the end.
    written: std::io::Result<()>,
    bytes: usize,
    events: u64,
    recorded: u64,
    /// Since the last step.
    skipped: u64,
    later: HashMap<(Occasion, String), u64>,
    /// Each host thread's construct, or its call of a routine that copies.
    open: HashMap<ThreadId, Open>,
    copying: HashMap<ThreadId, OpenCopy>,
    mirrors: Vec<Mirror>,
    /// The mappings on each device, mirrored or not.
    present: HashMap<usize, usize>,
    /// Those from `omp_target_alloc`, mirrored or not, by their devices and addresses; and how many there have been.
    blocks: BTreeMap<(usize, u64), Block>,
    allocations: u64,
    uses: HashSet<MappingUse>,
}

/// What a step comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Occasion {
    Directive(DirectiveSite),
    Call(Option<Site>),
}

struct Open {
    site: DirectiveSite,
    directive: Directive,
    title: String,
    is_recorded: bool,
    /// These two are empty unless it is recorded.
    items: Vec<Item>,
    listed: ListedItems,
    rows: Rows,
    /// The kind of its next step.
    next: StepKind,
    kernel: &'static str,
    actions: Actions,
    /// The host's bytes that it has copied, each with whether to the device.
    copied: Vec<(Range<u64>, bool)>,
}

#[derive(Default)]
struct Actions {
    first: Vec<ItemAction>,
    more: usize,
}

impl Recorder {
    pub fn new(path: PathBuf) -> Self {
        PROFILER.get_or_init(Arc::default);
        rehearsal::start();
        Self {
            path,
            written: Ok(()),
            bytes: 0,
            events: 0,
            recorded: 0,
            skipped: 0,
            later: HashMap::new(),
            open: HashMap::new(),
            copying: HashMap::new(),
            mirrors: Vec::new(),
            present: HashMap::new(),
            blocks: BTreeMap::new(),
            allocations: 0,
            uses: HashSet::new(),
        }
    }

    /// Whether a construct or a call is to be recorded. If so, what the host has changed before it gets a step.
    fn admits(&mut self, occasion: Occasion, title: &str) -> bool {
        let is_admitted = self.recorded < FIRST_CONSTRUCTS && self.bytes < FIRST_BYTES || {
            let seen = self.later.entry((occasion, title.into())).or_default();
            *seen += 1;
            *seen <= LATER_CONSTRUCTS && self.bytes < MOST_BYTES
        };
        *if is_admitted { &mut self.recorded } else { &mut self.skipped } += 1;
        if !is_admitted {
            // Nobody will ask where the host writes before the next step.
            host_writes::watch(std::iter::empty());
        }
        // After a gap, what has changed need not be the host's doing.
        if is_admitted && self.skipped == 0 && self.look() {
            self.step(StepKind::Host, title, occasion, Actions::default());
        }
        is_admitted
    }

    fn begin(&mut self, site: DirectiveSite, directive: Directive, title: String, items: &[Item]) -> Open {
        let is_recorded = self.admits(Occasion::Directive(site), &title);
        let next = match directive {
            Directive::Target | Directive::DataBegin | Directive::EnterData => StepKind::Enter,
            Directive::DataEnd | Directive::ExitData => StepKind::Exit,
            Directive::Update => StepKind::Update,
        };
        let items = if is_recorded { items.to_vec() } else { Vec::new() };
        let (listed, actions, copied) = (ListedItems::among(&items), Actions::default(), Vec::new());
        Open {
            site,
            directive,
            title,
            is_recorded,
            items,
            listed,
            rows: rows::take(),
            next,
            kernel: "",
            actions,
            copied,
        }
    }

    fn continue_with(&mut self, open: &mut Open, event: &Event) {
        let occasion = Occasion::Directive(open.site);
        match *event {
            Event::Launching { kernel, wishes, shape, cap, .. } => {
                (open.next, open.kernel) = (StepKind::Kernel, &kernel.name);
                let what = wording::grant(kernel, wishes, shape, cap);
                open.actions.first.insert(0, ItemAction { item: String::new(), what });
            }
            Event::KernelFinished { .. } => {
                if open.is_recorded {
                    self.look();
                    self.step(StepKind::Kernel, open.kernel, occasion, std::mem::take(&mut open.actions));
                }
                open.next = StepKind::Exit;
            }
            Event::Data { item, mapping, action, .. } if open.is_recorded => {
                if let (Action::Copied { direction, .. }, Some(mapping)) = (action, mapping) {
                    open.copied.push((mapping.part_of(&item.range), direction == Direction::ToDevice));
                }
                let is_told = open.listed.is_worth_telling(item, mapping, action);
                if is_told && open.actions.first.len() < MOST_ACTIONS {
                    let what = wording::action(open.site, item, mapping, action);
                    open.actions.first.push(ItemAction { item: wording::clause(item, open.directive), what });
                } else if is_told {
                    open.actions.more += 1;
                }
            }
            Event::Settled { device, table, .. } => {
                let is_elsewhere = |mirror: &Mirror| mirror.device != device || mirror.is_block();
                let is_in = |mirror: &Mirror| {
                    table.holding(mirror.on_host.start).is_some_and(|mapping| mirror.is_of(device, mapping))
                };
                self.mirrors.retain(|mirror| is_elsewhere(mirror) || is_in(mirror));
                if open.is_recorded {
                    self.follow(device, table, open);
                    self.step(open.next, &open.title, occasion, std::mem::take(&mut open.actions));
                }
                let is_going = |mapping: &Mapping| mapping.references() == References::Counted(0);
                self.mirrors
                    .retain(|it| is_elsewhere(it) || !table.holding(it.on_host.start).is_some_and(is_going));
                if open.is_recorded {
                    self.watch_host();
                }
            }
            _ => {}
        }
    }

    /// Brings the mirrors up to date with a device's table, as far as there is room.
    fn follow(&mut self, device: usize, table: &Table, open: &mut Open) {
        let mut mappings: Vec<&Mapping> = table.iter().collect();
        self.present.insert(device, mappings.len());
        mappings.sort_by_cached_key(|mapping| (mapping.count.created_by, mapping.origin.to_string()));
        for mapping in mappings {
            if self.mirrors.len() < MOST_MAPPINGS && !self.mirrors.iter().any(|it| it.is_of(device, mapping))
            {
                let is_own = matches!(mapping.origin, Origin::Clause { site, .. } if site == open.site);
                let mut mirror = Mirror::of_mapping(device, mapping, if is_own { &open.items } else { &[] });
                mirror.row_bytes =
                    open.rows.get(&mapping.base).filter(|_| is_own).cloned().unwrap_or_default();
                self.mirrors.push(mirror);
            }
        }
        let copied = std::mem::take(&mut open.copied);
        for mirror in self.mirrors.iter_mut().filter(|mirror| mirror.device == device && !mirror.is_block()) {
            table.holding(mirror.on_host.start).into_iter().for_each(|mapping| mirror.follow(mapping));
            copied.iter().for_each(|(bytes, is_to)| mirror.note_copy(mirror.on_host.clone(), bytes, *is_to));
        }
        if open.next != StepKind::Exit {
            self.name_blocks(device, open);
            for found in uses::find(open.site, open.directive, &open.items, device, table) {
                if self.uses.insert(found.clone()) {
                    self.write(&Entry::Use(found));
                }
            }
        }
        self.look();
    }

    /// Whether the host's side of any mapping has changed.
    fn look(&mut self) -> bool {
        self.mirrors.iter_mut().map(Mirror::look).filter(|has_changed| *has_changed).count() > 0
    }

    fn watch_host(&self) {
        host_writes::watch(self.mirrors.iter().map(|mirror| mirror.on_host.clone()));
    }

    fn step(&mut self, kind: StepKind, title: &str, occasion: Occasion, actions: Actions) {
        let mappings: Vec<_> = self.mirrors.iter_mut().map(Mirror::describe).collect();
        let all = self.present.values().sum::<usize>() + self.blocks.len();
        let more_mappings =
            if mappings.len() < MOST_MAPPINGS { 0 } else { all.saturating_sub(mappings.len()) };
        let (directive, call) = match occasion {
            Occasion::Directive(site) => (Some(uses::place_of(site)), None),
            Occasion::Call(site) => (None, site),
        };
        let (title, skipped) = (title.into(), std::mem::take(&mut self.skipped));
        let Actions { first: actions, more: more_actions } = actions;
        let step =
            Step { kind, title, directive, call, skipped, actions, more_actions, mappings, more_mappings };
        self.write(&Entry::Step(step));
        self.watch_host();
    }

    /// The file is opened each time, since the program may close descriptors that it does not know.
    fn write(&mut self, entry: &Entry) {
        let append = |path: &Path| {
            let line = serde_json::to_string(entry)? + "\n";
            File::options().append(true).create(true).open(path)?.write_all(line.as_bytes())?;
            Ok(line.len())
        };
        match append(&self.path) {
            Ok(bytes) => self.bytes += bytes,
            Err(error) if self.written.is_ok() => self.written = Err(error),
            Err(_) => {}
        }
    }
}

impl Observer for Recorder {
    fn observe(&mut self, event: &Event) {
        self.events += 1;
        let thread = thread::current().id();
        match *event {
            Event::Began { site, directive, is_deferred, items, .. } => {
                let open = self.begin(site, directive, directive.title(is_deferred), items);
                self.open.insert(thread, open);
            }
            Event::Ended { .. } => drop(self.open.remove(&thread)),
            Event::RunningOnHost { site } => {
                let (occasion, title) = (Occasion::Directive(site), Directive::Target.to_string());
                if self.admits(occasion, &title) {
                    self.look();
                    self.step(StepKind::OnHost, &title, occasion, Actions::default());
                }
            }
            Event::Allocated { device, ref block } => self.allocated(device, block.clone()),
            Event::Freeing { device, address } => self.freeing(device, address),
            Event::RoutineBegan { routine, devices } => self.begin_copy(routine, devices),
            Event::RowCopied { starts, bytes } => self.row_copied(starts, bytes),
            Event::RoutineEnded => self.end_copy(),
            _ => {
                if let Some(mut open) = self.open.remove(&thread) {
                    self.continue_with(&mut open, event);
                    self.open.insert(thread, open);
                }
            }
        }
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        if let Some(open) = self.open.remove(&thread::current().id()) {
            self.skipped -= u64::from(!open.is_recorded && self.skipped > 0);
            let occasion = Occasion::Directive(open.site);
            if open.next == StepKind::Kernel {
                self.mirrors.iter_mut().for_each(Mirror::look_after_fault);
                self.step(StepKind::Fault, open.kernel, occasion, open.actions);
            } else {
                self.look();
                self.step(StepKind::Failure, &open.title, occasion, open.actions);
            }
        }
        for profile in PROFILER.get().into_iter().flat_map(|profiler| describe_profiles(profiler)) {
            self.write(&Entry::Profile(profile));
        }
        rehearsal::take_results().for_each(|results| self.write(&Entry::Rehearsed(results)));
        iterations::take().for_each(|seen| self.write(&Entry::Loop(seen)));
        self.write(&Entry::End { events: self.events, skipped: self.skipped });
        let path = self.path.display();
        self.written.map_err(|error| Error::new(format!("cannot write the record to {path}: {error}")))
    }
}

pub fn describe_profiles(profiler: &Profiler) -> impl Iterator<Item = record::Profile> + use<> {
    profiler.profiles().into_iter().map(describe)
}

fn describe(Profile { kernel, lines, timeline }: Profile) -> record::Profile {
    let line = |(line, LineCounts { counts, thread_instructions })| {
        let ferry_simulator::Counts { warp_instructions, global_sectors, barriers, atomics } = counts;
        (line, [warp_instructions, thread_instructions, global_sectors, barriers, atomics])
    };
    let warps =
        timeline.warps.iter().map(|warp| warp.iter().map(|it| (it.ptx_line, it.lanes, it.length)).collect());
    record::Profile {
        symbol: kernel,
        lines: lines.into_iter().map(line).collect(),
        warps: warps.collect(),
        is_folded: timeline.is_folded,
        is_cut: timeline.is_cut,
    }
}
