//! The lists of clauses (3.2.1): which variables each may hold, and which may be in two.

use std::fmt::Display;

use ferry_diagnostics::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use crate::Format;
use crate::ast::*;
use crate::sema::{Checked, Sema};
use crate::syntax::{self, Argument, ExpressionKind as Syntax};
use crate::vocabulary::ClauseName;

/// The variables to which a clause gives a data-sharing or mapping attribute, and the clause's name.
fn attributed(clause: &Clause) -> Option<(ClauseName, Vec<Listed>)> {
    let whole = |items: &[Locator]| {
        let is_whole = |item: &&Locator| {
            matches!(item.base.kind, ExpressionKind::Variable(_))
                && (item.sections.is_empty() || item.base.ty.is_array())
        };
        items.iter().filter(is_whole).map(|item| Listed { variable: item.root, span: item.span }).collect()
    };
    Some(match &clause.kind {
        ClauseKind::Private(list) => (ClauseName::Private, list.clone()),
        ClauseKind::Firstprivate(list) => (ClauseName::Firstprivate, list.clone()),
        ClauseKind::Lastprivate(list) | ClauseKind::ConditionalLastprivate(list) => {
            (ClauseName::Lastprivate, list.clone())
        }
        ClauseKind::Shared(list) => (ClauseName::Shared, list.clone()),
        ClauseKind::Linear(list, _) => (ClauseName::Linear, list.clone()),
        ClauseKind::Copyprivate(list) => (ClauseName::Copyprivate, list.clone()),
        ClauseKind::IsDevicePtr(list) => (ClauseName::IsDevicePtr, list.clone()),
        ClauseKind::Reduction(..) | ClauseKind::UserReduction(..) => {
            (ClauseName::Reduction, whole(clause.kind.reduced_items()))
        }
        ClauseKind::Map { items, .. } => (ClauseName::Map, whole(items)),
        _ => return None,
    })
}

/// Whether one variable may be in both clauses (5.4). On a combined construct they may go to different leaves.
fn may_share(a: ClauseName, b: ClauseName, leaves: &[Leaf]) -> bool {
    use ClauseName::*;
    let are = |one, other| (a, b) == (one, other) || (b, a) == (one, other);
    if are(Firstprivate, Lastprivate) {
        // Teams cannot wait for each other to read the original before one writes it (11.6).
        return !leaves.contains(&Leaf::Distribute);
    }
    let is_only_for_target = |clause| matches!(clause, Map | IsDevicePtr);
    let go_to_one_leaf = are(IsDevicePtr, Map) || are(IsDevicePtr, Firstprivate) || leaves.len() <= 1;
    // `check_reduced_sections` sees to two reductions.
    are(Map, Map)
        || are(Reduction, Reduction)
        || (is_only_for_target(a) || is_only_for_target(b)) && !go_to_one_leaf
}

impl Sema<'_> {
    pub(super) fn variables(&mut self, clause: &syntax::Clause) -> Checked<Vec<Listed>> {
        self.each(&clause.arguments, |sema, argument| sema.listed(argument))
    }

    pub(super) fn listed(&mut self, Argument { expression, text }: &Argument) -> Checked<Listed> {
        let span = expression.span;
        if let Syntax::Name(name) = &expression.kind
            && let ExpressionKind::Variable(variable) = self.name(name, span)?.kind
        {
            return Ok(Listed { variable, span });
        }
        self.error(
            "invalid-list-item",
            span,
            format!("this list takes whole variables, and `{text}` is not one"),
        )
    }

    pub(super) fn is_threadprivate(&self, id: VariableId) -> bool {
        matches!(&self.unit.variables[id].storage, Storage::Static(storage) if storage.is_thread_local)
    }

    fn reject_item<T>(
        &mut self,
        Listed { variable, span }: Listed,
        reason: &str,
        clause: impl Display,
    ) -> Checked<T> {
        let variable = &self.unit.variables[variable];
        let message = format!("`{}` {reason}, so it cannot be in a `{clause}` clause", variable.name);
        self.report(
            Diagnostic::error("invalid-list-item", span, message).with_label(variable.span, "declared here"),
        )
    }

    pub(super) fn shared_variables(&mut self, clause: &syntax::Clause) -> Checked<Vec<Listed>> {
        self.each(&clause.arguments, |sema, argument| match sema.listed(argument)? {
            item if sema.is_threadprivate(item.variable) => {
                sema.reject_item(item, "is threadprivate", clause.name)
            }
            item => Ok(item),
        })
    }

    pub(super) fn threadprivate_variables(&mut self, clause: &syntax::Clause) -> Checked<Vec<Listed>> {
        self.each(&clause.arguments, |sema, argument| match sema.listed(argument)? {
            item if sema.is_threadprivate(item.variable) => Ok(item),
            item => sema.reject_item(item, "is not threadprivate", clause.name),
        })
    }

    /// The variables of a clause that makes private copies, each checked to allow one (5.3).
    pub(super) fn privatized(&mut self, clause: &syntax::Clause) -> Checked<Vec<Listed>> {
        let name = clause.name;
        let items = self.shared_variables(clause)?;
        self.each(items, |sema, item| match &sema.unit.variables[item.variable].ty {
            ty if !sema.is_complete(ty) => sema.reject_item(item, "has an incomplete type", name),
            ty if name != ClauseName::Firstprivate && ty.innermost_element().qualifiers.is_const => {
                sema.reject_item(item, "is `const`", name)
            }
            _ => Ok(item),
        })
    }

    /// The variable of a `detach` clause.
    pub(super) fn event(&mut self, clause: &syntax::Clause) -> Checked<Listed> {
        let [event] = self.privatized(clause)?[..] else {
            return self.error("invalid-clause", clause.span, "`detach` takes one variable");
        };
        match self.unit.variables[event.variable].ty.kind {
            TypeKind::Integer(Integer::UnsignedLong) => Ok(event),
            _ => self.reject_item(event, "is not an `omp_event_handle_t`", clause.name),
        }
    }

    /// Splits a clause about device addresses into one for the pointers to follow, and one for other variables.
    pub(super) fn device_addresses(
        &mut self,
        clause: &syntax::Clause,
        of_pointers: fn(Vec<Listed>) -> ClauseKind,
        of_objects: fn(Vec<Listed>) -> ClauseKind,
    ) -> Checked<Vec<ClauseKind>> {
        let name = clause.name;
        let (mut pointers, mut objects) = (Vec::new(), Vec::new());
        for argument in &clause.arguments {
            if matches!(name, ClauseName::IsDevicePtr | ClauseName::UseDevicePtr) {
                let item = self.listed(argument)?;
                self.require_types(&[item], name, "a pointer", |ty| ty.is_pointer() || ty.is_array())?;
                if self.unit.variables[item.variable].ty.is_pointer() { &mut pointers } else { &mut objects }
                    .push(item);
                continue;
            }
            let Locator { root, base, sections, span, .. } = self.mapped_item(argument, name)?;
            if !matches!(base.kind, ExpressionKind::Variable(_)) {
                return self.refuse(span, format!("a member in `{name}`"));
            }
            // The variable stands for the section, so its own start must be on the device.
            if name == ClauseName::UseDeviceAddr && sections.iter().any(|it| it.start.as_integer() != Some(0))
            {
                return self.refuse(span, "a section in `use_device_addr` that does not start at 0");
            }
            let is_followed = !sections.is_empty() || self.unit.format == Format::One;
            if base.ty.is_pointer() && is_followed { &mut pointers } else { &mut objects }
                .push(Listed { variable: root, span });
        }
        let lists = [(of_pointers, pointers), (of_objects, objects)].into_iter();
        Ok(lists.filter(|(_, list)| !list.is_empty()).map(|(kind, list)| kind(list)).collect())
    }

    pub(super) fn require_types(
        &mut self,
        items: &[Listed],
        clause: impl Display,
        wanted: &str,
        accepts: impl Fn(&Type) -> bool,
    ) -> Checked<()> {
        match items.iter().find(|item| !accepts(&self.unit.variables[item.variable].ty)) {
            Some(item) => self.reject_item(*item, &format!("is not {wanted}"), clause),
            None => Ok(()),
        }
    }

    pub(super) fn mapped_item(&mut self, argument: &Argument, clause: ClauseName) -> Checked<Locator> {
        let item = self.locator(argument, clause)?;
        if self.is_threadprivate(item.root) {
            return self.reject_item(
                Listed { variable: item.root, span: item.span },
                "is threadprivate",
                clause,
            );
        }
        if item.sections.is_empty() {
            self.require_complete(&item.base.ty, item.span, format_args!("`{}`", item.text))?;
        }
        Ok(item)
    }

    /// One item of a `reduction` clause (5.5.5).
    pub(super) fn reduction_item(&mut self, argument: &Argument) -> Checked<Locator> {
        let item = self.mapped_item(argument, ClauseName::Reduction).map(|it| self.through_alias(it))?;
        match item.base.kind {
            ExpressionKind::Variable(_) if item.element_type().qualifiers.is_const => self.reject_item(
                Listed { variable: item.root, span: item.span },
                "is `const`",
                ClauseName::Reduction,
            ),
            ExpressionKind::Variable(_) => Ok(item),
            _ if item.sections.is_empty() => {
                let message =
                    format!("`reduction` takes variables and array sections, and `{}` is neither", item.text);
                self.error("invalid-list-item", item.span, message)
            }
            _ => {
                let feature = "a reduction on a section of something other than a variable or its members";
                self.refuse_with_help(
                    item.span,
                    feature,
                    "point a variable at the array, and reduce through that",
                )
            }
        }
    }

    pub(super) fn require_reducible(&mut self, item: &Locator, operator: ReductionOperator) -> Checked<()> {
        use ReductionOperator::*;
        let element = item.element_type();
        let (is_accepted, wanted) = match operator {
            BitAnd | BitOr | BitXor => (element.is_integer(), "integers"),
            Min | Max => (element.is_real(), "real numbers"),
            _ => (element.is_arithmetic(), "numbers"),
        };
        if is_accepted {
            return Ok(());
        }
        let message = format!("this reduction works on {wanted}, not on {}", self.quote(element));
        let error = Diagnostic::error("invalid-list-item", item.span, message);
        let help = format!("to reduce what it points to, give the length: `{}[0:n]`", item.text);
        self.report(if element.is_pointer() { error.with_help(help) } else { error })
    }

    /// Several sections of one array may be reduced, if they lie apart.
    fn check_reduced_sections(&mut self, clauses: &[Clause]) -> Checked<()> {
        let range = |it: &Section| {
            it.start.as_integer().zip(it.length.as_integer()).map(|(start, length)| start..start + length)
        };
        let meet = |(a, b): (&Section, &Section)| {
            range(a).zip(range(b)).is_some_and(|(a, b)| a.start < b.end && b.start < a.end)
        };
        let items: Vec<_> = clauses.iter().flat_map(|it| it.kind.reduced_items()).collect();
        for (index, item) in items.iter().enumerate() {
            let overlaps =
                |it: &&&Locator| it.text == item.text || it.sections.iter().zip(&item.sections).all(meet);
            if let Some(earlier) = items[..index].iter().filter(|it| it.root == item.root).find(overlaps) {
                let message =
                    format!("`{}` is listed twice in `reduction`", self.unit.variables[item.root].name);
                let error = Diagnostic::error("conflicting-clauses", item.span, message);
                return self.report(error.with_label(earlier.span, "first here"));
            }
        }
        Ok(())
    }

    pub(super) fn check_list_conflicts(&mut self, clauses: &[Clause], leaves: &[Leaf]) -> Checked<()> {
        self.check_reduced_sections(clauses)?;
        let mut seen: FxHashMap<VariableId, Vec<(ClauseName, Span)>> = FxHashMap::default();
        for (clause, items) in clauses.iter().filter_map(attributed) {
            for Listed { variable, span } in items {
                let earlier = seen.entry(variable).or_default();
                if let Some((other, at)) =
                    earlier.iter().find(|(other, _)| !may_share(*other, clause, leaves))
                {
                    let name = &self.unit.variables[variable].name;
                    let message = if *other == clause {
                        format!("`{name}` is listed twice in `{clause}`")
                    } else {
                        format!("`{name}` cannot be in both `{other}` and `{clause}`")
                    };
                    return self.report(
                        Diagnostic::error("conflicting-clauses", span, message).with_label(*at, "first here"),
                    );
                }
                earlier.push((clause, span));
            }
        }
        // 6.6: `allocate` says where private copies go.
        let is_privatized = |item: &&Listed| {
            seen.get(&item.variable).is_some_and(|uses| {
                uses.iter().any(|(clause, _)| !matches!(*clause, ClauseName::Shared | ClauseName::Map))
            })
        };
        let is_reduced = |listed: &&Listed| {
            clauses.iter().flat_map(|it| it.kind.reduced_items()).any(|item| item.root == listed.variable)
        };
        let mut allocated = clauses
            .iter()
            .flat_map(|it| if let ClauseKind::Allocate(_, items) = &it.kind { &items[..] } else { &[] });
        match allocated.find(|item| !is_privatized(item) && !is_reduced(item)) {
            Some(item) => self.reject_item(
                *item,
                "is not made private by a clause of this directive",
                ClauseName::Allocate,
            ),
            None => Ok(()),
        }
    }

    /// 5.1.1: each thread has its own copy of a loop's variable.
    pub(super) fn check_loop_variables(&mut self, construct: &Construct) -> Checked<()> {
        let Body::Loops(nest) = &construct.body else { return Ok(()) };
        let may_be_linear = construct.leaves.contains(&Leaf::Simd) && nest.loops.len() == 1;
        for (clause, items) in construct.clauses.iter().filter_map(attributed) {
            let is_allowed =
                matches!(clause, ClauseName::Private | ClauseName::Lastprivate | ClauseName::Map)
                    || (clause == ClauseName::Linear && may_be_linear);
            if let Some(item) =
                items.iter().find(|item| !is_allowed && nest.outer_variables().any(|it| it == item.variable))
            {
                return self.reject_item(*item, "is the loop's variable", clause);
            }
        }
        Ok(())
    }
}
