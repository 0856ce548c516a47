//! Tells a fault on the simulator in the program's terms: its lines, its variables, and what to change.

use std::path::Path;

use ferry_abi::call::MapFlags;
use ferry_abi::manifest::Kernel;
use ferry_simulator::{Fault, FaultKind, Location, Site, Space, WaitReason, Waiter};

use crate::construct::Construct;
use crate::error::Error;
use crate::mapping::{Origin, Table};
use crate::observe::{check, record};
use crate::unified;

/// Offsets from a null pointer land below this. Linux maps nothing there.
const NULL_PAGES_END: u64 = 1 << 16;
/// User space on x86-64 ends here.
const HOST_ADDRESSES_END: u64 = 1 << 47;
/// A recursion can be thousands deep, and a deadlock can hold as many teams.
const MOST_REMARKS: usize = 6;

pub fn explain(fault: &Fault, kernel: &Kernel, construct: &Construct, table: &Table) -> Error {
    let context = FaultContext { fault, kernel, construct, table, address: fault.address.unwrap_or(0) };
    let mut locations = context.user_locations(&fault.backtrace);
    let mut error = context.describe();
    if let Some(innermost) = locations.next() {
        error = error.at(&innermost.file, innermost.line);
    }
    let mut callers: Vec<_> = locations.map(|location| (&location.file, location.line)).collect();
    callers.dedup();
    for (file, line) in callers.into_iter().take(MOST_REMARKS) {
        error = error.note(format!("called from {file}:{line}"));
    }
    let region = format!("in kernel {}, the target region at {}:{}", kernel.name, kernel.file, kernel.line);
    error = match fault.kind {
        FaultKind::Deadlock { .. } | FaultKind::BadLaunch(_) => error.note(region),
        _ => error.note(format!("thread {} of team {}, {region}", fault.thread[0], fault.team[0])),
    };
    match context.checker_code() {
        Some(code) => error
            .note(format!("`ferry check` may find more, and `ferry explain --code {code}` gives an example")),
        None => error,
    }
}

struct FaultContext<'a> {
    fault: &'a Fault,
    kernel: &'a Kernel,
    construct: &'a Construct,
    table: &'a Table,
    address: u64,
}

impl FaultContext<'_> {
    /// Innermost first, without the device library, whose source is on nobody's disk.
    fn user_locations<'s>(&self, backtrace: &'s [Site]) -> impl Iterator<Item = &'s Location> {
        let is_users = |file: &str| file == self.kernel.file || Path::new(file).is_file();
        let locations = backtrace.iter().flat_map(|site| &site.locations);
        locations.filter(move |location| location.line > 0 && is_users(&location.file))
    }

    fn place(&self, backtrace: &[Site]) -> String {
        let location = self.user_locations(backtrace).next();
        location.map_or("a place in ferry's own code".to_owned(), |at| format!("{}:{}", at.file, at.line))
    }

    /// What `ferry check` calls this mistake, unless it is the one that runs the program.
    fn checker_code(&self) -> Option<&'static str> {
        match self.fault.kind {
            _ if check::checker().is_some() && !record::is_on() => None,
            FaultKind::UnmappedAddress if unified::is_on() => None,
            FaultKind::UnmappedAddress if (NULL_PAGES_END..HOST_ADDRESSES_END).contains(&self.address) => {
                Some("unmapped-access")
            }
            FaultKind::ForeignStack { .. } => Some("foreign-stack-access"),
            FaultKind::DivergedBarrier { .. } | FaultKind::MismatchedBarrier { .. } => {
                Some("barrier-divergence")
            }
            _ => None,
        }
    }

    fn describe(&self) -> Error {
        match &self.fault.kind {
            FaultKind::UnmappedAddress => self.stray_pointer(),
            &FaultKind::OutOfBounds { space: Space::Global, base, size } => {
                self.outside_allocation(base, size)
            }
            FaultKind::WriteToConstant if self.address < HOST_ADDRESSES_END => {
                Error::new(format!("the kernel writes read-only memory of the host (address {:#x})", self.address))
            }
            FaultKind::UseAfterFree { .. } => {
                Error::new("the kernel uses device memory that was unmapped or freed")
                    .help("keep the data mapped for as long as the device holds a pointer to it")
            }
            &FaultKind::ForeignStack { team, thread } => self.foreign_stack(team, thread),
            FaultKind::Assertion { message, file, line, function }
                if &**function == ferry_abi::manifest::COMPILER_CHECK =>
            {
                Error::new(message.to_string()).at(&**file, *line)
            }
            FaultKind::Assertion { message, file, line, function } => {
                Error::new(format!("assertion `{message}` failed in {function}")).at(&**file, *line)
            }
            FaultKind::Deadlock { waiters } => self.deadlock(waiters),
            FaultKind::DivergedBarrier { other } | FaultKind::MismatchedBarrier { other } => {
                Error::new("the threads of a team reach different barriers")
                    .note(format!("the others wait at {}", self.place(std::slice::from_ref(other))))
                    .help("every thread of a parallel region must meet the same barriers, in the same order")
            }
            FaultKind::StackOverflow { .. } => {
                Error::new(&self.fault.kind).help("recurse less deeply, or make the local arrays smaller")
            }
            FaultKind::StaleLoad => Error::new("the kernel reads memory as constant that it has written itself")
                .help("no other pointer may write what a `restrict` pointer reads; if none does, this is a bug in ferry"),
            FaultKind::Misaligned { .. } if self.may_be_poison() => self.stray_pointer(),
            kind => match self.fault.address {
                Some(address) => Error::new(format!("{kind}, at address {address:#x}")),
                None => Error::new(kind),
            },
        }
    }

    /// Poison is all ones, so an aligned offset from a pointer that was never set is small and odd.
    fn may_be_poison(&self) -> bool {
        self.address.wrapping_add(1) < NULL_PAGES_END && self.address % 2 == 1
    }

    fn stray_pointer(&self) -> Error {
        let address = self.address;
        if self.may_be_poison() {
            let or_null = if address == u64::MAX { "" } else { "is null or " };
            return Error::new(format!("the kernel follows a pointer that {or_null}was never given a value"))
                .help("memory that is mapped with `alloc` or `from` starts undefined on the device");
        }
        if address < NULL_PAGES_END {
            return Error::new(format!("the kernel follows a null pointer (address {address:#x})"));
        }
        if address >= HOST_ADDRESSES_END || unified::is_on() {
            return Error::new(format!("the kernel follows a wild pointer (address {address:#x})"));
        }
        let error = Error::new(format!("the kernel follows a host pointer (address {address:#x})"));
        if let Some(mapping) = self.table.holding(address) {
            return error
                .note(format!("that is the host's copy of {}", mapping.origin))
                .help("the pointer was copied as plain bytes; map an array section through it, as in `map(s.p[0:n])`");
        }
        let unmapped = self.construct.items.iter().filter(|item| {
            item.range.is_empty()
                && !item.has(MapFlags::FIRSTPRIVATE)
                && (NULL_PAGES_END..=address).contains(&item.base)
                && self.table.matching(item.range.start).is_none()
        });
        let error = match unmapped.max_by_key(|item| item.base) {
            Some(item) => {
                let name = item.name.split('[').next().unwrap_or(item.name);
                error
                    .note(format!("what `{name}` points to is not mapped"))
                    .help(format!("add a map clause with an array section, such as `map({name}[0:n])`"))
            }
            None => error
                .note("what it points to is not mapped, and mapping a struct does not map what its members point to")
                .help("add a map clause with an array section, such as `map(p[0:n])` or `map(s.p[0:n])`"),
        };
        error.help("if the program is written for unified memory, compile it with -fopenmp-force-usm")
    }

    fn outside_allocation(&self, base: u64, size: u64) -> Error {
        let mapping = self.table.iter().find(|mapping| mapping.device == base);
        let offset = self.address.wrapping_sub(base) as i64;
        let side = if offset < 0 { "before the start" } else { "past the end" };
        let what =
            mapping.map_or("a block of device memory".to_owned(), |mapping| mapping.origin.to_string());
        let error = Error::new(format!("the kernel reaches {side} of {what}"))
            .note(format!("it has {size} bytes, and the access is at byte {offset}"));
        match mapping.map(|mapping| mapping.origin) {
            Some(Origin::Clause { .. }) => {
                error.help("check the index, or map more: a section is `[first:length]`, counted in elements")
            }
            _ => error,
        }
    }

    fn foreign_stack(&self, team: u64, thread: u32) -> Error {
        let exposed = &self.kernel.exposed;
        let accessed_at = |line| exposed.iter().filter(move |variable| variable.access_lines.contains(&line));
        let line = self
            .fault
            .locations()
            .map(|location| location.line)
            .find(|&line| accessed_at(line).next().is_some());
        let suspects: Vec<_> =
            line.map_or_else(|| exposed.iter().collect(), |line| accessed_at(line).collect());
        let names: Vec<_> = suspects.iter().map(|variable| format!("`{}`", variable.name)).collect();
        let what = if names.is_empty() { "a variable".to_owned() } else { names.join(" or ") };
        let mut error =
            Error::new(format!("the kernel reaches {what} on another thread's stack")).note(format!(
                "the stack is that of thread {thread} of team {team}; on a GPU, no other thread can see it"
            ));
        for variable in &suspects {
            error = error.note(format!("`{}` is declared at line {}", variable.name, variable.declared_line));
        }
        if suspects.is_empty() {
            return error;
        }
        error.help("without --placement=local, ferry moves such a variable to shared or global memory")
    }

    fn deadlock(&self, waiters: &[Waiter]) -> Error {
        let mut error = Error::new("deadlock: no thread of the kernel can go on");
        for waiter in waiters.iter().take(MOST_REMARKS) {
            let who = match waiter.threads.as_slice() {
                [only] => format!("thread {only} of team {} waits", waiter.team[0]),
                threads => format!("{} threads of team {} wait", threads.len(), waiter.team[0]),
            };
            let why = match waiter.reason {
                WaitReason::Barrier(_) => "at a barrier",
                WaitReason::Lanes(_) => "for the rest of the warp",
                WaitReason::Spinning => "for a lock or a flag",
            };
            error = error.note(format!("{who} {why}, at {}", self.place(&waiter.backtrace)));
        }
        error
    }
}
