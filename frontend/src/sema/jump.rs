//! Labels and jumps (C11 6.8.6), and the places that a jump must not enter or leave.
//!
//! Those places form a tree of regions. A jump is right if its label's region encloses its own, and no
//! OpenMP construct lies between the two.

use ferry_diagnostics::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::conversion::convert;
use super::statement::block;
use super::{Checked, Sema};
use crate::ast::*;
use crate::suggest::with_suggestion;
use crate::syntax::{self, Identifier};
use crate::vocabulary::DirectiveName;

/// An index into `Jumps::regions`, or `None` for the function's body.
pub type RegionId = Option<usize>;

#[derive(Clone)]
pub enum RegionKind {
    /// From the declaration of a variably modified name to the end of its block.
    VariableLength(Name),
    /// Likewise for a variable with the `cleanup` attribute.
    Cleanup(Name),
    /// Likewise for one whose memory an allocator gives.
    Allocated(Name),
    StatementExpression,
    Construct(DirectiveName),
}

struct Region {
    kind: RegionKind,
    span: Span,
    parent: RegionId,
}

struct NamedLabel {
    id: LabelId,
    definition: Option<(Span, RegionId)>,
}

/// What `break`, `continue` or `case` may refer to.
pub struct JumpTarget {
    pub region: RegionId,
    pub kind: JumpTargetKind,
}

pub enum JumpTargetKind {
    Loop,
    /// A loop whose iterations an OpenMP directive divides.
    CanonicalLoop(DirectiveName),
    Switch(super::statement::Switch),
}

#[derive(Default)]
pub struct Jumps {
    regions: Vec<Region>,
    current: RegionId,
    labels: FxHashMap<Name, NamedLabel>,
    gotos: Vec<(Identifier, RegionId)>,
    pub targets: Vec<JumpTarget>,
}

impl Jumps {
    pub fn region(&self) -> RegionId {
        self.current
    }

    pub fn return_to(&mut self, region: RegionId) {
        self.current = region;
    }

    /// The region lasts to the end of the current scope.
    pub fn enter(&mut self, kind: RegionKind, span: Span) {
        self.regions.push(Region { kind, span, parent: self.current });
        self.current = Some(self.regions.len() - 1);
    }

    pub fn enter_variable_length(&mut self, name: &Identifier) {
        self.enter(RegionKind::VariableLength(name.name.clone()), name.span);
    }

    /// From the innermost outwards.
    fn enclosing(&self, region: RegionId) -> impl Iterator<Item = usize> {
        std::iter::successors(region, |index| self.regions[*index].parent)
    }

    /// The regions that enclose `inner` but not `other`.
    fn only_around(&self, inner: RegionId, other: RegionId) -> impl Iterator<Item = &Region> {
        let is_own = move |index: &usize| self.enclosing(other).all(|around| around != *index);
        self.enclosing(inner).take_while(is_own).map(|index| &self.regions[index])
    }

    /// Why `subject`, at `span`, cannot jump like this.
    fn obstacle(&self, from: RegionId, to: RegionId, subject: &str, span: Span) -> Option<Diagnostic> {
        let left = self.only_around(from, to).find(|region| matches!(region.kind, RegionKind::Construct(_)));
        let (verb, region) =
            left.map(|it| ("leave", it)).or(self.only_around(to, from).last().map(|it| ("enter", it)))?;
        let place = match &region.kind {
            RegionKind::VariableLength(name) => {
                format!("the scope of `{name}`, whose type has a variable length")
            }
            RegionKind::Cleanup(name) => format!("the scope of `{name}`, which has a `cleanup` function"),
            RegionKind::Allocated(name) => format!("the scope of `{name}`, which has an allocator"),
            RegionKind::StatementExpression => "a statement expression".to_owned(),
            RegionKind::Construct(name) => format!("the `{name}` construct"),
        };
        let error = Diagnostic::error("invalid-jump", span, format!("{subject} cannot {verb} {place}"));
        Some(error.with_label(region.span, "which starts here"))
    }
}

impl Sema<'_> {
    pub(super) fn new_label(&mut self) -> LabelId {
        self.label_count += 1;
        LabelId::new(self.label_count - 1)
    }

    pub(super) fn check_jump(
        &mut self,
        from: RegionId,
        to: RegionId,
        subject: &str,
        span: Span,
    ) -> Checked<()> {
        self.body.jumps.obstacle(from, to, subject, span).map_or(Ok(()), |error| self.report(error))
    }

    pub(super) fn with_target<T>(
        &mut self,
        kind: JumpTargetKind,
        check: impl FnOnce(&mut Self) -> T,
    ) -> (T, JumpTargetKind) {
        let region = self.body.jumps.region();
        self.body.jumps.targets.push(JumpTarget { region, kind });
        let result = check(self);
        (result, self.body.jumps.targets.pop().map_or(JumpTargetKind::Loop, |target| target.kind))
    }

    fn named_label(&mut self, name: &Identifier) -> &mut NamedLabel {
        let id = self.new_label();
        self.body.jumps.labels.entry(name.name.clone()).or_insert(NamedLabel { id, definition: None })
    }

    pub(super) fn define_label(&mut self, name: &Identifier) -> Checked<LabelId> {
        let region = self.body.jumps.region();
        let label = self.named_label(name);
        match label.definition {
            Some((previous, _)) => self.redefinition(name, Some(previous)),
            None => {
                label.definition = Some((name.span, region));
                Ok(label.id)
            }
        }
    }

    pub(super) fn goto(&mut self, name: &Identifier) -> LabelId {
        let region = self.body.jumps.region();
        self.body.jumps.gotos.push((name.clone(), region));
        self.named_label(name).id
    }

    /// GNU's `&&label` is the label's number among those whose address the function takes, from one. So it means the
    /// same on the device.
    pub(super) fn label_address(&mut self, label: &Identifier, span: Span) -> Checked<Expression> {
        let Some(index) = self.body.addressed_labels.iter().position(|it| it.name == label.name) else {
            return self.error(
                "undeclared-label",
                span,
                "a label's address can only be taken in its function",
            );
        };
        Ok(convert(Expression::integer(index as i128 + 1, Integer::Long, span), &Type::VOID.pointer_to()))
    }

    /// `goto *target` is a `switch` with a plain `goto` for each such label.
    pub(super) fn computed_goto(
        &mut self,
        target: &syntax::Expression,
        span: Span,
    ) -> Checked<StatementKind> {
        self.unit.is_tuned_for_gcc = true;
        let target = self.value(target)?;
        if !target.ty.is_pointer() {
            return self.wrong_type(&target, "the target of `goto *`", "a pointer");
        }
        let trap =
            Expression { kind: ExpressionKind::Builtin(Builtin::Trap, Vec::new()), ty: Type::VOID, span };
        let default = self.new_label();
        let (mut cases, mut kinds) =
            (Vec::new(), vec![StatementKind::Label(default), StatementKind::Expression(trap)]);
        for (number, name) in (1..).zip(self.body.addressed_labels.clone()) {
            let label = self.new_label();
            cases.push(Case { low: number, high: number, label });
            kinds.extend([StatementKind::Label(label), StatementKind::Goto(self.goto(&name))]);
        }
        let body = Box::new(block(kinds.into_iter().map(|kind| Statement { kind, span }).collect(), span));
        Ok(StatementKind::Switch { value: convert(target, &Type::LONG), cases, default: Some(default), body })
    }

    pub(super) fn resolve_gotos(&mut self) {
        for (name, from) in std::mem::take(&mut self.body.jumps.gotos) {
            let labels = &self.body.jumps.labels;
            _ = match labels[&name.name].definition {
                Some((_, to)) => self.check_jump(from, to, "`goto`", name.span),
                None => {
                    let error = Diagnostic::error(
                        "undeclared-label",
                        name.span,
                        format!("there is no label `{}`", name.name),
                    );
                    let defined = labels
                        .iter()
                        .filter(|(_, label)| label.definition.is_some())
                        .map(|(name, _)| &**name);
                    self.report(with_suggestion(error, &name.name, defined))
                }
            };
        }
    }

    pub(super) fn break_or_continue(&mut self, is_break: bool, span: Span) -> Checked<StatementKind> {
        let jumps = &self.body.jumps;
        let (subject, place) =
            if is_break { ("`break`", "a loop or a `switch`") } else { ("`continue`", "a loop") };
        match jumps
            .targets
            .iter()
            .rfind(|target| is_break || !matches!(target.kind, JumpTargetKind::Switch(_)))
        {
            None => self.error("invalid-jump", span, format!("{subject} must be inside {place}")),
            Some(JumpTarget { kind: JumpTargetKind::CanonicalLoop(name), .. }) if is_break => {
                let error = Diagnostic::error(
                    "invalid-jump",
                    span,
                    format!("`break` cannot leave the loop of the `{name}` construct"),
                );
                self.report(
                    error.with_help(
                        "its iterations are shared out before it starts; `continue` ends one of them",
                    ),
                )
            }
            Some(target) => {
                self.check_jump(jumps.region(), target.region, subject, span)?;
                Ok(if is_break { StatementKind::Break } else { StatementKind::Continue })
            }
        }
    }
}
