//! A directive's clauses as a whole: which may stand on it, which exclude each other, and which it needs.

use ferry_diagnostics::{Diagnostic, Span};

use super::keywords::alternatives;
use crate::ast::{Clause, ClauseKind, Leaf, MemoryOrder};
use crate::sema::{Checked, Reported, Sema};
use crate::syntax::{self, Directive};
use crate::vocabulary::ClauseName::{self, *};
use crate::vocabulary::{DirectiveName, later_placement};

/// At most one of each group may stand on a directive.
const EXCLUSIVE: &[&[ClauseName]] = &[
    &[Relaxed, Acquire, Release, AcqRel, SeqCst],
    &[Read, Write, Update],
    &[Read, Write, Capture],
    &[Read, Write, Compare],
    &[Depend, Update, Destroy],
    &[Grainsize, NumTasks],
    &[Detach, Mergeable],
    &[Reduction, Nogroup],
    &[Copyprivate, Nowait],
    &[Full, Partial],
    &[Inbranch, Notinbranch],
    &[Ordered, Order],
    &[Inclusive, Exclusive],
];

impl Sema<'_> {
    pub(super) fn clauses(&mut self, directive: &Directive, leaves: &[Leaf]) -> Checked<Vec<Clause>> {
        self.check_clause_names(directive)?;
        self.check_inscan(directive)?;
        let clauses = self.each(&directive.clauses, |sema, clause| {
            let kinds = sema.meanings(clause, directive)?;
            Ok(Vec::from_iter(kinds.into_iter().map(|kind| Clause { kind, span: clause.span })))
        })?;
        let mut clauses: Vec<_> = clauses.into_iter().flatten().collect();
        self.check_repeats(&clauses)?;
        self.check_list_conflicts(&clauses, leaves)?;
        if leaves.first() == Some(&Leaf::Target) {
            self.check_target_allocators(&clauses)?;
        }
        let needed: &[ClauseName] = match leaves {
            _ if directive.head.lost_clause => return Err(Reported),
            [Leaf::TargetData] => &[Map, UseDevicePtr, UseDeviceAddr],
            [Leaf::Atomic] if [Weak, Fail].into_iter().any(|name| directive.clause(name).is_some()) => {
                &[Compare]
            }
            // A mapper has no leaves.
            [] | [Leaf::TargetEnterData | Leaf::TargetExitData] => &[Map],
            [Leaf::Depobj] if directive.clause(OwnList).is_none() => {
                return self.error("syntax", directive.head.span, "`depobj` needs its object in parentheses");
            }
            [Leaf::Depobj] => &[Depend, Update, Destroy],
            [Leaf::Interop] => self.check_interop(directive).and(Ok(&[Init, Use, Destroy]))?,
            [Leaf::TargetUpdate] => &[To, From],
            [Leaf::Taskwait] if !clauses.is_empty() => &[Depend],
            _ => &[],
        };
        if !needed.is_empty() && needed.iter().all(|name| directive.clause(*name).is_none()) {
            let message = format!(
                "`{}` needs a {} clause",
                directive.head.name,
                alternatives(needed.iter().map(|it| it.spelling()))
            );
            return self.error("missing-clause", directive.head.span, message);
        }
        // The IR has one memory order for success and failure. So any `fail` other than `relaxed` makes it `seq_cst`.
        if directive.clause(Fail).is_some_and(|fail| !fail.has_word("relaxed")) {
            clauses.retain(|it| !matches!(it.kind, ClauseKind::MemoryOrder(_)));
            clauses.push(Clause {
                kind: ClauseKind::MemoryOrder(MemoryOrder::SequentiallyConsistent),
                span: directive.head.span,
            });
        }
        if leaves == [Leaf::Atomic] && !clauses.iter().any(|it| matches!(it.kind, ClauseKind::MemoryOrder(_)))
        {
            let order = self.openmp.default_memory_order;
            clauses.extend(
                order.map(|order| Clause { kind: ClauseKind::MemoryOrder(order), span: directive.head.span }),
            );
        }
        Ok(clauses)
    }

    pub(super) fn check_clause_names(&mut self, directive: &Directive) -> Checked<()> {
        let directive_name = directive.head.name;
        let checked = self.each(directive.clauses.iter().enumerate(), |sema, (index, clause)| {
            let (name, rule, span) = (clause.name, clause.name.rule(), clause.span);
            if !name.is_allowed_on(directive_name) {
                if let Some(help) = later_placement(name, directive_name) {
                    return sema.refuse_with_help(span, format!("`{name}` on `{directive_name}`"), help);
                }
                let message = format!("`{directive_name}` does not take the `{name}` clause");
                let error = Diagnostic::error("misplaced-clause", span, message);
                let is_excluded = rule.allowed_on.iter().any(|leaf| directive_name.leaves().contains(leaf));
                let help =
                    format!("it belongs on {}", alternatives(rule.allowed_on.iter().map(|it| it.spelling())));
                return sema.report(if is_excluded { error } else { error.with_help(help) });
            }
            let clashes = |earlier: &&syntax::Clause| match earlier.name {
                Destroy if name == Destroy => directive_name == DirectiveName::DEPOBJ,
                same if same == name => !rule.may_repeat,
                _ if directive_name == DirectiveName::INTEROP => false,
                other => EXCLUSIVE.iter().any(|group| group.contains(&other) && group.contains(&name)),
            };
            match directive.clauses[..index].iter().find(clashes) {
                None => Ok(()),
                Some(earlier) if earlier.name == name => sema.repeated(name, span, earlier.span),
                Some(earlier) => {
                    let message = format!("`{name}` cannot be combined with `{}`", earlier.name);
                    sema.error("conflicting-clauses", span, message)
                }
            }
        });
        checked.map(drop)
    }

    fn repeated(&mut self, name: ClauseName, span: Span, earlier: Span) -> Checked<()> {
        let error =
            Diagnostic::error("conflicting-clauses", span, format!("the `{name}` clause is given twice"));
        self.report(error.with_label(earlier, "first here"))
    }

    /// `if` and `defaultmap` may repeat only for different leaves or categories.
    fn check_repeats(&mut self, clauses: &[Clause]) -> Checked<()> {
        fn overlap<T: PartialEq>(a: &Option<T>, b: &Option<T>) -> bool {
            a.is_none() || b.is_none() || a == b
        }
        for (index, clause) in clauses.iter().enumerate() {
            for earlier in &clauses[..index] {
                match (&earlier.kind, &clause.kind) {
                    (ClauseKind::If(a, _), ClauseKind::If(b, _)) if overlap(a, b) => {
                        self.repeated(If, clause.span, earlier.span)?
                    }
                    (ClauseKind::Defaultmap(_, a), ClauseKind::Defaultmap(_, b)) if overlap(a, b) => {
                        self.repeated(Defaultmap, clause.span, earlier.span)?;
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
