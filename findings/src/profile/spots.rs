//! Finds the positions that a run names in the syntax tree.

use std::collections::{HashMap, HashSet, VecDeque};

use ferry_abi::call::ConstructId;
use ferry_cost::counts::Location;
use ferry_cost::run::Run;
use ferry_diagnostics::Span;
use ferry_frontend::ast::{Construct, ExpressionKind, Node, Statement, TranslationUnit};

use super::ProfiledProgram;
use crate::program::Spot;

/// The code at the positions that a run names.
pub struct Spots<'a> {
    program: ProfiledProgram<'a>,
    /// The pieces that start at each, outermost first. A macro's all do, and a header's are in each of its units.
    code: HashMap<Location, Vec<Spot<'a>>>,
    /// The device constructs, by their units' indices and their directives.
    constructs: HashMap<(usize, Span), Spot<'a>>,
}

pub fn span_of(node: Node) -> Span {
    match node {
        Node::Expression(expression) => expression.span,
        Node::Statement(statement) => statement.as_construct().map_or(statement.span, |it| it.span),
    }
}

impl<'a> Spots<'a> {
    pub fn of(run: &Run, program: ProfiledProgram<'a>) -> Self {
        let sources = program.sources;
        let lines = run.kernels.iter().flat_map(|kernel| &kernel.launches).flat_map(|it| &it.lines);
        let wanted: HashSet<_> = lines.flat_map(|it| &it.locations).map(|it| (it.line, it.column)).collect();
        let (mut code, mut constructs) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for (index, unit) in program.units.iter().enumerate() {
            for definition in unit.functions.iter().filter_map(|function| function.definition.as_ref()) {
                Node::visit_paths(&mut vec![Node::Statement(&definition.body)], &mut |path| {
                    let node = path[path.len() - 1];
                    let (span, spot) = (span_of(node), || Spot { unit, path: path.to_vec() });
                    let at = sources.position(span);
                    if wanted.contains(&(at.line, at.column)) {
                        let location =
                            Location { file: sources.path(span), line: at.line, column: at.column };
                        code.entry(location).or_default().push(spot());
                    }
                    if node.as_construct().is_some_and(Construct::is_device_construct) {
                        constructs.entry((index, span)).or_insert_with(spot);
                    }
                });
            }
        }
        Self { program, code, constructs }
    }

    /// The outermost piece there, and if possible one that this kernel can run.
    pub fn at(&self, location: &Location, reach: &Reach) -> Option<&Spot<'a>> {
        let pieces = self.code.get(location)?;
        pieces.iter().find(|it| reach.has(it)).or(pieces.first())
    }

    /// The body of the function that a piece calls by name.
    fn callee(&self, call: &Spot<'a>) -> Option<(&'a TranslationUnit, &'a Statement)> {
        let ExpressionKind::Call { callee, .. } = &call.expression()?.kind else { return None };
        let ExpressionKind::Function(id) = callee.inner_part()?.kind else { return None };
        let called = &call.unit.functions[id];
        if let Some(definition) = &called.definition {
            return Some((call.unit, &definition.body));
        }
        self.program.units.iter().find_map(|unit| {
            Some((
                unit,
                &unit.functions.iter().find(|it| it.symbol == called.symbol)?.definition.as_ref()?.body,
            ))
        })
    }

    /// A shared library numbers its constructs anew, so the line must agree too.
    pub fn construct(&self, id: ConstructId, file: &str, line: u32) -> Option<&Spot<'a>> {
        let ProfiledProgram { constructs, sources, .. } = self.program;
        let span =
            constructs.span(id).filter(|span| sources.line(*span) == line && sources.path(*span) == file)?;
        self.constructs.get(&(constructs.position(id)?, span))
    }
}

/// The code that a kernel can run.
#[derive(Default)]
pub struct Reach<'a> {
    /// Its construct, and then the bodies of the functions that it calls.
    parts: Vec<Spot<'a>>,
    /// The call by which it first reaches each of those. ferry's PTX does not say where code was inlined.
    callers: HashMap<*const Statement, Spot<'a>>,
}

impl<'a> Reach<'a> {
    pub fn of(construct: &Spot<'a>, spots: &Spots<'a>) -> Self {
        let (mut reach, mut pending) = (Self::default(), VecDeque::from([construct.clone()]));
        while let Some(code) = pending.pop_front() {
            reach.parts.push(code.clone());
            for call in code.inside() {
                if let Some((unit, body)) = spots.callee(&call)
                    && !reach.callers.contains_key(&std::ptr::from_ref(body))
                    && !construct.path[0].is(Node::Statement(body))
                {
                    reach.callers.insert(body, call);
                    pending.push_back(Spot { unit, path: vec![Node::Statement(body)] });
                }
            }
        }
        reach
    }

    fn has(&self, piece: &Spot) -> bool {
        let holds = |part: &Spot| {
            let depth = part.path.len() - 1;
            piece.path.get(depth).is_some_and(|it| it.is(part.path[depth]))
        };
        self.parts.iter().any(holds)
    }

    /// All of it, from the construct on.
    pub fn pieces(&self) -> impl Iterator<Item = Spot<'a>> {
        self.parts.iter().cloned().flat_map(Spot::inside)
    }

    /// A piece of code, then the calls that lead to it.
    pub fn chain(&self, spot: &Spot<'a>) -> Vec<Spot<'a>> {
        let caller = |inner: &&Spot<'a>| match inner.path[0] {
            Node::Statement(body) => self.callers.get(&std::ptr::from_ref(body)),
            Node::Expression(_) => None,
        };
        std::iter::successors(Some(spot), caller).cloned().collect()
    }
}
