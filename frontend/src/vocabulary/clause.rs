//! The names of clauses, the form of their arguments, and the directives that take them.

use std::fmt;

use strum::{IntoStaticStr, VariantArray};

use super::{DirectiveKind, DirectiveName};

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum ClauseName {
    Private,
    Firstprivate,
    Lastprivate,
    Shared,
    Default,
    Reduction,
    TaskReduction,
    InReduction,
    Inclusive,
    Exclusive,
    Linear,
    Copyin,
    Copyprivate,
    Allocate,
    Allocator,
    Align,
    UsesAllocators,
    Map,
    To,
    From,
    Enter,
    Link,
    Local,
    Indirect,
    DeviceType,
    Defaultmap,
    IsDevicePtr,
    UseDevicePtr,
    HasDeviceAddr,
    UseDeviceAddr,
    Device,
    If,
    NumTeams,
    ThreadLimit,
    NumThreads,
    ProcBind,
    Schedule,
    DistSchedule,
    Collapse,
    Sizes,
    Full,
    Partial,
    Permutation,
    Looprange,
    Apply,
    Ordered,
    Order,
    Bind,
    Nowait,
    Depend,
    Init,
    Use,
    Destroy,
    Doacross,
    Final,
    Priority,
    Affinity,
    Detach,
    Untied,
    Mergeable,
    Threadset,
    Transparent,
    Replayable,
    Grainsize,
    NumTasks,
    Nogroup,
    Filter,
    Safelen,
    Simdlen,
    Aligned,
    Nontemporal,
    Uniform,
    Inbranch,
    Notinbranch,
    Threads,
    Simd,
    Hint,
    Read,
    Write,
    Update,
    Capture,
    Compare,
    Weak,
    Fail,
    Memscope,
    SeqCst,
    AcqRel,
    Acquire,
    Release,
    Relaxed,
    AtomicDefaultMemOrder,
    DynamicAllocators,
    UnifiedAddress,
    UnifiedSharedMemory,
    SelfMaps,
    Match,
    AdjustArgs,
    AppendArgs,
    Novariants,
    Nocontext,
    When,
    Otherwise,
    Absent,
    Contains,
    Holds,
    NoOpenmp,
    NoOpenmpConstructs,
    NoOpenmpRoutines,
    NoParallelism,
    At,
    Severity,
    Message,
    Safesync,
    /// The parentheses after a directive's own name travel among its clauses: `critical(name)`.
    #[strum(serialize = "(argument)")]
    OwnName,
    /// The same for `flush(list)` and its like.
    #[strum(serialize = "(argument)")]
    OwnList,
}

/// What stands between a clause's parentheses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// It has no parentheses: `nowait`.
    Bare,
    /// Modifiers only: `default(none)`.
    Words,
    /// Expressions, perhaps after modifiers and a colon: `map(always, to: a, b)`.
    Modified,
    /// Modifiers, then perhaps a comma and an expression: `schedule(monotonic: static, 4)`.
    Schedule,
    /// Expressions, then perhaps a colon and one more: `linear(i, j: 2)`.
    Expressions,
    /// Nothing, or one expression: `ordered` and `ordered(2)`.
    Optional,
}

pub struct ClauseRule {
    pub shape: Shape,
    pub may_repeat: bool,
    /// A combined construct takes the clause if one of its leaves does.
    pub allowed_on: &'static [DirectiveKind],
}

impl ClauseName {
    #[rustfmt::skip]
    pub fn rule(self) -> ClauseRule {
        use DirectiveKind::*;
        use Shape::*;
        let once = |shape, allowed_on| ClauseRule { shape, may_repeat: false, allowed_on };
        let many = |shape, allowed_on| ClauseRule { shape, may_repeat: true, allowed_on };
        match self {
            Self::Private => many(Expressions, &[Target, Teams, Distribute, Parallel, For, Simd, Loop, Sections, Single, Scope, Task, Taskloop]),
            Self::Firstprivate => many(Expressions, &[Target, Teams, Distribute, Parallel, For, Sections, Single, Scope, Task, Taskloop]),
            Self::Lastprivate => many(Modified, &[Distribute, For, Simd, Loop, Sections, Taskloop]),
            Self::Shared => many(Expressions, &[Teams, Parallel, Task, Taskloop]),
            Self::Default => once(Words, &[Teams, Parallel, Task, Taskloop]),
            Self::Reduction => many(Modified, &[Teams, Parallel, For, Simd, Loop, Sections, Scope, Taskloop]),
            Self::TaskReduction => many(Modified, &[Taskgroup]),
            Self::InReduction => many(Modified, &[Target, Task, Taskloop]),
            Self::Inclusive => once(Expressions, &[Scan]),
            Self::Exclusive => once(Expressions, &[Scan]),
            Self::Linear => many(Expressions, &[For, Simd, DeclareSimd]),
            Self::Copyin => many(Expressions, &[Parallel]),
            Self::Copyprivate => many(Expressions, &[Single]),
            Self::Allocate => many(Modified, &[Target, Teams, Distribute, Parallel, For, Sections, Single, Scope, Task, Taskloop, Taskgroup]),
            Self::Allocator | Self::Align => once(Expressions, &[Allocate]),
            Self::UsesAllocators => many(Words, &[Target]),
            Self::Map => many(Modified, &[Target, TargetData, TargetEnterData, TargetExitData, DeclareMapper]),
            Self::To => many(Modified, &[TargetUpdate, DeclareTarget]),
            Self::From => many(Modified, &[TargetUpdate]),
            Self::Enter => many(Expressions, &[DeclareTarget]),
            Self::Link | Self::Local => many(Expressions, &[DeclareTarget]),
            Self::Indirect => once(Optional, &[DeclareTarget, BeginDeclareTarget]),
            Self::DeviceType => once(Words, &[DeclareTarget, BeginDeclareTarget, Groupprivate]),
            Self::Defaultmap => many(Words, &[Target]),
            Self::IsDevicePtr => many(Expressions, &[Target, Dispatch]),
            Self::UseDevicePtr => many(Expressions, &[TargetData]),
            Self::HasDeviceAddr => many(Expressions, &[Target]),
            Self::UseDeviceAddr => many(Expressions, &[TargetData]),
            Self::Device => once(Modified, &[Target, TargetData, TargetEnterData, TargetExitData, TargetUpdate, Interop, Dispatch]),
            Self::If => many(Modified, &[Target, TargetData, TargetEnterData, TargetExitData, TargetUpdate, Teams, Parallel, Simd, Task, Taskloop, Cancel]),
            Self::NumTeams => once(Expressions, &[Teams]),
            Self::ThreadLimit => once(Expressions, &[Target, Teams]),
            Self::NumThreads => once(Modified, &[Parallel]),
            Self::ProcBind => once(Words, &[Parallel]),
            Self::Schedule => once(Schedule, &[For]),
            Self::DistSchedule => once(Schedule, &[Distribute]),
            Self::Collapse => once(Expressions, &[Distribute, For, Simd, Loop, Taskloop]),
            Self::Sizes => once(Expressions, &[Tile]),
            Self::Full => once(Bare, &[Unroll]),
            Self::Partial => once(Optional, &[Unroll]),
            Self::Permutation => once(Expressions, &[Interchange]),
            Self::Looprange => once(Expressions, &[Fuse]),
            Self::Apply => many(Words, &[Tile, Unroll, Interchange, Reverse, Fuse]),
            Self::Ordered => once(Optional, &[For]),
            Self::Order => once(Words, &[Distribute, For, Simd, Loop]),
            Self::Bind => once(Words, &[Loop]),
            Self::Nowait => once(Optional, &[Target, TargetEnterData, TargetExitData, TargetUpdate, For, Sections, Single, Scope, Taskwait, Interop, Dispatch]),
            Self::Depend => many(Modified, &[Target, TargetEnterData, TargetExitData, TargetUpdate, Task, Taskwait, Depobj, Interop, Dispatch, OrderedDependence]),
            Self::Init => many(Modified, &[Interop]),
            Self::Use => many(Expressions, &[Interop]),
            Self::Destroy => many(Optional, &[Depobj, Interop]),
            Self::Doacross => many(Modified, &[OrderedDependence]),
            Self::Final => once(Expressions, &[Task, Taskloop]),
            Self::Priority => once(Expressions, &[Task, Taskloop]),
            Self::Affinity => many(Modified, &[Task]),
            Self::Detach => once(Expressions, &[Task]),
            Self::Untied => once(Bare, &[Task, Taskloop]),
            Self::Mergeable => once(Bare, &[Task, Taskloop]),
            Self::Threadset => once(Words, &[Task, Taskloop]),
            Self::Transparent => once(Optional, &[Task]),
            Self::Replayable => once(Optional, &[Target, TargetEnterData, TargetExitData, TargetUpdate, Task, Taskloop, Taskwait]),
            Self::Grainsize => once(Modified, &[Taskloop]),
            Self::NumTasks => once(Modified, &[Taskloop]),
            Self::Nogroup => once(Bare, &[Taskloop]),
            Self::Filter => once(Expressions, &[Masked]),
            Self::Safelen => once(Expressions, &[Simd]),
            Self::Simdlen => once(Expressions, &[Simd, DeclareSimd]),
            Self::Aligned => many(Expressions, &[Simd, DeclareSimd]),
            Self::Nontemporal => many(Expressions, &[Simd]),
            Self::Uniform => many(Expressions, &[DeclareSimd]),
            Self::Inbranch => once(Bare, &[DeclareSimd]),
            Self::Notinbranch => once(Bare, &[DeclareSimd]),
            Self::Threads => once(Bare, &[Ordered]),
            Self::Simd => once(Bare, &[Ordered]),
            Self::Hint => once(Expressions, &[Critical, Atomic]),
            Self::Read => once(Bare, &[Atomic]),
            Self::Write => once(Bare, &[Atomic]),
            Self::Update => once(Bare, &[Atomic, Depobj]),
            Self::Capture => once(Bare, &[Atomic]),
            Self::Compare => once(Bare, &[Atomic]),
            Self::Weak => once(Bare, &[Atomic]),
            Self::Fail => once(Words, &[Atomic]),
            Self::Memscope => once(Words, &[Atomic, Flush]),
            Self::SeqCst => once(Bare, &[Atomic, Flush]),
            Self::AcqRel => once(Bare, &[Atomic, Flush]),
            Self::Acquire => once(Bare, &[Atomic, Flush]),
            Self::Release => once(Bare, &[Atomic, Flush]),
            Self::Relaxed => once(Bare, &[Atomic]),
            Self::AtomicDefaultMemOrder => once(Words, &[Requires]),
            Self::DynamicAllocators | Self::UnifiedAddress | Self::UnifiedSharedMemory | Self::SelfMaps => once(Bare, &[Requires]),
            Self::Match => once(Words, &[DeclareVariant, BeginDeclareVariant]),
            Self::AdjustArgs => many(Modified, &[DeclareVariant]),
            Self::AppendArgs => once(Words, &[DeclareVariant]),
            Self::Novariants | Self::Nocontext => once(Expressions, &[Dispatch]),
            // The directive in these two follows as one of its own.
            Self::When => many(Words, &[Metadirective]),
            Self::Otherwise => once(Bare, &[Metadirective]),
            Self::Absent | Self::Contains => many(Words, &[Assume, Assumes, BeginAssumes]),
            Self::Holds => many(Expressions, &[Assume, Assumes, BeginAssumes]),
            Self::NoOpenmp | Self::NoOpenmpConstructs | Self::NoOpenmpRoutines | Self::NoParallelism => once(Optional, &[Assume, Assumes, BeginAssumes]),
            Self::At => once(Words, &[Error]),
            Self::Severity => once(Words, &[Error, Parallel]),
            Self::Message => once(Expressions, &[Error, Parallel]),
            Self::Safesync => once(Optional, &[Parallel]),
            Self::OwnName => once(Words, &[Critical]),
            Self::OwnList => once(Expressions, &[Flush, Depobj, Threadprivate, Groupprivate, Allocate, DeclareTarget, DeclareVariant]),
        }
    }

    pub fn spelling(self) -> &'static str {
        self.into()
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    /// What parentheses directly after a directive's name hold, if it may have them.
    pub fn own_argument(directive: DirectiveName) -> Option<Self> {
        [Self::OwnName, Self::OwnList].into_iter().find(|argument| argument.is_allowed_on(directive))
    }

    pub fn is_allowed_on(self, directive: DirectiveName) -> bool {
        let (outermost, leaves) = (directive.kind(), directive.leaves());
        // OpenMP 5.2, 17.2 and 17.3: the end of a parallel region always waits, and a device's
        // threadprivate variables have no values to copy in.
        let is_excluded = match self {
            Self::Nowait | Self::InReduction => {
                outermost != DirectiveKind::Target && leaves.contains(&DirectiveKind::Parallel)
            }
            Self::Copyin => outermost == DirectiveKind::Target,
            Self::Ordered => leaves.contains(&DirectiveKind::Distribute),
            _ => false,
        };
        !is_excluded && self.rule().allowed_on.iter().any(|leaf| leaves.contains(leaf))
    }
}

impl fmt::Display for ClauseName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.spelling())
    }
}
