//! Data-sharing clauses, and the rights that a construct's body gets by them or by convention.

use super::Generator;
use super::scope::{Access, Accumulator, Guard, ObjectId, Place, Scope, Type};

/// The reductions that the prelude declares, each beside the operator that does the same.
const DECLARED: [(&str, &str); 3] = [("+", "plus"), ("^", "toggle"), ("max", "most")];

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Private,
    /// The body may write its copy.
    Firstprivate,
    /// The body only reads its copy, as it must when a thread runs several iterations on it.
    ReadOnlyCopy,
    Lastprivate,
    Linear,
    Reduction,
    /// By `&&` or `||`, for which the variable is first made 0 or 1.
    LogicalReduction,
    Atomic,
    Critical,
    Lock,
}

/// A directive being made, with the code that its clauses call for.
#[derive(Default)]
pub struct Directive {
    /// Each clause's text up to its list item, and that item.
    pub sharing: Vec<(String, String)>,
    pub others: String,
    /// That of a `metadirective`, which has the directive as each of its choices.
    pub selector: Option<String>,
    pub before: String,
    /// For the start and the end of the body.
    pub opening: String,
    pub closing: String,
    pub after: String,
}

impl Directive {
    pub fn list(&mut self, clause: &str, item: &str) {
        self.sharing.push((clause.into(), item.into()));
    }

    pub fn clause_of(&self, variable: &str) -> Option<&str> {
        let is_it = |item: &str| item.split(['[', ':']).next() == Some(variable);
        self.sharing.iter().find(|(_, item)| is_it(item)).map(|(clause, _)| clause.as_str())
    }

    /// The whole statement. `body` has its braces, or is a loop.
    pub fn around(&self, name: &str, body: &str) -> String {
        let Self { before, after, others, .. } = self;
        let sharing: String = self.sharing.iter().map(|(clause, item)| format!(" {clause}{item})")).collect();
        let line = format!("{name}{others}{sharing}");
        let construct = match &self.selector {
            Some(selector) => {
                format!("#pragma omp metadirective when({selector}: {line}) otherwise({line})\n{body}")
            }
            None => format!("#pragma omp {line}\n{body}"),
        };
        if before.is_empty() { construct } else { format!("{{\n{before}{construct}{after}}}\n") }
    }
}

/// What a construct has to hand out.
pub struct Estate<'a> {
    /// The objects that nothing else touches while it runs. Its body starts with the right to read them.
    pub writable: &'a [ObjectId],
    /// Whether it starts threads or teams. Otherwise its clauses list only `writable` objects.
    pub is_fork: bool,
    /// That of the code which owns the `writable` objects.
    pub replication: usize,
}

impl Generator {
    pub fn grant(&mut self, scope: &mut Scope, directive: &mut Directive, estate: &Estate, roles: &[Role]) {
        for _ in 0..self.number(1..=4) {
            match self.pick(roles) {
                role @ (Role::Private | Role::Firstprivate | Role::ReadOnlyCopy | Role::Lastprivate) => {
                    self.grant_copy(scope, directive, estate, role)
                }
                Role::Linear => self.grant_linear(scope, directive, estate),
                role => self.grant_accumulator(scope, directive, estate, role),
            };
        }
    }

    fn grant_copy(
        &mut self,
        scope: &mut Scope,
        directive: &mut Directive,
        estate: &Estate,
        role: Role,
    ) -> Option<()> {
        let is_fit = |object: &ObjectId| {
            let has_data = scope.places.iter().any(|place| place.is_direct && place.objects == [*object]);
            scope.objects[*object].access == Access::Read
                && scope.objects[*object]
                    .name
                    .as_ref()
                    .is_some_and(|name| directive.clause_of(name).is_none())
                && (has_data || role == Role::ReadOnlyCopy)
                && (estate.writable.contains(object) || estate.is_fork && role != Role::Lastprivate)
        };
        let object = self.pick_recent(&(0..scope.objects.len()).filter(is_fit).collect::<Vec<_>>())?;
        let name = scope.objects[object].name.clone()?;
        let clause = match role {
            Role::Private => "private(",
            Role::Lastprivate => "lastprivate(",
            _ => "firstprivate(",
        };
        directive.list(clause, &name);
        let is_pointer = !scope.places.iter().any(|place| place.is_direct && place.objects == [object]);
        if is_pointer {
            return Some(());
        }
        let places = scope.privatise(object);
        if role == Role::ReadOnlyCopy {
            scope.set(&places[0].objects, Access::Read);
        } else if role != Role::Lastprivate {
            directive.before += &format!("KEEP({name});\n");
            directive.after += &format!("RESTORE({name});\n");
        }
        if matches!(role, Role::Private | Role::Lastprivate) {
            let blind = Scope { places: Vec::new(), ..scope.clone() };
            directive.opening.extend(places.iter().map(|place| self.fill(&blind, place)));
        }
        Some(())
    }

    /// The places that the construct may write, and has not yet handed out.
    pub fn unclaimed(scope: &Scope, estate: &Estate) -> Vec<Place> {
        scope.places_where(|place, access| {
            access == Access::Read && place.objects.iter().all(|object| estate.writable.contains(object))
        })
    }

    fn grant_linear(&mut self, scope: &mut Scope, directive: &mut Directive, estate: &Estate) -> Option<()> {
        let mut places = Self::unclaimed(scope, estate);
        places
            .retain(|it| it.scalar.is_some() && it.variable().is_some() && it.ty.operators().contains(&"*"));
        let (place, step) = (self.pick_recent(&places)?, self.number(1..=5));
        let name = place.variable()?;
        directive.list("linear(", &format!("{name}: {step}"));
        directive.closing += &format!("{name} += {step};\n");
        scope.take_over(place, Access::Read);
        Some(())
    }

    fn grant_accumulator(
        &mut self,
        scope: &mut Scope,
        directive: &mut Directive,
        estate: &Estate,
        role: Role,
    ) -> Option<()> {
        let mut places = Self::unclaimed(scope, estate);
        if matches!(role, Role::Reduction | Role::LogicalReduction) {
            places.retain(|place| place.variable().is_some_and(|name| directive.clause_of(name).is_none()));
        }
        places.retain(|place| role != Role::LogicalReduction || place.scalar.is_some());
        let mut place = self.pick_recent(&places)?;
        let mut operators = place.ty.operators().to_vec();
        operators.retain(|operator| role != Role::Atomic || !operator.starts_with('m'));
        // Only code that runs alone before the construct can make a sum start small.
        operators.retain(|operator| place.ty != Type::Float || estate.is_fork || *operator != "+");
        let operator =
            self.random.choice(if role == Role::LogicalReduction { vec!["&&", "||"] } else { operators })?;
        if (place.ty, operator) == (Type::Float, "+") {
            let (length, element) = (place.length, place.element("e"));
            directive.before +=
                &format!("for (int e = 0; e < {length}; e++) {element} = (u64){element} % 256;\n");
        }
        let guard = match role {
            Role::Atomic => Guard::Atomic,
            Role::Critical => Guard::Critical(self.pick(&["", "(red)", "(blue)"])),
            Role::Lock => {
                let lock = self.variable_name(scope, "lock");
                directive.before += &format!("omp_lock_t {lock};\nomp_init_lock(&{lock});\n");
                directive.after += &format!("omp_destroy_lock(&{lock});\n");
                Guard::Lock(lock)
            }
            _ => {
                let item = self.reduction_item(&mut place);
                if role == Role::LogicalReduction {
                    directive.before += &format!("{item} = {item} != 0;\n");
                }
                let declared = DECLARED.iter().find(|(like, _)| *like == operator).filter(|_| self.one_in(3));
                directive
                    .list(&format!("reduction({}: ", declared.map_or(operator, |(_, name)| name)), &item);
                Guard::Reduction(item)
            }
        };
        let accumulator = Accumulator { operator, guard, replication: estate.replication };
        scope.take_over(place, Access::Accumulate(accumulator));
        Some(())
    }

    /// Narrows an array to the section that is listed.
    fn reduction_item(&mut self, place: &mut Place) -> String {
        let name = place.variable().expect("chosen for its name").to_owned();
        if place.scalar.is_some() {
            return name;
        }
        let start = self.number(0..=(place.length - 1).min(2));
        place.length = self.number(1..=(place.length - start).min(6));
        place.address = format!("({name} + {start})");
        // A length that the compiler cannot know.
        let hidden = self.pick(&["", "", " + (omp_get_num_threads() < 1)"]);
        format!("{name}[{start}:{}{hidden}]", place.length)
    }

    /// New threads would share their parent's private copy of a reduction variable, so they reduce into it.
    pub fn inherit_reductions(&mut self, scope: &mut Scope, directive: &mut Directive) {
        for object in 0..scope.objects.len() {
            let Access::Accumulate(accumulator) = scope.objects[object].access.clone() else { continue };
            let Guard::Reduction(item) = &accumulator.guard else { continue };
            let place = scope.places.iter().find(|place| place.objects == [object]).cloned();
            scope.set(&[object], Access::None);
            if let Some(place) = place.filter(|place| scope.can_address(place) && !self.one_in(4)) {
                directive.list(&format!("reduction({}: ", accumulator.operator), item);
                scope.take_over(place, Access::Accumulate(accumulator));
            }
        }
    }

    /// Lists the variables of `scope` that are shared, and lets `default` stand for one kind of clause.
    pub fn add_default(&mut self, scope: &Scope, directive: &mut Directive) {
        let kind = self.pick(&["none", "shared", "private", "firstprivate"]);
        let unlisted = scope.names.iter().filter(|name| directive.clause_of(name).is_none());
        let shared = unlisted.cloned().collect::<Vec<_>>().join(", ");
        directive.sharing.retain(|(clause, _)| clause.strip_suffix('(') != Some(kind));
        directive.others += &format!(" default({kind})");
        if kind != "shared" {
            directive.list("shared(", &shared);
        }
    }
}
