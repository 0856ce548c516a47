use std::fmt::Debug;

use super::{Printer, joined};
use crate::ast::*;

/// The name of a variant without fields, as words: `TargetData` is `target data`.
fn words(variant: impl Debug) -> String {
    let spaced = |letter: char| [letter.is_uppercase().then_some(' '), Some(letter.to_ascii_lowercase())];
    format!("{variant:?}").chars().flat_map(spaced).flatten().skip(1).collect()
}

fn leaf(leaf: &Leaf) -> String {
    match leaf {
        Leaf::Critical(Some(name)) => format!("critical({name})"),
        Leaf::Critical(None) => "critical".to_owned(),
        Leaf::Cancel(cancelled) => format!("cancel {}", words(cancelled)),
        Leaf::CancellationPoint(cancelled) => format!("cancellation point {}", words(cancelled)),
        other => words(other),
    }
}

impl Printer<'_> {
    pub(super) fn construct(&mut self, Construct { leaves, clauses, body, .. }: &Construct) {
        self.line(format!("omp {}", leaves.iter().map(leaf).collect::<Vec<_>>().join(" ")));
        clauses.iter().for_each(|clause| self.line(format!("    {}", self.clause(&clause.kind))));
        match body {
            Body::None => {}
            Body::Block(statement) => self.body(statement),
            Body::Sections(sections) => {
                self.indented(|printer| sections.iter().for_each(|it| printer.headed("section", it)))
            }
            Body::Atomic(atomic) => self.indented(|printer| printer.atomic(atomic)),
            Body::Loops(LoopNest { loops, body, scan, .. }) => self.indented(|printer| {
                for canonical in loops {
                    canonical.before.iter().for_each(|it| printer.statement(it));
                    printer.line(printer.canonical_loop(canonical));
                }
                scan.iter().for_each(|kind| printer.line(format!("scan {}", words(kind))));
                printer.body(body);
                loops.iter().rev().flat_map(|it| &it.after).for_each(|it| printer.headed("afterwards", it));
            }),
        }
    }

    fn canonical_loop(&self, canonical: &CanonicalLoop) -> String {
        let CanonicalLoop { variable, declares_variable, start, test, limit, step, .. } = canonical;
        let variable =
            if *declares_variable { self.declared(*variable) } else { self.names[*variable].clone() };
        let [start, limit, step] = [start, limit, step].map(|it| self.expression(it));
        let note = if canonical.uses_outer_variable { " [uses an outer variable]" } else { "" };
        format!("for {variable} from {start} while {} {limit} by {step}{note}", test.symbol())
    }

    fn atomic(&mut self, Atomic { target, operation, capture }: &Atomic) {
        let target = self.expression(target);
        self.line(match operation {
            AtomicOperation::Compare { operands, new_value, .. } => {
                let operands = operands.iter().map(|(variable, value)| {
                    format!("{} = {}", self.names[*variable], self.expression(value))
                });
                format!("compare {target} = {} with {}", self.expression(new_value), joined(operands))
            }
            AtomicOperation::Read => format!("read {target}"),
            AtomicOperation::Write(value) => format!("write {target} = {}", self.expression(value)),
            AtomicOperation::Update { operand, operand_variable, new_value, .. } => {
                let operand = format!("{} = {}", self.names[*operand_variable], self.expression(operand));
                format!("update {target} = {} with {operand}", self.expression(new_value))
            }
        });
        if let AtomicOperation::Compare { afterwards, .. } = operation {
            afterwards.iter().for_each(|statement| self.statement(statement));
        }
        if let Some(AtomicCapture { takes_new_value, assignment, .. }) = capture {
            self.line(format!(
                "capture {}: {}",
                if *takes_new_value { "new" } else { "old" },
                self.expression(assignment)
            ));
        }
    }

    fn locator(&self, Locator { base, sections, mapper, is_recursive, iterators, .. }: &Locator) -> String {
        let parts = |parts: Vec<&Expression>| {
            Vec::from_iter(parts.into_iter().map(|it| self.expression(it))).join(" : ")
        };
        let sections = sections.iter().map(|it| {
            let rows =
                it.row.as_ref().map_or(String::new(), |row| format!(" in rows of {}", self.expression(row)));
            format!("[{}{rows}]", parts([&it.start, &it.length].into_iter().chain(&it.stride).collect()))
        });
        let iterators = iterators.iter().map(|it| self.iterator(it));
        let mapper = mapper.iter().map(|mapper| {
            let clauses = joined(mapper.clauses.iter().map(|clause| self.clause(&clause.kind)));
            format!(" as {} {{{clauses}}}", self.names[mapper.variable])
        });
        let again = is_recursive.then(|| " likewise".to_owned());
        self.expression(base) + &sections.chain(iterators).chain(mapper).chain(again).collect::<String>()
    }

    fn iterator(&self, ItemIterator { variable, range }: &ItemIterator) -> String {
        format!(
            " for {} = {}",
            self.names[*variable],
            range.each_ref().map(|it| self.expression(it)).join(" : ")
        )
    }

    fn declared_reduction(
        &self,
        DeclaredReduction { name, combiner, initializer, .. }: &DeclaredReduction,
    ) -> String {
        let initializer = match initializer {
            ReductionInitializer::Value(value) => self.initializer(value),
            ReductionInitializer::Call(call) => self.expression(call),
        };
        format!("{name} {{{}; from {initializer}}}", self.expression(combiner))
    }

    fn clause(&self, clause: &ClauseKind) -> String {
        use ClauseKind::*;
        let list = |items: &[Listed]| joined(items.iter().map(|item| self.names[item.variable].clone()));
        let locators = |items: &[Locator]| joined(items.iter().map(|item| self.locator(item)));
        let value = |expression: &Expression| self.expression(expression);
        let then = |separator: &str, last: &Option<Expression>| {
            last.as_ref().map_or(String::new(), |it| format!("{separator}{}", value(it)))
        };
        let (name, arguments) = match clause {
            Private(items) => ("private", list(items)),
            Firstprivate(items) => ("firstprivate", list(items)),
            Lastprivate(items) => ("lastprivate", list(items)),
            ConditionalLastprivate(items) => ("lastprivate", format!("conditional: {}", list(items))),
            UserReduction(declared, item) => {
                ("reduction", format!("{}: {}", self.declared_reduction(declared), self.locator(item)))
            }
            HasDeviceAddr(items) => ("has_device_addr", list(items)),
            UseDeviceAddr(items) => ("use_device_addr", list(items)),
            Shared(items) => ("shared", list(items)),
            Default(sharing) => ("default", words(sharing)),
            Reduction(operator, items) => ("reduction", format!("{}: {}", words(operator), locators(items))),
            Linear(items, step) => ("linear", list(items) + &then(": ", step)),
            InReduction(items) => ("in_reduction", list(items)),
            Copyin(items) => ("copyin", list(items)),
            Copyprivate(items) => ("copyprivate", list(items)),
            Allocate(Allocation { predefined, handle, align }, items) => {
                let allocator = handle.as_ref().map_or_else(|| words(predefined), value);
                let align = if *align > 1 { format!(", align {align}") } else { String::new() };
                ("allocate", format!("{allocator}{align}: {}", list(items)))
            }
            UsesAllocator(RegionAllocator { handle, space, traits }) => {
                let traits = traits.map_or(String::new(), |(array, _)| format!(", {}", self.names[array]));
                ("uses_allocators", format!("space {space}{traits}: {}", self.names[*handle]))
            }
            Map { kind, always, present, items } => {
                let (always, present) =
                    (if *always { "always, " } else { "" }, if *present { "present, " } else { "" });
                ("map", format!("{always}{present}{}: {}", words(kind).replace(' ', ""), locators(items)))
            }
            Defaultmap(behaviour, category) => {
                let behaviour = if let ImplicitMap::Map(kind) = behaviour {
                    words(kind).replace(' ', "")
                } else {
                    words(behaviour)
                };
                ("defaultmap", format!("{behaviour}: {}", category.map_or("all".to_owned(), words)))
            }
            IsDevicePtr(items) => ("is_device_ptr", list(items)),
            UseDevicePtr(items) => ("use_device_ptr", list(items)),
            Device(number) => ("device", value(number)),
            If(Some(named), condition) => ("if", format!("{}: {}", leaf(named), value(condition))),
            If(None, condition) => ("if", value(condition)),
            NumTeams(count) => ("num_teams", value(count)),
            ThreadLimit(count) => ("thread_limit", value(count)),
            NumThreads(count) => ("num_threads", value(count)),
            Schedule(kind, chunk) => ("schedule", words(kind) + &then(", ", chunk)),
            DistSchedule(chunk) => ("dist_schedule", format!("static{}", then(", ", chunk))),
            Depend(kind, items) => {
                ("depend", format!("{}: {}", words(kind).replace(' ', ""), locators(items)))
            }
            DependOnAllMemory => ("depend", "inout: omp_all_memory".to_owned()),
            DependOnObjects(objects, iterators) => {
                let iterators: String = iterators.iter().map(|it| self.iterator(it)).collect();
                ("depend", format!("depobj: {}{iterators}", joined(objects.iter().map(value))))
            }
            DefaultMappers(mappers) => {
                ("mappers", joined(mappers.iter().map(|it| self.names[it.variable].to_string())))
            }
            DependObject(object) => ("object", value(object)),
            UpdateDependence(kind) => ("update", words(kind).replace(' ', "")),
            Interop(InteropAction::Init { runtime, has_target, has_stream }, object) => {
                let types = [has_target.then_some(", target"), has_stream.then_some(", targetsync")];
                let types: String = types.into_iter().flatten().collect();
                ("init", format!("{}{types}: {}", words(runtime), value(object)))
            }
            Interop(InteropAction::Use, object) => ("use", value(object)),
            Interop(InteropAction::Destroy, object) => ("destroy", value(object)),
            Final(condition) => ("final", value(condition)),
            Filter(thread) => ("filter", value(thread)),
            Grainsize(size) => ("grainsize", value(size)),
            StrictGrainsize(size) => ("grainsize", format!("strict: {}", value(size))),
            NumTasks(count) => ("num_tasks", value(count)),
            Bind(binding) => ("bind", words(binding)),
            ProcBind(affinity) => ("proc_bind", words(affinity)),
            Priority(priority) => ("priority", value(priority)),
            OnTooFewThreads(call) => ("on too few threads", self.expression(call)),
            Detach(event) => ("detach", self.names[event.variable].clone()),
            MemoryOrder(order) => ("memory_order", words(order)),
            Safelen(lanes) => ("safelen", lanes.to_string()),
            Hint(name) => ("hint", name.to_string()),
            Ordered | Doacross | Nowait | Nogroup | Reproducible | Unconstrained | LimitsLanes | Inscan
            | TaskModifier | Destroy => {
                return words(clause);
            }
        };
        format!("{name}({arguments})")
    }
}
