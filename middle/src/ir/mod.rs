//! The intermediate representation.
//!
//! A function is a control-flow graph over named [`Variable`]s, which are memory: an instruction
//! reaches one only through its address. [`Temp`]s hold scalars. Each is assigned once, before all its
//! uses, and is seen only in the graph that assigns it.
//!
//! An OpenMP construct is an instruction that owns nested graphs. The parameter `C` says which
//! constructs may still occur, and is [`Lowered`] once none can.

mod builder;
mod construct;
pub mod debug;
mod describe;
mod instruction;
mod operand;
mod print;
mod rewrite;
mod visit;

pub use builder::Builder;
pub use construct::*;
pub use instruction::*;
pub use operand::*;
pub use print::Names;
pub(crate) use rewrite::{Rewrite, Rewriter};
pub(crate) use visit::Uses;

use std::sync::Arc;

use ferry_diagnostics::Span;
use index_vec::{IndexVec, define_index_type};
use indexmap::IndexMap;

define_index_type! { pub struct VariableId = u32; }
define_index_type! { pub struct Temp = u32; }
define_index_type! { pub struct BlockId = u32; }

/// Functions and globals are known by their linker symbols.
pub type Name = Arc<str>;

/// No construct is left.
#[derive(Clone, Copy, Debug)]
pub enum Lowered {}

/// What the printer and the verifier need to know about a construct.
pub trait Nested: Sized {
    /// Those that are evaluated in the enclosing graph.
    fn operands(&self) -> Vec<&Operand>;
    fn graphs(&self) -> Vec<&Graph<Self>>;
    /// The line that heads its graphs in a listing.
    fn describe(&self, names: &Names) -> String;
}

impl Nested for Lowered {
    fn operands(&self) -> Vec<&Operand> {
        match *self {}
    }

    fn graphs(&self) -> Vec<&Graph<Self>> {
        match *self {}
    }

    fn describe(&self, _: &Names) -> String {
        match *self {}
    }
}

#[derive(Clone, Debug)]
pub struct Module<C> {
    pub globals: IndexMap<Name, Global>,
    pub functions: IndexMap<Name, Function<C>>,
    /// Functions defined elsewhere. One that is only ever called need not be listed: a call carries
    /// its signature.
    pub declarations: IndexMap<Name, Declaration>,
    /// Present only in a unit that is compiled for a debugger.
    pub debug: Option<Arc<debug::DebugInfo>>,
}

impl<C> Default for Module<C> {
    fn default() -> Self {
        Self {
            globals: IndexMap::new(),
            functions: IndexMap::new(),
            declarations: IndexMap::new(),
            debug: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Internal,
    /// Seen by the other objects of one executable or shared library, but not beyond it.
    Hidden,
    External,
    Weak,
    /// A body to inline or to compile for the device. Another unit holds the host's symbol.
    InlineOnly,
}

#[derive(Clone, Debug)]
pub struct Global {
    /// The C variable that it is. `None` for string literals and the compiler's tables.
    pub source: Option<SourceVariable>,
    pub linkage: Linkage,
    pub size: u64,
    pub align: u64,
    /// `None` if it is defined elsewhere. Pieces are in order and disjoint, and the gaps are zero.
    pub contents: Option<Vec<Piece>>,
    pub is_constant: bool,
    pub instances: Instances,
    pub declare_target: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instances {
    One,
    PerHostThread,
    /// In the device's shared memory, uninitialised.
    PerTeam,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub offset: u64,
    pub value: PieceValue,
}

impl Piece {
    /// The offset of the first byte after it.
    pub fn end(&self) -> u64 {
        match &self.value {
            PieceValue::Bytes(bytes) => self.offset + bytes.len() as u64,
            PieceValue::Address { .. } => self.offset + Scalar::Pointer.size(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum PieceValue {
    Bytes(Vec<u8>),
    /// Of a global or a function.
    Address {
        symbol: Name,
        addend: i64,
    },
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub signature: Arc<Signature>,
    pub attributes: Attributes,
}

#[derive(Clone, Debug)]
pub struct Function<C> {
    /// As users know it: the C function that it is, or was outlined from.
    pub source_name: Name,
    pub span: Span,
    pub linkage: Linkage,
    pub attributes: Attributes,
    pub signature: Arc<Signature>,
    /// One for each argument of a call; see [`Signature`].
    pub parameters: Vec<Temp>,
    pub locals: Locals,
    pub body: Graph<C>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub always_inline: bool,
    pub never_inline: bool,
    pub never_returns: bool,
    pub returns_twice: bool,
    pub constructor: bool,
    pub destructor: bool,
    /// Its code has no line of the user's: what it does counts as done by its caller.
    pub is_library: bool,
    pub kernel: Option<KernelEntry>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelEntry {
    pub threads: ferry_abi::manifest::Threads,
    /// The pointer parameters, by index, whose memory no other pointer of the kernel reaches, or
    /// which no thread writes.
    pub unaliased: Vec<usize>,
    /// The pointer parameters, by index, that the kernel never writes through.
    pub read_only: Vec<usize>,
    /// The pointer parameters, by index, that are multiples of [`ferry_abi::manifest::Variant::ALIGNMENT`].
    pub aligned: Vec<usize>,
}

/// The variables and temps of a function, nested graphs included.
#[derive(Clone, Debug, Default)]
pub struct Locals {
    pub variables: IndexVec<VariableId, Variable>,
    pub temps: IndexVec<Temp, Scalar>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// The C variable that it is, or is a private copy of. `None` for the compiler's own.
    pub source: Option<SourceVariable>,
    pub debug: Option<debug::Visible>,
    pub size: Size,
    pub align: u64,
    /// Its type, if that is a scalar one.
    pub scalar: Option<Scalar>,
    /// It has no storage of its own, and lives wherever [`Operation::Bind`] last said.
    pub is_alias: bool,
    /// Its declaration gives every member a value, with no copy from another object.
    pub is_initialised: bool,
    pub sharing: Sharing,
    pub pin: Option<Pin>,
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
        }
    }

    pub fn of(scalar: Scalar) -> Self {
        Self { scalar: Some(scalar), ..Self::bytes(Size::Fixed(scalar.size()), scalar.size()) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceVariable {
    pub name: Name,
    /// The name in its declaration.
    pub span: Span,
    pub category: Category,
    pub is_restrict: bool,
    /// Whether a function declares it, as opposed to the file.
    pub is_local: bool,
}

/// The kinds of variable that OpenMP's implicit rules tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Scalar,
    Pointer,
    Aggregate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Fixed(u64),
    /// This `I64` variable holds the bytes, from before [`Operation::Allocate`] until the release.
    Dynamic(VariableId),
}

/// The name of a variable's kind of storage, which an instruction can hold the address of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Local(VariableId),
    Global(Name),
}

/// Execution starts at the first block. Blocks that nothing reaches may remain.
#[derive(Clone, Debug)]
pub struct Graph<C> {
    pub blocks: IndexVec<BlockId, Block<C>>,
}

#[derive(Clone, Debug)]
pub struct Block<C> {
    pub instructions: Vec<Instruction<C>>,
    pub terminator: Terminator,
    /// The terminator's.
    pub span: Span,
}

impl<C> Graph<C> {
    pub const ENTRY: BlockId = BlockId::from_raw_unchecked(0);

    /// The reachable blocks, each after those that dominate it.
    pub fn reverse_postorder(&self) -> Vec<BlockId> {
        let mut seen = index_vec::index_vec![false; self.blocks.len()];
        let mut order = Vec::new();
        let mut path = vec![(Self::ENTRY, self.blocks[Self::ENTRY].terminator.successors())];
        seen[Self::ENTRY] = true;
        while let Some((block, successors)) = path.last_mut() {
            match successors.pop() {
                Some(next) if !std::mem::replace(&mut seen[next], true) => {
                    path.push((next, self.blocks[next].terminator.successors()));
                }
                Some(_) => {}
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        order
    }

    /// Those of this graph alone, without the nested ones.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction<C>> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }
}
