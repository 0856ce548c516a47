//! `data-race`, and which of OpenMP's remedies suits one.

use ferry_abi::check::{Access, Agent, Byte, Site};
use ferry_diagnostics::Span;
use ferry_frontend::ast::{
    Body, ClauseKind, Construct, Expression, ExpressionKind, Leaf, Node, Statement, StatementKind, VariableId,
};

use super::{Words, verb};
use crate::finding::Finding;
use crate::fix::{Edit, Fix};
use crate::patterns::{is_scratch, reduction_operator, uses};
use crate::program::{Spot, are_alike, is_for_loop, map_items, named_variable};

struct Race<'a> {
    write: Spot<'a>,
    other: Spot<'a>,
    is_across_teams: bool,
    in_critical: bool,
}

fn team(access: Access) -> Option<u32> {
    match access.agent {
        Agent::Leader { team } | Agent::Thread { team, .. } => Some(team),
        Agent::Host => None,
    }
}

impl Words<'_> {
    pub(super) fn race(&self, at: &Byte, mut accesses: [Access; 2], in_critical: bool) -> Option<Finding> {
        accesses.sort_by_key(|access| !access.writes);
        let [write, other] = accesses;
        let named = self.program.name(at, self.program.code(write.site).as_ref());
        let message =
            format!("{} {} and {} it, in no order", self.deed(write), named.element, self.deed(other));
        let mut finding = self.error("data-race", write, message)?.about(named.variable);
        if self.program.span(other.site) == Some(finding.diagnostic.span) {
            finding.diagnostic.labels[0].message = "both happen here".into();
        }
        finding = finding.and(self.program.span(other.site), format!("{} here", self.deed(other)));
        let is_across_teams = team(write) != team(other);
        let codes = self.program.code(write.site).zip(self.program.code(other.site));
        let Some((write, other)) = codes else {
            return Some(finding.with_fix(general_remedy(is_across_teams)));
        };
        let critical =
            write.directives().find(|it| matches!(it.leaves[0], Leaf::Critical(_))).filter(|_| in_critical);
        finding = finding.and(critical.map(|it| it.span), "`critical` excludes only the threads of one team");
        let race = Race { write, other, is_across_teams, in_critical };
        let fix = (self.divide_loop(&race).or_else(|| self.privatise(&race)))
            .or_else(|| self.reduce(&race))
            .or_else(|| self.widen_reduction(&race, finding.variable.as_deref()?))
            .or_else(|| self.make_atomic(&race))
            .or_else(|| self.keep_last(&race))
            .or_else(|| self.add_barrier(&race))
            .or_else(|| self.part_rounds(&race))
            .or_else(|| dependent_iterations(&race));
        Some(finding.with_fix(fix.unwrap_or_else(|| general_remedy(is_across_teams))))
    }

    pub(super) fn race_by_chance(&self, at: &Byte, [earlier, later]: [Access; 2]) -> Option<Finding> {
        let element = self.program.name(at, self.program.code(later.site).as_ref()).element;
        let mut finding = self.race(at, [earlier, later], false)?;
        finding.diagnostic.message = format!(
            "one iteration {} {element} and another {} it, and only by chance did {} run both",
            verb(earlier),
            verb(later),
            team(later)
                .filter(|_| earlier.agent != later.agent)
                .map_or(self.agent(later.agent), |it| format!("team {it}"))
        );
        Some(finding)
    }

    pub(super) fn task_race(
        &self,
        task: Site,
        at: &Byte,
        [earlier, later]: [Access; 2],
        is_creator: bool,
    ) -> Option<Finding> {
        let named = self.program.name(at, self.program.code(later.site).as_ref());
        let (who, remedy) = match is_creator {
            true => ("its creator", "wait for the task first, with `#pragma omp taskwait`"),
            false => ("another", "order the tasks with `depend`, give each its own data, or use `atomic`"),
        };
        let message =
            format!("a task {} {} and {who} {} it, in no order", verb(earlier), named.element, verb(later));
        let mut finding = self.error("data-race", later, message)?.about(named.variable);
        finding.diagnostic.labels[0].message = format!("{who} {} it here", verb(later));
        let finding =
            finding.and(self.program.span(earlier.site), format!("the task {} it here", verb(earlier)));
        Some(finding.and(self.program.span(task), "this task may run later").with_fix(Fix::in_words(remedy)))
    }

    pub(super) fn dependence(
        &self,
        directive: Site,
        is_simd: bool,
        at: &Byte,
        [earlier, later]: [Access; 2],
        distance: u64,
    ) -> Option<Finding> {
        let named = self.program.name(at, self.program.code(later.site).as_ref());
        let message = format!(
            "an iteration {} {}, and the one {distance} later {} it, though they may run at once",
            verb(earlier),
            named.element,
            verb(later)
        );
        let mut finding = self.error("data-race", later, message)?.about(named.variable);
        finding.diagnostic.labels[0].message = format!("the later iteration {} it here", verb(later));
        let remedy = match is_simd {
            true => "remove `simd`, or give it a `safelen` that no dependence is shorter than",
            false => "leave this loop to run in order, or make the update `atomic`",
        };
        let fix = self.reduce_in_lanes(directive, [earlier, later]).unwrap_or_else(|| Fix::in_words(remedy));
        let finding = finding
            .and(self.program.span(earlier.site), format!("the earlier one {} it here", verb(earlier)));
        Some(finding.and(self.program.span(directive), "the iterations of this loop").with_fix(fix))
    }

    /// For a scalar that the iterations of `simd` or `loop` only accumulate into.
    fn reduce_in_lanes(&self, directive: Site, accesses: [Access; 2]) -> Option<Fix> {
        let write = self.program.code(accesses.iter().find(|it| it.writes)?.site)?;
        let (directive, operator) =
            (self.program.code(directive)?.directives().next()?, reduction_operator(&write)?);
        let ExpressionKind::Variable(variable) = write.lvalue()?.kind else { return None };
        let accumulates = write.is_inside(directive)
            && uses(&write, directive, variable).iter().all(|it| reduction_operator(it) == Some(operator));
        let clause = format!("reduction({operator}: {})", write.unit.variables[variable].name);
        self.add_reductions(&[directive], variable, &clause).filter(|_| accumulates)
    }

    /// For `parallel` before a loop, with its `for` forgotten.
    fn divide_loop(&self, race: &Race) -> Option<Fix> {
        let region = race.write.directives().next().filter(|it| it.leaves.last() == Some(&Leaf::Parallel))?;
        let Body::Block(body) = &region.body else { return None };
        let may_tell_threads_apart = |node: Node| match node {
            Node::Expression(Expression { kind: ExpressionKind::Function(id), .. }) => {
                race.write.unit.functions[*id].name.starts_with("omp_get_")
            }
            node => node.as_construct().is_some(),
        };
        let is_alike_for_all =
            is_for_loop(body) && Node::Statement(body).path_to(&may_tell_threads_apart).is_none();
        let advice = format!(
            "every thread runs the whole loop: write `parallel for` at line {}",
            self.program.line(region.span)
        );
        is_alike_for_all
            .then(|| Fix::new(advice, [self.program.replace_word(region, "parallel", "parallel for")]))
    }

    fn privatise(&self, race: &Race) -> Option<Fix> {
        // A reduction's write has no expression.
        let access = [&race.write, &race.other].into_iter().find(|it| it.lvalue().is_some())?;
        let variable = named_variable(access.lvalue()?)?;
        self.make_private(access, forks(access, variable).next()?, variable)
    }

    fn make_private(&self, write: &Spot, directive: &Construct, variable: VariableId) -> Option<Fix> {
        if !is_scratch(write, directive, variable) {
            return None;
        }
        let clause = format!("private({})", write.unit.variables[variable].name);
        let line = self.program.line(directive.span);
        if is_mapped_by(directive, variable) {
            return Some(Fix::in_words(format!("write `{clause}` at line {line}, and do not map it")));
        }
        let text = format!("add `{clause}` at line {line}, or declare it inside the construct");
        Some(Fix::new(text, [self.unshare(directive, variable, &clause)]))
    }

    /// For a scalar that a loop assigns, and that only the code after it reads.
    fn keep_last(&self, race: &Race) -> Option<Fix> {
        let ExpressionKind::Variable(variable) = race.write.lvalue()?.kind else { return None };
        let directive = forks(&race.write, variable).next().filter(|it| matches!(it.body, Body::Loops(_)))?;
        let is_assignment =
            |it: &Spot| matches!(it.expression().map(|it| &it.kind), Some(ExpressionKind::Assign { .. }));
        if !uses(&race.write, directive, variable).iter().all(is_assignment) {
            return None;
        }
        let (name, conditions) =
            (&race.write.unit.variables[variable].name, conditions(&race.write, directive));
        let changes = |it: &Expression| {
            matches!(it.kind, ExpressionKind::Variable(id)
                if id < directive.first_variable && uses(&race.write, directive, id).iter().any(Spot::writes))
        };
        if conditions.iter().any(|it| it.contains(&changes)) {
            return Some(Fix::in_words(format!(
                "what chooses `{name}` changes too: reduce the two as one struct, with `declare reduction`, \
                 or find `{name}` in a second loop"
            )));
        } else if !conditions.is_empty() && directive.leaves.contains(&Leaf::Teams) {
            let text = format!(
                "if the largest value will do, write `if (x > {name}) {name} = x` with `reduction(max: {name})`"
            );
            return Some(Fix::in_words(text + "; if any will, use `atomic write`"));
        }
        let clause =
            format!("lastprivate({}{name})", if conditions.is_empty() { "" } else { "conditional: " });
        let text =
            format!("to keep the last value, add `{clause}` at line {}", self.program.line(directive.span));
        let edit = self.unshare(directive, variable, &clause).filter(|_| !is_mapped_by(directive, variable));
        Some(Fix::new(text, [edit]).guessed_if(true))
    }

    /// Suggests `reduction` for a variable that the enclosing constructs only accumulate into.
    fn reduce(&self, race: &Race) -> Option<Fix> {
        let (object, operator) = (race.write.lvalue()?, reduction_operator(&race.write)?);
        let ExpressionKind::Variable(variable) = object.kind else { return None };
        let accumulates = |directive: &&Construct| {
            uses(&race.write, directive, variable).iter().all(|it| reduction_operator(it) == Some(operator))
        };
        let mut directives: Vec<_> =
            forks(&race.write, variable).filter(|it| !reduces(it, variable)).collect();
        if !directives.iter().all(accumulates) {
            // The loop may reduce, if the region around it goes on to use the result.
            let divided =
                race.write.directive(&Leaf::For).filter(|it| accumulates(it) && !race.is_across_teams);
            directives = vec![divided?];
        }
        let clause = format!("reduction({operator}: {})", race.write.unit.variables[variable].name);
        self.add_reductions(&directives, variable, &clause)
    }

    /// For a reduction that each team or thread performs separately on one shared variable.
    fn widen_reduction(&self, race: &Race, name: &str) -> Option<Fix> {
        let inner = race
            .write
            .path
            .last()
            .filter(|it| race.other.path.last().is_some_and(|other| other.is(**it)))?
            .as_construct()?;
        let (clause, variable) = inner.clauses.iter().find_map(|clause| {
            let ClauseKind::Reduction(_, items) = &clause.kind else { return None };
            let item = items.iter().find(|item| *race.write.unit.variables[item.root].name == *name)?;
            let opening =
                self.program.text(Span { end: items[0].span.start.max(clause.span.start), ..clause.span });
            Some((format!("{opening} {})", self.program.spell(item)), item.root))
        })?;
        let outer: Vec<_> = forks(&race.write, variable).filter(|it| !reduces(it, variable)).collect();
        let accumulates = |it: &Spot| it.is_inside(inner) || reduction_operator(it).is_some();
        match outer.iter().find(|it| !uses(&race.write, it, variable).iter().all(accumulates)) {
            // It goes on to use the result, which a reduction of its own would leave partial.
            Some(user) => self.make_private(&race.write, user, variable),
            None => self.add_reductions(&outer, variable, &clause),
        }
    }

    fn add_reductions(&self, directives: &[&Construct], variable: VariableId, clause: &str) -> Option<Fix> {
        let lines: Vec<String> =
            directives.iter().rev().map(|it| self.program.line(it.span).to_string()).collect();
        let place = match &lines[..] {
            [] => return None,
            [only] => format!("line {only}"),
            several => format!("lines {}", several.join(" and ")),
        };
        let edits = directives.iter().map(|directive| self.unshare(directive, variable, clause));
        Some(Fix::new(format!("add `{clause}` at {place}"), edits))
    }

    /// Adds a data-sharing clause, in place of `shared` if that names the variable.
    fn unshare(&self, directive: &Construct, variable: VariableId, new: &str) -> Option<Edit> {
        let shared = directive.clauses.iter().find_map(|clause| match &clause.kind {
            ClauseKind::Shared(items) => {
                Some((clause, items.iter().find(|it| it.variable == variable)?.span))
            }
            _ => None,
        });
        match shared {
            Some((clause, item)) => self.program.move_item(directive, clause, item, new),
            None => self.program.add_clause(directive, new),
        }
    }

    /// For one statement that races with itself.
    fn make_atomic(&self, race: &Race) -> Option<Fix> {
        let (statement, access) = (race.write.statements().next()?, race.write.expression()?);
        let object = race.write.lvalue().filter(|it| it.ty.is_real())?;
        let is_same_object =
            race.other.lvalue().is_some_and(|it| std::ptr::eq(it, object) || are_alike(it, object));
        if !Node::Statement(race.other.statements().next()?).is(Node::Statement(statement)) || !is_same_object
        {
            return None;
        }
        let parent = race.write.statements().nth(1)?;
        if is_for_loop(parent) {
            return None;
        }
        let line = self.program.line(statement.span);
        let is_whole = matches!(&statement.kind, StatementKind::Expression(it) if it.span == access.span);
        let is_also_read =
            match (&object.kind, named_variable(object).and_then(|it| forks(&race.write, it).next())) {
                (ExpressionKind::Variable(variable), Some(fork)) => {
                    uses(&race.write, fork, *variable).iter().any(|it| !it.writes() && !it.lies_in(statement))
                }
                _ => false,
            };
        let directive = match (&access.kind, reduction_operator(&race.write)) {
            _ if !is_whole => {
                let text = "take the old value with `#pragma omp atomic capture`, in a statement of its own";
                return Some(Fix::in_words(text));
            }
            (_, Some("min" | "max")) => {
                return Some(Fix::in_words("use `#pragma omp atomic compare`, or a reduction"));
            }
            _ if is_also_read => return None,
            (ExpressionKind::Update(_), _) | (_, Some(_)) => "atomic",
            (ExpressionKind::Assign { value, .. }, _) if is_constant(value) => "atomic write",
            _ => return None,
        };
        let text = match race.in_critical {
            true => format!("use `#pragma omp {directive}` before line {line}, in place of `critical`"),
            false => format!("add `#pragma omp {directive}` before line {line}"),
        };
        let is_atomic = race.write.directive(&Leaf::Atomic).is_some();
        Some(Fix::new(text, [self.program.add_directive(statement, directive)])).filter(|_| !is_atomic)
    }

    /// For two statements of one parallel region.
    fn add_barrier(&self, race: &Race) -> Option<Fix> {
        let region = race
            .write
            .directive(&Leaf::Parallel)
            .filter(|it| race.other.is_inside(it) && !race.is_across_teams)?;
        let common = race.write.path.iter().zip(&race.other.path).take_while(|(a, b)| a.is(**b)).count();
        let (Node::Statement(a), Node::Statement(b)) =
            (race.write.path.get(common)?, race.other.path.get(common)?)
        else {
            return None;
        };
        let around = Spot { path: race.write.path[..common].to_vec(), ..race.write };
        let is_for_all = around
            .directives()
            .next()
            .is_some_and(|it| std::ptr::eq(it, region) && matches!(it.body, Body::Block(_)));
        let (earlier, later) = if a.span < b.span { (a, b) } else { (b, a) };
        if !is_for_all || !matches!(around.statements().next()?.kind, StatementKind::Block(_)) {
            return None;
        }
        let mut clauses = earlier.as_construct().into_iter().flat_map(|it| &it.clauses);
        if let Some(nowait) = clauses.find(|clause| matches!(clause.kind, ClauseKind::Nowait)) {
            let text = format!("remove `nowait` at line {}", self.program.line(nowait.span));
            return Some(Fix::for_one_pair(text, self.program.remove_clause(nowait)));
        }
        let is_divided = |it: &Construct| {
            matches!(it.leaves[0], Leaf::Barrier | Leaf::For | Leaf::Single | Leaf::Sections)
                && !it.clauses.iter().any(|it| matches!(it.kind, ClauseKind::Nowait))
        };
        let StatementKind::Block(siblings) = &around.statements().next()?.kind else { return None };
        let mut between = siblings.iter().filter(|it| earlier.span <= it.span && it.span < later.span);
        // If a barrier already separates the two, the race is with the earlier statement in the loop's next round.
        let before =
            if between.any(|it| it.as_construct().is_some_and(is_divided)) { earlier } else { later };
        let text = format!("add `#pragma omp barrier` before line {}", self.program.line(before.span));
        Some(Fix::for_one_pair(text, self.program.add_directive(before, "barrier")))
    }

    /// For a loop that every thread of a region runs, as in a reduction by halves.
    fn part_rounds(&self, race: &Race) -> Option<Fix> {
        let rounds = race.write.plain_loop().filter(|it| race.other.lies_in(it) && !race.is_across_teams)?;
        let around = race
            .write
            .statements()
            .skip_while(|it| !std::ptr::eq(*it, rounds))
            .find_map(|it| it.as_construct())?;
        let line = self.program.line(rounds.span);
        let is_barrier = |it: Node| it.as_construct().is_some_and(|it| it.leaves[0] == Leaf::Barrier);
        let text = match Node::Statement(rounds).path_to(&is_barrier) {
            Some(_) => format!(
                "a round of the loop at line {line} reads what it also writes: read into a variable, \
                 put a barrier, and then write"
            ),
            None => format!(
                "if each round of the loop at line {line} uses the last one's results, end its body with a barrier"
            ),
        };
        (around.leaves.last() == Some(&Leaf::Parallel)).then(|| Fix::in_words(text))
    }
}

fn dependent_iterations(race: &Race) -> Option<Fix> {
    let is_loop = |it: &&Construct| matches!(it.body, Body::Loops(_));
    let divided = race.write.directives().filter(is_loop).find(|it| race.other.is_inside(it))?;
    if race.write.directive(&Leaf::Atomic).is_some() && !race.other.writes() {
        return Some(Fix::in_words(
            "`atomic` does not cover a read in another statement: take the value with `#pragma omp atomic capture`, \
             or with `atomic read` if any recent one will do",
        ));
    }
    if matches!(race.write.lvalue()?.kind, ExpressionKind::Variable(_)) {
        if reduction_operator(&race.write) == Some("+") && !conditions(&race.write, divided).is_empty() {
            return Some(Fix::in_words(
                "if it hands out places, take each with `#pragma omp atomic capture`, and use only that value",
            ));
        }
        return Some(Fix::in_words(
            "the loop's iterations must not depend on each other: compute the value from the loop's variable, \
             or give each thread its own",
        ));
    }
    Some(Fix::in_words(
        "the loop's iterations must not depend on each other: give each its own element to write, \
         and read from another array than the one that the loop writes",
    ))
}

fn general_remedy(is_across_teams: bool) -> Fix {
    Fix::in_words(match is_across_teams {
        true => {
            "nothing orders two teams in one kernel: give each its own data, use `atomic`, \
             or split the kernel in two"
        }
        false => "give each thread its own data, put a barrier between the two, or make both `atomic`",
    })
}

/// Those of the `if` statements around `code`, inside a directive.
fn conditions<'a>(code: &Spot<'a>, directive: &Construct) -> Vec<&'a Expression> {
    let inside =
        code.statements().take_while(|it| it.as_construct().is_none_or(|it| it.span != directive.span));
    let condition = |it: &'a Statement| match &it.kind {
        StatementKind::If { condition, .. } => Some(condition),
        _ => None,
    };
    inside.filter_map(condition).collect()
}

fn is_constant(value: &Expression) -> bool {
    matches!(value.without_conversions().kind, ExpressionKind::Integer(_) | ExpressionKind::Float(_))
}

/// The directives around `code` that start teams or threads which share `variable`, innermost first.
fn forks<'a>(code: &Spot<'a>, variable: VariableId) -> impl Iterator<Item = &'a Construct> {
    let target = code.directives().position(|it| it.leaves[0] == Leaf::Target);
    let on_device = code.directives().take(target.map_or(usize::MAX, |index| index + 1));
    let is_fork = |it: &Construct| it.leaves.iter().any(|leaf| matches!(leaf, Leaf::Teams | Leaf::Parallel));
    on_device.filter(move |it| is_fork(it) && variable < it.first_variable)
}

fn reduces(directive: &Construct, variable: VariableId) -> bool {
    directive.clauses.iter().any(|clause| match &clause.kind {
        ClauseKind::Reduction(_, items) => items.iter().any(|it| it.root == variable),
        _ => false,
    })
}

fn is_mapped_by(directive: &Construct, variable: VariableId) -> bool {
    map_items(directive).any(|(_, item)| item.root == variable)
}
