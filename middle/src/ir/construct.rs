//! OpenMP constructs.

#[derive(Clone, Debug)]
pub struct Construct {}

/// The rule that made a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// A declaration in the source, or the compiler's own need.
    Declared,
}

/// Where a variable must live on the device, whatever the analysis finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pin {}
