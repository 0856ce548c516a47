//! What ferry's two compilations of a function answer to a context selector (OpenMP 5.2, 7.1).

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Host,
    Device,
}

/// The traits whose properties are names.
pub const NAMING_TRAITS: [&str; 4] = ["kind", "arch", "isa", "vendor"];
pub const DEVICE_KINDS: [&str; 6] = ["any", "host", "nohost", "cpu", "gpu", "fpga"];

impl Side {
    pub const BOTH: [Self; 2] = [Self::Host, Self::Device];

    /// Whether one of the [`NAMING_TRAITS`] has a property, which may be in quotes. No `isa` is known, since the link
    /// chooses the GPU's.
    pub fn has(self, name: &str, property: &str) -> bool {
        matches!(
            (self, name, property.trim_matches('"')),
            (_, "kind", "any")
                | (_, "vendor", "unknown")
                | (Self::Host, "kind", "host" | "cpu")
                | (Self::Host, "arch", "x86_64" | "x86")
                | (Self::Device, "kind", "nohost" | "gpu")
                | (Self::Device, "arch", "nvptx" | "nvptx64")
        )
    }
}
