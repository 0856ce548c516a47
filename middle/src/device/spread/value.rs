//! Integers and addresses as polynomials. `&a[i * n + j]` is `a + 8·i·n + 8·j`, in the *atoms* `a`, `i`, `n` and `j`.

use std::collections::BTreeMap;

use index_vec::define_index_type;

use super::behaviour::ScopeId;
use crate::ir::*;

define_index_type! { pub(super) struct AtomId = u32; }

/// A longer polynomial is given up.
const MOST_TERMS: usize = 24;

/// Equal atoms have equal values, within one iteration of the loops in which they vary.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Atom {
    /// The address of one of the kernel's variables.
    Variable(VariableId),
    /// That of a variable of a function that it calls, with the number of the call.
    CalleeVariable(u32, VariableId),
    Global(Name),
    /// What the kernel's argument with this index is, or points to.
    Argument(usize),
    /// It counts one dimension of a loop, from zero.
    Index(ScopeId, usize),
    /// With whether C requires that type of the bytes.
    Load(Value, Scalar, bool),
    /// Whether two values of a type compare so.
    Comparison(Predicate, Scalar, [Value; 2]),
    /// The second value if the first holds, and otherwise the third. For a loop's trips, that is zero.
    Choice(Scalar, [Value; 3]),
    /// The result of an operation, which is known by its name, on its type and operands.
    Operation(String, Scalar, Vec<Value>),
    Unknown(usize),
}

/// The factor of each product of atoms. The empty product has the constant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Polynomial(pub BTreeMap<Vec<AtomId>, i64>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Value {
    pub sum: Polynomial,
    /// Whether a part of it is right only modulo 2³².
    pub wraps: bool,
}

impl Polynomial {
    pub fn constant(value: i64) -> Self {
        Self::term(Vec::new(), value)
    }

    pub fn term(atoms: Vec<AtomId>, factor: i64) -> Self {
        Self((factor != 0).then_some((atoms, factor)).into_iter().collect())
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.0.keys().all(Vec::is_empty).then(|| self.constant_part())
    }

    pub fn as_atom(&self) -> Option<AtomId> {
        let (atoms, 1) = self.0.first_key_value().filter(|_| self.0.len() == 1)? else { return None };
        atoms.first().copied().filter(|_| atoms.len() == 1)
    }

    pub fn constant_part(&self) -> i64 {
        self.0.get(&Vec::new()).copied().unwrap_or(0)
    }

    pub fn atoms(&self) -> impl Iterator<Item = AtomId> {
        self.0.keys().flatten().copied()
    }

    /// `self + factor · other`. This and the next give `None` if the result is too large.
    pub fn plus(&self, factor: i64, other: &Self) -> Option<Self> {
        let mut sum = self.0.clone();
        for (atoms, own) in &other.0 {
            let known = sum.entry(atoms.clone()).or_default();
            *known = known.checked_add(own.checked_mul(factor)?)?;
        }
        sum.retain(|_, factor| *factor != 0);
        (sum.len() <= MOST_TERMS).then_some(Self(sum))
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let mut pairs = self.0.iter().flat_map(|left| other.0.iter().map(move |right| (left, right)));
        pairs.try_fold(Self::default(), |sum, ((left, a), (right, b))| {
            let mut atoms = [&left[..], right].concat();
            atoms.sort_unstable();
            sum.plus(*a, &Self::term(atoms, *b)).filter(|_| left.len() + right.len() <= MOST_TERMS)
        })
    }
}

impl Value {
    pub fn exactly(sum: Polynomial) -> Self {
        Self { sum, wraps: false }
    }

    pub fn is_zero(&self) -> bool {
        *self == Self::default()
    }

    pub fn of(atom: AtomId) -> Self {
        Self::exactly(Polynomial::term(vec![atom], 1))
    }
}
