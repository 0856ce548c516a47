//! Random loop nests, for the pass that spreads loops over threads.
//!
//! A kernel works on arrays of three dimensions, and an iteration of its outer loop keeps to its own slice. A loop with a
//! directive keeps its promise. A plain loop may have any dependence, and mostly looks as if it had none. The arguments may
//! overlap, unless a directive forbids that.

mod statements;

use fastrand::Rng;

const KERNELS: usize = 3;
/// Elements before and after an array, so that another may lie a little way off.
const MARGIN: usize = 4;

/// A reduction of the outer loop: its variable, its clause, and a statement that adds the value `@` to it.
type Reduction = (&'static str, &'static str, &'static str);

#[rustfmt::skip]
const REDUCTIONS: [Reduction; 24] = [
    ("total", "+: total", "total += @;"),
    ("total", "+: total", "total = @ + total - 1;"),
    ("mixed", "^: mixed", "mixed ^= @;"),
    ("peak", "max: peak", "if (@ > peak) peak = @;"),
    ("peak", "max: peak", "peak = peak > @ ? peak : @;"),
    ("found", "least: found", "found = lesser(found, (Least){@ % 5000, i});"),
    ("found", "kept: found", "found = lesser(found, (Least){@ % 5000, i});"),
    ("turned", "*: turned", "turned *= @ % 3 ? 1 : I;"),
    ("shifted", "+: shifted", "shifted += @ % 7 + @ % 5 * I;"),
    ("bins", "+: bins", "bins[@ % 80] += 2;"),
    ("bins", "+: bins[3:60]", "bins[3 + @ % 60]--;"),
    ("bins", "^: bins[0:4]", "bins[@ % 4] ^= @;"),
    ("cells", "+: cells[2:n1 % 70 + 1]", "cells[2 + @ % (n1 % 70 + 1)]++;"),
    ("cells", "|: cells[0:40]", "cells[@ % 40] = cells[@ % 40] | 1ul << @ % 64;"),
    ("cells", "+: cells[0:40]", "cells[@ % 40] = cells[@ % 40] + 1, cells[0] += cells[1] * 0;"),
    ("bins", "+: bins[0:6]", "bins[@ % 6] = bins[@ % 6] + i + 1;"),
    ("bins", "+: bins[0:6]", "bins[@ % 6] += 1, bins[0] += bins[1] * 0;"),
    ("cells", "+: cells[0:40]", "add_to(cells, @ % 40, i);"),
    ("bins", "max: bins", "if (@ > bins[@ % 80]) bins[@ % 80] = @;"),
    ("bins", "max: bins[0:5]", "bins[@ % 5] = MAX(bins[@ % 5], @);"),
    ("cells", "min: cells[1:50]", "cells[1 + @ % 50] = MIN(@ % 4096, cells[1 + @ % 50]);"),
    ("cells", "max: cells[0:n1 % 9 + 1]", "if (@ > cells[0] && @ % 3) cells[0] = @;"),
    ("shifted", "+: shifted", "shifted = shifted - @ % 7;"),
    ("total", "+: total", "total += @ / (n2 + 1) + (int)(@ % 999 - 500) % n1;"),
];

#[derive(Clone, Copy, PartialEq)]
enum Outer {
    Teams,
    Threads,
    Loop,
}

struct Kernel {
    random: Rng,
    outer: Outer,
    reductions: Vec<Reduction>,
    /// Whether no inner loop may have a directive that needs its iterations apart, since rows or arrays overlap.
    overlaps: bool,
    /// Whether `in` lies one element after `out`, along the last dimension.
    is_shifted: bool,
    /// The counters of the inner loops are declared before the construct, as in C89.
    has_old_counters: bool,
    counter_type: &'static str,
    /// What goes before the names of the arrays.
    owner: &'static str,
    names: usize,
}

pub fn program(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let (mut text, mut calls) = (include_str!("prelude.h").to_owned(), String::new());
    for number in 0..KERNELS {
        let (function, call) = Kernel::new(random.fork()).function(number);
        text += &function;
        calls += &call;
    }
    format!("{text}\nint main(void) {{\n{calls}}}\n")
}

impl Kernel {
    fn new(mut random: Rng) -> Self {
        let mut reductions: Vec<Reduction> =
            (0..random.usize(..3)).map(|_| REDUCTIONS[random.usize(..REDUCTIONS.len())]).collect();
        reductions.dedup_by_key(|(name, ..)| if *name == "cells" { "bins" } else { name });
        let overlaps = random.u8(..4) == 0;
        Self {
            outer: [Outer::Teams, Outer::Threads, Outer::Threads, Outer::Loop][random.usize(..4)],
            reductions,
            overlaps,
            is_shifted: overlaps && random.bool(),
            has_old_counters: random.u8(..5) == 0,
            counter_type: ["int", "int", "int", "long", "unsigned", "size_t"][random.usize(..6)],
            owner: if random.u8(..6) == 0 { "m->" } else { "" },
            names: 0,
            random,
        }
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.random.u8(..count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// The definition of `AT`. Each coordinate of an inner dimension may be one too small or too large.
    fn layout(&mut self) -> &'static str {
        const APART: [&str; 7] = [
            "(((i) * pitch1 + ((j) + 1)) * pitch2 + ((k) + 1))",
            "((i) * pitch2 * pitch1 + ((k) + 1) * pitch1 + ((j) + 1))",
            "(((i) * (n1 + 2) + ((j) + 1)) * (n2 + 2) + ((k) + 1))",
            "(((i) * (n2 + 2) + ((k) + 1)) * (n1 + 2) + ((j) + 1))",
            "((i) * (n2 + 2) * (n1 + 2) + ((k) + 1) * (n1 + 2) + ((j) + 1))",
            "((((j) + 1) * (n2 + 2) + ((k) + 1)) * n0 + (i))",
            "((((k) + 1) * n0 + (i)) * (n1 + 2) + ((j) + 1))",
        ];
        const OVERLAPPING: [&str; 7] = [
            "((i) * (n1 + 2) * (n2 + 2) + ((j) + 1) * (pitch2 - 2) + ((k) + 1))",
            "((i) * (n1 + 2) * (n2 + 2) + ((j) + 1) * (pitch2 - 3) + ((k) + 1))",
            "((i) * (n1 + 2) * (n2 + 2) + ((k) + 1) * (pitch1 - 3) + ((j) + 1))",
            "((i) * (n1 + 2) * (n2 + 2) + ((j) + 1) * (n2 - 1) + ((k) + 1))",
            "((i) * (n1 + 2) * (n2 + 2) + ((j) + 1) * n2 + ((k) + 1))",
            "((i) * (n1 + 2) * (n2 + 2) + ((k) + 1) * (n1 - 1) + ((j) + 1))",
            "((i) * (n1 + 2) * (n2 + 2) + ((j) + 1) + ((k) + 1))",
        ];
        match (self.overlaps, self.is_shifted) {
            (false, _) => self.pick(&APART),
            // A slice gets room for the shift.
            (true, true) => self.pick(&[
                "(((i) * (n1 + 3) + ((j) + 1)) * (n2 + 2) + ((k) + 1))",
                "(((i) * (n2 + 3) + ((k) + 1)) * (n1 + 2) + ((j) + 1))",
            ]),
            (true, false) => self.pick(&OVERLAPPING),
        }
    }

    fn directive(&mut self, is_collapsed: bool) -> String {
        let mut text = String::from(match self.outer {
            Outer::Teams => "target teams distribute",
            Outer::Threads => "target teams distribute parallel for",
            Outer::Loop => "target teams loop",
        });
        if is_collapsed {
            text += " collapse(2)";
        }
        if self.outer == Outer::Threads {
            text += self.pick(&[
                "",
                "",
                "",
                " schedule(static)",
                " schedule(dynamic, 4)",
                " dist_schedule(static, 2)",
            ]);
        }
        let mut shapes = vec![
            " num_teams(5)",
            " thread_limit(48)",
            " num_teams(1 + n0 % 3) thread_limit(1 + n1 % 2 * 40)",
        ];
        shapes.extend((self.outer == Outer::Threads).then_some(" num_threads(40)"));
        if self.one_in(3) {
            text += self.pick(&shapes);
        }
        if self.has_old_counters {
            text += if is_collapsed { " private(k)" } else { " private(j, k)" };
        }
        self.reductions.iter().for_each(|(_, clause, _)| text += &format!(" reduction({clause})"));
        text
    }

    /// The function, and the statements that call it.
    fn function(mut self, number: usize) -> (String, String) {
        let (layout, is_collapsed) = (self.layout(), !self.overlaps && self.one_in(6));
        let (directive, body) = (self.directive(is_collapsed), self.outer_body(is_collapsed));
        let [n0, n1, n2] = self.sizes();
        let constants =
            if self.one_in(5) { format!("#define n1 {n1}\n#define n2 {n2}\n") } else { String::new() };
        let counters =
            if self.has_old_counters { format!("{} j, k;", self.counter_type) } else { String::new() };
        let restrict = if !self.is_shifted && self.one_in(4) { "restrict" } else { "" };
        let fields = if self.owner.is_empty() {
            ""
        } else {
            ", fields, fields.out[0:0], fields.aux[0:0], fields.in[0:0]"
        };
        let function = format!(
            "
#define AT(i, j, k) {layout}
static void kernel{number}(int n0, int n1, int n2, word *{restrict} out, word *{restrict} aux, word *in) {{
  Fields fields = {{out, aux, in}}, *m = &fields;
  word *cells = bins;
  int pitch1 = n1 + 2, pitch2 = n2 + 2, stride = 1 + n0 % 3;
  {counters}
{constants}#pragma omp target data map(bins{fields})
#pragma omp {directive}
  for (int i = 0; i < n0; i++) {{
{body}  }}
}}
#undef AT
#undef n1
#undef n2
"
        );
        let count = n0 * (n1 + 3) * (n2 + 3) + MARGIN;
        // Shifted arrays are also called apart, so that both entries of a kernel run.
        let inputs: &[&str] = if self.is_shifted { &["in", "out + 1", "out"] } else { &["in"] };
        let calls = inputs.iter().map(|input| {
            format!(
                "  {{
    word *out = numbers({count}, 1), *aux = numbers({count}, 2), *in = numbers({count}, 3);
    start();
#pragma omp target data map(out[:{count}], aux[:{count}], in[:{count}])
    kernel{number}({n0}, {n1}, {n2}, out, aux, {input});
    show(out, aux, {count});
  }}
"
            )
        });
        (function, calls.collect())
    }

    fn sizes(&mut self) -> [usize; 3] {
        self.pick(&[
            [0, 20, 3],
            [1, 70, 20],
            [3, 300, 2],
            [17, 33, 17],
            [40, 16, 5],
            [5, 1, 40],
            [300, 18, 1],
            [9, 40, 33],
            [2, 4200, 1],
        ])
    }
}
