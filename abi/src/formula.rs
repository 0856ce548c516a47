//! What the compiler knows of an integer that a kernel computes, in terms that the runtime can evaluate
//! before the launch.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Formula {
    Known(Bounds),
    /// An integer of so many bytes.
    Input(Input, u64),
    /// The bytes of the block of device memory that an argument points into. With none, those of the largest.
    Extent(Option<usize>),
    Binary(Operator, Box<Formula>, Box<Formula>),
}

/// Where a launch finds a value that its kernel does not change.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Input {
    /// The argument with this index, which is passed by value.
    Argument(usize),
    /// In the memory that an argument points to.
    Pointee { argument: usize, offset: i64 },
    /// In one of the manifest's variables.
    Variable { symbol: String, offset: i64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    ShiftLeft,
    Maximum,
    Minimum,
    /// The value is that of one operand or the other.
    Either,
}

/// The least and the most that a value can be. Arithmetic saturates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bounds {
    pub least: i64,
    pub most: i64,
}

/// What a launch tells about its arguments.
pub trait Facts {
    /// Zero-extended.
    fn input(&self, input: &Input, bytes: u64) -> Option<u64>;

    /// See [`Formula::Extent`].
    fn extent(&self, argument: Option<usize>) -> u64;
}

/// The facts at compile time.
pub struct NoFacts;

impl Facts for NoFacts {
    fn input(&self, _: &Input, _: u64) -> Option<u64> {
        None
    }

    fn extent(&self, _: Option<usize>) -> u64 {
        0
    }
}

impl Formula {
    pub const UNKNOWN: Self = Self::Known(Bounds::ANY);

    pub fn exactly(value: i64) -> Self {
        Self::between(value, value)
    }

    pub fn between(least: i64, most: i64) -> Self {
        Self::Known(Bounds { least, most })
    }

    pub fn apply(self, operator: Operator, other: Self) -> Self {
        match (self, other) {
            (Self::Known(left), Self::Known(right)) => Self::Known(left.apply(operator, right)),
            (left, right) if operator == Operator::Multiply && right == Self::exactly(1) => left,
            (left, right) if operator == Operator::Either && left == right => left,
            (left, right) => Self::Binary(operator, left.into(), right.into()),
        }
    }

    pub fn depth(&self) -> usize {
        if let Self::Binary(_, left, right) = self { 1 + left.depth().max(right.depth()) } else { 0 }
    }

    /// `None` unless the facts leave only one.
    pub fn value(&self, facts: &dyn Facts) -> Option<i64> {
        let Bounds { least, most } = self.evaluate(facts);
        (least == most).then_some(most)
    }

    pub fn evaluate(&self, facts: &dyn Facts) -> Bounds {
        match self {
            Self::Known(bounds) => *bounds,
            Self::Input(input, bytes) => {
                facts.input(input, *bytes).map_or(Bounds::ANY, |bits| Bounds::of_bits(bits, *bytes))
            }
            Self::Extent(argument) => Bounds::exactly(facts.extent(*argument) as i64),
            Self::Binary(operator, left, right) => {
                left.evaluate(facts).apply(*operator, right.evaluate(facts))
            }
        }
    }
}

impl Bounds {
    const ANY: Self = Self { least: i64::MIN, most: i64::MAX };

    fn exactly(value: i64) -> Self {
        Self { least: value, most: value }
    }

    /// Of an integer of so many bytes. A size is no negative `char` or `short`.
    pub fn of_bits(bits: u64, bytes: u64) -> Self {
        Self::exactly(if bytes == 4 { (bits as i32).into() } else { bits as i64 })
    }

    fn apply(self, operator: Operator, other: Self) -> Self {
        // An operation that is monotonic in each operand has its extremes at the corners.
        let corners = |operation: fn(i64, i64) -> i64| {
            let [a, b] =
                [self.least, self.most].map(|left| [other.least, other.most].map(|it| operation(left, it)));
            Self { least: a[0].min(a[1]).min(b[0]).min(b[1]), most: a[0].max(a[1]).max(b[0]).max(b[1]) }
        };
        let are_exact = self.least == self.most && other.least == other.most;
        match operator {
            Operator::Add => corners(i64::saturating_add),
            Operator::Subtract => corners(i64::saturating_sub),
            Operator::Multiply => corners(i64::saturating_mul),
            Operator::Maximum => corners(i64::max),
            Operator::Minimum => corners(i64::min),
            Operator::Either => Self { least: self.least.min(other.least), most: self.most.max(other.most) },
            Operator::Divide if other.least > 0 => corners(|left, right| left / right),
            Operator::Remainder if other.least > 0 && are_exact => Self::exactly(self.least % other.least),
            Operator::Remainder if other.least > 0 => {
                Self { least: self.least.clamp(1 - other.most, 0), most: other.most - 1 }
            }
            Operator::And if are_exact => Self::exactly(self.least & other.least),
            Operator::And => {
                let masks = [self, other].into_iter().filter(|it| it.least >= 0);
                masks.map(|it| it.most).min().map_or(Self::ANY, |most| Self { least: 0, most })
            }
            Operator::ShiftLeft if other.least >= 0 && other.most < 63 => {
                corners(|left, right| left.saturating_mul(1 << right))
            }
            Operator::Divide | Operator::Remainder | Operator::ShiftLeft => Self::ANY,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_hold_every_result() {
        type Exact = fn(i64, i64) -> Option<i64>;
        let operators: [(Operator, Exact); 9] = [
            (Operator::Add, i64::checked_add),
            (Operator::Subtract, i64::checked_sub),
            (Operator::Multiply, i64::checked_mul),
            (Operator::Divide, i64::checked_div),
            (Operator::Remainder, i64::checked_rem),
            (Operator::Maximum, |a, b| Some(a.max(b))),
            (Operator::Minimum, |a, b| Some(a.min(b))),
            (Operator::And, |a, b| Some(a & b)),
            (Operator::ShiftLeft, |a, b| a.checked_shl(b.try_into().ok()?)),
        ];
        let ranges = || (-4..6).flat_map(|least| (least..6).map(move |most| Bounds { least, most }));
        for (operator, exact) in operators {
            for (left, right) in ranges().flat_map(|left| ranges().map(move |right| (left, right))) {
                let Bounds { least, most } = left.apply(operator, right);
                let pairs =
                    (left.least..=left.most).flat_map(|a| (right.least..=right.most).map(move |b| (a, b)));
                let mut results = pairs.filter_map(|(a, b)| exact(a, b));
                assert!(results.all(|it| (least..=most).contains(&it)), "{left:?} {operator:?} {right:?}");
            }
        }
    }
}
