//! Says which variable a name in the source stands for, and which of the compiler's decisions applies there.
//!
//! Names are looked up by the scopes that the front end keeps for debuggers. That covers clauses and
//! macro arguments too, and decides nothing about sharing.

use std::collections::HashMap;
use std::ops::Range;

use ferry_abi::record::{DirectivePlace, ListItem, MappingState};
use ferry_diagnostics::{Sources, Span};
use ferry_frontend::ast::*;
use ferry_middle::DeviceConstructs;
use ferry_middle::device::KernelDecisions;

/// Bytes of a file. A header that two units include is one file here.
#[derive(Clone)]
struct TextRange {
    path: String,
    bytes: Range<u32>,
}

impl TextRange {
    fn of(span: Span, sources: &Sources) -> Self {
        Self { path: sources.path(span), bytes: span.start..span.end }
    }

    fn holds(&self, path: &str, offset: u32) -> bool {
        self.bytes.contains(&offset) && self.path == path
    }
}

pub struct Known<'a> {
    pub variable: &'a Variable,
    pub types: &'a Types,
    declaration: TextRange,
    /// `None` for the whole file.
    scope: Option<TextRange>,
    /// The index of a kernel, and of a decision of that kernel's.
    pub homes: Vec<(usize, usize)>,
}

/// What the offsets of a mapping count from.
pub struct Anchor<'a> {
    pub ty: &'a Type,
    /// Whether it is an array of `ty` that a pointer leads to, rather than a variable of that type.
    pub is_pointed_to: bool,
    /// That of the mapping's elements, unless it only spans some members.
    pub element: Option<&'a Type>,
    pub types: &'a Types,
}

pub struct NameResolver<'a> {
    device_constructs: &'a DeviceConstructs,
    sources: &'a Sources,
    decisions: &'a [KernelDecisions],
    pub variables: Vec<Known<'a>>,
    by_name: HashMap<&'a str, Vec<usize>>,
    /// Each directive, with the text from it to the end of its body.
    constructs: Vec<(&'a Construct, &'a TranslationUnit, TextRange)>,
    /// For each kernel, its construct's text.
    kernels: Vec<TextRange>,
}

impl<'a> NameResolver<'a> {
    pub fn new(
        trees: &'a [TranslationUnit],
        decisions: &'a [KernelDecisions],
        device_constructs: &'a DeviceConstructs,
        sources: &'a Sources,
    ) -> Self {
        let (variables, by_name, constructs, kernels) = Default::default();
        let mut names =
            Self { device_constructs, sources, decisions, variables, by_name, constructs, kernels };
        trees.iter().for_each(|tree| names.add_unit(tree));
        for (kernel, decided) in decisions.iter().enumerate() {
            let construct = names.constructs.iter().find(|(construct, ..)| construct.span == decided.span);
            names
                .kernels
                .push(construct.map_or(TextRange::of(decided.span, sources), |(.., text)| text.clone()));
            for (index, variable) in decided.variables.iter().enumerate() {
                if let Some(known) = names.declared_at(&variable.name, variable.span) {
                    names.variables[known].homes.push((kernel, index));
                }
            }
        }
        names
    }

    fn add_unit(&mut self, tree: &'a TranslationUnit) {
        let (sources, mut parameters) = (self.sources, HashMap::new());
        for definition in tree.functions.iter().filter_map(|function| function.definition.as_ref()) {
            parameters.extend(definition.parameters.iter().map(|id| (*id, definition.body.span)));
            self.add_constructs(&definition.body, tree);
        }
        for (id, variable) in tree.variables.iter_enumerated() {
            let scope = match (variable.scope.or(parameters.get(&id).copied()), &variable.storage) {
                _ if variable.is_hidden || sources.file(variable.span.file).is_system => continue,
                _ if self.declared_at(&variable.name, variable.span).is_some() => continue,
                (None, Storage::Automatic) => continue,
                (scope, _) => scope.map(|scope| TextRange::of(scope, sources)),
            };
            self.by_name.entry(&variable.name).or_default().push(self.variables.len());
            let declaration = TextRange::of(variable.span, sources);
            self.variables.push(Known {
                variable,
                types: &tree.types,
                declaration,
                scope,
                homes: Vec::new(),
            });
        }
    }

    fn add_constructs(&mut self, statement: &'a Statement, unit: &'a TranslationUnit) {
        let inner: Vec<&Statement> = match &statement.kind {
            StatementKind::Block(statements) => statements.iter().collect(),
            StatementKind::If { then, otherwise, .. } => {
                [then].into_iter().chain(otherwise).map(AsRef::as_ref).collect()
            }
            StatementKind::While { body, .. }
            | StatementKind::DoWhile { body, .. }
            | StatementKind::Switch { body, .. } => vec![body],
            StatementKind::OpenMp(construct) => {
                let text = TextRange::of(construct.span.to(statement.span), self.sources);
                self.constructs.push((construct, unit, text));
                match &construct.body {
                    Body::Block(body) | Body::Loops(LoopNest { body, .. }) => vec![body],
                    Body::Sections(sections) => sections.iter().collect(),
                    Body::None | Body::Atomic(_) => Vec::new(),
                }
            }
            _ => Vec::new(),
        };
        inner.into_iter().for_each(|statement| self.add_constructs(statement, unit));
    }

    fn named(&self, name: &str) -> impl Iterator<Item = (usize, &Known<'a>)> {
        self.by_name.get(name).into_iter().flatten().map(|index| (*index, &self.variables[*index]))
    }

    pub fn declared_at(&self, name: &str, span: Span) -> Option<usize> {
        let is_it = |known: &Known| {
            known.declaration.bytes.start == span.start && known.declaration.path == self.sources.path(span)
        };
        self.named(name).find(|(_, known)| is_it(known)).map(|(index, _)| index)
    }

    /// The variable itself, or for one that stands for a reduced member, such as `s.bins`, that member's variable.
    pub fn owner_of(&self, Variable { name, span, .. }: &Variable) -> Option<usize> {
        let Some((outer, _)) = name.split_once(['.', '-']) else { return self.declared_at(name, *span) };
        let found = self.look_up(&self.sources.path(*span), span.start, outer.trim_matches(['(', '*', ')']));
        found.map(|(index, _)| index)
    }

    /// The innermost variable of that name, or else this file's own, or else another file's.
    fn look_up(&self, path: &str, offset: u32, name: &str) -> Option<(usize, &Known<'a>)> {
        let distance = |known: &Known| match &known.scope {
            _ if known.declaration.holds(path, offset) => Some(0),
            Some(scope) => (scope.holds(path, offset) && known.declaration.bytes.start <= offset)
                .then_some(scope.bytes.len()),
            None => Some(usize::MAX - usize::from(known.declaration.path == path)),
        };
        let visible = self.named(name).filter_map(|(index, known)| Some((distance(known)?, index, known)));
        visible.min_by_key(|(distance, ..)| *distance).map(|(_, index, known)| (index, known))
    }

    /// The variable that a name stands for, and which of its homes it has there, if the code is a kernel's.
    pub fn use_at(&self, path: &str, offset: u32, name: &str) -> Option<(usize, Option<usize>)> {
        let (index, known) = self.look_up(path, offset, name)?;
        let around = || self.constructs.iter().filter(|(.., text)| text.holds(path, offset));
        let is_threads = around().any(|(construct, ..)| construct.leaves.contains(&Leaf::Parallel));
        let applies = |kernel: &TextRange| {
            // Outside its construct, a kernel has only the locals of the functions that it calls.
            let is_callees =
                known.scope.as_ref().is_some_and(|scope| !scope.holds(&kernel.path, kernel.bytes.start));
            kernel.holds(path, offset) || is_callees
        };
        let homes = known.homes.iter().enumerate().filter(|(_, (kernel, _))| applies(&self.kernels[*kernel]));
        let homes = Vec::from_iter(homes);
        // The copy that a clause makes is meant inside its construct, and only there.
        let (mut here, mut elsewhere) = (Vec::new(), Vec::new());
        for (construct, unit, text) in self.constructs.iter().filter(|_| homes.len() > 1) {
            let is_it = |id: VariableId| {
                let Variable { name, span, .. } = &unit.variables[id];
                *name == known.variable.name && self.declared_at(name, *span) == Some(index)
            };
            let counts = matches!(&construct.body, Body::Loops(nest) if nest.loops.iter().any(|it| is_it(it.variable)));
            let by_clauses = construct.clauses.iter().filter_map(|clause| copy_made(&clause.kind, is_it));
            let copies = counts.then_some("private").into_iter().chain(by_clauses);
            if text.holds(path, offset) { here.extend(copies) } else { elsewhere.extend(copies) }
        }
        let fitting = homes.into_iter().min_by_key(|(_, (kernel, decision))| {
            let home = &self.decisions[*kernel].variables[*decision];
            let is_misplaced = match here.last() {
                Some(sharing) => home.sharing != *sharing,
                None => elsewhere.contains(&home.sharing),
            };
            (is_misplaced, home.is_per_thread != is_threads)
        });
        Some((index, fitting.map(|(home, _)| home)))
    }

    pub fn constructs(&self) -> impl Iterator<Item = (&'a Construct, &'a TranslationUnit)> {
        self.constructs.iter().map(|(construct, unit, _)| (*construct, *unit))
    }

    pub fn is_in_kernel(&self, Known { declaration, .. }: &Known) -> bool {
        self.kernels.iter().any(|kernel| kernel.holds(&declaration.path, declaration.bytes.start))
    }

    fn construct_at(
        &self,
        place: &DirectivePlace,
    ) -> Option<&(&'a Construct, &'a TranslationUnit, TextRange)> {
        let span = self.device_constructs.span(place.construct)?;
        // A shared library numbers its constructs anew.
        let is_it = self.sources.line(span) == place.line && self.sources.path(span) == place.file;
        self.constructs.iter().find(|(construct, ..)| is_it && construct.span == span)
    }

    /// Of a directive's region.
    pub fn last_line(&self, place: &DirectivePlace) -> Option<u32> {
        let (construct, _, text) =
            self.construct_at(place).filter(|(it, ..)| !matches!(it.body, Body::None))?;
        Some(self.sources.line(Span { start: text.bytes.end.saturating_sub(1), ..construct.span }))
    }

    /// The variable that an item starts from. That of a mapper's item is the mapper's own, and so is none.
    pub fn root_of(&self, ListItem { text, directive }: &ListItem) -> Option<usize> {
        let Some(place) = directive else {
            // A static variable that the device has.
            let mut statics =
                self.named(text).filter(|(_, it)| matches!(it.variable.storage, Storage::Static(_)));
            return statics.next().map(|(index, _)| index);
        };
        let (construct, unit, range) = self.construct_at(place)?;
        match listed(&construct.clauses, text).map(|locator| &unit.variables[locator.root]) {
            Some(root) => self.owner_of(root),
            None => self.look_up(&range.path, range.bytes.start, text).map(|(index, _)| index),
        }
    }

    /// `item` is the mapping's, or for a block the pointer that names it.
    pub fn anchor(&self, item: &ListItem, mapping: &MappingState) -> Option<Anchor<'a>> {
        let directive = item.directive.as_ref().and_then(|place| self.construct_at(place));
        let text = mapping.member.as_ref().unwrap_or(&item.text);
        if let Some((construct, unit, _)) = directive.filter(|_| mapping.block.is_none())
            && let Some(locator) = listed(&construct.clauses, text)
        {
            // The room that a section takes in its struct is for its pointer.
            let is_its_pointer = mapping.is_room && locator.mapper.is_none();
            let pointer =
                locator.pointer().and_then(|it| if is_its_pointer { it.base_pointer() } else { Some(it) });
            let pointee = pointer.and_then(|pointer| pointer.ty.pointee());
            return Some(Anchor {
                ty: pointee.unwrap_or(&unit.variables[locator.root].ty),
                is_pointed_to: pointee.is_some(),
                element: (mapping.member.is_none() && !is_its_pointer).then(|| locator.element_type()),
                types: &unit.types,
            });
        }
        let Known { variable: Variable { ty, .. }, types, .. } = self.variables[self.root_of(item)?];
        let is_whole = mapping.block.is_none()
            && mapping.start == 0
            && types.size_of(ty).is_none_or(|it| it == mapping.bytes);
        let pointee = ty.pointee().filter(|_| ty.is_pointer() && !is_whole);
        let element = (is_whole || pointee.is_some() && !mapping.is_room)
            .then(|| pointee.unwrap_or(ty).innermost_element());
        Some(Anchor { ty: pointee.unwrap_or(ty), is_pointed_to: pointee.is_some(), element, types })
    }
}

/// If the clause gives a variable private copies: the word that the compiler's decisions have for their sharing.
fn copy_made(clause: &ClauseKind, is_it: impl Fn(VariableId) -> bool) -> Option<&'static str> {
    let (word, listed) = match clause {
        ClauseKind::Private(listed) => ("private", listed),
        ClauseKind::Firstprivate(listed) => ("firstprivate", listed),
        ClauseKind::Lastprivate(listed) | ClauseKind::ConditionalLastprivate(listed) => {
            ("lastprivate", listed)
        }
        ClauseKind::Linear(listed, _) => ("linear", listed),
        other => return other.reduced_items().iter().any(|it| is_it(it.root)).then_some("reduction"),
    };
    listed.iter().any(|it| is_it(it.variable)).then_some(word)
}

/// The list item with this spelling, in the clauses or in their mappers'.
fn listed<'a>(clauses: &'a [Clause], spelling: &str) -> Option<&'a Locator> {
    let mut items = clauses.iter().flat_map(|clause| match &clause.kind {
        ClauseKind::Map { items, .. } => items.as_slice(),
        other => other.reduced_items(),
    });
    let named = items.find_map(|item| match &item.mapper {
        _ if *item.text == *spelling => Some(item),
        Some(mapper) => listed(&mapper.clauses, spelling),
        None => None,
    });
    named.or_else(|| {
        clauses.iter().find_map(|clause| match &clause.kind {
            ClauseKind::DefaultMappers(mappers) => {
                mappers.iter().find_map(|it| listed(&it.clauses, spelling))
            }
            _ => None,
        })
    })
}
