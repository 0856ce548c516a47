//! The words that may stand in a clause's parentheses.

use crate::ast::*;
use crate::vocabulary::ClauseName;

pub const MAP_KINDS: &[(&str, MapKind)] = &[
    ("to", MapKind::To),
    ("from", MapKind::From),
    ("tofrom", MapKind::ToFrom),
    ("alloc", MapKind::Alloc),
    ("release", MapKind::Release),
    ("delete", MapKind::Delete),
];

pub const REDUCTIONS: &[(&str, ReductionOperator)] = &[
    ("+", ReductionOperator::Add),
    ("-", ReductionOperator::Add),
    ("*", ReductionOperator::Multiply),
    ("&", ReductionOperator::BitAnd),
    ("|", ReductionOperator::BitOr),
    ("^", ReductionOperator::BitXor),
    ("&&", ReductionOperator::And),
    ("||", ReductionOperator::Or),
    ("min", ReductionOperator::Min),
    ("max", ReductionOperator::Max),
];

pub const SCHEDULES: &[(&str, ScheduleKind)] = &[
    ("static", ScheduleKind::Static),
    ("dynamic", ScheduleKind::Dynamic),
    ("guided", ScheduleKind::Guided),
    ("auto", ScheduleKind::Auto),
    ("runtime", ScheduleKind::Runtime),
];

pub const DEFAULTS: &[(&str, DefaultSharing)] = &[
    ("shared", DefaultSharing::Shared),
    ("private", DefaultSharing::Private),
    ("firstprivate", DefaultSharing::Firstprivate),
    ("none", DefaultSharing::None),
];

pub const IMPLICIT_MAPS: &[(&str, ImplicitMap)] = &[
    ("to", ImplicitMap::Map(MapKind::To)),
    ("from", ImplicitMap::Map(MapKind::From)),
    ("tofrom", ImplicitMap::Map(MapKind::ToFrom)),
    ("alloc", ImplicitMap::Map(MapKind::Alloc)),
    ("present", ImplicitMap::Present),
    ("firstprivate", ImplicitMap::Firstprivate),
    ("none", ImplicitMap::None),
    ("default", ImplicitMap::Default),
];

pub const CATEGORIES: &[(&str, Option<VariableCategory>)] = &[
    ("scalar", Some(VariableCategory::Scalar)),
    ("aggregate", Some(VariableCategory::Aggregate)),
    ("pointer", Some(VariableCategory::Pointer)),
    ("all", None),
];

/// `mutexinoutset` and `inoutset` are treated as `inout`: tasks that run in program order satisfy both.
pub const DEPENDENCES: &[(&str, DependKind)] = &[
    ("in", DependKind::In),
    ("out", DependKind::Out),
    ("inout", DependKind::InOut),
    ("mutexinoutset", DependKind::InOut),
    ("inoutset", DependKind::InOut),
];

pub const BINDINGS: &[(&str, Binding)] =
    &[("teams", Binding::Teams), ("parallel", Binding::Parallel), ("thread", Binding::Thread)];

pub const AFFINITIES: &[(&str, Affinity)] = &[
    ("primary", Affinity::Primary),
    ("master", Affinity::Primary),
    ("close", Affinity::Close),
    ("spread", Affinity::Spread),
];

pub const MEMORY_ORDERS: &[(&str, MemoryOrder)] = &[
    ("relaxed", MemoryOrder::Relaxed),
    ("acquire", MemoryOrder::Acquire),
    ("release", MemoryOrder::Release),
    ("acq_rel", MemoryOrder::AcquireRelease),
    ("seq_cst", MemoryOrder::SequentiallyConsistent),
];

/// In the order of their handles.
pub const ALLOCATORS: &[(&str, Allocator)] = &[
    ("omp_null_allocator", Allocator::Default),
    ("omp_default_mem_alloc", Allocator::Default),
    ("omp_large_cap_mem_alloc", Allocator::LargeCapacity),
    ("omp_const_mem_alloc", Allocator::Constant),
    ("omp_high_bw_mem_alloc", Allocator::HighBandwidth),
    ("omp_low_lat_mem_alloc", Allocator::LowLatency),
    ("omp_cgroup_mem_alloc", Allocator::ContentionGroup),
    ("omp_pteam_mem_alloc", Allocator::ParallelTeam),
    ("omp_thread_mem_alloc", Allocator::Thread),
];

/// Whether each ends the compilation or the program.
pub const SEVERITIES: &[(&str, bool)] = &[("fatal", true), ("warning", false)];

pub const DEVICE_TYPES: &[(&str, DeviceType)] =
    &[("any", DeviceType::Any), ("host", DeviceType::Host), ("nohost", DeviceType::NoHost)];

pub const FAILURE_ORDERS: &[(&str, ())] = &[("relaxed", ()), ("acquire", ()), ("seq_cst", ())];

pub const THREAD_SETS: &[(&str, ())] = &[("omp_team", ()), ("omp_pool", ())];

pub const MEMORY_SCOPES: &[(&str, ())] = &[("cgroup", ()), ("device", ())];

/// The single words that may stand before a clause's keyword or list.
pub fn modifiers_of(clause: ClauseName) -> &'static [&'static str] {
    match clause {
        ClauseName::Map => &["always", "close", "present", "self"],
        ClauseName::To | ClauseName::From => &["present"],
        ClauseName::Lastprivate => &["conditional"],
        ClauseName::Reduction => &["default", "inscan", "task"],
        ClauseName::Device => &["device_num"],
        ClauseName::Schedule => &["monotonic", "nonmonotonic", "simd"],
        ClauseName::Order => &["reproducible", "unconstrained"],
        ClauseName::Grainsize | ClauseName::NumTasks | ClauseName::NumThreads => &["strict"],
        _ => &[],
    }
}

pub fn find<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|(name, _)| *name == word).map(|(_, value)| *value)
}

/// "`a`, `b` or `c`"
pub fn alternatives<'w>(words: impl IntoIterator<Item = &'w str>) -> String {
    let mut words: Vec<_> = words.into_iter().map(|word| format!("`{word}`")).collect();
    let last = words.pop().unwrap_or_default();
    if words.is_empty() { last } else { format!("{} or {last}", words.join(", ")) }
}
