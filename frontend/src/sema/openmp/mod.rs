//! OpenMP directives. Section numbers are those of OpenMP 5.2.

mod allocators;
mod atomic;
mod clause;
mod combination;
mod compare;
mod custom;
mod declarative;
mod dependence;
mod dispatch;
mod fusion;
mod informational;
mod interop;
mod intervening;
mod iterator;
mod keywords;
mod list;
mod locator;
mod loops;
mod meaning;
mod metadirective;
mod nest;
mod nesting;
mod reduced_members;
mod scan;
mod selector;
mod task_reduction;
mod transformation;
mod transparency;
mod variant;

pub(super) use custom::Overload;

use std::collections::BTreeMap;

use ferry_diagnostics::{Diagnostic, Span};

use super::jump::RegionKind;
use super::statement::block;
use super::{Checked, Sema};
use crate::ast::*;
use crate::syntax::{self, Directive, External, StatementKind as Syntax};
use crate::vocabulary::{Association, ClauseName, DirectiveKind, DirectiveName};

#[derive(Default)]
pub(super) struct OpenMpState {
    /// The leaves around the current statement, outermost first.
    enclosing: Vec<nesting::Enclosing>,
    /// These three have the directives that have not ended yet.
    open_declare_targets: Vec<(declarative::Availability, Span)>,
    open_variants: Vec<(selector::Selector, Span)>,
    open_assumptions: Vec<((), Span)>,
    /// By the name of the base function.
    variants: BTreeMap<Name, Vec<variant::Variant>>,
    /// The `dispatch` directive whose call is still to be checked.
    dispatch: Option<dispatch::Dispatch>,
    /// The name and the type of the mapper whose clauses are being checked.
    open_mapper: Option<(Name, RecordId)>,
    /// Those of the constructs around the current statement.
    reduced_members: Vec<reduced_members::ReducedMember>,
    reduced_sections: Vec<reduced_members::ReducedSection>,
    /// The clauses of the `requires` directives so far.
    requirements: Vec<&'static str>,
    /// From `requires atomic_default_mem_order`.
    default_memory_order: Option<MemoryOrder>,
}

/// The tree's name for one leaf of `directive`. A declarative directive has none.
fn leaf_of(kind: DirectiveKind, directive: &Directive) -> Option<Leaf> {
    use DirectiveKind::*;
    let has = |clause| directive.clause(clause).is_some();
    let cancelled = || Some(Box::new(leaf_of(directive.head.name.cancelled()?.kind(), directive)?));
    Some(match kind {
        Target => Leaf::Target,
        TargetData => Leaf::TargetData,
        TargetEnterData => Leaf::TargetEnterData,
        TargetExitData => Leaf::TargetExitData,
        TargetUpdate => Leaf::TargetUpdate,
        Teams => Leaf::Teams,
        Distribute => Leaf::Distribute,
        Parallel => Leaf::Parallel,
        For => Leaf::For,
        Simd => Leaf::Simd,
        Loop => Leaf::Loop,
        Sections => Leaf::Sections,
        Single => Leaf::Single,
        Scope => Leaf::Scope,
        Master | Masked => Leaf::Masked,
        Critical => {
            let name = directive.clause(ClauseName::OwnName).and_then(|argument| argument.words().next());
            Leaf::Critical(name.map(|it| it.name.clone()))
        }
        Barrier => Leaf::Barrier,
        Atomic => Leaf::Atomic,
        Flush => Leaf::Flush,
        Ordered if has(ClauseName::Simd) && !has(ClauseName::Threads) => Leaf::OrderedSimd,
        Ordered => Leaf::Ordered,
        OrderedDependence => Leaf::OrderedDependence,
        Task => Leaf::Task,
        Taskloop => Leaf::Taskloop,
        Taskwait => Leaf::Taskwait,
        Taskyield => Leaf::Taskyield,
        Depobj => Leaf::Depobj,
        Interop => Leaf::Interop,
        Taskgroup => Leaf::Taskgroup,
        Cancel => Leaf::Cancel(cancelled()?),
        CancellationPoint => Leaf::CancellationPoint(cancelled()?),
        // The construct that these divide reads them.
        Section | Scan => return None,
        // These become plain C.
        Metadirective | Dispatch | Assume | Error | Tile | Unroll | Interchange | Reverse | Fuse => {
            return None;
        }
        Allocate | Threadprivate | Groupprivate | DeclareTarget | BeginDeclareTarget | EndDeclareTarget
        | DeclareSimd | DeclareReduction | DeclareMapper | DeclareVariant | BeginDeclareVariant
        | EndDeclareVariant | Requires | Assumes | BeginAssumes | EndAssumes | Nothing => return None,
    })
}

fn leaves_of(directive: &Directive) -> Vec<Leaf> {
    directive.head.name.leaves().iter().filter_map(|kind| leaf_of(*kind, directive)).collect()
}

fn has_statement(directive: &Directive, body: Option<&syntax::Statement>) -> bool {
    body.is_some_and(|body| {
        directive.head.name.kind() != DirectiveKind::Metadirective
            || metadirective::Variants::of(directive, body)
                .directives
                .iter()
                .any(|it| it.head.name.takes_statement())
    })
}

/// Looks through braces that hold a single statement.
fn unbraced(statement: &syntax::Statement) -> &syntax::Statement {
    match &statement.kind {
        Syntax::Block(items) if items.len() == 1 => unbraced(&items[0]),
        _ => statement,
    }
}

impl Sema<'_> {
    /// A directive in a function. `span` takes in its statement.
    pub(super) fn directive(
        &mut self,
        directive: &Directive,
        body: Option<&syntax::Statement>,
        span: Span,
        into: &mut Vec<Statement>,
    ) -> Checked<()> {
        let leaves = leaves_of(directive);
        let statement = |construct| Statement { kind: StatementKind::OpenMp(Box::new(construct)), span };
        into.extend(match (directive.head.name.kind(), body) {
            (DirectiveKind::Section, _) => {
                return self.error(
                    "invalid-nesting",
                    directive.head.span,
                    "`section` must stand directly in the braces of `sections`",
                );
            }
            (DirectiveKind::Scan, _) => return self.misplaced_scan(directive),
            (DirectiveKind::Metadirective, Some(body)) => Some(self.metadirective(directive, body, span)?),
            (DirectiveKind::Dispatch, Some(body)) => Some(self.dispatch(directive, body, span)?),
            (DirectiveKind::Assume, Some(body)) => {
                let checked = self.check_assumptions(directive);
                let body = self.substatement(body);
                checked.and(Ok(Some(body)))?
            }
            (kind, Some(body)) if kind.is_transformation() => Some(self.transformation(directive, body)?),
            (DirectiveKind::Error, _) => self.error_directive(directive)?,
            (DirectiveKind::Allocate, _) => self.allocate(directive, into)?.map(statement),
            _ if leaves.is_empty() => return self.declarative(directive),
            _ => Some(self.with_reduced_members(directive, |sema| {
                let construct = sema.construct(directive, leaves, body)?;
                sema.with_nowait_condition(directive, construct, span)
            })?),
        });
        Ok(())
    }

    pub(super) fn file_scope_directive(
        &mut self,
        directive: &Directive,
        following: &[External],
    ) -> Checked<()> {
        if !leaves_of(directive).is_empty() || directive.head.name == DirectiveName::SCAN {
            let message = format!("`{}` can only stand inside a function", directive.head.name);
            return self.error("misplaced-directive", directive.head.span, message);
        }
        match directive.head.name.kind() {
            DirectiveKind::DeclareVariant => self.declare_variant(directive, following),
            DirectiveKind::Error => self.error_directive(directive).map(drop),
            _ => self.declarative(directive),
        }
    }

    /// A stand-alone directive is not a statement (3.1), so it cannot be the whole body of an `if` or a loop.
    pub(super) fn require_statement(&mut self, statement: &syntax::Statement) -> Checked<()> {
        match &statement.kind {
            Syntax::Labeled(_, labeled) => self.require_statement(labeled),
            Syntax::Directive(directive, body) if !has_statement(directive, body.as_ref()) => {
                let message =
                    format!("`{}` is not a statement, so it can only stand in a block", directive.head.name);
                self.report(
                    Diagnostic::error("misplaced-directive", directive.head.span, message)
                        .with_help("put braces round it"),
                )
            }
            _ => Ok(()),
        }
    }

    /// `help` gives another way to write it.
    fn refuse_with_help<T>(&mut self, span: Span, feature: impl std::fmt::Display, help: &str) -> Checked<T> {
        self.report(Diagnostic::unsupported(span, feature).with_help(help))
    }

    fn construct(
        &mut self,
        directive: &Directive,
        leaves: Vec<Leaf>,
        body: Option<&syntax::Statement>,
    ) -> Checked<Construct> {
        let span = directive.head.span;
        let nesting = self.check_nesting(directive, &leaves[0]);
        let clauses = self.clauses(directive, &leaves);
        let outside = self.openmp.enclosing.len();
        self.enter_leaves(directive, &leaves, body);
        let first_variable = self.unit.variables.next_idx();
        let body = self.in_block(body.map_or(span, |body| body.span), |sema| {
            sema.body.jumps.enter(RegionKind::Construct(directive.head.name), span);
            body.map_or(Ok(Body::None), |body| sema.construct_body(directive, body))
        });
        let own = self.openmp.enclosing.split_off(outside);
        let holds_dependence = own.iter().any(|it| it.holds_dependence);
        let mut construct = Construct { leaves, clauses: clauses?, body: body?, first_variable, span };
        if holds_dependence
            || directive.clause(ClauseName::Ordered).is_some_and(|it| !it.arguments.is_empty())
        {
            construct.clauses.push(Clause { kind: ClauseKind::Doacross, span });
        }
        if own.iter().any(|it| it.holds_ordered_simd) {
            construct.clauses.push(Clause { kind: ClauseKind::LimitsLanes, span });
        }
        if construct.leaves[0] == Leaf::Target {
            self.map_reduced_members(&mut construct)?;
        }
        if construct.is_device_construct() {
            construct.clauses.extend(self.default_mappers().map(|kind| Clause { kind, span }));
        }
        self.check_loop_variables(&construct)?;
        self.make_transparent(directive, &mut construct)?;
        nesting.and_then(|()| self.with_participation(directive, construct))
    }

    /// OpenMP 6.0's `nowait(condition)` chooses between the construct with the clause and without it.
    fn with_nowait_condition(
        &mut self,
        directive: &Directive,
        construct: Construct,
        span: Span,
    ) -> Checked<Statement> {
        let statement = |construct| Statement { kind: StatementKind::OpenMp(Box::new(construct)), span };
        let Some(clause) = directive.clause(ClauseName::Nowait).filter(|it| !it.arguments.is_empty()) else {
            return Ok(statement(construct));
        };
        let (condition, mut waiting) = (self.only_condition(clause)?, construct.clone());
        waiting.clauses.retain(|it| !matches!(it.kind, ClauseKind::Nowait));
        let [then, otherwise] = [construct, waiting].map(|it| Box::new(statement(it)));
        Ok(Statement { kind: StatementKind::If { condition, then, otherwise: Some(otherwise) }, span })
    }

    fn construct_body(&mut self, directive: &Directive, body: &syntax::Statement) -> Checked<Body> {
        match directive.head.name.association() {
            Association::Block => Ok(Body::Block(self.substatement(body))),
            Association::Loops => self.divided_nest(directive, body).map(Body::Loops),
            Association::SectionList => self.sections(body).map(Body::Sections),
            Association::AtomicStatement => self.atomic(directive, body).map(Body::Atomic),
            Association::StandAlone | Association::Declarative => Ok(Body::None),
        }
    }

    /// 11.3: each `section` directive starts a section, and the first may be left out.
    fn sections(&mut self, body: &syntax::Statement) -> Checked<Vec<Statement>> {
        let Syntax::Block(items) = &body.kind else {
            return self.error(
                "invalid-construct",
                body.span,
                "`sections` must be followed by a block in braces",
            );
        };
        fn section_of(item: &syntax::Statement) -> Option<(&Directive, &syntax::Statement)> {
            match &item.kind {
                Syntax::Directive(directive, Some(first))
                    if directive.head.name == DirectiveName::SECTION =>
                {
                    Some((directive, first))
                }
                _ => None,
            }
        }
        self.each(items.chunk_by(|_, next| section_of(next).is_none()), |sema, items| {
            let span = items[0].span.to(items[items.len() - 1].span);
            let mut statements = Vec::new();
            let first = match section_of(&items[0]) {
                Some((directive, first)) => sema.check_clause_names(directive).map(|()| first)?,
                None => &items[0],
            };
            sema.in_scope(|sema| {
                sema.body.jumps.enter(RegionKind::Construct(DirectiveName::SECTION), items[0].span);
                _ = sema.block_item(first, &mut statements);
                sema.block_items(&items[1..], &mut statements);
            });
            Ok(block(statements, span))
        })
    }
}
