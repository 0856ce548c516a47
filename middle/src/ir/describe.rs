//! The header lines of constructs in the IR's text.

use super::*;

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn clause(name: &str, operand: &Option<Operand>, names: &Names) -> String {
    operand.as_ref().map(|operand| format!(" {name}({})", names.operand(operand))).unwrap_or_default()
}

fn request(request: &Request, names: &Names) -> String {
    let device = match request.device.as_constant() {
        Some(known) if known.signed() == ferry_abi::call::DEFAULT_DEVICE.into() => String::new(),
        _ => format!(" device({})", names.operand(&request.device)),
    };
    let items = request.items.iter().map(|item| {
        let flags = item.flags.iter_names().map(|(flag, _)| flag.to_lowercase());
        let (begin, bytes) = (names.operand(&item.begin), names.operand(&item.bytes));
        format!(" map({}: {} = {begin} + {bytes})", list(flags), item.name)
    });
    let dependences = list(request.dependences.iter().map(|dependence| names.operand(&dependence.address)));
    let deferral = if request.is_deferred { format!(" nowait depend({dependences})") } else { String::new() };
    device + &deferral + &items.collect::<String>()
}

fn fork(name: &str, count: &str, fork: &Fork, names: &Names) -> String {
    format!(
        "{name}{}{}{} shared({})",
        clause(count, &fork.count, names),
        clause("thread_limit", &fork.thread_limit, names),
        clause("if", &fork.condition, names),
        list(fork.shared.iter().map(|shared| names.operand(shared)))
    )
}

fn divided(nest: &Loop, names: &Names) -> String {
    let among = |whom: &str, schedule: &Option<Schedule>| {
        let Some(Schedule { kind, chunk }) = schedule else { return String::new() };
        let kind = match kind {
            ScheduleKind::Static => "static",
            ScheduleKind::Dynamic => "dynamic",
            ScheduleKind::Guided => "guided",
            ScheduleKind::Auto => "auto",
            ScheduleKind::Runtime => "runtime",
        };
        format!(" {whom}({kind}){}", clause("chunk", chunk, names))
    };
    let ranges = nest.dimensions.iter().map(|dimension| {
        format!("{} < {}", names.variable(dimension.index), names.operand(&dimension.trips))
    });
    let ordered = if nest.is_ordered { " ordered" } else { "" };
    let (teams, threads) = (among("teams", &nest.among_teams), among("threads", &nest.among_threads));
    let workers = |what: &str, pair: &Option<[Operand; 2]>| {
        let Some([index, count]) = pair else { return String::new() };
        format!(" {what}({} of {})", names.operand(index), names.operand(count))
    };
    let (tasks, workers) = (workers("task", &nest.among_tasks), workers("worker", &nest.among_workers));
    let scan = nest.scan.iter().map(|Scan { items, is_inclusive, is_input }| {
        let kind = if *is_inclusive { "inclusive" } else { "exclusive" };
        format!(" {kind}({}) input({})", reductions(items, names), names.variable(*is_input))
    });
    let fastest = nest.fastest.map(|it| format!(" fastest({})", names.variable(nest.dimensions[it].index)));
    let fastest = fastest.unwrap_or_default();
    format!(
        "loop {}{fastest}{tasks}{teams}{threads}{workers}{ordered}{}",
        list(ranges),
        String::from_iter(scan)
    )
}

fn reduce(scope: ReductionScope, items: &[Reduction], names: &Names) -> String {
    let scope = match scope {
        ReductionScope::Teams => "teams",
        ReductionScope::Region => "region",
        ReductionScope::Worksharing => "worksharing",
        ReductionScope::Tasks => "tasks",
        ReductionScope::Simd => "simd",
    };
    format!("reduce {scope} {}", reductions(items, names))
}

fn reductions(items: &[Reduction], names: &Names) -> String {
    list(items.iter().map(|item| {
        let operator = match &item.combination {
            Combination::Declared { combiner, .. } => &names.operand(combiner),
            Combination::Predefined(operator, _) => match operator {
                ReductionOperator::Add => "+",
                ReductionOperator::Multiply => "*",
                ReductionOperator::BitAnd => "&",
                ReductionOperator::BitOr => "|",
                ReductionOperator::BitXor => "^",
                ReductionOperator::And => "&&",
                ReductionOperator::Or => "||",
                ReductionOperator::Min => "min",
                ReductionOperator::Max => "max",
            },
        };
        let [original, private, count] =
            [&item.original, &item.private, &item.count].map(|it| names.operand(it));
        format!("{original} {operator}= {private} x {count}")
    }))
}

impl Nested for Construct {
    fn operands(&self) -> Vec<&Operand> {
        self.kind.operands()
    }

    fn graphs(&self) -> Vec<&Graph<Self>> {
        self.body.iter().collect()
    }

    fn check_nesting(&self, parent: Option<&Self>, _: &Locals) -> Result<(), String> {
        nesting::check_construct(self, parent.map(|parent| &parent.kind)).map_err(Into::into)
    }

    fn imports(&self) -> Option<Vec<VariableId>> {
        nesting::imports(&self.kind)
    }

    fn describe(&self, names: &Names) -> String {
        let operands = || list(self.kind.operands().into_iter().map(|operand| names.operand(operand)));
        match &self.kind {
            ConstructKind::Target(target) => format!(
                "target{}{}{}{} captures({})",
                request(&target.request, names),
                clause("num_teams", &target.num_teams, names),
                clause("thread_limit", &target.thread_limit, names),
                clause("iterations", &target.iterations, names),
                list(target.captures.iter().map(|capture| names.variable(capture.variable)))
            ),
            ConstructKind::TargetData(data, _) => format!("target data{}", request(data, names)),
            ConstructKind::EnterData(data) => format!("target enter data{}", request(data, names)),
            ConstructKind::ExitData(data) => format!("target exit data{}", request(data, names)),
            ConstructKind::Update(data) => format!("target update{}", request(data, names)),
            ConstructKind::Interop(interop) => format!("interop({:#x}, {})", interop.action, operands()),
            ConstructKind::Teams(teams) => fork("teams", "num_teams", teams, names),
            ConstructKind::Parallel(threads) => fork("parallel", "num_threads", threads, names),
            ConstructKind::Loop(nest) => divided(nest, names),
            ConstructKind::Lanes(promise) => format!("lanes({promise:?})").to_lowercase(),
            ConstructKind::Single => "single".into(),
            ConstructKind::Masked(_) => format!("masked({})", operands()),
            ConstructKind::Critical(Exclusion::Named(name)) => format!("critical({name})"),
            ConstructKind::Critical(Exclusion::Atomic) => "atomic".into(),
            ConstructKind::Critical(Exclusion::Teams) => "critical among teams".into(),
            ConstructKind::Task(task) => format!(
                "task{}{}{}{} depend({}) firstprivate({}) shared({})",
                clause("if", &task.condition, names),
                clause("final", &task.is_final, names),
                clause("priority", &task.priority, names),
                clause("detach", &task.event, names),
                list(task.dependences.iter().map(|dependence| names.operand(&dependence.address))),
                list(task.copies.iter().map(|(copy, from)| format!(
                    "{} = {}",
                    names.variable(*copy),
                    names.operand(&from.address)
                ))),
                list(task.shared.iter().map(|shared| names.operand(shared)))
            ),
            ConstructKind::Taskgroup => "taskgroup".into(),
            ConstructKind::Cancel(what, condition) => {
                let what = match what {
                    Cancellable::Parallel => "parallel",
                    Cancellable::Worksharing => "worksharing",
                    Cancellable::Taskgroup => "taskgroup",
                };
                format!("cancellation point {what}{}", clause("cancel", condition, names))
            }
            ConstructKind::Ordered => "ordered".into(),
            ConstructKind::Barrier => "barrier".into(),
            ConstructKind::Reduce(scope, items) => reduce(*scope, items, names),
            ConstructKind::Broadcast { .. } => format!("broadcast({})", operands()),
            ConstructKind::Taskwait(_) => format!("taskwait({})", operands()),
        }
    }
}

impl Nested for Region {
    fn operands(&self) -> Vec<&Operand> {
        self.threads.iter().collect()
    }

    fn graphs(&self) -> Vec<&Graph<Self>> {
        vec![&self.body]
    }

    fn check_nesting(&self, parent: Option<&Self>, locals: &Locals) -> Result<(), String> {
        nesting::check_region(self, parent, locals).map_err(Into::into)
    }

    fn imports(&self) -> Option<Vec<VariableId>> {
        Some(self.shared.clone())
    }

    fn describe(&self, names: &Names) -> String {
        let shared = list(self.shared.iter().map(|variable| names.variable(*variable)));
        format!("region{} shared({shared})", clause("threads", &self.threads, names))
    }
}
