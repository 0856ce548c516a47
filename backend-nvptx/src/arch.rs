use std::fmt;
use std::str::FromStr;

/// A GPU architecture, such as `sm_70`. The driver compiles its PTX for any later GPU too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arch {
    capability: u32,
    /// The oldest version of PTX that knows the architecture and has `alloca`, which came with 7.3.
    ptx_version: u32,
}

const fn arch(capability: u32, ptx_version: u32) -> Arch {
    Arch { capability, ptx_version }
}

impl Arch {
    pub const ALL: [Self; 13] = [
        arch(70, 73),
        arch(72, 73),
        arch(75, 73),
        arch(80, 73),
        arch(86, 73),
        arch(87, 74),
        arch(89, 78),
        arch(90, 78),
        arch(100, 86),
        arch(103, 88),
        arch(110, 90),
        arch(120, 87),
        arch(121, 88),
    ];

    pub(crate) fn features(self) -> String {
        format!("+ptx{}", self.ptx_version)
    }
}

impl Default for Arch {
    fn default() -> Self {
        Self::ALL[0]
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "sm_{}", self.capability)
    }
}

impl FromStr for Arch {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|arch| arch.to_string() == name).ok_or_else(|| {
            let known = Self::ALL.map(|arch| arch.to_string()).join(", ");
            format!("`{name}` is not one of the architectures that ferry supports: {known}")
        })
    }
}
