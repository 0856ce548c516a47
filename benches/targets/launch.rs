//! What a launch whose data is present asks of the driver.

use std::collections::BTreeMap;

use crate::measure::Bench;
use crate::support::Outcome;
use crate::table::{self, Target};

const LAUNCHES: i32 = 100;
/// It only sets a variable of the calling thread.
const FREE_CALL: &str = "cuCtxSetCurrent";

pub fn measure(bench: &Bench) -> Outcome<Vec<Target>> {
    // What a run of one launch does too is the cost of starting and ending.
    let mut calls = BTreeMap::<String, i32>::new();
    for (launches, sign) in [(1 + LAUNCHES, 1), (1, -1)] {
        let mut program = bench.on_stand_in_driver(&bench.program("launch")?);
        let log = bench.run(program.arg(launches.to_string()).env("STAND_IN_LOG", "1"))?.stderr;
        for function in log.lines().filter_map(|line| line.strip_prefix("stand-in: ")) {
            *calls.entry(function.into()).or_default() += sign;
        }
    }
    calls.retain(|_, count| *count != 0);
    let each = |count: i32| f64::from(count) / f64::from(LAUNCHES);
    let rows = calls.iter().map(|(function, count)| [function.clone(), each(*count).to_string()]);
    table::print(["driver function", "calls for each launch"], rows.collect());

    calls.remove(FREE_CALL);
    let [launches, waits] =
        ["cuLaunchKernel", "cuStreamSynchronize"].map(|it| each(calls.remove(it).unwrap_or(0)));
    let others = each(calls.values().sum());
    Ok(vec![Target::judged(
        "a launch with its data present: launches, waits, other work",
        "1, 1, 0",
        format!("{launches}, {waits}, {others}"),
        [launches, waits, others] == [1.0, 1.0, 0.0],
    )])
}
