//! What the code at one point of the program can name, and what it may do to it without a race.

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Unsigned(&'static str),
    Signed(&'static str),
    /// It holds only integers, and few enough are added up that every sum is exact.
    Double,
    /// Likewise, once a sum has been made to start small.
    Float,
}

impl Type {
    pub const WORD: Self = Self::Unsigned("unsigned");
    pub const LONG: Self = Self::Unsigned("u64");
    pub const ALL: [Self; 13] = [
        Self::Unsigned("u128"),
        Self::Signed("long"),
        Self::WORD,
        Self::WORD,
        Self::WORD,
        Self::WORD,
        Self::LONG,
        Self::Unsigned("u8"),
        Self::Unsigned("u16"),
        Self::Signed("int"),
        Self::Signed("short"),
        Self::Double,
        Self::Float,
    ];

    /// The reduction operators that neither overflow nor round.
    pub fn operators(self) -> &'static [&'static str] {
        match self {
            Self::Unsigned(_) => &["+", "+", "+", "-", "*", "^", "^", "&", "|", "min", "max"],
            Self::Signed(_) => &["^", "^", "&", "|", "min", "max"],
            Self::Double | Self::Float => &["+", "+", "min", "max"],
        }
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Unsigned(name) | Self::Signed(name) => name,
            Self::Double => "double",
            Self::Float => "float",
        })
    }
}

#[derive(Clone, PartialEq)]
pub enum Access {
    None,
    Read,
    /// Nothing else touches the object meanwhile.
    Write,
    Accumulate(Accumulator),
}

/// The right to update an object by one commutative operator, without reading it.
#[derive(Clone, PartialEq)]
pub struct Accumulator {
    pub operator: &'static str,
    pub guard: Guard,
    /// That of the object's owner. In more replicated code, only an idempotent operator may be applied.
    pub replication: usize,
}

#[derive(Clone, PartialEq)]
pub enum Guard {
    /// With the list item of the clause.
    Reduction(String),
    Atomic,
    Critical(&'static str),
    Lock(String),
}

pub type ObjectId = usize;

#[derive(Clone)]
pub struct Object {
    pub access: Access,
    /// The variable, if a clause may give it a private copy.
    pub name: Option<String>,
    /// For an array of two pointers, a statement that swaps them.
    pub swap: Option<String>,
}

/// One way to reach a run of elements.
#[derive(Clone)]
pub struct Place {
    pub ty: Type,
    /// An expression for a pointer to the first.
    pub address: String,
    /// An lvalue for it, if it is a scalar that can be reached without a pointer.
    pub scalar: Option<String>,
    pub length: usize,
    /// The objects that it may lie in.
    pub objects: Vec<ObjectId>,
    /// The objects that `address` reads.
    pub holders: Vec<ObjectId>,
    /// Whether `address` goes by the name of its object, and so follows it into a private copy.
    pub is_direct: bool,
}

impl Place {
    pub fn behind(address: String, ty: Type, length: usize, object: ObjectId) -> Self {
        Self {
            ty,
            address,
            scalar: None,
            length,
            objects: vec![object],
            holders: Vec::new(),
            is_direct: false,
        }
    }

    /// A variable, or a member of one.
    pub fn direct(lvalue: &str, ty: Type, length: usize, object: ObjectId) -> Self {
        let address = if length == 1 { format!("(&{lvalue})") } else { lvalue.into() };
        let scalar = (length == 1).then(|| lvalue.into());
        Self { scalar, is_direct: true, ..Self::behind(address, ty, length, object) }
    }

    pub fn element(&self, index: impl std::fmt::Display) -> String {
        self.scalar.clone().unwrap_or_else(|| format!("{}[{index}]", self.address))
    }

    /// The same elements, where `address` is a plain identifier or `scalar` is.
    pub fn variable(&self) -> Option<&str> {
        let text = self.scalar.as_ref().unwrap_or(&self.address);
        text.chars().all(char::is_alphanumeric).then_some(text)
    }

    pub fn is_apart_from(&self, other: &Place) -> bool {
        !self.objects.iter().any(|object| other.objects.contains(object))
    }
}

#[derive(Clone, Default)]
pub struct Scope {
    pub objects: Vec<Object>,
    pub places: Vec<Place>,
    /// Counters and parameters, which no statement assigns to.
    pub constants: Vec<String>,
    pub names: Vec<String>,
    /// The variable into which this code folds its results.
    pub sink: String,
    /// The jumps that may leave from here.
    pub exits: Vec<String>,
    /// How many enclosing regions run this code once for each of their threads or teams.
    pub replication: usize,
    /// About how often this code runs.
    pub weight: usize,
    /// Whether one thread in the whole program runs, so that output comes in order.
    pub is_alone: bool,
    /// Whether a variable here has one copy for each team at most, and so may be large.
    pub is_roomy: bool,
    /// Strictly inside `teams`, which admits few constructs (OpenMP 5.2, 10.2).
    pub is_in_teams: bool,
    pub is_in_simd: bool,
    pub is_on_host: bool,
}

impl Scope {
    pub fn add_object(&mut self, access: Access, name: Option<String>) -> ObjectId {
        self.objects.push(Object { access, name, swap: None });
        self.objects.len() - 1
    }

    pub fn set(&mut self, objects: &[ObjectId], access: Access) {
        objects.iter().for_each(|object| self.objects[*object].access = access.clone());
    }

    pub fn is_readable(&self, object: ObjectId) -> bool {
        matches!(self.objects[object].access, Access::Read | Access::Write)
    }

    pub fn can_address(&self, place: &Place) -> bool {
        place.holders.iter().all(|holder| self.is_readable(*holder))
    }

    pub fn access(&self, place: &Place) -> Access {
        let first = &self.objects[place.objects[0]].access;
        if !self.can_address(place) {
            Access::None
        } else if place.objects.iter().all(|object| self.objects[*object].access == *first) {
            first.clone()
        } else if place.objects.iter().all(|object| self.is_readable(*object)) {
            Access::Read
        } else {
            Access::None
        }
    }

    pub fn places_where(&self, wanted: impl Fn(&Place, Access) -> bool) -> Vec<Place> {
        self.places.iter().filter(|place| wanted(place, self.access(place))).cloned().collect()
    }

    pub fn readable(&self) -> Vec<Place> {
        self.places_where(|_, access| matches!(access, Access::Read | Access::Write))
    }

    pub fn writable(&self) -> Vec<Place> {
        self.places_where(|_, access| access == Access::Write)
    }

    pub fn updatable(&self) -> Vec<Place> {
        self.places_where(|_, access| matches!(access, Access::Write | Access::Accumulate(_)))
    }

    pub fn owned(&self) -> Vec<ObjectId> {
        (0..self.objects.len()).filter(|object| self.objects[*object].access == Access::Write).collect()
    }

    /// The scope of a construct's body, before its clauses give it the right to write anything.
    pub fn inside_construct(&self) -> Scope {
        let mut inner = Scope {
            exits: Vec::new(),
            is_alone: false,
            is_in_teams: false,
            is_on_host: false,
            ..self.clone()
        };
        inner.set(&self.owned(), Access::Read);
        inner
    }

    /// Puts `place` in an object of its own, and its old objects out of reach.
    pub fn take_over(&mut self, place: Place, access: Access) {
        self.set(&place.objects, Access::None);
        let objects = vec![self.add_object(access, None)];
        self.places.push(Place { objects, is_direct: false, ..place });
    }

    /// Splits `array` into `rows`, of which this code may write the one that `index` numbers.
    pub fn take_row(&mut self, array: Place, index: &str, rows: usize) {
        let length = array.length / rows;
        let address = format!("({} + {index} * {length})", array.address);
        self.take_over(Place { address, length, ..array }, Access::Write);
    }

    /// Makes a variable's name mean a private copy, and gives that copy's places.
    pub fn privatise(&mut self, original: ObjectId) -> Vec<Place> {
        let copy = self.add_object(Access::Write, self.objects[original].name.clone());
        self.set(&[original], Access::None);
        let moved = self.places.extract_if(.., |place| place.is_direct && place.objects == [original]);
        let moved: Vec<Place> = moved.map(|place| Place { objects: vec![copy], ..place }).collect();
        self.places.extend(moved.clone());
        moved
    }

    pub fn fold(&self, value: &str) -> String {
        format!("{0} = {0} * 31 + {value};\n", self.sink)
    }
}
