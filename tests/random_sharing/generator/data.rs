//! Variables, and the expressions and assignments that use them. Every expression is `unsigned`.

use super::Generator;
use super::scope::{Access, Accumulator, Guard, Place, Scope, Type};

/// The most elements in a variable that a clause may copy for each thread.
const LONGEST_COPIED: usize = 70;

/// The last is known only at run time.
const ALLOCATORS: [&str; 4] =
    ["omp_large_cap_mem_alloc", "omp_pteam_mem_alloc", "omp_default_mem_alloc", "*code(1)"];

pub fn as_unsigned(ty: Type, lvalue: &str) -> String {
    match ty {
        Type::WORD => lvalue.into(),
        Type::LONG => format!("(unsigned)({lvalue} % 4294967291u)"),
        Type::Double | Type::Float => format!("(unsigned)(u64){lvalue}"),
        _ => format!("(unsigned){lvalue}"),
    }
}

impl Generator {
    pub fn value(&mut self, scope: &Scope) -> String {
        self.expression(scope, 2)
    }

    fn expression(&mut self, scope: &Scope, depth: usize) -> String {
        if depth == 0 || self.one_in(3) {
            return self.operand(scope, depth);
        }
        let [left, right] = [(); 2].map(|()| self.expression(scope, depth - 1));
        match self.number(0..=7) {
            0 => format!("({left} & 4 ? {right} : {})", self.operand(scope, 0)),
            1 => format!("({left} >> {} ^ {right})", self.number(1..=9)),
            _ => format!("({left} {} {right})", self.pick(&["+", "+", "-", "^", "* 5 +"])),
        }
    }

    fn operand(&mut self, scope: &Scope, depth: usize) -> String {
        match (self.pick_recent(&scope.readable()), self.pick_recent(&scope.constants), self.number(0..=6)) {
            (Some(place), _, 2..) => as_unsigned(place.ty, &self.element(scope, &place, depth)),
            (_, Some(constant), 1..) => constant,
            _ => format!("{}u", self.random.u32(..) >> self.pick(&[0, 16, 26])),
        }
    }

    pub fn element(&mut self, scope: &Scope, place: &Place, depth: usize) -> String {
        if place.length == 1 || depth == 0 || self.one_in(2) {
            place.element(self.number(0..=place.length - 1))
        } else {
            place.element(format!("{} % {}", self.operand(scope, 0), place.length))
        }
    }

    pub fn condition(&mut self, scope: &Scope) -> String {
        let test = self.pick(&["% 3 == 0", "% 3 != 0", "% 7 < 4", "& 2"]);
        let condition = format!("{} {test}", self.expression(scope, 1));
        match self.number(0..=7) {
            0 => format!("({condition}) && {} % 5", self.operand(scope, 1)),
            1 => format!("({condition}) || {} % 5 == 0", self.operand(scope, 1)),
            _ => condition,
        }
    }

    fn some_type(&mut self) -> Type {
        if self.one_in(3) { self.pick(&Type::ALL) } else { self.usual_type }
    }

    /// On both sides of the limits for a copy in each thread, and for a team's shared memory.
    fn some_length(&mut self, scope: &Scope) -> usize {
        match self.number(0..=11) {
            0 if scope.is_roomy && scope.weight <= 4 => self.pick(&[700, 3000, 7000]),
            0..=3 if scope.is_roomy => self.pick(&[33, 40, 70, 130]),
            _ => self.pick(&[2, 3, 4, 8, 8, 16, 17, 20]),
        }
    }

    pub fn declare(&mut self, scope: &mut Scope) -> String {
        let ty = self.some_type();
        match self.number(0..=9) {
            0..=3 => self.declare_elements(scope, ty, 1),
            4 | 5 => self.declare_struct(scope),
            _ => {
                let length = self.some_length(scope);
                self.declare_elements(scope, ty, length)
            }
        }
    }

    /// A scalar, an array or a variable-length array, whose place comes last in the scope.
    pub fn declare_elements(&mut self, scope: &mut Scope, ty: Type, length: usize) -> String {
        let (value, before) = (self.value(scope), scope.clone());
        let name = self.variable_name(scope, if length == 1 { "x" } else { "a" });
        let object = scope.add_object(Access::Write, (length <= LONGEST_COPIED).then(|| name.clone()));
        let place = Place::direct(&name, ty, length, object);
        scope.places.push(place.clone());
        match (length, self.number(0..=5)) {
            (1, _) => format!("{ty} {name} = {value};\n"),
            (2..=8, 0) => format!("{ty} {name}[{length}] = {{{value}, 7}};\n"),
            (_, 1) => format!("{ty} {name}[{length} + {value} % 3];\n{}", self.fill(&before, &place)),
            (_, 2) if !scope.is_on_host && !scope.is_in_simd && self.one_in(3) => {
                let pin = format!("#pragma omp allocate({name}) allocator({})", self.pick(&ALLOCATORS));
                format!("{ty} {name}[{length}];\n{pin}\n{}", self.fill(&before, &place))
            }
            _ => format!("{ty} {name}[{length}];\n{}", self.fill(&before, &place)),
        }
    }

    /// Elements from `omp_alloc`, and the statement that frees them. A jump past that leaves them to the heap.
    pub fn declare_block(&mut self, scope: &mut Scope) -> [String; 2] {
        let (ty, length, before) = (self.some_type(), self.pick(&[2, 8, 40]), scope.clone());
        let spare = if self.one_in(2) { format!("{} % 3", self.value(scope)) } else { "0".into() };
        let (name, allocator) = (self.variable_name(scope, "b"), self.pick(&ALLOCATORS));
        let [holder, object] = [Some(name.clone()), None].map(|it| scope.add_object(Access::Write, it));
        let place = Place { holders: vec![holder], ..Place::behind(name.clone(), ty, length, object) };
        scope.places.push(place.clone());
        let call = format!("omp_alloc(({length} + {spare}) * sizeof({ty}), {allocator})");
        let (filling, reading) = (self.fill(&before, &place), self.observe(scope, &place));
        [format!("{ty} *{name} = {call};\n{filling}"), format!("{reading}omp_free({name}, {allocator});\n")]
    }

    fn declare_struct(&mut self, scope: &mut Scope) -> String {
        let before = scope.clone();
        let name = self.variable_name(scope, "s");
        let object = scope.add_object(Access::Write, Some(name.clone()));
        let (mut members, mut filling) = (String::new(), String::new());
        for member in ["a", "b", "c"].into_iter().take(self.number(2..=3)) {
            let (ty, length) = (self.some_type(), self.pick(&[1, 1, 1, 3, 8, 18]));
            let bounds = if length == 1 { String::new() } else { format!("[{length}]") };
            let place = Place::direct(&format!("{name}.{member}"), ty, length, object);
            members += &format!("{ty} {member}{bounds}; ");
            filling += &self.fill(&before, &place);
            scope.places.push(place);
        }
        let round_trip = format!("{{ __typeof__({name}) t = {name}; {name} = t; }}\n");
        format!("struct {{ {members}}} {name};\n{filling}{}", self.pick(&["", "", &round_trip]))
    }

    /// Assigns every element, reading only what `scope` may.
    pub fn fill(&mut self, scope: &Scope, place: &Place) -> String {
        let value = self.value(scope);
        self.work += scope.weight * place.length;
        match place.length {
            1 => format!("{} = {value};\n", place.element(0)),
            n => format!("for (unsigned e = 0; e < {n}; e++) {} = {value} + e * 77;\n", place.element("e")),
        }
    }

    /// Folds every element into the sink.
    pub fn observe(&mut self, scope: &Scope, place: &Place) -> String {
        self.work += scope.weight * place.length;
        match place.length {
            1 => scope.fold(&as_unsigned(place.ty, &place.element(0))),
            length => {
                let fold = scope.fold(&as_unsigned(place.ty, &place.element("e")));
                format!("for (int e = 0; e < {length}; e++) {fold}")
            }
        }
    }

    /// Brings `value` into an element, in whatever way the scope allows.
    pub fn update(&mut self, scope: &Scope, place: &Place, value: &str) -> String {
        let element = self.element(scope, place, 1);
        match scope.access(place) {
            Access::Write if self.one_in(4) => format!("{element} = {value};\n"),
            Access::Write => format!("{element} = {} * 3 + {value};\n", as_unsigned(place.ty, &element)),
            Access::Accumulate(accumulator) => accumulate(scope, &accumulator, place.ty, &element, value),
            Access::Read | Access::None => String::new(),
        }
    }

    /// An atomic statement on an element that nothing else touches, so that its result is certain.
    pub fn atomic(&mut self, scope: &Scope) -> Option<String> {
        let is_fit = |place: &Place, access| access == Access::Write && matches!(place.ty, Type::Unsigned(_));
        let place = self.pick_recent(&scope.places_where(is_fit)).filter(|_| !scope.is_in_teams)?;
        let (element, value) = (self.element(scope, &place, 0), self.value(scope));
        let (kind, statement) = match self.number(0..=4) {
            0 => ("read", format!("seen = {element};")),
            1 => ("write", format!("{element} = operand;")),
            2 => ("capture", format!("seen = {element}++;")),
            3 => ("capture", format!("{{ {element} ^= operand; seen = {element}; }}")),
            _ => ("update", format!("{element} = operand - {element};")),
        };
        let (order, fold) = (self.pick(&["", "", " seq_cst"]), self.consume(scope, "(unsigned)seen"));
        let locals = format!("{} operand = {value}, seen = 0;", place.ty);
        Some(format!("{{\n{locals}\n#pragma omp atomic {kind}{order}\n{statement}\n{fold}}}\n"))
    }
}

fn accumulate(scope: &Scope, accumulator: &Accumulator, ty: Type, element: &str, value: &str) -> String {
    let Accumulator { operator, guard, replication } = accumulator;
    let is_idempotent = !["+", "-", "*", "^"].contains(operator);
    let is_construct = !matches!(guard, Guard::Reduction(_));
    if scope.replication != *replication && !is_idempotent || scope.is_in_teams && is_construct {
        return String::new();
    }
    // The operands are skewed, so that a few dozen of them do not always give the same result.
    let statement = match *operator {
        "min" => format!("if (({ty}){value} < {element}) {element} = ({ty}){value};\n"),
        "max" => format!("if (({ty}){value} > {element}) {element} = ({ty}){value};\n"),
        "+" if ty == Type::Float => format!("{element} += {value} % 16;\n"),
        "&&" => format!("{element} = {element} && {value} % 29;\n"),
        "||" => format!("{element} = {element} || {value} % 29 == 0;\n"),
        "*" => format!("{element} *= {value} | 1;\n"),
        "&" => format!("{element} &= ~(1ul << {value} % 61);\n"),
        "|" => format!("{element} |= 1ul << {value} % 61;\n"),
        _ => format!("{element} {operator}= {value};\n"),
    };
    match guard {
        Guard::Reduction(_) => statement,
        Guard::Atomic => format!("#pragma omp atomic\n{statement}"),
        Guard::Critical(name) => format!("#pragma omp critical{name}\n{statement}"),
        Guard::Lock(lock) => format!("omp_set_lock(&{lock});\n{statement}omp_unset_lock(&{lock});\n"),
    }
}
