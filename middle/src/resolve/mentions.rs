//! Finds the variables from outside that a construct names, in its body or in any clause.

use ferry_frontend::ast::{
    self, Body, ClauseKind, Expression, ExpressionKind, Listed, Locator, Node, Storage, TranslationUnit,
    VariableId,
};
use indexmap::IndexSet;

/// Whether a variable exists outside the construct, and so needs an attribute in it. A threadprivate one needs
/// none (5.1.1).
pub fn is_from_outside(unit: &TranslationUnit, construct: &ast::Construct, variable: VariableId) -> bool {
    let is_older = variable < construct.first_variable;
    match &unit.variables[variable].storage {
        Storage::Automatic => is_older,
        Storage::Static(storage) => {
            !storage.is_thread_local && (is_older || storage.linkage != ast::Linkage::Internal)
        }
    }
}

/// Those that the program declares, in the order of the text.
pub fn mentioned_variables(unit: &TranslationUnit, construct: &ast::Construct) -> Vec<VariableId> {
    let mut mentions = Mentions { found: IndexSet::new() };
    mentions.directive(construct);
    construct.body.children().into_iter().for_each(|node| mentions.node(node));
    let needs_attribute =
        |it: &VariableId| !unit.variables[*it].is_hidden && is_from_outside(unit, construct, *it);
    mentions.found.into_iter().filter(needs_attribute).collect()
}

struct Mentions {
    found: IndexSet<VariableId>,
}

impl Mentions {
    fn node(&mut self, node: Node) {
        if let Node::Expression(Expression { kind: ExpressionKind::Variable(variable), .. }) = node {
            self.found.insert(*variable);
        }
        node.as_construct().into_iter().for_each(|construct| self.directive(construct));
        node.children().into_iter().for_each(|child| self.node(child));
    }

    fn directive(&mut self, construct: &ast::Construct) {
        construct.clauses.iter().for_each(|clause| self.clause(&clause.kind));
        if let Body::Loops(nest) = &construct.body {
            self.found.extend(nest.outer_variables());
        }
    }

    fn clause(&mut self, clause: &ClauseKind) {
        use ClauseKind::*;
        match clause {
            Private(list)
            | Firstprivate(list)
            | Lastprivate(list)
            | ConditionalLastprivate(list)
            | Shared(list)
            | Copyin(list)
            | Copyprivate(list)
            | InReduction(list)
            | IsDevicePtr(list)
            | UseDevicePtr(list)
            | HasDeviceAddr(list)
            | UseDeviceAddr(list) => self.list(list),
            Allocate(allocation, list) => {
                self.list(list);
                self.expressions(&allocation.handle);
            }
            UsesAllocator(allocator) => {
                self.found.insert(allocator.handle);
                self.found.extend(allocator.traits.map(|(array, _)| array));
            }
            Linear(list, step) => {
                self.list(list);
                self.expressions(step);
            }
            Reduction(_, items) | Map { items, .. } | Depend(_, items) => {
                items.iter().for_each(|item| self.locator(item));
            }
            UserReduction(declared, item) => {
                self.locator(item);
                self.expressions([&declared.combiner]);
                match &declared.initializer {
                    ast::ReductionInitializer::Call(call) => self.expressions([call]),
                    ast::ReductionInitializer::Value(value) => {
                        self.expressions(value.stores.iter().map(|it| &it.value))
                    }
                }
            }
            Device(value)
            | If(_, value)
            | NumTeams(value)
            | ThreadLimit(value)
            | NumThreads(value)
            | OnTooFewThreads(value)
            | Final(value)
            | Filter(value)
            | DependObject(value)
            | Interop(_, value)
            | Grainsize(value)
            | StrictGrainsize(value)
            | NumTasks(value)
            | Priority(value) => self.expressions([value]),
            DependOnObjects(objects, iterators) => {
                self.expressions(objects.iter().chain(iterators.iter().flat_map(|it| &it.range)))
            }
            // The construct may apply any of these, and their sections may read variables.
            DefaultMappers(mappers) => mappers.iter().for_each(|mapper| self.mapper(mapper)),
            Schedule(_, chunk) | DistSchedule(chunk) => self.expressions(chunk),
            Default(_) | Defaultmap(..) | Ordered | Doacross | Nowait | Nogroup | Bind(_) | Reproducible
            | Unconstrained | LimitsLanes | Inscan | TaskModifier | ProcBind(_) | MemoryOrder(_)
            | Safelen(_) | Hint(_) | DependOnAllMemory | Detach(_) | UpdateDependence(_) | Destroy => {}
        }
    }

    fn list(&mut self, list: &[Listed]) {
        self.found.extend(list.iter().map(|item| item.variable));
    }

    fn locator(&mut self, item: &Locator) {
        self.expressions([&item.base]);
        self.expressions(item.sections.iter().flat_map(ast::Section::bounds));
        self.expressions(item.iterators.iter().flat_map(|iterator| &iterator.range));
        item.mapper.iter().for_each(|mapper| self.mapper(mapper));
    }

    fn mapper(&mut self, mapper: &ast::Mapper) {
        mapper.clauses.iter().for_each(|clause| self.clause(&clause.kind));
        self.found.shift_remove(&mapper.variable);
    }

    fn expressions<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expression>) {
        expressions.into_iter().for_each(|expression| self.node(Node::Expression(expression)));
    }
}
