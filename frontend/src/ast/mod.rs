//! The typed syntax tree: names are resolved, every expression has a type, and every conversion is
//! written out. A tree exists only for a translation unit without errors.

mod expression;
mod openmp;
mod query;
mod spell;
mod statement;
mod types;
mod walk;

pub use expression::*;
pub use openmp::*;
pub use statement::*;
pub use types::*;
pub use walk::Node;

use std::sync::Arc;

use ferry_diagnostics::Span;
use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

use crate::rules::{Rules, Visibility};

define_index_type! { pub struct VariableId = u32; }
define_index_type! { pub struct FunctionId = u32; }
define_index_type! { pub struct LabelId = u32; }

pub type Name = Arc<str>;

/// An `asm` statement is a call of an undefined function, so that every pass expects the worst of it. The function's
/// symbol is this prefix, LLVM's constraints, a newline, and the text in LLVM's form. An output in a register takes two
/// arguments, its address and a value of its type. Every other operand takes one.
pub const INLINE_ASSEMBLY: &str = "inline assembly:";

#[derive(Debug, Default)]
pub struct TranslationUnit {
    pub format: crate::Format,
    /// The rules that the command line sets. Pragmas and attributes may change them for one function.
    pub rules: Rules,
    pub types: Types,
    /// The variables of every scope. All declarations of one variable share an entry.
    pub variables: IndexVec<VariableId, Variable>,
    pub functions: IndexVec<FunctionId, Function>,

    /// Whether an object may be accessed through any type, against C11 6.5p7.
    pub puns_types: bool,
    /// The call that the `cleanup` attribute asks for, on each way out of a variable's scope.
    pub cleanups: FxHashMap<VariableId, Expression>,
    /// The [`Allocation::handle`] of each variable to which an `allocate` directive gives one.
    pub allocators: FxHashMap<VariableId, Expression>,
    /// The definition in this unit that each alias is another name for.
    pub aliases: FxHashMap<Static, Static>,
    pub sections: FxHashMap<Static, Name>,
    /// Those that the object must hold even if nothing names them.
    pub kept: Vec<Static>,
    /// Whether it has vectors, `_Float16`, assembly or computed jumps, which are there for speed and which GCC compiles better.
    pub is_tuned_for_gcc: bool,
}

/// What has a symbol: a function, or a variable of static storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Static {
    Function(FunctionId),
    Variable(VariableId),
}

/// That of a constructor or destructor which names none. Constructors with lower numbers run earlier, and destructors later.
pub const DEFAULT_PRIORITY: u16 = u16::MAX;

#[derive(Debug)]
pub struct Variable {
    pub name: Name,
    /// The name in the definition, or else in the first declaration.
    pub span: Span,
    pub ty: Type,
    /// The type's alignment, or more if the declaration asks for it.
    pub align: u64,
    pub storage: Storage,
    /// The text in which a debugger should find a block's variable: the block, or only the part from the
    /// declaration on if that hides another variable.
    pub scope: Option<Span>,
    /// Made by the compiler: the length of a variable-length array, or a compound literal.
    pub is_hidden: bool,
}

#[derive(Debug)]
pub enum Storage {
    /// A local or a parameter.
    Automatic,
    Static(StaticStorage),
}

#[derive(Debug)]
pub struct StaticStorage {
    /// Unique in the unit, also for a block's `static`; an `asm` label replaces the name.
    pub symbol: Name,
    pub linkage: Linkage,
    /// The visibility from an attribute or a pragma, if there is one.
    pub visibility: Option<Visibility>,
    /// `None` if another unit defines it. A tentative definition has no pieces.
    pub definition: Option<Vec<StaticPiece>>,
    /// `_Thread_local`, or `threadprivate`.
    pub is_thread_local: bool,
    pub declare_target: Option<DeclareTarget>,
    /// An `allocate` directive gives each team on the device its own, which starts uninitialised.
    pub is_per_team: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Internal,
    External,
    Weak,
    /// An inline definition (C11 6.7.4): usable here, while another unit holds the external one.
    InlineOnly,
}

/// Part of a static variable's value. Pieces are in order and disjoint, and the gaps are zero.
/// Those of a flexible array member may reach past the end of the type.
#[derive(Clone, Debug, PartialEq)]
pub struct StaticPiece {
    pub offset: u64,
    pub value: StaticValue,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StaticValue {
    Bytes(Vec<u8>),
    Address { of: StaticAddress, addend: i64 },
}

#[derive(Clone, Debug, PartialEq)]
pub enum StaticAddress {
    Variable(VariableId),
    Function(FunctionId),
    /// The bytes of a string literal, terminator included.
    String(Arc<[u8]>),
}

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    /// The name, or its `asm` label.
    pub symbol: Name,
    pub span: Span,
    pub ty: Type,
    pub linkage: Linkage,
    pub attributes: FunctionAttributes,
    pub declare_target: Option<DeclareTarget>,
    pub definition: Option<FunctionDefinition>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FunctionAttributes {
    pub always_inline: bool,
    pub never_inline: bool,
    pub never_returns: bool,
    pub returns_twice: bool,
    /// This and the next hold the priority.
    pub constructor: Option<u16>,
    pub destructor: Option<u16>,
    /// `device_type(host)`.
    pub is_host_only: bool,
    /// `indirect`: the device may call it through the host's pointer to it.
    pub is_indirect: bool,
    /// The visibility from an attribute or a pragma, if there is one.
    pub visibility: Option<Visibility>,
    pub align: Option<u64>,
}

#[derive(Debug)]
pub struct FunctionDefinition {
    pub parameters: Vec<VariableId>,
    /// Starts with the declarations of the array lengths in the parameters' types.
    pub body: Statement,
    pub rules: Rules,
}
