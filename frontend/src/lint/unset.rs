//! A scalar that is read before anything can have given it a value.

use ferry_diagnostics::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use crate::ast::*;

pub fn reads(unit: &TranslationUnit, body: &Statement) -> Vec<Diagnostic> {
    let jumps = |node| matches!(node, Node::Statement(Statement { kind: StatementKind::Goto(_), .. }));
    let mut search = Search { unit, unset: FxHashMap::default(), warnings: Vec::new() };
    // A jump backwards may bring a value from later in the text.
    if Node::Statement(body).path_to(&jumps).is_none() {
        search.visit(Node::Statement(body), 0);
    }
    search.conclude(0);
    search.warnings
}

struct Unset {
    /// How many loops and constructs are around its declaration.
    depth: usize,
    /// The first read inside a deeper one. A later assignment in that may still come first.
    read: Option<Span>,
}

struct Search<'a> {
    unit: &'a TranslationUnit,
    unset: FxHashMap<VariableId, Unset>,
    warnings: Vec<Diagnostic>,
}

fn variable(object: &Expression) -> Option<VariableId> {
    if let ExpressionKind::Variable(id) = object.kind { Some(id) } else { None }
}

impl Search<'_> {
    fn visit(&mut self, node: Node, depth: usize) {
        let mut repeats = false;
        match node {
            Node::Statement(statement) => match &statement.kind {
                StatementKind::Declare(id, None) => {
                    let ty = &self.unit.variables[*id].ty;
                    if ty.is_scalar() && !ty.qualifiers.is_volatile {
                        self.unset.insert(*id, Unset { depth, read: None });
                    }
                }
                StatementKind::While { .. } | StatementKind::DoWhile { .. } => repeats = true,
                StatementKind::OpenMp(construct) => {
                    repeats = true;
                    if let Body::Loops(nest) = &construct.body {
                        nest.outer_variables().for_each(|id| _ = self.unset.remove(&id));
                    }
                    for clause in &construct.clauses {
                        self.follow(&clause.kind);
                    }
                }
                _ => {}
            },
            Node::Expression(expression) => match &expression.kind {
                ExpressionKind::Convert(operand)
                    if expression.ty.is_void() && matches!(operand.kind, ExpressionKind::Load(_)) =>
                {
                    return;
                }
                ExpressionKind::Load(object) if variable(object).is_some() => {
                    return self.read(object, depth);
                }
                ExpressionKind::Update(update) if variable(&update.target).is_some() => {
                    self.visit(Node::Expression(&update.operand), depth);
                    return self.read(&update.target, depth);
                }
                ExpressionKind::Assign { target, value } => {
                    return [value, target]
                        .into_iter()
                        .for_each(|it| self.visit(Node::Expression(it), depth));
                }
                ExpressionKind::Variable(id) => _ = self.unset.remove(id),
                _ => {}
            },
        }
        node.children().into_iter().for_each(|child| self.visit(child, depth + usize::from(repeats)));
        if repeats {
            self.conclude(depth);
        }
    }

    /// A clause may bring a value from the device, or give one itself.
    fn follow(&mut self, clause: &ClauseKind) {
        match clause {
            ClauseKind::Map { kind, items, .. } if *kind == MapKind::From => {
                items.iter().for_each(|it| _ = self.unset.remove(&it.root))
            }
            ClauseKind::Interop(_, object) | ClauseKind::DependObject(object) => {
                _ = variable(object).map(|id| self.unset.remove(&id))
            }
            _ => {}
        }
    }

    fn read(&mut self, object: &Expression, depth: usize) {
        let Some(unset) = variable(object).and_then(|id| self.unset.get_mut(&id)) else { return };
        unset.read.get_or_insert(object.span);
        if unset.depth == depth {
            self.conclude(depth);
        }
    }

    /// Warns of the reads of the variables that are declared at `depth` or deeper.
    fn conclude(&mut self, depth: usize) {
        for (id, unset) in self.unset.extract_if(|_, it| it.depth >= depth && it.read.is_some()) {
            let Variable { name, span, .. } = &self.unit.variables[id];
            let message = format!("`{name}` is read before it has a value");
            let warning = Diagnostic::warning("uninitialized", unset.read.unwrap_or(*span), message);
            self.warnings.push(warning.with_label(*span, "declared here without one"));
        }
    }
}
