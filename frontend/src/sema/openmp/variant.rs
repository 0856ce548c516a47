//! `declare variant`, and the calls that it redirects (OpenMP 5.2, 7.5).

use ferry_diagnostics::{Diagnostic, Span};

use super::selector::{Choice, Selector, group_of};
use crate::ast::*;
use crate::sema::conversion::{after, is_null_pointer_constant};
use crate::sema::declaration::Entity;
use crate::sema::operator::choose;
use crate::sema::scope::Symbol;
use crate::sema::types::are_compatible;
use crate::sema::{Checked, Reported, Sema};
use crate::syntax::{self, DerivationKind, Directive, External, Identifier};
use crate::vocabulary::{ClauseName, DirectiveKind};

#[derive(Clone)]
pub struct Variant {
    pub function: FunctionId,
    pub selector: Selector,
    /// The positions of the parameters in `adjust_args(need_device_ptr: ...)`.
    pub device_pointers: Vec<usize>,
    /// The objects of `append_args`, as the `init` clauses that make them.
    pub appended: Vec<InteropAction>,
    span: Span,
}

/// The function that `following` declares next: its name, and those of its parameters.
fn next_function(following: &[External]) -> Option<(&Identifier, Vec<Option<&Name>>)> {
    let applies_too = |it: &&External| matches!(it, External::Directive(it) if matches!(it.head.name.kind(), DirectiveKind::DeclareVariant | DirectiveKind::DeclareSimd));
    let declarator = match following.iter().find(|it| !applies_too(it))? {
        External::Function(function) => &function.declarator,
        External::Declaration(declaration) if declaration.items.len() == 1 && !declaration.is_typedef() => {
            &declaration.items[0].declarator
        }
        _ => return None,
    };
    let parameters = match &declarator.derivations.first()?.kind {
        DerivationKind::Function { parameters, .. } => {
            parameters.iter().map(|it| it.declarator.name.as_ref().map(|name| &name.name)).collect()
        }
        DerivationKind::OldStyleFunction(names) => names.iter().map(|it| Some(&it.name)).collect(),
        _ => return None,
    };
    Some((declarator.name.as_ref()?, parameters))
}

/// A name in a selector that is one of `names`.
fn mention<'m>(modifiers: &'m [syntax::Modifier], names: &[Option<&Name>]) -> Option<&'m syntax::Argument> {
    modifiers.iter().find_map(|modifier| {
        let group = group_of(modifier)?;
        let is_evaluated = matches!(&*modifier.word.name, "condition" | "device_num");
        let has_name = |it: &&syntax::Argument| {
            let mut words = it.text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
            is_evaluated && words.any(|word| names.iter().flatten().any(|name| ***name == *word))
        };
        group.arguments.iter().find(has_name).or_else(|| mention(&group.modifiers, names))
    })
}

impl Sema<'_> {
    pub(super) fn declare_variant(&mut self, directive: &Directive, following: &[External]) -> Checked<()> {
        let span = directive.head.span;
        self.check_clause_names(directive)?;
        let Some((base, parameters)) = next_function(following) else {
            let message = "`declare variant` must be followed by the declaration of one function";
            return self.error("misplaced-directive", span, message);
        };
        let function = match directive.clause(ClauseName::OwnList).map(|it| &it.arguments[..]) {
            Some([named]) => match self.expression(&named.expression)?.kind {
                ExpressionKind::Function(function) => function,
                _ => {
                    return self.error(
                        "invalid-list-item",
                        named.expression.span,
                        format!("`{}` is not a function", named.text),
                    );
                }
            },
            _ => return self.error("syntax", span, "`declare variant` needs one function in parentheses"),
        };
        if let Some(used) =
            directive.clause(ClauseName::Match).and_then(|it| mention(&it.modifiers, &parameters))
        {
            return self.refuse(used.expression.span, "a selector that uses a parameter of the function");
        }
        let selector = self.match_clause(directive)?;
        let mut variant =
            Variant { function, selector, device_pointers: Vec::new(), appended: Vec::new(), span };
        for clause in &directive.clauses {
            match clause.name {
                ClauseName::AdjustArgs => variant.device_pointers.extend(self.adjusted(clause, &parameters)?),
                ClauseName::AppendArgs => {
                    variant.appended = self.each(&clause.modifiers, Self::appended_interop)?
                }
                _ => continue,
            }
            if !variant.selector.constructs.contains(&"dispatch") {
                let message = format!("`{}` needs `construct = {{dispatch}}` in the selector", clause.name);
                return self.error("invalid-clause", clause.span, message);
            }
        }
        self.openmp.variants.entry(base.name.clone()).or_default().push(variant);
        Ok(())
    }

    /// With what the `begin declare variant` directives around it ask for.
    fn match_clause(&mut self, directive: &Directive) -> Checked<Selector> {
        let mut selector = match directive.clause(ClauseName::Match) {
            Some(clause) => self.selector(clause)?,
            None if directive.head.lost_clause => return Err(Reported),
            None => {
                let message = format!("`{}` needs a `match` clause", directive.head.name);
                return self.error("missing-clause", directive.head.span, message);
            }
        };
        self.openmp.open_variants.last().iter().for_each(|(outer, _)| selector.include(outer));
        Ok(selector)
    }

    /// The positions of the parameters that the clause asks to translate.
    fn adjusted(&mut self, clause: &syntax::Clause, parameters: &[Option<&Name>]) -> Checked<Vec<usize>> {
        let words = self.keywords_of(clause)?;
        let is_translated = self.keyword(clause, &words, &[("need_device_ptr", true), ("nothing", false)])?;
        let positions = self.each(&clause.arguments, |sema, syntax::Argument { expression, text }| {
            parameters.iter().position(|it| *it == Some(text)).map(Ok).unwrap_or_else(|| {
                sema.error(
                    "invalid-list-item",
                    expression.span,
                    format!("`{text}` is not a parameter of the function"),
                )
            })
        })?;
        Ok(if is_translated { positions } else { Vec::new() })
    }

    pub(super) fn begin_declare_variant(&mut self, directive: &Directive) -> Checked<()> {
        let selector = self.match_clause(directive);
        self.openmp.open_variants.push((selector.clone().unwrap_or_default(), directive.head.span));
        selector.map(drop)
    }

    /// Whether a function that is defined here is a variant of the one with its name.
    pub(in crate::sema) fn defines_variants(&self) -> bool {
        !self.openmp.open_variants.is_empty()
    }

    /// Declares the base function, and gives a new one for the definition to fill (7.5.5).
    pub(in crate::sema) fn new_variant(&mut self, entity: Entity) -> Checked<FunctionId> {
        let (name, ty) = (entity.name, entity.ty.clone());
        self.declare_function(entity, false)?;
        let function = self.unit.functions.push(Function {
            name: name.name.clone(),
            symbol: format!("{}.variant.{}", name.name, self.unit.functions.len()).into(),
            span: name.span,
            ty,
            linkage: Linkage::Internal,
            attributes: FunctionAttributes::default(),
            declare_target: None,
            definition: None,
        });
        self.note_declared_function(function);
        let (selector, span) = self.openmp.open_variants.last().cloned().expect("the caller has seen one");
        let variant = Variant { function, selector, device_pointers: Vec::new(), appended: Vec::new(), span };
        self.openmp.variants.entry(name.name.clone()).or_default().push(variant);
        Ok(function)
    }

    /// A variant has its base function's type, but for the appended parameters.
    pub(super) fn check_variant_types(&mut self) {
        let mut errors = Vec::new();
        for (name, variants) in &self.openmp.variants {
            let Some(&Symbol::Function(base)) = self.linked.get(name) else { continue };
            let base = &self.unit.functions[base];
            for Variant { function, appended, span, device_pointers, .. } in variants {
                let variant = &self.unit.functions[*function];
                let Some(mut ty) = variant.ty.as_function().map(|it| FunctionType::clone(it)) else {
                    continue;
                };
                let parameters = ty.parameters.as_deref().unwrap_or_default();
                let (own, extra) = parameters.split_at(parameters.len().saturating_sub(appended.len()));
                let has_objects =
                    extra.len() == appended.len() && extra.iter().all(|it| self.is_interop_type(it));
                let has_pointers =
                    device_pointers.iter().all(|at| own.get(*at).is_some_and(Type::is_pointer));
                ty.parameters = ty.parameters.is_some().then(|| own.to_vec());
                let problem = if !has_objects {
                    "needs a last parameter of type `omp_interop_t` for each item of `append_args`".to_owned()
                } else if !are_compatible(&TypeKind::Function(ty.into()).into(), &base.ty) {
                    format!(
                        "has the type {}, and `{name}` has {}",
                        self.quote(&variant.ty),
                        self.quote(&base.ty)
                    )
                } else if !has_pointers {
                    "needs a pointer for each item of `need_device_ptr`".to_owned()
                } else {
                    continue;
                };
                let error = Diagnostic::error(
                    "type-mismatch",
                    *span,
                    format!("the variant `{}` {problem}", variant.name),
                );
                errors.push(error.with_label(variant.span, "declared here"));
            }
        }
        self.diagnostics.append(&mut errors);
    }

    /// The call, if it names a function that has variants.
    pub(in crate::sema) fn call_with_variants(
        &mut self,
        callee: &syntax::Expression,
        arguments: &[syntax::Expression],
        span: Span,
    ) -> Option<Checked<Expression>> {
        let syntax::ExpressionKind::Name(Identifier { name, .. }) = &callee.kind else { return None };
        let variants = self.openmp.variants.get(name)?.clone();
        let &Symbol::Function(base) = self.lookup(name)? else { return None };
        let dispatch = self.openmp.dispatch.take_if(|it| std::ptr::eq(it.callee, &**callee));
        let selectors: Vec<_> = variants.iter().map(|it| &it.selector).collect();
        let among = |is_dispatched| Choice::among(&selectors, self.contexts(is_dispatched), span);
        let mut choice = among(dispatch.is_some());
        if let Some(condition) = dispatch.as_ref().and_then(|it| it.nocontext.clone()) {
            choice = Choice::either(condition, among(false), choice);
        }
        if let Some(condition) = dispatch.as_ref().and_then(|it| it.novariants.clone()) {
            choice = Choice::either(condition, Choice::Take(None), choice);
        }
        Some(self.each(arguments, Self::value).and_then(|mut arguments| {
            let mut first = Vec::new();
            if let Choice::If(..) = choice {
                let mut reusable = |it: Expression| match is_null_pointer_constant(&it) {
                    true => it,
                    false => self.reusable(it, &mut first),
                };
                arguments = arguments.into_iter().map(&mut reusable).collect();
            }
            let call = self.chosen_call(choice, &mut |sema, index| match index.map(|it| &variants[it]) {
                Some(variant) if let Some(dispatch) = &dispatch => {
                    sema.dispatched_call(dispatch, variant, arguments.clone(), span)
                }
                variant => sema.direct_call(variant.map_or(base, |it| it.function), arguments.clone(), span),
            })?;
            Ok(after(first, call))
        }))
    }

    fn chosen_call(
        &mut self,
        choice: Choice,
        call: &mut impl FnMut(&mut Self, Option<usize>) -> Checked<Expression>,
    ) -> Checked<Expression> {
        let (condition, [then, otherwise]) = match choice {
            Choice::Take(index) => return call(self, index),
            Choice::If(condition, choices) => (condition, *choices),
        };
        let (then, otherwise) = (self.chosen_call(then, call)?, self.chosen_call(otherwise, call)?);
        let span = then.span;
        Ok(choose(condition, then, otherwise, span))
    }
}
