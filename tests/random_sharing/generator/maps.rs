//! The ways in which a variable gets to the device and back.

use super::Generator;
use super::clauses::Directive;
use super::globals::{Mapped, Storage};
use super::scope::Scope;

/// The length of a row, where an array is taken for a grid. It divides every mapped array's length.
const ROW: usize = 8;

/// The device constructs before a region, its clause, and those after it. `@` stands for the variable.
type Way = (&'static [&'static str], &'static str, &'static [&'static str]);

const WHOLE: [Way; 4] = [
    (&["enter data map(to: @)"], "map(alloc: @)", &["exit data map(from: @)"]),
    (
        &["enter data map(alloc: @)", "update to(@)"],
        "map(present, tofrom: @)",
        &["update from(@)", "exit data map(release: @)"],
    ),
    (
        &["enter data map(alloc: @)", "enter data map(alloc: @)"],
        "map(always, tofrom: @)",
        &["exit data map(delete: @)"],
    ),
    (&[], "map(to: @) map(from: @)", &[]),
];

/// `@_cut` lies between 1 and 6, and `@_grid` points to the array's `@_rows` rows.
const IN_SECTIONS: [Way; 5] = [
    (
        &["enter data map(alloc: @)", "update to(@[0::2]) to(iterator(i = 1:@_rows * 8:2): @[i])"],
        "map(alloc: @)",
        &[
            "update from((([@_rows][8])@)[:][0::2], (([@_rows][2][4])@)[:][:][1::2])",
            "exit data map(release: @)",
        ],
    ),
    (&[], "map(iterator(i = 0:@_rows), tofrom: @[8 * i:8])", &[]),
    (&[], "map(@[0:@_cut], @[@_cut:@_rows * 8 - @_cut])", &[]),
    (
        &["enter data map(to: @[:@_cut], @[7:@_rows * 8 - 7])"],
        "map(@[@_cut:7 - @_cut])",
        &["exit data map(from: @[:@_cut], @[7:@_rows * 8 - 7])"],
    ),
    (
        &["enter data map(alloc: @)", "update to(@_grid[0:@_rows][@_cut:], @_grid[0:@_rows][:@_cut])"],
        "map(alloc: @)",
        &["update from(@_grid[0:@_rows][:@_cut], @_grid[0:@_rows][@_cut:])", "exit data map(release: @)"],
    ),
];

impl Generator {
    /// The clause for a variable that the region only reads, if it gets one.
    pub fn map_for_reading(&mut self, Mapped { name, storage, .. }: &Mapped) -> String {
        match storage {
            Storage::DeclareTarget => format!(" map(always, to: {name})"),
            _ if *storage == Storage::Link || self.one_in(2) => format!(" map(to: {name})"),
            _ => String::new(),
        }
    }

    /// A clause, and the constructs around the region, that bring `variable` to the device and back.
    pub fn map_both_ways(&mut self, main: &Scope, variable: &Mapped, directive: &mut Directive) -> String {
        let Mapped { name, storage, length, .. } = variable;
        let (before, clause, after): Way = match length {
            _ if *storage == Storage::DeclareTarget => (&[], "map(always, tofrom: @)", &[]),
            Some(length) if self.one_in(2) => {
                let (rows, sink, ty) = (length / ROW, &main.sink, self.usual_type);
                let cut = format!("1 + ({sink} + {}) % 6", self.number(0..=5));
                directive.before += &format!("int {name}_cut = {cut}, {name}_rows = {rows};\n");
                directive.before += &format!("{ty} (*{name}_grid)[{ROW}] = (void *){name};\n");
                self.pick(&IN_SECTIONS)
            }
            _ if self.one_in(2) => self.pick(&WHOLE),
            _ => (&[], "map(@)", &[]),
        };
        let spell = |constructs: &[&str]| -> String {
            constructs.iter().map(|it| format!("#pragma omp target {}\n", it.replace('@', name))).collect()
        };
        directive.before += &spell(before);
        directive.after.insert_str(0, &spell(after));
        format!(" {}", clause.replace('@', name))
    }
}
