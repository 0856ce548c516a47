//! From each clause as it is written to what it means in the typed tree.

use ferry_diagnostics::Diagnostic;

use super::keywords::*;
use crate::Format;
use crate::ast::*;
use crate::sema::{Checked, Sema};
use crate::syntax::{self, Directive};
use crate::vocabulary::{ClauseName, DirectiveKind, DirectiveName};

impl Sema<'_> {
    /// An implementation may add hints to its `omp.h`, and none changes a program's meaning (15.1).
    fn warns_of_foreign_hint(&mut self, clause: &syntax::Clause) -> bool {
        let [argument] = &clause.arguments[..] else { return false };
        let syntax::ExpressionKind::Name(word) = &argument.expression.kind else { return false };
        let is_foreign = !word.name.starts_with("omp_") && self.lookup(&word.name).is_none();
        if is_foreign {
            let message = format!("the hint `{}` is not one of OpenMP's, and is ignored", word.name);
            self.diagnostics.push(Diagnostic::warning("not-portable", word.span, message));
        }
        is_foreign
    }

    /// Most clauses become one `ClauseKind`. One whose items differ in kind becomes several, as
    /// `reduction(+: count, sum)` does when `sum` has a declared reduction. One that shapes the construct itself,
    /// such as `collapse`, becomes none.
    pub(super) fn meanings(
        &mut self,
        clause: &syntax::Clause,
        directive: &Directive,
    ) -> Checked<Vec<ClauseKind>> {
        use ClauseKind::*;
        use ClauseName as Name;
        let words = &self.keywords_of(clause)?;
        let hint = Hint(clause.name.spelling());
        Ok(vec![match clause.name {
            Name::Private => Private(self.privatized(clause)?),
            Name::Firstprivate => Firstprivate(self.privatized(clause)?),
            Name::Lastprivate => self.lastprivate(clause, words)?,
            Name::Shared => Shared(self.shared_variables(clause)?),
            Name::Default => Default(self.keyword(clause, words, DEFAULTS)?),
            Name::Reduction => {
                return self.check_task_modifier(clause, directive).and(self.reduction(clause, words));
            }
            Name::TaskReduction => return self.reduction(clause, words),
            Name::InReduction if directive.head.name.kind() == DirectiveKind::Target => {
                self.reduction_map(clause)?
            }
            Name::InReduction => return self.in_reduction(clause),
            Name::Linear => self.linear(clause)?,
            Name::Copyin => Copyin(self.threadprivate_variables(clause)?),
            Name::Copyprivate => Copyprivate(self.variables(clause)?),
            Name::Allocate => self.allocate_clause(clause, words, directive)?,
            Name::UsesAllocators => return self.uses_allocators(clause),

            Name::Map | Name::To | Name::From => self.map(clause, words, directive)?,
            Name::Defaultmap => self.defaultmap(clause, words)?,
            Name::IsDevicePtr | Name::HasDeviceAddr => {
                return self.device_addresses(clause, IsDevicePtr, HasDeviceAddr);
            }
            Name::UseDevicePtr | Name::UseDeviceAddr => {
                return self.device_addresses(clause, UseDevicePtr, UseDeviceAddr);
            }
            Name::Device => Device(self.no_words(clause, words).and(self.count(clause, i128::MIN))?),

            Name::If => If(self.named_leaf(clause, directive)?, self.only_condition(clause)?),
            Name::NumTeams => NumTeams(self.team_count(clause)?),
            Name::ThreadLimit => ThreadLimit(self.count(clause, 1)?),
            Name::NumThreads => return self.thread_count(clause, words, directive),
            Name::ProcBind => ProcBind(self.keyword(clause, words, AFFINITIES)?),
            Name::Filter => Filter(self.count(clause, i128::MIN)?),
            Name::Nowait if clause.arguments.is_empty() => Nowait,
            Name::Nowait => self.only_condition(clause).and(Ok(Nowait))?,

            Name::Schedule => self.schedule(clause, words)?,
            Name::DistSchedule => {
                DistSchedule(self.keyword(clause, words, &SCHEDULES[..1]).and(self.chunk(clause))?)
            }
            Name::Ordered => Ordered,
            Name::Safelen => Safelen(self.constant_count(clause, 1)?.try_into().unwrap_or(u32::MAX)),
            Name::Order => self.order(clause, words)?,
            Name::Bind => Bind(self.keyword(clause, words, BINDINGS)?),

            Name::OwnList | Name::Depend | Name::Update | Name::Destroy
                if directive.head.name == DirectiveName::DEPOBJ =>
            {
                self.depobj_clause(clause, words, directive)?
            }
            Name::Depend if directive.head.name != DirectiveName::ORDERED_DEPENDENCE => {
                return self.depend(clause, words);
            }
            Name::Depend | Name::Doacross => self.iteration_dependence(clause, words)?,
            Name::Init | Name::Use | Name::Destroy => self.interop_action(clause)?,
            Name::Final => Final(self.only_condition(clause)?),
            Name::Priority if self.unit.format >= Format::Two => Priority(self.count(clause, 0)?),
            Name::Detach => return self.event(clause).map(|it| vec![Firstprivate(vec![it]), Detach(it)]),
            Name::Grainsize => {
                let size = self.no_words(clause, words).and(self.count(clause, 1))?;
                if clause.has_word("strict") { StrictGrainsize(size) } else { Grainsize(size) }
            }
            // A `taskloop` makes exactly that many tasks, with or without `strict`.
            Name::NumTasks => NumTasks(self.no_words(clause, words).and(self.count(clause, 1))?),
            Name::Nogroup => Nogroup,

            Name::Relaxed => MemoryOrder(self::MemoryOrder::Relaxed),
            Name::Acquire => MemoryOrder(self::MemoryOrder::Acquire),
            Name::Release => MemoryOrder(self::MemoryOrder::Release),
            Name::AcqRel => MemoryOrder(self::MemoryOrder::AcquireRelease),
            Name::SeqCst => MemoryOrder(self::MemoryOrder::SequentiallyConsistent),

            // These only permit or promise something, so a program means the same without them.
            Name::Untied | Name::Mergeable | Name::Weak => hint,
            // The threads of the team are among those of the pool.
            Name::Threadset => self.keyword(clause, words, THREAD_SETS).and(Ok(hint))?,
            // It concerns only `taskgraph`.
            Name::Replayable => self.flag(clause).and(Ok(hint))?,
            // Every atomic operation and flush holds for the whole device.
            Name::Memscope => self.keyword(clause, words, MEMORY_SCOPES).and(Ok(hint))?,
            Name::Priority => self.count(clause, 0).and(Ok(hint))?,
            Name::Hint if self.warns_of_foreign_hint(clause) => hint,
            Name::Hint => self.constant_count(clause, 0).and(Ok(hint))?,
            Name::Simdlen if self.constant_count(clause, 1)? == 1 => LimitsLanes,
            Name::Simdlen => hint,
            Name::Affinity => self
                .no_words(clause, words)
                .and(self.iterated_items(clause, &clause.arguments, |sema, it| sema.locator(it, clause.name)))
                .and(Ok(hint))?,
            // `num_threads(strict: ...)` obeys the first two. A GPU's threads all progress independently.
            Name::Severity => self.keyword(clause, words, SEVERITIES).and(Ok(hint))?,
            Name::Message => self.message(clause).and(Ok(hint))?,
            Name::Safesync => self.chunk(clause).and(Ok(hint))?,
            Name::Aligned | Name::Nontemporal => self.promised_variables(clause).and(Ok(hint))?,
            // `leaf_of` obeys these two, and `clauses` the third.
            Name::Threads | Name::Simd => hint,
            Name::Fail => self.keyword(clause, words, FAILURE_ORDERS).and(Ok(hint))?,

            Name::Update if !clause.modifiers.is_empty() => {
                return self.error("syntax", clause.span, "`update` takes no arguments");
            }
            // These shape the construct's body or its leaf, where they are obeyed.
            Name::Collapse | Name::Read | Name::Write | Name::Update | Name::Capture | Name::Compare => {
                return Ok(Vec::new());
            }
            Name::Novariants | Name::Nocontext | Name::Transparent => return Ok(Vec::new()),
            Name::OwnName if words.len() == 1 => return Ok(Vec::new()),
            Name::OwnName => return self.error("syntax", clause.span, "a `critical` construct has one name"),
            // A flush of some variables may be a flush of all.
            Name::OwnList => return self.variables(clause).map(|_| Vec::new()),

            Name::Inclusive | Name::Exclusive => unreachable!("the loop around `scan` reads its clause"),
            Name::Sizes
            | Name::Full
            | Name::Partial
            | Name::Permutation
            | Name::Looprange
            | Name::Apply
            | Name::When
            | Name::Otherwise
            | Name::Absent
            | Name::Contains
            | Name::Holds
            | Name::NoOpenmp
            | Name::NoOpenmpConstructs
            | Name::NoOpenmpRoutines
            | Name::NoParallelism
            | Name::At => {
                unreachable!("no construct takes `{}`", clause.name)
            }
            Name::Allocator
            | Name::Match
            | Name::AdjustArgs
            | Name::AppendArgs
            | Name::Enter
            | Name::Link
            | Name::Local
            | Name::Indirect
            | Name::Align
            | Name::SelfMaps
            | Name::DeviceType
            | Name::Uniform
            | Name::Inbranch
            | Name::Notinbranch
            | Name::AtomicDefaultMemOrder
            | Name::UnifiedAddress
            | Name::UnifiedSharedMemory
            | Name::DynamicAllocators => unreachable!("only declarative directives take `{}`", clause.name),
        }])
    }
}
