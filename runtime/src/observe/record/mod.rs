//! Writes the record of a run that `ferry report` shows; [`ferry_abi::record`] gives its form.
//!
//! The record is bounded. It has the first constructs whole, and after those only the first few from each
//! directive, so that it still tells what follows a long loop.

mod iterations;
mod mirror;

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};

use ferry_abi::record::{self, Entry, ItemAction, Step, StepKind};
use ferry_simulator::{LineCounts, Profile, Profiler, Watcher};

use self::mirror::Mirror;
use super::wording::{self, ListedItems};
use super::{Action, Event, Observer, check};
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
    later: HashMap<(DirectiveSite, Directive), u64>,
    /// Each host thread's construct.
    open: HashMap<ThreadId, Open>,
    mirrors: Vec<Mirror>,
    /// Whether a kernel without probes has run.
    has_unseen_writes: bool,
    /// The mappings on each device, mirrored or not.
    present: HashMap<usize, usize>,
}

struct Open {
    site: DirectiveSite,
    directive: Directive,
    title: String,
    is_recorded: bool,
    listed: ListedItems,
    /// The kind of its next step.
    next: StepKind,
    kernel: &'static str,
    actions: Vec<ItemAction>,
    /// The bytes copied to and from each mapping, by its start on the host.
    copied: HashMap<u64, [u64; 2]>,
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
            mirrors: Vec::new(),
            has_unseen_writes: false,
            present: HashMap::new(),
        }
    }

    fn admits(&mut self, site: DirectiveSite, directive: Directive) -> bool {
        let is_admitted = self.recorded < FIRST_CONSTRUCTS && self.bytes < FIRST_BYTES || {
            let seen = self.later.entry((site, directive)).or_default();
            *seen += 1;
            *seen <= LATER_CONSTRUCTS && self.bytes < MOST_BYTES
        };
        *if is_admitted { &mut self.recorded } else { &mut self.skipped } += 1;
        is_admitted
    }

    fn begin(&mut self, site: DirectiveSite, directive: Directive, title: String, items: &[Item]) -> Open {
        let is_recorded = self.admits(site, directive);
        // After a gap, what has changed need not be the host's doing.
        if is_recorded && self.skipped == 0 && self.look() {
            self.step(StepKind::Host, title.clone(), site, Vec::new());
        }
        let next = match directive {
            Directive::Target | Directive::DataBegin | Directive::EnterData => StepKind::Enter,
            Directive::DataEnd | Directive::ExitData => StepKind::Exit,
            Directive::Update => StepKind::Update,
        };
        let listed = ListedItems::among(if is_recorded { items } else { &[] });
        Open {
            site,
            directive,
            title,
            is_recorded,
            listed,
            next,
            kernel: "",
            actions: Vec::new(),
            copied: HashMap::new(),
        }
    }

    fn continue_with(&mut self, open: &mut Open, event: &Event) {
        match *event {
            Event::Launching { kernel, wishes, shape, cap, .. } => {
                (open.next, open.kernel) = (StepKind::Kernel, &kernel.name);
                if !check::watches(kernel) {
                    self.note_unseen_writes();
                }
                let what = wording::grant(kernel, wishes, shape, cap);
                open.actions.insert(0, ItemAction { item: String::new(), what });
            }
            Event::KernelFinished { kernel, .. } => {
                // Its checked build may have failed since the launch began, or another thread have had a look.
                if !check::watches(kernel) {
                    self.note_unseen_writes();
                }
                if open.is_recorded {
                    self.look();
                    self.step(
                        StepKind::Kernel,
                        open.kernel.into(),
                        open.site,
                        std::mem::take(&mut open.actions),
                    );
                }
                open.next = StepKind::Exit;
            }
            Event::Data { item, mapping, action, .. } if open.is_recorded => {
                if let (Action::Copied { direction, bytes, .. }, Some(mapping)) = (action, mapping) {
                    open.copied.entry(mapping.host.start).or_default()[direction as usize] += bytes;
                }
                if open.actions.len() < MOST_ACTIONS && open.listed.is_worth_telling(item, mapping, action) {
                    let what = wording::action(open.site, item, mapping, action);
                    open.actions.push(ItemAction { item: wording::clause(item, open.directive), what });
                }
            }
            Event::Settled { device, table, .. } => {
                let is_in = |mirror: &Mirror| {
                    table.holding(mirror.host_start).is_some_and(|mapping| mirror.is_of(device, mapping))
                };
                self.mirrors.retain(|mirror| mirror.device != device || is_in(mirror));
                if open.is_recorded {
                    self.follow(device, table, std::mem::take(&mut open.copied));
                    self.step(open.next, open.title.clone(), open.site, std::mem::take(&mut open.actions));
                }
                let is_going = |mapping: &Mapping| mapping.references() == References::Counted(0);
                self.mirrors.retain(|mirror| {
                    mirror.device != device || !table.holding(mirror.host_start).is_some_and(is_going)
                });
            }
            _ => {}
        }
    }

    fn note_unseen_writes(&mut self) {
        self.has_unseen_writes = true;
        self.mirrors.iter_mut().for_each(|mirror| mirror.has_unseen_writes = true);
    }

    /// Brings the mirrors up to date with a device's table, as far as there is room.
    fn follow(&mut self, device: usize, table: &Table, copied: HashMap<u64, [u64; 2]>) {
        let mut mappings: Vec<&Mapping> = table.iter().collect();
        self.present.insert(device, mappings.len());
        mappings.sort_by_cached_key(|mapping| (mapping.count.created_by, mapping.origin.to_string()));
        for mapping in mappings {
            if self.mirrors.len() < MOST_MAPPINGS && !self.mirrors.iter().any(|it| it.is_of(device, mapping))
            {
                let mut mirror = Mirror::new(device, mapping);
                // It may have been made, and written, while constructs were left out of the record.
                mirror.has_unseen_writes =
                    self.has_unseen_writes && matches!(mapping.origin, Origin::Clause { .. });
                self.mirrors.push(mirror);
            }
        }
        for mirror in self.mirrors.iter_mut().filter(|mirror| mirror.device == device) {
            table.holding(mirror.host_start).into_iter().for_each(|mapping| mirror.follow(mapping));
            [mirror.copied_to, mirror.copied_from] =
                copied.get(&mirror.host_start).copied().unwrap_or_default();
        }
        self.look();
    }

    /// Whether the host's side of any mapping has changed.
    fn look(&mut self) -> bool {
        self.mirrors.iter_mut().map(Mirror::look).filter(|has_changed| *has_changed).count() > 0
    }

    fn step(&mut self, kind: StepKind, title: String, site: DirectiveSite, actions: Vec<ItemAction>) {
        let mappings: Vec<_> = self.mirrors.iter_mut().map(Mirror::describe).collect();
        let more_mappings = self.present.values().sum::<usize>().saturating_sub(mappings.len());
        let (file, line) = (site.file.display().to_string(), site.line);
        let skipped = std::mem::take(&mut self.skipped);
        let more_mappings = if mappings.len() < MOST_MAPPINGS { 0 } else { more_mappings };
        self.write(&Entry::Step(Step { kind, title, file, line, skipped, actions, mappings, more_mappings }));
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
            Event::RunningOnHost { site } if self.admits(site, Directive::Target) => {
                self.look();
                self.step(StepKind::OnHost, Directive::Target.to_string(), site, Vec::new());
            }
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
            self.look();
            match open.next {
                StepKind::Kernel => self.step(StepKind::Fault, open.kernel.into(), open.site, open.actions),
                _ => self.step(StepKind::Failure, open.title.clone(), open.site, open.actions),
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
