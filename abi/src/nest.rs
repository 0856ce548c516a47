//! What a launch must know of a kernel whose loops the compiler has spread over more workers than the program asked for.
//!
//! Each *level* of the nest is dealt out to some number of workers, its *width*, and a worker has a place in every level.
//! The runtime chooses the widths from estimates of the trips. Any widths give the same results.

use serde::{Deserialize, Serialize};

use crate::formula::{Facts, Formula, Input, NoFacts};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Nest {
    /// The trips of each level, outermost first, where a formula gives them.
    pub levels: Vec<Option<Formula>>,
    /// The indices of the levels, from the one whose workers are neighbours.
    pub order: Vec<usize>,
    pub workers: Workers,
    /// The trips of the innermost loop of that level, if it has several that are collapsed.
    pub row: Option<Formula>,
    /// Whether the launch chooses the size of a team, in whole warps.
    pub sizes_teams: bool,
    /// Whether each team ends with a reduction, so that fewer teams do less work.
    pub reduces: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Workers {
    Threads {
        /// Whether an iteration is so short that a thread should take several.
        is_light: bool,
    },
    /// Each team's threads divide a further loop.
    Teams {
        /// That loop's trips.
        inner: Option<Formula>,
        /// Whether teams that outnumber the outer iterations share that loop.
        splits: bool,
    },
}

/// A parameter that the runtime fills in, after the kernel's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Supply {
    /// That of the next level. The product of all must not exceed the launch's workers.
    Width,
    /// How many warps apart a team's warps work. With the warps of one row, a team covers a tile of the nest.
    Pitch,
    /// 2³² divided by the pitch, rounded up.
    PitchReciprocal,
    /// Global memory with a slot for each team, which no other launch uses meanwhile. A slot starts with an `int` that
    /// is zero when the kernel starts, and again when it ends.
    Board {
        slot_bytes: u64,
    },
    Reciprocal(Reciprocal),
}

/// What a kernel multiplies by, in place of dividing by one of its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reciprocal {
    pub argument: usize,
    /// The argument's size. The division extends it by its sign, or truncates it.
    pub argument_bytes: u64,
    /// Of the division.
    pub bytes: u64,
    pub is_signed: bool,
}

impl Reciprocal {
    /// The largest number of the division's size, divided by the divisor's magnitude. A division by zero is undefined.
    pub fn value(self, facts: &dyn Facts) -> u64 {
        let extend = |bits: u64, bytes: u64| (bits << (64 - 8 * bytes)) as i64 >> (64 - 8 * bytes);
        let bits = facts.input(&Input::Argument(self.argument), self.argument_bytes).unwrap_or(0);
        let (divisor, largest) =
            (extend(extend(bits, self.argument_bytes) as u64, self.bytes), u64::MAX >> (64 - 8 * self.bytes));
        let magnitude = if self.is_signed { divisor.unsigned_abs() } else { divisor as u64 & largest };
        largest.checked_div(magnitude).unwrap_or(0)
    }
}

/// A range that a count must lie in, for a launch to take a variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expectation {
    pub count: Formula,
    pub least: i64,
    pub most: i64,
}

impl Expectation {
    pub fn at_least(count: Formula, least: i64) -> Self {
        Self { count, least, most: i64::MAX }
    }

    pub fn at_most(count: Formula, most: i64) -> Self {
        Self { count, least: i64::MIN, most }
    }

    /// `None` if the facts do not tell.
    pub fn holds(&self, facts: &dyn Facts) -> Option<bool> {
        self.count.value(facts).map(|count| (self.least..=self.most).contains(&count))
    }

    /// Whether it holds, if that is the same for every launch.
    pub fn is_settled(&self) -> Option<bool> {
        self.holds(&NoFacts)
    }
}
