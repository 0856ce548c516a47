//! `FERRY_TRACE_JSON`: the run in Chrome's trace event format, which Perfetto reads.
//!
//! Each host thread has a track, on which a construct is a span that holds its copies and its kernel.
//! So has each of the threads that run deferred constructs.
//! A `target data` span lasts as long as its region. Nothing is folded and nothing is kept: events go
//! to the file as the run goes, and after each write the file is complete JSON.

use std::collections::HashMap;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::output::Growing;
use super::wording::{self, SIMULATED_TIMES};
use super::{Action, DeviceKind, Direction, Event, Observer};
use crate::construct::Directive;
use crate::error::{Error, Result};
use crate::mapping::References;

const OPENING: &str = "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [\n";
const CLOSING: &str = "\n]}\n";

pub struct Timeline {
    path: PathBuf,
    /// Or the first error, which waits for the end of the run.
    file: io::Result<Growing>,
    unwritten: String,
    start: Instant,
    process: u32,
    tracks: HashMap<libc::pid_t, Track>,
    /// For each device, the size of each mapping that a clause made, by its start, and their sum.
    mapped: HashMap<usize, (HashMap<u64, u64>, u64)>,
}

#[derive(Default)]
struct Track {
    open_spans: usize,
    directive: Option<Directive>,
    /// The copies that have been started, and their bytes.
    copies: Vec<(&'static str, Direction, u64)>,
    /// The start and the span of the kernel that is running.
    kernel: Option<(Instant, Value)>,
}

impl Timeline {
    pub fn new(path: PathBuf) -> Self {
        let (file, process) = (Growing::create(&path), std::process::id());
        let first = json!({"ph": "M", "pid": process, "name": "process_name", "args": {"name": "ferry"}});
        let (tracks, mapped) = Default::default();
        let unwritten = format!("{OPENING}{first}");
        let mut timeline = Self { path, file, unwritten, start: Instant::now(), process, tracks, mapped };
        timeline.write();
        timeline
    }

    /// Adds an event of phase `phase` that began `ago`.
    fn add(&mut self, phase: &str, thread: libc::pid_t, ago: Duration, mut event: Value) {
        let microseconds = |time: Duration| time.as_nanos() as f64 / 1e3;
        (event["ph"], event["pid"], event["tid"]) = (phase.into(), self.process.into(), thread.into());
        event["ts"] = microseconds(self.start.elapsed().saturating_sub(ago)).into();
        if phase == "X" {
            event["dur"] = microseconds(ago).into();
        }
        self.unwritten += &format!(",\n{event}");
    }

    /// Only a regular file can take its closing back.
    fn write(&mut self) {
        let text = std::mem::take(&mut self.unwritten);
        // A forked child shares its parent's file.
        let Some(output) = self.file.as_mut().ok().filter(|_| self.process == std::process::id()) else {
            return;
        };
        let (is_regular, file) = (output.is_regular(), &mut output.file);
        let written = if is_regular {
            let back = SeekFrom::Current(-(CLOSING.len() as i64));
            file.write_all((text + CLOSING).as_bytes()).and_then(|()| file.seek(back).map(drop))
        } else {
            file.write_all(text.as_bytes())
        };
        if let Err(error) = written {
            _ = std::mem::replace(&mut self.file, Err(error)).map(Growing::abandon);
        }
    }

    fn count_mapped(&mut self, thread: libc::pid_t, device: usize, start: u64, bytes: Option<u64>) {
        let (sizes, sum) = self.mapped.entry(device).or_default();
        match bytes {
            Some(bytes) => *sum += *sizes.entry(start).or_insert(bytes),
            None => *sum -= sizes.remove(&start).unwrap_or(0),
        }
        let counter = json!({"name": format!("mapped on device {device}"), "args": {"bytes": *sum}});
        self.add("C", thread, Duration::ZERO, counter);
    }
}

fn copies(copies: &[(&str, Direction, u64)]) -> Value {
    let name = match copies {
        [] => "attach pointers".into(),
        [(name, direction, _)] => format!("copy {name} {direction} the device"),
        [(_, first, _), ..] if copies.iter().all(|(_, direction, _)| direction == first) => {
            format!("copy {} items {first} the device", copies.len())
        }
        _ => "copy in both directions".into(),
    };
    let bytes = |wanted| -> u64 {
        copies.iter().filter(|(_, direction, _)| *direction == wanted).map(|(.., bytes)| bytes).sum()
    };
    let args = json!({"bytes_to_device": bytes(Direction::ToDevice), "bytes_from_device": bytes(Direction::FromDevice)});
    json!({"cat": "copy", "name": name, "args": args})
}

impl Observer for Timeline {
    fn observe(&mut self, event: &Event) {
        // SAFETY: it has no preconditions.
        let thread = unsafe { libc::gettid() };
        if !self.tracks.contains_key(&thread) && crate::deferred::is_worker() {
            self.add("M", thread, Duration::ZERO, json!({"name": "thread_name", "args": {"name": "nowait"}}));
        }
        let (track, now) = (self.tracks.entry(thread).or_default(), Duration::ZERO);
        match *event {
            Event::Chosen { kind } => {
                let name = match kind {
                    DeviceKind::Gpu => "ferry on a GPU".into(),
                    DeviceKind::Sim => format!("ferry ({SIMULATED_TIMES})"),
                    DeviceKind::Host => "ferry on the host".into(),
                };
                self.add("M", thread, now, json!({"name": "process_name", "args": {"name": name}}));
            }
            Event::Began { directive: Directive::DataEnd, .. } => track.directive = Some(Directive::DataEnd),
            Event::Began { device, site, directive, is_deferred, .. } => {
                (track.open_spans, track.directive) = (track.open_spans + 1, Some(directive));
                let args = json!({"device": device, "file": site.file.to_string_lossy(), "line": site.line});
                self.add(
                    "B",
                    thread,
                    now,
                    json!({"cat": "construct", "name": format!("{} at {site}", directive.title(is_deferred)), "args": args}),
                );
            }
            Event::Data { device, site, item, mapping, action } => {
                if let Action::Copied { direction, bytes, .. } = action {
                    track.copies.push((item.name, direction, bytes));
                }
                let clause = wording::clause(item, track.directive.unwrap_or(Directive::Target));
                let args = json!({"clause": clause, "what": wording::action(site, item, mapping, action)});
                self.add("i", thread, now, json!({"cat": "item", "name": item.name, "s": "t", "args": args}));
                match (action, mapping) {
                    (Action::Created, Some(new)) => {
                        self.count_mapped(thread, device, new.host.start, Some(new.bytes()))
                    }
                    (Action::Released { references: References::Counted(0) }, Some(old)) => {
                        self.count_mapped(thread, device, old.host.start, None);
                    }
                    _ => {}
                }
            }
            Event::CopiedByRoutine { direction, bytes, .. } => {
                track.copies.push(("memory", direction, bytes))
            }
            Event::CopiesFinished { time, .. } => {
                let span = copies(&std::mem::take(&mut track.copies));
                self.add("X", thread, time, span);
                self.write();
            }
            Event::Launching { kernel, wishes, shape, cap, .. } => {
                let why = wording::grant(kernel, wishes, shape, cap);
                let args = json!({"teams": shape.teams, "threads": shape.threads, "why": why});
                track.kernel =
                    Some((Instant::now(), json!({"cat": "kernel", "name": kernel.name, "args": args})));
            }
            Event::KernelFinished { time, counts, .. } => {
                let Some((_, mut span)) = track.kernel.take() else { return };
                if let Some(counts) = counts {
                    span["args"]["times"] = SIMULATED_TIMES.into();
                    span["args"]["warp_instructions"] = counts.warp_instructions.into();
                    span["args"]["global_sectors"] = counts.global_sectors.into();
                }
                self.add("X", thread, time, span);
            }
            Event::Ended { directive } => {
                if directive != Directive::DataBegin {
                    // An untied task may end a region on another thread than it began it.
                    track.open_spans = track.open_spans.saturating_sub(1);
                    self.add("E", thread, now, json!({}));
                }
                self.write();
            }
            Event::RunningOnHost { site } => {
                self.add(
                    "i",
                    thread,
                    now,
                    json!({"cat": "construct", "name": format!("target at {site}, on the host"), "s": "t"}),
                );
                self.write();
            }
            _ => {}
        }
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        for (thread, track) in std::mem::take(&mut self.tracks) {
            if let Some((start, span)) = track.kernel {
                self.add("X", thread, start.elapsed(), span);
            }
            (0..track.open_spans)
                .for_each(|_| self.add("E", thread, Duration::ZERO, json!({"args": {"finished": false}})));
        }
        if self.file.as_ref().is_ok_and(|file| !file.is_regular()) {
            self.unwritten += CLOSING;
        }
        self.write();
        let path = self.path.display();
        self.file.map(drop).map_err(|error| Error::new(format!("cannot write the trace to {path}: {error}")))
    }

    fn last_words(&self) {
        self.file.iter().for_each(Growing::remove_earlier);
    }
}
