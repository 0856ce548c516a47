//! Walks over statements and expressions alike. Clauses are not looked into.

use super::*;

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Statement(&'a Statement),
    Expression(&'a Expression),
}

impl<'a> Node<'a> {
    /// Whether the two are the same node of the tree, rather than equal nodes.
    pub fn is(self, other: Node) -> bool {
        match (self, other) {
            (Self::Statement(a), Node::Statement(b)) => std::ptr::eq(a, b),
            (Self::Expression(a), Node::Expression(b)) => std::ptr::eq(a, b),
            _ => false,
        }
    }

    pub fn as_construct(self) -> Option<&'a Construct> {
        match self {
            Self::Statement(statement) => statement.as_construct(),
            Self::Expression(_) => None,
        }
    }

    /// The nodes from this one down to the first that `is_wanted`, searching in source order.
    pub fn path_to(self, is_wanted: &impl Fn(Node<'a>) -> bool) -> Option<Vec<Node<'a>>> {
        let mut found = None;
        Self::visit_paths(&mut vec![self], &mut |path| {
            if found.is_none() && path.last().is_some_and(|node| is_wanted(*node)) {
                found = Some(path.to_vec());
            }
        });
        found
    }

    pub fn find_expression(self, is_wanted: impl Fn(&Expression) -> bool) -> Option<&'a Expression> {
        match self.path_to(&|node| matches!(node, Node::Expression(it) if is_wanted(it)))?.pop()? {
            Node::Expression(expression) => Some(expression),
            Node::Statement(_) => None,
        }
    }

    /// Calls `visitor` for the last node of `path` and for each node inside it, passing the path that leads to the node.
    pub fn visit_paths(path: &mut Vec<Node<'a>>, visitor: &mut impl FnMut(&[Node<'a>])) {
        visitor(path);
        for child in path.last().into_iter().flat_map(|node| node.children()).collect::<Vec<_>>() {
            path.push(child);
            Self::visit_paths(path, visitor);
            path.pop();
        }
    }

    pub fn children(self) -> Vec<Node<'a>> {
        let (mut expressions, mut statements): (Vec<&Expression>, Vec<&Statement>) = (Vec::new(), Vec::new());
        match self {
            Self::Expression(expression) => {
                expressions = expression.operands();
                if let ExpressionKind::Block { statements: inner, .. } = &expression.kind {
                    statements.extend(inner);
                }
            }
            Self::Statement(statement) => match &statement.kind {
                StatementKind::Expression(expression) | StatementKind::Return(Some(expression)) => {
                    expressions.push(expression);
                }
                StatementKind::Declare(_, initializer) => {
                    expressions
                        .extend(initializer.iter().flat_map(|it| &it.stores).map(|store| &store.value));
                }
                StatementKind::Block(inner) => statements.extend(inner),
                StatementKind::If { condition, then, otherwise } => {
                    expressions.push(condition);
                    statements.extend([then].into_iter().chain(otherwise).map(|it| &**it));
                }
                StatementKind::While { condition, step, body } => {
                    expressions.extend(condition.iter().chain(step));
                    statements.push(body);
                }
                StatementKind::DoWhile { body, condition: value }
                | StatementKind::Switch { value, body, .. } => {
                    expressions.push(value);
                    statements.push(body);
                }
                StatementKind::OpenMp(construct) => return construct.body.children(),
                StatementKind::Label(_)
                | StatementKind::Goto(_)
                | StatementKind::Break
                | StatementKind::Continue
                | StatementKind::Return(None) => {}
            },
        }
        nodes(expressions, statements)
    }
}

impl Body {
    pub fn children(&self) -> Vec<Node<'_>> {
        let (mut expressions, mut statements): (Vec<&Expression>, Vec<&Statement>) = (Vec::new(), Vec::new());
        match self {
            Body::None => {}
            Body::Block(body) => statements.push(body),
            Body::Sections(sections) => statements.extend(sections),
            Body::Loops(nest) => {
                let heads = nest.loops.iter().flat_map(|it| {
                    it.before.iter().map(Node::Statement).chain(it.bounds().map(Node::Expression))
                });
                let tails = nest.loops.iter().rev().flat_map(|it| &it.after).map(Node::Statement);
                return heads.chain([Node::Statement(&nest.body)]).chain(tails).collect();
            }
            Body::Atomic(Atomic { target, operation, capture }) => {
                expressions.push(target);
                match operation {
                    AtomicOperation::Read => {}
                    AtomicOperation::Write(operand) | AtomicOperation::Update { operand, .. } => {
                        expressions.push(operand);
                    }
                    AtomicOperation::Compare { operands, afterwards, .. } => {
                        expressions.extend(operands.iter().map(|(_, operand)| operand));
                        statements.extend(afterwards);
                    }
                }
                expressions.extend(capture.iter().map(|capture| &capture.assignment));
            }
        }
        nodes(expressions, statements)
    }
}

fn nodes<'a>(expressions: Vec<&'a Expression>, statements: Vec<&'a Statement>) -> Vec<Node<'a>> {
    expressions.into_iter().map(Node::Expression).chain(statements.into_iter().map(Node::Statement)).collect()
}

impl Statement {
    pub fn as_construct(&self) -> Option<&Construct> {
        match &self.kind {
            StatementKind::OpenMp(construct) => Some(construct),
            _ => None,
        }
    }
}
