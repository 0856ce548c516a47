//! Finds the code that the checker means by the number of a site or of a construct.

use ferry_abi::call::MapFlags;
use ferry_abi::check::{Item, Line, Site};
use ferry_diagnostics::{Sources, Span};
use ferry_frontend::ast::{
    Body, Clause, ClauseKind, Construct, Expression, ExpressionKind, Leaf, Locator, MapKind, Node, Statement,
    StatementKind, TranslationUnit, VariableId,
};
use ferry_middle::DeviceConstructs;
use ferry_middle::check::{SiteSource, SiteTable};

#[derive(Clone, Copy)]
pub struct CheckedProgram<'a> {
    pub units: &'a [TranslationUnit],
    pub places: &'a SiteTable,
    pub constructs: &'a DeviceConstructs,
    pub sources: &'a Sources,
}

/// A piece of a function's body, with all that lies around it.
#[derive(Clone)]
pub struct Spot<'a> {
    pub unit: &'a TranslationUnit,
    /// From the function's body to the piece itself.
    pub path: Vec<Node<'a>>,
}

/// A list item of a device construct.
pub struct ListItem<'a> {
    pub at: Spot<'a>,
    pub directive: &'a Construct,
    /// `None` for an implicit one.
    pub explicit: Option<(&'a Clause, &'a Locator)>,
}

impl<'a> CheckedProgram<'a> {
    pub fn place(self, site: Site) -> Option<&'a SiteSource> {
        self.places.get(site)
    }

    pub fn span(self, site: Site) -> Option<Span> {
        self.place(site).map(|place| place.span)
    }

    /// On one line, however the source breaks it.
    pub fn text(self, span: Span) -> String {
        let text = String::from_utf8_lossy(self.sources.text(span));
        let text = text.replace("\\\r\n", "").replace("\\\n", "");
        text.split_whitespace().filter(|word| *word != "\\").collect::<Vec<_>>().join(" ")
    }

    /// As it is written, unless a macro made it.
    pub fn spell(self, item: &Locator) -> String {
        if item.span.expansion.is_some() { item.text.to_string() } else { self.text(item.span) }
    }

    pub fn line(self, span: Span) -> u32 {
        self.sources.line(span)
    }

    pub fn code(self, site: Site) -> Option<Spot<'a>> {
        self.at(self.span(site)?)
    }

    /// The outermost expression, or the directive, that has this span.
    pub fn at(self, span: Span) -> Option<Spot<'a>> {
        self.find(|node| match node {
            Node::Expression(expression) => expression.span == span,
            Node::Statement(statement) => statement.as_construct().is_some_and(|it| it.span == span),
        })
    }

    pub fn construct(self, line: &Line) -> Option<(Spot<'a>, &'a Construct)> {
        // A shared library numbers its constructs anew, so the line must agree too.
        let span = self.constructs.span(line.construct?).filter(|span| self.is_at(*span, line))?;
        let code = self.find(|node| node.as_construct().is_some_and(|it| it.span == span))?;
        let directive = code.directives().next()?;
        Some((code, directive))
    }

    /// The construct that is meant, or else the first expression or directive on the line.
    pub fn first_on(self, line: &Line) -> Option<Span> {
        if let Some((_, directive)) = self.construct(line) {
            return Some(directive.span);
        }
        let span = |node: Node| match node {
            Node::Expression(expression) => Some(expression.span),
            Node::Statement(statement) => statement.as_construct().map(|it| it.span),
        };
        let code = self.find(|node| span(node).is_some_and(|span| self.is_at(span, line)))?;
        span(*code.path.last()?)
    }

    pub fn listed(self, item: &Item) -> Option<ListItem<'a>> {
        let (at, directive) = self.construct(&item.construct)?;
        // Two clauses may list it, as in `map(to: v) map(from: v)`.
        let named = map_items(directive).filter(|(_, locator)| *locator.text == item.name);
        let explicit = named.min_by_key(|(clause, _)| copies_of(clause) != copy_flags(item));
        Some(ListItem { at, directive, explicit })
    }

    fn is_at(self, span: Span, line: &Line) -> bool {
        self.line(span) == line.line && self.sources.path(span) == line.file
    }

    pub fn find(self, is_wanted: impl Fn(Node<'a>) -> bool) -> Option<Spot<'a>> {
        self.units.iter().find_map(|unit| {
            let mut bodies = unit.functions.iter().filter_map(|function| function.definition.as_ref());
            let path = bodies.find_map(|definition| Node::Statement(&definition.body).path_to(&is_wanted))?;
            Some(Spot { unit, path })
        })
    }
}

impl<'a> ListItem<'a> {
    /// Each mention, inside `scope`, of the item's variable or of what is reached from it.
    pub fn accesses(&self, item: &Item, scope: Node<'a>) -> Vec<Spot<'a>> {
        let unit = self.at.unit;
        let is_its_root = |root: VariableId| match self.explicit {
            Some((_, locator)) => root == locator.root,
            None => *unit.variables[root].name == item.name,
        };
        let mut found = Spot { unit, path: vec![scope] }.inside();
        found.retain(|code| code.lvalue().and_then(root_variable).is_some_and(is_its_root));
        found
    }

    pub fn span(&self) -> Span {
        self.explicit.map_or(self.directive.span, |(_, locator)| locator.span)
    }

    /// Its directive, if that starts on an earlier line.
    pub fn continued_directive(&self, program: CheckedProgram) -> Option<Span> {
        Some(self.directive.span).filter(|start| program.line(*start) != program.line(self.span()))
    }
}

impl<'a> Spot<'a> {
    pub fn expression(&self) -> Option<&'a Expression> {
        match self.path.last()? {
            Node::Expression(expression) => Some(expression),
            Node::Statement(_) => None,
        }
    }

    /// The piece itself and all inside it, in the order of the text.
    pub fn inside(mut self) -> Vec<Self> {
        let mut found = Vec::new();
        Node::visit_paths(&mut self.path, &mut |path| {
            found.push(Spot { unit: self.unit, path: path.to_vec() })
        });
        found
    }

    pub fn writes(&self) -> bool {
        self.expression()
            .is_some_and(|it| matches!(it.kind, ExpressionKind::Assign { .. } | ExpressionKind::Update(_)))
    }

    /// Whether no loop of its function is around it.
    pub fn runs_once(&self) -> bool {
        self.plain_loop().is_none() && self.loop_variables().is_empty()
    }

    /// The object that the piece reads or writes.
    pub fn lvalue(&self) -> Option<&'a Expression> {
        let expression = self.expression()?.without_conversions();
        match &expression.kind {
            ExpressionKind::Load(object) | ExpressionKind::Assign { target: object, .. } => Some(object),
            ExpressionKind::Update(update) => Some(&update.target),
            ExpressionKind::Variable(_) | ExpressionKind::Dereference(_) | ExpressionKind::Member { .. } => {
                Some(expression)
            }
            _ => None,
        }
    }

    /// Innermost first.
    pub fn statements(&self) -> impl DoubleEndedIterator<Item = &'a Statement> {
        self.path.iter().rev().filter_map(|node| match node {
            Node::Statement(statement) => Some(*statement),
            Node::Expression(_) => None,
        })
    }

    /// Innermost first.
    pub fn directives(&self) -> impl DoubleEndedIterator<Item = &'a Construct> {
        self.statements().filter_map(Statement::as_construct)
    }

    /// The innermost that is or includes `leaf`.
    pub fn directive(&self, leaf: &Leaf) -> Option<&'a Construct> {
        self.directives().find(|directive| directive.leaves.contains(leaf))
    }

    pub fn is_inside(&self, directive: &Construct) -> bool {
        self.directives().any(|around| std::ptr::eq(around, directive))
    }

    pub fn lies_in(&self, statement: &Statement) -> bool {
        self.statements().any(|around| std::ptr::eq(around, statement))
    }

    pub fn is_in_function_of(&self, other: &Spot) -> bool {
        self.path.first().zip(other.path.first()).is_some_and(|(body, other)| body.is(*other))
    }

    /// The statements around it that stand between braces, so that another may go before them. Innermost first.
    pub fn block_items(&self, program: CheckedProgram) -> Vec<&'a Statement> {
        let has_braces = |block: &Statement| {
            matches!(block.kind, StatementKind::Block(_))
                && program.sources.text(block.span).starts_with(b"{")
        };
        let pairs = self.statements().zip(self.statements().skip(1));
        pairs.filter(|(_, parent)| has_braces(parent)).map(|(statement, _)| statement).collect()
    }

    /// The innermost plain loop around it.
    pub fn plain_loop(&self) -> Option<&'a Statement> {
        self.statements()
            .find(|it| matches!(it.kind, StatementKind::While { .. } | StatementKind::DoWhile { .. }))
    }

    /// The variables of the divided loops around it.
    pub fn loop_variables(&self) -> Vec<VariableId> {
        let nests = self.directives().filter_map(|directive| match &directive.body {
            Body::Loops(nest) => Some(&nest.loops),
            _ => None,
        });
        nests.flatten().map(|canonical| canonical.variable).collect()
    }
}

/// Each item of a directive's `map`, `to` and `from` clauses.
pub fn map_items(directive: &Construct) -> impl Iterator<Item = (&Clause, &Locator)> {
    directive.clauses.iter().flat_map(|clause| match &clause.kind {
        ClauseKind::Map { items, .. } => items.iter().map(|locator| (clause, locator)).collect(),
        _ => Vec::new(),
    })
}

fn copy_flags(item: &Item) -> MapFlags {
    MapFlags::from_bits_truncate(item.flags) & (MapFlags::TO | MapFlags::FROM)
}

fn copies_of(clause: &Clause) -> MapFlags {
    match clause.kind {
        ClauseKind::Map { kind: MapKind::To, .. } => MapFlags::TO,
        ClauseKind::Map { kind: MapKind::From, .. } => MapFlags::FROM,
        ClauseKind::Map { kind: MapKind::ToFrom, .. } => MapFlags::TO | MapFlags::FROM,
        _ => MapFlags::empty(),
    }
}

/// The tree has a `for` as a block: its first clause, and then a `while` that covers the same text.
pub fn is_for_loop(statement: &Statement) -> bool {
    let StatementKind::Block(statements) = &statement.kind else { return false };
    statements
        .last()
        .is_some_and(|it| matches!(it.kind, StatementKind::While { .. }) && it.span == statement.span)
}

/// Whether the middle means this loop, or loop directive, by `span`. It knows a plain loop by the code at its head.
pub fn is_loop_at(statement: &Statement, span: Span) -> bool {
    match &statement.kind {
        StatementKind::OpenMp(construct) => construct.span == span,
        StatementKind::While { condition, .. } => {
            statement.span == span || condition.iter().any(|it| it.contains(&|part| part.span == span))
        }
        _ => false,
    }
}

/// Whether two expressions designate or compute the same, however they are spelt. One with an effect never does.
pub fn are_alike(one: &Expression, other: &Expression) -> bool {
    use ExpressionKind::*;
    let has_same_top = match (&one.kind, &other.kind) {
        (Variable(a), Variable(b)) => a == b,
        (Function(a), Function(b)) => a == b,
        (Integer(a), Integer(b)) | (Float(a), Float(b)) => a == b,
        (Member { offset: a, .. }, Member { offset: b, .. }) => a == b,
        (Offset { subtract: a, .. }, Offset { subtract: b, .. }) => a == b,
        (Unary(a, _), Unary(b, _)) => a == b,
        (Binary(a, ..), Binary(b, ..)) => a == b,
        (Compare(a, ..), Compare(b, ..)) => a == b,
        (Assign { .. } | Update(_) | Block { .. } | CompoundLiteral(..), _) => false,
        (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
    };
    let (ours, theirs) = (one.operands(), other.operands());
    has_same_top
        && one.ty == other.ty
        && ours.len() == theirs.len()
        && ours.iter().zip(theirs).all(|(ours, theirs)| are_alike(ours, theirs))
}

/// Whether one of the subscripts on the way to an object is just `variable`.
pub fn is_indexed_by(object: &Expression, variable: VariableId) -> bool {
    let is_its_value = |count: &Expression| matches!(&count.without_conversions().kind, ExpressionKind::Load(loaded) if is_variable(loaded, variable));
    matches!(&object.kind, ExpressionKind::Offset { count, .. } if is_its_value(count))
        || object.inner_part().is_some_and(|inner| is_indexed_by(inner, variable))
}

/// The variable that an object is, or lies in, with no pointer on the way.
pub fn named_variable(object: &Expression) -> Option<VariableId> {
    root_variable(object).filter(|_| object.base_pointer().is_none())
}

/// The variable that the way to an object starts from.
pub fn root_variable(object: &Expression) -> Option<VariableId> {
    match object.kind {
        ExpressionKind::Variable(variable) => Some(variable),
        _ => root_variable(object.inner_part()?),
    }
}

pub fn is_variable(expression: &Expression, variable: VariableId) -> bool {
    matches!(expression.kind, ExpressionKind::Variable(it) if it == variable)
}

/// Whether its text means the same at `directive`, which is around it or after it.
pub fn is_known_at(expression: &Expression, directive: &Construct) -> bool {
    let is_inner = |it: &Expression| match it.kind {
        ExpressionKind::Variable(variable) => variable >= directive.first_variable,
        _ => matches!(it.kind, ExpressionKind::Call { .. }),
    };
    let is_counter = |it: &Expression| match &directive.body {
        Body::Loops(nest) => nest.loops.iter().any(|canonical| is_variable(it, canonical.variable)),
        _ => false,
    };
    !expression.contains(&|it| is_inner(it) || is_counter(it))
}

pub fn mentions(expression: &Expression, variable: VariableId) -> bool {
    expression.contains(&|it| is_variable(it, variable))
}
