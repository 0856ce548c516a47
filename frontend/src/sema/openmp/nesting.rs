//! Which construct may stand in which (17.1), as far as one function shows it.

use ferry_diagnostics::{Diagnostic, Severity, Span};

use super::unbraced;
use crate::ast::Leaf;
use crate::sema::{Checked, Reported, Sema};
use crate::syntax::{self, Directive, StatementKind};
use crate::vocabulary::{ClauseName, DirectiveName};

pub struct Enclosing {
    pub leaf: Leaf,
    name: DirectiveName,
    span: Span,
    /// Whether it has an `ordered` clause, and whether that has no number. Both are true if an error dropped a clause.
    has_ordered: bool,
    has_plain_ordered: bool,
    /// A stand-alone `ordered` has been seen directly inside it.
    pub holds_dependence: bool,
    pub holds_ordered_simd: bool,
    /// Its statement is one directive, perhaps in braces.
    holds_only_a_directive: bool,
}

/// Why `inner` may not stand directly inside `outer`, or `None` if it may.
fn strict_objection(inner: &Leaf, outer: &Enclosing) -> Option<&'static str> {
    use Leaf::*;
    match (inner, &outer.leaf) {
        (OrderedDependence, For) if outer.has_ordered => None,
        (OrderedDependence, _) => Some("it belongs directly in a `for` loop that has the `ordered` clause"),
        (Cancel(cancelled) | CancellationPoint(cancelled), enclosing) => match (&**cancelled, enclosing) {
            (Taskgroup, Task | Taskloop) => None,
            (Taskgroup, _) => Some("only a task can cancel its group"),
            (cancelled, enclosing) => {
                (cancelled != enclosing).then_some("it belongs directly in the construct that it names")
            }
        },
        (Teams, Target) if outer.holds_only_a_directive => None,
        (Teams, Target) => Some("a `target` construct with `teams` in it can hold nothing else"),
        (Teams, TargetData) => None,
        (Teams, _) => Some("`teams` belongs directly inside `target`, or outside every construct"),
        (Distribute | Parallel | Loop | Atomic, Teams) => None,
        (_, Teams) => {
            Some("only `distribute`, `parallel`, `loop` and `atomic` may stand directly inside `teams`")
        }
        (Distribute, _) => {
            Some("`distribute` shares a loop among teams, so it belongs directly inside `teams`")
        }
        (Atomic | Simd | Loop | OrderedSimd, Simd) => None,
        (_, Simd) => Some("only `atomic`, `simd`, `loop` and `ordered simd` may stand inside `simd`"),
        (Parallel | Simd | Loop | Atomic, Loop) => None,
        (_, Loop) => Some("only `parallel`, `simd`, `loop` and `atomic` may stand inside `loop`"),
        _ => None,
    }
}

/// Why `inner` may not stand inside `outer` when no `parallel` lies between them, or `None` if it may.
fn close_objection(inner: &Leaf, outer: &Enclosing) -> Option<&'static str> {
    use Leaf::*;
    match (inner, &outer.leaf) {
        (
            For | Sections | Single | Scope | Barrier,
            For | Sections | Single | Task | Taskloop | Critical(_) | Ordered | Masked,
        ) => Some("every thread of the team must reach it, and here only one does"),
        (Masked, For | Sections | Single | Task | Taskloop) => {
            Some("the thread that it picks may never get here")
        }
        (Ordered, For) if outer.has_plain_ordered => None,
        (Ordered, For | Sections | Single | Task | Taskloop | Critical(_) | Ordered) => {
            Some("`ordered` belongs in a `for` loop that has the `ordered` clause, without a number")
        }
        _ => None,
    }
}

impl Sema<'_> {
    pub(super) fn is_in_target(&self) -> bool {
        self.openmp.enclosing.iter().any(|it| it.leaf == Leaf::Target)
    }

    pub(super) fn enter_leaves(
        &mut self,
        directive: &Directive,
        leaves: &[Leaf],
        body: Option<&syntax::Statement>,
    ) {
        let is_numbered = directive.clause(ClauseName::Ordered).map(|clause| !clause.arguments.is_empty());
        self.openmp.enclosing.extend(leaves.iter().map(|leaf| Enclosing {
            leaf: leaf.clone(),
            name: directive.head.name,
            span: directive.head.span,
            has_plain_ordered: is_numbered == Some(false) || directive.head.lost_clause,
            has_ordered: is_numbered.is_some() || directive.head.lost_clause,
            holds_dependence: false,
            holds_ordered_simd: false,
            holds_only_a_directive:
                body.is_some_and(|body| matches!(unbraced(body).kind, StatementKind::Directive(..))),
        }));
    }

    /// `inner` is the directive's outermost leaf.
    pub(super) fn check_nesting(&mut self, directive: &Directive, inner: &Leaf) -> Checked<()> {
        if let Some(outer) = self.openmp.enclosing.last_mut() {
            outer.holds_dependence |= *inner == Leaf::OrderedDependence;
            outer.holds_ordered_simd |= directive.clause(ClauseName::Simd).is_some();
        }
        let enclosing = &self.openmp.enclosing;
        let needs_construct = match inner {
            Leaf::Cancel(cancelled) | Leaf::CancellationPoint(cancelled) => **cancelled != Leaf::Taskgroup,
            other => *other == Leaf::OrderedDependence,
        };
        if needs_construct && enclosing.is_empty() {
            let message = format!("`{}` must stand in the construct that it belongs to", directive.head.name);
            return self.error("invalid-nesting", directive.head.span, message);
        }
        let as_simd = if directive.clause(ClauseName::Simd).is_some() { &Leaf::OrderedSimd } else { inner };
        let strict = enclosing.last().and_then(|outer| Some((outer, strict_objection(as_simd, outer)?)));
        let mut same_team =
            enclosing.iter().rev().take_while(|outer| !matches!(outer.leaf, Leaf::Parallel | Leaf::Target));
        let close = same_team.find_map(|outer| Some((outer, close_objection(inner, outer)?)));
        let same_lock =
            enclosing.iter().find(|outer| matches!(inner, Leaf::Critical(_)) && outer.leaf == *inner);
        let deadlock =
            same_lock.map(|outer| (outer, "they have the same name, so the thread would wait for itself"));
        let Some((outer, reason)) = strict.or(close).or(deadlock) else { return Ok(()) };
        // A directive that was refused between the two may have made the nesting right.
        let is_between = |it: &Diagnostic| {
            it.severity == Severity::Unsupported && outer.span < it.span && it.span < directive.head.span
        };
        if self.diagnostics.iter().any(is_between) {
            return Err(Reported);
        }
        let message = format!("`{}` cannot stand here, inside `{}`", directive.head.name, outer.name);
        let error = Diagnostic::error("invalid-nesting", directive.head.span, message);
        self.report(error.with_label(outer.span, "the enclosing construct").with_help(reason))
    }
}
