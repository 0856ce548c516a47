//! The rules on where a construct may stand, which the expansions for host and device rely on.
//!
//! OpenMP's own rules on nesting are for the front end to report. No C program can break these: only a pass can.

use super::*;

type Verdict = Result<(), &'static str>;

fn require(holds: bool, complaint: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(complaint) }
}

/// `parent` is the construct directly around it in the same function.
pub(super) fn check_construct(construct: &Construct, parent: Option<&ConstructKind>) -> Verdict {
    use ConstructKind::*;
    let takes_body = match construct.kind {
        Target(_) | TargetData(..) | Teams(_) | Parallel(_) | Loop(_) | Lanes(_) | Task(_) => true,
        Single | Masked(_) | Critical(_) | Ordered | Taskgroup => true,
        EnterData(_) | ExitData(_) | Update(_) | Interop(_) | Barrier | Reduce(..) => false,
        Broadcast { .. } | Taskwait(_) | Cancel(..) => false,
    };
    require(construct.body.is_some() || !takes_body, "it lacks a body")?;
    require(construct.body.is_none() || takes_body, "it takes no body")?;
    let (in_region, in_task) = (matches!(parent, Some(Parallel(_))), matches!(parent, Some(Task(_))));
    match &construct.kind {
        Target(target) => {
            let is_argument = |item: &&MapItem| item.flags.contains(ferry_abi::call::MapFlags::ARGUMENT);
            let arguments = target.request.items.iter().filter(is_argument).count();
            require(arguments == target.captures.len(), "its captures do not match its arguments")
        }
        Teams(_) => require(
            matches!(parent, None | Some(Target(_) | TargetData(..))),
            "teams start inside a construct other than `target`",
        ),
        Loop(nest) if nest.among_teams.is_some() && nest.among_threads.is_some() => {
            require(in_region, "a loop of teams and threads lies outside its parallel region")
        }
        Loop(nest) if nest.among_tasks.is_some() => require(in_task, "a loop of tasks lies outside its task"),
        Reduce(ReductionScope::Region, _) => {
            require(in_region, "a region's reduction lies outside its region")
        }
        _ => Ok(()),
    }
}

pub(super) fn imports(kind: &ConstructKind) -> Option<Vec<VariableId>> {
    let shared = match kind {
        // Its captures are variables of its own.
        ConstructKind::Target(_) => &[][..],
        ConstructKind::Teams(fork) | ConstructKind::Parallel(fork) => &fork.shared,
        ConstructKind::Task(task) => &task.shared,
        _ => return None,
    };
    Some(shared.iter().filter_map(Operand::as_variable).collect())
}

pub(super) fn check_region(region: &Region, parent: Option<&Region>, locals: &Locals) -> Verdict {
    require(parent.is_none(), "a region lies inside another")?;
    require(region.threads.iter().all(|it| it.ty(locals) == Scalar::I32), "its number of threads is no i32")?;
    require(
        region.by_reference.iter().all(|variable| region.shared.contains(variable)),
        "it gets a variable by reference that it does not share",
    )
}
