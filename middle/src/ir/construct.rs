//! OpenMP constructs.

use super::{Graph, Names, Nested, Operand};

#[derive(Clone, Debug)]
pub struct Construct {}

impl Nested for Construct {
    fn operands(&self) -> Vec<&Operand> {
        Vec::new()
    }

    fn graphs(&self) -> Vec<&Graph<Self>> {
        Vec::new()
    }

    fn describe(&self, _: &Names) -> String {
        "construct".into()
    }
}

/// The rule that made a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// A declaration in the source, or the compiler's own need.
    Declared,
}

/// Where a variable must live on the device, whatever the analysis finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pin {}
