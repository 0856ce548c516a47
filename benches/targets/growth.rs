//! What ten times as much costs, in processor time. Each smaller case is large enough to dwarf the start-up.

use std::path::PathBuf;

use crate::measure::{Bench, Usage};
use crate::support::Outcome;
use crate::table::{self, Target};

const FACTOR: usize = 10;
const LIMIT: f64 = 12.0;

type Case = fn(&Bench, usize) -> Outcome<Usage>;

const CASES: [(&str, usize, Case); 6] = [
    ("host functions", 150, |bench, count| build(bench, &functions(count, ""))),
    ("device functions", 150, |bench, count| build(bench, &functions(count, "#pragma omp target map(x, v)"))),
    ("kernels", 15, |bench, count| build(bench, &kernels(count))),
    ("mapped objects, simulator", 5_000, |bench, count| {
        bench.run(bench.on_simulator(&mapped_objects(bench)?).arg(count.to_string()))
    }),
    ("mapped objects, CUDA path", 5_000, |bench, count| {
        bench.run(bench.on_stand_in_driver(&mapped_objects(bench)?).arg(count.to_string()))
    }),
    ("data", 2_000_000, |bench, count| {
        bench.run(bench.on_simulator(&bench.program("triad")?).arg(count.to_string()))
    }),
];

pub fn measure(bench: &Bench) -> Outcome<Vec<Target>> {
    let (mut rows, mut ratios) = (Vec::new(), Vec::new());
    for (name, count, case) in CASES {
        let (small, large) =
            (case(bench, count)?.processor_seconds, case(bench, FACTOR * count)?.processor_seconds);
        let [small_shown, large_shown] = [small, large].map(|seconds| format!("{seconds:.2}"));
        rows.push([
            name.into(),
            count.to_string(),
            small_shown,
            large_shown,
            format!("{:.1}", large / small),
        ]);
        ratios.push((name, large / small));
    }
    table::print(["what grows", "from", "seconds", "for ten times as much", "ratio"], rows);
    Ok(vec![Target::worst("time for ten times as much", LIMIT, &ratios)])
}

fn build(bench: &Bench, text: &str) -> Outcome<Usage> {
    let source = bench.path("grown.c");
    std::fs::write(&source, text).map_err(|error| error.to_string())?;
    bench.build(source, &bench.path("grown"))
}

fn mapped_objects(bench: &Bench) -> Outcome<PathBuf> {
    let program = bench.path("mapped_objects");
    bench.build("benches/targets/mapped_objects.c", &program).map(|_| program)
}

/// A tree of calls, whose root runs under `directive`.
fn functions(count: usize, directive: &str) -> String {
    let function = |number: usize| {
        let callees = (4 * number + 1..=4 * number + 4).filter(|callee| *callee < count);
        let calls: String = callees.map(|callee| format!("  x += f{callee}(x, v);\n")).collect();
        format!(
            "int f{number}(int x, int *v) {{\n  if (v[x & 63] > {number})\n    v[{number} % 64] = x * x;\n\
             {calls}  return x ^ {number};\n}}\n"
        )
    };
    let definitions: String = (0..count).rev().map(function).collect();
    format!(
        "{definitions}int main(int x, char **words) {{\n  int v[64] = {{0}};\n{directive}\n  x = f0(x, v);\n  return x;\n}}\n"
    )
}

fn kernels(count: usize) -> String {
    let function = |number: usize| {
        format!(
            "float k{number}(int n, float *a, const float *b) {{\n  float sum = 0;\n\
             #pragma omp target teams distribute parallel for reduction(+: sum) map(a[0:n], b[0:n])\n\
             for (int i = 0; i < n; i++)\n    sum += a[i] += {number} * b[i];\n  return sum;\n}}\n"
        )
    };
    (0..count).map(function).chain(["int main(void) {}\n".into()]).collect()
}
