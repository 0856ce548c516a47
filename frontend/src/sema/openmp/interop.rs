//! The `interop` directive (OpenMP 5.2, 14.1).

use ferry_diagnostics::Span;

use super::keywords::find;
use super::selector::group_of;
use crate::ast::*;
use crate::sema::conversion::is_lvalue;
use crate::sema::{Checked, Sema};
use crate::syntax::{self, Argument, Directive, Modifier};
use crate::vocabulary::ClauseName;

/// The tag of what an `omp_interop_t` points to in `omp.h`.
const OBJECT_TAG: &str = "__omp_interop";
/// The foreign runtimes that ferry has, by the name and by the number that `omp.h` gives each.
const RUNTIMES: &[(&str, ForeignRuntime)] = &[
    ("cuda", ForeignRuntime::Cuda),
    ("1", ForeignRuntime::Cuda),
    ("cuda_driver", ForeignRuntime::CudaDriver),
    ("2", ForeignRuntime::CudaDriver),
];

fn is_action(clause: &&syntax::Clause) -> bool {
    matches!(clause.name, ClauseName::Init | ClauseName::Use | ClauseName::Destroy)
}

impl Sema<'_> {
    /// An `init`, `use` or `destroy` clause.
    pub(super) fn interop_action(&mut self, clause: &syntax::Clause) -> Checked<ClauseKind> {
        let action = match clause.name {
            ClauseName::Init => self.interop_types(&clause.modifiers, "init", clause.span)?,
            ClauseName::Use => InteropAction::Use,
            _ => InteropAction::Destroy,
        };
        let [Argument { expression, text }] = &clause.arguments[..] else {
            let message = format!("`{}` takes one object of type `omp_interop_t`", clause.name);
            return self.error("invalid-clause", clause.span, message);
        };
        let object = self.expression(expression)?;
        if !self.is_interop_type(&object.ty) || !is_lvalue(&object) {
            let message = format!("`{text}` is not an object of type `omp_interop_t`");
            return self.error("invalid-list-item", expression.span, message);
        }
        if object.ty.qualifiers.is_const && action != InteropAction::Use {
            return self.error("invalid-list-item", expression.span, format!("`{text}` is `const`"));
        }
        Ok(ClauseKind::Interop(action, object))
    }

    pub(super) fn is_interop_type(&self, ty: &Type) -> bool {
        let record = if let TypeKind::Pointer(pointee) = &ty.kind { &pointee.kind } else { return false };
        matches!(record, TypeKind::Record(id) if self.unit.types.records[*id].tag.as_deref() == Some(OBJECT_TAG))
    }

    /// One item of `append_args`.
    pub(super) fn appended_interop(&mut self, item: &Modifier) -> Checked<InteropAction> {
        match group_of(item).filter(|_| &*item.word.name == "interop") {
            Some(group) => self.interop_types(&group.modifiers, "interop", item.word.span),
            None => self.error("invalid-clause", item.word.span, "expected `interop(...)`"),
        }
    }

    fn interop_types(&mut self, modifiers: &[Modifier], owner: &str, span: Span) -> Checked<InteropAction> {
        let has = |name| modifiers.iter().any(|it| &*it.word.name == name);
        let (has_target, has_stream) = (has("target"), has("targetsync"));
        let wanted = format!("`{owner}` needs `target` or `targetsync`");
        match modifiers.iter().find(|it| !matches!(&*it.word.name, "target" | "targetsync" | "prefer_type")) {
            Some(Modifier { word, .. }) => {
                self.error("invalid-clause", word.span, format!("{wanted}, not `{}`", word.name))
            }
            None if !has_target && !has_stream => self.error("invalid-clause", span, wanted),
            None => Ok(InteropAction::Init {
                runtime: self.preferred_runtime(modifiers)?,
                has_target,
                has_stream,
            }),
        }
    }

    /// The first in `prefer_type` that ferry has. The choice is free if there is none (14.1.2).
    fn preferred_runtime(&mut self, modifiers: &[Modifier]) -> Checked<ForeignRuntime> {
        let preferences = modifiers.iter().filter_map(group_of).flat_map(|group| &group.arguments);
        let names = self.each(preferences, |sema, Argument { expression, text }| {
            match text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
                Some(name) => Ok(name.to_owned()),
                None => sema.integer_constant(expression, "a foreign runtime").map(|it| it.to_string()),
            }
        })?;
        Ok(names.iter().find_map(|name| find(RUNTIMES, name)).unwrap_or(ForeignRuntime::Cuda))
    }

    /// The rules that involve several clauses.
    pub(super) fn check_interop(&mut self, directive: &Directive) -> Checked<()> {
        let actions = directive.clauses.iter().filter(is_action);
        let objects: Vec<_> = actions.clone().flat_map(|it| &it.arguments).collect();
        for (index, Argument { expression, text }) in objects.iter().enumerate() {
            if objects[..index].iter().any(|earlier| earlier.text == *text) {
                let message = format!("`{text}` is in two clauses of this `interop`");
                return self.error("conflicting-clauses", expression.span, message);
            }
        }
        let lacks_stream = |it: &syntax::Clause| it.name == ClauseName::Init && !it.has_word("targetsync");
        match directive.clause(ClauseName::Depend) {
            Some(depend) if !objects.is_empty() && actions.into_iter().all(lacks_stream) => {
                self.error("invalid-clause", depend.span, "`depend` needs an object with `targetsync`")
            }
            _ => Ok(()),
        }
    }
}
