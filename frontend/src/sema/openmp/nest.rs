//! Finds the loops that a directive applies to (OpenMP 5.2, 4.4.1). Transformations may have generated any of them.

use ferry_diagnostics::{Diagnostic, Span};

use super::transformation::as_transformation;
use super::unbraced;
use crate::ast::*;
use crate::sema::conversion::convert;
use crate::sema::jump::JumpTargetKind;
use crate::sema::operator::compare;
use crate::sema::statement::block;
use crate::sema::{Checked, Sema};
use crate::syntax::{self, Directive, StatementKind as Syntax};
use crate::vocabulary::ClauseName;

/// A nest on its way to the directive that takes it.
pub(super) struct FoundNest {
    pub nest: LoopNest,
    /// For each variable from outside whose loop has been replaced, the assignment of the value that it would end with.
    pub last_values: Vec<(VariableId, Statement)>,
    pub is_transformed: bool,
}

impl FoundNest {
    pub fn without_loops(body: Statement) -> Self {
        let nest = LoopNest { loops: Vec::new(), body, ordered_variables: Vec::new(), scan: None };
        Self { nest, last_values: Vec::new(), is_transformed: false }
    }

    pub fn start_body_with(&mut self, mut statements: Vec<Statement>) {
        let span = self.nest.body.span;
        statements.push(std::mem::replace(&mut self.nest.body, block(Vec::new(), span)));
        self.nest.body = block(statements, span);
    }
}

pub(super) fn is_loop(statement: &syntax::Statement) -> bool {
    let statement = unbraced(statement);
    matches!(statement.kind, Syntax::For(..)) || as_transformation(statement).is_some()
}

/// Whether a statement is a loop, or a block that has one among other code.
fn holds_loop(statement: &syntax::Statement) -> bool {
    is_loop(statement) || matches!(&statement.kind, Syntax::Block(items) if items.iter().any(holds_loop))
}

/// A clause that works on the iterations as they are written, each of which must be one run of the innermost body.
fn clause_on_iterations(directive: &Directive) -> Option<&syntax::Clause> {
    let mut clauses = directive.clauses.iter();
    clauses.find(|it| it.has_word("inscan") || it.name == ClauseName::Ordered && !it.arguments.is_empty())
}

impl Sema<'_> {
    /// The loops of a directive that divides them.
    pub(super) fn divided_nest(
        &mut self,
        directive: &Directive,
        statement: &syntax::Statement,
    ) -> Checked<LoopNest> {
        let name = directive.head.name;
        let depth =
            directive.clause(ClauseName::Collapse).map_or(Ok(1), |clause| self.constant_count(clause, 1))?;
        if matches!(statement.kind, Syntax::Block(_)) && is_loop(statement) {
            let message =
                format!("OpenMP allows no braces between `{name}` and its loop, and GCC refuses them");
            let warning = Diagnostic::warning("not-portable", statement.span, message);
            self.diagnostics.push(warning.with_help("take away the braces round the loop"));
        }
        let FoundNest { nest, last_values, is_transformed } = self.found_nest(directive, statement, depth)?;
        if let Some(clause) = clause_on_iterations(directive).filter(|_| is_transformed) {
            let help = "write out the loops that the transformation would generate";
            return self.refuse_with_help(clause.span, "this clause on transformed loops", help);
        }
        let kept = directive
            .clauses
            .iter()
            .filter(|it| matches!(it.name, ClauseName::Lastprivate | ClauseName::Linear));
        let is_replaced = |item: &&syntax::Argument| {
            last_values.iter().any(|(id, _)| self.unit.variables[*id].name == item.text)
        };
        if let Some(item) = kept.flat_map(|it| &it.arguments).find(is_replaced) {
            let feature = "the last value of a transformed loop's variable";
            let help = "take it out of the clause, and assign it after the construct";
            return self.refuse_with_help(item.expression.span, feature, help);
        }
        Ok(nest)
    }

    /// The `depth` loops that a directive applies to.
    pub(super) fn found_nest(
        &mut self,
        directive: &Directive,
        statement: &syntax::Statement,
        depth: i128,
    ) -> Checked<FoundNest> {
        let mut found = self.inner_nest(directive, statement, 0, depth)?;
        let loops = &mut found.nest.loops;
        for index in 0..loops.len() {
            loops[index].uses_outer_variable = self.depends_on(&loops[index], &loops[..index])?;
        }
        Ok(found)
    }

    /// The loops in `statement`, around which `found` of them stand.
    fn inner_nest(
        &mut self,
        directive: &Directive,
        statement: &syntax::Statement,
        found: i128,
        depth: i128,
    ) -> Checked<FoundNest> {
        let name = directive.head.name;
        if found == depth {
            let (body, _) = self.with_target(JumpTargetKind::CanonicalLoop(name), |sema| {
                sema.iteration(directive, statement)
            });
            let (body, scan) = body?;
            let mut innermost = FoundNest::without_loops(body);
            innermost.nest.scan = scan;
            innermost.nest.ordered_variables = self.ordered_variables(directive, depth, statement)?;
            return Ok(innermost);
        }
        let candidate = unbraced(statement);
        let message = match &candidate.kind {
            Syntax::For(header, body) => {
                let outer = self.canonical_loop(header, candidate.span);
                let mut inner = self.inner_nest(directive, body, found + 1, depth)?;
                inner.nest.loops.insert(0, outer?);
                return Ok(inner);
            }
            _ if let Some((inner, body)) = as_transformation(candidate) => {
                return self.transformed(inner, body, depth - found);
            }
            _ if found == 0 => format!("`{name}` must be followed by a `for` loop"),
            _ if name.kind().is_transformation() => {
                format!("`{name}` needs {depth} perfectly nested loops here, but finds {found}")
            }
            Syntax::Block(items) if let Some(at) = items.iter().position(holds_loop) => {
                if let Some(second) = items[at + 1..].iter().find(|it| holds_loop(it)) {
                    let message = "`collapse` joins one loop at each depth, and this is a second";
                    return self.error("invalid-loop", second.span, message);
                }
                if let Some(clause) = clause_on_iterations(directive) {
                    let message = format!("this `{}` allows no code between the loops", clause.name);
                    let error = Diagnostic::error("invalid-loop", candidate.span, message);
                    return self.report(error.with_label(clause.span, "here"));
                }
                let inner = |sema: &mut Self| sema.inner_nest(directive, &items[at], found, depth);
                return self
                    .in_block(candidate.span, |sema| sema.with_code_around(directive, items, at, inner));
            }
            _ => format!("`collapse({depth})` needs {depth} nested loops, but finds {found}"),
        };
        let is_short = found > 0 && name.kind().is_transformation();
        self.error("invalid-loop", if is_short { directive.head.span } else { candidate.span }, message)
    }

    /// Makes ordinary loops in the body of all but the outermost `count`.
    pub(super) fn keep_loops(&mut self, FoundNest { nest, .. }: &mut FoundNest, count: usize) -> Checked<()> {
        for canonical in nest.loops.split_off(count).into_iter().rev() {
            let CanonicalLoop { variable, declares_variable, start, test, limit, step, span, .. } = canonical;
            nest.ordered_variables.extend((!declares_variable).then_some(variable));
            let mut statements = vec![self.setting(variable, declares_variable, start)];
            // The passes that spread loops know one that counts to a variable.
            let limit = if limit.as_integer().is_some() {
                limit
            } else {
                let (end, declaration) = self.temporary("end", limit);
                statements.push(declaration);
                self.load(end, span)
            };
            let current = self.load(variable, span);
            let condition = Some(compare(test, convert(current.clone(), &limit.ty), limit, span));
            let step = if current.ty.is_pointer() { step } else { convert(step, &current.ty) };
            let next = self.arithmetic(BinaryOperator::Add, current, step, span)?;
            let body = Box::new(std::mem::replace(&mut nest.body, block(Vec::new(), span)));
            let kind =
                StatementKind::While { condition, step: Some(self.assigning(variable, next, span)), body };
            statements.push(Statement { kind, span });
            nest.body = block(statements, span);
        }
        Ok(())
    }

    fn assigning(&self, variable: VariableId, value: Expression, span: Span) -> Expression {
        let target = Box::new(self.variable(variable, span));
        let ty = target.ty.unqualified();
        Expression { kind: ExpressionKind::Assign { target, value: Box::new(convert(value, &ty)) }, ty, span }
    }

    /// The statement that gives a loop's variable a value.
    pub(super) fn setting(&self, variable: VariableId, declares: bool, value: Expression) -> Statement {
        let (span, ty) = (value.span, self.unit.variables[variable].ty.unqualified());
        let kind = match declares {
            true => StatementKind::Declare(variable, Some(Initializer::of(convert(value, &ty)))),
            false => StatementKind::Expression(self.assigning(variable, value, span)),
        };
        Statement { kind, span }
    }
}
