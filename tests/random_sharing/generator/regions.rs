//! Parallel regions. A region's body is a series of phases with barriers between them. In one phase, a
//! shared object is either read by anyone or touched by one worksharing construct alone.

use super::Generator;
use super::clauses::{Directive, Estate, Role};
use super::data::as_unsigned;
use super::loops::most_trips;
use super::scope::{Access, ObjectId, Scope, Type};

const BARRIER: &str = "#pragma omp barrier\n";
const LOOP: &str = "loop bind(parallel)";
/// An array of this many pointers, which the threads of each region share.
const BOARD: usize = 8;

impl Generator {
    /// A construct that sequential code may start.
    pub fn fork(&mut self, scope: &mut Scope) -> String {
        let output = self.provide_output(scope);
        let (writable, mut directive) = (scope.owned(), Directive::default());
        let estate = Estate { writable: &writable, is_fork: true, replication: scope.replication };
        let (name, body) = match self.number(0..=11) {
            0..=5 => ("parallel", self.region(scope, &estate, &mut directive, false)),
            6 => {
                let mut inner = Scope { is_roomy: false, ..scope.inside_construct() };
                self.inherit_reductions(&mut inner, &mut directive);
                self.add_thread_count(scope, &mut directive);
                ("parallel sections", self.sections(inner, &writable, "1"))
            }
            choice => {
                let name = match choice {
                    7 if scope.is_in_teams => "parallel for simd",
                    7 => self.pick(&["parallel for simd", "simd"]),
                    8 => "parallel loop",
                    _ => "parallel for",
                };
                (name, self.divided_loop(scope, name, &estate, &mut directive))
            }
        };
        // Each choice of a `metadirective` has a copy of the body, so that can hold no label.
        if !body.lines().any(|line| line.ends_with(':') || line.ends_with(":;")) && self.one_in(6) {
            let condition = self.condition(&Scope { places: Vec::new(), ..scope.clone() });
            let by_user = format!("user = {{condition({condition})}}");
            directive.selector = Some(self.pick(&["device = {kind(gpu)}".into(), by_user]));
        }
        let mut text = output;
        // The leader touches the threads' data just before they start, and just after they end.
        if scope.is_roomy && self.one_in(2) {
            text += &("LAG(1)\n".to_owned() + &self.touch(scope));
        }
        text += &directive.around(name, &body);
        if scope.is_roomy && self.one_in(2) {
            text += &self.touch(scope);
        }
        text
    }

    /// Late threads read a variable, and the next thing that happens is a write to it. Nothing but that
    /// calls for a barrier, since what the threads wrote is looked at only afterwards.
    pub fn overwrite_after_reading(&mut self, outer: &Scope) -> String {
        let (mut scope, length) = (outer.clone(), self.pick(&[1, 20, 70, 70]));
        let mut text = self.declare_elements(&mut scope, self.usual_type, length);
        text += &self.declare_elements(&mut scope, Type::WORD, 70);
        let [.., input, output] = &scope.places[..] else { unreachable!("both were just declared") };
        let (read, all) =
            (input.element(format!("(69 - e) % {length}")), "#pragma omp parallel for\nfor (int e = 0");
        let (late, seen) = (self.pick(&["!= 0", "> 31"]), as_unsigned(input.ty, &read));
        text += &format!("{all}; e < 70; e++) {{\nLAG(omp_get_thread_num() {late})\n");
        text += &format!("{} += {seen};\n}}\n", output.element("e"));
        if self.one_in(2) {
            text += &self.fill(&Scope { places: Vec::new(), ..outer.clone() }, input);
        }
        // This also parts the leader's write from its observations, which would bring a barrier forward.
        text += &format!("{all}; e < {length}; e++) {} = e;\n", input.element("e"));
        format!("{{\n{text}{}}}\n", self.observe_since(outer, &scope))
    }

    fn touch(&mut self, scope: &Scope) -> String {
        let places = scope.places_where(|place, access| access == Access::Write && place.length < 100);
        let Some(place) = self.pick_recent(&places) else { return String::new() };
        let observation = if self.one_in(2) { self.observe(scope, &place) } else { String::new() };
        observation + &self.fill(scope, &place)
    }

    /// For the start of a region's body: some threads fall behind the others.
    pub fn lag(&mut self, outer: &Scope) -> String {
        let which = self.pick(&["!= 0", "> 31", "== 0"]);
        let lags = outer.is_roomy && !self.one_in(3);
        if lags { format!("LAG(omp_get_thread_num() {which})\n") } else { String::new() }
    }

    pub fn add_thread_count(&mut self, scope: &Scope, directive: &mut Directive) {
        // The construct's other clauses may already be at work when these are evaluated.
        let blind = Scope { places: Vec::new(), ..scope.clone() };
        directive.others += &match self.number(0..=7) {
            0 | 1 => format!(" num_threads({})", self.pick(&[1, 2, 5, 31, 32, 33, 48, 64, 70])),
            2 => format!(" num_threads(1 + {} % 45)", self.value(&blind)),
            3 => format!(" if(parallel: {})", self.condition(&blind)),
            _ => String::new(),
        };
    }

    /// Completes `directive` for `parallel`, and gives the body.
    pub fn region(
        &mut self,
        outer: &Scope,
        estate: &Estate,
        directive: &mut Directive,
        is_target: bool,
    ) -> String {
        use Role::*;
        let mut scope = Scope { is_roomy: false, ..outer.inside_construct() };
        (scope.replication, scope.weight) = (scope.replication + 1, scope.weight * 2);
        self.inherit_reductions(&mut scope, directive);
        self.add_thread_count(outer, directive);
        let roles =
            [Private, Firstprivate, ReadOnlyCopy, Reduction, LogicalReduction, Atomic, Critical, Lock];
        if !self.one_in(3) {
            self.grant(&mut scope, directive, estate, &roles[..roles.len() - usize::from(is_target)]);
        }
        let board = (!is_target && self.one_in(4)).then(|| self.variable_name(&mut scope, "board"));
        directive.before.extend(board.iter().map(|board| format!("void *{board}[{BOARD}];\n")));
        if !is_target && self.one_in(4) {
            self.add_default(&scope, directive);
        }
        let shared = still_shared(&scope, estate);
        let mut body = self.lag(outer) + &directive.opening + &self.open_sink(&mut scope, "5");
        body.extend(board.map(|board| self.visit_neighbour(&mut scope, &board)));
        format!("{{\n{body}{}}}\n", self.phases(&mut scope, &shared, false))
    }

    pub fn phases(&mut self, scope: &mut Scope, shared: &[ObjectId], ends_in_barrier: bool) -> String {
        let mut text = String::new();
        for _ in 0..self.number(0..=self.fuel.min(2)) {
            // For code that one thread may still be running when another begins the next phase.
            let mut wary = scope.clone();
            wary.set(shared, Access::None);
            let (condition, mut inner) = (self.condition(&wary), scope.clone());
            let special = match self.number(0..=8) {
                0 => Some(format!("if ({condition}) {{\n{}}}\n", self.phase(&mut inner, shared, true))),
                1 => {
                    inner.weight *= 2;
                    let phase = self.phase(&mut inner, shared, true);
                    Some(format!("for (int round = 0; round < 2; round++) {{\n{phase}}}\n"))
                }
                2 => Some(self.copyprivate(scope)),
                3 => Some(self.lend_address(scope)),
                4 | 5 => self.orphan_call(scope, shared),
                6 => Some(self.divergent(&wary)),
                _ => None,
            };
            text += &special.unwrap_or_else(|| self.phase(scope, shared, true));
        }
        text + &self.phase(scope, shared, ends_in_barrier)
    }

    /// Gives each of `count` constructs some of the `shared` objects to write.
    pub fn apportion(&mut self, shared: &[ObjectId], count: usize) -> Vec<Vec<ObjectId>> {
        let mut portions = vec![Vec::new(); count];
        for object in shared {
            if !self.one_in(4) {
                portions[self.number(0..=count - 1)].push(*object);
            }
        }
        portions
    }

    /// Code that every thread or team runs, with one or two constructs that divide work among them.
    pub fn interleave(
        &mut self,
        scope: &mut Scope,
        shared: &[ObjectId],
        construct: impl Fn(&mut Self, &Scope, &Estate, bool) -> String,
    ) -> String {
        let count = if self.fuel > 0 && self.one_in(3) { 2 } else { 1 };
        self.fuel = self.fuel.saturating_sub(count - 1);
        let (portions, mut text) = (self.apportion(shared, count), String::new());
        scope.set(&portions.concat(), Access::None);
        for (position, writable) in (1..).zip(&portions) {
            let before = scope.clone();
            if self.one_in(2) {
                text += &self.declaration(scope);
            }
            text.extend((0..self.number(0..=2)).map(|_| self.statement(scope)));
            text += &self.observe_since(&before, scope);
            let mut outer = scope.clone();
            outer.set(writable, Access::Read);
            let estate = Estate { writable, is_fork: false, replication: scope.replication - 1 };
            text += &construct(self, &outer, &estate, position == count);
        }
        scope.set(&portions.concat(), Access::Read);
        text
    }

    fn phase(&mut self, scope: &mut Scope, shared: &[ObjectId], ends_in_barrier: bool) -> String {
        self.interleave(scope, shared, |this, outer, estate, is_last| {
            this.worksharing(outer, estate, is_last && ends_in_barrier)
        })
    }

    fn worksharing(&mut self, outer: &Scope, estate: &Estate, needs_barrier: bool) -> String {
        let mut inner = Scope { replication: estate.replication, ..outer.inside_construct() };
        let mut directive = Directive::default();
        if self.one_in(8) {
            return self.divided_by_hand(inner, estate) + if needs_barrier { BARRIER } else { "" };
        }
        let name = self
            .pick(&["for", "for", "for", "for", "for simd", "single", "master", "sections", "scope", LOOP]);
        let body = match name {
            "scope" => {
                inner.replication = outer.replication;
                self.grant(&mut inner, &mut directive, estate, &[Role::Reduction]);
                format!("{{\n{}}}\n", self.task(inner, &outer.sink))
            }
            "sections" => self.sections(inner, estate.writable, &outer.sink),
            "single" | "master" => {
                inner.set(estate.writable, Access::Write);
                format!("{{\n{}}}\n", self.task(inner, &outer.sink))
            }
            _ => self.divided_loop(outer, name, estate, &mut directive),
        };
        let has_barrier = !["master", LOOP].contains(&name);
        let waits = has_barrier && (needs_barrier != self.one_in(4));
        if !waits && has_barrier {
            directive.others += " nowait";
        }
        directive.around(name, &body) + if needs_barrier && !waits { BARRIER } else { "" }
    }

    fn divided_by_hand(&mut self, mut scope: Scope, estate: &Estate) -> String {
        let array = self.pick_recent(&Self::unclaimed(&scope, estate));
        let trips = array.as_ref().map_or(3, |array| array.length.min(most_trips(&scope)));
        let k = self.variable_name(&mut scope, "k");
        scope.weight *= trips;
        scope.constants.push(k.clone());
        array.into_iter().for_each(|array| scope.take_row(array, &k, trips));
        let start = format!("{} + {k}", scope.sink);
        let header =
            format!("unsigned {k} = omp_get_thread_num(); {k} < {trips}; {k} += omp_get_num_threads()");
        format!("for ({header}) {{\n{}}}\n", self.task(scope, &start))
    }

    /// Only some threads run it, so all that it can leave behind is an idempotent update.
    fn divergent(&mut self, scope: &Scope) -> String {
        let (period, task) = (self.pick(&[2, 3, 33]), self.task(scope.inside_construct(), &scope.sink));
        format!("if (omp_get_thread_num() % {period} == 0) {{\n{task}}}\n")
    }

    fn sections(&mut self, mut scope: Scope, writable: &[ObjectId], start: &str) -> String {
        let portions = self.apportion(writable, 2);
        scope.set(&portions.concat(), Access::None);
        let sections = portions.iter().map(|own| {
            let mut inner = scope.clone();
            inner.set(own, Access::Write);
            format!("#pragma omp section\n{{\n{}}}\n", self.task(inner, start))
        });
        format!("{{\n{}}}\n", sections.collect::<String>())
    }

    /// One thread computes a private variable for all.
    fn copyprivate(&mut self, scope: &mut Scope) -> String {
        let length = self.pick(&[1, 1, 5, 300]);
        let declaration = self.declare_elements(scope, self.usual_type, length);
        let place = scope.places[scope.places.len() - 1].clone();
        let mut inner = Scope { replication: scope.replication - 1, ..scope.inside_construct() };
        inner.set(&place.objects, Access::Write);
        let (name, task) = (place.variable().expect("just declared"), self.task(inner, &scope.sink));
        let observation = self.observe(scope, &place);
        format!("{declaration}#pragma omp single copyprivate({name})\n{{\n{task}}}\n{observation}")
    }

    /// All threads read the private variable of one.
    fn lend_address(&mut self, scope: &mut Scope) -> String {
        let ty = self.usual_type;
        let length = self.pick(&[1, 4]);
        let declaration = self.declare_elements(scope, ty, length);
        let mut place = scope.places[scope.places.len() - 1].clone();
        let address = self.disguise(ty, &place.address);
        (place.address, place.scalar) = ("lent".into(), None);
        let (single, observation) = ("#pragma omp single copyprivate(lent)", self.observe(scope, &place));
        format!("{declaration}{{\n{ty} *lent;\n{single}\nlent = {address};\n{observation}{BARRIER}}}\n")
    }

    /// Each thread reads a private variable of the next, and then some write it.
    fn visit_neighbour(&mut self, scope: &mut Scope, board: &str) -> String {
        let (first, second) = (self.value(scope), self.value(scope));
        let address = self.disguise(Type::WORD, "(&mine)");
        let (seen, kept) = (scope.fold(&format!("(*(unsigned *){board}[next] - next)")), scope.fold("mine"));
        format!(
            "{{\nunsigned me = omp_get_thread_num(), all = omp_get_num_threads(), mine = {first} + me;\n\
             unsigned next = (me + 1) % (all < {BOARD} ? all : {BOARD}), gift = {second};\n\
             if (me < {BOARD}) {board}[me] = {address};\n{BARRIER}{seen}{BARRIER}\
             *(me < {BOARD} ? (unsigned *){board}[next] : &mine) = gift;\n{BARRIER}{kept}}}\n"
        )
    }
}

/// The objects that a region's clauses have left for its worksharing constructs to write.
pub fn still_shared(scope: &Scope, estate: &Estate) -> Vec<ObjectId> {
    estate.writable.iter().copied().filter(|object| scope.objects[*object].access == Access::Read).collect()
}
