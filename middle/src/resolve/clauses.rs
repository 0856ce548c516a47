//! A directive's clauses, sorted by what they say.
//!
//! A clause cannot be forgotten: `add` must match every kind, and a field that nothing reads does not compile.

#![deny(dead_code)]

use std::sync::Arc;

use ferry_abi::call::MapFlags;
use ferry_diagnostics::Span;
use ferry_frontend::ast::{self, ClauseKind, Expression, Leaf, Listed, Locator, VariableId};
use indexmap::IndexMap;

use super::Privacy;
use super::mapping::map_flags;
use crate::ir::{Affinity, Memory, Pin, ReductionOperator, ScheduleKind};

/// Declares `Clauses`, and `Sorter` with the same fields. Filling a field in would count as a use of it, so that is done
/// to the sorter's, and the compiler can tell which fields of `Clauses` are never read.
macro_rules! sorted_clauses {
    ($($(#[$doc:meta])* $visibility:vis $field:ident: $ty:ty,)*) => {
        pub struct Clauses<'d> {
            $($(#[$doc])* $visibility $field: $ty,)*
        }

        #[derive(Default)]
        struct Sorter<'d> {
            $($field: $ty,)*
        }

        impl<'d> Sorter<'d> {
            fn sort(mut self, clauses: &'d [ast::Clause]) -> Clauses<'d> {
                clauses.iter().for_each(|clause| self.add(clause));
                Clauses { $($field: self.$field,)* }
            }
        }
    };
}

sorted_clauses! {
    /// `private`, `firstprivate`, `lastprivate` and `linear`.
    pub private: IndexMap<VariableId, Privacy>,
    /// Each variable of `lastprivate` or `linear`, with that clause.
    pub last_values: Vec<(VariableId, Span)>,
    pub conditional_last_values: Vec<(VariableId, Span)>,
    /// With its step.
    pub linear: Vec<(VariableId, Option<&'d Expression>)>,
    pub shared: Vec<VariableId>,
    pub default: Option<ast::DefaultSharing>,
    pub reductions: Vec<(Combiner<'d>, &'d Locator)>,
    pub is_inscan: bool,
    /// Whether a reduction has the `task` modifier.
    pub invites_tasks: bool,
    /// The variables of those `reductions` that are `in_reduction` clauses.
    pub participants: Vec<VariableId>,
    pub copyin: Vec<VariableId>,
    pub copyprivate: Vec<VariableId>,
    /// Each variable of `allocate`, with that clause.
    pub allocations: Vec<(VariableId, &'d ast::Allocation, Span)>,
    pub region_allocators: Vec<&'d ast::RegionAllocator>,

    /// `map`, and `to` and `from` on `target update`.
    pub maps: Vec<(&'d Locator, MapFlags)>,
    pub default_mappers: &'d [Arc<ast::Mapper>],
    pub defaultmaps: Vec<(ast::ImplicitMap, Option<ast::VariableCategory>)>,
    pub is_device_ptr: Vec<VariableId>,
    pub has_device_addr: Vec<VariableId>,
    pub use_device: Vec<(VariableId, DeviceUse)>,
    pub device: Option<&'d Expression>,

    /// Each `if`, with the leaf that its modifier names.
    conditions: Vec<(Option<&'d Leaf>, ClauseValue<'d>)>,
    pub num_teams: Option<&'d Expression>,
    pub thread_limit: Option<&'d Expression>,
    pub num_threads: Option<ClauseValue<'d>>,
    pub on_too_few_threads: Option<&'d Expression>,
    pub affinity: Option<Affinity>,
    pub filter: Option<&'d Expression>,
    pub nowait: bool,

    /// With its chunk size.
    pub schedule: Option<(ScheduleKind, Option<ClauseValue<'d>>)>,
    pub dist_schedule: Option<(ScheduleKind, Option<ClauseValue<'d>>)>,
    pub is_ordered: bool,
    pub is_doacross: bool,
    pub is_reproducible: bool,
    pub is_concurrent: bool,
    /// The most lanes that may run at once: `safelen`, or one if `ordered simd` stands inside the loop.
    pub most_lanes: Option<u32>,
    pub binding: Option<ast::Binding>,

    pub dependences: Vec<(ast::DependKind, &'d Locator)>,
    pub depends_on_all_memory: bool,
    /// Those of `depend(depobj: ...)`.
    pub depend_objects: Vec<(&'d Expression, &'d [ast::ItemIterator])>,
    /// The object that `depobj` sets. Unless it gets one of `dependences` or an `updated_dependence`, it is destroyed.
    pub set_object: Option<&'d Expression>,
    pub updated_dependence: Option<ast::DependKind>,
    pub interop_actions: Vec<(ast::InteropAction, &'d Expression)>,
    pub is_final: Option<&'d Expression>,
    pub priority: Option<&'d Expression>,
    pub event: Option<VariableId>,
    pub grainsize: Option<&'d Expression>,
    pub strict_grainsize: Option<&'d Expression>,
    pub num_tasks: Option<&'d Expression>,
    pub nogroup: bool,

    pub memory_order: Option<ast::MemoryOrder>,

    /// On a combined `target` construct, the expressions that the host evaluates for the inner constituents, so
    /// that they may use what only the host has.
    pub on_host: Vec<ClauseValue<'d>>,
    is_combined_target: bool,
}

/// An expression that the host may evaluate ahead of the construct that needs it.
#[derive(Clone, Copy)]
pub struct ClauseValue<'d> {
    pub expression: &'d Expression,
    pub is_condition: bool,
    /// Its index in [`Clauses::on_host`].
    pub on_host: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Combiner<'d> {
    Predefined(ReductionOperator),
    Declared(&'d ast::DeclaredReduction),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DeviceUse {
    /// `use_device_ptr`: a private pointer to the device's address (5.4.8).
    Pointer,
    /// `use_device_addr`: the name means the device's copy of the variable itself (5.4.10).
    Address,
}

fn variables(list: &[Listed]) -> impl Iterator<Item = VariableId> {
    list.iter().map(|item| item.variable)
}

impl<'d> Sorter<'d> {
    fn add(&mut self, ast::Clause { kind, span }: &'d ast::Clause) {
        let with_span = |list: &'d [Listed]| variables(list).map(move |variable| (variable, *span));
        match kind {
            ClauseKind::Private(list) => self.privatize(list, Privacy::PRIVATE),
            ClauseKind::Firstprivate(list) => self.privatize(list, Privacy::FIRST),
            ClauseKind::Lastprivate(list) => {
                self.privatize(list, Privacy::LAST);
                self.last_values.extend(with_span(list));
            }
            ClauseKind::Linear(list, step) => {
                self.privatize(list, Privacy::LINEAR);
                self.last_values.extend(with_span(list));
                self.linear.extend(variables(list).map(|variable| (variable, step.as_ref())));
            }
            ClauseKind::ConditionalLastprivate(list) => self.conditional_last_values.extend(with_span(list)),
            ClauseKind::Shared(list) => self.shared.extend(variables(list)),
            ClauseKind::Default(default) => self.default = Some(*default),
            ClauseKind::Reduction(operator, items) => {
                let combiner = Combiner::Predefined(reduction_operator(*operator));
                self.reductions.extend(items.iter().map(|item| (combiner, item)));
            }
            ClauseKind::UserReduction(declared, item) => {
                self.reductions.push((Combiner::Declared(declared), item))
            }
            ClauseKind::Inscan => self.is_inscan = true,
            ClauseKind::TaskModifier => self.invites_tasks = true,
            ClauseKind::InReduction(list) => self.participants.extend(variables(list)),
            ClauseKind::Copyin(list) => self.copyin.extend(variables(list)),
            ClauseKind::Copyprivate(list) => self.copyprivate.extend(variables(list)),
            ClauseKind::Allocate(allocation, list) => {
                self.allocations.extend(variables(list).map(|variable| (variable, allocation, *span)));
            }
            ClauseKind::UsesAllocator(allocator) => self.region_allocators.push(allocator),

            ClauseKind::Map { kind, always, present, items } => {
                let mut flags = map_flags(*kind);
                flags.set(MapFlags::ALWAYS, *always);
                flags.set(MapFlags::PRESENT, *present);
                self.maps.extend(items.iter().map(|item| (item, flags)));
            }
            ClauseKind::DefaultMappers(mappers) => self.default_mappers = mappers,
            ClauseKind::Defaultmap(behaviour, category) => self.defaultmaps.push((*behaviour, *category)),
            ClauseKind::IsDevicePtr(list) => self.is_device_ptr.extend(variables(list)),
            ClauseKind::HasDeviceAddr(list) => self.has_device_addr.extend(variables(list)),
            ClauseKind::UseDevicePtr(list) => {
                self.use_device.extend(variables(list).map(|it| (it, DeviceUse::Pointer)))
            }
            ClauseKind::UseDeviceAddr(list) => {
                self.use_device.extend(variables(list).map(|it| (it, DeviceUse::Address)))
            }
            ClauseKind::Device(number) => self.device = Some(number),

            ClauseKind::If(leaf, condition) => {
                let condition = self.value(condition, true);
                self.conditions.push((leaf.as_ref(), condition));
            }
            ClauseKind::NumTeams(count) => self.num_teams = Some(count),
            ClauseKind::ThreadLimit(limit) => self.thread_limit = Some(limit),
            ClauseKind::NumThreads(count) => self.num_threads = Some(self.value(count, false)),
            ClauseKind::OnTooFewThreads(call) => self.on_too_few_threads = Some(call),
            ClauseKind::ProcBind(affinity) => self.affinity = Some(thread_affinity(*affinity)),
            ClauseKind::Filter(thread) => self.filter = Some(thread),
            ClauseKind::Nowait => self.nowait = true,

            ClauseKind::Schedule(kind, chunk) => {
                self.schedule = Some((schedule_kind(*kind), self.chunk(chunk)))
            }
            ClauseKind::DistSchedule(chunk) => {
                self.dist_schedule = Some((ScheduleKind::Static, self.chunk(chunk)))
            }
            ClauseKind::Ordered => self.is_ordered = true,
            ClauseKind::Doacross => self.is_doacross = true,
            ClauseKind::Reproducible => (self.is_reproducible, self.is_concurrent) = (true, true),
            ClauseKind::Unconstrained => self.is_concurrent = true,
            ClauseKind::Safelen(lanes) => _ = self.most_lanes.get_or_insert(*lanes),
            ClauseKind::LimitsLanes => self.most_lanes = Some(1),
            ClauseKind::Bind(binding) => self.binding = Some(*binding),

            ClauseKind::Depend(kind, items) => {
                self.dependences.extend(items.iter().map(|item| (*kind, item)))
            }
            ClauseKind::DependOnAllMemory => self.depends_on_all_memory = true,
            ClauseKind::DependOnObjects(objects, iterators) => {
                self.depend_objects.extend(objects.iter().map(|it| (it, &iterators[..])))
            }
            ClauseKind::DependObject(object) => self.set_object = Some(object),
            ClauseKind::UpdateDependence(kind) => self.updated_dependence = Some(*kind),
            ClauseKind::Destroy => {}
            ClauseKind::Interop(action, object) => self.interop_actions.push((*action, object)),
            ClauseKind::Final(condition) => self.is_final = Some(condition),
            ClauseKind::Priority(priority) => self.priority = Some(priority),
            ClauseKind::Detach(event) => self.event = Some(event.variable),
            ClauseKind::Grainsize(size) => self.grainsize = Some(size),
            ClauseKind::StrictGrainsize(size) => self.strict_grainsize = Some(size),
            ClauseKind::NumTasks(count) => self.num_tasks = Some(count),
            ClauseKind::Nogroup => self.nogroup = true,

            ClauseKind::MemoryOrder(order) => self.memory_order = Some(*order),
            ClauseKind::Hint(_) => {}
        }
    }

    /// A variable may be both `firstprivate` and `lastprivate`.
    fn privatize(&mut self, list: &[Listed], privacy: Privacy) {
        for variable in variables(list) {
            let both = self.private.entry(variable).or_insert(privacy);
            both.copies_in |= privacy.copies_in;
            both.copies_out |= privacy.copies_out;
        }
    }

    fn value(&mut self, expression: &'d Expression, is_condition: bool) -> ClauseValue<'d> {
        let on_host = self.is_combined_target.then_some(self.on_host.len());
        let value = ClauseValue { expression, is_condition, on_host };
        self.on_host.extend(on_host.and(Some(value)));
        value
    }

    fn chunk(&mut self, size: &'d Option<Expression>) -> Option<ClauseValue<'d>> {
        size.as_ref().map(|size| self.value(size, false))
    }
}

impl<'d> Clauses<'d> {
    pub fn of(directive: &'d ast::Construct) -> Self {
        let is_combined_target = matches!(directive.leaves[..], [Leaf::Target, _, ..]);
        Sorter { is_combined_target, ..Sorter::default() }.sort(&directive.clauses)
    }

    pub fn of_mapper(mapper: &'d ast::Mapper) -> Self {
        Sorter::default().sort(&mapper.clauses)
    }

    /// The `if` clause that applies to a leaf.
    pub fn condition(&self, leaf: &Leaf) -> Option<ClauseValue<'d>> {
        let applies = |named: Option<&Leaf>| named.is_none_or(|named| named == leaf);
        self.conditions.iter().find(|(named, _)| applies(*named)).map(|(_, condition)| *condition)
    }

    /// Whether one `if` governs both `target` and its inner constituents. It then holds wherever a device runs them.
    pub fn shares_condition_with_target(&self) -> bool {
        self.is_combined_target && self.conditions.iter().any(|(named, _)| named.is_none())
    }

    pub fn allocation(&self, variable: VariableId) -> Option<(&'d ast::Allocation, Span)> {
        self.allocations.iter().find(|(listed, ..)| *listed == variable).map(|(_, it, span)| (*it, *span))
    }

    /// The default allocator leaves the choice of memory to ferry.
    pub fn pin(&self, variable: VariableId) -> Option<Pin> {
        let (allocation, span) = self.allocation(variable)?;
        memory_of(allocation.predefined).map(|memory| Pin { memory, span })
    }
}

fn memory_of(allocator: ast::Allocator) -> Option<Memory> {
    use ast::Allocator::*;
    match allocator {
        Default => None,
        LargeCapacity | HighBandwidth | Constant => Some(Memory::Global),
        LowLatency | ContentionGroup | ParallelTeam => Some(Memory::Shared),
        Thread => Some(Memory::Local),
    }
}

fn reduction_operator(operator: ast::ReductionOperator) -> ReductionOperator {
    use ast::ReductionOperator::*;
    match operator {
        Add => ReductionOperator::Add,
        Multiply => ReductionOperator::Multiply,
        BitAnd => ReductionOperator::BitAnd,
        BitOr => ReductionOperator::BitOr,
        BitXor => ReductionOperator::BitXor,
        And => ReductionOperator::And,
        Or => ReductionOperator::Or,
        Min => ReductionOperator::Min,
        Max => ReductionOperator::Max,
    }
}

fn schedule_kind(kind: ast::ScheduleKind) -> ScheduleKind {
    match kind {
        ast::ScheduleKind::Static => ScheduleKind::Static,
        ast::ScheduleKind::Dynamic => ScheduleKind::Dynamic,
        ast::ScheduleKind::Guided => ScheduleKind::Guided,
        ast::ScheduleKind::Auto => ScheduleKind::Auto,
        ast::ScheduleKind::Runtime => ScheduleKind::Runtime,
    }
}

fn thread_affinity(affinity: ast::Affinity) -> Affinity {
    match affinity {
        ast::Affinity::Primary => Affinity::Primary,
        ast::Affinity::Close => Affinity::Close,
        ast::Affinity::Spread => Affinity::Spread,
    }
}
