//! The arrays that `main` gives its kernels, in every kind of storage, and the other names that they go by.

use super::Generator;
use super::scope::{Access, ObjectId, Place, Scope};

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Automatic,
    BlockStatic,
    FileStatic,
    External,
    DeclareTarget,
    Link,
    /// On the heap, behind a struct that has a default mapper.
    Mapper,
}

/// One of `main`'s variables.
#[derive(Clone)]
pub struct Mapped {
    pub object: ObjectId,
    pub name: String,
    pub storage: Storage,
    /// Its elements, if it is an array whose sections may be mapped by themselves.
    pub length: Option<usize>,
}

impl Generator {
    /// Gives the variable, and its statements in `main`. What stands before `main` goes to `file_scope`.
    pub fn global(&mut self, scope: &mut Scope, file_scope: &mut String) -> (Mapped, String) {
        use Storage::*;
        let (ty, length, before) = (self.usual_type, self.pick(&[8, 40, 200]), scope.clone());
        let storage = self.pick(&[Automatic, BlockStatic, FileStatic, External, DeclareTarget, Link, Mapper]);
        let name = self.variable_name(scope, "g");
        let may_be_private = storage != Mapper && length <= 40;
        let object = scope.add_object(Access::Write, may_be_private.then(|| name.clone()));
        let (array, mut in_main) = (format!("{ty} {name}[{length}];\n"), String::new());
        let mut place = Place::direct(&name, ty, length, object);
        match storage {
            Automatic => in_main += &array,
            BlockStatic => in_main += &format!("static {array}"),
            FileStatic => *file_scope += &format!("static {array}"),
            External => *file_scope += &array,
            DeclareTarget => *file_scope += &format!("{array}#pragma omp declare target({name})\n"),
            Link => *file_scope += &format!("static {array}#pragma omp declare target link({name})\n"),
            Mapper => {
                let items = self.pick(&["s, s.items[0:s.n]", "s.n, s.items[:s.n], s.last"]);
                *file_scope += &format!(
                    "struct {name} {{ int n; {ty} *items; struct {name} *next; char unused, last; }};\n"
                );
                *file_scope +=
                    &format!("#pragma omp declare mapper(struct {name} s) map({items}, s.next[0:1])\n");
                let filled = format!("{{{length}, calloc({length}, sizeof({ty}))}}");
                let (declaration, path) = match self.number(0..=2) {
                    0 => (format!("struct {name} {name} = {filled}"), "items"),
                    1 => (
                        format!("struct {name} {name} = {{.next = &(struct {name}){filled}}}"),
                        "next->items",
                    ),
                    _ => (
                        format!("struct {{ char tag; struct {name} in[2]; }} {name} = {{.in[1] = {filled}}}"),
                        "in[1].items",
                    ),
                };
                in_main += &format!("{declaration};\n");
                place = Place::behind(format!("{name}.{path}"), ty, length, object);
            }
        }
        in_main += &self.fill(&before, &place);
        scope.places.push(place.clone());
        if ![Automatic, Mapper].contains(&storage) && !self.one_in(4) {
            in_main += &self.second_name(scope, &place, storage, file_scope);
        }
        let length = (![DeclareTarget, Mapper].contains(&storage)).then_some(length);
        (Mapped { object, name, storage, length }, in_main)
    }

    /// A constant that holds the address of a static array, or a function that gives it.
    fn second_name(
        &mut self,
        scope: &mut Scope,
        of: &Place,
        storage: Storage,
        file_scope: &mut String,
    ) -> String {
        let Place { ty, address: array, .. } = of;
        let (name, is_on_device) =
            (self.name("c"), [Storage::DeclareTarget, Storage::Link].contains(&storage));
        let (declaration, address) = match self.number(0..=3) {
            0 | 1 if is_on_device => {
                (format!("{ty} *{name}(void) {{ return {array} + 1; }}"), format!("{name}()"))
            }
            0 | 1 => (format!("{ty} *const {name} = {array} + 1;"), format!("({name})")),
            2 => (format!("{ty} *const {name}[] = {{0, {array} + 1}};"), format!("{name}[1]")),
            _ => (
                format!("const struct {{ int n; {ty} *to; }} {name} = {{1, &{array}[1]}};"),
                format!("{name}.to"),
            ),
        };
        if !address.ends_with("()") {
            scope.names.push(name);
        }
        scope.places.push(Place::behind(address, *ty, of.length - 1, of.objects[0]));
        let declaration = format!("static {declaration}\n");
        if storage == Storage::BlockStatic {
            return declaration;
        }
        *file_scope += &declaration;
        String::new()
    }
}
