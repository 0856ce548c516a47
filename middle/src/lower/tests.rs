//! The shapes that the passes rely on. What programs compute is tested in `tests/programs/c`.

use ferry_diagnostics::{Diagnostic, Sources};

use crate::ir::{Construct, Module};
use crate::testing::lowered;

fn try_lower(text: &str) -> Result<Module<Construct>, Vec<Diagnostic>> {
    lowered(text, &mut Sources::default())
}

fn lower(text: &str) -> Module<Construct> {
    let module = try_lower(text).expect("the program is valid");
    assert_eq!(crate::verify(&module), Ok(()));
    module
}

/// The lines of the listing that contain any of `words`.
fn lines_with(words: &[&str], text: &str) -> Vec<String> {
    let listing = lower(text).to_string();
    let wanted = listing.lines().filter(|line| words.iter().any(|word| line.contains(word)));
    wanted.map(|line| line.trim().to_owned()).collect()
}

#[test]
fn a_function_is_lowered_literally() {
    let module = lower(
        "void use(long *);
         void f(int n) {
         again:;
           char a[n];
           { long b[2]; use(b); }
           if (n > 1 && !a[0]) goto again;
         }",
    );
    let listing = "\
declare @use(ptr)

function @f(i32 %0) {
  variable $n.0: i32
  variable $1: i64
  variable $2: i64
  variable $a.3: $2 bytes [align 1]
  variable $b.4: 16 bytes [align 8]
b0:
  store $n.0, i32 %0 [typed]
  jump b1
b1:
  %1: i32 = load $n.0 [typed]
  %2: i64 = sign_extend i32 %1
  store $1, i64 %2 [typed]
  %3: i64 = load $1
  store $2, i64 %3
  allocate $a.3
  call @use(ptr $b.4)
  release $b.4
  %4: i32 = load $n.0 [typed]
  %5: bool = less i32 1, %4
  branch %5, b4, b2
b4:
  %6: i8 = load $a.3
  %7: bool = not_equal i8 %6, 0
  branch %7, b2, b3
b3:
  release $a.3
  jump b1
b2:
  release $a.3
  return
}
";
    assert_eq!(module.to_string(), listing);
}

#[test]
fn only_what_is_reached_is_lowered() {
    let module = lower(
        "int called(void), never_called(void);
         static int (*table[])(void) = {called}, unused_variable;
         static int helper(void) { return table[0](); }
         static int unused(void) { return never_called() + unused_variable; }
         inline int unused_inline(void) { return 0; }
         int exported(void) { return helper(); }",
    );
    assert!(module.functions.keys().map(|name| &**name).eq(["exported", "helper"]));
    assert!(module.globals.keys().map(|name| &**name).eq(["table"]));
    assert!(module.declarations.keys().map(|name| &**name).eq(["called"]));
}

#[test]
fn accesses_tell_the_truth() {
    let text = "
        struct __attribute__((packed)) { char tag; int cells[2]; } packed;
        union { float real; short halves[2]; } punned;
        struct { int count; union { long whole; double real; }; } anonymous;
        volatile float port;
        void f(void) { packed.cells[0] = 1; punned.halves[0] = 2; anonymous.whole = 3; anonymous.count = 4; port; }";
    let accesses = [
        "store %0, i32 1 [align 1, typed]",
        "store @punned, i16 2",
        "store %1, i64 3",
        "store @anonymous, i32 4 [typed]",
        "%2: f32 = load @port [volatile, typed]",
    ];
    assert_eq!(lines_with(&["store", "load"], text), accesses);
}

#[test]
fn a_bit_field_leaves_the_next_byte_alone() {
    let text = "struct { int field : 24; char next; } s; void f(void) { s.field = 0; }";
    let stores = lines_with(&["store", "load"], text);
    let types: Vec<_> = stores.iter().map(|store| store.split(' ').nth(2)).collect();
    assert_eq!(types, [Some("i16"), Some("i8")]);
}

#[test]
fn a_forward_goto_releases_only_the_arrays_that_it_leaves() {
    let text = "void g(void); void f(int n) { char kept[n]; { char a[n], b[n]; goto out; } out: g(); }";
    let steps = lines_with(&["release", "call"], text);
    let names: Vec<_> = steps.iter().filter_map(|step| step.split('.').next()).collect();
    assert_eq!(names, ["release $b", "release $a", "call @g()", "release $kept"]);
}

#[test]
fn the_library_is_known() {
    let text = "
        void *memcpy(void *, const void *, unsigned long), *memset(void *, int, unsigned long);
        _Noreturn void stop(void);
        char a[4], b[4];
        void f(void) { memcpy(a, b, 4); memset(b, 257, 2); stop(); }";
    let steps = ["copy @a, @b, 4 [align 1]", "fill @b, 1, 2 [align 1]", "call @stop()", "unreachable"];
    assert_eq!(lines_with(&["copy", "fill", "call", "unreachable"], text), steps);
}

#[test]
fn refusals_name_the_feature() {
    let cases = [
        ("_Atomic long double x; void f(void) { x++; }", "`_Atomic` objects of more than eight bytes"),
        (
            "_Atomic _Complex float x; void f(void) { x = 1; }",
            "`_Atomic` structures, unions and complex numbers",
        ),
        ("_Atomic _Float16 x; void f(void) { x = 1; }", "`_Atomic _Float16`"),
    ];
    for (text, feature) in cases {
        let refusals = try_lower(text).expect_err("it is refused");
        let messages: Vec<_> = refusals.into_iter().map(|refusal| refusal.message).collect();
        assert_eq!(messages, [format!("ferry does not support {feature}")]);
    }
}
