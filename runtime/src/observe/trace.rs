//! `FERRY_TRACE`: every mapping, copy and launch on stderr, by variable and line, then the totals.

use ferry_abi::call::MapFlags;

use super::stats::Totals;
use super::{Action, DeviceKind, Direction, Event, Observer, Reason};
use crate::construct::Item;
use crate::error::Result;
use crate::mapping::References;
use crate::process;
use crate::shape::{Shape, Wishes};

#[derive(Default)]
pub struct Trace {
    totals: Totals,
}

fn say(line: &str) {
    process::to_stderr(&format!("ferry: {line}\n"));
}

impl Observer for Trace {
    fn observe(&mut self, event: &Event) {
        self.totals.add(event);
        say(&match *event {
            Event::Chosen { kind: DeviceKind::Gpu } => "kernels run on the GPU".to_owned(),
            Event::Chosen { kind: DeviceKind::Sim } => "kernels run on the simulator".to_owned(),
            Event::Chosen { kind: DeviceKind::Host } => "target regions run on the host".to_owned(),
            Event::Data { device, site, item, action } => format!("{site}: {}", data(device, item, action)),
            Event::CopiedByRoutine { device, direction, bytes } => {
                format!("omp_target_memcpy: copy {} {direction} device {device}", count(bytes, "byte"))
            }
            Event::Launching { device, kernel, wishes, shape } => {
                format!(
                    "{}:{}: launch {} on device {device}: {}",
                    kernel.file,
                    kernel.line,
                    kernel.name,
                    grant(wishes, shape)
                )
            }
            Event::RunningOnHost { site } => format!("{site}: run the region on the host"),
            Event::CopiesFinished { .. } | Event::KernelFinished { .. } => return,
        });
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let totals = self.totals;
        for kernel in &totals.kernels {
            say(&format!(
                "total: {}: {}, {:.6} s",
                kernel.name,
                count(kernel.launches, "launch"),
                kernel.seconds
            ));
        }
        if totals.host_regions > 0 {
            say(&format!("total: {} on the host", count(totals.host_regions, "region")));
        }
        let (to, from) = (count(totals.bytes_to_device, "byte"), count(totals.bytes_from_device, "byte"));
        say(&format!("total: {to} to the device, in {}", count(totals.copies_to_device, "copy")));
        say(&format!("total: {from} from the device, in {}", count(totals.copies_from_device, "copy")));
        let caveat =
            if totals.device == DeviceKind::Sim { " (the simulator's times, not a GPU's)" } else { "" };
        say(&format!(
            "total: {:.6} s in kernels, {:.6} s in copies{caveat}",
            totals.kernel_seconds, totals.transfer_seconds
        ));
        Ok(())
    }
}

fn data(device: usize, item: &Item, action: Action) -> String {
    let name = item.name;
    let how = if item.has(MapFlags::IMPLICIT) { "implicitly " } else { "" };
    match action {
        Action::Created => {
            format!(
                "map `{name}` {how}on device {device}: {}, reference count 1",
                count(item.bytes(), "byte")
            )
        }
        Action::Retained { references, origin } => {
            format!("map `{name}` {how}on device {device}: present as {origin}; reference count {references}")
        }
        Action::Released { references: References::Counted(0) } => {
            format!("unmap `{name}`: reference count 0")
        }
        Action::Released { references } => format!("keep `{name}` mapped: reference count {references}"),
        Action::Absent => format!("skip `{name}`: it is not present on device {device}"),
        Action::LookedUp { origin: Some(origin) } => format!("translate `{name}`: it points into {origin}"),
        Action::LookedUp { origin: None } => {
            format!("leave `{name}` as it is: it points to nothing that is mapped")
        }
        Action::Copied { direction, bytes, reason } => {
            let why = match reason {
                Reason::Created => "it is newly mapped",
                Reason::Removed => "its mapping ends",
                Reason::Always => "the clause says `always`",
                Reason::Update => "`target update` asks for it",
                Reason::Firstprivate => "it is firstprivate",
            };
            format!("copy `{name}` {direction} device {device}: {}, because {why}", count(bytes, "byte"))
        }
        Action::NotCopied { direction } => {
            let why =
                if direction == Direction::ToDevice { "it was already present" } else { "it stays mapped" };
            format!("do not copy `{name}` {direction} device {device}, because {why}")
        }
        Action::Attached => format!("attach the pointer of `{name}` on device {device}"),
    }
}

fn grant(wishes: Wishes, shape: Shape) -> String {
    let granted =
        format!("{} of {}", count(shape.teams.into(), "team"), count(shape.threads.into(), "thread"));
    let asked = [
        wishes.num_teams.map(|teams| format!("num_teams({teams})")),
        wishes.thread_limit.map(|threads| format!("thread_limit({threads})")),
        wishes.iterations.map(|iterations| count(iterations, "iteration")),
    ];
    let asked: Vec<String> = asked.into_iter().flatten().collect();
    if asked.is_empty() { granted } else { format!("{granted}, for {}", asked.join(", ")) }
}

fn count(number: u64, noun: &str) -> String {
    match (number, noun) {
        (1, _) => format!("1 {noun}"),
        (_, "copy") => format!("{number} copies"),
        (_, "launch") => format!("{number} launches"),
        _ => format!("{number} {noun}s"),
    }
}
