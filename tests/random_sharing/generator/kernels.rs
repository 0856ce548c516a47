//! `main`: its variables, the target regions that work on them, and their checksums.

use super::Generator;
use super::clauses::{Directive, Estate, Role};
use super::globals::{Mapped, Storage};
use super::regions::still_shared;
use super::scope::{Access, Place, Scope};

const GLOBAL_LENGTH: usize = 24;

impl Generator {
    pub fn main(&mut self) -> String {
        let ty = self.usual_type;
        let names = ["ruler", "table", "codes"].map(String::from).into();
        let constants = vec![format!("(unsigned)(code({}) - codes + codes[2])", self.number(0..=7))];
        let mut scope =
            Scope { names, constants, weight: 1, is_roomy: true, is_on_host: true, ..Scope::default() };
        let table = scope.add_object(Access::Write, None);
        scope.places.push(Place::behind("table".into(), ty, GLOBAL_LENGTH, table));
        let (mut text, mut variables) = (self.open_sink(&mut scope, "0"), Vec::new());
        for position in 0..self.number(2..=4) {
            let length = self.pick(&[40, 200, 600]);
            text += &if position == 1 {
                self.declare_elements(&mut scope, ty, length)
            } else {
                self.declare(&mut scope)
            };
            let (object, name) = (scope.objects.len() - 1, scope.names[scope.names.len() - 1].clone());
            variables.push(Mapped { object, name, storage: Storage::Automatic, length: None });
        }
        let mut file_scope = format!("\n{ty} table[{GLOBAL_LENGTH}];\n#pragma omp declare target(table)\n");
        for _ in 0..self.number(1..=2) {
            let (variable, statements) = self.global(&mut scope, &mut file_scope);
            variables.push(variable);
            text += &statements;
        }
        let observed = scope.places.clone();

        // A pointer that the runtime must translate, and that aliases another argument.
        let Mapped { object: array, name: array_name, .. } = variables[1].clone();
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
        format!("{file_scope}\nint main(void) {{\n{}{text}}}\n", self.start_of_main)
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
        for variable in variables {
            maps += &match directive.clause_of(&variable.name) {
                Some("private(" | "firstprivate(") if variable.storage != Storage::DeclareTarget => continue,
                Some("private(" | "firstprivate(") => {
                    directive.before += &format!("#pragma omp target update to({})\n", variable.name);
                    continue;
                }
                _ if writable.contains(&variable.object) => {
                    self.map_both_ways(main, variable, &mut directive)
                }
                _ => self.map_for_reading(variable),
            };
        }
        if name == "target teams" && self.one_in(3) {
            self.add_default(main, &mut directive);
        }
        match name.strip_prefix("target ").filter(|_| self.one_in(3)) {
            Some(inner) => directive.around(&format!("{data}target{maps}\n#pragma omp {inner}"), &body),
            None => directive.around(&format!("{data}{name}{maps}"), &body),
        }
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
            let name = this.pick(&["distribute", "distribute", "distribute parallel for", "loop"]);
            let mut directive = Directive::default();
            let body = this.divided_loop(outer, name, estate, &mut directive);
            directive.around(name, &body)
        });
        format!("{{\n{}{sink}{body}}}\n", directive.opening)
    }
}
