//! Device constructs (OpenMP 5.2, chapter 13).

use std::rc::Rc;

use ferry_abi::call::{DEFAULT_DEVICE, HOST_DEVICE, MapFlags, UNSPECIFIED};
use ferry_frontend::ast::{self, Body, Leaf, StatementKind};

use super::DirectiveLowerer;
use super::copies::Copies;
use super::forks::TeamsLimits;
use super::mapping::Maps;
use crate::ir::*;
use crate::resolve::{Clauses, Constituent, DeviceUse, Directive, Kind};

/// What the host knows of a kernel's teams before the launch.
#[derive(Default)]
struct League {
    num_teams: Option<Operand>,
    thread_limit: Option<Operand>,
    iterations: Option<Operand>,
}

/// Where a construct runs, and what it follows if it is deferred.
struct Start {
    device: Operand,
    dependences: Vec<Dependence>,
}

impl DirectiveLowerer<'_, '_> {
    pub(super) fn target(&mut self, target: &Rc<Constituent>, rest: &[Rc<Constituent>]) {
        self.evaluate_on_host();
        let start = self.start();
        let League { num_teams, thread_limit, iterations } = self.league();
        let mut maps = self.explicit_maps();
        // The runtime makes the firstprivate copies, which the region captures.
        let mut body = self.inside(target, |this| {
            this.with_region_allocators(|this| this.with_private_copies(target, rest, |it| !it.copies_in))
        });
        let free = self.free_symbols(&body);
        let (items, captures, copies) = self.capture(target, free, &mut maps);
        copies.replace_in(&mut body.graph);
        let request = self.request(start, items, &mut maps);
        self.emit(
            ConstructKind::Target(Target { request, captures, num_teams, thread_limit, iterations }),
            Some(body.graph),
        );
        self.free_list(maps.list);
    }

    /// Evaluates the clauses of the `teams` construct that this `target` is combined with or holds, if there is one.
    fn league(&mut self) -> League {
        let Directive { syntax, clauses, .. } = self.directive;
        let mut limits = self.teams_limits(clauses);
        let nested = nested_directive(syntax, &Leaf::Teams).filter(|_| syntax.leaves.len() == 1);
        let nested_clauses = nested.map(Clauses::of);
        if let Some(nested) = &nested_clauses {
            let own = self.teams_limits(nested);
            limits = TeamsLimits { threads: own.threads.or(limits.threads), ..own };
        }
        let [num_teams, thread_limit] = limits.get(&mut self.c.builder);
        let teams = nested.unwrap_or(syntax);
        if !teams.leaves.contains(&Leaf::Teams) {
            return League { thread_limit, ..League::default() };
        }
        self.c.surroundings.teams_limits = Some(limits);
        let asked = num_teams.clone().unwrap_or(Operand::i64(UNSPECIFIED));
        let num_teams =
            self.conditional_teams(nested_clauses.as_ref().unwrap_or(clauses), &asked).or(num_teams);
        let nest = distributed_loops(teams).filter(|nest| !counts_by(nest, &clauses.has_device_addr));
        League { num_teams, thread_limit, iterations: nest.and_then(|nest| self.harmless_trip_count(nest)) }
    }

    /// `items`, and all that is left in `maps`.
    fn request(
        &mut self,
        Start { device, dependences }: Start,
        mut items: Vec<MapItem>,
        maps: &mut Maps,
    ) -> Request {
        let kind = &self.directive.constituents[0].kind;
        let allocates = !matches!(kind, Kind::ExitData | Kind::Update);
        for (route, group) in std::mem::take(&mut maps.groups) {
            items.extend(if allocates { self.spanned(&route, group) } else { group });
        }
        items.extend(maps.list.map(|list| self.list_item(list)));
        let is_structured = matches!(kind, Kind::Target | Kind::TargetData);
        items.iter_mut().for_each(|item| item.flags.set(MapFlags::STRUCTURED, is_structured));
        Request { device, items, is_deferred: self.directive.clauses.nowait, dependences }
    }

    pub(super) fn stand_alone_request(&mut self, kind: fn(Request) -> ConstructKind) {
        let (start, mut maps) = (self.start(), self.explicit_maps());
        let request = self.request(start, Vec::new(), &mut maps);
        self.emit(kind(request), None);
        self.free_list(maps.list);
    }

    pub(super) fn target_data(&mut self, constituent: &Rc<Constituent>) {
        let (start, mut maps) = (self.start(), self.explicit_maps());
        let (mut items, mut copies, mut translated) = (Vec::new(), Copies::default(), Vec::new());
        for &(variable, used) in &self.directive.clauses.use_device {
            let symbol = self.c.symbol(variable);
            let template = self.template(&symbol);
            let (item, copy) = match used {
                DeviceUse::Pointer => (self.look_up_target(&symbol, MapFlags::USE_DEVICE), template),
                DeviceUse::Address => (self.look_up(&symbol, MapFlags::USE_DEVICE), template.alias()),
            };
            let copy = self.c.builder.variable(copy);
            copies.replacements.insert(symbol, copy);
            translated.push((copy, items.len()));
            items.push(item);
        }
        let request = self.request(start, items, &mut maps);
        let mut body = self.inside(constituent, |this| this.constituents(&[])).graph;
        copies.replace_in(&mut body);
        self.emit(ConstructKind::TargetData(request, translated), Some(body));
        self.free_list(maps.list);
    }

    /// Waits for the directive's dependences, unless it has `nowait`.
    fn start(&mut self) -> Start {
        let Directive { syntax, clauses, .. } = self.directive;
        let mut dependences = self.dependences();
        if !dependences.is_empty() && !clauses.nowait {
            self.emit(ConstructKind::Taskwait(std::mem::take(&mut dependences)), None);
        }
        let number = clauses.device.map_or(Operand::i64(DEFAULT_DEVICE), |number| self.c.scalar(number));
        let device = match self.if_clause(&syntax.leaves[0]) {
            Some(condition) => self.c.builder.select(condition, number, Operand::i64(HOST_DEVICE)),
            None => number,
        };
        Start { device, dependences }
    }
}

/// Whether the bounds of a loop use one of these variables.
fn counts_by(nest: &ast::LoopNest, variables: &[ast::VariableId]) -> bool {
    let is_one = |part: &ast::Expression| matches!(part.kind, ast::ExpressionKind::Variable(id) if variables.contains(&id));
    nest.loops.iter().flat_map(|it| [&it.start, &it.limit, &it.step]).any(|bound| bound.contains(&is_one))
}

/// The directive that starts with `leaf`, if that is all of a directive's body.
fn nested_directive<'d>(directive: &'d ast::Construct, leaf: &Leaf) -> Option<&'d ast::Construct> {
    let Body::Block(statement) = &directive.body else { return None };
    let mut statement = statement;
    loop {
        match &statement.kind {
            StatementKind::Block(statements) if statements.len() == 1 => statement = &statements[0],
            // Only the aliases of reduced members can be declared in front of `teams`.
            StatementKind::Block(statements) if *leaf == Leaf::Teams => statement = statements.last()?,
            // The kernel is the device's version of the region.
            StatementKind::If { condition, then, .. } if condition.asks_for_side() => statement = then,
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
