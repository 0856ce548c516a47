//! The end of the trace: totals by variable, by kernel, and for the run.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt::{self, Display, Write};

use crate::construct::DirectiveSite;
use crate::observe::stats::Totals;
use crate::observe::wording::{NumberOf, SIMULATED_TIMES};
use crate::observe::{Action, DeviceKind, Direction, Event};

/// Of those that are copied again and again, the ones that move the most bytes are listed.
const LISTED_VARIABLES: usize = 8;

#[derive(Default)]
pub struct Summary {
    totals: Totals,
    variables: HashMap<(DirectiveSite, &'static str), Traffic>,
    spared_copies: u64,
    deferred: u64,
    /// The constructs that are running, and the most that ever were.
    running: u64,
    most_running: u64,
}

#[derive(Default)]
struct Traffic {
    copies: u64,
    to_device: u64,
    from_device: u64,
}

impl Traffic {
    /// A variable that was copied only once needs no total, since its entry shows that copy.
    fn is_repeated(&self) -> bool {
        self.copies > u64::from(self.to_device > 0) + u64::from(self.from_device > 0)
    }
}

impl Summary {
    pub fn add(&mut self, event: &Event) {
        self.totals.add(event);
        match *event {
            Event::Data { site, item, action: Action::Copied { direction, bytes, .. }, .. } => {
                let traffic = self.variables.entry((site, item.name)).or_default();
                traffic.copies += 1;
                match direction {
                    Direction::ToDevice => traffic.to_device += bytes,
                    Direction::FromDevice => traffic.from_device += bytes,
                }
            }
            Event::Data { action: Action::NotCopied { .. }, .. } => self.spared_copies += 1,
            Event::Began { is_deferred, .. } => {
                (self.deferred, self.running) = (self.deferred + u64::from(is_deferred), self.running + 1);
                self.most_running = self.most_running.max(self.running);
            }
            Event::Ended { .. } => self.running -= 1,
            _ => {}
        }
    }

    /// The lines for variables and kernels.
    pub fn details(&self) -> String {
        let mut text = String::new();
        let mut variables: Vec<_> =
            self.variables.iter().filter(|(_, traffic)| traffic.is_repeated()).collect();
        variables.sort_by_key(|((site, name), traffic)| {
            (Reverse(traffic.to_device + traffic.from_device), site.file, site.line, site.id, *name)
        });
        for ((site, name), Traffic { copies, to_device, from_device }) in
            variables.iter().take(LISTED_VARIABLES)
        {
            let (copies, to_device) = (NumberOf(*copies, "copy"), NumberOf(*to_device, "byte"));
            _ = writeln!(
                text,
                "ferry: total: {name} at {site}: {copies}, {to_device} to the device, {from_device} from it"
            );
        }
        if let Some(more @ 1..) = variables.len().checked_sub(LISTED_VARIABLES) {
            _ = writeln!(
                text,
                "ferry: total: and {} that moved no more than these",
                NumberOf(more as u64, "item")
            );
        }
        for kernel in &self.totals.kernels {
            _ = write!(text, "ferry: total: kernel {}: {}", kernel.name, NumberOf(kernel.launches, "launch"));
            _ = match self.totals.device {
                DeviceKind::Gpu => writeln!(text, ", {:.6} s", kernel.seconds),
                DeviceKind::Sim | DeviceKind::Host => writeln!(text),
            };
        }
        text
    }
}

/// The lines for the whole run. It allocates nothing.
impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let totals = &self.totals;
        if totals.host_regions > 0 {
            writeln!(f, "ferry: total: {} on the host", NumberOf(totals.host_regions, "target region"))?;
        }
        writeln!(
            f,
            "ferry: total: {} to the device in {}, {} from it in {}",
            NumberOf(totals.bytes_to_device, "byte"),
            NumberOf(totals.copies_to_device, "copy"),
            NumberOf(totals.bytes_from_device, "byte"),
            NumberOf(totals.copies_from_device, "copy"),
        )?;
        if self.spared_copies > 0 {
            writeln!(
                f,
                "ferry: total: {} not made, as the data was present",
                NumberOf(self.spared_copies, "copy")
            )?;
        }
        if self.deferred > 0 {
            let (deferred, most) = (NumberOf(self.deferred, "construct"), self.most_running);
            writeln!(f, "ferry: total: {deferred} with nowait; the most that ran at once was {most}")?;
        }
        let (kernels, copies) = (totals.kernel_seconds, totals.transfer_seconds);
        let times = format_args!("ferry: total: {kernels:.6} s in kernels, {copies:.6} s in copies");
        match totals.device {
            DeviceKind::Gpu => writeln!(f, "{times}"),
            DeviceKind::Sim => writeln!(f, "{times} ({SIMULATED_TIMES})"),
            DeviceKind::Host => Ok(()),
        }
    }
}
