//! The body of a nest's outer loop.

use super::{Kernel, Outer};

const COUNTERS: [&str; 2] = ["j", "k"];
const PLAIN_HEADERS: [&str; 8] = [
    "$; #--;",
    "$; --# >= 0;",
    "-1; ++# < $;",
    "0; # < $; # += stride",
    "0; # < i + 17 && # < $; #++",
    "$ - 1; # >= i - 9 && # >= 1; #--",
    "MAX(i - 20, 0); # < MIN(MIN(i + 20, $), 60); #++",
    "0; # < MAX($ - i, 0); #++",
];

/// What the code around a statement allows it.
#[derive(Clone, Default)]
struct Scope {
    /// For each inner dimension, whether a loop over it is open, and whether a directive keeps its iterations apart.
    is_open: [bool; 2],
    is_apart: [bool; 2],
    /// The variables that it may read, and those that it may write too.
    readable: Vec<String>,
    writable: Vec<String>,
    /// The variables that it may only add to.
    sums: Vec<String>,
    /// Inside `simd` or `loop`, which allow few directives.
    is_restricted: bool,
    has_region: bool,
}

impl Scope {
    fn is_concurrent(&self) -> bool {
        self.is_apart.contains(&true)
    }
}

impl Kernel {
    pub(super) fn outer_body(&mut self, is_collapsed: bool) -> String {
        let mut scope = Scope {
            is_restricted: self.outer == Outer::Loop,
            has_region: self.outer != Outer::Teams,
            ..Scope::default()
        };
        if !is_collapsed {
            return self.block(&mut scope, 3);
        }
        (scope.is_open[0], scope.is_apart[0]) = (true, true);
        let bounds = self.pick(&["0; j < n1", "0; j < i", "i; j < n1", "0; j <= i"]);
        format!("for ({} = {bounds}; j++) if (j < n1) {{\n{}}}\n", self.counter(0), self.block(&mut scope, 2))
    }

    fn counter(&self, dimension: usize) -> String {
        let ty = if self.has_old_counters { "" } else { self.counter_type };
        format!("{ty} {}", COUNTERS[dimension])
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// Most blocks are one loop and little else, since that is what can be spread.
    fn block(&mut self, scope: &mut Scope, depth: u32) -> String {
        let mut text = String::new();
        if self.one_in(3) {
            let (name, value) = (self.name("w"), self.value(scope));
            text += &format!("word {name} = {value};\n");
            scope.readable.push(name.clone());
            scope.writable.extend(self.one_in(2).then_some(name));
        }
        let has_room = depth > 0 && scope.is_open.contains(&false);
        if !has_room || scope.is_open.contains(&true) && self.one_in(2) {
            return text + &String::from_iter((0..self.random.usize(1..3)).map(|_| self.statement(scope)));
        }
        for turn in 0..self.pick(&[1, 1, 1, 2]) {
            if self.one_in(8) {
                text += &self.statement(scope);
            }
            let guard = if turn == 0 && self.one_in(8) { "if (i % 3)" } else { "" };
            text += &format!("{guard} {{\n{}}}\n", self.any_loop(scope, depth - 1));
        }
        if self.one_in(6) { text + &self.statement(scope) } else { text }
    }

    fn coordinate(&mut self, scope: &Scope, dimension: usize, is_free: bool) -> String {
        let (counter, size) = (COUNTERS[dimension], format!("n{}", dimension + 1));
        match (scope.is_open[dimension], is_free && self.one_in(5)) {
            (false, false) => "0".into(),
            (false, true) => self.pick(&["1".into(), format!("{size} - 1")]),
            (true, false) => counter.into(),
            (true, true) => {
                let forms = [
                    "# + 1",
                    "# - 1",
                    "$ - 1 - #",
                    "# / 2",
                    "0",
                    "(# + 1) % $",
                    "(# + $ - 1) % $",
                    "(# + 2 * $) % $",
                    "# * 7 % $",
                ];
                self.pick(&forms).replace('#', counter).replace('$', &size)
            }
        }
    }

    fn element(&mut self, scope: &Scope, array: &str) -> String {
        let [j, k] = [0, 1]
            .map(|dimension| self.coordinate(scope, dimension, array == "in" || !scope.is_apart[dimension]));
        format!("{}{array}[AT(i, {j}, {k})]", self.owner)
    }

    fn value(&mut self, scope: &Scope) -> String {
        let array = self.pick(&["in", "in", "in", "out", "aux"]);
        let mut value = self.element(scope, array);
        if !scope.readable.is_empty() && self.one_in(2) {
            value += &format!(" + {}", self.pick(&scope.readable));
        }
        value
    }

    fn statement(&mut self, scope: &Scope) -> String {
        let (value, array) = (self.value(scope), self.pick(&["out", "out", "aux"]));
        match self.random.u8(..10) {
            0..=2 if !self.reductions.is_empty() => {
                let (.., statement) = self.pick(&self.reductions.clone());
                format!("{{ word v = {value}; {} }}\n", statement.replace('@', "v"))
            }
            3 | 4 if !scope.sums.is_empty() => format!("{} += {value};\n", self.pick(&scope.sums)),
            3 if !scope.writable.is_empty() => {
                format!("{0} = {0} * 3 + {value};\n", self.pick(&scope.writable))
            }
            2 | 4 if !scope.writable.is_empty() => {
                format!("{} {} {value};\n", self.pick(&scope.writable), self.pick(&["=", "+=", "-=", "^="]))
            }
            5 if !scope.is_restricted => {
                format!("#pragma omp atomic\n{} += 5;\n", self.element(scope, array))
            }
            6 => format!("{} += {value};\n", self.element(scope, array)),
            7 => format!("if (({value}) % 3) {} ^= 9;\n", self.element(scope, array)),
            _ => format!("{} = 3 * ({value}) + 1;\n", self.element(scope, array)),
        }
    }

    fn any_loop(&mut self, scope: &Scope, depth: u32) -> String {
        let dimension = match scope.is_open {
            [false, false] => usize::from(self.one_in(4)),
            [is_open, _] => usize::from(is_open),
        };
        let may_start_region = !scope.has_region && !scope.is_restricted && !self.overlaps;
        match self.random.u8(..20) {
            0..=4 if !self.overlaps => self.concurrent_loop(scope, dimension, depth),
            5 | 6 => self.lockstep_loop(scope, dimension),
            7 => self.ordered_sum(scope, dimension),
            8 => self.called_loop(scope, dimension),
            9 if !self.overlaps && !scope.is_restricted => self.scan(scope, dimension),
            10 if may_start_region => self.merged_region(scope, dimension),
            11 if !scope.is_concurrent() && self.reductions.iter().any(|it| it.0 == "total") => {
                // The difference does not depend on what other iterations have added.
                let (body, result) = (self.plain_loop(scope, dimension, depth), self.element(scope, "aux"));
                format!("word before = total;\n{body}{result} = total - before;\n")
            }
            12 => self.integer_sum(scope, dimension, depth),
            13 => self.pointer_loop(scope, dimension),
            14 => self.scratch_loop(scope, dimension),
            _ => self.plain_loop(scope, dimension, depth),
        }
    }

    fn size(&self, dimension: usize) -> String {
        format!("n{}", dimension + 1)
    }

    fn header(&mut self, dimension: usize) -> String {
        self.header_or(dimension, &[])
    }

    /// The `others` are forms that no directive allows.
    fn header_or(&mut self, dimension: usize, others: &[&str]) -> String {
        let mut forms = vec![
            "0; # < $; #++",
            "0; # < $; #++",
            "0; # < $; ++#",
            "0; # != $; #++",
            "1; # < $; # += 1",
            "0; # < $; # += 2",
            "i % 3; # < $; #++",
            "0; # < $ - i % 2; #++",
            "0; # < ($ < i + 17 ? $ : i + 17); #++",
        ];
        if matches!(self.counter_type, "int" | "long") {
            forms.extend(others);
            forms.extend(["$ - 1; # >= 0; #--", "0; # <= $ - 1; #++", "$ - 1; # > 0; # -= 3"]);
        }
        let form = self.pick(&forms).replace('#', COUNTERS[dimension]).replace('$', &self.size(dimension));
        format!("for ({} = {form})", self.counter(dimension))
    }

    fn inside(scope: &Scope, dimension: usize) -> Scope {
        let mut inner = scope.clone();
        inner.is_open[dimension] = true;
        inner
    }

    fn plain_loop(&mut self, scope: &Scope, dimension: usize, depth: u32) -> String {
        let header = self.header_or(dimension, &PLAIN_HEADERS);
        let body = self.block(&mut Self::inside(scope, dimension), depth);
        let (counter, size) = (COUNTERS[dimension], self.size(dimension));
        match self.random.u8(..20) {
            0 => format!("{header} {{\n{body}if ({counter} == 17) break;\n}}\n"),
            1 => format!("{header} {{\nif ({counter} % 4 == 1) continue;\n{body}}}\n"),
            2 => format!(
                "{} = 0;\nwhile ({counter} < n{}) {{\n{{\n{body}}}\n{counter}++;\n}}\n{} += {counter};\n",
                self.counter(dimension),
                dimension + 1,
                self.element(scope, "aux")
            ),
            3 | 4 => {
                let (moved, result) =
                    (self.name("moved"), self.element(&Self::inside(scope, dimension), "aux"));
                let after = if self.one_in(3) {
                    format!("{} += {moved};\n", self.element(scope, "aux"))
                } else {
                    String::new()
                };
                let (ty, step) = (self.pick(&["long", "int", "unsigned"]), self.pick(&["-= 2", "+= stride"]));
                format!(
                    "{ty} {moved} = i;\n{header} {{\n{body}{result} += {moved};\n{moved} {step};\n}}\n{after}"
                )
            }
            5 | 6 => {
                // Blocks that are longer than their step overlap.
                let (start, (step, length)) = (
                    self.name("start"),
                    self.pick(&[
                        ("16", "16"),
                        ("16", "16"),
                        ("16", "17"),
                        ("20", "18"),
                        ("stride", "stride"),
                    ]),
                );
                format!(
                    "for (int {start} = 0; {start} < {size}; {start} += {step})\n\
                     for ({} = {start}; {counter} < MIN({start} + {length}, {size}); {counter}++) {{\n{body}}}\n",
                    self.counter(dimension)
                )
            }
            7 => format!("for ({} = {size}; {counter}-- > 0;) {{\n{body}}}\n", self.counter(dimension)),
            _ => format!("{header} {{\n{body}}}\n"),
        }
    }

    /// The clauses that a loop with a directive needs, for what the code around it reduces.
    fn inherited_clauses(&self, scope: &Scope, dimension: usize) -> String {
        let reduced = self
            .reductions
            .iter()
            .map(|it| it.1.to_owned())
            .chain(scope.sums.iter().map(|sum| format!("+: {sum}")));
        let other = 1 - dimension;
        let private = (self.has_old_counters && !scope.is_open[other])
            .then(|| format!(" private({})", COUNTERS[other]));
        reduced.map(|clause| format!(" reduction({clause})")).chain(private).collect()
    }

    fn concurrent_loop(&mut self, scope: &Scope, dimension: usize, depth: u32) -> String {
        let mut directives =
            vec!["simd", "loop", "loop bind(thread)", "simd order(concurrent)", "simd safelen(8)"];
        if !scope.is_restricted && !scope.has_region {
            directives.extend(["parallel for"; 3].into_iter().chain([
                "parallel loop",
                "parallel for schedule(static)",
                "parallel for schedule(dynamic, 3)",
            ]));
        }
        let directive = self.pick(&directives);
        let mut inner = Self::inside(scope, dimension);
        (inner.is_apart[dimension], inner.writable) = (true, Vec::new());
        inner.is_restricted |= !directive.starts_with("parallel for");
        inner.has_region |= directive.starts_with("parallel");
        let sum = self.one_in(2).then(|| self.name("s"));
        inner.sums.extend(sum.clone());
        let (clauses, header) = (self.inherited_clauses(&inner, dimension), self.header(dimension));
        let added =
            sum.as_ref().map_or(String::new(), |sum| format!("{sum} += {};\n", self.element(&inner, "in")));
        let text = format!(
            "#pragma omp {directive}{clauses}\n{header} {{\n{added}{}}}\n",
            self.block(&mut inner, depth)
        );
        let Some(sum) = sum else { return text };
        let result = self.element(scope, "aux");
        format!("word {sum} = 2;\n{text}{result} += {sum};\n")
    }

    /// `simd` keeps a dependence on an earlier statement of an earlier iteration, or on an operand of the same statement.
    fn lockstep_loop(&mut self, scope: &Scope, dimension: usize) -> String {
        let (counter, size, owner) = (COUNTERS[dimension], self.size(dimension), self.owner);
        let other = if scope.is_open[1 - dimension] { COUNTERS[1 - dimension] } else { "0" };
        let at = |array: &str, shift: &str| match dimension {
            0 => format!("{owner}{array}[AT(i, {counter}{shift}, {other})]"),
            _ => format!("{owner}{array}[AT(i, {other}, {counter}{shift})]"),
        };
        // Where rows overlap, only the neighbours in one row are known.
        let bodies = [
            format!("{} = {} + 1;", at("out", ""), at("out", " + 1")),
            format!("{} += 3; {} = {};", at("out", ""), at("aux", ""), at("out", " - 1")),
            format!("{} = 5 * {};", at("out", ""), at("in", "")),
        ];
        let safelen = if self.overlaps && !self.is_shifted { " safelen(1)" } else { "" };
        format!(
            "#pragma omp simd{safelen}\nfor ({} = 0; {counter} < {size}; {counter}++) {{ {} }}\n",
            self.counter(dimension),
            self.pick(&bodies)
        )
    }

    /// A plain loop that adds to a variable, and sometimes looks at it too.
    fn integer_sum(&mut self, scope: &Scope, dimension: usize, depth: u32) -> String {
        let (name, mut inner) = (self.name("count"), Self::inside(scope, dimension));
        let step = self.pick(&[
            "# += @;",
            "if (@ % 3) #++;",
            "# = @ + # - 1;",
            "# *= @ | 1;",
            "# ^= @;",
            "# = @ - #;",
        ]);
        let step = step.replace('#', &name).replace('@', &self.element(&inner, "in"));
        inner.writable.extend(self.one_in(3).then(|| name.clone()));
        inner.readable.extend(self.one_in(6).then(|| name.clone()));
        let rest = if self.one_in(2) { self.block(&mut inner, depth) } else { String::new() };
        let (header, result) = (self.header_or(dimension, &PLAIN_HEADERS), self.element(scope, "aux"));
        format!("word {name} = 3;\n{header} {{\n{step}\n{rest}}}\n{result} += {name};\n")
    }

    /// A sum whose rounding shows its order.
    fn ordered_sum(&mut self, scope: &Scope, dimension: usize) -> String {
        let (header, term) = (self.header(dimension), self.element(&Self::inside(scope, dimension), "in"));
        format!(
            "double sum = 0;\n{header} sum += 1.0 / ({term} % 1000 + 1);\n{} = bits_of(sum);\n",
            self.element(scope, "aux")
        )
    }

    /// A loop that fills an array from outside it, perhaps only in part, and then reads that.
    fn scratch_loop(&mut self, scope: &Scope, dimension: usize) -> String {
        let (header, inside) = (self.header(dimension), Self::inside(scope, dimension));
        let fill = self.pick(&[
            "for (int e = 0; e < 4; e++) t[e] = v + e;",
            "for (int e = 1; e >= 0; e--) for (int f = 0; f < 2; f++) t[f * 2 + e] = v + e;",
            "t[3] = v; for (int e = 0; e < 3; e++) { t[e] = v; t[e] *= e; }",
            "t[0] = v, t[1] = t[0] + 1, t[2] = t[1] * 3, t[3] = 5;",
            "for (int e = 0; e < 3; e++) t[e] = v + e; t[3] += v;",
            "for (int e = 0; e < 4; e++) t[e] = v + t[3 - e];",
            "for (int e = 0; e < 4; e += 3) t[e] = v + t[1]; t[1] = v;",
            "for (int e = 0; e < 4; e++) if ((v + e) % 3) t[e] = v;",
            "t[v % 4] = v;",
        ]);
        let (value, result) = (self.value(&inside), self.element(&inside, "out"));
        let after =
            if self.one_in(4) { format!("{} += t[1];\n", self.element(scope, "aux")) } else { String::new() };
        format!(
            "word t[4] = {{7}};\n{header} {{\nword v = {value};\n{fill}\n{result} = {};\n}}\n{after}",
            self.pick(&["t[v / 4 % 4]", "t[0] + t[3]"])
        )
    }

    /// The index of a row's first element, and the distance to the next.
    fn row(scope: &Scope, dimension: usize) -> (String, String) {
        let other = if scope.is_open[1 - dimension] { COUNTERS[1 - dimension] } else { "0" };
        let [first, second] = ["0", "1"].map(|own| {
            if dimension == 0 { format!("AT(i, {own}, {other})") } else { format!("AT(i, {other}, {own})") }
        });
        let gap = format!("(long){second} - (long){first}");
        (first, gap)
    }

    /// A loop that walks along a row by pointers, or through a part of it with a step of one.
    fn pointer_loop(&mut self, scope: &Scope, dimension: usize) -> String {
        let ((first, gap), size, owner) = (Self::row(scope, dimension), self.size(dimension), self.owner);
        let walk = self.pick(&[
            "for (; to < end; to += gap, from += gap) *to += 3 * *from;",
            "for (int left = $; left--; to += gap, from += gap) *to += 3 * *from;",
            "if (gap == 1) while (to != end) *to++ += 3 * *from++;",
            "if (gap == 1) for (; from < last; from++) *to++ += 3 * *from;",
            "if (gap == 1) while (end > to) *--end += 3 * *--last;",
        ]);
        let after = if self.one_in(4) {
            format!("{} += end - to;\n", self.element(scope, "aux"))
        } else {
            String::new()
        };
        let source = self.pick(&["in", "in", "out"]);
        format!(
            "long gap = {gap};\nword *to = &{owner}out[{first}], *end = to + {size} * gap;\n\
             word *from = &{owner}{source}[{first}] - {}, *last = from + {size} * gap;\n{}\n{after}",
            self.pick(&["0", "0", "gap"]),
            walk.replace('$', &size)
        )
    }

    fn called_loop(&mut self, scope: &Scope, dimension: usize) -> String {
        let (first, gap) = Self::row(scope, dimension);
        let (row, owner) = (format!("{}, {gap}", self.size(dimension)), self.owner);
        match self.one_in(2) {
            true => format!("shift_row({row}, &{owner}out[{first}], &{owner}in[{first}]);\n"),
            false => format!("{} = sum_row({row}, &{owner}in[{first}]);\n", self.element(scope, "aux")),
        }
    }

    fn scan(&mut self, scope: &Scope, dimension: usize) -> String {
        let mut inner = Self::inside(scope, dimension);
        inner.is_apart[dimension] = true;
        let (input, output) = (
            format!("run += {};", self.element(&inner, "in")),
            format!("{} = run;", self.element(&inner, "out")),
        );
        let phases = match self.one_in(2) {
            true => format!("{input}\n#pragma omp scan inclusive(run)\n{output}"),
            false => format!("{output}\n#pragma omp scan exclusive(run)\n{input}"),
        };
        let (header, result) = (self.header(dimension), self.element(scope, "aux"));
        let directive = if scope.has_region || self.one_in(2) { "simd" } else { "parallel for" };
        format!(
            "word run = 7;\n#pragma omp {directive} reduction(inscan, +: run)\n{header} {{\n{phases}\n}}\n{result} = run;\n"
        )
    }

    /// A region whose threads merge their own results in a `critical` section.
    fn merged_region(&mut self, scope: &Scope, dimension: usize) -> String {
        let (header, term) = (self.header(dimension), self.element(&Self::inside(scope, dimension), "in"));
        let (schedule, (own, merge)) = (
            self.pick(&["", " schedule(static)", " nowait"]),
            self.pick(&[("mine", "mine"), ("*own", "*own"), ("mine", "*own")]),
        );
        let pointer = if merge == "mine" { "" } else { ", *own = &mine" };
        let (result, more) =
            (self.element(scope, "aux"), self.pick(&["", "#pragma omp critical\nmerged += mine;\n"]));
        format!(
            "word merged = 1;\n#pragma omp parallel\n{{\nword mine = 0{pointer};\n#pragma omp for{schedule}\n{header} {own} += {term};\n\
             #pragma omp critical\nmerged += {merge};\n{more}}}\n{result} = merged;\n"
        )
    }
}
