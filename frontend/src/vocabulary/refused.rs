//! The names of OpenMP that ferry knows and refuses, each with another way to write it.

use super::{ClauseName, DirectiveKind, DirectiveName};

const APART: &str = "write the two directives on lines of their own";
const NO_GRAPH: &str = "leave `taskgraph` and its clauses out: the tasks are then created each time";
const NO_INDUCTION: &str = "use `linear` for a sum, or compute the variable from the loop's counter";
const NO_DELIMITERS: &str = "put braces round the code, and `metadirective` in front of them";

pub const REFUSED_DIRECTIVES: &[(&str, &str)] = &[
    ("declare induction", NO_INDUCTION),
    ("begin metadirective", NO_DELIMITERS),
    ("end metadirective", NO_DELIMITERS),
    ("allocators", "it is for Fortran; in C, use the `allocate` directive or `omp_alloc`"),
    ("workdistribute", "it is for Fortran; in C, write a loop under `distribute`"),
    ("taskgraph", NO_GRAPH),
    ("split", "write a loop for each part"),
    ("stripe", "write a loop over the offsets, around one that steps by the size"),
    ("task_iteration", "create a `task` with `depend` in each iteration of a plain loop"),
    ("parallel single", APART),
    ("masked task", APART),
    ("single task", APART),
    ("single taskloop", APART),
    ("task parallel", APART),
    ("task loop", "write `taskloop` as one word, or the two directives on lines of their own"),
    ("target task", APART),
    ("target taskloop", APART),
    ("target loop", "write `target teams loop`"),
];

pub const REFUSED_CLAUSES: &[(&str, &str)] = &[
    ("reverse_offload", "end the `target` region, run that code on the host, and start another region"),
    ("induction", NO_INDUCTION),
    ("graph_id", NO_GRAPH),
    ("graph_reset", NO_GRAPH),
    ("init_complete", "initialise the variable in front of the loop"),
    ("interop", "pass the object to the variant as an argument"),
    ("device_safesync", "leave it out: the threads of a GPU all progress independently"),
];

/// For a clause that ferry has, and that only OpenMP 6.0 allows on this directive.
pub fn later_placement(clause: ClauseName, directive: DirectiveName) -> Option<&'static str> {
    use ClauseName::*;
    use DirectiveKind::*;
    Some(match (directive.kind(), clause) {
        (TargetData, Depend | Nowait | Nogroup | Detach | InReduction | Affinity | Mergeable | Priority)
        | (TargetData, Transparent) => "use `target enter data` and `target exit data`, which take `depend`",
        (TargetData, Private | Firstprivate | Shared | Default | ClauseName::Allocate) => {
            "declare the private variables inside the block"
        }
        (Target, Default) => "use `defaultmap`",
        (Target, DeviceType) => "leave it out, or choose the device with `if` and `device`",
        (Target | TargetEnterData | TargetExitData | TargetUpdate, Priority)
        | (Target | Teams, Message | Severity) => "leave it out",
        (Taskloop, Transparent) => "put the `taskloop` inside a `task` that has the clause",
        (Depobj, Init) => "write `depobj(object) depend(kind: item)`",
        (Dispatch, HasDeviceAddr) => "pass a pointer, and name it in `is_device_ptr`",
        _ => return None,
    })
}

/// For a word in a clause's parentheses.
pub fn refused_modifier(clause: ClauseName, word: &str) -> Option<&'static str> {
    use ClauseName::*;
    Some(match (clause, word) {
        (Map, "ompx_hold") => "leave it out, and pair each `target exit data` with a `target enter data`",
        (Map, "ref_ptr" | "ref_ptee" | "ref_ptr_ptee") => "leave it out: C has no references",
        (Map | Defaultmap, "storage") => "write `alloc`, or `release` on `target exit data`",
        (Defaultmap, "private") => "name the variables in a `private` clause",
        (Defaultmap, "self") => "add `#pragma omp requires unified_shared_memory`",
        (Default, "scalar" | "aggregate" | "pointer" | "all") => "name the variables in clauses",
        (Device, "ancestor") => REFUSED_CLAUSES[0].1,
        (Firstprivate, "saved") => "leave it out",
        (Enter, "automap") => "leave it out: it is for Fortran",
        (Memscope, "all") => "leave it out, and let the host and the device take turns with the variable",
        _ => return None,
    })
}
