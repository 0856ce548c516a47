//! Functions, and their calls. Each may write what `w` points to, and read what `r` points to.

use super::Generator;
use super::scope::{Access, Place, Scope, Type};

/// The most statements that one call in the text may execute, in all its runs.
const MOST_WORK: usize = 30_000;
/// The function being made calls itself only from code that runs at most this often.
const HEAVIEST_RECURSION: usize = 4;

#[derive(Clone)]
pub struct Function {
    name: String,
    /// Whether all threads of a region call it together, for it has barriers and worksharing.
    is_orphan: bool,
    /// `None` while its body is being made.
    work: Option<usize>,
    recurses: bool,
    /// Another way to call it: through its base function, or through the host's pointer to it.
    detour: Option<String>,
}

impl Generator {
    pub fn function(&mut self) -> String {
        let (name, is_orphan, ty) = (self.name("f"), self.one_in(4), self.usual_type);
        self.functions.push(Function {
            name: name.clone(),
            is_orphan,
            work: None,
            recurses: false,
            detour: None,
        });
        (self.fuel, self.work) = (self.number(1..=3), 0);
        let names = ["ruler", "w", "r", "v", "depth"].map(String::from).into();
        let mut scope = Scope { names, weight: 1, ..Scope::default() };
        let value = scope.add_object(Access::Write, Some("v".into()));
        scope.places.push(Place::direct("v", Type::WORD, 1, value));
        for (parameter, access) in [("r", Access::Read), ("w", Access::Write)] {
            let object = scope.add_object(access, None);
            scope.places.push(Place::behind(parameter.into(), ty, self.parameter_length, object));
        }
        let mut body = self.open_sink(&mut scope, "v");
        let exit = format!("return {};", scope.sink);
        if is_orphan {
            let shared = [scope.objects.len() - 1];
            scope.set(&shared, Access::Read);
            scope.replication = 1;
            body += &self.phases(&mut scope, &shared, true);
        } else {
            scope.exits.push(exit.clone());
            body += &(self.statements(&scope) + &self.deliver(&scope));
        }
        let function = self.functions.last_mut().expect("pushed above");
        function.work = Some(self.work * if function.recurses { 10 } else { 1 });
        let parameters = format!("({ty} *w, {ty} *r, unsigned v, int depth)");
        format!("\nstatic unsigned {name}{parameters} {{\n{body}{exit}\n}}\n")
            + &self.detour(&name, &parameters)
    }

    /// Perhaps gives the last function a detour, and returns what that needs declared.
    fn detour(&mut self, name: &str, parameters: &str) -> String {
        let (detour, declarations) = match self.number(0..=5) {
            0 => (
                format!("base_of_{name}"),
                format!(
                    "#pragma omp declare variant({name}) match(device = {{kind(nohost)}})\n\
                     static unsigned base_of_{name}{parameters} {{ \
                     return omp_is_initial_device() ? {name}(w, r, v, depth) : 0; }}\n"
                ),
            ),
            1 => {
                self.start_of_main +=
                    &format!("host_{name} = {name};\n#pragma omp target update to(host_{name})\n");
                let declarations = format!(
                    "static typeof({name}) *host_{name};\n#pragma omp declare target enter({name}, host_{name}) indirect\n\
                     static typeof({name}) *pointer_to_{name}(void) {{ return host_{name}; }}\n"
                );
                (format!("pointer_to_{name}()"), declarations)
            }
            _ => return String::new(),
        };
        self.functions.last_mut().expect("it has just been made").detour = Some(detour);
        declarations
    }

    fn callable(&self, scope: &Scope, is_orphan: bool) -> Vec<Function> {
        let is_affordable = |function: &&Function| match function.work {
            Some(work) => work * scope.weight <= MOST_WORK,
            None => !function.recurses && scope.weight <= HEAVIEST_RECURSION,
        };
        self.functions.iter().filter(|it| it.is_orphan == is_orphan).filter(is_affordable).cloned().collect()
    }

    fn fits_parameter(&self, place: &Place) -> bool {
        place.ty == self.usual_type && place.length >= self.parameter_length
    }

    /// One of `places` that a parameter can point to, or else a new variable.
    fn argument(&mut self, scope: &mut Scope, mut places: Vec<Place>, text: &mut String) -> Place {
        places.retain(|place| self.fits_parameter(place));
        self.pick_recent(&places).unwrap_or_else(|| {
            *text += &self.declare_elements(scope, self.usual_type, self.parameter_length);
            scope.places[scope.places.len() - 1].clone()
        })
    }

    pub fn call(&mut self, scope: &mut Scope) -> Option<String> {
        let functions = self.callable(scope, false);
        let mut callees = vec![self.pick_recent(&functions)?];
        if self.one_in(4) {
            callees.push(self.pick(&functions));
        }
        let mut text = String::new();
        let written = self.argument(scope, scope.writable(), &mut text);
        Some(text + &self.call_with(scope, &callees, &written))
    }

    /// A call by all threads of a region, which may write one of the `shared` objects.
    pub fn orphan_call(&mut self, scope: &mut Scope, shared: &[usize]) -> Option<String> {
        let callee = self.pick_recent(&self.callable(scope, true))?;
        let is_fit = |place: &Place| {
            self.fits_parameter(place) && place.objects.iter().all(|object| shared.contains(object))
        };
        let places: Vec<Place> = scope.readable().into_iter().filter(is_fit).collect();
        let written = self.pick_recent(&places)?;
        // No argument may read what the first threads into the function are already writing.
        scope.set(&written.objects, Access::None);
        let text = self.call_with(scope, &[callee], &written);
        scope.set(&written.objects, Access::Read);
        Some(text)
    }

    fn call_with(&mut self, scope: &mut Scope, callees: &[Function], written: &Place) -> String {
        let (mut text, mut readable) = (String::new(), scope.readable());
        readable.retain(|place| place.is_apart_from(written));
        let read = self.argument(scope, readable, &mut text);
        self.work += scope.weight * callees.iter().filter_map(|callee| callee.work).max().unwrap_or(0);
        let (guard, depth) = if callees.iter().any(|callee| callee.work.is_none()) {
            self.functions.last_mut().expect("the callee").recurses = true;
            ("depth <= 0 ? 9 : ", "depth - 1")
        } else {
            ("", self.pick(&["1", "2"]))
        };
        let callee = match callees {
            [first, second] => format!("({} ? {} : {})", self.condition(scope), first.name, second.name),
            _ => callees[0].detour.as_ref().unwrap_or(&callees[0].name).clone(),
        };
        let [w, r] = [written, &read].map(|place| self.disguise(place.ty, &place.address));
        let call = format!("{callee}({w}, {r}, {}, {depth})", self.value(scope));
        let (result, object) = (self.variable_name(scope, "y"), scope.add_object(Access::Write, None));
        scope.places.push(Place::direct(&result, Type::WORD, 1, object));
        text + &format!("unsigned {result} = {guard}{call};\n")
    }
}
