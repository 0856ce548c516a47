//! Gives each escaping variable a home: in shared memory while the budget lasts, and otherwise in the slab.
//!
//! ```c
//! { int early[2000]; /* a region writes it */ }
//! int hot[10000], cold[10000], sized[n];   // a region writes all three, and `hot` in a loop
//! ```
//!
//! `traffic` estimates that `hot` has more accesses for each byte than `cold`, so it gets shared memory first. `cold`
//! then exceeds the budget of 48 KiB, and goes to the slab. `lifetimes` shows that `early` is dead before `hot` is
//! used, so those two take the same bytes. `sized` has no fixed size, so it goes on the dynamic stack.

use std::collections::BTreeMap;
use std::ops::Range;

use ferry_abi::manifest::Slab;
use ferry_diagnostics::Diagnostic;

use super::ids::ENTRY;
use super::lifetimes::Interference;
use super::points_to::{Object, PointsTo};
use super::sharing::SharingAnalysis;
use super::specialise::Specialised;
use super::traffic::traffic;
use super::{CaptureChoice, Mode, Options, PlacementChoice};
use crate::ir::*;

/// Enough for every scalar. The assembler may pad each shared variable to it.
const ALIGNMENT: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Area {
    /// Shared memory outside the budget: pinned variables and the partial results of reductions.
    Reserved,
    Shared,
    TeamSlab,
    ThreadSlab,
    Dynamic,
}

#[derive(Clone, Debug)]
pub(super) struct Home {
    pub area: Area,
    /// Within the area. A thread's variable in shared memory is an array with an element for each.
    pub bytes: Range<u64>,
}

#[derive(Default)]
pub(super) struct Layout {
    pub homes: BTreeMap<Object, Home>,
    pub budget: u64,
    /// For the variables at fixed offsets. The dynamic stacks are sized for each launch.
    pub slab: Option<Slab>,
    /// Whether each variable in shared memory can have a symbol of its own. The assembler may pad each symbol.
    pub has_slack: bool,
}

impl Layout {
    pub fn size_of(&self, area: Area) -> u64 {
        self.homes.values().filter(|home| home.area == area).map(|home| home.bytes.end).max().unwrap_or(0)
    }

    /// Whether two variables may use the same bytes, at different times.
    pub fn overlap(&self, a: Object, b: Object) -> bool {
        let (Some(a), Some(b)) = (self.homes.get(&a), self.homes.get(&b)) else { return false };
        a.area == b.area
            && (a.area == Area::Dynamic || a.bytes.start < b.bytes.end && b.bytes.start < a.bytes.end)
    }
}

/// With `may_shrink_team`, a pin that does not fit is an error, since it may fit a smaller team.
pub(super) fn place(
    code: &Specialised,
    points_to: &PointsTo,
    sharing: &SharingAnalysis,
    options: &Options,
    may_shrink_team: bool,
) -> Result<Layout, Vec<Diagnostic>> {
    let mut placer =
        Placer { code, sharing, interference: Interference::of(code, sharing), layout: Layout::default() };
    let mut available = code
        .hardware
        .shared_bytes
        .checked_sub(overhead(code, options))
        .ok_or_else(|| vec![too_much_overhead(code)])?;
    let mut contenders = Vec::new();
    // The compiler's scratch comes first, since it has no fallback.
    let (scratch, others): (Vec<_>, Vec<_>) =
        sharing.escaping.iter().partition(|(it, _)| placer.is_scratch(**it));
    for (&object, cause) in scratch.into_iter().chain(others) {
        let variable = placer.variable(object);
        let is_dynamic = variable.size.fixed().is_none() || placer.is_in_recursion(object);
        match variable.pin {
            _ if is_dynamic => {
                placer.layout.homes.insert(object, Home { area: Area::Dynamic, bytes: 0..0 });
            }
            // The fallback of each predefined allocator is the default memory (OpenMP 5.2, 6.2).
            Some(pin @ Pin { memory: Memory::Shared, .. }) => {
                match placer.pin_to_shared(object, pin, available) {
                    Err(error) if may_shrink_team || placer.is_scratch(object) => return Err(vec![*error]),
                    Err(_) => placer.place_in_slab(object),
                    Ok(()) => {}
                }
            }
            None | Some(Pin { memory: Memory::Local, .. })
                if sharing.is_team_variable(object)
                    && !sharing.seen_outside.contains(&object)
                    && !cause.is_size() =>
            {
                contenders.push(object)
            }
            _ => placer.place_in_slab(object),
        }
    }
    available = available.saturating_sub(placer.layout.size_of(Area::Reserved).next_multiple_of(ALIGNMENT));
    placer.layout.budget = match options.placement {
        PlacementChoice::Global => 0,
        _ => options.shared_limit.map_or(available, |limit| limit.min(available)),
    };

    let traffic = traffic(code, points_to, sharing);
    let per_byte = |object: &Object| traffic.get(object).unwrap_or(&0.0) / placer.size(*object).max(1) as f64;
    contenders.sort_by(|a, b| per_byte(b).total_cmp(&per_byte(a)));
    for object in contenders {
        let bytes = placer.first_fit(object, Area::Shared);
        if bytes.end <= placer.layout.budget {
            placer.layout.homes.insert(object, Home { area: Area::Shared, bytes });
        } else {
            placer.place_in_slab(object);
        }
    }
    let padding = ALIGNMENT * placer.layout.homes.len() as u64;
    placer.layout.has_slack = placer.layout.size_of(Area::Shared) + padding <= available;
    placer.size_slab();
    Ok(placer.layout)
}

/// An upper bound on the shared memory that the compiler needs for itself.
fn overhead(code: &Specialised, options: &Options) -> u64 {
    let words = code.module.globals.values().filter(|global| global.instances == Instances::PerTeam);
    let words: u64 = words.map(|global| global.size.next_multiple_of(ALIGNMENT)).sum();
    let captures =
        code.functions().flat_map(|(id, _)| code.regions(id)).map(|region| region.shared.len() as u64).max();
    let has_record = code.shape.mode == Mode::Generic || options.captures == CaptureChoice::Record;
    // Besides the captures: the slab, five values for the stacks, the region's number, its threads, and a broadcast.
    words + ALIGNMENT * if has_record { captures.unwrap_or(0) + 9 } else { 1 }
}

fn too_much_overhead(code: &Specialised) -> Diagnostic {
    let feature = "a kernel whose pinned static variables, capture record and `copyprivate` buffers exceed the shared memory of a team";
    Diagnostic::unsupported(code.module.functions[ENTRY].span, feature)
}

struct Placer<'a> {
    code: &'a Specialised,
    sharing: &'a SharingAnalysis,
    interference: Interference,
    layout: Layout,
}

impl<'a> Placer<'a> {
    fn variable(&self, object: Object) -> &'a Variable {
        self.code.variable(object).expect("only variables escape")
    }

    fn size(&self, object: Object) -> u64 {
        self.variable(object).size.fixed().unwrap_or(0)
    }

    /// Whether several calls' copies of a variable may be alive at once. The compiler's scratch is dead
    /// before the next call.
    fn is_in_recursion(&self, object: Object) -> bool {
        !self.is_scratch(object)
            && matches!(object, Object::Local(function, _) if self.code.instances[function].is_recursive)
    }

    fn pin_to_shared(&mut self, object: Object, pin: Pin, available: u64) -> Result<(), Box<Diagnostic>> {
        let (bytes, name) = (self.first_fit(object, Area::Reserved), self.code.name(object));
        if bytes.end > available {
            let message = format!(
                "{name} cannot live in shared memory: that needs {} bytes, and a team has {available}",
                bytes.end
            );
            return Err(Diagnostic::error("impossible-allocation", pin.span, message).into());
        }
        self.layout.homes.insert(object, Home { area: Area::Reserved, bytes });
        Ok(())
    }

    fn place_in_slab(&mut self, object: Object) {
        let area = if self.sharing.per_thread.contains(&object) { Area::ThreadSlab } else { Area::TeamSlab };
        let bytes = self.first_fit(object, area);
        self.layout.homes.insert(object, Home { area, bytes });
    }

    /// The lowest bytes of an area that no variable alive at the same time has.
    fn first_fit(&self, object: Object, area: Area) -> Range<u64> {
        let is_per_thread = |object| self.sharing.per_thread.contains(&object);
        let (mut size, align) = (self.size(object), self.variable(object).align);
        if is_per_thread(object) && area == Area::Reserved {
            size = size.next_multiple_of(align).saturating_mul(self.code.shape.most_threads().into());
        }
        // A thread's variable shares no bytes, since threads reach it at different times. Nor does the compiler's
        // scratch, where reuse would cost barriers.
        let is_in_the_way = |other: Object| {
            is_per_thread(object)
                || is_per_thread(other)
                || self.is_scratch(object)
                || self.is_scratch(other)
                || self.interference.between(object, other)
        };
        let neighbours =
            self.layout.homes.iter().filter(|(other, home)| home.area == area && is_in_the_way(**other));
        let mut taken: Vec<&Range<u64>> = neighbours.map(|(_, home)| &home.bytes).collect();
        taken.sort_by_key(|bytes| bytes.start);
        let mut start = 0;
        for bytes in taken {
            if start + size <= bytes.start {
                break;
            }
            start = start.max(bytes.end.next_multiple_of(align));
        }
        start..start + size
    }

    fn is_scratch(&self, object: Object) -> bool {
        let variable = self.variable(object);
        variable.source.is_none() && variable.pin.is_some()
    }

    fn size_slab(&mut self) {
        let in_slab = self
            .layout
            .homes
            .iter()
            .filter(|(_, home)| matches!(home.area, Area::TeamSlab | Area::ThreadSlab));
        let Some(align) = in_slab.map(|(object, _)| self.variable(*object).align.max(ALIGNMENT)).max() else {
            return;
        };
        let [bytes_per_team, bytes_per_thread] =
            [self.layout.size_of(Area::TeamSlab).max(1), self.layout.size_of(Area::ThreadSlab)]
                .map(|end| end.next_multiple_of(align));
        self.layout.slab = Some(Slab { bytes_per_team, bytes_per_thread });
    }
}
