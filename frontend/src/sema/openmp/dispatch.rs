//! `dispatch` (OpenMP 5.2, 7.6), as the statements that it stands for:
//!
//! ```c
//! #pragma omp taskwait depend(...)
//! int before = omp_get_default_device();
//! omp_set_default_device(device);
//! result = variant(arguments);
//! omp_set_default_device(before);
//! ```
//!
//! The call runs to its end, which `nowait` permits.

use ferry_diagnostics::Span;

use super::variant::Variant;
use crate::ast::*;
use crate::sema::conversion::{after, convert};
use crate::sema::operator::choose;
use crate::sema::statement::block;
use crate::sema::{Checked, Sema};
use crate::syntax::{self, Directive, ExpressionKind as Syntax};
use crate::vocabulary::ClauseName;

pub struct Dispatch {
    /// Tells the directive's call from those in its arguments.
    pub callee: *const syntax::ExpressionNode,
    pub novariants: Option<Expression>,
    pub nocontext: Option<Expression>,
    /// The positions of the arguments that `is_device_ptr` names.
    device_pointers: Vec<usize>,
}

/// The callee and the arguments of `f(...)` or `x = f(...)`.
fn call_in(expression: &syntax::Expression) -> Option<(&syntax::Expression, &[syntax::Expression])> {
    let value = if let Syntax::Assign(_, None, value) = &expression.kind { value } else { expression };
    match &value.kind {
        Syntax::Call(callee, arguments) => Some((callee, arguments)),
        Syntax::Cast(_, operand) => call_in(operand),
        _ => None,
    }
}

fn evaluate(expression: Expression) -> Statement {
    Statement { span: expression.span, kind: StatementKind::Expression(expression) }
}

impl Sema<'_> {
    pub(super) fn dispatch(
        &mut self,
        directive: &Directive,
        body: &syntax::Statement,
        span: Span,
    ) -> Checked<Statement> {
        self.check_clause_names(directive)?;
        let expression = if let syntax::StatementKind::Expression(it) = &body.kind { Some(it) } else { None };
        let Some((expression, (callee, arguments))) = expression.and_then(|it| Some((it, call_in(it)?)))
        else {
            let message = "`dispatch` must be followed by a call, or by the assignment of one";
            return self.error("invalid-construct", body.span, message);
        };
        let mut dispatch =
            Dispatch { callee: &**callee, novariants: None, nocontext: None, device_pointers: Vec::new() };
        let (line, mut dependences, mut device) = (directive.head.span, Vec::new(), None);
        for clause in &directive.clauses {
            for kind in self.meanings(clause, directive)? {
                match kind {
                    ClauseKind::Device(number) => device = Some(number),
                    ClauseKind::IsDevicePtr(_) | ClauseKind::HasDeviceAddr(_) => {
                        let is_listed = |at: &usize| matches!(&arguments[*at].kind, Syntax::Name(it) if clause.arguments.iter().any(|item| item.text == it.name));
                        dispatch.device_pointers.extend((0..arguments.len()).filter(is_listed));
                    }
                    kind if clause.name == ClauseName::Depend => dependences.push(kind),
                    _ => {}
                }
            }
        }
        let mut condition = |name| directive.clause(name).map(|it| self.only_condition(it)).transpose();
        (dispatch.novariants, dispatch.nocontext) =
            (condition(ClauseName::Novariants)?, condition(ClauseName::Nocontext)?);
        let mut statements = Vec::from_iter(
            (!dependences.is_empty()).then(|| self.stand_alone(Leaf::Taskwait, dependences, line)),
        );
        let mut restore = None;
        if let Some(device) = device {
            let before = self.routine_call("omp_get_default_device", Vec::new(), line)?;
            let before = self.reusable(before, &mut statements);
            statements.push(evaluate(self.routine_call("omp_set_default_device", vec![device], line)?));
            restore = Some(evaluate(self.routine_call("omp_set_default_device", vec![before], line)?));
        }
        let outer = self.openmp.dispatch.replace(dispatch);
        let call = self.value(expression);
        self.openmp.dispatch = outer;
        statements.extend([evaluate(call?)].into_iter().chain(restore));
        Ok(block(statements, span))
    }

    /// Obeys the variant's `adjust_args` and `append_args`.
    pub(super) fn dispatched_call(
        &mut self,
        dispatch: &Dispatch,
        variant: &Variant,
        mut arguments: Vec<Expression>,
        span: Span,
    ) -> Checked<Expression> {
        let (mut statements, mut destructions) = (Vec::new(), Vec::new());
        for at in variant.device_pointers.iter().filter(|at| !dispatch.device_pointers.contains(at)) {
            let Some(pointer) = arguments.get_mut(*at).filter(|it| it.ty.is_pointer()) else { continue };
            // As in `use_device_ptr`, a pointer to what is not mapped keeps its value.
            let host = self.reusable(pointer.clone(), &mut statements);
            let device = self.routine_call("omp_get_default_device", Vec::new(), span)?;
            let mapped = self.routine_call(
                "omp_get_mapped_ptr",
                vec![convert(host.clone(), &Type::VOID.pointer_to()), device],
                span,
            )?;
            let mapped = self.reusable(convert(mapped, &host.ty), &mut statements);
            *pointer = choose(mapped.clone(), mapped, host, span);
        }
        let ty = self.unit.functions[variant.function].ty.as_function().cloned();
        let parameters = ty.as_ref().and_then(|it| it.parameters.as_deref()).unwrap_or_default();
        let appended =
            parameters.iter().enumerate().skip(parameters.len().saturating_sub(variant.appended.len()));
        for ((at, ty), action) in appended.zip(&variant.appended) {
            let object = self.hidden_variable("interop", ty.unqualified(), span);
            statements.push(Statement { kind: StatementKind::Declare(object, None), span });
            statements.push(self.stand_alone(
                Leaf::Interop,
                vec![ClauseKind::Interop(*action, self.variable(object, span))],
                span,
            ));
            destructions.push(ClauseKind::Interop(InteropAction::Destroy, self.variable(object, span)));
            arguments.insert(at.min(arguments.len()), self.load(object, span));
        }
        let mut call = self.direct_call(variant.function, arguments, span)?;
        if !destructions.is_empty() {
            if call.ty.is_void() {
                statements.push(evaluate(call));
                call = convert(Expression::integer(0, Integer::Int, span), &Type::VOID);
            } else {
                call = self.reusable(call, &mut statements);
            }
            statements.push(self.stand_alone(Leaf::Interop, destructions, span));
        }
        Ok(after(statements, call))
    }

    fn stand_alone(&self, leaf: Leaf, clauses: Vec<ClauseKind>, span: Span) -> Statement {
        let clauses = clauses.into_iter().map(|kind| Clause { kind, span }).collect();
        let first_variable = self.unit.variables.next_idx();
        let construct = Construct { leaves: vec![leaf], clauses, body: Body::None, first_variable, span };
        Statement { kind: StatementKind::OpenMp(Box::new(construct)), span }
    }
}
