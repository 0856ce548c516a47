//! Words the result of each analysis for `--dump-after`. One function serves one pass.

use ferry_abi::formula::{Bounds, Formula, Input, Operator};
use ferry_abi::manifest::{Demand, Residence, Teams, Threads, Variant};
use ferry_abi::needs::{Heap, Need, Stacks};
use ferry_diagnostics::Sources;

use super::Notes;
use crate::device::frames::Frames;
use crate::device::ids::{ArgumentId, ENTRY};
use crate::device::link::LinkedProgram;
use crate::device::place::{Area, Layout};
use crate::device::points_to::{Object, Pointees, PointsTo};
use crate::device::sharing::{Cause, SharingAnalysis, Uncopyable, locals};
use crate::device::slice::{Exit, Role, Slice};
use crate::device::specialise::Specialised;
use crate::device::spread::Spread;
use crate::device::survey::Survey;
use crate::device::synchronise::Barriers;
use crate::device::{Mode, Options, VariableDecision};
use crate::ir::*;

fn commas(items: impl IntoIterator<Item = String>) -> String {
    let items = Vec::from_iter(items);
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

/// As the listing spells it. `*n` is the memory that the argument `n` points to.
fn object_name(code: &Specialised, object: Object) -> String {
    match object {
        Object::Local(function, variable) => {
            let about = &code.module.functions[function];
            let owner = if function == ENTRY { String::new() } else { format!(" of {}", about.source_name) };
            Names::new(&about.locals).variable(variable) + &owner
        }
        Object::Global(global) => format!("@{}", code.global_symbol(global)),
        Object::Argument(argument) => format!("*{}", argument_name(code, argument.index())),
        Object::Unknown => "unknown memory".into(),
        Object::Output => "the output".into(),
        Object::Broadcast => "the broadcast".into(),
    }
}

/// By its index in the manifest.
fn argument_name(code: &Specialised, index: usize) -> String {
    let variable =
        &code.module.functions[ENTRY].locals.variables[code.arguments[ArgumentId::new(index)].variable];
    variable.source.as_ref().map_or(format!("argument {index}"), |source| source.name.to_string())
}

fn argument_lists<const N: usize>(code: &Specialised, lists: [(&str, &Vec<usize>); N]) -> Notes {
    let names = |indices: &[usize]| commas(indices.iter().map(|index| argument_name(code, *index)));
    Notes::heading(lists.map(|(what, indices)| format!("{what}: {}", names(indices))))
}

fn on_variables(code: &Specialised, note: impl Fn(Object) -> Option<String>) -> Notes {
    let notes = locals(code).filter_map(|(object, _)| {
        let Object::Local(function, variable) = object else { return None };
        Some(((function, variable), note(object)?))
    });
    Notes { variables: notes.collect(), ..Notes::default() }
}

pub(in crate::device) fn statics(program: &LinkedProgram) -> Notes {
    let note = |name: &Name| {
        let residence = match program.statics.residence(name) {
            Some(Residence::Permanent) => "always present",
            Some(Residence::Constant) => "a constant that is always present",
            Some(Residence::Reserved) => "has storage, and is present while it is mapped",
            Some(Residence::Linked) | None if program.links.contains_key(name) => {
                "reached through its link pointer"
            }
            Some(Residence::Linked) | None => return None,
        };
        let known =
            if program.statics.registered.contains_key(name) { "; the runtime is told of it" } else { "" };
        Some((name.clone(), format!("{residence}{known}")))
    };
    Notes { globals: program.module.globals.keys().filter_map(note).collect(), ..Notes::default() }
}

pub(in crate::device) fn spread(spread: &Spread, sources: &Sources) -> Notes {
    let loops = spread.loops.iter().map(|it| it.sentence(sources));
    let variant = spread.variant_gains.map(|_| "a variant can spread more".into());
    Notes::heading(loops.chain(variant))
}

pub(in crate::device) fn survey(survey: &Survey, code: &Specialised, options: &Options) -> Notes {
    let mode = match code.shape.mode {
        Mode::Single => "single",
        Mode::Spmd => "spmd",
        Mode::Generic => "generic",
    };
    let threads = match code.shape.threads {
        Threads::Exactly(threads) => threads.to_string(),
        Threads::AtMost(threads) => format!("at most {threads}"),
    };
    let teams = match survey.teams(options) {
        Teams::One => "1".into(),
        Teams::Preferred(teams) => teams.to_string(),
        Teams::ByIterations { per_thread, resident } => format!(
            "enough for one iteration in each {}{}",
            if per_thread { "thread" } else { "team" },
            if resident { ", but no more than run at once" } else { "" }
        ),
    };
    Notes::heading([
        format!("mode: {mode}"),
        format!("threads: {threads}"),
        format!("teams: {teams}"),
        format!(
            "functions that a pointer may call: {}",
            commas(survey.addressed.iter().map(|it| format!("@{it}")))
        ),
    ])
}

pub(in crate::device) fn specialise(code: &Specialised) -> Notes {
    let notes = code.instances.iter_enumerated().map(|(id, instance)| {
        let kind = if instance.region().is_some() { "thread code" } else { "team code" };
        (id, format!("{kind}{}", if instance.is_recursive { ", recursive" } else { "" }))
    });
    Notes { functions: notes.collect(), ..Notes::default() }
}

pub(in crate::device) fn points_to(points_to: &PointsTo) -> Notes {
    let code = points_to.code;
    let describe = |verb: &str, ty: Option<Scalar>, mut pointees: Pointees| {
        // Any number from mapped memory might be an address, which is not worth a note.
        pointees.retain(|object, _| *object != Object::Unknown || ty.is_none_or(|ty| ty == Scalar::Pointer));
        let names = pointees.iter().map(|(object, pointee)| match pointee.offset {
            Some(0) => object_name(code, *object),
            None if *object == Object::Unknown => object_name(code, *object),
            None => format!("{} + ?", object_name(code, *object)),
            Some(offset) => format!("{} + {offset}", object_name(code, *object)),
        });
        (!pointees.is_empty()).then(|| format!("{verb} {}", commas(names)))
    };
    let mut notes = on_variables(code, |object| {
        describe("holds the address of", code.variable(object)?.scalar, points_to.held_in(object))
    });
    for (id, function) in code.functions() {
        for (temp, ty) in function.locals.temps.iter_enumerated() {
            let note = describe("points to", Some(*ty), points_to.of(id, &temp.into()));
            notes.temps.extend(note.map(|note| ((id, temp), note)));
        }
    }
    notes
}

pub(in crate::device) fn sharing(code: &Specialised, sharing: &SharingAnalysis) -> Notes {
    let why = |cause: &Cause| match cause {
        Cause::Written(_) => "threads write it".into(),
        Cause::Read(_, Uncopyable::Large) => "threads read it, and it is too large to copy".into(),
        Cause::Read(_, Uncopyable::LeaderWrites) => {
            "threads read it, and only the leader can compute it".into()
        }
        Cause::Read(_, Uncopyable::NotInRecord) => "threads read it, and the record cannot hold it".into(),
        Cause::Published { holder, .. } => format!("its address is in {}", object_name(code, *holder)),
        Cause::Captured(_) => "a region gets it by reference".into(),
        Cause::Pinned(_) => "it is pinned".into(),
        Cause::OverBudget => "the frame has no room for it".into(),
        Cause::Recursive => "it is too large for a recursive frame".into(),
        Cause::Burdensome => "every thread's frame would need room for it".into(),
    };
    on_variables(code, |object| match (sharing.escaping.get(&object), sharing.left_on_stack.get(&object)) {
        (Some(cause), _) => Some(format!("escapes: {}", why(cause))),
        (None, Some(cause)) => Some(format!("left on the stack, though {}", why(cause))),
        (None, None) if sharing.read.contains_key(&object) => {
            Some("threads only read it, so each gets a copy".into())
        }
        (None, None) => sharing.per_thread.contains(&object).then(|| "private to each thread".into()),
    })
}

pub(in crate::device) fn place(code: &Specialised, layout: &Layout) -> Notes {
    let notes = on_variables(code, |object| {
        let home = layout.homes.get(&object)?;
        let area = match home.area {
            Area::Reserved => "shared memory outside the budget",
            Area::Shared => "shared memory",
            Area::TeamSlab => "the team's part of the slab",
            Area::ThreadSlab => "the thread's part of the slab",
            Area::Dynamic => return Some("on the dynamic stack".into()),
        };
        Some(format!("bytes {}..{} of {area}", home.bytes.start, home.bytes.end))
    });
    Notes { heading: vec![format!("budget of shared memory: {} bytes", layout.budget)], ..notes }
}

pub(in crate::device) fn frames(code: &Specialised, frames: &Frames) -> Notes {
    let notes = code.instances.indices().map(|id| {
        let (own, callees) = (frames.inlined[id] + frames.math[id], frames.callees[id]);
        let apart = if frames.kept_apart.contains(&id) { "; not to be inlined" } else { "" };
        (id, format!("about {own} bytes with what is inlined, and {callees} for its deepest calls{apart}"))
    });
    Notes {
        functions: notes.collect(),
        ..Notes::heading([format!("room left in the frame: {} bytes", frames.room)])
    }
}

fn formula(code: &Specialised, value: &Formula) -> String {
    match value {
        _ if *value == Formula::UNKNOWN => "?".into(),
        Formula::Known(Bounds { least, most }) if least == most => least.to_string(),
        Formula::Known(Bounds { least, most }) => {
            let bound =
                |it: &i64| if [i64::MIN, i64::MAX].contains(it) { "?".into() } else { it.to_string() };
            format!("[{}, {}]", bound(least), bound(most))
        }
        Formula::Input(Input::Argument(index), _) => argument_name(code, *index),
        Formula::Input(Input::Pointee { argument, offset }, _) => {
            format!("*({} + {offset})", argument_name(code, *argument))
        }
        Formula::Input(Input::Variable { symbol, offset }, _) => format!("*(@{symbol} + {offset})"),
        Formula::Extent(Some(index)) => format!("size(*{})", argument_name(code, *index)),
        Formula::Extent(None) => "size(the largest mapping)".into(),
        Formula::Binary(operator, left, right) => {
            let sign = match operator {
                Operator::Add => "+",
                Operator::Subtract => "-",
                Operator::Multiply => "*",
                Operator::Divide => "/",
                Operator::Remainder => "%",
                Operator::And => "&",
                Operator::ShiftLeft => "<<",
                Operator::Maximum => "max",
                Operator::Minimum => "min",
                Operator::Either => "or",
            };
            format!("({} {sign} {})", formula(code, left), formula(code, right))
        }
    }
}

pub(in crate::device) fn needs(code: &Specialised, stacks: Option<&Stacks>, heap: Option<&Heap>) -> Notes {
    let mut needs: Vec<(&str, &Need)> = Vec::new();
    if let Some(Stacks { team, thread, calls, .. }) = stacks {
        needs.extend(team.resident.iter().map(|need| ("the team's dynamic stack", need)));
        needs.extend(team.overflow.iter().map(|need| ("the frame, or else the team's dynamic stack", need)));
        needs.extend(thread.resident.iter().map(|need| ("a thread's dynamic stack", need)));
        needs
            .extend(thread.overflow.iter().map(|need| ("the frame, or else a thread's dynamic stack", need)));
        needs.extend(calls.iter().map(|need| ("the call stack", need)));
    }
    needs.extend(
        heap.iter().flat_map(|it| {
            [("the heap, for each team", &it.team), ("the heap, for each thread", &it.thread)]
        }),
    );
    let list = |formulas: &[Formula]| commas(formulas.iter().map(|it| formula(code, it)));
    let lines = needs.into_iter().filter(|(_, need)| !need.terms.is_empty());
    Notes::heading(
        lines.map(|(what, need)| {
            format!("{what}: {}; allowance {}", list(&need.terms), list(&need.allowances))
        }),
    )
}

pub(in crate::device) fn demand(code: &Specialised, demand: Option<&Demand>) -> Notes {
    let Some(Demand { stated, default }) = demand else {
        return Notes::heading(["the launch need not work out the team's size".into()]);
    };
    let default = default.map(|threads| format!("threads of a region that asks for no number: {threads}"));
    Notes::heading([format!("threads asked for: {}", formula(code, stated))].into_iter().chain(default))
}

pub(in crate::device) fn reasons(variables: &[VariableDecision]) -> Notes {
    Notes::heading(variables.iter().flat_map(|variable| {
        let steps = variable.escape.iter().map(|step| format!("  {}", step.what));
        let advice = variable.advice.iter().map(|advice| format!("  cheaper: {advice}"));
        [format!("{} ({}): {}", variable.name, variable.sharing, variable.reason)]
            .into_iter()
            .chain(steps)
            .chain(advice)
    }))
}

pub(in crate::device) fn entry(code: &Specialised, entry: &KernelEntry) -> Notes {
    argument_lists(
        code,
        [("unaliased", &entry.unaliased), ("read only", &entry.read_only), ("aligned", &entry.aligned)],
    )
}

pub(in crate::device) fn variant(code: &Specialised, variant: Option<&Variant>) -> Notes {
    let Some(Variant { written, only_read, aligned, .. }) = variant else {
        return Notes::heading(["no variant".into()]);
    };
    argument_lists(
        code,
        [
            ("assumed apart, and written", written),
            ("assumed apart, and only read", only_read),
            ("assumed aligned", aligned),
        ],
    )
}

pub(in crate::device) fn slice(code: &Specialised, slice: &Slice) -> Notes {
    let mut notes = Notes::default();
    for (id, function) in code.functions() {
        let Some(blocks) = &slice[id] else {
            let who = if code.instances[id].region().is_some() {
                "thread code"
            } else {
                "only the leader calls it"
            };
            notes.functions.insert(id, who.into());
            continue;
        };
        for (block, Block { instructions, terminator, .. }) in function.body.blocks.iter_enumerated() {
            let entered = blocks[block].as_ref();
            for index in 0..instructions.len() {
                let who = match entered.map_or(Role::Leader, |slice| slice.roles[index]) {
                    Role::Everyone => "everyone",
                    Role::Broadcast => "leader, and broadcast",
                    Role::Leader => "leader",
                };
                notes.positions.insert((id, block, index), who.into());
            }
            let who = match entered.map(|slice| slice.exit) {
                Some(Exit::Leader { rejoin: Some(to) }) => {
                    notes.named_blocks.insert((id, to));
                    format!("leader; the others go to b{}", to.index())
                }
                Some(Exit::Leader { rejoin: None }) => "leader, who never comes back".into(),
                _ if matches!(terminator, Terminator::Jump(_)) => continue,
                Some(Exit::Everyone) => "everyone".into(),
                None => "leader".into(),
            };
            notes.positions.insert((id, block, instructions.len()), who);
        }
    }
    notes
}

pub(in crate::device) fn synchronise(barriers: &Barriers) -> Notes {
    let positions = barriers.iter().map(|position| (*position, "a barrier goes before this".into()));
    Notes { positions: positions.collect(), ..Notes::default() }
}
