//! `uncoalesced-access`, `bank-conflict` and `stack-traffic`.

use ferry_cost::counts::Traffic;
use ferry_frontend::ast::{
    BinaryOperator, Body, ClauseKind, Construct, Expression, ExpressionKind, Leaf, Length, Node, Statement,
    StatementKind, Storage, TypeKind, VariableId,
};

use ferry_middle::device::Handling;

use super::Words;
use crate::Finding;
use crate::fix::Fix;
use crate::profile::causes::is_indirect;
use crate::profile::kernel::Place;
use crate::profile::text::{bytes, figure, whole};
use crate::program::{Spot, is_variable, mentions, named_variable};

/// In bytes. Combining the sum of a shorter row costs a team more than its coalesced loads save.
const LONG_ROW: u64 = 2048;

/// A loop, or a nest of them, whose iterations may go to neighbouring threads.
struct Divided<'a> {
    /// Outermost first. Neighbours differ in the last.
    variables: Vec<VariableId>,
    body: &'a Statement,
    is_scheduled: bool,
}

impl Words<'_, '_> {
    /// The sum of a place's wasteful accesses.
    fn traffic(&self, place: &Place) -> Traffic {
        let mut sum = Traffic::default();
        place.accesses.iter().filter(|it| self.cause.kind.is_shown_by(it)).for_each(|it| sum += it.traffic);
        sum
    }

    fn subject(&self, place: &Place) -> String {
        place.object().map_or("this access".into(), |object| format!("`{}`", self.text(object.span)))
    }

    pub(super) fn about_place(
        &self,
        kind: &'static str,
        place: &Place,
        message: String,
        here: &str,
        fix: String,
    ) -> Option<Finding> {
        let finding = self.finding(kind, place.span()?, message, here).with_fix(Fix::in_words(fix));
        Some(self.and_other_lines(finding).about(place.variable().map(|it| it.name.to_string())))
    }

    pub(super) fn uncoalesced(&self) -> Option<Finding> {
        let (place, traffic) = (self.worst(), self.traffic(self.worst()));
        let [taken, needed] =
            [traffic.sectors, traffic.needed_sectors].map(|it| figure(it as f64 / traffic.requests as f64));
        let message =
            format!("{} touches {taken} sectors a request where {needed} would do", self.subject(place));
        if is_private_array(place) {
            let fix = format!("make {} small enough for the stack, or do without it", name_of(place));
            let message = format!("a private array is in global memory, where {message}");
            let finding = self.about_place("stack-traffic", place, message, &spacing(&traffic), fix)?;
            return Some(self.and(finding, place.variable().map(|it| it.span), "each thread has its own"));
        }
        self.about_place(
            "uncoalesced-access",
            place,
            message,
            &spacing(&traffic),
            self.coalescing(place, &traffic),
        )
    }

    fn coalescing(&self, place: &Place, traffic: &Traffic) -> String {
        let array = name_of(place);
        if let Some(fix) =
            place.object().filter(|_| !is_indirect(place)).and_then(|it| self.reordering(place, it))
        {
            fix
        } else if is_strided(traffic) {
            format!("lay {array} out so that neighbouring iterations use neighbouring elements")
        } else {
            format!(
                "if the data allow it, sort the iterations or renumber {array}, so that neighbouring iterations use neighbouring elements"
            )
        }
    }

    /// By what the compiler has done with a statement, or else by its directive.
    fn divided<'s>(&self, statement: &'s Statement) -> Option<Divided<'s>> {
        let handling = self.kernel.handling(Node::Statement(statement));
        let has_lanes = matches!(handling, Handling::Lanes | Handling::Forked);
        if let StatementKind::While { body, .. } = &statement.kind {
            let variables = vec![counter_of(&statement.kind)?];
            return has_lanes.then_some(Divided { variables, body, is_scheduled: false });
        }
        let construct @ Construct { body: Body::Loops(nest), .. } = statement.as_construct()? else {
            return None;
        };
        // The inner loops of a nest that is not rectangular are spread apart from the outer.
        let is_as_written = !handling.is_spread() || nest.loops.iter().any(|it| it.follows_outer_loops());
        (has_lanes || is_as_written && construct.leaves != [Leaf::Simd]).then(|| Divided {
            variables: nest.loops.iter().map(|it| it.variable).collect(),
            body: &nest.body,
            is_scheduled: construct.clauses.iter().any(|it| matches!(it.kind, ClauseKind::Schedule(..))),
        })
    }

    /// The fix for an object whose subscripts come from the loops around it.
    fn reordering(&self, place: &Place, object: &Expression) -> Option<String> {
        let (spot, array) = (place.spots.first()?, name_of(place));
        let records = way(object).skip_while(|it| !matches!(it.kind, ExpressionKind::Member { .. }));
        let by_records = format!("keep each member of {array} in an array of its own: a structure of arrays");
        let record_index = subscripts(records).next();
        let last = subscripts(way(object)).next()?;
        let divided = Vec::from_iter(spot.statements().filter_map(|it| self.divided(it)));
        let Some(first) = divided.first() else {
            return record_index.map(|_| by_records);
        };
        let innermost = *first.variables.last()?;
        if record_index.is_some_and(|index| moves_by_one(index, innermost)) {
            return Some(by_records);
        } else if first.is_scheduled && moves_by_one(last, innermost) {
            let why = "so that neighbouring threads get neighbouring iterations";
            return Some(format!("leave out `schedule`, or use `schedule(static, 1)`, {why}"));
        }
        // A `loop` that runs along the last subscript must be one that each thread runs whole.
        let (nest, lane) = divided
            .iter()
            .find_map(|it| Some((it, *it.variables.last()?)).filter(|it| !moves_by_one(last, it.1)))?;
        let mut counters =
            spot.loop_variables().into_iter().chain(spot.statements().filter_map(|it| counter_of(&it.kind)));
        let Some(fast) = counters.find(|&it| it != lane && moves_by_one(last, it)) else {
            return record_index.map(|_| by_records);
        };
        let [lane_name, fast_name] = [lane, fast].map(|it| &spot.unit.variables[it].name);
        let is_transposed = |other: &Expression| {
            other.ty.is_scalar()
                && mentions(other, fast)
                && subscripts(way(other)).next().is_some_and(|it| moves_by_one(it, lane))
        };
        let body = Spot { unit: spot.unit, path: vec![Node::Statement(nest.body)] }.inside();
        let fast_loop = spot.statements().find(|it| counter_of(&it.kind) == Some(fast)).map(Node::Statement);
        Some(if body.iter().filter_map(Spot::lvalue).any(is_transposed) {
            format!(
                "store {array} transposed, or go through a tile that the team shares; swapping the loops would spread the other access"
            )
        } else if nest.variables.contains(&fast) {
            format!("swap the loops over `{fast_name}` and `{lane_name}`")
        } else if let Some(fix) = fast_loop.and_then(|it| self.freeing_a_sum(place, it)) {
            match self.traffic(place).stride >= LONG_ROW {
                true => format!("{fix}; or store {array} transposed"),
                false => format!("store {array} transposed; its rows are too short to give each to a team"),
            }
        } else if spot
            .statements()
            .filter(|it| counts_with(it, fast))
            .any(|it| self.kernel.handling(Node::Statement(it)).is_spread())
        {
            // The compiler has already picked the better of the two loops for the lanes.
            format!("store {array} transposed")
        } else {
            format!(
                "divide the loop over `{fast_name}` among the threads instead of that over `{lane_name}`, or store {array} transposed"
            )
        })
    }

    pub(super) fn bank_conflict(&self) -> Option<Finding> {
        let (place, traffic) = (self.worst(), self.traffic(self.worst()));
        let [taken, needed] =
            [traffic.passes, traffic.needed_passes].map(|it| figure(it as f64 / traffic.requests as f64));
        let message = format!(
            "{} takes {taken} passes through shared memory a request where {needed} would do, because its lanes share banks",
            self.subject(place)
        );
        let array = name_of(place);
        let dimensions = std::iter::successors(place.variable().map(|it| &it.ty), |ty| match &ty.kind {
            TypeKind::Array(element, _) if element.is_array() => Some(element),
            _ => None,
        });
        let fix = match dimensions.skip(1).last().map(|row| &row.kind) {
            Some(TypeKind::Array(_, Length::Fixed(length))) if length % 2 == 0 => {
                format!("pad each row of {array} by one element: make its last dimension {}", length + 1)
            }
            _ => format!(
                "pad {array}, or index it so that neighbouring threads are an odd number of elements apart"
            ),
        };
        let finding = self.about_place("bank-conflict", place, message, &spacing(&traffic), fix)?;
        Some(self.and(finding, place.variable().map(|it| it.span), "declared here"))
    }

    pub(super) fn stack(&self) -> Option<Finding> {
        let place = self.places().find(|it| it.variable().is_some()).unwrap_or(self.worst());
        let accesses: u64 = self.places().map(|it| self.traffic(it).lanes).sum();
        let threads: f64 = self
            .kernel
            .sizes
            .iter()
            .map(|it| it.working_threads() * it.launches.totals.launches as f64)
            .sum();
        let array = name_of(place);
        let message = format!(
            "each thread makes {} accesses to {} of stack, which is memory, where registers would need none",
            whole(accesses as f64 / threads),
            bytes(self.kernel.totals.stack_bytes)
        );
        let fix = format!(
            "registers cannot be indexed: use constant subscripts for {array}, in loops short enough to unroll, or make it smaller, or do without it"
        );
        let finding = self.about_place("stack-traffic", place, message, "this is on the stack", fix)?;
        Some(self.and(finding, place.variable().map(|it| it.span), "declared here"))
    }
}

/// Whether its object is in a variable that a parallel region declares, or a function that one calls.
fn is_private_array(place: &Place) -> bool {
    let (Some(object), Some(variable)) = (place.object(), place.variable()) else { return false };
    let is_parallel = |it: &Construct| it.leaves.contains(&Leaf::Parallel) || it.leaves.contains(&Leaf::Loop);
    let region = place.surroundings().find(|it| it.as_construct().is_some_and(is_parallel));
    let is_in_region = |region| match region {
        Node::Statement(region) if place.spots[0].lies_in(region) => region.span.contains(variable.span),
        _ => true,
    };
    matches!(variable.storage, Storage::Automatic)
        && named_variable(object).is_some()
        && region.is_some_and(is_in_region)
}

pub(super) fn name_of(place: &Place) -> String {
    place.variable().filter(|it| !it.is_hidden).map_or("the data".into(), |it| format!("`{}`", it.name))
}

fn is_strided(traffic: &Traffic) -> bool {
    2 * traffic.strided_requests > traffic.requests
}

fn spacing(traffic: &Traffic) -> String {
    match is_strided(traffic) {
        true => format!("neighbouring threads are {} bytes apart", traffic.stride),
        false => "a warp's addresses are scattered".into(),
    }
}

/// From an object to the variable that it is reached from.
pub(super) fn way(object: &Expression) -> impl Iterator<Item = &Expression> {
    std::iter::successors(Some(object), |part| part.inner_part())
}

/// The last first.
pub(super) fn subscripts<'e>(
    way: impl Iterator<Item = &'e Expression>,
) -> impl Iterator<Item = &'e Expression> {
    way.filter_map(|part| match &part.kind {
        ExpressionKind::Offset { count, .. } => Some(&**count),
        _ => None,
    })
}

/// Whether `index` is `variable` plus or minus other terms.
fn moves_by_one(index: &Expression, variable: VariableId) -> bool {
    match &index.without_conversions().kind {
        ExpressionKind::Load(object) => is_variable(object, variable),
        ExpressionKind::Binary(BinaryOperator::Add | BinaryOperator::Subtract, left, right) => {
            moves_by_one(left, variable) || moves_by_one(right, variable)
        }
        _ => false,
    }
}

fn counts_with(statement: &Statement, variable: VariableId) -> bool {
    match statement.as_construct().map(|it| &it.body) {
        Some(Body::Loops(nest)) => nest.loops.iter().any(|it| it.variable == variable),
        _ => counter_of(&statement.kind) == Some(variable),
    }
}

/// What a `for` loop steps.
fn counter_of(statement: &StatementKind) -> Option<VariableId> {
    let StatementKind::While { step: Some(step), .. } = statement else { return None };
    let ExpressionKind::Update(update) = &step.kind else { return None };
    match update.target.kind {
        ExpressionKind::Variable(counter) => Some(counter),
        _ => None,
    }
}
