//! Emits the IR of OpenMP directives, as [`crate::resolve`] has worked them out.
//!
//! A construct's body is lowered first, as if every variable were shared. Then each variable that the body uses and
//! that is private in the construct is replaced by a new one. `parallel firstprivate(x)` around `x++` becomes:
//!
//! ```text
//! parallel shared($x.0) {
//!   store $x.1, (load $x.0)
//!   store $x.1, (add (load $x.1), 1)
//! }
//! ```

mod allocators;
mod atomic;
mod captures;
mod conditional;
mod copies;
mod dependences;
mod forks;
mod inner_loops;
mod interop;
mod iterators;
mod lists;
mod loops;
mod mapper;
mod mapping;
mod reduction;
mod sections;
mod target;
mod task_reductions;
mod tasks;
mod worksharing;

use std::rc::Rc;

use ferry_diagnostics::Span;
use ferry_frontend::ast::{self, Body, Leaf};
use rustc_hash::FxHashMap;

use super::Lowerer;
use crate::expand::emit::Emit;
use crate::ir::*;
use crate::resolve::{ClauseValue, Constituent, Directive, Kind, resolve};

/// What a directive needs to know of those around it.
#[derive(Default)]
pub(super) struct Surroundings {
    /// Outermost first.
    constituents: Vec<Rc<Constituent>>,
    /// The clauses of a `teams` construct, which its `target` has evaluated.
    teams_limits: Option<forks::TeamsLimits>,
    /// Outermost first.
    accumulators: Vec<task_reductions::Accumulator>,
    /// Of the variables that live in blocks from allocators. They are aliases, which have none of their own.
    pub allocated_sizes: FxHashMap<VariableId, Size>,
}

/// Lowers one directive.
struct DirectiveLowerer<'l, 'a> {
    /// Lowers the C in its clauses and its body.
    c: &'l mut Lowerer<'a>,
    directive: &'l Directive<'l>,
    /// The values of [`crate::resolve::Clauses::on_host`].
    on_host: Vec<Saved>,
    /// Outermost first.
    open_mappers: Vec<mapper::OpenMapper>,
    /// To be freed after the construct.
    dependence_list: Option<lists::List>,
}

/// A value that nested graphs can use too.
#[derive(Clone)]
enum Saved {
    Constant(Operand),
    Variable(VariableId),
}

impl Saved {
    fn new(builder: &mut Builder<Construct>, value: Operand) -> Self {
        if value.as_constant().is_some() {
            Self::Constant(value)
        } else {
            Self::Variable(builder.spill(value))
        }
    }

    fn get(&self, builder: &mut Builder<Construct>) -> Operand {
        match self {
            Self::Constant(value) => value.clone(),
            Self::Variable(variable) => builder.read(*variable),
        }
    }
}

/// A lowered body, and the first of the variables that are local to it.
struct NestedBody {
    graph: Graph<Construct>,
    first_local: VariableId,
}

pub(super) fn lower_directive(c: &mut Lowerer, syntax: &ast::Construct) {
    let directive = &resolve(c.unit, syntax, &c.surroundings.constituents);
    c.at(syntax.span, |c| {
        let mut lowerer = DirectiveLowerer::new(c, directive);
        lowerer.constituents(&directive.constituents);
        lowerer.free_dependence_list();
    });
}

impl<'l, 'a> DirectiveLowerer<'l, 'a> {
    fn new(c: &'l mut Lowerer<'a>, directive: &'l Directive<'l>) -> Self {
        Self { c, directive, on_host: Vec::new(), open_mappers: Vec::new(), dependence_list: None }
    }

    /// Lowers what is left of the directive, from the outermost of `constituents` inwards.
    fn constituents(&mut self, constituents: &[Rc<Constituent>]) {
        let Directive { syntax, clauses, .. } = self.directive;
        let [outermost, rest @ ..] = constituents else {
            if let Body::Block(statement) = &syntax.body {
                self.c.statement(statement);
            }
            return;
        };
        match &outermost.kind {
            Kind::Target => self.target(outermost, rest),
            Kind::TargetData => self.target_data(outermost),
            Kind::EnterData => self.stand_alone_request(ConstructKind::EnterData),
            Kind::ExitData => self.stand_alone_request(ConstructKind::ExitData),
            Kind::Update => self.stand_alone_request(ConstructKind::Update),
            Kind::Teams => self.teams(outermost, rest),
            Kind::TeamsReduction | Kind::InReduction => {
                self.with_reductions(outermost, |this| {
                    this.inside(outermost, |this| this.constituents(rest)).graph
                });
            }
            Kind::Parallel => self.parallel(outermost, rest),
            Kind::Loop(_) => self.worksharing(outermost),
            Kind::Single => self.single(outermost),
            Kind::Scope => self.scope(outermost),
            Kind::Masked => {
                let thread = clauses.filter.map_or(Operand::i64(0), |thread| self.c.scalar(thread));
                self.enclose(ConstructKind::Masked(thread), outermost, rest);
            }
            Kind::Critical(name) => {
                let name = Exclusion::Named(name.clone().unwrap_or_else(|| "".into()));
                self.enclose(ConstructKind::Critical(name), outermost, rest);
            }
            Kind::Ordered => self.enclose(ConstructKind::Ordered, outermost, rest),
            Kind::Task => self.task(outermost, rest),
            Kind::Taskloop => self.taskloop(outermost, &rest[0]),
            Kind::Taskgroup => self.taskgroup(outermost, rest),
            Kind::Barrier => self.emit(ConstructKind::Barrier, None),
            Kind::Atomic => self.atomic_construct(),
            Kind::Flush => {
                let order = self.memory_order(Order::SequentiallyConsistent);
                self.c.builder.effect(Operation::Fence(order));
            }
            Kind::Depobj => self.depobj(),
            Kind::Interop => self.interop(),
            Kind::Taskwait => {
                let dependences = self.dependences();
                self.emit(ConstructKind::Taskwait(dependences), None);
            }
            Kind::Cancel(what) => {
                let condition = self.if_clause(&syntax.leaves[0]).unwrap_or(Operand::bool(true));
                self.emit(ConstructKind::Cancel(*what, Some(condition)), None);
            }
            Kind::CancellationPoint(what) => self.emit(ConstructKind::Cancel(*what, None), None),
            Kind::Allocate => self.pin_variables(),
        }
    }

    /// A constituent that has no clauses on variables, around the `rest`.
    fn enclose(&mut self, kind: ConstructKind, constituent: &Rc<Constituent>, rest: &[Rc<Constituent>]) {
        let body = self.inside(constituent, |this| this.constituents(rest));
        self.emit(kind, Some(body.graph));
    }

    /// The graph that `lower` emits, as the body of a constituent.
    fn inside(&mut self, constituent: &Rc<Constituent>, lower: impl FnOnce(&mut Self)) -> NestedBody {
        self.c.surroundings.constituents.push(constituent.clone());
        let body = self.nested_body(lower);
        self.c.surroundings.constituents.pop();
        body
    }

    fn nested_body(&mut self, lower: impl FnOnce(&mut Self)) -> NestedBody {
        let first_local = self.c.builder.locals.variables.next_idx();
        NestedBody { graph: self.graph(lower), first_local }
    }

    fn graph(&mut self, lower: impl FnOnce(&mut Self)) -> Graph<Construct> {
        let outer = self.c.builder.suspend();
        lower(self);
        self.c.builder.resume(outer)
    }

    fn at<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> T) -> T {
        super::at(self, |this| &mut this.c.builder.span, span, lower)
    }

    fn emit(&mut self, kind: ConstructKind, body: Option<Graph<Construct>>) {
        self.c.builder.construct(Construct { kind, body, span: self.c.builder.span });
    }

    /// Emits `body` for each `I64` below `count`.
    fn for_each_index(&mut self, count: Operand, body: impl FnOnce(&mut Self, Operand)) {
        let index = self.c.builder.variable(Variable::of(Scalar::I64));
        let body = self.graph(|this| {
            let index = this.c.builder.read(index);
            body(this, index);
        });
        self.c.builder.count_up(count, |builder, number| {
            builder.store(index, number);
            builder.append(body);
        });
    }

    /// Emits code in which each of these hidden variables is the object at an address.
    /// Gives whether the code uses each.
    fn with_variables_at<const N: usize>(
        &mut self,
        places: [(ast::VariableId, Operand); N],
        lower: impl FnOnce(&mut Self),
    ) -> [bool; N] {
        let places = places.map(|(variable, address)| (Operand::from(self.c.declare(variable)), address));
        let mut code = self.graph(lower);
        let mut is_used = [false; N];
        code.visit_operands(&mut |operand, _| {
            places
                .iter()
                .zip(&mut is_used)
                .for_each(|((variable, _), is_used)| *is_used |= variable == operand);
        });
        code.substitute(&|operand| {
            places.iter().find(|(variable, _)| variable == operand).map(|(_, address)| address.clone())
        });
        self.c.builder.append(code);
        is_used
    }

    /// A chunk size or a count of tasks. One that is not positive counts as one.
    fn positive(&mut self, value: Operand) -> Operand {
        let is_positive = self.c.builder.compare(Predicate::Less, Operand::i64(0), &value);
        self.c.builder.select(is_positive, value, Operand::i64(1))
    }

    fn evaluate_on_host(&mut self) {
        for clause in &self.directive.clauses.on_host {
            let value = if clause.is_condition {
                let holds = self.c.condition(clause.expression);
                self.c.builder.cast(Cast::ZeroExtend, holds, Scalar::I32)
            } else {
                self.c.scalar(clause.expression)
            };
            self.on_host.push(Saved::new(&mut self.c.builder, value));
        }
    }

    fn clause_value(&mut self, ClauseValue { expression, is_condition, on_host }: ClauseValue) -> Operand {
        match on_host.map(|index| self.on_host[index].get(&mut self.c.builder)) {
            Some(holds) if is_condition => self.c.builder.is_nonzero(holds),
            Some(value) => value,
            None if is_condition => self.c.condition(expression),
            None => self.c.scalar(expression),
        }
    }

    fn if_clause(&mut self, leaf: &Leaf) -> Option<Operand> {
        self.directive.clauses.condition(leaf).map(|condition| self.clause_value(condition))
    }
}
