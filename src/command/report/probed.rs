//! The two runs of the program with probes in it. Neither gives the page a count or a timeline.

use ferry_middle::check::mark_iterations;
use serde_json::{Value, json};

use super::page::Budget;
use super::runs::{Runner, failure};
use crate::check::Checker;
use crate::compile::Compiler;
use crate::executable::Executable;
use crate::failure::{Failure, Result};

/// Which thread gets which iteration. The checked build cannot tell that, as it divides loops its own way.
pub fn loops(mut compiler: Compiler, runner: &Runner) -> Result<Vec<Value>> {
    let trees = compiler.parse_files()?;
    let mut modules = compiler.lower_without_warnings(&trees)?;
    let places = mark_iterations(&mut modules);
    let units = compiler.split(modules)?;
    let run = runner.run_again(&Executable::link(&mut compiler, units)?)?;

    let mut loops: Vec<_> =
        run.loops.iter().filter_map(|seen| Some((places.get(seen.site)?.span, seen))).collect();
    loops.sort_by_key(|(span, _)| *span);
    let describe = |(span, seen): (_, &ferry_abi::record::Loop)| {
        let (file, line) = (compiler.sources.path(span), compiler.sources.line(span));
        json!({ "file": file, "line": line, "iterations": seen.iterations, "workers": seen.workers })
    };
    Ok(loops.into_iter().map(describe).collect())
}

/// As `ferry check --json` gives them, unless the program does not compile with the checker's probes.
pub fn findings(mut compiler: Compiler, runner: &Runner, budget: &mut Budget) -> Result<Option<Vec<Value>>> {
    let (checker, executable) = match Checker::build(&mut compiler) {
        Err(Failure::Rejected) => {
            budget.leave_out(
                "The program does not compile for `ferry check`, so there are no findings.".into(),
            );
            return Ok(None);
        }
        built => built?,
    };
    let status = runner.run_unheard(&executable, |command| checker.prepare(command))?;
    if let (None, Some(failure)) = (status.code(), failure(status)) {
        budget.leave_out(format!("The checked run {failure}, so the findings go only that far."));
    }
    let findings = checker.findings(&compiler.sources)?;
    Ok(Some(budget.fit(findings.iter().map(|finding| finding.json(&compiler.sources)), 100, "findings")))
}
