//! Device constructs (OpenMP 5.2, chapter 13), and how a `target` region gets each variable.
//!
//! A device construct always waits for its dependences and then runs to its end, which `nowait` permits.

use ferry_abi::call::{DEFAULT_DEVICE, HOST_DEVICE, MapFlags};
use ferry_diagnostics::Span;
use ferry_frontend::ast::{
    self, Body, ClauseKind, ImplicitMap, Leaf, MapKind, StatementKind, VariableCategory,
};
use indexmap::IndexMap;

use super::Lowerer;
use super::mapping::{Groups, Route, Step, map_flags};
use super::sharing::{Copies, is_const, listed};
use crate::ir::*;

/// How a region gets a variable that no `map` clause names.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rule {
    Map(MapFlags),
    /// A private pointer to whatever is mapped where the original points.
    Translate,
    Firstprivate,
    /// The device has the variable already.
    DeclareTarget,
}

impl Lowerer<'_> {
    pub(super) fn target(&mut self, directive: &ast::Construct, rest: &[Leaf]) {
        let device = self.device(directive);
        let teams = if rest.is_empty() { nested_directive(directive, &Leaf::Teams) } else { Some(directive) };
        let limits = self.teams_limits(teams.unwrap_or(directive));
        let [num_teams, thread_limit] =
            limits.clone().map(|limit| limit.map(|saved| saved.get(&mut self.builder)));
        let teams = teams.filter(|teams| teams.leaves.contains(&Leaf::Teams));
        self.openmp.teams_limits = teams.map(|_| limits);
        let iterations = teams.and_then(distributed_loops).and_then(|nest| self.harmless_trip_count(nest));

        let mut groups = self.explicit_maps(directive);
        self.map_results(directive, &mut groups);
        self.map_base_pointers(directive, &mut groups);
        let mut body = self.nested(Leaf::Target, |this| this.target_body(directive, rest));
        let free = self.free_symbols(&body, directive);
        let (items, captures, copies) = self.capture(directive, free, groups);
        copies.replace_in(&mut body.graph);
        let target =
            Target { request: request(device, items, true), captures, num_teams, thread_limit, iterations };
        self.emit(ConstructKind::Target(target), Some(body.graph));
    }

    fn target_body(&mut self, directive: &ast::Construct, rest: &[Leaf]) {
        let mut body = self.graph(|this| this.constituents(directive, rest));
        let mut wanted = self.explicitly_private(directive);
        wanted.retain(|_, privacy| rest.is_empty() && !privacy.copies_in);
        let copies = self.privatize(directive, &wanted);
        copies.replace_in(&mut body);
        self.builder.append(body);
        self.dissolve(copies, ReductionScope::Simd);
    }

    /// What a combined construct reduces into is mapped both ways (OpenMP 5.2, 17.2).
    fn map_results(&mut self, directive: &ast::Construct, groups: &mut Groups) {
        for clause in &directive.clauses {
            let ClauseKind::Reduction(_, items) = &clause.kind else { continue };
            for item in items {
                let root = self.symbol(item.root);
                if groups.keys().all(|route| route.root != root) {
                    self.map_item(item, map_flags(MapKind::ToFrom), groups);
                }
            }
        }
    }

    /// Gives the region its own variable for each that it mentions.
    fn capture(
        &mut self,
        directive: &ast::Construct,
        free: IndexMap<Symbol, Span>,
        mut groups: Groups,
    ) -> (Vec<MapItem>, Vec<Capture>, Copies) {
        let (mut items, mut captures, mut copies) = (Vec::new(), Vec::new(), Copies::default());
        for (symbol, mention) in free {
            let itself = Route { root: symbol.clone(), steps: Vec::new() };
            let its_target = Route { steps: vec![Step::Follow], ..itself.clone() };
            let rule = self.rule(
                directive,
                &symbol,
                mention,
                groups.contains_key(&itself) || groups.contains_key(&its_target),
            );
            let mut variable = self.template(&symbol);
            let (kind, mut group) = match rule {
                Rule::DeclareTarget => continue,
                Rule::Firstprivate => {
                    let item = self.whole_variable(&symbol, &variable, MapFlags::FIRSTPRIVATE);
                    (CaptureKind::Firstprivate, vec![item])
                }
                _ => match (groups.swap_remove(&itself), rule) {
                    (Some(group), _) => (CaptureKind::Mapped, self.spanned(&itself, group)),
                    (None, Rule::Map(flags)) => {
                        (CaptureKind::Mapped, vec![self.whole_variable(&symbol, &variable, flags)])
                    }
                    (None, _) => match groups.swap_remove(&its_target) {
                        Some(group) => (CaptureKind::Pointer, self.spanned(&its_target, group)),
                        None => {
                            (CaptureKind::Pointer, vec![self.look_up(&symbol, &variable, MapFlags::IMPLICIT)])
                        }
                    },
                },
            };
            if kind == CaptureKind::Mapped {
                variable = Variable { sharing: Sharing::Mapped, ..variable.alias() };
            } else {
                variable.sharing =
                    if kind == CaptureKind::Pointer { Sharing::Mapped } else { Sharing::Firstprivate };
                variable.pin =
                    if directive.leaves.len() == 1 { self.allocate_clause(directive, &symbol) } else { None };
            }
            if let Size::Dynamic(bytes) = variable.size {
                let template = Variable::of(Scalar::I64);
                items.push(self.whole_variable(
                    &Symbol::Local(bytes),
                    &template,
                    MapFlags::FIRSTPRIVATE | MapFlags::ARGUMENT,
                ));
                let inner_bytes = self.builder.variable(template);
                captures.push(Capture { variable: inner_bytes, kind: CaptureKind::Firstprivate });
                variable.size = Size::Dynamic(inner_bytes);
            }
            group[0].flags |= MapFlags::ARGUMENT;
            items.append(&mut group);
            let variable = self.builder.variable(variable);
            captures.push(Capture { variable, kind });
            copies.replacements.insert(symbol, variable);
        }
        items.extend(self.ungrouped(groups));
        (items, captures, copies)
    }

    /// OpenMP 5.2, 5.8.1.
    fn rule(&mut self, directive: &ast::Construct, symbol: &Symbol, mention: Span, is_mapped: bool) -> Rule {
        let Some(source) = self.template(symbol).source else {
            let is_scalar = self.template(symbol).scalar.is_some();
            return if is_scalar { Rule::Firstprivate } else { Rule::Map(map_flags(MapKind::ToFrom)) };
        };
        let mut names = |wanted: fn(&ClauseKind) -> Vec<ast::VariableId>| {
            let named: Vec<_> = directive.clauses.iter().flat_map(|clause| wanted(&clause.kind)).collect();
            named.into_iter().any(|variable| self.symbol(variable) == *symbol)
        };
        let is_result = names(|clause| match clause {
            ClauseKind::Lastprivate(_) | ClauseKind::Linear(..) => listed(clause),
            _ => Vec::new(),
        });
        let is_copied = names(|clause| match clause {
            ClauseKind::Firstprivate(list) | ClauseKind::IsDevicePtr(list) => {
                list.iter().map(|item| item.variable).collect()
            }
            _ => Vec::new(),
        });
        let global = self.static_variable(symbol);
        let mapped = |mut flags: MapFlags| {
            if global.is_some_and(|(variable, _)| is_const(&variable.ty)) {
                flags.remove(MapFlags::FROM);
            }
            Rule::Map(flags | MapFlags::IMPLICIT)
        };
        let declared = global.and_then(|(_, storage)| storage.declare_target);
        if declared == Some(ast::DeclareTarget::Link) {
            self.at(mention, |this| this.refuse("the `link` clause of `declare target`"));
        }
        match (implicit_map(directive, source.category), source.category) {
            _ if is_copied && !is_result && !is_mapped => Rule::Firstprivate,
            _ if declared.is_some() => Rule::DeclareTarget,
            _ if is_mapped => Rule::Translate,
            _ if is_result => mapped(map_flags(MapKind::ToFrom)),
            (ImplicitMap::Map(kind), _) => mapped(map_flags(kind)),
            (ImplicitMap::Present, _) => mapped(MapFlags::PRESENT),
            (ImplicitMap::Firstprivate, _) | (ImplicitMap::Default, Category::Scalar) => Rule::Firstprivate,
            (ImplicitMap::Default, Category::Pointer) => Rule::Translate,
            (ImplicitMap::Default, Category::Aggregate) => mapped(map_flags(MapKind::ToFrom)),
            (ImplicitMap::None, _) => {
                let message = format!("`{}` needs a clause because of `defaultmap(none)`", source.name);
                self.error(
                    "no-data-sharing",
                    mention,
                    message,
                    format!("add `map({0})` or `firstprivate({0})`", source.name),
                );
                Rule::Firstprivate
            }
        }
    }

    fn whole_variable(&mut self, symbol: &Symbol, template: &Variable, flags: MapFlags) -> MapItem {
        let (base, bytes) = (Operand::from(symbol.clone()), self.builder.size_value(template.size));
        let name =
            template.source.as_ref().map_or_else(|| "(a size or limit)".into(), |source| source.name.clone());
        MapItem {
            begin: base.clone(),
            base,
            bytes,
            base_pointer: Operand::zero(Scalar::Pointer),
            flags,
            name,
        }
    }

    /// A section of no length at a pointer's target, or at an array.
    fn look_up(&mut self, symbol: &Symbol, template: &Variable, flags: MapFlags) -> MapItem {
        let mut item = self.whole_variable(symbol, template, flags);
        if template.scalar == Some(Scalar::Pointer) {
            item.base = self.builder.load(Scalar::Pointer, item.base);
        }
        MapItem { begin: item.base.clone(), bytes: Operand::i64(0), ..item }
    }

    fn ungrouped(&mut self, groups: Groups) -> Vec<MapItem> {
        groups.into_iter().flat_map(|(route, group)| self.spanned(&route, group)).collect()
    }

    pub(super) fn target_data(&mut self, directive: &ast::Construct) {
        let (device, groups) = (self.device(directive), self.explicit_maps(directive));
        let leaf = &directive.leaves[0];
        let mut items = match leaf {
            Leaf::TargetData | Leaf::TargetEnterData => self.ungrouped(groups),
            _ => groups.into_values().flatten().collect(),
        };
        match leaf {
            Leaf::TargetEnterData => self.emit(ConstructKind::EnterData(request(device, items, false)), None),
            Leaf::TargetExitData => self.emit(ConstructKind::ExitData(request(device, items, false)), None),
            Leaf::TargetUpdate => self.emit(ConstructKind::Update(request(device, items, false)), None),
            _ => {
                let (copies, translated) = self.device_pointers(directive, &mut items);
                let mut body = self.graph(|this| this.constituents(directive, &[]));
                copies.replace_in(&mut body);
                self.emit(ConstructKind::TargetData(request(device, items, true), translated), Some(body));
            }
        }
    }

    /// `use_device_ptr`: a private pointer, or for an array an alias, that holds the device's address.
    fn device_pointers(
        &mut self,
        directive: &ast::Construct,
        items: &mut Vec<MapItem>,
    ) -> (Copies, Vec<(VariableId, usize)>) {
        let (mut copies, mut translated) = (Copies::default(), Vec::new());
        for clause in &directive.clauses {
            let ClauseKind::UseDevicePtr(list) = &clause.kind else { continue };
            for listed in list {
                let symbol = self.symbol(listed.variable);
                let template = self.template(&symbol);
                items.push(self.look_up(&symbol, &template, MapFlags::USE_DEVICE));
                let is_pointer = template.scalar == Some(Scalar::Pointer);
                let copy = self.builder.variable(if is_pointer { template } else { template.alias() });
                copies.replacements.insert(symbol, copy);
                translated.push((copy, items.len() - 1));
            }
        }
        (copies, translated)
    }

    /// Waits for the directive's dependences, and gives the device that it is for.
    fn device(&mut self, directive: &ast::Construct) -> Operand {
        let dependences = self.dependences(directive);
        if !dependences.is_empty() {
            self.emit(ConstructKind::Taskwait(dependences), None);
        }
        let number = super::clause!(directive, ClauseKind::Device(number) => number);
        let number = number.map_or(Operand::i64(DEFAULT_DEVICE), |number| self.scalar(number));
        match self.if_clause(directive, &directive.leaves[0]) {
            Some(condition) => self.builder.select(condition, number, Operand::i64(HOST_DEVICE)),
            None => number,
        }
    }
}

fn request(device: Operand, mut items: Vec<MapItem>, is_structured: bool) -> Request {
    items.iter_mut().for_each(|item| item.flags.set(MapFlags::STRUCTURED, is_structured));
    Request { device, items }
}

fn implicit_map(directive: &ast::Construct, category: Category) -> ImplicitMap {
    let category = match category {
        Category::Scalar => VariableCategory::Scalar,
        Category::Pointer => VariableCategory::Pointer,
        Category::Aggregate => VariableCategory::Aggregate,
    };
    let chosen = directive.clauses.iter().find_map(|clause| match clause.kind {
        ClauseKind::Defaultmap(behaviour, of) if of.is_none_or(|of| of == category) => Some(behaviour),
        _ => None,
    });
    chosen.unwrap_or(ImplicitMap::Default)
}

/// The directive that starts with `leaf`, if that is all of a directive's body.
fn nested_directive<'d>(directive: &'d ast::Construct, leaf: &Leaf) -> Option<&'d ast::Construct> {
    let Body::Block(statement) = &directive.body else { return None };
    let mut statement = statement;
    loop {
        match &statement.kind {
            StatementKind::Block(statements) if statements.len() == 1 => statement = &statements[0],
            StatementKind::OpenMp(inner) if inner.leaves[0] == *leaf => return Some(inner),
            _ => return None,
        }
    }
}

fn distributed_loops(teams: &ast::Construct) -> Option<&ast::LoopNest> {
    let inner = nested_directive(teams, &Leaf::Distribute).or_else(|| nested_directive(teams, &Leaf::Loop));
    match &inner.unwrap_or(teams).body {
        Body::Loops(nest) => Some(nest),
        _ => None,
    }
}
