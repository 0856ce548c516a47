//! What reductions and scans combine, and how.

use super::{Operand, Scalar, Size, Variable, VariableId};

/// Whose private copies are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReductionScope {
    Teams,
    /// The threads of the parallel region that ends here.
    Region,
    /// The threads of a worksharing construct.
    Worksharing,
    /// The tasks of a `taskloop`.
    Tasks,
    /// One thread's.
    Simd,
}

#[derive(Clone, Debug)]
pub struct Reduction {
    pub combination: Combination,
    pub original: Operand,
    pub private: Operand,
    /// The number of elements, an `I64`.
    pub count: Operand,
}

impl Reduction {
    pub fn has_one_element(&self) -> bool {
        self.count == Operand::i64(1)
    }
}

/// The names that users see for the functions of a declared reduction.
pub const COMBINER: &str = "omp_combiner";
pub const INITIALIZER: &str = "omp_initializer";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Combination {
    Predefined(ReductionOperator, Element),
    /// `declare reduction`. The first function takes the addresses of `omp_out` and `omp_in`, and the second those of
    /// `omp_priv` and `omp_orig`.
    Declared {
        combiner: Operand,
        initializer: Operand,
        size: u64,
        align: u64,
    },
}

impl Combination {
    /// Of one element.
    pub fn size(&self) -> u64 {
        match self {
            Self::Predefined(_, element) => element.size(),
            Self::Declared { size, .. } => *size,
        }
    }

    /// A variable that holds one element.
    pub fn variable(&self) -> Variable {
        match *self {
            Self::Predefined(_, Element::Complex(part)) => {
                Variable::bytes(Size::Fixed(self.size()), part.size())
            }
            Self::Predefined(_, element) => Variable::of(element.scalar()),
            Self::Declared { size, align, .. } => Variable::bytes(Size::Fixed(size), align),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReductionOperator {
    Add,
    Multiply,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    Min,
    Max,
}

/// An arithmetic type, as far as a reduction cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Bool,
    Signed(Scalar),
    Unsigned(Scalar),
    /// A `_Float16`, which is held as its bits.
    Half,
    Real(Scalar),
    Complex(Scalar),
}

impl Element {
    /// The type itself, or that of a complex number's parts.
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Bool => Scalar::I8,
            Self::Half => Scalar::I16,
            Self::Signed(ty) | Self::Unsigned(ty) | Self::Real(ty) | Self::Complex(ty) => ty,
        }
    }

    pub fn size(self) -> u64 {
        self.scalar().size() * if matches!(self, Self::Complex(_)) { 2 } else { 1 }
    }
}

/// The `inscan` reductions of a loop. Its body has two phases, and runs the one that `is_input` names.
#[derive(Clone, Debug)]
pub struct Scan {
    pub items: Vec<Reduction>,
    /// Whether an iteration's scan phase sees that iteration's own input.
    pub is_inclusive: bool,
    /// A `Bool`. The body only reads it.
    pub is_input: VariableId,
}
