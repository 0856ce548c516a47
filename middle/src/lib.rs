//! ferry's IR, its analyses and its passes.
