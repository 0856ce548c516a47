//! `main`: its variables, the target regions that work on them, and their checksums.

use super::Generator;
use super::clauses::{Directive, Estate, Role};
use super::regions::still_shared;
use super::scope::{Access, ObjectId, Place, Scope};

const GLOBAL_LENGTH: usize = 24;

/// One of `main`'s variables, by name.
type Mapped = (ObjectId, String);

impl Generator {
    pub fn main(&mut self) -> String {
        let ty = self.usual_type;
        let names = vec!["ruler".into(), "table".into()];
        let mut scope = Scope { names, weight: 1, is_roomy: true, is_on_host: true, ..Scope::default() };
        let table = scope.add_object(Access::Write, None);
        scope.places.push(Place::behind("table".into(), ty, GLOBAL_LENGTH, table));
        let (mut text, mut variables) = (self.open_sink(&mut scope, "0"), Vec::new());
        for position in 0..self.number(3..=5) {
            let length = self.pick(&[40, 200, 600]);
            text += &if position == 1 {
                self.declare_elements(&mut scope, ty, length)
            } else {
                self.declare(&mut scope)
            };
            variables.push((scope.objects.len() - 1, scope.names[scope.names.len() - 1].clone()));
        }
        let observed = scope.places.clone();

        // A pointer that the runtime must translate, and that aliases another argument.
        let (array, array_name) = variables[1].clone();
        let mut data = String::new();
        if self.one_in(3) {
            let pointer = self.variable_name(&mut scope, "p");
            text += &format!("{ty} *{pointer} = {array_name} + 3;\n");
            scope.places.push(Place::behind(format!("({pointer})"), ty, 30, array));
            data = format!("target data map({array_name})\n#pragma omp ");
        }
        for _ in 0..self.pick(&[1, 1, 1, 2]) {
            self.fuel = self.number(2..=7);
            text += &self.kernel(&scope, &variables, &data);
        }
        for place in observed {
            text += &self.observe(&scope, &place);
            text += &format!("printf(\"{} %u\\n\", {1});\n{1} = 0;\n", place.element(""), scope.sink);
        }
        format!(
            "\n{ty} table[{GLOBAL_LENGTH}];\n#pragma omp declare target(table)\n\nint main(void) {{\n{text}}}\n"
        )
    }

    fn kernel(&mut self, main: &Scope, variables: &[Mapped], data: &str) -> String {
        let (mut writable, mut directive) = (main.owned(), Directive::default());
        writable.retain(|_| !self.one_in(5));
        let estate = Estate { writable: &writable, is_fork: true, replication: 0 };
        let name = self.pick(&[
            "target",
            "target",
            "target",
            "target teams",
            "target teams",
            "target teams distribute",
            "target teams distribute",
            "target teams distribute",
            "target teams distribute parallel for",
            "target parallel",
            "target parallel for",
            "target parallel loop",
            "target teams loop",
        ]);
        let body = match name {
            "target" => self.initial_thread(main, &estate, &mut directive),
            "target teams" => self.league(main, &estate, &mut directive),
            "target parallel" => self.region(main, &estate, &mut directive, true),
            _ => self.divided_loop(main, name, &estate, &mut directive),
        };
        if name == "target teams" || name.contains("teams") && self.one_in(2) {
            directive.others += &format!(" num_teams({})", self.number(1..=4));
        }
        if name.contains("teams") && self.one_in(2) {
            let known = self.pick(&[1, 3, 31, 32, 33, 50, 64, 97]).to_string();
            let computed = format!("1 + ({} + {known}) % 90", main.sink);
            directive.others += &format!(" thread_limit({})", self.pick(&[&known, &known, &computed]));
        }
        let mut maps = " map(always, tofrom: table)".to_owned();
        for (object, variable) in variables {
            match directive.clause_of(variable) {
                Some("private(" | "firstprivate(") => {}
                _ if writable.contains(object) => maps += &self.map_both_ways(variable, &mut directive),
                _ if self.one_in(2) => maps += &format!(" map(to: {variable})"),
                _ => {}
            }
        }
        if name == "target teams" && self.one_in(3) {
            self.add_default(main, &mut directive);
        }
        match name.strip_prefix("target ").filter(|_| self.one_in(3)) {
            Some(inner) => directive.around(&format!("{data}target{maps}\n#pragma omp {inner}"), &body),
            None => directive.around(&format!("{data}{name}{maps}"), &body),
        }
    }

    /// A clause, and the constructs around the region, that bring `variable` to the device and back.
    fn map_both_ways(&mut self, variable: &str, directive: &mut Directive) -> String {
        let (before, clause, after): (&[&str], _, &[&str]) = match self.number(0..=7) {
            0 => (&["enter data map(to: @)"], "map(alloc: @)", &["exit data map(from: @)"]),
            1 => (
                &["enter data map(alloc: @)", "update to(@)"],
                "map(present, tofrom: @)",
                &["update from(@)", "exit data map(release: @)"],
            ),
            2 => (
                &["enter data map(alloc: @)", "enter data map(alloc: @)"],
                "map(always, tofrom: @)",
                &["exit data map(delete: @)"],
            ),
            3 => (&[], "map(to: @) map(from: @)", &[]),
            _ => (&[], "map(@)", &[]),
        };
        let spell = |constructs: &[&str]| -> String {
            constructs
                .iter()
                .map(|it| format!("#pragma omp target {}\n", it.replace('@', variable)))
                .collect()
        };
        directive.before += &spell(before);
        directive.after.insert_str(0, &spell(after));
        format!(" {}", clause.replace('@', variable))
    }

    fn initial_thread(&mut self, main: &Scope, estate: &Estate, directive: &mut Directive) -> String {
        let mut scope = Scope { is_alone: true, ..main.inside_construct() };
        if self.one_in(2) {
            self.grant(&mut scope, directive, estate, &[Role::Private, Role::Firstprivate]);
        }
        scope.set(&still_shared(&scope, estate), Access::Write);
        format!("{{\n{}{}}}\n", directive.opening, self.task(scope, "1"))
    }

    fn league(&mut self, main: &Scope, estate: &Estate, directive: &mut Directive) -> String {
        let mut scope = Scope { is_in_teams: true, replication: 1, weight: 3, ..main.inside_construct() };
        let roles = [Role::Private, Role::Firstprivate, Role::Firstprivate, Role::Reduction, Role::Atomic];
        self.grant(&mut scope, directive, estate, &roles);
        let (shared, sink) = (still_shared(&scope, estate), self.open_sink(&mut scope, "3"));
        let body = self.interleave(&mut scope, &shared, |this, outer, estate, _| {
            let name = this.pick(&["distribute", "distribute", "distribute parallel for"]);
            let mut directive = Directive::default();
            let body = this.divided_loop(outer, name, estate, &mut directive);
            directive.around(name, &body)
        });
        format!("{{\n{}{sink}{body}}}\n", directive.opening)
    }
}
