//! Copies into host memory that may be read-only, such as a `const` table behind a plain `map(w[0:n])`.
//!
//! Such a copy is harmless if it would change nothing, so the read-only parts are compared instead of written.
//! The kernel is asked before each copy, since the program may change its protections at any time. Catching
//! the fault would take the program's `SIGSEGV` handler, and would not work inside a GPU's driver.

use std::ops::Range;

use crate::error::{Error, Result};

const PAGE: u64 = 4096;
/// The most that is compared at a time.
const BUFFER_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Protection {
    Writable,
    ReadOnly,
    Inaccessible,
}

/// What is known of the host's pages, for the copies of one construct or call.
#[derive(Default)]
pub struct Destinations {
    /// In the order of their addresses, without gaps.
    known: Vec<(Range<u64>, Protection)>,
}

impl Destinations {
    /// Gives the parts of `range` that may be written. The others must hold what the copy would bring already:
    /// `fetch` fills a buffer with that, given the host address that the buffer stands for. `name` gives the
    /// clause or the routine, for an error.
    pub fn writable_parts(
        &mut self,
        range: &Range<u64>,
        name: &dyn Fn() -> String,
        mut fetch: impl FnMut(u64, &mut [u8]) -> Result<()>,
    ) -> Result<Vec<Range<u64>>> {
        self.learn(range);
        let mut writable = Vec::new();
        for (pages, protection) in &self.known {
            let part = pages.start.max(range.start)..pages.end.min(range.end);
            match protection {
                _ if part.is_empty() => {}
                Protection::Writable => writable.push(part),
                Protection::ReadOnly => {
                    let Some(address) = first_change(&part, &mut fetch)? else { continue };
                    return Err(Error::new(format!(
                        "`{}` would change read-only memory on the host",
                        name()
                    ))
                    .note(format!("the first change there is at byte {} of the copy", address - range.start))
                    .help(
                        "make the host's memory writable, or do not copy into it: `map(to: ...)` only sends",
                    ));
                }
                Protection::Inaccessible => {
                    let message =
                        format!("`{}` copies to host memory that is gone or allows no access", name());
                    return Err(Error::new(message)
                        .note(format!("that memory starts at byte {} of the copy", part.start - range.start))
                        .help("check the length, and keep the host's memory until the copy is made"));
                }
            }
        }
        Ok(writable)
    }

    pub fn are_writable(&mut self, range: &Range<u64>) -> bool {
        self.learn(range);
        let mut met =
            self.known.iter().filter(|(pages, _)| pages.start < range.end && range.start < pages.end);
        met.all(|(_, protection)| *protection == Protection::Writable)
    }

    /// Finds out about `range` at one go, which spares a question for each of the copies inside it.
    pub fn learn(&mut self, range: &Range<u64>) {
        let ends = self.known.first().zip(self.known.last());
        if ends.is_some_and(|((first, _), (last, _))| first.start <= range.start && range.end <= last.end) {
            return;
        }
        let pages = range.start / PAGE * PAGE..range.end.saturating_add(PAGE - 1) / PAGE * PAGE;
        // SAFETY: `errno` is the thread's own, and the program's value is put back.
        let errno = unsafe { *libc::__errno_location() };
        let listed = if is_one_writable_mapping(&pages) { None } else { listed_protections() };
        self.known = listed.unwrap_or_else(|| vec![(pages, Protection::Writable)]);
        // SAFETY: as above.
        unsafe { *libc::__errno_location() = errno };
    }
}

/// The size of the stretch of accessible pages that holds an address, or zero.
pub fn accessible_bytes_round(address: u64) -> u64 {
    let listed = listed_protections().unwrap_or_default();
    let holds = |(pages, protection): &(Range<u64>, _)| {
        pages.contains(&address) && *protection != Protection::Inaccessible
    };
    listed.into_iter().find(holds).map_or(0, |(pages, _)| pages.end - pages.start)
}

fn first_change(
    range: &Range<u64>,
    fetch: &mut impl FnMut(u64, &mut [u8]) -> Result<()>,
) -> Result<Option<u64>> {
    let mut buffer = vec![0; BUFFER_BYTES.min((range.end - range.start) as usize)];
    for start in range.clone().step_by(BUFFER_BYTES) {
        let new = &mut buffer[..BUFFER_BYTES.min((range.end - start) as usize)];
        fetch(start, new)?;
        // SAFETY: the kernel has said that these bytes are readable, and nothing can write them.
        let old = unsafe { std::slice::from_raw_parts(start as *const u8, new.len()) };
        if old != new {
            return Ok((start..)
                .zip(old.iter().zip(new))
                .find(|(_, (old, new))| old != new)
                .map(|(at, _)| at));
        }
    }
    Ok(None)
}

/// The usual case, in three system calls at most, however many pages there are.
fn is_one_writable_mapping(pages: &Range<u64>) -> bool {
    // SAFETY: this prepares the page as a write would, and changes no byte.
    let is_writable =
        |page: u64| unsafe { libc::madvise(page as _, PAGE as usize, libc::MADV_POPULATE_WRITE) == 0 };
    let (first, last) = (pages.start, pages.end - PAGE);
    // `mremap` fails with EFAULT if its range spans mappings, as one with two protections does. Otherwise it
    // fails with ENOMEM, since the page that it is asked to grow into is taken.
    let lie_in_one_mapping = || {
        // SAFETY: it may not move the pages, and cannot grow them.
        unsafe { libc::mremap(first as _, (last - first) as usize, (pages.end - first) as usize, 0) };
        std::io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM)
    };
    is_writable(last) && (first == last || is_writable(first) && lie_in_one_mapping())
}

/// The whole address space, as proc_pid_maps(5) lists it.
fn listed_protections() -> Option<Vec<(Range<u64>, Protection)>> {
    let text = std::fs::read("/proc/thread-self/maps").ok()?;
    let mut listed: Vec<(Range<u64>, Protection)> = Vec::new();
    let mut reach = |end: u64, protection| match listed.last_mut() {
        // Another thread may change the list while it is read, so that its lines overlap.
        Some((last, _)) if end <= last.end => {}
        Some((last, same)) if *same == protection => last.end = end,
        last => {
            let start = last.map_or(0, |(last, _)| last.end);
            listed.push((start..end, protection));
        }
    };
    for line in String::from_utf8_lossy(&text).lines() {
        let (start, rest) = line.split_once('-')?;
        let (end, rights) = rest.split_once(' ')?;
        let protection = match rights.as_bytes() {
            [_, b'w', ..] => Protection::Writable,
            [b'r', ..] => Protection::ReadOnly,
            _ => Protection::Inaccessible,
        };
        reach(u64::from_str_radix(start, 16).ok()?, Protection::Inaccessible);
        reach(u64::from_str_radix(end, 16).ok()?, protection);
    }
    reach(u64::MAX, Protection::Inaccessible);
    Some(listed)
}
