//! What a module tells the linker beyond its definitions.

use indexmap::{IndexMap, IndexSet};

use super::{Linkage, Name, Visibility};

pub use ferry_frontend::ast::DEFAULT_PRIORITY;

#[derive(Clone, Debug, Default)]
pub struct Symbols {
    /// Code that names one has a declaration of it too.
    pub aliases: IndexMap<Name, Alias>,
    /// The host's section for a function or a global.
    pub sections: IndexMap<Name, Name>,
    /// The definitions that the host's object holds even if nothing names them.
    pub kept: IndexSet<Name>,
    /// The declared functions whose address is null if nothing defines them.
    pub weak_references: IndexSet<Name>,
}

/// Another name for a definition of the same module.
#[derive(Clone, Debug)]
pub struct Alias {
    pub target: Name,
    pub linkage: Linkage,
    pub visibility: Visibility,
}
