//! Loops whose iterations are divided among teams, threads or lanes.

use super::Generator;
use super::clauses::{Directive, Estate, Role};
use super::scope::{Access, Scope};
use super::statements::HEAVIEST;

impl Generator {
    /// Completes `directive` for the loop construct `name`, and gives the loop.
    pub fn divided_loop(
        &mut self,
        outer: &Scope,
        name: &str,
        estate: &Estate,
        directive: &mut Directive,
    ) -> String {
        let has = |leaf: &str| name.split(' ').any(|word| word == leaf);
        let mut scope = outer.inside_construct();
        scope.replication = estate.replication;
        // Like `simd`, `loop` admits neither synchronisation nor OpenMP's routines (OpenMP 5.2, 10.3).
        scope.is_in_simd = has("simd") || has("loop");
        scope.is_roomy &= !has("parallel") && !has("taskloop") && !scope.is_in_simd;
        if scope.is_in_simd {
            let accumulators = scope.updatable().into_iter().flat_map(|place| place.objects);
            scope.set(&accumulators.collect::<Vec<_>>(), Access::None);
        } else if has("parallel") {
            self.inherit_reductions(&mut scope, directive);
        }

        let mut arrays = Self::unclaimed(&scope, estate);
        arrays.retain(|place| place.length > 1);
        let array = self.pick_recent(&arrays).filter(|_| !self.one_in(5));
        let is_wide = has("for") || has("loop");
        let affordable = if is_wide { most_trips(outer) } else { 5 };
        let most = array.as_ref().map_or(40, |array| array.length).min(affordable);
        let trips = if self.one_in(3) { self.number(1..=most) } else { most };
        scope.weight *= if is_wide && outer.is_roomy { trips.div_ceil(3) } else { trips };

        let may_be_empty = self.one_in(6);
        let (mut headers, index) =
            self.nest(outer, estate.writable, &mut scope, directive, trips, may_be_empty);
        let shows_counter = estate.is_fork && !has("target") && !may_be_empty && self.one_in(2);
        if shows_counter {
            headers = declare_counter_outside(&headers, scope.is_in_simd, outer, directive);
        }
        let k = self.name("k");
        scope.constants.push(k.clone());
        array.into_iter().for_each(|array| scope.take_row(array, &k, trips));
        self.grant(&mut scope, directive, estate, &roles(has, estate.is_fork, may_be_empty));
        self.add_schedules(outer, has, directive);
        if has("taskloop") || name.starts_with("parallel") && self.one_in(4) {
            self.add_default(&scope, directive);
        }
        // Only now, since the clauses above cannot see it.
        scope.names.push(k.clone());
        let skip = if may_be_empty { format!("if ({k} % 5 == 3) continue;\n") } else { String::new() };
        let lag = if has("parallel") && !scope.is_in_simd { self.lag(outer) } else { String::new() };
        let start = if estate.is_fork { k.clone() } else { format!("{} + {k}", outer.sink) };
        let (task, Directive { opening, closing, .. }) = (self.task(scope, &start), &*directive);
        let ends = "}\n".repeat(1 + headers.matches('{').count());
        let nest = format!("{headers}{{\nunsigned {k} = {index};\n{skip}{lag}{opening}{task}{closing}{ends}");
        let keeps_order = directive.sharing.iter().any(|(it, _)| it == "linear(" || it == "lastprivate(");
        if shows_counter || keeps_order || headers.contains('{') || !self.one_in(3) {
            return nest;
        }
        self.transformed(&nest, directive.others.contains("collapse"))
    }

    /// The same iterations, in another order or in other groups.
    fn transformed(&mut self, nest: &str, is_collapsed: bool) -> String {
        let choices = match is_collapsed {
            true => [
                "interchange",
                "tile sizes(2, 3)",
                "tile sizes(5, 1)",
                "reverse",
                "interchange\n#pragma omp reverse",
            ],
            false => ["unroll partial(3)", "tile sizes(4)", "tile sizes(33)", "reverse", "fuse"],
        };
        match self.pick(&choices) {
            "fuse" => format!("#pragma omp fuse\n{{\nfor (int idle = 0; idle < 5; idle++) {{}}\n{nest}}}\n"),
            name => format!("#pragma omp {name}\n{nest}"),
        }
    }

    /// The headers of loops with at most `trips` iterations in all, and an expression that numbers these. They may
    /// leave a brace open.
    fn nest(
        &mut self,
        outer: &Scope,
        writable: &[usize],
        scope: &mut Scope,
        directive: &mut Directive,
        trips: usize,
        may_be_empty: bool,
    ) -> (String, String) {
        let columns = if trips >= 4 && self.one_in(4) { self.number(2..=trips / 2) } else { 1 };
        let mut rows = (trips / columns).to_string();
        if may_be_empty || self.one_in(3) {
            // In a region, other threads may have begun the loop by the time that this one counts it.
            let mut wary = outer.clone();
            wary.set(writable, Access::None);
            let (count, least) = (self.variable_name(scope, "n"), usize::from(!may_be_empty));
            directive.before +=
                &format!("int {count} = {rows} - {} % ({rows} + 1 - {least});\n", self.value(&wary));
            rows = count;
        }
        let (header, row) = self.header(&rows);
        if columns == 1 {
            return (header, row);
        }
        directive.others += " collapse(2)";
        let (inner_header, column) = self.header(&columns.to_string());
        let (first, start) = (format!("({row}) * {columns}"), self.name("first"));
        let between = match self.number(0..=3) {
            0 => format!("unsigned {start} = {first};"),
            1 => format!("unsigned {start};\n{start} = {first};"),
            _ => return (format!("{header}\n{inner_header}"), format!("{first} + ({column})")),
        };
        (format!("{header}{{\n{between}\n{inner_header}"), format!("{start} + ({column})"))
    }

    /// A header for `n` iterations, and an expression that counts them from zero.
    fn header(&mut self, n: &str) -> (String, String) {
        let i = self.name("i");
        let (header, index) = match self.number(0..=11) {
            0 => (format!("int {i} = {n} - 1; {i} >= 0; {i}--"), i),
            1 => (format!("long {i} = -7; {i} <= 3 * {n} - 9; {i} += 3"), format!("({i} + 7) / 3")),
            2 => (format!("unsigned {i} = 2 * {n} + 1; 1 < {i}; {i} = {i} - 2"), format!("{i} / 2 - 1")),
            3 => (format!("u64 {i} = -1ul - {n}; {i} != -1ul; ++{i}"), format!("-2ul - {i}")),
            4 => (format!("u8 {i} = 9; {i} < 9 + {n}; {i}++"), format!("{i} - 9")),
            5 => (
                format!("const char *{i} = ruler; {i} < ruler + 4 * {n}; {i} += 4"),
                format!("({i} - ruler) / 4"),
            ),
            6 => (
                format!("int {i} = 2147483000; {i} < 2147483000 + {n}; {i} = 1 + {i}"),
                format!("{i} - 2147483000"),
            ),
            _ => (format!("int {i} = 0; {i} < {n}; {i}++"), i),
        };
        (format!("for ({header}) "), index)
    }

    fn add_schedules(&mut self, outer: &Scope, has: impl Fn(&str) -> bool, directive: &mut Directive) {
        let chunk = self.pick(&["", "", ", 1", ", 2", ", 7", ", 40"]);
        if has("distribute") && self.one_in(3) {
            directive.others += &format!(" dist_schedule(static{chunk})");
        }
        if has("for") && self.one_in(2) {
            let kind = self.pick(&["static", "static", "dynamic", "guided", "auto", "runtime"]);
            let chunk = if ["auto", "runtime"].contains(&kind) { "" } else { chunk };
            directive.others += &format!(" schedule({kind}{chunk})");
        }
        if has("parallel") {
            self.add_thread_count(outer, directive);
        }
    }
}

/// Moves the declaration of an `int` counter in front of the construct, and observes it afterwards.
fn declare_counter_outside(
    headers: &str,
    keeps_value: bool,
    outer: &Scope,
    directive: &mut Directive,
) -> String {
    let Some(rest) = headers.strip_prefix("for (int ") else { return headers.into() };
    let counter = rest.split(' ').next().unwrap_or_default();
    directive.before += &format!("int {counter} = 77;\n");
    if !keeps_value {
        directive.before += &format!("KEEP({counter});\n");
        directive.after += &format!("RESTORE({counter});\n");
    }
    directive.after += &outer.fold(counter);
    format!("for ({rest}")
}

pub fn most_trips(scope: &Scope) -> usize {
    (4 * HEAVIEST / scope.weight).clamp(2, 200)
}

fn roles(has: impl Fn(&str) -> bool, is_fork: bool, may_be_empty: bool) -> Vec<Role> {
    // `critical` and locks do not exclude other teams, and `distribute` has no `reduction` of its own.
    let (spans_teams, has_lanes) = (has("distribute"), has("simd") || has("loop"));
    let reduces = !spans_teams || has("teams");
    // The `lastprivate` of `loop` is for its counters alone.
    let has_last = !may_be_empty && !has("loop");
    let offers = [
        (Role::Private, true),
        (Role::ReadOnlyCopy, has("for") || has("taskloop") || spans_teams),
        (Role::Lastprivate, has_last),
        (Role::Linear, has_last && !spans_teams && !has("taskloop")),
        (Role::Reduction, reduces),
        (Role::Reduction, reduces),
        (Role::LogicalReduction, reduces && is_fork),
        (Role::Atomic, !has_lanes),
        (Role::Critical, !spans_teams && !has_lanes),
        (Role::Lock, !spans_teams && !has_lanes && is_fork && !has("target")),
    ];
    offers.into_iter().filter_map(|(role, is_allowed)| is_allowed.then_some(role)).collect()
}
