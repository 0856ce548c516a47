//! The ways in which an address travels.

use super::Generator;
use super::scope::{Access, Place, Scope, Type};

impl Generator {
    /// An expression with the value of `address`, which an analysis has to follow.
    pub fn disguise(&mut self, ty: Type, address: &str) -> String {
        match self.number(0..=15) {
            _ if self.avoids_pointers => address.into(),
            0 => format!("({ty} *)same({address})"),
            1 => format!("({ty} *)deep({address}, 2)"),
            2 => format!("({ty} *)unboxed(boxed({address}))"),
            3 => format!("({ty} *)((u64){address} + 8 - 8)"),
            4 => format!("({ty} *)(void *(*[])(void *)){{0, same}}[1]({address})"),
            5 => format!("({ty} *)((char *)({address} + 1) - sizeof({ty}))"),
            _ => address.into(),
        }
    }

    /// Declares something that holds the address of a place, and adds the place as seen through it.
    pub fn alias(&mut self, scope: &mut Scope) -> Option<String> {
        let target = self.pick_recent(&scope.places_where(|_, access| access != Access::None))?;
        let access = scope.access(&target);
        let rivals = scope.places_where(|place, its_access| place.ty == target.ty && its_access == access);
        let other = if self.one_in(2) { self.pick(&rivals) } else { target.clone() };
        let (ty, condition) = (target.ty, self.condition(scope));
        let [first, second] = [&target, &other].map(|place| self.disguise(ty, &place.address));
        let source = match self.number(0..=2) {
            _ if other.address == target.address => first.clone(),
            0 => format!("({ty} *)either({condition}, {first}, {second})"),
            _ => format!("({condition} ? {first} : {second})"),
        };
        let parking = scope.places_where(|place, access| place.ty == Type::LONG && access == Access::Write);
        let p = self.variable_name(scope, "p");
        let holder = scope.add_object(Access::Write, Some(p.clone()));
        let (text, address) = match (self.number(0..=14), self.pick_recent(&parking)) {
            (0, _) => (format!("struct {{ int n; {ty} *to; }} {p} = {{1, {source}}};"), format!("{p}.to")),
            (1, _) => (format!("struct box {p} = boxed({source});"), format!("(({ty} *){p}.inside)")),
            (2 | 3, _) => {
                let swap = format!("{{ {ty} *t = {p}[0]; {p}[0] = {p}[1]; {p}[1] = t; }}\n");
                scope.objects[holder].swap = Some(swap);
                (format!("{ty} *{p}[2] = {{{first}, {second}}};"), format!("{p}[1]"))
            }
            (4, _) => (format!("void *{p}; put(&{p}, {source});"), format!("(({ty} *){p})")),
            (5, _) => {
                let copy = self.pick(&["memcpy", "copy_bytes"]);
                (format!("{ty} *{p}; {{ {ty} *t = {source}; {copy}(&{p}, &t, sizeof t); }}"), p)
            }
            (6, _) => (format!("u64 {p} = ~(u64){source};"), format!("(({ty} *)~{p})")),
            (7, _) => {
                (format!("union {{ {ty} *to; u64 bits; }} {p}; {p}.bits = (u64){source};"), format!("{p}.to"))
            }
            (8, _) => (
                format!("unsigned {p}[2]; {{ u64 t = (u64){source}; {p}[0] = t; {p}[1] = t >> 32; }}"),
                format!("(({ty} *)((u64){p}[1] << 32 | {p}[0]))"),
            ),
            (9, _) => (format!("{ty} **{p} = &({ty} *){{{source}}};"), format!("(*{p})")),
            (10, _) => {
                let rows = format!("{ty} *{p}[12]; for (int e = 0; e < 12; e++) {p}[e] = {source};");
                (rows, format!("{p}[9]"))
            }
            (11, Some(parking)) => {
                let word = parking.element(0);
                let visit =
                    format!("u64 t = {word}; {word} = (u64){source}; {p} = ({ty} *){word}; {word} = t;");
                (format!("{ty} *{p}; {{ {visit} }}"), p)
            }
            _ => (format!("{ty} *{p} = {source};"), p),
        };
        let (length, objects) = (target.length.min(other.length), [target.objects, other.objects].concat());
        scope.places.push(Place { objects, holders: vec![holder], ..Place::behind(address, ty, length, 0) });
        Some(text + "\n")
    }

    pub fn swap_pointers(&mut self, scope: &Scope) -> Option<String> {
        let owned = scope.owned().into_iter();
        self.pick_recent(&owned.filter_map(|object| scope.objects[object].swap.clone()).collect::<Vec<_>>())
    }

    pub fn copy_elements(&mut self, scope: &Scope) -> Option<String> {
        let to = self.pick_recent(&scope.writable())?;
        let sources: Vec<Place> = scope.readable().into_iter().filter(|from| from.ty == to.ty).collect();
        let from = self.pick(&sources);
        let function = if from.is_apart_from(&to) { "memcpy" } else { "memmove" };
        let length = to.length.min(from.length).min(40);
        Some(format!("{function}({}, {}, {length} * sizeof({}));\n", to.address, from.address, to.ty))
    }
}
