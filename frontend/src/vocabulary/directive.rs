//! The names of directives.

use std::fmt;
use std::sync::LazyLock;

use strum::VariantArray;

/// A directive by itself, or one leaf of a combined construct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum DirectiveKind {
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
    Tile,
    Unroll,
    Interchange,
    Reverse,
    Fuse,
    Sections,
    Section,
    Scan,
    Single,
    Scope,
    Master,
    Masked,
    Critical,
    Atomic,
    Ordered,
    /// `ordered` with a `depend` or `doacross` clause, which has no statement.
    OrderedDependence,
    Task,
    Taskloop,
    Taskgroup,
    Barrier,
    Flush,
    Taskwait,
    Taskyield,
    Depobj,
    Interop,
    Cancel,
    CancellationPoint,
    Allocate,
    Threadprivate,
    Groupprivate,
    DeclareTarget,
    BeginDeclareTarget,
    EndDeclareTarget,
    DeclareSimd,
    DeclareReduction,
    DeclareMapper,
    DeclareVariant,
    BeginDeclareVariant,
    EndDeclareVariant,
    Dispatch,
    Metadirective,
    Requires,
    Assume,
    Assumes,
    BeginAssumes,
    EndAssumes,
    Error,
    Nothing,
}

use DirectiveKind::*;

/// What a directive applies to (OpenMP 5.2, 3.1).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Association {
    Block,
    Loops,
    SectionList,
    AtomicStatement,
    /// It is executed, and has no statement.
    StandAlone,
    /// It says something about declarations, or about the whole unit.
    Declarative,
}

impl DirectiveKind {
    fn rule(self) -> (&'static str, Association) {
        use Association::*;
        match self {
            Target => ("target", Block),
            TargetData => ("target data", Block),
            TargetEnterData => ("target enter data", StandAlone),
            TargetExitData => ("target exit data", StandAlone),
            TargetUpdate => ("target update", StandAlone),
            Teams => ("teams", Block),
            Distribute => ("distribute", Loops),
            Parallel => ("parallel", Block),
            For => ("for", Loops),
            Simd => ("simd", Loops),
            Loop => ("loop", Loops),
            Tile => ("tile", Loops),
            Unroll => ("unroll", Loops),
            Interchange => ("interchange", Loops),
            Reverse => ("reverse", Loops),
            Fuse => ("fuse", Loops),
            Sections => ("sections", SectionList),
            Section => ("section", Block),
            Scan => ("scan", StandAlone),
            Single => ("single", Block),
            Scope => ("scope", Block),
            Master => ("master", Block),
            Masked => ("masked", Block),
            Critical => ("critical", Block),
            Atomic => ("atomic", AtomicStatement),
            Ordered => ("ordered", Block),
            OrderedDependence => ("ordered depend", StandAlone),
            Task => ("task", Block),
            Taskloop => ("taskloop", Loops),
            Taskgroup => ("taskgroup", Block),
            Barrier => ("barrier", StandAlone),
            Flush => ("flush", StandAlone),
            Taskwait => ("taskwait", StandAlone),
            Taskyield => ("taskyield", StandAlone),
            Depobj => ("depobj", StandAlone),
            Interop => ("interop", StandAlone),
            Cancel => ("cancel", StandAlone),
            CancellationPoint => ("cancellation point", StandAlone),
            Allocate => ("allocate", Declarative),
            Threadprivate => ("threadprivate", Declarative),
            Groupprivate => ("groupprivate", Declarative),
            DeclareTarget => ("declare target", Declarative),
            BeginDeclareTarget => ("begin declare target", Declarative),
            EndDeclareTarget => ("end declare target", Declarative),
            DeclareSimd => ("declare simd", Declarative),
            DeclareReduction => ("declare reduction", Declarative),
            DeclareMapper => ("declare mapper", Declarative),
            Requires => ("requires", Declarative),
            DeclareVariant => ("declare variant", Declarative),
            BeginDeclareVariant => ("begin declare variant", Declarative),
            EndDeclareVariant => ("end declare variant", Declarative),
            Dispatch => ("dispatch", Block),
            Metadirective => ("metadirective", Block),
            Assume => ("assume", Block),
            Assumes => ("assumes", Declarative),
            BeginAssumes => ("begin assumes", Declarative),
            EndAssumes => ("end assumes", Declarative),
            Error => ("error", Declarative),
            Nothing => ("nothing", Declarative),
        }
    }

    pub fn spelling(self) -> &'static str {
        self.rule().0
    }

    pub fn is_transformation(self) -> bool {
        matches!(self, Tile | Unroll | Interchange | Reverse | Fuse)
    }
}

/// The names of several words: combined constructs, and cancellations with the construct that they cancel.
#[rustfmt::skip]
const COMPOUND_NAMES: &[&[DirectiveKind]] = &[
    &[For, Simd], &[Taskloop, Simd],
    &[Master, Taskloop], &[Master, Taskloop, Simd], &[Masked, Taskloop], &[Masked, Taskloop, Simd],
    &[Parallel, For], &[Parallel, For, Simd], &[Parallel, Loop], &[Parallel, Sections],
    &[Parallel, Master], &[Parallel, Master, Taskloop], &[Parallel, Master, Taskloop, Simd],
    &[Parallel, Masked], &[Parallel, Masked, Taskloop], &[Parallel, Masked, Taskloop, Simd],
    &[Distribute, Simd], &[Distribute, Parallel, For], &[Distribute, Parallel, For, Simd],
    &[Teams, Loop], &[Teams, Distribute], &[Teams, Distribute, Simd],
    &[Teams, Distribute, Parallel, For], &[Teams, Distribute, Parallel, For, Simd],
    &[Target, Simd], &[Target, Parallel], &[Target, Parallel, For], &[Target, Parallel, For, Simd],
    &[Target, Parallel, Loop], &[Target, Teams], &[Target, Teams, Loop],
    &[Target, Teams, Distribute], &[Target, Teams, Distribute, Simd],
    &[Target, Teams, Distribute, Parallel, For], &[Target, Teams, Distribute, Parallel, For, Simd],
    &[Cancel, Parallel], &[Cancel, For], &[Cancel, Sections], &[Cancel, Taskgroup],
    &[CancellationPoint, Parallel], &[CancellationPoint, For], &[CancellationPoint, Sections],
    &[CancellationPoint, Taskgroup],
];

/// A directive's whole name, such as `target teams loop` or `cancel for`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DirectiveName(&'static [DirectiveKind]);

impl DirectiveName {
    pub const ORDERED_DEPENDENCE: Self = Self(&[OrderedDependence]);
    pub const DEPOBJ: Self = Self(&[Depobj]);
    pub const INTEROP: Self = Self(&[Interop]);
    pub const NOTHING: Self = Self(&[Nothing]);
    pub const SCAN: Self = Self(&[Scan]);
    pub const SECTION: Self = Self(&[Section]);

    /// The names that may follow `#pragma omp`, each with its spelling.
    pub fn supported() -> impl Iterator<Item = (&'static str, Self)> {
        static NAMES: LazyLock<Vec<(String, DirectiveName)>> = LazyLock::new(|| {
            let simple = DirectiveKind::VARIANTS.chunks(1);
            let simple =
                simple.filter(|name| !matches!(name, [OrderedDependence | Cancel | CancellationPoint]));
            let names = simple.chain(COMPOUND_NAMES.iter().copied()).map(DirectiveName);
            names.map(|name| (name.to_string(), name)).collect()
        });
        NAMES.iter().map(|(spelling, name)| (spelling.as_str(), *name))
    }

    /// The directive itself, or the outermost leaf of a combined construct.
    pub fn kind(self) -> DirectiveKind {
        self.0[0]
    }

    /// The leaves of a combined construct, outermost first, or else the directive itself.
    pub fn leaves(self) -> &'static [DirectiveKind] {
        if self.cancelled().is_some() { &self.0[..1] } else { self.0 }
    }

    /// The construct that `cancel` or `cancellation point` names.
    pub fn cancelled(self) -> Option<Self> {
        matches!(self.kind(), Cancel | CancellationPoint).then(|| Self(&self.0[1..]))
    }

    pub fn association(self) -> Association {
        self.leaves()[self.leaves().len() - 1].rule().1
    }

    pub fn takes_statement(self) -> bool {
        !matches!(self.association(), Association::StandAlone | Association::Declarative)
    }
}

impl fmt::Display for DirectiveName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.iter().map(|kind| kind.spelling()).collect::<Vec<_>>().join(" "))
    }
}
