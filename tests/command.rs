//! The `ferry` command, as a user meets it. These tests share one binary, since each binary costs a link.

mod cc;
mod costs;
mod explain;
mod fixing;
mod passes;
mod profile;
mod report;
mod robustness;
mod runtime_object;
mod subcommands;
mod suite;
mod support;
mod trace;
