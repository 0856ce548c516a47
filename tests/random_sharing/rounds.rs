//! Makes a random program of short loops in team code, with parallel regions inside them.
//!
//! The optimiser unrolls such loops, which shows whether all threads take them in step. The general generator's
//! loops are too long and too busy for that.

use fastrand::Rng;

const KERNELS: usize = 6;
const DIRECTIVES: [&str; 3] =
    ["target", "target teams distribute num_teams(1)", "target teams distribute num_teams(2)"];

pub fn program(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let kernels: String = (0..KERNELS).map(|_| kernel(&mut random)).collect();
    format!("#include <stdio.h>\nint main(void) {{\n{kernels}}}\n")
}

fn kernel(random: &mut Rng) -> String {
    let (directive, rows) = (pick(random, &DIRECTIVES), random.u32(2..=4));
    let filler = pick(random, &["", "#pragma omp parallel for\n"]);
    let body = statements(random, 2);
    format!(
        "{{\nunsigned table[4][64] = {{0}}, totals[4] = {{0}}, hash = 0;\n\
         #pragma omp {directive}\n\
         for (int i2 = 0; i2 < {rows}; i2++) {{\n\
         unsigned cells[64], x = 1;\n\
         {filler}for (int j = 0; j < 64; j++) cells[j] = j + i2;\n\
         {body}totals[i2] += x;\n}}\n\
         for (int i = 0; i < 256; i++) hash = hash * 31 + table[i / 64][i % 64] + totals[i % 4];\n\
         printf(\"%u\\n\", hash);\n}}\n"
    )
}

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

/// The counters from `i{depth}` to `i2` are in scope.
fn statements(random: &mut Rng, depth: u32) -> String {
    (0..random.u32(2..=3)).map(|_| statement(random, depth)).collect()
}

fn statement(random: &mut Rng, depth: u32) -> String {
    let (counter, cell) = (format!("i{}", random.u32(depth..=2)), format!("cells[{}]", random.u32(..4)));
    let region = |clauses: &str, body: &str| {
        format!("#pragma omp parallel for {clauses}\nfor (int j = 0; j < 64; j++) {body};\n")
    };
    match random.u32(..if depth == 0 { 12 } else { 16 }) {
        0..4 => format!("{cell} = {counter} * {} + 1;\n", random.u32(1..9)),
        4 => format!("cells[{}] += {cell};\n", random.u32(..4)),
        5 => format!("totals[i2] += {counter} + {cell};\n"),
        6 => format!("x = x * 3 + {counter};\n"),
        7 | 8 => region(pick(random, &["", "num_threads(64)"]), &format!("table[i2][j] += {cell} * j + x")),
        9 => region("", "cells[j] += j"),
        10 => region(pick(random, &["", "num_threads(32)"]), "table[i2][j] += cells[63 - j]"),
        11 => region("reduction(+: x)", "x += cells[j] & 3"),
        form => {
            let (i, trips, body) =
                (format!("i{}", depth - 1), random.u32(1..=4), statements(random, depth - 1));
            match form {
                12 => format!("for (int {i} = 0; {i} < {trips}; {i}++) {{\n{body}}}\n"),
                13 => {
                    format!("for (int {i} = 0; {i}++ < {trips};) {{\nif ({cell}++ & 1) continue;\n{body}}}\n")
                }
                14 => format!(
                    "{{ int {i} = 0; do {{\n{body}if ({cell} % 7 == 3) break;\n}} while (++{i} < {trips}); }}\n"
                ),
                _ => format!("if ({cell} & 2) {{ int {i} = 1;\n{body}}}\n"),
            }
        }
    }
}
