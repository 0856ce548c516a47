//! Sequential code.

use super::Generator;
use super::scope::{Access, Place, Scope};

/// Code that runs more often than this has no loops or regions of its own.
pub const HEAVIEST: usize = 400;

impl Generator {
    /// Statements in a scope of their own, whose variables are folded into the sink when it ends.
    pub fn statements(&mut self, outer: &Scope) -> String {
        let mut scope = outer.clone();
        let has_block = !scope.is_in_simd && !scope.is_on_host && !self.avoids_pointers && self.one_in(8);
        let [mut text, freeing] = if has_block { self.declare_block(&mut scope) } else { Default::default() };
        text.extend((0..self.number(0..=2)).map(|_| self.declaration(&mut scope)));
        for _ in 0..self.number(1..=if self.fuel > 0 { 4 } else { 1 }) {
            text += &self.statement(&mut scope);
        }
        text + &self.observe_since(outer, &scope) + &freeing
    }

    pub fn observe_since(&mut self, outer: &Scope, inner: &Scope) -> String {
        let own = inner.places[outer.places.len()..].iter().filter(|place| place.is_direct);
        own.map(|place| self.observe(inner, place)).collect()
    }

    pub fn declaration(&mut self, scope: &mut Scope) -> String {
        let alias =
            if self.one_in(if self.avoids_pointers { 12 } else { 2 }) { self.alias(scope) } else { None };
        alias.unwrap_or_else(|| self.declare(scope))
    }

    fn block(&mut self, scope: &Scope) -> String {
        format!("{{\n{}}}", self.statements(scope))
    }

    pub fn statement(&mut self, scope: &mut Scope) -> String {
        self.work += scope.weight;
        let may_nest = self.fuel > 0 && scope.weight <= HEAVIEST && !scope.is_in_simd;
        if may_nest && !self.one_in(3) {
            self.fuel -= 1;
            return self.compound(scope);
        }
        let special = match self.number(0..=13) {
            0 => Some(self.declaration(scope)),
            1 if !scope.is_in_simd => self.atomic(scope),
            2 => self.swap_pointers(scope),
            3 => self.copy_elements(scope),
            4 if scope.is_alone => Some(format!("printf(\"%u\\n\", {});\n", self.value(scope))),
            5 | 6 => {
                self.pick_recent(&scope.exits).map(|exit| format!("if ({}) {exit}\n", self.condition(scope)))
            }
            7 | 8 if !scope.is_in_simd => self.call(scope),
            9 if !scope.is_in_teams && !scope.is_in_simd && self.one_in(8) => {
                Some(format!("omp_set_num_threads({});\n", self.pick(&[1, 3, 32, 41])))
            }
            _ => None,
        };
        special.unwrap_or_else(|| self.assignment(scope))
    }

    fn assignment(&mut self, scope: &Scope) -> String {
        let value = self.value(scope);
        self.consume(scope, &value)
    }

    pub fn consume(&mut self, scope: &Scope, value: &str) -> String {
        match self.pick_recent(&scope.updatable()) {
            Some(place) if !self.one_in(5) => self.update(scope, &place, value),
            _ => scope.fold(value),
        }
    }

    fn compound(&mut self, scope: &mut Scope) -> String {
        if scope.is_roomy && self.one_in(8) {
            return self.overwrite_after_reading(scope);
        }
        // Regions matter most where they have several threads, which is in a team's own code.
        if self.one_in(if scope.is_roomy { 2 } else { 4 }) {
            return self.fork(scope);
        }
        let condition = self.condition(scope);
        match self.number(0..=15) {
            12..=14 if !scope.is_in_teams => self.tasks(scope),
            11 | 15 => self.doacross(scope),
            0 => format!("if ({condition}) {}\n", self.block(scope)),
            1 => format!("if ({condition}) {} else {}\n", self.block(scope), self.block(scope)),
            2..=4 => self.sequential_loop(scope),
            5 => self.switch(scope),
            6 => {
                let (label, mut inner) = (self.name("out"), scope.clone());
                inner.exits.push(format!("goto {label};"));
                format!("{}\n{label}:;\n", self.block(&inner))
            }
            7 | 8 => self.region_in_block(scope) + &self.region_in_block(scope),
            _ => self.call(scope).unwrap_or_else(|| self.fork(scope)),
        }
    }

    /// The variables of two of these can take turns at the same bytes.
    fn region_in_block(&mut self, outer: &Scope) -> String {
        let mut scope = outer.clone();
        let text = self.declare(&mut scope) + &self.fork(&mut scope);
        let observation = if self.one_in(2) { self.observe_since(outer, &scope) } else { String::new() };
        format!("{{\n{text}{observation}}}\n")
    }

    fn sequential_loop(&mut self, scope: &Scope) -> String {
        let mut inner = Scope { weight: scope.weight * 3, ..scope.clone() };
        let (i, value) = (self.variable_name(&mut inner, "i"), self.value(scope));
        inner.constants.push(i.clone());
        let form = self.number(0..=4);
        if form > 0 {
            inner.exits.extend(["break;".into(), "continue;".into()]);
        }
        let body = self.block(&inner);
        let repetition = match form {
            0 => format!("again_{i}:\n{body}\nif ({i}++ < {value} % 3) goto again_{i};"),
            1 => format!("do {body} while (++{i} < 3 && {value} % 4);"),
            2 => format!("while ({i}++ < {value} % 4) {body}"),
            _ => return format!("for (unsigned {i} = 0; {i} < {}; {i}++) {body}\n", self.number(2..=3)),
        };
        format!("{{\nunsigned {i} = 0;\n{repetition}\n}}\n")
    }

    fn switch(&mut self, scope: &Scope) -> String {
        let mut inner = scope.clone();
        inner.exits.push("break;".into());
        let mut text = format!("switch ({} % 4) {{\n", self.value(scope));
        for label in self.pick(&[["case 0: case 3", "case 1"], ["default", "case 2"]]) {
            text += &format!("{label}: {}{}\n", self.block(&inner), self.pick(&["", " break;"]));
        }
        text + "}\n"
    }

    /// Starts a sink for code that runs apart from the code around it.
    pub fn open_sink(&mut self, scope: &mut Scope, start: &str) -> String {
        scope.sink = self.variable_name(scope, "h");
        format!("unsigned {} = {start};\n", scope.sink)
    }

    /// The work of one iteration, section or `single`, which leaves its sink in what it may update.
    pub fn task(&mut self, mut scope: Scope, start: &str) -> String {
        let opening = self.open_sink(&mut scope, start);
        let inputs = scope.places_where(|place, access| access == Access::Read && place.length <= 20);
        let input = self.pick_recent(&inputs).map(|place| self.observe(&scope, &place)).unwrap_or_default();
        let is_hazardous = scope.is_roomy && self.one_in(2);
        let hazard = if is_hazardous { self.overwrite_after_reading(&scope) } else { String::new() };
        format!("{opening}{input}{hazard}{}{}", self.statements(&scope), self.deliver(&scope))
    }

    pub fn deliver(&mut self, scope: &Scope) -> String {
        let mut delivered: Vec<Place> = Vec::new();
        for place in scope.updatable().into_iter().rev() {
            if delivered.len() < 4 && delivered.iter().all(|other| other.is_apart_from(&place)) {
                delivered.push(place);
            }
        }
        delivered.iter().map(|place| self.update(scope, place, &scope.sink)).collect()
    }

    /// Makes sure that a construct which starts here has something to write.
    pub fn provide_output(&mut self, scope: &mut Scope) -> String {
        let has_array =
            !scope.places_where(|place, access| access == Access::Write && place.length > 2).is_empty();
        if has_array && !self.one_in(4) {
            return String::new();
        }
        let length = if scope.is_roomy { self.pick(&[8, 40, 70]) } else { 8 };
        self.declare_elements(scope, self.usual_type, length)
    }
}
