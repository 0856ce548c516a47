//! Tells whether different iterations of a loop can touch the same bytes.
//!
//! ```c
//! for (int j = 0; j < ny; j++)
//!   for (int k = 0; k < nz; k++)
//!     a[(i * ny + j) * nz + k] += 1;
//! ```
//!
//! The offset is `8·i·ny·nz + 8·nz·j + 8·k`. An access has 8 bytes, and `k` moves it by no less, so the `k` loop covers
//! `8·nz` bytes. `j` moves it by no less than that. An offset whose terms nest like this, as the digits of a number do,
//! is different for each `j`. Nothing else is proved. Where the pitch of a row is another variable than its length, only
//! the running kernel can tell whether the terms nest. A loop over [`blocks`](super::blocks) and the one inside a block make
//! one digit.

use std::ops::Range;

use index_vec::IndexVec;

use super::behaviour::{Behaviour, Event, KERNEL, ScopeId};
use super::blocks::Blocks;
use super::legality::SHORT_LOOP;
use super::value::{Atom, AtomId, Polynomial};
use crate::ir::Scalar;

/// With an index that wraps at 2³², a longer step could come round to the same element within one array.
const LONGEST_WRAPPING_STEP: i64 = 4096;

pub(super) struct Dependences<'a> {
    found: &'a Behaviour,
    /// For each argument, whether it leads to memory that no other such argument does, unless both only read it.
    is_distinct: Vec<bool>,
    /// The atoms that come from memory which the kernel may write. Two of their values may differ.
    is_unstable: IndexVec<AtomId, bool>,
}

/// The bytes that an access touches, as a function of the loops' indices.
struct Footprint {
    /// The part of the offset that no loop in question changes, without the constant.
    fixed: Polynomial,
    bytes: Range<i64>,
    /// That of the loop whose iterations are to be told apart.
    own: Term,
    /// If that term is for a pair of loops: the length of a block, and whether the own loop is the outer one.
    part: Option<(Polynomial, bool)>,
    inner: Vec<Term>,
    /// What must be at least 1 for the access to happen.
    positive: Vec<Polynomial>,
}

/// An index's part of an offset.
#[derive(Clone)]
struct Term {
    step: Polynomial,
    /// The index is below it.
    bound: Option<Polynomial>,
}

impl Term {
    fn forwards(self) -> Option<Self> {
        let is_backward = self.step.0.values().all(|factor| *factor < 0);
        Some(Self { step: Polynomial::default().plus(if is_backward { -1 } else { 1 }, &self.step)?, ..self })
    }
}

/// The bytes that two accesses touch. If its terms nest, the accesses meet only where the indices of their loops are equal.
pub(super) struct Digits {
    width: i64,
    terms: Vec<Term>,
    /// See [`Footprint::positive`].
    positive: Vec<Polynomial>,
    wraps: bool,
}

impl<'a> Dependences<'a> {
    pub fn new(found: &'a Behaviour, is_distinct: Vec<bool>) -> Self {
        let mut this = Self { found, is_distinct, is_unstable: IndexVec::new() };
        let mut writes: Vec<&Event> = found.events.iter().filter(|event| event.writes()).collect();
        writes.retain(|event| found.may_be_pointed_to(event));
        let has_unseen_writes = found.hindrances().next().is_some();
        this.is_unstable = found.tainted(|atom| {
            let Atom::Load(address, ty, is_typed) = &found.atoms[atom].atom else { return false };
            let Some((base, offset)) = found.split(address).filter(|_| !has_unseen_writes) else {
                return true;
            };
            let (bytes, ty) = (Some(ty.size()), is_typed.then_some(*ty));
            writes.iter().any(|write| {
                this.may_overlap(
                    write,
                    &Event {
                        base,
                        offset: offset.clone(),
                        bytes,
                        ty,
                        reduced_in: None,
                        scope: KERNEL,
                        ..(*write).clone()
                    },
                )
            })
        });
        this
    }

    /// The walk takes two loads from one address to be equal. It must not have relied on that, if they may differ.
    pub fn is_reliable(&self) -> bool {
        !self.found.cancelled.iter().any(|atom| self.is_unstable[*atom])
    }

    /// Whether a write and another access of the same loop may touch the same byte. Their types do not keep two arrays
    /// apart, since a store may give allocated memory a new type, as when `double`s become `float`s in place.
    pub fn may_meet(&self, write: &Event, other: &Event, inner: ScopeId) -> bool {
        let is_named =
            |event: &Event| matches!(self.found.atoms[event.base].atom, Atom::Argument(_) | Atom::Global(_));
        let may_convert = (write.base == other.base || is_named(write) && is_named(other))
            && other.ty != Some(Scalar::Pointer)
            && (other.writes() || !self.stays(other, inner));
        self.may_overlap(&Event { ty: write.ty.filter(|_| !may_convert), ..write.clone() }, other)
    }

    /// Whether two accesses may touch the same byte, while that keeps its type.
    pub fn may_overlap(&self, a: &Event, b: &Event) -> bool {
        let [first, second] = [a, b].map(|event| &self.found.atoms[event.base].atom);
        let is_distinct = |atom: &Atom| match atom {
            Atom::Argument(index) => self.is_distinct[*index],
            other => matches!(other, Atom::Global(_)),
        };
        let is_reduced_apart =
            |a: &Event, b: &Event| a.reduced_in.is_some_and(|region| self.found.is_within(b.scope, region));
        match (first, second) {
            _ if is_reduced_apart(a, b) || is_reduced_apart(b, a) => false,
            _ if a.ty.zip(b.ty).is_some_and(|(a, b)| a != b) => false,
            (Atom::Variable(_) | Atom::Argument(_) | Atom::Global(_), _) if a.base == b.base => {
                let bytes = |event: &Event| {
                    let start = event.offset.sum.as_constant()?;
                    Some(start..start.checked_add_unsigned(event.bytes?)?)
                };
                bytes(a).zip(bytes(b)).is_none_or(|(a, b)| a.start < b.end && b.start < a.end)
            }
            (Atom::Variable(variable), other) | (other, Atom::Variable(variable)) => {
                self.found.escaped.contains(variable)
                    && !matches!(other, Atom::Variable(_) | Atom::Argument(_) | Atom::Global(_))
            }
            _ => !(is_distinct(first) && is_distinct(second)),
        }
    }

    /// Whether an atom is the same wherever it stands, throughout one run of a scope.
    pub fn is_steady(&self, atom: AtomId, during: ScopeId) -> bool {
        !self.is_unstable[atom] && !self.found.varies_in(atom, during)
    }

    /// Whether nothing that the kernel writes enters into an access's address.
    pub fn has_stable_address(&self, event: &Event) -> bool {
        !event.offset.sum.atoms().chain([event.base]).any(|atom| self.is_unstable[atom])
    }

    /// Whether an access goes to one place in all iterations of a loop.
    pub fn stays(&self, event: &Event, scope: ScopeId) -> bool {
        !event.offset.sum.atoms().chain([event.base]).any(|atom| self.found.varies_in(atom, scope))
    }

    /// Two accesses' offsets as one, if they differ only by constants and the inner loops' indices throughout one run of the
    /// scope `during`. Each comes with its loop, which must have one dimension.
    pub fn digits(&self, during: ScopeId, accesses: [(&Event, ScopeId); 2]) -> Option<Digits> {
        let [a, b] = accesses.map(|(event, scope)| self.footprint(during, event, scope));
        let ((a, b), [(first, _), (second, _)]) = (a.zip(b)?, accesses);
        (first.base == second.base && a.fixed == b.fixed && a.own.step == b.own.step && a.part == b.part)
            .then_some(())?;
        let width = a.bytes.end.max(b.bytes.end).saturating_sub(a.bytes.start.min(b.bytes.start));
        let mut inner = a.inner;
        for term in b.inner {
            match inner.iter_mut().find(|known| known.step == term.step) {
                Some(known) => known.bound = larger(known.bound.take(), term.bound),
                None => inner.push(term),
            }
        }
        let own = Term { bound: larger(a.own.bound, b.own.bound), ..a.own };
        let terms = inner.into_iter().chain([own]).map(Term::forwards).collect::<Option<_>>()?;
        let wraps = first.offset.wraps || second.offset.wraps;
        Some(Digits { width, terms, positive: [a.positive, b.positive].concat(), wraps })
    }

    fn footprint(&self, during: ScopeId, event: &Event, own_loop: ScopeId) -> Option<Footprint> {
        let found = self.found;
        let is_steady = |atom: AtomId| self.is_steady(atom, during);
        let steady_bound =
            |trips| Some(found.bound(trips)).filter(|bound| bound.atoms().all(is_steady)).cloned();
        let (mut fixed, mut steps) = (Polynomial::default(), Vec::<((ScopeId, usize), Polynomial)>::new());
        for (atoms, factor) in event.offset.sum.0.iter().filter(|(atoms, _)| !atoms.is_empty()) {
            let (steady, changing): (Vec<AtomId>, Vec<AtomId>) =
                atoms.iter().partition(|atom| is_steady(**atom));
            let part = Polynomial::term(steady, *factor);
            let sum = match changing[..] {
                [] => &mut fixed,
                [only] if let Atom::Index(scope, place) = found.atoms[only].atom => {
                    let known = steps.iter().position(|(index, _)| *index == (scope, place));
                    steps.extend(known.is_none().then(|| ((scope, place), Polynomial::default())));
                    let last = steps.len() - 1;
                    &mut steps[known.unwrap_or(last)].1
                }
                _ => return None,
            };
            *sum = sum.plus(1, &part)?;
        }
        let is_own = |(scope, _): (ScopeId, usize)| scope == own_loop && found.scopes[scope].trips.len() == 1;
        let (mut own, mut part, mut inner) = (None, None, Vec::<Term>::new());
        // Inner loops come first.
        steps.sort_by_key(|(index, _)| *index);
        while let Some((index @ (scope, place), step)) = steps.pop() {
            let trips = &found.scopes[scope].trips[place];
            let (mut term, mut is_own_term) =
                (Term { step: step.clone(), bound: steady_bound(trips) }, is_own(index));
            let is_stable = !event.offset.wraps && !trips.sum.atoms().any(|atom| self.is_unstable[atom]);
            let pair = Blocks::of(found, trips).filter(|_| is_stable).find_map(|blocks| {
                let is_fixed = blocks.length.atoms().chain(blocks.total.atoms()).all(is_steady);
                let outer = (blocks.outer, blocks.length.times(&step).filter(|_| is_fixed)?);
                Some((steps.iter().position(|it| *it == outer)?, blocks))
            });
            if let Some((at, Blocks { outer, length, total })) = pair {
                steps.remove(at);
                (term.bound, is_own_term) = (Some(total), is_own_term || is_own(outer));
                part = part.or(is_own_term.then(|| (length, is_own(outer))));
            }
            match is_own_term {
                true => own = Some(term),
                false if inner.iter().any(|known| known.step == step) => return None,
                false => inner.push(term),
            }
        }
        let start = event.offset.sum.constant_part();
        let running = found.outwards(event.scope).flat_map(|scope| &found.scopes[scope].trips);
        is_steady(event.base).then_some(())?;
        Some(Footprint {
            fixed,
            bytes: start..start.checked_add_unsigned(event.bytes?)?,
            own: own?,
            part,
            inner,
            positive: running.filter_map(steady_bound).collect(),
        })
    }
}

fn larger(a: Option<Polynomial>, b: Option<Polynomial>) -> Option<Polynomial> {
    let (a, b) = a.zip(b)?;
    Some(if a.plus(-1, &b)?.as_constant()? >= 0 { a } else { b })
}

impl Digits {
    pub fn nest(&self) -> bool {
        let is_short =
            |term: &Term| term.step.as_constant().is_some_and(|step| step <= LONGEST_WRAPPING_STEP);
        (!self.wraps || matches!(&self.terms[..], [only] if is_short(only)))
            && terms_nest(self.width, self.terms.clone(), self.positive.clone())
    }

    /// Values that make the terms nest if none is negative. `None` unless that is likely.
    pub fn gaps(&self) -> Option<Vec<Polynomial>> {
        // A longer stride has more variables in its product.
        let rank = |term: &Term| (term.step.0.keys().map(Vec::len).max(), term.step.as_constant());
        let mut terms: Vec<&Term> = self.terms.iter().collect();
        terms.sort_by_key(|term| rank(term));
        let has_room = |pair: &[&Term]| match [pair[0], pair[1]].map(|it| it.step.as_constant()) {
            [Some(short), Some(long)] => long / SHORT_LOOP >= short,
            _ => rank(pair[0]) < rank(pair[1]),
        };
        (terms.len() > 1 && terms.windows(2).all(has_room)).then_some(())?;
        let (mut covered, mut gaps) = (Some(Polynomial::constant(self.width)), Vec::new());
        for Term { step, bound } in &terms {
            gaps.push(step.plus(-1, &covered?)?);
            covered = bound.as_ref().and_then(|bound| bound.times(step));
        }
        // A bound may be right only modulo 2³², and so may the offsets if they wrap.
        let below_2_32 = |value: &Polynomial| Polynomial::constant(u32::MAX.into()).plus(-1, value);
        for term in &terms[..terms.len() - usize::from(!self.wraps)] {
            gaps.extend([term.bound.clone()?, below_2_32(term.bound.as_ref()?)?]);
        }
        if self.wraps {
            gaps.push(below_2_32(&covered?)?);
        }
        gaps.retain(|gap| gap.as_constant().is_none_or(|it| it < 0));
        gaps.iter().all(|gap| gap.as_constant().is_none()).then_some(gaps)
    }
}

/// Whether the terms can be put in an order in which each one's step is at least what those before it cover.
fn terms_nest(width: i64, mut terms: Vec<Term>, mut positive: Vec<Polynomial>) -> bool {
    let mut covered = Some(Polynomial::constant(width));
    while !terms.is_empty() {
        let Some(extent) = &covered else { return false };
        let clears =
            |term: &Term| term.step.plus(-1, extent).is_some_and(|gap| is_at_least_zero(&gap, &positive));
        // Of two that clear it, the one with the shorter step must come first.
        let is_shortest = |term: &Term| {
            let is_no_shorter = |other: &Term| {
                other.step.plus(-1, &term.step).is_some_and(|gap| is_at_least_zero(&gap, &positive))
            };
            terms.iter().filter(|other| clears(other)).all(is_no_shorter)
        };
        let next =
            terms.iter().position(|term| clears(term) && is_shortest(term)).or(terms.iter().position(clears));
        let Some(Term { step, bound }) = next.map(|at| terms.swap_remove(at)) else { return false };
        covered = bound.and_then(|bound| bound.times(&step));
        positive.push(step);
    }
    true
}

/// Holds for a constant that is, and for a multiple of one of the `positive` values that a constant does not outweigh.
pub(super) fn is_at_least_zero(value: &Polynomial, positive: &[Polynomial]) -> bool {
    let follows_from = |known: &Polynomial| {
        let (atoms, unit) = known.0.last_key_value().filter(|(atoms, _)| !atoms.is_empty())?;
        let multiple =
            value.0.get(atoms).filter(|multiple| multiple.signum() == unit.signum())?.checked_abs()?;
        let rest =
            Polynomial::default().plus(unit.checked_abs()?, value)?.plus(-multiple, known)?.as_constant()?;
        Some(multiple.checked_add(rest)? >= 0)
    };
    value
        .as_constant()
        .map_or_else(|| positive.iter().any(|known| follows_from(known) == Some(true)), |it| it >= 0)
}
