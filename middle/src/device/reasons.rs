//! Puts into words where each variable of a kernel lives, and why.

use std::collections::BTreeMap;

use ferry_diagnostics::Sources;

use super::decisions::{EscapeStep, Mode, Placement, VariableDecision};
use super::frames::LARGEST_IN_RECURSION;
use super::ids::{ENTRY, FunctionId};
use super::needs::StackKind;
use super::place::{Area, Home, Layout};
use super::points_to::{HopId, HopKind, Object, PointsTo};
use super::sharing::{Cause, LARGEST_REPLICA, SharingAnalysis, Uncopyable, Witness};
use super::specialise::Specialised;
use super::{CaptureChoice, Options, PlacementChoice};
use crate::ir::*;

pub(super) fn variables(
    code: &Specialised,
    points_to: &PointsTo,
    sharing: &SharingAnalysis,
    layout: &Layout,
    options: &Options,
    sources: &Sources,
) -> Vec<VariableDecision> {
    let explainer = Explainer { code, points_to, sharing, layout, options, sources };
    let mut found = BTreeMap::new();
    for (id, function) in code.functions() {
        let uses = Uses::of_regions(&function.body);
        for variable in function.locals.variables.indices() {
            if let Some(decision) = explainer.decide(id, variable, &uses) {
                let key = (
                    decision.span,
                    decision.name.clone(),
                    decision.is_per_thread,
                    decision.sharing,
                    decision.placement,
                    decision.offset,
                );
                found.entry(key).or_insert(decision);
            }
        }
    }
    found.into_values().chain(code.module.globals.values().filter_map(pinned_static)).collect()
}

fn pinned_static(global: &Global) -> Option<VariableDecision> {
    let source = global.source.as_ref().filter(|_| global.instances == Instances::PerTeam)?;
    Some(VariableDecision {
        name: source.name.clone(),
        span: source.span,
        sharing: "shared",
        placement: Placement::Shared,
        bytes: Some(global.size),
        offset: None,
        is_per_thread: false,
        is_pinned: true,
        is_by_value: false,
        reason: "its allocator gives each team its own".into(),
        escape: Vec::new(),
        advice: None,
    })
}

struct Explainer<'a> {
    code: &'a Specialised,
    points_to: &'a PointsTo<'a>,
    sharing: &'a SharingAnalysis,
    layout: &'a Layout,
    options: &'a Options,
    sources: &'a Sources,
}

impl Explainer<'_> {
    fn decide(&self, function: FunctionId, id: VariableId, uses: &Uses) -> Option<VariableDecision> {
        let (object, variable) =
            (Object::Local(function, id), &self.code.module.functions[function].locals.variables[id]);
        // The block that an allocator gives tells of the variable that lives in it.
        let source = variable.source.as_ref().filter(|_| !(variable.has_allocator && variable.is_alias))?;
        let cause = self.sharing.escaping.get(&object).or_else(|| self.sharing.left_on_stack.get(&object));
        let is_captured = self.code.regions(function).any(|region| region.shared.contains(&id));
        let is_shared = self.sharing.is_team_variable(object)
            && (cause.is_some_and(|cause| !cause.is_size())
                || is_captured
                || self.sharing.read.contains_key(&object));
        let mut decision = VariableDecision {
            name: source.name.clone(),
            span: source.span,
            sharing: sharing_word(variable.sharing, is_shared),
            placement: Placement::Local,
            bytes: variable.size.fixed().filter(|bytes| *bytes > 0 || !variable.is_alias),
            offset: None,
            is_per_thread: self.sharing.per_thread.contains(&object),
            is_pinned: variable.pin.is_some_and(|pin| pin.memory != Memory::Local || cause.is_none()),
            is_by_value: cause.is_none() && self.sharing.read.contains_key(&object),
            reason: String::new(),
            escape: Vec::new(),
            advice: None,
        };
        match (cause, self.layout.homes.get(&object)) {
            (Some(cause), Some(home)) => {
                self.tell_cause(*cause, &mut decision);
                self.tell_home(object, home, &mut decision);
                match variable.pin.filter(|_| !matches!(cause, Cause::Pinned(_))) {
                    Some(pin) if decision.is_pinned => {
                        decision.reason += &format!("; {}", self.pinned_by(pin))
                    }
                    Some(_) => {
                        decision.reason +=
                            "; so it cannot stay in the thread's memory that its allocator names"
                    }
                    None => {}
                }
                if variable.pin.is_some_and(|pin| pin.memory == Memory::Shared) && home.area != Area::Reserved
                {
                    decision.reason +=
                        "; it does not fit in shared memory, so it follows the allocator's fallback";
                }
            }
            (Some(cause), None) => {
                self.tell_cause(*cause, &mut decision);
                decision.reason +=
                    ", but --placement=local leaves it on the stack, where other threads cannot reach it";
            }
            (None, _) if function == ENTRY && (variable.is_alias || variable.sharing == Sharing::Mapped) => {
                tell_argument(variable, &mut decision)
            }
            (None, _) => self.tell_private(
                object,
                variable.scalar.is_some(),
                uses.address_taken.contains(&id),
                &mut decision,
            ),
        }
        Some(decision)
    }

    fn tell_private(
        &self,
        object: Object,
        is_scalar: bool,
        is_address_taken: bool,
        decision: &mut VariableDecision,
    ) {
        let read = self.sharing.read.get(&object);
        if is_scalar && (!is_address_taken || read.is_some()) {
            decision.placement = Placement::Register;
        }
        let is_it = |(function, variable)| Object::Local(function, variable) == object;
        let reduction = self.code.partial_results.iter().find(|it| it.original.is_some_and(is_it));
        let is_partial = self.code.variable(object).is_some_and(|it| it.sharing == Sharing::Reduction);
        decision.reason = match read {
            _ if let Some(reduction) = reduction => format!(
                "the reduction at line {} combines the threads' copies into it, through {} bytes of shared memory that hold each warp's result",
                self.sources.line(reduction.span),
                reduction.bytes
            ),
            Some(witness) => {
                let how = if self.code.shape.mode == Mode::Spmd {
                    "each thread keeps its own copy"
                } else {
                    "its value travels in the capture record"
                };
                format!("{} only reads it, so {how}", self.region(witness))
            }
            None if is_partial => {
                "it holds a partial result, which its reduction combines into the original".into()
            }
            None if decision.placement == Placement::Register => "no other thread uses it".into(),
            None => "its address never reaches another thread".into(),
        };
        if StackKind::of(object, self.code, self.sharing, self.layout) == Some(StackKind::Overflowing) {
            decision.reason += "; if the frame has no room for it, it goes to the dynamic stack";
        }
    }

    fn region(&self, witness: &Witness) -> String {
        format!("the parallel region at line {}", self.sources.line(witness.region))
    }

    fn tell_cause(&self, cause: Cause, decision: &mut VariableDecision) {
        let name = decision.name.clone();
        let access = |witness: Witness, what: &str| {
            let how = if witness.trail.is_some() { " through that address" } else { "" };
            let last = EscapeStep { span: witness.access, what: format!("{what}{how}") };
            self.steps(witness.trail).into_iter().chain([last]).collect()
        };
        (decision.reason, decision.escape, decision.advice) = match cause {
            Cause::Written(witness) => {
                let advice = format!(
                    "if no thread needs what another wrote, `private({name})` or a `reduction` keeps it in registers"
                );
                let is_small_and_named =
                    witness.trail.is_none() && decision.bytes.is_some_and(|bytes| bytes <= 8);
                let is_teams_part = decision.sharing == sharing_word(Sharing::Reduction, false);
                let role = if is_teams_part { "it gathers one team's part of a reduction, and " } else { "" };
                // What the directive itself writes, its clauses ask for.
                let is_by_clause = witness.access == witness.region;
                (
                    format!("{role}{} writes it", self.region(&witness)),
                    access(witness, "threads write it"),
                    (is_small_and_named && !is_by_clause).then_some(advice),
                )
            }
            Cause::Read(witness, why) => {
                let (why, advice) = match why {
                    Uncopyable::Large => (
                        "it is too large to copy for each thread",
                        format!("at {LARGEST_REPLICA} bytes or fewer, each thread would keep a copy"),
                    ),
                    Uncopyable::LeaderWrites => (
                        "only the team's first thread can compute it",
                        "assign it by name, from values, and each thread keeps a copy".into(),
                    ),
                    Uncopyable::NotInRecord => ("it goes by reference", self.without_record()),
                };
                (
                    format!("{} reads it, and {why}", self.region(&witness)),
                    access(witness, "threads read it"),
                    Some(advice),
                )
            }
            Cause::Published { holder, trail } => {
                let reason = format!(
                    "its address is stored in {}, which other threads can read",
                    self.code.name(holder)
                );
                (reason, self.steps(trail), Some("pass its value rather than its address".into()))
            }
            Cause::Captured(region) => {
                let reason =
                    format!("the parallel region at line {} gets it by reference", self.sources.line(region));
                (
                    reason,
                    vec![EscapeStep {
                        span: region,
                        what: "its address goes into the capture record".into(),
                    }],
                    Some(self.without_record()),
                )
            }
            Cause::OverBudget => {
                let reason = format!(
                    "no other thread uses it, but a thread's frame holds only {} bytes of variables",
                    self.code.hardware.stack.frame_budget
                );
                (reason, Vec::new(), None)
            }
            Cause::Recursive => {
                let reason = format!(
                    "no other thread uses it, but a recursive call keeps no variable over {LARGEST_IN_RECURSION} bytes in its frame"
                );
                (reason, Vec::new(), None)
            }
            Cause::Burdensome => {
                let reason =
                    "only the team's first thread uses it, but every thread's stack would need room for it";
                (reason.into(), Vec::new(), None)
            }
            Cause::Pinned(pin) => (self.pinned_by(pin), Vec::new(), None),
        };
    }

    fn pinned_by(&self, pin: Pin) -> String {
        format!("the allocator at line {} chooses its memory", self.sources.line(pin.span))
    }

    fn without_record(&self) -> String {
        let option = if self.options.captures == CaptureChoice::Record {
            "--captures=record"
        } else {
            "the state machine"
        };
        format!("without {option}, a small variable that is only read travels by value")
    }

    fn tell_home(&self, object: Object, home: &Home, decision: &mut VariableDecision) {
        decision.offset = Some(home.bytes.start);
        let (placement, why) = match home.area {
            Area::Reserved | Area::Shared => (Placement::Shared, None),
            Area::Dynamic => {
                decision.offset = None;
                let (why, advice) = match decision.bytes {
                    None if self.code.variable(object).is_some_and(|it| it.has_allocator) => (
                        "the traits of its allocator are known only at run time",
                        "with a predefined allocator and a constant size it can live in shared memory",
                    ),
                    None => (
                        "its size is known only at run time",
                        "with a constant size it can live in shared memory",
                    ),
                    Some(_) => (
                        "each level of a recursion has its own",
                        "a loop in place of the recursion lets it live in shared memory",
                    ),
                };
                decision.advice = (!self.sharing.escaping[&object].is_size()).then(|| advice.into());
                (Placement::Dynamic, Some(why.into()))
            }
            _ if decision.is_pinned || self.sharing.escaping[&object].is_size() => (Placement::Global, None),
            Area::ThreadSlab => {
                (Placement::Global, Some("a thread's own variable then goes to the slab".into()))
            }
            _ if self.sharing.seen_outside.contains(&object) => {
                (Placement::Global, Some("other teams can get its address".into()))
            }
            _ if self.options.placement == PlacementChoice::Global => {
                (Placement::Global, Some("--placement=global allows no shared memory".into()))
            }
            Area::TeamSlab => {
                let (budget, used) = (self.layout.budget, self.layout.size_of(Area::Shared));
                let raise =
                    if self.options.shared_limit.is_some() { ", or raise --shared-limit" } else { "" };
                decision.advice = Some(format!(
                    "shrink it to the {} bytes that are free, or end another array's scope first{raise}",
                    budget - used
                ));
                (
                    Placement::Global,
                    Some(format!(
                        "it does not fit the {budget} bytes of shared memory, of which busier bytes take {used}"
                    )),
                )
            }
        };
        decision.placement = placement;
        decision.reason.extend(why.map(|why| format!("; {why}")));
    }

    fn steps(&self, trail: Option<HopId>) -> Vec<EscapeStep> {
        let mut steps = Vec::new();
        for hop in self.points_to.trail(trail) {
            let function = |id: FunctionId| &self.code.module.functions[id];
            let what = match hop.kind {
                HopKind::PassedTo(callee) => {
                    format!("its address is passed to `{}`", function(callee).source_name)
                }
                HopKind::ReturnedFrom(callee) => {
                    format!("`{}` returns its address", function(callee).source_name)
                }
                HopKind::StoredIn(holder)
                    if self.code.variable(holder).is_some_and(|it| it.source.is_none()) =>
                {
                    continue;
                }
                HopKind::StoredIn(holder) => format!("its address is stored in {}", self.code.name(holder)),
            };
            steps.push(EscapeStep { span: hop.span, what });
        }
        steps
    }
}

fn tell_argument(variable: &Variable, decision: &mut VariableDecision) {
    let (placement, reason) = match (variable.sharing, variable.is_alias) {
        (Sharing::Mapped, true) => {
            (Placement::Mapped, "it lives in the device's copy of the host's variable")
        }
        (Sharing::Mapped, false) => {
            (Placement::Mapped, "it points into the device's copy of what the host's pointer points to")
        }
        _ => (Placement::Global, "the runtime copies it for each launch, and all teams share that copy"),
    };
    (decision.placement, decision.reason) = (placement, reason.into());
}

fn sharing_word(sharing: Sharing, is_shared: bool) -> &'static str {
    match sharing {
        Sharing::Declared if is_shared => "shared",
        Sharing::Declared | Sharing::Private => "private",
        Sharing::Firstprivate => "firstprivate",
        Sharing::Lastprivate => "lastprivate",
        Sharing::Linear => "linear",
        Sharing::Reduction => "reduction",
        Sharing::Mapped => "mapped",
    }
}
