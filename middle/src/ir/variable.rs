//! A function's variables.

use ferry_diagnostics::Span;

use super::{Name, Scalar, VariableId, debug};

#[derive(Clone, Debug)]
pub struct Variable {
    /// The C variable that it is, or is a private copy of. `None` for the compiler's own.
    pub source: Option<SourceVariable>,
    pub debug: Option<debug::Visible>,
    pub size: Size,
    pub align: u64,
    /// Its type, if that is a scalar one.
    pub scalar: Option<Scalar>,
    /// It has no storage of its own, and lives wherever [`Bind`](super::Operation::Bind) last said.
    pub is_alias: bool,
    /// Its declaration gives every member a value, with no copy from another object.
    pub is_initialised: bool,
    pub sharing: Sharing,
    pub pin: Option<Pin>,
    /// An allocator that only the run knows gives its memory.
    pub has_allocator: bool,
}

impl Variable {
    /// One of the compiler's own.
    pub fn bytes(size: Size, align: u64) -> Self {
        Self {
            source: None,
            debug: None,
            size,
            align,
            scalar: None,
            is_alias: false,
            is_initialised: false,
            sharing: Sharing::Declared,
            pin: None,
            has_allocator: false,
        }
    }

    pub fn of(scalar: Scalar) -> Self {
        Self { scalar: Some(scalar), ..Self::bytes(Size::Fixed(scalar.size()), scalar.size()) }
    }

    /// The same variable, without storage of its own.
    #[must_use]
    pub fn alias(&self) -> Self {
        Self { is_alias: true, size: Size::Fixed(self.size.fixed().unwrap_or(0)), ..self.clone() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceVariable {
    pub name: Name,
    /// The name in its declaration.
    pub span: Span,
    pub is_arithmetic: bool,
    pub is_restrict: bool,
    /// Whether a function declares it, as opposed to the file.
    pub is_local: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Fixed(u64),
    /// This `I64` variable holds the bytes, from before [`Allocate`](super::Operation::Allocate) until the release.
    Dynamic(VariableId),
}

impl Size {
    pub fn fixed(self) -> Option<u64> {
        match self {
            Self::Fixed(bytes) => Some(bytes),
            Self::Dynamic(_) => None,
        }
    }
}

/// The rule that made a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    /// A declaration in the source, or the compiler's own need.
    Declared,
    Private,
    Firstprivate,
    Lastprivate,
    Linear,
    Reduction,
    Mapped,
}

/// Where a variable is to live on the device, whatever the analysis finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pin {
    pub memory: Memory,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    Local,
    Shared,
    Global,
}
