//! OpenMP directives as typed syntax. The tree records what the clauses say, and decides nothing.

use std::sync::Arc;

use ferry_diagnostics::Span;

use super::{
    Comparison, Expression, ExpressionKind, Initializer, Name, Statement, StatementKind, Type, VariableId,
};
use crate::rules::Rule;

#[derive(Clone, Debug)]
pub struct Construct {
    /// The constituents of a combined construct, outermost first.
    pub leaves: Vec<Leaf>,
    /// Semantic analysis has made sure that each clause is allowed on at least one of the leaves.
    pub clauses: Vec<Clause>,
    pub body: Body,
    /// The variables that the body declares are numbered from this one.
    pub first_variable: VariableId,
    /// The directive's line.
    pub span: Span,
}

impl Construct {
    pub fn is_device_construct(&self) -> bool {
        use Leaf::*;
        matches!(self.leaves[0], Target | TargetData | TargetEnterData | TargetExitData | TargetUpdate)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Leaf {
    Target,
    TargetData,
    TargetEnterData,
    TargetExitData,
    TargetUpdate,
    Teams,
    Distribute,
    Parallel,
    For,
    Simd,
    Loop,
    Sections,
    Single,
    Scope,
    /// `masked`, or its older spelling `master`.
    Masked,
    Critical(Option<Name>),
    Barrier,
    Atomic,
    Flush,
    Ordered,
    /// `ordered simd`, without `threads`.
    OrderedSimd,
    /// `ordered depend(source)` or `ordered depend(sink: ...)`, with the `Hint` `source` or `sink`.
    OrderedDependence,
    /// This and the next hold the construct to cancel: `Parallel`, `For`, `Sections` or `Taskgroup`.
    Cancel(Box<Leaf>),
    CancellationPoint(Box<Leaf>),
    Task,
    Taskloop,
    Taskwait,
    Taskyield,
    /// It has a `DependObject` clause, and `Depend` with one item, `UpdateDependence` or `Destroy`.
    Depobj,
    /// It has at least one `Interop` clause.
    Interop,
    Taskgroup,
    /// Stands around a `target` construct that has `in_reduction`, and holds that clause.
    InReduction,
    /// The `allocate` directive on automatic variables, with one `Allocate` clause.
    Allocate,
}

#[derive(Clone, Debug)]
pub enum Body {
    None,
    Block(Statement),
    Loops(LoopNest),
    Sections(Vec<Statement>),
    Atomic(Atomic),
}

/// As many nested loops as `collapse` says.
#[derive(Clone, Debug)]
pub struct LoopNest {
    pub loops: Vec<CanonicalLoop>,
    /// `Continue` here ends the iteration.
    pub body: Statement,
    /// The variables of the further loops that `ordered(n)` or a transformation takes in, unless those declare
    /// them. The loops themselves are statements of `body`.
    pub ordered_variables: Vec<VariableId>,
    /// With a `scan` directive, `body` is a block of two: the statements before the directive, and those after it.
    pub scan: Option<ScanKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScanKind {
    Inclusive,
    Exclusive,
}

impl LoopNest {
    /// The input phase and the scan phase of a loop that has `scan` (OpenMP 5.2, 5.6).
    pub fn phases(&self) -> Option<[&Statement; 2]> {
        let StatementKind::Block(parts) = &self.body.kind else { return None };
        let [before, after] = &parts[..] else { return None };
        Some(if self.scan? == ScanKind::Inclusive { [before, after] } else { [after, before] })
    }

    /// The variables of the associated loops that are declared outside the construct.
    pub fn outer_variables(&self) -> impl Iterator<Item = VariableId> {
        let collapsed = self.loops.iter().filter(|it| !it.declares_variable).map(|it| it.variable);
        collapsed.chain(self.ordered_variables.iter().copied())
    }
}

/// `for (variable = start; variable test limit; variable += step)` (OpenMP 5.2, 4.4.1).
#[derive(Clone, Debug)]
pub struct CanonicalLoop {
    /// An integer or a pointer. No `Declare` statement stands for it.
    pub variable: VariableId,
    pub declares_variable: bool,
    /// Of the variable's type.
    pub start: Expression,
    /// Never `Equal` or `NotEqual`: the step's direction turns `!=` into `<` or `>`.
    pub test: Comparison,
    /// Of the type in which C compares it with the variable.
    pub limit: Expression,
    /// A `long`, or an `__int128` if the limit is that wide. It is negative for a loop that counts down, and
    /// counts elements for a pointer.
    pub step: Expression,
    /// Whether `start` or `limit` reads the variable of an outer loop of the nest. `step` never does.
    pub uses_outer_variable: bool,
    /// The statements in front of it and behind it, in the braces of the loop around it.
    pub before: Vec<Statement>,
    pub after: Vec<Statement>,
    pub span: Span,
}

impl CanonicalLoop {
    pub fn has_code_around(&self) -> bool {
        !self.before.is_empty() || !self.after.is_empty()
    }

    /// Whether it must be counted and run anew in each iteration of the loops around it.
    pub fn follows_outer_loops(&self) -> bool {
        self.uses_outer_variable || self.has_code_around()
    }

    pub fn bounds(&self) -> [&Expression; 3] {
        [&self.start, &self.limit, &self.step]
    }
}

/// An `atomic` statement, reduced to one access to `target`, which is a scalar and no bit-field.
#[derive(Clone, Debug)]
pub struct Atomic {
    pub target: Expression,
    pub operation: AtomicOperation,
    pub capture: Option<AtomicCapture>,
}

#[derive(Clone, Debug)]
pub enum AtomicOperation {
    Read,
    /// A value of the target's type.
    Write(Expression),
    /// `operand` is evaluated once, into the hidden variable `operand_variable`. `new_value` has the
    /// target's type, and is computed from that variable, the hidden variable `old`, and nothing else.
    Update {
        operand: Expression,
        operand_variable: VariableId,
        old: VariableId,
        new_value: Expression,
    },
    /// `atomic compare`. Each operand is evaluated once, into its hidden variable. `new_value` is a
    /// `Conditional` that yields `old` if the comparison fails. It and the values that `afterwards`
    /// captures read only those variables and `old`.
    Compare {
        operands: Vec<(VariableId, Expression)>,
        old: VariableId,
        new_value: Expression,
        afterwards: Vec<Statement>,
    },
}

/// `v = x`: the hidden `variable` gets the target's old or new value, then `assignment` reads it.
#[derive(Clone, Debug)]
pub struct AtomicCapture {
    pub takes_new_value: bool,
    pub variable: VariableId,
    pub assignment: Expression,
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub kind: ClauseKind,
    pub span: Span,
}

/// Counts, sizes and device numbers are converted to `long`. `collapse` is in the loop nest.
#[derive(Clone, Debug)]
pub enum ClauseKind {
    Private(Vec<Listed>),
    Firstprivate(Vec<Listed>),
    Lastprivate(Vec<Listed>),
    ConditionalLastprivate(Vec<Listed>),
    Shared(Vec<Listed>),
    Default(DefaultSharing),
    /// On variables of arithmetic type, arrays of them, and sections of those.
    Reduction(ReductionOperator, Vec<Locator>),
    /// One for each item of a `reduction` clause that `declare reduction` gives its meaning.
    UserReduction(Arc<DeclaredReduction>, Locator),
    /// Added next to each reduction that has the `inscan` modifier.
    Inscan,
    /// Added next to each reduction that has the `task` modifier. `task_reduction` is a plain reduction on `taskgroup`.
    TaskModifier,
    /// Added next to the reductions that an `in_reduction` clause stands for, with their variables.
    InReduction(Vec<Listed>),
    Linear(Vec<Listed>, Option<Expression>),
    Copyin(Vec<Listed>),
    Copyprivate(Vec<Listed>),
    Allocate(Allocation, Vec<Listed>),
    /// One for each allocator of `uses_allocators` that is not predefined.
    UsesAllocator(RegionAllocator),
    /// A `map` clause, or a `to` or `from` clause of `target update`.
    Map {
        kind: MapKind,
        always: bool,
        present: bool,
        items: Vec<Locator>,
    },
    /// Added to a device construct: the default mappers in scope, innermost first, if there are any.
    DefaultMappers(Vec<Arc<Mapper>>),
    Defaultmap(ImplicitMap, Option<VariableCategory>),
    IsDevicePtr(Vec<Listed>),
    UseDevicePtr(Vec<Listed>),
    /// These two name a variable itself, even a pointer. A section of an array stands for the array, and one
    /// through a pointer is in the two above.
    HasDeviceAddr(Vec<Listed>),
    UseDeviceAddr(Vec<Listed>),
    Device(Expression),
    /// `if`, with the leaf that its modifier names, as in `if(parallel: n > 1)`.
    If(Option<Leaf>, Expression),
    NumTeams(Expression),
    ThreadLimit(Expression),
    NumThreads(Expression),
    /// Added next to `num_threads(strict: ...)`: the call that reports a smaller team.
    OnTooFewThreads(Expression),
    Schedule(ScheduleKind, Option<Expression>),
    DistSchedule(Option<Expression>),
    Ordered,
    /// Added next to `Ordered` on a doacross loop: one that has `ordered(n)` or holds an `OrderedDependence`.
    Doacross,
    Nowait,
    Depend(DependKind, Vec<Locator>),
    /// `depend(inout: omp_all_memory)`.
    DependOnAllMemory,
    /// `depend(depobj: ...)`. Each is an lvalue of type `omp_depend_t`.
    DependOnObjects(Vec<Expression>, Vec<ItemIterator>),
    /// The lvalue in the parentheses of `depobj`.
    DependObject(Expression),
    UpdateDependence(DependKind),
    Destroy,
    /// On an lvalue of type `omp_interop_t`.
    Interop(InteropAction, Expression),
    Final(Expression),
    Filter(Expression),
    Grainsize(Expression),
    StrictGrainsize(Expression),
    NumTasks(Expression),
    Nogroup,
    Bind(Binding),
    /// `order(concurrent)`, unless it is `unconstrained`.
    Reproducible,
    Unconstrained,
    Safelen(u32),
    /// `simdlen(1)`. It is also added to a loop that holds `ordered simd`.
    LimitsLanes,
    ProcBind(Affinity),
    Priority(Expression),
    /// A `Firstprivate` clause of the same variable comes with it.
    Detach(Listed),
    MemoryOrder(MemoryOrder),
    /// A valid clause that only permits or suggests, such as `simdlen` or `untied`.
    Hint(&'static str),
}

impl ClauseKind {
    pub fn reduced_items(&self) -> &[Locator] {
        match self {
            Self::Reduction(_, items) => items,
            Self::UserReduction(_, item) => std::slice::from_ref(item),
            _ => &[],
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Listed {
    pub variable: VariableId,
    pub span: Span,
}

/// Storage that a clause names: an object, or a section of an array.
#[derive(Clone, Debug)]
pub struct Locator {
    /// The variable that the item starts from: `s` in `s.p[2:n]`.
    pub root: VariableId,
    /// The object before the trailing subscripts: `s.p`. A pointer if they go through one.
    pub base: Expression,
    /// Only the first may go through a pointer. `[i]` is `[i:1]`, and omitted bounds are filled in.
    pub sections: Vec<Section>,
    /// The item as it was written, after macro expansion and without spaces.
    pub text: Name,
    pub span: Span,
    /// In `map`, `to` and `from`: the named or default mapper for the type of the item's elements.
    pub mapper: Option<Arc<Mapper>>,
    /// In a mapper: that mapper is the item's too, and `mapper` is `None`.
    pub is_recursive: bool,
    /// In those and in `depend`: the item stands for one item for each combination of their values.
    pub iterators: Vec<ItemIterator>,
}

/// `variable = begin:end:step` (OpenMP 5.2, 3.2.6).
#[derive(Clone, Debug)]
pub struct ItemIterator {
    /// A hidden integer variable. No `Declare` statement stands for it.
    pub variable: VariableId,
    /// The begin, the end and the step, each a `long`.
    pub range: [Expression; 3],
}

impl Section {
    pub fn bounds(&self) -> impl Iterator<Item = &Expression> {
        [&self.start, &self.length].into_iter().chain(&self.stride).chain(&self.row)
    }
}

impl Mapper {
    /// Whether it maps some of the structure itself, and not only what that points to.
    pub fn maps_own_bytes(&self) -> bool {
        let has_own = |it: &Clause| matches!(&it.kind, ClauseKind::Map { items, .. } if items.iter().any(|it| it.pointer().is_none()));
        self.clauses.iter().any(has_own)
    }
}

impl Locator {
    /// The type of the item or, if it is an array or a section, of its innermost elements.
    pub fn element_type(&self) -> &Type {
        let whole = self.base.ty.pointee().filter(|_| !self.sections.is_empty()).unwrap_or(&self.base.ty);
        whole.innermost_element()
    }

    /// Whether a part of the item differs from one value of its iterators to the next.
    pub fn varies(&self, part: &Expression) -> bool {
        part.contains(&|it| {
            self.iterators
                .iter()
                .any(|own| matches!(it.kind, ExpressionKind::Variable(id) if id == own.variable))
        })
    }

    pub fn goes_through_pointer(&self) -> bool {
        !self.sections.is_empty() && self.base.ty.is_pointer()
    }

    /// The last pointer object that is followed on the way to the item.
    pub fn pointer(&self) -> Option<&Expression> {
        if self.goes_through_pointer() { Some(&self.base) } else { self.base.base_pointer() }
    }
}

/// `declare mapper`.
#[derive(Debug)]
pub struct Mapper {
    /// An automatic variable that stands for the structure. No `Declare` statement stands for it.
    pub variable: VariableId,
    /// `Map` clauses whose items all start from `variable`.
    pub clauses: Vec<Clause>,
}

/// `declare reduction`, for one type. Its expressions use no variables but these four hidden ones, for
/// which no `Declare` statement stands.
#[derive(Debug)]
pub struct DeclaredReduction {
    pub name: Name,
    pub ty: Type,
    pub out: VariableId,
    pub input: VariableId,
    pub combiner: Expression,
    pub private: VariableId,
    pub original: VariableId,
    pub initializer: ReductionInitializer,
    /// What the floating-point pragmas say where it is declared.
    pub float_rules: Vec<Rule>,
}

#[derive(Debug)]
pub enum ReductionInitializer {
    /// The initializer of the private copy. Without an `initializer` clause, it fills the copy with zeros.
    Value(Initializer),
    Call(Expression),
}

#[derive(Clone, Debug)]
pub struct Section {
    pub start: Expression,
    pub length: Expression,
    /// Only in `target update`.
    pub stride: Option<Expression>,
    /// In `(([n][m])p)[i][0:m]`, the first section has `m`: it counts rows of so many of the objects that `p` points to.
    pub row: Option<Expression>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefaultSharing {
    Shared,
    Private,
    Firstprivate,
    None,
}

/// `-` is `Add`.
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

/// What an `allocate` directive or clause asks for.
#[derive(Clone, Debug)]
pub struct Allocation {
    /// `Default` if there is a `handle`.
    pub predefined: Allocator,
    /// A `long`, for an allocator that only the run knows.
    pub handle: Option<Expression>,
    pub align: u64,
}

/// An allocator that a `target` region makes for itself.
#[derive(Clone, Debug)]
pub struct RegionAllocator {
    /// The region has a private copy of it.
    pub handle: VariableId,
    pub space: u64,
    /// An array, and its length.
    pub traits: Option<(VariableId, u64)>,
}

/// The predefined allocators (OpenMP 5.2, 6.2).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allocator {
    Default,
    LargeCapacity,
    Constant,
    HighBandwidth,
    LowLatency,
    ContentionGroup,
    ParallelTeam,
    Thread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapKind {
    To,
    From,
    ToFrom,
    Alloc,
    Release,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImplicitMap {
    Map(MapKind),
    Present,
    Firstprivate,
    None,
    Default,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableCategory {
    Scalar,
    Aggregate,
    Pointer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScheduleKind {
    Static,
    Dynamic,
    Guided,
    Auto,
    Runtime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DependKind {
    In,
    Out,
    InOut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InteropAction {
    /// The two flags are `target` and `targetsync`.
    Init {
        runtime: ForeignRuntime,
        has_target: bool,
        has_stream: bool,
    },
    Use,
    Destroy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForeignRuntime {
    Cuda,
    CudaDriver,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Teams,
    Parallel,
    Thread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Affinity {
    Primary,
    Close,
    Spread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryOrder {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    SequentiallyConsistent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceType {
    Any,
    Host,
    NoHost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeclareTarget {
    /// `enter`, `to`, or between `declare target` and its end.
    Enter,
    Link,
}
