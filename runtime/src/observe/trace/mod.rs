//! `FERRY_TRACE`: every mapping, copy and launch on stderr, by variable and line, then the totals.
//!
//! A construct is shown in full, under a number, as soon as it does something new. So the trace keeps
//! its place in the program's output, and a crash cannot take it away. Only the runs that repeat an
//! earlier one are held back, to be given by their numbers and folded into loops.

mod entry;
mod repeats;
mod summary;

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::thread::{self, ThreadId};

use self::entry::TraceEntry;
use self::repeats::{RepeatedRun, Repeats};
use self::summary::Summary;
use super::wording::{self, NumberOf};
use super::{DeviceKind, Event, Observer};
use crate::error::Result;
use crate::process;

/// How many runs are shown that differ from each other only in their numbers.
const SHOWN_VARIANTS: usize = 2;
/// When the remembered entries exceed this, they are forgotten, and shown anew if they recur.
const REMEMBERED_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct Trace {
    /// The construct that each host thread is in.
    running: HashMap<ThreadId, Running>,
    /// The entries that have been shown, with their numbers, by their [`outline`].
    shown: HashMap<String, Vec<(String, u64)>>,
    /// The outlines of what came before the launch in those entries.
    shown_starts: HashSet<String>,
    remembered_bytes: usize,
    last_number: u64,
    /// The entry that the last line belongs to.
    speaking: Option<u64>,
    repeats: Repeats,
    summary: Summary,
}

struct Running {
    entry: TraceEntry,
    /// If it was shown before its kernel ran: its number, and how many bytes of its text have been written.
    started: Option<(u64, usize)>,
}

/// An entry without its sizes and counts. The heading keeps its line.
fn outline(text: &str) -> String {
    let (heading, lines) = text.split_at(text.find('\n').unwrap_or(0));
    let lines = lines.chars().filter(|character| !character.is_ascii_digit());
    heading.chars().chain(lines).collect()
}

fn say(text: impl Display) {
    let text = text.to_string();
    if !text.is_empty() {
        process::flush_stdout();
        process::to_stderr(&text);
    }
}

impl Trace {
    fn catch_up(&mut self) {
        say(self.repeats.take_all());
    }

    /// Shows what is not yet out of an entry, and returns its number.
    fn show(&mut self, text: &str, started: Option<(u64, usize)>) -> u64 {
        self.catch_up();
        let number = match started {
            Some((number, out)) if out == text.len() => return number,
            Some((number, out)) => {
                if self.speaking != Some(number) {
                    say(format_args!("ferry: [{number}] continued\n"));
                }
                say(&text[out..]);
                number
            }
            None => {
                self.last_number += 1;
                say(format_args!("ferry: [{}] {text}", self.last_number));
                self.last_number
            }
        };
        *self.speaking.insert(number)
    }

    /// A kernel may print, fault or never end, so a new entry is shown up to its launch.
    fn launch(&mut self, line: &str) {
        let Some(mut running) = self.running.remove(&thread::current().id()) else { return };
        running.entry.launch(line);
        let text = running.entry.text();
        if self.shown_starts.insert(outline(text)) {
            running.started = Some((self.show(text, None), text.len()));
        }
        self.running.insert(thread::current().id(), running);
    }

    fn end(&mut self, text: &str, started: Option<(u64, usize)>) {
        let outline = outline(text);
        let variants = self.shown.get(&outline).map_or(&[][..], Vec::as_slice);
        let earlier =
            match (variants.iter().find(|(shown, _)| shown == text), variants.get(SHOWN_VARIANTS - 1)) {
                (Some(&(_, number)), _) => Some(RepeatedRun { number, varies: false }),
                (None, last) => last.map(|&(_, number)| RepeatedRun { number, varies: true }),
            };
        if let Some(step) = earlier.filter(|_| started.is_none()) {
            self.speaking = None;
            return self.repeats.push(step);
        }
        let number = self.show(text, started);
        self.remembered_bytes += text.len();
        if self.remembered_bytes > REMEMBERED_BYTES {
            (self.shown, self.shown_starts, self.remembered_bytes) = Default::default();
        }
        self.shown.entry(outline).or_default().push((text.into(), number));
    }

    /// Shows all that was held back, with the constructs that will not end.
    fn stop(&mut self) {
        self.catch_up();
        for Running { mut entry, started } in std::mem::take(&mut self.running).into_values() {
            self.show(entry.text(), started);
        }
    }
}

impl Observer for Trace {
    fn observe(&mut self, event: &Event) {
        self.summary.add(event);
        let thread = thread::current().id();
        match *event {
            Event::Chosen { kind: DeviceKind::Gpu } => say("ferry: kernels run on the GPU\n"),
            Event::Chosen { kind: DeviceKind::Sim } => say("ferry: kernels run on the simulator\n"),
            Event::Chosen { kind: DeviceKind::Host } => {
                say("ferry: target regions run on the host, where nothing is mapped or copied\n");
            }
            Event::Began { device, site, directive, is_deferred, items } => {
                self.running.insert(
                    thread,
                    Running {
                        entry: TraceEntry::new(device, site, directive, is_deferred, items),
                        started: None,
                    },
                );
            }
            Event::Data { item, mapping, action, .. } => {
                if let Some(running) = self.running.get_mut(&thread) {
                    running.entry.act(item, mapping, action);
                }
            }
            Event::Launching { kernel, wishes, shape, cap, .. } => {
                self.launch(&format!(
                    "launch {}: {}",
                    kernel.name,
                    wording::grant(kernel, wishes, shape, cap)
                ));
            }
            Event::Ended { .. } => {
                if let Some(Running { mut entry, started }) = self.running.remove(&thread) {
                    self.end(entry.text(), started);
                }
            }
            Event::CopiedByRoutine { device, direction, bytes } => {
                let bytes = NumberOf(bytes, "byte");
                self.end(
                    &format!("omp_target_memcpy\nferry:   {bytes} copied {direction} device {device}\n"),
                    None,
                );
            }
            Event::RunningOnHost { site } => self.end(&format!("{site}: target, run on the host\n"), None),
            Event::Failing => self.stop(),
            _ => {}
        }
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.stop();
        say(format_args!("{}{}", self.summary.details(), self.summary));
        Ok(())
    }

    fn last_words(&self) {
        process::to_stderr_in_handler(format_args!("{}{}", self.repeats, self.summary));
    }
}
