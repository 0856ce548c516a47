//! Recognises a loop that was cut into blocks for a cache.
//!
//! ```c
//! for (int jj = 0; jj < n; jj += 32)
//!   for (int j = jj; j < MIN(jj + 32, n); j++) ...
//! ```
//!
//! The inner loop has at most `32` and at most `n - 32·b` trips, where `b` counts the blocks. So `32·b` plus its own index is
//! below `n`, and is different for each pair of indices.

use super::behaviour::{Behaviour, ScopeId};
use super::value::{Atom, AtomId, Polynomial, Value};
use crate::ir::*;

pub(super) struct Blocks {
    /// The loop that counts them, and which of its dimensions.
    pub outer: (ScopeId, usize),
    pub length: Polynomial,
    /// Of the iterations in all blocks.
    pub total: Polynomial,
}

impl Blocks {
    /// The ways in which a loop with these trips may be running through one block.
    pub fn of(found: &Behaviour, trips: &Value) -> impl Iterator<Item = Self> {
        let limits = two_limits(found, found.bound(trips));
        let orders = limits.into_iter().flat_map(|[a, b]| [(a.clone(), b.clone()), (b, a)]);
        orders.filter_map(move |(length, rest)| {
            rest.atoms().find_map(|atom| {
                let Atom::Index(scope, place) = found.atoms[atom].atom else { return None };
                let total = rest.plus(1, &length.times(&Value::of(atom).sum)?)?;
                let is_gone = !total.atoms().any(|it| it == atom);
                is_gone.then(|| Self { outer: (scope, place), length: length.clone(), total })
            })
        })
    }
}

/// Two values, if `bound` is the lesser of them.
fn two_limits(found: &Behaviour, bound: &Polynomial) -> Option<[Polynomial; 2]> {
    bound.0.iter().find_map(|(atoms, factor)| {
        let (&[atom], 1) = (&atoms[..], factor) else { return None };
        let ([a, b], rest) = (sides_of_minimum(found, atom)?, bound.plus(-1, &Value::of(atom).sum)?);
        Some([rest.plus(1, &a.sum)?, rest.plus(1, &b.sum)?])
    })
}

fn sides_of_minimum(found: &Behaviour, atom: AtomId) -> Option<&[Value; 2]> {
    let Atom::Choice(_, [condition, then, otherwise]) = &found.atoms[atom].atom else { return None };
    let (Predicate::Less | Predicate::LessOrEqual, _, sides @ [low, high]) = found.comparison(condition)?
    else {
        return None;
    };
    (low == then && high == otherwise && !low.wraps && !high.wraps).then_some(sides)
}
