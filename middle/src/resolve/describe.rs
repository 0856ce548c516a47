//! The attributes of every construct in a unit, as text.

use std::fmt::Write;
use std::rc::Rc;

use ferry_abi::call::MapFlags;
use ferry_frontend::ast::{Node, TranslationUnit};

use super::{Attribute, Cause, Constituent, Division, Kind, Privacy, Resolved, resolve};
use crate::ir::Sharing;

/// Each constituent has a line, indented by its depth, and under it one for each variable.
pub fn describe_attributes(unit: &TranslationUnit) -> String {
    let mut text = String::new();
    for function in &unit.functions {
        let mut constructs = String::new();
        if let Some(definition) = &function.definition {
            describe_within(unit, Node::Statement(&definition.body), &[], &mut constructs);
        }
        if !constructs.is_empty() {
            _ = write!(text, "function {}\n{constructs}", function.name);
        }
    }
    text
}

fn describe_within(unit: &TranslationUnit, node: Node, enclosing: &[Rc<Constituent>], text: &mut String) {
    let mut around = enclosing.to_vec();
    for constituent in
        node.as_construct().into_iter().flat_map(|it| resolve(unit, it, enclosing).constituents)
    {
        let indent = "  ".repeat(around.len() + 1);
        _ = writeln!(text, "{indent}{}", kind(&constituent.kind));
        for (variable, Resolved { attribute, cause }) in &constituent.attributes {
            let name = &unit.variables[*variable].name;
            _ = writeln!(text, "{indent}| {name}: {}, {}", attribute_words(*attribute), cause_words(*cause));
        }
        around.push(constituent);
    }
    node.children().into_iter().for_each(|child| describe_within(unit, child, &around, text));
}

fn kind(kind: &Kind) -> &'static str {
    match kind {
        Kind::Target => "target",
        Kind::TargetData => "target data",
        Kind::EnterData => "target enter data",
        Kind::ExitData => "target exit data",
        Kind::Update => "target update",
        Kind::Teams => "teams",
        Kind::TeamsReduction => "reduction among teams",
        Kind::Parallel => "parallel",
        Kind::Loop(Division { among_teams: true, among_threads: true, .. }) => "loop among teams and threads",
        Kind::Loop(Division { among_teams: true, .. }) => "loop among teams",
        Kind::Loop(Division { among_threads: true, .. }) => "loop among threads",
        Kind::Loop(Division { among_tasks: true, .. }) => "loop among tasks",
        Kind::Loop(_) => "loop of one thread",
        Kind::Single => "single",
        Kind::Masked => "masked",
        Kind::Critical(_) => "critical",
        Kind::Ordered => "ordered",
        Kind::Task => "task",
        Kind::Taskloop => "taskloop",
        Kind::Taskgroup => "taskgroup",
        Kind::Barrier => "barrier",
        Kind::Atomic => "atomic",
        Kind::Flush => "flush",
        Kind::Scope => "scope",
        Kind::InReduction => "part in a reduction",
        Kind::Depobj => "depobj",
        Kind::Interop => "interop",
        Kind::Taskwait => "taskwait",
        Kind::Cancel(_) => "cancel",
        Kind::CancellationPoint(_) => "cancellation point",
        Kind::Allocate => "allocate",
    }
}

fn attribute_words(attribute: Attribute) -> &'static str {
    match attribute {
        Attribute::Shared => "shared",
        Attribute::Private(Privacy { sharing: Sharing::Linear, .. }) => "linear",
        Attribute::Private(Privacy { copies_in, copies_out, .. }) => match (copies_in, copies_out) {
            (false, false) => "private",
            (true, false) => "firstprivate",
            (false, true) => "lastprivate",
            (true, true) => "firstprivate and lastprivate",
        },
        Attribute::Reduction => "reduction",
        Attribute::ConditionalLastprivate => "conditional lastprivate",
        Attribute::Mapped => "mapped",
        Attribute::ImplicitlyMapped(flags) => {
            match (flags.contains(MapFlags::TO), flags.contains(MapFlags::FROM)) {
                (false, false) => "mapped alloc",
                (true, false) => "mapped to",
                (false, true) => "mapped from",
                (true, true) => "mapped tofrom",
            }
        }
        Attribute::DevicePointer => "device pointer",
        Attribute::DeviceAddress => "device address",
        Attribute::OnDevice => "the device's own",
        Attribute::Missing => "needs a clause",
    }
}

fn cause_words(cause: Cause) -> &'static str {
    match cause {
        Cause::Clause => "by a clause",
        Cause::LoopVariable => "as a loop's variable",
        Cause::Default => "by default",
        Cause::DefaultClause => "by `default`",
        Cause::Surroundings => "by what it is around the task",
        Cause::Scalar => "as a scalar",
        Cause::Pointer => "as a pointer",
        Cause::Aggregate => "as an aggregate",
        Cause::Defaultmap => "by `defaultmap`",
        Cause::Result => "as a result",
        Cause::Declaration => "by its declaration",
        Cause::Link => "by `declare target link`",
    }
}
