//! OpenMP's directives and clauses: their names, their shapes, and which goes with which.

/// A directive's name, with single spaces between its words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DirectiveName(pub &'static str);

impl DirectiveName {
    /// The leaves of a combined construct, or else the name itself.
    pub fn constituents(self) -> Vec<&'static str> {
        match self.0.split_once(' ') {
            Some(("cancel", _)) => vec!["cancel"],
            _ if COMBINED.contains(&self.0) => self.0.split(' ').collect(),
            _ => vec![self.0],
        }
    }

    pub fn takes_statement(self) -> bool {
        !WITHOUT_STATEMENT.contains(&self.0) && self != ORDERED_DEPENDENCE
    }

    /// Whether parentheses may follow the name, as in `critical(name)` or `flush(list)`.
    pub fn argument(self) -> Option<&'static ClauseRule> {
        match self.0 {
            "critical" => Some(&NAME_ARGUMENT),
            "flush" | "threadprivate" | "allocate" | "declare target" => Some(&LIST_ARGUMENT),
            _ => None,
        }
    }
}

impl std::fmt::Display for DirectiveName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.0)
    }
}

/// `ordered` with a `depend` or `doacross` clause, which has no statement.
pub const ORDERED_DEPENDENCE: DirectiveName = DirectiveName("ordered depend");

pub fn supported_directives() -> impl Iterator<Item = &'static str> {
    WITH_STATEMENT.iter().chain(COMBINED).chain(WITHOUT_STATEMENT).copied()
}

#[rustfmt::skip]
const WITH_STATEMENT: &[&str] = &[
    "target", "target data", "teams", "distribute", "parallel", "for", "simd", "loop", "sections", "section",
    "single", "master", "masked", "critical", "atomic", "ordered", "task", "taskloop", "taskgroup",
];

#[rustfmt::skip]
const COMBINED: &[&str] = &[
    "for simd", "taskloop simd",
    "master taskloop", "master taskloop simd", "masked taskloop", "masked taskloop simd",
    "parallel for", "parallel for simd", "parallel loop", "parallel sections",
    "parallel master", "parallel master taskloop", "parallel master taskloop simd",
    "parallel masked", "parallel masked taskloop", "parallel masked taskloop simd",
    "distribute simd", "distribute parallel for", "distribute parallel for simd",
    "teams loop", "teams distribute", "teams distribute simd",
    "teams distribute parallel for", "teams distribute parallel for simd",
    "target simd", "target parallel", "target parallel for", "target parallel for simd", "target parallel loop",
    "target teams", "target teams loop", "target teams distribute", "target teams distribute simd",
    "target teams distribute parallel for", "target teams distribute parallel for simd",
];

#[rustfmt::skip]
const WITHOUT_STATEMENT: &[&str] = &[
    "target enter data", "target exit data", "target update", "barrier", "flush", "taskwait", "taskyield",
    "allocate", "threadprivate", "declare target", "begin declare target", "end declare target",
    "declare simd", "declare reduction", "declare mapper", "requires", "nothing",
    "cancel parallel", "cancel for", "cancel sections", "cancel taskgroup", "cancellation point parallel",
    "cancellation point for", "cancellation point sections", "cancellation point taskgroup",
];

#[rustfmt::skip]
pub const REFUSED_DIRECTIVES: &[&str] = &[
    "declare variant", "declare induction", "begin declare variant", "end declare variant", "depobj", "scan",
    "scope", "metadirective", "begin metadirective", "end metadirective", "tile", "unroll", "interop", "dispatch",
    "error", "assume", "assumes", "begin assumes", "end assumes", "allocators", "groupprivate", "taskgraph",
    "interchange", "reverse", "fuse", "split", "stripe", "task_iteration",
];

#[rustfmt::skip]
pub const REFUSED_CLAUSES: &[&str] = &[
    "in_reduction", "task_reduction", "detach", "affinity", "indirect", "align", "unified_address",
    "unified_shared_memory", "reverse_offload", "self_maps", "local", "severity", "message", "safesync",
    "threadset", "transparent", "replayable", "memscope", "induction",
];

/// What stands between a clause's parentheses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// There are none.
    Bare,
    /// Keywords only.
    Words,
    /// Expressions, perhaps after modifiers and a colon.
    Modified,
    /// Keywords, then perhaps a comma and an expression.
    Schedule,
    /// Expressions, then perhaps a colon and one more.
    Expressions,
    /// Nothing, or one expression.
    Optional,
}

#[derive(Debug)]
pub struct ClauseRule {
    pub name: &'static str,
    pub shape: Shape,
    pub may_repeat: bool,
    /// The leaves that take it, between commas.
    allowed_on: &'static str,
}

impl ClauseRule {
    pub fn is_allowed_on(&self, directive: DirectiveName) -> bool {
        let leaves = directive.constituents();
        // OpenMP 5.2, 17.2 and 17.3: the end of a parallel region always waits, and a device's
        // threadprivate variables have no values to copy in.
        let is_excluded = match self.name {
            "nowait" => leaves[0] != "target" && leaves.contains(&"parallel"),
            "copyin" => leaves[0] == "target",
            "ordered" => leaves.contains(&"distribute"),
            _ => false,
        };
        !is_excluded && self.allowed_leaves().any(|leaf| leaves.contains(&leaf))
    }

    pub fn allowed_leaves(&self) -> impl Iterator<Item = &'static str> {
        self.allowed_on.split(", ")
    }
}

const fn once(name: &'static str, shape: Shape, allowed_on: &'static str) -> ClauseRule {
    ClauseRule { name, shape, may_repeat: false, allowed_on }
}

const fn many(name: &'static str, shape: Shape, allowed_on: &'static str) -> ClauseRule {
    ClauseRule { name, shape, may_repeat: true, allowed_on }
}

/// The name under which a directive's own argument travels among its clauses.
pub const ARGUMENT: &str = "(argument)";
static NAME_ARGUMENT: ClauseRule = once(ARGUMENT, Shape::Words, "critical");
static LIST_ARGUMENT: ClauseRule =
    once(ARGUMENT, Shape::Expressions, "flush, threadprivate, allocate, declare target");

#[rustfmt::skip]
pub static CLAUSES: &[ClauseRule] = {
    use Shape::*;
    &[
        many("private", Expressions, "target, teams, distribute, parallel, for, simd, loop, sections, single, task, taskloop"),
        many("firstprivate", Expressions, "target, teams, distribute, parallel, for, sections, single, task, taskloop"),
        many("lastprivate", Modified, "distribute, for, simd, loop, sections, taskloop"),
        many("shared", Expressions, "teams, parallel, task, taskloop"),
        once("default", Words, "teams, parallel, task, taskloop"),
        many("reduction", Modified, "teams, parallel, for, simd, loop, sections, taskloop"),
        many("linear", Expressions, "for, simd, declare simd"),
        many("copyin", Expressions, "parallel"),
        many("copyprivate", Expressions, "single"),
        many("allocate", Modified, "target, teams, distribute, parallel, for, sections, single, task, taskloop, taskgroup"),
        once("allocator", Expressions, "allocate"),
        many("uses_allocators", Words, "target"),
        many("map", Modified, "target, target data, target enter data, target exit data, declare mapper"),
        many("to", Modified, "target update, declare target"),
        many("from", Modified, "target update"),
        many("enter", Expressions, "declare target"),
        many("link", Expressions, "declare target"),
        once("device_type", Words, "declare target, begin declare target"),
        many("defaultmap", Words, "target"),
        many("is_device_ptr", Expressions, "target"),
        many("use_device_ptr", Expressions, "target data"),
        many("has_device_addr", Expressions, "target"),
        many("use_device_addr", Expressions, "target data"),
        once("device", Modified, "target, target data, target enter data, target exit data, target update"),
        many("if", Modified, "target, target data, target enter data, target exit data, target update, teams, parallel, simd, task, taskloop, cancel"),
        once("num_teams", Expressions, "teams"),
        once("thread_limit", Expressions, "target, teams"),
        once("num_threads", Expressions, "parallel"),
        once("proc_bind", Words, "parallel"),
        once("schedule", Schedule, "for"),
        once("dist_schedule", Schedule, "distribute"),
        once("collapse", Expressions, "distribute, for, simd, loop, taskloop"),
        once("ordered", Optional, "for"),
        once("order", Words, "distribute, for, simd, loop"),
        once("bind", Words, "loop"),
        once("nowait", Bare, "target, target enter data, target exit data, target update, for, sections, single, taskwait"),
        many("depend", Modified, "target, target enter data, target exit data, target update, task, taskwait, ordered depend"),
        many("doacross", Modified, "ordered depend"),
        once("final", Expressions, "task, taskloop"),
        once("priority", Expressions, "task, taskloop"),
        once("untied", Bare, "task, taskloop"),
        once("mergeable", Bare, "task, taskloop"),
        once("grainsize", Modified, "taskloop"),
        once("num_tasks", Modified, "taskloop"),
        once("nogroup", Bare, "taskloop"),
        once("filter", Expressions, "masked"),
        once("safelen", Expressions, "simd"),
        once("simdlen", Expressions, "simd, declare simd"),
        many("aligned", Expressions, "simd, declare simd"),
        many("nontemporal", Expressions, "simd"),
        many("uniform", Expressions, "declare simd"),
        once("inbranch", Bare, "declare simd"),
        once("notinbranch", Bare, "declare simd"),
        once("threads", Bare, "ordered"),
        once("simd", Bare, "ordered"),
        once("hint", Expressions, "critical, atomic"),
        once("read", Bare, "atomic"),
        once("write", Bare, "atomic"),
        once("update", Bare, "atomic"),
        once("capture", Bare, "atomic"),
        once("compare", Bare, "atomic"),
        once("weak", Bare, "atomic"),
        once("fail", Words, "atomic"),
        once("seq_cst", Bare, "atomic, flush"),
        once("acq_rel", Bare, "atomic, flush"),
        once("acquire", Bare, "atomic, flush"),
        once("release", Bare, "atomic, flush"),
        once("relaxed", Bare, "atomic"),
        once("atomic_default_mem_order", Words, "requires"),
        once("dynamic_allocators", Bare, "requires"),
    ]
};
